"""Objects that live for as long as they can be reached: what lists, dicts and sets are made of.

An object is a row of items of `stride` words each, and the first `pointers` words of an item are handles. A word holds
one scalar or one handle. A handle is null or stands for an object, which never moves. The heap ends with the call.

On the tape a handle is an `Object` or 0, and Python's own collector frees it.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

from burnish.dialects.buffers import BufferType
from burnish.dialects.mem import ptr
from burnish.dialects.storage import code_of
from burnish.ir import FloatType, IntType, InvalidIR, Op, Type, Value, attribute, i1, i64, operand, operands
from burnish.ir.evaluation import UNDEFINED, Evaluates, Evaluator, Fault, Raised
from burnish.ir.interfaces import MAY_RAISE, Constants, Effect, Folds, HasEffects, Loads, Pure, Stores, reads, writes


class HandleType(Type, name="handle"):
    __slots__ = ()


class ZoneType(Type, name="zone"):
    """Its values are constants. Accesses with different ones never touch the same word."""

    __slots__ = ()


handle, zone = HandleType(), ZoneType()


class Object:
    """An object at run time. A word is the bits of a number as an `i64`, or else the handle or address itself."""

    __slots__ = ("words",)

    def __init__(self, words: list[Any]) -> None:
        self.words = words


def _words(holder: Object, start: int, count: int = 1) -> list[Any]:
    if not holder:
        raise Fault("follows a null handle")
    if not 0 <= start <= start + count <= len(holder.words):
        raise Fault(f"touches the words {start} to {start + count} of an object of {len(holder.words)}")
    return holder.words


@cache
def to_word(kind: Type) -> Evaluator:
    if not isinstance(kind, FloatType):
        return lambda value: value
    number, bits = struct.Struct(code_of(kind)), struct.Struct(code_of(IntType(kind.bits)))
    return lambda value: bits.unpack(number.pack(value))[0]


@cache
def from_word(kind: Type) -> Evaluator:
    """A handle may be moved as an `i64`. As any other number it is undefined, and so is a number as a handle."""
    if kind is i64:
        return lambda word: word
    if isinstance(kind, IntType):
        return lambda word: kind.wrap(word) if type(word) is int else UNDEFINED
    if not isinstance(kind, FloatType):
        return lambda word: UNDEFINED if type(word) is int and word else word
    number, bits, wrap = (
        struct.Struct(code_of(kind)),
        struct.Struct(code_of(IntType(kind.bits))),
        IntType(kind.bits).wrap,
    )
    return lambda word: number.unpack(bits.pack(wrap(word)))[0] if type(word) is int else UNDEFINED


class Manages(HasEffects, Evaluates):
    """An op that changes the heap or who holds its memory, which only one thread may do."""

    def evaluator(self) -> Evaluator:
        return lambda *_: None  # For those that only say what must stay alive.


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

    def evaluator(self) -> Evaluator:
        def new(count: int, *_: Any) -> Object:
            try:
                return Object([0] * (count * self.stride))
            except (MemoryError, OverflowError):
                raise Raised("MemoryError") from None

        return new


class _Access(HasEffects, Op):
    zone = operand(zone)
    object = operand(handle)
    word = operand(i64)

    def place(self) -> tuple[Any, ...]:
        return tuple(self.operands[:3])

    def verify(self) -> None:
        if self.zone.constant is None:
            raise InvalidIR("needs a constant zone", self)


class Load(_Access, Loads, Evaluates, name="heap.load"):
    """A word within the object. If it was stored as another type, the result is undefined."""

    def effects(self) -> Sequence[Effect]:
        return (reads(self.operands[0]),)

    def evaluator(self) -> Evaluator:
        convert = from_word(self.result.type)
        return lambda _, holder, word: convert(_words(holder, word)[word])


class Store(_Access, Stores, Manages, name="heap.store"):
    value = operand()
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(self.operands[0]),)

    def stored(self) -> Value:
        return self.value

    def evaluator(self) -> Evaluator:
        convert = to_word(self.value.type)

        def store(_: int, holder: Object, word: int, value: Any) -> None:
            _words(holder, word)[word] = 0 if value is UNDEFINED else convert(value)

        return store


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

    def evaluator(self) -> Evaluator:
        def copy(target: Object, to: int, source: Object, at: int, count: int) -> None:
            if count:
                _words(target, to, count)[to : to + count] = _words(source, at, count)[at : at + count]

        return copy


class Same(Pure, Folds, Evaluates, Op, name="heap.same"):
    lhs = operand(handle)
    rhs = operand(handle)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def fold(self, constants: Constants) -> Any:
        return 1 if self.lhs is self.rhs else None

    def evaluator(self) -> Evaluator:
        return lambda lhs, rhs: int(lhs == rhs)


class Pack(_MakesHandle, name="heap.pack"):
    """An object that keeps a buffer alive, with whether that is its owner's own array."""

    buffer = operand(BufferType)
    whole = operand(i1)

    def effects(self) -> Sequence[Effect]:
        return reads(self.buffer), MAY_RAISE

    def evaluator(self) -> Evaluator:
        return lambda *words: Object(list(words))


class Unpack(Manages, Op, name="heap.unpack"):
    """The two operands of the `heap.pack` that made an object. The buffer's type may say less than it did there."""

    object = operand(handle)
    result_count = 2

    def evaluator(self) -> Evaluator:
        return lambda holder: _words(holder, 0, 2)


# What is left of packing once buffers are lowered. The words of a packed buffer are those of its array form.


class Own(Manages, Op, name="heap.own"):
    """Make a new object hold an owner of `size` bytes, until the object is freed."""

    object = operand(handle)
    owner = operand(ptr)
    size = operand(i64)
    result_count = 0

    def evaluator(self) -> Evaluator:
        return lambda _, owner, __: owner and owner.pin()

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
