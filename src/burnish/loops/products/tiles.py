"""The parts of the product kernel that work in registers.

A *tile* is the sums of a few rows by one or two vectors. A *panel* is a stretch of the right matrix's rows, as wide as
a tile. A *window* is a buffer of two axes over part of a matrix.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import buffers, casts, floats, ints, masked, mem, vectors
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType
from burnish.ir import FloatType, FunctionDefinition, Type, Value, VectorType, i16
from burnish.loops.lane_values import lane_numbers
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import Rebuilder
from burnish.passes.simplifier import Index

LINE_BYTES = 64
MAX_HEIGHT = 8  # Each row of a tile has its address in a register.
MAX_SQUARE = 8  # The side of what is transposed at once. A larger one is no quicker, and takes longer to compile.

Masks = Sequence[Value] | None  # For each vector of a tile's row, the lanes that are in the matrix. None for all.


class Variety(NamedTuple):
    """What a kernel is made for. A side is `spread` if the items of a row may not lie side by side."""

    element: Type
    symmetric: bool
    narrow: bool
    left_spread: bool
    right_spread: bool

    @property
    def name(self) -> str:
        return ".".join(["product", str(self.element), *(name for name, on in zip(self._fields[1:], self[1:]) if on)])


class Matrix(NamedTuple):
    """Items of a buffer, from an offset. That and the steps are in bytes."""

    buffer: Value
    offset: Value
    row_step: Value
    column_step: Value

    @property
    def transposed(self) -> Matrix:
        return Matrix(self.buffer, self.offset, self.column_step, self.row_step)


class Tiles(Rebuilder):
    def __init__(self, variety: Variety, context: PassContext) -> None:
        super().__init__(FunctionDefinition(variety.name), context)
        self.variety, self.element, target = variety, variety.element, context.target
        self.size = self.layout(0).item_size
        self.lanes = max(target.vector_bytes * context.enabled("vectorize") // self.size, 1)
        self.vector = self.vector_of(self.lanes)
        self.has_masks = target.masks and self.lanes > 1
        # The sums leave a register for each vector of a panel's row, and two for a factor and a product.
        self.across = 1 if variety.narrow or target.vector_registers < 16 else 2
        self.height = min((target.vector_registers - 2) // self.across - 1, MAX_HEIGHT) & -2
        self.width = self.across * self.lanes

    def layout(self, rank: int, packing: str = DENSE) -> BufferType:
        return BufferType(self.element, 1, tuple(range(rank)), packing)

    def vector_of(self, lanes: int) -> Type:
        return VectorType(self.element, lanes) if lanes > 1 else self.element

    def each(self, start: Index, stop: Index, body: Callable[[Value], object], step: int = 1) -> None:
        self.repeat(start, stop, (), lambda index, _: (body(index), ())[1], step)

    def rounded_down(self, count: Value, unit: int) -> Value:
        return self.apply(ints.And, count, self.constant(-unit))

    def window(self, matrix: Matrix, top: Index, left: Index, shape: Sequence[Index], packing: str = ROWS) -> Value:
        offset = self.add(matrix.offset, self.add(self.mul(top, matrix.row_step), self.mul(left, matrix.column_step)))
        sizes = [*map(self.index, shape), matrix.row_step, matrix.column_step]
        return self.make(buffers.View(matrix.buffer, offset, sizes, type=self.layout(2, packing)))

    def scratch(self, items: Index, row_items: Index) -> Matrix:
        made = self.insert(buffers.Alloc([self.index(items)], False, type=self.layout(1))).result
        return Matrix(made, self.constant(0), self.mul(row_items, self.size), self.constant(self.size))

    def masks_for(self, count: Value) -> Masks:
        """Those of a row with so many items, up to the width."""
        if not self.has_masks:
            return None
        numbers = lane_numbers(self, self.lanes, i16)
        counts = (self.cast(casts.Truncate, self.sub(count, at), i16) for at in range(0, self.width, self.lanes))
        return [self.compare("lt", numbers, self.make(vectors.Splat(each, type=numbers.type))) for each in counts]

    def load_lanes(self, window: Value, row: Index, column: Index, kind: Type, mask: Value | None = None) -> Value:
        place = [self.index(row), self.index(column)]
        if mask:
            return self.insert(masked.BufferLoad(window, 0, 1, 1, mask, place, type=kind)).result
        return self.insert(buffers.Load(window, 0, 1, 1, place, type=kind)).result

    def store_lanes(self, value: Value, window: Value, row: Index, column: Index, mask: Value | None = None) -> None:
        place = [self.index(row), self.index(column)]
        store = masked.BufferStore(window, 0, 1, 1, value, mask, place) if mask else None
        self.insert(store or buffers.Store(window, 0, 1, 1, value, place))

    def load_row(self, window: Value, row: Index, masks: Masks = None) -> list[Value]:
        parts = range(self.across)
        return [
            self.load_lanes(window, row, at * self.lanes, self.vector, masks[at] if masks else None) for at in parts
        ]

    def store_row(self, values: Sequence[Value], window: Value, row: Index, masks: Masks = None) -> None:
        for at, value in enumerate(values):
            self.store_lanes(value, window, row, at * self.lanes, masks[at] if masks else None)

    def prefetch(self, window: Value, row: Value, ahead: Index, items: int) -> None:
        """Items that lie so many bytes past the start of a row."""
        start = self.add(self.mul(row, self.stride(window, 0)), ahead)
        for offset in range(0, items * self.size, LINE_BYTES):
            self.insert(
                mem.Prefetch([self.make(buffers.View(window, self.add(start, offset), (), type=self.layout(0)))])
            )

    def plus(self, a: Value, b: Value) -> Value:
        return self.apply(floats.Add if isinstance(self.element, FloatType) else ints.Add, a, b)

    def plus_product(self, total: Value, a: Value, b: Value) -> Value:
        if not isinstance(self.element, FloatType):
            return self.plus(total, self.apply(ints.Mul, a, b))
        if self.context.target.fma:
            return self.apply(floats.FusedMulAdd, a, b, total)
        return self.plus(total, self.apply(floats.Mul, a, b))

    def tile_sums(self, left: Value, rows: Sequence[Value], panel: Value, masks: Masks, ahead: Index) -> list[Value]:
        """The product of some rows of a window and a panel, row after row."""

        def add_term(k: Value, sums: list[Value]) -> list[Value]:
            self.prefetch(panel, k, ahead, self.width)
            items, found = self.load_row(panel, k, masks), list[Value]()
            for row in rows:
                factor = self.load(left, [row, k])
                factor = self.make(vectors.Splat(factor, type=self.vector)) if self.lanes > 1 else factor
                for item in items:
                    found.append(self.plus_product(sums[len(found)], factor, item))
            return found

        zeros = [self.constant(0, self.vector)] * (self.height * self.across)
        return self.repeat(0, self.extent(left, 1), zeros, add_term)

    def store_tile(
        self, sums: Sequence[Value], target: Value, rows: Sequence[Value], masks: Masks, adds: Value
    ) -> None:
        """With `adds`, on top of what is there. All is loaded first, since a row may be given twice."""

        def with_earlier() -> list[Value]:
            return list(map(self.plus, [item for row in rows for item in self.load_row(target, row, masks)], sums))

        totals = self.choose(adds, with_earlier, lambda: sums)
        for at, row in enumerate(rows):
            self.store_row(totals[at * self.across : (at + 1) * self.across], target, row, masks)

    def copy_by_columns(self, source: Matrix, top: Value, left: Value, target: Value) -> None:
        """Fill a window from a matrix with any strides: a square at a time, if each column lies in one piece."""
        rows, columns, side = self.extent(target, 0), self.extent(target, 1), min(self.lanes, MAX_SQUARE)
        down = across = self.constant(0)
        if side > 1 and source.column_step.constant != self.size:
            down = self.rounded_down(rows, side)
            across = self.select(self.compare("eq", source.row_step, self.size), self.rounded_down(columns, side), 0)

        def square(i: Value, j: Value) -> None:
            lying, lines = self.window(source.transposed, left, top, [columns, rows]), []
            for at in range(side):
                self.prefetch(
                    lying, self.add(j, at), self.add(self.mul(source.column_step, side), self.mul(i, self.size)), 1
                )
                lines.append(self.load_lanes(lying, self.add(j, at), i, self.vector_of(side)))
            for at, line in enumerate(self._transpose(lines)):
                self.store_lanes(line, target, self.add(i, at), j)

        def rest_of_column(j: Value) -> None:
            items = self.window(source, top, left, [rows, columns], STRIDED)
            first = self.select(self.compare("lt", j, across), down, 0)
            self.each(first, rows, lambda i: self.store(self.load(items, [i, j]), target, [i, j]))

        self.each(0, across, lambda j: self.each(0, down, lambda i: square(i, j), side), side)
        self.each(0, columns, rest_of_column)

    def _transpose(self, lines: Sequence[Value]) -> list[Value]:
        """By swapping the blocks off the diagonal, at each size."""
        side, found = len(lines), list(lines)
        for size in (side >> halvings for halvings in range(1, side.bit_length())):
            upper = tuple(side + at - size if at & size else at for at in range(side))
            for top in (at for at in range(side) if not at & size):
                pair = found[top], found[top + size]
                found[top] = self.make(vectors.Shuffle(*pair, upper))
                found[top + size] = self.make(vectors.Shuffle(*pair, tuple(at + size for at in upper)))
        return found
