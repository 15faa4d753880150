"""Buffers: strided arrays with identity. Subscripts are not checked here, so they must be in range already."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.ir import InvalidIR, Op, Type, Value, attribute, i1, i64, operand, operands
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

DENSE, ROWS, STRIDED = "dense", "rows", "strided"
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


class Alloc(HasEffects, Op, name="buf.alloc"):
    """A new dense buffer. Its extents are not negative, and its size in bytes fits 63 bits."""

    shape = operands(i64)
    zeroed = attribute(bool)

    def verify(self) -> None:
        kind = self.result.type
        if not isinstance(kind, BufferType) or kind.packing != DENSE or kind.rank != len(self.operands):
            raise InvalidIR("makes a dense buffer with one extent for each axis", self)

    def effects(self) -> Sequence[Effect]:
        return (allocates(self.result),)


class View(Pure, Views, Op, name="buf.view"):
    """Other items of the same memory. `layout` is the extents, then the strides. The offset and strides are bytes."""

    base = operand(BufferType)
    offset = operand(i64)
    layout = operands(i64)

    def verify(self) -> None:
        if not isinstance(self.result.type, BufferType) or len(self.layout) != 2 * self.result.type.rank:
            raise InvalidIR("needs an extent and a stride for each axis of its result", self)

    def viewed(self) -> Value:
        return self.base


class Shaped(Pure, Views, Op, name="buf.shaped"):
    """The same buffer, whose extents are known to be these values."""

    base = operand(BufferType)
    shape = operands(i64)
    cost = 0

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type

    def viewed(self) -> Value:
        return self.base


class SameOwner(Pure, Op, name="buf.same_owner"):
    """Whether two buffers are kept alive by the same array."""

    lhs = operand(BufferType)
    rhs = operand(BufferType)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1


class _Property(Pure, Op):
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


class Stride(_Property, name="buf.stride"):
    """The bytes from one item to the next along an axis."""


class Access(HasEffects, Op):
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


class Load(Access, Loads, name="buf.load"):
    indices = operands(i64)

    def effects(self) -> Sequence[Effect]:
        return (reads(self.operands[0]),)


class Store(Access, Stores, name="buf.store"):
    value = operand()
    indices = operands(i64)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(self.operands[0]),)

    def stored(self) -> Value:
        return self.value


class Constant(Pure, Op, name="buf.constant"):
    """A dense buffer of one axis that holds these numbers and is never written."""

    values = attribute(tuple)
