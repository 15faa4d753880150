"""Time and size the exported code: `python -m benchmarks.exports [PROGRAM ...]`.

Each program is exported and run on its large input, with its arrays already in place. Every answer is checked against
NumPy's. It needs wasmtime, a C compiler with OpenMP, Clang with a WASI sysroot, and Binaryen's `wasm-opt`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter, sleep
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

import burnish
from benchmarks.export_hosts import Timer, build_c, load_library, load_wasm, machine_timer
from benchmarks.programs import PROGRAMS
from burnish.backends import c, wasm
from burnish.backends.standalone import Bundle
from burnish.backends.wasm.binary import Image
from burnish.backends.wasm.loader import emit_bundle
from burnish.bench.check import Answer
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
PAUSE_SECONDS = 0.03  # For the threads of the tool before to stop spinning.


def bundle_of(program: Program, target: Target, backend: str) -> Bundle:
    request = Request(program.kernel, program.arguments(Size.LARGE), {}, "kernel")
    return make_bundle([request], target, {"backend": backend})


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
