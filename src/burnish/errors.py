"""The error for what burnish cannot compile, and how it is shown."""

from __future__ import annotations

import linecache
import unicodedata
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from burnish.ir.location import Location

MAX_CALLERS = 4  # Keeps a message within ten lines.


class UnsupportedError(Exception):
    """The function cannot be compiled to give exactly CPython's answer."""

    def __init__(self, reason: str, location: Location | None = None, help: str | None = None) -> None:
        super().__init__(reason, location, help)
        self.reason = reason
        self.location = location
        self.help = help

    def __str__(self) -> str:
        place = self.location
        lines = [f"{place}: error: {self.reason}", *excerpt(place)] if place else [f"error: {self.reason}"]
        callers = []
        while place and place.caller:
            callers.append(f"note: `{place.function}` is called from {place.caller}")
            place = place.caller
        if len(callers) > MAX_CALLERS:
            callers[MAX_CALLERS - 2 : -1] = [f"note: through {len(callers) - MAX_CALLERS + 1} more calls"]
        return "\n".join([*lines, *callers, *([f"help: {self.help}"] if self.help else [])])


class FallbackWarning(UserWarning):
    """A function runs in CPython, because it could not be compiled."""


def errstate_raises() -> bool:
    """Whether NumPy would now raise for some floating-point error, so that a call must run in CPython."""
    return "raise" in np.geterr().values()


def excerpt(place: Location) -> list[str]:
    """The source line, with carets under the span."""
    text = linecache.getline(place.file, place.line).rstrip()
    if not text:
        return []
    start = _width(text[: place.column - 1])
    end = _width(text[: place.end_column - 1]) if place.end_column else start
    return [f"{place.line:5} | {text.expandtabs(4)}", f"{'':5} | {' ' * start}{'^' * max(end - start, 1)}"]


def _width(text: str) -> int:
    """The terminal columns that a piece of a line takes."""
    return sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text.expandtabs(4)
    )
