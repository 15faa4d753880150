"""Views of an array with another shape, or with its axes in another order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import buffers
from burnish.ir import Value, i1
from burnish.library import indexing, nests, python_numbers
from burnish.library.attributes import methods
from burnish.library.blocks import axis_tuple, known
from burnish.library.coercion import as_array, as_axes, as_axis, as_shape, is_sequence, shape_tuple
from burnish.library.orders import C, by_stride, is_contiguous, letter_of, order_of_strides
from burnish.specialize import Specializer, views
from burnish.specialize.registry import AttributeOf, MethodOf, implements, primitive
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    is_none,
    python_int,
    tuple_of,
    typed_buffer,
)

MAX_UNDECIDED_AXES = 3  # Each doubles the number of shapes that a `squeeze` can give.


def _is_numpy_scalar(value: Abstract) -> bool:
    return isinstance(value, Scalar) and not value.python


@primitive(np.transpose, np.permute_dims)
def transpose(cx: Specializer, a: Abstract, axes: Abstract = NONE) -> Abstract:
    if _is_numpy_scalar(a) and is_none(axes):
        return a
    array = as_array(cx, a)
    order = as_axes(cx, axes, array.rank)
    if len(order) != array.rank:
        cx.fail(ValueError, "axes don't match array")
    return views.transposed(cx, array, order[::-1] if is_none(axes) else order)


@primitive(*methods("transpose"))
def transpose_method(cx: Specializer, a: Abstract, *axes: Abstract) -> Abstract:
    return transpose(cx, a, tuple_of(axes) if len(axes) > 1 else axes[0] if axes else NONE)


@primitive(np.swapaxes, MethodOf(np.ndarray, "swapaxes"))
def swapaxes(cx: Specializer, a: Abstract, axis1: Abstract, axis2: Abstract) -> Array:
    array = as_array(cx, a)
    first, second = (as_axis(cx, axis, array.rank) for axis in (axis1, axis2))
    return views.transposed(cx, array, [{first: second, second: first}.get(axis, axis) for axis in range(array.rank)])


@primitive(np.moveaxis)
def moveaxis(cx: Specializer, a: Abstract, source: Abstract, destination: Abstract) -> Array:
    array = as_array(cx, a)
    sources, destinations = (as_axes(cx, axes, array.rank) for axes in (source, destination))
    if len(sources) != len(destinations):
        cx.fail(ValueError, "`source` and `destination` arguments must have the same number of elements")
    moved, rest = dict(zip(destinations, sources)), (axis for axis in range(array.rank) if axis not in sources)
    return views.transposed(cx, array, [moved[axis] if axis in moved else next(rest) for axis in range(array.rank)])


@primitive(np.expand_dims)
def expand_dims(cx: Specializer, a: Abstract, axis: Abstract) -> Array:
    array = as_array(cx, a)
    rank = array.rank + (len(cx.items(axis)) if is_sequence(axis) else 1)
    added = as_axes(cx, axis, rank)
    return indexing.basic_view(
        cx, array, cx.items(cx.lift(tuple(None if at in added else slice(None) for at in range(rank))))
    )[0]


@primitive(np.squeeze, *methods("squeeze"))
def squeeze(cx: Specializer, a: Abstract, axis: Abstract = NONE) -> Abstract:
    if _is_numpy_scalar(a) and is_none(axis):
        return a
    array = as_array(cx, a)
    if not array.rank and (is_none(axis) or cx.static(axis, "an axis") in (0, -1)):
        return a if _is_numpy_scalar(a) else array
    axes = as_axes(cx, axis, array.rank)
    for at in () if is_none(axis) else axes:
        message = "cannot select an axis to squeeze out which has size not equal to one"
        cx.expect("eq", array.shape[at], 1, ValueError, message)
    singles = {at: cx.compare("eq", array.shape[at], 1) if is_none(axis) else cx.constant(1, i1) for at in axes}
    for at, single in singles.items():
        singles[at] = single if (pinned := cx.pinned(single)) is None else cx.constant(pinned, i1)
    if sum(single.constant is None for single in singles.values()) > MAX_UNDECIDED_AXES:
        cx.refuse("the rank of this `squeeze` depends on the data", "name the `axis`")

    def keep(kept: tuple[int, ...], at: int) -> Abstract:
        if at == array.rank:
            return array if len(kept) == at else views.transposed(cx, array, kept)
        single = singles.get(at, cx.constant(0, i1))
        return cx.branch(single, partial(keep, kept, at + 1), partial(keep, (*kept, at), at + 1))

    return keep((), 0)


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = np.asarray(m)
    axes = axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if at in axes else 1) for at in range(m.ndim))]


@primitive(np.broadcast_to)
def broadcast_to(cx: Specializer, array: Abstract, shape: Abstract, subok: Abstract = NONE) -> Array:
    extents, source = as_shape(cx, shape), as_array(cx, array)
    nests.check_size(cx, extents, source.dtype)
    view = nests.broadcast_to(cx, source, extents, checked=True)
    view.writeable = False
    return view


@primitive(np.broadcast_shapes)
def broadcast_shapes(cx: Specializer, *shapes: Abstract) -> Record:
    given = [as_shape(cx, shape) for shape in shapes]
    for extent in (extent for shape in given for extent in shape):
        cx.expect("ge", extent, 0, ValueError, "negative dimensions are not allowed")
    return shape_tuple(nests.broadcast_shapes(cx, given))


@primitive(np.broadcast_arrays)
def broadcast_arrays(cx: Specializer, *args: Abstract, subok: Abstract = NONE) -> Record:
    arrays = [as_array(cx, each) for each in args]
    shape = nests.broadcast_shapes(cx, [each.shape for each in arrays])

    def spread(array: Array) -> Array:
        if array.rank == len(shape) and all(map(cx.same, array.shape, shape)):
            return array
        view = nests.broadcast_to(cx, array, shape)
        view.writeable = array.writeable and views.OVERLAPS_ITSELF
        return view

    return tuple_of(map(spread, arrays))


@primitive(np.broadcast)
def broadcast(cx: Specializer, *arrays: Abstract) -> Record:
    shape = nests.broadcast_shapes(cx, [as_array(cx, each).shape for each in arrays])
    return Record(np.broadcast, (shape_tuple(shape), python_int(cx.product(shape)), cx.lift(len(shape))))


for _position, _name in enumerate(("shape", "size", "ndim")):
    primitive(AttributeOf(np.broadcast, _name))(lambda cx, record, at=_position: record.items[at])


@primitive(np.diagonal, MethodOf(np.ndarray, "diagonal"))
def diagonal(
    cx: Specializer,
    a: Abstract,
    offset: Abstract | None = None,
    axis1: Abstract | None = None,
    axis2: Abstract | None = None,
) -> Array:
    array, shift = as_array(cx, a), cx.as_index(offset) if offset else cx.constant(0)
    if array.rank < 2:
        cx.fail(ValueError, "diag requires an array of at least two dimensions")
    pair = as_axes(cx, tuple_of([axis1 or cx.lift(0), axis2 or cx.lift(1)]), array.rank)
    array = views.transposed(cx, array, [*pair, *(axis for axis in range(array.rank) if axis not in pair)])
    shift = cx.minimum(cx.maximum(shift, cx.sub(0, array.shape[0])), array.shape[1])
    first = [cx.maximum(cx.sub(0, shift), 0), cx.maximum(shift, 0)]
    count = cx.least(*(cx.sub(extent, start) for extent, start in zip(array.shape, first)))
    moves = (*array.moves[2:], array.moves[0] + array.moves[1])
    view = views.view_of(cx, array, (*array.shape[2:], count), moves, views.subscripts(cx, array, first))
    view.writeable = False
    return view


def completed(cx: Specializer, shape: Sequence[Value], size: Value) -> list[Value]:
    """A new shape with its negative extent worked out, checked against the size."""
    message = "cannot reshape array of size {} into that shape"
    unknown = [cx.constant(0) if cx.ensures(cx.affine(extent)) else cx.compare("lt", extent, 0) for extent in shape]
    unknown = [cx.constant(0, i1) if flag.constant == 0 else flag for flag in unknown]
    known = cx.constant(1)
    seen = cx.constant(0, i1)
    for extent, flag in zip(shape, unknown):
        cx.require(cx.negate(cx.both(seen, flag)), ValueError, "can only specify one unknown dimension")
        seen = cx.either(seen, flag)
        known = python_numbers.multiply(cx, known, cx.select(flag, 1, extent))
    if seen.constant == 0:
        cx.expect("eq", known, size, ValueError, message, size)
        return list(shape)
    cx.expect("ge", known, cx.select(seen, 1, 0), ValueError, message, size)
    missing = _quotient(cx, size, known)
    cx.expect("eq", cx.mul(cx.select(seen, missing, 1), known), size, ValueError, message, size)
    return [cx.select(flag, missing, extent) for extent, flag in zip(shape, unknown)]


def _quotient(cx: Specializer, size: Value, known: Value) -> Value:
    return cx.constant(1) if size is known else cx.floordiv(size, known)


def reshaped(cx: Specializer, array: Array, shape: Sequence[Value], error: type[Exception] | None = None) -> Any:
    """A view where the strides allow one, as NumPy decides it, and otherwise a copy or the `error`."""
    old = [axis for axis in range(array.rank) if not views.is_one(cx, array.shape[axis])]
    new = [axis for axis, extent in enumerate(shape) if not views.is_one(cx, extent)]
    if len(old) == len(new) and all(cx.affine(array.shape[a]) == cx.affine(shape[b]) for a, b in zip(old, new)):
        moves = dict(zip(new, (array.moves[axis] for axis in old)))
        return views.view_of(cx, array, shape, [moves.get(axis, ()) for axis in range(len(shape))])
    order = nests.c_order(len(shape))
    spans = [cx.product(shape[axis + 1 :]) for axis in order]

    def view(source: Array, strides: Sequence[Value], packing: str) -> Array:
        found = by_stride(cx, strides) if packing == buffers.STRIDED else None
        layout = typed_buffer(array.dtype, found or order, packing)
        buffer = cx.make(buffers.View(source.buffer, views.byte_offset(cx, source), (*shape, *strides), type=layout))
        return views.array_over(cx, buffer, array.dtype, False, source.writeable)

    def of_dense(source: Array) -> Array:
        return view(source, [cx.mul(span, array.dtype.itemsize) for span in spans], buffers.DENSE)

    if views.is_dense(cx, array, nests.c_order(array.rank)):
        return of_dense(array)

    # Going outwards, each old axis either continues the run of items inside it, or starts a new run. There is a view
    # if each new run starts where a new axis does. An axis then takes its stride from the run that it starts in.
    possible, inner_items = cx.constant(1, i1), cx.constant(1)
    expected = views.stride(cx, array, old[-1])
    strides = [cx.mul(span, expected) for span in spans]
    for axis in reversed(old):
        extent, stride = array.shape[axis], views.stride(cx, array, axis)
        single = cx.compare("eq", extent, 1)
        starts_axis = cx.either(
            *(cx.compare("eq", span, inner_items) for span in spans), cx.compare("eq", inner_items, 1)
        )
        continues = cx.either(single, cx.compare("eq", stride, expected))
        possible = cx.both(possible, cx.either(continues, starts_axis))
        strides = [
            cx.select(
                cx.either(continues, cx.compare("lt", span, inner_items)),
                found,
                cx.mul(cx.floordiv(span, inner_items), stride),
            )
            for span, found in zip(spans, strides)
        ]
        expected = cx.select(single, expected, cx.mul(stride, extent))
        inner_items = cx.mul(inner_items, extent)
    possible = cx.decided(cx.either(possible, cx.compare("eq", inner_items, 0)))
    if error:
        cx.require(possible, error, "Unable to avoid creating a copy while reshaping.")
        possible = cx.constant(1, i1)
    return cx.branch(
        possible,
        lambda: view(array, strides, buffers.STRIDED if shape else buffers.DENSE),
        lambda: of_dense(nests.copy_of(cx, array, order=nests.c_order(array.rank))),
    )


def _in_walking_order(cx: Specializer, array: Array, order: Abstract) -> Array:
    """A view whose C order is the order that is asked for."""
    letter = letter_of(cx, order, array)
    if letter == "C":
        return array
    return views.transposed(cx, array, order_of_strides(cx, [array]) if letter == "K" else range(array.rank)[::-1])


@primitive(np.reshape)
def reshape(cx: Specializer, a: Abstract, /, shape: Abstract, order: Abstract = C, *, copy: Abstract = NONE) -> Any:
    array = as_array(cx, a)
    letter = letter_of(cx, order, array)
    if letter == "K":
        cx.fail(ValueError, "order 'K' is not permitted for reshaping")
    if is_none(shape):
        return views.view_of(cx, array, array.shape, array.moves)
    extents, copies = completed(cx, as_shape(cx, shape), cx.product(array.shape)), cx.static(copy, "`copy`")
    if _is_numpy_scalar(a) and not extents:
        return a
    array = _in_walking_order(cx, array, Constant(letter))
    array = nests.copy_of(cx, array, order=nests.c_order(array.rank)) if copies else array
    result = reshaped(
        cx, array, extents[:: 1 if letter == "C" else -1], None if copies is None or copies else ValueError
    )
    return result if letter == "C" else cx.use(np.transpose, result)


@primitive(*methods("reshape"))
def reshape_method(
    cx: Specializer, a: Abstract, first: Abstract, *more: Abstract, order: Abstract = C, copy: Abstract = NONE
) -> Any:
    return reshape(cx, a, tuple_of((first, *more)) if more else first, order, copy=copy)


def contiguous(cx: Specializer, array: Array, order: nests.Order) -> Any:
    """The array itself if it lies in this order with no gaps, and otherwise a copy that does."""

    def itself() -> Array:
        if views.is_dense(cx, array, order):
            return array
        buffer = views.as_buffer(cx, array, typed_buffer(array.dtype, order, buffers.DENSE))
        return views.array_over(cx, buffer, array.dtype, array.whole, array.writeable)

    return cx.branch(is_contiguous(cx, array, order), itself, lambda: nests.copy_of(cx, array, order=order))


@primitive(np.ravel, *methods("ravel"))
def ravel(cx: Specializer, a: Abstract, order: Abstract = C) -> Abstract:
    array = _in_walking_order(cx, as_array(cx, a), order)
    dense = contiguous(cx, array, nests.c_order(array.rank))
    return cx.cases(dense, lambda option: reshaped(cx, as_array(cx, option), [cx.product(array.shape)]))


@primitive(*methods("flatten"))
def flatten(cx: Specializer, a: Abstract, order: Abstract = C) -> Any:
    array = _in_walking_order(cx, as_array(cx, a), order)
    return reshaped(cx, nests.copy_of(cx, array, order=nests.c_order(array.rank)), [cx.product(array.shape)])


def _in_order(step: int) -> Any:
    def convert(cx: Specializer, a: Abstract, dtype: Abstract = NONE) -> Any:
        array = cx.use(np.asarray, a, dtype)
        array = array if array.rank else reshaped(cx, array, [cx.constant(1)])
        return contiguous(cx, array, nests.c_order(array.rank)[::step])

    return convert


primitive(np.ascontiguousarray)(_in_order(1))
primitive(np.asfortranarray)(_in_order(-1))


def _at_least(*keys: Any) -> Any:
    """`keys` holds the index that adds the missing axes, for each rank that is too low."""

    def raised(a: Any) -> Any:
        return a[keys[a.ndim]] if a.ndim < len(keys) else a

    def at_least(*arys: Any) -> Any:
        results = tuple([raised(np.asarray(each)) for each in arys])
        return results[0] if len(results) == 1 else results

    return at_least


implements(np.atleast_1d)(_at_least(None))
implements(np.atleast_2d)(_at_least((None, None), None))
implements(np.atleast_3d)(_at_least((None, None, None), (None, ..., None), (..., None)))


@implements(MethodOf("number", "__getitem__"))
def scalar_item(number: Any, key: Any) -> Any:
    return np.asarray(number)[key]


@implements(np.matrix_transpose, AttributeOf(np.ndarray, "mT"))
def matrix_transpose(x: Any, /) -> Any:
    if np.ndim(x) < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return np.swapaxes(x, -1, -2)


def _flipper(axis: int) -> Any:
    def flipped(m: Any) -> Any:
        if np.ndim(m) <= axis:
            raise ValueError("the input has too few dimensions")
        return flip(m, axis)

    return flipped


implements(np.flipud)(_flipper(0))
implements(np.fliplr)(_flipper(1))


@implements(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    m, turns = np.asarray(m), k % 4
    if len(axes) != 2 or not all(-m.ndim <= axis < m.ndim for axis in known(tuple(axes))):
        raise ValueError("the rotation needs two axes of the array")
    first, second = axis_tuple(axes, m.ndim)
    if turns % 2:
        return (flip(m, second) if turns == 1 else flip(m, first)).swapaxes(first, second)
    return flip(m, (first, second)) if turns else m[:]
