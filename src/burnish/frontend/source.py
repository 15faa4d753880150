"""Find the syntax tree of a function, and make sure that it is the source of the code that would run."""

from __future__ import annotations
import __future__

import ast
import inspect
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from burnish.errors import UnsupportedError
from burnish.ir import Location

FunctionNode = ast.FunctionDef | ast.Lambda


class Source(NamedTuple):
    node: FunctionNode
    file: str
    lines: list[str]  # Of the whole file.


def is_library(function: FunctionType) -> bool:
    """Whether this is burnish's own code. Its source needs no check, and its globals never change."""
    return str(function.__globals__.get("__name__")).startswith("burnish.library.")


def find_source(function: FunctionType) -> Source:
    code = function.__code__
    file = code.co_filename
    if is_library(function):
        lines = linecache.getlines(file, function.__globals__)
        return Source(_parse_alone(code, lines), file, lines)
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    place = Location(file, code.co_firstlineno, 1, function=code.co_name)
    if not lines:
        raise UnsupportedError(f"`{code.co_name}` has no source to compile", place, "define it in a file or a cell")
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise UnsupportedError("an async function cannot be compiled", place)
    text = "".join(lines)
    try:
        tree = _parse(text)
    except SyntaxError:
        tree = ast.Module([], [])
    flags = code.co_flags & __future__.annotations.compiler_flag
    under_pytest = "@pytest_ar" in function.__globals__
    for index, statement in enumerate(tree.body):
        if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
            # A module is compiled whole, and a notebook cell one statement at a time.
            for only in (None, index):
                if code in _compiled(text, file, flags, under_pytest, only) and (node := _node_of(code, statement)):
                    _refuse_mangled_names(code, node, place)
                    return Source(node, file, lines)
    raise UnsupportedError(
        f"the source of `{code.co_name}` no longer matches the code that was loaded", place, "reload its module"
    )


def _refuse_mangled_names(code: CodeType, node: FunctionNode, place: Location) -> None:
    """Inside a class, `__x` means `_Class__x`, which the tree does not show."""
    if "." in code.co_qualname.replace(".<locals>.", ""):
        for child in ast.walk(node):
            name = getattr(child, "id", None) or getattr(child, "attr", None) or getattr(child, "arg", None) or ""
            if name.startswith("__") and not name.endswith("__"):
                raise UnsupportedError(f"the private name `{name}` cannot be compiled", place, "use one underscore")


def _parse_alone(code: CodeType, lines: list[str]) -> FunctionNode:
    """Parse one `def` without the rest of its file."""
    start = code.co_firstlineno - 1
    end = max(last for _, last, _, _ in code.co_positions() if last)
    while end < len(lines) and lines[end].strip().startswith(")"):
        end += 1
    nested = lines[start][0] == " "
    statement = ast.parse("if 1:" * nested + "\n" * start + "".join(lines[start:end])).body[0]
    node = statement.body[0] if isinstance(statement, ast.If) else statement
    assert isinstance(node, ast.FunctionDef)
    return node


@lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


@lru_cache(maxsize=16)
def _compiled(text: str, file: str, flags: int, under_pytest: bool, only: int | None) -> list[CodeType]:
    """Every code object of a file, or of one of its statements."""
    tree: ast.Module | str = text  # Python compiles deeper nesting from text than from a tree.
    if under_pytest:
        from importlib import import_module

        tree = ast.parse(text)
        import_module("_pytest.assertion.rewrite").rewrite_asserts(tree, text.encode(), file)
    elif only is not None:
        tree = ast.Module([_parse(text).body[only]], [])
    try:
        found = [compile(tree, file, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)]
    except SyntaxError:
        return []
    for code in found:
        found.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return found


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _node_of(code: CodeType, statement: ast.stmt) -> FunctionNode | None:
    if isinstance(statement, ast.FunctionDef) and code.co_qualname == statement.name:
        return statement
    found: FunctionNode | None = None
    for node in ast.walk(statement):  # Outer nodes come first, so the innermost lambda that fits wins.
        if isinstance(node, ast.FunctionDef | ast.Lambda) and _first_line(node) == code.co_firstlineno:
            if isinstance(node, ast.FunctionDef):
                found = node if node.name == code.co_name else found
            elif code.co_name == "<lambda>" and all(_covers(node.body, span) for span in _spans(code)):
                found = node
    return found


def _spans(code: CodeType) -> Iterator[tuple[int, ...]]:
    for line, end_line, column, end_column in code.co_positions():
        if line and end_line and column is not None and end_column:
            yield line, column, end_line, end_column


def _covers(node: ast.expr, span: tuple[int, ...]) -> bool:
    """Whether a span touches the node. Some versions of Python place a lambda's return at the whole lambda."""
    return span[2:] <= (node.end_lineno, node.end_col_offset) and span[2:] > (node.lineno, node.col_offset)
