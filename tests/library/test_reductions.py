"""Reductions, scans and statistics."""

import numpy as np
from differential import check
from library.samples import ALL, FLOATS, INTS, NUMBERS, REALS, each, sweep


@each(
    lambda a: (a.sum(), a.sum(0), np.sum(a, axis=-1, keepdims=True), a.any(), a.all(axis=0)),
    lambda a: (a.max(), a.min(0), np.max(a, axis=-1, keepdims=True), np.min(a, keepdims=True)),
    lambda a, k: a.sum(axis=k),
    lambda a: (a.sum(axis=()), a.sum(axis=tuple(range(a.ndim))[::2])),
    lambda a: (a[..., :4].prod(-1), np.cumprod(a[:4], 0)),
    lambda a: (a.cumsum(), a.cumsum(-1), np.maximum.accumulate(a)),
    lambda a, m: (a.max(initial=1), a.sum(-1, where=m), np.min(a, 0, where=m, initial=1), a.sum(initial=1)),
    lambda a: (np.fmax.reduce(a), np.logical_xor.reduce(a, -1)),
)
def test_reductions(function):
    sweep(function, ALL, exact=False, special=False, rounds=3)


@each(
    lambda a: (a.max(), a.min(-1), a.sum(0), np.ptp(a)),
    lambda a: (a.argmax(), np.argmin(a), a.argmax(0), a.argmin(-1, keepdims=True), a.argmax(keepdims=True)),
    lambda a: (np.nanmax(a), np.nanmin(a, 0), np.nansum(a, -1), np.nancumsum(a)),
    lambda a: (np.nanargmax(a), np.nanargmin(a, 0)),
    lambda a: np.subtract.reduce(a, -1),
)
def test_special_values(function):
    sweep(function, "dfdlB", exact=False, rounds=4)


@each(
    lambda a: (a.mean(), a.var(), np.std(a, ddof=1)),
    lambda a: (a.mean(-1), np.var(a, 0, keepdims=True), a.std(axis=-1)),
    lambda a: (np.nanmean(a), np.nanvar(a, -1), np.nanstd(a, 0, ddof=1)),
    lambda a, b, r: (np.average(a, weights=abs(b) + 1), np.average(a, -1, abs(r) + 1)),
    lambda a: (np.linalg.norm(a), np.linalg.norm(a, axis=-1), np.linalg.norm(a, 1, 0, True)),
    lambda v: (np.linalg.norm(v, np.inf), np.linalg.norm(v, 0), np.linalg.norm(v, 3)),
)
def test_moments(function):
    sweep(function, ALL, exact=False, special=False, rounds=3)


@each(
    lambda a: (np.nanmean(a, -1), np.nanvar(a), np.nanstd(a, 0, ddof=1, keepdims=True)),
    lambda a: (np.median(a), np.median(a, axis=0), np.percentile(a, 30), np.quantile(a, [0.1, 0.5], axis=-1)),
    lambda a: (np.cov(a.reshape(len(a), -1)), np.cov(a.ravel(), a.ravel()[::-1], ddof=0), np.corrcoef(a.ravel()[None])),
)
def test_statistics(function):
    sweep(function, FLOATS + "l", exact=False, empty=False, special=function.__code__.co_names[1] != "cov")


@each(
    lambda a: (np.bitwise_or.reduce(a), np.bitwise_and.reduce(a, None), np.gcd.reduce(a), np.bitwise_xor.accumulate(a)),
    lambda a: (a.sum(dtype=np.int8), a.mean(), a.cumsum(dtype=float)),
)
def test_integers(function):
    sweep(function, INTS, exact=False, special=False)


@each(lambda a: (a.sum(), a.max(), a.mean(), a.std(), a.argmax(), a.cumsum(), a.sum(0), a.any(keepdims=True)))
def test_no_axes(function):
    sweep(function, REALS, (0,))


def test_first_extreme_across_blocks():
    a = np.zeros(3000)
    a[[700, 2100]], a[[1500, 2999]] = 5, -5
    b = a.copy()
    b[[1600, 2500]] = np.nan
    check(lambda a: (a.argmax(), a.argmin()), (a,), (b,), (a[:513],))


def test_long_float32_sum_is_accurate():
    check(lambda a: (a.sum(), a.mean(), a.var()), (np.random.default_rng(0).random(10**6, np.float32),), exact=False)


@each(
    lambda a, k: np.histogram(a, k + 3),
    lambda a, b: np.histogram(a, 7, (-2, 3), weights=b * 1.0),
    lambda a: (np.histogram(a, [-3, 0, 0, 1, 2.5]), np.histogram(a, 4, density=True)),
    lambda a, v: (np.searchsorted(np.sort(v), a), np.sort(v).searchsorted(1, side="right")),
    lambda a: (np.digitize(a, [0, 1, 1, 2.5]), np.digitize(a, np.array([3, 1, 0]), right=True)),
    lambda v, w, k: (np.bincount(np.arange(len(v)) % 5, w, k), np.bincount(v > 0)),
    lambda a, v: np.interp(a, np.arange(len(v)) * 0.5 - 3, v),
)
def test_bins(function):
    sweep(function, NUMBERS, exact=False, special=False, rounds=3)


def test_bins_at_their_edges():
    for dtype in (np.float32, np.float64):
        edges = np.linspace(0.1, 0.7, 61, dtype=dtype)
        a = np.concatenate([edges, np.nextafter(edges[1:], 0), np.nextafter(edges[:-1], 1)] * 400)
        check(lambda a: (np.histogram(a, 60), np.histogram(a, 30, (0.1, 0.6))), (a,))
    odd = np.array([np.nan, -np.inf, 0, 0.5, 1, 2, np.inf])
    check(lambda a: (np.interp(a, [0, 1, 2], [np.inf, np.inf, 1]), np.searchsorted(np.sort(a), a)), (odd,))
    check(lambda a: np.histogram(a, 3, (0, 1)), (odd,))
    check(lambda a: np.histogram(a), (odd,), (odd[:0],), (np.ones(3),))
