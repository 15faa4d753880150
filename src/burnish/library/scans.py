"""Running totals, and reductions over stretches of an axis."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from burnish.library import advanced_indexing, nests
from burnish.library.attributes import methods
from burnish.library.blocks import along, axis_index, flat, known, replaced, unchecked
from burnish.library.coercion import as_array, as_axis
from burnish.library.elements import element
from burnish.library.powers import require_no_negative_power
from burnish.library.reductions import accumulator_for, as_out, into
from burnish.library.ufuncs import own_ufunc
from burnish.markers import prange
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import INT, NONE, Abstract, Array, Constant, DType, Scalar, is_none, is_tuple

# What these do to truths. Vector lanes can work out a running extreme of integers together.
_AS_EXTREMES = dict.fromkeys(("maximum", "logical_or", "bitwise_or", "add"), "maximum")
_AS_EXTREMES |= dict.fromkeys(("minimum", "logical_and", "bitwise_and", "multiply"), "minimum")


def _scan(cx: Specializer, ufunc: np.ufunc, array: Array, axis: int, dtype: DType) -> Array:
    """Each item is the ufunc of the one before it on `axis` and the input, strictly in order."""
    order = views.memory_order(cx, array)
    result = nests.allocate(cx, array.shape, order, dtype)
    zero = cx.constant(0)
    outer, inner = order[: order.index(axis)], order[order.index(axis) + 1 :]
    name, carried = ufunc.__name__, dtype
    if dtype.kind == "b" and not inner and name in _AS_EXTREMES:
        name, carried = _AS_EXTREMES[name], np.dtype(np.int32)

    def line(fixed: nests.Indices) -> None:
        def at(position: Any, rest: nests.Indices = ()) -> list[Any]:
            found = dict(zip((*outer, axis, *inner), (*fixed, position, *rest)))
            return [found[each] for each in range(array.rank)]

        def put(position: Any, previous: Callable[[nests.Indices], Scalar] | None) -> None:
            def one(rest: nests.Indices) -> None:
                item = cast(cx, cast(cx, views.load(cx, array, at(position, rest)), dtype), carried)
                item = element(cx, name, previous(rest), item) if previous else item
                views.store(cx, result, at(position, rest), cast(cx, item, dtype))
                if not inner:
                    cx.state[running] = item

            advanced_indexing.in_order(cx, [array.shape[each] for each in inner], one)

        def previous(position: Any, rest: nests.Indices) -> Any:
            return views.load(cx, result, at(cx.sub(position, 1), rest)) if inner else cx.state[running]

        def step(position: Any) -> None:
            put(position, partial(previous, position))

        running = cx.new_cell(number(cx, 0, carried))
        put(zero, None)
        cx.loop((1, array.shape[axis]), step, {running: ()})

    cx.when(
        cx.compare("gt", array.shape[axis], 0),
        lambda: advanced_indexing.in_order(cx, [array.shape[each] for each in outer], line),
    )
    return result


def _one_axis(cx: Specializer, method: str, array: Array, axis: Abstract | None) -> int:
    if not array.rank:
        cx.fail(TypeError, f"cannot {method} on a scalar")
    if axis is not None and (is_none(axis) or is_tuple(axis)):
        axes = [cx.lift(each) for each in range(array.rank)] if is_none(axis) else cx.items(axis)
        if len(axes) != 1:
            cx.fail(ValueError, f"{method} does not allow multiple axes")
        axis = axes[0]
    return as_axis(cx, axis or 0, array.rank)


@primitive(MethodOf(np.ufunc, "accumulate"))
def accumulate(
    cx: Specializer,
    ufunc: Constant,
    array: Abstract,
    axis: Abstract | None = None,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
) -> Abstract:
    function, source, target = own_ufunc(cx, ufunc), as_array(cx, array), as_out(cx, out)
    at = _one_axis(cx, "accumulate", source, axis)
    total = accumulator_for(cx, function, source, dtype, target)
    if function is np.power and total.kind == "i":
        exponents = as_array(cx, cx.operate("getitem", source, cx.lift(along(at, slice(1, None)))))
        require_no_negative_power(cx, [exponents, exponents], total)
    return into(cx, _scan(cx, function, source, at, total), target)


def _cumulative(ufunc: np.ufunc) -> Callable[..., Abstract]:
    def function(
        cx: Specializer, a: Abstract, axis: Abstract = NONE, dtype: Abstract = NONE, out: Abstract = NONE
    ) -> Abstract:
        if is_tuple(axis):
            cx.fail(TypeError, "'tuple' object cannot be interpreted as an integer")
        a = as_array(cx, a)
        if is_none(axis) or not a.rank:
            a, axis = cx.use(flat, a), cx.lift(0) if is_none(axis) else axis
        return accumulate(cx, Constant(ufunc), a, axis, dtype, out)

    return function


primitive(np.cumsum, *methods("cumsum"))(_cumulative(np.add))
primitive(np.cumprod, *methods("cumprod"))(_cumulative(np.multiply))


def _with_optional_start(ufunc: np.ufunc, identity: int) -> Callable[..., Any]:
    def function(
        x: Any, /, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: Any = False
    ) -> Any:
        x = np.atleast_1d(x)
        if axis is None and x.ndim > 1:
            raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
        at = 0 if axis is None else axis_index(axis, x.ndim)
        if not known(include_initial):
            return ufunc.accumulate(x, at, dtype, out)
        if out is not None:
            ufunc.accumulate(x, at, dtype, out[along(at, slice(1, None))])
            out[along(at, 0)] = identity
            return out
        totals = ufunc.accumulate(x, at, dtype)
        return np.concatenate((np.full_like(totals, identity, shape=replaced(x.shape, at, 1)), totals), at)

    return function


if hasattr(np, "cumulative_sum"):  # From NumPy 2.1.
    implements(np.cumulative_sum)(_with_optional_start(np.add, 0))
    implements(np.cumulative_prod)(_with_optional_start(np.multiply, 1))


def _reduce_stretches(ufunc: np.ufunc, a: Any, starts: Any, axis: int, result: Any) -> None:
    if np.any((starts < 0) | (starts >= a.shape[axis])):
        raise IndexError("an index of reduceat is out of bounds")
    unchecked(_fill_stretches, ufunc, a, starts, axis, result)


def _fill_stretches(ufunc: np.ufunc, a: Any, starts: Any, axis: int, result: Any) -> None:
    for at in prange(len(starts)):
        stop = int(starts[at + 1]) if at + 1 < len(starts) else a.shape[axis]
        result[along(axis, at)] = ufunc.reduce(stretch(a, axis, starts[at], stop), axis, result.dtype, initial=None)


@intrinsic
def stretch(cx: Specializer, a: Array, axis: Abstract, start: Abstract, stop: Abstract) -> Array:
    """`a[start:stop]` on an axis, or the item at `start` alone if that would be empty. Both are in range."""
    at, first = cx.static(axis, "an axis"), cx.as_index(start)
    length = cx.maximum(cx.sub(cx.as_index(stop), first), 1)
    origin = views.subscripts(cx, a, [first if each == at else cx.constant(0) for each in range(a.rank)])
    return views.view_of(cx, a, replaced(a.shape, at, length), a.moves, origin)


@primitive(MethodOf(np.ufunc, "reduceat"))
def reduceat(
    cx: Specializer,
    ufunc: Constant,
    array: Abstract,
    indices: Abstract,
    axis: Abstract | None = None,
    dtype: Abstract = NONE,
    out: Abstract = NONE,
) -> Abstract:
    function, source, target = own_ufunc(cx, ufunc), as_array(cx, array), as_out(cx, out)
    if isinstance(indices, Array) and not np.can_cast(indices.dtype, INT):
        cx.refuse(f"`reduceat` with indices of {indices.dtype} cannot be compiled", "convert them with `astype(int)`")
    starts, at = as_array(cx, indices, INT), _one_axis(cx, "reduceat", source, axis)
    total = accumulator_for(cx, function, source, dtype, target)
    if starts.rank != 1:
        cx.fail(ValueError, "the indices of reduceat must have one axis")
    order = views.common_order([replaced(tuple(views.stride_ranks(cx, source)), at, 0)], source.rank)
    result = nests.allocate(cx, replaced(source.shape, at, starts.shape[0]), order, total)
    cx.use(_reduce_stretches, function, source, starts, at, result)
    return into(cx, result, target)
