"""The heap of one call: objects from the system, freed by marking and sweeping.

A collection comes when as many bytes have been asked for as the last one left alive, so its cost is spread thin.
"""

from __future__ import annotations

from enum import IntEnum

from burnish.backends.standalone.code import WORD, Code, routine
from burnish.backends.standalone.slots import MAX_SIZE, drop, retain
from burnish.dialects import ints, system
from burnish.dialects.mem import ptr
from burnish.ir import Value, i64

LEAST_ALLOWANCE = 2**20
CLEARED_BY_SYSTEM_FROM = 1024  # Under this size, allocators are quickest with memory that need not be zero.


class Heap(IntEnum):
    """The words of a heap, which start as zero."""

    NEWEST = 0
    SPENT = 1  # Bytes since the last collection.
    ALIVE = 2  # Bytes that it left.
    HOLDS = 3


class Object(IntEnum):
    OLDER = 0
    LINK = 1  # To the next that is to be scanned. Having one is the mark.
    OWNER = 2
    WEIGHT = 3  # Its bytes, and those that it keeps alive through its owner.
    COUNT = 4
    STRIDE = 5
    POINTERS = 6
    DATA = 7


class Hold(IntEnum):
    OUTER = 0
    COUNT = 1
    HANDLES = 2


@routine(ptr, i64, i64, i64)
def new_object(code: Code, heap: Value, count: Value, stride: Value, pointers: Value) -> Value:
    """An object whose words are zero, or null. It collects nothing."""
    item_size = code.mul(stride, WORD)
    is_small = code.compare(code.apply(ints.Or, count, item_size), "lt", 2**30, unsigned=True)

    def capped() -> list[Value]:
        return [code.apply(ints.UnsignedMin, count, code.apply(ints.UnsignedDiv, MAX_SIZE, item_size))]

    size = code.add(code.mul(code.choose(is_small, lambda: [count], capped)[0], item_size), Object.DATA * WORD)
    is_large = code.compare(size, "ge", CLEARED_BY_SYSTEM_FROM)
    made = code.apply(system.Allocate, size, is_large)
    with code.when(code.exists(made)):
        with code.when(code.negate(is_large)):
            code.insert(system.Clear(made, size))
        code.store(made, Object.OLDER, code.load(heap, Heap.NEWEST, ptr))
        for word, value in zip(range(Object.WEIGHT, Object.DATA), (size, count, stride, pointers)):
            code.store(made, word, value)
        code.store(heap, Heap.NEWEST, made)
        code.increase(heap, Heap.SPENT, size)
    return made


@routine(ptr, ptr, i64)
def shade(code: Code, stack: Value, handles: Value, count: Value) -> Value:
    """Put the unmarked ones among some objects on the stack of those to scan, and give its new top."""

    def look(index: Value, top: Value) -> list[Value]:
        found = code.load(handles, index, ptr)

        def push() -> list[Value]:
            link = code.load(found, Object.LINK, ptr)
            code.store(found, Object.LINK, code.select(marked := code.exists(link), link, top))
            return [code.select(marked, top, found)]

        return code.choose(code.exists(found), push, lambda: [top])

    return code.count(count, [stack], look)[0]


@routine(ptr, ptr, i64)
def mark(code: Code, heap: Value, handles: Value, count: Value) -> None:
    """Mark all that can be reached from some handles. The heap itself is the bottom of the stack."""

    def scan(top: Value) -> Value:
        stride, pointers = code.load(top, Object.STRIDE), code.load(top, Object.POINTERS)
        items = code.select(code.compare(pointers, "eq", 0), 0, code.load(top, Object.COUNT))

        def item(index: Value, below: Value) -> list[Value]:
            return [code.call(shade, below, code.offset(top, code.add(code.mul(index, stride), Object.DATA)), pointers)]

        return code.count(items, [code.load(top, Object.LINK, ptr)], item)[0]

    code.advance(code.call(shade, heap, handles, count), lambda top: code.negate(code.same(top, heap)), scan)


@routine(ptr)
def sweep(code: Code, heap: Value) -> None:
    """Free the unmarked objects and unmark the rest. Outside a collection none is marked, so this ends the heap."""

    def visit(place: Value) -> Value:
        found = code.load(place, 0, ptr)

        def spare() -> list[Value]:
            code.store(found, Object.LINK, code.null())
            code.increase(heap, Heap.ALIVE, code.load(found, Object.WEIGHT))
            return [code.offset(found, Object.OLDER)]

        def free() -> list[Value]:
            code.store(place, 0, code.load(found, Object.OLDER, ptr))
            code.call(drop, code.load(found, Object.OWNER, ptr))
            code.insert(system.Free(found))
            return [place]

        return code.choose(code.exists(code.load(found, Object.LINK, ptr)), spare, free)[0]

    code.store(heap, Heap.SPENT, 0)
    code.store(heap, Heap.ALIVE, 0)
    code.advance(code.offset(heap, Heap.NEWEST), lambda place: code.exists(code.load(place, 0, ptr)), visit)


@routine(ptr, ptr, i64)
def collect_if_due(code: Code, heap: Value, keep: Value, count: Value) -> None:
    def mark_held(hold: Value) -> Value:
        code.call(mark, heap, code.offset(hold, Hold.HANDLES), code.load(hold, Hold.COUNT))
        return code.load(hold, Hold.OUTER, ptr)

    allowance = code.apply(ints.Max, code.load(heap, Heap.ALIVE), LEAST_ALLOWANCE)
    with code.when(code.compare(code.load(heap, Heap.SPENT), "gt", allowance)):
        code.call(mark, heap, keep, count)
        code.advance(code.load(heap, Heap.HOLDS, ptr), code.exists, mark_held)
        code.call(sweep, heap)


@routine(ptr, ptr, ptr, i64)
def own(code: Code, heap: Value, object: Value, owner: Value, size: Value) -> None:
    """`heap.own`. Memory that only a slot held so far counts towards the next collection."""
    code.store(object, Object.OWNER, owner)
    with code.when(code.compare(code.call(retain, owner), "eq", 2)):
        code.increase(object, Object.WEIGHT, size)
        code.increase(heap, Heap.SPENT, size)
