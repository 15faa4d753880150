"""Blocks of memory, and the slots that hold them.

An owner is null or a block. A slot is a row of cells, and a cell is one of a block's holders. The owner of an argument
is a block with no data, whose caller is a holder for as long as the call lasts.
"""

from __future__ import annotations

from enum import IntEnum

from burnish.backends.standalone.code import WORD, Code, routine
from burnish.dialects import ints, system
from burnish.dialects.mem import ptr
from burnish.ir import Value, i1, i64

MAX_SIZE = 2**62


class Block(IntEnum):
    """The words of a block."""

    HOLDERS = 0
    CAPACITY = 1
    ORIGIN = 2  # What the system gave.
    DATA = 3


@routine(i64, i1)
def new_block(code: Code, size: Value, zeroed: Value) -> Value:
    """A block with one holder, or null."""
    header = Block.DATA * WORD
    padded = code.add(code.apply(ints.UnsignedMin, size, MAX_SIZE), header + code.alignment)
    origin = code.apply(system.Allocate, padded, zeroed)

    def place() -> list[Value]:
        padding = code.apply(ints.And, code.sub(-header, code.apply(system.Address, origin)), code.alignment - 1)
        block = code.offset(origin, padding, 1)
        for word, value in ((Block.HOLDERS, 1), (Block.CAPACITY, size), (Block.ORIGIN, origin)):
            code.store(block, word, value)
        return [block]

    return code.choose(code.exists(origin), place, lambda: [origin])[0]


@routine(ptr)
def retain(code: Code, owner: Value) -> Value:
    """Add a holder, and give how many there are."""
    return code.choose(code.exists(owner), lambda: [code.increase(owner, Block.HOLDERS, 1)], lambda: [code.of(0)])[0]


@routine(ptr)
def drop(code: Code, owner: Value) -> None:
    with code.when(code.exists(owner)), code.when(code.compare(code.increase(owner, Block.HOLDERS, -1), "eq", 0)):
        code.insert(system.Free(code.load(owner, Block.ORIGIN, ptr)))


@routine(ptr, i64)
def release(code: Code, cells: Value, count: Value) -> None:
    def empty(index: Value) -> None:
        code.call(drop, code.load(cells, index, ptr))
        code.store(cells, index, code.null())

    code.count(count, [], empty)


@routine(ptr, i64, ptr)
def is_among(code: Code, owners: Value, count: Value, owner: Value) -> Value:
    def look(index: Value, found: Value) -> list[Value]:
        return [code.either(found, code.same(code.load(owners, index, ptr), owner))]

    return code.count(count, [code.of(0, i1)], look)[0]


@routine(ptr, ptr, i64)
def spare_cell(code: Code, cells: Value, keep: Value, count: Value) -> Value:
    """The first cell that is empty or holds no owner to keep. A slot has more cells than there are such owners."""

    def is_taken(cell: Value) -> Value:
        owner = code.load(cell, 0, ptr)
        return code.both(code.exists(owner), code.call(is_among, keep, count, owner))

    return code.advance(cells, is_taken, lambda cell: code.offset(cell, 1))


@routine(ptr, i64, i1)
def acquire(code: Code, cell: Value, size: Value, zeroed: Value) -> Value:
    """Make a cell hold a block of its own with this many bytes, and give that. Null means that there is no memory."""
    held = code.load(cell, 0, ptr)

    def measure() -> list[Value]:
        is_own = code.compare(code.load(held, Block.HOLDERS), "eq", 1)
        return [code.both(is_own, code.compare(code.load(held, Block.CAPACITY), "ge", size, unsigned=True))]

    def reuse() -> None:
        with code.when(zeroed):
            code.insert(system.Clear(code.offset(held, Block.DATA), size))

    def replace() -> None:
        code.call(drop, held)
        code.store(cell, 0, code.call(new_block, size, zeroed))

    (fits,) = code.choose(code.exists(held), measure, lambda: [code.of(0, i1)])
    code.choose(fits, reuse, replace)
    return code.load(cell, 0, ptr)


@routine(ptr, i64, ptr, ptr, i64)
def share(code: Code, cells: Value, size: Value, owner: Value, keep: Value, count: Value) -> None:
    """`heap.share`, for a slot of `size` cells."""
    with code.when(code.negate(code.call(is_among, cells, size, owner))):
        code.call(retain, owner)
        cell = code.call(spare_cell, cells, keep, count)
        code.call(drop, code.load(cell, 0, ptr))
        code.store(cell, 0, owner)
