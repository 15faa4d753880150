"""Single objects: whether one is as expected, and the values that stand for it."""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence, Sequence
from typing import Any, Protocol

import numpy as np

Array = np.ndarray[Any, Any]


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
