"""Write a `wasm` function as a list of instructions, given its structure, its trees and its locals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from burnish.backends.wasm.localify import Locals
from burnish.backends.wasm.machine import Instruction, v128
from burnish.backends.wasm.structure import Edge, Label, Structure
from burnish.backends.wasm.treeify import Trees
from burnish.dialects.core import Return, is_undefined
from burnish.dialects.ints import NEGATED
from burnish.ir import Block, FunctionDefinition, Op, Type, Value
from burnish.ir.interfaces import Branches

Code = tuple[Any, ...]  # A mnemonic, then the immediates.

MAX_WAITING, MAX_PASSED = 12, 64  # How many statements, and then instructions, a statement may move past.


@dataclass
class Body:
    name: str
    parameters: Sequence[Type]
    results: Sequence[Type]
    locals: Sequence[Type]  # Apart from the parameters.
    code: list[Code]


def encode(function: FunctionDefinition, structure: Structure, trees: Trees, locals: Locals) -> Body:
    writer, count = _Writer(trees, locals), len(function.parameters)
    depths: dict[Label, int] = {}  # Those that are open.
    code = writer.code
    for kind, subject in structure.steps(lambda edge: bool(writer.copies(edge))):
        if kind != "operands":
            writer.flush()
        if not writer.waiting:
            writer.start = len(code)
        if kind == "code":
            writer.block(subject)
        elif kind == "operands":
            writer.operands(subject)
        elif kind == "copies":
            writer.copy(subject)
        elif kind == "negate":
            writer.negate()
        elif kind in ("br", "br_if", "br_table"):
            code.append(
                (kind, *(len(depths) - 1 - depths[to] for to in (subject if kind == "br_table" else [subject])))
            )
        else:
            code.append((kind,))
            if kind == "end":
                del depths[subject]
            elif kind != "else":
                depths[subject] = len(depths)
    writer.flush()
    if code[-1] == ("return",):
        code.pop()
    elif code[-1] == ("end",) and function.result_types:
        code.append(("unreachable",))  # Validation does not know that every way through has returned.
    return Body(function.name, locals.types[:count], function.result_types, locals.types[count:], code)


class _Statement:
    """The code of one tree, with the locals that it reads and writes. Memory counts as one more, None."""

    def __init__(self, code: list[Code], is_single: bool) -> None:
        self.code, self.is_single = code, is_single
        self.reads: set[int | None] = set()
        self.writes: set[int | None] = set()
        for name, *immediates in code:
            if name.startswith("local."):
                (self.reads if name == "local.get" else self.writes).add(immediates[0])
            elif ".load" in name:
                self.reads.add(None)
            elif ".store" in name or name == "call" or name.startswith("memory."):
                self.writes.add(None)

    def conflicts(self, other: _Statement) -> bool:
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


class _Writer:
    def __init__(self, trees: Trees, locals: Locals) -> None:
        self.trees, self.index = trees, locals.index
        self.code: list[Code] = []
        self.waiting: list[_Statement] = []  # They belong at `start`, unless they move to where they are used.
        self.start = 0

    def block(self, block: Block) -> None:
        for op in self.trees.roots(block)[:-1]:
            start = len(self.code)
            self.push(op.operands)
            self.instruction(op)
            for result in reversed(op.results):
                self.pop(result)
            self.waiting.append(_Statement(self.code[start:], len(op.results) == 1))
            del self.code[start:]
            if len(self.waiting) > MAX_WAITING:
                self.code += self.waiting.pop(0).code
            self.start = len(self.code)

    def flush(self) -> None:
        self.code[self.start : self.start] = [code for statement in self.waiting for code in statement.code]
        self.waiting.clear()

    def operands(self, last: Op) -> None:
        self.push(last.operands[: len(last.operands) - sum(last.forwarded)])
        if not last.successors:
            self.code.append(("return",) if isinstance(last, Return) else ("unreachable",))

    def push(self, values: Sequence[Value]) -> None:
        code, owner, remat = self.code, self.trees.owner, self.trees.remat
        pending: list[Value | Op] = [*reversed(values)]
        while pending:
            item = pending.pop()
            if isinstance(item, Op):
                self.instruction(item)
            elif item.op and (item in owner or item in remat):
                pending += item.op, *reversed(item.op.operands)
            elif not self.tee(self.index[item]):
                code.append(("local.get", self.index[item]))

    def tee(self, local: int) -> bool:
        """Move the statement that sets a local to here, its first use, if nothing between is in the way."""
        setting = ("local.set", local)
        at = next((at for at in reversed(range(len(self.waiting))) if self.waiting[at].code[-1] == setting), None)
        if (
            at is None
            or not self.trees.owner
            or not self.waiting[at].is_single
            or len(self.code) - self.start > MAX_PASSED
        ):
            return False
        between = [*self.waiting[at + 1 :], _Statement(self.code[self.start :], False)]
        if any(self.waiting[at].conflicts(other) for other in between):
            return False
        self.code += [*self.waiting.pop(at).code[:-1], ("local.tee", local)]
        return True

    def pop(self, value: Value) -> None:
        self.code.append(("local.set", self.index[value]) if value in self.index else ("drop",))

    def instruction(self, op: Op) -> None:
        if isinstance(op, Instruction):
            self.code.append((op.mnemonic, *op.immediates))
        else:
            kind, number = op.result.type, op.result.constant
            self.code.append((f"{kind}.const", bytes(16) if kind is v128 else 0 if number is None else number))

    def copies(self, edge: Edge) -> list[tuple[Value, Value]]:
        """Each argument that has to be set, with its value. A tree is computed even if its argument is unused."""
        branch, way = cast(Branches, edge[0]), edge[1]
        return [
            (argument, value)
            for argument, value in zip(branch.successors[way].arguments, branch.successor_operands(way))
            if value in self.trees.owner
            or (argument in self.index and self.index[argument] != self.index.get(value) and not is_undefined(value))
        ]

    def copy(self, edge: Edge) -> None:
        """All values wait on the stack before any is set, so they may be one another's."""
        copies = self.copies(edge)
        self.push([value for _, value in copies])
        for argument, _ in reversed(copies):
            self.pop(argument)

    def negate(self) -> None:
        """Only whether the value on the stack is 0 matters."""
        kind, _, name = self.code[-1][0].partition(".")
        predicate, underscore, sign = name.partition("_")
        if (kind, name) == ("i32", "eqz"):
            self.code.pop()
        elif predicate in NEGATED and (kind in ("i32", "i64") or predicate in ("eq", "ne")):
            self.code[-1] = (f"{kind}.{NEGATED[predicate]}{underscore}{sign}",)
        else:
            self.code.append(("i32.eqz",))
