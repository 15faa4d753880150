"""The state of one function's translation: its blocks, its variables and its place in the source."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from burnish.declaring import NamedTuple, dataclass, field
from burnish.dialects import flow, py
from burnish.dialects.cf import BranchOp, CondBranchOp
from burnish.dialects.core import LocalLoad, LocalStore
from burnish.frontend.scopes import Scope, parameters_of
from burnish.frontend.source import Source
from burnish.ir import Block, Builder, FunctionDefinition, Location, Op, Value, i1

Placed = ast.expr | ast.stmt | ast.arg | ast.pattern


@dataclass(eq=False)
class Routine:
    """A Python function as untyped IR, with what a call to it needs to know."""

    function: FunctionDefinition
    arguments: ast.arguments
    scope: Scope
    location: Location
    places: dict[str, Location]  # Of the parameters.
    source: Source
    nested: list[Routine] = field(default_factory=list)
    holds_signals: bool = False  # Whether it has a `try` that has to see what a signal handler raises.


class Cleanup(NamedTuple):
    """What must run on the way out of a block, such as a `finally`, and the surroundings that it runs in."""

    run: Callable[[], object]
    handler: Block | None
    loop_depth: int


class Emitter(Builder):
    def __init__(self, source: Source, enclosing: frozenset[str]) -> None:
        self.source = source
        self.name: str = getattr(source.node, "name", "<lambda>")
        self.scope = scope = Scope(source.node, enclosing)
        self.function = FunctionDefinition(self.name, [py.obj] * len(scope.parameters), [py.obj])
        super().__init__(self.function.entry, None, self.locate(source.node))
        places = {each.arg: self.locate(each) for each in parameters_of(source.node.args)}
        self.routine = Routine(self.function, source.node.args, scope, self.location, places, source)
        self.variables = {name: self.function.allocate(name, py.obj) for name in scope.locals}
        once = scope.assigned_once if source.may_skip_locals else ()
        self._only_values: dict[str, Value | None] = dict.fromkeys(once)
        self.assigned: set[str] = set()  # Locals that are sure to have a value here, and so need no check.
        self.deleted = scope.deleted
        self.handler: Block | None = None  # Where an exception goes, inside a `try`.
        self.sees_exit = False  # Whether a handler around here might run when a generator is closed.
        self.cleanups: list[Cleanup] = []
        unbound = self.value(py.Unbound())
        for name in scope.locals:
            if name not in scope.parameters:
                self.insert(LocalStore(self.variables[name], unbound))
        for name, parameter in zip(scope.parameters, self.function.parameters):
            parameter.name = name
            self.store(name, parameter)

    def locate(self, node: Placed) -> Location:
        start = node.col_offset
        line = self.source.lines[node.lineno - 1]
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        if not line.isascii():  # The tree counts bytes.
            start = len(line.encode()[:start].decode())
            end = end and len(line.encode()[:end].decode())
        return Location(self.source.file, node.lineno, start + 1, (end or len(line.rstrip())) + 1, self.name, None)

    def at(self, node: Placed, op: Op) -> Value:
        """Insert an op with one result, placed at `node`."""
        return self.may_raise(node, op)[0]

    def may_raise(self, node: Placed, op: Op) -> Sequence[Value]:
        """Insert an op, placed at `node`. Inside a `try`, a branch to the handler follows it."""
        op.location = self.locate(node)
        if self.handler is None or isinstance(op, (py.Literal, py.MakeFunction)):
            return self.insert(op).results
        attempt = py.Attempt(types=[i1, py.obj, *(result.type for result in op.results)], location=op.location)
        body = self.insert(attempt).regions[0].append(Block())
        body.insert(op)
        body.insert(flow.Yield(op.results, location=op.location))
        failed, exception, *results = attempt.results
        onward = self.new_block()
        self.insert(CondBranchOp(failed, self.handler, (exception,), onward, ()))
        self.block = onward
        return results

    def literal(self, value: Any) -> Value:
        return self.value(py.Literal(value))

    def construct(self, node: Placed, name: str, *arguments: Value) -> Value:
        return self.at(node, py.Construct(name, arguments))

    def refuse(self, node: Placed, what: str) -> Value:
        return self.at(node, py.Refused(what))

    def load(self, node: ast.Name) -> Value:
        name = node.id
        if name in self.assigned and (value := self._only_values.get(name)):
            return value
        if name in self.variables:
            value = self.value(LocalLoad(self.variables[name]))
            return value if name in self.assigned else self.at(node, py.Bound(value, name))
        return self.at(node, py.LoadCell(name) if name in self.scope.cells else py.Global(name))

    def store(self, name: str, value: Value) -> None:
        if name in self.variables:
            if name in self._only_values:
                self._only_values[name] = value
            if name not in self._only_values or name not in self.scope.parameters:
                self.insert(LocalStore(self.variables[name], value))
            if name not in self.deleted:
                self.assigned.add(name)
        elif name in self.scope.cells:
            self.insert(py.StoreCell(name, value))
        else:
            self.insert(py.StoreGlobal(name, value))

    def new_block(self) -> Block:
        return self.function.body.append(Block())

    def jump(self, target: Block, *values: Value) -> None:
        self.insert(BranchOp(target, values))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        self.insert(CondBranchOp(condition, if_true, (), if_false, ()))
