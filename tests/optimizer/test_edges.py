"""Inputs at the edge of what a loop transformation may assume: ties, NaN, late errors, overflow, awkward sizes."""

import math

import numpy as np
import pytest
from differential import check

SIZES = [40, 0, 1, 7, 8, 9, 31, 33, 70, 129]


def drawn(size, items, dtype=float):
    return np.random.default_rng(size).choice(np.array(items, dtype), size)


def first_largest(x):
    best, at = x.dtype.type(-5), -1
    for i in range(len(x)):
        if x[i] > best:
            best, at = x[i], i
    return best, at


def last_smallest(x):
    best, at, tag = x.dtype.type(5), -1, x.dtype.type(0)
    for i in range(len(x)):
        if best >= x[i]:
            best, at, tag = x[i], i, x[-1 - i]
    return best, at, tag


def extremes(x):
    low = high = x[0]
    for value in x:
        low, high = min(low, value), max(value, high)
    return low, high


def not_smaller(x):
    best = x[0]
    for i in range(len(x) - 1, -1, -1):
        if not x[i] < best:
            best = x[i]
    return best


def flags(x):
    seen, state = False, 7
    for i in range(len(x)):
        if x[i] > 0:
            seen = True
        if x[i] < 0:
            state = 1
        elif x[i] > 0:
            state = 2
    return seen, state


@pytest.mark.parametrize("function", [first_largest, last_smallest, extremes, not_smaller, flags])
def test_ties_go_as_they_would_in_order(function):
    pools = [[0.0, -0.0], [0.0, -0.0, math.nan, -1], [1, 2, 2, math.inf], [5, -5], [math.nan]]
    cases = [(drawn(size, pool),) for size in SIZES for pool in pools]
    check(function, *cases, *[(drawn(size, [-5, 0, 3, 5], np.int8),) for size in SIZES])


def sums_of_several_types(x):
    return x.sum(), (x > 1).sum(), x.astype(np.float32).sum(), (x * 1j).sum(), (x * 2).sum(), x[x > 1].sum()


def extremes_of_several_types(x):
    return (x > 1).max(), x.max(), x.astype(np.int16).max(), x.min(), x.astype(np.float32).min()


def sums_along_each_axis(x):
    a = x[: len(x) // 35 * 35].reshape(-1, 7, 5)
    return a.sum(axis=0), a.sum(axis=(0, 2)), a.reshape(-1, 35).sum(axis=0), a.reshape(35, -1).max(axis=0)


@pytest.mark.parametrize("function", [sums_of_several_types, extremes_of_several_types, sums_along_each_axis])
def test_reductions_side_by_side(function):
    check(function, *[(drawn(size, [0, 1, 2, 3]),) for size in (70, 0, 35, 600, 20_000, 300_001)])


def roots_into_argument(x, out):
    for i in range(len(x)):
        out[i] = 1
        out[i] += math.sqrt(x[i])


def roots_into_temporary(x, out):
    own = np.zeros(len(x))
    for i in range(len(x)):
        own[i] = x[i] + 1
        if x[i] != 4:
            own[i] += math.sqrt(x[i]) / float(own[i] - 10)
    out[:] = own


def running_roots(x, out):
    for i in range(len(x)):
        out[0] += math.sqrt(x[i])


def looks_up(x, out):
    for i in range(len(x)):
        for j in range(2):
            if x[i] != 4:
                out[i] += x[int(x[i]) * 1000 * (x[i] < 0) + j]


@pytest.mark.parametrize("function", [roots_into_argument, roots_into_temporary, running_roots, looks_up])
def test_the_first_error_is_raised_after_the_stores_before_it(function):
    def case(size, first, second):
        x = drawn(size, [0, 1, 4])
        x[first], x[second] = -1, 9
        return x, np.zeros(size)

    places = [(0, 1), (5, 4), (8, 9), (17, 3), (38, 39), (39, 0)]
    check(function, (np.ones(40), np.zeros(40)), *[case(40, *pair) for pair in places], case(50_000, 30_000, 40_000))


def triples(x, out):
    for i in range(len(x)):
        value = int(x[i])
        if value % 2:
            value = 3 * value + 1
        out[i] += value % 1000


def squares_until_large(x, out):
    for i in range(len(x)):
        value, steps = int(x[i]), 0
        while value % 4 == 3 and steps < 2:
            value, steps = value * value + 2, steps + 1
        out[i] += value % 1000


@pytest.mark.parametrize("function", [triples, squares_until_large])
def test_only_an_overflow_that_happens_counts(function):
    def cases(items):
        return [(drawn(size, items, np.int64), np.arange(size)) for size in SIZES]

    check(function, *cases([1, 3, 2**62, -(2**63), 6]))
    check(function, *cases([1, 3, 2**62 + 3, 6, 8, 10, 12]), strict=False)


def widens(x, out):
    for i in range(len(out)):
        if x[i] > 1:
            out[i] = x[i] * 2


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_last_vector_stays_inside_its_array(dtype):
    def in_margins(x, out):
        widens(x, out[40:-40])
        out[40:-40][::-1] += x

    check(in_margins, *[(drawn(size, [0, 1, 2, 3], dtype), np.ones(size + 80, dtype)) for size in SIZES])
