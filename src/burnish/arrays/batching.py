"""Cut a loop of products into blocks, and add up the terms that a block has in common before it.

`for i: x[i] @ m` reads all of `m` in each iteration, and so does `for i: for j: x[i] @ m[j]`. Each block becomes one
product of matrices. In a recurrence such as `x[i] = b[i] - m[i, :i] @ x[:i]`, a block becomes a product of a matrix and
a vector, and only the few terms that the block itself makes have to wait for each other.
"""

from __future__ import annotations

from burnish.arrays.batches import SHORT, Batch, Span, batches_of, obstacle_to, writers_of
from burnish.arrays.building import Indexer, replace_operand, shift_index
from burnish.dialects import arrays, buffers, floats, flow, ints
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType, buffer_type
from burnish.dialects.products import Product
from burnish.ir import Block, FloatType, FunctionDefinition, Rewriter, Value, clone_op, i64
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO
from burnish.passes.manager import PassContext

BLOCK_ITEMS = 2**18  # Of the sums of a block, or of its vectors.
GOOD_ROWS = 128  # What it takes to pay for packing the matrix. More only wastes work in a triangular loop.
FEW_ROWS = 16  # Of a block whose rows each have terms of their own, which are added the slow way.


def batch_products(function: FunctionDefinition, context: PassContext) -> None:
    accesses = Accesses(function, context)
    for op in [op for op in function.walk() if isinstance(op, arrays.Reduce) and op.kind == "dot"]:
        obstacle = None
        for batch in batches_of(op, accesses.prover):
            if not (batch.columns or any(writers_of(batch, accesses))):
                continue  # It is no recurrence, so threads and vectors can take the loop as it is.
            if not (obstacle := obstacle_to(batch, accesses)):
                context.fired("block-products", op, "loop-of-products" if batch.columns else "recurrence")
                _Rewrite(batch, accesses).run()
                accesses = Accesses(function, context)
                break
        if obstacle:
            context.declined("block-products", op, *obstacle)


class _Rewrite:
    def __init__(self, batch: Batch, accesses: Accesses) -> None:
        self.batch, self.affine, self.row = batch, accesses.prover.affine, batch.loop.index
        self.build = Indexer.before_op(batch.loop, batch.total.location)
        self.element = batch.factor.type
        self.plus = floats.Add if isinstance(self.element, FloatType) else ints.Add
        self.has_own_terms = bool(batch.terms.length.coefficient(self.row))

    def run(self) -> None:
        """The blocks are a `while`, which never goes to threads: they are few, and a product has threads itself."""
        batch, build, loop = self.batch, self.build, self.batch.loop
        start, stop, height = loop.start, loop.stop, self._height()
        types = [i64, *(value.type for value in loop.results)]
        blocks = build.insert(flow.While([start, *loop.initial], types=types))
        for old, new in zip(loop.results, blocks.results[1:]):
            old.replace_uses(new)
        body = blocks.regions[0].append(Block(types))
        self.build = build = Indexer(body, None, build.location)
        begin = build.maximum(body.arguments[0], start)
        end = build.minimum(build.add(begin, height), stop)
        self.first_term, self.depth = self._over_rows(batch.terms, begin, end, common=True)
        self.top, bottom = self._with_columns(batch.columns, begin, end) if batch.columns else (begin, end)
        self.rows = build.maximum(build.sub(bottom, self.top), 0)
        if batch.columns:
            self.left, width = self._over_rows(batch.columns, self.top, bottom)
            self.sums = self._product(batch.columns, width)
        else:
            self.sums = self._factors(
                arrays.Reduce([self.rows, self.depth], self._order(), 1, "dot", types=[self._layout(1)])
            )
        build.take(loop)
        for position, value in enumerate((begin, end, *body.arguments[1:])):
            loop.set_operand(position, value)
        build.insert(flow.Continue(build.compare("lt", end, stop), [end, *loop.results]))
        self._use_sums(batch.columns) if batch.columns else self._finish_in_order()

    # The extents of a block.

    def _height(self) -> Value:
        build, loop, columns = self.build, self.batch.loop, self.batch.columns
        if not columns:
            return build.index(FEW_ROWS)
        terms, width = (self._over_rows(span, loop.start, loop.stop)[1] for span in (self.batch.terms, columns))
        if self.has_own_terms:
            return build.mul(build.clamp(build.floordiv(terms, FEW_ROWS**2), 1, GOOD_ROWS // FEW_ROWS), FEW_ROWS)
        # The sums of as many rows as there are terms take no more room than the matrix.
        fitting = build.floordiv(BLOCK_ITEMS, build.maximum(build.maximum(width, terms), 1))
        height = build.maximum(fitting, build.clamp(terms, SHORT, GOOD_ROWS))
        is_triangular = any(end.coefficient(self.row) for end in (columns.first, columns.last))
        return build.minimum(height, GOOD_ROWS) if is_triangular else height

    def _over_rows(self, span: Span, top: Value, bottom: Value, common: bool = False) -> tuple[Value, Value]:
        """The first of the values that some rows take, or that all of them do, and how many there are."""
        build, ends = self.build, []
        for end, sign in ((span.first, 1), (span.last, -1)):
            is_top = (end.coefficient(self.row) * sign >= 0) != common
            ends.append(build.index(end.substitute(self.row, self.affine(top) if is_top else self.affine(bottom) - 1)))
        return ends[0], build.maximum(build.sub(ends[1], ends[0]), 0)

    def _with_columns(self, columns: Span, begin: Value, end: Value) -> tuple[Value, Value]:
        """Those of some rows that need any column."""
        build, slope = self.build, columns.length.coefficient(self.row)
        at_zero = build.index(columns.length.substitute(self.row, ZERO))
        if slope > 0:
            return build.maximum(begin, build.ceildiv(build.sub(1, at_zero), slope)), end
        if slope < 0:
            return begin, build.minimum(end, build.ceildiv(at_zero, -slope))
        return begin, build.select(build.compare("gt", at_zero, 0), end, begin)

    # Its sums.

    def _layout(self, rank: int, packing: str = DENSE) -> BufferType:
        return BufferType(self.element, 1, tuple(range(rank)), packing)

    def _order(self) -> tuple[int, int]:
        """Of the rows and the terms. The rows are innermost if memory runs along them in some operand."""
        along = (
            self.affine(op.subscripts[buffer_type(op.buffer).order[-1]]) for op in self.batch.loads if op.subscripts
        )
        return (1, 0) if any(self.batch.unshifted(form).coefficient(self.row) for form in along) else (0, 1)

    def _factors(self, nest: arrays.Nest) -> Value:
        """Give a nest over the rows and the common terms a body that computes the factor."""
        batch = self.batch
        (at, term), inside = self.build.nest(nest)
        row = inside.add(self.top, at)
        term = inside.sub(inside.add(self.first_term, term), inside.mul(row, batch.terms.shift))
        mapping = {self.row: row, batch.terms.counter: term}
        for op in batch.steps:
            inside.insert(clone_op(op, mapping))
        inside.hand_on([mapping.get(batch.factor, batch.factor)])
        return nest.result

    def _view(self, load: buffers.Load, axes: dict[Value, tuple[Value, Value]]) -> Value:
        """The items that a load reaches as two indices each take so many values from a first one."""
        build, layout = self.build, buffer_type(load.buffer)
        strides = [self.affine(build.value(buffers.Stride(load.buffer, axis))) for axis in range(layout.rank)]
        offset, steps = build.index(load.part * layout.element_size), dict.fromkeys(axes, ZERO)
        for subscript, stride in zip(load.subscripts, strides):
            form = self.batch.unshifted(self.affine(subscript))
            for index, (first, _) in axes.items():
                steps[index] = steps[index].plus(stride, form.coefficient(index))
                form = form.substitute(index, self.affine(first))
            offset = build.add(offset, build.mul(build.index(form), build.index(stride)))
        is_whole = layout.packing != STRIDED and layout.parts == 1 and layout.rank > 0
        is_whole = is_whole and [*steps.values()][1] == strides[layout.order[-1]]
        sizes = [*(count for _, count in axes.values()), *map(build.index, steps.values())]
        return build.value(
            buffers.View(load.buffer, offset, sizes, type=self._layout(2, ROWS if is_whole else STRIDED))
        )

    def _product(self, columns: Span, width: Value) -> Value:
        batch, source = self.batch, self.batch.factor.op
        assert batch.matrix
        terms = {batch.terms.counter: (self.first_term, self.depth)}
        if isinstance(source, buffers.Load) and source in batch.steps:
            left = self._view(source, {self.row: (self.top, self.rows)} | terms)
        else:
            left = self._factors(arrays.Map([self.rows, self.depth], (0, 1), types=[self._layout(2)]))
        right = self._view(batch.matrix, terms | {columns.counter: (self.left, width)})
        sums = self.build.value(Product(left, right, False, False, type=self._layout(2)))
        return self.build.value(buffers.Shaped(sums, [self.rows, width]))

    # What is left for each row.

    def _use_sums(self, columns: Span) -> None:
        total, users = self.batch.total, list(self.batch.total.result.users)

        def item(build: Indexer, column: Value) -> Value:
            shifted = build.add(column, build.mul(self.row, columns.shift))
            found = build.load(self.sums, [build.sub(self.row, self.top), build.sub(shifted, self.left)])
            if not self.has_own_terms:
                return found
            return build.value(self.plus(found, build.load(total.result, [column]) if total.kept else total.result))

        if total.kept and all(isinstance(user, buffers.Load) for user in users):
            for user in users:
                user.replace_with([item(Indexer.before_op(user), user.operands[1])])
        else:
            build = Indexer.after_op(total)
            if total.kept:
                place, inside = build.nest(whole := arrays.Map(total.box[:1], (0,), types=[total.result.type]))
                inside.hand_on([item(inside, place[0])])
            found = whole.result if total.kept else item(build, columns.counter)
            for user in users:
                replace_operand(user, total.result, found)
        if not self.has_own_terms:
            total.erase()
            return
        build = Indexer.before_op(total)
        total.set_operand(total.kept, build.sub(total.box[-1], self.depth))
        if not self.batch.terms.shift:
            shift_index(total, total.kept, self.depth)

    def _finish_in_order(self) -> None:
        """The row's own terms, one by one and the newest last, so that only that one has to wait."""
        total, build = self.batch.total, Indexer.before_op(self.batch.total)
        count = build.sub(total.box[0], self.depth)
        loop, inside = build.loop(0, count, [build.load(self.sums, [build.sub(self.row, self.top)])])
        term = (
            inside.sub(inside.sub(count, 1), loop.index)
            if self.batch.terms.shift
            else inside.add(self.depth, loop.index)
        )
        end = loop.body.terminator
        (item,) = Rewriter(end).splice(total.body, [term], end)
        end.set_operand(1, inside.value(self.plus(loop.carried[0], item)))
        total.replace_with(loop.results)
