"""How many lanes a loop should have, and whether they would pay. Costs are rough cycles on a current x86 core."""

from __future__ import annotations

from burnish.dialects import buffers, casts, checks, floats, flow, ints
from burnish.dialects.buffers import Access, buffer_type
from burnish.dialects.core import PureCall
from burnish.ir import Block, FloatType, Op, Value, i64
from burnish.ir.interfaces import Pure
from burnish.loops import obstacles
from burnish.loops.dependence import memory_dependence
from burnish.loops.lanes import Plan, plan_lanes
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.trace import Obstacle

INNER_TRIPS = 16  # What an inner loop is taken to run for.
DIVERGENCE = 1.6  # How much longer the slowest lane takes than the average one.
MIN_GAIN = 1.25
ADD_LATENCY = 3
CALL_COST = 40
DIVISION_COST = 12  # Of integers in a vector, which goes by way of floats.
MAX_INTERLEAVED_OPS, MAX_INTERLEAVED_FUNCTIONS = 160, 8
MAX_REMAINDER = 4  # With more lanes than this, the last iterations are worth a vector of their own.

SHORT = Obstacle("short", "it has fewer iterations than a vector has lanes")

Cost = tuple[float, float]  # Of one scalar iteration, and of one in all lanes.


def choose_lanes(loop: flow.For, accesses: Accesses, context: PassContext) -> Plan | Obstacle:
    def is_under(count: int) -> bool:
        return accesses.prover.proves(accesses.prover.difference(loop.start, loop.stop) + count - 1)

    plan = SHORT if is_under(2) else plan_lanes(loop, accesses, context)
    if isinstance(plan, Obstacle):
        return plan
    ops = loop.body.walk()
    totals = [value for value, reduction in plan.reductions.items() if reduction.kind != "set"]
    totals += [contest.best for contest in plan.contests]
    data = [*totals, *(value for op in ops for value in _data_of(op, plan))]
    widest = max((max(value.type.scalar.bits, 8) for value in data), default=64)
    plan.lanes = context.target.vector_bytes * 8 // widest

    scalar, vector = _block_cost(loop.body, plan)
    chain = ADD_LATENCY * bool(plan.ordered or any(isinstance(value.type, FloatType) for value in totals))
    plan.gain = max(scalar, chain) * plan.lanes / max(vector, chain * plan.lanes * bool(plan.ordered), 1)
    if plan.gain < MIN_GAIN and plan.ordered:
        return obstacles.carried_obstacle(loop, context.fastmath)
    if plan.gain < MIN_GAIN:
        return obstacles.no_gain(plan, [op for op in ops if _is_lane_by_lane(op)])
    if is_under(plan.lanes):
        return SHORT
    if _waits_on_latency(plan, ops, bool(totals), widest) and not is_under(2 * plan.lanes):
        plan.lanes *= 2
    plan.may_repeat = plan.may_repeat and plan.lanes > MAX_REMAINDER and not memory_dependence(loop, accesses)
    return plan


def _data_of(op: Op, plan: Plan) -> list[Value]:
    """The values that set the width of a lane. Index arithmetic does not, since it mostly stays scalar."""
    if isinstance(op, buffers.Store):
        return [op.value]
    loaded = isinstance(op, buffers.Load)
    return [value for value in op.results if value in plan.varying and (loaded or isinstance(value.type, FloatType))]


def _waits_on_latency(plan: Plan, ops: list[Op], has_totals: bool, widest: int) -> bool:
    """Whether two vectors at once would fill time that one leaves idle, at a size that is still quick to compile."""
    if len(ops) > MAX_INTERLEAVED_OPS:
        return False
    if functions := sum(isinstance(op, floats.Elementary) for op in ops):
        is_outermost = not isinstance(plan.loop.parent_op, flow.Loop)  # An inner loop may be too short for more lanes.
        return functions <= (MAX_INTERLEAVED_FUNCTIONS if widest == 64 else is_outermost)
    if not plan.loop.independent and any(isinstance(op, flow.Loop) and op.results for op in ops):
        return True
    moving = (op for op in ops if isinstance(op, Access) and plan.varying.intersection(op.subscripts))
    return has_totals and all(op in plan.contiguous for op in moving)


def _block_cost(block: Block, plan: Plan) -> Cost:
    costs = [_region_cost(op, plan) if op.regions else _op_cost(op, plan) for op in block]
    return sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)


def _region_cost(op: Op, plan: Plan) -> Cost:
    arms = [_block_cost(region.entry, plan) for region in op.regions]
    one, all_lanes = sum(cost[0] for cost in arms), sum(cost[1] for cost in arms)
    if isinstance(op, flow.Loop):
        chain = ADD_LATENCY * any(isinstance(value.type, FloatType) for value in op.results)
        slowest = DIVERGENCE if op.go_on in plan.varying else 1
        return INNER_TRIPS * max(one, chain), INNER_TRIPS * max(all_lanes, chain) * slowest
    if any(isinstance(each, PureCall) for each in op.walk()):
        # What is called out of line is rare, even if the call costs less than the usual arm.
        calls = [any(isinstance(each, PureCall) for each in region.entry) for region in op.regions]
        return min(zip(calls, arms))[1]
    if op.operands[0] in plan.varying:  # One iteration takes one arm, but may guess wrong unless both are short.
        return one / 2 + 3 * (one > 4), all_lanes + 2
    return one / 2, all_lanes / 2


def _op_cost(op: Op, plan: Plan) -> Cost:
    if isinstance(op, Access):
        one = 0.5 if isinstance(op, buffers.Load) else 1.0
        if not plan.varying.intersection(op.subscripts):
            return one, one
        if op in plan.contiguous:
            return one, one * buffer_type(op.buffer).parts
        return one, plan.lanes * (one + (0.25 if op in plan.linear and op not in plan.unsafe else 0.75))
    if op.name.startswith("index.") or not op.operands:
        return 0, 0
    one = (op.cost if isinstance(op, Pure) else CALL_COST if isinstance(op, PureCall) else 1) / 2
    if isinstance(op, ints.Division) and op.cost > 1 and plan.varying.intersection(op.operands):
        return one, DIVISION_COST
    if _is_lane_by_lane(op) and plan.varying.intersection(op.operands):
        return one, one * plan.lanes * 1.5
    return one, one + 2.5 * isinstance(op, checks.CheckedArithmetic)


def _is_lane_by_lane(op: Op) -> bool:
    """Whether common hardware has no vector instruction for it."""
    if isinstance(op, casts.IntToFloat | casts.UnsignedToFloat | casts.FloatToInt):
        return i64 in (op.value.type, op.result.type)
    return isinstance(op, PureCall | ints.BitCount) or (
        type(op) is ints.Mul and op.result.type is i64 and op.rhs.constant is None
    )
