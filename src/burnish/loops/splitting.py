"""Hand the outermost loop whose iterations are independent to threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from burnish.dialects import flow, mem
from burnish.ir import Block, Op, Value, i1, i64
from burnish.loops.obstacles import carried_obstacle
from burnish.loops.reductions import Reduction, reduction_of
from burnish.loops.threads import thread_obstacle, work_of
from burnish.loops.totals import MOST_PARTS, in_parts
from burnish.loops.undoing import visible_targets, with_undo
from burnish.passes.rebuilder import LoopBody
from burnish.passes.simplifier import Kind

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler

MIN_THREADED_WORK = 10_000
MAX_UNTHREADED = 64  # Iterations of a loop with none inside.


def threaded(
    build: Scheduler, loop: flow.For, start: Value, stop: Value, initial: Sequence[Value]
) -> Sequence[Value] | None:
    context = build.context
    if build.in_thread or build.in_remainder or not (context.target.threads and context.enabled("parallelize")):
        return None
    has_inner_loop = any(isinstance(op, flow.Loop) for op in loop.body.walk())
    if build.sequential_depth >= 2 + has_inner_loop:
        return None  # So deep in other loops it is almost surely short, and asking would cost more than it gains.
    if not has_inner_loop and build.proves(build.difference(start, stop) + MAX_UNTHREADED):
        return None
    if loop.independent and initial:
        return None  # A reduction that has been cut into parts already, as far as that pays.
    reductions = [found for value in loop.carried if (found := reduction_of(loop, value, context.fastmath))]
    is_bound = len(reductions) < len(initial)
    obstacle = carried_obstacle(loop, context.fastmath) if is_bound else thread_obstacle(loop, build.accesses)
    may_undo = obstacle and obstacle.code == "may-raise" and loop.independent
    targets = visible_targets(loop, build.accesses) if may_undo else None
    if obstacle and not targets:
        build.decline("parallelize", loop, obstacle)
        return None
    work, count = work_of(build, loop, build.accesses), build.maximum(build.sub(stop, start), 0)
    if build.interval(work)[1] < MIN_THREADED_WORK or (initial and not has_inner_loop and build.sequential_depth):
        return None
    context.fired("parallelize", loop, "reduction" if initial else "independent-iterations")
    if initial:
        return _reduce_in_parts(build, loop, start, count, work, initial, reductions)
    plan = build.chosen_plan(loop)
    grain = 4 * plan.lanes if plan and not has_inner_loop else plan.lanes if plan else 1

    def run(begin: Value, end: Value) -> Sequence[Value]:
        return build.on_one_thread(loop, build.add(start, begin), build.add(start, end), ())

    if not targets:
        return _split(build, mem.Split(count, work, grain), run).results

    def attempt() -> Value:
        return _split(build, mem.Attempt(count, work, grain, types=[i1]), run).result

    done = with_undo(build, build.mapped(targets), work, MIN_THREADED_WORK, attempt)
    build.in_thread = True  # What is too little for threads as a whole has no part that needs them.
    build.choose(done, tuple, lambda: run(build.constant(0), count))
    build.in_thread = False
    return ()


def _split(build: Scheduler, split: mem.Split, body: Callable[[Value, Value], object]) -> Op:
    location, build.in_thread = build.location, True
    with build.inside(Block([i64, i64]), Kind.LOOP) as block:
        begin, end = block.arguments
        for bound in block.arguments:
            build._intervals[bound] = 0, build.interval(split.count)[1]
        body(begin, end)
        build.insert(flow.Yield(()))
    build.location, build.in_thread = location, False
    return build.insert(split, block)


def _reduce_in_parts(
    build: Scheduler,
    loop: flow.For,
    start: Value,
    count: Value,
    work: Value,
    initial: Sequence[Value],
    kinds: Sequence[Reduction],
) -> Sequence[Value]:
    parts = build.maximum(build.minimum(build.minimum(build.floordiv(work, MIN_THREADED_WORK), count), MOST_PARTS), 1)

    def run(begin: Value, end: Value, starts: Sequence[Value]) -> Sequence[Value]:
        return build.on_one_thread(loop, build.add(start, begin), build.add(start, end), starts)

    def for_each_part(part: LoopBody) -> None:
        _split(build, mem.Split(parts, work, 1), lambda begin, end: build.repeat(begin, end, (), part))

    return in_parts(build, kinds, initial, count, parts, run, for_each_part)
