"""Rows for the ops that only compute: integers, floats, casts and vectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from burnish.backends.c import formulas, text
from burnish.backends.c.formulas import formula
from burnish.backends.c.parts import (
    Held,
    Part,
    bits_of,
    converted,
    default_holding,
    gathered,
    holding,
    locate,
    packed,
    splat,
)
from burnish.backends.c.text import bracketed, call
from burnish.backends.c.writer import Writer, row
from burnish.dialects import casts, core, floats, ints, vectors
from burnish.ir import IntType, Op, Type, Value, VectorType, i1, i8, i32

OPERATORS: dict[type[Op], str] = {
    ints.Add: "+", ints.Sub: "-", ints.Mul: "*", ints.ExactAdd: "+", ints.ExactSub: "-", ints.ExactMul: "*",
    ints.And: "&", ints.Or: "|", ints.Xor: "^", floats.Add: "+", floats.Sub: "-", floats.Mul: "*", floats.Div: "/",
}  # fmt: skip
FORMULAS: dict[type[Op], str] = {
    ints.Min: "min", ints.Max: "max", ints.UnsignedMin: "umin", ints.UnsignedMax: "umax", ints.Popcount: "popcount",
    ints.BitLength: "bit_length", floats.CopySign: "copysign", floats.Abs: "fabs", floats.Sqrt: "sqrt",
    floats.Floor: "floor", floats.Ceil: "ceil", floats.Trunc: "trunc", floats.Rint: "rint", floats.FusedMulAdd: "fma",
}  # fmt: skip
SHIFTS: dict[type[Op], str] = {ints.Shl: "shl", ints.Shr: "shr", ints.UnsignedShr: "ushr"}
DIVISIONS: dict[type[Op], str] = {
    ints.FloorDiv: "floordiv", ints.Mod: "mod", ints.UnsignedDiv: "udiv", ints.UnsignedMod: "umod"
}  # fmt: skip
PREDICATES = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

# It takes the element type, the lanes of a part (0 for a scalar) and the operands there.
Rule = Callable[..., str]


def shape_for(out: Writer, values: Sequence[Value]) -> Held:
    """The parts in which to work on values of one type. Masks keep the width of the first that has one."""
    kind = values[0].type
    if not isinstance(kind, VectorType):
        return Held(kind, [Part("", 0)])
    known = [out.held[value] for value in values if value in out.held]
    return holding(out.unit, (known[0] if known else out.get(values[0])).element, kind.lanes)


def _each(element: Type, rule: Rule, operands: Sequence[Held]) -> Held:
    columns = zip(*(operand.parts for operand in operands))
    return Held(
        element,
        [Part(rule(element, a.lanes, *(bracketed(x.text) for x in (a, *rest))), a.lanes) for a, *rest in columns],
    )


def _as_numbers(out: Writer, values: Sequence[Value]) -> list[Held]:
    """An `i1` becomes a wider integer that is 0 or 1."""
    shape = shape_for(out, values)
    operands = [out.get(value, shape) for value in values]
    if values[0].type.scalar is not i1:
        return operands
    return [
        _each(shape.element if shape.lanes else i8, lambda _, n, a: f"{a} & 1" if n else f"(uint8_t){a}", [each])
        for each in operands
    ]


def _low_bit(held: Held) -> Held:
    return _each(held.element if held.lanes else i1, lambda _, n, a: f"-({a} & 1)" if n else f"({a} & 1) != 0", [held])


def lanewise(out: Writer, op: Op, rule: Rule) -> Held:
    operands = _as_numbers(out, op.operands)
    result = _each(operands[0].element, rule, operands)
    return _low_bit(result) if op.result.type.scalar is i1 else result


def _narrowed(out: Writer, element: Type, lanes: int, expression: str) -> str:
    """C works on narrow scalars as `int`s."""
    return expression if lanes or bits_of(element) >= 32 else f"({out.unit.type(element)})({expression})"


@row(*OPERATORS)
def operator(out: Writer, op: Op) -> Held | str:
    symbol, (left, right) = OPERATORS[type(op)], op.operands
    if op.result.type is i1 and symbol == "^" and right.constant == 1:
        return f"!{out[left]}"
    if op.result.type is i1 and symbol in "&|" and re.search(r"\w\(", out[right]):  # Clang warns of a call after `&`.
        return f"{out[left]} {symbol} (int){out[right]}"
    if op.result.type.scalar is i1 and symbol in "&|^":
        shape = shape_for(out, op.operands)
        return _each(shape.element, lambda _, n, a, b: f"{a} {symbol} {b}", [out.get(x, shape) for x in op.operands])

    def rule(element: Type, lanes: int, a: str, b: str) -> str:
        if symbol == "+" and isinstance(element, IntType) and not lanes and b.startswith("(-") and right.constant:
            return f"{a} - {b[2:-1]}"
        if symbol == "*" and isinstance(element, IntType) and right.constant == -1:
            return _narrowed(out, element, lanes, f"-{a}")
        widened = f"1u * {a}" if symbol == "*" and not lanes and bits_of(element) == 16 else a
        return _narrowed(out, element, lanes, f"{widened} {symbol} {b}")

    return lanewise(out, op, rule)


@row(floats.Neg)
def negate(out: Writer, op: floats.Neg) -> Held:
    return lanewise(out, op, lambda element, lanes, a: f"-{a}")


def _by_formula(out: Writer, op: Op, name: str) -> Held:
    return lanewise(out, op, lambda element, lanes, *operands: call(formula(out.unit, name, element, lanes), *operands))


@row(*FORMULAS)
def by_formula(out: Writer, op: Op) -> Held:
    return _by_formula(out, op, FORMULAS[type(op)])


def _shifted(out: Writer, name: str, element: Type, lanes: int, a: str, count: int) -> str:
    if name == "shr":
        return f"({out.unit.type(element, lanes)})(({out.unit.type(element, lanes, True)}){a} >> {count})"
    return _narrowed(out, element, lanes, f"{a} {'<<' if name == 'shl' else '>>'} {count}")


@row(*SHIFTS)
def shift(out: Writer, op: ints.Shift) -> Held:
    name, count = SHIFTS[type(op)], op.rhs.constant
    if count is None or not 0 <= count < op.result.type.scalar.bits:
        return _by_formula(out, op, name)
    return lanewise(out, op, lambda element, lanes, a, _: _shifted(out, name, element, lanes, a, count))


@row(*DIVISIONS)
def divide(out: Writer, op: ints.Division) -> Held:
    divisor, remainder = op.rhs.constant, isinstance(op, ints.Mod)
    if divisor is None or divisor <= 0 or divisor.bit_count() > 1:
        return _by_formula(out, op, DIVISIONS[type(op)])

    def rule(element: Type, lanes: int, a: str, _: str) -> str:
        if remainder:
            return _narrowed(out, element, lanes, f"{a} & {text.literal(divisor - 1, element)}")
        return _shifted(out, "ushr" if op.unsigned else "shr", element, lanes, a, divisor.bit_length() - 1)

    return lanewise(out, op, rule)


@row(ints.Compare, ints.UnsignedCompare, floats.Compare)
def compare(out: Writer, op: ints.Comparison) -> Held | str:
    symbol, kind, unit = PREDICATES[op.predicate], op.operands[0].type, out.unit
    signed = type(op) is ints.Compare and kind.scalar is not i1 and op.predicate not in ("eq", "ne")
    if not isinstance(kind, VectorType):
        return f" {symbol} ".join(out.signed(value) if signed else out[value] for value in op.operands)
    operands = _as_numbers(out, op.operands)

    def rule(element: Type, lanes: int, *sides: str) -> str:
        cast = f"({unit.type(element, lanes, True)})" if signed else ""
        return f"({unit.type(element, lanes)})({f' {symbol} '.join(cast + side for side in sides)})"

    return _each(IntType(bits_of(operands[0].element)), rule, operands)


@row(core.Select)
def select(out: Writer, op: core.Select) -> Held:
    shape = shape_for(out, op.operands[1:])
    options = [out.get(value, shape) for value in op.operands[1:]]
    if not op.lanewise:
        return _each(shape.element, lambda _, lanes, a, b: f"{out[op.condition]} ? {a} : {b}", options)
    test = op.condition.op
    if isinstance(test, floats.Compare) and test.predicate in ("lt", "gt") and {*test.operands} == {*op.operands[1:]}:
        name = "lesser" if (test.predicate == "lt") == (test.lhs is op.if_true) else "greater"
        return _each(shape.element, lambda *it: call(formula(out.unit, name, *it[:2]), *it[2:]), options)
    mask = out.get(op.condition, shape._replace(element=IntType(bits_of(shape.element))))
    return _each(shape.element, lambda *it: call(formula(out.unit, "select", *it[:2]), *it[2:]), [mask, *options])


@row(casts.SignExtend, casts.ZeroExtend, casts.Truncate, casts.IntToFloat, casts.UnsignedToFloat, casts.FloatResize)
def convert(out: Writer, op: casts.Cast) -> Held | str:
    target, signed = op.result.type.scalar, isinstance(op, casts.SignExtend | casts.IntToFloat)
    if target is i1:
        return _low_bit(_as_numbers(out, op.operands)[0])
    if not isinstance(op.value.type, VectorType):
        return f"({out.unit.type(target)}){out.signed(op.value) if signed else out[op.value]}"
    held = out.get(op.value)
    if op.value.type.scalar is i1:
        if isinstance(target, IntType):  # A lane that is all ones is -1.
            return _each(target, lambda _, n, a: f"-{a}", [converted(out.unit, held, target, True)])
        mask, one = converted(out.unit, held, IntType(bits_of(target)), True), out.unit.type(target)
        ones = splat(out.unit, f"({one})1", mask._replace(element=target))
        unit, bits = out.unit, mask.element
        return _each(
            target, lambda _, n, a, b: f"({unit.type(target, n)})({a} & ({unit.type(bits, n)}){b})", [mask, ones]
        )
    return converted(out.unit, held, target, signed)


@row(casts.FloatToInt, casts.FloatToUnsigned)
def truncate(out: Writer, op: casts.FloatToInt) -> Held:
    """A narrow integer is made from one of 32 bits, as the processor does."""
    source, target, unit = op.value.type.scalar, op.result.type.scalar, out.unit
    wide = i32 if target.bits < 32 else target
    signed = wide is not target or not isinstance(op, casts.FloatToUnsigned)
    lanes = isinstance(op.value.type, VectorType) and op.value.type.lanes
    given = out.get(op.value, holding(unit, source, lanes, wide.bits) if lanes else None)
    made = _each(wide, lambda _, n, a: call(formulas.truncation(unit, source, wide, n, signed), a), [given])
    if target is i1:
        return _low_bit(made)
    if lanes or wide is target:
        return converted(unit, made, target, True)
    return _each(target, lambda _, n, a: f"({unit.type(target)}){a}", [made])


@row(casts.Bitcast)
def bitcast(out: Writer, op: casts.Bitcast) -> Held:
    held, target, unit = out.get(op.value), op.result.type.scalar, out.unit
    if target is op.value.type.scalar:
        return held
    if held.lanes:
        return _each(target, lambda _, lanes, a: f"({unit.type(target, lanes)}){a}", [held])
    return _each(target, lambda _, lanes, a: call(formulas.bitcast(unit, held.element, target), a), [held])


@row(vectors.Splat, vectors.Pack)
def pack(out: Writer, op: vectors.Splat | vectors.Pack) -> Held:
    shape = default_holding(out.unit, op.result.type)
    scalars = [f"({out.unit.type(shape.element)})-{out[x]}" if x.type is i1 else out[x] for x in op.operands]
    if isinstance(op, vectors.Splat):
        return splat(out.unit, scalars[0], shape)
    parts = []
    for _, lanes in shape.parts:
        parts.append(Part(packed(out.unit.type(shape.element, lanes), scalars[:lanes]), lanes))
        del scalars[:lanes]
    return Held(shape.element, parts)


@row(vectors.Shuffle)
def shuffle(out: Writer, op: vectors.Shuffle) -> Held:
    shape = shape_for(out, op.operands)
    both = Held(shape.element, [part for value in op.operands for part in out.get(value, shape).parts])
    return gathered(out.unit, both, op.lanes, holding(out.unit, shape.element, len(op.lanes)))


@row(vectors.Extract)
def extract(out: Writer, op: vectors.Extract) -> str:
    held = out.get(op.vector)
    number, at = locate(held, op.lane)
    return f"{held.parts[number].text}[{at}]{' != 0' * (op.result.type is i1)}"


@row(vectors.AnyLane)
def any_lane(out: Writer, op: vectors.AnyLane) -> str:
    held = out.get(op.mask)
    if not held.lanes:
        return held.parts[0].text
    sizes = dict.fromkeys(part.lanes for part in held.parts)
    merged = {lanes: " | ".join(part.text for part in held.parts if part.lanes == lanes) for lanes in sizes}
    return " || ".join(call(formulas.any_lane(out.unit, held.element, n), parts) for n, parts in merged.items())
