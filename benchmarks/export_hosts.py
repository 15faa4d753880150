"""Building an export, loading it, and calling it with its arrays already in place: WebAssembly and C alike."""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import wasmtime

from burnish.backends import c
from burnish.backends.c.header import dtype_constant, type_of
from burnish.backends.standalone import Bundle, Entry, Item
from burnish.backends.wasm.engine import engine
from burnish.backends.wasm.layout import WORDS
from burnish.backends.wasm.loader import DROP
from burnish.backends.wasm.memory import ALLOCATE
from burnish.bench.check import Answer, difference

MAX_BUILD_SECONDS = 60

Timer = Callable[[], float]  # It makes one call on fresh arguments, and gives the seconds that it took.


def leaves(value: Any) -> Iterator[Any]:
    """The numbers and arrays in a value, in the order in which an export takes or gives them."""
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, int | float | complex | np.generic | np.ndarray):
        yield value


def shim(entry: Entry) -> str:
    """C that gives an export the interface of burnish's modules: values in words, and a function of no arguments."""
    at, before, after, passed = 0, [], [], []
    for number, item in enumerate([*entry.parameters, *entry.results]):
        name, is_result = f"v{number}", number >= len(entry.parameters)
        at = 0 if number == len(entry.parameters) else at
        fields = [f"{name}.real", f"{name}.imag"] if item.dtype.kind == "c" else [name]
        if item.rank is not None:
            layout = [f"{name}.{what}[{axis}]" for what in ("shape", "strides") for axis in range(item.rank)]
            fields = [f"{name}.data", *[f"{name}.owner"] * is_result, *layout]
        described = "0" if item.rank is None else f".dtype = {dtype_constant(item.dtype)}, .rank = {item.rank}"
        before.append(f"{type_of(item)} {name} = {{{described}}};")
        for field in fields:
            if is_result:
                after.append(f"words[{at}] = 0; memcpy(&words[{at}], &{field}, sizeof {field});")
            else:
                before.append(f"memcpy(&{field}, &words[{at}], sizeof {field});")
            at += 1
        after += [f"give_back = {name}.release;"] * (is_result and item.rank is not None)
        passed.append(f"&{name}" if is_result or item.rank is not None else name)
    call = f"int status = k_kernel({', '.join([*passed, 'NULL'])});"
    return f"""#include "k.h"\n#include <stdlib.h>\n#include <string.h>
        static int64_t words[1000];
        static void (*give_back)(void *);
        void *place(void) {{ return words; }}
        void *allocate(int64_t size) {{ return aligned_alloc(64, (size_t)(size | 63) + 1); }}
        void drop(void *owner) {{ give_back(owner); }}
        int kernel(void) {{ {" ".join([*before, call, *after])} return status; }}"""


def build_c(bundle: Bundle, compiler: list[str], output: Path) -> bool:
    """Whether the compiler finished in time."""
    for name, content in (c.export_files(bundle, "k.c") | {"shim.c": shim(bundle.entries[0]).encode()}).items():
        output.with_name(name).write_bytes(content)
    command = [*compiler, "k.c", "shim.c", "-lm", "-o", output]
    with subprocess.Popen(command, cwd=output.parent, start_new_session=True) as process:
        try:
            status = process.wait(MAX_BUILD_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # The driver runs the compiler proper as a child.
            print(f"  left out: {compiler[0]} took over {MAX_BUILD_SECONDS} s", file=sys.stderr)
            return False
    if status:
        raise subprocess.CalledProcessError(status, command)
    return True


@dataclass
class Machine:
    """Loaded code with that interface."""

    words: int
    allocate: Callable[[int], int]
    kernel: Callable[[], int]
    drop: Callable[[int], None]
    origin: Callable[[], int]  # Where its address 0 lies in this process.
    pointer: np.dtype[Any]

    def view(self, address: int, dtype: np.dtype[Any], shape: Sequence[int] = (), strides: Any = None) -> np.ndarray:
        interface = {"data": (self.origin() + address, False), "typestr": dtype.str, "version": 3}
        holder = type("Memory", (), {"__array_interface__": interface | {"shape": tuple(shape), "strides": strides}})
        return np.asarray(holder())


def load_wasm(binary: bytes, is_ours: bool) -> Machine:
    store, linker = wasmtime.Store(engine()), wasmtime.Linker(engine())
    store.set_wasi(wasmtime.WasiConfig())
    linker.define_wasi()
    exports: Any = linker.instantiate(store, wasmtime.Module(engine(), binary)).exports(store)

    def function(name: str) -> Callable[..., Any]:
        return lambda *arguments: (exports[name](store, *arguments) or 0) % 2**32

    def origin() -> int:
        return ctypes.addressof(exports["memory"].data_ptr(store).contents)

    names = (ALLOCATE, "kernel", DROP) if is_ours else ("allocate", "kernel", "drop")
    return Machine(WORDS if is_ours else function("place")(), *map(function, names), origin, np.dtype("u4"))


def load_library(path: Path) -> Machine:
    library = ctypes.CDLL(str(path))
    library.place.restype = library.allocate.restype = ctypes.c_void_p
    library.allocate.argtypes, library.drop.argtypes = [ctypes.c_int64], [ctypes.c_void_p]
    return Machine(library.place(), library.allocate, library.kernel, library.drop, lambda: 0, np.dtype("u8"))


def _words_of(item: Item, value: Any) -> bytes:
    if item.dtype.kind not in "fc":
        return struct.pack("<q", int(value))
    parts = np.array([value], item.dtype)
    return b"".join(part.tobytes().ljust(8, b"\0") for part in parts.view(parts.real.dtype))


def machine_timer(machine: Machine, entry: Entry, arguments: tuple[Any, ...], expected: Answer) -> Timer:
    given, words, places = list(leaves(arguments)), b"", {}
    for at, (item, value) in enumerate(zip(entry.parameters, given, strict=True)):
        if item.rank is None:
            words += _words_of(item, value)
        else:
            places[at] = machine.allocate(value.nbytes), value.dtype, value.shape, value.copy("K").strides
            words += struct.pack(f"<{1 + 2 * item.rank}q", places[at][0], *value.shape, *places[at][3])

    def results() -> Iterator[tuple[Any, int | None]]:
        """Each with its owner."""
        at = machine.words
        for item in entry.results:
            if item.rank is None:
                part = np.zeros(0, item.dtype).real.dtype
                parts = machine.view(at, part, [item.dtype.itemsize // part.itemsize], (8,)).copy()
                yield parts.view(item.dtype)[0], None
                at += 8 * len(parts)
            else:
                data, owner = machine.view(at, machine.pointer, [2], (8,)).tolist()
                shape, strides = machine.view(at + 16, np.dtype("i8"), [2, item.rank]).tolist()
                yield machine.view(data, item.dtype, shape, tuple(strides)), owner
                at += 16 + 16 * item.rank

    def time(check: bool = False) -> float:
        for at, place in places.items():
            machine.view(*place)[...] = given[at]
        machine.view(machine.words, np.dtype("u1"), [len(words)])[:] = np.frombuffer(words, "u1")
        start = perf_counter()
        status = machine.kernel()
        seconds, found = perf_counter() - start, list(results())
        assert not status, f"it failed with the status {status}"
        if check:
            after = tuple(machine.view(*places[at]) if at in places else value for at, value in enumerate(given))
            flat = Answer(*(tuple(leaves(each)) for each in expected))
            problem = difference(flat, Answer(tuple(value for value, _ in found), after), exact_types=False)
            assert not problem, problem
        for _, owner in found:
            if owner:
                machine.drop(owner)
        return seconds

    time(check=True)
    return time
