"""Bounds on integer values at each point of a function, from the ops, the conditions around them and passed checks.

Method: abstract interpretation in dominance order. An outermost loop, or a region of several blocks, is evaluated
whole until the values that go round stop growing; they are widened, so two or three rounds are usual.

One rule is not arithmetic. A value that starts within 2**60 of zero and changes only by steps of at most 256, through
any loops and branches, stays within 2**62: it would take over 10**16 steps to get further, which is years in CPython.
So a counter's checked add cannot overflow. Such a value is called slow here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import Any

from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow, ints
from burnish.dialects.cf import CondBranchOp
from burnish.dialects.core import Select
from burnish.ir import Block, FunctionDefinition, IntType, Op, Region, Value, i1, i64
from burnish.ir.interfaces import Branches, Carries, Channel, Checks, HasInterval, Interval
from burnish.passes.cfg import Dominators, reachable_predecessors
from burnish.passes.prover import MAX_CONDITIONS

SLOW_START, SLOW_STEP, SLOW_LIMIT = 2**60, 256, 2**62
MAX_ROUNDS = 6  # After these, nothing is assumed of any value that goes round. That keeps the cost linear.

_ADDS = frozenset([ints.Add, ints.ExactAdd, checks.CheckedAdd])
_STEPS = _ADDS | {ints.Sub, ints.ExactSub, checks.CheckedSub}
_CHOICES = frozenset([Select, ints.Min, ints.Max])


class Fact(NamedTuple):
    """What is known of a value that is handed to a merge."""

    low: int
    high: int
    stepped: bool = False  # Slow, and the result of at least one step.

    @property
    def slow(self) -> bool:
        return self.stepped or (self.low >= -SLOW_START and self.high <= SLOW_START)


def _join(a: Fact | None, b: Fact | None) -> Fact | None:
    """None stands for `undefined`, which may as well be within the other's bounds."""
    if a is None or b is None:
        return a or b
    return Fact(min(a.low, b.low), max(a.high, b.high), (a.stepped or b.stepped) and a.slow and b.slow)


@cache
def full_range(kind: Any) -> Interval:
    return (0, 1) if kind is i1 else (-(1 << kind.bits - 1), (1 << kind.bits - 1) - 1)


class Intervals:
    """After construction, `settled` lists what can be simplified, with definitions before their uses.

    Each entry is a value and the one number that it can be, or a check that cannot fail and None, or an op that
    chooses by its first operand and the number that this operand is there.
    """

    def __init__(self, function: FunctionDefinition) -> None:
        self.settled: list[tuple[Value | Op, int | None]] = []
        self.divisions: dict[Op, tuple[Interval, Interval]] = {}  # The bounds of each scalar division's operands.
        self._bounds: dict[Value, Interval] = {}  # Of every integer value in scope, at the current point.
        self._narrowed: list[tuple[Value, Interval]] = []  # What to put back on leaving a condition.
        self._stepped: set[Value] = set()
        self._undefined: set[Value] = set()
        self._round_trip: dict[Value, Fact | None] | None = None  # What comes back to each merge, while in a loop.
        self._grown: set[Value] = set()
        self._stable = True
        self._region(function.body)

    def _fact(self, value: Value) -> Fact | None:
        if value in self._undefined or value not in self._bounds:
            return None
        return Fact(*self._bounds[value], value in self._stepped)

    def _define(self, value: Value, fact: Fact | None) -> None:
        if not isinstance(value.type, IntType):
            return
        self._bounds[value] = fact[:2] if fact else full_range(value.type)
        (self._undefined.discard if fact else self._undefined.add)(value)
        (self._stepped.add if fact and fact.stepped else self._stepped.discard)(value)
        if fact and fact.low == fact.high:
            self.settled.append((value, fact.low))

    def _define_unknown(self, values: Sequence[Value]) -> None:
        for value in values:
            if isinstance(value.type, IntType):
                self._bounds[value] = full_range(value.type)

    def _is_slow(self, value: Value) -> bool:
        low, high = self._bounds[value]
        return value in self._stepped or (low >= -SLOW_START and high <= SLOW_START)

    # Straight-line code.

    def _run(self, block: Block) -> None:
        bounds = self._bounds
        for op in block:
            if op.regions:
                self._regions(op)
                continue
            if op.results and isinstance(op.results[0].type, IntType):
                self._compute(op, op.results[0])
            if len(op.results) > 1:
                self._define_unknown(op.results)
            if isinstance(op, Checks):
                if op.passes(list(map(bounds.get, op.operands))):
                    self.settled.append((op, None))
                else:
                    self._assume_passed(op)

    def _compute(self, op: Op, result: Value) -> None:
        bounds = self._bounds
        if op.is_constant:
            bounds[result] = (result.constant, result.constant)
            return
        if isinstance(op, ints.Division):
            self.divisions[op] = bounds[op.lhs], bounds[op.rhs]
        least, greatest = full_range(result.type)
        found = op.interval(list(map(bounds.get, op.operands))) if isinstance(op, HasInterval) else None
        low, high = found if found and found[0] >= least and found[1] <= greatest else (least, greatest)
        if result.type is i64 and self._is_stepped(op):
            self._stepped.add(result)
            low, high = min(max(low, -SLOW_LIMIT), SLOW_LIMIT), max(min(high, SLOW_LIMIT), -SLOW_LIMIT)
        else:
            self._stepped.discard(result)
        bounds[result] = low, high
        if low == high:
            self.settled.append((result, low))
        elif op.is_undefined:
            self._undefined.add(result)

    def _is_stepped(self, op: Op) -> bool:
        kind = type(op)
        if kind in _STEPS:
            a, b = op.operands
            return self._is_step(a, b) or (kind in _ADDS and self._is_step(b, a))
        if kind in _CHOICES:
            return not self._stepped.isdisjoint(op.operands) and all(map(self._is_slow, op.operands))
        return False

    def _is_step(self, value: Value, amount: Value) -> bool:
        low, high = self._bounds[amount]
        return low >= -SLOW_STEP and high <= SLOW_STEP and self._is_slow(value)

    # What conditions tell.

    def _narrow(self, value: Value, low: int, high: int) -> None:
        """A contradiction is ignored: the code after it never runs, so any bounds are true there."""
        old = self._bounds[value]
        new = max(old[0], low), min(old[1], high)
        if new != old and new[0] <= new[1]:
            self._narrowed.append((value, old))
            self._bounds[value] = new

    def _forget(self, count: int) -> None:
        while len(self._narrowed) > count:
            value, self._bounds[value] = self._narrowed.pop()

    def _assume_passed(self, op: Op) -> None:
        if isinstance(op, (checks.Check, checks.Guard)):
            self._assume(op.ok, True)
        elif isinstance(op, checks.WrapIndex):
            longest = self._bounds[op.extent][1]
            self._narrow(op.index, -longest, longest - 1)
            self._narrow(op.extent, 1, longest)

    def _assume(self, condition: Value, holds: bool) -> None:
        pending = [(condition, holds)]
        for value, truth in islice(pending, MAX_CONDITIONS):  # It grows on the way.
            if self._bounds.get(value) != (0, 1):
                continue
            self._narrow(value, int(truth), int(truth))
            op = value.op
            if isinstance(op, ints.Compare):
                self._assume_order(op, op.predicate if truth else ints.NEGATED[op.predicate])
            elif isinstance(op, ints.And if truth else ints.Or):
                pending += [(operand, truth) for operand in op.operands]
            elif isinstance(op, ints.Xor):
                pending += [(a, not truth) for a, b in (op.operands, op.operands[::-1]) if b.constant == 1]

    def _assume_order(self, op: ints.Compare, predicate: str) -> None:
        a, b = op.operands
        if predicate in ("gt", "ge"):
            a, b, predicate = b, a, ints.SWAPPED[predicate]
        (a_low, a_high), (b_low, b_high) = self._bounds[a], self._bounds[b]
        if predicate == "eq":
            self._narrow(a, b_low, b_high)
            self._narrow(b, a_low, a_high)
        elif predicate == "ne":
            if b_low == b_high:
                self._narrow(a, a_low + (a_low == b_low), a_high - (a_high == b_low))
            if a_low == a_high:
                self._narrow(b, b_low + (b_low == a_low), b_high - (b_high == a_low))
        elif not op.unsigned or b_low >= 0:
            gap = predicate == "lt"
            a_low = max(a_low, 0) if op.unsigned else a_low
            self._narrow(a, a_low, b_high - gap)
            self._narrow(b, a_low + gap, b_high)

    def _note_choice(self, op: Op, condition: Value) -> None:
        low, high = self._bounds[condition]
        if low == high and op.operands and op.operands[0] is condition:
            self.settled.append((op, low))

    # Values that go round.

    def _until_stable(self, evaluate: Callable[[], None]) -> None:
        if self._round_trip is not None:  # The enclosing loop repeats this one too.
            return evaluate()
        self._round_trip = {}
        count, rounds = len(self.settled), 0
        self._stable = False
        while not self._stable:
            del self.settled[count:]
            self._stable, rounds = True, rounds + 1
            if rounds > MAX_ROUNDS:
                self._round_trip = {merge: Fact(*full_range(merge.type)) for merge in self._round_trip}
            evaluate()
        self._round_trip = None

    def _enter(self, merge: Value, fact: Fact | None) -> Fact | None:
        """Define a merge from what reaches it now, and what came back to it in earlier rounds."""
        fact = _join(fact, self._round_trip.get(merge)) if self._round_trip else fact
        self._define(merge, fact)
        return fact

    def _come_back(self, merge: Value, assumed: Fact | None, fact: Fact | None) -> None:
        assert self._round_trip is not None
        joined = _join(assumed, fact)
        if joined is None:
            return
        self._round_trip.setdefault(merge, None)
        if assumed and joined[:2] == assumed[:2] and joined.slow == assumed.slow:
            return
        if assumed and (joined.stepped or merge in self._grown):
            slow = joined.slow and merge.type is i64
            least, greatest = (-SLOW_LIMIT, SLOW_LIMIT) if slow else full_range(merge.type)
            low = least if joined.low < assumed.low else joined.low
            joined = Fact(low, greatest if joined.high > assumed.high else joined.high, slow)
        self._grown.add(merge)
        self._round_trip[merge] = _join(self._round_trip[merge], joined)
        self._stable = False

    # Regions.

    def _region(self, region: Region) -> None:
        count = len(self._narrowed)
        self._define_unknown(region.entry.arguments)
        if len(region.blocks) == 1:
            self._run(region.entry)
        else:
            dominators = Dominators(region)
            order, predecessors = dominators.preorder(), reachable_predecessors(dominators.order)
            self._until_stable(lambda: self._graph(order, dominators, predecessors))
        self._forget(count)

    def _graph(self, order: list[Block], dominators: Dominators, predecessors: dict[Block, list[Block]]) -> None:
        start = len(self._narrowed)
        facts: dict[Value, Fact | None] = {}
        counts: dict[Block, int] = {}
        for block in order:
            if block is not order[0]:
                self._forget(counts[dominators.immediate[block]])
                if len(predecessors[block]) == 1:
                    branch = predecessors[block][0].terminator
                    self._assume_edge(branch, branch.successors[0] is block)
                for argument in block.arguments:
                    facts[argument] = self._enter(argument, facts.get(argument))
            self._run(block)
            counts[block] = len(self._narrowed)
            if isinstance(block.last, CondBranchOp):
                self._note_choice(block.last, block.last.condition)
            for index, (target, values) in enumerate(block.last.edges() if isinstance(block.last, Branches) else ()):
                if values:
                    self._assume_edge(block.terminator, index == 0)
                for argument, value in zip(target.arguments, values):
                    if target in counts:
                        self._come_back(argument, facts[argument], self._fact(value))
                    else:
                        facts[argument] = _join(facts.get(argument), self._fact(value))
                self._forget(counts[block])
        self._forget(start)

    def _assume_edge(self, branch: Op, is_first: bool) -> None:
        if isinstance(branch, CondBranchOp):
            self._assume(branch.condition, is_first)

    def _regions(self, op: Op) -> None:
        if not isinstance(op, Carries):
            for region in op.regions:
                self._region(region)
            self._define_unknown(op.results)
            return
        channels = [op.channel(index) for index, result in enumerate(op.results) if isinstance(result.type, IntType)]
        if op.repeats or any(len(channel.targets) > 1 for channel in channels):
            self._until_stable(lambda: self._carry(op, channels))
        else:
            self._carry(op, channels)

    def _carry(self, op: Carries, channels: list[Channel]) -> None:
        def given(by: Op, channel: Channel) -> Fact | None:
            fact = None
            for source, position in channel.sources:
                if source is by:
                    fact = _join(fact, self._fact(by.operands[position]))
            return fact

        for region in op.regions:
            self._define_unknown(region.entry.arguments)
        facts = [given(op, channel) for channel in channels]
        assumed = [
            [(target, self._enter(target, fact)) for target in channel.targets[:-1]]
            for channel, fact in zip(channels, facts)
        ]
        for region in op.regions:
            count = len(self._narrowed)
            if self._enter_region(op, region):
                self._run(region.entry)
                for index, channel in enumerate(channels):
                    fact = given(region.entry.terminator, channel)
                    facts[index] = _join(facts[index], fact)
                    for target, assumption in assumed[index]:
                        self._come_back(target, assumption, fact)
            self._forget(count)
        for channel, fact in zip(channels, facts):
            self._define(channel.targets[-1], fact)

    def _enter_region(self, op: Carries, region: Region) -> bool:
        """Assume what holds whenever a region runs, and say whether it can run at all."""
        if condition := op.condition(region):
            value, truth = condition
            if self._bounds[value] == (not truth, not truth):
                self._note_choice(op, value)
                return False
            self._assume(value, truth)
        counter = op.counter()
        if counter and counter[0].block is region.entry:
            index, start, stop = counter
            low, high = self._bounds[start][0], self._bounds[stop][1] - 1
            if low > high:
                return False
            slow = isinstance(op, flow.For) and op.step <= SLOW_STEP and self._is_slow(start)
            self._define(index, Fact(low, min(high, SLOW_LIMIT) if slow else high, slow))
            self._narrow(stop, low + 1, high + 1)
        return True
