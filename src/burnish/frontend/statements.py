"""Statements to a CFG of untyped IR, with one allocation for each local variable."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from burnish.dialects import py
from burnish.dialects.cf import Unreachable
from burnish.dialects.core import Return
from burnish.frontend.emitter import Cleanup, Routine
from burnish.frontend.expressions import OPERATORS
from burnish.frontend.patterns import Patterns
from burnish.frontend.source import FunctionNode, Source
from burnish.ir import Block, Op, Value


def translate(source: Source, enclosing: frozenset[str]) -> Routine:
    """`enclosing` names the variables that the function can see in the functions around it."""
    return finish(Statements(source, enclosing))


def finish(translator: Statements) -> Routine:
    source = translator.source
    if isinstance(source.node, ast.Lambda):
        translator.insert(Return([translator.evaluate(source.node.body)]))
    else:
        translator.run(source.node.body)
        if translator.block is translator.dead_end and translator.block.first is None:
            translator.function.blocks.remove(translator.block)
        else:
            translator.insert(Return([translator.literal(None)]))
    return translator.routine


class Statements(Patterns):
    def __init__(self, source: Source, enclosing: frozenset[str]) -> None:
        super().__init__(source, enclosing)
        self.loops: list[tuple[Block, Block]] = []  # Where `continue` and `break` go.
        self.dead_end: Block | None = None  # The block after the latest jump.
        self.handling: list[Value] = []  # The exceptions that a bare `raise` would raise again.
        self.tests_signals = False  # Whether loops have to.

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
        self.block = self.dead_end = self.new_block()
        self.assigned = set(self.variables) - self.deleted

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.store(target.id, value)
        elif isinstance(target, ast.Subscript):
            self.operate(target, "setitem", self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Attribute):
            self.may_raise(target, py.SetAttribute(self.evaluate(target.value), target.attr, value))
        else:
            assert isinstance(target, ast.Tuple | ast.List)
            star = next((index for index, item in enumerate(target.elts) if isinstance(item, ast.Starred)), -1)
            unpack = py.Unpack(value, star, types=[py.obj] * len(target.elts))
            for item, part in zip(target.elts, self.may_raise(target, unpack)):
                self.assign(item.value if isinstance(item, ast.Starred) else item, part)

    def run_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.YieldFrom):
            self.variables[".item"] = self.function.allocate(".item", py.obj)
            body = ast.Expr(ast.Yield(ast.Name(".item", ast.Load())))
            loop = ast.For(ast.Name(".item", ast.Store()), node.value.value, [body], [])
            self.run_For(ast.fix_missing_locations(ast.copy_location(loop, node)))
        elif not isinstance(node.value, ast.Constant):
            self.evaluate(node.value)

    def run_Assign(self, node: ast.Assign) -> None:
        names, items = _plain_items(node.targets[0]), _plain_items(node.value)
        if names and len(names) == len(items) and len(node.targets) == 1:  # It needs no tuple.
            for name, item in zip(names, [self.evaluate(each) for each in items]):
                self.assign(name, item)
            return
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
            self.may_raise(target, py.SetAttribute(owner, target.attr, new))

    def run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.load(target)
                self.store(target.id, self.value(py.Unbound()))
            elif isinstance(target, ast.Subscript):
                self.operate(target, "delitem", self.evaluate(target.value), self.evaluate(target.slice))
            elif isinstance(target, ast.Tuple | ast.List):
                self.run_Delete(ast.Delete(target.elts))
            else:
                self.refuse(target, "this kind of `del`")

    def run_Return(self, node: ast.Return) -> None:
        value = self.evaluate(node.value) if node.value else self.literal(None)
        self._clean_up(0)
        self.leave(Return([value]))

    def run_Raise(self, node: ast.Raise) -> None:
        if node.exc is None:
            exception = self.handling[-1] if self.handling else self.refuse(node, "`raise` with no exception")
        else:
            exception = self.evaluate(node.exc)
        if node.cause:
            self.evaluate(node.cause)
        self._throw(node, exception)

    def _throw(self, node: ast.stmt, exception: Value) -> None:
        self.may_raise(node, py.Raise(exception))
        self.leave(Unreachable())

    def run_With(self, node: ast.With) -> None:
        item, *others = node.items
        manager, target = item.context_expr, item.optional_vars
        body: list[ast.stmt] = [ast.copy_location(ast.With(others, node.body), node)] if others else node.body
        if isinstance(manager, ast.Call) and _is_suppress(manager) and not target:
            classes = self.construct(manager, "suppressed", *map(self.evaluate, (manager.func, *manager.args)))
            name = f".suppressed{len(self.variables)}"
            self.variables[name] = self.function.allocate(name, py.obj)
            self.store(name, classes)
            handler = ast.ExceptHandler(ast.Name(name, ast.Load()), None, [])
            return self.run_Try(ast.fix_missing_locations(ast.copy_location(ast.Try(body, [handler], [], []), node)))
        value = self.at(manager, py.Enter(self.evaluate(manager)))
        if target:
            self.assign(target, value)
        self.run(body)

    def run_Try(self, node: ast.Try) -> None:
        if not node.finalbody:
            return self._try_except(node)
        body = partial(self._try_except, node) if node.handlers else partial(self.run, node.body)
        self._try_finally(node, partial(self._holding_signals, node, body), partial(self.run, node.finalbody))

    def _holding_signals(self, node: ast.Try, body: Callable[[], None]) -> None:
        """Translate some code so that what a signal handler raises meanwhile reaches the clauses around it."""
        outer, self.tests_signals, self.routine.holds_signals = self.tests_signals, True, True
        self.construct(node, "hold signals", self.literal(1))
        self._try_finally(node, body, lambda: self.construct(node, "hold signals", self.literal(-1)))
        self.tests_signals = outer

    def _try_finally(self, node: ast.Try, body: Callable[[], None], final: Callable[[], object]) -> None:
        before, done = set(self.assigned), self.new_block()
        self.cleanups.append(Cleanup(final, self.handler, len(self.loops)))
        handler = self._guarded(body)
        self.cleanups.pop()
        final()
        self.jump(done)
        after = self.assigned
        self.block, self.assigned = handler, before
        self.handling.append(handler.arguments[0])
        final()
        self._throw(node, self.handling.pop())
        self.jump(done)
        self.block, self.assigned = done, after

    def _guarded(self, body: Callable[[], None]) -> Block:
        """Translate some code, and give the block to which its exceptions go."""
        outer, handler = self.handler, self.new_block()
        handler.add_argument(py.obj)
        self.handler = handler
        body()
        self.handler = outer
        return handler

    def _try_except(self, node: ast.Try) -> None:
        body = partial(self.run, node.body)
        if any("KeyboardInterrupt" in _class_names(clause) for clause in node.handlers):
            body = partial(self._holding_signals, node, body)
        before, done = set(self.assigned), self.new_block()
        outer, self.sees_exit = self.sees_exit, self.sees_exit or any(map(_may_catch_exit, node.handlers))
        handler = self._guarded(body)
        self.sees_exit = outer
        self.run(node.orelse)
        self.jump(done)
        after, self.block, exception = self.assigned, handler, handler.arguments[0]
        self.handling.append(exception)
        for clause in node.handlers:
            self.assigned = set(before)
            caught, onward = self.new_block(), self.new_block()
            if clause.type:
                self.branch(self.at(clause.type, py.Catches(exception, self.evaluate(clause.type))), caught, onward)
            else:
                self.jump(caught)
            self.block = caught
            self._handle(clause, exception)
            self.jump(done)
            self.block, after = onward, after & self.assigned
        self._throw(node, self.handling.pop())
        self.jump(done)
        self.block, self.assigned = done, after

    def _handle(self, clause: ast.ExceptHandler, exception: Value) -> None:
        if (name := clause.name) is None:
            return self.run(clause.body)
        self.store(name, exception)
        self.cleanups.append(Cleanup(lambda: self.store(name, self.value(py.Unbound())), self.handler, len(self.loops)))
        self.run(clause.body)
        self.cleanups.pop().run()

    def _clean_up(self, loop_depth: int) -> None:
        """Run the cleanups of the blocks that a jump leaves: those inside this many loops."""
        cleanups, handler, loops = self.cleanups, self.handler, self.loops
        for position, cleanup in reversed(list(enumerate(cleanups))):
            if cleanup.loop_depth >= loop_depth:
                self.cleanups, self.handler, self.loops = (
                    cleanups[:position],
                    cleanup.handler,
                    loops[: cleanup.loop_depth],
                )
                cleanup.run()
        self.cleanups, self.handler, self.loops = cleanups, handler, loops

    def run_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            error = ast.Call(ast.Name("AssertionError", ast.Load()), [node.msg] if node.msg else [], [])
            check = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Raise(error, None)], [])
            self.run_If(ast.fix_missing_locations(ast.copy_location(check, node)))

    def run_If(self, node: ast.If) -> None:
        done, outcomes = self.new_block(), []
        while True:  # A chain of `elif` takes no stack.
            if_true, if_false = self.new_block(), self.new_block() if node.orelse else done
            self.test(node.test, if_true, if_false)
            self.block, before = if_true, set(self.assigned)
            self.run(node.body)
            self.jump(done)
            outcomes.append(self.assigned)
            self.block, self.assigned = if_false, before
            if not (len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If)):
                break
            node = node.orelse[0]
            self.location = self.locate(node)
        if node.orelse:
            self.run(node.orelse)
            self.jump(done)
        self.block, self.assigned = done, self.assigned.intersection(*outcomes)

    def run_Match(self, node: ast.Match) -> None:
        subject, done, outcomes = self.evaluate(node.subject), self.new_block(), []
        before = self.assigned
        for case in node.cases:
            onward, self.assigned = self.new_block(), set(before)
            for name, value in self.match(case.pattern, subject, onward).items():
                self.store(name, value)
            if case.guard:
                self.test(case.guard, body := self.new_block(), onward)
                self.block = body
            self.run(case.body)
            self.jump(done)
            outcomes.append(self.assigned)
            self.block = onward
        self.jump(done)
        self.block, self.assigned = done, before.intersection(*outcomes)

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
        if self.handler:
            iterable = self.at(node.iter, py.Iterable(iterable))
        self.location = self.locate(node)
        self.jump(header)
        self.block = header
        item = self.value(py.Item())
        self.insert(py.Next(iterable, item, body, (), exhausted, ()))
        if self.handler:
            self.block, exhausted = exhausted, self.new_block()
            self.construct(node.iter, "raise kept", iterable)
            self.jump(exhausted)
        self.block, before = body, set(self.assigned)
        self.assign(node.target, item)
        self._loop(node, header, exhausted, before)

    def _loop(self, node: ast.For | ast.While, header: Block, exhausted: Block, assigned: set[str]) -> None:
        done = self.new_block() if node.orelse else exhausted
        self.loops.append((header, done))
        if self.tests_signals:
            self.construct(node, "test signals")
        self.run(node.body)
        self.loops.pop()
        self.jump(header)
        if node.orelse:
            self.block, self.assigned = exhausted, set(assigned)
            self.run(node.orelse)
            self.jump(done)
        self.block, self.assigned = done, assigned

    def run_Continue(self, node: ast.Continue) -> None:
        self._clean_up(len(self.loops))
        self.leave(self.loops[-1][0])

    def run_Break(self, node: ast.Break) -> None:
        self._clean_up(len(self.loops))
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


def _plain_items(node: ast.expr) -> Sequence[ast.expr]:
    is_plain = isinstance(node, ast.Tuple) and not any(isinstance(item, ast.Starred) for item in node.elts)
    return node.elts if is_plain else ()  # type: ignore[attr-defined]


def _is_suppress(call: ast.Call) -> bool:
    return "suppress" in (getattr(call.func, "id", None), getattr(call.func, "attr", None)) and not call.keywords


def _may_catch_exit(clause: ast.ExceptHandler) -> bool:
    """Whether it may take the `GeneratorExit` that closes a generator, judging by the names of its classes."""
    return not all(name.endswith(("Error", "StopIteration")) or name == "Exception" for name in _class_names(clause))


def _class_names(clause: ast.ExceptHandler) -> list[str]:
    kinds = clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]
    return [getattr(kind, "id", None) or getattr(kind, "attr", "") for kind in kinds]
