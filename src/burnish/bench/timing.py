"""Time a function: the best of several calls, each on fresh arguments that are made off the clock."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from time import perf_counter

from burnish.bench.check import Answer
from burnish.bench.program import Arguments, Kernel, copied

BUDGET_SECONDS = 0.25
SLOW_SECONDS = 0.5
MIN_CALLS = 5
MAX_CALLS = 1000


@dataclass(frozen=True)
class Measurement:
    answer: Answer
    seconds: float
    compile_seconds: float  # The first call less the best one, so it includes the compiler's start-up.


def measure(
    function: Kernel,
    arguments: Arguments,
    *,
    compiles: bool = True,
    fresh: Callable[[Arguments], Arguments] = copied,
    watch: AbstractContextManager[object] | None = None,
) -> Measurement:
    """Call `function` until its best time is known, and keep the answer of the first call that compiled nothing.

    `compiles` says that the first call may compile. `watch` is entered around the call whose answer is kept.
    """
    first = _call(function, fresh(arguments))[0] if compiles else 0.0
    own = fresh(arguments)
    with watch or nullcontext():
        best, answer = _call(function, own)
    deadline = perf_counter() + BUDGET_SECONDS
    for calls in range(1, MAX_CALLS):
        if best > SLOW_SECONDS or (calls >= MIN_CALLS and perf_counter() > deadline):
            break
        best = min(best, _call(function, fresh(arguments))[0])
    return Measurement(answer, best, max(first - best, 0.0))


def _call(function: Kernel, arguments: Arguments) -> tuple[float, Answer]:
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, Answer(result, arguments)


def format_seconds(seconds: float) -> str:
    """Three significant digits, in the unit that suits them."""
    for unit, scale in (("us", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"
