"""Measure one program under one tool, in a process that does nothing else.

Run as `python -m benchmarks.worker PROGRAM TOOL OUTPUT SIZE...`; `run` does that and collects the results.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import cache, reference, results, tools
from benchmarks.memory import PeakMemory
from benchmarks.programs import EVERY_PROGRAM
from benchmarks.results import Result
from burnish.bench.check import difference
from burnish.bench.program import Program, Size
from burnish.bench.timing import measure


def run(program: str, tool: str, sizes: Sequence[Size], timeout: float) -> list[Result]:
    """One result for each size, even if the tool crashes or hangs."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "results.json")
        command = [sys.executable, "-m", "benchmarks.worker", program, tool, str(output), *sizes]
        try:
            done = subprocess.run(command, cwd=cache.ROOT, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            problem = f"took over {timeout:g} s"
        else:
            if done.returncode == 0:
                return results.load(output)
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            problem = f"crashed with status {done.returncode}: {last_words}"
    return [Result(program, tool, size, problem=problem) for size in sizes]


def _measure_sizes(program: Program, tool: str, sizes: Sequence[Size]) -> Iterator[Result]:
    build = tools.build(tool, program)
    compile_seconds = build.seconds
    for size in sizes:
        memory = PeakMemory()
        arguments = program.arguments(size)
        timing = measure(build.function, arguments, compiles=build.lazy, fresh=build.fresh, watch=memory)
        if tool == tools.PLAIN:
            reference.remember(program, size, timing.answer)
        if build.lazy and compile_seconds is None:
            compile_seconds = timing.compile_seconds
        expected, actual = reference.expected(program, size), build.answer(timing.answer)
        if problem := difference(expected, actual, exact_types=tool == tools.BURNISH):
            yield Result(program.name, tool, size, problem=f"wrong answer: {problem}")
        else:
            yield Result(program.name, tool, size, timing.seconds, compile_seconds, memory.bytes, build.adapted)


def _summary(error: Exception) -> str:
    """The line of a compiler's error that says what is wrong."""
    lines = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()
    cause = next((line.strip() for line in lines if line.strip() and not line.startswith("Failed in")), "")
    return cause if isinstance(error, tools.CannotRun) else f"{type(error).__name__}: {cause}"


def main(program: str, tool: str, output: str, *sizes: str) -> None:
    measured: list[Result] = []
    try:
        for result in _measure_sizes(EVERY_PROGRAM[program], tool, [Size(size) for size in sizes]):
            measured.append(result)
    except Exception as error:  # Each tool refuses a program with exceptions of its own.
        measured += [Result(program, tool, size, problem=_summary(error)) for size in sizes[len(measured) :]]
    results.save(measured, Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
