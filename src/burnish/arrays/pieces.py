"""Make a store to part of an array into a value for all of it: the new item inside that part, and the old outside.

A temporary that is built a piece at a time, as by `np.concatenate`, `np.gradient` or `d[1:] -= e`, thus becomes a map,
which can fuse into its readers. The tests cost nothing there: those on outer axes hold for a whole row, and the
innermost loop has its ends peeled off.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.arrays.building import Indexer
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import Access, buffer_type
from burnish.ir import Op, Rewriter, Value
from burnish.passes.affine import ZERO, Affine
from burnish.passes.prover import Prover

MAX_BORDER = 4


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

    def over(self, build: Indexer, indices: Sequence[Value], old: Value) -> list[Value]:
        """Move it into a nest over the whole buffer. Gives the item at `indices`, which outside it is `old`'s."""
        tests = []
        for axis, index in enumerate(indices):
            before, after = self.borders(axis)
            if before != ZERO:
                tests.append(build.compare("ge", index, build.index(before)))
            if after != ZERO:
                tests.append(build.compare("lt", index, build.index(self.shape[axis] - after)))
        inside = build
        if tests:
            branch, inside, outside = build.branch(build.both(*tests))
            outside.hand_on(outside.load_item(old, indices))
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
