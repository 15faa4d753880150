"""Time and size the exported code: `python -m benchmarks.exports [PROGRAM ...]`.

Each program is exported and run on its large input, with its arrays already in place. Every answer is checked against
NumPy's. It needs wasmtime, a C compiler with OpenMP, Clang with a WASI sysroot, and Binaryen's `wasm-opt`.
"""

import argparse
import ctypes
import os
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter, sleep
from typing import Any

import numpy as np
import wasmtime
from rich import box
from rich.console import Console
from rich.table import Table

import burnish
from benchmarks.programs import PROGRAMS
from burnish.backends import c, wasm
from burnish.backends.c.header import dtype_constant, type_of
from burnish.backends.standalone import Bundle, Entry, Item
from burnish.backends.wasm.binary import Image
from burnish.backends.wasm.engine import engine
from burnish.backends.wasm.layout import WORDS
from burnish.backends.wasm.loader import DROP, emit_bundle
from burnish.backends.wasm.memory import ALLOCATE
from burnish.bench.check import Answer, difference
from burnish.bench.program import Program, Size, Style, copied
from burnish.bench.timing import format_seconds
from burnish.export import Request
from burnish.export.bundling import make_bundle
from burnish.target import Target

NATIVE_FLAGS = "-O2 -march=native -fopenmp -shared -fPIC"
CLANG_FLAGS = "--target=wasm32-wasi -O3 -msimd128 -mbulk-memory -msign-ext -mnontrapping-fptoint -mexec-model=reactor"
FEATURES = [
    f"--enable-{name}" for name in ("simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "multivalue")
]
MIN_ROUNDS, BUDGET_SECONDS = 3, 0.3
MAX_BUILD_SECONDS = 60
PAUSE_SECONDS = 0.03  # For the threads of the tool before to stop spinning.

Timer = Callable[[], float]  # It makes one call on fresh arguments, and gives the seconds that it took.


def leaves(value: Any) -> Iterator[Any]:
    """The numbers and arrays in a value, in the order in which an export takes or gives them."""
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, int | float | complex | np.generic | np.ndarray):
        yield value


def bundle_of(program: Program, target: Target, backend: str) -> Bundle:
    request = Request(program.kernel, program.arguments(Size.LARGE), {}, "kernel")
    return make_bundle([request], target, {"backend": backend})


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


def python_timer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Timer:
    def time() -> float:
        own, start = copied(arguments), perf_counter()
        function(*own)
        return perf_counter() - start

    return time


def best(timers: dict[str, Timer]) -> dict[str, float]:
    """The tools take turns, so that a busy spell of the machine falls on all of them."""
    seconds = dict.fromkeys(timers, float("inf"))
    for _ in range(MIN_ROUNDS):
        for name, time in timers.items():
            sleep(PAUSE_SECONDS)
            deadline = perf_counter() + BUDGET_SECONDS / MIN_ROUNDS
            seconds[name] = min(seconds[name], time())
            while perf_counter() < deadline:
                seconds[name] = min(seconds[name], time())
    return seconds


def code_size(binary: bytes) -> int:
    """Of the code section. Each section is its kind, its size in LEB128, and its content."""
    at = 8
    while True:
        kind, size, shift = binary[at], 0, 0
        while not shift or binary[at] & 0x80:
            at += 1
            size, shift = size | (binary[at] & 0x7F) << shift, shift + 7
        if kind == 10:
            return size
        at += 1 + size


def sizes(program: Program, image: Image, folder: Path) -> dict[str, float]:
    def locals_in(image: Image) -> int:
        return sum(len(body.locals) for body in image.bodies)

    (folder / "ours.wasm").write_bytes(image.binary())
    subprocess.run(["wasm-opt", "-O3", *FEATURES, "ours.wasm", "-o", "opt.wasm"], cwd=folder, check=True)
    bundle = bundle_of(program, wasm.target(), "wasm")
    bundle.context.disabled = frozenset({"treeify"})
    flat = emit_bundle(bundle, ["kernel"])
    return {
        "bytes": len(image.code_section()),
        "optimized": code_size((folder / "opt.wasm").read_bytes()),
        "locals": locals_in(image),
        "flat bytes": len(flat.code_section()),
        "flat locals": locals_in(flat),
    }


def measure(program: Program, folder: Path, only: str | None) -> dict[str, float]:
    arguments, own = program.arguments(Size.LARGE), program.arguments(Size.LARGE)
    bundle = bundle_of(program, wasm.target(), "wasm")
    image = emit_bundle(bundle, ["kernel"])
    figures, timers = sizes(program, image, folder) if only in (None, "size") else {}, {}
    if only == "size":
        return figures
    native = burnish.jit(program.kernel, strict=True)
    # CPython takes seconds over a loop-style program, whose native code the main benchmark checks.
    expected = Answer((program.kernel if program.style is Style.ARRAY else native)(*own), own)
    entry = bundle.entries[0]
    if only in (None, "wasm"):
        exported = [f"-Wl,--export={name}" for name in ("place", "allocate", "drop", "kernel")]
        timers["wasm"] = machine_timer(load_wasm(image.binary(), True), entry, arguments, expected)
        rival = folder / "c.wasm"
        if build_c(bundle_of(program, wasm.target(), "c"), ["clang", *CLANG_FLAGS.split(), *exported], rival):
            timers["clang"] = machine_timer(load_wasm(rival.read_bytes(), False), entry, arguments, expected)
        timers |= {"numpy": python_timer(program.kernel, arguments)} if program.style is Style.ARRAY else {}
    if only in (None, "c"):
        library = folder / f"{program.name}.so"
        if build_c(bundle_of(program, c.target(), "c"), [os.environ.get("CC", "cc"), *NATIVE_FLAGS.split()], library):
            timers["c"] = machine_timer(load_library(library), entry, arguments, expected)
            timers["native"] = python_timer(native, arguments)
    return figures | best(timers)


RATIOS = {
    "Clang / Wasm": ("clang", "wasm"),
    "NumPy / Wasm": ("numpy", "wasm"),
    "C / native": ("c", "native"),
    "wasm-opt / bytes": ("optimized", "bytes"),
    "Bytes / no treeify": ("bytes", "flat bytes"),
    "Locals / no treeify": ("locals", "flat locals"),
}


def show(results: dict[str, dict[str, float]], console: Console) -> None:
    ratios = {
        title: column
        for title, (top, bottom) in RATIOS.items()
        if (column := {name: row[top] / row[bottom] for name, row in results.items() if top in row and bottom in row})
    }
    table = Table("Program", "Wasm", "Bytes", *ratios, box=box.SIMPLE_HEAD)
    for name, row in results.items():
        figures = format_seconds(row["wasm"]) if "wasm" in row else "", str(row.get("bytes", ""))
        table.add_row(name, *figures, *(f"{column[name]:.2f}" if name in column else "" for column in ratios.values()))
    means = (f"{geometric_mean(column.values()):.3f}" for column in ratios.values())
    table.add_row("geometric mean", "", "", *means, style="bold")
    console.print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM")
    parser.add_argument("--only", choices=["wasm", "c", "size"], help="take just one group of figures")
    options = parser.parse_args()
    if unknown := [name for name in options.programs if name not in PROGRAMS]:
        parser.error(f"there is no program {unknown[0]!r}")
    console, results = Console(width=140), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in options.programs or PROGRAMS:
            print(name, file=sys.stderr)
            try:
                results[name] = measure(PROGRAMS[name], Path(folder), options.only)
            except burnish.UnsupportedError as error:
                console.print(f"{name} cannot be exported: {error.reason}", markup=False)
    show(results, console)


if __name__ == "__main__":
    main()
