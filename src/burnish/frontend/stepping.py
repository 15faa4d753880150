"""A generator as a function that takes one step, for when its items are asked for one at a time.

The step is given the generator's own arguments, then the number of the `yield` at which it stopped, then the variables
that it assigns. It skips every statement until it is back at that `yield`, so the control flow stays structured. It
gives whether there is another item, that item, and the new number and variables as a tuple.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from burnish.dialects import py
from burnish.dialects.core import LocalLoad, LocalStore, Return
from burnish.frontend.emitter import Routine
from burnish.frontend.source import Source
from burnish.frontend.statements import Statements, finish
from burnish.ir import Block, Value

RUNNING, DONE = 0, -1
PLACE = ".place"


class Construct(ast.expr):
    _fields = ("step", "arguments")

    def __init__(self, step: str, arguments: list[ast.expr]) -> None:
        self.step, self.arguments = step, arguments


class Advance(ast.expr):
    """Whether a loop has another item. If so, it is assigned to the target."""

    _fields = ("step", "position", "target")

    def __init__(self, step: Construct, position: str, target: ast.expr) -> None:
        self.step, self.position, self.target = step, position, target


class _IfRunning(ast.If):
    pass


class Suspend(ast.stmt):
    _fields = ("place", "value")

    def __init__(self, place: int, value: ast.expr) -> None:
        self.place, self.value = place, value


def stepper(generator: Routine) -> tuple[Routine, list[str]]:
    """The step, and the names of the variables that it hands on."""
    node, scope = generator.source.node, generator.scope
    assert isinstance(node, ast.FunctionDef)
    rewriter = _Rewriter()
    body = rewriter.block(node.body)
    stored = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)}
    own = [name for name in (*scope.locals, *scope.own_cells) if name in stored or name not in scope.parameters]
    saved = own + rewriter.hidden
    names = [*(name for name in scope.parameters if name not in saved), PLACE, *saved]
    parameters = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
    step = ast.FunctionDef(node.name, parameters, [*body, ast.Return(None)], [], None)
    ast.fix_missing_locations(ast.copy_location(step, node))
    source = generator.source._replace(node=step, may_skip_locals=False)
    translator = _Step(source, scope.enclosing, saved)
    if scope.own_cells and any(isinstance(each, ast.Nonlocal) for each in ast.walk(node)):
        translator.refuse(node, "resuming a generator that shares its variables")
    return finish(translator), saved


class _Step(Statements):
    def __init__(self, source: Source, enclosing: frozenset[str], saved: list[str]) -> None:
        self.copies: dict[str, Value] = {}  # Of the variables in cells, which cannot be read while they have no value.
        super().__init__(source, enclosing)
        self.saved = saved
        self.assigned -= set(saved)
        self.deleted |= {name for name in saved if not name.startswith(".")}
        self.assigned |= {name for name in saved if name.startswith(".")}

    def store(self, name: str, value: Value) -> None:
        super().store(name, value)
        if name in self.scope.own_cells:
            if name not in self.copies:
                self.copies[name] = self.function.allocate(name, py.obj)
            self.insert(LocalStore(self.copies[name], value))

    def evaluate_Construct(self, node: Construct) -> Value:
        return self.construct(node, node.step, *map(self.evaluate, node.arguments))

    def test(self, node: ast.expr, if_true: Block, if_false: Block) -> None:
        if not isinstance(node, Advance):
            return super().test(node, if_true, if_false)
        found, item, position = self.may_raise(node, py.Unpack(self.evaluate(node.step), -1, types=[py.obj] * 3))
        self.branch(self.at(node, py.Truth(found)), more := self.new_block(), if_false)
        self.block = more
        self.store(node.position, position)
        self.assign(node.target, item)
        self.jump(if_true)

    run__IfRunning = Statements.run_If

    def run_Suspend(self, node: Suspend) -> None:
        item = self.evaluate(node.value)
        saved = [self.value(LocalLoad(self.copies.get(name) or self.variables[name])) for name in self.saved]
        self.leave(Return([self.construct(node, "suspend", self.literal(node.place), item, *saved)]))

    def run_Return(self, node: ast.Return) -> None:
        if node.value:
            self.evaluate(node.value)
        self._clean_up(0)
        self.leave(Return([self.construct(node, "finish", self.literal(len(self.saved)))]))

    def evaluate_Yield(self, node: ast.Yield) -> Value:
        return self.refuse(node, "resuming a generator at this `yield`")


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _is_at(first: int, last: int) -> ast.expr:
    if first == last:
        return ast.Compare(_name(PLACE), [ast.Eq()], [ast.Constant(first)])
    return ast.Compare(ast.Constant(first), [ast.LtE(), ast.LtE()], [_name(PLACE), ast.Constant(last)])


def _if_running(statements: list[ast.stmt]) -> ast.stmt:
    return _IfRunning(_is_at(RUNNING, RUNNING), statements, [])


def _opened(node: ast.expr) -> ast.expr:
    """A call such as `enumerate(a)` is put off, because an iterator cannot be handed on and its arguments can."""
    if not isinstance(node, ast.Call) or node.keywords or any(isinstance(each, ast.Starred) for each in node.args):
        return node
    if getattr(node.func, "id", None) not in ("enumerate", "zip", "reversed"):
        return node
    return ast.copy_location(Construct("put off", [node.func, *map(_opened, node.args)]), node)


class _Rewriter:
    def __init__(self) -> None:
        self.yields = 0
        self.hidden: list[str] = []

    def block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for statement in statements:
            before = self.yields
            parts = self.statement(statement)
            parts = parts if self.yields > before else [_if_running([statement])]
            for part in parts:
                if result and isinstance(part, _IfRunning) and isinstance(result[-1], _IfRunning):
                    result[-1].body += part.body  # One branch, so that no types meet between the two.
                else:
                    result.append(ast.copy_location(part, statement))
        return result

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        """What takes the place of a statement that yields."""
        match node:
            case ast.Expr(ast.Yield(value)):
                self.yields += 1
                back = ast.If(_is_at(self.yields, self.yields), [_assign(PLACE, ast.Constant(RUNNING))], [])
                return [_if_running([Suspend(self.yields, value or ast.Constant(None))]), back]
            case ast.Expr(ast.YieldFrom(items)):
                return self.loop(ast.Name(".item", ast.Store()), items, [ast.Expr(ast.Yield(_name(".item")))], [])
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                return [self.branching(type(node), test, body, orelse)]
            case ast.For(target, items, body, orelse):
                return self.loop(target, items, body, orelse)
        return []

    def branching(self, kind: Any, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> Any:
        first, body = self.yields + 1, self.block(body)
        test = ast.BoolOp(ast.And(), [_is_at(RUNNING, RUNNING), test])
        if self.yields >= first:
            test = ast.BoolOp(ast.Or(), [_is_at(first, self.yields), test])
        return kind(test, body, self.block(orelse))

    def loop(self, target: ast.expr, items: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> list[ast.stmt]:
        source, position = names = f".source{len(self.hidden)}", f".position{len(self.hidden)}"
        self.hidden += names
        is_new = (
            isinstance(items, ast.GeneratorExp | ast.Call) and getattr(getattr(items, "func", None), "id", "") != "iter"
        )
        both = ast.Tuple([ast.Name(name, ast.Store()) for name in names], ast.Store())
        start: list[ast.stmt] = [ast.Assign([both], Construct("iterable", [_opened(items), ast.Constant(is_new)]))]
        advance = Advance(Construct("advance", [_name(source), _name(position)]), position, target)
        return [_if_running(start), self.branching(ast.While, advance, body, orelse)]
