"""LLVM through the C functions of llvmlite's shared library, without its Python wrappers.

Those take longer to import than a small function takes to compile, and they let only one thread into LLVM. LLVM itself
allows many, if each has its own context and target machine. The C functions may change in any release, so this module
serves only the releases against which its prototypes were checked.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint64, c_void_p
from typing import Any

import llvmlite
from llvmlite.utils import get_library_name

from burnish.backends.native.toolchain import Job, Processor

RELEASES = tuple(f"0.{minor}." for minor in range(45, 51))

_TYPES = {"-": None, "p": c_void_p, "s": c_char_p, "i": c_int, "z": c_size_t, "b": c_bool, "o": POINTER(c_char_p)}
# The result, then the parameters. Those that are not listed take and give pointers.
_PROTOTYPES = {
    "AddJumpThreadingPass_function": "-pi",
    "CreateLLJITCompiler": "ppbbo",
    "CreateTargetMachine": "ppsssissiis",
    "GetBufferSize": "zp",
    "LLJIT_Link": "ppspzpzpzo",
    "TargetMachineEmitToMemory": "pppio",
    "VerifyModule": "ipo",
    "buildFunctionSimplificationPipeline": "ppii",  # Later releases ignore the last, a level for size.
}
# Only these let go of the GIL, since a thread may wait 5 ms to have it back.
_SLOW = (
    "ContextDispose", "CreateLLJITCompiler", "CreateTargetMachine", "LLJIT_Link", "ParseAssembly",
    "RunNewFunctionPassManager", "TargetMachineEmitToMemory",
)  # fmt: skip
_PASSES = {"simplify_cfg": "function_AddSimplifyCFGPass", "sroa": "function_AddSROAPass"}
_OBJECT_FILE, _LIBRARY = 2, 3


class _Element(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("value", c_char_p), ("size", c_size_t))


class _Symbol(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("address", c_uint64))


class _Functions:
    """The library's functions as attributes, without their common prefix."""

    def __init__(self) -> None:
        path = os.path.join(llvmlite.__path__[0], "binding", get_library_name())
        if sys.platform == "linux":  # ctypes would hold the GIL through the 5 ms that loading takes.
            ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_NOW)
        self._slow, self._quick = ctypes.CDLL(path), ctypes.PyDLL(path)

    def __getattr__(self, name: str) -> Any:
        function: Any = (self._slow if name in _SLOW else self._quick)[f"LLVMPY_{name}"]
        result, *parameters = [_TYPES[letter] for letter in _PROTOTYPES.get(name, "p")]
        function.restype, function.argtypes = _Pointer if result is c_void_p else result, parameters or None
        setattr(self, name, function)
        return function


class _Pointer(c_void_p):
    """ctypes does not turn this into an int, which it would pass on as 32 bits."""


class _Library:
    def __init__(self, llvm: _Functions, tracker: _Pointer, addresses: dict[str, int]) -> None:
        self._dispose, self._tracker, self._addresses = llvm.LLJIT_Dylib_Tracker_Dispose, tracker, addresses

    def __getitem__(self, export: str) -> int:
        return self._addresses[export]

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            self._dispose(self._tracker, byref(c_char_p()))


class Direct:
    concurrent = True

    def __init__(self) -> None:
        self._llvm = llvm = _Functions()
        llvm.InitializeNativeTarget()
        llvm.InitializeNativeAsmPrinter()
        llvm.InitializeNativeAsmParser()
        self.host = Processor(*map(self._text, (llvm.GetProcessTriple, llvm.GetHostCPUName, llvm.GetHostCPUFeatures)))
        self._idle: dict[tuple[Processor, int], list[tuple[_Pointer, str]]] = {}
        # JITLink keeps the sections of one object together, which the small code model needs.
        self._linker = self._checked(llvm.CreateLLJITCompiler, self._new_machine(self.host, 0)[0], False, True)

    def _taken(self, string: c_char_p) -> str:
        text = (string.value or b"").decode(errors="replace")
        self._llvm.DisposeString(string)
        return text

    def _text(self, function: Callable[..., Any], *arguments: Any) -> str:
        """Call a function whose last parameter is for a string."""
        function(*arguments, byref(string := c_char_p()))
        return self._taken(string)

    def _checked(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function whose last parameter is for an error message."""
        result = function(*arguments, byref(error := c_char_p()))
        if message := self._taken(error):
            raise RuntimeError(message)
        return result

    def _new_machine(self, processor: Processor, level: int) -> tuple[_Pointer, str]:
        """A target machine, and the lines with which a module for it starts."""
        llvm, (triple, *models) = self._llvm, processor.jit_settings()
        names = [each.encode() for each in (triple, processor.name, processor.features)]
        if processor.triple != self.host.triple:
            for part in ("TargetInfos", "Targets", "TargetMCs", "AsmPrinters"):
                getattr(llvm, f"InitializeAll{part}")()
        target = self._checked(llvm.GetTargetFromTriple, names[0])
        machine = llvm.CreateTargetMachine(target, *names, level, *map(str.encode, models), 0, 0, b"")
        data = llvm.CreateTargetMachineData(machine)
        layout = self._text(llvm.CopyStringRepOfTargetData, data)
        llvm.DisposeTargetData(data)
        return machine, f'target triple = "{triple}"\ntarget datalayout = "{layout}"\n'

    def warm_up(self, job: Job, threads: int) -> None:
        for _ in range(threads):  # A target machine builds 2 MB of tables for its first function.
            self._compile_on(job, *self._new_machine(job.processor, job.level))

    def compile(self, job: Job) -> bytes:
        try:
            machine, header = self._idle[job.processor, job.level].pop()
        except LookupError:
            machine, header = self._new_machine(job.processor, job.level)
        return self._compile_on(job, machine, header)

    def _compile_on(self, job: Job, machine: _Pointer, header: str) -> bytes:
        llvm = self._llvm
        context = llvm.ContextCreate()  # It owns the module.
        try:
            module = self._checked(llvm.ParseAssembly, context, (header + job.text).encode())
            if job.verify:
                self._checked(llvm.VerifyModule, module)
            for name, runs in job.passes.items():
                for run in runs:
                    self._run(run, llvm.GetNamedFunction(module, name.encode()), machine)
            buffer = self._checked(llvm.TargetMachineEmitToMemory, machine, module, not job.for_people)
            code = ctypes.string_at(llvm.GetBufferStart(buffer), llvm.GetBufferSize(buffer))
            llvm.DisposeMemoryBuffer(buffer)
            return code
        finally:
            llvm.ContextDispose(context)
            self._idle.setdefault((job.processor, job.level), []).append((machine, header))

    def _run(self, run: tuple[str, ...] | int, function: _Pointer, machine: _Pointer) -> None:
        llvm = self._llvm
        options = llvm.CreatePipelineTuningOptions()
        builder = llvm.CreatePassBuilder(machine, options)  # A run leaves dead callbacks in it, so it serves only one.
        if isinstance(run, int):
            manager = llvm.buildFunctionSimplificationPipeline(builder, run, 0)
        else:
            manager = llvm.CreateNewFunctionPassManager()
            for name in run:
                if name == "jump_threading":
                    llvm.AddJumpThreadingPass_function(manager, -1)
                else:
                    getattr(llvm, _PASSES[name])(manager)
        llvm.RunNewFunctionPassManager(manager, function, builder)
        llvm.DisposeNewFunctionPassManger(manager)
        llvm.DisposePassBuilder(builder)
        llvm.DisposePipelineTuningOptions(options)

    def link(self, name: str, objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]) -> _Library:
        parts = [*(_Element(_OBJECT_FILE, each, len(each)) for each in objects), _Element(_LIBRARY, b"", 0)]
        elements = (_Element * len(parts))(*parts)  # The library with no name is the process.
        given = (_Symbol * len(imports))(*(_Symbol(symbol.encode(), address) for symbol, address in imports.items()))
        wanted = (_Symbol * len(exports))(*(_Symbol(symbol.encode()) for symbol in exports))
        lists = [each for items in (elements, given, wanted) for each in (items, len(items))]
        tracker = self._checked(self._llvm.LLJIT_Link, self._linker, name.encode(), *lists)
        return _Library(self._llvm, tracker, {symbol: found.address for symbol, found in zip(exports, wanted)})
