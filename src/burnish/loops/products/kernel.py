"""The function that multiplies matrices. It takes both operands and the result, each with `MAX_RANK` axes.

The work is cut into tasks that share nothing. The cuts across the terms follow from the extents and strides alone, so
no result depends on the threads.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from burnish.dialects import flow, ints, mem
from burnish.dialects.buffers import STRIDED
from burnish.dialects.core import Return, Select
from burnish.dialects.products import MAX_RANK
from burnish.ir import Block, FunctionDefinition, Location, Value, i64
from burnish.loops.products.passes import Pass, Passes
from burnish.loops.products.tiles import Matrix, Variety
from burnish.passes.manager import PassContext
from burnish.passes.simplifier import Index, Kind

DEPTH = 256  # The terms of one pass. A packed block has so many rows, and takes half of the second cache.
# With few rows on the left, packing does not pay. The right matrix is then read in this many streams of this length.
FEW_ROWS, STREAMS, STREAM_BYTES = 16, 16, 8192
MIN_BAND = 128  # The rows of a task, which packs blocks for itself.
TASK_CYCLES, LARGE_TASK_CYCLES = 8_000, 16_000_000  # The least for a task, and what is enough to make one more.
TASKS_PER_CORE, FEWEST_CORES, MOST_TASKS = 4, 2, 1024
# A result that is too small to share out is added up from parts, each over some of the terms.
MOST_PARTS, PART_TERMS_PER_ROW = 16, 64
LOAD_CYCLES, TILE_TERMS = 8, 8  # For one row of a panel; and what it takes to start and store a tile, in terms.


class Kernel(Passes):
    def __init__(self, variety: Variety, location: Location, context: PassContext) -> None:
        super().__init__(variety, context)
        self.location = location
        self.operands = [self.function.entry.add_argument(self.layout(MAX_RANK, STRIDED)) for _ in range(3)]
        outer, self.inner, self.rows, self.terms = (self.extent(self.operands[0], axis) for axis in range(MAX_RANK))
        self.stack, self.columns = self.mul(outer, self.inner), self.extent(self.operands[1], MAX_RANK - 1)

    def whole(self) -> FunctionDefinition:
        self.choose(self.compare("gt", self.product([self.stack, self.rows, self.columns]), 0), self._cut_up, tuple)
        return self.finish(Return((), location=self.location))

    def _quotient(self, count: Index, size: Index) -> Value:
        return self.apply(ints.UnsignedDiv, self.index(count), self.index(size))

    def _shares(self, count: Index, size: Index) -> Value:
        """How many pieces of a size it takes to cover a count."""
        return self._quotient(self.add(count, self.sub(size, 1)), size)

    def _clamp(self, value: Index, least: Index, most: Index) -> Value:
        return self.maximum(self.minimum(value, most), least)

    def _digit(self, number: Value, base: Value) -> tuple[Value, Value]:
        """What is left of a number without its last digit, and that digit."""
        rest = self._quotient(number, base)
        return rest, self.sub(number, self.mul(rest, base))

    def _column_step(self, side: int) -> Value:
        is_spread = (self.variety.left_spread, self.variety.right_spread, False)[side]
        return self.stride(self.operands[side], 3) if is_spread else self.constant(self.size)

    def _matrices(self, number: Value) -> list[Matrix]:
        """The operands and the result at one place in the stack."""
        place, found = self._digit(number, self.inner), []
        for side, buffer in enumerate(self.operands):
            offset = self.add(*(self.mul(at, self.stride(buffer, axis)) for axis, at in enumerate(place)))
            found.append(Matrix(buffer, offset, self.stride(buffer, 2), self._column_step(side)))
        return found

    def _share_out(self, count: Value, work: Value, body: Callable[[Value, Value], object]) -> None:
        if not (self.context.target.threads and self.context.enabled("parallelize")):
            body(self.constant(0), count)
            return
        with self.inside(Block([i64, i64]), Kind.LOOP) as block:
            body(*block.arguments)
            self.insert(flow.Yield(()))
        self.insert(mem.Split(count, work, 1), block)

    def _cut_up(self) -> tuple[()]:
        rows, terms, columns, stack = self.rows, self.terms, self.columns, self.stack
        panels, tiles = self.ceildiv(columns, self.width), self.ceildiv(rows, self.height)
        # Nor does packing pay if the rows of a pass fit the first cache as they are.
        step, target = self.stride(self.operands[1], 2), self.context.target
        span = self.mul(self.maximum(step, self.sub(0, step)), self.minimum(terms, DEPTH))
        is_wide, has_gaps = (
            self.compare("gt", span, target.first_cache),
            self.compare("ne", self._column_step(1), self.size),
        )
        self.packs = self.either(has_gaps, self.both(is_wide, self.compare("gt", rows, FEW_ROWS)))
        streams = self.both(is_wide, self.negate(self.packs))

        # Two multiplications start in each cycle. The estimate only guides the cuts, so it may wrap.
        per_term = self.add(self.mul(tiles, self.height * self.across // 2), LOAD_CYCLES)
        work = self.apply(
            ints.Mul, self.apply(ints.Mul, per_term, self.mul(panels, stack)), self.add(terms, TILE_TERMS)
        )
        affordable = self._clamp(self._quotient(work, TASK_CYCLES), 1, MOST_TASKS)
        enough = self.add(self._quotient(work, LARGE_TASK_CYCLES), TASKS_PER_CORE * max(target.cores, FEWEST_CORES))
        wanted = self._shares(self.minimum(affordable, enough), stack)
        parts = self._quotient(terms, self.mul(self.minimum(rows, columns), PART_TERMS_PER_ROW))
        is_low = self.both(self.compare("eq", stack, 1), self.compare("lt", rows, 2 * MIN_BAND))
        parts = self._clamp(parts, 1, self.select(is_low, self.minimum(affordable, MOST_PARTS), 1))
        wanted, part_terms = self._shares(wanted, parts), self._shares(terms, parts)
        passes = self.maximum(self._shares(part_terms, self.select(streams, STREAMS, DEPTH)), 1)
        depth = self._shares(part_terms, passes)

        panel_bytes = self.width * self.size
        most_panels = (max(size // panel_bytes, 1) for size in (STREAM_BYTES, target.second_cache // 2 // DEPTH))
        fewest = self._shares(panels, self.select(streams, *most_panels))
        band_tiles = self._shares(tiles, self._clamp(self._shares(wanted, fewest), 1, self.floordiv(rows, MIN_BAND)))
        down = self._shares(tiles, band_tiles)
        block_panels = self._shares(panels, self._clamp(self._shares(wanted, down), fewest, panels))
        across, area = self._shares(panels, block_panels), self.mul(rows, columns)
        partials = self.scratch(self.mul(self.sub(parts, 1), area), columns)

        def task(number: Value) -> None:
            number, block = self._digit(number, across)
            number, band = self._digit(number, down)
            number, part = self._digit(number, parts)
            top, first = self.mul(band, band_tiles), self.mul(block, block_panels)
            bottom, last = (
                self.minimum(self.add(top, band_tiles), tiles),
                self.minimum(self.add(first, block_panels), panels),
            )
            if self.variety.symmetric:  # The tiles below the diagonal are left out.
                bottom = self.minimum(bottom, self.ceildiv(self.mul(last, self.width), self.height))
            left, right, result = self._matrices(number)
            own = self.window(partials, self.mul(self.sub(part, 1), rows), 0, [rows, columns])
            target = self.make(Select(self.compare("gt", part, 0), own, self.window(result, 0, 0, [rows, columns])))
            result = partials._replace(buffer=target)
            begin = self.mul(part, part_terms)
            end = self.minimum(self.add(begin, part_terms), terms)

            def one_pass(at: Value) -> None:
                start = self.add(begin, self.mul(at, depth))
                count, adds = self._clamp(self.sub(end, start), 0, depth), self.compare("gt", at, 0)
                self.run(Pass(left, right, result, top, bottom, first, last, start, count, adds))

            self.each(0, self.select(self.compare("lt", top, bottom), passes, 0), one_pass)

        def tasks(begin: Value, end: Value) -> None:
            self.make_room(block_panels, depth)
            self.each(begin, end, task)

        self._share_out(self.product([stack, parts, down, across]), work, tasks)
        self.each(1, parts, partial(self._add_part, partials, area))
        if self.variety.symmetric:
            self._mirror()
        return ()

    def _add_part(self, partials: Matrix, area: Value, part: Value) -> None:
        source = self.window(partials, 0, self.mul(self.sub(part, 1), area), [1, area])
        target = self.window(partials._replace(buffer=self.operands[2]), 0, 0, [1, area])

        def add(lanes: int, at: Value) -> None:
            items = (self.load_lanes(window, 0, at, self.vector_of(lanes)) for window in (target, source))
            self.store_lanes(self.plus(*items), target, 0, at)

        whole_vectors = self.rounded_down(area, self.lanes)
        self.each(0, whole_vectors, partial(add, self.lanes), self.lanes)
        self.each(whole_vectors, area, partial(add, 1))

    def _mirror(self) -> None:
        """Fill what is below the panels on the diagonal."""
        side, panels = self.rows, self.ceildiv(self.rows, self.width)

        def panel(number: Value) -> None:
            number, at = self._digit(number, panels)
            result, left = self._matrices(number)[2], self.mul(at, self.width)
            top = self.minimum(self.add(left, self.width), side)
            below = self.window(result, top, left, [self.sub(side, top), self.sub(top, left)])
            self.copy_by_columns(result.transposed, top, left, below)

        work = self.floordiv(self.product([self.stack, side, side]), 2)
        self._share_out(self.mul(self.stack, panels), work, lambda begin, end: self.each(begin, end, panel))
