"""Making arrays."""

from __future__ import annotations

import copy as copying
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import assignment, nests
from burnish.library.attributes import methods
from burnish.library.blocks import unsupported
from burnish.library.coercion import as_array, as_dtype, as_item, as_shape, is_big_int, warn_if_imaginary_is_dropped
from burnish.library.orders import KEEP, C, is_contiguous, letter_of, order_for
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, DType, Scalar, is_none, python_int


def _filled(
    cx: Specializer, shape: Sequence[Value], order: nests.Order, dtype: DType, value: Abstract | int | None
) -> Array:
    if value is None or value == 0:
        return nests.allocate(cx, shape, order, dtype, zeroed=value == 0)
    if isinstance(value, int):
        value = number(cx, value, dtype)
    elif is_big_int(value):
        value = as_item(cx, value, dtype)
    if isinstance(value, Scalar):
        weak_int = value.python_type is int
        warn_if_imaginary_is_dropped(cx, value.dtype, dtype)
        item = as_item(cx, value, dtype) if weak_int else cast(cx, value, dtype)
        return nests.new_map(cx, shape, order, dtype, lambda _: item)
    array = nests.allocate(cx, shape, order, dtype)
    assignment.assign(cx, array, as_array(cx, value))
    return array


def _new(
    cx: Specializer,
    shape: Abstract,
    dtype: DType,
    order: Abstract,
    value: Abstract | int | None,
    like: Array | None = None,
) -> Array:
    extents = like.shape if like and is_none(shape) else as_shape(cx, shape)
    if not (like and is_none(shape)):
        nests.check_size(cx, extents, dtype)
    return _filled(cx, extents, order_for(cx, order, len(extents), like, "K" if like else "C"), dtype, value)


def _makers(value: int | None) -> tuple[Callable[..., Abstract], Callable[..., Array]]:
    def make(cx: Specializer, shape: Abstract, dtype: Abstract = NONE, order: Abstract = C) -> Abstract:
        given = dtype.value if isinstance(dtype, Constant) else None
        if isinstance(given, np.dtype) and given.names and order is C and not value:
            from burnish.library import structured

            return structured.new(cx, shape, given, zeroed=value == 0)
        return _new(cx, shape, as_dtype(cx, dtype, float), order, value)

    def make_like(
        cx: Specializer,
        a: Abstract,
        dtype: Abstract = NONE,
        order: Abstract = KEEP,
        subok: Abstract = NONE,
        shape: Abstract = NONE,
    ) -> Array:
        model = as_array(cx, a)
        return _new(cx, shape, as_dtype(cx, dtype, model.dtype), order, value, model)

    return make, make_like


for _name, _value in (("empty", None), ("zeros", 0), ("ones", 1)):
    for _key, _maker in zip((_name, f"{_name}_like"), _makers(_value)):
        primitive(getattr(np, _key))(_maker)


@implements(np.ndarray)
def ndarray(shape: Any, dtype: Any = float, *, order: Any = "C") -> Any:
    return np.empty(shape, dtype, order)


@primitive(np.full)
def full(cx: Specializer, shape: Abstract, fill_value: Abstract, dtype: Abstract = NONE, order: Abstract = C) -> Array:
    own = fill_value.dtype if isinstance(fill_value, Scalar) else as_array(cx, fill_value).dtype
    return _new(cx, shape, as_dtype(cx, dtype, own), order, fill_value)


@primitive(np.full_like)
def full_like(
    cx: Specializer,
    a: Abstract,
    fill_value: Abstract,
    dtype: Abstract = NONE,
    order: Abstract = KEEP,
    subok: Abstract = NONE,
    shape: Abstract = NONE,
) -> Array:
    model = as_array(cx, a)
    return _new(cx, shape, as_dtype(cx, dtype, model.dtype), order, fill_value, model)


def _converted(cx: Specializer, value: Abstract, dtype: Abstract) -> Array:
    return as_array(cx, value, None if is_none(dtype) else as_dtype(cx, dtype))


@primitive(np.asarray, np.asanyarray)
def asarray(
    cx: Specializer, a: Abstract, dtype: Abstract = NONE, order: Abstract = NONE, *, copy: Abstract = NONE
) -> Any:
    if order is NONE and copy is NONE:
        return _converted(cx, a, dtype)
    return array(cx, a, dtype, copy=copy, order=order)


@primitive(np.array)
def array(
    cx: Specializer,
    object: Abstract,
    dtype: Abstract = NONE,
    *,
    copy: Abstract | None = None,
    order: Abstract = KEEP,
    subok: Abstract = NONE,
    ndmin: Abstract | None = None,
) -> Any:
    if object.python_type is np.flatiter:  # Whether NumPy copies it depends on its version.
        cx.refuse("`np.array` of `flat` cannot be compiled", "use `flatten`")
    made = _converted(cx, object, dtype)
    copies = cx.static(copy, "`copy`") if copy else True
    wanted = order_for(cx, order, made.rank, made, "K")
    missing = cx.static(python_int(cx.as_index(ndmin)), "`ndmin`") - made.rank if ndmin else 0

    def padded(result: Array) -> Abstract:
        return cx.operate("getitem", result, cx.lift((*[None] * missing, ...))) if missing > 0 else result

    def copied() -> Abstract:
        if copies is not None and not copies:
            cx.fail(ValueError, "Unable to avoid copy while creating an array as requested.")
        is_new = made is not object and wanted == made.layout.order
        return padded(made if is_new else nests.copy_of(cx, made, order=wanted))

    if copies or made is not object:
        return copied()
    if cx.static(order, "an order") in ("A", "a") or letter_of(cx, order, made, "K") == "K":
        return padded(made)
    return cx.branch(is_contiguous(cx, made, wanted), lambda: padded(made), copied)


@implements(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> Any:
    a = np.asarray(a, dtype, order)
    if not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a


@implements(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    if requirements not in (None, "C", "F", ["C"], ["F"]):
        unsupported("`np.require` of anything but an order")
    return np.asarray(a, dtype, requirements and requirements[0])


@primitive(np.copy)
def copy(cx: Specializer, a: Abstract, order: Abstract = KEEP, subok: Abstract = NONE) -> Any:
    return array(cx, a, order=order)


@primitive(*methods("copy"))
def copy_method(cx: Specializer, a: Abstract, order: Abstract = C) -> Any:
    return a if isinstance(a, Scalar) else array(cx, a, order=order)


@implements(copying.copy)
def shallow_copy(x: Any) -> Any:
    return x.copy() if isinstance(x, (list, dict, set)) else deep_copy(x)


@implements(copying.deepcopy)
def deep_copy(x: Any) -> Any:
    if not isinstance(x, (np.ndarray, np.generic, int, float, complex)):
        unsupported("this copy of anything but an array or a number")
    return np.copy(x) if isinstance(x, np.ndarray) else x
