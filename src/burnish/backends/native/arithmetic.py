"""Rows for the ops that only compute: constants, integers, floats, casts and vectors."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from burnish.backends.native.writer import Writer, literal, row, spell
from burnish.dialects import casts, core, floats, ints, vectors
from burnish.ir import Op, Type, VectorType, f32, f64, i1, i16, i32, i64, i128

INSTRUCTIONS: dict[type[Op], str] = {
    ints.Add: "add",
    ints.Sub: "sub",
    ints.Mul: "mul",
    ints.ExactAdd: "add",
    ints.ExactSub: "sub",
    ints.ExactMul: "mul",
    ints.And: "and",
    ints.Or: "or",
    ints.Xor: "xor",
    floats.Add: "fadd",
    floats.Sub: "fsub",
    floats.Mul: "fmul",
    floats.Div: "fdiv",
    floats.Neg: "fneg",
}
INTRINSICS: dict[type[Op], str] = {
    ints.Popcount: "ctpop",
    floats.CopySign: "copysign",
    floats.Abs: "fabs",
    floats.Sqrt: "sqrt",
    floats.Floor: "floor",
    floats.Ceil: "ceil",
    floats.Trunc: "trunc",
    floats.Rint: "rint",
    floats.FusedMulAdd: "fma",
}
CASTS: dict[type[Op], str] = {
    casts.SignExtend: "sext",
    casts.ZeroExtend: "zext",
    casts.Truncate: "trunc",
    casts.IntToFloat: "sitofp",
    casts.UnsignedToFloat: "uitofp",
    casts.FloatToInt: "fptosi",
    casts.FloatToUnsigned: "fptoui",
    casts.Bitcast: "bitcast",
}


@row(core.Const)
def constant(out: Writer, op: core.Const) -> str:
    return literal(op.value, op.result.type)


@row(core.Undefined)
def undefined(out: Writer, op: core.Undefined) -> str:
    """Zero, since LLVM's `undef` must not reach a branch or a divisor, even where that makes no difference."""
    return "zeroinitializer"


@row(core.Select)
def select(out: Writer, op: core.Select) -> str:
    return out.let(f"select {', '.join(map(out.typed, op.operands))}")


@row(*INSTRUCTIONS)
def instruction(out: Writer, op: Op) -> str:
    operands = ", ".join([out.names[value] for value in op.operands])
    return out.let(f"{INSTRUCTIONS[type(op)]} {spell(op.results[0].type)} {operands}")


@row(*INTRINSICS)
def intrinsic(out: Writer, op: Op) -> str:
    return out.intrinsic(INTRINSICS[type(op)], op.result.type, *[out[value] for value in op.operands])


def _sign(op: ints.IntBinary | ints.Compare) -> str:
    """The letter with which LLVM says how to read the operands. It would take an `i1` of 1 for -1."""
    return "u" if op.unsigned or op.lhs.type.scalar is i1 else "s"


@row(ints.Min, ints.Max, ints.UnsignedMin, ints.UnsignedMax)
def extreme(out: Writer, op: ints.IntBinary) -> str:
    name = _sign(op) + ("min" if isinstance(op, ints.Min) else "max")
    return out.intrinsic(name, op.result.type, out[op.lhs], out[op.rhs])


@row(ints.BitLength)
def bit_length(out: Writer, op: ints.BitLength) -> str:
    kind = op.result.type
    zeros = out.intrinsic("ctlz", kind, out[op.value], flag=True)
    return out.let(f"sub {spell(kind)} {literal(kind.scalar.bits, kind)}, {zeros}")


@row(ints.Compare, ints.UnsignedCompare)
def compare_ints(out: Writer, op: ints.Compare) -> str:
    predicate = op.predicate if op.predicate in ("eq", "ne") else _sign(op) + op.predicate
    return out.let(f"icmp {predicate} {out.typed(op.lhs)}, {out[op.rhs]}")


@row(floats.Compare)
def compare_floats(out: Writer, op: floats.Compare) -> str:
    return out.let(f"fcmp {'u' if op.predicate == 'ne' else 'o'}{op.predicate} {out.typed(op.lhs)}, {out[op.rhs]}")


class _Integers:
    """Instructions on one integer type. An operand is the text of a value, or a number."""

    def __init__(self, out: Writer, kind: Type) -> None:
        self.out, self.kind, self.bits = out, kind, kind.scalar.bits

    def _text(self, operand: str | int) -> str:
        return operand if isinstance(operand, str) else literal(operand, self.kind)

    def __call__(self, name: str, a: str | int, b: str | int) -> str:
        return self.out.let(f"{name} {spell(self.kind)} {self._text(a)}, {self._text(b)}")

    def select(self, condition: str, a: str | int, b: str | int) -> str:
        kind, mask = spell(self.kind), spell(self.kind.with_scalar(i1))
        return self.out.let(f"select {mask} {condition}, {kind} {self._text(a)}, {kind} {self._text(b)}")

    def intrinsic(self, name: str, *operands: str | int, flag: bool = False) -> str:
        return self.out.intrinsic(name, self.kind, *map(self._text, operands), flag=flag)

    def sign(self, a: str) -> str:
        """-1 if negative, else 0."""
        return self("ashr", a, self.bits - 1)

    def divide(self, a: str, b: str, remainder: bool) -> str:
        """Unsigned, by a divisor that is not 0."""
        if self.kind is not i128:
            return self("urem" if remainder else "udiv", a, b)
        pure = "nounwind willreturn memory(none)"
        quotient = self.out.call("divide_wide", "i128", ("i128", a), ("i128", b), attributes=pure)
        return self("sub", a, self("mul", quotient, b)) if remainder else quotient

    def floor_by_positive(self, a: str, b: str, remainder: bool) -> str:
        """For a negative `a`, `a // b` is `~(~a // b)` and `a % b` is `b + ~(~a % b)`."""
        sign = self.sign(a)
        flipped = self("xor", self.divide(self("xor", a, sign), b, remainder), sign)
        return self("add", flipped, self("and", b, sign)) if remainder else flipped

    def floor_by_any(self, a: str, b: str, remainder: bool) -> str:
        """Divide the magnitudes, then round away from zero if the signs differ."""
        a_size, b_size = self.intrinsic("abs", a, flag=True), self.intrinsic("abs", b, flag=True)
        divisor = self.intrinsic("umax", b_size, 1)
        quotient = self.divide(a_size, divisor, False)
        rest = self("sub", a_size, self("mul", quotient, divisor))
        differ = self.sign(self("xor", a, b))
        rounding = self.select(self("icmp eq", rest, 0), 0, differ)
        if remainder:
            size = self.select(self("icmp eq", rounding, 0), rest, self("sub", b_size, rest))
            return self.select(self("icmp slt", b, 0), self("sub", 0, size), size)
        signed = self("sub", self("xor", quotient, differ), differ)
        return self.select(self("icmp eq", b, 0), 0, self("add", signed, rounding))

    def divide_bytes(self, a: str, b: str) -> str:
        """Unsigned, as `(a + 1) * (65535 // b) >> 16`, in two products that each fit 16 bits."""
        half = _Integers(self.out, self.kind.with_scalar(i16))
        x, y = (self.out.let(f"zext {spell(self.kind)} {each} to {spell(half.kind)}") for each in (a, b))
        factor, following = half.floor_in_floats(literal(-1, half.kind), y, False, True), half("add", x, 1)
        high, low = (half("mul", following, part) for part in (half("lshr", factor, 8), half("and", factor, 255)))
        quotient = half("lshr", half("add", high, half("lshr", low, 8)), 8)
        return self.out.let(f"trunc {spell(half.kind)} {quotient} to {spell(self.kind)}")

    def floor_in_floats(self, a: str, b: str, remainder: bool, unsigned: bool) -> str:
        """Vectors have no integer division. Half an item from a multiple of `b`, rounding cannot change the floor.

        The one division is of `b` alone, so it can leave a loop. A 64-bit operand must be under 2**50, and is
        converted by way of its bits, which takes no recent instruction.
        """
        out, real = self.out, self.kind.with_scalar(f32 if self.bits <= 16 else f64)
        whole, by_zero = real.with_scalar(i32 if self.bits <= 16 else i64), self("icmp eq", b, 0)
        wide, rounder = _Integers(out, whole), 1.5 * 2.0 ** (23 if self.bits <= 16 else 52)
        rounder_bits = out.let(f"bitcast {spell(real)} {literal(rounder, real)} to {spell(whole)}")

        def as_float(x: str) -> str:
            if whole is not self.kind:
                return out.let(f"{'uitofp' if unsigned else 'sitofp'} {spell(self.kind)} {x} to {spell(real)}")
            shifted = out.let(f"bitcast {spell(whole)} {wide('add', x, rounder_bits)} to {spell(real)}")
            return out.let(f"fsub {spell(real)} {shifted}, {literal(rounder, real)}")

        x, y = as_float(a), as_float(b)
        inverse = out.let(f"fdiv {spell(real)} {literal(1, real)}, {y}")
        nudged = out.let(f"fadd {spell(real)} {x}, {out.intrinsic('copysign', real, literal(0.5, real), y)}")
        found = out.intrinsic("floor", real, out.let(f"fmul {spell(real)} {nudged}, {inverse}"))
        if remainder:
            found = out.let(f"fsub {spell(real)} {x}, {out.let(f'fmul {spell(real)} {found}, {y}')}")
        shifted = out.let(f"fadd {spell(real)} {found}, {literal(rounder, real)}")
        result = wide("sub", out.let(f"bitcast {spell(real)} {shifted} to {spell(whole)}"), rounder_bits)
        if whole is not self.kind:
            result = out.let(f"trunc {spell(whole)} {result} to {spell(self.kind)}")
        return self.select(by_zero, 0, result)


@row(ints.Shl, ints.Shr, ints.UnsignedShr)
def shift(out: Writer, op: ints.Shift) -> str:
    do, value, count = _Integers(out, op.result.type), out[op.lhs], out[op.rhs]
    name = "shl" if isinstance(op, ints.Shl) else "ashr" if _sign(op) == "s" else "lshr"
    if op.rhs.constant is not None and 0 <= op.rhs.constant < do.bits:
        return do(name, value, count)
    if name == "ashr":
        return do(name, value, do.intrinsic("umin", count, do.bits - 1))
    return do.select(do("icmp ult", count, do.bits), do(name, value, count), 0)


@row(ints.FloorDiv, ints.Mod, ints.UnsignedDiv, ints.UnsignedMod)
def divide(out: Writer, op: ints.IntBinary) -> str:
    kind, remainder, unsigned = op.result.type, isinstance(op, ints.Mod), _sign(op) == "u"
    do, a, b, known = _Integers(out, kind), out[op.lhs], out[op.rhs], op.rhs.constant
    if known is not None and unsigned:
        known = kind.scalar.unsigned(known)
    by_constant = known is not None and known > 0
    if by_constant and known.bit_count() == 1:
        return do("and", a, known - 1) if remainder else do("lshr" if unsigned else "ashr", a, known.bit_length() - 1)

    def in_integers() -> str:
        if by_constant:
            return do.divide(a, b, remainder) if unsigned else do.floor_by_positive(a, b, remainder)
        if unsigned:
            return do.select(do("icmp eq", b, 0), 0, do.divide(a, do.intrinsic("umax", b, 1), remainder))
        return do.floor_by_any(a, b, remainder)

    if isinstance(kind, VectorType) and do.bits == 64:
        reach = 2**49  # Nearly all integers in arrays are this small.
        both = do("or", *(each if unsigned else do("add", each, reach) for each in (a, b)))
        small = _no_lane(out, do("icmp uge", both, 2 * reach), kind.lanes)
        return out.either(kind, small, partial(do.floor_in_floats, a, b, remainder, unsigned), in_integers)
    if isinstance(kind, VectorType) and do.bits == 8 and unsigned and not (by_constant or remainder):
        return do.divide_bytes(a, b)
    if isinstance(kind, VectorType) and 8 <= do.bits <= 32 and not by_constant:
        return do.floor_in_floats(a, b, remainder, unsigned)
    if by_constant or unsigned or isinstance(kind, VectorType):
        return in_integers()

    def by_sign() -> str:
        positive, general = (partial(way, a, b, remainder) for way in (do.floor_by_positive, do.floor_by_any))
        return out.either(kind, do("icmp sgt", b, 0), positive, general)

    if not remainder:
        return by_sign()
    # An index that wraps round seldom does, and a division takes many times as long as this test.
    return out.either(kind, do("icmp ult", a, do.intrinsic("smax", b, 0)), lambda: a, by_sign)


@row(*CASTS, casts.FloatResize)
def cast(out: Writer, op: casts.Cast) -> str:
    source, target = op.value.type, op.result.type
    name = CASTS.get(type(op)) or ("fpext" if source.scalar.bits < target.scalar.bits else "fptrunc")
    result = out.let(f"{name} {out.typed(op.value)} to {spell(target)}")
    # A number out of range would be poison.
    return out.let(f"freeze {spell(target)} {result}") if isinstance(op, casts.FloatToInt) else result


def _shuffle(out: Writer, kind: str, first: str, second: str, lanes: Iterable[int]) -> str:
    mask = [f"i32 {lane}" for lane in lanes]
    return out.let(f"shufflevector {kind} {first}, {kind} {second}, <{len(mask)} x i32> <{', '.join(mask)}>")


@row(vectors.Pack)
def pack(out: Writer, op: vectors.Pack | vectors.Splat) -> str:
    vector = "poison"
    for lane, value in enumerate(op.operands):
        vector = out.let(f"insertelement {spell(op.result.type)} {vector}, {out.typed(value)}, i32 {lane}")
    return vector


@row(vectors.Splat)
def splat(out: Writer, op: vectors.Splat) -> str:
    return _shuffle(out, spell(op.result.type), pack(out, op), "poison", [0] * vectors.lanes_of(op.result))


@row(vectors.Shuffle)
def shuffle(out: Writer, op: vectors.Shuffle) -> str:
    return _shuffle(out, spell(op.first.type), out[op.first], out[op.second], op.lanes)


@row(vectors.Extract)
def extract(out: Writer, op: vectors.Extract) -> str:
    return out.let(f"extractelement {out.typed(op.vector)}, i32 {op.lane}")


def _no_lane(out: Writer, mask: str, lanes: int) -> str:
    return out.let(f"icmp eq i{lanes} {out.let(f'bitcast <{lanes} x i1> {mask} to i{lanes}')}, 0")


@row(vectors.AnyLane)
def any_lane(out: Writer, op: vectors.AnyLane) -> str:
    return out.let(f"xor i1 {_no_lane(out, out[op.mask], vectors.lanes_of(op.mask))}, true")
