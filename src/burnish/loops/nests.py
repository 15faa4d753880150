"""Turn whole-array operations into counted loops, in the order that walks their memory.

How a reduction is cut into blocks and parts depends on its extents alone, so its result never depends on the threads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from burnish.dialects import arrays, buffers, casts, floats, ints
from burnish.dialects.buffers import DENSE, BufferType, buffer_type
from burnish.ir import FloatType, FunctionDefinition, Op, Type, Value, f32, f64, i64
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder
from burnish.passes.simplifier import Kind

MAX_UNROLLED, MAX_UNROLLED_OPS = 4, 160
SUM_BLOCK = 512  # Items that are added plainly. The sums of such blocks are added with no further loss.
MAX_PARTS, MIN_PART = 32, 8192  # A reduction to a scalar is cut into parts, which threads can take.
ROWS_AT_ONCE, MAX_TILE = 8, 2048  # For a reduction across rows: how many it reads side by side, and how much of each.

Totals = Sequence[Value]


class Axis(NamedTuple):
    position: int  # In the nest's box.
    start: Value
    stop: Value


def lower_nests(function: FunctionDefinition, context: PassContext) -> None:
    if any(isinstance(op, arrays.Nest) for op in function.walk()):
        _Lowering(function, context).rebuild()


class _Lowering(Rebuilder):
    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, arrays.Nest):
            return super().copy_structure(op)
        zero = self.constant(0)
        self.bind(op.body.arguments, [zero] * len(op.box))
        if isinstance(op, arrays.Nonzero):
            return self._nonzero(op)
        axes = self._axes(op)
        if isinstance(op, arrays.Each):
            self._loops(op, axes, (), lambda _: self._body(op))
            return ()
        if not isinstance(op.result.type, BufferType):
            assert isinstance(op, arrays.Reduce)
            return self._reduce_all(op, axes)
        result = self._allocate(op.result, self.mapped(op.box[: op.result.type.rank]))
        if isinstance(op, arrays.Reduce):
            self._reduce_some(op, axes, result)
        else:
            self._loops(op, axes, (), lambda _: self._store(op, result, self._body(op)))
        return (result,)

    def _allocate(self, like: Value, shape: Sequence[Value]) -> Value:
        result = self.insert(buffers.Alloc(shape, False, type=like.type)).result
        result.name = like.name
        return result

    def _body(self, nest: arrays.Nest) -> list[Value]:
        self.copy_block(nest.body)
        self.location = nest.location
        return self.mapped(nest.yielded)

    def _kept_indices(self, nest: arrays.Nest, result: Value) -> list[Value]:
        return self.mapped(nest.body.arguments[: buffer_type(result).rank])

    def _store(self, nest: arrays.Nest, result: Value, parts: Totals) -> Totals:
        for part, value in enumerate(parts):
            self.store(value, result, self._kept_indices(nest, result), part)
        return ()

    def _axes(self, nest: arrays.Nest) -> list[Axis]:
        """The loops that are needed, outermost first. Two that walk every buffer as one run become one."""
        axes: list[Axis] = []
        for position in nest.order:
            extent = self.current(self.mapping[nest.box[position]])
            if extent.constant == 1:
                continue
            if axes and self.context.enabled("collapse") and self._run_together(nest, axes[-1].position, position):
                self.context.fired("collapse", nest, "contiguous-axes")
                extent = self.mul(axes.pop().stop, extent)
            axes.append(Axis(position, self.constant(0), extent))
        return axes

    def _run_together(self, nest: arrays.Nest, outer: int, inner: int) -> bool:
        """If so, the inner subscript may run past its extent while the outer one stays 0."""
        i, j = nest.body.arguments[outer], nest.body.arguments[inner]
        if isinstance(nest, arrays.Reduce) and (outer < nest.kept) != (inner < nest.kept):
            return False
        if nest.results and isinstance(layout := nest.result.type, BufferType) and outer < layout.rank:
            between = layout.order[layout.order.index(outer) + 1 : layout.order.index(inner) + 1]
            if not between or any(self.current(self.mapping[nest.box[axis]]).constant != 1 for axis in between[:-1]):
                return False
        extent = self.affine(self.mapping[nest.box[inner]])
        rows = [i]  # A slab's index is used with the slab's start added.
        rows += [
            op.result for op in i.users if isinstance(op, ints.ExactAdd) and sum(map(nest.defines, op.operands)) == 1
        ]
        for access in {user for index in (*rows, j) for user in index.users} - {row.op for row in rows}:
            if not isinstance(access, buffers.Access) or nest.defines(access.buffer):
                return False
            layout, subscripts = buffer_type(access.buffer), access.subscripts
            if j.users.get(access) != 1 or sum(row.users.get(access, 0) for row in rows) != 1 or j not in subscripts:
                return False
            at = layout.order.index(subscripts.index(j))
            if layout.packing != DENSE or not at or subscripts[layout.order[at - 1]] not in rows:
                return False
            if self.affine(self.extent(self.mapping[access.buffer], layout.order[at])) != extent:
                return False
        return True

    def _loops(
        self,
        nest: arrays.Nest,
        axes: Sequence[Axis],
        totals: Totals,
        body: Callable[[Totals], Totals],
        free: bool = True,
    ) -> Totals:
        if not axes:
            return body(totals)
        (position, start, stop), inner = axes[0], axes[1:]

        def iteration(index: Value, carried: Totals) -> Totals:
            self.mapping[nest.body.arguments[position]] = index
            return self._loops(nest, inner, carried, body, free)

        count = self.difference(stop, start)
        if not count.terms and 1 < count.constant <= MAX_UNROLLED and self._is_short(nest, axes):
            self.context.fired("unroll", nest, "short-axis")
            for offset in range(count.constant):
                totals = iteration(self.add(start, offset), totals)
            return totals
        return self.repeat(start, stop, totals, iteration, free=free)

    def _is_short(self, nest: arrays.Nest, axes: Sequence[Axis]) -> bool:
        size = len(nest.body.walk())
        for axis in axes:
            size *= axis.stop.constant or MAX_UNROLLED_OPS
        return size <= MAX_UNROLLED_OPS and self.context.enabled("unroll")

    # Reductions.

    def _types(self, nest: arrays.Reduce) -> list[Type]:
        return [value.type for value in nest.yielded]

    def _starts(self, nest: arrays.Reduce) -> list[Value]:
        return [self.constant(arrays.identity(nest.kind, type), type) for type in self._types(nest)]

    def _combine(self, nest: arrays.Reduce, totals: Totals, items: Totals) -> Totals:
        return [self.make(arrays.Accumulate(total, item, nest.kind)) for total, item in zip(totals, items)]

    def _accumulate(self, nest: arrays.Reduce, axes: Sequence[Axis], totals: Totals) -> Totals:
        return self._loops(nest, axes, totals, lambda sums: self._combine(nest, sums, self._body(nest)))

    def _reduce(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        """In one thread, over axes of which the last runs along memory."""
        types = self._types(nest)
        size = self.interval(self.product([axis.stop for axis in axes]))[1]
        if nest.kind != "sum" or not isinstance(types[0], FloatType) or size <= SUM_BLOCK:
            return self._accumulate(nest, axes, self._starts(nest))
        last = axes[-1]

        def add_block(begin: Value, exact: Totals) -> Totals:
            block = last._replace(start=begin, stop=self.minimum(self.add(begin, SUM_BLOCK), last.stop))
            return self._add_exactly(exact, self._accumulate(nest, [block], self._starts(nest)))

        zeros = [self.constant(0, f64)] * (len(types) * (1 if types[0] is f32 else 2))
        exact = self._loops(
            nest, axes[:-1], zeros, lambda sums: self.repeat(last.start, last.stop, sums, add_block, SUM_BLOCK), False
        )
        if types[0] is f32:
            return [self.cast(casts.FloatResize, total, f32) for total in exact]
        # An infinite total makes its correction NaN.
        return [
            self.select(self.make(floats.Compare("eq", lost, lost)), self.apply(floats.Add, total, lost), total)
            for total, lost in zip(exact[::2], exact[1::2])
        ]

    def _add_exactly(self, totals: Totals, items: Totals) -> Totals:
        """float32 is added in float64. For float64, what each addition loses is kept beside it (Knuth's two-sum)."""
        if items[0].type is f32:
            return [
                self.apply(floats.Add, total, self.cast(casts.FloatResize, item, f64))
                for total, item in zip(totals, items)
            ]
        results: list[Value] = []
        for total, lost, item in zip(totals[::2], totals[1::2], items):
            new = self.apply(floats.Add, total, item)
            taken = self.apply(floats.Sub, new, total)
            errors = (
                self.apply(floats.Sub, total, self.apply(floats.Sub, new, taken)),
                self.apply(floats.Sub, item, taken),
            )
            results += new, self.apply(floats.Add, lost, self.apply(floats.Add, *errors))
        return results

    def _reduce_all(self, nest: arrays.Reduce, axes: Sequence[Axis]) -> Totals:
        size = self.product([axis.stop for axis in axes])
        loops = sum(scope.kind is Kind.LOOP for scope in self.scopes)
        if (
            not self.context.target.threads
            or self.interval(size)[1] < 2 * MIN_PART
            or loops > 1
            or (loops and self.depth(size) > 1)
        ):
            return self._reduce(nest, axes)
        first, types = axes[0], self._types(nest)
        wanted = self.maximum(self.minimum(self.floordiv(size, MIN_PART), MAX_PARTS), 1)
        # Whole vectors in each part of a single axis.
        grain = 64 if len(axes) == 1 else 1
        length = self.mul(self.add(self.floordiv(self.floordiv(first.stop, grain), wanted), 1), grain)
        partials = self.insert(
            buffers.Alloc([self.constant(MAX_PARTS)], False, type=BufferType(types[0], len(types), (0,), DENSE))
        ).result

        def reduce_part(part: Value, _: Totals) -> Totals:
            begin = self.mul(part, length)
            own = first._replace(start=begin, stop=self.minimum(self.add(begin, length), first.stop))
            for at, total in enumerate(self._reduce(nest, [own, *axes[1:]])):
                self.store(total, partials, [part], at)
            return ()

        def add_part(part: Value, totals: Totals) -> Totals:
            return self._combine(nest, totals, [self.load(partials, [part], at) for at in range(len(types))])

        self.repeat(0, wanted, (), reduce_part, free=True)
        return self.repeat(0, wanted, self._starts(nest), add_part)

    def _reduce_some(self, nest: arrays.Reduce, axes: Sequence[Axis], result: Value) -> None:
        kept = [axis for axis in axes if axis.position < nest.kept]
        reduced = [axis for axis in axes if axis.position >= nest.kept]
        if not reduced or axes[-1] is reduced[-1]:
            self._loops(nest, kept, (), lambda _: self._store(nest, result, self._reduce(nest, reduced)))
            return
        # Memory runs along a kept axis. Vectors go along that, and each lane adds up its own column.
        if len(reduced) > 1 or self.interval(reduced[0].stop)[1] <= ROWS_AT_ONCE:
            self._loops(
                nest, kept, (), lambda _: self._store(nest, result, self._accumulate(nest, reduced, self._starts(nest)))
            )
            return
        rows, columns = reduced[0], kept[-1]

        def add_rows(tile: Axis, begin: Value) -> Totals:
            band = rows._replace(start=begin, stop=self.minimum(self.add(begin, ROWS_AT_ONCE), rows.stop))

            def column(_: Totals) -> Totals:
                first, place = self.compare("eq", begin, 0), self._kept_indices(nest, result)
                so_far = [
                    self.select(first, start, self.load(result, place, at))
                    for at, start in enumerate(self._starts(nest))
                ]
                return self._store(nest, result, self._accumulate(nest, [band], so_far))

            return self._loops(nest, [tile], (), column)

        def bands(tile: Axis) -> Totals:
            return self.repeat(0, self.maximum(rows.stop, 1), (), lambda begin, _: add_rows(tile, begin), ROWS_AT_ONCE)

        if len(kept) > 1 or self.interval(columns.stop)[1] <= 64:
            self._loops(nest, kept[:-1], (), lambda _: bands(columns))
            return
        count = self.mul(self.maximum(self.ceildiv(columns.stop, 4 * MAX_TILE), 1), 4)
        width = self.mul(self.add(self.floordiv(self.floordiv(columns.stop, 16), count), 1), 16)

        def tile(number: Value, _: Totals) -> Totals:
            begin = self.mul(number, width)
            return bands(columns._replace(start=begin, stop=self.minimum(self.add(begin, width), columns.stop)))

        self.repeat(0, self.floordiv(self.add(columns.stop, self.sub(width, 1)), width), (), tile, free=True)

    def _nonzero(self, nest: arrays.Nonzero) -> Sequence[Value]:
        """Every index is stored, and the next one overwrites it unless it was wanted. So there is no branch to miss."""
        box, count = self.mapped(nest.box), self.mapping[nest.operands[-1]]
        rank = self.constant(len(box))
        result = self._allocate(nest.result, [rank, self.add(count, 1)])

        def note(carried: Totals) -> Totals:
            wanted = self._body(nest)[0]
            for axis, index in enumerate(self.mapped(nest.body.arguments)):
                self.store(index, result, [self.constant(axis), carried[0]])
            return [self.add(carried[0], self.cast(casts.ZeroExtend, wanted, i64))]

        zero = self.constant(0)
        self._loops(nest, [Axis(position, zero, extent) for position, extent in enumerate(box)], [zero], note, False)
        return (result,)
