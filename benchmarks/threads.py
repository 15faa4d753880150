"""What the pool gains, and what it costs where cores are scarce.

Run it as `python -m benchmarks.threads [alone|crowded] [CASE...]`. Runs with threads off and on take turns.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

import burnish

SECONDS = 0.15
ROUNDS = 3
BLAS_SPIN_SECONDS = 0.15  # After this, the last run's threads have gone to sleep.
CROWD = 2  # Processes for each core.


def stencil(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2])
        a, b = b, a


def triangle(x, out):
    for i in burnish.prange(len(x)):
        total = 0.0
        for j in range(i):
            total += np.sqrt(x[i] + x[j])
        out[i] = total


def beside_blas(a, x):
    for _ in range(10):
        x = np.tanh(np.dot(a, x) * 0.01)
    return x


def _after_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, x: function(a @ x)


@cache
def case(name: str) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    kind, size = name.split("-")
    square = np.random.default_rng(0).random((int(size), int(size)))
    if kind == "stencil":
        return burnish.jit(stencil, strict=True), (square, square.copy(), 20)
    if kind == "triangle":
        return burnish.jit(triangle, strict=True), (square[0], square[1])
    if kind == "blas":
        return burnish.jit(beside_blas, strict=True), (square, square)
    return _after_numpy(burnish.jit(lambda x: np.tanh(np.sin(x)), strict=True)), (square, square)


def child() -> None:
    """For each name that comes, run that case for a while and answer with the calls made in a second."""
    for line in sys.stdin:
        function, arguments = case(line.strip())
        calls, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < SECONDS:
            function(*arguments)
            calls += 1
        print(calls / elapsed, flush=True)


def crowd_of(processes: int, threads: str) -> list[Any]:
    command, pipe = [sys.executable, "-m", "benchmarks.threads", "--child"], subprocess.PIPE
    environment = os.environ | {"BURNISH_NUM_THREADS": threads}
    return [subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) for _ in range(processes)]


def microseconds(crowd: list[Any], name: str) -> float:
    """The time of one call, from the calls that all the processes make together."""
    time.sleep(BLAS_SPIN_SECONDS * name.startswith(("blas", "numpy")))
    for each in crowd:
        print(name, file=each.stdin, flush=True)
    return 1e6 / sum(float(each.stdout.readline()) for each in crowd)


def main(names: list[str]) -> None:
    usual = ["stencil-100", "stencil-200", "stencil-400", "stencil-1500", "triangle-2000"]
    tables = {"alone": (1, [*usual, "blas-300", "numpy-300"]), "crowded": (CROWD * (os.cpu_count() or 1), usual)}
    for title in [name for name in names if name in tables] or tables:
        processes, cases = tables[title]
        crowds = crowd_of(processes, "1"), crowd_of(processes, "")
        print(f"{f'{processes} at once, us':<20}{'off':>10}{'on':>10}{'ratio':>8}")
        for name in [name for name in names if name not in tables] or cases:
            rounds = [[microseconds(crowd, name) for crowd in crowds] for _ in range(1 + ROUNDS)]
            off, on = np.median(rounds[1:], axis=0)
            print(f"{name:<20}{off:10.1f}{on:10.1f}{off / on:8.2f}")
        for each in (*crowds[0], *crowds[1]):
            each.communicate()


if __name__ == "__main__":
    child() if sys.argv[1:] == ["--child"] else main(sys.argv[1:])
