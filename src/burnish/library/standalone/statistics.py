"""Medians and quantiles, by selection. The arithmetic follows NumPy's, so that the results round alike."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from burnish.library.blocks import axis_tuple, flat, known, unsupported
from burnish.library.standalone.orderings import arrange

METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
PICKING = ("lower", "higher", "nearest")


def _lines(a: Any, axis: Any, keepdims: Any, out: Any) -> Any:
    """A new matrix with a row for each result, and the shape of those."""
    if out is not None or a.dtype.kind == "c":
        unsupported("an order statistic of complex numbers, or with `out`,")
    axes = tuple(range(a.ndim)) if axis is None else axis_tuple(axis, a.ndim)
    kept = tuple([at for at in range(a.ndim) if at not in axes])
    shape = tuple([a.shape[at] for at in kept])
    lines = a.transpose(kept + axes).copy().reshape(math.prod(shape), math.prod([a.shape[at] for at in axes]))
    return lines, tuple([1 if at in axes else a.shape[at] for at in range(a.ndim)]) if known(keepdims) else shape


def _shaped(results: Any, shape: Any) -> Any:
    return results.reshape(shape).copy() if len(shape) else flat(results)[0]


def _counted(line: Any, skip_nan: Any) -> Any:
    """How many of the items count. With a NaN that is not skipped, none does."""
    nans = int(np.count_nonzero(line != line)) if line.dtype.kind == "f" else 0
    return 0 if nans and not skip_nan else len(line) - nans


def _median(a: Any, axis: Any, out: Any, keepdims: Any, skip_nan: Any) -> Any:
    lines, shape = _lines(np.asarray(a), axis, keepdims, out)
    results = np.full(len(lines), np.nan, lines.dtype if lines.dtype.kind == "f" else np.float64)
    for row in range(len(lines)):
        if count := _counted(lines[row], skip_nan):
            low, high = (count - 1) // 2, count // 2
            arrange(lines[row], low, high)
            first, second = results.dtype.type(lines[row, low]), results.dtype.type(lines[row, high])
            results[row] = first if low == high else (first + second) / 2
    return _shaped(results, shape)


def median(a: Any, axis: Any = None, out: Any = None, overwrite_input: Any = False, keepdims: Any = False) -> Any:
    return _median(a, axis, out, keepdims, False)


def nanmedian(a: Any, axis: Any = None, out: Any = None, overwrite_input: Any = False, keepdims: Any = False) -> Any:
    return _median(a, axis, out, keepdims, True)


def _between(low: Any, high: Any, part: Any) -> Any:
    gap = high - low
    return high - gap * (1 - part) if part >= 0.5 else low + gap * part


def _quantiles(a: Any, q: Any, scale: int, axis: Any, out: Any, method: Any, keepdims: Any, skip_nan: Any) -> Any:
    a, method = np.asarray(a), known(method)
    if method not in METHODS or a.dtype.kind == "b" or (scale == 1 and np.asarray(q).dtype.kind != "f"):
        unsupported("a quantile by this method, of booleans or at an integer")
    is_weak = type(q) in (int, float)  # Then it takes on the precision of the array.
    fractions = flat(q / scale if is_weak else np.asarray(q) / scale)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"quantiles must be in the range [0, {scale}]")
    lines, shape = _lines(a, axis, keepdims, out)
    dtype = a.dtype if method in PICKING else np.result_type(a.dtype, 0.5 if is_weak else fractions.dtype)
    if not lines.shape[1] and not (skip_nan and dtype.kind == "f"):
        raise IndexError("a quantile needs at least one item")
    results = np.full((len(fractions), len(lines)), np.nan if dtype.kind == "f" else 0, dtype)
    for row in range(len(lines) if len(fractions) else 0):
        line = lines[row]
        if count := _counted(line, skip_nan):
            places = (count - 1) * fractions
            arrange(line, int(places.min()), int(places.max()) + 1)
            for at in range(len(places)):
                place = places[at]
                low, high = min(int(place), count - 1), min(int(np.ceil(place)), count - 1)
                if method in PICKING:
                    results[at, row] = line[low if method == "lower" else high if method == "higher" else round(place)]
                else:
                    part = float(place - low) if method == "linear" else 0.5 * (low != high)
                    weight = part if is_weak else fractions.dtype.type(part)
                    results[at, row] = _between(line[low], line[min(low + 1, count - 1)], weight)
    return _shaped(results, np.shape(q) + shape)


def _with(scale: int, skip_nan: bool) -> Any:
    def quantiles(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: Any = False,
        method: Any = "linear",
        keepdims: Any = False,
        *,
        weights: Any = None,
    ) -> Any:
        if weights is not None:
            unsupported("a quantile with weights")
        return _quantiles(a, q, scale, axis, out, method, keepdims, skip_nan)

    return quantiles


quantile, percentile, nanquantile, nanpercentile = (_with(scale, skip) for skip in (False, True) for scale in (1, 100))
