"""Rough cycles on a current x86 core, for an iteration as scalars and for one in all lanes."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, casts, checks, floats, flow, ints
from burnish.dialects.buffers import Access, buffer_type
from burnish.dialects.core import PureCall, Select
from burnish.ir import Block, FloatType, Op, Value, i1, i64
from burnish.ir.interfaces import Pure
from burnish.loops.plans import Plan
from burnish.target import Target

INNER_TRIPS = 16  # What an inner loop is taken to run for.
DIVERGENCE = 1.6  # How much longer the slowest lane takes than the average one.
ADD_LATENCY = 3
CALL_COST = 40
DIVISION_COST = 12  # Of integers in a vector, which goes by way of floats.
MOVE_COST = 1.5  # Of taking an item out of its lane, and putting another back.
PIECING_COST = 1.5
MIN_WAIT = 5

Cost = tuple[float, float]  # Of one scalar iteration, and of one in all lanes.

# CPUs without masks piece these together on 64-bit lanes from several instructions.
_PIECED = (ints.Shr, ints.FloorDiv, ints.Min, ints.Max, ints.UnsignedCompare)
_LATENCIES: dict[type[Op], int] = {
    floats.Div: 14,
    floats.Sqrt: 18,
    floats.Elementary: 50,
    buffers.Load: 5,
    PureCall: CALL_COST,
}


def gain_inside(loop: flow.For, target: Target, gains: dict[flow.For, float]) -> float:
    """How much faster some inner loops would be in all, given what each gains from vectors inside it."""
    cycles = {op: Costs(Plan(loop), target, 1).of_region(op)[0] + 1 for op in gains}
    return sum(cycles.values()) / sum(cycles[op] / max(gain, 1) for op, gain in gains.items())


def recurrence(loop: flow.Loop, ends: Sequence[Value] = ()) -> float:
    """The cycles from one iteration's carried values to the next one's, or to some `ends` among those."""
    ready = dict.fromkeys(loop.carried, 0.0)

    def follow(block: Block) -> None:
        for op in block:
            sources = list(op.operands)
            if isinstance(op, flow.If):
                for region in op.regions:
                    follow(region.entry)
                    sources += region.entry.terminator.operands
            if waits := [ready[value] for value in sources if value in ready]:
                ready.update(dict.fromkeys(op.results, max(waits) + latency(op)))

    follow(loop.body)
    return max((ready.get(value, 0) for value in ends or loop.following), default=0)


def is_latency_bound(loop: flow.For) -> bool:
    """Whether a loop that stores its results would mostly wait for the one before."""
    if not loop.results or not any(isinstance(op, buffers.Store) for op in loop.body):
        return False
    work = sum(op.cost if isinstance(op, Pure) else 1 for op in loop.body.walk() if not op.name.startswith("index."))
    return recurrence(loop) >= max(MIN_WAIT, work / 3)


def latency(op: Op) -> float:
    if isinstance(op, ints.Division):
        return 3 * op.cost - 2
    is_slow = isinstance(op, floats.FloatOp | floats.Compare | ints.Mul | checks.CheckedMul)
    return _LATENCIES.get(type(op)) or (ADD_LATENCY if is_slow else 1)


class Costs:
    """With this many registers to each vector."""

    def __init__(self, plan: Plan, target: Target, registers: int) -> None:
        self.plan = plan
        self.target = target
        self.registers = registers

    def of_iteration(self, totals: list[Value]) -> Cost:
        plan = self.plan
        scalar, vector = self._block(plan.loop.body)
        chain = ADD_LATENCY * bool(plan.ordered or any(isinstance(value.type, FloatType) for value in totals))
        if any(each.kind in ("min", "max") for each in plan.reductions.values()):
            scalar = max(scalar, 2)  # A comparison and then a choice.
        if plan.ordered:
            lanes = plan.lanes * self.registers
            is_conditional = any(
                isinstance(plan.loop.following[each.index - 1].op, flow.If | Select) for each in plan.ordered
            )
            scalar = max(scalar, chain + 2 * is_conditional)  # A scalar total also waits for the choice.
            vector = max(vector + 0.6 * lanes * len(plan.ordered), lanes * chain)
        if joint := plan.recurrence:
            lanes, wait = plan.lanes * self.registers, recurrence(plan.loop, joint.ends)
            moves = len(joint.members) + len(plan.varying.intersection(joint.inputs))
            each = sum(self._op(op)[0] for op in joint.steps) + 0.6 * moves
            scalar, vector = max(scalar, wait), max(vector + lanes * each, lanes * wait)
        if plan.scans:
            scalar = max(scalar, recurrence(plan.loop))
            for scan in plan.scans.values():
                rounds = plan.lanes.bit_length() - 1
                vector += self.registers * (rounds * (2.5 if scan.rises is None else 1.5) + len(scan.steps) + 3)
        return max(scalar + (plan.loop is not plan.source), chain), max(vector, 1)

    def _block(self, block: Block) -> Cost:
        costs = [self.of_region(op) if op.regions else self._op(op) for op in block]
        return sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)

    def of_region(self, op: Op) -> Cost:
        arms = [self._block(region.entry) for region in op.regions]
        one, all_lanes = sum(cost[0] for cost in arms), sum(cost[1] for cost in arms)
        if isinstance(op, flow.Loop):
            chain, diverges = recurrence(op), op.go_on in self.plan.varying or op in self.plan.uneven
            slowest = DIVERGENCE ** (1 + 3 * self._tries_divisors(op)) * self.registers**0.3 if diverges else 1
            if diverges and not self.target.masks:  # Lanes that are done keep each value by a blend.
                all_lanes += self.registers * len(op.results) / 2
            return INNER_TRIPS * max(one, chain), INNER_TRIPS * max(all_lanes, 1.5 * chain + 3 * diverges) * slowest
        if any(isinstance(each, PureCall) for each in op.walk()):
            # What is called out of line is rare, even if the call costs less than the usual arm.
            calls = [any(isinstance(each, PureCall) for each in region.entry) for region in op.regions]
            return min(zip(calls, arms))[1]
        if (
            op.operands[0] in self.plan.varying
        ):  # One iteration takes one arm, but may guess wrong unless both are short.
            return one / 2 + 3 * (one > 4), all_lanes + self.registers
        return one / 2, all_lanes / 2

    def _tries_divisors(self, loop: flow.Loop) -> bool:
        """Whether all lanes go through the same divisors. When one of them is done then says nothing about the next."""
        shared = [value for value, first in zip(loop.carried, loop.initial) if first not in self.plan.varying]
        divisors = [op.rhs for op in loop.body.walk() if isinstance(op, ints.Division) and op.cost > 1]
        return any(each in shared or each not in self.plan.varying for each in divisors if each.constant is None)

    def _op(self, op: Op) -> Cost:
        plan = self.plan
        if op.name.startswith("index.") or not op.operands or isinstance(op, flow.Yield | flow.Continue):
            return 0, 0
        if isinstance(op, Access):
            one = 0.5 if isinstance(op, buffers.Load) else 1.0
        else:
            one = (op.cost if isinstance(op, Pure) else CALL_COST if isinstance(op, PureCall) else 1) / 2
        if isinstance(op, Access) and op.buffer in plan.private:
            return one, self.registers * one
        if plan.varying.isdisjoint(op.operands) or (op.results and op.results[0] in plan.steps):
            return one, one
        return one, self.registers * (self._access(op, one) if isinstance(op, Access) else self._arithmetic(op, one))

    def _access(self, op: Access, one: float) -> float:
        plan = self.plan
        if op in plan.contiguous:
            return one * buffer_type(op.buffer).parts + 2 * (op in plan.hopes) + (op in plan.packed)
        if op in plan.woven:
            stride, column = plan.woven[op]
            return one * (stride if column is None and op.results else 1) + stride / 2
        each = 0.25 if op in plan.linear and op not in plan.unsafe else 0.75
        if each < one and op.results and buffer_type(op.buffer).packing == buffers.STRIDED:
            each = 0.1  # No other loop would find these items side by side, and a load goes straight into its lane.
        return plan.lanes * (one + each + 0.5 * (op.accessed_type is i1 and not op.results))

    def _arithmetic(self, op: Op, one: float) -> float:
        if isinstance(op, ints.Division) and op.cost > 1:
            return DIVISION_COST
        if is_lane_by_lane(op, self.target):
            return self.plan.lanes * max(1.5 * one, one + MOVE_COST)
        if isinstance(op, floats.Div | floats.Sqrt):  # The divider is only half as wide as the other units.
            return 2 * one
        is_checked = isinstance(op, checks.CheckedArithmetic)
        if not self.target.masks and (is_checked or isinstance(op, _PIECED)) and op.operands[0].type is i64:
            return one + is_checked + PIECING_COST
        return one + is_checked


def is_lane_by_lane(op: Op, target: Target) -> bool:
    """Whether the hardware has no vector instruction for it. Those that have masks have most."""
    if isinstance(op, casts.IntToFloat | casts.UnsignedToFloat | casts.FloatToInt):
        return i64 in (op.value.type, op.result.type) and not target.masks
    is_product = type(op) is ints.Mul and op.result.type is i64 and op.rhs.constant is None
    return isinstance(op, PureCall) or ((is_product or isinstance(op, ints.BitCount)) and not target.masks)
