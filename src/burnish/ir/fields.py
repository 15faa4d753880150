"""The fields with which an op is declared once, and from which its builder, text form and verifier follow."""

from __future__ import annotations

from collections.abc import Sequence
from math import copysign
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from burnish.ir.types import Type

if TYPE_CHECKING:
    from burnish.ir.core import Block, Op, Value

    Edge = tuple[Block, Sequence[Value]]

T = TypeVar("T")

# An operand's type, or the class of it, or for a vector that of its lanes. None allows any.
Constraint = Type | type[Type] | None


class Field:
    name: str
    index: int

    def __set_name__(self, owner: Any, name: str) -> None:
        self.name = name
        if "_own_fields" not in vars(owner):
            owner._own_fields = []
        owner._own_fields.append(self)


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


def same_attribute(a: Any, b: Any) -> bool:
    """Stricter than `==`: 1, 1.0 and True differ, as do 0.0 and -0.0. A NaN equals one of the same sign."""
    if a is b:
        return True
    if isinstance(a, tuple):
        return isinstance(b, tuple) and len(a) == len(b) and all(map(same_attribute, a, b))
    if type(a) is not type(b):
        return False
    if isinstance(a, complex):
        return same_attribute(a.real, b.real) and same_attribute(a.imag, b.imag)
    if isinstance(a, float):
        return (a == b or (a != a and b != b)) and copysign(1, a) == copysign(1, b)
    return bool(a == b)


class Schema:
    """The fields of one op class, those of its bases first."""

    def __init__(self, declared: type) -> None:
        self.fields = [field for base in declared.__mro__[::-1] for field in base.__dict__.get("_own_fields", ())]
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

    def split(self, arguments: Sequence[Any]) -> tuple[list[Value], tuple[Any, ...], list[Edge]]:
        """Sort a constructor's arguments into operands, attributes and edges. The operands end with the edges'."""
        own: list[Value] = []
        attrs: tuple[Any, ...] = ()
        edges: list[Edge] = []
        rest = [*arguments[::-1]]
        for field in self.arguments:
            kind = type(field)
            if kind is operands:
                own += rest.pop() if rest else ()
            elif not rest:
                raise TypeError(f"missing the field {field.name!r}")
            elif kind is operand:
                own.append(rest.pop())
            elif kind is attribute:
                attrs += (rest.pop(),)
            elif kind is successor:
                edges.append((rest.pop(), rest.pop() if rest else ()))
            else:
                edges += rest.pop()
        if rest:
            raise TypeError(f"{len(rest)} more arguments than fields")
        for _, values in edges:
            own += values
        return own, attrs, edges
