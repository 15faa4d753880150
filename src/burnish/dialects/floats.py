"""IEEE 754 arithmetic, on scalars or lane by lane. Each op rounds once, to nearest, and none may be reassociated."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from ctypes import c_float
from functools import partial
from typing import Any, ClassVar

import numpy as np

from burnish.dialects.core import Select
from burnish.dialects.ints import Comparison, SameType
from burnish.ir import FloatType, InvalidIR, Value, attribute, operand, operands
from burnish.ir.evaluation import Evaluator
from burnish.ir.interfaces import Carries, Constants


def rounded(number: float, kind: FloatType) -> float:
    """The nearest value of a float type, as a Python float."""
    return float(number) if kind.bits == 64 else c_float(number).value


def _quietly(ufunc: np.ufunc, *numbers: float) -> float:
    with np.errstate(all="ignore"):
        return float(ufunc(*numbers))


def _whole(to_int: Callable[[float], int]) -> Any:
    return staticmethod(lambda x: math.copysign(to_int(x), x) if math.isfinite(x) else x)


class FloatOp(SameType):
    evaluate: ClassVar[Any] = None  # In float64, which has bits enough that rounding again to float32 does no harm.

    def evaluator(self) -> Evaluator:
        return self._narrowed(type(self).evaluate)

    def _narrowed(self, evaluate: Evaluator) -> Evaluator:
        return evaluate if self.result.type.scalar.bits == 64 else lambda *numbers: c_float(evaluate(*numbers)).value

    def fold(self, constants: Constants) -> Any:
        if type(self).evaluate is None or None in constants:
            return None
        kind = self.result.type.scalar
        return self.evaluator()(*[rounded(number, kind) for number in constants])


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
    evaluate, cost = staticmethod(lambda a, b: a / b if b else _quietly(np.divide, a, b)), 5


class CopySign(FloatBinary, name="float.copysign"):
    evaluate = math.copysign


class Neg(FloatUnary, name="float.neg"):
    evaluate = operator.neg


class Abs(FloatUnary, name="float.abs"):
    evaluate = abs


class Sqrt(FloatUnary, name="float.sqrt"):
    evaluate, cost = staticmethod(lambda x: math.sqrt(x) if x >= 0 else _quietly(np.sqrt, x)), 9


class Floor(FloatUnary, name="float.floor"):
    evaluate = _whole(math.floor)


class Ceil(FloatUnary, name="float.ceil"):
    evaluate = _whole(math.ceil)


class Trunc(FloatUnary, name="float.trunc"):
    evaluate = _whole(math.trunc)


class Rint(FloatUnary, name="float.rint"):
    """The nearest whole number, with ties to even."""

    evaluate = _whole(round)


class FusedMulAdd(FloatOp, name="float.fma"):
    """`a * b + c` with one rounding. Legal only on a target that has it."""

    a = operand(FloatType)
    b = operand(FloatType)
    c = operand(FloatType)

    def evaluator(self) -> Evaluator:
        return self._narrowed(partial(_fused, to_odd=self.result.type.scalar.bits < 64))


def _fused(a: float, b: float, c: float, to_odd: bool) -> float:
    """Worked out in integers. `to_odd` marks an inexact result in its last bit, so that it can be rounded again."""
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (p, q), (r, s), (t, u) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    top, bottom = p * r * u + t * q * s, q * s * u
    try:
        result = top / bottom
    except OverflowError:
        return math.inf if top > 0 else -math.inf
    if to_odd and result / math.ulp(result) % 2 == 0:
        numerator, denominator = result.as_integer_ratio()
        if excess := top * denominator - numerator * bottom:
            return math.nextafter(result, math.inf if excess > 0 else -math.inf)
    return result


class Elementary(FloatOp, name="float.elementary"):
    """A function of `burnish.library.elementary`, such as exp. It stays one op until loops are vectorized."""

    function = attribute(str)
    arguments = operands(FloatType)
    cost = 25

    def verify(self) -> None:
        if not self.operands:
            raise InvalidIR("needs an argument", self)
        super().verify()

    def evaluator(self) -> Evaluator:
        """NumPy's or CPython's own function. It is not used for folding, since the library may round otherwise."""
        name = self.function
        return self._narrowed(partial(_quietly, getattr(np, name)) if hasattr(np, name) else partial(_from_math, name))


def _from_math(name: str, x: float) -> float:
    """With C's special values where CPython raises, which only `gamma` and `lgamma` do."""
    try:
        return float(getattr(math, name)(x))
    except OverflowError:
        return math.copysign(math.inf, x) if name == "gamma" else math.inf
    except ValueError:
        return math.inf if name == "lgamma" else math.nan if x else math.copysign(math.inf, x)


class Compare(Comparison, name="float.cmp"):
    """False if either operand is NaN, except that `ne` is then true."""

    lhs = operand(FloatType)
    rhs = operand(FloatType)

    def fold(self, constants: Constants) -> Any:
        if None not in constants:
            return self.evaluator()(*constants)
        return 0 if self.predicate == "lt" and constants[1] == 0 and _is_never_negative(self.lhs) else None


def _is_never_negative(value: Value) -> bool:
    """Whether it is NaN, a zero or more, as a sum of squares is. That spares `math.sqrt` its check."""
    pending = [value]
    for value in pending:
        op = value.op
        owner = value.block.parent_op if value.block else op
        if isinstance(op, Abs) or (isinstance(op, Mul) and op.lhs is op.rhs):
            continue
        if isinstance(op, Elementary) and op.function in ("exp", "exp2", "hypot", "cosh"):
            continue
        if value.constant is not None and value.constant >= 0:
            continue
        if isinstance(owner, Carries):  # A total that comes up again is so by induction.
            channels = (each for each in owner.channels() if value in each.targets)
            sources = [source.operands[at] for each in channels for source, at in each.sources]
        else:
            sources = (
                op.operands[1:] if isinstance(op, Select) else op.operands if isinstance(op, Add | Mul | Sqrt) else []
            )
        if not sources or len(pending) > 32:
            return False
        pending += [source for source in sources if source not in pending]
    return True
