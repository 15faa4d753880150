"""The calls that `burnish opt --run` makes: `@name(arguments)`, and perhaps `== result`, in Python's literals."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from burnish.ir import Location

_LINE = re.compile(r"[ \t]*//[ \t]*run:[ \t]*").match
_NAME = re.compile(r'@?(?:([\w.]+)|"([^"]*)")\s*(?=\(|$)').match
_FORM = "a call is written `@name(1, 2.5, [1, 2])`, and may end with `== result`"

UNSTATED = object()


class Call(NamedTuple):
    function: str
    arguments: list[Any]
    expected: Any
    text: str  # Without what is expected.


def run_lines(text: str, file: str) -> Iterator[tuple[str, Location]]:
    """What follows each `// run:` that has a line of its own."""
    for number, line in enumerate(text.split("\n"), 1):
        if start := _LINE(line):
            yield line[start.end() :].strip(), Location(file, number, start.end() + 1, len(line.rstrip()) + 1)


def parse_call(text: str) -> Call:
    """It raises ValueError for anything else."""
    text = text.strip()
    name = _NAME(text)
    if not name:
        raise ValueError(_FORM)
    source = "f" + (text[name.end() :] or "()")
    try:
        call, expected = _SpecialFloats().visit(ast.parse(source, mode="eval").body), UNSTATED
        if isinstance(call, ast.Compare) and [type(op) for op in call.ops] == [ast.Eq]:
            call, expected = call.left, ast.literal_eval(call.comparators[0])
        if not isinstance(call, ast.Call) or call.keywords or not isinstance(call.func, ast.Name):
            raise ValueError
        arguments = list(map(ast.literal_eval, call.args))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(_FORM) from None
    function = name[1] or name[2]
    return Call(function, arguments, expected, f"@{function}{(ast.get_source_segment(source, call) or '')[1:]}")


class _SpecialFloats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(getattr(math, node.id)) if node.id in ("inf", "nan") else node


def plain(result: Any) -> Any:
    """A result as the literal that stands for it."""
    if isinstance(result, tuple):
        return tuple(map(plain, result))
    return result.tolist() if isinstance(result, np.ndarray) else result


def agrees(result: Any, expected: Any) -> bool:
    """Equality, under which a NaN equals a NaN."""
    if isinstance(result, tuple | list):
        return type(result) is type(expected) and len(result) == len(expected) and all(map(agrees, result, expected))
    return bool(result == expected or (result != result and expected != expected))
