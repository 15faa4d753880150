"""Loops that were once compiled wrongly."""

import math
from dataclasses import replace

import numpy as np
import pytest
from differential import check

from burnish import prange
from burnish.backends import native
from burnish.loops import widening

# With a zero, the `while` in each of these never ends. An earlier item raises, so Python does not get that far.


def divides_after_while(items, divisors):
    out = np.zeros(len(items), np.int64)
    for i in range(len(items)):
        x, steps = items[i], 0
        while x != 1:
            x >>= 1
            steps += 1
        out[i] = steps + 100 // int(divisors[i])
    return out


def sums_after_while(items, divisors):
    total = 0.0
    for i in range(len(items)):
        x, steps = items[i], 0
        while x != 1:
            x >>= 1
            steps += 1
        total += math.sqrt(steps) + 100 // int(divisors[i])
    return total


def divides_in_next_round(items, divisors):
    out = np.zeros(len(items), np.int64)
    for i in range(len(items)):
        steps = 0
        for turn in range(len(items) // 40):
            steps += 100 // (int(divisors[i]) + 1 - turn)
            x = items[i]
            while x != 1:
                x >>= 1
                steps += 1
        out[i] = steps
    return out


def counts_after_while(items, divisors):
    counts = np.zeros(64)
    for i in range(len(items)):
        x, steps = items[i], np.int64(0)
        while x != 1:
            x >>= 1
            steps += 1
        counts[steps + 64 * (divisors[i] == 0)] += np.sqrt(steps)
    return counts


AFTER_WHILE = (divides_after_while, sums_after_while, divides_in_next_round, counts_after_while)


@pytest.mark.parametrize("function", AFTER_WHILE)
def test_an_error_comes_before_a_later_endless_loop(function, monkeypatch):
    monkeypatch.setattr(widening, "MOST_STEPS", 40)  # Some items take more, and the scalar loop does the rest.
    items, divisors = 2 ** (np.arange(100) // 2), np.full(100, 7)
    endless, zero = items.copy(), divisors.copy()
    zero[33], endless[34:] = 0, 0
    check(function, (items, divisors), (endless, zero))


def compacts(x, wanted, places):
    out = np.zeros(len(x))
    for i in prange(len(x)):
        if wanted[i]:
            out[places[i]] = np.sqrt(x[i]) / (x[i] + 2) / (x[i] + 3) / (x[i] + 4)
    return out


def test_a_lane_that_stores_nothing_leaves_its_item_to_another():
    x = np.arange(1.0, 100.0)
    wanted = x % 3 == 1
    check(compacts, (x, wanted, np.cumsum(wanted) - 1))


def fills_both_triangles(x):
    out = np.zeros((len(x), len(x)))
    for i in prange(len(x)):
        for j in range(len(x)):
            if j > i:
                out[i, j] = out[j, i] = (x[i] - x[j]) / (x[j] + 3)
    return out


@pytest.mark.parametrize("masks", [True, False])
def test_a_thread_that_stores_nothing_leaves_its_item_to_another(masks, monkeypatch):
    target = replace(native.host_target(), masks=masks)
    monkeypatch.setattr(native, "host_target", lambda: target)
    check(fills_both_triangles, *[(np.arange(300.0),)] * 3, cache=False)


def sums_even_rows_twice(x):
    out = np.zeros(len(x) + 1)
    for i in prange(len(x)):
        for j in range(x.shape[1]):
            if i % 2 == 0:
                out[i] += x[i, j]
                out[i + 1] -= x[i, j]
    return out


def test_an_item_that_is_another_iterations_is_not_held_and_written_back():
    check(sums_even_rows_twice, (np.ones((100, 40)),))


def fills_what_it_has_listed(x, arrays):
    out = np.zeros(len(x))
    arrays.append(out)
    for i in range(len(x)):
        out[i] = x[i] / 3
        out[i] += math.sqrt(x[i])


def fills_what_it_listed_before(x, arrays):
    out = np.zeros(len(x))
    for turn in range(len(x) // 30):
        for i in range(len(x)):
            out[i] = x[i] / 3 + turn
            out[i] += math.sqrt(x[i] + 1 - turn)
        arrays.append(out)


@pytest.mark.parametrize("function", [fills_what_it_has_listed, fills_what_it_listed_before])
def test_an_array_in_the_callers_list_has_no_store_from_after_an_error(function):
    x = np.arange(1.0, 71.0)
    x[20] = -1
    check(function, (x, []))


def drifts(x, total, step):
    for item in x:
        if item > 0:
            total += step
        if item > 1:
            total = step - total
        if item < -1:
            total -= step
    return total


def test_a_step_that_is_not_taken_cannot_overflow():
    check(drifts, (np.sin(np.arange(50)) * 2, 2**62, 2**40), (np.zeros(9), 2**63 - 1, 2**62))
    check(drifts, (np.ones(9), 2**62, 2**61), (np.full(9, -2.0), -(2**62), 2**61), strict=False)


def shifts(x, counts):
    out = np.zeros((len(counts), len(x)), x.dtype)
    for row, count in enumerate(counts):
        for i in range(1, len(x)):
            out[row, i] = (x[i] << count) ^ (out[row, i - 1] >> count) ^ (x[i] >> count)
    return out, x << counts[1], x >> counts[-1]


@pytest.mark.parametrize("dtype", ["i8", "u1"])
def test_a_count_that_a_loop_does_not_change_may_shift_everything_out(dtype):
    check(shifts, (np.arange(-90, 90).astype(dtype), np.array([0, 3, 7, 8, 63, 64, 100], dtype)))
