"""All use of LLVM: optimizing text for this CPU, and loading the machine code into the process."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from burnish.target import Target

_library_numbers = itertools.count()


@cache
def _features() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm.get_host_cpu_features()


def is_x86() -> bool:
    return "sse2" in _features()


@cache
def host_target() -> Target:
    """What this CPU offers."""
    has = _features().get
    # The first CPUs with AVX-512, which lack VBMI2, slow their clocks to use it.
    vector_bytes = 64 if has("avx512vbmi2") else 32 if has("avx2") else 16
    return Target(vector_bytes, fma=bool(has("fma")) or not is_x86(), threads=True, numpy=True, resumes=True)


def identity() -> str:
    """Code that one process has made can be loaded by any other that gives the same."""
    return f"{llvmlite.__version__} {llvm.get_process_triple()} {llvm.get_host_cpu_name()} {_features().flatten()}"


@cache
def _machine(effort: int) -> Any:
    features = _features().flatten()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), features, effort, reloc="pic", codemodel="small")


@cache
def _linker() -> Any:
    # JITLink keeps the sections of one object together, which the small code model needs.
    return llvm.create_lljit_compiler(_machine(0), use_jit_link=True)


def _run_passes(function: Any, has_loops: bool) -> None:
    """The optimization pipeline.

    llvmlite offers LICM only within LLVM's own function pipeline. At level 1 that adds SROA, load elimination,
    instcombine and induction variables, and has no vectorizer.
    """
    builder = llvm.create_pass_builder(_machine(2), llvm.create_pipeline_tuning_options(speed_level=1))
    passes = llvm.create_new_function_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_jump_threading_pass()
    passes.run(function, builder)
    if has_loops:
        builder = llvm.create_pass_builder(_machine(2), llvm.create_pipeline_tuning_options(speed_level=1))
        builder.getFunctionPassManager().run(function, builder)


def _parse(text: str) -> Any:
    # A context keeps its types and constants for as long as it lives, so each module has its own.
    header = f'target triple = "{llvm.get_process_triple()}"\ntarget datalayout = "{_machine(0).target_data}"\n'
    module = llvm.parse_assembly(header + text, llvm.create_context())
    module.verify()
    return module


def _optimized(text: str, looping: Collection[str]) -> Any:
    module = _parse(text)
    for function in module.functions:
        if not function.is_declaration:
            _run_passes(function, function.name in looping)
    return module


def compile_optimized(text: str, looping: Collection[str]) -> bytes:
    """An object file. `looping` names the functions that have loops."""
    return bytes(_machine(2).emit_object(_optimized(text, looping)))


def compile_quickly(text: str) -> bytes:
    """An object file of the code just as it is written."""
    return bytes(_machine(0).emit_object(_parse(text)))


def assembly(text: str, looping: Collection[str]) -> str:
    """What `compile_optimized` makes, for people."""
    return str(_machine(2).emit_assembly(_optimized(text, looping)))


def load(code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Any:
    """Link an object file, or raise RuntimeError if it needs a symbol that neither `imports` nor the process has.

    LLVM names the missing symbols on standard error. The result maps each export to its address, and the code
    lives as long as the result does.
    """
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        library.import_symbol(name, address)
    for name in exports:
        library.export_symbol(name)
    return library.link(_linker(), f"burnish{next(_library_numbers)}")
