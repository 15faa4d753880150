"""`simplify`: the ops' own folds, and identities of wrapping integer arithmetic, as rules.

The compiler does not run it: it builds its IR through `Simplifier`, and leaves strength reduction to the backend.
"""

from __future__ import annotations

from burnish.dialects import ints
from burnish.ir import Builder, Op, Value
from burnish.ir.interfaces import Folds, folded
from burnish.passes.rules import rule, rule_pass


def _exponent(value: Value) -> int | None:
    """k, if this is the constant 2**k."""
    number = value.constant
    return number.bit_length() - 1 if number is not None and number > 0 and number.bit_count() == 1 else None


@rule(Folds)
def fold(op: Folds, build: Builder) -> Value | None:
    """An op is what it says that it folds to."""
    result = folded(op)
    return result if result is None or isinstance(result, Value) else build.constant(result, op.result.type)


@rule(ints.FloorDiv)
def floordiv_to_shift(op: ints.FloorDiv, build: Builder) -> Op | None:
    """x // 2**k becomes x >> k. Both round down, so a negative x is safe."""
    if (count := _exponent(op.rhs)) is None:
        return None
    return (ints.UnsignedShr if op.unsigned else ints.Shr)(op.lhs, build.constant(count, op.result.type))


@rule(ints.Mod)
def mod_to_mask(op: ints.Mod, build: Builder) -> Op | None:
    """x % 2**k becomes x & (2**k - 1). The remainder has the divisor's sign, so a negative x is safe."""
    if _exponent(op.rhs) is None:
        return None
    return ints.And(op.lhs, build.constant(op.rhs.constant - 1, op.result.type))


@rule(ints.Sub, ints.Xor)
def cancel_self(op: ints.IntBinary, build: Builder) -> Value | None:
    """x - x and x ^ x are 0."""
    return build.constant(0, op.result.type) if op.lhs is op.rhs else None


@rule(ints.Add, ints.Mul, ints.And, ints.Or, ints.Xor)
def gather_constants(op: ints.IntBinary, build: Builder) -> Op | None:
    """(x + a) + b becomes x + (a + b), and so on. These ops are associative, as long as they may wrap."""
    inner, kind = op.lhs.op, op.result.type
    if op.rhs.constant is None or type(inner) is not type(op) or isinstance(inner, ints.ExactAdd | ints.ExactMul):
        return None
    value, number = inner.operands[0], inner.operands[1].constant
    if number is None:
        return None
    return type(op)(value, build.constant(kind.scalar.wrap(type(op).evaluate(number, op.rhs.constant)), kind))


simplify = rule_pass(
    "simplify",
    [fold, floordiv_to_shift, mod_to_mask, cancel_self, gather_constants],
    "Fold constants, and apply identities of integer arithmetic.",
)
