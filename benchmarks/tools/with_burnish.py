"""burnish gets the program as written, with default options, and may not fall back to CPython."""

import burnish
from benchmarks.tools import Build
from burnish.bench.program import Program


def build(program: Program) -> Build:
    return Build(burnish.jit(program.kernel, strict=True))
