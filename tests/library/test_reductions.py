"""Reductions, scans and statistics."""

import numpy as np
import pytest
from differential import check
from library.strategies import FLOATS, INTS, NUMBERS, REALS, properties

import burnish

FINITE = {"exact": False, "special": False}


def room_for(a):
    """An `out` of another dtype, for a reduction over the first axis."""
    return np.zeros(a.shape[1:], np.result_type(a, np.float64))


test_reductions = properties(
    lambda a: (a.sum(), a.sum(0), np.sum(a, axis=-1, keepdims=True), a.any(), a.all(axis=0), np.any(a, -1), np.all(a)),
    lambda a: (a.max(), a.min(0), np.max(a, axis=-1, keepdims=True), np.min(a, keepdims=True), np.amax(a), np.amin(a)),
    lambda a, k: a.sum(axis=k),
    lambda a: (a.sum(axis=()), a.sum(axis=tuple(range(a.ndim))[::2])),
    lambda a: (a[..., :4].prod(-1), np.prod(a[:2, ...].ravel()[:9]), np.cumprod(a[:4], 0), a[:3].cumprod(0)),
    lambda a: (a.cumsum(), np.cumsum(a, -1), np.maximum.accumulate(a)),
    lambda a, m: (a.max(initial=1), a.sum(-1, where=m), np.min(a, 0, where=m, initial=1), a.sum(initial=1)),
    lambda a: (np.fmax.reduce(a), np.logical_xor.reduce(a, -1), np.add.reduce(a, initial=None)),
    lambda a: (np.sum(a, 0, out=room_for(a)), a.max(0, out=room_for(a)), a.mean(0, out=room_for(a))),
    lambda a: np.cumsum(a, 0, out=a),
    lambda a, i: (np.add.reduceat(a, abs(i) // 2), np.maximum.reduceat(a, [0, 1, 0], -1)),
    lambda a, i: np.minimum.reduceat(a, i),
    **FINITE,
)

if hasattr(np, "cumulative_sum"):
    test_cumulative = properties(
        lambda a: (np.cumulative_sum(a, axis=-1, include_initial=True), np.cumulative_prod(a[:4], axis=0)),
        lambda a: np.cumulative_sum(a),
        **FINITE,
    )

test_special_values = properties(
    lambda a: (a.max(), a.min(-1), a.sum(0), np.ptp(a)),
    lambda a: (a.argmax(), np.argmin(a), np.argmax(a, 0), a.argmin(-1, keepdims=True), a.argmax(keepdims=True)),
    lambda a: (np.nanmax(a), np.nanmin(a, 0), np.nansum(a, -1), np.nancumsum(a)),
    lambda a, m: (np.nanmax(a, -1, initial=1, where=m), np.nanprod(a[:3], 0, where=m[:3]), np.nancumprod(a[:3], 0)),
    lambda a: (np.nanargmax(a), np.nanargmin(a, 0)),
    lambda a, m: (np.subtract.reduce(a, -1), np.subtract.reduce(a, where=m, initial=9)),
    dtypes="dfdfhB",
    exact=False,
    examples=3,
)

test_folds = properties(
    lambda a: (np.logaddexp.reduce(a, None), np.hypot.reduce(a, -1, keepdims=True), np.logaddexp.accumulate(a)),
    lambda a, m: (np.nanmean(a, -1), 1 + np.nanvar(a), 1 + np.nanstd(a, 0, ddof=1, keepdims=True, where=m)),
    dtypes=FLOATS,
    exact=False,
)
test_extremes_of_other_kinds = properties(
    lambda a: (a.argmax(), a.argmin(-1), a.argmax(0), a.max(), a.min(-1)), dtypes="DF?l", exact=False, examples=4
)

# The spread of equal items is all rounding error, so each spread has 1 added to it.
test_moments = properties(
    lambda a: (a.mean(), 1 + a.var(), 1 + np.std(a, ddof=1)),
    lambda a: (np.mean(a, -1), 1 + np.var(a, 0, keepdims=True), 1 + a.std(axis=-1)),
    lambda a, m: (a.mean(where=m), 1 + a.var(0, where=m)),
    lambda a: 1 + np.std(a, -1, mean=a.mean(-1, keepdims=True), correction=1),
    lambda a: (np.nanmean(a), 1 + np.nanvar(a, -1), 1 + np.nanstd(a, 0, ddof=1)),
    lambda a, b, r: (np.average(a, weights=abs(b) + 1), np.average(a, -1, abs(r) + 1, returned=True)),
    lambda a: (np.linalg.norm(a), np.linalg.norm(a, axis=-1), np.linalg.norm(a, 1, 0, True)),
    lambda v: (np.linalg.norm(v, np.inf), np.linalg.norm(v, 0), np.linalg.norm(v, 3)),
    **FINITE,
)

test_covariances = properties(
    lambda a, b: (1 + np.cov(a), 1 + np.cov(a, b, rowvar=False, ddof=0), np.corrcoef(a + np.arange(a.shape[-1]))),
    lambda a, r: 1 + np.cov(a, fweights=np.arange(len(r)) + 2, aweights=abs(r) + 1),
    dtypes="dflD",
    ranks=(1, 2),
    empty=False,
    **FINITE,
)

test_integers = properties(
    lambda a: (np.bitwise_or.reduce(a), np.bitwise_and.reduce(a, None), np.gcd.reduce(a), np.bitwise_xor.accumulate(a)),
    lambda a: (a.sum(dtype=np.int8), a.sum(), a.prod(), a.cumsum(), np.power.accumulate(a[:3])),
    dtypes=INTS,
)

test_no_axes = properties(
    lambda a: (a.sum(), a.max(), a.mean(), a.std(), a.argmax(), a.cumsum(), a.sum(0), a.any(keepdims=True)),
    dtypes=REALS,
    ranks=(0,),
    exact=False,
)


@pytest.mark.parametrize("code", sorted({*NUMBERS[:6], "B", "?"}))
def test_first_extreme_at_every_length(code):
    """Across blocks, across lanes, and in the last vector, which overlaps the one before."""
    rng = np.random.default_rng(0)
    rows = [(rng.random((40, length)) < 3 / length).astype(code) for length in (1, 15, 17, 33, 130, 257, 9001)]
    if code in FLOATS:
        rows += [np.where(rng.random(each.shape) < 1 / each.shape[1], np.nan, each) for each in rows]
    check(
        lambda a: (a.argmax(1), a[3].argmax(), (a == 0).argmin(1), a.max(1), a.sum(1), a.any(1), (a == 0).all()),
        *zip(rows),
    )


def test_long_float32_sum_is_accurate():
    check(lambda a: (a.sum(), a.mean(), a.var()), (np.random.default_rng(0).random(10**6, np.float32),), exact=False)


def test_a_repeated_reduction_is_made_once_and_shares_nothing():
    def twice(a):
        first, second = a.sum(0), a.sum(0)
        first += 1
        third = a.sum(0)
        a[0, 0] = 9
        return first, second, third, a.sum(0)

    check(twice, (np.ones((3, 2)),))
    assert burnish.explain(lambda a: (a.mean(), a.std()), np.ones(9)).ir("specialized").count("array.reduce") == 2


def test_weights_over_several_axes():
    a = np.arange(12.0).reshape(2, 3, 2)
    cases = (a, a[0] + 1), (a[0], a[0] + 1), (a[0], a[0].T + 1), (a, a[0].T)
    check(lambda a, w: np.average(a, axis=(1, 0), weights=w, returned=True), *cases, exact=False)
