"""Means, variances and covariances."""

import math
from typing import Any

import numpy as np

from burnish.library.attributes import methods
from burnish.library.blocks import axis_index, axis_tuple, delivered, known, on_axis, unsupported
from burnish.specialize.registry import implements


def item_count(a: Any, axis: Any) -> int:
    """How many items go into each result of a reduction."""
    return math.prod([int(a.shape[at]) for at in axis_tuple(axis, a.ndim)])


def _inexact(a: Any, dtype: Any) -> Any:
    return np.float64 if dtype is None and a.dtype.kind in "biu" else dtype


def divided(total: Any, count: Any) -> Any:
    """A quotient that keeps the dtype of `total`."""
    return (total / count).astype(total.dtype, copy=False)


def squared_size(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


@implements(np.mean, *methods("mean"))
def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    count = item_count(a, axis)
    if dtype is None and a.dtype.kind in "biu" and a.itemsize <= 2:  # Exact, and quicker than a sum of floats.
        return delivered(a.sum(axis, np.int64, None, keepdims) / count, out)
    return delivered(divided(a.sum(axis, _inexact(a, dtype), None, keepdims), count), out)


@implements(np.var, *methods("var"))
def var(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    center = mean(a, axis, dtype, None, axis is not None)
    total = np.sum(squared_size(a - center), axis, _inexact(a, dtype), None, keepdims)
    return delivered(divided(total, max(float(item_count(a, axis) - ddof), 0.0)), out)


@implements(np.std, *methods("std"))
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: Any = False) -> Any:
    variance = var(a, axis, dtype, None, ddof, keepdims)
    if variance.dtype.kind not in "fc":
        unsupported("`np.std` in an integer dtype")
    return delivered(np.sqrt(variance), out)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    if known(returned):
        unsupported("`np.average` with `returned`")
    if weights is None:
        return mean(a, axis, None, None, keepdims)
    weights = np.asarray(weights)
    if weights.ndim != a.ndim or axis is None:
        if axis is None:
            if weights.shape != a.shape:
                raise TypeError("Axis must be specified when shapes of a and weights differ.")
        elif weights.ndim != 1 or isinstance(axis, tuple):
            unsupported("`np.average` with weights over several of the axes")
        else:
            at = axis_index(axis, a.ndim)
            if len(weights) != a.shape[at]:
                raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
            weights = on_axis(weights, at, a.ndim)
    elif isinstance(axis, tuple):
        unsupported("`np.average` with weights over several axes")
    elif weights.shape != a.shape:
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    kind = np.result_type(a, weights, np.float64) if a.dtype.kind in "biu" else np.result_type(a, weights)
    scale = weights.sum(axis, kind, None, keepdims)
    if np.any(scale == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(np.multiply(a, weights, dtype=kind), axis, None, None, keepdims) / scale


def _variables(m: Any, rowvar: Any) -> Any:
    m = np.asarray(m)
    if m.ndim > 2:
        raise ValueError("m has more than 2 dimensions")
    return np.atleast_2d(m if rowvar else m.T)


@implements(np.cov)
def cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None) -> Any:
    rows = _variables(m, known(rowvar))
    if y is not None:
        if not known(rowvar) and np.ndim(y) == 2:
            unsupported("`np.cov` of two matrices of columns")
        if known(len(rows) == 0):
            unsupported("`np.cov` of no variables and some more")
        rows = np.concatenate((rows, _variables(y, known(rowvar))))
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    rows = rows.astype(np.result_type(rows, np.float64), copy=False)
    centered = rows - rows.mean(axis=1, keepdims=True)
    freedom = rows.shape[1] - (int(not bias) if ddof is None else int(ddof))
    return (centered @ centered.T.conj() * np.divide(1, max(freedom, 0))).squeeze()


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True) -> Any:
    c = cov(x, y, rowvar)
    if not c.ndim:
        return c / c
    if c.dtype.kind == "c":
        unsupported("`np.corrcoef` of complex numbers")
    spread = np.sqrt(np.diagonal(c))
    return np.clip(c / spread[:, None] / spread, -1, 1)
