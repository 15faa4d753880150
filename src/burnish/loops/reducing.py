"""The loops of an `array.reduce`.

How one is cut into blocks and parts depends on its extents alone, so its result never depends on the threads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import prod

from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import Value
from burnish.loops.boxes import MAX_UNROLLED, Axis, Totals
from burnish.loops.summing import BAND, SUM_BLOCK, Place, Summing
from burnish.passes.simplifier import Kind

MAX_PARTS, MIN_PART = 32, 8192  # A reduction is cut into parts, which threads can take.
LONG_ROW, LONG_BAND = 512, 4  # Long rows are likely to come from afar, and then fewer streams are served better.
# The rows of a reduction across rows are cut into pairs of parts. Each has a row of totals, a tile at a time.
MAX_ROW_PARTS, MIN_PARTED_ROWS, PAIR_ROWS, TILE, ROW_MULTIPLE = 16, 64, 512, 4096, 16
SUMS_ABREAST, MAX_ABREAST_OPS = 4, 48  # Rows of a matrix that pass over a vector together, and all of their ops.
FEW_TOTALS, MAX_FEW_TOTALS_OPS = 16, 160  # So many totals, in all of a result, stay in registers.


class Reducing(Summing):
    def _may_be_shared(self, size: Value, deepest: int) -> bool:
        loops = sum(scope.kind is Kind.LOOP for scope in self.scopes)
        return self.context.target.threads and self.interval(size)[1] >= 2 * MIN_PART and loops <= deepest

    def _cut(self, axis: Axis, count: Value, grain: int) -> Callable[[Value], Axis]:
        """The pieces of an axis, by number. They start at multiples of `grain`, so the last ones may be empty."""
        length = self.mul(self.add(self.floordiv(self.floordiv(axis.stop, grain), count), 1), grain)

        def piece(number: Value) -> Axis:
            begin = self.mul(number, length)
            return axis._replace(start=begin, stop=self.minimum(self.add(begin, length), axis.stop))

        return piece

    def _scratch(self, nest: arrays.Reduce, *shape: Value) -> list[Value]:
        layouts = (BufferType(type, 1, tuple(range(len(shape))), DENSE) for type in self._types(nest))
        return [self.insert(buffers.Alloc(shape, False, type=layout)).result for layout in layouts]

    def _gather_parts(self, nest: arrays.Reduce, partials: Sequence[Value], count: Value, *rest: Value) -> Totals:
        def add_part(part: Value, totals: Totals) -> Totals:
            return self._combine(nest, totals, [self.load(buffer, [part, *rest]) for buffer in partials])

        return self.repeat(0, count, self._starts(nest), add_part, free=True)

    def reduce_all(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        size = self.product([axis.stop for axis in axes])
        if not self._may_be_shared(
            size, deepest=self.depth(size) <= 1
        ):  # A size that varies in a loop is likely small.
            return self._reduce(nest, axes)
        if not self._can_settle(nest):
            return self._in_parts(nest, axes)
        # The start alone often decides, and then no thread need be woken.
        rest = self.maximum(self.product([axis.stop for axis in axes[1:]]), 1)
        head = self.select(self.compare("lt", size, 2 * MIN_PART), axes[0].stop, self.floordiv(MIN_PART, rest))

        def attempt(number: Value, _: Totals) -> Totals:
            stop = self.minimum(self.select(self.compare("eq", number, 0), head, axes[0].stop), axes[0].stop)
            (found,) = self._in_parts(nest, [axes[0]._replace(stop=stop), *axes[1:]])
            return self.both(self._is_open(nest, found), self.compare("lt", stop, axes[0].stop)), found

        return self.repeat_while(0, 2, self._starts(nest), attempt)

    def _in_parts(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        size = self.product([axis.stop for axis in axes])
        count = self.maximum(self.minimum(self.floordiv(size, MIN_PART), MAX_PARTS), 1)
        piece = self._cut(axes[0], count, 64 if len(axes) == 1 else 1)
        partials = self._scratch(nest, self.constant(MAX_PARTS))

        def reduce_part(part: Value, _: Totals) -> Totals:
            for buffer, total in zip(partials, self._reduce(nest, [piece(part), *axes[1:]])):
                self.store(total, buffer, [part])
            return ()

        self.repeat(0, count, (), reduce_part, free=True)
        return self._gather_parts(nest, partials, count)

    def _few_places(self, nest: arrays.Reduce, kept: Sequence[Axis], reduced: Sequence[Axis]) -> list[Place] | None:
        """Those of the whole result, if it is so small that one pass over the items can keep it in registers."""
        extents, size = [axis.stop.constant for axis in kept], self.product([axis.stop for axis in reduced])
        if None in extents or self.interval(size)[1] <= SUM_BLOCK or not self.context.enabled("unroll"):
            return None
        count = prod(extents)
        if not 0 < count * len(nest.yielded) <= FEW_TOTALS or count * len(nest.body.walk()) > MAX_FEW_TOTALS_OPS:
            return None
        indices = [nest.body.arguments[axis.position] for axis in kept]
        return [dict(zip(indices, map(self.constant, place))) for place in product(*map(range, extents))]

    def _rows_abreast(self, nest: arrays.Reduce, rows: Axis, terms: Axis) -> int:
        """How many sums to take together. They share the loads of a vector, and need not wait for each other."""
        count, ops = SUMS_ABREAST // len(nest.yielded), nest.body.walk()
        if nest.kind != "dot" or count * len(ops) > MAX_ABREAST_OPS or any(op.regions for op in ops):
            return 1
        is_short = self.interval(rows.stop)[1] < count or self.interval(terms.stop)[1] <= MAX_UNROLLED
        return 1 if is_short or not self._may_unroll() else count

    def _along_rows(self, nest: arrays.Reduce, kept: Sequence[Axis], reduced: Sequence[Axis], result: Value) -> None:
        count = self._rows_abreast(nest, kept[-1], reduced[-1]) if kept and reduced else 1
        if count == 1:
            self.loops(nest, kept, (), lambda _: self.put(nest, result, self._reduce(nest, reduced)))
            return
        index, last = nest.body.arguments[kept[-1].position], self.sub(kept[-1].stop, 1)

        def group(number: Value, _: Totals) -> Totals:
            """Rows past the last are the last again."""
            with self._abreast(
                [{index: self.minimum(self.add(self.mul(number, count), at), last)} for at in range(count)]
            ):
                return self._put_abreast(nest, result, self._reduce(nest, reduced))

        self.context.fired("unroll", nest, "rows-abreast")
        groups = self.ceildiv(kept[-1].stop, count)
        self.loops(nest, kept[:-1], (), lambda _: self.repeat(0, groups, (), group, free=True))

    def reduce_some(self, nest: arrays.Reduce, axes: Sequence[Axis], result: Value) -> None:
        kept = [axis for axis in axes if axis.position < nest.kept]
        reduced = [axis for axis in axes if axis.position >= nest.kept]

        def fill(item: Callable[[], Totals]) -> None:
            self.loops(nest, kept, (), lambda _: self.put(nest, result, item()))

        if few := self._few_places(nest, kept, reduced):
            if kept:
                self.context.fired("unroll", nest, "few-totals")
            with self._abreast(few):
                self._put_abreast(nest, result, self.reduce_all(nest, reduced))
            return None
        if not reduced or axes[-1] is reduced[-1]:
            return self._along_rows(nest, kept, reduced, result)
        # Memory runs along a kept axis. Vectors go along that, and each lane adds up its own column.
        rows, columns = reduced[0], kept[-1]
        if len(reduced) > 1 or self.interval(rows.stop)[1] <= BAND:
            return fill(lambda: self._accumulate(nest, reduced, self._starts(nest)))
        size, places = self.mul(rows.stop, columns.stop), [(result, part) for part in range(len(nest.yielded))]
        in_result = partial(self.kept_indices, nest, result)
        if len(kept) > 1 or not self._may_be_shared(size, deepest=1):
            self.loops(nest, kept[:-1], (), lambda _: self._add_rows(nest, rows, columns, places, in_result))
            return None
        tiles = self.maximum(self.ceildiv(columns.stop, TILE), 1)
        if self.interval(rows.stop)[1] < MIN_PARTED_ROWS:
            tiles = self.maximum(tiles, self.minimum(self.floordiv(size, MIN_PART), MAX_ROW_PARTS))
            tile = self._cut(columns, tiles, ROW_MULTIPLE)
            self.repeat(0, tiles, (), lambda at, _: self._add_rows(nest, rows, tile(at), places, in_result), free=True)
            return None

        pairs = self.minimum(self.floordiv(size, 2 * MIN_PART), self.ceildiv(rows.stop, PAIR_ROWS))
        count = self.maximum(self.minimum(self.mul(pairs, 2), MAX_ROW_PARTS), 1)
        band, tile = self._cut(rows, count, BAND), self._cut(columns, tiles, ROW_MULTIPLE)
        # No two parts share a line of cache, and no vector straddles two.
        partials = self._scratch(nest, count, self.mul(self.ceildiv(columns.stop, ROW_MULTIPLE), ROW_MULTIPLE))
        column = nest.body.arguments[columns.position]

        def task(number: Value, _: Totals) -> Totals:
            part, places = self.floordiv(number, tiles), [(buffer, 0) for buffer in partials]
            own = tile(self.sub(number, self.mul(part, tiles)))
            return self._add_rows(nest, band(part), own, places, lambda: [part, self.mapping[column]])

        self.repeat(0, self.mul(count, tiles), (), task, free=True)
        return fill(lambda: self._gather_parts(nest, partials, count, self.mapping[column]))

    def _add_rows(
        self,
        nest: arrays.Reduce,
        rows: Axis,
        columns: Axis,
        places: Sequence[tuple[Value, int]],
        where: Callable[[], Sequence[Value]],
    ) -> Totals:
        """Total each column, a few rows at a time, in `places`: a buffer and a part for each thing that is yielded."""
        is_long = self.interval(self.mapping[nest.box[columns.position]])[0] >= LONG_ROW
        height = LONG_BAND if is_long or len(nest.yielded) > 1 else BAND

        def add_band(begin: Value, _: Totals) -> Totals:
            band = rows._replace(start=begin, stop=self.minimum(self.add(begin, height), rows.stop))
            return update(
                lambda: self._accumulate(nest, [band], [self.load(buffer, where(), part) for buffer, part in places])
            )

        def update(totals: Callable[[], Totals]) -> Totals:
            def column(_: Totals) -> Totals:
                for (buffer, part), total in zip(places, totals()):
                    self.store(total, buffer, where(), part)
                return ()

            return self.loops(nest, [columns], (), column)

        update(lambda: self._starts(nest))
        return self.repeat(rows.start, rows.stop, (), add_band, height)
