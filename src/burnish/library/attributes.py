"""The attributes of arrays and numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import buffers
from burnish.library import assignment, elements, nests, orders
from burnish.library.coercion import (
    as_array,
    as_axes,
    as_dtype,
    as_item,
    as_operand,
    as_shape,
    require_cast,
    shape_tuple,
    warn_if_imaginary_is_dropped,
)
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import AttributeOf, Function, MethodOf, implements, primitive
from burnish.specialize.values import (
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    is_tuple,
    python_bool,
    python_int,
    real_dtype,
    tuple_of,
    typed_buffer,
)


def attribute(name: str, *functions: Any) -> Callable[[Function], Function]:
    return primitive(AttributeOf(np.ndarray, name), AttributeOf("number", name), *functions)


def methods(name: str) -> tuple[MethodOf, MethodOf]:
    """NumPy's scalars have the methods of arrays too."""
    return MethodOf(np.ndarray, name), MethodOf("number", name)


def _shape(cx: Specializer, value: Abstract) -> tuple[Any, ...]:
    return () if isinstance(value, Scalar) else as_array(cx, value).shape


@attribute("shape", np.shape)
def shape(cx: Specializer, a: Abstract) -> Abstract:
    return shape_tuple([cx.current(extent) for extent in _shape(cx, a)])


@attribute("ndim", np.ndim)
def ndim(cx: Specializer, a: Abstract) -> Abstract:
    return cx.lift(len(_shape(cx, a)))


@attribute("size", np.size)
def size(cx: Specializer, a: Abstract, axis: Abstract = NONE) -> Abstract:
    extents = _shape(cx, a)
    return python_int(cx.product([extents[at] for at in as_axes(cx, axis, len(extents))]))


@attribute("dtype")
def dtype(cx: Specializer, a: Array | Scalar) -> Abstract:
    return Constant(a.dtype)


@attribute("itemsize")
def itemsize(cx: Specializer, a: Array | Scalar) -> Abstract:
    return cx.lift(a.dtype.itemsize)


@implements(AttributeOf(np.ndarray, "nbytes"), AttributeOf("number", "nbytes"))
def nbytes(a: Any) -> Any:
    return a.size * a.itemsize


@attribute("T")
def reversed_axes(cx: Specializer, a: Array | Scalar) -> Abstract:
    return views.transposed(cx, a, range(a.rank)[::-1]) if isinstance(a, Array) else a


def _part(cx: Specializer, value: Array | Scalar, part: int) -> Abstract:
    if isinstance(value, Scalar):
        return elements.part_of(value, part)
    layout = typed_buffer(
        real_dtype(value.dtype), views.memory_order(cx, value), buffers.STRIDED if value.rank else buffers.DENSE
    )
    offset = cx.add(views.byte_offset(cx, value), part * layout.item_size)
    buffer = cx.make(buffers.View(value.buffer, offset, (*value.shape, *views.strides(cx, value)), type=layout))
    return views.array_over(cx, buffer, real_dtype(value.dtype), False, value.writeable)


@attribute("real", np.real)
def real(cx: Specializer, val: Abstract) -> Abstract:
    value = as_operand(cx, val)
    if value.dtype.kind == "c":
        return _part(cx, value, 0)
    return cast(cx, value, INT, True) if isinstance(value, Scalar) and value.python_type is bool else value


@attribute("imag", np.imag)
def imag(cx: Specializer, val: Abstract) -> Abstract:
    value = as_operand(cx, val)
    if value.dtype.kind == "c":
        return _part(cx, value, 1)
    if isinstance(value, Scalar):
        return cx.lift(0 if value.python_type is bool else value.python_type(0))
    order = nests.c_order(value.rank)
    fortran = value.rank > 1 and views.is_dense(cx, value, order[::-1]) and not views.is_dense(cx, value, order)
    zeros = nests.new_map(
        cx, value.shape, order[:: -1 if fortran else 1], value.dtype, lambda _: number(cx, 0, value.dtype)
    )
    zeros.writeable = False
    return zeros


@implements(*methods("conj"), *methods("conjugate"))
def conjugate(a: Any) -> Any:
    if isinstance(a, (int, float)) or a is None:
        return a + 0 if isinstance(a, int) else a
    if type(a) is complex:
        return complex(a.real, -a.imag)
    return np.conjugate(a) if a.dtype.kind == "c" else a


@primitive(*methods("item"))
def item(cx: Specializer, a: Any, *index: Abstract) -> Any:
    index = tuple(cx.items(index[0])) if len(index) == 1 and is_tuple(index[0]) else index
    if index:
        array, key = as_array(cx, a), [python_int(cx.as_index(each)) for each in index]
        if len(key) not in (1, array.rank):
            cx.fail(ValueError, "incorrect number of indices for array")
        whole = array if len(key) == array.rank else cx.attribute(array, "flat")
        return cx.cases(cx.operate("getitem", whole, tuple_of(key) if key[1:] else key[0]), partial(item, cx))
    if isinstance(a, Array):
        cx.expect("eq", cx.product(a.shape), 1, ValueError, "can only convert an array of size 1 to a Python scalar")
        a = views.load(cx, a, [cx.constant(0)] * a.rank)
    return cx.use({"b": bool, "f": float, "c": complex}.get(a.dtype.kind, int), a)


@primitive(*methods("astype"), np.astype)
def astype(
    cx: Specializer,
    a: Abstract,
    dtype: Abstract,
    order: Abstract = orders.KEEP,
    casting: Abstract | None = None,
    subok: Abstract = NONE,
    copy: Abstract | None = None,
) -> Any:
    if not (isinstance(a, Array) or (isinstance(a, Scalar) and not a.python)):
        cx.refuse(f"`astype` of {a.describe()} cannot be compiled")
    wanted = as_dtype(cx, dtype, float)
    if casting:
        require_cast(cx, a.dtype, wanted, casting)
    warn_if_imaginary_is_dropped(cx, a.dtype, wanted)
    if isinstance(a, Scalar):
        return cast(cx, a, wanted)
    if copy and not cx.static(copy, "`copy`") and wanted == a.dtype:
        return a if order is orders.KEEP else cx.use(np.asarray, a, order=order)
    return nests.copy_of(cx, a, wanted, orders.order_for(cx, order, a.rank, a, "K"))


@primitive(MethodOf(np.ndarray, "fill"))
def fill(cx: Specializer, a: Array, value: Abstract) -> Abstract:
    assignment.require_writeable(cx, a)
    assignment.assign(cx, a, as_item(cx, value, a.dtype))
    return NONE


@primitive(setattr)
def set_attribute(cx: Specializer, target: Abstract, name: Constant, value: Abstract) -> Abstract:
    if isinstance(target, Array) and name.value == "shape":
        # The one instance stands for the object under all of its names, unless it has been through a join.
        if target.born is not cx.scopes[-1].block:
            cx.refuse("setting `shape` is compiled only on an array that was made in the same block", "use `reshape`")
        from burnish.library.shapes import completed, reshaped

        view = reshaped(cx, target, completed(cx, as_shape(cx, value), cx.product(target.shape)), AttributeError)
        target.buffer, target.shape, target.origin, target.moves = view.buffer, view.shape, view.origin, view.moves
    elif (
        isinstance(target, Array)
        and name.value in ("real", "imag")
        and (target.dtype.kind == "c" or name.value == "real")
    ):
        cx.operate("setitem", cx.attribute(target, name.value), cx.lift(...), value)
    elif isinstance(target, Array) and name.value == "imag":
        cx.fail(TypeError, "array does not have imaginary part to set")
    elif isinstance(target, Array) and name.value == "flat":
        from burnish.library.iteration import fill_flat

        cx.use(fill_flat, target, value)
    elif isinstance(target, Record) and target.kind.__name__ == "flagsobj" and name.value == "writeable":
        cx.call(cx.attribute(target.items[-1], "setflags"), [python_bool(cx.truth(value))])
    else:
        cx.refuse(f"setting the attribute `{name.value}` of {target.describe()} cannot be compiled")
    return NONE
