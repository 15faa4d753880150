"""Sorting numbers into bins."""

import operator
from typing import Any

import numpy as np

from burnish.library.blocks import either, flat, known, left_to_numpy, tabulate, unchecked
from burnish.library.scans import stretch
from burnish.markers import prange
from burnish.specialize import Specializer
from burnish.specialize.registry import MethodOf, implements, intrinsic
from burnish.specialize.values import Abstract

BLOCK = 65536  # Each block is counted on its own, so threads can share the work and the sums do not depend on them.
STRIP = 1024  # Items whose bins are estimated together, in vectors.
FEW = 16  # A search of fewer items, or for fewer values, gains nothing from a guide.
REJECTS_EMPTY_BINS = np.lib.NumpyVersion(np.__version__) >= "2.2.0"


@intrinsic
def _surely(cx: Specializer, condition: Abstract) -> Abstract:
    """A constant, which is true only if the condition follows from the arguments."""
    return cx.lift(bool(cx.decide(cx.truth(condition))))


def _is_past(item: Any, value: Any, right: bool) -> Any:
    """Whether the value's place is after the item, in the order of `np.sort`, in which NaN comes last."""
    item = item.astype(value.dtype)
    return (item <= value) | (value != value) if right else (item < value) | ((value != value) & (item == item))


def rank_in(items: Any, value: Any, right: bool) -> Any:
    """How many of the sorted items come before the value or, with `right`, do not come after it."""
    return _rank_within(items, np.intp(0), len(items), value, right)


def _rank_within(items: Any, low: Any, count: int, value: Any, right: bool) -> Any:
    """The rank is known to be from `low` to `low + count`. The steps are as many for any value, so no branch misses."""
    if not count:
        return low
    while count > 1:
        half = count >> 1
        low = either(_is_past(items[low + half - 1], value, right), low + half, low)
        count -= half
    return low + _is_past(items[low], value, right)


def searcher(items: Any, values: Any, right: bool) -> Any:
    """A function that gives `rank_in` for one of these values. Call it unchecked."""
    if _surely(min(len(items), values.size) < FEW):
        return lambda value: rank_in(items, value, right)
    return unchecked(_guided_searcher, items, values, right)


def _guided_searcher(items: Any, values: Any, right: bool) -> Any:
    """Cut the range of the items into even buckets, and search only as many items as the fullest has.

    A number's bucket never falls as the number rises, so the items in all other buckets are on the proper side of it.
    The outermost items do not set the range, since they are often infinite.
    """
    count, kind = len(items), values.dtype
    first, spread = np.float64(0), np.float64(0)
    if FEW <= count <= 4 * values.size:
        first = np.float64(items[1].astype(kind))
        spread = np.float64(items[count - 2].astype(kind)) - first
    last = either((spread > 1e-290) & (spread < np.inf), 2 * count, 0)
    scale = last / spread

    def bucket_of(number: Any) -> Any:
        place = (np.float64(number) - first) * scale
        return either(place < last, either(place > 0, place, np.float64(0)), np.float64(last)).astype(np.intp)

    starts, widest = np.zeros(last + 1, np.intp), np.intp(0 if last else count)
    for i in range(count if last else 0):
        starts[bucket_of(items[i].astype(kind))] += 1
    before = np.intp(0)
    for bucket in range(last + 1):
        size = starts[bucket]
        starts[bucket], before, widest = before, before + size, np.maximum(widest, size)

    def search(value: Any) -> Any:
        return _rank_within(items, np.minimum(starts[bucket_of(value)], count - widest), int(widest), value, right)

    return search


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
    search = searcher(a, values, side == "right")
    return tabulate(v.shape, np.intp, lambda *i: search(values[i]))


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


def _even_bins(edges: Any, first: Any, last: Any) -> Any:
    """Two functions for `_binned`. The nearest edge is estimated, and the item is on one side of it or the other."""
    count, kind = len(edges) - 1, edges.dtype.type
    bounds = np.empty(count + 2, kind)
    bounds[: count + 1] = edges
    bounds[0], bounds[count], bounds[count + 1] = -np.inf, np.inf, -np.inf
    origin = 0.5 * np.float64(edges[0])  # Halved, so that no difference overflows.
    scale = count / (0.5 * np.float64(edges[count]) - origin)

    def nearest_edge(x: Any) -> Any:
        place = (np.float64(kind(x)) * 0.5 - origin) * scale + 0.5
        return either((x >= first) & (x <= last), place, np.float64(count + 1))

    return nearest_edge, lambda x, edge: edge - (kind(x) < bounds[edge])


def _in_even_bins(a: Any, weights: Any, edges: Any, first: Any, last: Any) -> Any:
    return unchecked(_binned, a, weights, len(edges) - 1, *unchecked(_even_bins, edges, first, last))


def _in_subnormal_bins(a: Any, weights: Any, edges: Any, first: Any, last: Any) -> Any:
    """Edges so close are far from even. NumPy then moves its estimate by one bin at most, and so does this."""
    count, i = len(edges) - 1, 0
    totals = np.zeros(count, _total_dtype(weights))
    while i < len(a):
        if (a[i] >= first) & (a[i] <= last):
            x = edges.dtype.type(a[i])
            at = np.maximum(np.minimum(((x - first) / (last - first) * count).astype(np.intp), count - 1), 0)
            at -= (x < edges[at]) & (at > 0)
            totals[at + ((x >= edges[at + 1]) & (at != count - 1))] += 1 if weights is None else weights[i]
        i += 1
    return totals


def _uneven_bins(a: Any, edges: Any) -> Any:
    kind, count = np.result_type(a, edges), len(edges) - 1
    edges = edges.astype(kind, copy=False)
    search = searcher(edges, a.astype(kind, copy=False), True)

    def bin_of(x: Any) -> Any:
        at = search(kind.type(x)) - 1 - (kind.type(x) == edges[count])
        return either(at < 0, np.intp(count), at)

    return bin_of, lambda x, at: at


def _total_dtype(weights: Any) -> Any:
    return np.intp if weights is None else np.float64 if weights.dtype.kind == "f" else weights.dtype


def _binned(a: Any, weights: Any, count: int, estimate: Any, settle: Any) -> Any:
    """An item's bin is `settle(item, estimate(item))`. Those past the last stand for outside."""
    size = max(BLOCK, 16 * count)
    totals = np.zeros((-(-len(a) // size), count + 8), _total_dtype(weights))
    for block in prange(len(totals)):
        stop = min(block * size + size, len(a))
        for start in range(block * size, stop, STRIP):
            strip = stretch(a, 0, start, min(start + STRIP, stop))
            estimates = tabulate(len(strip), np.intp, lambda i: estimate(strip[i]))  # noqa: B023
            for i in range(len(strip)):
                totals[block, settle(strip[i], estimates[i])] += 1 if weights is None else weights[start + i]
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
            totals = unchecked(_binned, a, weights, len(edges) - 1, *_uneven_bins(a, edges))
    else:
        count = operator.index(bins)
        if count < 1:
            raise ValueError("`bins` must be positive, when an integer")
        first, last = _outer_edges(a, range)
        edges = np.linspace(first, last, count + 1, dtype=np.result_type(first, last, a))
        has_empty_bins = np.any(edges[:-1] >= edges[1:])
        if REJECTS_EMPTY_BINS and has_empty_bins:
            raise ValueError("Too many bins for data range.")
        if has_empty_bins or edges[1] - edges[0] < 2 * np.finfo(edges.dtype).tiny:
            totals = unchecked(_in_subnormal_bins, a, weights, edges, first, last)
        else:
            totals = _in_even_bins(a, weights, edges, first, last)
    if weights is not None:
        totals = totals.astype(weights.dtype, copy=False)
    if known(density):
        return totals / np.diff(edges).astype(np.float64) / totals.sum(), edges
    return totals, edges


def _bins_along(a: Any, count: Any, bounds: Any) -> tuple[Any, Any]:
    """The edges of one axis of a grid, and the bin of each item, which is `count` if it is outside."""
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    edges = np.linspace(*_outer_edges(a, bounds), count + 1)
    bin_of, _ = unchecked(_uneven_bins, a, edges)
    return edges, tabulate(len(a), np.intp, lambda i: bin_of(a[i]))


def _is_vector(a: Any) -> bool:
    return isinstance(a, np.ndarray) and a.ndim == 1 and a.dtype.kind in "iuf"


@implements(np.histogram2d)
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    counts = (bins, bins) if type(bins) is int else bins
    is_even = type(counts) is tuple and len(counts) == 2 and type(counts[0]) is int and type(counts[1]) is int
    is_real = _is_vector(x) and _is_vector(y) and (weights is None or _is_vector(weights))
    has_own_edges = is_real and (np.result_type(x, y) != np.float32 or _surely(len(x) > 0))  # With no items, float64.
    if not (is_even and has_own_edges and density is None):
        return left_to_numpy(np.histogram2d, x, y, bins, range, density, weights)
    if len(x) != len(y) or (range is not None and len(range) != 2):
        raise ValueError("x and y must have the same length, and `range` one entry for each")
    kind, (tall, wide) = np.result_type(x, y), counts
    row_edges, rows = _bins_along(x.astype(kind, copy=False), tall, None if range is None else range[0])
    column_edges, columns = _bins_along(y.astype(kind, copy=False), wide, None if range is None else range[1])
    if weights is not None and len(weights) != len(x):
        raise ValueError("The weights and list don't have the same length.")
    totals = np.zeros((tall + 1, wide + 1))
    unchecked(_tally, totals.reshape(-1), rows * (wide + 1) + columns, weights)
    return totals[:tall, :wide].copy(), row_edges, column_edges
