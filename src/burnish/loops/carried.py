"""Sort a loop's carried values by what lets each of them run in lanes."""

from __future__ import annotations

from burnish.dialects import buffers, checks, floats, flow, ints
from burnish.dialects.checks import real_users
from burnish.dialects.core import Select
from burnish.ir import FloatType, IntType, Op, Value, i64
from burnish.ir.interfaces import Pure
from burnish.loops.plans import Plan
from burnish.loops.reductions import Reduction, chain_of, contest_for, origin_of, reduction_of

MAX_STEP = 2**32
COSTLY_BODY = 20


def sort_carried(plan: Plan, reassociate: bool) -> list[Value]:
    """Fill in the plan's carried values and its order. Gives those that tie each iteration to the one before."""
    loop, bound = plan.loop, []
    plan.contests = [contest for carried in loop.carried if (contest := contest_for(loop, carried))]
    members = [member for contest in plan.contests for member in contest.members]
    for carried, following in zip(loop.carried, loop.following):
        if carried in members or following is carried:
            continue
        is_read = bool(real_users(carried))
        if is_read and (kind := reduction_of(loop, carried, reassociate)):
            plan.reductions[carried] = kind
        elif is_read and (kind := _ordered_total(loop, carried)):
            plan.ordered[carried] = kind
        elif step := constant_step(carried, following):
            plan.inductions.append(carried)
            plan.steps[carried] = step
        elif isinstance(carried.type, IntType | FloatType):
            plan.previous.append(carried)
        else:
            bound.append(carried)
    for value in plan.previous:
        if _may_be_a_scan(value, loop.following[value.index - 1]):
            from burnish.loops.scans import scan_for

            if (scan := scan_for(loop, value)) and all(map(_can_run_early, scan.steps)):
                plan.scans[value] = scan
    tied = _settle_order(plan)
    if tied and not bound and _is_costly(plan):
        from burnish.loops.recurrences import recurrence_of

        plan.scans = {value: scan for value, scan in plan.scans.items() if value not in tied}
        plan.recurrence = recurrence_of(loop, tied, [*plan.scans])
        tied = tied if not plan.recurrence or _settle_order(plan) else []
    return bound + tied


def _settle_order(plan: Plan) -> list[Value]:
    """Gives the `previous` values that cannot be known before they are read."""
    body, early = plan.loop.body, dict[Op | Value, None]()
    tied = [value for value in plan.previous if real_users(value) and not _bring_forward(plan, value, early, ())]
    plan.order = [*early, *(op for op in body if op not in early and op is not body.last)]
    return tied


def _is_costly(plan: Plan) -> bool:
    """Whether there may be enough beside a recurrence for vectors to gain on."""
    loop = plan.loop
    cost = sum(op.cost for op in loop.body if isinstance(op, Pure))
    return cost >= COSTLY_BODY and loop is plan.source and loop.is_innermost


def _ordered_total(loop: flow.For, carried: Value) -> Reduction | None:
    """A float sum or product to which an iteration brings one item at most."""
    kind = reduction_of(loop, carried, True) if isinstance(carried.type, FloatType) else None
    chain = kind and chain_of(loop, carried)
    if not (kind and chain) or any(isinstance(origin_of(value)[0], flow.Loop) for value in chain - {carried}):
        return None
    steps = {value.op for value in chain if value.op and not isinstance(value.op, flow.If | Select)}
    earlier = [operand for step in steps for operand in step.operands if operand in chain]
    for value in earlier:
        if value.op in steps:
            return None
        if value is not carried:
            op, merged = origin_of(value)
            earlier += [each for each in merged or op.operands if each in chain and each not in earlier]
    return kind if kind.kind in ("sum", "prod") and all(isinstance(op, floats.FloatBinary) for op in steps) else None


def constant_step(carried: Value, following: Value) -> int | None:
    op = following.op
    if carried.type is not i64 or op is None or len(op.operands) != 2:
        return None
    adds = isinstance(op, ints.Add | checks.CheckedAdd)
    a, b = op.operands[:: -1 if adds and op.operands[1] is carried else 1]
    if not (adds or isinstance(op, ints.Sub | checks.CheckedSub)) or a is not carried or b.constant is None:
        return None
    return (b.constant if adds else -b.constant) if abs(b.constant) < MAX_STEP else None


def _bring_forward(plan: Plan, value: Value, early: dict[Op | Value, None], waiting: tuple[Value, ...]) -> bool:
    """Put a value, and all that it needs, at the start of the body. A carried one needs its own next value."""
    loop, op = plan.loop, value.op
    if (op or value) in early or value.defining_block is not loop.body:
        return True
    if value in waiting or len(waiting) > 50:
        return False
    if op is None:
        if value not in plan.previous:
            return True
        joint = plan.recurrence if plan.recurrence and value in plan.recurrence.members else None
        scan = joint or plan.scans.get(value)
        needed = scan.inputs if scan else [loop.following[loop.carried.index(value)]]
    elif _can_run_early(op):
        needed = [each for inner in op.walk() for each in inner.operands if not op.defines(each)]
    else:
        return False
    if not all(_bring_forward(plan, each, early, (*waiting, value)) for each in needed):
        return False
    early[op or value] = None
    return True


def _may_be_a_scan(carried: Value, following: Value) -> bool:
    return bool(real_users(carried)) and isinstance(following.op, ints.IntBinary | Select | flow.If)


def _only_reads(op: Op) -> bool:
    return all(isinstance(each, Pure | buffers.Load | flow.If | flow.Yield) for each in op.walk())


def _can_run_early(op: Op) -> bool:
    """A load must not overtake a store, or a check that keeps it in range."""
    if isinstance(op, Pure):
        return True
    earlier: Op | None = op
    while earlier and (_only_reads(earlier) or (earlier is not op and isinstance(earlier, checks.Point))):
        earlier = earlier.prev
    return earlier is None
