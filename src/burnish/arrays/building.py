"""Index arithmetic and loops, built in place. Nothing is shared or proved here: lowering the nests does that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Self

from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import buffer_type
from burnish.dialects.core import Select
from burnish.ir import Block, Builder, Location, Op, Value, clone_op, i1, i64
from burnish.passes.affine import Affine

Index = Value | int


class Indexer(Builder):
    @classmethod
    def before_op(cls, op: Op, location: Location | None = None) -> Self:
        assert op.parent is not None
        return cls(op.parent, op, location or op.location)

    @classmethod
    def after_op(cls, op: Op, location: Location | None = None) -> Self:
        assert op.parent is not None
        return cls(op.parent, op.next, location or op.location)

    def index(self, number: Index | Affine) -> Value:
        if isinstance(number, Affine):
            terms = [self.mul(atom, scale) for atom, scale in number.terms.items()]
            return self.add(reduce(self.add, terms), number.constant) if terms else self.index(number.constant)
        return self.constant(number, i64) if isinstance(number, int) else number

    def _apply(self, kind: type[ints.IntBinary], a: Index, b: Index) -> Value:
        if isinstance(b, int) and b == kind.identity:
            return self.index(a)
        return self.value(kind(self.index(a), self.index(b)))

    def add(self, a: Index, b: Index) -> Value:
        return self._apply(ints.ExactAdd, a, b)

    def sub(self, a: Index, b: Index) -> Value:
        return self._apply(ints.ExactSub, a, b)

    def mul(self, a: Index, b: Index) -> Value:
        return self._apply(ints.ExactMul, a, b)

    def product(self, factors: Iterable[Index]) -> Value:
        return reduce(self.mul, factors, self.index(1))

    def floordiv(self, a: Index, b: Index) -> Value:
        return self._apply(ints.FloorDiv, a, b)

    def ceildiv(self, a: Index, b: Index) -> Value:
        return self.floordiv(self.add(a, b - 1 if isinstance(b, int) else self.sub(b, 1)), b)

    def minimum(self, a: Index, b: Index) -> Value:
        return self._apply(ints.Min, a, b)

    def maximum(self, a: Index, b: Index) -> Value:
        return self._apply(ints.Max, a, b)

    def clamp(self, a: Index, low: Index, high: Index) -> Value:
        return self.minimum(self.maximum(a, low), high)

    def compare(self, predicate: str, a: Index, b: Index) -> Value:
        return self.value(ints.Compare(predicate, self.index(a), self.index(b)))

    def both(self, *conditions: Value) -> Value:
        return reduce(lambda a, b: self.value(ints.And(a, b)), conditions) if conditions else self.constant(1, i1)

    def select(self, condition: Value, if_true: Index, if_false: Index) -> Value:
        return self.value(Select(condition, self.index(if_true), self.index(if_false)))

    def load(self, buffer: Value, subscripts: Sequence[Value], part: int = 0) -> Value:
        return self.value(buffers.Load(buffer, part, 0, 1, subscripts, type=buffer_type(buffer).element))

    def load_item(self, buffer: Value, subscripts: Sequence[Value]) -> list[Value]:
        return [self.load(buffer, subscripts, part) for part in range(buffer_type(buffer).parts)]

    def store_item(self, parts: Sequence[Value], buffer: Value, subscripts: Sequence[Value]) -> None:
        for part, value in enumerate(parts):
            self.insert(buffers.Store(buffer, part, 0, 1, value, subscripts))

    def copy_items(self, source: Value, target: Value, shape: Sequence[Value], starts: Mapping[int, Value]) -> None:
        """Copy the corner of `source` that has this shape. `starts` says, for some axes, where it goes."""
        indices, body = self.nest(arrays.Each(shape, buffer_type(target).order))
        place = [body.add(starts[axis], index) if axis in starts else index for axis, index in enumerate(indices)]
        body.store_item(body.load_item(source, indices), target, place)

    def take(self, op: Op) -> None:
        if op is not self.before:
            op.detach()
            self.insert(op)

    def _inside(self, op: Op, region: int, block: Block, terminator: Op) -> Self:
        op.regions[region].append(block)
        terminator.location = self.location
        block.insert(terminator)
        return type(self)(block, terminator, self.location)

    def loop(
        self, start: Index, stop: Index, initial: Sequence[Value] = (), independent: bool = False
    ) -> tuple[flow.For, Self]:
        """A loop that hands its carried values on unchanged, and a builder for its body."""
        types, always = [value.type for value in initial], self.constant(1, i1)
        loop = self.insert(flow.For(self.index(start), self.index(stop), initial, 1, independent, types=types))
        body = Block([i64, *types])
        return loop, self._inside(loop, 0, body, flow.Continue(always, body.arguments[1:]))

    def branch(self, condition: Value) -> tuple[flow.If, Self, Self]:
        branch = self.insert(flow.If(condition, types=[]))
        return (
            branch,
            self._inside(branch, 0, Block(), flow.Yield(())),
            self._inside(branch, 1, Block(), flow.Yield(())),
        )

    def nest(self, op: arrays.Nest) -> tuple[list[Value], Self]:
        """Insert a nest with an empty body. Gives its indices, and a builder for that body."""
        body = Block([i64] * len(op.box))
        return body.arguments, self._inside(self.insert(op), 0, body, flow.Yield(()))

    def hand_on(self, values: Iterable[Value]) -> None:
        """Add values to those that the block's terminator gives."""
        end = self.block.terminator
        for value in values:
            end.insert_operand(len(end.operands), value)

    def copy_slice(self, values: Iterable[Value], block: Block, mapping: dict[Value, Value]) -> list[Value]:
        """Compute again what some values take from the ops of a block. `mapping` has what stands in for others."""
        values = list(values)
        for op in slice_of(values, block, mapping):
            self.insert(clone_op(op, mapping))
        return [mapping.get(value, value) for value in values]


class Tuner(Indexer):
    """For sizes that need no proofs. Its ops mean nothing to the prover, which would only search them in vain."""

    def _apply(self, kind: type[ints.IntBinary], a: Index, b: Index) -> Value:
        return super()._apply(_OPAQUE.get(kind, kind), a, b)

    def least(self, a: Index, b: Index) -> Value:
        """Of two that are not negative, as for `greatest` and division."""
        return self._apply(ints.UnsignedMin, a, b)

    def greatest(self, a: Index, b: Index) -> Value:
        return self._apply(ints.UnsignedMax, a, b)


_OPAQUE: dict[type[ints.IntBinary], type[ints.IntBinary]] = {
    ints.ExactAdd: ints.Add,
    ints.ExactSub: ints.Sub,
    ints.ExactMul: ints.Mul,
    ints.FloorDiv: ints.UnsignedDiv,
}


def slice_of(values: Iterable[Value], block: Block, given: Iterable[Value] = ()) -> list[Op]:
    """The ops of a block that some values are computed by, in order."""
    needed: set[Op] = set()
    pending, known = list(values), set(given)
    while pending:
        op = (value := pending.pop()).op
        if op and op.parent is block and op not in needed and value not in known:
            needed.add(op)
            pending += (operand for inner in op.walk() for operand in inner.operands)
    return [op for op in block if op in needed] if needed else []


def replace_operand(op: Op, old: Value, new: Value) -> None:
    for position, operand in enumerate(op.operands):
        if operand is old:
            op.set_operand(position, new)


def shift_index(nest: arrays.Nest, axis: int, start: Value) -> Value:
    """Have a nest's body see one of its indices with `start` added. Gives that sum."""
    index = nest.body.arguments[axis]
    shifted = Builder(nest.body, nest.body.first, nest.location).insert(ints.ExactAdd(start, start))
    index.replace_uses(shifted.result)
    shifted.set_operand(1, index)
    return shifted.result
