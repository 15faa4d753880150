"""The error for what burnish cannot compile, and how it is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from burnish.ir.location import Location

MAX_CALLERS = 4  # Keeps a message within ten lines.
MAX_REASON, MAX_EXCERPT = 300, 120  # In characters.
USUAL_HELP = "move this out of the compiled function, or see docs/supported.md for what compiles"


class UnsupportedError(Exception):
    """The function cannot be compiled to give exactly CPython's answer."""

    def __init__(self, reason: str, location: Location | None = None, help: str | None = None) -> None:
        super().__init__(reason, location, help)
        self.reason = _one_line(reason)
        self.location = location
        self.help = _one_line(help or USUAL_HELP)

    def __str__(self) -> str:
        place = self.location
        lines = [f"{place}: error: {self.reason}", *excerpt(place)] if place else [f"error: {self.reason}"]
        callers = []
        while place and place.caller:
            callers.append(f"note: `{place.function}` is called from {place.caller}")
            place = place.caller
        if len(callers) > MAX_CALLERS:
            callers[MAX_CALLERS - 2 : -1] = [f"note: through {len(callers) - MAX_CALLERS + 1} more calls"]
        return "\n".join([*lines, *callers, f"help: {self.help}"])


class FallbackWarning(UserWarning):
    """A function runs in CPython, because it could not be compiled."""


def _one_line(text: str) -> str:
    """A user's names and NumPy's messages may be of any shape."""
    line = " ".join(text.splitlines())
    return line if len(line) <= MAX_REASON else f"{line[:MAX_REASON]}..."


def errstate_raises() -> bool:
    """Whether NumPy would now raise for some floating-point error, so that a call must run in CPython."""
    return "raise" in np.geterr().values()


def excerpt(place: Location) -> list[str]:
    """The source line, with carets under the span."""
    import linecache

    text = linecache.getline(place.file, place.line).rstrip()
    if not text:
        return []
    first, last = place.column - 1, max(place.end_column, place.column) - 1
    if len(text) > MAX_EXCERPT:
        cut = max(first - MAX_EXCERPT // 3, 0)
        text = f"{'...' * bool(cut)}{text[cut : cut + MAX_EXCERPT]}{'...' * (cut + MAX_EXCERPT < len(text))}"
        first, last = (at - cut + 3 * bool(cut) for at in (first, last))
    start, end = _width(text[:first]), _width(text[:last])
    return [f"{place.line:5} | {_spaced(text)}", f"{'':5} | {' ' * start}{'^' * max(end - start, 1)}"]


def _spaced(text: str) -> str:
    """With spaces for tabs, which stop at columns and not at counts of characters."""
    result, *pieces = text.split("\t")
    for piece in pieces:
        result += " " * (4 - _width(result) % 4) + piece
    return result


def _width(text: str) -> int:
    """The terminal columns that a piece of a line takes."""
    import unicodedata

    return sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in (_spaced(text) if "\t" in text else text)
    )
