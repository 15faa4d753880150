"""The loops of an `array.reduce`.

How one is cut into blocks and parts depends on its extents alone, so its result never depends on the threads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.dialects import arrays, buffers, casts, floats, ints
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import FloatType, Value, f32, f64, i1
from burnish.loops.boxes import Axis, Boxes, Totals
from burnish.passes.simplifier import Kind

SUM_BLOCK = 512  # Items that are added plainly. The sums of such blocks are added with no further loss.
TRUTH_BLOCK = 1024
MAX_PARTS, MIN_PART = 32, 8192  # A reduction is cut into parts, which threads can take.
ROWS_AT_ONCE = 8  # How many rows a reduction across rows reads side by side.
MAX_ROW_PARTS, MIN_PART_ROWS, TILE = 8, 64, 16384  # Each such part has a row of totals, of which a tile is in cache.


class Reducing(Boxes):
    def _starts(self, nest: arrays.Reduce) -> list[Value]:
        return [self.constant(arrays.identity(nest.kind, value.type), value.type) for value in nest.yielded]

    def _combine(self, nest: arrays.Reduce, totals: Totals, items: Totals) -> Totals:
        return [self.make(arrays.Accumulate(total, item, nest.kind)) for total, item in zip(totals, items)]

    def _accumulate(self, nest: arrays.Reduce, axes: Sequence[Axis], totals: Totals) -> Totals:
        return self.loops(nest, axes, totals, lambda sums: self._combine(nest, sums, self.body(nest)))

    def _reduce(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """In one thread, over axes of which the last runs along memory."""
        types = [value.type for value in nest.yielded]
        size = self.interval(self.product([axis.stop for axis in axes]))[1]
        if nest.kind in ("and", "or") and types == [i1] and size > TRUTH_BLOCK and axes:
            return self._until_settled(nest, axes)
        if nest.kind != "sum" or not any(isinstance(type, FloatType) for type in types) or size <= SUM_BLOCK:
            return self._accumulate(nest, axes, self._starts(nest))
        last = axes[-1]

        def add_block(begin: Value, exact: Totals) -> Totals:
            block = last._replace(start=begin, stop=self.minimum(self.add(begin, SUM_BLOCK), last.stop))
            items = self._accumulate(nest, [block], self._starts(nest))
            return [each for trio in zip(exact[::2], exact[1::2], items) for each in self._add_exactly(*trio)]

        def add_row(exact: Totals) -> Totals:
            return self.repeat(last.start, last.stop, exact, add_block, SUM_BLOCK)

        zeros = [self.constant(0, f64 if type is f32 else type) for type in types for _ in range(2)]
        exact = self.loops(nest, axes[:-1], zeros, add_row, False)
        results = []
        for type, total, lost in zip(types, exact[::2], exact[1::2]):
            if type is f64:  # An infinite total makes its correction NaN.
                total = self.select(
                    self.make(floats.Compare("eq", lost, lost)), self.apply(floats.Add, total, lost), total
                )
            results.append(self.cast(casts.FloatResize, total, f32) if type is f32 else total)
        return results

    def _until_settled(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """`any` and `all` stop at the first row or block that decides them."""
        axis = axes[0]

        def step(begin: Value, _: Totals) -> Totals:
            if len(axes) > 1:
                self.mapping[nest.body.arguments[axis.position]] = begin
                (found,) = self._reduce(nest, axes[1:])
            else:
                block = axis._replace(start=begin, stop=self.minimum(self.add(begin, TRUTH_BLOCK), axis.stop))
                (found,) = self._accumulate(nest, [block], self._starts(nest))
            return found if nest.kind == "and" else self.negate(found), found

        return self.repeat_while(axis.start, axis.stop, self._starts(nest), step, 1 if len(axes) > 1 else TRUTH_BLOCK)

    def _add_exactly(self, total: Value, lost: Value, item: Value) -> Totals:
        """float32 is added in float64. For float64, what each addition loses is kept beside it (Knuth's two-sum)."""
        if item.type is f32:
            return self.apply(floats.Add, total, self.cast(casts.FloatResize, item, f64)), lost
        if item.type is not f64:
            return self.apply(ints.Add, total, item), lost
        new = self.apply(floats.Add, total, item)
        taken = self.apply(floats.Sub, new, total)
        of_total = self.apply(floats.Sub, total, self.apply(floats.Sub, new, taken))
        error = self.apply(floats.Add, of_total, self.apply(floats.Sub, item, taken))
        return new, self.apply(floats.Add, lost, error)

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
        layouts = (BufferType(value.type, 1, tuple(range(len(shape))), DENSE) for value in nest.yielded)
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
        count = self.maximum(self.minimum(self.floordiv(size, MIN_PART), MAX_PARTS), 1)
        piece = self._cut(axes[0], count, 64 if len(axes) == 1 else 1)
        partials = self._scratch(nest, self.constant(MAX_PARTS))

        def reduce_part(part: Value, _: Totals) -> Totals:
            for buffer, total in zip(partials, self._reduce(nest, [piece(part), *axes[1:]])):
                self.store(total, buffer, [part])
            return ()

        self.repeat(0, count, (), reduce_part, free=True)
        return self._gather_parts(nest, partials, count)

    def reduce_some(self, nest: arrays.Reduce, axes: Sequence[Axis], result: Value) -> None:
        kept = [axis for axis in axes if axis.position < nest.kept]
        reduced = [axis for axis in axes if axis.position >= nest.kept]

        def fill(item: Callable[[], Totals]) -> None:
            self.loops(nest, kept, (), lambda _: self.put(nest, result, item()))

        if not reduced or axes[-1] is reduced[-1]:
            return fill(lambda: self._reduce(nest, reduced))
        # Memory runs along a kept axis. Vectors go along that, and each lane adds up its own column.
        rows, columns = reduced[0], kept[-1]
        if len(reduced) > 1 or self.interval(rows.stop)[1] <= ROWS_AT_ONCE:
            return fill(lambda: self._accumulate(nest, reduced, self._starts(nest)))
        size = self.mul(rows.stop, columns.stop)
        if len(kept) > 1 or not self._may_be_shared(size, deepest=1):
            places = [(result, part) for part in range(len(nest.yielded))]
            where = lambda: self.kept_indices(nest, result)  # noqa: E731
            self.loops(nest, kept[:-1], (), lambda _: self._add_rows(nest, rows, columns, places, where))
            return None

        wanted = self.minimum(self.floordiv(size, MIN_PART), self.floordiv(rows.stop, MIN_PART_ROWS))
        count = self.maximum(self.minimum(wanted, MAX_ROW_PARTS), 1)
        tiles = self.maximum(self.ceildiv(columns.stop, TILE), 1)
        band, tile = self._cut(rows, count, ROWS_AT_ONCE), self._cut(columns, tiles, 16)
        partials, column = self._scratch(nest, count, columns.stop), nest.body.arguments[columns.position]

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

        def add_band(begin: Value, _: Totals) -> Totals:
            band = rows._replace(start=begin, stop=self.minimum(self.add(begin, ROWS_AT_ONCE), rows.stop))
            first = self.compare("eq", begin, rows.start)

            def add_column(_: Totals) -> Totals:
                so_far = [self.load(buffer, where(), part) for buffer, part in places]
                so_far = [self.select(first, start, old) for start, old in zip(self._starts(nest), so_far)]
                for (buffer, part), total in zip(places, self._accumulate(nest, [band], so_far)):
                    self.store(total, buffer, where(), part)
                return ()

            return self.loops(nest, [columns], (), add_column)

        # With no rows there is still one pass, to store the starting values.
        return self.repeat(rows.start, self.maximum(rows.stop, self.add(rows.start, 1)), (), add_band, ROWS_AT_ONCE)
