"""Whole-array operations: a body that is run for every index in a box, in no promised order.

A body takes one index for each extent. It never raises: its checks were made before the op.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any

from burnish.dialects import ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.dialects.core import require_same_type
from burnish.dialects.floats import rounded
from burnish.dialects.flow import Yield
from burnish.dialects.storage import Buffer, writer
from burnish.ir import FloatType, InvalidIR, Op, Type, Value, attribute, i1, i64, operand, operands, region
from burnish.ir.evaluation import Evaluator, Fault, Lanewise, RunsRegions, Visits
from burnish.ir.interfaces import Effect, HasEffects, Pure, allocates


class Nest(HasEffects, RunsRegions, Op):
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
        if any(index.type is not i64 for index in self.body.arguments):
            raise InvalidIR("each index is an i64", self)

    def _require_buffer(self, rank: int, item: Sequence[Type]) -> None:
        kind = self.result.type if len(self.results) == 1 else None
        if not (isinstance(kind, BufferType) and (kind.rank, kind.packing) == (rank, DENSE)):
            raise InvalidIR(f"makes one dense buffer of rank {rank}", self)
        if [kind.element] * kind.parts != list(item):
            raise InvalidIR(f"makes items of {list(item)}, which do not fit {kind}", self)

    def _put(self, buffer: Buffer, index: Sequence[int], parts: Sequence[Any]) -> None:
        kind, offset = buffer_type(self.result), buffer.locate(index)
        for part, value in enumerate(parts):
            writer(kind.element)(buffer.memory, offset + part * kind.element_size, value)


def _indices(extents: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return iter(()) if 0 in extents else product(*map(range, extents))


class Map(Nest, name="array.map"):
    """A new buffer. The body yields the parts of each item, and writes nothing."""

    def verify(self) -> None:
        super().verify()
        self._require_buffer(len(self.box), [value.type for value in self.yielded])

    def run(self, *extents: Any) -> Visits:
        result = buffer_type(self.result).allocate(extents)
        for index in _indices(extents):
            self._put(result, index, (yield 0, index))
        return (result,)


class Each(Nest, name="array.each"):
    """The body stores. No run of it touches an item that another writes."""

    def verify(self) -> None:
        super().verify()
        if self.results or self.yielded:
            raise InvalidIR("has no results, and yields nothing", self)

    def run(self, *extents: Any) -> Visits:
        """Every other index first, so that a dependence between neighbours shows whichever way it runs."""
        for parity in (1, 0):
            for index in _indices(extents):
                if sum(index) % 2 == parity:
                    yield 0, index
        return ()


class Nonzero(Nest, name="array.nonzero"):
    """The indices at which the body yields true, in C order, as a new `i64` buffer with one row for each axis.

    The last operand is not an extent: it is how many such indices there are.
    """

    @property
    def box(self) -> list[Value]:
        return self.operands[:-1]

    def verify(self) -> None:
        super().verify()
        if not self.operands or [value.type for value in self.yielded] != [i1]:
            raise InvalidIR("takes a count, and yields one i1", self)
        self._require_buffer(2, [i64])

    def run(self, *operands: Any) -> Visits:
        *extents, count = operands
        result, found = buffer_type(self.result).allocate((len(extents), count + 1)), 0
        for index in _indices(extents):
            if (yield 0, index)[0]:
                for axis, subscript in enumerate(index):
                    self._put(result, (axis, found), (subscript,))
                found += 1
        if found != count:
            raise Fault(f"finds {found} indices, but was told of {count}")
        return (result,)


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
        types = [value.type for value in self.yielded]
        if not (types and 0 <= self.kept <= len(self.box)):
            raise InvalidIR("yields an item, and keeps no more axes than it has", self)
        if self.kept or [result.type for result in self.results] != types:
            self._require_buffer(self.kept, types)

    def run(self, *extents: Any) -> Visits:
        kept, types = self.kept, [value.type for value in self.yielded]
        result = kind.allocate(extents[:kept]) if isinstance(kind := self.result.type, BufferType) else None
        for outer in _indices(extents[:kept]):
            items = []
            for inner in _indices(extents[kept:]):
                items.append((yield 0, outer + inner))
            totals = [_total(self.kind, type, [item[part] for item in items]) for part, type in enumerate(types)]
            if result is None:
                return totals
            self._put(result, outer, totals)
        return (result,)


REDUCTIONS = ("sum", "dot", "prod", "min", "max", "umin", "umax", "and", "or", "xor")
_INTEGER_STEPS: dict[str, type[ints.IntBinary]] = {
    "sum": ints.Add, "dot": ints.Add, "prod": ints.Mul, "min": ints.Min, "max": ints.Max, "umin": ints.UnsignedMin,
    "umax": ints.UnsignedMax, "and": ints.And, "or": ints.Or, "xor": ints.Xor,
}  # fmt: skip


def _step(kind: str, scalar: Any) -> Evaluator:
    """The function that takes one more item into a total."""
    if not isinstance(scalar, FloatType):
        return ints.wrapping(_INTEGER_STEPS[kind], scalar)
    if kind in ("min", "max"):
        better = ints.PREDICATES["lt" if kind == "min" else "gt"]
        return lambda total, item: item if item != item or better(item, total) else total
    return lambda total, item: rounded(total * item if kind == "prod" else total + item, scalar)


def _total(kind: str, scalar: Any, items: list[Any]) -> Any:
    step, start = _step(kind, scalar), identity(kind, scalar)
    while kind == "sum" and len(items) > 2:  # Pairwise.
        items = [*map(step, items[::2], items[1::2]), *items[len(items) & ~1 :]]
    return reduce(step, items, float(start) if isinstance(scalar, FloatType) else scalar.wrap(start))


class Accumulate(Pure, Lanewise, Op, name="loop.accumulate"):
    """One step of a reduction, in a loop. It tells the loop passes that they may take the steps in another order."""

    total = operand()
    item = operand()
    kind = attribute(str)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return operands[0].type

    def verify(self) -> None:
        require_same_type(self, self.operands)
        if self.kind not in REDUCTIONS:
            raise InvalidIR(f"the kind must be one of {', '.join(REDUCTIONS)}", self)

    def evaluator(self) -> Evaluator:
        return _step(self.kind, self.result.type.scalar)


def identity(kind: str, type: Type) -> int | float:
    """The number that a reduction starts from."""
    scalar = type.scalar
    if kind in ("min", "max"):
        largest = math.inf if isinstance(scalar, FloatType) else (1 << scalar.bits - 1) - 1
        return largest if kind == "min" else -largest - (not isinstance(scalar, FloatType))
    return {"prod": 1, "umin": -1, "and": -1}.get(kind, 0)
