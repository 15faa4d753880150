"""Functions that make and decorate closures without end, each with numbers of its own.

Those numbers are constants in the first few. Later they are variables, so that one entry of the cache serves all.
"""

from __future__ import annotations

from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from burnish.boundary import Signature

MAX_CLOSURES = 16
MAX_DEFINITIONS = 256  # That are counted.

_counts: dict[CodeType, int] = {}


def count(function: Any) -> None:
    """Note that it has been compiled."""
    if type(function) is FunctionType and function.__closure__:
        _counts[function.__code__] = _counts.pop(function.__code__, 0) + 1
        for oldest in [*_counts][:-MAX_DEFINITIONS]:
            del _counts[oldest]


def is_busy(function: Any) -> bool:
    return type(function) is FunctionType and _counts.get(function.__code__, 0) >= MAX_CLOSURES


def earlier_closures(function: Any) -> list[Signature]:
    """They stand as one earlier variant, in which every cell differed."""
    if not is_busy(function):
        return []
    from burnish.boundary import Cell, Input, Missing, Signature
    from burnish.matching import find

    cells = [*function.__closure__]
    for cell in cells:
        held = find(Cell(cell), (), ())
        inner = getattr(held, "py_func", held) if callable(held) else None
        cells += [each for each in getattr(inner, "__closure__", None) or () if not any(each is old for old in cells)]
    return [Signature(0, (), [Input(Cell(cell), Missing()) for cell in cells])]
