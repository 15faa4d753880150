"""`np.roll` and `np.pad` as maps of subscripts, which fuse into their readers and need no array of their own.

That pays where only a few items at the ends of a row go another way, since the loop along the row is then peeled.
Each function here gives None for other cases, which are done by copying slices.
"""

from __future__ import annotations

from burnish.ir import Value
from burnish.library import nests
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import NONE, Abstract, Array, Constant, Record, Scalar

MAX_SHIFT = 4


def _is_index(value: Abstract) -> bool:
    return isinstance(value, Scalar) and value.dtype.kind == "i" and value.dtype.itemsize == 8


def _wrapped(cx: Specializer, position: Value, count: Value) -> Value:
    """For a position that is less than one lap outside."""
    inside = cx.select(cx.compare("ge", position, count), cx.sub(position, count), position)
    return cx.select(cx.compare("lt", position, 0), cx.add(position, count), inside)


@intrinsic
def rolled_by_subscript(cx: Specializer, a: Abstract, shift: Abstract, axis: Abstract) -> Abstract:
    if not (isinstance(a, Array) and isinstance(shift, Scalar) and _is_index(shift)):
        return NONE
    at, order, by = cx.static(axis, "an axis"), views.memory_order(cx, a), shift.value
    count = a.shape[at]
    if by.constant is None or abs(by.constant) > MAX_SHIFT or not cx.ensures(cx.difference(count, abs(by.constant))):
        if all(a.shape[inner].constant is not None for inner in order[order.index(at) + 1 :]):
            return NONE
        by = cx.modulo(by, cx.maximum(count, 1))

    def item(indices: nests.Indices) -> Scalar:
        position = _wrapped(cx, cx.sub(indices[at], by), count)
        return views.load(cx, a, [*indices[:at], position, *indices[at + 1 :]])

    return nests.new_map(cx, a.shape, order, a.dtype, item)


def _widths(given: Abstract, rank: int) -> list[tuple[int, int]] | None:
    """For each axis, if they are small constants in one of the usual spellings."""

    def number(value: Abstract) -> int | None:
        found = value.value.constant if isinstance(value, Scalar) and _is_index(value) else None
        return found if found is not None and 0 <= found <= MAX_SHIFT else None

    def pair(value: Abstract) -> tuple[int, int] | None:
        sides = value.items if isinstance(value, Record) and value.kind is tuple else (value, value)
        before, after = map(number, sides) if len(sides) == 2 else (None, None)
        return None if before is None or after is None else (before, after)

    if whole := pair(given):
        return [whole] * rank
    rows = given.items if isinstance(given, Record) and given.kind is tuple else ()
    pairs = [found for row in rows if isinstance(row, Record) and (found := pair(row))]
    return pairs if len(pairs) == len(rows) == rank else None


def _source(cx: Specializer, position: Value, count: Value, mode: str) -> Value:
    if mode == "edge":
        return cx.minimum(cx.maximum(position, 0), cx.sub(count, 1))
    if mode == "wrap":
        return _wrapped(cx, position, count)
    repeats_end = int(mode == "symmetric")
    from_end = cx.index(cx.affine(count) * 2 - cx.affine(position) - 2 + repeats_end)
    inside = cx.select(cx.compare("ge", position, count), from_end, position)
    return cx.select(cx.compare("lt", position, 0), cx.sub(-repeats_end, position), inside)


@intrinsic
def padded_by_subscript(cx: Specializer, a: Abstract, given: Abstract, mode: Abstract, filler: Abstract) -> Abstract:
    if not (isinstance(a, Array) and isinstance(mode, Constant) and isinstance(filler, Scalar)):
        return NONE
    widths, order = _widths(given, a.rank), nests.c_order(a.rank)
    is_safe = filler.dtype == a.dtype or (filler.python and filler.value.constant in (0, 1) and len(filler.parts) == 1)
    if (
        not widths
        or views.memory_order(cx, a) != order
        or not (is_safe or (a.dtype.kind, filler.dtype.kind) == ("f", "f"))
    ):
        return NONE
    if not cx.ensures(*(cx.affine(count) - max(*width, 1) - 1 for count, width in zip(a.shape, widths))):
        return NONE
    shape = [cx.add(count, sum(width)) for count, width in zip(a.shape, widths)]
    nests.check_size(cx, shape, a.dtype)
    outside = cast(cx, filler, a.dtype)

    def item(indices: nests.Indices) -> Scalar:
        places = [(cx.sub(index, before), count) for index, (before, _), count in zip(indices, widths, a.shape)]
        if mode.value != "constant":
            return views.load(cx, a, [_source(cx, *place, mode.value) for place in places])
        tests = [test for at, count in places for test in (cx.compare("ge", at, 0), cx.compare("lt", at, count))]
        found = cx.branch(cx.both(*tests), lambda: views.load(cx, a, [at for at, _ in places]), lambda: outside)
        assert isinstance(found, Scalar)
        return found

    return nests.new_map(cx, shape, order, a.dtype, item)
