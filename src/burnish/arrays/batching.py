"""Do the products of many iterations of a loop with one matrix together, as a product of matrices.

`for i: ... x[i] @ m ...` reads all of `m` in each iteration, and `for i: for j: ... x[i] @ m[j] ...` does the same. The
loop is cut into blocks, and before each the kernel works out all of its sums. The body then only loads them.

That runs sums ahead of their turn, and in a triangular loop some that nobody wants. It is sound because the loop writes
none of their inputs, and every subscript is proved in range without the help of any check in the loop.
"""

from __future__ import annotations

from burnish.arrays.building import Indexer
from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, floats, flow, ints
from burnish.dialects.buffers import DENSE, ROWS, STRIDED, BufferType, buffer_type
from burnish.dialects.products import Product
from burnish.ir import Block, FunctionDefinition, Op, Value, clone_op, i64
from burnish.ir.interfaces import EffectKind, Pure, own_effects
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover
from burnish.trace import Obstacle, Reason

SHORT = 8  # Iterations, terms or columns. With no more, plain loops are as quick.
BLOCK_ITEMS = 2**18  # Of the sums of a block, or of its vectors.
GOOD_ROWS = 128  # What it takes to pay for packing the matrix. More only wastes work in a triangular loop.


class Batch(NamedTuple):
    """A reduction of `vector * matrix`, whose sum for each `column` in a span depends on the loop's row."""

    loop: flow.For
    total: arrays.Reduce
    vector: Value
    steps: list[Op]  # Those in the loop that `vector` is computed by.
    matrix: buffers.Load
    column: Value
    shift: int  # The matrix moves by so many columns with each row.
    span: tuple[Affine, Affine]  # The first column and that past the last, with the shift added.

    @property
    def term(self) -> Value:
        return self.total.body.arguments[-1]

    @property
    def count(self) -> Affine:
        return self.span[1] - self.span[0]


def batch_products(function: FunctionDefinition, context: PassContext) -> None:
    accesses = Accesses(function, context)
    for op in function.walk():
        if isinstance(op, arrays.Reduce) and op.kind == "dot" and (batch := _batch_of(op, accesses)):
            if obstacle := _obstacle(batch, accesses):
                context.declined("block-products", op, *obstacle)
            else:
                context.fired("block-products", op, "loop-of-products")
                _Rewrite(batch, accesses).run()
                accesses = Accesses(function, context)


def _runs_through(op: Op | None) -> bool:
    return isinstance(op, flow.For) and op.step == 1 and op.go_on.constant == 1


def _batch_of(total: arrays.Reduce, accesses: Accesses) -> Batch | None:
    affine, owner, product = accesses.prover.affine, total.parent_op, total.yielded[0].op
    if len(total.yielded) > 1 or type(product) not in (floats.Mul, ints.Mul) or len(total.box) != total.kept + 1:
        return None
    if total.kept > 1 or not (product and isinstance(owner, flow.For) and _runs_through(owner)):
        return None
    loop = owner if total.kept else owner.parent_op
    if not (isinstance(loop, flow.For) and _runs_through(loop)) or (loop.independent and loop.results):
        return None
    column = total.body.arguments[0] if total.kept else owner.index
    first, last = (ZERO, affine(total.box[0])) if total.kept else (affine(owner.start), affine(owner.stop))
    row, term, terms = loop.index, total.body.arguments[-1], affine(total.box[-1])
    counts = terms, last - first, accesses.prover.difference(loop.stop, loop.start)
    if any(accesses.prover.proves(-count + SHORT) for count in counts):
        return None
    if not (
        _varies_only_with(terms, loop) and _varies_only_with(first, loop, row) and _varies_only_with(last, loop, row)
    ):
        return None
    for vector, item in (product.operands, product.operands[::-1]):
        matrix, steps = item.op, _steps_of(vector, loop, {row, term})
        if steps is None or not isinstance(matrix, buffers.Load) or loop.defines(matrix.buffer):
            continue
        forms = list(map(affine, matrix.subscripts))
        moving = next((form for form in forms if form.coefficient(column)), None)
        shift = moving.coefficient(row) // moving.coefficient(column) if moving else 0
        if moving and all(
            _varies_only_with(form, loop, row, column, term)
            and form.coefficient(row) == shift * form.coefficient(column)
            for form in forms
        ):
            moved = affine(row) * shift
            return Batch(loop, total, vector, steps, matrix, column, shift, (first + moved, last + moved))
    return None


def _varies_only_with(form: Affine, loop: Op, *indices: Value) -> bool:
    return all(atom in indices or not loop.defines(atom) for atom in form.terms)


def _steps_of(value: Value, loop: flow.For, given: set[Value]) -> list[Op] | None:
    """The ops in a loop that a value is computed by, in order, if they are only arithmetic and loads."""
    needed, pending = set(), [value]
    while pending:
        each = pending.pop()
        if each in given or each.op in needed or not loop.defines(each):
            continue
        if not isinstance(each.op, Pure | buffers.Load) or isinstance(each.type, BufferType):
            return None
        needed.add(each.op)
        pending += each.op.operands
    return [op for op in loop.body.walk() if op in needed]


def _obstacle(batch: Batch, accesses: Accesses) -> Obstacle | None:
    loop, prover = batch.loop, accesses.prover
    loads = [batch.matrix, *(op for op in batch.steps if isinstance(op, buffers.Load))]
    for op in loop.body.walk():
        for kind, target in () if op.name.startswith("heap.") else own_effects(op):
            for load in loads if kind is EffectKind.WRITE else ():
                if target is None or accesses.aliases.may_share_roots(target, load.buffer):
                    reason = "{1.line} may change an operand of {0} between iterations"
                    return Obstacle("operand-written", Reason(reason, batch.total, op))
    mark = prover.mark()
    prover.assume(batch.count - 1)  # The rows that need no column are left out.
    is_safe = all(_is_in_range(load, batch, prover) for load in loads)
    prover.forget(mark)
    reason = "an operand of {0} is in range only once its iteration has been checked"
    return None if is_safe else Obstacle("unproved-range", Reason(reason, batch.total))


def _is_in_range(load: buffers.Load, batch: Batch, prover: Prover) -> bool:
    first, last = (end - prover.affine(batch.loop.index) * batch.shift for end in batch.span)
    ranges = {batch.column: (first, last - 1), batch.term: (ZERO, prover.affine(batch.total.box[-1]) - 1)}
    for axis, form in enumerate(map(prover.affine, load.subscripts)):
        least = most = form
        for index, ends in ranges.items():
            low, high = ends if form.coefficient(index) > 0 else ends[::-1]
            least, most = least.substitute(index, low), most.substitute(index, high)
        room = prover.extent_form(load.buffer, axis) - most - 1
        if not (
            _varies_only_with(least, batch.loop, batch.loop.index) and prover.proves(least) and prover.proves(room)
        ):
            return False
    return True


class _Rewrite:
    def __init__(self, batch: Batch, accesses: Accesses) -> None:
        self.batch, self.affine = batch, accesses.prover.affine
        self.build = Indexer.before_op(batch.loop, batch.total.location)
        self.terms = self.build.index(self.affine(batch.total.box[-1]))
        self.element = batch.vector.type

    def run(self) -> None:
        """The blocks are a `while`, which never goes to threads: they are few, and the kernel has threads itself."""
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
        top, bottom = self._with_columns(begin, end)
        rows, (left, columns) = build.maximum(build.sub(bottom, top), 0), self._hull(top, bottom)
        operands = self._vectors(top, rows), self._matrix(left, columns)
        sums = build.value(Product(*operands, False, False, type=BufferType(self.element, 1, (0, 1), DENSE)))
        sums = build.value(buffers.Shaped(sums, [rows, columns]))
        build.take(loop)
        for position, value in enumerate((begin, end, *body.arguments[1:])):
            loop.set_operand(position, value)
        build.insert(flow.Continue(build.compare("lt", end, stop), [end, *loop.results]))

        def item(at: Indexer, column: Value) -> Value:
            place = at.sub(loop.index, top), at.sub(at.add(column, at.mul(loop.index, batch.shift)), left)
            return at.load(sums, place)

        total = batch.total
        if not total.kept:
            total.result.replace_uses(item(Indexer.before_op(total), batch.column))
        elif all(isinstance(user, buffers.Load) for user in total.result.users):
            for user in list(total.result.users):
                user.replace_with([item(Indexer.before_op(user), user.operands[1])])
        else:
            copy = arrays.Map(total.box[:1], (0,), types=[total.result.type])
            (column,), inside = Indexer.before_op(total).nest(copy)
            inside.hand_on([item(inside, column)])
            total.result.replace_uses(copy.result)
        total.erase()

    def _with_columns(self, begin: Value, end: Value) -> tuple[Value, Value]:
        """Those of some rows that need any column."""
        build, row = self.build, self.batch.loop.index
        slope, at_zero = self.batch.count.coefficient(row), build.index(self.batch.count.substitute(row, ZERO))
        if slope > 0:
            return build.maximum(begin, build.ceildiv(build.sub(1, at_zero), slope)), end
        if slope < 0:
            return begin, build.minimum(end, build.ceildiv(at_zero, -slope))
        return begin, build.select(build.compare("gt", at_zero, 0), end, begin)

    def _hull(self, top: Value, bottom: Value) -> tuple[Value, Value]:
        """The first column that some rows need, and how many."""
        build, row, ends = self.build, self.batch.loop.index, []
        for end, sign in zip(self.batch.span, (1, -1)):
            at = self.affine(top) if end.coefficient(row) * sign >= 0 else self.affine(bottom) - 1
            ends.append(build.index(end.substitute(row, at)))
        return ends[0], build.maximum(build.sub(ends[1], ends[0]), 0)

    def _height(self) -> Value:
        build, loop = self.build, self.batch.loop
        widest = build.maximum(build.maximum(self._hull(loop.start, loop.stop)[1], self.terms), 1)
        # The sums of as many rows as there are terms take no more room than the matrix.
        height = build.maximum(build.floordiv(BLOCK_ITEMS, widest), build.clamp(self.terms, SHORT, GOOD_ROWS))
        is_triangular = any(end.coefficient(loop.index) for end in self.batch.span)
        return build.minimum(height, GOOD_ROWS) if is_triangular else height

    def _view(self, load: buffers.Load, forms: list[Affine], axes: dict[Value, Value]) -> Value:
        """The items that a load reaches as two indices each count from 0 to an extent."""
        build, layout = self.build, buffer_type(load.buffer)
        strides = [self.affine(build.value(buffers.Stride(load.buffer, axis))) for axis in range(layout.rank)]
        offset, steps = build.index(0), dict.fromkeys(axes, ZERO)
        for form, stride in zip(forms, strides):
            for index in axes:
                steps[index] = steps[index].plus(stride, form.coefficient(index))
                form = form.substitute(index, ZERO)
            offset = build.add(offset, build.mul(build.index(form), build.index(stride)))
        is_whole = layout.packing != STRIDED and layout.parts == 1 and [*steps.values()][1] == strides[layout.order[-1]]
        sizes = [*axes.values(), *map(build.index, steps.values())]
        kind = BufferType(self.element, 1, (0, 1), ROWS if is_whole else STRIDED)
        return build.value(
            buffers.View(load.buffer, build.add(offset, load.part * layout.element_size), sizes, type=kind)
        )

    def _matrix(self, left: Value, columns: Value) -> Value:
        batch = self.batch
        forms = [self.affine(each).substitute(batch.loop.index, ZERO) for each in batch.matrix.subscripts]
        forms = [form.plus(self.affine(left), form.coefficient(batch.column)) for form in forms]
        return self._view(batch.matrix, forms, {batch.term: self.terms, batch.column: columns})

    def _vectors(self, top: Value, rows: Value) -> Value:
        batch, source, row = self.batch, self.batch.vector.op, self.batch.loop.index
        if isinstance(source, buffers.Load) and source in batch.steps:
            forms = [form.plus(self.affine(top), form.coefficient(row)) for form in map(self.affine, source.subscripts)]
            return self._view(source, forms, {row: rows, batch.term: self.terms})
        made = arrays.Map([rows, self.terms], (0, 1), types=[BufferType(self.element, 1, (0, 1), DENSE)])
        (at, term), inside = self.build.nest(made)
        mapping = {row: inside.add(top, at), batch.term: term}
        for op in batch.steps:
            inside.insert(clone_op(op, mapping))
        inside.hand_on([mapping.get(batch.vector, batch.vector)])
        return made.result
