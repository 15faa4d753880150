"""The `wasm` dialect: WebAssembly's instructions as ops of a CFG in SSA form.

Its values are `i32`, `i64`, `f32`, `f64` and `v128`. It shares `const`, `undefined`, `return`, `cf.br` and
`cf.unreachable` with the other dialects, so the generic passes can tidy it.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.ir import Op, Type, attribute, i32, operand, operands, successor, successors
from burnish.ir.interfaces import ANYTHING, Constants, Effect, FoldsBranch, HasEffects, Pure, reads, writes

FAILURE = "failure"  # The name of a block that only reports an error.


class V128Type(Type, name="v128"):
    __slots__ = ()


v128 = V128Type()


class Instruction(HasEffects, Op):
    """The immediates of a call are the callee's name, and those of a load or a store start with the offset."""

    mnemonic = attribute(str)
    immediates = attribute(tuple)
    inputs = operands()
    result_count = None


class Compute(Pure, Instruction, name="wasm.compute"):
    pass


class Partial(Instruction, name="wasm.partial"):
    """It has no effect, but could trap or run for ever if it ran early: a division, or a call to a pure function."""


class Read(Instruction, name="wasm.read"):
    def effects(self) -> Sequence[Effect]:
        return (reads(),)


class Write(Instruction, name="wasm.write"):
    def effects(self) -> Sequence[Effect]:
        return (writes(),)


class Do(Instruction, name="wasm.do"):
    def effects(self) -> Sequence[Effect]:
        return ANYTHING


class BranchIf(FoldsBranch, Op, name="wasm.br_if"):
    """Goes to the first successor unless the condition is 0."""

    condition = operand(i32)
    if_true = successor()
    if_false = successor()

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        return (0, 1) if constants[0] is None else (0 if constants[0] else 1,)


class BranchTable(FoldsBranch, Op, name="wasm.br_table"):
    """Goes to the target with this index, or to the last if there is none."""

    index = operand(i32)
    targets = successors()

    def possible_successors(self, constants: Constants) -> Sequence[int]:
        count = len(self.successors)
        return range(count) if constants[0] is None else (min(i32.unsigned(constants[0]), count - 1),)
