"""Make a store over the whole of a temporary into a new value, so that `t = a * b; t += c` fuses like `a * b + c`."""

from __future__ import annotations

from burnish.dialects import arrays, buffers, flow
from burnish.ir import Block, Builder, Op, Value, i64
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover


def rename_overwritten(block: Block, prover: Prover, context: PassContext) -> None:
    values: set[Value] = set()  # Buffers made in this block that have so far only been read.
    for op in block:
        for region in () if isinstance(op, arrays.Nest) else op.regions:
            rename_overwritten(region.entry, prover, context)
        if isinstance(op, arrays.Each) and (stores := _whole_stores(op, values, prover)):
            context.fired("fuse", op, "overwritten-temporary")
            op = _as_map(op, stores)
        for inner in op.walk() if values else ():
            if not isinstance(inner, buffers.Load):
                values.difference_update(inner.operands)
        if isinstance(op, arrays.Map | buffers.Alloc):
            values.add(op.result)


def _whole_stores(each: arrays.Each, values: set[Value], prover: Prover) -> list[buffers.Store] | None:
    stores = [op for op in each.body.walk() if isinstance(op, buffers.Store)]
    if not stores or stores[0].buffer not in values or len(stores) != buffers.buffer_type(stores[0].buffer).parts:
        return None
    made = stores[0].buffer.op
    assert made is not None
    covers = all(store.parent is each.body and store.subscripts == each.body.arguments for store in stores)
    return stores if covers and list(map(prover.affine, made.operands)) == list(map(prover.affine, each.box)) else None


def _as_map(each: arrays.Each, stores: list[buffers.Store]) -> Op:
    old, block = stores[0].buffer, each.parent
    assert block is not None and old.op is not None
    body = each.regions[0].blocks.pop()
    body.terminator.erase()
    body.insert(flow.Yield([store.value for store in stores], location=each.location))
    for store in stores:
        store.erase()
    new = _map(each.box, old, body, each)
    earlier = set()
    op: Op | None = new
    while op is not old.op and op is not None:
        earlier.update(op.walk())
        op = op.prev
    for user in [user for user in old.users if user not in earlier]:
        for position, operand in enumerate(user.operands):
            if operand is old:
                user.set_operand(position, new.result)
    each.erase()
    if isinstance(old.op, buffers.Alloc):  # What it holds is a constant, which the readers can take as they are fused.
        as_zeros(old.op)
    return new


def as_zeros(alloc: Op) -> arrays.Map:
    layout, filler = buffers.buffer_type(alloc.result), Block([i64] * len(alloc.operands))
    zero = Builder(filler).constant(0 if layout.element.name == "int" else 0.0, layout.element)
    filler.insert(flow.Yield([zero] * layout.parts))
    zeros = _map(alloc.operands, alloc.result, filler, alloc)
    alloc.replace_with(zeros.results)
    return zeros


def _map(box: list[Value], like: Value, body: Block, before: Op) -> arrays.Map:
    op = arrays.Map.create(box, [like.type], (buffers.buffer_type(like).order,), before.location)
    op.regions[0].append(body)
    op.result.name = like.name
    assert before.parent is not None
    before.parent.insert(op, before)
    return op
