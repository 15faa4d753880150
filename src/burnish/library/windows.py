"""Other ways to look at an array's memory: windows, other strides, other dtypes, and its flags."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from burnish.dialects import buffers
from burnish.ir import Value, i1
from burnish.library import nests, orders, python_numbers
from burnish.library.attributes import methods
from burnish.library.blocks import left_to_numpy, unsupported
from burnish.library.coercion import as_array, as_axis, as_dtype, as_shape, is_sequence, shape_tuple
from burnish.library.elements import reinterpreted
from burnish.specialize import Specializer, views
from burnish.specialize.registry import AttributeOf, MethodOf, implements, primitive
from burnish.specialize.values import (
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    DType,
    Record,
    Scalar,
    is_none,
    python_bool,
    tuple_of,
    typed_buffer,
)


def _is_set(cx: Specializer, flag: Abstract | None, default: bool) -> bool:
    return default if flag is None else bool(cx.static(flag, "`writeable`"))


@primitive(stride_tricks.sliding_window_view)
def sliding_window_view(
    cx: Specializer, x: Abstract, window_shape: Abstract, axis: Abstract = NONE, *, writeable: Abstract | None = None
) -> Array:
    array, windows = as_array(cx, x), as_shape(cx, window_shape)
    given = range(array.rank) if is_none(axis) else cx.items(axis) if is_sequence(axis) else [axis]
    axes = [as_axis(cx, each, array.rank) for each in given]
    if len(axes) != len(windows):
        cx.fail(ValueError, "Must provide matching length window_shape and axis")
    shape = list(array.shape)
    for at, window in zip(axes, windows):
        cx.expect("ge", window, 0, ValueError, "`window_shape` cannot contain negative values")
        cx.expect("ge", shape[at], window, ValueError, "window shape cannot be larger than input array shape")
        shape[at] = cx.add(cx.sub(shape[at], window), 1)
    view = views.view_of(cx, array, [*shape, *windows], [*array.moves, *(array.moves[at] for at in axes)])
    view.writeable = array.writeable and _is_set(cx, writeable, False) and views.OVERLAPS_ITSELF
    return view


def _reach(cx: Specializer, shape: Sequence[Value], strides: Sequence[Value]) -> tuple[Value, Value]:
    """How many bytes before and after the first item the farthest ones start."""
    low = high = cx.constant(0)
    for extent, stride in zip(shape, strides):
        span = python_numbers.multiply(cx, cx.sub(extent, 1), stride)
        low, high = python_numbers.add(cx, low, cx.minimum(span, 0)), python_numbers.add(cx, high, cx.maximum(span, 0))
    return low, high


@primitive(stride_tricks.as_strided)
def as_strided(
    cx: Specializer,
    x: Abstract,
    shape: Abstract = NONE,
    strides: Abstract = NONE,
    subok: Abstract = NONE,
    writeable: Abstract | None = None,
) -> Array:
    array = as_array(cx, x)
    extents = array.shape if is_none(shape) else as_shape(cx, shape)
    if is_none(strides) and not is_none(shape):
        cx.refuse("`as_strided` with a shape and no strides cannot be compiled")
    steps = views.strides(cx, array) if is_none(strides) else as_shape(cx, strides)
    if len(steps) != len(extents):
        cx.fail(ValueError, "mismatch in length of strides and shape")
    nests.check_size(cx, extents, array.dtype)
    base, offset = views.array_over(cx, array.buffer, array.dtype, False), views.byte_offset(cx, array)
    (low, high), (first, last) = _reach(cx, extents, steps), _reach(cx, base.shape, views.strides(cx, base))
    inside = cx.both(
        cx.compare("ge", low, cx.sub(first, offset)),
        cx.compare("le", high, cx.sub(last, offset)),
        cx.compare("gt", cx.product(base.shape), 0),
    )
    inside = cx.either(inside, cx.compare("eq", cx.product(extents), 0))
    reason = "a view that reaches outside its array cannot be compiled"
    if cx.decide(inside) is False:
        cx.refuse(reason)
    cx.only_if(inside, reason)
    order = orders.by_stride(cx, steps) or nests.c_order(len(extents))
    layout = typed_buffer(array.dtype, order, buffers.STRIDED if extents else buffers.DENSE)
    buffer = cx.make(buffers.View(array.buffer, offset, (*extents, *steps), type=layout))
    may_write = array.writeable and _is_set(cx, writeable, True) and views.OVERLAPS_ITSELF
    return views.array_over(cx, buffer, array.dtype, False, may_write)


@primitive(*methods("view"))
def view(cx: Specializer, a: Array | Scalar, dtype: Abstract | None = None) -> Abstract:
    plain = dtype is None or (isinstance(dtype, Constant) and dtype.value is np.ndarray)
    wanted = a.dtype if plain or dtype is None else as_dtype(cx, dtype, float)
    if wanted == a.dtype:
        return a if isinstance(a, Scalar) else views.view_of(cx, a, a.shape, a.moves)
    if isinstance(a, Array):
        return _retyped(cx, a, wanted)
    if wanted.itemsize == a.dtype.itemsize and {wanted.kind, a.dtype.kind} <= set("iuf"):
        return reinterpreted(cx, a, wanted)
    return views.load(cx, _retyped(cx, nests.array_of(cx, a), wanted), ())


def _retyped(cx: Specializer, array: Array, dtype: DType) -> Array:
    """The same bytes as another dtype. If that has another size, the last axis grows or shrinks."""
    own, shape, strides = views.layout_of(cx, array), list(array.shape), views.strides(cx, array)
    order, packing, old, new = own.order, own.packing, array.dtype.itemsize, dtype.itemsize
    if old != new:
        if not array.rank:
            cx.fail(ValueError, "Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
        trivial = cx.either(cx.compare("eq", shape[-1], 1), cx.compare("eq", cx.product(shape), 0))
        packed = cx.either(cx.compare("eq", strides[-1], old), trivial)
        cx.require(packed, ValueError, "To change to a dtype of a different size, the last axis must be contiguous")
        if new > old:
            whole = cx.compare("eq", cx.modulo(shape[-1], cx.constant(new // old)), 0)
            cx.require(whole, ValueError, "the new dtype's size must divide that of the last axis in bytes")
        shape[-1] = cx.floordiv(shape[-1], new // old) if new > old else cx.mul(shape[-1], old // new)
        strides[-1], last = cx.constant(new), array.rank - 1
        packing = packing if packing == buffers.DENSE and order[-1] == last else buffers.ROWS
        order = (*(axis for axis in order if axis != last), last)
    layout = typed_buffer(dtype, order, packing)
    op = buffers.View(array.buffer, views.byte_offset(cx, array), (*shape, *strides), type=layout)
    return views.array_over(cx, cx.make(op), dtype, False, array.writeable)


@implements(MethodOf(np.ndarray, "byteswap"))
def byteswap(a: Any, inplace: Any = False) -> Any:
    if inplace:
        unsupported("swapping bytes in place")
    return left_to_numpy(np.ndarray.byteswap, a)


@primitive(AttributeOf(np.ndarray, "strides"))
def strides(cx: Specializer, a: Array) -> Abstract:
    """The compiler works out those of a dense array, but NumPy's own are arbitrary on an axis of under two items."""
    own = views.strides(cx, a)
    if a.buffer in cx.array_inputs and a.whole.constant and a.rank:
        differs = cx.either(*(cx.compare("le", extent, 1) for extent in a.shape))
        if a.layout.packing == buffers.DENSE and cx.decide(differs) and cx.context.target.numpy:
            from burnish.library.host_calls import Expected, call_numpy

            read = (lambda array: array.strides) if a.rank > 1 else (lambda array: array.strides[0])
            return tuple_of(call_numpy(cx, "numpy.strides", read, [a], [Expected(INT, None, True)] * a.rank))
    elif views.is_new(a.buffer):
        empty = cx.compare("eq", cx.product([cx.extent(a.buffer, axis) for axis in range(a.layout.rank)]), 0)
        own = [cx.select(empty, 0, stride) for stride in own]
    return shape_tuple(own)


_Flags = type(np.empty(0).flags)


@primitive(AttributeOf(np.ndarray, "flags"))
def flags(cx: Specializer, a: Array) -> Abstract:
    return Record(_Flags, (a,))


def _is_c(cx: Specializer, a: Array) -> Value:
    return orders.is_contiguous(cx, a, nests.c_order(a.rank))


def _is_f(cx: Specializer, a: Array) -> Value:
    return orders.is_contiguous(cx, a, nests.c_order(a.rank)[::-1])


_FLAGS: dict[str, Callable[[Specializer, Any], Value]] = {
    "c_contiguous": _is_c,
    "contiguous": _is_c,
    "f_contiguous": _is_f,
    "fortran": _is_f,
    "fnc": orders.is_fortran,
    "forc": lambda cx, a: cx.either(_is_c(cx, a), _is_f(cx, a)),
    "writeable": lambda cx, a: cx.constant(bool(a.writeable), i1),
}
_KEYS = {name.upper(): name for name in _FLAGS} | {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}


def _flag(name: str) -> Callable[..., Abstract]:
    return lambda cx, flags: cx.cases(flags.items[0], lambda a: python_bool(_FLAGS[name](cx, a)))


for _name in _FLAGS:
    primitive(AttributeOf(_Flags, _name))(_flag(_name))


@primitive(MethodOf(_Flags, "__getitem__"))
def flag_by_name(cx: Specializer, flags: Record, key: Abstract) -> Abstract:
    name = _KEYS.get(cx.static(key, "the name of a flag"))
    return cx.attribute(flags, name) if name else cx.refuse("this flag of an array cannot be compiled")


@primitive(MethodOf(np.ndarray, "setflags"))
def setflags(cx: Specializer, a: Array, write: Abstract = NONE) -> Abstract:
    if is_none(write) or bool(cx.static(write, "`write`")) == bool(a.writeable):
        return NONE
    if not a.writeable or a.born is not cx.scopes[-1].block:
        cx.refuse("`writeable` can be compiled only to be turned off, on an array made in the same block")
    a.writeable, a.whole = False, cx.constant(0, i1)  # It leaves as a read-only view of its memory.
    return NONE


@primitive(np.isfortran)
def isfortran(cx: Specializer, a: Abstract) -> Abstract:
    return python_bool(orders.is_fortran(cx, as_array(cx, a)))
