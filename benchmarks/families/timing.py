"""Time one kernel under NumPy and under burnish, after checking that they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from timeit import Timer

import burnish
from benchmarks.families.family import Inputs, Layout
from burnish.bench.check import Answer, difference
from burnish.bench.program import Arguments, Kernel

BATCH_SECONDS = 50e-6  # Long enough for the clock, and short enough that some batch runs undisturbed.
MIN_BATCHES = 3


@dataclass(frozen=True)
class Timing:
    plain: float = 0.0
    compiled: float = 0.0
    problem: str | None = None

    @property
    def ratio(self) -> float:
        return 0.0 if self.problem else self.plain / self.compiled


def time_kernel(kernel: Kernel, dtype: str, layout: Layout, sizes: Sequence[int], budget: float) -> Iterator[Timing]:
    """One timing for each size. There are none if NumPy has no such function for the dtype."""
    compiled = burnish.jit(kernel, strict=True)
    for size in sizes:
        own, theirs = (Inputs(size, dtype, layout)(kernel) for _ in range(2))
        try:
            expected = Answer(kernel(*theirs), theirs)
        except TypeError:
            return
        try:
            problem = difference(expected, Answer(compiled(*own), own))
        except burnish.UnsupportedError as refusal:
            problem = f"refused: {refusal.reason}"
        del expected
        yield Timing(problem=problem) if problem else Timing(*_best((kernel, compiled), own, budget))


def _best(functions: Sequence[Kernel], arguments: Arguments, budget: float) -> list[float]:
    """The functions take turns, so that a busy machine slows them alike."""
    timers = [Timer("f(*a)", "f, a = given", globals={"given": (function, arguments)}) for function in functions]
    best = [timer.timeit(1) for timer in timers]
    deadline, batches = perf_counter() + budget, 0
    while batches < MIN_BATCHES or perf_counter() < deadline:
        batches += 1
        for at, timer in enumerate(timers):
            calls = max(int(BATCH_SECONDS / best[at]), 1)
            best[at] = min(best[at], timer.timeit(calls) / calls)
    return best
