"""Move a reshape from a map's result to its inputs, so that `(a - b).ravel()` fuses into what reads it.

That is the same if the map only goes item by item through dense arrays of its own shape.
"""

from __future__ import annotations

from burnish.arrays.building import Indexer
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import Rewriter, Value
from burnish.passes.prover import Prover


def _is_dense_in_c_order(buffer: Value) -> bool:
    layout = buffer_type(buffer)
    return layout.packing == DENSE and layout.order == tuple(range(layout.rank))


def is_reshape(view: buffers.View, made: arrays.Nest, prover: Prover) -> bool:
    ours, theirs = buffer_type(made.result), buffer_type(view.result)
    if view.offset.constant != 0 or (ours.element, ours.parts) != (theirs.element, theirs.parts):
        return False
    if not (_is_dense_in_c_order(made.result) and _is_dense_in_c_order(view.result) and ours.rank):
        return False
    shape, indices = list(map(prover.affine, made.box)), made.body.arguments
    return all(isinstance(user, buffers.Load) for user in view.result.users) and all(
        isinstance(load, buffers.Load)
        and load.subscripts == indices
        and not made.defines(load.buffer)
        and _is_dense_in_c_order(load.buffer)
        and [prover.extent_form(load.buffer, axis) for axis in range(len(shape))] == shape
        for index in indices
        for load in index.users
    )


def reshaped(made: arrays.Nest, view: buffers.View) -> arrays.Map:
    """A map that takes the place of both."""
    build, layout = Indexer.before_op(view, made.location), buffer_type(view.result)
    shape, inputs = view.layout[: layout.rank], dict[Value, Value]()
    loads = [load for load in made.body.arguments[0].users if isinstance(load, buffers.Load)]
    for buffer in dict.fromkeys(load.buffer for load in loads):
        own = buffer_type(buffer)
        strides = [build.product([*shape[axis + 1 :], own.item_size]) for axis in range(layout.rank)]
        kind = BufferType(own.element, own.parts, layout.order, DENSE)
        inputs[buffer] = build.value(buffers.View(buffer, build.index(0), [*shape, *strides], type=kind))
    whole = arrays.Map(shape, layout.order, types=[layout])
    indices, body = build.nest(whole)
    for load in loads:
        load.replace_with([Indexer.before_op(load).load(inputs[load.buffer], indices, load.part)])
    end = body.block.terminator
    body.hand_on(Rewriter(end).splice(made.body, made.body.arguments, end))
    whole.result.name = made.result.name
    view.replace_with(whole.results)
    made.erase()
    return whole
