"""Take what must run in order out of a costly loop, so that threads and vectors can run the rest.

The loop goes a strip of iterations at a time. A first loop does the free work of the strip, and notes what the rest
needs. A second then does the float sum, the recurrence or the scatter from those notes, in Python's own order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.dialects import buffers, casts, checks, floats, flow, ints
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import Block, FunctionDefinition, IntType, Op, Value
from burnish.loops.division import Division
from burnish.loops.lane_costs import choose_lanes
from burnish.loops.threads import UNKNOWN_TRIPS, cost_of, mapped_form, thread_obstacle
from burnish.loops.totals import exact_totals
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder
from burnish.trace import Obstacle, Reason

STRIP_ITEMS = 2**15  # Notes of one kind in a strip, so that they stay in cache.
FEWEST_ROWS, MOST_ITEMS = 32, 2**22  # A strip has rows enough for vectors on each thread, as far as memory allows.
FEWEST_TRIPS = 16
STEP_LATENCY = 4.0  # What a step that waits for the one before costs, beside its ops.
SKIPPING_LATENCY = 0.5  # That of a sum under a condition, for which vectors pass over what adds nothing.
NOTE_COST = 1.5
ADVANTAGE = 3  # How many times as much the free work must cost as the work in order.


def distribute(function: FunctionDefinition, context: PassContext, candidates: Sequence[flow.For]) -> bool:
    """`candidates` lists outer loops before inner ones."""
    accesses = Accesses(function, context)
    chosen: dict[Op, Division] = {}
    for loop in candidates:
        is_short = accesses.prover.proves(accesses.prover.difference(loop.start, loop.stop) + FEWEST_TRIPS - 1)
        if (
            is_short
            or any(map(loop.is_inside, chosen))
            or _is_in_threads(loop, accesses, context)
            or not (division := Division.of(loop, accesses, context.fastmath))
        ):
            continue
        if _pays(division, context):
            chosen[loop] = division
            context.fired("distribute", loop, "ordered-part")
        else:
            reason = Reason("too little of {0} on {0.line} is free to run out of order", loop)
            context.declined("distribute", loop, "little-free-work", reason)
    if chosen:
        _Distributor(function, context, chosen).rebuild()
    return bool(chosen)


def _is_in_threads(op: Op, accesses: Accesses, context: PassContext) -> bool:
    """Whether a loop around it will be shared out as it is."""
    outer = op.parent_op
    if isinstance(outer, flow.For) and None not in exact_totals(outer, context.fastmath):
        obstacle = thread_obstacle(outer, accesses)
        if obstacle is None or obstacle.code == "may-raise":
            return True
    return outer is not None and _is_in_threads(outer, accesses, context)


def _pays(division: Division, context: PassContext) -> bool:
    def costs(block: Block, gain_of: Callable[[Op], float]) -> tuple[float, float]:
        """Of the free work, and of the work in order."""
        free, owner = 0.0, block.parent_op
        waits = (
            SKIPPING_LATENCY if each in division.sums else STEP_LATENCY
            for each in block.arguments
            if each in division.late
        )
        ordered = max(waits, default=0.0)
        for op in block:
            own = cost_of(op) * (op is not block.last)
            free += own * (op not in division.ordered)
            ordered += own * (op in division.ordered or op in division.repeated)
            ordered += sum(NOTE_COST for value in op.results if value in division.handed)
            for inner in (costs(region.entry, gain_of) for region in op.regions):
                weight = _times_run(op)
                free, ordered = free + weight * inner[0], ordered + weight * inner[1]
        return free / gain_of(owner) if owner else free, ordered

    def with_vectors(op: Op) -> float:
        """They can take an ordered sum lane by lane, which leaves less to gain."""
        is_divided = (op is division.loop or op in division.widths) and context.target.vector_bytes
        plan = choose_lanes(op, division.accesses, context) if is_divided and isinstance(op, flow.For) else None
        return 1 if plan is None or isinstance(plan, Obstacle) else plan.gain

    estimates = (costs(division.loop.body, gain_of) for gain_of in (lambda _: 1, with_vectors))  # The first is quick.
    return all(free >= ADVANTAGE * ordered for free, ordered in estimates)


def _times_run(op: Op) -> float:
    """A guess at how often each of its regions runs."""
    if isinstance(op, flow.If):
        return 0 if not op.results and any(type(each) is checks.Check for each in op.if_true) else 0.5
    outer = op.parent_op
    if outer and outer.location == op.location:  # The loops that one array statement has become.
        return 1
    return UNKNOWN_TRIPS


class _Distributor(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext, chosen: dict[Op, Division]) -> None:
        super().__init__(source, context)
        self.chosen = chosen

    def copy_structure(self, op: Op) -> Sequence[Value]:
        return self._in_strips(self.chosen[op]) if op in self.chosen else super().copy_structure(op)

    def _in_strips(self, division: Division) -> Sequence[Value]:
        loop = division.loop
        start, stop, *initial = self.mapped(loop.operands)
        widths = {
            inner: self.maximum(self.index(mapped_form(self, most)), 1) for inner, most in division.widths.items()
        }
        rows = self._rows(list(widths.values()))
        count = self.maximum(self.sub(stop, start), 0)
        notes = {}
        for value in division.handed:
            shape = [self.minimum(rows, count), *(width for inner, width in widths.items() if inner.defines(value))]
            kind = BufferType(value.type, 1, tuple(range(len(shape))), DENSE)
            notes[value] = self.insert(buffers.Alloc(shape, False, type=kind)).result

        def strip(number: Value, carried: Sequence[Value]) -> Sequence[Value]:
            first = self.add(start, self.mul(number, rows))
            last = self.add(first, self.minimum(rows, self.sub(stop, first)))
            self.assume(self.difference(first, start))
            totals = dict(zip(loop.carried, carried))
            for in_order in (False, True):
                totals |= _Side(self, division, notes, in_order).loop(loop, first, last, totals.__getitem__, [])
            return list(totals.values())

        return self.repeat(0, self.ceildiv(count, rows), initial, strip)

    def _rows(self, widths: Sequence[Value]) -> Value:
        if not widths:
            return self.constant(STRIP_ITEMS)
        width = widths[0]
        for other in widths[1:]:
            width = self.maximum(width, other)
        wanted = self.mul(self.maximum(self.floordiv(STRIP_ITEMS // FEWEST_ROWS, width), 1), FEWEST_ROWS)
        return self.maximum(self.minimum(wanted, self.floordiv(MOST_ITEMS, width)), 1)


class _Side:
    """Builds one of the two loops."""

    def __init__(self, build: Rebuilder, division: Division, notes: dict[Value, Value], in_order: bool) -> None:
        self.build, self.division, self.notes, self.in_order = build, division, notes, in_order

    def _own(self, values: Sequence[Value]) -> list[int]:
        return [at for at, value in enumerate(values) if (value in self.division.late) == self.in_order]

    def loop(
        self, loop: flow.For, start: Value, stop: Value, initial: Callable[[Value], Value], place: Sequence[Value]
    ) -> dict[Value, Value]:
        """Gives the last value of each carried value that is this side's. `place` has the subscripts of notes."""
        build, own = self.build, self._own(loop.carried)
        carried = [loop.carried[at] for at in own]

        def body(index: Value, values: Sequence[Value]) -> Sequence[Value]:
            build.bind([loop.index, *carried], [index, *values])
            for total in self.division.sums.intersection(loop.carried):
                build.mapping[total] = build.constant(-0.0, total.type)
            self._block(loop.body, [*place, build.sub(index, start)])
            build.location = loop.location
            ends = build.mapped(loop.following[at] for at in own)
            return [
                self._add(total, end) if old in self.division.sums else end
                for old, total, end in zip(carried, values, ends)
            ]

        build.location = loop.location
        return dict(zip(carried, build.repeat(start, stop, [initial(each) for each in carried], body)))

    def _add(self, total: Value, item: Value) -> Value:
        build, bits = self.build, IntType(item.type.scalar.bits)
        is_there = build.make(
            ints.Compare("ne", build.cast(casts.Bitcast, item, bits), build.constant(1 << bits.bits - 1, bits))
        )
        return build.select(is_there, build.apply(floats.Add, total, item), total)

    def _block(self, block: Block, place: Sequence[Value]) -> None:
        build, division = self.build, self.division
        self._hand_over(block.arguments, place)
        for op in list(block)[:-1]:
            build.location = op.location
            if op in division.shared:
                self._shared(op, place)
            elif op in division.repeated or (op in division.ordered) == self.in_order:
                build.copy(op)
            self._hand_over(op.results, place)

    def _shared(self, op: Op, place: Sequence[Value]) -> None:
        build = self.build
        if isinstance(op, flow.For):
            starts = dict(zip(op.carried, op.initial))
            start, stop = build.mapped((op.start, op.stop))
            ends = self.loop(op, start, stop, lambda each: build.mapping[starts[each]], place)
            build.mapping.update((op.results[op.carried.index(old)], new) for old, new in ends.items())
            return
        assert isinstance(op, flow.If)
        own = self._own(op.results)

        def arm(block: Block) -> Sequence[Value]:
            self._block(block, place)
            return build.mapped(block.terminator.operands[at] for at in own)

        found = build.choose(build.mapping[op.condition_value], lambda: arm(op.if_true), lambda: arm(op.if_false))
        build.bind((op.results[at] for at in own), found)

    def _hand_over(self, values: Sequence[Value], place: Sequence[Value]) -> None:
        build = self.build
        for value in values:
            if value in self.notes and self.in_order:
                build.mapping[value] = build.load(self.notes[value], place)
            elif value in self.notes:
                build.store(build.mapping[value], self.notes[value], place)
