"""Ops that move values between lanes. Arithmetic on vectors uses the scalar ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.ir import InvalidIR, Op, Type, Value, VectorType, attribute, i1, operand, operands
from burnish.ir.interfaces import Constants, Folds, Pure


def lanes_of(value: Value) -> int:
    return value.type.lanes if isinstance(value.type, VectorType) else 1


class Splat(Pure, Folds, Op, name="vector.splat"):
    """One scalar in every lane."""

    value = operand()

    def verify(self) -> None:
        if self.result.type is not VectorType(self.value.type, lanes_of(self.result)):
            raise InvalidIR(f"makes a vector of {self.value.type}", self)

    def fold(self, constants: Constants) -> Any:
        return constants[0]


class Pack(Pure, Op, name="vector.pack"):
    """A vector of these scalars."""

    values = operands()

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return VectorType(operands[0].type, len(operands))


class Extract(Pure, Folds, Op, name="vector.extract"):
    vector = operand(VectorType)
    lane = attribute(int)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type.scalar  # type: ignore[no-any-return]

    def verify(self) -> None:
        if not 0 <= self.lane < lanes_of(self.vector):
            raise InvalidIR(f"{self.vector.type} has no lane {self.lane}", self)

    def fold(self, constants: Constants) -> Any:
        source = self.vector.op
        if isinstance(source, Pack):
            return source.operands[self.lane]
        return source.value if isinstance(source, Splat) else constants[0]


class Shuffle(Pure, Op, name="vector.shuffle"):
    """The chosen lanes of two vectors of one type, numbered across both."""

    first = operand(VectorType)
    second = operand(VectorType)
    lanes = attribute(tuple)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return VectorType(operands[0].type.scalar, len(attrs[0]))


class AnyLane(Pure, Folds, Op, name="vector.any"):
    mask = operand(i1)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i1

    def fold(self, constants: Constants) -> Any:
        return constants[0]
