"""Hand the outermost loop whose iterations are independent to threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from burnish.dialects import buffers, checks, flow, ints, mem
from burnish.ir import Block, Op, Value, i1, i64
from burnish.ir.interfaces import Checks
from burnish.loops.obstacles import carried_obstacle
from burnish.loops.threads import OPS_PER_CYCLE, cost_of, is_heavy, thread_obstacle, work_of
from burnish.loops.totals import MOST_PARTS, Totals, exact_totals, in_parts
from burnish.passes.rebuilder import LoopBody
from burnish.passes.simplifier import Kind

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler
    from burnish.loops.undoing import Footprint

MIN_THREADED_WORK = 10_000
MAX_UNTHREADED = 64  # Iterations of a loop with none inside.


def threaded(
    build: Scheduler, loop: flow.For, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value] | None:
    context = build.context
    if build.in_thread or build.in_remainder or not (context.target.threads and context.enabled("parallelize")):
        return None
    if build.sequential_depth >= 2 + is_heavy(loop):
        return None  # So deep in other loops it is almost surely short, and asking would cost more than it gains.
    if loop.is_innermost and build.proves(build.difference(start, stop) + MAX_UNTHREADED):
        return None
    if loop.independent and initial:
        return None  # A reduction that has been cut into parts already, as far as that pays.
    reductions = [found for found in exact_totals(loop, context.fastmath) if found]
    is_bound = len(reductions) < len(initial)
    obstacle = carried_obstacle(loop, context.fastmath) if is_bound else thread_obstacle(loop, build.accesses)
    provisos = None
    if obstacle and not is_bound and obstacle.code in ("dependence", "may-raise") and _may_have_provisos(loop):
        from burnish.loops.provisos import Provisos

        left = thread_obstacle(loop, build.accesses, provisos := Provisos(loop, build.accesses))
        obstacle = left if not left or left.code == "may-raise" else obstacle
    written = _undoable(build, loop) if obstacle and obstacle.code == "may-raise" else None
    if obstacle and not written:
        build.decline("parallelize", loop, obstacle)
        return None
    each, is_guess = work_of(build, loop, build.accesses)
    is_guess &= not written
    most = build.interval(_times(build, each, build.maximum(build.sub(stop, start), 0)))[1]
    if (most < MIN_THREADED_WORK and not is_guess) or (initial and not is_heavy(loop) and build.sequential_depth):
        return None
    context.fired("parallelize", loop, "reduction" if initial else "independent-iterations")
    allowed = provisos.hold(build, start, stop) if provisos else build.constant(1, i1)

    def stretch(first: Value, last: Value, totals: Sequence[Value]) -> Sequence[Value]:
        count = build.maximum(build.sub(last, first), 0)
        work = build.sub(-1, _times(build, each, count)) if is_guess else _times(build, each, count)
        work = build.select(allowed, work, 0)
        if not written:
            return _share(build, mem.Split, loop, first, count, work, totals, reductions)
        from burnish.loops.undoing import with_undo

        location, spare = build.location, build.apply(ints.Sub, work, build.constant(MIN_THREADED_WORK))
        rest, *totals = with_undo(build, written, first, count, totals, spare, attempt)
        build.assume(build.difference(rest, first))
        build.location, build.in_thread = location, True  # What is too little for threads has no part that needs them.
        results = build.on_one_thread(loop, rest, last, totals)
        build.in_thread = False
        return results

    def attempt(first: Value, last: Value, totals: Sequence[Value]) -> Sequence[Value]:
        rows = build.maximum(build.sub(last, first), 0)
        return _share(build, mem.Attempt, loop, first, rows, _times(build, each, rows), totals, reductions)

    if not (provisos and provisos.pivot):
        return stretch(start, stop, initial)
    pivot = build.maximum(build.minimum(provisos.pivot_index(build), build.sub(stop, 1)), start)
    cuts = [start, pivot, build.minimum(build.add(pivot, 1), stop), stop]

    def piece(number: Value, totals: Sequence[Value]) -> Sequence[Value]:
        is_first, is_last = build.compare("eq", number, 0), build.compare("eq", number, 2)
        first, last = (build.select(is_first, a, build.select(is_last, c, b)) for a, b, c in (cuts[:3], cuts[1:]))
        return stretch(first, last, totals)

    return build.repeat(0, 3, initial, piece)


def _may_have_provisos(loop: flow.For) -> bool:
    """A quick look, which spares most loops the closer one."""
    ops = loop.body.walk()
    stored = {op.buffer for op in ops if isinstance(op, buffers.Store)}
    return any(
        isinstance(op, Checks)
        or (isinstance(op, buffers.Access) and op.buffer in stored and not all(map(loop.defines, op.subscripts)))
        for op in ops
    )


def _times(build: Scheduler, each: Value, count: Value) -> Value:
    return build.floordiv(build.apply(ints.Mul, each, count), OPS_PER_CYCLE)


def _undoable(build: Scheduler, loop: flow.For) -> list[Footprint] | None:
    """What the loop writes, unless copying that plainly takes as long as the loop does."""
    from burnish.loops.undoing import WORK_PER_ITEM, footprints

    ops, plan = loop.body.walk(), build.chosen_plan(loop)
    cycles = sum(map(cost_of, ops)) / OPS_PER_CYCLE / (plan.gain if plan else 1)
    if loop.is_innermost and cycles < WORK_PER_ITEM:
        return None
    return footprints(loop, build.accesses)


def _share(
    build: Scheduler,
    kind: type[mem.Split],
    loop: flow.For,
    start: Value,
    count: Value,
    work: Value,
    initial: Sequence[Value],
    reductions: Totals,
) -> Sequence[Value]:
    """The results of the split, then the loop's."""
    types = [i1] if kind is mem.Attempt else []
    plan = build.chosen_plan(loop)
    grain = plan.lanes * (4 if loop.is_innermost else 1) if plan else 1

    def run(begin: Value, end: Value, starts: Sequence[Value] = ()) -> Sequence[Value]:
        return build.on_one_thread(loop, build.add(start, begin), build.add(start, end), starts)

    if not initial:
        return _split(build, kind.create((count, work), types, (grain,)), run).results
    grains = build.ceildiv(count, grain)
    affordable = build.select(build.compare("lt", work, 0), MOST_PARTS, build.floordiv(work, MIN_THREADED_WORK))
    parts = build.maximum(build.minimum(build.minimum(affordable, grains), MOST_PARTS), 1)
    split = kind.create((parts, work), types, (1,))

    def for_each_part(part: LoopBody) -> None:
        _split(build, split, lambda begin, end: build.repeat(begin, end, (), part))

    def run_grains(begin: Value, end: Value, starts: Sequence[Value]) -> Sequence[Value]:
        return run(build.mul(begin, grain), build.minimum(build.mul(end, grain), count), starts)

    return [*split.results, *in_parts(build, reductions, initial, grains, parts, run_grains, for_each_part)]


def _split(build: Scheduler, split: Op, body: Callable[[Value, Value], object]) -> Op:
    location, build.in_thread = build.location, True
    with build.inside(Block([i64, i64]), Kind.LOOP) as block:
        begin, end = block.arguments
        for bound in block.arguments:
            build._intervals[bound] = 0, build.interval(split.operands[0])[1]
        body(begin, end)
        build.insert(flow.Yield(()))
    for op in block.walk() if type(split) is mem.Attempt else ():
        if type(op) is checks.Point:  # No call goes on from an attempt.
            op.erase()
    build.location, build.in_thread = location, False
    return build.insert(split, block)
