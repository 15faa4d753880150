"""Making arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from burnish.ir import Value
from burnish.library import assignment, nests
from burnish.library.attributes import methods
from burnish.library.blocks import tabulate, unsupported
from burnish.library.coercion import as_array, as_dtype, as_item, as_shape
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import implements, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, DType, Scalar, is_none, python_int

C, KEEP = Constant("C"), Constant("K")


def order_for(cx: Specializer, order: Abstract, rank: int, like: Array | None = None) -> nests.Order:
    letter = cx.static(order, "an order")
    if letter == "K" and like:
        return views.memory_order(cx, like) if like.rank == rank else nests.c_order(rank)
    if letter not in ("C", "F"):
        cx.refuse(f"`order={letter!r}` cannot be compiled here")
    return nests.c_order(rank)[:: 1 if letter == "C" else -1]


def _filled(
    cx: Specializer, shape: Sequence[Value], order: nests.Order, dtype: DType, value: Abstract | int | None
) -> Array:
    if value is None or value == 0:
        return nests.allocate(cx, shape, order, dtype, zeroed=value == 0)
    if isinstance(value, int):
        value = number(cx, value, dtype)
    if isinstance(value, Scalar):
        weak_int = value.python_type is int
        item = as_item(cx, value, dtype) if weak_int or value.dtype.kind == "c" else cast(cx, value, dtype)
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
    return _filled(cx, extents, order_for(cx, order, len(extents), like), dtype, value)


def _makers(value: int | None) -> tuple[Callable[..., Array], Callable[..., Array]]:
    def make(cx: Specializer, shape: Abstract, dtype: Abstract = NONE, order: Abstract = C) -> Array:
        return _new(cx, shape, as_dtype(cx, dtype, float), order, value)

    def make_like(
        cx: Specializer, a: Abstract, dtype: Abstract = NONE, order: Abstract = KEEP, *, shape: Abstract = NONE
    ) -> Array:
        model = as_array(cx, a)
        return _new(cx, shape, as_dtype(cx, dtype, model.dtype), order, value, model)

    return make, make_like


for _name, _value in (("empty", None), ("zeros", 0), ("ones", 1)):
    for _key, _maker in zip((_name, f"{_name}_like"), _makers(_value)):
        primitive(getattr(np, _key))(_maker)


@implements(np.ndarray)
def ndarray(shape: Any, dtype: Any = float) -> Any:
    return np.empty(shape, dtype)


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
    *,
    shape: Abstract = NONE,
) -> Array:
    model = as_array(cx, a)
    return _new(cx, shape, as_dtype(cx, dtype, model.dtype), order, fill_value, model)


def _converted(cx: Specializer, value: Abstract, dtype: Abstract) -> Array:
    return as_array(cx, value, None if is_none(dtype) else as_dtype(cx, dtype))


@primitive(np.asarray, np.asanyarray)
def asarray(cx: Specializer, a: Abstract, dtype: Abstract = NONE, order: Abstract = NONE) -> Any:
    made = _converted(cx, a, dtype)
    if is_none(order) or not made.rank or cx.static(order, "an order") == "K":
        return made
    return cx.use(np.ascontiguousarray if order_for(cx, order, 2) == (0, 1) else np.asfortranarray, made)


@primitive(np.array)
def array(
    cx: Specializer,
    object: Abstract,
    dtype: Abstract = NONE,
    *,
    copy: Abstract | None = None,
    order: Abstract = KEEP,
    ndmin: Abstract | None = None,
) -> Any:
    if copy and cx.static(copy, "`copy`") is not True:
        cx.refuse("`np.array` without a copy cannot be compiled", "use `np.asarray`")
    made = _converted(cx, object, dtype)
    wanted = order_for(cx, order, made.rank, made)
    made = nests.copy_of(cx, made, order=wanted) if made is object or wanted != made.layout.order else made
    missing = cx.static(python_int(cx.as_index(ndmin)), "`ndmin`") - made.rank if ndmin else 0
    return cx.operate("getitem", made, cx.lift((*[None] * missing, ...))) if missing > 0 else made


@primitive(np.copy)
def copy(cx: Specializer, a: Abstract, order: Abstract = KEEP) -> Any:
    return array(cx, a, order=order)


@primitive(*methods("copy"))
def copy_method(cx: Specializer, a: Abstract, order: Abstract = C) -> Any:
    return a if isinstance(a, Scalar) else array(cx, a, order=order)


@implements(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    kind = np.result_type(np.asarray(start), np.asarray(stop), np.asarray(step), np.intp)
    if kind.kind == "c" or np.ndim(start) or np.ndim(stop) or np.ndim(step):
        unsupported("`np.arange` of anything but real numbers")
    if step == 0:
        raise ZeroDivisionError("division by zero")
    if kind.kind == "f":
        span = np.ceil((stop - start) / step)
        if not abs(span) < 2.0**62:
            raise ValueError("arange: cannot compute length")
        count = max(int(span), 0)
    elif isinstance(start, (int, np.int64)) and isinstance(stop, (int, np.int64)):
        count = len(range(start, stop, step))
    else:
        count = len(range(0, stop - start, step))  # The difference wraps in a narrow dtype, as it does for NumPy.
    wanted = kind if dtype is None else np.dtype(dtype)
    first, second = wanted.type(start), wanted.type(start + step)
    delta = second - first  # NumPy steps by the difference of the first two items, in the result's own dtype.
    if wanted.kind != "f":
        return tabulate(count, wanted, lambda i: first + np.int64(i).astype(wanted) * delta)
    return tabulate(count, wanted, lambda i: first if i == 0 else second if i == 1 else first + i * delta)


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: Any = None
) -> Any:
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if np.ndim(start) or np.ndim(stop):
        unsupported("`np.linspace` between arrays")
    kind = np.result_type(start, stop, 0.0)
    first, last = kind.type(start), kind.type(stop)
    gaps = int(num - 1 if endpoint else num)
    span = last - first
    step = span / gaps if gaps > 0 else kind.type(np.nan)

    def sample(i: int) -> Any:
        if endpoint and i == gaps and gaps > 0:
            return last
        at = kind.type(i)
        return (at * span if gaps <= 0 else at / gaps * span if step == 0 else at * step) + first

    samples = tabulate(num, kind, sample)
    if dtype is not None:
        samples = (np.floor(samples) if np.dtype(dtype).kind in "iu" else samples).astype(dtype, copy=False)
    return (samples, step) if retstep else samples


@implements(np.logspace)
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    if np.ndim(base):
        unsupported("`np.logspace` with several bases")
    return np.power(base, linspace(start, stop, num, endpoint))
