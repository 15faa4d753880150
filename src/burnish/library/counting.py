"""Sorting numbers into bins."""

import operator
from typing import Any

import numpy as np

from burnish.library.blocks import decided, either, flat, known, left_to_numpy, tabulate, unchecked
from burnish.specialize.registry import MethodOf, implements

BLOCK = 65536  # Each block is counted on its own, so threads can share the work and the sums do not depend on them.
SAMPLE = 32  # How many values are looked at to guess whether they rise.
WALK = 8  # How many items a search steps over before it starts afresh.


def _is_past(item: Any, value: Any, right: bool) -> Any:
    """Whether the value's place is after the item, in the order of `np.sort`, in which NaN comes last."""
    item = item.astype(value.dtype)
    return (item <= value) | (value != value) if right else (item < value) | ((value != value) & (item == item))


def rank_in(items: Any, value: Any, right: bool) -> Any:
    """How many of the sorted items come before the value or, with `right`, do not come after it.

    The steps are as many for any value, so no branch is mispredicted.
    """
    low, count = np.int64(0), len(items)
    if not count:
        return low
    while count > 1:
        half = count >> 1
        low += half * _is_past(items[low + half - 1], value, right)
        count -= half
    return low + _is_past(items[low], value, right)


def ranks_in(items: Any, values: Any, right: bool) -> Any:
    """`rank_in` for each of a vector of values. Where they rise, each search starts from the last answer."""
    if decided(min(len(items), len(values)) < SAMPLE) or np.any(values[1:SAMPLE] < values[: SAMPLE - 1]):
        return tabulate(len(values), np.intp, lambda i: rank_in(items, values[i], right))
    return unchecked(_ranks_of_rising, items, values, right)


def _ranks_of_rising(items: Any, values: Any, right: bool) -> Any:
    ranks, rank = np.empty(len(values), np.intp), np.int64(0)
    for i in range(len(values)):
        value = values[i]
        limit = np.minimum(rank + WALK, len(items))
        while rank < limit and _is_past(items[rank], value, right):
            rank += 1
        if (rank == limit and rank < len(items)) or (rank > 0 and not _is_past(items[rank - 1], value, right)):
            rank = rank_in(items, value, right)
        ranks[i] = rank
    return ranks


@implements(np.searchsorted, MethodOf(np.ndarray, "searchsorted"))
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    a, v = np.asarray(a), np.asarray(v)
    kind = np.result_type(a, v)
    if side not in ("left", "right") or a.ndim != 1:
        raise ValueError("`searchsorted` takes a vector, and 'left' or 'right' as its side")
    if kind.kind == "c" or sorter is not None:
        return left_to_numpy(np.searchsorted, a, v, side, sorter)
    values = v.astype(kind, copy=False)
    if not v.ndim:
        return unchecked(rank_in, a, values[()], side == "right")
    return ranks_in(a, flat(values), side == "right").reshape(v.shape)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    bins = np.asarray(bins)
    side: Any = "left" if known(right) else "right"
    if np.iscomplexobj(x) or np.iscomplexobj(bins):
        raise TypeError("x may not be complex")
    if bins.ndim != 1:
        raise ValueError("the bins must be a vector")
    edges = bins.astype(np.float64, copy=False)
    if not np.any(edges[:-1] > edges[1:]):
        return np.searchsorted(bins, x, side)
    if np.any(edges[:-1] < edges[1:]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(bins) - np.searchsorted(bins[::-1], x, side)


@implements(np.bincount)
def bincount(given: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = np.asarray(given)
    if (
        x.ndim != 1
        or x.dtype.kind not in "biu"
        or x.dtype == np.uint64
        or (weights is not None and np.iscomplexobj(weights))
    ):
        return left_to_numpy(np.bincount, given, weights, minlength)
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    if not len(x):
        return np.zeros(minlength, np.intp)
    if x.min() < 0:
        raise ValueError("'list' argument must have no negative elements")
    totals = np.zeros(max(int(x.max()) + 1, operator.index(minlength)), np.intp if weights is None else np.float64)
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != x.shape:
            raise ValueError("The weights and list don't have the same length.")
    unchecked(_tally, totals, x, weights)
    return totals


def _tally(totals: Any, x: Any, weights: Any) -> None:
    for i in range(len(x)):
        totals[np.intp(x[i])] += 1 if weights is None else weights[i]


def _outer_edges(a: Any, bounds: Any) -> tuple[Any, Any]:
    if bounds is not None:
        first, last = bounds
        if first > last:
            raise ValueError("max must be larger than min in range parameter.")
    elif len(a):
        first, last = a.min(), a.max()
    else:
        first, last = a.dtype.type(0), a.dtype.type(1)
    if not (np.isfinite(first) and np.isfinite(last)):
        raise ValueError("the range of a histogram must be finite")
    margin = either(first == last, 0.5, 0.0)
    return first - margin, last + margin


def _even_bin(x: Any, edges: Any, first: Any, last: Any) -> Any:
    """An estimate, put right by the edges themselves. One past the last bin stands for outside."""
    count = len(edges) - 1
    if not (x >= first) & (x <= last):
        return np.intp(count)
    x = edges.dtype.type(x)
    at = np.maximum(np.minimum(((x - first) / (last - first) * count).astype(np.intp), count - 1), 0)
    if (x < edges[at]) & (at > 0):
        return at - 1
    return at + ((x >= edges[at + 1]) & (at != count - 1))


def _uneven_bins(a: Any, edges: Any) -> Any:
    kind, count = np.result_type(a, edges), len(edges) - 1
    a, edges = a.astype(kind, copy=False), edges.astype(kind, copy=False)
    at = ranks_in(edges, a, True) - 1 - (a == edges[count])
    return np.where(at < 0, count, at)


def _total_dtype(weights: Any) -> Any:
    return np.intp if weights is None else np.float64 if weights.dtype.kind == "f" else weights.dtype


def _binned(a: Any, weights: Any, count: int, bin_of: Any) -> Any:
    size = max(BLOCK, 16 * count)
    totals = np.zeros((-(-len(a) // size), count + 8), _total_dtype(weights))
    for block in range(len(totals)):
        for i in range(block * size, min(block * size + size, len(a))):
            totals[block, bin_of(a[i])] += 1 if weights is None else weights[i]
    return totals[:, :count].sum(axis=0)


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if weights is not None:
        if np.shape(weights) != np.shape(a):
            raise ValueError("weights should have the same shape as a.")
        weights = flat(weights)
    a = flat(a)
    a = a.view(np.uint8) if a.dtype.kind == "b" else a
    usual = a.dtype.kind in "iuf" and (weights is None or weights.dtype.kind in ("iuf" if np.ndim(bins) else "f"))
    if not usual or isinstance(bins, str) or np.ndim(bins) > 1:
        return left_to_numpy(np.histogram, a, bins, range, density, weights)
    if np.ndim(bins):
        edges = np.asarray(bins)
        if np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        totals = np.zeros(0, _total_dtype(weights))
        if len(edges) > 1:
            totals = unchecked(_binned, _uneven_bins(a, edges), weights, len(edges) - 1, lambda at: at)
    else:
        count = operator.index(bins)
        if count < 1:
            raise ValueError("`bins` must be positive, when an integer")
        first, last = _outer_edges(a, range)
        edges = np.linspace(first, last, count + 1, dtype=np.result_type(first, last, a))
        if np.any(edges[:-1] >= edges[1:]):
            raise ValueError("Too many bins for data range.")
        totals = unchecked(_binned, a, weights, count, lambda x: _even_bin(x, edges, first, last))
    if weights is not None:
        totals = totals.astype(weights.dtype, copy=False)
    if known(density):
        return totals / np.diff(edges).astype(np.float64) / totals.sum(), edges
    return totals, edges
