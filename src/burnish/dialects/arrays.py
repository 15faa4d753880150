"""Whole-array operations: a body that is run for every index in a box, in no promised order.

A body takes one index for each extent. It never raises: its checks were made before the op.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from burnish.dialects.buffers import BufferType
from burnish.dialects.flow import Yield
from burnish.ir import FloatType, InvalidIR, Op, Type, Value, attribute, i64, operand, operands, region
from burnish.ir.interfaces import Effect, HasEffects, Pure, allocates


class Nest(HasEffects, Op):
    """`order` lists the axes from the outermost loop to the innermost, as the memory that is touched suggests."""

    extents = operands(i64)
    order = attribute(tuple)
    body = region()
    result_count = None

    def effects(self) -> Sequence[Effect]:
        return [allocates(result) for result in self.results if isinstance(result.type, BufferType)]

    @property
    def box(self) -> list[Value]:
        return self.operands

    @property
    def yielded(self) -> list[Value]:
        return self.body.terminator.operands

    def verify(self) -> None:
        if len(self.body.arguments) != len(self.box) or sorted(self.order) != list(range(len(self.box))):
            raise InvalidIR("needs one index, and one place in the order, for each extent", self)
        if not isinstance(self.body.last, Yield):
            raise InvalidIR("the body must end with a yield", self)


class Map(Nest, name="array.map"):
    """A new buffer. The body yields the parts of each item, and writes nothing."""


class Each(Nest, name="array.each"):
    """The body stores. No run of it touches an item that another writes."""


class Nonzero(Nest, name="array.nonzero"):
    """The indices at which the body yields true, in C order, as a new `i64` buffer with one row for each axis.

    The last operand is not an extent: it is how many such indices there are.
    """

    @property
    def box(self) -> list[Value]:
        return self.operands[:-1]


class Reduce(Nest, name="array.reduce"):
    """Combine what the body yields over all but the first `kept` axes: into a new buffer, or scalars if none is kept.

    `kind` is one of `REDUCTIONS`. The order is free, but never depends on the number of threads. A float `sum` keeps
    its error as small as pairwise summation does. A `dot` is a plain sum that may fuse the body's last product.
    Float `min` and `max` give NaN if any item is one.
    """

    kept = attribute(int)
    kind = attribute(str)

    def verify(self) -> None:
        super().verify()
        if self.kind not in REDUCTIONS:
            raise InvalidIR(f"the kind must be one of {', '.join(REDUCTIONS)}", self)


REDUCTIONS = ("sum", "dot", "prod", "min", "max", "umin", "umax", "and", "or", "xor")


class Accumulate(Pure, Op, name="loop.accumulate"):
    """One step of a reduction, in a loop. It tells the loop passes that they may take the steps in another order."""

    total = operand()
    item = operand()
    kind = attribute(str)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type


def identity(kind: str, type: Type) -> int | float:
    """The number that a reduction starts from."""
    scalar = type.scalar
    if kind in ("min", "max"):
        largest = math.inf if isinstance(scalar, FloatType) else (1 << scalar.bits - 1) - 1
        return largest if kind == "min" else -largest - (not isinstance(scalar, FloatType))
    return {"prod": 1, "umin": -1, "and": -1}.get(kind, 0)
