"""The run-time values of buffers and pointers, for the ops' evaluators. Each access is checked against its block."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np

from burnish.declaring import NamedTuple
from burnish.ir import FloatType, Type, VectorType, i1
from burnish.ir.evaluation import UNDEFINED, Fault, Raised

NO_MEMORY = "Unable to allocate {} bytes for an array"
JUNK, MAX_JUNK = 0x55, 1 << 20  # New memory is filled, so that reading it too early shows, and always alike.

Array = np.ndarray[Any, Any]


class Memory:
    """A block of bytes. It also serves as their owner."""

    __slots__ = ("array", "bytes", "pinned", "shared", "size")

    def __init__(self, content: Array, array: Array | None = None) -> None:
        self.bytes = content.data
        self.size = content.size  # It is -1 once the block has been released.
        self.array = array  # The NumPy array that is the whole of it, if there is one.
        self.shared = False  # Whether some NumPy array may be looking at it.
        self.pinned = False

    @staticmethod
    def new(size: int, zeroed: bool = False) -> Memory:
        if size < 0:
            raise Fault(f"asks for {size} bytes")
        try:
            content = (np.zeros if zeroed else np.empty)(size, np.uint8)
        except (MemoryError, ValueError):
            raise Raised("MemoryError", NO_MEMORY, [size]) from None
        if not zeroed and size <= MAX_JUNK:
            content.fill(JUNK)
        return Memory(content)

    @staticmethod
    def table(element: Type, numbers: Sequence[Any]) -> Memory:
        wrapped = numbers if isinstance(element, FloatType) else [element.scalar.wrap(each) for each in numbers]
        return Memory(np.frombuffer(struct.pack(f"{len(numbers)}{code_of(element)}", *wrapped), np.uint8))

    def pin(self) -> None:
        """Let it outlive the slot that holds it."""
        self.pinned = True

    def release(self) -> None:
        if not self.pinned:
            self.bytes, self.size, self.array = memoryview(b""), -1, None

    def refuse(self, offset: int, width: int) -> Fault:
        if self.size < 0:
            return Fault("touches memory that has been released")
        return Fault(f"touches bytes {offset} to {offset + width} of a block of {self.size}")


class Buffer(NamedTuple):
    memory: Memory
    offset: int
    shape: Sequence[int]
    strides: Sequence[int]

    @staticmethod
    def dense(shape: Sequence[int], order: Sequence[int], item_size: int, zeroed: bool = False) -> Buffer:
        if min(shape, default=0) < 0:
            raise Fault(f"asks for the extents {tuple(shape)}")
        strides, step = [0] * len(shape), item_size
        for axis in reversed(order):
            strides[axis], step = step, step * shape[axis]
        return Buffer(Memory.new(prod(shape) * item_size, zeroed), 0, shape, strides)

    @staticmethod
    def over(array: Array) -> Buffer:
        """The array's own memory, from its lowest address to its highest."""
        data = array.__array_interface__["data"]
        low, high = np.lib.array_utils.byte_bounds(array) if array.size else (data[0], data[0])
        span = {"data": (low, data[1]), "shape": (high - low,), "typestr": "|u1", "version": 3}
        content = np.asarray(SimpleNamespace(__array_interface__=span, array=array))
        return Buffer(Memory(content, array), data[0] - low, array.shape, array.strides)

    def locate(self, subscripts: Sequence[int], order: Sequence[int] = ()) -> int:
        """Where an item lies in the block. Given the `order` of a dense buffer, a subscript may run on."""
        offset = self.offset
        for subscript, extent, stride in zip(subscripts, self.shape, self.strides):
            if not 0 <= subscript < extent:
                return self.locate(self._carried(subscripts, order))
            offset += subscript * stride
        return offset

    def _carried(self, subscripts: Sequence[int], order: Sequence[int]) -> list[int]:
        carried, carry = list(subscripts), 0
        for axis in reversed(order if min(*self.shape, *[at + 1 for at in subscripts]) > 0 else ()):
            carry, carried[axis] = divmod(carried[axis] + carry, self.shape[axis])
        if carry or carried == list(subscripts):
            raise Fault(f"has the subscripts {tuple(subscripts)} in a buffer of the extents {tuple(self.shape)}")
        return carried

    def as_array(self, dtype: np.dtype[Any]) -> Array:
        """A NumPy view of the items."""
        memory, offset, shape, strides = self
        reaches = [stride * (extent - 1) for stride, extent in zip(strides, shape)]
        if 0 in shape:
            offset = 0
        else:
            low = offset + sum(min(reach, 0) for reach in reaches)
            width = sum(map(abs, reaches)) + dtype.itemsize
            if not 0 <= low <= memory.size - width:
                raise memory.refuse(low, width)
        whole = memory.array
        content: Any = whole if whole is not None and whole.flags.forc and whole.size else np.asarray(memory.bytes)
        return np.ndarray(shape, dtype, content, offset, strides)


def code_of(kind: Type) -> str:
    """The `struct` code of a scalar type. An `i1` takes a byte."""
    if isinstance(kind, FloatType):
        return "d" if kind.bits == 64 else "f"
    return {1: "b", 8: "b", 16: "h", 32: "i", 64: "q"}[kind.scalar.bits]


def _layout(kind: Type) -> struct.Struct:
    return struct.Struct(f"={kind.lanes if isinstance(kind, VectorType) else 1}{code_of(kind.scalar)}")


@cache
def reader(kind: Type) -> Callable[[Memory, int], Any]:
    """A function that loads a scalar or a vector from an offset in a block."""
    layout = _layout(kind)
    unpack, width, is_vector = layout.unpack_from, layout.size, isinstance(kind, VectorType)

    def read(memory: Memory, offset: int) -> Any:
        if not 0 <= offset <= memory.size - width:
            raise memory.refuse(offset, width)
        return unpack(memory.bytes, offset) if is_vector else unpack(memory.bytes, offset)[0]

    return (lambda memory, offset: int(read(memory, offset) != 0)) if kind is i1 else read


@cache
def writer(kind: Type) -> Callable[[Memory, int, Any], None]:
    layout = _layout(kind)
    pack, width, is_vector = layout.pack_into, layout.size, isinstance(kind, VectorType)

    def write(memory: Memory, offset: int, value: Any) -> None:
        if not 0 <= offset <= memory.size - width:
            raise memory.refuse(offset, width)
        if memory.bytes.readonly:
            raise Fault("writes to read-only memory")
        if is_vector:
            pack(memory.bytes, offset, *[JUNK if lane is UNDEFINED else lane for lane in value])
        else:
            pack(memory.bytes, offset, JUNK if value is UNDEFINED else value)

    return write
