"""LLVM through llvmlite's public interface, for the releases that `direct.py` does not know."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from burnish.backends.native.toolchain import Job, Processor


@cache
def _machine(processor: Processor, level: int) -> Any:
    if processor.triple != llvm.get_process_triple():
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    triple, *models = processor.jit_settings()
    return llvm.Target.from_triple(triple).create_target_machine(processor.name, processor.features, level, *models)


def _run(run: tuple[str, ...] | int, function: Any, machine: Any) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=run if isinstance(run, int) else 1)
    builder = llvm.create_pass_builder(machine, options)
    if isinstance(run, int):
        manager = builder.getFunctionPassManager()
    else:
        manager = llvm.create_new_function_pass_manager()
        for name in run:
            getattr(manager, f"add_{name}_pass")()
    manager.run(function, builder)


class Wrapped:
    concurrent = False

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # On some systems LLVM knows only the CPU's name.
            features = ""
        self.host = Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
        self._linker = llvm.create_lljit_compiler(_machine(self.host, 0), use_jit_link=True)

    def warm_up(self, job: Job, threads: int) -> None:
        self.compile(job)

    def compile(self, job: Job) -> bytes:
        machine = _machine(job.processor, job.level)
        header = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n'
        # The collector might end the context before the module that is in it.
        with llvm.create_context() as context, llvm.parse_assembly(header + job.text, context) as module:
            if job.verify:
                module.verify()
            for name, runs in job.passes.items():
                for run in runs:
                    _run(run, module.get_function(name), machine)
            return bytes(machine.emit_assembly(module).encode() if job.for_people else machine.emit_object(module))

    def link(self, name: str, objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]) -> Any:
        library = llvm.JITLibraryBuilder()
        for code in objects:
            library.add_object_img(code)
        for symbol, address in imports.items():
            library.import_symbol(symbol, address)
        for symbol in exports:
            library.export_symbol(symbol)
        return library.add_current_process().link(self._linker, name)
