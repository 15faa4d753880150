"""The function that multiplies matrices, after Goto and van de Geijn (2008).

The sums of a *tile*, a few rows by two vectors, stay in registers while a stretch of their terms is added. A block of
the right matrix is packed into *panels* as wide as a tile, and stays in the second cache while every row passes over
it. The result is cut into tasks that share nothing, and each sum takes its terms in an order that follows from the
extents and strides alone, so no result depends on the threads.

There is one copy of the inner loop. It takes strides, and so runs on packed data or on the matrices themselves.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, floats, flow, ints, mem, vectors
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType, buffer_type
from burnish.dialects.core import Return, Select
from burnish.dialects.products import MAX_RANK, Product
from burnish.ir import Block, FloatType, FunctionDefinition, Type, Value, VectorType, i64
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder
from burnish.passes.simplifier import Index, Kind

DEPTH = 256  # The terms of each sum that are added in one pass over a packed block.
BLOCK_BYTES = 512 * 1024
# With few rows, each item on the right is used too seldom to pay for packing. So many of its rows are then read side
# by side as the prefetcher can follow, each for so many bytes.
STREAMS, STREAM_BYTES = 16, 8192
MIN_BAND = 128  # Rows of a task, each of which packs its own blocks.
TASK_CYCLES, LARGE_TASK_CYCLES, FEW_TASKS, MOST_TASKS = 8_000, 2_000_000, 8, 256
LOAD_CYCLES_PER_LINE = 8


def kernel_for(product: Product, context: PassContext) -> str:
    """The name of a function of the module that takes both operands and the result, each with `MAX_RANK` axes."""
    element = buffer_type(product.result).element
    name = f"{'gram' if product.symmetric else 'product'}.{element}"
    if name not in context.module.functions:
        build = _Kernel(name, element, product.symmetric, context)
        build.location = product.location
        context.module.add(build.whole())
    return name


class Matrix(NamedTuple):
    """Items of a buffer, from an offset. That and the steps are in bytes."""

    buffer: Value
    offset: Value
    row_step: Value
    column_step: Value


class _Kernel(Rebuilder):
    def __init__(self, name: str, element: Type, symmetric: bool, context: PassContext) -> None:
        super().__init__(FunctionDefinition(name), context)
        self.element, self.symmetric = element, symmetric
        target = context.target
        vector_bytes = target.vector_bytes if context.enabled("vectorize") else 0
        layout = BufferType(element, 1, tuple(range(MAX_RANK)), STRIDED)
        self.size = layout.item_size
        self.lanes = max(vector_bytes // self.size, 1)
        self.vector = VectorType(element, self.lanes) if self.lanes > 1 else element
        # The sums leave a register for each vector of a panel's row, and two for the factor and the product.
        self.across = 2 if target.vector_registers >= 16 else 1
        self.height = min((target.vector_registers - 2) // self.across - 1, 8)
        self.width = self.across * self.lanes
        self.operands = [self.function.entry.add_argument(layout) for _ in range(3)]
        self.rows, self.terms = (self.extent(self.operands[0], MAX_RANK - back) for back in (2, 1))
        self.columns = self.extent(self.operands[1], MAX_RANK - 1)

    # Pieces.

    def each(self, start: Index, stop: Index, body: Callable[[Value], object], step: int = 1) -> None:
        self.repeat(start, stop, (), lambda index, _: (body(index), ())[1], step)

    def when(self, condition: Value, body: Callable[[], object], otherwise: Callable[[], object] = tuple) -> None:
        self.choose(condition, lambda: (body(), ())[1], lambda: (otherwise(), ())[1])

    def shares(self, count: Index, size: Index) -> Value:
        """How many pieces of a size it takes to cover a count."""
        return self.floordiv(self.add(count, self.sub(size, 1)), size)

    def clamp(self, value: Index, least: Index, most: Index) -> Value:
        return self.maximum(self.minimum(value, most), least)

    def window(self, matrix: Matrix, top: Index, left: Index, shape: Sequence[Index], packing: str = STRIDED) -> Value:
        offset = self.add(matrix.offset, self.add(self.mul(top, matrix.row_step), self.mul(left, matrix.column_step)))
        layout = [*map(self.index, shape), matrix.row_step, matrix.column_step]
        return self.make(buffers.View(matrix.buffer, offset, layout, type=BufferType(self.element, 1, (0, 1), packing)))

    def scratch(self, items: Index, row_items: int) -> Matrix:
        made = self.insert(buffers.Alloc([self.index(items)], False, type=BufferType(self.element, 1, (0,), DENSE)))
        return Matrix(made.result, self.constant(0), self.constant(row_items * self.size), self.constant(self.size))

    def either_window(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.make(Select(condition, if_true, if_false))

    def load_row(self, window: Value, row: Index) -> list[Value]:
        places = ([self.index(row), self.constant(at)] for at in range(0, self.width, self.lanes))
        return [self.insert(buffers.Load(window, 0, 1, 1, place, type=self.vector)).result for place in places]

    def store_row(self, row_of_vectors: Sequence[Value], window: Value, row: Index) -> None:
        for at, value in enumerate(row_of_vectors):
            self.insert(buffers.Store(window, 0, 1, 1, value, [self.index(row), self.constant(at * self.lanes)]))

    def plus(self, a: Value, b: Value) -> Value:
        return self.apply(floats.Add if isinstance(self.element, FloatType) else ints.Add, a, b)

    def plus_product(self, total: Value, a: Value, b: Value) -> Value:
        if not isinstance(self.element, FloatType):
            return self.plus(total, self.apply(ints.Mul, a, b))
        if self.context.target.fma:
            return self.apply(floats.FusedMulAdd, a, b, total)
        return self.plus(total, self.apply(floats.Mul, a, b))

    def copy_items(self, source: Value, target: Value, rows: Value, columns: Value) -> None:
        self.each(
            0, rows, lambda i: self.each(0, columns, lambda j: self.store(self.load(source, [i, j]), target, [i, j]))
        )

    def share_out(self, count: Value, work: Value, body: Callable[[Value, Value], object]) -> None:
        if not (self.context.target.threads and self.context.enabled("parallelize")):
            body(self.constant(0), count)
            return
        with self.inside(Block([i64, i64]), Kind.LOOP) as block:
            body(*block.arguments)
            self.insert(flow.Yield(()))
        self.insert(mem.Split(count, work, 1), block)

    def matrices(self, number: Value) -> list[Matrix]:
        """The operands and the result at one place in the stack."""
        inner = self.extent(self.operands[0], 1)
        outer = self.floordiv(number, inner)
        place = outer, self.sub(number, self.mul(outer, inner))
        found = []
        for buffer in self.operands:
            offset = self.add(*(self.mul(at, self.stride(buffer, axis)) for axis, at in enumerate(place)))
            found.append(Matrix(buffer, offset, self.stride(buffer, 2), self.stride(buffer, 3)))
        return found

    # From the outside in.

    def whole(self) -> FunctionDefinition:
        stack = self.mul(self.extent(self.operands[0], 0), self.extent(self.operands[0], 1))
        self.when(self.compare("gt", self.product([stack, self.rows, self.columns]), 0), lambda: self.cut_up(stack))
        return self.finish(Return((), location=self.location))

    def cut_up(self, stack: Value) -> None:
        rows, terms, width = self.rows, self.terms, self.width
        is_spread = self.compare("ne", self.stride(self.operands[1], 3), self.size)
        self.packs = self.either(self.compare("gt", rows, 2 * self.height), is_spread)
        self.passes = self.maximum(self.shares(terms, self.select(self.packs, DEPTH, STREAMS)), 1)
        self.stretch = self.shares(terms, self.passes)
        panels, tiles = self.ceildiv(self.columns, width), self.ceildiv(rows, self.height)
        row_bytes = self.select(self.packs, BLOCK_BYTES // DEPTH, STREAM_BYTES)
        fewest_across = self.shares(panels, self.floordiv(row_bytes, width * self.size))

        # Two fused multiply-adds start in each cycle. The estimate only guides the cuts, so it may wrap.
        per_term = self.apply(
            ints.Add, self.mul(tiles, self.height * self.across // 2), self.constant(LOAD_CYCLES_PER_LINE)
        )
        work = self.apply(ints.Mul, self.apply(ints.Mul, per_term, self.mul(panels, stack)), terms)
        wanted = self.minimum(
            self.floordiv(work, TASK_CYCLES), self.add(self.floordiv(work, LARGE_TASK_CYCLES), FEW_TASKS)
        )
        wanted = self.shares(self.clamp(wanted, 1, MOST_TASKS), stack)
        down = self.clamp(self.shares(wanted, fewest_across), 1, self.maximum(self.floordiv(rows, MIN_BAND), 1))
        across = self.clamp(self.shares(wanted, down), fewest_across, panels)

        def tasks(begin: Value, end: Value) -> None:
            # A block of the right matrix, of which only a last, narrow panel is packed if no other is, and one tile's
            # rows of the left one.
            block_panels = self.select(self.packs, self.shares(panels, across), 1)
            block_items = self.mul(self.mul(block_panels, self.stretch), width)
            self.packed = self.scratch(self.add(block_items, self.mul(self.stretch, self.height)), width)
            steps = self.constant(self.size), self.constant(self.size * self.height)
            self.turned = Matrix(self.packed.buffer, self.mul(block_items, self.size), *steps)
            self.spare = self.scratch(self.height * width, width)
            self.each(begin, end, task)

        def task(number: Value) -> None:
            strip = self.floordiv(number, across)
            matrix = self.floordiv(strip, down)
            band, block = self.sub(strip, self.mul(matrix, down)), self.sub(number, self.mul(strip, across))
            top, bottom = (self.floordiv(self.mul(self.add(band, at), tiles), down) for at in (0, 1))
            first, last = (self.floordiv(self.mul(self.add(block, at), panels), across) for at in (0, 1))
            if self.symmetric:  # The tiles below the diagonal are left out.
                bottom = self.minimum(bottom, self.ceildiv(self.mul(last, width), self.height))
            operands = self.matrices(matrix)
            passes = self.select(self.compare("lt", top, bottom), self.passes, 0)
            self.each(0, passes, lambda at: self.one_pass(operands, at, top, bottom, first, last))

        self.share_out(self.product([stack, down, across]), work, tasks)
        if self.symmetric:
            self.mirror(stack)

    def one_pass(
        self, operands: Sequence[Matrix], number: Value, top: Value, bottom: Value, first: Value, last: Value
    ) -> None:
        """Add one stretch of terms to the tiles from `top` to `bottom` of the panels from `first` to `last`."""
        (a, b, c), width = operands, self.width
        start = self.mul(number, self.stretch)
        depth = self.clamp(self.sub(self.terms, start), 0, self.stretch)
        whole_panels = self.floordiv(self.columns, width)
        first_packed = self.select(self.packs, first, whole_panels)

        def packed_panel(panel: Value) -> Value:
            return self.window(self.packed, self.mul(self.sub(panel, first_packed), depth), 0, [depth, width], ROWS)

        def own_panel(panel: Value) -> Value:
            return self.window(b, start, self.mul(panel, width), [depth, width], ROWS)

        def pack_row(k: Value) -> None:
            self.each(
                first_packed, by_item, lambda at: self.store_row(self.load_row(own_panel(at), k), packed_panel(at), k)
            )

        def pack_items(panel: Value) -> None:
            target, left = packed_panel(panel), self.mul(panel, width)
            count = self.minimum(self.sub(self.columns, left), width)
            zeros = [self.constant(0, self.vector)] * self.across
            self.each(
                0, self.select(self.compare("lt", count, width), depth, 0), lambda k: self.store_row(zeros, target, k)
            )
            self.pack_columns(self.window(b, start, left, [depth, count]), target, depth, count)

        by_item = self.select(self.compare("eq", b.column_step, self.size), self.minimum(whole_panels, last), first)
        self.each(0, self.select(self.compare("lt", first_packed, by_item), depth, 0), pack_row)
        self.each(by_item, last, pack_items)

        def across_panels(tile: Value) -> None:
            row = self.mul(tile, self.height)
            count = self.minimum(self.sub(self.rows, row), self.height)
            rows = [self.minimum(at, self.sub(count, 1)) for at in range(self.height)]  # Past the last is it again.
            begin = self.maximum(first, self.floordiv(row, width)) if self.symmetric else first
            own, turned = self.window(a, row, start, [count, depth]), self.window(self.turned, 0, 0, [count, depth])
            # Terms that lie far apart take a line each, and those may not all stay in the first cache.
            turns = self.both(
                self.compare("ne", a.column_step, self.size), self.compare("gt", self.sub(last, begin), 1)
            )

            def turn(k: Value) -> None:
                for at in rows:
                    self.store(self.load(own, [at, k]), turned, [at, k])

            self.each(0, self.select(turns, depth, 0), turn)
            left = self.either_window(turns, turned, own)

            def one_tile(panel: Value) -> None:
                right = self.either_window(
                    self.compare("ge", panel, first_packed), packed_panel(panel), own_panel(panel)
                )
                sums = self.tile_sums(left, rows, right, depth)
                self.deliver(sums, c, row, rows, count, self.mul(panel, width), self.compare("gt", number, 0))

            self.each(begin, last, one_tile)

        self.each(top, bottom, across_panels)

    def pack_columns(self, source: Value, target: Value, depth: Value, count: Value) -> None:
        self.copy_items(source, target, depth, count)

    def tile_sums(self, left: Value, rows: Sequence[Value], right: Value, depth: Value) -> list[Value]:
        def add_term(k: Value, sums: list[Value]) -> list[Value]:
            panel_row, found = self.load_row(right, k), list[Value]()
            for row in rows:
                factor = self.load(left, [row, k])
                factor = self.make(vectors.Splat(factor, type=self.vector)) if self.lanes > 1 else factor
                for item in panel_row:
                    found.append(self.plus_product(sums[len(found)], factor, item))
            return found

        return self.repeat(0, depth, [self.constant(0, self.vector)] * (self.height * self.across), add_term)

    def deliver(
        self,
        sums: Sequence[Value],
        c: Matrix,
        top: Value,
        rows: Sequence[Value],
        height: Value,
        left: Value,
        adds: Value,
    ) -> None:
        """Store a tile, or with `adds` add it to what is there. One that sticks out to the right goes by `spare`."""
        count = self.minimum(self.sub(self.columns, left), self.width)
        is_narrow = self.compare("lt", count, self.width)
        own = self.window(c, top, left, [height, count], ROWS)
        spare = self.window(self.spare, 0, 0, [height, self.width], ROWS)
        target = self.either_window(is_narrow, spare, own)

        def with_earlier() -> list[Value]:
            earlier = [item for row in rows for item in self.load_row(target, row)]
            return list(map(self.plus, earlier, sums))

        totals = self.choose(self.both(adds, self.negate(is_narrow)), with_earlier, lambda: sums)
        for at, row in enumerate(rows):
            self.store_row(totals[at * self.across : (at + 1) * self.across], target, row)

        def hand_on(i: Value, j: Value) -> None:
            item = self.load(spare, [i, j])
            (total,) = self.choose(adds, lambda: [self.plus(self.load(own, [i, j]), item)], lambda: [item])
            self.store(total, own, [i, j])

        self.each(0, self.select(is_narrow, height, 0), lambda i: self.each(0, count, lambda j: hand_on(i, j)))

    def mirror(self, stack: Value) -> None:
        """Fill what is below the diagonal, in bands as high as a line of cache is long."""
        side, height = self.rows, 64 // self.size
        bands = self.ceildiv(side, height)

        def band(number: Value) -> None:
            matrix = self.floordiv(number, bands)
            c = self.window(self.matrices(matrix)[2], 0, 0, [side, side], ROWS)
            top = self.mul(self.sub(number, self.mul(matrix, bands)), height)
            bottom = self.minimum(self.add(top, height), side)

            def column(j: Value) -> None:
                self.each(
                    self.maximum(top, self.add(j, 1)), bottom, lambda i: self.store(self.load(c, [j, i]), c, [i, j])
                )

            self.each(0, bottom, column)

        self.share_out(self.mul(stack, bands), self.product([stack, side, side]), lambda *ends: self.each(*ends, band))
