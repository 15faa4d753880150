"""Rows for arithmetic on scalars of up to 64 bits."""

from __future__ import annotations

from burnish.backends.expansions import Quotient
from burnish.backends.wasm.machine import Partial, v128
from burnish.backends.wasm.selector import Parts, Selector, made_by, part_types, row
from burnish.dialects import casts, core, floats, ints, mem
from burnish.ir import Op, Type, Value, VectorType, f64, i1, i32, i64, i128

WRAPPING: dict[type[Op], str] = {
    ints.Add: "add",
    ints.Sub: "sub",
    ints.Mul: "mul",
    ints.ExactAdd: "add",
    ints.ExactSub: "sub",
    ints.ExactMul: "mul",
}
BITWISE: dict[type[Op], str] = {ints.And: "and", ints.Or: "or", ints.Xor: "xor"}
SHIFTS: dict[type[Op], str] = {ints.Shl: "shl", ints.Shr: "shr_s", ints.UnsignedShr: "shr_u"}
ON_FLOATS: dict[type[Op], str] = {
    floats.Add: "add",
    floats.Sub: "sub",
    floats.Mul: "mul",
    floats.Div: "div",
    floats.Neg: "neg",
    floats.Abs: "abs",
    floats.Sqrt: "sqrt",
    floats.Floor: "floor",
    floats.Ceil: "ceil",
    floats.Trunc: "trunc",
    floats.Rint: "nearest",
    floats.CopySign: "copysign",
}


def narrowed(out: Selector, part: Value, kind: Type) -> Value:
    """The low bits of an `i32`, as a value of this type is held."""
    bits = kind.scalar.bits
    return part if bits >= 32 else out("i32.and", part, 1) if bits == 1 else out(f"i32.extend{bits}_s", part)


def without_sign(out: Selector, value: Value) -> Value:
    bits, part = value.type.scalar.bits, out[value]
    if not 1 < bits < 32:
        return part
    load = made_by(part, "i32.load8_s", "i32.load16_s") if isinstance(value.op, mem.Load) else None
    if load and all(isinstance(user, casts.ZeroExtend | casts.UnsignedToFloat) for user in value.users):
        load.attrs = (f"i32.load{bits}_u", load.immediates)
    return part if made_by(part, f"i32.load{bits}_u") else out("i32.and", part, 2**bits - 1)


def comparison_name(op: ints.Compare) -> str:
    return op.predicate if op.predicate in ("eq", "ne") else f"{op.predicate}_{'u' if op.unsigned else 's'}"


def negated(out: Selector, truth: Value) -> Value:
    test = truth.op
    if made_by(truth, "i32.ne") and test and test.operands[1].constant == 0:
        truth = test.operands[0]
    return out("i32.eqz", truth)


@row(core.Const)
def constant(out: Selector, op: core.Const) -> Parts:
    kind, number = op.result.type, op.result.constant
    words = [number, number >> 64] if kind.scalar is i128 else [number]
    parts = [out.number(word, held) for word, held in zip(words, part_types(kind.scalar))]
    return parts * (kind.lanes if isinstance(kind, VectorType) else 1)


@row(core.Undefined)
def undefined(out: Selector, op: core.Undefined) -> Parts:
    return [out.undefined(kind) for kind in out.types_of(op.results)]


@row(core.Select)
def select(out: Selector, op: core.Select) -> Parts:
    condition, first, second = out[op.condition], out.parts[op.if_true], out.parts[op.if_false]
    assert v128 not in (part.type for part in first)
    if negation := made_by(condition, "i32.eqz"):
        condition, first, second = negation.operands[0], second, first
    return [out("select", a, b, condition) for a, b in zip(first, second)]


@row(*WRAPPING)
def wrapping(out: Selector, op: ints.IntBinary) -> Value:
    a, b = out[op.lhs], out[op.rhs]
    if op.commutative and a.constant is not None:
        a, b = b, a
    return narrowed(out, out(f"{a.type}.{WRAPPING[type(op)]}", a, b), op.result.type)


@row(*BITWISE)
def bitwise(out: Selector, op: ints.IntBinary) -> Value:
    a, b = out[op.lhs], out[op.rhs]
    if a.constant is not None:
        a, b = b, a
    if op.result.type is i1 and isinstance(op, ints.Xor) and b.constant == 1:
        return negated(out, a)
    return out(f"{a.type}.{BITWISE[type(op)]}", a, b)


@row(*SHIFTS)
def shift(out: Selector, op: ints.Shift) -> Value:
    """The instructions take the count modulo the width."""
    bits, count = op.result.type.scalar.bits, out[op.rhs]
    kind, is_known = count.type, count.constant is not None and 0 <= count.constant < bits
    fits = None if is_known else out(f"{kind}.lt_u", count, bits)
    if isinstance(op, ints.Shr):
        return out(
            f"{kind}.shr_s", out[op.lhs], out("select", count, out.number(bits - 1, kind), fits) if fits else count
        )
    moved = out(f"{kind}.{SHIFTS[type(op)]}", without_sign(out, op.lhs) if op.unsigned else out[op.lhs], count)
    moved = narrowed(out, moved, op.result.type)
    return out("select", moved, out.number(0, kind), fits) if fits else moved


@row(Quotient)
def quotient(out: Selector, op: Quotient) -> Value:
    a, b = without_sign(out, op.lhs), without_sign(out, op.rhs)
    return narrowed(out, out(f"{a.type}.div_u", a, b, kind=Partial), op.result.type)


@row(ints.Popcount, ints.BitLength)
def bit_count(out: Selector, op: ints.BitCount) -> Value:
    part = without_sign(out, op.value)
    kind = part.type
    if isinstance(op, ints.Popcount):
        return out(f"{kind}.popcnt", part)
    return out(f"{kind}.sub", kind.scalar.bits, out(f"{kind}.clz", part))


@row(ints.Compare, ints.UnsignedCompare)
def compare_ints(out: Selector, op: ints.Compare) -> Value:
    """Extending by the sign keeps the unsigned order too."""
    a, b = out[op.lhs], out[op.rhs]
    if op.predicate == "eq" and b.constant == 0:
        return out(f"{a.type}.eqz", a)
    return out(f"{a.type}.{comparison_name(op)}", a, b)


@row(floats.Compare)
def compare_floats(out: Selector, op: floats.Compare) -> Value:
    return out(f"{op.lhs.type}.{op.predicate}", out[op.lhs], out[op.rhs])


@row(*ON_FLOATS)
def on_floats(out: Selector, op: Op) -> Value:
    return out(f"{op.result.type}.{ON_FLOATS[type(op)]}", *out.spread(op.operands))


def extended(out: Selector, op: casts.Cast) -> Value:
    """The operand of an extension, as the first part of its result."""
    is_signed = isinstance(op, casts.SignExtend)
    part = out[op.value] if is_signed else without_sign(out, op.value)
    if part.type is i32 and op.result.type.scalar.bits > 32:
        return out(f"i64.extend_i32_{'s' if is_signed else 'u'}", part)
    return part


row(casts.SignExtend, casts.ZeroExtend)(extended)


@row(casts.Truncate)
def truncate(out: Selector, op: casts.Truncate) -> Value:
    part, kind = out[op.value], op.result.type
    return part if kind is i64 else narrowed(out, out.low(part) if part.type is i64 else part, kind)


@row(casts.IntToFloat, casts.UnsignedToFloat)
def to_float(out: Selector, op: casts.Cast) -> Value:
    if isinstance(op, casts.IntToFloat):
        part, sign = out[op.value], "s"
    else:
        part, sign = without_sign(out, op.value), "s" if op.value.type.scalar.bits < 32 else "u"
    return out(f"{op.result.type}.convert_{part.type}_{sign}", part)


@row(casts.FloatToInt, casts.FloatToUnsigned)
def to_int(out: Selector, op: casts.FloatToInt) -> Value:
    kind = op.result.type
    sign = "u" if isinstance(op, casts.FloatToUnsigned) and kind.scalar.bits >= 32 else "s"
    return narrowed(out, out(f"{part_types(kind)[0]}.trunc_sat_{op.value.type}_{sign}", out[op.value]), kind)


@row(casts.FloatResize)
def resize(out: Selector, op: casts.FloatResize) -> Value:
    return out("f64.promote_f32" if op.result.type is f64 else "f32.demote_f64", out[op.value])


@row(casts.Bitcast)
def reinterpret(out: Selector, op: casts.Bitcast) -> Value | Parts:
    source, target = op.value.type, op.result.type
    return out.parts[op.value] if source is target else out(f"{target}.reinterpret_{source}", out[op.value])
