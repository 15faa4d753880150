"""Ops that move values between lanes. Arithmetic on vectors uses the scalar ops."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from burnish.ir import InvalidIR, Op, Type, Value, VectorType, attribute, i1, operand, operands
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import Constants, Folds, Pure


def lanes_of(value: Value) -> int:
    return value.type.lanes if isinstance(value.type, VectorType) else 1


class Splat(Pure, Folds, Evaluates, Op, name="vector.splat"):
    """One scalar in every lane."""

    value = operand()

    def verify(self) -> None:
        if self.result.type is not VectorType(self.value.type, lanes_of(self.result)):
            raise InvalidIR(f"makes a vector of {self.value.type}", self)

    def evaluator(self) -> Evaluator:
        lanes = lanes_of(self.result)
        return lambda value: (value,) * lanes

    def fold(self, constants: Constants) -> Any:
        return constants[0]


class Pack(Pure, Evaluates, Op, name="vector.pack"):
    """A vector of these scalars."""

    values = operands()

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return VectorType(operands[0].type, len(operands))

    def evaluator(self) -> Evaluator:
        return lambda *values: values


class Extract(Pure, Folds, Evaluates, Op, name="vector.extract"):
    vector = operand(VectorType)
    lane = attribute(int)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type.scalar  # type: ignore[no-any-return]

    def verify(self) -> None:
        if not 0 <= self.lane < lanes_of(self.vector):
            raise InvalidIR(f"{self.vector.type} has no lane {self.lane}", self)

    def evaluator(self) -> Evaluator:
        return itemgetter(self.lane)

    def fold(self, constants: Constants) -> Any:
        source = self.vector.op
        if isinstance(source, Pack):
            return source.operands[self.lane]
        return source.value if isinstance(source, Splat) else constants[0]


class Shuffle(Pure, Evaluates, Op, name="vector.shuffle"):
    """The chosen lanes of two vectors of one type, numbered across both."""

    first = operand(VectorType)
    second = operand(VectorType)
    lanes = attribute(tuple)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return VectorType(operands[0].type.scalar, len(attrs[0]))

    def evaluator(self) -> Evaluator:
        lanes = self.lanes
        return lambda first, second: tuple(map((first + second).__getitem__, lanes))


class AnyLane(Pure, Folds, Evaluates, Op, name="vector.any"):
    mask = operand(i1)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def evaluator(self) -> Evaluator:
        return max

    def fold(self, constants: Constants) -> Any:
        return constants[0]
