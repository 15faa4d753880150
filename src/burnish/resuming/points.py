"""A specializer that also makes a `check.point` after each effect and at the start of each pass of a loop."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from burnish.boundary import Form
from burnish.declaring import dataclass, field, replace
from burnish.dialects import flow, heap, py
from burnish.dialects.checks import Point, real_users
from burnish.errors import UnsupportedError
from burnish.frontend import Routine
from burnish.ir import Block, FunctionDefinition, Op, Value, i64
from burnish.ir.interfaces import may_write
from burnish.passes import free_values
from burnish.resuming import meanings, states
from burnish.resuming.states import FrameState, Recipe, Resumption
from burnish.specialize import Specializer
from burnish.specialize.borrowing import Borrowed
from burnish.specialize.families import NeedsHeap
from burnish.specialize.interpreter import Frame
from burnish.specialize.protocols import Repeat
from burnish.specialize.values import (
    Abstract,
    Array,
    Cell,
    Closure,
    Constant,
    Consumer,
    Container,
    Instance,
    Iterator,
    Method,
    Record,
    Scalar,
    Text,
    Tracked,
    Union,
    python_int,
)

# Calling one of these again, and passing over some items, has no effect.
_PLAIN_ITERATORS = (enumerate, zip, reversed, iter, np.ndindex, np.ndenumerate)


class _Unavailable(Exception):
    """Something that is live here cannot be handed over."""


@dataclass
class _Running:
    """A frame of the user's, while it is being specialized."""

    frame: Frame
    op: Op | None = None
    taken: dict[Op, tuple[Value, Value]] = field(default_factory=dict)  # Each loop's first index and its current one.


class Resumable(Specializer):
    def __init__(self, *arguments: Any) -> None:
        self._running: list[_Running | None] = []  # None for a frame in which the tape cannot go on.
        self._writes = 0
        self._covered: dict[Block | None, int] = {}  # For a block of untyped ops, the count at its latest point.
        self._uncovered: set[Op] = set()  # Branches that have left it to their arms to make a point.
        self.live_at, self._can_run = cache(_live_at), cache(meanings.can_run)
        self.reach = self._reach
        super().__init__(*arguments)

    def insert(self, op: Op, *regions: Block) -> Op:
        self._writes += not op.regions and (may_write(op) or isinstance(op, heap.Manages))
        return super().insert(op, *regions)

    def run(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        arguments: Sequence[Abstract],
        consumer: Consumer | None = None,
    ) -> Abstract:
        direct = not self._running or _calls(self._running[-1], routine, home)
        can_go_on = direct and consumer is None and not self.recursions and self._can_run(routine)
        self._running.append(_Running(self.frame) if can_go_on else None)
        try:
            return super().run(routine, home, cells, arguments, consumer)
        finally:
            self._running.pop()

    def _reach(self, op: Op) -> None:
        running, block = self._running[-1], op.parent
        if running is None or block is None:
            return
        running.frame, running.op = self.frame, op
        if op.prev is None:
            starts_bare = isinstance(op.parent_op, flow.Loop) or op.parent_op in self._uncovered
            self._covered[block] = -1 if starts_bare else self._writes
        self._uncovered.discard(op)
        if self._covered[block] == self._writes or isinstance(op.parent_op, py.Attempt):
            return
        if not op.name.startswith("py."):
            # A jump may be pending here, and then what is meant for its other targets is undefined.
            self._uncovered.add(op)
        else:
            try:
                self.insert(_Handover(self).point([each for each in self._running if each]))
                self._covered[block] = self._writes
            except (_Unavailable, UnsupportedError, NeedsHeap):
                pass

    def drive(self, iterator: Iterator, consume: Consumer, repeat: Repeat | None = None, unroll: int = 1) -> None:
        running, item, start = self._running[-1], iterator.item, iterator.start
        loop = running.op if repeat and running and isinstance(running.op, py.For) else None
        if running and loop and item and start and not iterator.drive:

            def counted(index: Value) -> Abstract:
                running.taken[loop] = start, index
                return item(index)

            iterator = replace(iterator, item=counted)
        try:
            super().drive(iterator, consume, repeat, unroll)
        finally:
            if running and loop:
                running.taken.pop(loop, None)

    def finish(self, terminator: Op) -> FunctionDefinition:
        """A point must not bring back an overflow check that a mask has made needless."""
        needless: set[Op] = set()
        while found := [op for op in {*self.bypassed} - needless if needless.issuperset(real_users(op.result))]:
            needless.update(found)
        for point in {user for op in needless for user in op.result.users if isinstance(user, Point)}:
            point.erase()
        return super().finish(terminator)


def _calls(caller: _Running | None, routine: Routine, home: FunctionType) -> bool:
    """Whether the caller's current op is a call of this very function, whose result is therefore the op's."""
    if caller is None or not isinstance(caller.op, py.Call) or isinstance(caller.op.parent_op, py.Attempt):
        return False
    callee = caller.frame.values[caller.op.callee]
    if isinstance(callee, Closure):
        return callee.routine is routine
    function = callee.function if isinstance(callee, Method) else callee.value if isinstance(callee, Constant) else None
    return function is home or (not isinstance(function, FunctionType) and getattr(function, "py_func", None) is home)


class _Handover:
    """Describes the live objects of some frames, and gathers the IR values that they are made of."""

    def __init__(self, cx: Resumable) -> None:
        self.cx = cx
        self.leaves: list[Value] = []
        self.arrays: list[Array] = []
        self.forms: list[Form] = []
        self.given: dict[Abstract, Recipe] = {}
        self.tracked: list[Tracked] = []
        self.cells: dict[Cell, int] = {}

    def point(self, running: Sequence[_Running]) -> Point:
        cx = self.cx
        frames = [self.frame(each, is_innermost=each is running[-1]) for each in running]
        contents: list[Recipe] = []
        while len(contents) < len(self.cells):  # A cell may hold a function that has further ones.
            contents.append(self.recipe(cx.variable(list(self.cells)[len(contents)])))
        takes = ("tuple", cx.host(tuple, "tuple"), *self.forms)
        return Point(self.leaves, cx.host(Resumption(frames, contents), f"resume{len(cx.signature.objects)}"), takes)

    def frame(self, running: _Running, is_innermost: bool) -> FrameState:
        frame, op = running.frame, running.op
        assert op is not None
        values = {value: self.value(frame, value) for value in self.cx.live_at(op, is_innermost)}
        loops: dict[Op, tuple[Recipe, ...]] = {}
        owner = op.parent_op
        while owner is not None:
            if isinstance(owner, py.For):
                if owner not in running.taken:
                    raise _Unavailable
                indices = (self.recipe(python_int(index)) for index in running.taken[owner])
                loops[owner] = self.iterable(frame, owner.iterable), *indices
            owner = owner.parent_op
        return FrameState(frame.routine, frame.home, self.numbered(frame.cells), op, values, loops)

    def numbered(self, cells: dict[str, Cell]) -> dict[str, int]:
        return {name: self.cells.setdefault(cell, len(self.cells)) for name, cell in cells.items()}

    def value(self, frame: Frame, value: Value) -> Recipe:
        recipe = self.recipe(frame.values[value])
        return states.Label(recipe) if value.type is i64 else recipe

    def iterable(self, frame: Frame, value: Value) -> Recipe:
        """An iterator that only this loop has used is made afresh."""
        op, items = value.op, frame.values[value]
        if any(isinstance(each, Container) and each.kind not in (list, tuple) for each in self.cx.options(items)):
            raise _Unavailable  # A loop over a table counts its slots, and not its items.
        if not isinstance(items, Iterator):
            return self.value(frame, value)
        if op is None or sum(value.users.values()) != 1:
            raise _Unavailable
        callee = frame.values[op.callee] if isinstance(op, py.Call) else None
        is_plain = isinstance(callee, Constant) and any(callee.value is each for each in _PLAIN_ITERATORS)
        if not (is_plain or (isinstance(op, py.GetAttribute) and isinstance(frame.values[op.value], Array))):
            raise _Unavailable
        if isinstance(callee, Constant) and callee.value is reversed:
            given = self.cx.options(frame.values[op.operands[-1]])
            if any(isinstance(each, Container | Tracked) for each in given):  # It starts from the length that was.
                raise _Unavailable
        return states.Made(op, [self.iterable(frame, operand) for operand in op.operands])

    def recipe(self, value: Abstract) -> Recipe:
        if isinstance(value, Closure):
            defaults = {name: self.recipe(default) for name, default in value.defaults.items()}
            if not meanings.can_run(value.routine):
                raise _Unavailable
            return states.Nested(value.routine, value.home, self.numbered(value.cells), defaults)
        if isinstance(value, Method):
            return states.Attribute(self.recipe(value.receiver), value.name)
        if value not in self.given:
            self.require_plain(value)
            self.given[value] = states.Given(len(self.forms))
            self.forms.append(self.form(value))
        return self.given[value]

    def form(self, value: Abstract) -> Form:
        if isinstance(value, Array) and value.whole.constant == 1 and value.buffer in self.cx.array_inputs:
            return "input", self.cx.array_inputs[value.buffer]  # This keeps no value alive.
        if isinstance(value, Borrowed):
            return "input", value.input
        return self.cx.export(value, self.leaves, self.arrays, self.tracked)

    def require_plain(self, value: Abstract) -> None:
        """What is handed over must be all that there is to the object."""
        parts: Sequence[Abstract] = ()
        if isinstance(value, Tracked):
            if value.cell not in self.cx.state:
                raise _Unavailable
            if value.cell.original:
                return
            parts = [self.cx.state[value.cell]]
        elif isinstance(value, Record | Union):
            parts = value.items if isinstance(value, Record) else value.options
        elif not isinstance(value, Scalar | Array | Constant | Text | Container | Instance):
            raise _Unavailable
        for part in parts:
            self.require_plain(part)


def _live_at(op: Op, with_operands: bool) -> list[Value]:
    """The values of a structured function that are made before an op, and needed after it or by it."""
    needed = dict.fromkeys(op.operands if with_operands else ())
    made_later = set(op.results)
    for region in op.regions if with_operands else ():
        needed.update(dict.fromkeys(free_values(region.entry)))
    at: Op | None = op
    while at is not None:
        following = at.next
        while following is not None:
            for inner in following.walk():
                needed.update(dict.fromkeys(inner.operands))
                made_later.update(inner.results, *(region.entry.arguments for region in inner.regions))
            following = following.next
        at = at.parent_op
        if at is not None:
            made_later.update(at.results)
            needed.update(dict.fromkeys(free_values(at.body) if isinstance(at, flow.Loop) else ()))
    fixed = {value for value in needed if value.op and (value.op.is_constant or value.op.is_undefined)}
    return [value for value in needed if value not in made_later and value not in fixed]
