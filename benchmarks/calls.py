"""What a call costs, beside Numba's, and what a call into NumPy adds to NumPy's own time.

Run it as `python -m benchmarks.calls`. Each figure is the best of many rounds, in which the tools take turns.
"""

import timeit
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import burnish

ROUNDS = 15
CALLS = 20_000
INNER_CALLS = 1000

Function = Callable[..., Any]


def nothing():
    return None


def first(a):
    return a[0]


def clear_first(a):
    a[0] = 0.0


def doubled(a):
    return a * 2.0


def three_arrays(a, b, c):
    return a[0] + b[0] + c[0]


def sort_in_place(a, count):
    for _ in range(count):
        a.sort()


def argsort(a, count):
    for _ in range(count):
        a[0] += a.argsort()[0]


def sort_rows(a, count):
    for _ in range(count):
        a[1:].sort()


def transform(a, count):
    for _ in range(count):
        a[0] = np.fft.fft(a)[1].real


def solve(a, count):
    for _ in range(count):
        a[0, 1] = np.linalg.solve(a, a[1])[0]


def nanoseconds(functions: list[Function], arguments: tuple[Any, ...], calls: int) -> list[float]:
    """The time of one call of each function."""
    names = {f"x{position}": each for position, each in enumerate(arguments)}
    timers = [timeit.Timer(f"f({', '.join(names)})", globals={"f": each, **names}) for each in functions]
    rounds = [[timer.timeit(calls) for timer in timers] for _ in range(ROUNDS)]
    return [min(times) / calls * 1e9 for times in zip(*rounds)]


def main() -> None:
    vector = np.linspace(1.0, 2.0, 10)
    print(f"{'One call, ns':<20}{'burnish':>9}{'Numba':>9}{'ratio':>8}")
    for function, count in ((nothing, 0), (first, 1), (clear_first, 1), (doubled, 1), (three_arrays, 3)):
        compiled = [burnish.jit(function, strict=True), numba.njit(function)]
        ours, theirs = nanoseconds(compiled, tuple(vector.copy() for _ in range(count)), CALLS)
        print(f"{function.__name__:<20}{ours:9.0f}{theirs:9.0f}{theirs / ours:8.2f}")
    print(f"\n{'Into NumPy, ns':<20}{'burnish':>9}{'NumPy':>9}{'added':>8}")
    for function in (sort_in_place, sort_rows, argsort, transform, solve):
        arguments = np.eye(3) if function is solve else vector.copy(), INNER_CALLS
        times = nanoseconds([burnish.jit(function, strict=True), function], arguments, 1)
        ours, theirs = (each / INNER_CALLS for each in times)
        print(f"{function.__name__:<20}{ours:9.0f}{theirs:9.0f}{ours - theirs:8.0f}")


if __name__ == "__main__":
    main()
