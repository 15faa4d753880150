"""burnish gets the program as written, with default options, and may not fall back to CPython."""

import os
import warnings

import burnish
from benchmarks.tools import Build
from burnish.bench.program import Program
from burnish.errors import FallbackWarning


def build(program: Program) -> Build:
    warnings.simplefilter("error", FallbackWarning)
    return Build(burnish.jit(program.kernel))


def build_one_thread(program: Program) -> Build:
    os.environ["BURNISH_NUM_THREADS"] = "1"  # It is read when the pool starts.
    return build(program)
