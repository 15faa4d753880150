"""Rows for the vector accesses that touch only some lanes."""

from __future__ import annotations

from burnish.backends.native.writer import Writer, row, spell
from burnish.dialects import masked
from burnish.dialects.vectors import lanes_of
from burnish.ir import Value


def _call(out: Writer, name: str, vector: Value, zone: int, *arguments: tuple[str, str]) -> str:
    symbol = f"llvm.masked.{name}.v{lanes_of(vector)}{vector.type.scalar}.p0"
    result = out.call(symbol, "void" if name == "store" else spell(vector.type), *arguments)
    out.lines[-1] += f", !tbaa {out.unit.zone(zone)}"
    return result


@row(masked.Load)
def load(out: Writer, op: masked.Load) -> str:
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
