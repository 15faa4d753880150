"""Rows for the ops on the heap."""

from __future__ import annotations

from burnish.backends.native import layouts
from burnish.backends.native.memory import pointers
from burnish.backends.native.polling import charge
from burnish.backends.native.writer import CALL, Writer, row, spell
from burnish.dialects import heap
from burnish.ir import Value, i1


def _address(out: Writer, handle: Value, word: Value) -> str:
    data = out.let(f"getelementptr i8, ptr {out[handle]}, i64 {layouts.HeapObject.data.offset}")
    return out.let(f"getelementptr i64, ptr {data}, i64 {out[word]}")


def _access(out: Writer, op: heap.Load | heap.Store) -> str:
    """The numbers of buffers' zones are not negative."""
    return f"ptr {_address(out, op.object, op.word)}, !tbaa {out.unit.zone(-1 - op.zone.constant)}"


@row(heap.Load)
def load(out: Writer, op: heap.Load) -> str:
    if op.result.type is i1:
        return out.let(f"icmp ne i8 {out.let(f'load i8, {_access(out, op)}')}, 0")
    return out.let(f"load {spell(op.result.type)}, {_access(out, op)}")


@row(heap.Store)
def store(out: Writer, op: heap.Store) -> None:
    value = f"i8 {out.let(f'zext i1 {out[op.value]} to i8')}" if op.value.type is i1 else out.typed(op.value)
    out.do(f"store {value}, {_access(out, op)}")


@row(heap.Copy)
def copy(out: Writer, op: heap.Copy) -> None:
    target, source = _address(out, op.target, op.target_word), _address(out, op.source, op.source_word)
    charge(out, out[op.count])
    size = out.let(f"mul i64 {out[op.count]}, {layouts.WORD}")
    out.call("llvm.memmove.p0.p0.i64", "void", ("ptr", target), ("ptr", source), ("i64", size), ("i1", "false"))


@row(heap.Same)
def same(out: Writer, op: heap.Same) -> str:
    return out.let(f"icmp eq {out.typed(op.lhs)}, {out[op.rhs]}")


@row(heap.New)
def new(out: Writer, op: heap.New) -> str:
    shape = ("i64", out[op.count]), ("i64", op.stride), ("i64", op.pointers)
    made = out.call("heap_new", "ptr", CALL, *shape, *pointers(out, op.keep))
    out.raise_unless(out.let(f"icmp ne ptr {made}, null"), op, "MemoryError")
    return made


@row(heap.Own)
def own(out: Writer, op: heap.Own) -> None:
    out.call("heap_own", "void", CALL, ("ptr", out[op.object]), ("ptr", out[op.owner]), ("i64", out[op.size]))


@row(heap.Share)
def share(out: Writer, op: heap.Share) -> None:
    cells = out.slots[op.slot]
    slot = ("ptr", out.word("%cells", cells.start)), ("i64", len(cells))
    out.call("heap_share", "void", CALL, *slot, ("ptr", out[op.owner]), *pointers(out, op.keep))


@row(heap.Hold)
def hold(out: Writer, op: heap.Hold) -> None:
    first = layouts.Hold.handles.offset // layouts.WORD
    record = out.alloca(f"[{first + len(op.keep)} x ptr]")
    out.do(f"store i64 {len(op.keep)}, ptr {out.word(record, layouts.Hold.count.offset // layouts.WORD)}")
    out.store_words(record, op.keep, first)
    out.call("heap_hold", "void", CALL, ("ptr", record))


@row(heap.Unhold)
def unhold(out: Writer, op: heap.Unhold) -> None:
    out.call("heap_unhold", "void", CALL)
