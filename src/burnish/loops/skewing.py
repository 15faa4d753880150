"""Run the rows of a recurrence a short block at a time, each row a little behind the one before.

In a Gauss-Seidel sweep, a time warp or a cascade of filters, each item waits for its neighbour, and the processor is
idle most of the time. Blocks of different rows do not wait for each other, so it overlaps them by itself. No code is
copied, and every item is computed from the same values as before.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, floats, flow
from burnish.dialects.buffers import DENSE, Access, BufferType, buffer_type
from burnish.dialects.checks import INT64
from burnish.ir import FloatType, IntType, Op, Value, i1
from burnish.ir.interfaces import Pure
from burnish.loops.reductions import contest_for, reduction_of
from burnish.loops.strides import is_tame
from burnish.loops.threads import mapped_form
from burnish.passes.accesses import Accesses
from burnish.trace import Obstacle, Reason

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler

ROWS, BLOCK = 8, 8  # A block's waiting ops, and those of a few more, must fit the processor's queues.
SHORT_ROW = 48  # Up to here, whole rows overlap as they are.
MAX_LAG = 32
MAX_ACCESSES = 48


class Meeting(NamedTuple):
    """How much later one access touches an item than another does. None stands for any number."""

    rows: int | None
    columns: int | None


class Wavefront(NamedTuple):
    loop: flow.For
    lags: dict[flow.For, int]  # How many columns each inner loop stays behind the first.
    skew: int  # The same from row to row.


def plan_wavefront(loop: flow.For, accesses: Accesses) -> Wavefront | Obstacle:
    inner = [op for op in loop.body if isinstance(op, flow.For)]
    touched = [op for op in loop.body.walk() if isinstance(op, Access)]
    if odd := next((op for op in (loop, *loop.body) if not _fits(op, loop, accesses)), None):
        return Obstacle("not-rows", Reason("{0} on {0.line} cannot be done a block at a time", odd))
    if loop.may_leave_early or len(touched) > MAX_ACCESSES or not _carries_freely(loop, inner):
        return Obstacle("carried-value", Reason("each row of {0} needs the end of the one before, {0.line}", loop))
    lags, across = dict.fromkeys(inner, 0), []
    for (later, b), (earlier, a) in product(enumerate(touched), repeat=2):
        if earlier > later or (a.results and b.results) or not accesses.aliases.may_share_roots(a.buffer, b.buffer):
            continue
        if (
            not loop.defines(a.buffer)
            and not loop.defines(b.buffer)
            and not accesses.aliases.may_alias(a.buffer, b.buffer)
        ):
            continue
        ours, theirs = (next((each for each in inner if op.is_inside(each)), None) for op in (a, b))
        obstacle = Obstacle("dependence", Reason("{0} and {1} do not keep a fixed distance, {0.line}", a, b))
        if not accesses.comparable(a, b):
            return obstacle
        if a.part != b.part or not (ours or theirs) or accesses.always_apart(a, b, loop):
            continue
        rows, columns = _meeting(a, b, ours, theirs, loop, accesses)
        if not (ours and theirs):  # What is in no inner loop is done for all rows first.
            if rows is None or (rows >= 0 if ours else rows < 0):
                return obstacle
            continue
        if columns is None or abs(columns) > MAX_LAG:
            return obstacle
        if not rows and ours is not theirs:
            # A load that follows a vector store too closely may have to wait until all before it is done.
            pause = BLOCK * (not a.results and not loop.defines(a.buffer))
            lags[theirs] = max(lags[theirs], lags[ours] - columns + pause)
        across += [(ours, theirs, -columns)] * (rows is None or rows > 0)
        across += [(theirs, ours, columns)] * (rows is None or rows < 0)
    return Wavefront(loop, lags, BLOCK + max([0, *(ahead + lags[a] - lags[b] for a, b, ahead in across)]))


def _fits(op: Op, loop: flow.For, accesses: Accesses) -> bool:
    if isinstance(op, buffers.Alloc):
        return not op.zeroed and not any(map(loop.defines, op.operands)) and len(op.operands) == 1
    if op is not loop and not all(_is_item(result) for each in op.walk() for result in each.results):
        return False
    if isinstance(op, flow.For):
        fits = all(is_tame(accesses.prover, accesses.prover.affine(bound)) for bound in (op.start, op.stop))
        if op is loop or not op.takes_every_index or not fits:
            return op is loop and fits
    inside = op.body.walk() if isinstance(op, flow.For) else op.walk()
    return all(isinstance(each, Pure | Access | flow.If | flow.Yield | flow.Continue) for each in inside)


def _is_item(value: Value) -> bool:
    return isinstance(value.type, IntType | FloatType) and value.type.bits <= 64


def _carries_freely(loop: flow.For, inner: Sequence[flow.For]) -> bool:
    """Whether all that the rows hand on is totals that come out the same in any order."""
    for value, following in zip(loop.carried, loop.following):
        owner = following.op
        if not isinstance(owner, flow.For) or value.users != {owner: 1} or owner.initial[following.index] is not value:
            return False
        if following.users != {loop.body.terminator: 1} or not _is_free(owner, owner.carried[following.index], loop):
            return False
    return all(not result.users or result in loop.following for each in inner for result in each.results)


def _is_free(inner: flow.For, carried: Value, loop: flow.For) -> bool:
    for contest in filter(None, (contest_for(inner, best) for best in inner.carried)):
        if carried in contest.members:
            # Of two floats that tie, the first is kept, which shows only if they are zeros of opposite signs.
            item = next(operand for operand in contest.test.operands if operand is not contest.best)
            has_no_ties = contest.is_strict and (
                isinstance(item.op, floats.Abs) or not isinstance(item.type, FloatType)
            )
            flags = [op.operands[1] for op in contest.test.result.users if op.operands[2] is not contest.best]
            is_shared = inner.results[contest.best.index - 1] in loop.following
            return has_no_ties and is_shared and all(flag.constant is not None for flag in flags)
    return reduction_of(inner, carried, False) is not None


def _meeting(
    a: Access, b: Access, ours: flow.For | None, theirs: flow.For | None, loop: flow.For, accesses: Accesses
) -> Meeting:
    rows, columns = 0 if loop.defines(a.buffer) else None, None
    for x, y in accesses.subscript_pairs(a, b):
        moving, their_moving = ([atom for atom in form.terms if loop.defines(atom)] for form in (x, y))
        if len(moving) != 1 or len(their_moving) != 1:
            continue
        scale, gap = x.terms[moving[0]], x.substitute(moving[0], y * 0) - y.substitute(their_moving[0], y * 0)
        if gap.terms or abs(scale) != 1 or y.terms[their_moving[0]] != scale:
            continue
        if moving == their_moving == [loop.index] and rows is None:
            rows = gap.constant * scale
        elif ours and theirs and (moving, their_moving) == ([ours.index], [theirs.index]):
            columns = gap.constant * scale
    return Meeting(rows, columns)


def run_wavefront(
    build: Scheduler, plan: Wavefront, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value]:
    loop, prover = plan.loop, build.accesses.prover
    last = list(plan.lags)[-1]
    longest = prover.extreme(prover.difference(last.stop, last.start), loop.defines, lowest=False)
    is_long = (
        build.compare("gt", build.index(mapped_form(build, longest)), SHORT_ROW) if longest else build.constant(1, i1)
    )
    return build.choose(
        build.both(is_long, build.compare("gt", stop, build.add(start, 1))),
        lambda: _in_bands(build, plan, start, stop, initial),
        lambda: build.repeat_while(start, stop, initial, build.as_scalars(loop, False)),
    )


def _in_bands(build: Scheduler, plan: Wavefront, start: Value, stop: Value, initial: Sequence[Value]) -> list[Value]:
    loop, ops = plan.loop, list(plan.loop.body)[:-1]

    def for_each_row(kind: BufferType, *shape: Value) -> Value:
        return build.insert(buffers.Alloc([build.constant(ROWS), *shape], False, type=kind)).result

    # What a row has loaded, and what its loops carry, waits in these between its blocks.
    own = [result for op in ops if not isinstance(op, Pure | buffers.Alloc) for result in op.results]
    kept = {each: for_each_row(BufferType(each.type, 1, (0,), DENSE)) for each in own if each not in loop.following}
    temporaries = {}
    for op in ops:
        if isinstance(op, buffers.Alloc):
            kind = buffer_type(op.result)
            temporaries[op] = for_each_row(
                BufferType(kind.element, kind.parts, (0, 1), DENSE), *build.mapped(op.operands)
            )

    def copy(op: Op, row: Value) -> None:
        build.location = op.location
        if isinstance(op, buffers.Alloc):
            length, size = build.mapping[op.operands[0]], build.constant(buffer_type(op.result).item_size)
            view = buffers.View(
                temporaries[op], build.product([row, length, size]), [length, size], type=op.result.type
            )
            build.mapping[op.result] = build.make(view)
        else:
            build.copy(op)

    def band(first: Value, totals: list[Value]) -> Sequence[Value]:
        rows = build.minimum(build.sub(stop, first), ROWS)

        def begin_row(row: Value, span: list[Value]) -> Sequence[Value]:
            build.mapping[loop.index] = build.add(first, row)
            for op in ops:
                if isinstance(op, flow.For):
                    span = [
                        build.minimum(span[0], build.mapping[op.start]),
                        build.maximum(span[1], build.mapping[op.stop]),
                    ]
                else:
                    copy(op, row)
                for result, value in zip(op.results, op.initial if isinstance(op, flow.For) else op.results):
                    if result in kept:
                        build.store(build.mapping[value], kept[result], [row])
            return span

        low, high = build.repeat(0, rows, [build.constant(end // 2) for end in INT64[::-1]], begin_row)
        width = build.add(build.maximum(build.sub(high, low), 0), max(plan.lags.values()))
        steps = build.ceildiv(build.add(width, build.mul(build.sub(rows, 1), plan.skew)), BLOCK)

        def block(column: Value, row: Value, totals: list[Value]) -> Sequence[Value]:
            build.mapping[loop.index] = build.add(first, row)
            for op in ops:
                if isinstance(op, Pure | buffers.Alloc):
                    copy(op, row)
                elif not isinstance(op, flow.For):
                    build.bind(op.results, [build.load(kept[each], [row]) for each in op.results])
            wanted = {op: (build.sub(column, lag), build.add(column, BLOCK - lag)) for op, lag in plan.lags.items()}
            bounds = {op: build.mapped(op.operands[:2]) for op in wanted}

            def run(is_whole: bool) -> Sequence[Value]:
                shared = dict(zip(loop.following, totals))
                for op, (begin, end) in wanted.items():
                    values: Sequence[Value] = [shared.get(each) or build.load(kept[each], [row]) for each in op.results]
                    if is_whole:
                        values = build.on_one_thread(op, begin, end, values)
                    else:
                        begin, end = build.maximum(begin, bounds[op][0]), build.minimum(end, bounds[op][1])
                        values = build.repeat_while(begin, end, values, build.as_scalars(op, build.in_remainder))
                    for result, value in zip(op.results, values):
                        if result in shared:
                            shared[result] = value
                        else:
                            build.store(value, kept[result], [row])
                return list(shared.values())

            if not any(map(build.chosen_plan, wanted)):
                return run(False)
            # A whole block is a whole number of vectors, with no loop to set up and no end to mask.
            tests = [
                build.compare("le", *pair)
                for op in wanted
                for pair in ((bounds[op][0], wanted[op][0]), (wanted[op][1], bounds[op][1]))
            ]
            return build.choose(build.both(*tests), lambda: run(True), lambda: run(False))

        def step(number: Value, totals: list[Value]) -> Sequence[Value]:
            front = build.add(low, build.mul(number, BLOCK))
            return build.repeat(
                0, rows, totals, lambda row, values: block(build.sub(front, build.mul(row, plan.skew)), row, values)
            )

        return build.repeat(0, steps, totals, step)

    build.sequential_depth += 1
    results = build.repeat(start, stop, initial, band, ROWS)
    build.sequential_depth -= 1
    return results
