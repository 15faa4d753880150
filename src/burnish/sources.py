"""Where the text of a function's file may be had. The front end checks each against the code that would run."""

from __future__ import annotations

import ast
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType
from weakref import WeakValueDictionary

_carried: WeakValueDictionary[tuple[str, str], Text] = WeakValueDictionary()


class Text:
    """That of a file which this process may not have. It is a candidate for as long as something holds it."""

    def __init__(self, file: str, lines: list[str]) -> None:
        self.file, self.lines = file, lines


def carry(file: str, lines: list[str]) -> Text:
    return _carried.setdefault((file, "".join(lines)), Text(file, lines))


def candidates(function: FunctionType) -> Iterator[list[str]]:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    if lines := linecache.getlines(file, function.__globals__):
        yield lines
    for reference in reversed(_carried.valuerefs()):
        if (text := reference()) and text.file == file:
            yield text.lines
    # cloudpickle renames the file of what it sends, but keeps this global. The workers may see the same disk.
    if file == "<dynamic-code>" and isinstance(own := function.__globals__.get("__file__"), str):
        linecache.checkcache(own)
        yield from filter(None, [linecache.getlines(own)])
    yield from _timed_cells(function)
    if function.__globals__.get("__name__") != "__main__":
        return
    if file == "<stdin>":
        with suppress(OSError, AttributeError, ValueError, SyntaxError):  # A pipe cannot be read again.
            from importlib.util import decode_source

            yield decode_source(os.pread(0, os.fstat(0).st_size, 0)).splitlines(keepends=True)
    if file == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        yield sys.orig_argv[-len(sys.argv)].splitlines(keepends=True)


def _timed_cells(function: FunctionType) -> Iterator[list[str]]:
    """IPython keeps no lines for a cell under `%%time`, but has the cell in its history."""
    call = "get_ipython().run_cell_magic"
    for entry in (
        reversed(function.__globals__.get("_ih", ())) if function.__code__.co_filename == "<timed exec>" else ()
    ):
        if entry.startswith(f"{call}('time',"):
            yield ast.literal_eval(entry.removeprefix(call))[2].splitlines(keepends=True)
