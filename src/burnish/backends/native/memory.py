"""Rows for addresses, loads and stores, and for the ops that fill a frame's slots."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.backends.native import layouts
from burnish.backends.native.writer import CALL, Writer, literal, row, spell
from burnish.dialects import heap, mem
from burnish.dialects.host import HostCall
from burnish.ir import Block, InvalidIR, Op, Value, i1, i8


def plan_slots(blocks: Iterable[Block]) -> dict[int, range]:
    """The cells of each slot of one frame: as many as any op needs to keep, and to give."""
    sizes: dict[int, int] = {}
    waiting = list(blocks)
    while waiting:
        for op in waiting.pop():
            if isinstance(op, mem.Acquire | heap.Share):
                sizes[op.slot] = max(sizes.get(op.slot, 0), len(op.keep) + 1)
            elif isinstance(op, HostCall):
                arrays = sum(result.type is mem.ptr for result in op.results) // 2
                if arrays:
                    sizes[op.slot] = max(sizes.get(op.slot, 0), op.keep + arrays)
            elif not isinstance(op, mem.Split):
                waiting.extend(block for region in op.regions for block in region.blocks)
    slots, used = {}, 0
    for slot, size in sizes.items():
        slots[slot], used = range(used, used + size), used + size
    return slots


def pointers(out: Writer, values: list[Value]) -> tuple[tuple[str, object], ...]:
    """The arguments that pass a list of handles or of owners."""
    words = out.alloca(f"[{len(values)} x ptr]") if values else "null"
    out.store_words(words, values)
    return ("ptr", words), ("i64", len(values))


def release(out: Writer, cells: range) -> None:
    if cells:
        out.call("release", "void", CALL, ("ptr", out.word("%cells", cells.start)), ("i64", len(cells)))


@row(mem.Offset)
def offset(out: Writer, op: mem.Offset) -> str:
    if op.scale > 0:
        return out.let(f"getelementptr [{op.scale} x i8], ptr {out[op.base]}, i64 {out[op.index]}")
    return out.let(f"getelementptr i8, ptr {out[op.base]}, i64 {out.let(f'mul i64 {out[op.index]}, {op.scale}')}")


@row(mem.Same)
def same(out: Writer, op: mem.Same) -> str:
    return out.let(f"icmp eq {out.typed(op.lhs)}, {out[op.rhs]}")


@row(mem.Load)
def load(out: Writer, op: mem.Load) -> str:
    return out.let(f"load {spell(op.result.type)}, ptr {out[op.address]}, align 1, !tbaa {out.unit.zone(op.zone)}")


@row(mem.Store)
def store(out: Writer, op: mem.Store) -> None:
    out.do(f"store {out.typed(op.value)}, ptr {out[op.address]}, align 1, !tbaa {out.unit.zone(op.zone)}")


def fetch_ahead(out: Writer, address: str) -> None:
    """Data that is to be read, into every level of cache."""
    out.call("llvm.prefetch.p0", "void", ("ptr", address), ("i32", 0), ("i32", 3), ("i32", 1))


@row(mem.Prefetch)
def prefetch(out: Writer, op: mem.Prefetch) -> None:
    fetch_ahead(out, out[op.operands[0]])


@row(mem.Table)
def table(out: Writer, op: mem.Table) -> str:
    element = i8 if op.element is i1 else op.element
    numbers = ", ".join(f"{spell(element)} {literal(number, element)}" for number in op.values)
    return out.unit.table(f"[{len(op.values)} x {spell(element)}] [{numbers}]")


@row(mem.Stack)
def stack(out: Writer, op: mem.Stack) -> str:
    """The function that this one was taken out of may have lent the memory."""
    return out.names.get(op.result) or out.alloca(f"[{op.size} x i8]", 64 if op.size >= 64 else 16)


@row(mem.Data)
def data(out: Writer, op: mem.Data) -> str:
    return out.let(f"getelementptr i8, ptr {out[op.owner]}, i64 {layouts.Block.data.offset}")


@row(mem.Acquire)
def acquire(out: Writer, op: mem.Acquire) -> str:
    cells = out.word("%cells", out.slots[op.slot].start)
    request = ("i64", out[op.size]), ("i64", int(op.zeroed))
    owner = out.call("acquire", "ptr", CALL, ("ptr", cells), *request, *pointers(out, op.keep))
    ok = out.let(f"icmp ne ptr {owner}, null")
    out.raise_unless(ok, op, "MemoryError", "Unable to allocate {} bytes for an array", [op.size])
    return owner


@row(mem.Release)
def release_slot(out: Writer, op: mem.Release) -> None:
    release(out, out.slots.get(op.slot, range(0)))


@row(HostCall)
def host_call(out: Writer, op: HostCall) -> None:
    _require_gil(op)
    arguments, keep = op.operands[: len(op.operands) - op.keep], op.operands[len(op.operands) - op.keep :]
    words = out.alloca(f"[{max(len(arguments), len(op.results))} x i64]")
    out.store_words(words, arguments)
    # A call that gives no array leaves its slot alone.
    cells = out.slots[op.slot] if any(result.type is mem.ptr for result in op.results) else range(0)
    slot = ("ptr", out.word("%cells", cells.start) if cells else "null"), ("i64", len(cells))
    site = CALL, ("i64", len(out.unit.host_calls))
    done = out.call("host_call", "i64", *site, ("ptr", words), *slot, *pointers(out, keep))
    out.raise_unless(out.let(f"icmp ne i64 {done}, 0"), op, None)
    out.load_words(words, op.results)
    out.unit.host_calls.append(op)
    if op.callee.endswith("matmul"):
        out.unit.context.emitted("blas", op, "numpy-matmul")


def _require_gil(op: Op) -> None:
    outer = op.parent_op
    while outer is not None:
        if isinstance(outer, mem.Split):
            raise InvalidIR("cannot run on a worker thread", op)
        outer = outer.parent_op
