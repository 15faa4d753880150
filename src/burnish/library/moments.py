"""Means, variances and covariances."""

from typing import Any

import numpy as np

from burnish.library.attributes import methods
from burnish.library.blocks import axis_tuple, known, unsupported
from burnish.library.coercion import as_array, as_axes
from burnish.library.reductions import selects_all
from burnish.specialize import Specializer
from burnish.specialize.registry import implements, intrinsic
from burnish.specialize.values import Abstract, python_int


@intrinsic
def _size_along(cx: Specializer, a: Abstract, axis: Abstract) -> Abstract:
    shape = as_array(cx, a).shape
    return python_int(cx.product([cx.current(shape[at]) for at in as_axes(cx, axis, len(shape))]))


def _item_count(a: Any, axis: Any, keepdims: Any, where: Any) -> Any:
    """How many items go into each result of a reduction."""
    if selects_all(where):
        return _size_along(a, axis)
    return np.broadcast_to(where, a.shape).sum(axis, np.intp, keepdims=keepdims)


def _inexact(a: Any, dtype: Any) -> Any:
    return np.float64 if dtype is None and a.dtype.kind in "biu" else dtype


def divided(total: Any, count: Any, out: Any = None) -> Any:
    """A quotient that keeps the dtype of `total`."""
    if out is not None:
        return np.divide(total, count, out=out, casting="unsafe")
    return (total / count).astype(total.dtype, copy=False)


def squared_size(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def root(variance: Any, out: Any) -> Any:
    if out is not None:
        return np.sqrt(out, out=out)
    if variance.ndim and variance.dtype.kind not in "fc":
        raise TypeError("Cannot cast the output of ufunc 'sqrt' to an integer dtype with casting rule 'same_kind'")
    return np.sqrt(variance).astype(variance.dtype, copy=False)


def lost_freedom(ddof: Any, correction: Any) -> Any:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return ddof if correction is None else correction


@implements(np.mean, *methods("mean"))
def average_of(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
) -> Any:
    a = np.asarray(a)
    count = _item_count(a, axis, keepdims, where)
    if dtype is None and out is None and a.dtype.kind in "biu" and a.itemsize <= 2:
        return a.sum(axis, np.int64, None, keepdims, where=where) / count  # Exact, and quicker than a sum of floats.
    return divided(a.sum(axis, _inexact(a, dtype), out, keepdims, where=where), count, out)


@implements(np.var, *methods("var"))
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a, lost = np.asarray(a), lost_freedom(ddof, correction)
    center = average_of(a, axis, dtype, None, axis is not None, where=where) if mean is None else mean
    total = np.sum(squared_size(a - center), axis, _inexact(a, dtype), out, keepdims, where=where)
    count = _item_count(a, axis, keepdims, where)
    return divided(total, max(float(count - lost), 0.0) if selects_all(where) else np.maximum(count - lost, 0), out)


@implements(np.std, *methods("std"))
def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    return root(var(a, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction), out)


def _aligned_weights(weights: Any, a: Any, axes: Any) -> Any:
    if weights.ndim == a.ndim and (axes is None or a.ndim != len(axes) or axes == tuple(range(a.ndim))):
        fits = weights.shape == a.shape
    elif weights.ndim == a.ndim and all(known(m == n) for m, n in zip(weights.shape, a.shape)):
        fits = True
    else:
        fits = axes is not None and weights.shape == tuple([a.shape[at] for at in axes])
        if axes is not None and weights.ndim == len(axes):
            weights = weights.transpose([axes.index(at) for at in range(a.ndim) if at in axes])
            weights = weights[tuple([slice(None) if at in axes else None for at in range(a.ndim)])]
    if not fits and axes is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if not fits:
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return weights


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    axes = None if axis is None else axis_tuple(axis, a.ndim)
    if weights is None:
        found = average_of(a, axes, None, None, keepdims)
        scale = found.dtype.type(a.size / found.size)
    else:
        weights = _aligned_weights(np.asarray(weights), a, axes)
        kind = np.result_type(a, weights, np.float64) if a.dtype.kind in "biu" else np.result_type(a, weights)
        scale = weights.sum(axes, kind, None, keepdims)
        if np.any(scale == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        found = np.sum(np.multiply(a, weights, dtype=kind), axes, None, None, keepdims) / scale
    if not known(returned):
        return found
    return found, np.broadcast_to(scale, found.shape).copy() if found.ndim else scale


def _observation_weights(given: Any, count: int) -> Any:
    weights = np.asarray(given, dtype=float)
    if weights.ndim != 1 or len(weights) != count:
        raise RuntimeError("incompatible numbers of samples and weights")
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    return weights


def _variables(m: Any, y: Any, rowvar: bool, dtype: Any) -> Any:
    """One row for each variable."""
    if m.ndim > 2 or (y is not None and np.ndim(y) > 2):
        raise ValueError("the data has more than 2 dimensions")
    rows = np.atleast_2d(m if rowvar else m.T)
    if y is not None:
        if known(len(rows) == 0):
            unsupported("`np.cov` of no variables and some more")
        more = np.atleast_2d(y)
        rows = np.concatenate((rows, more if rowvar or known(len(more) == 1) else more.T))
    return rows.astype(np.result_type(rows, np.float64) if dtype is None else dtype, copy=False)


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    rows, lost = _variables(np.asarray(m), y, known(rowvar), dtype), int(not bias) if ddof is None else int(ddof)
    if rows.dtype.kind not in "fc" or (dtype is not None and known(len(rows) == 0)):
        unsupported("`np.cov` in an integer dtype, or of no variables")
    if fweights is None and aweights is None:
        centered = rows - rows.mean(axis=1, keepdims=True)
        products, freedom = centered @ centered.T.conj(), np.float64(rows.shape[1] - lost)
    else:
        if fweights is not None and np.any(np.asarray(fweights) % 1 != 0):
            raise TypeError("fweights must be integer")
        repeats = 1.0 if fweights is None else _observation_weights(fweights, rows.shape[1])
        trust = 1.0 if aweights is None else _observation_weights(aweights, rows.shape[1])
        weights = np.multiply(repeats, trust)
        centered = (rows - average(rows, 1, weights, keepdims=True)).astype(rows.dtype, copy=False)
        products = centered @ (centered * weights).T.conj()
        freedom = weights.sum() - lost * (np.sum(weights * trust) / weights.sum())
    return (products * (1 / np.maximum(freedom, 0))).astype(products.dtype, copy=False).squeeze()


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    spread = np.sqrt(np.diagonal(c).real)
    scaled = c / spread[:, None] / spread
    if c.dtype.kind != "c":
        return np.clip(scaled, -1, 1)
    scaled.real, scaled.imag = np.clip(scaled.real, -1, 1), np.clip(scaled.imag, -1, 1)
    return scaled
