"""Complete a trace, so that each loop that is not vectorized, or not threaded, has one decline that says why.

The scheduler passes over most loops without a word, because asking costs compile time. A report can afford to ask.
Loops are told apart by their place in the source: the several that one array statement becomes count as one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from burnish.dialects import checks, flow
from burnish.ir import FunctionDefinition, Location, Module, Op
from burnish.loops.lane_costs import choose_lanes
from burnish.loops.obstacles import carried_obstacle
from burnish.loops.threads import thread_obstacle
from burnish.loops.totals import exact_totals
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.trace import BackendOptimizationTrace, Obstacle, Reason

UNCOUNTED = Obstacle("uncounted", "the number of iterations is not known when the loop starts")
NO_THREADS = Obstacle("no-threads", "it could be shared out, but this backend has no threads")
NO_VECTORS = Obstacle("no-vectors", "this backend has no vectors")
TOO_LITTLE = Obstacle("little-work", "it is too short to pay for waking threads")
TOO_DEEP = Obstacle("nested", "it is inside other loops, and likely too short to pay for waking threads each time")


def account_for_loops(function: FunctionDefinition, context: PassContext) -> None:
    """`function` is as it was before it was scheduled, and the context's trace as it is afterwards."""
    places: dict[Location, list[flow.Loop]] = {}
    for op in function.walk():
        if isinstance(op, flow.Loop):
            places.setdefault(op.location, []).append(op)
    accesses, trace = Accesses(function, context), context.trace
    for keyword, lowering in (("vectorize", "simd"), ("parallelize", "threads")):
        done = {each.location for each in trace.fired if each.opt == keyword}
        stated = {each.location: each.obstacle for each in trace.declines if each.opt == keyword}
        trace.declines[:] = [each for each in trace.declines if each.opt != keyword or each.location not in places]
        for place, loops in places.items() if context.enabled(keyword) and context.enabled(lowering) else ():
            if place in done:
                continue
            ask = _not_in_lanes if keyword == "vectorize" else _not_on_threads
            obstacle = _done_nearby(keyword, loops, done) or stated.get(place) or ask(loops, accesses, context)
            obstacle = _behind(keyword, obstacle.code, loops[0], accesses, context) or obstacle
            if keyword == "parallelize" and not context.target.threads:
                is_free = obstacle in (TOO_LITTLE, TOO_DEEP) or getattr(loops[0], "independent", False)
                obstacle = NO_THREADS if is_free else obstacle
            context.declined(keyword, place, *obstacle)


def account_for_checks(module: Module, trace: BackendOptimizationTrace) -> None:
    """Withdraw what was said of an index whose check has since gone, or is in no loop."""
    checked = {op.location for each in module for op in each.walk() if isinstance(op, checks.WrapIndex) and _around(op)}
    trace.declines[:] = [each for each in trace.declines if each.code != "index-unknown" or each.location in checked]


def _around(op: Op) -> list[Op]:
    """The loops around an op, innermost first."""
    owner = op.parent_op
    return [] if owner is None else [*([owner] if isinstance(owner, flow.Loop) else []), *_around(owner)]


def _done_nearby(keyword: str, loops: Sequence[flow.Loop], done: set[Location]) -> Obstacle | None:
    """A nest has vectors, and threads, at one level only."""
    for outer in (each for loop in loops for each in _around(loop) if each.location in done):
        return Obstacle("outer-loop-chosen", Reason("the loop around it, on {0.line}, is chosen instead", outer))
    inside = (op for loop in loops for op in loop.body.walk() if isinstance(op, flow.Loop) and op.location in done)
    for inner in inside if keyword == "vectorize" else ():
        return Obstacle("inner-loop-chosen", Reason("the work inside it, as on {0.line}, is vectorized instead", inner))
    return None


def _behind(keyword: str, code: str, loop: flow.Loop, accesses: Accesses, context: PassContext) -> Obstacle | None:
    """What would still stand in the way of a user who took an obstacle's advice, or is the real cause of it."""
    if not (code in ("float-order", "carried-value") and isinstance(loop, flow.For)):
        return None
    if keyword == "parallelize":
        found = thread_obstacle(loop, accesses)
        if code == "carried-value":
            return found if found and found.code in ("early-exit", "container") else None
        return found or (TOO_DEEP if loop.is_innermost and _around(loop) else None)
    plan = choose_lanes(loop, accesses, replace(context, fastmath=True)) if code == "float-order" else None
    return plan if isinstance(plan, Obstacle) else None


def _not_in_lanes(loops: Sequence[flow.Loop], accesses: Accesses, context: PassContext) -> Obstacle:
    if not context.target.vector_bytes:
        return NO_VECTORS
    counted = [loop for loop in loops if isinstance(loop, flow.For)]
    if not counted:
        return UNCOUNTED
    plans = (choose_lanes(loop, accesses, context) for loop in reversed(counted) if loop.step == 1)
    obstacles = sorted((plan for plan in plans if isinstance(plan, Obstacle)), key=lambda each: each.code == "short")
    return obstacles[0] if obstacles else Obstacle("no-gain", "vectors would gain too little here")


def _not_on_threads(loops: Sequence[flow.Loop], accesses: Accesses, context: PassContext) -> Obstacle:
    loop = loops[0]
    if not isinstance(loop, flow.For):
        return UNCOUNTED
    if not loop.independent and None in exact_totals(loop, context.fastmath):
        return carried_obstacle(loop, context.fastmath)
    return thread_obstacle(loop, accesses) or (TOO_DEEP if _around(loop) else TOO_LITTLE)
