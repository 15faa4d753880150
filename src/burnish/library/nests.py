"""The array primitives that the rest of the library stands on: map, store, reduce, allocate and broadcast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from burnish.dialects import arrays, buffers, casts, floats, flow
from burnish.ir import Block, Op, Type, Value, f64, i64
from burnish.passes.simplifier import Kind
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.values import Array, DType, Scalar, element_type, part_count, typed_buffer

Indices = Sequence[Value]
Order = tuple[int, ...]


def c_order(rank: int) -> Order:
    return tuple(range(rank))


def nest(
    cx: Specializer,
    kind: type[arrays.Nest],
    box: Sequence[Value],
    attrs: tuple[Any, ...],
    types: Sequence[Type],
    body: Callable[[Indices], Sequence[Value]],
    extra: Sequence[Value] = (),
) -> Op:
    with cx.inside(Block([i64] * len(box)), Kind.LOOP) as block:
        for index, extent in zip(block.arguments, box):
            cx.counts(index, None, extent)
        outer, cx.unchecked = cx.unchecked, True
        try:
            cx.insert(flow.Yield(body(block.arguments)))
        finally:
            cx.unchecked = outer
    return cx.insert(kind.create([*box, *extra], types, attrs), block)


def new_map(
    cx: Specializer, shape: Sequence[Value], order: Order, dtype: DType, item: Callable[[Indices], Scalar]
) -> Array:
    """A new array of `item(indices)`, cast to `dtype`."""
    layout = typed_buffer(dtype, order, buffers.DENSE)
    op = nest(cx, arrays.Map, shape, (order,), [layout], lambda indices: cast(cx, item(indices), dtype).parts)
    return views.array_over(cx, op.result, dtype, True)


def for_each(cx: Specializer, shape: Sequence[Value], order: Order, action: Callable[[Indices], object]) -> None:
    def body(indices: Indices) -> Sequence[Value]:
        action(indices)
        return ()

    nest(cx, arrays.Each, shape, (order,), [], body)
    cx.epoch += 1


def new_reduction(
    cx: Specializer,
    kind: str,
    box: Sequence[Value],
    kept: int,
    order: Order,
    dtype: DType,
    item: Callable[[Indices], Scalar],
    result_order: Order | None = None,
) -> Array | Scalar:
    """Combine `item(indices)` over all but the first `kept` axes of the box."""
    types: list[Type] = [element_type(dtype)] * part_count(dtype)
    if kept:
        types = [typed_buffer(dtype, result_order or tuple(axis for axis in order if axis < kept), buffers.DENSE)]
    op = nest(cx, arrays.Reduce, box, (order, kept, kind), types, lambda indices: cast(cx, item(indices), dtype).parts)
    return views.array_over(cx, op.result, dtype, True) if kept else Scalar(dtype, tuple(op.results))


def check_size(cx: Specializer, shape: Sequence[Value], dtype: DType) -> None:
    """Raise what NumPy does unless an array of this shape could exist."""
    for extent in shape:
        cx.expect("ge", extent, 0, ValueError, "negative dimensions are not allowed")
    size: Value | None = cx.constant(dtype.itemsize)
    for extent in reversed(shape):
        size = size and cx.exact_product(size, extent)
    if size is None:
        estimate = cx.constant(dtype.itemsize, f64)
        for extent in shape:
            estimate = cx.apply(floats.Mul, estimate, cx.cast(casts.IntToFloat, cx.maximum(extent, 1), f64))
        fits = cx.make(floats.Compare("lt", estimate, cx.constant(2.0**63, f64)))
        cx.require(fits, ValueError, "array is too big; its size is larger than the maximum possible")


def allocate(cx: Specializer, shape: Sequence[Value], order: Order, dtype: DType, zeroed: bool = False) -> Array:
    op = buffers.Alloc(shape, zeroed, type=typed_buffer(dtype, order, buffers.DENSE))
    return views.array_over(cx, cx.insert(op).result, dtype, True)


def copy_of(cx: Specializer, array: Array, dtype: DType | None = None, order: Order | None = None) -> Array:
    order = views.memory_order(cx, array) if order is None else order
    return new_map(cx, array.shape, order, dtype or array.dtype, lambda indices: views.load(cx, array, indices))


def array_of(cx: Specializer, scalar: Scalar) -> Array:
    return new_map(cx, (), (), scalar.dtype, lambda _: scalar)


def is_single(cx: Specializer, extent: Value) -> bool:
    """Whether an extent is 1. If it is 1 in the example, a guard keeps it so."""
    return views.is_one(cx, extent) or (cx.example(cx.affine(extent)) == 1 and cx.same(extent, 1))


def broadcast_shapes(
    cx: Specializer, shapes: Sequence[Sequence[Value]], error: type[Exception] = ValueError
) -> tuple[Value, ...]:
    rank = max(map(len, shapes), default=0)
    result: list[Value] = [cx.constant(1)] * rank
    for shape in shapes:
        for axis, extent in enumerate(shape, rank - len(shape)):
            result[axis] = _broadcast_extent(cx, result[axis], extent, error)
    return tuple(result)


def _broadcast_extent(cx: Specializer, a: Value, b: Value, error: type[Exception]) -> Value:
    if views.is_one(cx, a):
        return b
    if a is b or views.is_one(cx, b) or cx.same(a, b) or is_single(cx, b):
        return a
    if is_single(cx, a):
        return b
    a_is_one = cx.compare("eq", a, 1)
    ok = cx.either(cx.compare("eq", a, b), a_is_one, cx.compare("eq", b, 1))
    cx.require(ok, error, "operands could not be broadcast together: an axis has {} items against {}", a, b)
    return cx.select(a_is_one, b, a)


def broadcast_to(cx: Specializer, array: Array, shape: Sequence[Value], checked: bool = False) -> Array:
    """A view with this shape. Unless `checked`, the shapes are known to allow it."""
    if len(shape) < array.rank:
        cx.fail(ValueError, f"could not broadcast an array of {array.rank} axes to {len(shape)}")
    moves: list[Any] = [()] * (len(shape) - array.rank)
    for extent, own, wanted in zip(array.shape, array.moves, shape[len(moves) :]):
        if extent is wanted or (not views.is_one(cx, extent) and cx.same(extent, wanted)):
            moves.append(own)
        elif is_single(cx, extent):
            moves.append(())
        else:
            single = cx.compare("eq", extent, 1)
            if checked:
                ok = cx.either(single, cx.compare("eq", extent, wanted))
                cx.require(ok, ValueError, "could not broadcast an axis of {} items to {}", extent, wanted)
            stretch = cx.select(single, 0, 1)
            moves.append(tuple((axis, cx.mul(step, stretch)) for axis, step in own))
    return views.view_of(cx, array, shape, moves)


def elementwise(
    cx: Specializer,
    operands: Sequence[Array | Scalar],
    dtype: DType,
    compute: Callable[..., Scalar],
    shape: Sequence[Value] | None = None,
) -> Array:
    """A new array of `compute(*items)`, laid out as a ufunc's result is. `shape` is one to broadcast to."""
    checked = shape is not None
    if shape is None:
        shape = broadcast_shapes(cx, [operand.shape for operand in operands if isinstance(operand, Array)])
    spread = [broadcast_to(cx, each, shape, checked) if isinstance(each, Array) else each for each in operands]
    order = views.common_order([views.stride_ranks(cx, each) for each in spread if isinstance(each, Array)], len(shape))

    def item(indices: Indices) -> Scalar:
        return compute(*(views.load(cx, each, indices) if isinstance(each, Array) else each for each in spread))

    return new_map(cx, shape, order, dtype, item)


def identity_of(value: Array | Scalar) -> tuple[Any, ...]:
    """Equal for operands that hold the same numbers, as long as no memory is written."""
    if isinstance(value, Scalar):
        return value.dtype, value.python, value.parts
    return value.buffer, value.dtype, value.shape, value.origin, value.moves


def _now(cx: Specializer, *key: Any) -> tuple[Any, ...]:
    """A key that lapses at the next write. It holds in one block only, as a loop's body may write further on."""
    return (cx.scopes[-1].block, cx.epoch, *key)


def note(cx: Specializer, key: tuple[Any, ...], fact: Any) -> None:
    """Keep a fact until memory is next written."""
    cx.remember(_now(cx, *key), fact)


def noted(cx: Specializer, key: tuple[Any, ...]) -> Any:
    return cx.recall(_now(cx, *key))
