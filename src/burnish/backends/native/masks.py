"""Rows for the vector accesses that touch only some lanes."""

from __future__ import annotations

from burnish.backends.native.memory import fetch_ahead
from burnish.backends.native.writer import Writer, row, spell
from burnish.dialects import flow, masked
from burnish.dialects.vectors import lanes_of
from burnish.ir import Value

PREFETCH_DISTANCE = 512  # Bytes.


def _call(out: Writer, name: str, vector: Value, zone: int, *arguments: tuple[str, str]) -> str:
    symbol = f"llvm.masked.{name}.v{lanes_of(vector)}{vector.type.scalar}.p0"
    result = out.call(symbol, "void" if name == "store" else spell(vector.type), *arguments)
    out.lines[-1] += f", !tbaa {out.unit.zone(zone)}"
    return result


@row(masked.Load)
def load(out: Writer, op: masked.Load) -> str:
    # A masked load that misses the cache does not set the prefetcher going, which shows if a loop has no other kind.
    if isinstance(out.loop, flow.For) and out.loop.step > 1:
        for offset in range(0, lanes_of(op.result) * op.result.type.scalar.bits // 8, 64):
            fetch_ahead(out, out.let(f"getelementptr i8, ptr {out[op.address]}, i64 {PREFETCH_DISTANCE + offset}"))
    mask, zeros = (spell(op.mask.type), out[op.mask]), (spell(op.result.type), "zeroinitializer")
    return _call(out, "load", op.result, op.zone, ("ptr", out[op.address]), ("i32", "1"), mask, zeros)


@row(masked.Store)
def store(out: Writer, op: masked.Store) -> None:
    value, mask = ((spell(each.type), out[each]) for each in (op.value, op.mask))
    _call(out, "store", op.value, op.zone, value, ("ptr", out[op.address]), ("i32", "1"), mask)


@row(masked.Bits)
def bits(out: Writer, op: masked.Bits) -> str:
    lanes = lanes_of(op.mask)
    number = out.let(f"bitcast {out.typed(op.mask)} to i{lanes}")
    return number if lanes == 64 else out.let(f"zext i{lanes} {number} to i64")
