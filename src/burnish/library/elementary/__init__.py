"""Real math functions, in the Python that burnish compiles. One body serves scalars and vectors on every backend.

Each takes and returns NumPy scalars of one float type, never raises, and gives C99's special values. Results are within
2 ULP, with or without a fused multiply-add; docs/accuracy.md has the measurements and the one exception.

Hot paths have no branch but a test that leads to an `out_of_line` function, no table, and nothing that AVX2 lacks.
They depend on each operation rounding as written, so they must never be reassociated or contracted.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from burnish.library.intrinsics import has_fma

_FAMILIES = {
    "exponential": ("exp", "exp2", "expm1"),
    "logarithm": ("log", "log2", "log10", "log1p"),
    "trigonometric": ("sin", "cos", "tan"),
    "inverse_trigonometric": ("asin", "acos", "atan", "atan2"),
    "hyperbolic": ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    "power": ("pow", "hypot", "cbrt"),
    "remainder": ("fmod",),
    "error_function": ("erf", "erfc"),
    "gamma_function": ("gamma", "lgamma"),
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names}
_WITH_FMA_IN_FLOAT32 = (
    "expm1", "log2", "log10", "log1p", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "asinh", "acosh",
    "atanh", "cbrt",
)  # fmt: skip

NAMES = tuple(_FAMILY_OF)
BINARY = ("atan2", "pow", "hypot", "fmod")


@cache
def implementation(name: str, bits: int) -> Callable[..., Any]:
    """The function called `name` for float64 (`bits=64`) or float32 (`bits=32`)."""
    if name not in NAMES or bits not in (32, 64):
        raise ValueError(f"the math library has no {name!r} for {bits}-bit floats")
    functions: dict[str, Callable[..., Any]] = vars(import_module(f"{__name__}.{_FAMILY_OF[name]}"))
    if bits == 64:
        return functions[name]
    plain = functions.get(f"{name}_float32") or _through_float64(functions[name], binary=name in BINARY)
    if name not in _WITH_FMA_IN_FLOAT32:
        return plain
    return _by_target(getattr(import_module(f"{__name__}.single"), name), plain)


def _through_float64(function: Callable[..., Any], binary: bool) -> Callable[..., Any]:
    def of_one(x: Any) -> Any:
        return np.float32(function(np.float64(x)))

    def of_two(x: Any, y: Any) -> Any:
        return np.float32(function(np.float64(x), np.float64(y)))

    return of_two if binary else of_one


def _by_target(fused: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    def of_one(x: Any) -> Any:
        return fused(x) if has_fma() else plain(x)

    def of_two(x: Any, y: Any) -> Any:
        return fused(x, y) if has_fma() else plain(x, y)

    return of_two if fused.__name__ in BINARY else of_one
