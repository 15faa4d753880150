"""Conversions between number types, on scalars or lane by lane."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, ClassVar

from burnish.dialects.floats import rounded
from burnish.dialects.storage import code_of
from burnish.ir import FloatType, IntType, InvalidIR, Op, operand
from burnish.ir.evaluation import Evaluator, Lanewise
from burnish.ir.interfaces import Constants, Folds, HasInterval, Interval, Pure


class Cast(Pure, Folds, Lanewise, Op):
    value = operand()
    kinds: ClassVar[tuple[Any, Any]]  # The classes of the operand's and the result's scalar types.

    @staticmethod
    def evaluate(number: Any, source: Any, target: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def allows(source_bits: int, target_bits: int, /) -> bool:
        return True

    def evaluator(self) -> Evaluator:
        evaluate, source, target = self.evaluate, self.value.type.scalar, self.result.type.scalar
        return lambda number: evaluate(number, source, target)

    def fold(self, constants: Constants) -> Any:
        result = None if constants[0] is None else self.evaluator()(constants[0])
        return None if result != result and isinstance(self, Bitcast) else result  # IR text keeps no NaN's bits.

    def verify(self) -> None:
        source, target = self.value.type, self.result.type
        if not (
            isinstance(source.scalar, self.kinds[0])
            and isinstance(target.scalar, self.kinds[1])
            and source.with_scalar(target.scalar) is target
            and self.allows(source.scalar.bits, target.scalar.bits)
        ):
            raise InvalidIR(f"cannot turn {source} into {target}", self)


class SignExtend(Cast, HasInterval, name="cast.sext"):
    kinds = IntType, IntType
    allows = staticmethod(lambda source, target: 1 < source < target)
    evaluate = staticmethod(lambda number, source, target: number)

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return intervals[0]  # type: ignore[no-any-return]


class ZeroExtend(Cast, HasInterval, name="cast.zext"):
    kinds = IntType, IntType
    allows = staticmethod(lambda source, target: source < target)
    evaluate = staticmethod(lambda number, source, target: source.unsigned(number))

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        low, high = intervals[0]
        return (low, high) if low >= 0 else (0, self.value.type.scalar.unsigned(-1))


class Truncate(Cast, HasInterval, name="cast.trunc"):
    kinds = IntType, IntType
    allows = staticmethod(lambda source, target: source > target)
    evaluate = staticmethod(lambda number, source, target: target.wrap(number))

    def fold(self, constants: Constants) -> Any:
        widened = self.value.op
        if isinstance(widened, SignExtend | ZeroExtend) and widened.value.type is self.result.type:
            return widened.value
        return super().fold(constants)

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        return intervals[0]  # type: ignore[no-any-return]


def _nearest(number: int, target: FloatType) -> float:
    """An int that a float64 cannot hold has its low bits gathered in one, so that it is not rounded twice."""
    if target.bits < 64 and abs(number) > 2**53 and number & 0x7FF:
        number = number & ~0x7FF | 0x800
    return rounded(number, target)


class IntToFloat(Cast, name="cast.sitofp"):
    kinds = IntType, FloatType
    allows = staticmethod(lambda source, target: 1 < source <= 64)
    evaluate = staticmethod(lambda number, source, target: _nearest(number, target))


class UnsignedToFloat(Cast, name="cast.uitofp"):
    kinds = IntType, FloatType
    allows = staticmethod(lambda source, target: source <= 64)
    evaluate = staticmethod(lambda number, source, target: _nearest(source.unsigned(number), target))


class FloatToInt(Cast, name="cast.fptosi"):
    """Rounds towards zero. A NaN or a number out of range gives some integer."""

    kinds = FloatType, IntType
    evaluate = staticmethod(lambda number, source, target: target.wrap(int(number)) if math.isfinite(number) else 0)


class FloatToUnsigned(FloatToInt, name="cast.fptoui"):
    pass


class FloatResize(Cast, name="cast.fp"):
    kinds = FloatType, FloatType
    allows = staticmethod(lambda source, target: source != target)
    evaluate = staticmethod(lambda number, source, target: rounded(number, target))


class Bitcast(Cast, name="cast.bits"):
    """The same bits, as an integer if they were a float and the other way round."""

    kinds = (IntType, FloatType), (IntType, FloatType)
    allows = staticmethod(lambda source, target: source == target)

    @staticmethod
    def evaluate(number: Any, source: Any, target: Any) -> Any:
        number = rounded(number, source) if isinstance(source, FloatType) else source.wrap(number)
        return struct.unpack(code_of(target), struct.pack(code_of(source), number))[0]
