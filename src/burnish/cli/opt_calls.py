"""The calls that `burnish opt --run` makes: `@name(arguments)`, and perhaps `== result`, in Python's literals."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from burnish.dialects.buffers import BufferType
from burnish.ir import Location, Module
from burnish.toolkit.arguments import as_argument, as_result, has_objects
from burnish.toolkit.calling import compile_module, run_on_tape

_LINE = re.compile(r"[ \t]*//[ \t]*run:[ \t]*").match
_NAME = re.compile(r'@?(?:([\w.]+)|"([^"]*)")\s*(?=\(|$)').match
_FORM = "a call is written `@name(1, 2.5, [1, 2])`, and may end with `== result`"

UNSTATED = object()


class _Unshown:
    def __repr__(self) -> str:
        return "?"


_UNSHOWN = _Unshown()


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
            expected, call = ast.literal_eval(call.comparators[0]), call.left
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


def prepare(module: Module, call: Call, backend: str) -> tuple[Callable[..., Any], list[Any]]:
    """The main function, and the arguments for it, with arrays in place of lists."""
    if any(op.name.startswith("py.") for op in module.main.walk()):
        raise ValueError("this IR has no types yet; only the stages from `specialized` on can run")
    if backend == "tape" and not has_objects(module.main):
        # It also takes vectors, wide integers, and an array for all the parameters of a lowered buffer.
        arguments = [np.array(each) if isinstance(each, list) else each for each in call.arguments]
        return lambda *given: as_result(run_on_tape(module, {}, *given)), arguments
    arguments = list(call.arguments)
    for position, (value, parameter) in enumerate(zip(arguments, module.main.parameters)):
        if isinstance(parameter.type, BufferType):
            with suppress(TypeError, ValueError, OverflowError):  # The call says what is wrong.
                arguments[position] = as_argument(value, parameter.type)
    return compile_module(module, backend), arguments


def plain(result: Any) -> Any:
    """A result as the literal that stands for it. A pointer or an undefined value has none."""
    if type(result) is tuple:
        return tuple(map(plain, result))
    if isinstance(result, np.ndarray):
        return result.tolist()
    return result if result is None or isinstance(result, int | float) else _UNSHOWN


def agrees(result: Any, expected: Any) -> bool:
    """Equality, under which a NaN equals a NaN."""
    if isinstance(result, tuple | list):
        return type(result) is type(expected) and len(result) == len(expected) and all(map(agrees, result, expected))
    return bool(result == expected or (result != result and expected != expected))
