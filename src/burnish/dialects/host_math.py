"""The host's C math library, for arguments too rare to be worth compiling code for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from burnish.dialects.floats import rounded
from burnish.ir import FloatType, InvalidIR, Op, Type, Value, attribute, i1, operand, operands
from burnish.ir.evaluation import Evaluator, Lanewise
from burnish.ir.interfaces import Constants, Folds, Pure


class Patched(Pure, Folds, Lanewise, Op, name="host.patched"):
    """`usual`, but where `unusual` holds, C's `function` of the arguments, which is computed in float64."""

    function = attribute(str)
    unusual = operand(i1)
    usual = operand(FloatType)
    arguments = operands(FloatType)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[1].type

    def verify(self) -> None:
        if not self.arguments or any(value.type is not self.result.type for value in self.operands[1:]):
            raise InvalidIR("needs arguments of the type of its result", self)

    def fold(self, constants: Constants) -> Any:
        return self.usual if constants[0] == 0 else None

    def evaluator(self) -> Evaluator:
        ufunc, kind = getattr(np, self.function), self.result.type.scalar

        def evaluate(unusual: int, usual: float, *arguments: float) -> float:
            if not unusual:
                return usual
            with np.errstate(all="ignore"):
                return rounded(float(ufunc(*arguments)), kind)

        return evaluate
