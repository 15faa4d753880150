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
    if code[-1] == ("return",):
        code.pop()
    elif code[-1] == ("end",) and function.result_types:
        code.append(("unreachable",))  # Validation does not know that every way through has returned.
    return Body(function.name, locals.types[:count], function.result_types, locals.types[count:], code)


class _Writer:
    def __init__(self, trees: Trees, locals: Locals) -> None:
        self.trees, self.index = trees, locals.index
        self.code: list[Code] = []

    def block(self, block: Block) -> None:
        for op in self.trees.roots(block)[:-1]:
            self.push(op.operands)
            self.instruction(op)
            for result in reversed(op.results):
                self.pop(result)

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
            elif code and code[-1] == ("local.set", self.index[item]):
                code[-1] = "local.tee", self.index[item]
            else:
                code.append(("local.get", self.index[item]))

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
