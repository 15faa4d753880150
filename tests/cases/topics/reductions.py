import numpy as np
from cases import case

NAN = np.nan
INF = np.inf


def grid(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def with_nan(n, position):
    a = grid(n)
    a[position] = NAN
    return a


@case(lambda: (grid(2, 3, 4), -1), lambda: (grid(2, 3, 4).T, 1), lambda: (grid(3), 0), lambda: (grid(2, 3), 2))
def sum_over_runtime_axis(a, axis):
    return a.sum(axis=axis)


@case(lambda: (grid(3, 3), True), lambda: (grid(3, 3), False), lambda: (grid(2, 3), False))
def keepdims_flag_changes_broadcast(a, keep):
    return a - a.mean(axis=1, keepdims=keep)


@case(
    lambda: (noise(3, 5) * 500,),
    lambda: (np.array([[-INF, -INF], [0.0, -INF]]),),
    lambda: (noise(2, 4).astype(np.float32),),
)
def softmax_rows(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@case(
    lambda: (np.array([1.0, NAN, -5.0, NAN]),),
    lambda: (np.array([INF, INF]),),
    lambda: (np.array([[1.0, NAN], [NAN, 0.0]]),),
)
def argmin_picks_first_nan(a):
    return a.argmin(), a.argmax(), np.argmax(a, axis=0)


@case(
    lambda: (np.tile([3, 1, 1, 3], 20),),
    lambda: (np.array([0.0, -0.0, 0.0]),),
    lambda: (np.asfortranarray([[5, 0], [0, 5], [9, 9]]),),
    lambda: (np.zeros(4, bool),),
)
def argmin_ties_pick_first(a):
    return np.argmin(a), np.argmax(a), a[::-1].argmin(axis=-1)


@case(lambda: (grid(0),), lambda: (grid(3) - 5,))
def max_of_empty_selection_raises(a):
    return a[a > 0].max()


@case(lambda: (grid(0, 3), 1), lambda: (grid(0, 3), 0), lambda: (grid(0, 0), 1))
def empty_axis_versus_empty_result(a, axis):
    return a.min(axis=axis), a.argmax(axis=axis)


@case(lambda: (np.full(10**6, 0.1, np.float32),), lambda: (np.random.default_rng(1).random(10**6, dtype=np.float32),))
def float32_sum_of_a_million(a):
    return a.sum(), a.mean()


@case(lambda: (np.full(10**6, 0.3, np.float32),), lambda: (np.broadcast_to(np.float32(0.3), (10**6,)),))
def float32_fused_sum_of_a_million(a):
    return (a * a).sum(), a[::-2].sum(), a.reshape(2, -1).sum(axis=1)


@case(lambda: (grid(4, 2), 1), lambda: (grid(1, 2), 1), lambda: (grid(2, 2), 3), lambda: (grid(3, 2) * (1 + 2j), 0))
def variance_degrees_of_freedom(a, ddof):
    return np.var(a, axis=0, ddof=ddof), np.std(a, ddof=ddof)


@case(
    lambda: (np.full(4, 2**62),), lambda: (np.full(300, 255, np.uint8),), lambda: (np.array([2**64 - 1, 2], np.uint64),)
)
def integer_sum_wraps_mean_does_not(a):
    return a.sum(), a.mean(), a.prod(), a.sum(dtype=a.dtype)


@case(
    lambda: (grid(2, 3) + 1,),
    lambda: (np.array([[100, 100], [100, 100]], np.int8).T,),
    lambda: (grid(0, 2),),
    lambda: (np.array([[INF, -INF, 1.0]]),),
)
def cumulative_sum_and_product(a):
    return a.cumsum(), np.cumsum(a, axis=0), np.cumprod(a, axis=-1)


@case(lambda: (np.array([1.0, 3.0, 2.0, 5.0, 4.0]),), lambda: (with_nan(5, 2),), lambda: (grid(0),))
def running_maximum_drawdown(p):
    return np.maximum.accumulate(p) - p


@case(lambda: (with_nan(5, 0),), lambda: (np.array([NAN, INF, -INF]),), lambda: (np.full(3, NAN),))
def nan_skipping_reductions(a):
    return np.nansum(a), np.nanmean(a), np.nanmax(a), np.nanstd(a)


@case(lambda: (with_nan(5, 0),), lambda: (np.full(3, NAN),))
def nanargmin_of_all_nan(a):
    return np.nanargmin(a)


@case(lambda: (grid(3), np.array([1, 2, 1])), lambda: (grid(2), np.array([1.0, -1.0])), lambda: (grid(3), np.ones(2)))
def weighted_average(a, w):
    return np.average(a, weights=w)


@case(lambda: (np.array([0, 3, 3]), 2), lambda: (np.zeros(0, int), 3), lambda: (np.array([1, -1]), 0))
def bincount_length_from_data(labels, n):
    return np.bincount(labels, minlength=n), np.bincount(labels, weights=labels * 0.5)
