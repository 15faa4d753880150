"""Loops that were once compiled wrongly."""

import math

import numpy as np
import pytest
from differential import check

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
