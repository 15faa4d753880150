"""Many calls leave memory and reference counts as they were. LEAK_CALLS=1000000 makes the long run."""

import gc
import os
import subprocess
import sys
import warnings
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import burnish
from burnish.backends.native import allocation_counts

CALLS = int(os.environ.get("LEAK_CALLS", "2000"))
WEIGHTS = np.arange(4.0)

# CPython keeps up to 4,096 attribute names that have been looked up, which would pass for a leak.
clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def numbers(a, items, n):
    return a[n], float(a[0]), n * 1000, a[0] > 0, np.float32(n), a[1] * 1j


def arrays(a, items, n):
    fresh = a * WEIGHTS
    return fresh[1:], fresh, a[::-1], a, np.ones((2, 2)).T, WEIGHTS[1:]


def lists(a, items, n):
    items.append(items.pop() + 0.0)
    return [a[i:] for i in range(n)], {i: [a[i]] for i in range(n)}, {n, 2}, items


def by_numpy(a, items, n):
    a.sort()
    return np.unique(a, return_counts=True), np.argsort(a)[1:]


def raises(a, items, n):
    kept = [a * 2.0 for _ in range(n)]
    items[0] = 1.5
    return kept[1][n * 10]


def numpy_raises(a, items, n):
    return np.partition(a + 1.0, n * 10)


def overflows(a, items, n):
    a[0] = 1.0
    return a[1:], (n + 1000) ** 9


def lets_go_of_the_gil(a, items, n):
    return np.zeros(600_000 + n)[-1:].copy() + WEIGHTS + np.sqrt(np.arange(40_000.0 + n)).sum()


def resident_bytes():
    statistics = Path("/proc/self/statm")
    return int(statistics.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") if statistics.exists() else 0


@pytest.mark.parametrize(
    ("function", "share"),
    [(numbers, 1), (arrays, 1), (lists, 1), (by_numpy, 1), (raises, 4), (numpy_raises, 4), (overflows, 8),
     (lets_go_of_the_gil, 10)],
)  # fmt: skip
def test_calls_leave_nothing_behind(function, share):
    compiled = burnish.jit(function, strict=function is not overflows)
    array, items, calls = np.ones(4), [1.5, 2.5], CALLS // share
    watched = array, items, WEIGHTS, array.dtype, np.dtype(np.intp), None, True, (), np.float64, function

    def state_after(count):
        for _ in range(count):
            with suppress(IndexError, ValueError):
                compiled(array, items, 3)
        clear_caches()
        gc.collect()
        return np.array([allocation_counts().live, sys.getallocatedblocks(), *map(sys.getrefcount, watched)])

    with warnings.catch_warnings(action="ignore", category=burnish.FallbackWarning):
        before, resident = state_after(50), resident_bytes()
        change = state_after(calls) - before
    assert change[0] <= 0
    assert np.abs(change[1:]).max() < 100, change
    assert resident_bytes() - resident < 4 << 20


def outer_sum(n):
    line = np.broadcast_to(1.0, n)
    return line[:, None] + line


def three_ways(n):
    line = np.ones(min(n >> 10, 3_000_000))
    return np.einsum("i,j,k->ijk", line, line, line)


def hoard(n):
    return len([np.empty(1 << 23) for _ in range(n)])


def long_list(n):
    items = [0.0, 1.0] * n
    items[n] = 2.0
    return items[1]


def allocate_under_a_limit():
    import resource

    programs = outer_sum, three_ways, hoard, long_list, lambda n: np.zeros(n), lambda n: np.eye(n)
    compiled = [burnish.jit(each, strict=True) for each in programs]
    for each in compiled:
        each(2)
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE") + (600 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for function, ours in zip(programs, compiled):
        for size in (2**29, 2**31, 2**61 - 1):
            with pytest.raises((MemoryError, ValueError)) as expected:
                function(size)
            with pytest.raises(MemoryError if issubclass(expected.type, MemoryError) else ValueError):
                ours(size)
            del expected
    gc.collect()
    assert allocation_counts().live == 0
    assert len(compiled[4](55 << 20)) == 55 << 20  # There is room only if the blocks that are kept make way.


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_huge_allocation_raises_what_numpy_raises():
    command = [sys.executable, "-c", "from native.test_leaks import allocate_under_a_limit as run; run()"]
    environment = {**os.environ, "BURNISH_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, check=True, timeout=120)


def test_a_caught_error_keeps_nothing_alive_for_the_collector():
    compiled = burnish.jit(lambda a, at: a[at], strict=True)

    def fails():
        array = np.zeros(3)
        with suppress(IndexError):
            compiled(array, 3)
        return weakref.ref(array)

    fails()
    gc.disable()
    try:
        assert fails()() is None
    finally:
        gc.enable()
