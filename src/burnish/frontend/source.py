"""Find the syntax tree of a function, and make sure that it is the source of the code that would run."""

from __future__ import annotations
import __future__

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter, itemgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

from burnish import sources
from burnish.declaring import NamedTuple
from burnish.errors import UnsupportedError
from burnish.ir import Location

FunctionNode = ast.FunctionDef | ast.Lambda


class Source(NamedTuple):
    node: FunctionNode
    file: str
    lines: list[str]  # Of the whole file.
    may_skip_locals: bool = False  # Whether a name that is assigned once may stand for its value, with no load.


def is_library(function: FunctionType) -> bool:
    """Whether this is burnish's own code. Its source needs no check, and its globals never change."""
    return str(function.__globals__.get("__name__")).startswith("burnish.library.")


def find_source(function: FunctionType) -> Source:
    code = function.__code__
    if is_library(function):
        lines = linecache.getlines(code.co_filename, function.__globals__)
        return Source(_parse_alone(code, lines), code.co_filename, lines, may_skip_locals=True)
    with warnings.catch_warnings(action="ignore"):  # Python gave those of the file when it loaded it.
        return _checked_source(function, code, code.co_filename)


def _checked_source(function: FunctionType, code: CodeType, file: str) -> Source:
    place = Location(file, code.co_firstlineno, 1, function=code.co_name)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise UnsupportedError(
            "an async function cannot be compiled", place, "compile the plain functions that it calls"
        )
    lines: list[str] = []
    for lines in sources.candidates(function):
        if node := _matching_alone(function, lines) or _matching_node(function, "".join(lines)):
            return Source(node, file, lines)
    if not lines:
        raise UnsupportedError(f"`{code.co_name}` has no source to compile", place, "define it in a file or a cell")
    raise UnsupportedError(
        f"the source of `{code.co_name}` no longer matches the code that was loaded", place, "reload its module"
    )


def _matching_alone(function: FunctionType, lines: list[str]) -> FunctionNode | None:
    """The short way, which does not grow with the file. It serves most functions at the top of a module."""
    code = function.__code__
    if code.co_qualname != code.co_name or not code.co_name.isidentifier():
        return None
    # CPython compiles a call on a name differently if the module has imported that name.
    imports = [f"import {name}\n" for name in code.co_names if isinstance(function.__globals__.get(name), ModuleType)]
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        text = _text_alone(code, lines)
        compiled = compile("\n".join([text, *imports]), code.co_filename, "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    node = ast.parse(text).body[0] if code in compiled.co_consts else None
    return node if isinstance(node, ast.FunctionDef) and node.name == code.co_name else None


def _matching_node(function: FunctionType, text: str) -> FunctionNode | None:
    code = function.__code__
    try:
        tree = _parse(text)
    except (SyntaxError, ValueError):
        return None
    flags = code.co_flags & __future__.annotations.compiler_flag
    under_pytest = "@pytest_ar" in function.__globals__
    for index, statement in enumerate(tree.body):
        if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
            # A module is compiled whole, and a notebook cell one statement at a time.
            for only in (None, index):
                compiled = _compiled(text, code.co_filename, flags, under_pytest, only)
                if code in compiled and (node := _node_of(code, statement)):
                    return _mangled(node, statement)
    return None


def _mangled(node: FunctionNode, statement: ast.stmt) -> FunctionNode:
    """Inside a class, `__x` means `_Class__x`, which the tree does not show."""
    classes = [each for each in ast.walk(statement) if isinstance(each, ast.ClassDef)] if node is not statement else []
    around = [each.name.lstrip("_") for each in classes if any(node in ast.walk(part) for part in each.body)]
    if not around or not around[-1]:
        return node

    def mangle(name: Any) -> Any:
        is_private = isinstance(name, str) and name.startswith("__") and not name.endswith("__") and "." not in name
        return f"_{around[-1]}{name}" if is_private else name

    from copy import deepcopy

    node = deepcopy(node)
    for child in ast.walk(node):
        if isinstance(child, ast.Global | ast.Nonlocal):
            child.names = list(map(mangle, child.names))
        elif child is not node and not isinstance(child, ast.keyword):
            for field in {"id", "attr", "arg", "name", "asname"}.intersection(child._fields):
                setattr(child, field, mangle(getattr(child, field)))
    return node


def _text_alone(code: CodeType, lines: list[str]) -> str:
    """One `def` on its own lines, without the rest of its file."""
    start = code.co_firstlineno - 1
    end = max(filter(None, map(itemgetter(1), code.co_positions())), default=start)
    while end < len(lines) and lines[end].strip().startswith(")"):
        end += 1
    return "\n" * start + "".join(lines[start:end])


def _parse_alone(code: CodeType, lines: list[str]) -> FunctionNode:
    is_nested = lines[code.co_firstlineno - 1][0] == " "
    statement = ast.parse("if 1:" * is_nested + _text_alone(code, lines)).body[0]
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
        code = compile(tree, file, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return []
    return sources.nested_code(code)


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
            elif code.co_name == "<lambda>" and _is_lambda_of(code, node):
                found = node
    return found


def _is_lambda_of(code: CodeType, node: ast.Lambda) -> bool:
    """Python 3.12 gives no columns to a lambda that only returns a constant, so that one is told by its constant."""
    if spans := list(_spans(code)):
        return all(_covers(node.body, span) for span in spans)
    *_, own = (each for each in compile(ast.Expression(node), "", "eval").co_consts if isinstance(each, CodeType))
    meaning = attrgetter("co_code", "co_names", "co_varnames", "co_consts")
    return repr(meaning(own)) == repr(meaning(code))  # As text, 1 is not 1.0.


def _spans(code: CodeType) -> Iterator[tuple[int, ...]]:
    for line, end_line, column, end_column in code.co_positions():
        if line and end_line and column is not None and end_column:
            yield line, column, end_line, end_column


def _covers(node: ast.expr, span: tuple[int, ...]) -> bool:
    """Whether a span touches the node. Some versions of Python place a lambda's return at the whole lambda."""
    return span[2:] <= (node.end_lineno, node.end_col_offset) and span[2:] > (node.lineno, node.col_offset)
