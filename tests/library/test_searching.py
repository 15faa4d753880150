"""Searches with a guide, histograms and compaction, at sizes that reach their long paths."""

import numpy as np
import pytest
from differential import check

import burnish

RNG = np.random.default_rng(0)
TINY, HUGE = 5e-324, 1.7e308


def sorted_tables():
    yield np.linspace(-3, 5, 40)
    yield np.geomspace(1e-200, 1e200, 70)
    yield np.sort(RNG.integers(0, 6, 90)).astype(float)
    yield np.array([-np.inf, *range(30), np.inf, np.inf, np.nan, np.nan])
    yield np.array([-np.inf, *range(30), np.inf])
    yield np.linspace(-1, 1, 33) * HUGE
    yield np.arange(25) * TINY
    yield np.full(20, 2.5)
    yield np.sort(RNG.normal(size=2000))  # Too many for the values to pay for a guide.


def around(table):
    table = table[:: 1 + len(table) // 100]
    with np.errstate(over="ignore"):
        return np.r_[
            table, np.nextafter(table, np.inf), np.nextafter(table, -np.inf), np.nan, np.inf, -np.inf, 0.0, 0.3
        ]


def test_searchsorted_on_and_beside_each_item():
    cases = [(table, around(table)) for table in sorted_tables()]
    check(lambda a, v: (np.searchsorted(a, v), np.searchsorted(a, v, "right")), *cases)


def test_searchsorted_of_integers_that_floats_cannot_tell_apart():
    table = 2**62 + np.arange(0, 3000, 50)
    check(lambda a, v: np.searchsorted(a, v), (table, 2**62 + np.arange(-20, 3020, 5).reshape(2, -1)))


def test_searchsorted_where_the_sizes_are_not_known():
    def search(a, v):
        return np.searchsorted(a[a > 0], v[v > 0])

    check(search, *((np.arange(n) - 3.0, RNG.uniform(-5, n, 60)) for n in (0, 4, 5, 19, 20, 21, 300)))


def test_an_unsorted_table_gives_ranks_in_range():
    ranks = burnish.jit(lambda a, v: np.searchsorted(a, v), strict=True, backend="tape")(*RNG.normal(size=(2, 50)))
    assert 0 <= ranks.min() <= ranks.max() <= 50


def test_interp_and_uneven_bins():
    tables = [table for table in sorted_tables() if np.isfinite(table).all() and abs(table).max() < HUGE]
    with np.errstate(all="ignore"):
        check(
            lambda x, xp, fp: (np.interp(x, xp, fp), np.histogram(x, xp)),
            *((around(table), table, RNG.normal(size=len(table))) for table in tables),
        )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_even_bins_on_and_beside_each_edge(dtype):
    ranges = [(0.1, 0.7, 7), (-3.0, 1e4, 999), (1.0, 1.0 + 40 * float(np.finfo(dtype).eps), 20), (-1e-30, 1e-30, 1)]
    ranges += [(1e-300, 3e-300, 9), (1e-320, 1.0345e-320, 20), (-8e307, 8e307, 11)] * (dtype is np.float64)
    cases = [(np.tile(around(np.linspace(a, b, n + 1, dtype=dtype)), 9).astype(dtype), a, b, n) for a, b, n in ranges]
    check(lambda x, low, high, count: np.histogram(x, count, (low, high)), *cases)


def test_a_histogram_of_several_blocks():
    x = RNG.integers(0, 256, 140_001).astype(np.uint8)
    check(lambda x, w: (np.histogram(x, 255), np.histogram(x, 10, weights=w)), (x, x * 0.5))


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
def test_a_histogram_of_points(dtype):
    def grids(x, y, w, bins):
        return np.histogram2d(x, y, bins), np.histogram2d(x, w, (3, bins), [[-2, 2.5], [0, 1]], weights=w)

    x, y, w = (RNG.normal(size=(3, 200)) * 3).round(1).astype(dtype)
    check(grids, (x, y, w, 20), (x * 0, y, w, 17), (x, y[1:], w, 20), (x, y, w, 0))
    if dtype != "float32":
        check(grids, (x[:0], y[:0], w[:0], 2))


@pytest.mark.parametrize("backend", ["native", "tape"])
def test_compaction_in_whole_groups_and_a_rest(backend):
    def select(a, limit):
        return a[a < limit], np.nonzero(a < limit)

    sizes = (0, 63, 64, 65, 200)
    check(select, *((RNG.random(n), limit) for n in sizes for limit in (0.0, 0.1, 0.5, 1.0)), backend=backend)
    check(select, (RNG.random((3, 130)), 0.5), (RNG.random((130, 3)).T, 0.5), backend=backend)


def test_a_mask_whose_true_bytes_are_not_ones():
    check(lambda mask: np.nonzero(mask), (RNG.integers(0, 4, 200).astype(np.uint8).view(bool),))
