"""Visiting an array's items one after another."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from burnish.library import nests, orders
from burnish.library.blocks import tabulate, unchecked, unsupported
from burnish.library.coercion import as_array
from burnish.specialize import Specializer, views
from burnish.specialize.registry import AttributeOf, MethodOf, implements, intrinsic, primitive
from burnish.specialize.values import NONE, SPENT, Abstract, Array, Constant, Record, tuple_of


def every_index(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if shape:
        for first in range(shape[0]):
            for rest in every_index(shape[1:]):
                yield (first, *rest)
    else:
        yield ()


@implements(np.ndindex)
def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    extents = tuple(
        [operator.index(n) for n in (shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape)]
    )
    if any(extent < 0 for extent in extents):
        raise ValueError("negative dimensions are not allowed")
    return every_index(extents)


@implements(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    a = np.asarray(arr)
    return ((index, a[index]) for index in every_index(a.shape))


@intrinsic
def _in_step(cx: Specializer, operands: Abstract, letter: Abstract, writes: Abstract) -> Abstract:
    """Views of one shape, whose items in C order are those that `np.nditer` visits."""
    arrays = [as_array(cx, each) for each in cx.items(operands)]
    shape = nests.broadcast_shapes(cx, [each.shape for each in arrays])
    spread = [nests.broadcast_to(cx, each, shape) for each in arrays]
    for array, view, written in zip(arrays, spread, cx.static(writes, "`op_flags`")):
        if not written:
            view.writeable = False
            continue
        cx.expect("eq", cx.product(array.shape), cx.product(shape), ValueError, "an output cannot be broadcast")
        if not array.writeable:
            cx.fail(ValueError, "operand array with iterator write flag set is read-only")
    if cx.static(letter, "an order") != "K":
        return tuple_of(views.transposed(cx, each, orders.order_for(cx, letter, len(shape))) for each in spread)
    order = orders.order_of_strides(cx, spread)
    for axis, extent in enumerate(shape):  # Memory is walked forwards, unless that sends another operand backwards.
        strides = [views.stride(cx, each, axis) for each in spread]
        backwards = cx.both(
            cx.either(*(cx.compare("lt", each, 0) for each in strides)),
            *(cx.compare("le", each, 0) for each in strides),
        )
        if cx.decide(backwards) is not False:
            first, step = cx.select(backwards, cx.sub(extent, 1), 0), cx.select(backwards, -1, 1)
            spread = [views.stepped(cx, each, axis, first, step) for each in spread]
    return tuple_of(views.transposed(cx, each, order) for each in spread)


@implements(np.nditer)
def nditer(op: Any, flags: Any = None, op_flags: Any = None, *, order: Any = "K") -> Any:
    operands = tuple(op) if isinstance(op, (tuple, list)) else (op,)
    rows = [["readonly"]] if op_flags is None else [op_flags] if isinstance(op_flags[0], str) else op_flags
    rows = rows * len(operands) if len(rows) == 1 else rows
    plain = all(len(row) == 1 and row[0] in ("readonly", "readwrite", "writeonly") for row in rows)
    if not (plain and len(rows) == len(operands) and all(flag == "zerosize_ok" for flag in flags or ())):
        unsupported("`np.nditer` with these flags")
    arrays = _in_step(operands, order, tuple([row[0] != "readonly" for row in rows]))
    if not (arrays[0].size or flags):
        raise ValueError("Iteration of zero-sized operands is not enabled")
    if len(arrays) == 1:
        return (arrays[0][(*index, ...)] for index in every_index(arrays[0].shape))
    return (tuple([a[(*index, ...)] for a in arrays]) for index in every_index(arrays[0].shape))


@implements(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1) -> Any:
    items, filled = np.empty(count if count >= 0 else 16, dtype), 0
    if count:
        for item in iter:
            if filled == len(items):
                items = np.concatenate((items, items))
            items[filled] = item
            filled += 1
            if filled == count:
                break
    if filled < count:
        raise ValueError(f"iterator too short: Expected {int(count)} but iterator had only {filled} items.")
    return items[:filled]


@primitive(AttributeOf(np.ndarray, "flat"))
def flat(cx: Specializer, a: Array) -> Abstract:
    return Record(np.flatiter, (a, Constant(cx.new_cell(NONE))))  # The cell records whether it has been used.


@primitive(AttributeOf(np.flatiter, "base"))
@intrinsic
def _base(cx: Specializer, iterator: Record) -> Abstract:
    return iterator.items[0]


@intrinsic
def _spend(cx: Specializer, iterator: Record) -> Abstract:
    cell = getattr(iterator.items[1], "value", None)
    if cell is None or cx.state.get(cell) is not NONE:
        cx.refuse("`flat` can be compiled only if it is iterated once, where it was made")
    cx.state[cell] = SPENT
    return iterator.items[0]


def _split(shape: tuple[int, ...], position: Any) -> tuple[Any, ...]:
    index: tuple[Any, ...] = ()
    for extent in shape[:0:-1]:
        size = np.maximum(extent, 1)
        position, index = position // size, (position % size, *index)
    return (position, *index)[: len(shape)]


def unraveled(a: Any, position: Any) -> tuple[Any, ...]:
    """The index of the item that has this place in C order."""
    if not -a.size <= position < a.size:
        raise IndexError(f"index {int(position)} is out of bounds for size {a.size}")
    return _split(a.shape, int(position) + a.size * (position < 0))


def _positions(a: Any, key: Any) -> Any:
    """The places in C order that an index of `flat` names, counted from the start."""
    if key is ... or isinstance(key, slice):
        return np.arange(a.size)[key]
    given = np.asarray(key)
    if isinstance(key, tuple) or given.dtype.kind not in "biu" or (given.dtype.kind == "b" and given.ndim != 1):
        unsupported("this index of `flat`")
    if given.dtype.kind == "b":
        if not isinstance(key, np.ndarray):
            unsupported("indexing `flat` by a list of booleans")
        if len(given) != a.size:
            raise IndexError("boolean index did not match indexed flat iterator along axis 0")
        return np.flatnonzero(given)
    positions = given.astype(np.intp)
    if np.any((positions < -a.size) | (positions >= a.size)):
        raise IndexError(f"an index is out of bounds for size {a.size}")
    return np.where(positions < 0, positions + a.size, positions)


def is_integer(key: Any) -> bool:
    return isinstance(key, (int, np.integer)) and not isinstance(key, bool)


@implements(MethodOf(np.flatiter, "__getitem__"))
def flat_item(iterator: Any, key: Any) -> Any:
    a = _base(iterator)
    if is_integer(key):
        return a[unraveled(a, key)]
    if key is ... or isinstance(key, slice):
        return a.ravel()[key].copy()
    positions = _positions(a, key)
    found = tabulate(positions.shape, a.dtype, lambda *i: a[_split(a.shape, positions[i])])
    return found if found.ndim else found[()]


def cycled(items: Any, position: int) -> Any:
    """Going round the items in C order. They are not copied first, as NumPy too sees what it has just stored."""
    return items[_split(items.shape, position if position < items.size else position % items.size)]


def set_flat(a: Any, positions: Any, value: Any) -> None:
    """Store at these places in C order, going round the values as often as it takes."""
    if not a.flags.writeable:
        raise ValueError("underlying array is read-only")
    items = np.asarray(value, a.dtype)
    if items.size:
        unchecked(_set_flat, a, positions.ravel(), items)


def _set_flat(a: Any, positions: Any, items: Any) -> None:
    for i in range(len(positions)):
        a[_split(a.shape, positions[i])] = cycled(items, i)


@implements(MethodOf(np.flatiter, "__setitem__"))
def set_flat_item(iterator: Any, key: Any, value: Any) -> None:
    a = _base(iterator)
    if not a.flags.writeable:
        raise ValueError("underlying array is read-only")
    if is_integer(key):
        a[unraveled(a, key)] = value
    else:
        set_flat(a, _positions(a, key), value)


def fill_flat(a: Any, value: Any) -> None:
    """`a.flat = value`."""
    set_flat(a, np.arange(a.size), np.asfortranarray(value, a.dtype) if np.isfortran(a) else value)


@implements(MethodOf(np.flatiter, "__iter__"))
def flat_items(iterator: Any) -> Any:
    a = _spend(iterator)
    return (a[index] for index in every_index(a.shape))


@implements(MethodOf(np.flatiter, "copy"))
def flat_copy(iterator: Any) -> Any:
    return _base(iterator).flatten()


@implements(MethodOf(np.flatiter, "__len__"))
def flat_length(iterator: Any) -> Any:
    return _base(iterator).size
