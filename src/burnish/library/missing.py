"""The reductions that skip NaN, and the functions that clean or compare numbers that may not be finite."""

from typing import Any

import numpy as np

from burnish.library.blocks import known, unsupported
from burnish.library.moments import divided, lost_freedom, root, squared_size
from burnish.library.reductions import ABSENT, stored
from burnish.specialize.registry import implements


def _filled(a: Any, value: Any) -> Any:
    a = np.asarray(a)
    return np.where(a != a, a.dtype.type(value), a) if a.dtype.kind in "fc" else a


def _reduction(plain: Any, neutral: int) -> Any:
    def skipping(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = ABSENT,
        where: Any = True,
    ) -> Any:
        return plain(_filled(a, neutral), axis, dtype, out, keepdims, initial, where)

    return skipping


def _scan(plain: Any, neutral: int) -> Any:
    def skipping(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return plain(_filled(a, neutral), axis, dtype, out)

    return skipping


def _extreme(ufunc: Any) -> Any:
    def skipping(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, initial: Any = ABSENT, where: Any = True
    ) -> Any:
        return ufunc.reduce(a, axis, None, out, keepdims, initial, where)

    return skipping


def _locator(plain: Any, worst: float) -> Any:
    def skipping(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if a.dtype.kind in "fc" and a.size and not np.all(np.any(a == a, axis)):
            raise ValueError("All-NaN slice encountered")
        return plain(_filled(a, worst), axis, out, keepdims=keepdims)

    return skipping


def _number_or_array(a: Any) -> Any:
    return a if a.ndim else a[()]


implements(np.nansum)(_reduction(np.sum, 0))
implements(np.nanprod)(_reduction(np.prod, 1))
implements(np.nancumsum)(_scan(np.cumsum, 0))
implements(np.nancumprod)(_scan(np.cumprod, 1))
implements(np.nanmin)(_extreme(np.fmin))
implements(np.nanmax)(_extreme(np.fmax))
implements(np.nanargmin)(_locator(np.argmin, np.inf))
implements(np.nanargmax)(_locator(np.argmax, -np.inf))


def _require_inexact(dtype: Any, out: Any) -> None:
    if (dtype is not None and np.dtype(dtype).kind not in "fc") or (out is not None and out.dtype.kind not in "fc"):
        raise TypeError("If a is inexact, then dtype and out must be inexact")


@implements(np.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
) -> Any:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return np.mean(a, axis, dtype, out, keepdims, where=where)
    _require_inexact(dtype, out)
    count = np.sum(a == a, axis, None, None, keepdims, where=where)
    return divided(_filled(a, 0).sum(axis, dtype, out, keepdims, where=where), count, out)


@implements(np.nanvar)
def nanvar(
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
    if a.dtype.kind not in "fc":
        return np.var(a, axis, dtype, out, lost, keepdims, where=where, mean=mean)
    _require_inexact(dtype, out)
    center = nanmean(a, axis, dtype, None, axis is not None, where=where) if mean is None else mean
    deviations = np.where(a == a, np.broadcast_to(a - center, a.shape).astype(a.dtype, copy=False), 0)
    freedom = np.sum(a == a, axis, None, None, keepdims, where=where) - lost
    variance = divided(np.sum(squared_size(deviations), axis, dtype, None, keepdims, where=where), freedom)
    return stored(_number_or_array(np.where(freedom > 0, variance, np.nan)), out)


@implements(np.nanstd)
def nanstd(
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
    return root(nanvar(a, axis, dtype, out, ddof, keepdims, where=where, mean=mean, correction=correction), out)


def _cleaned(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    kind, limits = x.dtype.type, np.finfo(x.dtype)
    high, low = kind(limits.max if posinf is None else posinf), kind(limits.min if neginf is None else neginf)
    return np.where(x != x, kind(nan), np.where(x == np.inf, high, np.where(x == -np.inf, low, x)))


@implements(np.nan_to_num)
def nan_to_num(x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if known(copy) is not True and not (copy is False and isinstance(x, np.ndarray)):
        unsupported("`np.nan_to_num` of this with no copy")
    if copy and np.asarray(x).dtype.kind == "f":
        return _number_or_array(_cleaned(np.asarray(x), nan, posinf, neginf))
    result = np.array(x) if copy else x
    if result.dtype.kind in "fc":
        result.real[...] = _cleaned(result.real, nan, posinf, neginf)
    if result.dtype.kind == "c":
        result.imag[...] = _cleaned(result.imag, nan, posinf, neginf)
    return _number_or_array(result)


@implements(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return np.logical_and(np.isinf(x), ~np.signbit(x), out)


@implements(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return np.logical_and(np.isinf(x), np.signbit(x), out)


def _operand(value: Any) -> Any:
    """An array, unless that would cost a Python number its weakness."""
    return value if type(value) in (bool, int, float, complex) else np.asarray(value)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    x, y = _operand(a), _operand(b)
    if isinstance(y, np.ndarray):
        y = y.astype(np.result_type(y, 1.0), copy=False)
    elif isinstance(y, int):
        y = float(y)
    close = np.less_equal(abs(x - y), _operand(atol) + _operand(rtol) * abs(y)) & np.isfinite(y) | (x == y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> bool:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> bool:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.ndim != b.ndim or a.shape != b.shape:
        return False
    return bool(np.all((a == b) | ((a != a) & (b != b)) if equal_nan else a == b))


@implements(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> bool:
    a, b = np.asarray(a1), np.asarray(a2)
    for m, n in zip(a.shape[::-1], b.shape[::-1]):
        if m != n and m != 1 and n != 1:
            return False
    return bool(np.all(a == b))
