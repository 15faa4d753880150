"""An overflow is never lost, and never leaves a call half done."""

import sys

import numpy as np
import pytest

import burnish


def exceeds(a, b, wanted):
    product = a * b if wanted > 0 else 0
    return product > sys.maxsize


def test_an_overflow_is_seen_through_a_join():
    with pytest.warns(burnish.FallbackWarning, match="64 bits"):
        assert burnish.jit(exceeds)(2**40, 2**40, 1) is True


def grow(total, steps):
    for _ in range(steps):
        total = total * 3 + (np.random.random() < 0.5)
    return total


def test_a_draw_before_an_overflow_is_made_once():
    np.random.seed(1)
    expected = grow(1, 60), np.random.random()
    np.random.seed(1)
    with pytest.warns(burnish.FallbackWarning, match="64 bits"):
        assert (burnish.jit(grow)(1, 60), np.random.random()) == expected


def twice_over(a):
    items, count = a.flat, 0
    for _ in items:
        count += 1
    for _ in items:
        count += 1
    return count


def test_a_flat_iterator_is_not_started_again():
    with pytest.warns(burnish.FallbackWarning, match="only if it is iterated"):
        assert burnish.jit(twice_over)(np.ones(3)) == 3
