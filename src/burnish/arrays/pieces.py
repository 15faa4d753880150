"""Make a store to part of an array into a value for all of it: the new item inside that part, and the old outside.

A temporary that is built a piece at a time, as by `np.concatenate`, `np.gradient` or `d[1:] -= e`, thus becomes a map,
which can fuse into its readers. The tests cost nothing there: those on outer axes hold for a whole row, and the
innermost loop has its ends peeled off.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from burnish.arrays.building import Indexer
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import Access, buffer_type
from burnish.ir import Op, Rewriter, Value
from burnish.passes.accesses import Accesses
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover

MAX_BORDER = 4
MAX_PIECES, MAX_PLACES, MAX_OPS = 6, 5, 160  # Every piece is copied to each place where the array is read.
FEWEST_ITEMS = 256  # An array that is known to be smaller is cheap to make and to copy.

Item = Callable[[Indexer], list[Value]]  # Builds the parts of one.


class Piece:
    """A nest or a single store that writes a box of one buffer's items, and nothing else."""

    def __init__(self, op: Op, stores: list[buffers.Store], prover: Prover) -> None:
        self.op, self.stores, self.buffer = op, stores, stores[0].buffer
        self.shape = [prover.extent_form(self.buffer, axis) for axis in range(buffer_type(self.buffer).rank)]
        self.starts: list[Affine] = []
        self.counts: list[Affine] = []
        self.axes: dict[Value, int] = {}  # The axis of the buffer that each of the nest's indices runs along.

    def borders(self, axis: int) -> tuple[Affine, Affine]:
        """How many items it leaves out at each end of an axis."""
        return self.starts[axis], self.shape[axis] - self.starts[axis] - self.counts[axis]

    def is_nearly_whole(self) -> bool:
        borders = (border for axis in range(len(self.shape)) for border in self.borders(axis))
        return len(self.axes) == len(self.shape) and all(map(is_narrow, borders))

    def over(self, build: Indexer, indices: Sequence[Value], old: Item) -> list[Value]:
        """Move it into a nest over the whole buffer. Gives the item at `indices`, which outside it is `old`'s."""
        if reads := [op for op in self.op.walk() if isinstance(op, buffers.Load) and op.buffer is self.buffer]:
            before = old(build)
            for load in reads:
                load.replace_with([before[load.part]])
            return self.over(build, indices, lambda _: before)
        tests = []
        for axis, index in enumerate(indices):
            start, after = self.borders(axis)
            if self.counts[axis] == ZERO + 1:  # This tells fusion that nothing is broadcast along the axis.
                tests += [build.compare("eq", index, build.index(start))] * (self.shape[axis] != ZERO + 1)
                continue
            if start != ZERO:
                tests.append(build.compare("ge", index, build.index(start)))
            if after != ZERO:
                tests.append(build.compare("lt", index, build.index(self.shape[axis] - after)))
        inside = build
        if tests:
            branch, inside, outside = build.branch(build.both(*tests))
            outside.hand_on(old(outside))
        if isinstance(self.op, arrays.Nest):
            own = [
                inside.sub(indices[self.axes[each]], inside.index(self.starts[self.axes[each]]))
                if each in self.axes
                else inside.index(0)
                for each in self.op.body.arguments
            ]
            assert inside.before is not None
            Rewriter(inside.before).splice(self.op.body, own, inside.before)
        item = [store.value for store in self.stores]
        for op in (*self.stores, self.op):
            op.erase()
        if not tests:
            return item
        inside.hand_on(item)
        return [branch.add_result(part.type) for part in item]


def assemble(made: Op, accesses: Accesses, context: PassContext) -> arrays.Map | None:
    """Replace a temporary and the stores that fill it by one map, if that can then fuse into the nests that read it."""
    buffer, layout, prover = made.result, buffer_type(made.result), accesses.prover
    if prod(prover.interval(extent)[1] for extent in made.operands) < FEWEST_ITEMS:
        return None
    pieces = _pieces_of(made, accesses)
    if not pieces or not all(_is_cut_at_ends(piece) for piece in pieces):
        return None
    inside = {op for piece in pieces for op in piece.op.walk()}
    loads = [op for op in buffer.users if isinstance(op, buffers.Load) and op not in inside]
    places = len({(load.parent, *_place(load, prover)) for load in loads})
    if not 0 < places <= MAX_PLACES or places * len(inside) > MAX_OPS:
        return None
    context.fired("fuse", made, "made-of-pieces")
    whole = arrays.Map(made.operands, layout.order, types=[layout], location=made.location)
    indices, body = Indexer.after_op(pieces[-1].op, made.location).nest(whole)
    whole.result.name = buffer.name
    for load in loads:
        load.set_operand(0, whole.result)
    first = made if isinstance(made, arrays.Map) else None

    def at_first(build: Indexer) -> list[Value]:
        zero = 0 if layout.element.name == "int" else 0.0
        return build.load_item(buffer, indices) if first else [build.constant(zero, layout.element)] * layout.parts

    item: Item = at_first
    for piece in pieces:
        item = partial(piece.over, indices=indices, old=item)
    body.hand_on(item(body))
    for piece in pieces:  # Those that a later one hides altogether are still there.
        piece.op.erase()
    if not first:
        made.erase()
    return whole


def _pieces_of(made: Op, accesses: Accesses) -> list[Piece] | None:
    """The statements that store to a new array, if only nests read it after them, and before their inputs change."""
    buffer, pieces, prover = made.result, list[Piece](), accesses.prover
    inputs = {op.buffer for op in made.walk() if isinstance(op, buffers.Load)}
    waiting = set(buffer.users)
    if not all(isinstance(user, Access) for user in waiting):
        return None
    op, is_read = made.next, False
    while waiting and op:
        ops = op.walk()
        own = [each for each in ops if each in waiting and isinstance(each, Access)]
        waiting.difference_update(own)
        if any(isinstance(each, buffers.Store) for each in own):
            piece = None if is_read or len(pieces) == MAX_PIECES else piece_of(op, prover)
            if not piece or any(_place(each, prover) != _place(own[-1], prover) for each in own):
                return None
            pieces.append(piece)
            inputs |= {each.buffer for each in ops if isinstance(each, buffers.Load)}
        elif (own and not isinstance(op, arrays.Nest)) or (waiting and accesses.may_overwrite(op, inputs)):
            return None
        else:
            is_read |= bool(own)
        op = op.next
    return pieces


def _place(access: Access, prover: Prover) -> list[Affine]:
    return list(map(prover.affine, access.subscripts))


def _is_cut_at_ends(piece: Piece) -> bool:
    cuts = (
        (cut, extent)
        for start, count, extent in zip(piece.starts, piece.counts, piece.shape)
        for cut in (start, start + count)
    )
    return all(is_narrow(cut) or is_narrow(extent - cut) for cut, extent in cuts)


def is_narrow(border: Affine) -> bool:
    return not border.terms and 0 <= border.constant <= MAX_BORDER


def piece_of(op: Op, prover: Prover) -> Piece | None:
    stores = [each for each in op.walk() if isinstance(each, buffers.Store)]
    if not stores or [store.part for store in stores] != list(range(buffer_type(stores[0].buffer).parts)):
        return None
    first = stores[0]
    if any(store.buffer is not first.buffer or store.subscripts != first.subscripts for store in stores):
        return None
    if isinstance(op, arrays.Each):
        last_accesses = [each for each in op.body.walk() if isinstance(each, Access)][-len(stores) :]
        if last_accesses != stores or any(store.parent is not op.body for store in stores):
            return None
    elif op is not first:
        return None
    piece = Piece(op, stores, prover)
    for axis, form in enumerate(map(prover.affine, first.subscripts)):
        count = ZERO + 1
        if moving := [atom for atom in form.terms if op.defines(atom)]:
            index = moving[0]
            if len(moving) > 1 or form.terms[index] != 1 or index in piece.axes or index.block is not first.parent:
                return None
            piece.axes[index], count = axis, prover.affine(op.operands[index.index])
            form -= Affine({index: 1})
        piece.starts.append(form)
        piece.counts.append(count)
    unused = (index for region in op.regions for index in region.entry.arguments if index not in piece.axes)
    if ZERO in piece.shape or any(prover.affine(op.operands[index.index]) != ZERO + 1 for index in unused):
        return None
    return piece
