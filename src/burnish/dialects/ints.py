"""Integer arithmetic, on scalars or lane by lane. Every op here is defined for all operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

from burnish.dialects.core import require_same_type
from burnish.ir import IntType, InvalidIR, Op, Type, Value, attribute, i1, operand
from burnish.ir.evaluation import Evaluator, Lanewise
from burnish.ir.interfaces import Constants, Folds, HasInterval, Interval, Pure


class SameType(Pure, Folds, Lanewise, Op):
    """An op whose operands and result all have one type."""

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type

    def verify(self) -> None:
        require_same_type(self, self.operands)


class IntBinary(SameType, HasInterval):
    lhs = operand(IntType)
    rhs = operand(IntType)

    evaluate: ClassVar[Any]  # A function of two unbounded ints. The op wraps the answer.
    unsigned: ClassVar[bool] = False
    identity: ClassVar[int | None] = None  # The right operand that gives back the left.
    absorbing: ClassVar[int | None] = None  # The right operand that is also the result.
    idempotent: ClassVar[bool] = False
    monotonic: ClassVar[bool] = False  # In each operand, when the other is fixed.

    def evaluator(self) -> Evaluator:
        return wrapping(type(self), self.results[0].type.scalar)

    def fold(self, constants: Constants) -> Any:
        a, b = constants
        lhs, rhs = self.operands
        if a is None and b is None:
            return lhs if self.idempotent and lhs is rhs else None
        kind = lhs.type.scalar
        if a is not None and b is not None:
            return wrapping(type(self), kind)(a, b)
        if b is None:
            if not self.commutative:
                return None
            lhs, b = rhs, a
        if self.identity is not None and b == kind.wrap(self.identity):
            return lhs
        return b if self.absorbing is not None and b == kind.wrap(self.absorbing) else None

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        a, b = intervals
        if not self.monotonic or (self.unsigned and min(a[0], b[0]) < 0):
            return None
        return corners(type(self).evaluate, a, b)


@cache
def wrapping(kind: type[IntBinary], scalar: IntType) -> Callable[[int, int], int]:
    """What an op of this kind computes on one type."""
    evaluate, mask = kind.evaluate, scalar.unsigned(-1)
    half = (mask + 1) // 2 if scalar.bits > 1 else 0
    if kind.unsigned:
        return lambda a, b: ((evaluate(a & mask, b & mask) + half) & mask) - half
    return lambda a, b: ((evaluate(a, b) + half) & mask) - half


def corners(evaluate: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    results = [evaluate(x, y) for x in a for y in b]
    return min(results), max(results)


class Add(IntBinary, name="int.add"):
    """The sum, wrapping at the type's width."""

    evaluate, commutative, identity, monotonic = operator.add, True, 0, True


class Sub(IntBinary, name="int.sub"):
    evaluate, identity, monotonic = operator.sub, 0, True


class Mul(IntBinary, name="int.mul"):
    evaluate, commutative, identity, absorbing, monotonic = operator.mul, True, 1, 0, True


class ExactAdd(Add, name="index.add"):
    """A sum that is known not to wrap wherever it is used, so that analyses may treat it as mathematics."""


class ExactSub(Sub, name="index.sub"):
    """As `index.add`."""


class ExactMul(Mul, name="index.mul"):
    """As `index.add`."""


class And(IntBinary, name="int.and"):
    evaluate, commutative, identity, absorbing, idempotent = operator.and_, True, -1, 0, True

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        tops = [high for low, high in intervals if low >= 0]
        return (0, min(tops)) if tops else None


class _Merging(IntBinary):
    commutative, identity = True, 0

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        a, b = intervals
        return (0, (1 << max(a[1], b[1]).bit_length()) - 1) if min(a[0], b[0]) >= 0 else None


class Or(_Merging, name="int.or"):
    evaluate, absorbing, idempotent = operator.or_, -1, True


class Xor(_Merging, name="int.xor"):
    evaluate = operator.xor


class Shift(IntBinary):
    """A count that is negative, or the width or more, shifts every bit out."""

    identity, monotonic = 0, True

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return super().interval(intervals) if intervals[1][0] >= 0 else None


def _count(count: int) -> int:
    return count if 0 <= count < 128 else 128


class Shl(Shift, name="int.shl"):
    evaluate = staticmethod(lambda a, b: a << _count(b))


class Shr(Shift, name="int.shr"):
    evaluate = staticmethod(lambda a, b: a >> _count(b))


class UnsignedShr(Shift, name="int.ushr"):
    evaluate, unsigned = Shr.evaluate, True


class Division(IntBinary):
    @property
    def cost(self) -> int:  # type: ignore[override]
        divisor = self.rhs.constant
        return 20 if divisor is None else 1 if divisor.bit_count() == 1 else 5


class FloorDiv(Division, name="int.floordiv"):
    """The quotient rounded down. As in NumPy, it is 0 for a divisor of 0, and wraps for the least value over -1."""

    evaluate, identity, monotonic = staticmethod(lambda a, b: a // b if b else 0), 1, True

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        a, b = intervals
        if b[0] > 0 or (b[1] < 0 and not self.unsigned):
            return super().interval(intervals)
        if a[0] >= 0 and b[0] >= 0:
            return 0, a[1]
        return None if self.unsigned else (-max(-a[0], a[1]), max(-a[0], a[1]))


class Mod(Division, name="int.mod"):
    """The remainder with the divisor's sign. It is 0 for a divisor of 0."""

    evaluate = staticmethod(lambda a, b: a % b if b else 0)

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        low, high = intervals[1]
        return None if self.unsigned and low < 0 else (min(low + 1, 0), max(high - 1, 0))


class UnsignedDiv(FloorDiv, name="int.udiv"):
    unsigned = True


class UnsignedMod(Mod, name="int.umod"):
    unsigned = True


class Min(IntBinary, name="int.min"):
    evaluate, commutative, idempotent, monotonic = min, True, True, True


class Max(IntBinary, name="int.max"):
    evaluate, commutative, idempotent, monotonic = max, True, True, True


class UnsignedMin(Min, name="int.umin"):
    unsigned = True


class UnsignedMax(Max, name="int.umax"):
    unsigned = True


class BitCount(SameType, HasInterval):
    value = operand(IntType)
    evaluate: ClassVar[Callable[[int], int]]

    def evaluator(self) -> Evaluator:
        evaluate, unsigned = type(self).evaluate, self.value.type.scalar.unsigned
        return lambda number: evaluate(unsigned(number))

    def fold(self, constants: Constants) -> Any:
        return None if constants[0] is None else self.evaluator()(constants[0])

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return 0, self.value.type.scalar.bits


class Popcount(BitCount, name="int.popcount"):
    evaluate = int.bit_count


class BitLength(BitCount, name="int.bit_length"):
    """The position of the highest set bit, counting from 1."""

    evaluate = int.bit_length


PREDICATES: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
NEGATED = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
SWAPPED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


class Comparison(Pure, Folds, Lanewise, Op):
    predicate = attribute(str)

    def evaluator(self) -> Evaluator:
        holds = PREDICATES[self.predicate]
        return lambda a, b: 1 if holds(a, b) else 0

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type.with_scalar(i1)

    def verify(self) -> None:
        require_same_type(self, self.operands)
        if self.predicate not in PREDICATES:
            raise InvalidIR(f"the predicate must be one of {', '.join(PREDICATES)}", self)


class Compare(Comparison, HasInterval, name="int.cmp"):
    """A signed comparison. An `i1` compares as 0 or 1."""

    lhs = operand(IntType)
    rhs = operand(IntType)
    unsigned: ClassVar[bool] = False

    def fold(self, constants: Constants) -> Any:
        a, b = (0, 0) if self.lhs is self.rhs else constants
        return None if a is None or b is None else self.evaluator()(a, b)

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        a, b = intervals
        if self.unsigned and min(a[0], b[0]) < 0:
            return None
        low, high = a[0] - b[1], a[1] - b[0]
        outcomes = [int(PREDICATES[self.predicate](d, 0)) for d in (low, high, min(max(0, low), high))]
        return min(outcomes), max(outcomes)


class UnsignedCompare(Compare, name="int.ucmp"):
    unsigned = True

    def evaluator(self) -> Evaluator:
        compare, mask = super().evaluator(), self.lhs.type.scalar.unsigned(-1)
        return lambda a, b: compare(a & mask, b & mask)
