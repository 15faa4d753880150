"""Compile a loop over alike bundles of arrays, such as the layers of a network, once and not for each bundle."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from burnish.errors import UnsupportedError
from burnish.specialize.values import Abstract, Array, Consumer, Record, is_tuple, python_int

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols, Repeat

# With fewer the body is likely short, and writing it out keeps more that later code may need to know.
MIN_BUNDLES, MIN_ARRAYS = 3, 4


def in_one_loop(cx: Protocols, iterable: Abstract, consume: Consumer, repeat: Repeat) -> bool:
    """Make the loop pick its item at run time, if it is over a tuple of bundles that differ only in their numbers."""
    if not (isinstance(iterable, Record) and is_tuple(iterable) and len(iterable.items) >= MIN_BUNDLES):
        return False
    first, *others = (_description(cx, item) for item in iterable.items)
    if not cx.speculate or None in first or first.count(Array) < MIN_ARRAYS or any(each != first for each in others):
        return False
    undo, count = cx.checkpoint(), cx.constant(len(iterable.items))
    try:
        cx.iterate(cx.indexed(count, lambda at: cx.operate("getitem", iterable, python_int(at))), consume, repeat)
    except UnsupportedError:  # Written out, the body may do more.
        undo()
        return False
    return True


def _description(cx: Protocols, value: Abstract) -> list[Hashable]:
    """The types and the example's shapes. It holds None if there is anything but tuples and arrays from outside."""
    if isinstance(value, Record) and is_tuple(value):
        return [value.kind, len(value.items), *(each for item in value.items for each in _description(cx, item))]
    if not isinstance(value, Array):
        return [None]
    return [
        Array,
        value.dtype.str,
        value.layout,
        value.writeable,
        *(cx.example(cx.affine(each)) for each in value.shape),
    ]
