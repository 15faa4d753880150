"""Branches, loops and errors over abstract values.

Variables that change along the way live in cells. A loop's body is specialized for the types that go in, and again
with wider ones if others come out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from burnish.boundary import Signature
from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow
from burnish.errors import UnsupportedError
from burnish.ir import Block, FunctionDefinition, Value, i1, i64
from burnish.ir.interfaces import Pure
from burnish.passes.manager import PassContext
from burnish.passes.simplifier import Index, Kind, Scope
from burnish.specialize import joins, limits
from burnish.specialize.families import NeedsHeap
from burnish.specialize.joins import Moulds
from burnish.specialize.speculation import Speculator
from burnish.specialize.values import NONE, POISON, Abstract, Array, Cell, Contents, Record, Tracked, Union

MAX_ATTEMPTS = 12

Arm = Callable[[], Abstract]


class Diverges(Exception):
    """Control cannot get past the op that was being specialized."""


class Guess(NamedTuple):
    """More types for a cell that a loop carries. `holds` is asked once the body has been specialized with them."""

    moulds: Moulds
    holds: Callable[[], bool]


class Control(Speculator):
    def __init__(self, function: FunctionDefinition, context: PassContext, speculate: bool) -> None:
        super().__init__(function, context, speculate)
        self.signature = Signature(0, ())
        self.state: dict[Cell, Abstract] = {}
        self.epoch = 0  # Counts the places where memory may change, so that what was read before can be told apart.
        self._opened: list[Block] = []

    def inside(self, block: Block, kind: Kind) -> Scope:
        self._opened.append(block)
        self.findings.steps += 1  # One op on several unions opens a branch for each mix of their types.
        if self.findings.steps > limits.MAX_STEPS:
            limits.too_many_steps(self.location)
        if len(self.scopes) > limits.MAX_NESTING + 1:
            limits.too_large(f"branches and loops nest more than {limits.MAX_NESTING} deep here", self.location)
        return super().inside(block, kind)

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes back what is built from now on in blocks that no op has come to own."""
        trace, state, location = self.context.trace, self.state, self.location
        blocks, fired, declines = len(self._opened), len(trace.fired), len(trace.declines)
        optimizer = set(trace.optimizer)

        def undo() -> None:
            for block in reversed(self._opened[blocks:]):
                for op in reversed(block):
                    op.erase()
            del self._opened[blocks:], trace.declines[declines:]
            trace.fired[fired:] = guards = [each for each in trace.fired[fired:] if each.opt == "guard-sizes"]
            trace.optimizer &= optimizer | {each.opt for each in guards}  # Those stay in the prologue.
            self.state, self.location = state, location

        self.state = dict(state)
        return undo

    def is_unique(self, array: Array) -> bool:
        """Whether no other instance can be the same object. Inside a later loop, one may yet be carried round."""
        for scope in reversed(self.scopes):
            if scope.block is array.born or scope.kind is Kind.LOOP:
                return scope.block is array.born
        return False

    def new_cell(self, content: Abstract) -> Cell:
        cell = Cell()
        self.state[cell] = content
        return cell

    def content(self, container: Tracked) -> Record:
        found = container.cell.original or self.state[container.cell]
        if not isinstance(found, Record):  # Its length depends on the way here.
            raise NeedsHeap([container.cell.site])
        return found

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
        if ok.constant != 1 and not self.guards_against_failure(ok):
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

    def branch(
        self, condition: Value, if_true: Arm, if_false: Arm, kind: Kind = Kind.BRANCH, may_pin: bool = False
    ) -> Abstract:
        """With `may_pin`, an arm that cannot be compiled is guarded against, if the call at hand does not take it."""
        if condition.constant is not None:
            return if_true() if condition.constant else if_false()
        location, before = self.location, self.state
        taken = self.examples.get(condition) if may_pin and self.speculate else None
        undo = None if taken is None else self.checkpoint()
        blocks: list[Block] = []
        results: list[Abstract] = []
        states: list[dict[Cell, Abstract]] = []
        for truth, arm in ((True, if_true), (False, if_false)):
            self.state, diverged = dict(before), False
            try:
                with self.arm(condition, truth, kind) as block:
                    result = arm()
            except Diverges:
                result, self.state, diverged = POISON, {}, True
            except UnsupportedError:
                if undo is None or bool(taken) == truth:
                    raise
                undo()
                self.decide(condition)
                self.assume_condition(condition, not truth)
                return if_false() if truth else if_true()
            self.location = location
            if diverged and truth:
                self.state = before
                self._never(condition, block)
                return if_false()
            if diverged and blocks[0].first is None:
                self.state = states[0]
                self._never(self.negate(condition), block)
                return results[0]
            blocks.append(block)
            results.append(result)
            states.append(self.state)

        cells = [
            cell for cell, old in before.items() if not states[0].get(cell, old) is old is states[1].get(cell, old)
        ]
        for result, state in zip(results, states):
            cells += new_lists([result, *(state.get(cell, POISON) for cell in cells)], state, before)
        rows = [[result, *(state.get(cell, POISON) for cell in cells)] for result, state in zip(results, states)]
        self.state = dict(before)
        merged = self._merge(condition, blocks, rows, kind)
        self.state.update(zip(cells, merged[1:]))
        put_on_heap(cell for cell in cells if _has_many_forms(cell, self.state[cell]))
        return merged[0]

    def _never(self, condition: Value, block: Block) -> None:
        """Finish a branch whose only arm cannot be left. One that just raises becomes a check."""
        last = block.last
        if last is None:
            pass
        elif last is block.first and isinstance(last, checks.Check) and last.ok.constant == 0:
            location, self.location = self.location, last.location
            if not self.guards_against_failure(ok := self.negate(condition)):
                self.check(ok, last.error, last.message, last.details)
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
        def arm() -> Abstract:
            action()
            return NONE

        self.branch(condition, arm, lambda: NONE)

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
                break
        else:
            return handle(values)
        return self.cases(value, lambda option: self.all_cases([option if v is value else v for v in values], handle))

    # Loops.

    def loop(
        self,
        bounds: tuple[Index, Index] | None,
        body: Callable[[Value], Value | None],
        carried: dict[Cell, Moulds] | None = None,
        unread: Collection[Cell] = (),
        independent: bool = False,
        guesses: Mapping[Cell, Guess] = {},
    ) -> None:
        """Count through `bounds`, or with none repeat, for as long as `body(index)` does not give false.

        `carried` holds the cells that the body is known to change, with any types that they are expected to take, and
        is updated. Other cells are found by trying. The body does not look at the `unread` ones before it sets them.
        `independent` promises that no iteration touches memory that another writes.
        """
        start, stop = (self.index(bound) for bound in bounds or (0, 0))
        if bounds and self.proves(self.difference(start, stop)):
            return
        location, before = self.location, self.state
        moulds = {} if carried is None else carried
        for cell, expected in moulds.items():
            moulds[cell] = joins.join(self, joins.moulds_of(self, before[cell]), expected)
        unguessed = dict(moulds)
        moulds |= {cell: joins.join(self, moulds[cell], guess.moulds) for cell, guess in guesses.items()}
        for _ in range(MAX_ATTEMPTS):
            undo = self.checkpoint()
            with self.inside(Block([i64] if bounds else []), Kind.LOOP) as block:
                if bounds:
                    self.counts(block.arguments[0], start, stop)
                settled = self._attempt(block, body, bool(bounds), moulds, unread, before)
            self.location = location
            if not all(guess.holds() for guess in guesses.values()):
                moulds.clear()
                moulds |= unguessed
            elif settled:
                break
            guesses = {}
            for cell, own in moulds.items():
                moulds[cell] = joins.moulds_of(self, before[cell]) if cell in unread else joins.confined(self, own)
            undo()
        else:
            self.refuse("the type of a variable changes on every pass through this loop")
        cells = sorted(moulds, key=lambda cell: cell in unread or cell not in before)
        initial = [leaf for cell in cells for leaf in joins.flatten(self, before.get(cell, POISON), moulds[cell])]
        types = [value.type for value in initial]
        if bounds:
            independent = independent and block.terminator.operands[0].constant == 1
            loop: flow.Loop = flow.For.create((start, stop, *initial), types, (1, independent))
        else:
            loop = flow.While.create(initial, types)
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
                if _changes_length(cell, value, self.state[cell]):
                    put_on_heap([cell])
                old = moulds.get(cell)
                start = joins.moulds_of(self, before[cell]) if old is None else old
                moulds[cell] = joins.join(self, start, joins.moulds_of(self, self.state[cell]))
                # Another object of the one constant that it held needs nothing carried.
                is_constant = old is None and joins.is_constant(start) and moulds[cell] == start
                settled &= cell in unread or moulds[cell] == old or is_constant
        put_on_heap(new_lists([self.state[cell] for cell in moulds if cell not in unread], self.state, before))
        if settled:
            for cell in new_lists([self.state[cell] for cell in moulds], self.state, before):
                moulds[cell] = joins.moulds_of(self, self.state[cell])
            cells = sorted(moulds, key=lambda cell: cell in unread or cell not in before)
            following = [leaf for cell in cells for leaf in joins.flatten(self, self.state[cell], moulds[cell])]
            for leaf in following[len(block.arguments) - counted :]:
                block.add_argument(leaf.type)
            self.insert(flow.Continue(go_on, following))
        return settled


def _holds_items(cell: Cell) -> bool:
    return isinstance(cell, Contents) and cell.site[0] in (list, dict)


def _has_many_forms(cell: Cell, content: Abstract) -> bool:
    """Whether a container has so many lengths or sets of keys that the next join might pass the limit on types."""
    return isinstance(content, Union) and len(content.options) > joins.MAX_OPTIONS // 2 and _holds_items(cell)


def _changes_length(cell: Cell, old: Abstract, new: Abstract) -> bool:
    if not _holds_items(cell) or new is POISON:
        return False
    if not (isinstance(old, Record) and isinstance(new, Record)):
        return True
    return old.kind is not new.kind or len(old.items) != len(new.items)


def put_on_heap(cells: Iterable[Cell]) -> None:
    """Start again with these cells on the heap, if any of them can go there."""
    if sites := [cell.site for cell in cells if isinstance(cell, Contents)]:
        raise NeedsHeap(sites)


def new_lists(values: Iterable[Abstract], state: dict[Cell, Abstract], before: Collection[Cell]) -> list[Cell]:
    """The cells of the tracked containers that these objects hold, at any depth, and that were not there before."""
    found: list[Cell] = []
    work = list(values)
    for value in work:
        if isinstance(value, Record):
            work += value.items
        elif isinstance(value, Union):
            work += value.options
        elif isinstance(value, Tracked) and not (value.cell.original or value.cell in before or value.cell in found):
            found.append(value.cell)
            work.append(state[value.cell])
    return found
