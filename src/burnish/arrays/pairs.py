"""Give a short reduction over all pairs of rows vectors that run along its result.

In `((x[:, None] - y) ** 2).sum(2)` memory runs along the sum, so each result would end by adding up the lanes of a
vector that may not even be full. But every row of `y` is read once for each row of `x`, which pays for a transposed
copy. Each lane then has a sum of its own.
"""

from __future__ import annotations

from math import prod

from burnish.arrays.building import Indexer
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import Value
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext

MAX_TERMS = 32  # With more, adding up the lanes is a small part of the work.
FEW = 8  # Rows, on either side, that do not pay for a copy.


def pack_pairs(total: arrays.Reduce, accesses: Accesses, context: PassContext) -> None:
    most = [accesses.prover.interval(extent)[1] for extent in total.box]
    order = [axis for axis in total.order if most[axis] != 1]
    kept = [axis for axis in order if axis < total.kept]
    if len(kept) < 2 or order[-1] in kept or prod(most[total.kept :]) > MAX_TERMS or most[kept[-1]] < FEW:
        return
    if not context.target.vector_bytes or any(op.regions for op in total.body):
        return
    *outer, lanes = kept
    axes: dict[Value, set[int]] = {index: {axis} for axis, index in enumerate(total.body.arguments)}
    for op in total.body:
        axes |= {result: {axis for each in op.operands for axis in axes.get(each, ())} for result in op.results}
    loads = [op for op in total.body if isinstance(op, buffers.Load) and lanes in axes[op.result]]
    loads = [op for op in loads if max(axes[op.result]) >= total.kept]
    if not loads or not all(any(most[axis] > FEW for axis in outer if axis not in axes[op.result]) for op in loads):
        return
    context.fired("pack", total, "pairs-of-rows")
    order = [*(axis for axis in total.order if axis != lanes), lanes]
    # An empty box reads nothing, and its subscripts need not be in range.
    build = Indexer.before_op(total)
    has_items = build.both(*(build.compare("gt", extent, 0) for extent in total.box))
    for load in loads:
        own = [axis for axis in order if axis in axes[load.result]]
        box = [build.select(has_items, total.box[own[0]], 0), *(total.box[axis] for axis in own[1:])]
        layout = BufferType(load.result.type, 1, tuple(range(len(own))), DENSE)
        copy, indices = arrays.Map(box, layout.order, types=[layout]), [total.body.arguments[axis] for axis in own]
        places, inside = build.nest(copy)
        inside.hand_on(inside.copy_slice([load.result], total.body, dict(zip(indices, places))))
        load.replace_with([Indexer.before_op(load).load(copy.result, indices)])
    total.attrs = (tuple(order), *total.attrs[1:])
