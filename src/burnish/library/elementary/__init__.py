"""Real math functions, in the Python that burnish compiles. One body serves scalars and vectors on every backend.

Each takes and returns NumPy scalars of one float type, never raises, and gives C99's special values. Results are within
2 ULP, with or without a fused multiply-add; docs/accuracy.md has the measurements and the one exception.

All but gamma are `straight`. Hot paths have no table, and nothing that AVX2 lacks.
They depend on each operation rounding as written, so they must never be reassociated or contracted.
"""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

import numpy as np

from burnish.library.intrinsics import has_fma, straight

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
    function = _choose(name, bits)
    return function if name == "gamma" else straight(function)


def _choose(name: str, bits: int) -> Callable[..., Any]:
    functions: dict[str, Callable[..., Any]] = vars(import_module(f"{__name__}.{_FAMILY_OF[name]}"))
    if bits == 64:
        return functions[name]
    plain = functions.get(f"{name}_float32") or _through_float64(functions[name], binary=name in BINARY)
    if name not in _WITH_FMA_IN_FLOAT32:
        return plain
    return _by_target(getattr(import_module(f"{__name__}.single"), name), plain)


def _through_float64(function: Callable[..., Any], binary: bool) -> Callable[..., Any]:
    def of_one(x: Any) -> Any:
        return function(x.astype(np.float64)).astype(np.float32)

    def of_two(x: Any, y: Any) -> Any:
        return function(x.astype(np.float64), y.astype(np.float64)).astype(np.float32)

    return of_two if binary else of_one


def _by_target(fused: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fused)
    def either(*arguments: Any) -> Any:
        return fused(*arguments) if has_fma() else plain(*arguments)

    return either
