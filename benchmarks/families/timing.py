"""Time one kernel under NumPy and under burnish, after checking that they agree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from timeit import Timer

import numpy as np

import burnish
from benchmarks.families.family import Layout, arguments
from burnish.bench.check import Answer, difference
from burnish.bench.program import Arguments, Kernel

SLOW = 0.9  # Of NumPy's speed.
CALL_ALLOWANCE = 150e-9  # What a kernel that calls NumPy may add.
BATCH_SECONDS = 50e-6  # Long enough for the clock, and short enough that some batch runs undisturbed.
# After so many batches, a ratio this high needs no more of them.
CLEAR = {1: 2.5, 2: 1.5, 4: 1.1, 8: 0.97}
MIN_BATCHES = 3


@dataclass(frozen=True)
class Timing:
    plain: float = 0.0
    compiled: float = 0.0
    calls_numpy: bool = False  # Asked only if the ratio is under `SLOW`.
    problem: str | None = None

    @property
    def ratio(self) -> float:
        return 0.0 if self.problem else self.plain / self.compiled

    @property
    def is_slow(self) -> bool:
        return self.ratio < SLOW and not (self.calls_numpy and self.compiled <= self.plain + CALL_ALLOWANCE)


@dataclass(frozen=True)
class Stopwatch:
    clock: Callable[[], float]
    budget: float  # Seconds for one timing.
    quick: bool  # Whether to stop as soon as the compiled kernel is clearly fast enough.

    def __call__(self, plain: Kernel, compiled: Kernel, given: Arguments) -> Timing:
        """The functions take turns, so that a busy machine slows them alike."""
        timers = [
            Timer("f(*a)", "f, a = given", self.clock, {"given": (function, given)}) for function in (plain, compiled)
        ]
        best = [max(timer.timeit(1), 1e-9) for timer in timers]
        deadline, batches = self.clock() + self.budget, int(best[0] > 20 * BATCH_SECONDS)
        while batches < MIN_BATCHES or self.clock() < deadline:
            if self.quick and best[0] / best[1] >= CLEAR.get(batches, np.inf):
                break
            counts = [max(int(BATCH_SECONDS / each), 1) for each in best]
            best = [min(each, timer.timeit(calls) / calls) for each, timer, calls in zip(best, timers, counts)]
            # A batch does not count while either function is still warming up.
            batches += all(each * calls > BATCH_SECONDS / 3 for each, calls in zip(best, counts))
        return Timing(*best)


def time_kernel(kernel: Kernel, dtype: str, layout: Layout, sizes: Sequence[int], watch: Stopwatch) -> Iterator[Timing]:
    """One timing for each size. There are none if NumPy has no such function for the dtype, or gives float16."""
    compiled = burnish.jit(kernel, strict=True)
    for size in sizes:
        own, theirs = (arguments(kernel, size, dtype, layout) for _ in range(2))
        try:
            expected = _answer(kernel, theirs)
        except TypeError:
            return
        results = expected.result if isinstance(expected.result, tuple) else (expected.result,)
        if any(getattr(result, "dtype", None) == np.float16 for result in results):
            return
        try:
            problem = difference(expected, _answer(compiled, own))
        except burnish.UnsupportedError as refusal:
            problem = f"refused: {refusal.reason}"
        del expected, results, theirs
        timing = Timing(problem=problem) if problem else watch(kernel, compiled, own)
        if timing.is_slow and not problem:
            declines = burnish.explain(kernel, *own).trace.declines
            timing = replace(timing, calls_numpy=any(decline.opt == "numpy-call" for decline in declines))
        yield timing


def _answer(function: Kernel, given: Arguments) -> Answer:
    np.random.seed(0)
    return Answer(function(*given), given)
