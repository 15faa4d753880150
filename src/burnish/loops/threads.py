"""Decide whether a loop's iterations can go to several threads, and estimate how long they would take on one."""

from __future__ import annotations

from burnish.dialects import buffers, flow, host, ints
from burnish.dialects.core import Call, PureCall
from burnish.ir import Block, Op, Value
from burnish.ir.interfaces import Checks, Pure
from burnish.loops import obstacles
from burnish.loops.dependence import memory_dependence
from burnish.loops.lane_costs import CALL_COST
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.rebuilder import Rebuilder
from burnish.trace import Obstacle

UNKNOWN_TRIPS = 16
OPS_PER_CYCLE = 4  # With vectors more, and with cache misses fewer.


def thread_obstacle(loop: flow.For, accesses: Accesses) -> Obstacle | None:
    if loop.go_on.constant != 1:
        return obstacles.early_exit(loop)
    ops = loop.body.walk()
    for op in ops:
        if isinstance(op, host.HostCall) or type(op) is Call:
            return obstacles.not_arithmetic(op)
    if obstacle := memory_dependence(loop, accesses):
        return obstacle
    raising = next((op for op in ops if isinstance(op, Checks)), None)
    visible = next((op for op in ops if isinstance(op, buffers.Store) and accesses.is_visible(op.buffer)), None)
    if raising and visible:
        return obstacles.raises_after_store("may-raise", raising, visible)
    return None


def work_of(build: Rebuilder, loop: flow.For, accesses: Accesses) -> Value:
    """Roughly the cycles that the loop takes. It is built before the loop, from what is known there."""

    def times(a: Value, b: Value) -> Value:
        return build.apply(ints.Mul, a, b)

    def trips(inner: Op) -> Value:
        count = accesses.prover.difference(inner.stop, inner.start) if isinstance(inner, flow.For) else None
        count = count and _typical(count, loop, accesses)
        if count is None or not isinstance(inner, flow.For):
            return build.constant(UNKNOWN_TRIPS)
        total = ZERO + count.constant
        for atom, scale in count.terms.items():
            total = total.plus(build.affine(build.mapping[atom]), scale)
        return build.floordiv(build.maximum(build.index(total), inner.step), inner.step)

    def cost(block: Block) -> Value:
        plain, nested = 0, build.constant(0)
        for op in block:
            plain += op.cost if isinstance(op, Pure) else CALL_COST if isinstance(op, PureCall | buffers.Alloc) else 1
            for region in op.regions:
                inner = cost(region.entry)
                nested = build.apply(ints.Add, nested, times(inner, trips(op)) if isinstance(op, flow.Loop) else inner)
        return build.apply(ints.Add, nested, build.constant(plain))

    return build.floordiv(times(cost(loop.body), trips(loop)), OPS_PER_CYCLE)


def _typical(count: Affine, loop: flow.For, accesses: Accesses) -> Affine | None:
    """A trip count in terms of what is known outside the loop: the most that it can be, if that is known."""
    for atom in count.terms:
        if isinstance(atom.op, ints.Min) and loop.defines(atom):  # The end of a tile, or of the last one.
            for case in atom.op.operands:
                found = count.substitute(atom, accesses.prover.affine(case))
                if not any(map(loop.defines, found.terms)):
                    return found
    most = accesses.prover.extreme(count, loop.defines, lowest=False)
    return None if most is None or most.constant > 2**20 else most
