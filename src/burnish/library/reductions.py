"""Reductions and scans of ufuncs, and the functions that are no more than those."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from burnish.library import advanced_indexing, nests
from burnish.library.attributes import methods
from burnish.library.blocks import deliver, flat, unsupported
from burnish.library.coercion import as_array, as_axes, as_axis, as_dtype, as_item, refuse_to_drop_imaginary, supported
from burnish.library.elements import choose, element
from burnish.library.ufuncs import apply, own_ufunc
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


def _accumulator(cx: Specializer, ufunc: np.ufunc, array: Array, dtype: Abstract, several: bool = False) -> DType:
    """NumPy picks it, and says whether the ufunc can be reduced at all, or over `several` axes."""
    wanted = None if is_none(dtype) else as_dtype(cx, dtype)
    refuse_to_drop_imaginary(cx, array.dtype, wanted or array.dtype)
    try:
        return supported(cx, ufunc.reduce(np.ones((1, 1), array.dtype), None if several else 0, wanted).dtype)
    except (TypeError, ValueError, RuntimeError) as error:
        cx.fail_like(error)


def _kind(ufunc: np.ufunc, dtype: DType) -> str | None:
    return next((kind for kinds, kind in _KINDS.get(ufunc.__name__, {}).items() if dtype.kind in kinds), None)


def _reduce_over(
    cx: Specializer, kind: str, array: Array, axes: tuple[int, ...], dtype: DType, keep: bool
) -> Array | Scalar:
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


def _fold(ufunc: np.ufunc, a: Any, axes: tuple[int, ...], dtype: Any, keep: bool, start: Any) -> Any:
    """A reduction that has no op of its own, strictly in order."""
    if len(axes) != 1 and len(axes) != a.ndim:
        unsupported("this reduction over several axes")
    rows = np.moveaxis(a, axes[0], 0) if len(axes) == 1 else flat(a)
    if start is None:
        total, rows = rows[0].astype(dtype), rows[1:]
    else:
        total = np.full_like(rows.any(0), start, dtype)[()]
    for row in rows:
        total = ufunc(total, row.astype(dtype, copy=False))
    return np.expand_dims(total, axes) if keep and a.ndim else total


def _reduce(
    cx: Specializer,
    ufunc: np.ufunc,
    a: Abstract,
    axis: Abstract = NONE,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
    keepdims: Abstract = NO,
    initial: Abstract | None = None,
    where: Abstract | None = None,
) -> Abstract:
    array, name = as_array(cx, a), ufunc.__name__
    if not array.rank and isinstance(axis, Scalar) and cx.static(axis, "an axis") in (0, -1):
        axis = NONE
    axes, keep = as_axes(cx, axis, array.rank), bool(cx.static(keepdims, "`keepdims`"))
    accumulator = _accumulator(cx, ufunc, array, dtype, len(axes) > 1)
    start, kind = as_item(cx, initial, accumulator) if initial else None, _kind(ufunc, accumulator)
    if ufunc.identity is None and not start:
        for extent in (array.shape[each] for each in axes):
            message = f"zero-size array to reduction operation {name} which has no identity"
            cx.expect("ge", extent, 1, ValueError, message)
    neutral = start if ufunc.identity is None else number(cx, np.array(ufunc.identity).astype(accumulator)[()])
    if where:
        mask = as_array(cx, where)
        if not (neutral and kind and mask.dtype.kind == "b"):
            cx.refuse(f"`numpy.{name}.reduce` with this `where` cannot be compiled")

        def kept(test: Scalar, item: Scalar) -> Scalar:
            return choose(cx, test.value, cast(cx, item, accumulator), neutral)

        array = nests.elementwise(cx, [mask, array], accumulator, kept, array.shape)
    if kind is None:
        return deliver(cx, cx.use(_fold, ufunc, array, axes, accumulator, keep, start or neutral), out)
    result = _reduce_over(cx, kind, array, axes, accumulator, keep)
    return deliver(cx, apply(cx, ufunc, [start, result]) if start else result, out)


def _reducer(ufunc: np.ufunc | None, parameters: str) -> Callable[..., Abstract]:
    """The reductions differ in which parameters they take, and in what order. With no ufunc, that comes first."""
    names = parameters.split()

    def reduction(cx: Specializer, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
        given = dict(zip(names, arguments))
        named = given | keywords
        if len(named) < len(arguments) + len(keywords) or not {"a"} <= set(named) <= set(names):
            cx.refuse("a reduction with these arguments cannot be compiled")
        if ufunc:
            return _reduce(cx, ufunc, **named)
        return _reduce(cx, own_ufunc(cx, named.pop("ufunc")), **{"axis": cx.lift(0)} | named)

    return reduction


_WITH_DTYPE, _WITHOUT_DTYPE = "a axis dtype out keepdims initial where", "a axis out keepdims initial where"

primitive(MethodOf(np.ufunc, "reduce"))(_reducer(None, f"ufunc {_WITH_DTYPE}"))
primitive(np.sum, *methods("sum"))(_reducer(np.add, _WITH_DTYPE))
primitive(np.prod, *methods("prod"))(_reducer(np.multiply, _WITH_DTYPE))
primitive(np.min, np.amin, *methods("min"))(_reducer(np.minimum, _WITHOUT_DTYPE))
primitive(np.max, np.amax, *methods("max"))(_reducer(np.maximum, _WITHOUT_DTYPE))
primitive(np.any, *methods("any"))(_reducer(np.logical_or, "a axis out keepdims where"))
primitive(np.all, *methods("all"))(_reducer(np.logical_and, "a axis out keepdims where"))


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

        def previous(position: Any, rest: nests.Indices) -> Any:
            return views.load(cx, result, at(cx.sub(position, 1), rest)) if inner else cx.state[running]

        def step(position: Any) -> None:
            put(position, partial(previous, position))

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
