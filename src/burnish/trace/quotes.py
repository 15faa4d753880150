"""The user's own words for a location: its text, the array that it indexes, the variable that it is assigned to."""

from __future__ import annotations

import ast
import linecache
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from burnish.ir.location import Location

MAX_QUOTED, MAX_CALL = 48, 32  # Characters. A longer call is quoted without its arguments.

# What a loop carries: a variable that it reads, one that is only read after it, or an array's item in a register.
Role = Literal["read", "last", "item"]


@lru_cache(maxsize=16)
def parsed(text: str) -> ast.Module:
    """An empty tree if the text is not Python, as when an op was read from IR text."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def frames(location: Location | None) -> Iterator[Location]:
    """A place, and then each call that led to it."""
    while location is not None:
        yield location
        location = location.caller


def shortened(text: str, limit: int = MAX_QUOTED) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3].rstrip()} … {text[-limit // 3 :].lstrip()}"


class _Comparable:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)


class Quote(_Comparable):
    """A place, with its file's lines as they were when it was compiled. Nothing is parsed until it is asked for.

    In a template, `{0}` is the code there, in backticks, and `{0.line}`, `{0.array}` and `{0.name}` are as below.
    """

    location: Location
    lines: Sequence[str]

    def __init__(self, location: Location, lines: Sequence[str] | None = None) -> None:
        self.location = location
        self.lines = linecache.getlines(location.file) if lines is None else lines

    def __str__(self) -> str:
        text = self.text
        if len(text) > MAX_CALL and isinstance(node := self.node, ast.Call) and (node.args or node.keywords):
            text = f"{ast.unparse(node.func)}(…)"
        return f"`{shortened(text)}`" if text else f"the code on {self.line}"

    @property
    def whole_line(self) -> str:
        return self.lines[self.location.line - 1].rstrip() if 0 < self.location.line <= len(self.lines) else ""

    @property
    def text(self) -> str:
        """An expression whole, even if it goes on for several lines, and of a statement its first line."""
        place, node = self.location, self.node
        if isinstance(node, ast.For):
            return ast.unparse(ast.For(node.target, node.iter, [], [], lineno=0)).removesuffix(":")
        if isinstance(node, ast.expr) and node.end_lineno != node.lineno:
            return ast.unparse(node)
        return self.whole_line[place.column - 1 : place.end_column - 1 if place.end_column else None].rstrip(":")

    @property
    def line(self) -> str:
        """As in "line 12", with the file if that is not the compiled function's own."""
        *_, outermost = frames(self.location)
        elsewhere = f" of {os.path.basename(self.location.file)}" if outermost.file != self.location.file else ""
        return f"line {self.location.line}{elsewhere}"

    @property
    def array(self) -> str:
        """`x` for `x[i][j]`, and for `x += 1`."""
        node = self.node.target if isinstance(self.node, ast.AugAssign) else self.node
        if not isinstance(node, ast.Subscript | ast.Name | ast.Attribute):
            return f"an array in {self}"
        while isinstance(node, ast.Subscript):
            node = node.value
        return f"`{shortened(ast.unparse(node))}`"

    @property
    def name(self) -> str:
        """The variable that holds exactly this value, or else the code itself."""
        return f"`{variable}`" if (variable := self.variable) else str(self)

    @property
    def variable(self) -> str | None:
        node = self.node
        found = (target for target, value in self.assignments() if value is node and isinstance(target, ast.Name))
        return next((target.id for target in found), None)

    @property
    def way_out(self) -> str:
        """For a loop, a clause that names its first `break` or `return`, or nothing."""
        pending: list[ast.AST] = list(self.loop.body) if self.loop else []
        exits: list[ast.stmt] = []
        for node in pending:
            if isinstance(node, ast.For | ast.While):  # Its own `break` stays inside.
                exits += [each for each in ast.walk(node) if isinstance(each, ast.Return)]
            elif isinstance(node, ast.Break | ast.Return):
                exits.append(node)
            elif not isinstance(node, ast.FunctionDef):
                pending += ast.iter_child_nodes(node)
        first = min(exits, key=lambda node: node.lineno, default=None)
        return f", at the `{type(first).__name__.lower()}` on line {first.lineno}" if first else ""

    @property
    def path(self) -> list[ast.stmt | ast.expr]:
        """The nodes that hold this place, from the outermost in."""
        place, line = self.location, self.whole_line
        start = place.line, len(line[: place.column - 1].encode())  # The tree counts bytes.
        end = place.line, len(line[: max(place.end_column, place.column) - 1].encode())
        path: list[ast.stmt | ast.expr] = []
        pending = list(ast.iter_child_nodes(parsed("".join(self.lines))))
        while pending:
            node = pending.pop()
            if not isinstance(node, ast.stmt | ast.expr):
                pending += ast.iter_child_nodes(node)
            elif (node.lineno, node.col_offset) <= start and end <= (node.end_lineno, node.end_col_offset):
                path.append(node)
                pending = list(ast.iter_child_nodes(node))
        return path

    @property
    def node(self) -> ast.stmt | ast.expr | None:
        return next(reversed(self.path), None)

    @property
    def statement(self) -> ast.stmt | None:
        return next((node for node in reversed(self.path) if isinstance(node, ast.stmt)), None)

    @property
    def loop(self) -> ast.For | ast.While | None:
        """The loop that the user wrote here, if this is not an array expression or a call that became one."""
        node, statement = self.node, self.statement
        if isinstance(statement, ast.While) and node in (statement, statement.test):  # It is placed at its test.
            return statement
        return node if isinstance(node, ast.For) else None

    def assignments(self) -> Iterator[tuple[ast.expr, ast.AST]]:
        """The target that the statement here gives this place's value to, with all that it is given."""
        path, statement = self.path, self.statement
        if isinstance(statement, ast.AugAssign):
            yield statement.target, statement
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            yield statement.target, statement.value
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
                    yield from (pair for pair in zip(target.elts, statement.value.elts) if pair[1] in path)
                else:
                    yield from ((each, statement.value) for each in getattr(target, "elts", [target]))


class Carried(_Comparable):
    """The variable in which a loop hands a value on, given the places where that value may be computed.

    In a template, `{0}` is its name and `{0.line}` is where it is assigned.
    """

    loop: Quote
    steps: list[Quote]
    role: Role

    def __init__(self, loop: Location, steps: Sequence[Location], role: Role) -> None:
        self.loop, self.role = Quote(loop), role
        self.steps = [Quote(place) for step in steps for place in frames(step) if place.caller == loop.caller]

    def __str__(self) -> str:
        target = self._target()
        return f"`{shortened(ast.unparse(target))}`" if target else "the running result"

    @property
    def line(self) -> str:
        target = self._target()
        return Quote(self.loop.location._replace(line=target.lineno)).line if target else self.loop.line

    def _target(self) -> ast.expr | None:
        if (loop := self.loop.loop) is None:
            return None
        steps = [step for step in self.steps if loop in step.path]
        targets = [target for step in steps for target, _ in step.assignments()]
        if self.role == "item":
            return next((target for target in targets if isinstance(target, ast.Subscript)), None)
        for branch in (step.statement for step in steps if isinstance(step.statement, ast.If)):
            nodes = ast.walk(branch) if branch else ()
            targets += [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        if self.role == "last":
            variables = (target for target in targets if isinstance(target, ast.Name))
            return next(variables, getattr(loop, "target", None))
        names = _read_before_assigned(loop)
        carried = [target for target in targets if isinstance(target, ast.Name) and target.id in names]
        return next(iter([*carried, *names.values()]), None)


def _read_before_assigned(loop: ast.For | ast.While) -> dict[str, ast.Name]:
    """The variables that a loop's text reads before it assigns them, each with its first assignment."""
    read: set[str] = set()
    assigned: dict[str, ast.Name] = {}
    pending: list[ast.AST] = [*reversed(loop.body), loop.test if isinstance(loop, ast.While) else loop.target]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name) and node.target.id not in assigned:
            read.add(node.target.id)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            assigned.setdefault(node.id, node)
        elif isinstance(node, ast.Name) and node.id not in assigned:
            read.add(node.id)
        children = list(ast.iter_child_nodes(node))
        pending += children if isinstance(node, ast.Assign | ast.AugAssign) else reversed(children)  # Values first.
    return {name: node for name, node in assigned.items() if name in read}
