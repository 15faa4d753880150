"""The attributes of arrays and numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.dialects import buffers
from burnish.library import assignment, elements, nests
from burnish.library.coercion import as_array, as_dtype, as_operand, refuse_to_drop_imaginary, shape_tuple
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import AttributeOf, Function, MethodOf, implements, primitive
from burnish.specialize.values import INT, NONE, Abstract, Array, Constant, Scalar, python_int, real_dtype, typed_buffer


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
def size(cx: Specializer, a: Abstract) -> Abstract:
    return python_int(cx.product(_shape(cx, a)))


@attribute("dtype")
def dtype(cx: Specializer, a: Array | Scalar) -> Abstract:
    return Constant(a.dtype)


@attribute("itemsize")
def itemsize(cx: Specializer, a: Array | Scalar) -> Abstract:
    return cx.lift(a.dtype.itemsize)


@implements(AttributeOf(np.ndarray, "nbytes"))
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
    strides = [views.stride(cx, value, axis) for axis in range(value.rank)]
    buffer = cx.make(buffers.View(value.buffer, offset, (*value.shape, *strides), type=layout))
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
    zeros = nests.elementwise(cx, [value], value.dtype, lambda _: number(cx, 0, value.dtype))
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
def item(cx: Specializer, a: Array | Scalar) -> Any:
    if isinstance(a, Array):
        cx.expect("eq", cx.product(a.shape), 1, ValueError, "can only convert an array of size 1 to a Python scalar")
        a = views.load(cx, a, [cx.constant(0)] * a.rank)
    return cx.use({"b": bool, "f": float, "c": complex}.get(a.dtype.kind, int), a)


@primitive(*methods("astype"), np.astype)
def astype(cx: Specializer, a: Abstract, dtype: Abstract, *, copy: Abstract | None = None) -> Abstract:
    if not (isinstance(a, Array) or (isinstance(a, Scalar) and not a.python)):
        cx.refuse(f"`astype` of {a.describe()} cannot be compiled")
    wanted = as_dtype(cx, dtype, float)
    refuse_to_drop_imaginary(cx, a.dtype, wanted)
    if isinstance(a, Scalar):
        return cast(cx, a, wanted)
    return a if copy and not cx.static(copy, "`copy`") and wanted == a.dtype else nests.copy_of(cx, a, wanted)


@primitive(MethodOf(np.ndarray, "fill"))
def fill(cx: Specializer, a: Array, value: Abstract) -> Abstract:
    if not isinstance(value, Scalar):
        cx.refuse(f"filling with {value.describe()} cannot be compiled")
    assignment.assign(cx, a, value)
    return NONE


@primitive(setattr)
def set_attribute(cx: Specializer, target: Abstract, name: Constant, value: Abstract) -> Abstract:
    if isinstance(target, Array) and name.value == "shape":
        # The one instance stands for the object under all of its names, unless it has been through a join.
        if target.born is not cx.scopes[-1].block or not views.is_dense(cx, target, nests.c_order(target.rank)):
            cx.refuse("setting `shape` is compiled only on a contiguous array made in the same block", "use `reshape`")
        view = cx.use(np.reshape, target, value)
        target.buffer, target.shape, target.origin, target.moves = view.buffer, view.shape, view.origin, view.moves
    elif (
        isinstance(target, Array)
        and name.value in ("real", "imag")
        and (target.dtype.kind == "c" or name.value == "real")
    ):
        cx.operate("setitem", cx.attribute(target, name.value), cx.lift(...), value)
    else:
        cx.refuse(f"setting the attribute `{name.value}` of {target.describe()} cannot be compiled")
    return NONE
