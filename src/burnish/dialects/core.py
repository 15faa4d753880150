"""Constants, choices, functions and their named allocations."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from burnish.ir import InvalidIR, Op, RefType, Type, Value, attribute, i1, operand, operands
from burnish.ir.builder import materializers
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import (
    Calls,
    Constants,
    Effect,
    Folds,
    HasEffects,
    HasInterval,
    Interval,
    Loads,
    Pure,
    Stores,
    Terminator,
    reads,
    writes,
)

MAX_CALL_DEPTH = 10_000  # Within a thread's usual stack.
TOO_DEEP = "maximum recursion depth exceeded"


def require_same_type(op: Op, values: Sequence[Value]) -> None:
    if any(value.type is not values[0].type for value in values):
        raise InvalidIR(f"needs one type, but has {[value.type for value in values]}", op)


class Const(Pure, Op, name="const"):
    """An int or a float. With a vector type, that number in every lane. With a pointer type, 0 for null."""

    value = attribute(object)
    is_constant = True
    cost = 0

    def key(self) -> tuple[Any, ...]:
        return (Const, repr(self.value), self.result.type)  # By text, since 0.0 == -0.0 and NaN != NaN.


class Undefined(Pure, Op, name="undefined"):
    """Some value of the type, on which the program's behaviour does not depend."""

    is_undefined = True
    cost = 0


def is_undefined(value: Value) -> bool:
    return type(value.op) is Undefined


class Select(Pure, Folds, Evaluates, HasInterval, Op, name="select"):
    """One of two values. A vector condition chooses lane by lane."""

    condition = operand(i1)
    if_true = operand()
    if_false = operand()

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[1].type

    def verify(self) -> None:
        require_same_type(self, self.operands[1:])

    @property
    def lanewise(self) -> bool:
        return self.condition.type is not i1

    def evaluator(self) -> Evaluator:
        return lambda condition, if_true, if_false: if_true if condition else if_false

    def fold(self, constants: Constants) -> Any:
        condition, if_true, if_false = self.operands
        if constants[0] is not None:
            index = 1 if constants[0] else 2
            return self.operands[index] if constants[index] is None else constants[index]
        if if_true is if_false or is_undefined(if_false):
            return if_true
        if is_undefined(if_true):
            return if_false
        if if_true.type is condition.type and (constants[1], constants[2]) == (1, 0):
            return condition
        return None

    def interval(self, intervals: Sequence[Any]) -> Interval | None:
        _, a, b = intervals
        return min(a[0], b[0]), max(a[1], b[1])


class Return(Terminator, Op, name="return"):
    values = operands()


class Call(Calls, Op, name="call"):
    """Call a function of the module, which may do anything."""

    callee = attribute(str)
    arguments = operands()
    result_count = None

    def callee_name(self) -> str:
        return self.callee


class PureCall(Call, HasEffects, name="call.pure"):
    """Call a function of scalars that has no effects. Inlining leaves it alone, and it is not run speculatively."""


class LocalLoad(Loads, Evaluates, HasEffects, Op, name="local.load"):
    allocation = operand(RefType)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        reference = operands[0].type
        assert isinstance(reference, RefType)
        return reference.content

    def effects(self) -> Sequence[Effect]:
        return (reads(self.allocation),)

    def evaluator(self) -> Evaluator:
        return operator.itemgetter(0)  # An allocation is a list of one item.

    def place(self) -> tuple[Any, ...]:
        return (self.allocation,)


class LocalStore(Stores, Evaluates, HasEffects, Op, name="local.store"):
    allocation = operand(RefType)
    value = operand()
    result_count = 0

    def verify(self) -> None:
        if self.allocation.type is not RefType(self.value.type):
            raise InvalidIR(f"cannot put {self.value.type} in {self.allocation.type}", self)

    def effects(self) -> Sequence[Effect]:
        return (writes(self.allocation),)

    def evaluator(self) -> Evaluator:
        return lambda allocation, value: operator.setitem(allocation, 0, value)

    def place(self) -> tuple[Any, ...]:
        return (self.allocation,)

    def stored(self) -> Value:
        return self.value


materializers.constant = lambda value, type: Const.create((), (type,), (value,))
materializers.select = Select
materializers.undefined = lambda type: Undefined.create((), (type,))
