"""Rows for `i128`, as arithmetic on a low and a high word."""

from __future__ import annotations

from functools import partial

from burnish.backends.expansions import Quotient
from burnish.backends.wasm.machine import Partial
from burnish.backends.wasm.scalars import BITWISE, SHIFTS, WRAPPING, comparison_name, extended
from burnish.backends.wasm.selector import WIDE_ROWS, Convention, Parts, Selector, row
from burnish.dialects import casts, ints
from burnish.ir import Value, i64

wide_row = partial(row, table=WIDE_ROWS)
HALF = 2**32 - 1


def _chosen(out: Selector, condition: Value, first: Parts, second: Parts) -> Parts:
    return [out("select", a, b, condition) for a, b in zip(first, second)]


def _upper_product(out: Selector, a: Value, b: Value) -> Value:
    """The high word of the unsigned product, from the four products of halves."""
    (a0, a1), (b0, b1) = ((out("i64.and", each, HALF), out("i64.shr_u", each, 32)) for each in (a, b))
    first = out("i64.add", out("i64.mul", a1, b0), out("i64.shr_u", out("i64.mul", a0, b0), 32))
    second = out("i64.add", out("i64.mul", a0, b1), out("i64.and", first, HALF))
    carries = out("i64.add", out("i64.shr_u", first, 32), out("i64.shr_u", second, 32))
    return out("i64.add", out("i64.mul", a1, b1), carries)


@wide_row(*WRAPPING)
def wrapping(out: Selector, op: ints.IntBinary) -> Parts:
    (a, a_high), (b, b_high), name = out.parts[op.lhs], out.parts[op.rhs], f"i64.{WRAPPING[type(op)]}"
    low = out(name, a, b)
    if isinstance(op, ints.Mul):
        crossed = out("i64.add", out("i64.mul", a, b_high), out("i64.mul", a_high, b))
        return low, out("i64.add", _upper_product(out, a, b), crossed)
    carry = out("i64.lt_u", low, a) if isinstance(op, ints.Add) else out("i64.lt_u", a, b)
    return low, out(name, out(name, a_high, b_high), out("i64.extend_i32_u", carry))


@wide_row(*BITWISE)
def bitwise(out: Selector, op: ints.IntBinary) -> Parts:
    return [out(f"i64.{BITWISE[type(op)]}", a, b) for a, b in zip(out.parts[op.lhs], out.parts[op.rhs])]


@wide_row(*SHIFTS)
def shift(out: Selector, op: ints.Shift) -> Parts:
    """The *leading* word is the one towards which bits move."""
    way = 1 if isinstance(op, ints.Shl) else -1
    (trailing, leading), (count, count_high) = out.parts[op.lhs][::way], out.parts[op.rhs]
    onward, back = ("i64.shl", "i64.shr_u")[::way]
    fill = out("i64.shr_s", trailing, 63) if isinstance(op, ints.Shr) else out.number(0, i64)
    moved = out(f"i64.{SHIFTS[type(op)]}", trailing, count)
    crossing = out(back, out(back, trailing, 1), out("i64.xor", count, 63))  # In two steps, as the count may be 0.
    ways = [(moved, out("i64.or", out(onward, leading, count), crossing)), (fill, moved), (fill, fill)]
    if (known := op.rhs.constant) is not None:
        return ways[known // 64 if 0 <= known < 128 else 2][::way]
    fits = out("i64.eqz", out("i64.or", count_high, out("i64.shr_u", count, 7)))
    return _chosen(out, fits, _chosen(out, out("i64.lt_u", count, 64), ways[0], ways[1]), ways[2])[::way]


@wide_row(Quotient)
def quotient(out: Selector, op: Quotient) -> Parts:
    callee = out.unit.symbol("burnish.divide", Convention.PLAIN)
    return out.do(Partial, "call", (callee,), out.spread(op.operands), [i64, i64])


@wide_row(ints.Compare, ints.UnsignedCompare)
def compare(out: Selector, op: ints.Compare) -> Value:
    (a, a_high), (b, b_high), name = out.parts[op.lhs], out.parts[op.rhs], f"i64.{comparison_name(op)}"
    return out("select", out(name.replace("_s", "_u"), a, b), out(name, a_high, b_high), out("i64.eq", a_high, b_high))


@wide_row(ints.Popcount, ints.BitLength)
def bit_count(out: Selector, op: ints.BitCount) -> Parts:
    low, high = out.parts[op.value]
    if isinstance(op, ints.Popcount):
        return out("i64.add", out("i64.popcnt", low), out("i64.popcnt", high)), out.number(0, i64)
    lengths = [out("i64.sub", top, out("i64.clz", word)) for top, word in ((64, low), (128, high))]
    return out("select", *lengths, out("i64.eqz", high)), out.number(0, i64)


@wide_row(casts.SignExtend, casts.ZeroExtend)
def extend(out: Selector, op: casts.Cast) -> Parts:
    low = extended(out, op)
    return low, out("i64.shr_s", low, 63) if isinstance(op, casts.SignExtend) else out.number(0, i64)
