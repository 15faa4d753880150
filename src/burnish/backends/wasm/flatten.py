"""Turn the regions of a lowered function into blocks of its own CFG, whose entry then has no predecessor.

A counted loop is rotated: it tests once on the way in, and then at the bottom. A `thread.split` runs as one range.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends.expansions import Formula, Quotient
from burnish.dialects import flow, ints, mem
from burnish.dialects.cf import BranchOp, CondBranchOp
from burnish.ir import Block, Builder, FunctionDefinition, InvalidIR, Op, Value, i64


def flatten(function: FunctionDefinition) -> None:
    first = function.entry
    if any(first in block.successors for block in function.blocks):
        entry = function.body.append(Block(each.type for each in first.arguments))
        entry.insert(BranchOp(first, entry.arguments, location=first.terminator.location))
        function.blocks.insert(0, function.blocks.pop())
    for block in function.blocks:  # The list grows on the way. Going backwards moves each op only once.
        for op in reversed(block):
            if op.regions:
                _open(op, function)


def _open(op: Op, function: FunctionDefinition) -> None:
    after = function.body.append(Block(result.type for result in op.results))
    while following := op.next:
        following.detach()
        after.insert(following)
    entries = [region.entry for region in op.regions]
    for region in op.regions:
        for block in region.blocks:
            function.body.append(block)
    build = Formula(op)
    if isinstance(op, flow.Loop):
        _open_loop(op, build, after)
    else:
        if isinstance(op, flow.If):
            build.insert(CondBranchOp(op.condition_value, entries[0], (), entries[1], ()))
        elif type(op) is mem.Split:
            bounds = build.number(0, i64), op.count
            build.insert(CondBranchOp(build.compare("gt", op.count, 0), entries[0], bounds, after, ()))
        else:
            raise InvalidIR("has no form in WebAssembly", op)
        for region in op.regions:
            for block in region.blocks:
                if isinstance(block.last, flow.Yield):
                    _end(block, BranchOp(after, block.last.operands, location=op.location))
    op.regions = ()
    op.replace_with(after.arguments)


def _end(block: Block, branch: Op) -> None:
    block.terminator.erase()
    block.insert(branch)


def _open_loop(op: flow.Loop, build: Formula, after: Block) -> None:
    body, go_on, following = op.body, op.go_on, op.following
    if not isinstance(op, flow.For):
        build.insert(BranchOp(body, op.initial))
        _end(body, CondBranchOp(go_on, body, following, after, following, location=op.location))
        return
    end = _end_of(op, build)
    build.insert(CondBranchOp(build.compare("lt", op.start, op.stop), body, [op.start, *op.initial], after, op.initial))
    assert body.parent
    step = Builder(body.parent.append(Block()), None, op.location)
    index = step.value(ints.Add(op.index, step.constant(op.step, i64)))
    step.insert(CondBranchOp(step.value(ints.Compare("ne", index, end)), body, [index, *following], after, following))
    _end(body, CondBranchOp(go_on, step.block, (), after, following, location=op.location))


def _end_of(loop: flow.For, build: Formula) -> Value:
    """The first count that is not under `stop`, modulo 2**64. A test for equality with it cannot overflow."""
    start, stop, step = loop.start, loop.stop, loop.step
    spans: Sequence[Value] = [stop] if start.constant == 0 else ()
    if isinstance(stop.op, ints.Add) and start in stop.op.operands:
        spans = [stop.op.operands[1 - stop.op.operands.index(start)]]
    if step == 1 or any(_is_multiple(span, step) for span in spans):
        return stop
    span = build(ints.Sub, stop, start)
    if step.bit_count() == 1:
        return build(ints.Add, start, build(ints.And, build(ints.Add, span, step - 1), -step))
    trips = build(ints.Add, build(Quotient, build(ints.Sub, span, 1), step), 1)
    return build(ints.Add, start, build(ints.Mul, trips, step))


def _is_multiple(value: Value, step: int) -> bool:
    masks = [each.constant for each in value.op.operands] if isinstance(value.op, ints.And) else []
    return step.bit_count() == 1 and any(mask is not None and mask % step == 0 for mask in masks)
