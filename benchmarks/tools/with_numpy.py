"""The plain function under CPython and NumPy."""

from benchmarks.tools import Build
from burnish.bench.program import Program


def build(program: Program) -> Build:
    return Build(program.kernel, lazy=False)
