"""`prange` loops get threads and vectors, and keep Python's answer but for the order of their reductions."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from differential import check

import burnish
from burnish import prange

SIZES = (70_001, 4097, 5, 0)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def several_totals(a):
    total, count, weighted, high, low, product, debt = 0, 0, 0, -np.inf, 1e9, 1.0, 3.0
    for i in prange(len(a)):
        x = a[i]
        if x > 0:
            total += x
            count += 1
            if x < low:
                low = x
        weighted += int(x > 1) * i
        high = max(high, x)
        product *= -2.0 if x > 3.5 else 1.0
        debt -= x * x
    return total, count, weighted, high, low, product, debt


def integer_totals(a):
    total, bits, high, low = 0, 0, 0, a.size
    for i in prange(len(a)):
        k = np.int64(a[i] > 0) * 7 + i % 5
        total += k
        bits ^= k
        high, low = max(high, k), min(k, low)
    return total, bits, high, low


def first_and_last_extremes(a):
    best, at, worst = -np.inf, -1, np.inf
    for i in prange(len(a)):
        if a[i] > best:
            best, at = a[i], i
        if a[i] <= worst:
            worst = a[i]
    return best, at, worst


def ufunc_extremes(a):
    high, low = np.float64(-np.inf), np.float64(np.inf)
    for i in prange(len(a)):
        high, low = np.maximum(high, a[i]), np.minimum(a[i], low)
    return high, low


def item_first(a):
    high = 0.0
    for i in prange(len(a)):
        high = max(abs(a[i]), high)
    return high


def relax(u, new):
    change, squares = 0.0, 0.0
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            new[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
            step = new[i, j] - u[i, j]
            change = max(change, abs(step))
            squares += step * step
    return change, squares


def closest_pair(p):
    best, pair = np.inf, (-1, -1)
    for i in prange(len(p)):
        for j in range(i):
            gap = abs(p[i] - p[j])
            if gap < best:
                best, pair = gap, (i, j)
    return best, pair


def row_norms(m):
    total = 0.0
    for i in prange(len(m)):
        total += np.sqrt((m[i] ** 2).sum())
    return total


def sparse_product(starts, columns, values, x, out):
    for i in prange(len(out)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        out[i] = total


def roots(a, out):
    total = 0.0
    for i in prange(len(a)):
        for j in range(a.shape[1]):
            out[i] += math.sqrt(a[i, j])
        total += out[i]
    return total


def sparse(rows=3000):
    rng = np.random.default_rng(0)
    return np.arange(rows + 1) * 9, rng.integers(0, rows, 9 * rows), noise(9 * rows), noise(rows), np.ones(rows)


def lowering(function, *arguments):
    return burnish.explain(function, *arguments).trace.lowering


@pytest.mark.parametrize("function", [several_totals, integer_totals, first_and_last_extremes, ufunc_extremes])
def test_scalar_reductions(function):
    ties, gaps = np.round(noise(9000)), noise(9000)
    gaps[[0, 5000]] = np.nan
    check(function, *[(noise(size),) for size in SIZES], (ties,), (gaps,), exact=False)
    assert {"threads", "simd"} <= lowering(function, noise(SIZES[0]))


def test_a_maximum_with_the_item_first():
    check(item_first, *[(noise(size),) for size in SIZES])
    assert {"threads", "simd"} <= lowering(item_first, noise(SIZES[0]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32])
def test_extremes_of_narrow_integers_that_start_as_python_ints(dtype):
    def extremes(image, start):
        high, low, other = 0, 100, start
        for i in prange(len(image)):
            for j in range(image.shape[1]):
                high = max(high, image[i, j])
                if j % 2 and image[i, j] < low:
                    low = image[i, j]
        for i in prange(len(image)):
            other = max(other, image[i, 0])
        return high, low, other

    image = (noise(300, 200) * 30 + 100).astype(int).astype(dtype)
    check(extremes, (image, -1), (image * 0, 2**20), (image * 0 + 100, 0))
    assert {"threads", "simd"} <= lowering(extremes, image, 0)


def test_reductions_in_inner_loops():
    check(relax, (noise(130, 90), np.zeros((130, 90))), (noise(2, 2), np.zeros((2, 2))), exact=False)
    check(closest_pair, (noise(300),), (np.round(noise(300) * 50),), (noise(1),))
    check(row_norms, (noise(200, 70),), exact=False)
    assert {"threads", "simd"} <= lowering(relax, noise(130, 90), np.zeros((130, 90)))
    assert {"threads", "simd"} <= lowering(closest_pair, noise(300))
    assert "threads" in lowering(row_norms, noise(200, 70))


def test_a_checked_loop_has_threads_and_raises_in_order():
    def with_bad_column(position):
        arguments = sparse()
        arguments[1][[position, -5]] = 10**6, -(10**6)
        return arguments

    check(sparse_product, sparse(), sparse(3), with_bad_column(0), with_bad_column(4000), with_bad_column(20_000))
    assert "threads" in lowering(sparse_product, *sparse())
    a = abs(noise(400, 100))
    bad = a.copy()
    bad[70, 50] = -1
    check(roots, (a, np.ones(400)), (bad, np.ones(400)), exact=False)
    assert "threads" in lowering(roots, a, np.ones(400))


def column_totals(m):
    total = np.zeros(m.shape[1])
    for i in prange(len(m)):
        total += m[i]
    return total


def histogram(m):
    counts = np.zeros(4, np.int64)
    for i in prange(len(m)):
        counts[int(m[i, 0] > 0) + 2 * (i & 1)] += 1
    return counts


def pair_forces(m):
    force = np.zeros(500)
    for i in prange(500):
        for j in range(i + 1, 500):
            force[i] += m[j, 0]
            force[j] -= m[i, 0]
    return force


def running_total(m):
    total, out = 0.0, np.empty(len(m))
    for i in prange(len(m)):
        total += m[i, 0]
        out[i] = total
    return out


def recurrence(m):
    out = m.copy()
    for i in prange(1, len(m)):
        out[i, 0] = out[i - 1, 0] + 1
    return out


def decaying(m):
    level = 0.0
    for i in prange(len(m)):
        level = level * 0.5 + m[i, 0]
    return level


def counts_records(m):
    best, records = -np.inf, 0
    for i in prange(len(m)):
        if m[i, 0] > best:
            best, records = m[i, 0], records + 1
    return best, records


@pytest.mark.parametrize(
    "function", [column_totals, histogram, pair_forces, running_total, recurrence, decaying, counts_records]
)
def test_iterations_that_plainly_depend_on_each_other_run_in_order(function):
    check(function, (noise(50_000, 3),))
    fired = burnish.explain(function, noise(50_000, 3)).trace.fired
    assert function.__code__.co_firstlineno + 2 not in [
        each.location.line for each in fired if each.opt == "parallelize"
    ]


def test_no_result_depends_on_the_threads():
    script = (
        "from optimizer.test_prange import *;"
        "print(burnish.njit(several_totals)(noise(300_001)), burnish.njit(relax)(noise(300, 301), noise(300, 301)))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=environment | {"BURNISH_NUM_THREADS": count})
        for count in ("1", "3")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("shift", [0, 1, 3])
def test_overlapping_arguments_give_pythons_answer(shift):
    def clipped(source, target):
        for i in prange(len(target)):
            if source[i] < 1:
                target[i] = source[i] + 0.5

    def overlapping():
        memory = noise(5000 + shift)
        return memory[:5000], memory[shift:]

    check(clipped, overlapping)
