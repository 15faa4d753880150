"""Rows for the ops that only compute: constants, integers, floats, casts and vectors."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.backends.native import machine
from burnish.backends.native.writer import WITHOUT_EFFECT, Writer, literal, row, spell
from burnish.dialects import casts, core, floats, ints, vectors
from burnish.ir import Op, Type, i1, i32, i64, i128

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

FEW_CARRIED = 16  # A loop that carries more has work to do while it waits.
_X86_CONDITIONS = {"smin": "g", "smax": "l", "umin": "a", "umax": "b"}


@row(core.Const)
def constant(out: Writer, op: core.Const) -> str:
    return literal(op.value, op.result.type)


@row(core.Undefined)
def undefined(out: Writer, op: core.Undefined) -> str:
    """Zero, since LLVM's `undef` must not reach a branch or a divisor, even where that makes no difference."""
    return "zeroinitializer"


@row(core.Select)
def select(out: Writer, op: core.Select) -> str:
    """Without the mark, LLVM turns it into a branch if it is on a loop's critical path, and bets on the guess."""
    loop = out.loop
    if loop and op.condition.type is i1 and len(loop.results) <= FEW_CARRIED and op.result in loop.following:
        from burnish.backends.native.latency import is_better_guessed

        if is_better_guessed(op, loop):
            return out.branch_on(out[op.condition], [(op.result.type, out[op.if_true], out[op.if_false])])[0]
    return out.let(f"select {', '.join(map(out.typed, op.operands))}, !unpredictable !{{}}")


@row(*INSTRUCTIONS)
def instruction(out: Writer, op: Op) -> str:
    operands = ", ".join([out.names[value] for value in op.operands])
    return out.let(f"{INSTRUCTIONS[type(op)]} {spell(op.results[0].type)} {operands}")


@row(*INTRINSICS)
def intrinsic(out: Writer, op: Op) -> str:
    return out.intrinsic(INTRINSICS[type(op)], op.result.type, *[out[value] for value in op.operands])


def signedness(op: ints.IntBinary | ints.Compare) -> str:
    """The letter with which LLVM says how to read the operands. It would take an `i1` of 1 for -1."""
    return "u" if op.unsigned or op.lhs.type.scalar is i1 else "s"


@row(ints.Min, ints.Max, ints.UnsignedMin, ints.UnsignedMax)
def extreme(out: Writer, op: ints.IntBinary) -> str:
    name = signedness(op) + ("min" if isinstance(op, ints.Min) else "max")
    if op.result.type in (i32, i64) and machine.is_x86() and _is_choice_in_loop(out, op):
        # LLVM would guess the outcome with a branch, and apply a constant last, which lengthens a recurrence.
        move = f"cmp $2, $0\\0Acmov{_X86_CONDITIONS[name]} $2, $0"
        operands = f"{out.typed(op.lhs)}, {out.typed(op.rhs)}"
        return out.let(f'call {op.result.type} asm "{move}", "=r,0,r,~{{flags}}"({operands}) {WITHOUT_EFFECT}')
    return out.intrinsic(name, op.result.type, out[op.lhs], out[op.rhs])


def _is_choice_in_loop(out: Writer, op: Op) -> bool:
    """Whether it picks among data in an innermost loop. A running extreme seldom changes, so a guess suits that."""
    if out.loop is None or not out.is_innermost(out.loop):
        return False
    running = [value for value in op.operands if value.block is out.loop.body]
    return op.result not in out.loop.following or not running


@row(ints.BitLength)
def bit_length(out: Writer, op: ints.BitLength) -> str:
    kind = op.result.type
    zeros = out.intrinsic("ctlz", kind, out[op.value], flag=True)
    return out.let(f"sub {spell(kind)} {literal(kind.scalar.bits, kind)}, {zeros}")


@row(ints.Compare, ints.UnsignedCompare)
def compare_ints(out: Writer, op: ints.Compare) -> str:
    predicate = op.predicate if op.predicate in ("eq", "ne") else signedness(op) + op.predicate
    return out.let(f"icmp {predicate} {out.typed(op.lhs)}, {out[op.rhs]}")


@row(floats.Compare)
def compare_floats(out: Writer, op: floats.Compare) -> str:
    return out.let(f"fcmp {'u' if op.predicate == 'ne' else 'o'}{op.predicate} {out.typed(op.lhs)}, {out[op.rhs]}")


class Integers:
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


@row(ints.Shl, ints.Shr, ints.UnsignedShr)
def shift(out: Writer, op: ints.Shift) -> str:
    do, value, count = Integers(out, op.result.type), out[op.lhs], out[op.rhs]
    name = "shl" if isinstance(op, ints.Shl) else "ashr" if signedness(op) == "s" else "lshr"
    if op.rhs.constant is not None and 0 <= op.rhs.constant < do.bits:
        return do(name, value, count)
    if op.rhs.constant is None and out.loop and not out.loop.defines(op.rhs):
        with out.where_defined(op.rhs):  # A light loop does not get LLVM's own code motion.
            most, kept = do.intrinsic("umin", count, do.bits - 1), do.select(do("icmp ult", count, do.bits), -1, 0)
        return do(name, value, most) if name == "ashr" else do("and", do(name, value, most), kept)
    if name == "ashr":
        return do(name, value, do.intrinsic("umin", count, do.bits - 1))
    return do.select(do("icmp ult", count, do.bits), do(name, value, count), 0)


@row(ints.FloorDiv, ints.Mod, ints.UnsignedDiv, ints.UnsignedMod)
def divide(out: Writer, op: ints.Division) -> str:
    known, unsigned = op.rhs.constant, signedness(op) == "u"
    if known is not None and unsigned:
        known = op.result.type.scalar.unsigned(known)
    if known is None or known <= 0 or known.bit_count() != 1:
        from burnish.backends.native import division

        return division.divide(out, op, known)
    do, a = Integers(out, op.result.type), out[op.lhs]
    if isinstance(op, ints.Mod):
        return do("and", a, known - 1)
    return do("lshr" if unsigned else "ashr", a, known.bit_length() - 1)


@row(*CASTS, casts.FloatResize)
def cast(out: Writer, op: casts.Cast) -> str:
    source, target = op.value.type, op.result.type
    name = CASTS.get(type(op)) or ("fpext" if source.scalar.bits < target.scalar.bits else "fptrunc")
    if target is i128 and name in ("sext", "zext"):
        word = out[op.value] if source is i64 else out.let(f"{name} {out.typed(op.value)} to i64")
        return out.widened(word, name)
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


def no_lane(out: Writer, mask: str, lanes: int) -> str:
    return out.let(f"icmp eq i{lanes} {out.let(f'bitcast <{lanes} x i1> {mask} to i{lanes}')}, 0")


@row(vectors.AnyLane)
def any_lane(out: Writer, op: vectors.AnyLane) -> str:
    return out.let(f"xor i1 {no_lane(out, out[op.mask], vectors.lanes_of(op.mask))}, true")
