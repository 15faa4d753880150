"""Indexing by arrays. A mask is the index arrays of its true items, which fusion may later spare it from making."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, ints
from burnish.ir import Value
from burnish.library import assignment, nests
from burnish.library.indexing import basic_view, is_slice
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, is_nonzero
from burnish.specialize.values import BOOL, INT, NONE, Abstract, Array, Constant, Scalar, typed_buffer


def count_true(cx: Specializer, mask: Array) -> Value:
    def one_if_true(indices: nests.Indices) -> Scalar:
        return cast(cx, views.load(cx, mask, indices), BOOL)

    total = nests.new_reduction(cx, "sum", mask.shape, 0, views.memory_order(cx, mask), INT, one_if_true)
    assert isinstance(total, Scalar)
    cx.assume(cx.affine(total.value))
    return total.value


def _nonzero_key(mask: Array) -> tuple[object, ...]:
    return "nonzero", nests.identity_of(mask)


def nonzero(cx: Specializer, mask: Array) -> list[Array]:
    """For each axis, the indices of the true items."""

    def find() -> Array:
        layout = typed_buffer(INT, (0, 1), buffers.DENSE)
        test = lambda indices: [is_nonzero(cx, views.load(cx, mask, indices))]  # noqa: E731
        op = nests.nest(
            cx, arrays.Nonzero, mask.shape, (nests.c_order(mask.rank),), [layout], test, [count_true(cx, mask)]
        )
        return views.array_over(cx, op.result, INT, True)

    formula = nests.noted(cx, ("formula", mask.buffer)) if views.covers_buffer(cx, mask) else None
    keys = [_nonzero_key(mask), *([("nonzero", formula)] if formula else [])]
    found: Array = nests.noted(cx, keys[0]) or nests.noted(cx, keys[-1]) or find()
    for key in keys:
        nests.note(cx, key, found)
    rows = [(cx.constant(axis), cx.constant(0)) for axis in range(mask.rank)]
    return [views.view_of(cx, found, found.shape[1:], found.moves[1:], origin) for origin in rows]


class Selection(NamedTuple):
    shape: tuple[Value, ...]
    order: nests.Order
    locate: Callable[[nests.Indices], nests.Indices]  # From the indices of a selected item to those in `view`.
    view: Array
    distinct: bool  # Whether no item can be selected twice.


def _require_mask_fits(cx: Specializer, mask: Array, view: Array, axis: int) -> None:
    for at, (own, extent) in enumerate(zip(mask.shape, view.shape[axis:]), axis):
        message = f"boolean index did not match indexed array along axis {at}, which has {{}} items and not {{}}"
        if not cx.same(own, extent):  # NumPy lets an empty mask fit anything.
            fits = cx.either(cx.compare("eq", own, extent), cx.compare("eq", own, 0))
            cx.require(fits, IndexError, message, extent, own)


def _require_in_range(cx: Specializer, index: Array, extent: Value, axis: int) -> None:
    """One pass with no branch finds whether any index is bad. Only then is the first such one looked for."""

    def is_bad(indices: nests.Indices) -> Scalar:
        shifted = cx.apply(ints.Add, cast(cx, views.load(cx, index, indices), INT).value, extent)
        return Scalar(BOOL, (cx.make(ints.UnsignedCompare("ge", shifted, cx.add(extent, extent))),))

    bad = nests.new_reduction(cx, "or", index.shape, 0, views.memory_order(cx, index), BOOL, is_bad)
    message = f"an index is out of bounds for axis {axis} with size {{}}"
    cx.require(cx.negate(cx.truth(bad)), IndexError, message, extent)


def select(
    cx: Specializer, array: Array, keys: Sequence[Abstract], private: bool = False
) -> tuple[Selection, Callable[[], None]]:
    """What the keys select, and the check of the index arrays. With `private`, no store can change those."""
    view, places = basic_view(cx, array, keys)
    indexed: dict[int, Array] = {}
    given: list[int] = []  # The axes whose indices do not come from a mask.
    for key, axis in zip(keys, places):
        if not isinstance(key, Array):
            continue
        if key.dtype.kind == "b":
            key = key if key.rank else views.view_of(cx, key, [cx.constant(1)], [()])
            _require_mask_fits(cx, key, view, axis)
            indexed.update(enumerate(nonzero(cx, key), axis))
        elif key.dtype.kind in "iu":
            indexed[axis] = nests.copy_of(cx, key) if private and not assignment.are_apart(cx, key, array) else key
            given.append(axis)
        else:
            cx.fail(IndexError, "arrays used as indices must be of integer (or boolean) type")
    unchecked = [] if cx.unchecked else given
    picked = nests.broadcast_shapes(cx, [index.shape for index in indexed.values()], IndexError)
    spread = {axis: nests.broadcast_to(cx, index, picked) for axis, index in indexed.items()}

    # Integers count as index arrays here. If those all stand together the new axes take their place, else go first.
    advanced = [at for at, key in enumerate(keys) if not (is_slice(key) or isinstance(key, Constant))]
    at = places[advanced[0]] if advanced[-1] - advanced[0] < len(advanced) else 0
    rest = [axis for axis in range(view.rank) if axis not in indexed]
    shape = (*(view.shape[axis] for axis in rest[:at]), *picked, *(view.shape[axis] for axis in rest[at:]))
    own = range(at, at + len(picked))
    others = [axis for axis in range(len(shape)) if axis not in own]
    index_order = views.common_order([views.stride_ranks(cx, index) for index in spread.values()], len(picked))
    rest_order = views.common_order([[views.stride_ranks(cx, view)[axis] for axis in rest]], len(rest))
    order = (*(own if rest else index_order), *(others[axis] for axis in rest_order))

    def locate(indices: nests.Indices) -> nests.Indices:
        found = dict(zip(rest, (indices[axis] for axis in others)))
        for axis, index in spread.items():
            value = cast(cx, views.load(cx, index, [indices[each] for each in own]), INT).value
            if axis in unchecked:
                value = cx.select(cx.compare("lt", value, 0), cx.apply(ints.Add, value, view.shape[axis]), value)
            found[axis] = value
        return [found[axis] for axis in range(view.rank)]

    def check() -> None:
        for axis in unchecked:
            _require_in_range(cx, spread[axis], view.shape[axis], axis)

    distinct = not given and sum(isinstance(key, Array) for key in keys) == 1
    return Selection(shape, order, locate, view, distinct), check


def gather(cx: Specializer, array: Array, keys: Sequence[Abstract]) -> Abstract:
    (shape, order, locate, view, _), check = select(cx, array, keys)
    check()
    if not shape:
        return views.load(cx, view, locate(()))
    result = nests.new_map(cx, shape, order, array.dtype, lambda indices: views.load(cx, view, locate(indices)))
    # `a[mask] += x` next writes to this new array, which cannot change the masks that it was made from.
    masks = [_nonzero_key(key) for key in keys if isinstance(key, Array) and key.dtype.kind == "b"]
    nests.note(cx, ("unaffected by", result.buffer), {key: nests.noted(cx, key) for key in masks})
    return result


def in_order(
    cx: Specializer, shape: Sequence[Value], action: Callable[[nests.Indices], object], outer: nests.Indices = ()
) -> None:
    """Run an action for each index in C order."""
    if len(outer) == len(shape):
        action(outer)
    else:
        cx.loop((0, shape[len(outer)]), lambda index: in_order(cx, shape, action, (*outer, index)))


def scatter(
    cx: Specializer,
    array: Array,
    keys: Sequence[Abstract],
    value: Abstract,
    combine: Callable[[Scalar, Scalar], Scalar] | None = None,
) -> Abstract:
    """`array[keys] = value`, or with `combine`, each item in turn becomes that of itself and the value."""
    (shape, order, locate, view, distinct), check = select(cx, array, keys, private=True)
    if combine and isinstance(value, Scalar):
        source: Array | Scalar = value
    else:
        dtype = value.dtype if combine and isinstance(value, Array) else array.dtype
        if isinstance(value, Scalar) and not value.python:  # Unlike a basic store, this one casts without checking.
            value = cast(cx, value, dtype) if value.dtype.kind != "c" else value
        if len(keys) == 1 and distinct and len(shape) == 1 and isinstance(value, Array) and value.rank > 1:
            cx.fail(TypeError, "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input")
        source = assignment.snapshot(cx, value, dtype, len(shape), apart_from=None if distinct else array)
    if isinstance(source, Array):
        source = nests.broadcast_to(cx, source, shape, True)
    check()

    def store(indices: nests.Indices) -> None:
        item = source if isinstance(source, Scalar) else views.load(cx, source, indices)
        place = locate(indices)
        if combine:
            item = combine(views.load(cx, view, place), item)
        views.store(cx, view, place, cast(cx, item, array.dtype))

    if distinct:
        nests.for_each(cx, shape, order, store)
    else:
        in_order(cx, shape, store)
        cx.epoch += 1
    return NONE
