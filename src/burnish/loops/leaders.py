"""Carry what a loop reads at a remembered position, as `x[best]` in `if x[i] < x[best]: best = i`.

Each iteration would otherwise wait for the last choice, then check it and load from it. But the item is either the one
that it has just read there or the one that it has just read at `i`. With that carried too, this is a running minimum.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, checks, flow
from burnish.dialects.core import Select
from burnish.ir import Builder, FloatType, IntType, Op, Rewriter, Value, clone_op
from burnish.ir.interfaces import Pure
from burnish.loops.promotion import if_it_runs, is_unseen, unchanged
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext


def carry_items(loop: flow.For, position: Value, accesses: Accesses, context: PassContext) -> None:
    choice = loop.following[loop.carried.index(position)].op
    if not isinstance(choice, Select) or position not in (sides := choice.operands[1:]):
        return
    twins = _twins(loop, position, sides[sides[0] is position], accesses)
    steps = [value.op for value in twins if value.op]
    loads = [op for op in steps if isinstance(op, buffers.Load)]
    if not loads or unchanged(loop, loads, accesses) != loads or not _can_go_first(loop, steps):
        return
    if not twins.keys().isdisjoint(twins.values()):  # The rival follows from the position.
        return
    context.fired("promote", loads[0], "remembered-item")
    read = [op.result for op in steps if not set(steps).issuperset(op.result.users)]

    def at_first(build: Builder) -> list[Value]:
        mapping = {position: loop.initial[loop.carried.index(position)]}
        for op in steps:
            build.insert(clone_op(op, mapping))
        return [mapping[value] for value in read]

    for value, first in zip(read, if_it_runs(loop, loop.location, at_first)):
        value.replace_uses(carried := loop.carry(first))
        cases = (carried if side is position else twins[value] for side in sides)
        loop.continue_with(carried, Rewriter(loop.body.terminator).value(Select(choice.condition, *cases)))
    for op in reversed(steps):
        op.erase()


def _twins(loop: flow.For, position: Value, rival: Value, accesses: Accesses) -> dict[Value, Value]:
    """What every iteration works out from the position alone, each with the like that it works out from the rival."""
    ops = [op for op in loop.body if len(op.results) == 1 and isinstance(op, Pure | buffers.Load | checks.WrapIndex)]
    made = {op.key(): op.result for op in ops}
    twins = {position: rival}
    for op in ops:
        inputs = [each for each in op.operands if loop.defines(each)]
        if not (inputs and all(each in twins for each in inputs) and isinstance(op.result.type, IntType | FloatType)):
            continue
        operands = [twins.get(each, each) for each in op.operands]
        if twin := made.get((type(op), op.attrs, *operands, op.result.type)):
            twins[op.result] = twin
        elif isinstance(op, checks.WrapIndex):
            index, extent = map(accesses.prover.affine, operands)
            if accesses.prover.proves(index) and accesses.prover.proves(extent - index - 1):
                twins[op.result] = operands[0]
    return twins


def _can_go_first(loop: flow.For, steps: Sequence[Op]) -> bool:
    """Whether nothing that could be seen, or that keeps them in range, comes before any of them."""
    last = next(op for op in reversed(steps) if not isinstance(op, Pure))
    ops = loop.body.walk()
    return all(op in steps or is_unseen(op) for op in ops[: ops.index(last)])
