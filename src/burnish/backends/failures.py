"""Turning a failed check into the exception that CPython would have raised."""

from __future__ import annotations

import ast
import ctypes
import linecache
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import FrameType, TracebackType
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
        error.__traceback__ = TracebackType(error.__traceback__, *_frame_at(place), place.line)
        place = place.caller
    return error


@lru_cache(maxsize=1024)
def _frame_at(place: Location) -> tuple[FrameType, int]:
    """A frame that never runs, and so holds nothing, with the offset of an instruction that claims the place."""
    text = linecache.getline(place.file, place.line)
    start, end = (len(text[: max(column - 1, 0)].encode()) for column in (place.column, place.end_column))
    tree = ast.parse("here()", mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno = node.end_lineno = place.line
            node.col_offset, node.end_col_offset = start, max(start, end)
    name = place.function or "<compiled>"
    code = compile(tree, place.file, "eval").replace(co_name=name, co_qualname=name)
    offset = 2 * [line for line, *_ in code.co_positions()].index(place.line, 1)
    thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, *[ctypes.py_object] * 3)
    return prototype(("PyFrame_New", ctypes.pythonapi))(thread, code, {}, {}), offset
