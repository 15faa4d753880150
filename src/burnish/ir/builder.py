"""Adding ops to a function, and replacing those that are there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from burnish.ir.core import Block, Op, Value
from burnish.ir.location import UNKNOWN, Location
from burnish.ir.registry import load_standard_dialects
from burnish.ir.types import Type

SomeOp = TypeVar("SomeOp", bound=Op)


class Materializers:
    """The ops that generic passes have to make. The dialects that declare those ops fill this in."""

    constant: Callable[[Any, Type], Op]
    undefined: Callable[[Type], Op]
    select: Callable[[Value, Value, Value], Op]
    jump: Callable[[Block, Sequence[Value]], Op]

    def __getattr__(self, name: str) -> Any:
        load_standard_dialects()
        return object.__getattribute__(self, name)


materializers = Materializers()


class Builder:
    """Inserts ops in `block`, before the op `before` or at the end."""

    def __init__(self, block: Block, before: Op | None = None, location: Location = UNKNOWN) -> None:
        self.block = block
        self.before = before
        self.location = location

    def insert(self, op: SomeOp) -> SomeOp:
        if op.location is UNKNOWN:
            op.location = self.location
        self.block.insert(op, self.before)
        return op

    def at_end(self, block: Block) -> None:
        self.block, self.before = block, None

    def value(self, op: Op) -> Value:
        """Insert an op and give its one result."""
        return self.insert(op).results[0]

    def constant(self, value: Any, type: Type) -> Value:
        return self.value(materializers.constant(value, type))

    def undefined(self, type: Type) -> Value:
        return self.value(materializers.undefined(type))


class Rewriter(Builder):
    """A builder that also replaces and erases, and remembers whether it did."""

    def __init__(self, at: Op) -> None:
        self.changed = False
        self.move_before(at)

    def move_before(self, op: Op) -> None:
        assert op.parent is not None
        self.block, self.before, self.location = op.parent, op, op.location

    def replace(self, op: Op, values: Iterable[Value]) -> None:
        for result, value in zip(op.results, values, strict=True):
            result.replace_uses(value)
        self.erase(op)

    def erase(self, op: Op) -> None:
        if op is self.before:
            self.before = op.next
        op.erase()
        self.changed = True

    def replace_with_jump(self, branch: Op, block: Block, values: Sequence[Value]) -> None:
        self.move_before(branch)
        self.insert(materializers.jump(block, values))
        self.erase(branch)

    def splice(self, block: Block, arguments: Iterable[Value], before: Op) -> list[Value]:
        """Move a block's ops in front of `before`, and give the operands of the terminator that stays behind."""
        assert before.parent is not None
        for argument, value in zip(block.arguments, arguments, strict=True):
            argument.replace_uses(value)
        for op in block:
            if op is not block.last:
                op.detach()
                before.parent.insert(op, before)
        self.changed = True
        return list(block.terminator.operands)
