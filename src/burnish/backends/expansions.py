"""Lowered ops in terms of simpler ones, for a backend whose machine has no instruction for them.

An expansion takes a builder and an op, and gives the op's results. A backend chooses which to use, and hands that
choice to `expand`. What an expansion builds is offered for expansion in its turn.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from burnish.dialects import casts, checks, floats, flow, ints, vectors
from burnish.dialects.checks import INT64
from burnish.dialects.core import Select
from burnish.ir import Block, FunctionDefinition, Op, Rewriter, Type, Value, VectorType, f64, i1, i64, operand
from burnish.ir.builder import SomeOp
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import Folds, HasEffects, folded

Operand = Value | float

_WRAPPING: dict[type[Op], type[Op]] = {
    checks.CheckedAdd: ints.Add,
    checks.CheckedSub: ints.Sub,
    checks.CheckedMul: ints.Mul,
}


class Quotient(HasEffects, Evaluates, Op, name="division.quotient"):
    """Unsigned, by a divisor that is not 0. So it is not pure, and stays under the test that makes sure of that."""

    lhs = operand()
    rhs = operand()

    def evaluator(self) -> Evaluator:
        return ints.wrapping(ints.UnsignedDiv, self.result.type.scalar)


class Formula(Rewriter):
    """Builds before an op, folding as it goes. A number among the operands takes the type of the first value."""

    def __init__(self, at: Op, made: list[Op] | None = None) -> None:
        super().__init__(at)
        self.made = [] if made is None else made

    def insert(self, op: SomeOp) -> SomeOp:
        self.made.append(op)
        return super().insert(op)

    def value(self, op: Op) -> Value:
        if not isinstance(op, Folds) or (known := folded(op)) is None:
            return super().value(op)
        op.erase()
        return known if isinstance(known, Value) else self.number(known, op.result.type)

    def number(self, number: Any, kind: Type) -> Value:
        return self.constant(number if isinstance(number, float) else kind.scalar.wrap(number), kind)

    def _values(self, *operands: Operand) -> list[Value]:
        kind = next(each.type for each in operands if isinstance(each, Value))
        return [each if isinstance(each, Value) else self.number(each, kind) for each in operands]

    def __call__(self, kind: type[Op], *operands: Operand) -> Value:
        values = self._values(*operands)
        return self.value(kind.create(values, [values[0].type]))

    def compare(self, predicate: str, a: Operand, b: Operand, kind: type[Op] = ints.Compare) -> Value:
        return self.value(kind(predicate, *self._values(a, b)))

    def unsigned(self, predicate: str, a: Operand, b: Operand) -> Value:
        return self.compare(predicate, a, b, ints.UnsignedCompare)

    def select(self, condition: Value, a: Operand, b: Operand) -> Value:
        return self.value(Select(condition, *self._values(a, b)))

    def cast(self, kind: type[Op], value: Value, scalar: Type) -> Value:
        wanted = value.type.with_scalar(scalar)
        return value if wanted is value.type else self.value(kind.create([value], [wanted]))

    def either(
        self, condition: Value, if_true: Callable[[], Sequence[Value]], if_false: Callable[[], Sequence[Value]]
    ) -> Sequence[Value]:
        if condition.constant is not None:
            return if_true() if condition.constant else if_false()
        place, blocks = (self.block, self.before), [Block(), Block()]
        for block, arm in zip(blocks, (if_true, if_false)):
            self.at_end(block)
            self.insert(flow.Yield(arm()))
        self.block, self.before = place
        branch = self.insert(flow.If(condition, types=[each.type for each in blocks[0].terminator.operands]))
        for region, block in zip(branch.regions, blocks):
            region.append(block)
        return branch.results


Expansion = Callable[[Formula, Any], Value | Sequence[Value]]


def expand(function: FunctionDefinition, choose: Callable[[Op], Expansion | None]) -> None:
    pending = function.walk()
    for op in pending:  # It grows on the way.
        if expansion := choose(op):
            results = expansion(Formula(op, pending), op)
            op.replace_with([results] if isinstance(results, Value) else results)


def nothing(build: Formula, op: Op) -> Sequence[Value]:
    return ()


def lane_by_lane(build: Formula, op: Op) -> Value:
    kind = op.result.type
    assert isinstance(kind, VectorType)

    def lane(value: Value, number: int) -> Value:
        return build.value(vectors.Extract(value, number)) if isinstance(value.type, VectorType) else value

    operands = [[lane(value, number) for value in op.operands] for number in range(kind.lanes)]
    return build.value(vectors.Pack([build.value(op.create(each, [kind.element], op.attrs)) for each in operands]))


def widened(scalar: Type) -> Expansion:
    """The same op on integers of a wider type, to which the operands are extended with zeros."""

    def expansion(build: Formula, op: Op) -> Value:
        operands = [build.cast(casts.ZeroExtend, value, scalar) for value in op.operands]
        if isinstance(op, ints.Compare):
            return build.compare(op.predicate, operands[0], operands[1])
        return build.cast(casts.Truncate, build(type(op), *operands), op.result.type.scalar)

    return expansion


def extreme(build: Formula, op: ints.Min | ints.Max) -> Value:
    compare = build.unsigned if op.unsigned else build.compare
    return build.select(compare("lt" if isinstance(op, ints.Min) else "gt", op.lhs, op.rhs), op.lhs, op.rhs)


def signed_comparison(build: Formula, op: ints.UnsignedCompare) -> Value:
    top = 1 << (op.lhs.type.scalar.bits - 1)
    return build.compare(op.predicate, build(ints.Xor, op.lhs, top), build(ints.Xor, op.rhs, top))


def _divisor(op: ints.Division) -> int | None:
    known: int | None = op.rhs.constant
    return op.result.type.scalar.unsigned(known) if known is not None and op.unsigned else known


def is_by_power_of_two(op: ints.Division) -> bool:
    known = _divisor(op)
    return known is not None and known > 0 and known.bit_count() == 1


def _is_positive(value: Value) -> bool:
    bounds = value.op.operands if value.op and type(value.op) is ints.Max else [value]
    return any(each.constant is not None and each.constant > 0 for each in bounds)


def division(build: Formula, op: ints.Division) -> Value:
    """In terms of `division.quotient`. For a negative `a` and a positive `b`, `a // b` is `~(~a // b)`."""
    a, b, known, bits = op.lhs, op.rhs, _divisor(op), op.result.type.scalar.bits
    if known is not None and is_by_power_of_two(op):
        shift = ints.UnsignedShr if op.unsigned else ints.Shr
        return build(ints.And, a, known - 1) if isinstance(op, ints.Mod) else build(shift, a, known.bit_length() - 1)

    def divided() -> Sequence[Value]:
        if op.unsigned:
            quotient = build(Quotient, a, b)
        elif _is_positive(b):
            sign = build(ints.Shr, a, bits - 1)
            quotient = build(ints.Xor, build(Quotient, build(ints.Xor, a, sign), b), sign)
        else:  # A negative divisor is negated along with `a`, whose least value then counts as positive.
            flips = build.compare("lt", b, 0)
            top, bottom = (build.select(flips, build(ints.Sub, 0, each), each) for each in (a, b))
            is_negative = build.select(flips, build.compare("gt", a, 0), build.compare("lt", a, 0))
            sign = build(ints.Sub, 0, build.cast(casts.ZeroExtend, is_negative, a.type))
            quotient = build(ints.Xor, build(Quotient, build(ints.Xor, top, sign), bottom), sign)
        return [build(ints.Sub, a, build(ints.Mul, quotient, b)) if isinstance(op, ints.Mod) else quotient]

    def total() -> Sequence[Value]:
        if _is_positive(b):
            return divided()
        return build.either(build.compare("ne", b, 0), divided, lambda: [build.number(0, a.type)])

    if known is None and isinstance(op, ints.Mod):  # An index that may wrap round seldom does.
        limit = b if op.unsigned else build(ints.Max, b, 0)
        return build.either(build.unsigned("lt", a, limit), lambda: [a], total)[0]
    return total()[0]


def wrap_index(build: Formula, op: checks.WrapIndex) -> Value:
    index, extent = op.operands

    def checked(position: Value) -> Sequence[Value]:
        build.insert(checks.Check(build.unsigned("lt", position, extent), op.operands, op.error, op.message))
        return [position]

    if index.constant is not None:
        return checked(index if index.constant >= 0 else build(ints.Add, index, extent))[0]
    return checked(build.select(build.compare("lt", index, 0), build(ints.Add, index, extent), index))[0]


def checked_arithmetic(build: Formula, op: checks.CheckedArithmetic) -> Value:
    a, b = op.operands
    if a.constant is not None and not isinstance(op, checks.CheckedSub):
        a, b = b, a
    result, known = build(_WRAPPING[type(op)], a, b), b.constant

    def require(ok: Value) -> Sequence[Value]:
        if ok.constant != 1:
            build.insert(checks.Check(ok, (), op.error, ""))
        return ()

    def is_exact() -> Value:
        return build.either(
            build.compare("eq", b, -1),
            lambda: [build.compare("ne", a, INT64[0])],
            lambda: [
                build.compare("eq", build(ints.FloorDiv, result, b), build.select(build.compare("ne", b, 0), a, 0))
            ],
        )[0]

    if not isinstance(op, checks.CheckedMul):
        adds = isinstance(op, checks.CheckedAdd)
        if known is None:
            require(build.compare("eq", build.compare("lt" if adds else "gt", result, a), build.compare("lt", b, 0)))
        elif known:
            require(build.compare("gt" if adds == (known > 0) else "lt", result, a))
    elif known is None:
        halves = build(ints.Or, build(ints.Add, a, 2**31), build(ints.Add, b, 2**31))
        build.either(build.unsigned("lt", halves, 2**32), tuple, lambda: require(is_exact()))
    elif known:
        ends = [abs(end) // abs(known) * (1 if (end < 0) == (known < 0) else -1) for end in INT64]
        low, high = min(ends), min(max(ends), INT64[1])
        require(build.unsigned("le", build(ints.Sub, a, low), high - low))
    return result


def wide_from_float(build: Formula, op: casts.FloatToInt) -> Value:
    """An `i128`, from the two halves of the magnitude. Both are exact."""
    number = build.cast(casts.FloatResize, op.value, f64)
    size = build(floats.Abs, number)
    upper = build(floats.Trunc, build(floats.Mul, size, 2.0**-64))
    lower = build(floats.Sub, size, build(floats.Mul, upper, 2.0**64))
    high, low = (
        build.cast(casts.ZeroExtend, build.cast(casts.FloatToUnsigned, half, i64), op.result.type)
        for half in (upper, lower)
    )
    whole = build(ints.Or, build(ints.Shl, high, 64), low)
    return build.select(build.compare("lt", number, 0.0, floats.Compare), build(ints.Sub, 0, whole), whole)


def lowest_bit(build: Formula, op: casts.Truncate) -> Value:
    assert op.result.type.scalar is i1
    return build.compare("ne", build(ints.And, op.value, 1), 0)
