"""What lies between a tape and Python: arrays in both directions, and the calls that a tape makes to the host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from burnish.backends.crossing import Array, Crossing
from burnish.boundary import Signature
from burnish.dialects import heap
from burnish.dialects.buffers import BufferType
from burnish.dialects.host import HostCall
from burnish.dialects.mem import occupy
from burnish.dialects.storage import Buffer, Memory
from burnish.ir import Module
from burnish.ir.evaluation import Fault, Frame


def is_lowered(module: Module) -> bool:
    """Whether its buffers are spelled out as `burnish.dialects.mem` describes."""
    values = [*module.main.parameters, *(result for each in module for op in each.walk() for result in op.results)]
    return not any(isinstance(value.type, BufferType) for value in values)


class Store:
    """The arrays and heap objects of one call."""

    def __init__(self, lowered: bool) -> None:
        self.lowered = lowered
        self.buffers: dict[int, Buffer] = {}  # An array that is given twice has one owner.

    def spell(self, array: Array) -> Sequence[Any]:
        buffer = self.buffers.get(id(array)) or self.buffers.setdefault(id(array), Buffer.over(array))
        memory, offset, shape, strides = buffer
        return ((memory, offset), memory, *shape, *strides) if self.lowered else (buffer,)

    def take(self, values: Iterator[Any], rank: int) -> list[Any]:
        return list(islice(values, 2 + 2 * rank if self.lowered else 1))

    def make(self, taken: list[Any], dtype: np.dtype[Any], writeable: bool, whole: bool) -> Array:
        buffer: Buffer = taken[0]
        if self.lowered:
            address, owner, *layout = taken
            buffer = Buffer(*address, layout[: len(layout) // 2], layout[len(layout) // 2 :])  # type: ignore[call-arg]
            if not owner:
                return _flagged(buffer.as_array(dtype), writeable).copy("K")
            if owner is not buffer.memory:
                raise Fault("gives a buffer with another's owner")
        memory = buffer.memory
        if whole and memory.array is not None:
            return memory.array
        array = buffer.as_array(dtype)
        if whole:
            array = memory.array = _adopted(memory, array)
        memory.shared = True
        return _flagged(array, writeable)

    def new(self, count: int, stride: int, pointers: int) -> heap.Object:
        return heap.Object([0] * (count * stride))

    def words(self, handle: heap.Object) -> list[Any]:
        return handle.words


class Host:
    """The outside world of one call."""

    def __init__(self, signature: Signature, lowered: bool) -> None:
        self.store = Store(lowered)
        self.crossing = Crossing(signature, self.store)

    def call(self, op: HostCall, frame: Frame, operands: Sequence[Any]) -> list[Any]:
        given = len(operands) - op.keep
        self.store.buffers.clear()  # What comes back has an owner of its own.
        values = self.crossing.call(op.callee, op.takes, op.gives, operands[:given])
        if owners := [value for value in values if isinstance(value, Memory)]:
            occupy(frame, op.slot, owners, operands[given:])
        return values


def _adopted(memory: Memory, array: Array) -> Array:
    """An array that owns its data, as a new one should. The block moves there, unless a view of it is out already."""
    if memory.shared or not array.flags.forc or array.nbytes != memory.size or memory.bytes.readonly:
        return array
    own = array.copy("A")
    memory.bytes = Buffer.over(own).memory.bytes
    return own


def _flagged(array: Array, writeable: bool) -> Array:
    if not writeable:
        array.flags.writeable = False
    return array
