"""One pass of the product kernel: a stretch of terms is added to every sum of a task.

After Goto and van de Geijn (2008), a block of the right matrix is packed into panels, and stays in the second cache
while each tile's rows pass over it from the first. There is one copy of the inner loop. It takes strides, and so runs
on packed data or on the matrices themselves.
"""

from __future__ import annotations

from math import gcd

from burnish.declaring import NamedTuple
from burnish.dialects.buffers import STRIDED
from burnish.dialects.core import Select
from burnish.ir import Value
from burnish.loops.products.tiles import LINE_BYTES, Matrix, Tiles

AHEAD_BYTES, AHEAD_ROWS = 512, 4  # How far ahead the right matrix is asked for: along its rows, and when it is packed.


class Pass(NamedTuple):
    left: Matrix
    right: Matrix
    result: Matrix
    top: Value  # The first tile's number, and that after the last.
    bottom: Value
    first: Value  # Likewise for panels.
    last: Value
    start: Value  # The first term, and how many there are.
    depth: Value
    adds: Value  # Whether an earlier pass has stored sums.


class Passes(Tiles):
    rows: Value
    columns: Value
    packs: Value  # Whether the right matrix is packed. Without masks, a last panel that is too narrow always is.

    def make_room(self, panels: Value, depth: Value) -> None:
        """For the passes that follow, which have at most so many panels and terms."""
        packed = self.mul(self.mul(self.select(self.packs, panels, int(not self.has_masks)), depth), self.width)
        turned = self.mul(depth, self.height * self.variety.left_spread)
        self._packed = self.scratch(self.add(packed, turned), self.width)
        steps = self.constant(self.size), self.constant(self.size * self.height)
        self._turned = Matrix(self._packed.buffer, self.mul(packed, self.size), *steps)
        self._spare = None if self.has_masks else self.scratch(self.height * self.width, self.width)

    def run(self, work: Pass) -> None:
        self._pack(work)
        self.each(work.top, work.bottom, lambda tile: self._across_panels(work, self.mul(tile, self.height)))

    def _columns_of(self, panel: Value) -> Value:
        return self.minimum(self.sub(self.columns, self.mul(panel, self.width)), self.width)

    def _first_packed(self, work: Pass) -> Value:
        return self.select(
            self.packs, work.first, work.last if self.has_masks else self.floordiv(self.columns, self.width)
        )

    def _packed_panel(self, work: Pass, panel: Value, columns: Value | None = None) -> Value:
        top = self.mul(self.sub(panel, self._first_packed(work)), work.depth)
        return self.window(self._packed, top, 0, [work.depth, columns or self.width])

    def _own_panel(self, work: Pass, panel: Value) -> Value:
        return self.window(work.right, work.start, self.mul(panel, self.width), [work.depth, self._columns_of(panel)])

    def _pack(self, work: Pass) -> None:
        """Row by row as far as vectors can read the panels, and the rest column by column."""
        first, step = self._first_packed(work), work.right.row_step
        by_rows = work.last if self.has_masks else self.minimum(self.floordiv(self.columns, self.width), work.last)
        by_rows = self.select(self.compare("eq", work.right.column_step, self.size), by_rows, first)

        def move_row(panel: Value, k: Value) -> None:
            own = self._own_panel(work, panel)
            self.prefetch(own, k, self.mul(step, AHEAD_ROWS), self.width)
            row = self.load_row(own, k, self.masks_for(self._columns_of(panel)))
            self.store_row(row, self._packed_panel(work, panel), k)

        def move_columns(panel: Value) -> None:
            count, zeros = self._columns_of(panel), [self.constant(0, self.vector)] * self.across
            if not self.has_masks:  # What was there might be slow to multiply.
                stale = self.select(self.compare("lt", count, self.width), work.depth, 0)
                self.each(0, stale, lambda k: self.store_row(zeros, self._packed_panel(work, panel), k))
            left = self.mul(panel, self.width)
            self.copy_by_columns(work.right, work.start, left, self._packed_panel(work, panel, count))

        depth = self.select(self.compare("lt", first, by_rows), work.depth, 0)
        self.each(0, depth, lambda k: self.each(first, by_rows, lambda panel: move_row(panel, k)))
        self.each(by_rows, work.last, move_columns)

    def _left_rows(self, work: Pass, row: Value, count: Value, panels: Value) -> Value:
        """A tile's rows. Where each term is in a line of its own, those might not stay in cache, and are copied."""
        left, shape = work.left, [count, work.depth]
        own = self.window(left, row, work.start, shape, STRIDED)
        if not self.variety.left_spread:
            return own
        lying = self.window(left.transposed, work.start, row, shape[::-1])
        copy, lanes = self.window(self._turned.transposed, 0, 0, shape[::-1]), gcd(self.height, self.lanes)

        def move(k: Value) -> None:
            self.prefetch(lying, k, 2 * LINE_BYTES, 1)
            for at in range(0, self.height, lanes):
                self.store_lanes(self.load_lanes(lying, k, at, self.vector_of(lanes)), copy, k, at)

        is_whole = self.both(self.compare("eq", left.row_step, self.size), self.compare("eq", count, self.height))
        copies = self.both(is_whole, self.compare("gt", panels, 1))
        self.each(0, self.select(copies, work.depth, 0), move)
        return self.make(Select(copies, self.window(self._turned, 0, 0, shape, STRIDED), own))

    def _across_panels(self, work: Pass, row: Value) -> None:
        count = self.minimum(self.sub(self.rows, row), self.height)
        rows = [self.constant(0), *(self.minimum(at, self.sub(count, 1)) for at in range(1, self.height))]
        first = self.maximum(work.first, self.floordiv(row, self.width)) if self.variety.symmetric else work.first
        left, panel_bytes = self._left_rows(work, row, count, self.sub(work.last, first)), self.width * self.size
        below = self.sub(self.mul(work.depth, work.right.row_step), self.mul(self.sub(work.last, first), panel_bytes))

        def tile(panel: Value) -> None:
            is_packed, columns = self.compare("ge", panel, self._first_packed(work)), self._columns_of(panel)
            right = self.make(Select(is_packed, self._packed_panel(work, panel), self._own_panel(work, panel)))
            # Near the end of the rows, what comes next is the start of those of the next pass.
            wraps = self.compare("ge", self.add(panel, AHEAD_BYTES // panel_bytes), work.last)
            ahead = self.add(self.select(self.both(wraps, self.negate(is_packed)), below, 0), AHEAD_BYTES)
            masks = self.masks_for(columns)
            sums = self.tile_sums(left, rows, right, masks, ahead)
            own = self.window(work.result, row, self.mul(panel, self.width), [count, columns])
            if self._spare:
                self._store_through(self.window(self._spare, 0, 0, [count, self.width]), sums, own, rows, work.adds)
            else:
                self.store_tile(sums, own, rows, masks, work.adds)

        self.each(first, work.last, tile)

    def _store_through(self, spare: Value, sums: list[Value], own: Value, rows: list[Value], adds: Value) -> None:
        """Without masks, a tile that sticks out to the right goes by way of `spare`, an item at a time."""
        is_narrow = self.compare("lt", self.extent(own, 1), self.width)
        self.store_tile(
            sums, self.make(Select(is_narrow, spare, own)), rows, None, self.both(adds, self.negate(is_narrow))
        )

        def hand_on(i: Value, j: Value) -> None:
            item = self.load(spare, [i, j])
            (total,) = self.choose(adds, lambda: [self.plus(self.load(own, [i, j]), item)], lambda: [item])
            self.store(total, own, [i, j])

        height = self.select(is_narrow, self.extent(own, 0), 0)
        self.each(0, height, lambda i: self.each(0, self.extent(own, 1), lambda j: hand_on(i, j)))
