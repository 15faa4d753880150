"""The `math` module: NumPy's float64 functions, with Python's errors and types."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.blocks import unsupported
from burnish.library.conversions import real_number
from burnish.library.elements import elementary
from burnish.library.python_formulas import require_finite
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast
from burnish.specialize.registry import MethodOf, implements, intrinsic
from burnish.specialize.values import FLOAT, Abstract, Constant, Scalar

Number = Any


@intrinsic
def real(cx: Specializer, value: Abstract) -> Scalar:
    """An argument of a `math` function, as a float64."""
    return cast(cx, real_number(cx, value), FLOAT)


@intrinsic
def special(cx: Specializer, name: Constant, value: Scalar) -> Scalar:
    """An elementary function that has no ufunc."""
    return elementary(cx, name.value, value)


def _function(compute: Callable[[Number], Number], outside: Callable[[Number], Number] | None, overflows: bool) -> Any:
    def function(x: Number, /) -> float:
        x = real(x)
        if outside is not None and outside(x):
            raise ValueError("math domain error")
        result = compute(x)
        if overflows:
            require_finite(result, x, x, "math range error")
        return float(result)

    return function


def _negative(x: Number) -> Number:
    return x < 0


def _not_positive(x: Number) -> Number:
    return x <= 0


def _not_above_minus_one(x: Number) -> Number:
    return x <= -1


def _under_one(x: Number) -> Number:
    return x < 1


def _beyond_one(x: Number) -> Number:
    return abs(x) > 1


def _not_within_one(x: Number) -> Number:
    return abs(x) >= 1


def _infinite(x: Number) -> Number:
    return abs(x) == np.inf


def _pole(x: Number) -> Number:
    return (x <= 0) & (x == np.floor(x))


def _finite_pole(x: Number) -> Number:
    return _pole(x) & (x > -np.inf)


def _named(name: str) -> Callable[[Number], Number]:
    def compute(x: Number) -> Number:
        return special(name, x)

    return compute


_OUTSIDE: dict[str, Any] = {
    "sqrt": _negative, "log2": _not_positive, "log10": _not_positive, "log1p": _not_above_minus_one,
    "sin": _infinite, "cos": _infinite, "tan": _infinite, "asin": _beyond_one, "acos": _beyond_one,
    "acosh": _under_one, "atanh": _not_within_one, "gamma": _pole, "lgamma": _finite_pole,
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "tanh", "atan", "asinh", "cbrt", "fabs", "erf", "erfc")),
    **dict.fromkeys(("degrees", "radians")),
}  # fmt: skip
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh", "gamma", "lgamma")

for _name, _outside in _OUTSIDE.items():
    implements(getattr(math, _name))(
        _function(getattr(np, _name, None) or _named(_name), _outside, _name in _OVERFLOWING)
    )

_natural_log = _function(np.log, _not_positive, False)


@implements(math.log)
def log(x: Number, base: Number = None, /) -> float:
    return _natural_log(x) if base is None else _natural_log(x) / _natural_log(base)  # type: ignore[no-any-return]


def _test(ufunc: np.ufunc) -> Any:
    def test(x: Number, /) -> bool:
        return bool(ufunc(real(x)))

    return test


def _rounding(ufunc: np.ufunc) -> Any:
    def rounded(x: Number, /) -> int:
        return int(x) if isinstance(x, int) else int(ufunc(real(x)))

    return rounded


def _total(ufunc: np.ufunc) -> Any:
    def function(x: Number, y: Number, /) -> float:
        return float(ufunc(real(x), real(y)))

    return function


for _wrap, _names in ((_test, "isnan isinf isfinite"), (_rounding, "floor ceil"), (_total, "atan2 copysign nextafter")):
    for _name in _names.split():
        implements(getattr(math, _name))(_wrap(getattr(np, _name)))


@implements(math.trunc)
def trunc(x: Number, /) -> int:
    if not isinstance(x, (int, float)):
        raise TypeError("the type doesn't define __trunc__ method")
    return int(x)


@implements(math.pow)
def power(x: Number, y: Number, /) -> float:
    x, y = real(x), real(y)
    if np.isfinite(x) & np.isfinite(y) & (((x == 0) & (y < 0)) | ((x < 0) & (np.floor(y) != y))):
        raise ValueError("math domain error")
    result = x**y
    require_finite(result, x, y, "math range error")
    return float(result)


@implements(math.fmod)
def fmod(x: Number, y: Number, /) -> float:
    x, y = real(x), real(y)
    if (np.isinf(x) | (y == 0)) & (x == x) & (y == y):
        raise ValueError("math domain error")
    return float(np.fmod(x, y))


@implements(math.modf)
def modf(x: Number, /) -> tuple[float, float]:
    fraction, whole = np.modf(real(x))
    return float(fraction), float(whole)


@implements(math.hypot)
def hypot(*coordinates: Number) -> float:
    size = abs(real(coordinates[0])) if coordinates else real(0)
    for coordinate in coordinates[1:]:
        size = np.hypot(size, real(coordinate))
    return float(size)


@implements(math.gcd)
def gcd(*integers: Number) -> int:
    result = 0
    for integer in integers:
        other = abs(operator.index(integer))
        while other:
            result, other = other, result % other
    return result


@implements(math.factorial)
def factorial(n: Number, /) -> int:
    if operator.index(n) < 0:
        raise ValueError("factorial() not defined for negative values")
    return math.prod(range(2, int(n) + 1))


@implements(math.isqrt)
def isqrt(n: Number, /) -> int:
    if operator.index(n) < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = np.int64(np.sqrt(real(n)))
    return int(root - (root * root > n))


@implements(np.round, np.around, MethodOf(np.ndarray, "round"), MethodOf("number", "round"))
def round_(a: Number, decimals: Number = 0) -> Number:
    a = np.asarray(a)
    if a.dtype.kind != "f":
        unsupported("rounding anything but floats")
    scale = 1.0
    for _ in range(abs(decimals)):
        scale *= 10.0
    return np.rint(a) if decimals == 0 else np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
