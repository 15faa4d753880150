"""The loops of an `array.reduce`.

How one is cut into blocks and parts depends on its extents alone, so its result never depends on the threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from math import prod

from burnish.dialects import arrays, buffers, casts, floats, ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import FloatType, Type, Value, f32, f64, i1, i16, i32
from burnish.loops.boxes import MAX_UNROLLED, Axis, Boxes, Totals
from burnish.passes.simplifier import Kind

SUM_BLOCK = 512  # Items that are added plainly. The sums of such blocks are added with no further loss.
COUNT_BLOCK = 16384  # Small integers whose sum fits lanes that are 15 bits wider.
FIRST_TRUTH_BLOCK, TRUTH_BLOCK = 16, 4096  # `any` and `all` look at their answer after blocks that grow between these.
MAX_PARTS, MIN_PART = 32, 8192  # A reduction is cut into parts, which threads can take.
# How many rows a reduction across rows reads side by side, if each has so few ops. Long rows are likely to come from
# memory, which serves fewer streams better.
ROWS_AT_ONCE, LONG_ROWS_AT_ONCE, MAX_BAND_OPS = 8, 4, 12
LONG_ROW, ROW_MULTIPLE = 2048, 16
# Its rows are cut into pairs of parts. Each part has a row of totals, of which a tile is in the first cache.
MAX_ROW_PARTS, MIN_PARTED_ROWS, PAIR_ROWS, TILE = 16, 64, 512, 4096
SUMS_ABREAST, MAX_ABREAST_OPS = 4, 48  # Rows of a matrix that pass over a vector together, and all of their ops.
FEW_TOTALS, MAX_FEW_TOTALS_OPS = 16, 160  # So many totals, in all of a result, stay in registers.

Place = dict[Value, Value]  # Some of a nest's indices, each with its value.


class Reducing(Boxes):
    _places: Sequence[Place] = ({},)  # Those whose totals are being taken side by side, in the same loops.

    @contextmanager
    def _abreast(self, places: Sequence[Place]) -> Iterator[None]:
        outer, self._places = self._places, places
        yield
        self._places = outer

    def _types(self, nest: arrays.Reduce) -> list[Type]:
        return [value.type for value in nest.yielded] * len(self._places)

    def _items(self, nest: arrays.Reduce, wanted: Sequence[Value]) -> Totals:
        items, places = [], self._places
        with self._abreast([{}]):  # The body may hold reductions of its own.
            for place in places:
                self.mapping.update(place)
                self.body(nest)
                items += self.mapped(wanted)
        return items

    def _put_abreast(self, nest: arrays.Reduce, result: Value, totals: Totals) -> Totals:
        parts = len(nest.yielded)
        for at, place in enumerate(self._places):
            self.mapping.update(place)
            self.put(nest, result, totals[at * parts : (at + 1) * parts])
        return ()

    def _starts(self, nest: arrays.Reduce) -> list[Value]:
        return [self.constant(arrays.identity(nest.kind, type), type) for type in self._types(nest)]

    def _combine(self, nest: arrays.Reduce, totals: Totals, items: Totals, eagerly: bool = False) -> Totals:
        """`eagerly`, if there are other totals to work on meanwhile: both products of a complex one are then fused."""
        found = []
        for total, item in zip(totals, items):
            terms, op = [item], item.op
            if nest.kind == "dot" and (eagerly or len(self._places) > 1) and isinstance(op, floats.Add | floats.Sub):
                first, second = (each.op for each in op.operands)
                if isinstance(first, floats.Mul) and isinstance(second, floats.Mul):
                    a, b = sorted(second.operands, key=self.depth)
                    a = self.apply(floats.Neg, a) if isinstance(op, floats.Sub) else a
                    terms = [first.result, self.apply(floats.Mul, a, b)]
            for term in terms:
                total = self.make(arrays.Accumulate(total, term, nest.kind))
            found.append(total)
        return found

    def _accumulate(self, nest: arrays.Reduce, axes: Sequence[Axis], totals: Totals) -> Totals:
        if len(axes) == 1 and (most := self._band_height(nest, axes[0])):
            return self._add_band(nest, axes[0], most, totals)
        return self.loops(nest, axes, totals, lambda sums: self._combine(nest, sums, self._items(nest, nest.yielded)))

    def _band_height(self, nest: arrays.Reduce, rows: Axis) -> int:
        """The most items that an axis has, if they are a few rows of a matrix and are worth writing out. Else 0."""
        count, index, ops = self.difference(rows.stop, rows.start), nest.body.arguments[rows.position], nest.body.walk()
        if not count.terms or not self.proves(-count + ROWS_AT_ONCE) or not self.proves(count - 1):
            return 0
        if len(ops) > MAX_BAND_OPS or any(op.regions for op in ops) or not self._may_unroll():
            return 0
        followers = {index}
        for op in ops:
            if isinstance(op, buffers.Load):
                if not followers.isdisjoint(op.subscripts[axis] for axis in buffer_type(op.buffer).order[:-1]):
                    return next(most for most in range(1, ROWS_AT_ONCE + 1) if self.proves(-count + most))
            elif not followers.isdisjoint(op.operands):
                followers.update(op.results)
        return 0

    def _add_band(self, nest: arrays.Reduce, rows: Axis, most: int, totals: Totals) -> Totals:
        """With a load of its own for each row, which the prefetcher can follow. Past the last row, that is read again."""
        self.context.fired("unroll", nest, "band-of-rows")
        for at in range(most):
            row = self.add(rows.start, at)
            self.mapping[nest.body.arguments[rows.position]] = self.minimum(row, self.sub(rows.stop, 1))
            added = self._combine(nest, totals, self._items(nest, nest.yielded), eagerly=True)
            totals = [self.select(self.compare("lt", row, rows.stop), new, old) for new, old in zip(added, totals)]
        return totals

    def _may_unroll(self) -> bool:
        return bool(self.context.target.vector_bytes) and self.context.enabled("unroll")

    def _by_blocks(
        self,
        nest: arrays.Reduce,
        axes: Sequence[Axis],
        size: int,
        totals: Totals,
        add: Callable[[Axis, Totals], Totals],
    ) -> Totals:
        last = axes[-1]

        def add_block(begin: Value, so_far: Totals) -> Totals:
            return add(last._replace(start=begin, stop=self.minimum(self.add(begin, size), last.stop)), so_far)

        return self.loops(
            nest, axes[:-1], totals, lambda row: self.repeat(last.start, last.stop, row, add_block, size), False
        )

    def _reduce(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """In one thread, over axes of which the last runs along memory."""
        types = self._types(nest)
        size = self.interval(self.product([axis.stop for axis in axes]))[1]
        if self._can_settle(nest) and size > 4 * FIRST_TRUTH_BLOCK and axes:
            return self._until_settled(nest, axes)
        if nest.kind == "sum" and size > SUM_BLOCK and any(isinstance(type, FloatType) for type in types):
            return self._sum_floats(nest, axes)
        if nest.kind == "sum" and size > SUM_BLOCK and all(map(_lanes_for_count, nest.yielded)):
            return self._count(nest, axes)
        return self._accumulate(nest, axes, self._starts(nest))

    def _sum_floats(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        def add_block(block: Axis, exact: Totals) -> Totals:
            items = self._accumulate(nest, [block], self._starts(nest))
            return [each for trio in zip(exact[::2], exact[1::2], items) for each in self._add_exactly(*trio)]

        types, results = self._types(nest), []
        zeros = [self.constant(0, f64 if type is f32 else type) for type in types for _ in range(2)]
        exact = self._by_blocks(nest, axes, SUM_BLOCK, zeros, add_block)
        for type, total, lost in zip(types, exact[::2], exact[1::2]):
            if type is f64:  # An infinite total makes its correction NaN.
                total = self.select(
                    self.make(floats.Compare("eq", lost, lost)), self.apply(floats.Add, total, lost), total
                )
            results.append(self.cast(casts.FloatResize, total, f32) if type is f32 else total)
        return results

    def _count(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """Add integers that are widened first. Within a block they need less width, and so get more lanes."""
        widenings = [value.op for value in nest.yielded if value.op] * len(self._places)
        narrow = [_lanes_for_count(op.result) or op.result.type for op in widenings]

        def add_item(sums: Totals) -> Totals:
            items = self._items(nest, [op.operands[0] for op in widenings[: len(nest.yielded)]])
            return self._combine(nest, sums, list(map(self.cast, map(type, widenings), items, narrow)))

        def add_block(block: Axis, totals: Totals) -> Totals:
            sums = self.loops(nest, [block], [self.constant(0, each) for each in narrow], add_item)
            widened = (self.cast(casts.SignExtend, each, total.type) for each, total in zip(sums, totals))
            return [self.apply(ints.Add, *pair) for pair in zip(totals, widened)]

        return self._by_blocks(nest, axes, COUNT_BLOCK, self._starts(nest), add_block)

    def _can_settle(self, nest: arrays.Reduce) -> bool:
        return nest.kind in ("and", "or") and self._types(nest) == [i1]

    def _is_open(self, nest: arrays.Reduce, found: Value) -> Value:
        return found if nest.kind == "and" else self.negate(found)

    def _until_settled(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """`any` and `all` stop at the first row or block that decides them."""
        axis = axes[0]

        def row(index: Value, _: Totals) -> Totals:
            self.mapping[nest.body.arguments[axis.position]] = index
            (found,) = self._reduce(nest, axes[1:])
            return self._is_open(nest, found), found

        def block(_: Value, carried: Totals) -> Totals:
            begin, size = self.maximum(carried[0], axis.start), carried[1]
            end = self.minimum(self.add(begin, size), axis.stop)
            (found,) = self._accumulate(nest, [axis._replace(start=begin, stop=end)], self._starts(nest))
            go_on = self.both(self._is_open(nest, found), self.compare("lt", end, axis.stop))
            return go_on, end, self.minimum(self.mul(size, 4), TRUTH_BLOCK), found

        if len(axes) > 1:
            return self.repeat_while(axis.start, axis.stop, self._starts(nest), row)
        first = [axis.start, self.constant(FIRST_TRUTH_BLOCK), *self._starts(nest)]
        return self.repeat_while(axis.start, axis.stop, first, block)[2:]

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

        if places := self._few_places(nest, kept, reduced):
            if kept:
                self.context.fired("unroll", nest, "few-totals")
            with self._abreast(places):
                self._put_abreast(nest, result, self.reduce_all(nest, reduced))
            return None
        if not reduced or axes[-1] is reduced[-1]:
            return self._along_rows(nest, kept, reduced, result)
        # Memory runs along a kept axis. Vectors go along that, and each lane adds up its own column.
        rows, columns = reduced[0], kept[-1]
        if len(reduced) > 1 or self.interval(rows.stop)[1] <= ROWS_AT_ONCE:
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
        band, tile = self._cut(rows, count, ROWS_AT_ONCE), self._cut(columns, tiles, ROW_MULTIPLE)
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
        height = LONG_ROWS_AT_ONCE if is_long else ROWS_AT_ONCE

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


def _lanes_for_count(item: Value) -> Type | None:
    """A type that holds the sum of a block of such items, if there is one narrower than theirs."""
    if not isinstance(item.op, casts.ZeroExtend | casts.SignExtend):
        return None
    bits = item.op.operands[0].type.scalar.bits + COUNT_BLOCK.bit_length()
    return next((each for each in (i16, i32) if bits <= each.bits < item.type.scalar.bits), None)
