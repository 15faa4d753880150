"""The arrays and containers of one `jit` call, which are copied into a module's memory and back.

Nothing is placed until every argument has been seen, since arrays that overlap must still do so in the copy. Until
then a pointer is a `Pointer`. The host allocates once for each call, and lays out its records there by itself.
"""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from burnish.backends.crossing import Array
from burnish.backends.standalone.collector import Heap, Hold, Object
from burnish.backends.standalone.slots import Block
from burnish.backends.wasm.engine import Instance
from burnish.backends.wasm.layout import MOST_PAGES, PAGE, WORD
from burnish.backends.wasm.memory import ALLOCATE
from burnish.dialects.storage import Buffer

LOW_HALF = 2**32 - 1
_OWNER_WORDS = (2, 0)  # Holders and capacity. With two holders, it is never freed or reused.
_NO_CHUNK = 1 << 32  # Before each record: the header of a chunk with no size, which it does no harm to free.


@dataclass(eq=False)
class Pointer:
    address: int = 0

    def __index__(self) -> int:
        return self.address

    def __bool__(self) -> bool:
        return True


@dataclass
class Input:
    array: Array
    data: Pointer
    owner: Pointer


class Store:
    """`crossing.Store`. A handle is a `Pointer` for an object from outside, and else an address."""

    instance: Instance  # Once they are placed.

    def __init__(self) -> None:
        self.inputs: dict[int, Input] = {}  # By the array's `id`.
        self.objects: dict[Pointer, tuple[Sequence[int], list[Any]]] = {}  # The count, stride and pointers; the words.
        self.state = 0  # The address of the outer frame, once there is one.
        self._handles: dict[int, Pointer] = {}
        self._owners: dict[int, Input] = {}
        self._results: dict[int, tuple[Array, int]] = {}  # For each block, its copy and the address of that.
        self._wholes: dict[int, Array] = {}

    def spell(self, array: Array) -> Sequence[Any]:
        given = self.inputs.setdefault(id(array), Input(array, Pointer(), Pointer()))
        return given.data, given.owner, *array.shape, *array.strides

    def new(self, count: int, stride: int, pointers: int) -> Pointer:
        self.objects[handle := Pointer()] = (count, stride, pointers), [0] * (count * stride)
        return handle

    def place(self, instance: Instance, frame_size: int) -> None:
        """Copy everything in, after an outer frame of this size. Objects join the heap, and are held to the end."""
        self.instance, hold = instance, frame_size
        end = hold + (Hold.HANDLES + len(self.objects)) * WORD
        for pointer, count in self._records():
            pointer.address, end = end + WORD, end + (1 + count) * WORD
        record_bytes = end
        end = self._lay_out_arrays(end)
        self.state = self.instance.call(ALLOCATE, end) & LOW_HALF if end < MOST_PAGES * PAGE else 0
        if not self.state:
            raise MemoryError(f"Unable to allocate {end} bytes for the arguments in WebAssembly's memory")
        for pointer in (*self.objects, *(each for given in self.inputs.values() for each in (given.data, given.owner))):
            pointer.address += self.state
        words: list[Any] = [0] * (hold // WORD) + [0, len(self.objects), *self.objects]
        words[Heap.HOLDS] = self.state + hold
        for handle, (shape, content) in self.objects.items():
            header = {Object.OLDER: words[Heap.NEWEST], Object.WEIGHT: (Object.DATA + len(content)) * WORD}
            words += [_NO_CHUNK, *(header.get(word, 0) for word in range(Object.COUNT)), *shape, *content]  # type: ignore[call-overload]
            words[Heap.NEWEST] = handle
        words += (_NO_CHUNK, *_OWNER_WORDS) * len(self.inputs)
        self.instance.bytes[self.state : self.state + record_bytes].view("<i8")[:] = [*map(int, words)]
        for given in self.inputs.values():
            self._copy_of(given)[...] = given.array
        self._handles = {handle.address: handle for handle in self.objects}
        self._owners = {given.owner.address: given for given in self.inputs.values()}

    def _records(self) -> Iterator[tuple[Pointer, int]]:
        yield from ((handle, Object.DATA + len(words)) for handle, (_, words) in self.objects.items())
        yield from ((given.owner, len(_OWNER_WORDS)) for given in self.inputs.values())

    def _lay_out_arrays(self, end: int) -> int:
        """Each run of arrays whose spans meet moves as one, and keeps its place within a cache line."""
        spans = [(*byte_bounds(given.array), given) for given in self.inputs.values() if given.array.size]
        shift = reach = 0
        for low, high, given in sorted(spans, key=lambda span: span[0]):
            if low >= reach:
                shift = end + (low - end) % 16 - low
            reach = max(reach, high)
            given.data.address, end = given.array.ctypes.data + shift, reach + shift
        return end

    def _copy_of(self, given: Input) -> Array:
        array = given.array
        return np.ndarray(array.shape, array.dtype, self.instance.bytes, given.data.address, array.strides)

    def copy_back(self, arrays: Sequence[Array] | None) -> None:
        """None stands for all."""
        for given in self.inputs.values() if arrays is None else [self.inputs[id(array)] for array in arrays]:
            if given.array.flags.writeable:
                given.array[...] = self._copy_of(given)

    def words(self, handle: Any) -> MutableSequence[Any]:
        if not self.state:
            return self.objects[handle][1]
        address = int(handle) & LOW_HALF
        count, stride, pointers = self._words_at(address + Object.COUNT * WORD, 3)
        words: list[Any] = self._words_at(address + Object.DATA * WORD, count * stride)
        for word in range(pointers):
            words[word::stride] = [self.handle(each) for each in words[word::stride]]
        return words

    def handle(self, word: int) -> Any:
        return self._handles.get(word & LOW_HALF, word & LOW_HALF)

    def _words_at(self, address: int, count: int) -> list[int]:
        words: list[int] = self.instance.bytes[address : address + count * WORD].view("<i8").tolist()
        return words

    def take(self, values: Iterator[Any], rank: int) -> list[int]:
        return [*map(int, islice(values, 2 + 2 * rank))]

    def make(self, taken: list[int], dtype: np.dtype[Any], writeable: bool, whole: bool) -> Array:
        address, owner, rank = taken[0] & LOW_HALF, taken[1] & LOW_HALF, len(taken) // 2 - 1
        shape, strides = taken[2 : 2 + rank], taken[2 + rank :]
        if given := self._owners.get(owner):
            if whole:
                return given.array
            original = Buffer.over(given.array)
            array = Buffer(original.memory, original.offset + address - given.data.address, shape, strides).as_array(
                dtype
            )
        elif whole and owner in self._wholes:
            return self._wholes[owner]
        elif not owner or (whole and owner not in self._results):
            array = _view(self.instance.bytes, address, shape, strides, dtype).copy("K")
            if owner:
                self._wholes[owner], self._results[owner] = array, (array, address)
        else:
            if owner not in self._results:
                start, (size,) = owner + Block.DATA * WORD, self._words_at(owner + Block.CAPACITY * WORD, 1)
                self._results[owner] = self.instance.bytes[start : start + size].copy(), start
            base, start = self._results[owner]
            array = _view(base.ravel("K"), address - start, shape, strides, dtype)
            if whole:
                self._wholes[owner] = array
        if not writeable:
            array.flags.writeable = False
        return array


def _view(content: Array, offset: int, shape: Sequence[int], strides: Sequence[int], dtype: np.dtype[Any]) -> Array:
    return np.empty(shape, dtype) if 0 in shape else np.ndarray(shape, dtype, content, offset, strides)
