"""Rows for vectors, as SIMD128. A vector of any length is a row of `v128`, whose spare lanes hold anything."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import cycle, islice
from typing import cast

from burnish.backends.wasm.layout import packed
from burnish.backends.wasm.legalize import is_packed
from burnish.backends.wasm.machine import Compute, v128
from burnish.backends.wasm.scalars import BITWISE, ON_FLOATS, SHIFTS, WRAPPING, comparison_name
from burnish.backends.wasm.selector import VECTOR_ROWS, Parts, Selector, part_types, row
from burnish.dialects import casts, core, floats, ints, vectors
from burnish.dialects.vectors import lanes_of
from burnish.ir import FloatType, FunctionDefinition, IntType, Op, Type, Value, f32, f64, i1, i32, i64
from burnish.ir.interfaces import Pure
from burnish.passes.merges import argument_sources, used_values

vector_row = partial(row, table=VECTOR_ROWS)
_LANEWISE: dict[type[Op], str] = {
    **WRAPPING,
    **ON_FLOATS,
    ints.Min: "min_s",
    ints.Max: "max_s",
    ints.UnsignedMin: "min_u",
    ints.UnsignedMax: "max_u",
    ints.Popcount: "popcnt",
}


def _is_mask(value: Value) -> bool:
    return value.type.scalar is i1 and is_packed(value.type)


def mask_widths(function: FunctionDefinition) -> dict[Value, int]:
    """A comparison's mask is as wide as its operands, and what is made of masks takes after one of them."""
    masks = [result for op in function.walk() for result in op.results if _is_mask(result)]
    sources = {mask: mask.op.operands for mask in masks if isinstance(mask.op, Pure)}
    if sources:
        sources |= {merge: used_values(uses) for merge, uses in argument_sources(function.body).items()}
    widths = {mask: mask.op.operands[0].type.scalar.bits for mask in masks if isinstance(mask.op, ints.Comparison)}
    followers: dict[Value, list[Value]] = {}
    for mask in filter(_is_mask, sources):
        for source in sources[mask]:
            followers.setdefault(source, []).append(mask)
    for known in (pending := list(widths)):
        for mask in followers.get(known, ()):
            if mask not in widths:
                widths[mask] = widths[known]
                pending.append(mask)
    return widths


def _shape(bits: int, element: Type | None = None) -> str:
    return f"{'f' if isinstance(element, FloatType) else 'i'}{bits}x{128 // bits}"


def shape_of(out: Selector, value: Value) -> str:
    return _shape(out.width(value), value.type.scalar)


def _gather(out: Selector, sources: Parts, picks: Sequence[int]) -> Parts:
    """The bytes at these positions among all of the sources."""
    parts = []
    for start in range(0, len(picks), 16):
        own = picks[start : start + 16]
        if own[0] % 16 == 0 and list(own) == [*range(own[0], own[0] + len(own))]:
            parts.append(sources[own[0] // 16])
            continue
        places = [(sources[pick // 16], pick % 16) for pick in islice(cycle(own), 16)]
        first, *others = dict.fromkeys(source for source, _ in places)
        found, positions = first, [byte if source is first else at for at, (source, byte) in enumerate(places)]
        for other in others or [first]:
            mask = bytes(
                16 + byte if source is other and others else at for at, (source, byte) in zip(positions, places)
            )
            found, positions = out.do(Compute, "i8x16.shuffle", (mask,), [found, other], [v128])[0], [*range(16)]
        parts.append(found)
    return parts


def _resized(out: Selector, parts: Parts, lanes: int, bits: int, wanted: int, sign: str = "s") -> Parts:
    """Integer lanes, extended or cut to another width."""
    if wanted < bits:
        return _gather(out, parts, [lane * bits // 8 + byte for lane in range(lanes) for byte in range(wanted // 8)])
    while bits < wanted:
        names = [f"{_shape(2 * bits)}.extend_{half}_{_shape(bits)}_{sign}" for half in ("low", "high")]
        bits *= 2
        parts = [out(names[at % 2], parts[at // 2]) for at in range(-(-lanes * bits // 128))]
    return parts


def in_width(out: Selector, value: Value, wanted: int) -> Parts:
    """The parts of any value. If it is a mask, its lanes are this wide."""
    parts, bits = out.parts[value], out.width(value)
    if not _is_mask(value) or bits == wanted:
        return parts
    if value.constant is not None or isinstance(value.op, core.Undefined | vectors.Splat):
        return [parts[0]] * len(part_types(value.type, wanted))
    while bits > wanted and bits < 64:  # Saturation keeps a lane that is all ones.
        pairs = [parts[at : at + 2] for at in range(0, len(parts), 2)]
        parts, bits = [out("i8x16.narrow_i16x8_s", pair[0], pair[-1]) for pair in pairs], bits // 2
    return _resized(out, parts, lanes_of(value), bits, wanted)


def _each(out: Selector, mnemonic: str, op: Op) -> Parts:
    columns = [in_width(out, operand, out.width(op.result)) for operand in op.operands]
    return [out(mnemonic, *operands) for operands in zip(*columns)]


def _constants(out: Selector, vector: Value, numbers: Sequence[float]) -> Parts:
    element = vector.type.scalar
    content = packed(IntType(out.width(vector)), [-n for n in numbers]) if element is i1 else packed(element, numbers)
    return [out.vector(content[at : at + 16]) for at in range(0, len(content), 16)]


def _filled(out: Selector, vector: Value, number: float) -> Parts:
    return [*_constants(out, vector, [number] * (128 // out.width(vector)))] * len(out.types_of([vector]))


@vector_row(core.Const)
def constant(out: Selector, op: core.Const) -> Parts:
    return _filled(out, op.result, op.result.constant)


@vector_row(*_LANEWISE)
def arithmetic(out: Selector, op: Op) -> Parts:
    return _each(out, f"{shape_of(out, op.result)}.{_LANEWISE[type(op)]}", op)


@vector_row(*BITWISE)
def bitwise(out: Selector, op: ints.IntBinary) -> Parts:
    if isinstance(op, ints.Xor) and op.rhs.constant == op.result.type.scalar.wrap(-1):
        return [out("v128.not", part) for part in in_width(out, op.lhs, out.width(op.result))]
    return _each(out, f"v128.{BITWISE[type(op)]}", op)


@vector_row(floats.CopySign)
def copy_sign(out: Selector, op: floats.CopySign) -> Parts:
    columns = out.parts[op.rhs], out.parts[op.lhs], _filled(out, op.result, -0.0)
    return [out("v128.bitselect", *operands) for operands in zip(*columns)]


@vector_row(*SHIFTS)
def shift(out: Selector, op: ints.Shift) -> Parts:
    """Every lane has the same count."""
    bits, known, name = out.width(op.result), op.rhs.constant, f"{shape_of(out, op.result)}.{SHIFTS[type(op)]}"
    if known is not None and 0 <= known < bits:
        return [out(name, part, known) for part in out.parts[op.lhs]]
    count = out[cast(vectors.Splat, op.rhs.op).value] if known is None else out.number(bits)
    fits = out(f"{count.type}.lt_u", count, bits)
    count = out("select", out.low(count) if count.type is i64 else count, bits - 1, fits)
    moved = [out(name, part, count) for part in out.parts[op.lhs]]
    kept = out("i32x4.splat", out("i32.sub", 0, fits))
    return moved if isinstance(op, ints.Shr) else [out("v128.and", part, kept) for part in moved]


@vector_row(ints.Compare, ints.UnsignedCompare, floats.Compare)
def compare(out: Selector, op: ints.Comparison) -> Parts:
    name = comparison_name(op) if isinstance(op, ints.Compare) else op.predicate
    return _each(out, f"{shape_of(out, op.operands[0])}.{name}", op)


@vector_row(core.Select)
def select(out: Selector, op: core.Select) -> Parts:
    bits, test = out.width(op.result), op.condition.op
    first, second = in_width(out, op.if_true, bits), in_width(out, op.if_false, bits)
    if not op.lanewise:
        return [out("select", a, b, out[op.condition]) for a, b in zip(first, second)]
    if isinstance(test, floats.Compare) and test.predicate in ("lt", "gt"):
        ordered = test.operands[:: 1 if test.predicate == "lt" else -1]
        for name, pair in (("pmin", [op.if_true, op.if_false]), ("pmax", [op.if_false, op.if_true])):
            if ordered == pair:
                return [out(f"{shape_of(out, op.result)}.{name}", b, a) for a, b in zip(first, second)]
    return [out("v128.bitselect", *operands) for operands in zip(first, second, in_width(out, op.condition, bits))]


@vector_row(casts.SignExtend, casts.ZeroExtend, casts.Truncate)
def resize_ints(out: Selector, op: casts.Cast) -> Parts:
    wanted, sign = out.width(op.result), "s" if isinstance(op, casts.SignExtend) else "u"
    if _is_mask(op.value):
        return [out(f"{_shape(wanted)}.neg", part) for part in in_width(out, op.value, wanted)]
    return _resized(out, out.parts[op.value], lanes_of(op.value), out.width(op.value), wanted, sign)


def _doubled(out: Selector, mnemonic: str, op: casts.Cast) -> Parts:
    """Each pair of 32-bit lanes, widened by an instruction that reads the low pair."""
    pairs = (range(start, start + 8) for start in range(0, 4 * lanes_of(op.value), 8))
    return [out(mnemonic, *_gather(out, out.parts[op.value], pair)) for pair in pairs]


def _halved(out: Selector, mnemonic: str, op: casts.Cast) -> Parts:
    halves = [out(mnemonic, part) for part in out.parts[op.value]]
    return _gather(out, halves, [16 * at + byte for at in range(len(halves)) for byte in range(8)])


@vector_row(casts.IntToFloat, casts.UnsignedToFloat)
def to_float(out: Selector, op: casts.Cast) -> Parts:
    assert op.value.type.scalar is i32
    sign = "s" if isinstance(op, casts.IntToFloat) else "u"
    if op.result.type.scalar is f32:
        return _each(out, f"f32x4.convert_i32x4_{sign}", op)
    return _doubled(out, f"f64x2.convert_low_i32x4_{sign}", op)


@vector_row(casts.FloatToInt, casts.FloatToUnsigned)
def to_int(out: Selector, op: casts.Cast) -> Parts:
    name = f"i32x4.trunc_sat_{shape_of(out, op.value)}_{'u' if isinstance(op, casts.FloatToUnsigned) else 's'}"
    return _each(out, name, op) if op.value.type.scalar is f32 else _halved(out, f"{name}_zero", op)


@vector_row(casts.FloatResize)
def resize_floats(out: Selector, op: casts.Cast) -> Parts:
    if op.result.type.scalar is f64:
        return _doubled(out, "f64x2.promote_low_f32x4", op)
    return _halved(out, "f32x4.demote_f64x2_zero", op)


@vector_row(casts.Bitcast)
def reinterpret(out: Selector, op: casts.Bitcast) -> Parts:
    return in_width(out, op.value, out.width(op.result))


@vector_row(vectors.Splat)
def splat(out: Selector, op: vectors.Splat) -> Parts:
    if op.value.type is i1:
        part = out("i32x4.splat", out("i32.sub", 0, out[op.value]))
    else:
        part = out(f"{shape_of(out, op.result)}.splat", out[op.value])
    return [part] * len(out.types_of(op.results))


@vector_row(vectors.Pack)
def pack(out: Selector, op: vectors.Pack) -> Parts:
    if None not in (numbers := [value.constant for value in op.operands]):
        return _constants(out, op.result, numbers)
    bits, shape, scalars = out.width(op.result), shape_of(out, op.result), out.spread(op.operands)
    if _is_mask(op.result):
        scalars = [out("i32.sub", 0, scalar) for scalar in scalars]
        scalars = [out("i64.extend_i32_s", scalar) if bits == 64 else scalar for scalar in scalars]
    parts: list[Value] = []
    for at, scalar in enumerate(scalars):
        if lane := at % (128 // bits):
            parts.append(out(f"{shape}.replace_lane", parts.pop(), scalar, lane=lane))
        else:
            parts.append(out(f"{shape}.splat", scalar))
    return parts


@vector_row(vectors.Extract)
def extract(out: Selector, op: vectors.Extract) -> Value:
    bits = out.width(op.vector)
    at, lane = divmod(op.lane, 128 // bits)
    part = out.parts[op.vector][at]
    if _is_mask(op.vector):
        return out("i32.and", out("i8x16.extract_lane_u", part, lane=lane * bits // 8), 1)
    return out(f"{shape_of(out, op.vector)}.extract_lane{'_s' * (bits < 32)}", part, lane=lane)


@vector_row(vectors.Shuffle)
def shuffle(out: Selector, op: vectors.Shuffle) -> Parts:
    size, count = out.width(op.result) // 8, lanes_of(op.first)
    first, second = (in_width(out, operand, 8 * size) for operand in op.operands)
    starts = [lane * size if lane < count else 16 * len(first) + (lane - count) * size for lane in op.lanes]
    return _gather(out, [*first, *second], [start + byte for start in starts for byte in range(size)])


@vector_row(vectors.AnyLane)
def any_lane(out: Selector, op: vectors.AnyLane) -> Value:
    parts, bits = out.parts[op.mask], out.width(op.mask)
    full, spare = divmod(lanes_of(op.mask), 128 // bits)
    tests = [out("v128.any_true", reduce(partial(out, "v128.or"), parts[:full]))] if full else []
    if spare:
        tests.append(out("i32.ne", out("i32.and", out(f"{_shape(bits)}.bitmask", parts[-1]), 2**spare - 1), 0))
    return reduce(partial(out, "i32.or"), tests)


@row(vectors.Splat, vectors.Pack, vectors.Extract, vectors.Shuffle, vectors.AnyLane)
def rearrange(out: Selector, op: Op) -> Parts:
    """For vectors that are held as their scalars."""
    parts, size = out.spread(op.operands), len(part_types(op.result.type.scalar))
    if isinstance(op, vectors.Splat):
        return parts * lanes_of(op.result)
    lanes = op.lanes if isinstance(op, vectors.Shuffle) else [op.lane] if isinstance(op, vectors.Extract) else None
    return parts if lanes is None else [part for lane in lanes for part in parts[lane * size : (lane + 1) * size]]
