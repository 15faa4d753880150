"""The tools that can run a program. Each is imported only in the process that measures it."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from burnish.bench.check import Answer
from burnish.bench.program import Arguments, Kernel, Program, copied

BURNISH = "burnish"
ONE_THREAD = "one-thread"
PLAIN = "numpy"
TOOLS = {
    BURNISH: "with_burnish:build",
    ONE_THREAD: "with_burnish:build_one_thread",
    PLAIN: "with_numpy:build",
    "numba": "with_numba:build_serial",
    "numba-parallel": "with_numba:build_parallel",
    "pythran": "with_pythran:build",
    "jax": "with_jax:build",
}


class CannotRun(Exception):
    """The tool has no way to run this program."""


@dataclass(frozen=True)
class Build:
    """A program made ready for one tool."""

    function: Kernel
    lazy: bool = True  # The first call compiles.
    seconds: float | None = None  # The time taken by a compiler that runs beforehand.
    adapted: bool = False
    fresh: Callable[[Arguments], Arguments] = copied
    answer: Callable[[Answer], Answer] = lambda answer: answer


def build(tool: str, program: Program) -> Build:
    return pkgutil.resolve_name(f"{__name__}.{TOOLS[tool]}")(program)
