"""`unique`, `isin` and stable `argsort` of integers, by a table where their range allows one."""

import numpy as np
import pytest
from differential import check

RNG = np.random.default_rng(0)


def samples(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for least, most in (0, 9), (low, low + 100), (high - 100, high), (low, high), (5, 5):
        yield RNG.integers(least, most, 300, dtype, endpoint=True)
    yield np.array([low, high] * 150, dtype)
    yield np.zeros(0, dtype)


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.uint32])
def test_every_range(dtype):
    def tally(v):
        distinct = np.unique(v, return_index=True, return_inverse=True, return_counts=True)
        return distinct, np.argsort(v, kind="stable"), np.isin(v, v[:20]), np.isin(v[::-1], v[40:90], invert=True)

    check(tally, *zip(samples(dtype)))


def test_matrices():
    def tally(m):
        return np.unique(m), np.unique(m, return_inverse=True), np.isin(m, m[:2])

    check(tally, (RNG.integers(-3, 60, (12, 11)).T,))


def test_membership_among_a_few():
    def members(x, v):
        return np.isin(x, [0.5, np.nan, 0]), np.isin(v, (300, 3, -1), invert=True), np.isin(x, v[:4])

    check(members, (np.array([0.5, np.nan, -0.0, 3, 44]), np.array([44, 3, 255, 7, 7], np.uint8)))
