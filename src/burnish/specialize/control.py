"""Branches, loops and errors over abstract values.

Variables that change along the way live in cells. A loop's body is specialized for the types that go in, and again
with wider ones if others come out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NoReturn

from burnish.boundary import Signature
from burnish.dialects import checks, flow
from burnish.errors import UnsupportedError
from burnish.ir import Block, FunctionDefinition, Value, i1, i64
from burnish.ir.interfaces import Pure
from burnish.passes.manager import PassContext
from burnish.passes.simplifier import Index, Kind
from burnish.specialize import joins
from burnish.specialize.joins import Moulds
from burnish.specialize.speculation import Speculator
from burnish.specialize.values import NONE, POISON, Abstract, Cell, List, Local, Record, Union

MAX_ATTEMPTS = 12

Arm = Callable[[], Abstract]


class Diverges(Exception):
    """Control cannot get past the op that was being specialized."""


class Control(Speculator):
    def __init__(self, function: FunctionDefinition, context: PassContext, speculate: bool) -> None:
        super().__init__(function, context, speculate)
        self.signature = Signature(0, ())
        self.state: dict[Cell, Abstract] = {}

    def new_cell(self, content: Abstract) -> Cell:
        cell = Cell()
        self.state[cell] = content
        return cell

    def host(self, value: Any, name: str) -> str:
        """The name under which compiled code refers to an object."""
        while self.signature.objects.setdefault(name, value) is not value:
            name += "'"
        return name

    # Errors.

    def refuse(self, reason: str, help: str | None = None) -> NoReturn:
        raise UnsupportedError(reason, self.location, help)

    def require(self, ok: Value, error: type[BaseException], message: str, *details: Index) -> None:
        """Raise at run time unless `ok`. `message` is a template for the details."""
        if ok.constant != 1:
            self.check(ok, self.host(error, error.__name__), message, [self.index(detail) for detail in details])
        if ok.constant == 0:
            raise Diverges

    def fail(self, error: type[BaseException], message: str, *details: Index) -> NoReturn:
        """Raise at run time, as Python would here."""
        self.require(self.constant(0, i1), error, message, *details)
        raise AssertionError

    def fail_like(self, error: BaseException) -> NoReturn:
        """Raise at run time what Python or NumPy raised when asked at compile time."""
        kind = next(kind for kind in type(error).__mro__ if "._" not in kind.__module__)
        self.fail(kind, str(error).replace("{", "{{").replace("}", "}}"))

    def only_if(self, ok: Value, otherwise: str) -> None:
        """Unless `ok`, the answer has a type that this code has no room for, and CPython must finish the call."""
        self.check(ok, checks.OVERFLOW, otherwise)
        if ok.constant == 0:
            raise Diverges

    def expect(
        self, predicate: str, a: Index, b: Index, error: type[BaseException], message: str, *details: Index
    ) -> None:
        """Raise at run time unless `a == b` or `a >= b`. The test is made on entry if it can be."""
        gap = self.difference(a, b)
        if not (self.same(a, b) if predicate == "eq" else self.ensures(gap)):
            self.require(self.compare(predicate, a, b), error, message, *details)

    # Branches.

    def branch(self, condition: Value, if_true: Arm, if_false: Arm, kind: Kind = Kind.BRANCH) -> Abstract:
        if condition.constant is not None:
            return if_true() if condition.constant else if_false()
        location, before = self.location, self.state
        blocks, results, states = [], [], []
        for truth, arm in ((True, if_true), (False, if_false)):
            self.state = dict(before)
            with self.arm(condition, truth, kind) as block:
                try:
                    results.append(arm())
                except Diverges:
                    results.append(POISON)
                    self.state = {}
            self.location = location
            if truth and results[0] is POISON and not self.state:
                self.state = before
                self._never(condition, block)
                return if_false()
            blocks.append(block)
            states.append(self.state)

        cells = [cell for cell in before if states[0].get(cell, POISON) is not states[1].get(cell, POISON)]
        cells = [cell for cell in cells if any(state.get(cell, before[cell]) is not before[cell] for state in states)]
        rows = [[result, *(state.get(cell, POISON) for cell in cells)] for result, state in zip(results, states)]
        if any(_holds_cells(value) for row in rows for value in row):
            cells += [cell for cell in states[0] | states[1] if cell not in before]
            rows = [[result, *(state.get(cell, POISON) for cell in cells)] for result, state in zip(results, states)]
        self.state = dict(before)
        merged = self._merge(condition, blocks, rows, kind)
        self.state.update(zip(cells, merged[1:]))
        return merged[0]

    def _never(self, condition: Value, block: Block) -> None:
        """Finish a branch whose only arm cannot be left. One that just raises becomes a check."""
        last = block.last
        if last is None:
            pass
        elif last is block.first and isinstance(last, checks.Check) and last.ok.constant == 0:
            location, self.location = self.location, last.location
            self.check(self.negate(condition), last.error, last.message, last.details)
            self.location = location
            last.erase()
        elif all(isinstance(op, Pure) for op in block):
            for op in reversed(block):
                op.erase()
        else:
            self.join(condition, (block, Block()), ((), ()))
        self.assume_condition(condition, False)

    def _merge(self, condition: Value, blocks: list[Block], rows: list[list[Abstract]], kind: Kind) -> list[Abstract]:
        """Join the arms of a branch, given the objects that each one hands on."""
        shared = [a is b for a, b in zip(*rows)]
        found = []
        for block, row in zip(blocks, rows):
            with self.inside(block, kind):
                found.append([() if same else joins.moulds_of(self, value) for same, value in zip(shared, row)])
        moulds = [joins.join(self, a, b) for a, b in zip(*found)]
        yields = []
        for block, row in zip(blocks, rows):
            with self.inside(block, kind):
                yields.append(
                    [leaf for value, own in zip(row, moulds) if own for leaf in joins.flatten(self, value, own)]
                )
        values = iter(self.join(condition, blocks, yields))
        return [
            value if same else joins.rebuild(self, own, values) for same, value, own in zip(shared, rows[0], moulds)
        ]

    def when(self, condition: Value, action: Callable[[], object]) -> None:
        self.branch(condition, lambda: (action(), NONE)[1], lambda: NONE)

    def cases(self, value: Abstract, handle: Callable[[Abstract], Abstract], first: int = 0) -> Abstract:
        """Handle each alternative of a union on a branch of its own."""
        if value is POISON:
            raise Diverges
        if not isinstance(value, Union):
            return handle(value)
        if first == len(value.options) - 1:
            return handle(value.options[first])
        return self.branch(
            self.compare("eq", value.tag, first),
            partial(handle, value.options[first]),
            partial(self.cases, value, handle, first + 1),
            Kind.LIKELY,
        )

    def all_cases(self, values: Sequence[Abstract], handle: Callable[[Sequence[Abstract]], Abstract]) -> Abstract:
        """`handle(values)`, with no union among them."""
        for value in values:
            if isinstance(value, Union) or value is POISON:
                return self.cases(
                    value,
                    lambda option, union=value: self.all_cases([option if v is union else v for v in values], handle),  # type: ignore[misc]
                )
        return handle(values)

    # Loops.

    def loop(
        self,
        bounds: tuple[Index, Index] | None,
        body: Callable[[Value], Value | None],
        carried: dict[Cell, Moulds] | None = None,
        unread: Collection[Cell] = (),
    ) -> None:
        """Count through `bounds`, or with none repeat, for as long as `body(index)` does not give false.

        `carried` holds the cells that the body is known to change, with any types that they are expected to take, and
        is updated. Other cells are found by trying. The body does not look at the `unread` ones before it sets them.
        """
        start, stop = (self.index(bound) for bound in bounds or (0, 0))
        if bounds and self.proves(self.difference(start, stop)):
            return
        location, before = self.location, self.state
        moulds = {} if carried is None else carried
        for cell, expected in moulds.items():
            moulds[cell] = joins.join(self, joins.moulds_of(self, before[cell]), expected)
        for _ in range(MAX_ATTEMPTS):
            self.state = dict(before)
            with self.inside(Block([i64] if bounds else []), Kind.LOOP) as block:
                if bounds:
                    self.counts(block.arguments[0], start, stop)
                settled = self._attempt(block, body, bool(bounds), moulds, unread, before)
            self.location = location
            if settled:
                break
            for op in reversed(block):
                op.erase()
        else:
            self.refuse("the type of a variable changes on every pass through this loop")
        cells = sorted(moulds, key=lambda cell: cell in unread)
        initial = [leaf for cell in cells for leaf in joins.flatten(self, before[cell], moulds[cell])]
        types = [value.type for value in initial]
        loop = (
            flow.For.create((start, stop, *initial), types, (1, False)) if bounds else flow.While.create(initial, types)
        )
        results = iter(self.insert(loop, block).results)
        self.state = before | {cell: joins.rebuild(self, moulds[cell], results) for cell in cells}

    def _attempt(
        self,
        block: Block,
        body: Callable[[Value], Value | None],
        counted: bool,
        moulds: dict[Cell, Moulds],
        unread: Collection[Cell],
        before: dict[Cell, Abstract],
    ) -> bool:
        """Specialize a loop's body once, and say whether the moulds held. If not, they have been widened."""
        for cell, own in moulds.items():
            arguments = () if cell in unread else [block.add_argument(type) for type in joins.carried_types(own)]
            self.state[cell] = POISON if cell in unread else joins.rebuild(self, own, iter(arguments))
        entering = dict(self.state)
        try:
            go_on = body(block.arguments[0] if counted else self.constant(0)) or self.constant(1, i1)
        except Diverges:
            go_on, self.state = self.constant(0, i1), entering | dict.fromkeys(moulds, POISON)
        settled = True
        for cell, value in entering.items():
            if self.state[cell] is not value:
                old = moulds.get(cell)
                start = joins.moulds_of(self, before[cell]) if old is None else old
                moulds[cell] = joins.join(self, start, joins.moulds_of(self, self.state[cell]))
                settled &= cell in unread or moulds[cell] == old
        if settled:
            cells = sorted(moulds, key=lambda cell: cell in unread)
            following = [leaf for cell in cells for leaf in joins.flatten(self, self.state[cell], moulds[cell])]
            for value in following[len(block.arguments) - counted :]:
                block.add_argument(value.type)
            self.insert(flow.Continue(go_on, following))
        return settled


def _holds_cells(value: Abstract) -> bool:
    if isinstance(value, Record | Union):
        return any(map(_holds_cells, value.items if isinstance(value, Record) else value.options))
    return isinstance(value, List | Local)
