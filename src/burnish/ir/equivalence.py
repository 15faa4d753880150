"""Comparing two functions by structure. Source locations never count."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from burnish.ir.core import Block, Op, Region, Value
from burnish.ir.dominance import reverse_postorder
from burnish.ir.fields import same_attribute

if TYPE_CHECKING:
    from burnish.ir.function import FunctionDefinition


def is_identical(a: FunctionDefinition, b: FunctionDefinition) -> bool:
    """Whether two functions are the same, down to the names and order of their blocks, values and allocations."""
    return _Matcher(exact=True).functions(a, b)


def is_equiv(a: FunctionDefinition, b: FunctionDefinition) -> bool:
    """Whether two functions differ at most in how their blocks, values and allocations are named and listed.

    Blocks that nothing reaches are compared in the order in which they are listed.
    """
    return _Matcher(exact=False).functions(a, b)


class _Matcher:
    """Pairs off definitions first and compares uses afterwards, since a use may be listed before its definition."""

    def __init__(self, exact: bool) -> None:
        self.exact = exact
        self.values: dict[Value, Value] = {}
        self.blocks: dict[Block, Block] = {}
        self.ops: list[tuple[Op, Op]] = []
        self.pending: list[tuple[Region, Region]] = []

    def functions(self, a: FunctionDefinition, b: FunctionDefinition) -> bool:
        if a.name != b.name or a.result_types != b.result_types:
            return False
        self.pending.append((a.body, b.body))
        while self.pending:
            if not self.regions(*self.pending.pop()):
                return False
        if not self.definitions(self.allocations(a, 0), self.allocations(b, 1)):
            return False
        return all(
            [self.values.get(value) for value in ours.operands] == theirs.operands
            and [self.blocks.get(block) for block in ours.successors] == list(theirs.successors)
            for ours, theirs in self.ops
        )

    def allocations(self, function: FunctionDefinition, side: int) -> list[Value]:
        """In an order that is the same for equivalent functions: by first use, then the unused ones by type."""
        if self.exact or not function.allocations:
            return function.allocations
        declared = set(function.allocations)
        used = dict.fromkeys(value for pair in self.ops for value in pair[side].operands if value in declared)
        return [*used, *sorted(declared.difference(used), key=lambda value: id(value.type))]

    def listed(self, region: Region) -> list[Block]:
        if self.exact:
            return region.blocks
        return list(dict.fromkeys([*reverse_postorder(region), *region.blocks]))

    def regions(self, a: Region, b: Region) -> bool:
        ours, theirs = self.listed(a), self.listed(b)
        return len(ours) == len(theirs) and all(map(self.block, ours, theirs))

    def block(self, a: Block, b: Block) -> bool:
        self.blocks[a] = b
        if (self.exact and a.name != b.name) or not self.definitions(a.arguments, b.arguments):
            return False
        ours, theirs = list(a), list(b)
        return len(ours) == len(theirs) and all(map(self.op, ours, theirs))

    def op(self, a: Op, b: Op) -> bool:
        self.ops.append((a, b))
        if a.regions:
            self.pending += zip(a.regions, b.regions)
        return (
            type(a) is type(b)
            and same_attribute(a.attrs, b.attrs)
            and list(a.forwarded) == list(b.forwarded)
            and self.definitions(a.results, b.results)
        )

    def definitions(self, ours: Sequence[Value], theirs: Sequence[Value]) -> bool:
        self.values.update(zip(ours, theirs))
        return len(ours) == len(theirs) and all(
            a.type is b.type and (a.name == b.name or not self.exact) for a, b in zip(ours, theirs)
        )
