"""The reductions that skip NaN, and the functions that clean or compare numbers that may not be finite."""

from typing import Any

import numpy as np

from burnish.library.blocks import delivered, known, unsupported
from burnish.library.moments import divided, squared_size
from burnish.specialize.registry import implements


def _filled(a: Any, value: Any) -> Any:
    a = np.asarray(a)
    return np.where(a != a, a.dtype.type(value), a) if a.dtype.kind in "fc" else a


def _reduction(plain: Any, neutral: int) -> Any:
    def skipping(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return plain(_filled(a, neutral), axis, dtype, out, keepdims)

    return skipping


def _scan(plain: Any, neutral: int) -> Any:
    def skipping(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return plain(_filled(a, neutral), axis, dtype, out)

    return skipping


def _extreme(plain: Any, worst: float) -> Any:
    def skipping(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if a.dtype.kind == "c":
            unsupported("looking for the extreme of complex numbers")
        found = plain(_filled(a, worst), axis, None, keepdims)
        if a.dtype.kind == "f" and np.any(found == worst):  # Only then can there be a run of nothing but NaN.
            found = _number_or_array(np.where(np.any(a == a, axis, None, keepdims), found, np.nan))
        return delivered(found, out)

    return skipping


def _locator(plain: Any, worst: float) -> Any:
    def skipping(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        if a.dtype.kind == "f" and a.size and not np.all(np.any(a == a, axis)):
            raise ValueError("All-NaN slice encountered")
        return plain(_filled(a, worst), axis, keepdims=keepdims)

    return skipping


def _number_or_array(a: Any) -> Any:
    return a if a.ndim else a[()]


implements(np.nansum)(_reduction(np.sum, 0))
implements(np.nanprod)(_reduction(np.prod, 1))
implements(np.nancumsum)(_scan(np.cumsum, 0))
implements(np.nancumprod)(_scan(np.cumprod, 1))
implements(np.nanmin)(_extreme(np.min, np.inf))
implements(np.nanmax)(_extreme(np.max, -np.inf))
implements(np.nanargmin)(_locator(np.argmin, np.inf))
implements(np.nanargmax)(_locator(np.argmax, -np.inf))


@implements(np.nanmean)
def nanmean(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return a.mean(axis, keepdims=keepdims)
    return divided(_filled(a, 0).sum(axis, keepdims=keepdims), np.sum(a == a, axis, keepdims=keepdims))


@implements(np.nanvar)
def nanvar(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return a.var(axis, ddof=ddof, keepdims=keepdims)
    deviations = np.where(a == a, a - nanmean(a, axis, keepdims=True), 0)
    freedom = np.sum(a == a, axis, keepdims=keepdims) - ddof
    variance = divided(np.sum(squared_size(deviations), axis, keepdims=keepdims), freedom)
    return _number_or_array(np.where(freedom > 0, variance, np.nan))


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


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
def isposinf(x: Any) -> Any:
    return np.isinf(x) & ~np.signbit(x)


@implements(np.isneginf)
def isneginf(x: Any) -> Any:
    return np.isinf(x) & np.signbit(x)


def _operand(value: Any) -> Any:
    """An array, unless that would cost a Python number its weakness."""
    return value if isinstance(value, (int, float, complex)) else np.asarray(value)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    x, y = _operand(a), _operand(b)
    y = (
        y * 1.0
        if isinstance(y, int)
        else y.astype(np.result_type(y, 1.0), copy=False)
        if isinstance(y, np.ndarray)
        else y
    )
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
