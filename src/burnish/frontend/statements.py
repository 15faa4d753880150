"""Statements to a CFG of untyped IR, with one allocation for each local variable."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from burnish.dialects import py
from burnish.dialects.cf import Unreachable
from burnish.dialects.core import Return
from burnish.frontend.emitter import Routine
from burnish.frontend.expressions import OPERATORS, Expressions
from burnish.frontend.source import FunctionNode, Source
from burnish.ir import Block, Op, Value


def translate(source: Source, enclosing: frozenset[str]) -> Routine:
    """`enclosing` names the variables that the function can see in the functions around it."""
    translator = Statements(source, enclosing)
    if isinstance(source.node, ast.Lambda):
        translator.insert(Return([translator.evaluate(source.node.body)]))
    else:
        translator.run(source.node.body)
        translator.insert(Return([translator.literal(None)]))
    return translator.routine


class Statements(Expressions):
    def __init__(self, source: Source, enclosing: frozenset[str]) -> None:
        super().__init__(source, enclosing)
        self.loops: list[tuple[Block, Block]] = []  # Where `continue` and `break` go.

    def nested_function(self, node: FunctionNode) -> Value:
        defaults = [self.evaluate(default) for default in (*node.args.defaults, *node.args.kw_defaults) if default]
        self.routine.nested.append(translate(self.source._replace(node=node), self.scope.cells))
        return self.at(node, py.MakeFunction(len(self.routine.nested) - 1, defaults))

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.location = self.locate(statement)
            kind = type(statement).__name__
            if method := getattr(self, f"run_{kind}", None):
                method(statement)
            elif not isinstance(statement, ast.Pass | ast.Global | ast.Nonlocal):
                self.refuse(statement, f"a `{kind.removesuffix('Def').removesuffix('Star').lower()}` statement")

    def leave(self, terminator: Op | Block) -> None:
        """End the block. What follows cannot be reached, so anything may be assumed there."""
        if isinstance(terminator, Block):
            self.jump(terminator)
        else:
            self.insert(terminator)
        self.block = self.new_block()
        self.assigned = set(self.variables) - self.deleted

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.store(target.id, value)
        elif isinstance(target, ast.Subscript):
            self.operate(target, "setitem", self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Attribute):
            self.insert(py.SetAttribute(self.evaluate(target.value), target.attr, value, location=self.locate(target)))
        else:
            assert isinstance(target, ast.Tuple | ast.List)
            star = next((index for index, item in enumerate(target.elts) if isinstance(item, ast.Starred)), -1)
            unpack = py.Unpack(value, star, types=[py.obj] * len(target.elts), location=self.locate(target))
            for item, part in zip(target.elts, self.insert(unpack).results):
                self.assign(item.value if isinstance(item, ast.Starred) else item, part)

    def run_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.evaluate(node.value)

    def run_Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def run_AugAssign(self, node: ast.AugAssign) -> None:
        target, function = node.target, "i" + OPERATORS[type(node.op)].rstrip("_")
        if isinstance(target, ast.Name):
            self.store(target.id, self.operate(node, function, self.load(target), self.evaluate(node.value)))
            return
        owner = self.evaluate(target.value)
        if isinstance(target, ast.Subscript):
            key = self.evaluate(target.slice)
            old = self.operate(target, "getitem", owner, key)
            self.operate(target, "setitem", owner, key, self.operate(node, function, old, self.evaluate(node.value)))
        else:
            old = self.at(target, py.GetAttribute(owner, target.attr))
            new = self.operate(node, function, old, self.evaluate(node.value))
            self.insert(py.SetAttribute(owner, target.attr, new))

    def run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.load(target)
                self.store(target.id, self.value(py.Unbound()))
            elif isinstance(target, ast.Subscript):
                self.operate(target, "delitem", self.evaluate(target.value), self.evaluate(target.slice))
            else:
                self.refuse(target, "this kind of `del`")

    def run_Return(self, node: ast.Return) -> None:
        self.leave(Return([self.evaluate(node.value) if node.value else self.literal(None)]))

    def run_Raise(self, node: ast.Raise) -> None:
        if node.exc is None or node.cause:
            self.refuse(node, "`raise` with a cause or with no exception")
        else:
            self.insert(py.Raise(self.evaluate(node.exc), location=self.locate(node)))
        self.leave(Unreachable())

    def run_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            error = ast.Call(ast.Name("AssertionError", ast.Load()), [node.msg] if node.msg else [], [])
            check = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Raise(error, None)], [])
            self.run_If(ast.fix_missing_locations(ast.copy_location(check, node)))

    def run_If(self, node: ast.If) -> None:
        if_true, if_false, done = self.new_block(), self.new_block(), self.new_block()
        self.test(node.test, if_true, if_false)
        before, outcomes = self.assigned, []
        for self.block, statements in ((if_true, node.body), (if_false, node.orelse)):
            self.assigned = set(before)
            self.run(statements)
            self.jump(done)
            outcomes.append(self.assigned)
        self.block, self.assigned = done, outcomes[0] & outcomes[1]

    def run_While(self, node: ast.While) -> None:
        header, body, exhausted = self.new_block(), self.new_block(), self.new_block()
        self.jump(header)
        self.block = header
        self.test(node.test, body, exhausted)
        self.block = body
        self._loop(node, header, exhausted, set(self.assigned))

    def run_For(self, node: ast.For) -> None:
        header, body, exhausted = self.new_block(), self.new_block(), self.new_block()
        iterable = self.evaluate(node.iter)
        self.location = self.locate(node)
        self.jump(header)
        self.block = header
        item = self.value(py.Item())
        self.insert(py.Next(iterable, item, body, (), exhausted, ()))
        self.block, before = body, set(self.assigned)
        self.assign(node.target, item)
        self._loop(node, header, exhausted, before)

    def _loop(self, node: ast.For | ast.While, header: Block, exhausted: Block, assigned: set[str]) -> None:
        done = self.new_block()
        self.loops.append((header, done))
        self.run(node.body)
        self.loops.pop()
        self.jump(header)
        self.block, self.assigned = exhausted, set(assigned)
        self.run(node.orelse)
        self.jump(done)
        self.block, self.assigned = done, assigned

    def run_Continue(self, node: ast.Continue) -> None:
        self.leave(self.loops[-1][0])

    def run_Break(self, node: ast.Break) -> None:
        self.leave(self.loops[-1][1])

    def run_FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = [self.evaluate(decorator) for decorator in node.decorator_list]
        function = self.nested_function(node)
        for decorator in reversed(decorators):
            function = self.at(node, py.Call(decorator, ("",), [function]))
        self.store(node.name, function)

    def run_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = self.value(py.Import(alias.name))
            package = alias.name.partition(".")[0]
            self.store(alias.asname or package, module if alias.asname else self.value(py.Import(package)))

    def run_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self.refuse(node, "a relative import") if node.level else self.value(py.Import(node.module))
        for alias in node.names:
            self.store(alias.asname or alias.name, self.value(py.GetAttribute(module, alias.name)))
