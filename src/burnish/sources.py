"""A function's code objects, and where the text of its file may be had. The front end checks each against the other."""

from __future__ import annotations

import ast
import io
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from weakref import WeakValueDictionary

_carried: WeakValueDictionary[tuple[str, str], Text] = WeakValueDictionary()


def nested_code(code: CodeType) -> list[CodeType]:
    """It, and the code of every function, class and comprehension inside it, the outer ones first."""
    found = [code]
    for each in found:
        found += [constant for constant in each.co_consts if type(constant) is CodeType]
    return found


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
    if file == "<timed exec>":
        yield from _timed_cells(function)
    if function.__globals__.get("__name__") != "__main__":
        return
    if file == "<stdin>":
        with suppress(OSError, AttributeError, ValueError, SyntaxError):  # A pipe cannot be read again.
            from importlib.util import decode_source

            yield _lines(decode_source(os.pread(0, os.fstat(0).st_size, 0)))
    if file == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        yield _lines(sys.orig_argv[-len(sys.argv)])


def _timed_cells(function: FunctionType) -> Iterator[list[str]]:
    """IPython keeps no lines for a cell under `%%time`, but has the cell in its history."""
    call = "get_ipython().run_cell_magic"
    for entry in reversed(function.__globals__.get("_ih", ())):
        if entry.startswith(f"{call}('time',"):
            yield _lines(ast.literal_eval(entry.removeprefix(call))[2])


def _lines(text: str) -> list[str]:
    """As Python counts them: `splitlines` would also cut at a form feed."""
    return io.StringIO(text, newline=None).readlines()
