"""Arrays as affine views of buffers: making them, reaching their items, and what is known of their memory order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.dialects import arrays, buffers, host
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType
from burnish.ir import Value, i1
from burnish.passes.simplifier import Simplifier
from burnish.specialize.values import Array, DType, Moves, Scalar, part_count, typed_buffer

# A true `writeable` that goes wherever the flag does. No store is compiled, as the loop passes tell items by index.
OVERLAPS_ITSELF: Any = 2


def array_over(build: Simplifier, buffer: Value, dtype: DType, whole: Value | bool, writeable: bool = True) -> Array:
    """The array that covers a buffer."""
    axes = range(buffers.buffer_type(buffer).rank)
    zero, one = build.constant(0), build.constant(1)
    return Array(
        buffer,
        dtype,
        tuple(build.extent(buffer, axis) for axis in axes),
        (zero,) * len(axes),
        tuple(((axis, one),) for axis in axes),
        whole if isinstance(whole, Value) else build.constant(whole, i1),
        writeable,
        build.scopes[-1].block,
    )


def view_of(
    build: Simplifier,
    array: Array,
    shape: Sequence[Value],
    moves: Sequence[Moves],
    origin: Sequence[Value] | None = None,
) -> Array:
    origin = array.origin if origin is None else tuple(origin)
    whole, block = build.constant(0, i1), build.scopes[-1].block
    mapped = array.mapped and array.mapped.indexed()
    return Array(array.buffer, array.dtype, tuple(shape), origin, tuple(moves), whole, array.writeable, block, mapped)


def transposed(build: Simplifier, array: Array, axes: Sequence[int]) -> Array:
    return view_of(build, array, [array.shape[axis] for axis in axes], [array.moves[axis] for axis in axes])


def stepped(build: Simplifier, array: Array, axis: int, first: Value, step: Value) -> Array:
    """The array with one axis walked from `first` by `step`, for as many items as it had."""
    moves = list(array.moves)
    moves[axis] = tuple((moved, build.mul(amount, step)) for moved, amount in moves[axis])
    return view_of(build, array, array.shape, moves, subscripts(build, array, [*[build.constant(0)] * axis, first]))


def subscripts(build: Simplifier, array: Array, indices: Sequence[Value]) -> list[Value]:
    """Where an item lies in the buffer."""
    position = list(array.origin)
    for index, moves in zip(indices, array.moves):
        for axis, step in moves:
            distance = index if step.constant == 1 else build.mul(index, step)
            position[axis] = distance if position[axis].constant == 0 else build.add(position[axis], distance)
    return position


def load(build: Simplifier, array: Array, indices: Sequence[Value]) -> Scalar:
    place = subscripts(build, array, indices)
    return Scalar(array.dtype, tuple(build.load(array.buffer, place, part) for part in range(part_count(array.dtype))))


def store(build: Simplifier, array: Array, indices: Sequence[Value], item: Scalar) -> None:
    place = subscripts(build, array, indices)
    for part, value in enumerate(item.parts):
        build.store(value, array.buffer, place, part)


def stride(build: Simplifier, array: Array, axis: int) -> Value:
    """In bytes."""
    total = build.constant(0)
    for base_axis, step in array.moves[axis]:
        total = build.add(total, build.mul(build.stride(array.buffer, base_axis), step))
    return total


def strides(build: Simplifier, array: Array) -> list[Value]:
    return [stride(build, array, axis) for axis in range(array.rank)]


def is_one(build: Simplifier, extent: Value) -> bool:
    form = build.affine(extent)
    return not form.terms and form.constant == 1


def stride_ranks(build: Simplifier, array: Array) -> list[int]:
    """For each axis, a number that grows with its stride. It is 0 where the stride says nothing about the order."""
    order = array.layout.order
    return [
        0 if is_one(build, extent) else max((len(order) - order.index(axis) for axis, _ in moves), default=0)
        for extent, moves in zip(array.shape, array.moves)
    ]


def common_order(ranks: Sequence[Sequence[int]], rank: int) -> tuple[int, ...]:
    """The axes from outermost to innermost, as NumPy's iterator sorts them. Where operands disagree, C order wins."""
    order = list(reversed(range(rank)))
    for position in range(1, rank):
        axis, place = order[position], position
        for earlier in reversed(range(position)):
            votes = [each[order[earlier]] > each[axis] for each in ranks if each[axis] and each[order[earlier]]]
            if votes and not all(votes):
                break
            place = earlier if votes else place
        order.insert(place, order.pop(position))
    return tuple(reversed(order))


def memory_order(build: Simplifier, array: Array) -> tuple[int, ...]:
    return common_order([stride_ranks(build, array)], array.rank)


def is_dense(build: Simplifier, array: Array, order: Sequence[int]) -> bool:
    """Whether the items are known to lie in this order with no gaps."""
    layout = array.layout
    base_axes = [axis for axis in layout.order if not is_one(build, build.extent(array.buffer, axis))]
    axes = [axis for axis in order if not is_one(build, array.shape[axis])]
    if len(axes) > len(base_axes):
        return False
    one_row = layout.packing == ROWS and len(axes) == 1 and base_axes[-1] == layout.order[-1]
    if layout.packing != DENSE and axes and not one_row:
        return False
    for axis, base_axis in zip(reversed(axes), reversed(base_axes)):
        if [(moved, step.constant) for moved, step in array.moves[axis]] != [(base_axis, 1)]:
            return False
        if axis != axes[0] and build.affine(array.shape[axis]) != build.affine(build.extent(array.buffer, base_axis)):
            return False
    return True


def covers_buffer(build: Simplifier, array: Array) -> bool:
    """Whether the array's indices are its buffer's subscripts, over all of it."""
    return array.rank == array.layout.rank and all(
        start.constant == 0
        and [(moved, step.constant) for moved, step in moves] == [(axis, 1)]
        and build.affine(extent) == build.affine(build.extent(array.buffer, axis))
        for axis, (start, moves, extent) in enumerate(zip(array.origin, array.moves, array.shape))
    )


def layout_of(build: Simplifier, array: Array) -> BufferType:
    """The type of a buffer of just this array's items."""
    if covers_buffer(build, array):
        return array.layout
    order = memory_order(build, array)
    packing = DENSE if is_dense(build, array, order) else STRIDED
    if packing == STRIDED and stride(build, array, order[-1]).constant == array.dtype.itemsize:
        packing = ROWS
    return typed_buffer(array.dtype, order, packing)


def byte_offset(build: Simplifier, array: Array) -> Value:
    offset = build.constant(0)
    for axis, start in enumerate(array.origin):
        if start.constant != 0:
            offset = build.add(offset, build.mul(start, build.stride(array.buffer, axis)))
    return offset


def as_buffer(build: Simplifier, array: Array, layout: BufferType | None = None) -> Value:
    """A buffer of just this array's items, in the same memory."""
    layout = layout or layout_of(build, array)
    if layout is array.layout and covers_buffer(build, array):
        return array.buffer
    sizes = (*array.shape, *strides(build, array))
    return build.make(buffers.View(array.buffer, byte_offset(build, array), sizes, type=layout))


def root(build: Simplifier, array: Array) -> tuple[Value, Value]:
    """The buffer that an array is a view of in the end, and how many bytes into that it starts."""
    buffer, offset = array.buffer, byte_offset(build, array)
    while isinstance(op := buffer.op, buffers.View | buffers.Shaped):
        buffer, offset = op.base, build.add(offset, op.offset) if isinstance(op, buffers.View) else offset
    return buffer, offset


def is_new(buffer: Value) -> bool:
    op = buffer.op
    return isinstance(op, buffers.Alloc | arrays.Nest | host.HostCall) or (op is not None and op.name == "buf.product")
