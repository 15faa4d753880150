"""Objects that live for as long as they can be reached: what lists, dicts and sets are made of.

An object is a row of items of `stride` words each, and the first `pointers` words of an item are handles. A word holds
one scalar or one handle. A handle is null or stands for an object, which never moves. The heap ends with the call.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.dialects.buffers import BufferType
from burnish.dialects.mem import ptr
from burnish.ir import InvalidIR, Op, Type, Value, attribute, i1, i64, operand, operands
from burnish.ir.interfaces import MAY_RAISE, Constants, Effect, Folds, HasEffects, Loads, Pure, Stores, reads, writes


class HandleType(Type, name="handle"):
    __slots__ = ()


class ZoneType(Type, name="zone"):
    """Its values are constants. Accesses with different ones never touch the same word."""

    __slots__ = ()


handle, zone = HandleType(), ZoneType()


class Manages(HasEffects):
    """An op that changes the heap or who holds its memory, which only one thread may do."""


class _MakesHandle(Manages, Op):
    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return handle

    def effects(self) -> Sequence[Effect]:
        return (MAY_RAISE,)


class New(_MakesHandle, name="heap.new"):
    """An object of `count` items whose words are zero. It raises MemoryError if there is no room.

    It may free what cannot be reached from `keep`, from a `heap.hold` or from a container that the caller may see
    change. `keep` is empty until buffers are lowered, and then lists every handle that is still needed.
    """

    count = operand(i64)
    keep = operands(handle)
    stride = attribute(int)
    pointers = attribute(int)

    def verify(self) -> None:
        if not 0 <= self.pointers <= self.stride:
            raise InvalidIR("has more pointers than words in an item", self)


class _Access(HasEffects, Op):
    zone = operand(zone)
    object = operand(handle)
    word = operand(i64)

    def place(self) -> tuple[Any, ...]:
        return tuple(self.operands[:3])

    def verify(self) -> None:
        if self.zone.constant is None:
            raise InvalidIR("needs a constant zone", self)


class Load(_Access, Loads, name="heap.load"):
    """A word within the object. If it was stored as another type, the result is undefined."""

    def effects(self) -> Sequence[Effect]:
        return (reads(self.operands[0]),)


class Store(_Access, Stores, Manages, name="heap.store"):
    value = operand()
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(self.operands[0]),)

    def stored(self) -> Value:
        return self.value


class Copy(Manages, Op, name="heap.copy"):
    """Move `count` words, as `memmove` does. If that is none, the handles may be null."""

    target = operand(handle)
    target_word = operand(i64)
    source = operand(handle)
    source_word = operand(i64)
    count = operand(i64)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return reads(), writes()


class Same(Pure, Folds, Op, name="heap.same"):
    lhs = operand(handle)
    rhs = operand(handle)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def fold(self, constants: Constants) -> Any:
        return 1 if self.lhs is self.rhs else None


class Pack(_MakesHandle, name="heap.pack"):
    """An object that keeps a buffer alive, with whether that is its owner's own array."""

    buffer = operand(BufferType)
    whole = operand(i1)

    def effects(self) -> Sequence[Effect]:
        return reads(self.buffer), MAY_RAISE


class Unpack(Manages, Op, name="heap.unpack"):
    """The two operands of the `heap.pack` that made an object. The buffer's type may say less than it did there."""

    object = operand(handle)
    result_count = 2


# What is left of packing once buffers are lowered. The words of a packed buffer are those of its array form.


class Own(Manages, Op, name="heap.own"):
    """Make a new object hold an owner of `size` bytes, until the object is freed."""

    object = operand(handle)
    owner = operand(ptr)
    size = operand(i64)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)


class Share(Manages, Op, name="heap.share"):
    """Make a slot of the frame hold an owner, in place of what it held apart from `keep`. See `mem.acquire`."""

    owner = operand(ptr)
    keep = operands(ptr)
    slot = attribute(int)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)


class Hold(Manages, Op, name="heap.hold"):
    """Keep these objects alive during a call, until the `heap.unhold` that follows it."""

    keep = operands(handle)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)


class Unhold(Manages, Op, name="heap.unhold"):
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)
