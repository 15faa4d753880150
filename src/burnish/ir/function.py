"""Functions and the modules that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from burnish.ir.core import Block, Op, Region, Value, type_of
from burnish.ir.types import RefType, Type


class FunctionDefinition:
    """Named allocations, made on entry, and blocks. The entry block's arguments are the parameters."""

    __slots__ = ("allocations", "body", "name", "result_types")

    def __init__(self, name: str, parameters: Iterable[Type] = (), result_types: Iterable[Type] = ()) -> None:
        self.name = name
        self.result_types = list(result_types)
        self.allocations: list[Value] = []
        self.body = Region()
        self.body.append(Block(parameters))

    @property
    def blocks(self) -> list[Block]:
        return self.body.blocks

    @property
    def entry(self) -> Block:
        return self.body.blocks[0]

    @property
    def parameters(self) -> list[Value]:
        return self.entry.arguments

    def allocate(self, name: str, content: Type) -> Value:
        self.allocations.append(Value(RefType(content), name=name))
        return self.allocations[-1]

    def walk(self) -> list[Op]:
        """Every op, parents first, in the order of the blocks."""
        return self.body.walk()

    def clone(self) -> FunctionDefinition:
        copy = FunctionDefinition(self.name, (), self.result_types)
        copy.blocks.clear()
        copy.allocations = [Value(allocation.type, name=allocation.name) for allocation in self.allocations]
        clone_region(self.body, copy.body, dict(zip(self.allocations, copy.allocations)))
        return copy

    def is_identical(self, other: FunctionDefinition) -> bool:
        """Whether the two are the same in everything but source locations."""
        from burnish.ir.equivalence import is_identical

        return is_identical(self, other)

    def is_equiv(self, other: FunctionDefinition) -> bool:
        """Whether the two differ at most in how their blocks, values and allocations are named and listed."""
        from burnish.ir.equivalence import is_equiv

        return is_equiv(self, other)


class Module:
    """Functions that may call each other by name. The first is the one that callers outside see."""

    __slots__ = ("functions",)

    def __init__(self, functions: Iterable[FunctionDefinition] = ()) -> None:
        self.functions = {function.name: function for function in functions}

    def __iter__(self) -> Iterator[FunctionDefinition]:
        return iter(list(self.functions.values()))

    @property
    def main(self) -> FunctionDefinition:
        return next(iter(self.functions.values()))

    def add(self, function: FunctionDefinition) -> None:
        """Add a function, or replace the one of that name."""
        self.functions[function.name] = function

    def clone(self) -> Module:
        return Module(function.clone() for function in self)


def clone_op(op: Op, mapping: dict[Value, Value]) -> Op:
    """A detached copy that uses `mapping`'s values where it has them. The copied results are added to `mapping`."""
    copy = op.create(map(mapping.get, op.operands, op.operands), map(type_of, op.results), op.attrs, op.location)
    for old, new in zip(op.results, copy.results):
        new.name = old.name
        mapping[old] = new
    if op.successors:
        copy.successors, copy.forwarded = list(op.successors), list(op.forwarded)
    for source, target in zip(op.regions, copy.regions):
        clone_region(source, target, mapping)
    return copy


def clone_region(source: Region, target: Region, mapping: dict[Value, Value]) -> list[Block]:
    """Append copies of one region's blocks to another, and return them."""
    blocks = {block: target.append(Block(name=block.name)) for block in source.blocks}
    for block, copy in blocks.items():
        for argument in block.arguments:
            mapping[argument] = copy.add_argument(argument.type, argument.name)
    for block, copy in blocks.items():
        for op in block:
            copy.insert(clone_op(op, mapping))
        if copy.last and copy.last.successors:
            copy.last.successors = [blocks[successor] for successor in copy.last.successors]
    if len(blocks) > 1:  # A block may be listed before the one that defines its operands.
        for copy in blocks.values():
            for op in copy.walk():
                for index, value in enumerate(op.operands):
                    if value in mapping:
                        op.set_operand(index, mapping[value])
    return list(blocks.values())
