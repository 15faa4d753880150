"""Ops that can end the call: with an error, or because the function was compiled for other inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from burnish.boundary import OVERFLOW as OVERFLOW
from burnish.dialects import ints
from burnish.dialects.buffers import BufferType
from burnish.ir import Builder, Op, Type, Value, attribute, i1, i64, operand, operands
from burnish.ir.evaluation import Evaluates, Evaluator, Missed, Raised
from burnish.ir.interfaces import MAY_RAISE, Checks, Constants, Effect, Folds, HasInterval, Interval, reads

INT64: Interval = (-(2**63), 2**63 - 1)

TOO_WIDE = "a Python int needs more than 64 bits"


class Check(Checks, Evaluates, Op, name="check"):
    """Raise unless `ok`.

    `error` is `OVERFLOW`, or names an exception class: a builtin or one of the program's host objects.
    `message` is a `str.format` template for the details, which are `i64` or `f64`.
    """

    ok = operand(i1)
    details = operands()
    error = attribute(str)
    message = attribute(str)
    result_count = 0

    def evaluator(self) -> Evaluator:
        def check(ok: int, *details: Any) -> None:
            if not ok:
                raise Raised(self.error, self.message, details)

        return check

    def passes(self, intervals: Sequence[Interval | None]) -> bool:
        return intervals[0] == (1, 1)


class Guard(Checks, Evaluates, Op, name="guard"):
    """Unless `ok`, this code is not for these inputs. Guards come first in the main function, before any effect."""

    ok = operand(i1)
    result_count = 0

    def evaluator(self) -> Evaluator:
        def guard(ok: int) -> None:
            if not ok:
                raise Missed

        return guard

    def passes(self, intervals: Sequence[Interval | None]) -> bool:
        return intervals[0] == (1, 1)


class Point(Checks, Evaluates, Op, name="check.point"):
    """A place from which the call can go on with unbounded ints. It does nothing unless a later check overflows.

    Then the host object `callee` is called with what the form `takes` makes of the values, as they were here. It is a
    check so that no store moves across it, and so that a vector loop may leave it to the scalar loop behind.
    """

    values = operands()
    callee = attribute(str)
    takes = attribute(tuple)
    result_count = 0
    takes_frame = True

    def key(self) -> tuple[Any, ...]:
        return (self,)  # Memory may have changed since one just like it.

    def effects(self) -> Sequence[Effect]:
        return [MAY_RAISE, *(reads(value) for value in self.operands if isinstance(value.type, BufferType))]

    def evaluator(self) -> Evaluator:
        return lambda frame, *values: frame.state.update({Point: (self, values)})


def may_overflow(op: Op) -> bool:
    return isinstance(op, CheckedArithmetic) or (isinstance(op, Check) and op.error == OVERFLOW)


def real_users(value: Value) -> dict[Op, int]:
    """Its users, apart from points."""
    return {user: count for user, count in value.users.items() if not isinstance(user, Point)}


class _CheckedInt(Checks, Folds, Evaluates, HasInterval, Op):
    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i64

    def fold(self, constants: Constants) -> Any:
        try:
            return None if None in constants else self.evaluator()(*constants)
        except Raised:
            return None


class WrapIndex(_CheckedInt, name="check.index"):
    """`index`, counted from the end if negative. It raises IndexError unless the result is under `extent`."""

    index = operand(i64)
    extent = operand(i64)
    axis = attribute(int)
    error: ClassVar[str] = "IndexError"

    @property
    def message(self) -> str:
        """A template for the two operands."""
        return f"index {{}} is out of bounds for axis {self.axis} with size {{}}"

    def evaluator(self) -> Evaluator:
        def wrap(index: int, extent: int) -> int:
            if -extent <= index < extent:
                return index % extent
            raise Raised(self.error, self.message, (index, extent))

        return wrap

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return 0, max(intervals[1][1] - 1, 0)

    def passes(self, intervals: Sequence[Any]) -> bool:
        return bool(intervals[0][0] >= 0 and intervals[0][1] < intervals[1][0])

    def unchecked(self, build: Builder) -> Sequence[Value]:
        return (self.index,)


class CheckedArithmetic(_CheckedInt):
    """Arithmetic on Python ints. It fails with `OVERFLOW` if the result needs more than 64 bits."""

    lhs = operand(i64)
    rhs = operand(i64)
    exact: ClassVar[type[ints.IntBinary]]
    error: ClassVar[str] = OVERFLOW

    def evaluator(self) -> Evaluator:
        evaluate, (low, high) = self.exact.evaluate, INT64

        def checked(a: int, b: int) -> Any:
            if low <= (result := evaluate(a, b)) <= high:
                return result
            raise Raised(OVERFLOW)

        return checked

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        low, high = ints.corners(self.exact.evaluate, *intervals)
        return min(max(low, INT64[0]), INT64[1]), max(min(high, INT64[1]), INT64[0])

    def passes(self, intervals: Sequence[Any]) -> bool:
        low, high = ints.corners(self.exact.evaluate, *intervals)
        return INT64[0] <= low and high <= INT64[1]

    def unchecked(self, build: Builder) -> Sequence[Value]:
        return (build.value(self.exact(self.lhs, self.rhs)),)


class CheckedAdd(CheckedArithmetic, name="check.add"):
    exact = ints.ExactAdd


class CheckedSub(CheckedArithmetic, name="check.sub"):
    exact = ints.ExactSub


class CheckedMul(CheckedArithmetic, name="check.mul"):
    exact = ints.ExactMul
