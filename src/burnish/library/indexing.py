"""Basic indexing: integers, slices, `None` and `...`. It moves no data, and gives a view or one item."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from burnish.dialects import checks
from burnish.dialects.checks import INT64
from burnish.ir import Value
from burnish.library import assignment
from burnish.library.coercion import as_array, as_item, is_big_int, is_sequence
from burnish.specialize import Specializer, views
from burnish.specialize.values import (
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    Record,
    Scalar,
    Union,
    is_none,
    is_tuple,
    python_int,
)
from burnish.trace import Reason

BAD_INDEX = "only integers, slices (`:`), ellipsis (`...`), `None` and integer or boolean arrays are valid indices"


def checked_index(cx: Specializer, index: Value, extent: Value, axis: int) -> Value:
    """An index that counts from the start, and is in range."""
    at, length = cx.affine(index), cx.affine(extent)
    if cx.unchecked and index.constant is None:
        return index
    varies = cx.depth(index) > 1 and not cx.frame.in_library
    if (not varies or cx.context.enabled("hoist-checks")) and (unchecked := _without_check(cx, index, extent)):
        if varies:
            cx.note("hoist-checks", "index-in-range")
        return unchecked
    if varies:
        reason = Reason(
            "an index of {0} is not bounded by the arguments' sizes, so it is checked each time", cx.location
        )
        cx.decline("hoist-checks", "index-unknown", reason)
    wrapped = cx.make(checks.WrapIndex(index, extent, axis))
    if not cx.proves(at):
        return wrapped
    cx.assume(length - at - 1)
    return index


def _without_check(cx: Specializer, index: Value, extent: Value) -> Value | None:
    """The index counted from the start, if a proof or a guard shows that it is in range."""
    at, length = cx.affine(index), cx.affine(extent)
    if cx.proves(-at - 1):
        return cx.add(index, extent) if cx.ensures(at + length) else None
    if cx.ensures(at, length - at - 1):
        return index
    if cx.interval(index) != INT64 and cx.ensures(at + length, length - at - 1):
        return cx.select(cx.compare("lt", index, 0), cx.add(index, extent), index)
    return None


def slice_bounds(cx: Specializer, key: Record, extent: Value) -> tuple[Value, Value, Value]:
    """The first index, the step and the number of items."""
    message = "slice indices must be integers or None or have an __index__ method"

    def bound_of(part: Abstract) -> Value:
        if is_big_int(part):
            return cx.constant(max(-INT64[1], min(cx.static(part, "an int"), INT64[1])))
        return cx.as_index(part, TypeError, message)

    start, stop, step = (None if is_none(part) else bound_of(part) for part in key.items)
    step = step or cx.constant(1)
    cx.require(cx.compare("ne", step, 0), ValueError, "slice step cannot be zero")

    def clamped(bound: Value, low: int) -> Value:
        """Within `low` to `extent + low`, counting from the end if negative."""
        at = cx.affine(bound)
        if cx.proves(-at - 1) or (not cx.ensures(at) and cx.ensures(-at - 1)):
            return cx.greatest(cx.add(bound, extent), low)
        ahead = cx.least(bound, cx.add(extent, low))
        negative = cx.compare("lt", bound, 0)
        return ahead if negative.constant == 0 else cx.select(negative, cx.maximum(cx.add(bound, extent), low), ahead)

    def span(forward: bool) -> tuple[Value, Value]:
        ends = (cx.constant(0), extent) if forward else (cx.sub(extent, 1), cx.constant(-1))
        first, last = (clamped(bound, forward - 1) if bound else end for bound, end in zip((start, stop), ends))
        distance = cx.greatest(cx.sub(last, first) if forward else cx.sub(first, last), 0)
        size = step if forward else cx.sub(0, cx.maximum(step, -INT64[1]))
        return first, distance if size.constant == 1 else cx.add(cx.floordiv(cx.sub(distance, 1), size), 1)

    forward = cx.constant(1) if cx.ensures(cx.affine(step) - 1) else cx.compare("gt", step, 0)
    if forward.constant is not None:
        first, count = span(bool(forward.constant))
    else:
        first, count = (cx.select(forward, a, b) for a, b in zip(span(True), span(False)))
    return first, step, count


def is_slice(key: Abstract) -> bool:
    return isinstance(key, Record) and key.kind is slice


def _is_ellipsis(key: Abstract) -> bool:
    return isinstance(key, Constant) and key.value is Ellipsis


def _is_integer(key: Abstract) -> bool:
    return isinstance(key, Scalar) and key.dtype.kind in "iu"


def _normalized(cx: Specializer, key: Abstract) -> Abstract:
    if isinstance(key, Union) and all(map(_is_integer, key.options)):
        return python_int(cx.as_index(key))
    if isinstance(key, Union):
        return cx.cases(key, partial(_normalized, cx))
    if is_sequence(key):
        array = as_array(cx, key, INT if key.python_type is range else None)
        return as_array(cx, array, INT) if any(extent.constant == 0 for extent in array.shape) else array
    if isinstance(key, Scalar) and key.dtype.kind == "b":
        return as_array(cx, key)
    if is_big_int(key):
        cx.fail(OverflowError if 0 < cx.static(key, "an int") < 2**64 else IndexError, "this index is too large")
    return key


def with_keys(cx: Specializer, key: Abstract, handle: Callable[[Sequence[Abstract]], Abstract]) -> Abstract:
    """`handle(keys)`, for each type that a key, or a bound that may be `None`, can have."""

    def settle(keys: Sequence[Abstract]) -> Abstract:
        for at, each in enumerate(keys):
            for part, bound in enumerate(each.items if isinstance(each, Record) and is_slice(each) else ()):
                if isinstance(bound, Union) and any(map(is_none, bound.options)):
                    return cx.cases(bound, partial(settle_bound, keys, at, part))
        return handle(keys)

    def settle_bound(keys: Sequence[Any], at: int, part: int, bound: Abstract) -> Abstract:
        return settle([*keys[:at], keys[at].with_item(part, bound), *keys[at + 1 :]])

    return cx.all_cases(keys_of(cx, key), settle)


def keys_of(cx: Specializer, key: Abstract) -> list[Abstract]:
    return [_normalized(cx, item) for item in (key.items if isinstance(key, Record) and is_tuple(key) else (key,))]


def axes_taken(key: Abstract) -> int:
    if isinstance(key, Array) and key.dtype.kind == "b":
        return key.rank
    return 0 if is_none(key) or _is_ellipsis(key) else 1


def basic_view(cx: Specializer, array: Array, keys: Sequence[Abstract]) -> tuple[Array, list[int]]:
    """Apply every key but the arrays, whose axes stay whole. Also gives the view's axis at which each key stands."""
    taken = sum(map(axes_taken, keys))
    if taken > array.rank:
        cx.fail(IndexError, f"too many indices for array: array is {array.rank}-dimensional, but {taken} were indexed")
    if sum(map(_is_ellipsis, keys)) > 1:
        cx.fail(IndexError, "an index can only have a single ellipsis ('...')")
    shape: list[Value] = []
    moves: list[Any] = []
    first = [cx.constant(0)] * array.rank
    axis, places = 0, []
    for key in keys:
        places.append(len(shape))
        count = array.rank - taken if _is_ellipsis(key) else axes_taken(key)
        if not count and not _is_ellipsis(key):  # `None`, or a single boolean, which then is a mask for the new axis.
            shape.append(cx.constant(1))
            moves.append(())
        elif _is_ellipsis(key) or isinstance(key, Array):
            shape += array.shape[axis : axis + count]
            moves += array.moves[axis : axis + count]
        elif isinstance(key, Record) and is_slice(key):
            first[axis], step, extent = slice_bounds(cx, key, array.shape[axis])
            shape.append(extent)
            moves.append(tuple((moved, cx.mul(amount, step)) for moved, amount in array.moves[axis]))
        else:
            first[axis] = checked_index(cx, cx.as_index(key, IndexError, BAD_INDEX), array.shape[axis], axis)
        axis += count
    origin = views.subscripts(cx, array, first)
    return views.view_of(cx, array, [*shape, *array.shape[axis:]], [*moves, *array.moves[axis:]], origin), places


def _picks_one(array: Array, keys: Sequence[Abstract]) -> bool:
    return len(keys) == array.rank and not any(is_none(key) or _is_ellipsis(key) or is_slice(key) for key in keys)


def get_item(cx: Specializer, array: Array, key: Abstract) -> Abstract:
    def get(keys: Sequence[Abstract]) -> Abstract:
        if any(isinstance(key, Array) for key in keys):
            from burnish.library.advanced_indexing import gather

            return gather(cx, array, keys)
        view, _ = basic_view(cx, array, keys)
        return views.load(cx, view, ()) if _picks_one(array, keys) else view

    return with_keys(cx, key, get)


def set_item(cx: Specializer, array: Array, key: Abstract, value: Abstract) -> Abstract:
    def put(keys: Sequence[Abstract]) -> Abstract:
        if any(isinstance(key, Array) for key in keys):
            from burnish.library.advanced_indexing import scatter

            return cx.cases(value, lambda option: scatter(cx, array, keys, option))
        view, _ = basic_view(cx, array, keys)
        if not _picks_one(array, keys):
            return cx.cases(value, partial(assignment.assign, cx, view))
        views.store(cx, view, (), as_item(cx, value, array.dtype))
        cx.epoch += 1
        return NONE

    assignment.require_writeable(cx, array)
    return with_keys(cx, key, put)
