"""Vector accesses that touch only some lanes. Only a target with `masks` or `masked_loads` gets them.

A lane that is switched off may be out of range. A load gives 0 in it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from burnish.dialects.buffers import Access, buffer_type
from burnish.dialects.mem import ptr
from burnish.dialects.storage import Buffer, reader, writer
from burnish.ir import FloatType, Op, Type, Value, attribute, i1, i64, operand, operands
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import Effect, HasEffects, Pure, reads, writes


def _zero(kind: Type) -> float:
    return 0.0 if isinstance(kind.scalar, FloatType) else 0


class MaskedAccess(Access):
    @property
    def switches(self) -> Value:
        return self.operands[-1 - buffer_type(self.buffer).rank]

    def _offset(self) -> Callable[[Buffer, Sequence[int], int], int]:
        """A function that gives the offset of one lane's element."""
        along, step, order = self.along, self.step, self._dense_order
        skip = self.part * buffer_type(self.buffer).element_size
        return lambda buffer, subscripts, lane: (
            skip + buffer.locate([at + lane * step * (axis == along) for axis, at in enumerate(subscripts)], order)
        )


class BufferLoad(MaskedAccess, name="buf.masked_load"):
    mask = operand(i1)
    indices = operands(i64)

    def effects(self) -> Sequence[Effect]:
        return (reads(self.operands[0]),)

    def evaluator(self) -> Evaluator:
        read, offset, zero = reader(self.accessed_type.scalar), self._offset(), _zero(self.accessed_type)
        return lambda buffer, mask, *at: tuple(
            read(buffer.memory, offset(buffer, at, lane)) if on else zero for lane, on in enumerate(mask)
        )


class BufferStore(MaskedAccess, name="buf.masked_store"):
    value = operand()
    mask = operand(i1)
    indices = operands(i64)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(self.operands[0]),)

    def evaluator(self) -> Evaluator:
        write, offset = writer(self.accessed_type.scalar), self._offset()

        def store(buffer: Buffer, vector: Sequence[Any], mask: Sequence[int], *at: int) -> None:
            for lane, value in enumerate(vector):
                if mask[lane]:
                    write(buffer.memory, offset(buffer, at, lane), value)

        return store


class Load(HasEffects, Evaluates, Op, name="masked.load"):
    """As `mem.load`."""

    address = operand(ptr)
    mask = operand(i1)
    zone = attribute(int)

    def effects(self) -> Sequence[Effect]:
        return (reads(),)

    def evaluator(self) -> Evaluator:
        element = self.result.type.scalar
        read, size, zero = reader(element), element.bits // 8, _zero(element)
        return lambda address, mask: tuple(
            read(address[0], address[1] + lane * size) if on else zero for lane, on in enumerate(mask)
        )


class Store(HasEffects, Evaluates, Op, name="masked.store"):
    address = operand(ptr)
    value = operand()
    mask = operand(i1)
    zone = attribute(int)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)

    def evaluator(self) -> Evaluator:
        write, size = writer(self.value.type.scalar), self.value.type.scalar.bits // 8

        def store(address: Any, vector: Sequence[Any], mask: Sequence[int]) -> None:
            for lane, value in enumerate(vector):
                if mask[lane]:
                    write(address[0], address[1] + lane * size, value)

        return store


class Bits(Pure, Evaluates, Op, name="masked.bits"):
    """A mask of up to 64 lanes as a number, with the first lane in the lowest bit."""

    mask = operand(i1)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i64

    def evaluator(self) -> Evaluator:
        return lambda mask: i64.wrap(sum(on << lane for lane, on in enumerate(mask)))
