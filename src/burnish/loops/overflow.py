"""Checked arithmetic and indices with no branch: the result, and whether the check fails. For scalars and vectors."""

from __future__ import annotations

from burnish.dialects import checks, ints
from burnish.ir import Op, Value
from burnish.passes.simplifier import Simplifier


def is_cautious(op: Op) -> bool:
    """Whether `wrapped` may report an overflow where there is none."""
    return isinstance(op, checks.CheckedMul) and all(operand.constant is None for operand in op.operands)


def wrapped(build: Simplifier, op: checks.CheckedArithmetic, a: Value, b: Value) -> tuple[Value, Value]:
    def constant(number: int) -> Value:
        return build.constant(number, a.type)

    if not isinstance(op, checks.CheckedMul):
        adds = isinstance(op, checks.CheckedAdd)
        result = build.apply(ints.Add if adds else ints.Sub, a, b)
        if step := op.rhs.constant:  # Then it can only go over one end.
            rises = adds == (step > 0)
            return result, build.compare(
                "gt" if rises else "lt", a, constant(checks.INT64[rises] - (step if adds else -step))
            )
        signs = build.apply(ints.And, build.apply(ints.Xor, a, result), build.apply(ints.Xor, b, result if adds else a))
        return result, build.compare("lt", signs, constant(0))
    result = build.apply(ints.Mul, a, b)
    if is_cautious(op):  # All that is cheap to tell is that a product of two 32-bit ints fits.
        moved = [build.apply(ints.Add, each, constant(2**31)) for each in (a, b)]
        return result, build.make(ints.UnsignedCompare("ge", build.apply(ints.Or, *moved), constant(2**32)))
    factor, other = (op.lhs.constant, b) if op.rhs.constant is None else (op.rhs.constant, a)
    low, high = sorted(min(_toward_zero(end, factor or 1), checks.INT64[1]) for end in checks.INT64)
    return result, build.make(
        ints.UnsignedCompare("gt", build.apply(ints.Sub, other, constant(low)), constant(high - low))
    )


def from_the_end(build: Simplifier, index: Value, extent: Value) -> Value:
    """What `check.index` gives if it passes."""
    is_negative = build.compare("lt", index, build.constant(0, index.type))
    return build.select(is_negative, build.apply(ints.Add, index, extent), index)


def is_outside(build: Simplifier, index: Value, extent: Value) -> Value:
    return build.make(ints.UnsignedCompare("ge", index, extent))


def _toward_zero(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)
