"""Let several iterations of a loop share one pass over the arrays that each of them reduces.

In `for i in range(bins): out[i] = data[(low[i] <= r) & (r < high[i])].sum()`, every iteration brings both arrays from
memory. Here the totals of a batch of iterations are worked out ahead, one slab of the arrays at a time. Each iteration
then only adds up its row of partial totals. That is legal if the loop changes nothing that the reductions depend on.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod

from burnish.arrays.building import Indexer, Tuner, shift_index, slice_of
from burnish.arrays.siblings import one_pass
from burnish.arrays.slabs import add_up_totals, room_for_totals
from burnish.dialects import arrays, buffers, flow
from burnish.dialects.buffers import MAX_EXTENT, buffer_type
from burnish.ir import Op, Value, clone_op
from burnish.ir.interfaces import Checks, EffectKind, Pure, all_effects
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.trace import Obstacle, Reason

SLAB_BYTES = 32768  # Not from the target's caches, since the rounding of a total depends on it.
MOST_AHEAD, MOST_PARTIALS = 64, 2**19
MOST_ABREAST, ABREAST_OPS = 4, 32  # Iterations that share each load, too.
FEWEST_ITEMS, FEWEST_TRIPS = 16384, 4
COST_PER_BYTE = 2  # With more arithmetic than this, memory keeps up as it is.


def share_reading(loop: flow.For, totals: Sequence[arrays.Nest], accesses: Accesses, context: PassContext) -> bool:
    prover, first = accesses.prover, totals[0]
    if not loop.takes_every_index or prover.proves(prover.difference(loop.start, loop.stop) + FEWEST_TRIPS):
        return False
    if any(abs(bound) > MAX_EXTENT for each in (loop.start, loop.stop) for bound in prover.interval(each)):
        return False
    if prod(prover.interval(extent)[1] for extent in first.box) < FEWEST_ITEMS or any(map(prover.depth, first.box)):
        return False
    rows = {prover.affine(total.box[total.order[0]]) for total in totals}
    if len(rows) > 1 or any(total.attrs[-1] in ("and", "or") for total in totals):
        return False
    streams = [op for total in totals for op in total.body.walk() if isinstance(op, buffers.Load) and _moves(op, total)]
    if not streams or any(_changes(load, loop) for load in streams):
        return False
    size = sum(buffer_type(buffer).item_size for buffer in {load.buffer for load in streams})
    ops = (op for total in totals for op in total.body.walk())
    if sum(op.cost for op in ops if isinstance(op, Pure)) > COST_PER_BYTE * size:
        return False
    if obstacle := _obstacle(loop, totals, accesses):
        context.declined("tile", loop, *obstacle)
        return False
    context.fired("tile", loop, "iterations-share-a-pass")
    _rewrite(loop, totals, size, context.target.cores if context.target.threads else 1)
    return True


def _moves(load: buffers.Load, total: Op) -> bool:
    return any(map(total.defines, load.subscripts))


def _changes(load: buffers.Load, loop: flow.For) -> bool:
    """Whether it reads other items in each iteration."""
    pending = list(load.operands)
    for value in pending:
        if value.block is loop.body or (value.op and value.op.parent is loop.body):
            return True
        pending += value.op.operands if value.op and loop.defines(value) else ()
    return False


def _captured(totals: Sequence[Op]) -> list[Value]:
    return [value for total in totals for op in total.walk() for value in op.operands if not total.defines(value)]


def _obstacle(loop: flow.For, totals: Sequence[arrays.Nest], accesses: Accesses) -> Obstacle | None:
    ahead = [*slice_of(_captured(totals), loop.body), *totals]
    written = [target for kind, target in all_effects(loop) if kind is EffectKind.WRITE]
    for op in (op for each in ahead for op in each.walk()):
        is_plain = isinstance(op, Pure | buffers.Load) or any(op.is_inside(total) for total in totals)
        if not is_plain or any(value in loop.carried or value.op in totals for value in op.operands):
            return Obstacle("needs-earlier", Reason("{0} on {0.line} cannot be worked out ahead of its turn", op))
        if isinstance(op, buffers.Load) and any(
            target is None or accesses.aliases.may_share_roots(target, op.buffer) for target in written
        ):
            return Obstacle("input-overwritten", Reason("the loop may write {0.array}, which {0.line} reads", op))
    for op in loop.body:
        if op is totals[-1]:
            break
        if any(isinstance(each, Checks) for each in op.walk()):
            return Obstacle("may-raise", Reason("{0} on {0.line} may raise before the reduction is reached", op))
    return None


def _rewrite(loop: flow.For, totals: Sequence[arrays.Nest], item_size: int, cores: int) -> None:
    first, start, stop, build = totals[0], loop.start, loop.stop, Tuner.before_op(loop)
    rows = first.box[first.order[0]]
    width = build.greatest(build.product(first.box[axis] for axis in first.order[1:]), 1)
    height = build.maximum(build.floordiv(max(SLAB_BYTES // item_size // 64 * 64, 1), width), 1)
    exact = Indexer.before_op(loop)
    slabs, count = exact.ceildiv(rows, height), exact.maximum(exact.sub(stop, start), 0)
    # The batches may go to threads, so there must be enough of them.
    batch = build.least(build.floordiv(count, 4 * cores), build.floordiv(MOST_PARTIALS, build.add(slabs, 1)))
    abreast = max(min(MOST_ABREAST, ABREAST_OPS // sum(len(total.walk()) for total in totals)), 1)
    batch = exact.mul(exact.clamp(build.floordiv(batch, abreast), 1, max(MOST_AHEAD // abreast, 1)), abreast)
    batches, build_batch = exact.loop(0, exact.ceildiv(count, batch), loop.initial, loop.independent)
    begin = build_batch.add(start, build_batch.mul(batches.index, batch))
    length = build_batch.minimum(batch, build_batch.sub(stop, begin))
    partials = [room_for_totals(build_batch, total, [length, slabs]) for total in totals]

    (slab,), inside = build_batch.nest(arrays.Each([slabs], (0,)))
    top = inside.mul(slab, height)
    items = inside.minimum(height, inside.sub(rows, top))
    turns, inside = inside.loop(0, inside.ceildiv(length, abreast))
    # Past the end of the batch, its last iteration is done again.
    rows_of = [
        inside.minimum(inside.add(inside.mul(turns.index, abreast), at), inside.sub(length, 1)) for at in range(abreast)
    ]
    mappings = [{loop.index: inside.add(begin, row)} for row in rows_of]
    for mapping in mappings:
        inside.copy_slice(_captured(totals), loop.body, mapping)
    for total, room in zip(totals, partials):
        parts = [inside.insert(clone_op(total, mapping)) for mapping in mappings[::-1]]
        part = reduce(one_pass, parts)
        assert isinstance(part, arrays.Nest)
        part.set_operand(total.order[0], items)
        shift_index(part, total.order[0], top)
        for result, (row, buffer) in zip(part.results, product(rows_of, room)):
            inside.store_item([result], buffer, [row, slab])
        here = Indexer.before_op(total)
        add_up_totals(here, total, room, [here.sub(loop.index, begin)], slabs)
        total.erase()

    for old, new in zip(loop.results, batches.results):
        old.replace_uses(new)
    for position, value in enumerate((begin, build_batch.add(begin, length), *batches.carried)):
        loop.set_operand(position, value)
    build_batch.take(loop)
    for own, result in zip(batches.carried, loop.results):
        batches.continue_with(own, result)
