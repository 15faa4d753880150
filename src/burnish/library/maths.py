"""The `math` module: NumPy's float64 functions, with Python's errors and types."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library.conversions import as_float
from burnish.library.elements import elementary
from burnish.library.python_formulas import require_finite
from burnish.specialize import Specializer
from burnish.specialize.registry import implements, intrinsic
from burnish.specialize.values import Abstract, Constant, Scalar

Number = Any


@intrinsic
def real(cx: Specializer, value: Abstract) -> Scalar:
    """An argument of a `math` function, as a float64."""
    return as_float(cx, value)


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
def log(x: Number, base: Number = None, /) -> Number:
    return _natural_log(x) if base is None else _natural_log(x) / _natural_log(base)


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
    sizes = [abs(real(coordinate)) for coordinate in coordinates]
    if len(sizes) < 3:
        return float(np.hypot(sizes[0], sizes[1]) if len(sizes) == 2 else sizes[0] if sizes else 0)
    largest = real(0)
    for size in sizes:
        largest = np.fmax(largest, size)
    exponent = np.frexp(largest)[1]  # Scaling by a power of two is exact, and keeps the squares in range.
    total, lost = real(0), real(0)
    for size in sizes:
        scaled = np.ldexp(size, -exponent)
        total, error = _two_sum(total, scaled * scaled)
        lost += error
    return float(largest if np.isinf(largest) else np.ldexp(np.sqrt(total + lost), exponent))


@implements(math.gcd)
def gcd(*integers: Number) -> int:
    result = 0
    for integer in integers:
        result = int(np.gcd(np.int64(result), abs(operator.index(integer))))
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


@implements(math.lcm)
def lcm(*integers: Number) -> int:
    result = 1
    for integer in integers:
        other = abs(operator.index(integer))
        result = result // max(gcd(result, other), 1) * other
    return result


def _counts(n: Number, k: Number) -> tuple[int, int]:
    if operator.index(n) < 0 or operator.index(k) < 0:
        raise ValueError("n and k must be non-negative integers")
    return int(n), int(k)


@implements(math.perm)
def perm(n: Number, k: Number = None, /) -> int:
    n, k = _counts(n, n if k is None else k)
    return int(math.prod(range(n - k + 1, n + 1))) if k <= n else 0


@implements(math.comb)
def comb(n: Number, k: Number, /) -> int:
    n, k = _counts(n, k)
    result = int(k <= n)
    for taken in range(1, min(k, n - k) + 1):
        shared = gcd(result, taken)  # Dividing first keeps every step within the result.
        result = result // shared * ((n - taken + 1) // (taken // shared))
    return result


@implements(math.frexp)
def frexp(x: Number, /) -> tuple[float, int]:
    fraction, exponent = np.frexp(real(x))
    return float(fraction), int(exponent)


@implements(math.ldexp)
def ldexp(x: Number, i: Number, /) -> float:
    if not isinstance(i, int):
        raise TypeError("Expected an int as second argument to ldexp.")
    result = np.ldexp(real(x), np.int64(i))
    require_finite(result, real(x), real(x), "math range error")
    return float(result)


@implements(math.ulp)
def ulp(x: Number, /) -> float:
    size = abs(real(x))
    above = np.spacing(size)
    return float(size if np.isinf(size) else size - np.nextafter(size, 0) if np.isinf(above) else above)


@implements(math.remainder)
def remainder(x: Number, y: Number, /) -> float:
    x, y = real(x), real(y)
    rest = abs(real(fmod(x, y)))
    if np.isinf(y) & (x == x):
        return float(x)
    short = abs(y) - rest
    if rest == short:  # A tie goes to the even multiple.
        return float(np.copysign(1.0, x) * (rest - 2 * np.fmod(0.5 * (abs(x) - rest), abs(y))))
    return float(np.copysign(1.0, x) * (rest if rest < short else -short))


@implements(math.isclose)
def isclose(a: Number, b: Number, *, rel_tol: Number = 1e-09, abs_tol: Number = 0.0) -> bool:
    a, b, relative, absolute = real(a), real(b), real(rel_tol), real(abs_tol)
    if (relative < 0) | (absolute < 0):
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    near = (gap <= abs(relative * a)) | (gap <= abs(relative * b)) | (gap <= absolute)
    return bool((a == b) | (near & np.isfinite(a) & np.isfinite(b)))


@implements(math.dist)
def dist(p: Any, q: Any, /) -> float:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    return hypot(*[real(a) - real(b) for a, b in zip(p, q)])


@implements(math.fsum)
def fsum(seq: Any, /) -> float:
    """Shewchuk's method: the sum so far is held exactly, as floats that do not overlap."""
    partials = np.empty(2100)  # One for each bit that a float64 can stand for.
    count, unbounded, infinite = 0, real(0), real(0)
    for item in seq:
        x = given = real(item)
        kept = 0
        for at in range(count):
            x, error = _two_sum(x, partials[at])
            partials[kept] = error
            kept += int(error != 0)
        if np.isfinite(x):
            partials[kept] = x
            count = kept + int(x != 0)
        elif np.isfinite(given):
            raise OverflowError("intermediate overflow in fsum")
        else:
            count, unbounded, infinite = 0, unbounded + given, infinite + (given if np.isinf(given) else 0)
    if infinite != infinite:
        raise ValueError("-inf + inf in fsum")
    return float(unbounded if unbounded != 0 else _rounded_sum(partials[:count]))


def _two_sum(a: Number, b: Number) -> tuple[Number, Number]:
    large, small = (b, a) if abs(a) < abs(b) else (a, b)
    total = large + small
    return total, small - (total - large)


def _rounded_sum(partials: Any) -> Number:
    total, error, left = real(0), real(0), len(partials)
    while left and error == 0:
        left -= 1
        total, error = _two_sum(total, partials[left])
    if left and (error < 0) == (partials[left - 1] < 0) and (total + 2 * error) - total == 2 * error:
        return total + 2 * error  # What looked like a tie is tipped by the partials that are left.
    return total
