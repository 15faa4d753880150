"""Sums that the simplifier rearranges keep their value, however near they come to 64 bits."""

import numpy as np
import pytest

import burnish


def test_a_gathered_constant_that_needs_more_than_64_bits():
    def f(a, n):
        y = 4611686018427387909 - n
        return y * 2 + len(a)

    assert burnish.jit(f, strict=True)(np.arange(3), 7) == 2**63 - 1
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(f)(np.arange(3), 6) == 2**63 + 1


def test_a_partial_sum_that_wraps():
    def f(a, b, c):
        return (a * 2**59 - c * 2**59) + b * 2**59 if 0 <= a < 16 and 0 <= b <= c < 16 else 0

    compiled = burnish.jit(f, strict=True)
    assert [compiled(15, b, 15) for b in (15, 14, 0)] == [15 * 2**59, 14 * 2**59, 0]
