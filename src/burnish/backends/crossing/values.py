"""Single objects: whether one is as expected, and the values that stand for it."""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence, Sequence, Sized
from itertools import pairwise
from typing import Any, Protocol, cast

import numpy as np

from burnish import boundary
from burnish.boundary import ArrayOf
from burnish.dialects.buffers import DENSE, ROWS
from burnish.dialects.checks import INT64

Array = np.ndarray[Any, Any]
MISSING = object()


class Store(Protocol):
    """A backend's memory, for one call."""

    def spell(self, array: Array) -> Sequence[Any]:
        """The values that stand for an array in compiled code."""

    def take(self, values: Iterator[Any], rank: int) -> Any:
        """Take the values of one buffer, without looking at them."""

    def make(self, taken: Any, dtype: np.dtype[Any], writeable: bool, whole: bool) -> Array:
        """The array for what `take` gave."""

    def new(self, count: int, stride: int, pointers: int) -> Any:
        """The handle of a new heap object, as from `heap.new`. It must hash."""

    def words(self, handle: Any) -> MutableSequence[Any]:
        """Those of a heap object. One that holds a number has its bits, as an `i64`."""


def meets(value: Any, expected: boundary.Expectation) -> bool:
    """Of a container on the heap, only the type is looked at."""
    match expected:
        case boundary.Missing():
            return value is MISSING
        case boundary.Same(wanted):
            return value is wanted
        case boundary.Equal(wanted):
            return type(value) is type(wanted) and bool(value == wanted)
        case boundary.Number(kind, _):
            return type(value) is kind and (kind is not int or INT64[0] <= cast(int, value) <= INT64[1])
        case boundary.TupleOf(kind, length):
            return type(value) is kind and len(cast(Sized, value)) == length
        case boundary.ListOf(length):
            return type(value) is list and len(value) == length
        case boundary.DictOf(keys):
            return type(value) is dict and [*map(type, value)] == [*map(type, keys)] and tuple(value) == keys
        case ArrayOf():
            return type(value) is np.ndarray and _is_array_of(value, expected)
    return type(value) is expected.type


def _is_array_of(array: Array, expected: ArrayOf) -> bool:
    if (array.dtype, array.ndim, array.flags.writeable) != (expected.dtype, len(expected.order), expected.writeable):
        return False
    found = ArrayOf.describe(array)
    if DENSE in (found.packing, expected.packing) or found.broadcast or expected.broadcast:
        return found == expected
    strides = [array.strides[axis] for axis in expected.order]
    in_order = all(abs(wider) >= abs(narrower) for wider, narrower in pairwise(strides))
    return in_order and (strides[-1] == array.itemsize) == (expected.packing == ROWS)


def parts_of(number: Any) -> list[Any]:
    if isinstance(number, complex | np.complexfloating):
        return [float(number.real), float(number.imag)]
    if isinstance(number, np.unsignedinteger):
        number = number.view(f"i{number.itemsize}")
    return [float(number) if isinstance(number, float | np.floating) else int(number)]


def part_count(kind: type) -> int:
    return 1 + issubclass(kind, complex | np.complexfloating)


def number_of(kind: Any, *parts: Any) -> Any:
    if len(parts) == 2:
        return kind(complex(*parts))
    if issubclass(kind, np.unsignedinteger):
        return kind(parts[0] & np.iinfo(kind).max)
    return kind(parts[0])
