"""The fields with which an op is declared once, and from which its builder, text form and verifier follow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from burnish.ir.types import Type

if TYPE_CHECKING:
    from burnish.ir.core import Block, Op, Value

T = TypeVar("T")

# An operand's type, or the class of it, or for a vector that of its lanes. None allows any.
Constraint = Type | type[Type] | None


class Field:
    name: str
    index: int

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class operand(Field):
    """One operand."""

    def __init__(self, constraint: Constraint = None) -> None:
        self.constraint = constraint

    def __get__(self, op: Op, owner: type) -> Value:
        return op.operands[self.index]


class operands(Field):
    """Any number of operands. An op has at most one such field, after its single operands."""

    def __init__(self, constraint: Constraint = None) -> None:
        self.constraint = constraint

    def __get__(self, op: Op, owner: type) -> list[Value]:
        return op.operands[self.index : len(op.operands) - sum(op.forwarded)]


class attribute(Field, Generic[T]):
    """A constant that is part of the op."""

    def __init__(self, kind: type[T]) -> None:
        self.kind = kind

    def __get__(self, op: Op, owner: type) -> T:
        return op.attrs[self.index]  # type: ignore[no-any-return]


class region(Field):
    """A region. Reading the field gives its entry block."""

    def __get__(self, op: Op, owner: type) -> Block:
        return op.regions[self.index].blocks[0]


class successor(Field):
    """A block that control may go to next."""

    def __get__(self, op: Op, owner: type) -> Block:
        return op.successors[self.index]


class successors(Field):
    """Any number of successors, after the single ones. The constructor takes pairs of a block and its operands."""

    def __get__(self, op: Op, owner: type) -> Sequence[Block]:
        return op.successors[self.index :]


class Schema:
    """The fields of one op class, those of its bases first."""

    def __init__(self, declared: type) -> None:
        self.fields = [
            field for base in reversed(declared.__mro__) for field in vars(base).values() if isinstance(field, Field)
        ]
        self.operands = self._numbered(operand, operands)
        self.attributes = self._numbered(attribute)
        self.regions = self._numbered(region)
        self.successors = self._numbered(successor, successors)
        self.arguments = [field for field in self.fields if not isinstance(field, region)]
        # Most ops have single operands and then attributes, and nothing else. Their arguments need no sorting.
        kinds = [type(field) for field in self.fields]
        self.operand_count = kinds.count(operand)
        is_flat = kinds == [operand] * self.operand_count + [attribute] * len(self.attributes)
        self.flat_length = len(kinds) if is_flat else None

    def _numbered(self, *kinds: type[Field]) -> list[Any]:
        fields = [field for field in self.fields if isinstance(field, kinds)]
        for index, field in enumerate(fields):
            field.index = index
        return fields

    def split(self, arguments: Sequence[Any]) -> tuple[list[Value], tuple[Any, ...], list[Block], list[int]]:
        """Sort a constructor's arguments into operands, attributes, successors and forwarded counts."""
        own: list[Value] = []
        attrs: list[Any] = []
        edges: list[tuple[Block, Sequence[Value]]] = []
        rest = list(reversed(arguments))
        for field in self.arguments:
            kind = type(field)
            if not rest and kind is not operands:
                raise TypeError(f"missing the field {field.name!r}")
            if kind is operand:
                own.append(rest.pop())
            elif kind is attribute:
                attrs.append(rest.pop())
            elif kind is operands:
                own.extend(rest.pop() if rest else ())
            elif kind is successor:
                edges.append((rest.pop(), rest.pop() if rest else ()))
            else:
                edges.extend(rest.pop())
        if rest:
            raise TypeError(f"{len(rest)} more arguments than fields")
        for _, values in edges:
            own.extend(values)
        return own, tuple(attrs), [block for block, _ in edges], [len(values) for _, values in edges]
