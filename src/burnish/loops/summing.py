"""Adding up the items of an `array.reduce` on one thread, for one place in its result or for a few abreast."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from burnish.dialects import arrays, buffers, casts, floats, ints
from burnish.dialects.buffers import buffer_type
from burnish.ir import FloatType, Type, Value, f32, f64, i1, i16, i32
from burnish.loops.boxes import Axis, Boxes, Totals

SUM_BLOCK = 512  # Items that are added plainly. The sums of such blocks are added with no further loss.
COUNT_BLOCK = 16384  # Small integers whose sum fits lanes that are 15 bits wider.
FIRST_TRUTH_BLOCK, TRUTH_BLOCK = 16, 4096  # `any` and `all` look at their answer after blocks that grow between these.
BAND, MAX_BAND_OPS = 8, 12  # So many rows of a reduction across rows are written out, if each has so few ops.

Place = dict[Value, Value]  # Some of a nest's indices, each with its value.


class Summing(Boxes):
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
        if not count.terms or not self.proves(-count + BAND) or not self.proves(count - 1):
            return 0
        if len(ops) > MAX_BAND_OPS or any(op.regions for op in ops) or not self._may_unroll():
            return 0
        followers = {index}
        for op in ops:
            if isinstance(op, buffers.Load):
                if not followers.isdisjoint(op.subscripts[axis] for axis in buffer_type(op.buffer).order[:-1]):
                    return next(most for most in range(1, BAND + 1) if self.proves(-count + most))
            elif not followers.isdisjoint(op.operands):
                followers.update(op.results)
        return 0

    def _add_band(self, nest: arrays.Reduce, rows: Axis, most: int, totals: Totals) -> Totals:
        """With a load of its own for each row, which the prefetcher can follow. Rows past the last are it again."""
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


def _lanes_for_count(item: Value) -> Type | None:
    """A type that holds the sum of a block of such items, if there is one narrower than theirs."""
    if not isinstance(item.op, casts.ZeroExtend | casts.SignExtend):
        return None
    bits = item.op.operands[0].type.scalar.bits + COUNT_BLOCK.bit_length()
    return next((each for each in (i16, i32) if bits <= each.bits < item.type.scalar.bits), None)
