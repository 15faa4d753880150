"""Raw memory and threads: what is left of buffers and parallel loops when a backend gets the function.

A buffer that crosses a boundary (a parameter, a result, a host call) is spelled out as its data pointer, its owner,
its extents and its strides in bytes. An owner is an opaque pointer that says who keeps the memory alive.
A null owner stands for a table or the stack, and such a buffer is copied on its way out.

On the tape an address is a block of `Memory` and an offset, an owner is the block itself, and null is 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from burnish.dialects.storage import Memory, reader, writer
from burnish.ir import Op, Type, Value, attribute, i1, i64, operand, operands, region
from burnish.ir.evaluation import Evaluates, Evaluator, Frame, Raised, RunsRegions, Visits
from burnish.ir.interfaces import MAY_RAISE, Constants, Effect, Folds, HasEffects, Pure, reads, writes


class PointerType(Type, name="ptr"):
    __slots__ = ()


ptr = PointerType()
_NOWHERE = Memory.new(0), 0


def occupy(frame: Frame, slot: int, blocks: Sequence[Memory], keep: Sequence[Any] = ()) -> None:
    """Put blocks in a slot of the frame, and release those that it held, except for `keep`."""
    held = list(blocks)
    for block in frame.state.get((Acquire, slot), ()):
        if any(block is each for each in (*keep, *blocks)):
            held.append(block)
        else:
            block.release()
    frame.state[Acquire, slot] = held


class _MakesPointer(Evaluates, Op):
    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return ptr


class Offset(Pure, Folds, _MakesPointer, name="mem.offset"):
    """The address `index * scale` bytes further on. It need not be in bounds."""

    base = operand(ptr)
    index = operand(i64)
    scale = attribute(int)

    def fold(self, constants: Constants) -> Any:
        return self.base if constants[1] == 0 else None

    def evaluator(self) -> Evaluator:
        scale = self.scale
        return lambda base, index: (base[0], base[1] + index * scale) if base else 0


class Same(Pure, Evaluates, Op, name="mem.same"):
    lhs = operand(ptr)
    rhs = operand(ptr)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def evaluator(self) -> Evaluator:
        return lambda lhs, rhs: int(lhs == rhs)


class Load(HasEffects, Evaluates, Op, name="mem.load"):
    """A scalar or a vector of numbers (never `i1`) from an address with any alignment.

    Two accesses with different `zone`s never touch the same byte, unless a `mem.acquire` reuses it between them.
    """

    address = operand(ptr)
    zone = attribute(int)

    def effects(self) -> Sequence[Effect]:
        return (reads(),)

    def evaluator(self) -> Evaluator:
        read = reader(self.result.type)
        return lambda address: read(*address or _NOWHERE)


class Store(HasEffects, Evaluates, Op, name="mem.store"):
    address = operand(ptr)
    value = operand()
    zone = attribute(int)
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)

    def evaluator(self) -> Evaluator:
        write = writer(self.value.type)
        return lambda address, value: write(*address or _NOWHERE, value)  # type: ignore[call-arg]


class Prefetch(HasEffects, Evaluates, Op, name="mem.prefetch"):
    """Says that an address will soon be read. Any address will do, and a backend may pass the hint over.

    Until buffers are lowered, the operand is a buffer of no axes. Afterwards its owner follows, and is not used.
    """

    place = operands()
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)  # Or it would be removed as unused.

    def evaluator(self) -> Evaluator:
        return lambda *place: ()


class Table(Pure, _MakesPointer, name="mem.table"):
    """The address of read-only numbers."""

    element = attribute(Type)
    values = attribute(tuple)

    def evaluator(self) -> Evaluator:
        address = Memory.table(self.element, self.values), 0
        return lambda: address


class Stack(HasEffects, _MakesPointer, name="mem.stack"):
    """Bytes in the frame of the function, or of the enclosing `thread.split`. Every run gives the same ones."""

    size = attribute(int)
    takes_frame = True

    def effects(self) -> Sequence[Effect]:
        return (writes(),)  # Not pure, or two of one size would be merged.

    def evaluator(self) -> Evaluator:
        return lambda frame: frame.state.get(self) or frame.state.setdefault(self, (Memory.new(self.size), 0))


class Acquire(HasEffects, _MakesPointer, name="mem.acquire"):
    """The owner of `size` bytes from a slot of the frame. It raises MemoryError if there are none to be had.

    A slot keeps its memory from one acquisition to the next, and allocates only when that is too small. Acquiring
    ends the life of what the slot gave before, except for the owners in `keep`, so the slot holds up to
    `len(keep) + 1` blocks. Leaving the frame, by any way, releases every slot.
    """

    size = operand(i64)
    keep = operands(ptr)
    slot = attribute(int)
    zeroed = attribute(bool)
    takes_frame = True

    def effects(self) -> Sequence[Effect]:
        return (writes(), MAY_RAISE)

    def evaluator(self) -> Evaluator:
        def acquire(frame: Frame, size: int, *keep: Any) -> Memory:
            occupy(frame, self.slot, [block := Memory.new(size, self.zeroed)], keep)
            return block

        return acquire


class Release(HasEffects, Evaluates, Op, name="mem.release"):
    """Give back a slot's memory before the frame ends."""

    slot = attribute(int)
    result_count = 0
    takes_frame = True

    def effects(self) -> Sequence[Effect]:
        return (writes(),)

    def evaluator(self) -> Evaluator:
        return lambda frame: occupy(frame, self.slot, ())


class Data(Pure, _MakesPointer, name="mem.data"):
    """Where the bytes of an acquired owner start, aligned for any vector."""

    owner = operand(ptr)

    def evaluator(self) -> Evaluator:
        return lambda owner: (owner, 0)


class Split(HasEffects, RunsRegions, Op, name="thread.split"):
    """Run the body, perhaps on several threads, on ranges `(begin, end)` that together cover 0 to `count` once.

    Each `begin` is a multiple of `grain`. `work` estimates the cycles that all of it takes on one thread. The body may
    use values from outside, and has a frame of its own. If ranges raise, the error of the lowest one is raised.
    A negative `work` is only a least guess. With a `work` of 0, the ranges run in order on one thread.
    """

    count = operand(i64)
    work = operand(i64)
    grain = attribute(int)
    body = region()
    result_count: ClassVar[int | None] = 0
    own_frame = True

    def run(self, *operands: Any) -> Visits:
        """In a few ranges, the last one first, so that a dependence between them shows."""
        count, error = operands[0], None
        size = max(-(-count // ((4 if operands[1] else 1) * self.grain)), 1) * self.grain
        for begin in reversed(range(0, count, size)):
            try:
                yield 0, (begin, min(begin + size, count))
            except Raised as raised:
                error = raised
        if error:
            raise error
        return ()


class Attempt(Split, name="thread.attempt"):
    """A split that raises nothing, and gives whether every range ran to its end."""

    result_count = None

    def run(self, *operands: Any) -> Visits:
        try:
            yield from super().run(*operands)
        except Raised:
            return (0,)
        return (1,)
