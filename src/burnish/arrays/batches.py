"""Find the products in a loop that several iterations can take together, and say whether that is sound.

A *row* is an iteration of the loop. A product has a sum of *terms* for each of its *columns*: the items of its result,
or the iterations of an inner loop. Both are counted so that one number means the same items of the operands in every
row. The terms that a block of rows has in common can then be added up before the block.

That runs sums ahead of their turn, and in a triangular loop some that nobody wants. So every subscript has to be in
range without the help of any check in the loop. And no row may write what it reads in its own terms: since the common
terms are among those of each row, no row of the block then writes them.
"""

from __future__ import annotations

from collections.abc import Iterator

from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, floats, flow, ints
from burnish.dialects.buffers import BufferType
from burnish.ir import Op, Value
from burnish.ir.interfaces import EffectKind, Pure, own_effects
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.prover import Prover
from burnish.trace import Obstacle, Reason

SHORT = 8  # Rows, terms or columns. With no more, plain loops are as quick.


class Span(NamedTuple):
    """An index, and the values that it takes in a row once `shift` times that row is added."""

    counter: Value
    shift: int
    first: Affine
    last: Affine  # Past the end.

    @property
    def length(self) -> Affine:
        return self.last - self.first


class Batch(NamedTuple):
    loop: flow.For
    total: arrays.Reduce
    terms: Span
    factor: Value  # What depends on the row and the term alone. Without columns, it is all of a term.
    steps: list[Op]  # Those in the loop that `factor` is computed by.
    columns: Span | None = None
    matrix: buffers.Load | None = None  # The other factor, which depends on the term and the column alone.

    @property
    def loads(self) -> list[buffers.Load]:
        return [op for op in (self.matrix, *self.steps) if isinstance(op, buffers.Load)]

    def unshifted(self, form: Affine) -> Affine:
        """A subscript, with each index standing for its shifted value."""
        for span in filter(None, (self.terms, self.columns)):
            form = form.plus(Affine({self.loop.index: 1}), -span.shift * form.coefficient(span.counter))
        return form


def batches_of(total: arrays.Reduce, prover: Prover) -> Iterator[Batch]:
    """The ways to see a reduction as part of a larger product, the best first."""
    owner, product = total.parent_op, total.yielded[0].op
    if len(total.yielded) > 1 or len(total.box) != total.kept + 1 or total.kept > 1:
        return
    if not (
        product and type(product) in (floats.Mul, ints.Mul) and isinstance(owner, flow.For) and owner.takes_every_index
    ):
        return
    loop = owner if total.kept else owner.parent_op
    if isinstance(loop, flow.For) and _can_be_cut(loop, prover):
        ends: tuple[Value | int, Value] = (0, total.box[0]) if total.kept else (owner.start, owner.stop)
        columns = Span(total.body.arguments[0] if total.kept else owner.index, 0, *map(prover.affine, ends))
        for terms in _terms_of(total, loop, prover) if _is_plain(columns, loop, prover) else ():
            for factor, item in (product.operands, product.operands[::-1]):
                steps = _steps_of(factor, loop, terms)
                if steps is not None and isinstance(item.op, buffers.Load) and not loop.defines(item.op.buffer):
                    yield from _with_matrix(Batch(loop, total, terms, factor, steps, columns, item.op), prover)
    if not total.kept and _can_be_cut(owner, prover):
        for terms in _terms_of(total, owner, prover):
            steps = _steps_of(product.result, owner, terms)
            if steps is not None and terms.length.coefficient(owner.index):
                yield Batch(owner, total, terms, product.result, steps)


def _can_be_cut(loop: flow.For, prover: Prover) -> bool:
    is_short = prover.proves(prover.difference(loop.start, loop.stop) + SHORT)
    return loop.takes_every_index and not (is_short or (loop.independent and loop.results))


def _varies_only_with(form: Affine, loop: Op, *indices: Value) -> bool:
    return all(atom in indices or not loop.defines(atom) for atom in form.terms)


def _is_plain(span: Span, loop: flow.For, prover: Prover) -> bool:
    is_affine = all(_varies_only_with(end, loop, loop.index) for end in (span.first, span.last))
    return is_affine and not prover.proves(-span.length + SHORT)


def _moved(span: Span, shift: int, loop: flow.For) -> Span:
    distance = Affine({loop.index: 1}) * shift
    return Span(span.counter, shift, span.first + distance, span.last + distance)


def _terms_of(total: arrays.Reduce, loop: flow.For, prover: Prover) -> list[Span]:
    """With the first term or the last as the one that is the same in each row."""
    terms = Span(total.body.arguments[-1], 0, ZERO, prover.affine(total.box[-1]))
    shifts = dict.fromkeys((0, -terms.last.coefficient(loop.index)))
    return [_moved(terms, shift, loop) for shift in shifts] if _is_plain(terms, loop, prover) else []


def _with_matrix(batch: Batch, prover: Prover) -> Iterator[Batch]:
    """The batch with its columns shifted so that the matrix stays where it is, if they can be."""
    assert batch.columns and batch.matrix
    loop, column = batch.loop, batch.columns.counter
    forms = list(map(prover.affine, batch.matrix.subscripts))
    if moving := next((batch.unshifted(form) for form in forms if form.coefficient(column)), None):
        shift = moving.coefficient(loop.index) // moving.coefficient(column)
        batch = batch._replace(columns=_moved(batch.columns, shift, loop))
        if all(_varies_only_with(batch.unshifted(form), loop, column, batch.terms.counter) for form in forms):
            yield batch


def _steps_of(value: Value, loop: flow.For, terms: Span) -> list[Op] | None:
    """The ops in a loop that a value is computed by, in order, if they are only arithmetic and loads."""
    needed, pending = set[Op](), [value]
    while pending:
        each = pending.pop()
        if each in (loop.index, terms.counter) or each.op in needed or not loop.defines(each):
            continue
        if not isinstance(each.op, Pure | buffers.Load) or isinstance(each.type, BufferType):
            return None
        needed.add(each.op)
        pending += each.op.operands
    return [op for op in loop.body.walk() if op in needed]


def writers_of(batch: Batch, accesses: Accesses) -> Iterator[tuple[Op, buffers.Load]]:
    """Each op in the loop that may write an operand's array, with that operand."""
    for op in batch.loop.body.walk():
        for kind, target in () if op.name.startswith("heap.") else own_effects(op):
            for load in batch.loads if kind is EffectKind.WRITE else ():
                if target is None or accesses.aliases.may_share_roots(target, load.buffer):
                    yield op, load


def obstacle_to(batch: Batch, accesses: Accesses) -> Obstacle | None:
    prover = accesses.prover
    for op, load in writers_of(batch, accesses):
        if not (isinstance(op, buffers.Store) and accesses.comparable(op, load) and _misses(op, load, batch, prover)):
            reason = "{1.line} may change an operand of {0} between iterations"
            return Obstacle("operand-written", Reason(reason, batch.total, op))
    mark = prover.mark()
    for span in filter(None, (batch.terms, batch.columns)):
        prover.assume(span.length - 1)  # Otherwise nothing is read for that row.
    is_safe = all(_is_in_range(load, batch, prover) for load in batch.loads)
    prover.forget(mark)
    reason = "an operand of {0} is in range only once its iteration has been checked"
    return None if is_safe else Obstacle("unproved-range", Reason(reason, batch.total))


def _reach(form: Affine, batch: Batch) -> tuple[Affine, Affine]:
    """The least and the greatest value of a subscript in one row."""
    least = most = form = batch.unshifted(form)
    for index, _, first, last in filter(None, (batch.terms, batch.columns)):
        low, high = (first, last - 1) if form.coefficient(index) > 0 else (last - 1, first)
        least, most = least.substitute(index, low), most.substitute(index, high)
    return least, most


def _is_in_range(load: buffers.Load, batch: Batch, prover: Prover) -> bool:
    for axis, form in enumerate(map(prover.affine, load.subscripts)):
        least, most = _reach(form, batch)
        room = prover.extent_form(load.buffer, axis) - most - 1
        if not (
            _varies_only_with(least, batch.loop, batch.loop.index) and prover.proves(least) and prover.proves(room)
        ):
            return False
    return True


def _misses(store: buffers.Store, load: buffers.Load, batch: Batch, prover: Prover) -> bool:
    """Whether a row stores only to one side of its own terms, on some axis that follows nothing else."""
    for stored, form in zip(map(prover.affine, store.subscripts), map(prover.affine, load.subscripts)):
        if _varies_only_with(batch.unshifted(form), batch.loop, batch.terms.counter):
            least, most = _reach(form, batch)
            if prover.proves(least - stored - 1) or prover.proves(stored - most - 1):
                return True
    return False
