"""Decide whether a compiled call gave the same answer as the plain function.

Integers and booleans must be equal. Floats get a tolerance, because sums may take another order and math functions may
round differently.
"""

from enum import Enum
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.bench.program import Arguments

SINGLE_TOLERANCE = 1e-4
DOUBLE_TOLERANCE = 1e-9


class Answer(NamedTuple):
    """All that a call leaves behind: what it returned, and its arguments afterwards."""

    result: Any
    arguments: Arguments


def difference(expected: Answer, actual: Answer, *, exact_types: bool = True) -> str | None:
    """The first way in which two answers differ, or None if they agree.

    Without `exact_types` only shapes and values count, so a Python float may stand for a NumPy one.
    """
    return _compare("result", expected.result, actual.result, exact_types) or _compare(
        "arguments", expected.arguments, actual.arguments, exact_types
    )


def _compare(where: str, expected: Any, actual: Any, exact_types: bool) -> str | None:
    if type(actual) is not type(expected) and (exact_types or expected is None or actual is None):
        return f"{where} has type {type(actual).__name__}, not {type(expected).__name__}"
    if isinstance(expected, tuple):
        if not isinstance(actual, tuple) or len(actual) != len(expected):
            return f"{where} is not a tuple of {len(expected)}"
        for index, (wanted, got) in enumerate(zip(expected, actual)):
            if problem := _compare(f"{where}[{index}]", wanted, got, exact_types):
                return problem
        return None
    if isinstance(expected, np.random.Generator):
        return _compare(f"{where}.state", expected.bit_generator.state, actual.bit_generator.state, exact_types)
    if (parts := _parts(expected)) is not None:
        if (others := _parts(actual) or {}).keys() != parts.keys():
            return f"{where} has other keys or another length"
        problems = (_compare(where + key, parts[key], others[key], exact_types) for key in parts)
        return next(filter(None, problems), None)
    if not any("__eq__" in vars(kind) for kind in type(expected).__mro__[:-1]):
        return None  # There is nothing to go by but an identity, which a copy does not keep.
    return _compare_arrays(where, np.asarray(expected), np.asarray(actual), exact_types)


def _parts(value: Any) -> dict[str, Any] | None:
    """What a container or a plain object holds, each with the text that selects it."""
    if isinstance(value, list | dict):
        return {f"[{key!r}]": item for key, item in (enumerate(value) if isinstance(value, list) else value.items())}
    if isinstance(value, np.ndarray | ModuleType | Enum) or callable(value):
        return None
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return {f".{name}": getattr(value, name) for name in names if hasattr(value, name)} or None


def _compare_arrays(where: str, expected: NDArray[Any], actual: NDArray[Any], exact_types: bool) -> str | None:
    if actual.shape != expected.shape:
        return f"{where} has shape {actual.shape}, not {expected.shape}"
    if exact_types and actual.dtype != expected.dtype:
        return f"{where} has dtype {actual.dtype}, not {expected.dtype}"
    if np.array_equal(expected, actual):
        return None
    wrong = np.flatnonzero(~_agreement(expected, actual))
    if wrong.size == 0:
        return None
    first = wrong[0]
    return f"{where} has {actual.flat[first]} for {expected.flat[first]} ({wrong.size} of {expected.size} differ)"


def _agreement(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.bool_]:
    if not np.issubdtype(expected.dtype, np.inexact):
        return np.asarray(actual == expected)
    tolerance = DOUBLE_TOLERANCE if np.finfo(expected.dtype).bits >= 64 else SINGLE_TOLERANCE
    # An element that cancels to almost zero still carries the rounding error of the larger ones.
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.0)
    return np.asarray(np.isclose(actual, expected, rtol=tolerance, atol=0.1 * tolerance * scale, equal_nan=True))
