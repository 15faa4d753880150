"""Sorting, medians and quantiles of a few items, which are compiled."""

import numpy as np
import pytest
from differential import check

import burnish

RNG = np.random.default_rng(0)


def calls_numpy(function, *arguments):
    return any(decline.opt == "numpy-call" for decline in burnish.explain(function, *arguments).trace.declines)


def in_loop(function, a):
    result = a.copy("K")
    for _ in range(a.size % 2 + 1):
        result[...] = function(a)
    return result


def vectors(dtype):
    for count in 1, 2, 9, 16, 31:
        yield (RNG.permutation(count * 3)[:count] * 7 - 20).astype(dtype)
        yield RNG.integers(-2, 3, count).astype(dtype)
    if np.dtype(dtype).kind == "f":
        yield np.array([3, np.inf, -np.nan, -np.inf, np.nan, 1e-40, -1e-40, 2], dtype)
        yield np.array([np.inf, 1, np.inf, -1], dtype)
        yield np.array([np.nan], dtype)
    else:
        yield np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "uint8"])
def test_vectors(dtype):
    def orders(v):
        return in_loop(np.sort, v), np.argsort(v), np.median(v), np.unique(v), np.percentile(v, 30)

    with np.errstate(all="ignore"):
        check(orders, *zip(vectors(dtype)))


def test_short_lines_of_a_large_array():
    def by_lines(m, q):
        return in_loop(np.sort, m), np.median(m, axis=1), np.quantile(m.T, q, axis=0)

    m = RNG.normal(size=(300, 6))
    check(by_lines, (m, 0.3), (m, 1.5), (np.asfortranarray(m), 1.0), (m[:0], 0.5))


def test_windows_of_any_length_in_a_loop():
    def running(x):
        return [np.median(x[:k]) + np.sort(x[:k])[k // 3] + np.argsort(x[:k])[0] for k in range(1, len(x), 23)]

    check(running, (RNG.normal(size=400),))


def test_only_short_lines_and_plain_forms_are_compiled():
    assert not calls_numpy(lambda v: (in_loop(np.sort, v), np.median(v), np.percentile(v, 5)), np.ones(20))
    assert calls_numpy(lambda v: in_loop(np.sort, v), np.ones(200))
    assert calls_numpy(lambda v: np.sort(v), np.ones(20))
    assert calls_numpy(lambda v: np.median(v, keepdims=True), np.ones(20))
    assert calls_numpy(lambda v: np.median(v[v > 0]), np.ones(20))
