"""The `cmath` module: NumPy's complex128 functions, with Python's errors and types."""

import cmath
import math
from typing import Any

import numpy as np

from burnish.library.blocks import unsupported
from burnish.specialize.registry import implements

Number = Any


def _complex(value: Number) -> Number:
    if not isinstance(value, (int, float, complex, np.generic)):
        unsupported("`cmath` of anything but a number")
    return np.complex128(value)


def _function(ufunc: np.ufunc, outside: Any) -> Any:
    def function(z: Number, /) -> complex:
        z = _complex(z)
        if outside is not None and outside(z.real, z.imag):
            raise ValueError("math domain error")
        result = ufunc(z)
        if np.isinf(result) & np.isfinite(z):
            raise OverflowError("math range error")
        return complex(result)

    return function


def _zero(x: Number, y: Number) -> Number:
    return (x == 0) & (y == 0)


def _endless_turn(x: Number, y: Number) -> Number:
    return np.isinf(y) & (x == x)


def _endless_turn_of_some_size(x: Number, y: Number) -> Number:
    return np.isinf(y) & (x > -np.inf)


def _endless_turn_of_finite_size(x: Number, y: Number) -> Number:
    return np.isinf(y) & np.isfinite(x)


def _unit(x: Number, y: Number) -> Number:
    return (abs(x) == 1) & (y == 0)


def _swapped(test: Any) -> Any:
    def swapped(x: Number, y: Number) -> Number:
        return test(y, x)

    return swapped


_OUTSIDE: dict[str, Any] = {
    "exp": _endless_turn_of_some_size, "log10": _zero, "atanh": _unit, "atan": _swapped(_unit),
    "sinh": _endless_turn, "cosh": _endless_turn, "tanh": _endless_turn_of_finite_size,
    "sin": _swapped(_endless_turn), "cos": _swapped(_endless_turn), "tan": _swapped(_endless_turn_of_finite_size),
    **dict.fromkeys(("sqrt", "asin", "acos", "asinh", "acosh")),
}  # fmt: skip

for _name, _outside in _OUTSIDE.items():
    implements(getattr(cmath, _name))(_function(getattr(np, _name), _outside))

_natural_log = _function(np.log, _zero)


@implements(cmath.log)
def log(z: Number, /) -> Number:
    return _natural_log(z)


def _test(ufunc: np.ufunc) -> Any:
    def test(z: Number, /) -> bool:
        return bool(ufunc(_complex(z)))

    return test


for _name in ("isnan", "isinf", "isfinite"):
    implements(getattr(cmath, _name))(_test(getattr(np, _name)))


@implements(cmath.phase)
def phase(z: Number, /) -> float:
    z = _complex(z)
    return float(np.arctan2(z.imag, z.real))


@implements(cmath.polar)
def polar(z: Number, /) -> tuple[float, float]:
    return abs(complex(_complex(z))), phase(z)


@implements(cmath.rect)
def rect(r: Number, phi: Number, /) -> complex:
    r, phi = math.copysign(r, r), math.copysign(phi, phi)  # As floats, with the errors of `math`.
    if phi == 0:
        return complex(r, phi * math.copysign(1, r))
    if math.isfinite(phi):
        return complex(r * math.cos(phi), r * math.sin(phi))
    if math.isinf(phi) and abs(r) > 0:
        raise ValueError("math domain error")
    return 0j if r == 0 else complex(math.inf if math.isinf(r) else math.nan, math.nan)


@implements(cmath.isclose)
def isclose(a: Number, b: Number, *, rel_tol: Number = 1e-09, abs_tol: Number = 0.0) -> bool:
    a, b = _complex(a), _complex(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    near = (gap <= rel_tol * abs(a)) | (gap <= rel_tol * abs(b)) | (gap <= abs_tol)
    return bool((a == b) | (near & ~np.isinf(a) & ~np.isinf(b)))
