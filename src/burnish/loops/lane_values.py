"""The values of one vector of iterations: how to widen them, and to find what they are in a single lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from burnish.dialects import buffers, casts, flow, ints, masked, vectors
from burnish.dialects.buffers import DENSE, BufferType
from burnish.dialects.core import Select, is_undefined
from burnish.ir import Block, FloatType, IntType, Type, Value, VectorType, i1, i8, i16, i64
from burnish.loops.plans import Plan
from burnish.passes.affine import Affine
from burnish.passes.rebuilder import LoopBody, Rebuilder
from burnish.passes.simplifier import Index, Kind

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler


def is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def lane_numbers(build: Rebuilder, lanes: int, type: IntType, step: int = 1, start: int = 0) -> Value:
    key = vectors.Pack, lanes, step, start, type
    if (known := build.recall(key)) is None:
        known = build.make(vectors.Pack([build.constant(start + step * lane, type) for lane in range(lanes)]))
        build.remember(key, known)
    return known  # type: ignore[no-any-return]


class LaneValues:
    def __init__(self, build: Scheduler, plan: Plan, count: Value | None = None) -> None:
        self.build = build
        self.plan = plan
        self.lanes = plan.lanes
        self.varying = plan.varying
        self.count = count  # How many lanes hold an iteration, or None for all.
        self.tail = count and self.under(count)  # Those lanes.
        self.mask = self.tail  # The lanes that are really here, or None for all.
        self.firsts: dict[Value, Value] = {}  # The first lane of each atom in the plan's `steps`.

    def wide(self, value: Value) -> Value:
        if isinstance(value.type, VectorType):
            return value
        if is_undefined(value):
            return self.build.undefined(VectorType(value.type, self.lanes))
        return self.build.make(vectors.Splat(value, type=VectorType(value.type, self.lanes)))

    def like(self, models: Sequence[Value], values: Sequence[Value]) -> list[Value]:
        """Each value as a vector, if the old value in its place varies."""
        return [self.wide(value) if model in self.varying else value for model, value in zip(models, values)]

    def lane(self, vector: Value, lane: int) -> Value:
        return self.build.make(vectors.Extract(vector, lane)) if is_vector(vector) else vector

    def any_lane(self, mask: Value) -> Value:
        return self.build.make(vectors.AnyLane(mask)) if is_vector(mask) else mask

    def all_lanes(self) -> Value:
        return self.mask or self.build.constant(1, VectorType(i1, self.lanes))

    def within_mask(self, condition: Value) -> Value:
        if self.mask is None or (self.mask is self.tail and not is_vector(condition)):
            return condition
        return self.build.both(self.mask, self.wide(condition))

    def blend(self, mask: Value, new: Value, old: Value) -> Value:
        if isinstance(choice := new.op, Select) and choice.if_false is old and choice.condition.type is mask.type:
            mask, new = self.build.both(mask, choice.condition), choice.if_true
        return self.build.select(mask, new, old)

    def differ(self, a: Value, b: Value) -> Value:
        """The lanes in which two vectors have other bits."""
        if isinstance(a.type.scalar, FloatType):
            a, b = (self.build.cast(casts.Bitcast, each, IntType(each.type.scalar.bits)) for each in (a, b))
        return self.build.compare("ne", a, b)

    def ramp(self, step: int = 1, start: int = 0, type: IntType = i64) -> Value:
        return lane_numbers(self.build, self.lanes, type, step, start)

    def spread(self, first: Value, step: int) -> Value:
        return self.build.apply(ints.Add, self.wide(first), self.ramp(step))

    def under(self, limit: Value, start: int = 0, most: int = 0) -> Value:
        """The lanes whose number, counted from `start`, is under a limit. That is from 0 to `most`, or the lanes."""
        narrow = i8 if (most or self.lanes) < 2**7 else i16
        limit = self.wide(self.build.cast(casts.Truncate, limit, narrow))
        return self.build.compare("lt", self.ramp(1, start, narrow), limit)

    def last_lane(self) -> Value:
        return self.build.sub(self.count or self.lanes, 1)

    def at_lane(self, form: Affine, lane: Index) -> Value:
        build, step = self.build, self.plan.step(form)
        total = build.affine(lane) * step + form.constant
        for atom, scale in form.terms.items():
            total = total.plus(build.affine(self.firsts.get(atom) or build.mapping[atom]), scale)
        return build.index(total)

    def zeros(self, models: Sequence[Value]) -> list[Value]:
        build = self.build
        return [
            build.undefined(each.type) if isinstance(each.type, BufferType) else build.constant(0, each.type)
            for each in models
        ]

    def scratch(self, type: Type) -> Value:
        """Room for one vector."""
        layout = BufferType(type.scalar, 1, (0,), DENSE)
        return self.build.insert(buffers.Alloc([self.build.constant(self.lanes)], False, type=layout)).result

    def spill(self, vector: Value) -> Value:
        """A buffer of the lanes, so that one can be picked at run time."""
        buffer = self.scratch(vector.type)
        self.build.insert(buffers.Store(buffer, 0, 0, 1, vector, [self.build.constant(0)]))
        return buffer


def repeat_until(
    build: Rebuilder, initial: Sequence[Value], body: Callable[[list[Value]], Sequence[Value]]
) -> list[Value]:
    """A loop that runs at least once. Its body first gives whether to go on."""
    location, types = build.location, [value.type for value in initial]
    with build.inside(Block(types), Kind.LOOP) as block:
        build.insert(flow.Continue.create(body(block.arguments), ()))
    build.location = location
    return build.insert(flow.While.create(initial, types), block).results


def for_each_bit(build: Rebuilder, bits: Value, initial: Sequence[Value], body: LoopBody) -> Sequence[Value]:
    """Run a body with the number of each bit that is set, from the lowest. It first gives whether to go on."""

    def step(state: list[Value]) -> Sequence[Value]:
        less = build.apply(ints.Sub, state[0], build.constant(1))
        below = build.apply(ints.And, less, build.apply(ints.Xor, state[0], build.constant(-1)))
        go_on, *following = body(build.apply(ints.Popcount, below), state[1:])
        rest = build.apply(ints.And, state[0], less)
        return [build.both(go_on, build.compare("ne", rest, 0)), rest, *following]

    return build.choose(
        build.compare("ne", bits, 0), lambda: repeat_until(build, [bits, *initial], step)[1:], lambda: initial
    )


def bits_of(build: Rebuilder, mask: Value) -> Value:
    return build.make(masked.Bits(mask))
