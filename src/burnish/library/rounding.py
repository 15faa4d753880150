"""Elementwise functions that are not ufuncs: rounding to some digits, and the angles and kinds of complex numbers."""

from typing import Any

import numpy as np

from burnish.library.attributes import methods
from burnish.library.blocks import delivered, unsupported
from burnish.specialize.registry import implements

_WHOLE = np.zeros(1, int)
ROUNDS_INTEGERS_IN_PLACE = np.round(_WHOLE) is _WHOLE  # Before NumPy 2.4, there is no copy.


def _rounded(a: Any, decimals: Any) -> Any:
    scale = 1.0
    for _ in range(min(abs(decimals), 309)):
        scale *= 10.0
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


@implements(np.round, np.around, *methods("round"))
def round_(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a = np.asarray(a)
    if a.dtype.kind == "b" or not isinstance(decimals, (int, np.integer)):
        unsupported("rounding booleans, or to a fraction of a digit")
    if a.dtype.kind == "f" and decimals == 0:
        return delivered(np.rint(a), out)
    if a.dtype.kind in "iu" and decimals >= 0:
        return delivered(a[()] if not a.ndim else a if ROUNDS_INTEGERS_IN_PLACE else np.copy(a), out)
    if a.dtype.kind == "c":
        result = np.copy(a)
        result.real, result.imag = _rounded(a.real, decimals), _rounded(a.imag, decimals)
        return delivered(result if a.ndim else result[()], out)
    result = _rounded(a, decimals).astype(a.dtype, copy=False)
    return delivered(result if a.ndim < 2 or a.flags.f_contiguous else np.ascontiguousarray(result), out)


@implements(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    z = np.asarray(z)
    radians = np.arctan2(z.imag, z.real) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / np.pi) if deg else radians


@implements(np.iscomplexobj)
def iscomplexobj(x: Any) -> bool:
    return np.asarray(x).dtype.kind == "c"


@implements(np.isrealobj)
def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


@implements(np.isreal)
def isreal(x: Any) -> Any:
    return np.imag(x) == 0


@implements(np.iscomplex)
def iscomplex(x: Any) -> Any:
    x = np.asarray(x)
    return x.imag != 0 if x.dtype.kind == "c" else np.zeros(x.shape, bool)[()]


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x, out)


@implements(np.real_if_close)
def real_if_close(a: Any, tol: Any = 100) -> Any:
    a = np.asarray(a)
    if a.dtype.kind != "c":
        return a
    limit = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if np.all(np.absolute(a.imag) < limit) else a
