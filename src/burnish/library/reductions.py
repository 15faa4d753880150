"""Reductions and scans of ufuncs, and the functions that are no more than those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.library import advanced_indexing, nests
from burnish.library.attributes import methods
from burnish.library.blocks import deliver
from burnish.library.coercion import as_array, as_axes, as_axis, as_dtype, supported
from burnish.library.elements import element
from burnish.library.ufuncs import own_ufunc
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import NONE, Abstract, Array, Constant, DType, Scalar, is_none

NO = Constant(False)

# How `array.reduce` combines items, by ufunc and then by kind of dtype.
_KINDS = {
    "add": {"b": "or", "iufc": "sum"},
    "multiply": {"b": "and", "iuf": "prod"},
    "minimum": {"b": "and", "if": "min", "u": "umin"},
    "maximum": {"b": "or", "if": "max", "u": "umax"},
    "logical_and": {"b": "and"},
    "logical_or": {"b": "or"},
    "logical_xor": {"b": "xor"},
    "bitwise_and": {"biu": "and"},
    "bitwise_or": {"biu": "or"},
    "bitwise_xor": {"biu": "xor"},
}


def _accumulator(cx: Specializer, ufunc: np.ufunc, array: Array, dtype: Abstract) -> DType:
    if not is_none(dtype):
        return as_dtype(cx, dtype)
    try:
        return supported(cx, ufunc.reduce(np.ones((1, 1), array.dtype)).dtype)
    except TypeError as error:
        cx.fail_like(error)


def reduce_over(
    cx: Specializer, ufunc: np.ufunc, array: Array, axes: tuple[int, ...], dtype: DType, keep: bool
) -> Array | Scalar:
    name = ufunc.__name__
    kind = next((kind for kinds, kind in _KINDS.get(name, {}).items() if dtype.kind in kinds), None)
    if kind is None or (array.dtype.kind == "c" and dtype.kind not in "cb"):
        cx.refuse(f"`numpy.{name}.reduce` of {array.dtype} cannot be compiled")
    if ufunc.identity is None:
        for axis in axes:
            message = f"zero-size array to reduction operation {name} which has no identity"
            cx.expect("ge", array.shape[axis], 1, ValueError, message)
    for extent in array.shape if axes and kind == "sum" and dtype.kind in "fc" else ():
        if len(axes) < array.rank and not nests.is_single(cx, extent):
            cx.ensures(cx.affine(extent) - 2)  # An axis of one item changes which sums NumPy makes pairwise.
    one = cx.constant(1)
    whole = len(axes) == array.rank
    kept = [] if whole else [axis for axis in range(array.rank) if keep or axis not in axes]
    box = [one if axis in axes else array.shape[axis] for axis in kept] + [array.shape[axis] for axis in axes]
    place = {axis: at for at, axis in enumerate([*kept, *axes])}
    memory = views.memory_order(cx, array)
    stubs = [at for at, axis in enumerate(kept) if axis in axes]

    def item(indices: nests.Indices) -> Scalar:
        return views.load(cx, array, [indices[place[axis]] for axis in range(array.rank)])

    order = (*stubs, *(place[axis] for axis in memory))
    result_order = tuple(kept.index(axis) for axis in memory if axis in kept)
    result = nests.new_reduction(cx, kind, box, len(kept), order, dtype, item, result_order)
    if isinstance(result, Scalar) and keep and array.rank:
        return nests.new_map(cx, [one] * array.rank, nests.c_order(array.rank), dtype, lambda _: result)
    return result


def _reduce(
    cx: Specializer,
    ufunc: np.ufunc,
    a: Abstract,
    axis: Abstract,
    dtype: Abstract,
    out: Abstract,
    keepdims: Abstract,
    initial: Abstract,
) -> Abstract:
    array = as_array(cx, a)
    if not array.rank and isinstance(axis, Scalar) and cx.static(axis, "an axis") in (0, -1):
        axis = NONE
    axes, accumulator = as_axes(cx, axis, array.rank), _accumulator(cx, ufunc, array, dtype)
    if not is_none(initial):
        cx.refuse("a reduction with `initial` cannot be compiled")
    return deliver(cx, reduce_over(cx, ufunc, array, axes, accumulator, bool(cx.static(keepdims, "`keepdims`"))), out)


@primitive(MethodOf(np.ufunc, "reduce"))
def reduce(
    cx: Specializer,
    ufunc: Constant,
    array: Abstract,
    axis: Abstract | None = None,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
    keepdims: Abstract = NO,
) -> Abstract:
    return _reduce(cx, own_ufunc(cx, ufunc), array, axis or cx.lift(0), dtype, out, keepdims, NONE)


def _with_dtype(ufunc: np.ufunc) -> Callable[..., Abstract]:
    def function(
        cx: Specializer,
        a: Abstract,
        axis: Abstract = NONE,
        dtype: Abstract = NONE,
        out: Abstract = NONE,
        keepdims: Abstract = NO,
    ) -> Abstract:
        return _reduce(cx, ufunc, a, axis, dtype, out, keepdims, NONE)

    return function


def _without_dtype(ufunc: np.ufunc) -> Callable[..., Abstract]:
    def function(
        cx: Specializer, a: Abstract, axis: Abstract = NONE, out: Abstract = NONE, keepdims: Abstract = NO
    ) -> Abstract:
        return _reduce(cx, ufunc, a, axis, NONE, out, keepdims, NONE)

    return function


primitive(np.sum, *methods("sum"))(_with_dtype(np.add))
primitive(np.prod, *methods("prod"))(_with_dtype(np.multiply))
primitive(np.min, np.amin, *methods("min"))(_without_dtype(np.minimum))
primitive(np.max, np.amax, *methods("max"))(_without_dtype(np.maximum))
primitive(np.any, *methods("any"))(_without_dtype(np.logical_or))
primitive(np.all, *methods("all"))(_without_dtype(np.logical_and))


def scan(cx: Specializer, ufunc: np.ufunc, array: Array, axis: int, dtype: DType) -> Array:
    """Each item is the ufunc of the one before it on `axis` and the input, strictly in order."""
    order = views.memory_order(cx, array)
    result = nests.allocate(cx, array.shape, order, dtype)
    zero = cx.constant(0)
    outer, inner = order[: order.index(axis)], order[order.index(axis) + 1 :]

    def line(fixed: nests.Indices) -> None:
        def at(position: Any, rest: nests.Indices = ()) -> list[Any]:
            found = dict(zip((*outer, axis, *inner), (*fixed, position, *rest)))
            return [found[each] for each in range(array.rank)]

        def put(position: Any, previous: Callable[[nests.Indices], Scalar] | None) -> None:
            def one(rest: nests.Indices) -> None:
                item = cast(cx, views.load(cx, array, at(position, rest)), dtype)
                item = element(cx, ufunc.__name__, previous(rest), item) if previous else item
                views.store(cx, result, at(position, rest), item)
                if not inner:
                    cx.state[running] = item

            advanced_indexing.in_order(cx, [array.shape[each] for each in inner], one)

        def step(position: Any) -> None:
            put(
                position,
                lambda rest: views.load(cx, result, at(cx.sub(position, 1), rest)) if inner else cx.state[running],
            )  # type: ignore[arg-type,return-value]

        running = cx.new_cell(number(cx, 0, dtype))
        put(zero, None)
        cx.loop((1, array.shape[axis]), step, {running: ()})

    cx.when(
        cx.compare("gt", array.shape[axis], 0),
        lambda: advanced_indexing.in_order(cx, [array.shape[each] for each in outer], line),
    )
    return result


@primitive(MethodOf(np.ufunc, "accumulate"))
def accumulate(
    cx: Specializer,
    ufunc: Constant,
    array: Abstract,
    axis: Abstract | None = None,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
) -> Abstract:
    function, source = own_ufunc(cx, ufunc), as_array(cx, array)
    if not source.rank or function.__name__ == "power":
        cx.refuse(f"this `numpy.{function.__name__}.accumulate` cannot be compiled")
    along = as_axis(cx, axis or 0, source.rank)
    return deliver(cx, scan(cx, function, source, along, _accumulator(cx, function, source, dtype)), out)


def _cumulative(ufunc: np.ufunc) -> Callable[..., Abstract]:
    def function(
        cx: Specializer, a: Abstract, axis: Abstract = NONE, dtype: Abstract = NONE, out: Abstract = NONE
    ) -> Abstract:
        if is_none(axis):
            a, axis = cx.use(np.ravel, a), cx.lift(0)
        return accumulate(cx, Constant(ufunc), a, axis, dtype, out)

    return function


primitive(np.cumsum, *methods("cumsum"))(_cumulative(np.add))
primitive(np.cumprod, *methods("cumprod"))(_cumulative(np.multiply))
