"""How each loop pays for its work with the fuel of `polling`, at the least cost to it and to LLVM.

- A loop that is surely short does nothing, and the loop around it pays for it.
- A light pass along an array, inside another loop, pays when it ends. The size of memory bounds it.
- Any other light counted loop runs in strips, and pays after each. Its iterations gain no instruction.
- A light `while` loop keeps the fuel in a register.
- The rest pay in each iteration.

The pool cuts a split's range by its estimate of the work, so what that estimate covers does nothing either.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.native import layouts
from burnish.backends.native.polling import CALL_WEIGHT, charge, field, pay, poll_if_spent
from burnish.backends.native.trips import cursor_of, is_known_beforehand, most_trips, walks_memory
from burnish.backends.native.writer import Writer
from burnish.dialects import core, flow, heap, host, ints, mem
from burnish.ir import Block, Op, Value, VectorType, i64

# In ops.
SHORT = 1 << 14  # All of a loop that does not poll.
LIGHT = 64  # An iteration that would be slowed by paying for itself.
LIGHT_IN_VECTORS = 256  # The call that polls keeps no vector in a register.
LIGHT_ITEM = 48  # What a light pass does for each item.

FEW = 4  # Trips that do not make a loop of passes along arrays need a poll.
LONGEST_STEP = 1 << 20  # Of a loop that runs in strips.

_SPENDERS = (mem.Split, host.HostCall, mem.Acquire, heap.New, heap.Copy)  # They may spend fuel and not poll.


class Pace:
    """Writes the back edge of one loop. This is the way of a loop that never pays."""

    def __init__(self, loop: flow.Loop, weight: int = 0, total: int = 1, spends: bool = False) -> None:
        self.loop = loop
        self.weight = weight  # Of an iteration.
        self.total = total  # What the loop around it pays for it.
        self.spends = spends  # Whether it touches the fuel in memory.
        self.unpolled = False  # Whether it may spend much and leave the polling to a loop around it.
        self.repeaters: list[str] = []  # The blocks that go back to the head.
        self.phi = ""  # One more for the head, if it needs one.

    def enter(self, out: Writer, bound: str) -> str:
        """Just before the branch to the head. `bound` ends a counted loop. It gives what the bottom is to test."""
        return bound

    def close(self, out: Writer, go_on: str, counter: str, head: str, end: str) -> None:
        """Go round again, or else from the current block to `end`. `counter` is what was tested against the bound."""
        self.repeaters = [out.label]
        out.do(f"br i1 {go_on}, label %{head}, label %{end}, !llvm.loop {out.unit.aligned_loop()}")


class _PaysEachTime(Pace):
    passes: Sequence[_PaysAfterwards] = ()  # Those of its own loops that it pays for.

    def adopt_passes(self, paces: dict[Op, Pace]) -> None:
        """One whose length is fixed meanwhile need not pay for itself."""
        for op in self.loop.body:
            inner = paces.get(op)
            if type(inner) is _PaysAfterwards and inner.is_fixed_within(self.loop):
                self.passes, paces[op] = [*self.passes, inner], Pace(inner.loop)

    def close(self, out: Writer, go_on: str, counter: str, head: str, end: str) -> None:
        ops = str(self.weight)
        for each in self.passes:
            start, stop = out[each.loop.start], out[each.loop.stop]
            reached = out.intrinsic("smax", i64, stop, start)
            ops = out.let(f"add i64 {each.ops_until(out, reached)}, {ops}")
        pay(out, self.loop, ops)
        super().close(out, go_on, counter, head, end)


class _FuelInRegister(Pace):
    def enter(self, out: Writer, bound: str) -> str:
        self.address = field(out, "fuel")
        self.first = f"[{out.let(f'load i64, ptr {self.address}')}, %{out.label}]"
        return bound

    def close(self, out: Writer, go_on: str, counter: str, head: str, end: str) -> None:
        fuel, again, after = out.fresh(), out.fresh("b"), out.fresh("b")
        out.do(f"br i1 {go_on}, label %{again}, label %{after}")
        out.start(again)
        left = out.let(f"sub i64 {fuel}, {self.weight}")
        self.repeaters = [again, polled := poll_if_spent(out, self.loop, left, head, head)]
        self.phi = f"{fuel} = phi i64 {self.first}, [{left}, %{again}], [{layouts.FUEL}, %{polled}]"
        out.start(after)
        out.do(f"store i64 {fuel}, ptr {self.address}")
        out.do(f"br label %{end}")


class _PaysAfterwards(Pace):
    loop: flow.For

    @property
    def shift(self) -> int:
        """From what the counter has counted to ops."""
        return self.weight.bit_length() - self.loop.step.bit_length()

    def close(self, out: Writer, go_on: str, counter: str, head: str, end: str) -> None:
        after = out.fresh("b")
        super().close(out, go_on, counter, head, after)
        out.start(after)
        self.leave(out, charge(out, self.ops_until(out, counter)), counter, head, end)

    def ops_until(self, out: Writer, counter: str) -> str:
        items = counter if self.loop.start.constant == 0 else out.let(f"sub i64 {counter}, {out[self.loop.start]}")
        return out.let(f"{'shl' if self.shift > 0 else 'lshr'} i64 {items}, {abs(self.shift)}") if self.shift else items

    def is_fixed_within(self, outer: flow.Loop) -> bool:
        return self.loop.go_on.constant == 1 and not any(map(outer.defines, (self.loop.start, self.loop.stop)))

    def leave(self, out: Writer, left: str, counter: str, head: str, end: str) -> None:
        out.do(f"br label %{end}")


class _CursorPaysAfterwards(Pace):
    def __init__(self, loop: flow.Loop, weight: int, cursor: int) -> None:
        super().__init__(loop, weight, weight, True)
        self.cursor, self.unpolled = cursor, True

    def close(self, out: Writer, go_on: str, counter: str, head: str, end: str) -> None:
        after = out.fresh("b")
        super().close(out, go_on, counter, head, after)
        out.start(after)
        moved = out.let(f"sub i64 {out[self.loop.carried[self.cursor]]}, {out[self.loop.initial[self.cursor]]}")
        distance = out.intrinsic("abs", i64, moved, flag=True)
        charge(out, out.let(f"shl i64 {distance}, {self.weight.bit_length() - 1}"))
        out.do(f"br label %{end}")


class _InStrips(_PaysAfterwards):
    """A whole strip costs more fuel than there can be, so the one test after the loop also finds a strip's end."""

    def enter(self, out: Writer, bound: str) -> str:
        self.bound, self.limit = bound, out.fresh()
        self.first = f"[{self._limit_from(out, out[self.loop.start])}, %{out.label}]"
        return self.limit

    def _limit_from(self, out: Writer, index: str) -> str:
        """If the distance to the bound wraps, this is the bound."""
        distance, span = out.let(f"sub i64 {self.bound}, {index}"), int(2 * layouts.FUEL * 2.0**-self.shift)
        return out.let(f"add i64 {index}, {out.intrinsic('smin', i64, distance, str(span))}")

    def leave(self, out: Writer, left: str, counter: str, head: str, end: str) -> None:
        resume, done = out.fresh("b"), out.fresh("b")
        poll_if_spent(out, self.loop, left, done, resume)
        out.start(resume)
        more = out.let(f"icmp slt i64 {counter}, {self.bound}")
        if self.loop.go_on.constant != 1:
            more = out.let(f"select i1 {out[self.loop.go_on]}, i1 {more}, i1 false")
        following = f"[{self._limit_from(out, counter)}, %{resume}]"
        self.phi = f"{self.limit} = phi i64 {self.first}, [{self.limit}, %{self.repeaters[0]}], {following}"
        self.repeaters.append(resume)
        out.do(f"br i1 {more}, label %{head}, label %{done}")
        out.start(done)
        out.do(f"br label %{end}")


def pace(out: Writer, loop: flow.Loop) -> Pace:
    if out.is_pure or (out.unit.draws and _is_within_draw(loop)):
        return Pace(loop)
    if loop not in out.unit.paces:
        _plan(loop, out.unit.paces, False, False)
    found: Pace = out.unit.paces[loop]
    return found


def _plan(loop: flow.Loop, paces: dict[Op, Pace], in_loop: bool, in_range: bool) -> Pace:
    """`in_range` says that the nearest long loop around it is over a split's range, and `in_loop` that there is one."""
    trips, is_range = most_trips(loop) if isinstance(loop, flow.For) else (SHORT, False)
    is_long = trips > FEW
    spends = unpolled = False

    def weigh(block: Block) -> int:
        nonlocal spends, unpolled
        weight = 0
        for op in block:
            weight += 1
            if isinstance(op, core.PureCall | host.Native):
                weight += CALL_WEIGHT
            elif isinstance(op, core.Call):
                spends = True
            elif isinstance(op, _SPENDERS):
                spends, unpolled = True, unpolled or not (isinstance(op, mem.Acquire) and not op.zeroed)
            elif isinstance(op, flow.Loop):
                inner = _plan(op, paces, in_loop or is_long or is_range, is_range or (in_range and not is_long))
                weight, spends, unpolled = weight + inner.total, spends or inner.spends, unpolled or inner.unpolled
            elif op.regions:
                weight += max(weigh(region.entry) for region in op.regions)
        return weight

    weight = weigh(loop.body)
    step = loop.step if isinstance(loop, flow.For) else 1
    light = LIGHT_IN_VECTORS if step > 1 or any(type(each.type) is VectorType for each in loop.carried) else LIGHT
    may_be_pass = in_loop and not spends and weight <= LIGHT_ITEM * step
    cursor = cursor_of(loop) if may_be_pass and isinstance(loop, flow.While) else None
    if (weight * trips <= SHORT or is_range) and not (unpolled and (is_range or trips > FEW)):
        found = Pace(loop, weight, int(weight * trips) + 1, spends)
        found.unpolled = unpolled
    elif cursor is not None:
        found = _CursorPaysAfterwards(loop, weight, cursor)
    elif not isinstance(loop, flow.For):
        kind = _PaysEachTime if spends or weight > light else _FuelInRegister
        found = kind(loop, weight, weight, True)
    elif may_be_pass and walks_memory(loop, loop.index, [loop.body]):
        is_covered = in_range and is_known_beforehand(loop)
        found = Pace(loop, weight, weight) if is_covered else _PaysAfterwards(loop, weight, 1, True)
        found.unpolled = not is_covered
    else:
        is_light = not spends and weight <= light and step <= LONGEST_STEP
        found = (_InStrips if is_light else _PaysEachTime)(loop, weight, 1, True)
    if isinstance(found, _PaysEachTime):
        found.adopt_passes(paces)
    paces[loop] = found
    return found


def _is_within_draw(loop: Op) -> bool:
    """Whether it runs because a generator's lock was found free. No other thread may run until it has ended."""

    def tests_host_state(condition: Value) -> bool:
        op = condition.op
        if isinstance(op, ints.And | core.Select):
            return any(map(tests_host_state, op.operands))
        return isinstance(op, ints.Compare) and any(isinstance(each.op, host.Peek) for each in op.operands)

    outer = loop.parent_op
    while outer is not None and not (isinstance(outer, flow.If) and tests_host_state(outer.condition_value)):
        outer = outer.parent_op
    return outer is not None
