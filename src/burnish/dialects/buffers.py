"""Buffers: strided arrays with identity. Subscripts are not checked here, so they must be in range already.

In a dense buffer, a subscript may run on past its extent into the next rows, as it does in a collapsed loop.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from burnish.boundary import DENSE as DENSE
from burnish.boundary import ROWS as ROWS
from burnish.boundary import STRIDED as STRIDED
from burnish.dialects.storage import Buffer, Memory, reader, writer
from burnish.ir import FloatType, IntType, InvalidIR, Op, Type, Value, VectorType, attribute, i1, i64, operand, operands
from burnish.ir.evaluation import Evaluates, Evaluator, Fault
from burnish.ir.interfaces import (
    Effect,
    HasEffects,
    HasInterval,
    Interval,
    Loads,
    Pure,
    Stores,
    Views,
    allocates,
    reads,
    writes,
)

MAX_EXTENT = 2**60


class BufferType(Type, name="buffer"):
    """An item is `parts` elements side by side: two for a complex number. An `i1` takes a byte.

    `order` lists the axes from the widest stride to the narrowest. `packing` is `DENSE` if there are no gaps in that
    order, `ROWS` if only the last of those axes is known to have none, and otherwise `STRIDED`.
    """

    __slots__ = ("element", "parts", "order", "packing")  # noqa: RUF023
    element: Type
    parts: int
    order: tuple[int, ...]
    packing: str

    @classmethod
    def check(cls, *parameters: Any) -> None:
        element, parts, order, packing = parameters
        if not isinstance(element, IntType | FloatType) or type(parts) is not int or parts not in (1, 2):
            raise ValueError("an item of a buffer is 1 or 2 parts of a number type")
        if type(order) is not tuple or {*map(type, order)} - {int} or sorted(order) != [*range(len(order))]:
            raise ValueError("the order of a buffer lists each axis once")
        if packing not in (DENSE, ROWS, STRIDED):
            raise ValueError(f'the packing of a buffer is "{DENSE}", "{ROWS}" or "{STRIDED}"')

    def allocate(self, shape: Sequence[int], zeroed: bool = False) -> Buffer:
        """A new buffer, at run time."""
        return Buffer.dense(shape, self.order, self.item_size, zeroed)

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def element_size(self) -> int:
        return max(int(self.element.scalar.bits) // 8, 1)

    @property
    def item_size(self) -> int:
        return self.element_size * self.parts


def buffer_type(value: Value) -> BufferType:
    kind = value.type
    assert isinstance(kind, BufferType)
    return kind


class Alloc(HasEffects, Evaluates, Op, name="buf.alloc"):
    """A new dense buffer. Its extents are not negative, and its size in bytes fits 63 bits."""

    shape = operands(i64)
    zeroed = attribute(bool)

    def verify(self) -> None:
        kind = self.result.type
        if not isinstance(kind, BufferType) or kind.packing != DENSE or kind.rank != len(self.operands):
            raise InvalidIR("makes a dense buffer with one extent for each axis", self)

    def effects(self) -> Sequence[Effect]:
        return (allocates(self.result),)

    def evaluator(self) -> Evaluator:
        return lambda *shape: buffer_type(self.result).allocate(shape, self.zeroed)


class View(Pure, Views, Evaluates, Op, name="buf.view"):
    """Other items of the same memory. `layout` is the extents, then the strides. The offset and strides are bytes."""

    base = operand(BufferType)
    offset = operand(i64)
    layout = operands(i64)

    def verify(self) -> None:
        if not isinstance(self.result.type, BufferType) or len(self.layout) != 2 * self.result.type.rank:
            raise InvalidIR("needs an extent and a stride for each axis of its result", self)

    def evaluator(self) -> Evaluator:
        rank = buffer_type(self.result).rank
        return lambda base, offset, *layout: Buffer(base.memory, base.offset + offset, layout[:rank], layout[rank:])

    def viewed(self) -> Value:
        return self.base


class Shaped(Pure, Views, Evaluates, Op, name="buf.shaped"):
    """The same buffer, whose extents are known to be these values."""

    base = operand(BufferType)
    shape = operands(i64)
    cost = 0

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type

    def evaluator(self) -> Evaluator:
        return lambda base, *shape: base._replace(shape=shape)

    def viewed(self) -> Value:
        return self.base


class SameOwner(Pure, Evaluates, Op, name="buf.same_owner"):
    """Whether two buffers are kept alive by the same array."""

    lhs = operand(BufferType)
    rhs = operand(BufferType)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def evaluator(self) -> Evaluator:
        return lambda lhs, rhs: int(lhs.memory is rhs.memory)


class _Property(Pure, Evaluates, Op):
    buffer = operand(BufferType)
    axis = attribute(int)
    cost = 0

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i64

    def verify(self) -> None:
        if not 0 <= self.axis < buffer_type(self.buffer).rank:
            raise InvalidIR(f"{self.buffer.type} has no axis {self.axis}", self)


class Extent(_Property, HasInterval, name="buf.extent"):
    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return 0, MAX_EXTENT

    def evaluator(self) -> Evaluator:
        return lambda buffer: buffer.shape[self.axis]


class Stride(_Property, name="buf.stride"):
    """The bytes from one item to the next along an axis."""

    def evaluator(self) -> Evaluator:
        return lambda buffer: buffer.strides[self.axis]


class Access(HasEffects, Evaluates, Op):
    """Touches one element. With a vector type, it touches the elements that follow along the axis `along`.

    `step` is 1 or -1: how far the subscript on that axis moves from lane to lane.
    """

    buffer = operand(BufferType)
    part = attribute(int)
    along = attribute(int)
    step = attribute(int)

    def place(self) -> tuple[Any, ...]:
        return (self.buffer, self.attrs, self.accessed_type, *self.subscripts)

    @property
    def subscripts(self) -> list[Value]:
        return self.operands[len(self.operands) - buffer_type(self.buffer).rank :]

    @property
    def accessed_type(self) -> Type:
        return self.results[0].type if self.results else self.operands[1].type

    def verify(self) -> None:
        kind = buffer_type(self.buffer)
        if len(self.operands) != len(self.schema.operands) - 1 + kind.rank:
            raise InvalidIR(f"needs {kind.rank} subscripts", self)
        if self.accessed_type.scalar is not kind.element or not 0 <= self.part < kind.parts:
            raise InvalidIR(f"{kind} has no part {self.part} of type {self.accessed_type}", self)
        if self.step not in (1, -1) or not 0 <= self.along < max(kind.rank, 1):
            raise InvalidIR("`step` must be 1 or -1, and `along` an axis", self)

    @property
    def _dense_order(self) -> tuple[int, ...]:
        kind = buffer_type(self.buffer)
        return kind.order if kind.packing == DENSE else ()

    def _lanes(self, lanes: int) -> Callable[[Buffer, Sequence[int]], range]:
        """A function that gives the offset of each lane's item."""
        along, step, order, item_size = self.along, self.step, self._dense_order, buffer_type(self.buffer).item_size

        def offsets(buffer: Buffer, subscripts: Sequence[int]) -> range:
            first = buffer.locate(subscripts, order)
            ends = [at + (lanes - 1) * step * (axis == along) for axis, at in enumerate(subscripts)]
            last = buffer.locate(ends, order)
            if last - first != (lanes - 1) * step * item_size:
                raise Fault("takes lanes that do not lie side by side")
            return range(first, last + step, step * item_size)

        return offsets


class Load(Access, Loads, name="buf.load"):
    indices = operands(i64)

    def effects(self) -> Sequence[Effect]:
        return (reads(self.operands[0]),)

    def evaluator(self) -> Evaluator:
        kind, order = self.accessed_type, self._dense_order
        read, skip = reader(kind.scalar), self.part * buffer_type(self.buffer).element_size
        if not isinstance(kind, VectorType):
            return lambda buffer, *subscripts: read(buffer.memory, buffer.locate(subscripts, order) + skip)
        offsets = self._lanes(kind.lanes)
        return lambda buffer, *subscripts: tuple([read(buffer.memory, at + skip) for at in offsets(buffer, subscripts)])


class Store(Access, Stores, name="buf.store"):
    value = operand()
    indices = operands(i64)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(self.operands[0]),)

    def evaluator(self) -> Evaluator:
        kind, order = self.accessed_type, self._dense_order
        write, skip = writer(kind.scalar), self.part * buffer_type(self.buffer).element_size
        if not isinstance(kind, VectorType):
            return lambda buffer, value, *at: write(buffer.memory, buffer.locate(at, order) + skip, value)
        offsets = self._lanes(kind.lanes)

        def store(buffer: Buffer, vector: Sequence[Any], *subscripts: int) -> None:
            for at, value in zip(offsets(buffer, subscripts), vector):
                write(buffer.memory, at + skip, value)

        return store

    def stored(self) -> Value:
        return self.value


class Constant(Pure, Evaluates, Op, name="buf.constant"):
    """A dense buffer of one axis that holds these numbers and is never written."""

    values = attribute(tuple)

    def evaluator(self) -> Evaluator:
        kind = buffer_type(self.result)
        table = Buffer(Memory.table(kind.element, self.values), 0, (len(self.values) // kind.parts,), (kind.item_size,))
        return lambda: table
