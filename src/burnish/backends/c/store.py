"""The arrays and heap objects of one call into C, as Python sees them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from burnish.backends.c.loading import Library
from burnish.backends.crossing import Array
from burnish.backends.standalone.code import WORD
from burnish.backends.standalone.collector import Heap, Hold, Object
from burnish.backends.standalone.slots import Block


def _words(address: int, count: int) -> Any:
    return (ctypes.c_int64 * count).from_address(address)


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


class _Memory:
    """An array at an address, which keeps `base` alive."""

    def __init__(self, address: int, dtype: np.dtype[Any], layout: Sequence[int], base: Any = None) -> None:
        shape, strides = tuple(layout[: len(layout) // 2]), tuple(layout[len(layout) // 2 :])
        self.base = base
        self.__array_interface__ = {
            "version": 3, "data": (address or 1, False), "typestr": dtype.str, "shape": shape, "strides": strides
        }  # fmt: skip


class Store:
    def __init__(self, library: Library) -> None:
        self.library, self.frame = library, library.open()
        self._blocks: dict[int, Any] = {}  # That which stands for the caller, by the `id` of each array given.
        self._arrays: dict[int, tuple[Array, bool]] = {}  # By owner: what keeps it alive, and if that is its own array.
        self._made: list[int] = []

    def spell(self, array: Array) -> Sequence[Any]:
        if id(array) not in self._blocks:
            self._blocks[id(array)] = (ctypes.c_int64 * Block.DATA)(2)
        owner = ctypes.addressof(self._blocks[id(array)])
        self._arrays[owner] = array, True
        return _address(array), owner, *array.shape, *array.strides

    def take(self, values: Iterator[Any], rank: int) -> list[Any]:
        return list(islice(values, 2 + 2 * rank))

    def make(self, taken: list[Any], dtype: np.dtype[Any], writeable: bool, whole: bool) -> Array:
        address, owner, *layout = taken
        if owner and owner not in self._arrays:
            self._adopt(owner, np.asarray(_Memory(address, dtype, layout)) if whole else None)
        if not owner:
            array = np.asarray(_Memory(address, dtype, layout)).copy("K")
        else:
            base, is_whole = self._arrays[owner]
            array = base if whole and is_whole else _view(base, address, dtype, layout)
        if array.flags.writeable and not writeable:
            array.flags.writeable = False
        return array

    def _adopt(self, owner: int, whole: Array | None) -> None:
        data = owner + Block.DATA * WORD
        if whole is not None and _address(whole) == data and whole.flags.forc:
            array = whole
        else:
            array = np.asarray(_Memory(data, np.dtype(np.uint8), [_words(owner, Block.DATA)[Block.CAPACITY], 1]))
        self.library.handler.adopt(array, owner)
        self._arrays[owner] = array, array is whole

    def new(self, count: int, stride: int, pointers: int) -> int:
        handle: int = self.library.new_object(self.frame, count, stride, pointers)
        if not handle:
            raise MemoryError
        self._made.append(handle)
        return handle

    def words(self, handle: int) -> Any:
        header = _words(handle, Object.DATA)
        return _Words(_words(handle + Object.DATA * WORD, header[Object.COUNT] * header[Object.STRIDE]))

    def hold_copies(self) -> None:
        """The caller's containers are read again after the call, whether or not the function still needs them."""
        if self._made:
            self._hold = (ctypes.c_int64 * (Hold.HANDLES + len(self._made)))(0, len(self._made), *self._made)
            self.frame[Heap.HOLDS] = ctypes.addressof(self._hold)


class _Words:
    """A ctypes array whose slices can be set from any iterable."""

    def __init__(self, words: Any) -> None:
        self._words = words

    def __len__(self) -> int:
        return len(self._words)

    def __getitem__(self, at: Any) -> Any:
        return self._words[at]

    def __setitem__(self, at: Any, value: Any) -> None:
        self._words[at] = list(value) if isinstance(at, slice) else value


def _view(base: Array, address: int, dtype: np.dtype[Any], layout: Sequence[int]) -> Array:
    rank, offset = len(layout) // 2, address - _address(base)
    if base.flags.forc and base.size and 0 not in layout[:rank]:  # Then the view's `base` is NumPy's own choice.
        return np.ndarray(tuple(layout[:rank]), dtype, base.ravel("K"), offset, tuple(layout[rank:]))
    return np.asarray(_Memory(address, dtype, layout, base))
