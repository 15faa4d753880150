"""How many lanes a loop should have, and whether they would pay."""

from __future__ import annotations

import math

from burnish.dialects import buffers, casts, floats, flow
from burnish.dialects.buffers import Access, buffer_type
from burnish.dialects.core import Select
from burnish.ir import FloatType, Op, Value, i64
from burnish.loops import obstacles
from burnish.loops.cycles import ADD_LATENCY, Costs, is_lane_by_lane
from burnish.loops.dependence import memory_dependence
from burnish.loops.lanes import plan_lanes
from burnish.loops.plans import Plan
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.target import Target
from burnish.trace import Obstacle

FEW_TRIPS = 32
MIN_GAIN = 1.25
MIN_SKIMMED_GAIN = 2  # Some vectors are run again as scalars.
MAX_INTERLEAVED_OPS, MAX_INTERLEAVED_FUNCTIONS = 160, 8
MAX_QUADRUPLED_OPS = 40
MAX_REMAINDER = 4  # With more lanes than this, the last iterations are worth a vector of their own.
MAX_VISITED_LANES = 64
MAX_SEPARATE_LANES = 16  # That each have an address, or a number of steps, of their own. More would gain nothing.
LIGHT = 4  # A scalar iteration that costs less is issued all at once, in about half the time.
MIN_MASKED_COST = 16  # Of a vector of iterations in which working out a mask goes unnoticed.
STALL = 24
CHAINS = 4  # So many totals keep the adders busy as they are.

SHORT = Obstacle("short", "it has fewer iterations than a vector has lanes")


def choose_lanes(loop: flow.For, accesses: Accesses, context: PassContext, may_sketch: bool = True) -> Plan | Obstacle:
    most = _most_trips(loop, accesses)
    if most < 2:
        return SHORT
    plan = Plan(loop)
    obstacle = plan_lanes(plan, accesses, context) or _weigh(plan, most, accesses, context)
    if may_sketch and _may_have_usual_way(plan, obstacle):
        from burnish.loops.sketches import is_worth_skimming, sketches_of

        for sketch in sketches_of(plan):
            if sketch.skims and not context.enabled("skim"):
                break
            if found := plan_lanes(sketch, accesses, context):
                obstacle = obstacle if sketch.skims else found  # The way out is not what stands in the way.
                continue
            is_wanted = not sketch.skims or is_worth_skimming(sketch, accesses, context.target.masks)
            if is_wanted and not _weigh(sketch, most, accesses, context) and (obstacle or sketch.gain > plan.gain):
                return sketch
    return obstacle or plan


def _may_have_usual_way(plan: Plan, obstacle: Obstacle | None) -> bool:
    """Whether a sketch is worth trying. A running extreme seldom changes, and a test for that beats a scan."""
    loop = plan.loop
    if obstacle is None:
        return bool(plan.scans) and not any(isinstance(op, buffers.Store) for op in loop.body)
    has_choice = loop.may_leave_early or any(isinstance(op, flow.If | Select) for op in loop.body)
    return has_choice and obstacle is not SHORT and not (loop.independent and obstacle.code == "no-gain")


def _most_trips(loop: flow.For, accesses: Accesses) -> float:
    """A bound, to the next power of two. Most loops have none, which one proof shows."""
    spare, most = accesses.prover.difference(loop.start, loop.stop), math.inf
    for bound in (2**power - 1 for power in range(8, 0, -1)):
        if not accesses.prover.proves(spare + bound):
            break
        most = bound
    return most


def _weigh(plan: Plan, most: float, accesses: Accesses, context: PassContext) -> Obstacle | None:
    """Settle the plan's lanes, its gain and what becomes of the last iterations."""
    loop, target, ops = plan.loop, context.target, plan.loop.body.walk()
    totals = [value for value, reduction in plan.reductions.items() if reduction.kind != "set"]
    totals += [contest.best for contest in plan.contests]
    widest = _widest(plan, ops, totals, accesses)
    piecemeal = [op for op in ops if isinstance(op, Access) and plan.is_piecemeal(op)]
    lanes = target.vector_bytes * 8 // widest
    if piecemeal or any(isinstance(op, flow.Loop) and op.go_on in plan.varying for op in ops):
        lanes = min(lanes, MAX_SEPARATE_LANES)
    plan.lanes = lanes

    scalar, vector = Costs(plan, target, 1).of_iteration(totals)
    if piecemeal and scalar < LIGHT and not loop.results:
        scalar /= 2
    count = accesses.prover.difference(loop.stop, loop.start)
    filled = lanes if count.terms or count.constant <= lanes else count.constant / math.ceil(count.constant / lanes)
    plan.gain = scalar * filled / vector
    if plan.ordered and plan.gain < MIN_GAIN * (1 + any(op not in plan.linear for op in piecemeal)):
        return obstacles.carried_obstacle(loop, context.fastmath)
    if plan.gain < (MIN_SKIMMED_GAIN if plan.skims else MIN_GAIN):
        return obstacles.no_gain(plan, [op for op in ops if is_lane_by_lane(op, target)])
    if most < lanes:
        return SHORT

    # From here on, the gain only decides between this loop and others of its nest.
    fewest, trips = accesses.prover.bounds(count)
    if totals and (trips <= FEW_TRIPS or (loop.parent_op and not loop.independent)):
        # The lanes' totals have to be combined, and that is then much of the work. Contests are the slowest to settle.
        trips = max(min(trips, 2 * FEW_TRIPS), fewest)
        merging = ADD_LATENCY * lanes.bit_length() * (1 + 4 * len(plan.contests))
        plan.gain = scalar * trips / (vector * math.ceil(trips / lanes) + merging)
    registers = _registers(plan, ops, target, totals, widest)
    while registers > 1 and most < registers * lanes:
        registers //= 2
    if registers > 1 and _has_inner_chain(ops):
        plan.gain *= 2 * vector / Costs(plan, target, 2).of_iteration(totals)[1]
    plan.gain /= 2 if plan.skims else 1
    plan.lanes = min(lanes * registers, MAX_VISITED_LANES) if plan.visits else lanes * registers

    if target.masks and _can_mask_tail(plan, ops, vector):
        masks = 1 + sum(_needs_own_mask(op, plan) for op in ops if isinstance(op, Access))
        plan.tail_apart = vector < MIN_MASKED_COST * masks
        plan.masks_tail = _tail_cost(plan, ops, vector) < scalar * plan.lanes / 2
    may_repeat = plan.may_repeat and plan.lanes > MAX_REMAINDER and not plan.masks_tail
    plan.may_repeat = may_repeat and not memory_dependence(loop, accesses)
    return None


def _widest(plan: Plan, ops: list[Op], totals: list[Value], accesses: Accesses) -> int:
    """The bits of a lane."""
    data = [*totals, *plan.scans, *(value for op in ops for value in _data_of(op, plan))]
    widest = max((max(value.type.scalar.bits, 8) for value in data), default=64)
    if not any(_extends_an_item(op, plan) for op in ops):
        return widest
    from burnish.loops.narrowing import plan_narrowing

    return max(widest, min(plan_narrowing(plan, ops, accesses.prover), 32))


def _extends_an_item(op: Op, plan: Plan) -> bool:
    return isinstance(op, casts.SignExtend | casts.ZeroExtend) and op.result.type is i64 and op.result in plan.varying


def _data_of(op: Op, plan: Plan) -> list[Value]:
    """The values that set the width of a lane. Index arithmetic does not, since it mostly stays scalar."""
    if isinstance(op, buffers.Store):
        return [op.value]
    loaded = isinstance(op, buffers.Load)
    return [value for value in op.results if value in plan.varying and (loaded or isinstance(value.type, FloatType))]


def _can_mask_tail(plan: Plan, ops: list[Op], cost: float) -> bool:
    loop = plan.loop
    if (
        plan.contests or plan.source.may_leave_early
    ) and plan.source.parent_op:  # A short loop is better off as scalars.
        return False
    for value in plan.previous:  # Which lane is the last is known only at run time.
        at = value.index - 1
        if loop.following[at] in plan.varying and value not in plan.inputs and plan.source.results[at].users:
            return False
    piecemeal = [op for op in ops if isinstance(op, Access) and plan.is_piecemeal(op)]
    if any(op not in plan.linear and not op.results for op in piecemeal):
        return False
    # Each lane's place has to be kept from running past the end, which only an inner loop makes up for.
    return not piecemeal or cost > 6 * plan.lanes


def _needs_own_mask(op: Access, plan: Plan) -> bool:
    if op in plan.contiguous:
        return buffer_type(op.buffer).parts > 1 or plan.contiguous[op][1] < 0
    return op in plan.woven and not plan.woven[op].column


def _tail_cost(plan: Plan, ops: list[Op], vector: float) -> float:
    """What speaks against a masked last vector, in cycles.

    A load that meets a recent masked store, even in other lanes, waits for it. Rows that are updated in place do so.
    An ordered total takes as long for lanes that are switched off. Both show in an inner loop, which may be short.
    """
    loaded = {op.buffer for op in ops if isinstance(op, buffers.Load)}
    in_place = any(isinstance(op, buffers.Store) and op.buffer in loaded for op in ops)
    is_users_row = plan.source.parent_op is not None and not plan.loop.independent
    if is_users_row and (in_place or plan.ordered) and not any(isinstance(op, flow.Loop) for op in ops):
        return 2 * STALL * in_place + 1.5 * vector * bool(plan.ordered)
    has_scalar_loop = plan.may_fail or bool(plan.stretches)  # One more copy of the body has to earn its compile time.
    return STALL * (has_scalar_loop and plan.tail_apart)


def _has_inner_chain(ops: list[Op]) -> bool:
    """Whether there is an inner loop whose steps must wait for each other."""
    return any(isinstance(op, flow.Loop) and op.results and not getattr(op, "independent", False) for op in ops)


def _registers(plan: Plan, ops: list[Op], target: Target, totals: list[Value], widest: int) -> int:
    """How many vectors at once would fill time that one leaves idle, at a size that is still quick to compile."""
    loop, most = plan.loop, 4 if len(ops) <= MAX_QUADRUPLED_OPS and target.vector_registers > 16 else 2
    if len(ops) > MAX_INTERLEAVED_OPS:
        return 1
    if functions := sum(isinstance(op, floats.Elementary) for op in ops):
        is_outermost = not isinstance(loop.parent_op, flow.Loop)  # An inner loop may be too short for more lanes.
        return 1 + (functions <= (MAX_INTERLEAVED_FUNCTIONS if widest == 64 else is_outermost))
    if plan.visits:  # Leaving the loop over the lanes is a branch that is often guessed wrong.
        return most
    if _has_inner_chain(ops):
        best, least = 1, Costs(plan, target, 1).of_iteration(totals)[1]
        for registers in (2, 4)[: most // 2 if target.masks else 1]:
            cost = Costs(plan, target, registers).of_iteration(totals)[1] / registers
            best, least = (registers, cost) if cost < 0.8 * least else (best, least)
        return best
    is_plain = not any(isinstance(op, Access) and plan.is_piecemeal(op) for op in ops)
    if is_plain and any(isinstance(op, flow.For) and not op.results for op in ops):
        return most if target.masks else 1  # The inner loop strides across rows, so take more of each while there.
    is_widened = any(
        4 * op.accessed_type.scalar.bits <= widest for op in plan.woven
    )  # Shuffles of half the width cost as much.
    return 1 + (is_plain and (0 < len(totals) < CHAINS or is_widened or loop is not plan.source))
