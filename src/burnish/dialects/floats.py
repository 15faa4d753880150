"""IEEE 754 arithmetic, on scalars or lane by lane. Each op rounds once, to nearest, and none may be reassociated."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from burnish.dialects.ints import PREDICATES, Comparison, SameType
from burnish.ir import FloatType, Value, attribute, operand, operands
from burnish.ir.interfaces import Constants


def rounded(number: float, kind: FloatType) -> float:
    """The nearest value of a float type, as a Python float."""
    if kind.bits == 64:
        return float(number)
    with np.errstate(all="ignore"):
        return float(np.float32(number))


class FloatOp(SameType):
    evaluate: ClassVar[Callable[..., Any] | None] = None

    def fold(self, constants: Constants) -> Any:
        evaluate = type(self).evaluate
        if evaluate is None or None in constants:
            return None
        kind = np.float64 if self.result.type.scalar.bits == 64 else np.float32
        with np.errstate(all="ignore"):
            return float(evaluate(*map(kind, constants)))


class FloatUnary(FloatOp):
    value = operand(FloatType)


class FloatBinary(FloatOp):
    lhs = operand(FloatType)
    rhs = operand(FloatType)


class Add(FloatBinary, name="float.add"):
    evaluate, commutative = operator.add, True


class Sub(FloatBinary, name="float.sub"):
    evaluate = operator.sub


class Mul(FloatBinary, name="float.mul"):
    evaluate, commutative = operator.mul, True

    def fold(self, constants: Constants) -> Any:
        if None in constants and 1.0 in constants:
            return self.operands[1 - constants.index(1.0)]
        return super().fold(constants)


class Div(FloatBinary, name="float.div"):
    evaluate, cost = operator.truediv, 5


class CopySign(FloatBinary, name="float.copysign"):
    evaluate = np.copysign


class Neg(FloatUnary, name="float.neg"):
    evaluate = operator.neg


class Abs(FloatUnary, name="float.abs"):
    evaluate = abs


class Sqrt(FloatUnary, name="float.sqrt"):
    evaluate, cost = np.sqrt, 9


class Floor(FloatUnary, name="float.floor"):
    evaluate = np.floor


class Ceil(FloatUnary, name="float.ceil"):
    evaluate = np.ceil


class Trunc(FloatUnary, name="float.trunc"):
    evaluate = np.trunc


class Rint(FloatUnary, name="float.rint"):
    """The nearest whole number, with ties to even."""

    evaluate = np.rint


class FusedMulAdd(FloatOp, name="float.fma"):
    """`a * b + c` with one rounding. Legal only on a target that has it."""

    a = operand(FloatType)
    b = operand(FloatType)
    c = operand(FloatType)


class Elementary(FloatOp, name="float.elementary"):
    """A function of `burnish.library.elementary`, such as exp. It stays one op until loops are vectorized."""

    function = attribute(str)
    arguments = operands(FloatType)
    cost = 25


class Compare(Comparison, name="float.cmp"):
    """False if either operand is NaN, except that `ne` is then true."""

    lhs = operand(FloatType)
    rhs = operand(FloatType)

    def fold(self, constants: Constants) -> Any:
        if None not in constants:
            return int(PREDICATES[self.predicate](*constants))
        return 0 if self.predicate == "lt" and constants[1] == 0 and _is_never_negative(self.lhs) else None


def _is_never_negative(value: Value, depth: int = 8) -> bool:
    """Whether it is NaN, a zero or more, as a sum of squares is. That spares `math.sqrt` its check."""
    op = value.op
    if value.constant is not None:
        return bool(value.constant >= 0)
    if isinstance(op, Abs) or (isinstance(op, Mul) and op.lhs is op.rhs):
        return True
    if isinstance(op, Elementary):
        return op.function in ("exp", "exp2", "hypot", "cosh")
    if depth and isinstance(op, Add | Mul | Sqrt):
        return all(_is_never_negative(operand, depth - 1) for operand in op.operands)
    return False
