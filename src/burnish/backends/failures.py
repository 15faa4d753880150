"""Turning a failed check into the exception that CPython would have raised."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import CodeType, TracebackType
from typing import TYPE_CHECKING, Any

from burnish.boundary import OVERFLOW, host_object
from burnish.errors import UnsupportedError

if TYPE_CHECKING:
    from burnish.ir import Location


def exception_for(
    error: str, message: str, details: Sequence[Any], location: Location, objects: Mapping[str, Any]
) -> BaseException:
    """The exception of a failed `check`."""
    if error == OVERFLOW:
        from burnish.dialects.checks import TOO_WIDE

        reason, hint = message or TOO_WIDE, "use a NumPy integer if it should wrap, or a float if it may round"
        return UnsupportedError(reason, location, hint if reason == TOO_WIDE else None)
    kind: type[BaseException] = host_object(objects, error)
    return kind(message.format(*details)) if message else kind()


def with_frames(error: BaseException, location: Location) -> BaseException:
    """Add traceback entries for a location and for its callers."""
    place: Location | None = location
    while place is not None and place.line:
        error.__traceback__ = _entry(place, error.__traceback__)
        place = place.caller
    return error


@lru_cache(maxsize=1024)
def _call_at(place: Location) -> CodeType:
    text = linecache.getline(place.file, place.line)
    start, end = (len(text[: max(column - 1, 0)].encode()) for column in (place.column, place.end_column))
    tree = ast.parse("here()", mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno = node.end_lineno = place.line
            node.col_offset, node.end_col_offset = start, max(start, end)
    name = place.function or "<compiled>"
    return compile(tree, place.file, "eval").replace(co_name=name, co_qualname=name)


def _entry(place: Location, inner: TracebackType | None) -> TracebackType:
    """A traceback needs a real frame, so this runs a call that claims to be at the place."""

    def here() -> TracebackType:
        frame = sys._getframe(1)
        return TracebackType(inner, frame, frame.f_lasti, place.line)

    entry: TracebackType = eval(_call_at(place), {"here": here})
    return entry
