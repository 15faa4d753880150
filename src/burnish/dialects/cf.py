"""Branches between the blocks of one region."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.ir import IntType, InvalidIR, Op, attribute, i1, operand, successor, successors
from burnish.ir.builder import materializers
from burnish.ir.evaluation import Evaluates, Evaluator, Fault
from burnish.ir.interfaces import Constants, FoldsBranch, Terminator


class BranchOp(FoldsBranch, Op, name="cf.br"):
    """`BranchOp(dest, operands)` always goes to `dest`."""

    dest = successor()

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        return (0,)


class CondBranchOp(FoldsBranch, Op, name="cf.cond_br"):
    """`CondBranchOp(condition, if_true, true_operands, if_false, false_operands)`."""

    condition = operand(i1)
    if_true = successor()
    if_false = successor()

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        if constants[0] is None:
            return (0, 1)
        return (0,) if constants[0] else (1,)


class SwitchOp(FoldsBranch, Op, name="cf.switch"):
    """`SwitchOp(value, cases, default, default_operands, [(block, operands), ...])`, with one block for each case."""

    value = operand(IntType)
    cases = attribute(tuple)
    default = successor()
    targets = successors()

    def verify(self) -> None:
        if not len(self.cases) == len(set(self.cases)) == len(self.targets):
            raise InvalidIR("needs distinct cases, and one successor for each", self)
        if not all(type(case) is int and self.value.type.scalar.holds(case) for case in self.cases):
            raise InvalidIR(f"each case must be an {self.value.type}", self)

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        if constants[0] is None:
            return range(len(self.successors))
        return (self.cases.index(constants[0]) + 1,) if constants[0] in self.cases else (0,)


class Unreachable(Terminator, Evaluates, Op, name="cf.unreachable"):
    """Ends a block in which an earlier op always raises."""

    def evaluator(self) -> Evaluator:
        def reach() -> None:
            raise Fault("has been reached")

        return reach


materializers.jump = BranchOp
