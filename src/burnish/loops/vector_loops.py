"""The loops that run a plan: one over vectors and, only where it is needed, the scalar loop behind it.

With masks the last few iterations take a vector too. The scalar loop is then left only for lanes that fail.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, reduce
from typing import TYPE_CHECKING

from burnish.dialects import buffers, casts, checks, ints, vectors
from burnish.ir import Value, VectorType, i1, i16, i64
from burnish.loops.iterations import Iteration
from burnish.loops.lane_values import LaneValues, bits_of, for_each_bit, lane_numbers, repeat_until
from burnish.loops.plans import Plan
from burnish.loops.reductions import Reduction, halves
from burnish.loops.strides import is_tame
from burnish.passes.rebuilder import LoopBody
from burnish.passes.simplifier import Index

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler

MIN_BLENDED_LANES = 32
MAX_PRIVATE_ITEMS = 4096  # Of an array that each lane has a copy of. All of them should stay in cache.
LONGEST_PAUSE = 4096  # Iterations that are run as scalars before vectors, which keep failing, are tried again.
MAX_COPIED_OPS = 30  # In a body this small, picking out the lanes would show if nearly all are wanted.
TRUSTED = 64  # Vectors that are run whole, with no test, after one in which nearly every lane had something to do.


def run_in_vectors(
    build: Scheduler, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value]:
    count = build.difference(stop, start)
    if plan.masks_tail and not count.terms and count.constant % plan.lanes == 0:
        plan = copy(plan)
        plan.masks_tail = False
    if plan.visits:
        return _visit_failures(build, plan, start, stop, initial)
    if plan.resumes:
        return _take_turns(build, plan, start, stop, initial)
    start, *initial = _if_long_enough(build, plan, start, stop, initial)
    if plan.masks_tail and not (plan.may_fail or plan.stretches or plan.private):
        return initial
    return build.repeat_while(start, stop, initial, build.as_scalars(plan.source, not plan.keeps_inner_plans))


def _noting_exit(build: Scheduler, plan: Plan) -> LoopBody:
    """The scalar body, with one more carried value in front: whether it went on."""

    def body(index: Value, carried: list[Value]) -> Sequence[Value]:
        go_on, *following = build.as_scalars(plan.source, not plan.keeps_inner_plans)(index, carried[1:])
        return [go_on, go_on, *following]

    return body


def _take_turns(build: Scheduler, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value]:
    """Vectors until one fails, then scalars for a while: twice as long each time that the first vector fails."""

    def turn(state: list[Value]) -> Sequence[Value]:
        begin, pause, *carried = state
        build.assume(build.difference(begin, start))
        index, *carried = _if_long_enough(build, plan, begin, stop, carried)
        longer = build.minimum(build.apply(ints.Add, pause, pause), LONGEST_PAUSE)
        pause = build.select(build.compare("eq", index, begin), longer, plan.lanes)
        end = build.apply(ints.Add, index, _at_most(build, index, stop, pause))
        go_on, *carried = build.repeat_while(index, end, [build.constant(1, i1), *carried], _noting_exit(build, plan))
        return [build.both(go_on, build.compare("lt", end, stop)), end, pause, *carried]

    stop = build.maximum(start, stop)
    return repeat_until(build, [start, build.constant(plan.lanes // 2), *initial], turn)[2:]


def _visit_failures(
    build: Scheduler, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value]:
    """Vectors only say which iterations have something to do."""
    lanes, body = plan.lanes, _noting_exit(build, plan)
    is_small = len(plan.source.body.walk()) <= MAX_COPIED_OPS

    def vector(state: list[Value]) -> Sequence[Value]:
        first, *carried = state
        count, going = _at_most(build, first, stop, lanes), [build.constant(1, i1), *carried]
        bits = bits_of(build, Iteration(build, plan, count).failures(first, carried))

        def some() -> Sequence[Value]:
            found = for_each_bit(
                build, bits, going, lambda lane, values: body(build.apply(ints.Add, first, lane), values)
            )
            return [build.apply(ints.Add, first, count), *found]

        def all_for_a_while() -> Sequence[Value]:
            end = build.apply(ints.Add, first, _at_most(build, first, stop, TRUSTED * lanes))
            return [end, *build.repeat_while(first, end, going, body)]

        is_dense = build.compare("gt", build.apply(ints.Popcount, bits), lanes - lanes // 8)
        end, go_on, *carried = build.choose(is_dense, all_for_a_while, some) if is_small else some()
        return [build.both(go_on, build.compare("lt", end, stop)), end, *carried]

    return build.choose(
        build.compare("lt", start, stop), lambda: repeat_until(build, [start, *initial], vector)[1:], lambda: initial
    )


def _if_long_enough(
    build: Scheduler, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value]:
    """Setting up the lanes' totals, and bringing them together, would take longer than all of a short loop."""
    in_vectors = partial(_vector_loop, build, plan, start, stop, initial)
    has_setup = plan.contests or (plan.loop.results and not plan.loop.independent)
    if plan.masks_tail or not has_setup or not build.sequential_depth + build.in_thread:
        return in_vectors()
    return build.choose(build.compare("ge", build.sub(stop, start), plan.lanes), in_vectors, lambda: (start, *initial))


def _vector_loop(build: Scheduler, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value]:
    """Gives the index that is left to do next, and the carried values there."""
    lanes, carried = plan.lanes, plan.loop.carried
    stop = build.select(_may_start(build, plan), stop, start)
    always_masks = plan.masks_tail and not plan.tail_apart
    end = stop if always_masks else _after_whole_vectors(build, start, stop, lanes)
    kinds = [plan.reductions.get(old) for old in carried]
    members = {member for contest in plan.contests for member in contest.members}
    wide = LaneValues(build, plan).wide
    starts = [
        kind.start(build, VectorType(new.type, lanes))
        if kind
        else wide(new)
        if old in members or old in plan.scans
        else new
        for kind, old, new in zip(kinds, carried, initial)
    ]
    starts += [build.constant(checks.INT64[0], VectorType(i64, lanes))] * len(plan.contests)

    def iteration(index: Value, totals: list[Value], live: Value | None = None) -> Sequence[Value]:
        if always_masks:
            live = _at_most(build, index, end, lanes)
        elif not live:
            build.assume(build.difference(stop, index) - lanes)
        passed, *following = Iteration(build, plan, live).run(index, totals[: len(starts)])
        return [passed, *following, *([build.select(passed, stop if live else end, index)] if plan.may_fail else [])]

    if not plan.masks_tail and (plan.may_repeat or _can_blend_last_vector(plan)):
        end, results = _with_overlap(build, start, end, stop, lanes, iteration, starts)
    else:
        results = build.repeat_while(start, end, [*starts, *[end] * plan.may_fail], iteration, lanes)
    if plan.may_fail:
        *results, end = results
    if plan.masks_tail and plan.tail_apart:
        end, *results = _with_masked_vector(build, plan, end, stop, iteration, results)
    totals = {
        old: kind.combine(build, before, _across_lanes(build, result, kind)) if kind else result
        for old, kind, before, result in zip(carried, kinds, initial, results)
    }
    totals |= {old: build.make(vectors.Extract(totals[old], lanes - 1)) for old in plan.scans}
    for contest, when in zip(plan.contests, results[len(carried) :]):
        totals |= contest.winner(build, {member: totals[member] for member in contest.members}, when)
    return end, *totals.values()


def _may_start(build: Scheduler, plan: Plan) -> Value:
    unstretched = [build.compare("eq", build.mapping[each], 1) for each in plan.stretches]
    have_items = [build.compare("gt", build.mapping[check.operands[1]], 0) for check in plan.clamped]
    sizes = [build.product(build.mapped(alloc.operands)) for alloc in plan.private.values()]
    return build.both(*unstretched, *have_items, *(build.compare("le", size, MAX_PRIVATE_ITEMS) for size in sizes))


def _at_most(build: Scheduler, index: Value, stop: Value, most: Index) -> Value:
    """The iterations that are left, up to a limit. There may be more than a signed number holds."""
    return build.apply(ints.UnsignedMin, build.apply(ints.Sub, stop, index), build.index(most))


def _after_whole_vectors(build: Scheduler, start: Value, stop: Value, lanes: int) -> Value:
    if not is_tame(build, build.difference(stop, start)):
        count = build.select(build.compare("lt", start, stop), build.apply(ints.Sub, stop, start), 0)
        return build.apply(ints.Add, start, build.apply(ints.And, count, build.constant(-lanes)))
    count = build.maximum(build.sub(stop, start), 0)
    return build.add(start, build.apply(ints.And, count, build.constant(-lanes)))


def _with_masked_vector(
    build: Scheduler,
    plan: Plan,
    index: Value,
    stop: Value,
    iteration: Callable[..., Sequence[Value]],
    totals: list[Value],
) -> Sequence[Value]:
    """One more vector, if only part of one is left. Gives the index left to do, and the totals."""
    left = _at_most(build, index, stop, plan.lanes) if plan.may_fail else build.sub(stop, index)

    def last() -> Sequence[Value]:
        following = list(iteration(index, totals, left)[1:])
        return [following.pop() if plan.may_fail else stop, *following]

    is_short = build.compare("lt", left, plan.lanes) if plan.may_fail else build.constant(1, i1)
    return build.choose(build.both(build.compare("lt", index, stop), is_short), last, lambda: [index, *totals])


def _with_overlap(
    build: Scheduler, start: Value, end: Value, stop: Value, lanes: int, iteration: LoopBody, totals: Sequence[Value]
) -> tuple[Value, list[Value]]:
    """Go through the one vector loop again for a last vector that ends at `stop`. Gives the index left to do.

    A lane that has then seen an item for the second time goes back to the totals that it had.
    """
    long_enough = build.compare("gt", end, start)

    def sweep(number: Value, before: Sequence[Value]) -> Sequence[Value]:
        again = build.compare("gt", number, 0)
        bounds = build.select(again, build.sub(stop, lanes), start), build.select(again, stop, end)
        after = build.repeat_while(*bounds, before, iteration, lanes)
        if not after:
            return ()
        repeated = build.cast(casts.Truncate, build.select(again, build.sub(end, bounds[0]), 0), i16)
        numbers = lane_numbers(build, lanes, i16)
        is_new = build.compare("ge", numbers, build.make(vectors.Splat(repeated, type=numbers.type)))
        return [build.select(is_new, new, old) for new, old in zip(after, before)]

    results = build.repeat(
        0, build.select(build.both(long_enough, build.compare("lt", end, stop)), 2, 1), totals, sweep
    )
    return build.select(long_enough, stop, start), results


def _across_lanes(build: Scheduler, vector: Value, kind: Reduction) -> Value:
    if vector.type.scalar is i1 and kind.kind in ("or", "and"):
        flip = build.negate if kind.kind == "and" else lambda mask: mask
        return flip(build.make(vectors.AnyLane(flip(vector))))
    if kind.kind == "set":
        is_set = build.make(vectors.AnyLane(build.compare("eq", vector, build.constant(kind.value, vector.type))))
        return build.select(
            is_set, build.constant(kind.value, vector.type.scalar), kind.start(build, vector.type.scalar)
        )
    if kind.kind == "checked":
        lanes = [build.make(vectors.Extract(vector, lane)) for lane in range(vectors.lanes_of(vector))]
        return reduce(partial(kind.combine, build), lanes)
    while vectors.lanes_of(vector) > 1:
        vector = kind.combine(build, *halves(build, vector))
    return vector


def _can_blend_last_vector(plan: Plan) -> bool:
    """Whether the loop only adds to totals that each lane keeps, in so many lanes that a scalar end would be slow."""
    own = len(plan.reductions) + sum(len(contest.members) for contest in plan.contests)
    if plan.lanes < MIN_BLENDED_LANES or plan.may_fail or own < len(plan.loop.results):
        return False
    return not any(isinstance(op, buffers.Store) for op in plan.loop.body.walk())
