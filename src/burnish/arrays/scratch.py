"""Give each use of a scratch array an array of its own, so that tiling can shrink it to a slab.

A solver often allocates its work arrays once, and fills them afresh for each sweep. If every item that a run of
statements reads was written earlier in that run, nothing flows into it, from before or from an earlier iteration.
What has been written is tracked as one box, which grows as rows are added to its sides.
"""

from __future__ import annotations

from burnish.arrays.building import Indexer, replace_operand
from burnish.dialects import arrays, buffers, flow
from burnish.dialects.buffers import Access
from burnish.ir import Block, Op, clone_op
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover, counter_bounds

Box = list[tuple[Affine, Affine]]  # The first and last subscript on each axis.


def separate_uses(alloc: buffers.Alloc, prover: Prover, context: PassContext) -> None:
    users, block = alloc.result.users, alloc.parent
    if block is None or buffers.buffer_type(alloc.result).parts > 1 or not all(isinstance(op, Access) for op in users):
        return
    while len(tops := _statements(block, alloc)) == 1 and isinstance(tops[0], flow.Loop):
        block = tops[0].body
    runs = _runs(tops, alloc, prover)
    if runs and (len(runs) > 1 or block is not alloc.parent):
        context.fired("tile", alloc, "scratch-for-each-use")
        for run in runs:
            own = Indexer.before_op(run[0]).value(clone_op(alloc, {}))
            for op in (op for statement in run for op in statement.walk()):
                replace_operand(op, alloc.result, own)
        alloc.erase()


def _statements(block: Block, alloc: Op) -> list[Op]:
    return [op for op in block if any(each in alloc.result.users for each in op.walk())]


def _runs(statements: list[Op], alloc: Op, prover: Prover) -> list[list[Op]] | None:
    runs: list[list[Op]] = []
    written: Box | None = None
    for statement in statements:
        accesses = [op for op in statement.walk() if isinstance(op, Access) and op.buffer is alloc.result]
        first = _box(accesses[0], statement, prover) if isinstance(accesses[0], buffers.Store) else None
        if first and (written is None or _contains(written, first, prover)):  # It starts over.
            runs.append([])
            written = None
        before = written
        for access in accesses:
            box = _box(access, statement, prover)
            if box is None:
                return None
            if isinstance(access, buffers.Store):
                written = _grown(written, box) if _fills_its_box(access, statement, prover) else written
            elif not before or not (
                _contains(before, box, prover) or _follows_store(access, accesses, statement, before, prover)
            ):
                return None
        if not runs:
            return None
        runs[-1].append(statement)
    return runs


def _box(access: Access, statement: Op, prover: Prover) -> Box | None:
    box = []
    for form in map(prover.affine, access.subscripts):
        if not all(counter_bounds(atom) for atom in form.terms if statement.defines(atom)):
            return None
        low, high = (prover.extreme(form, statement.defines, lowest) for lowest in (True, False))
        if low is None or high is None:
            return None
        box.append((low, high))
    return box


def _contains(outer: Box, inner: Box, prover: Prover) -> bool:
    return all(prover.proves(b[0] - a[0]) and prover.proves(a[1] - b[1]) for a, b in zip(outer, inner))


def _grown(box: Box | None, more: Box) -> Box:
    differing = [axis for axis, span in enumerate(box or ()) if span != more[axis]]
    if box is None or len(differing) != 1:
        return box or more
    at = differing[0]
    (low, high), (first, last) = box[at], more[at]
    span = (low, last) if first == high + 1 else (first, high) if last == low - 1 else (low, high)
    return [*box[:at], span, *box[at + 1 :]]


def _fills_its_box(store: Access, statement: Op, prover: Prover) -> bool:
    """Whether each loop and index around it runs along an axis of its own, by ones and over a fixed range."""
    indices, owner = [], store.parent_op if store is not statement else None
    while owner is not None:
        is_plain = isinstance(owner, flow.For) and owner.takes_every_index and not owner.results
        if not (is_plain or isinstance(owner, arrays.Each)) or any(map(statement.defines, owner.operands)):
            return False
        indices += owner.regions[0].entry.arguments
        owner = None if owner is statement else owner.parent_op
    moving = [
        [(atom, abs(by)) for atom, by in prover.affine(each).terms.items() if statement.defines(atom)]
        for each in store.subscripts
    ]
    found = [term for terms in moving for term in terms]
    return (
        all(len(terms) < 2 for terms in moving)
        and len(found) == len(indices)
        and dict(found) == dict.fromkeys(indices, 1)
    )


def _follows_store(load: Access, accesses: list[Access], loop: Op, before: Box, prover: Prover) -> bool:
    """Whether it reads a row that an earlier iteration has added to the box, or that was in it already."""
    if not isinstance(loop, flow.For):
        return False
    read = _box(load, loop, prover)
    for store in (op for op in accesses if isinstance(op, buffers.Store) and _fills_its_box(op, loop, prover)):
        box = _box(store, loop, prover)
        grown = _grown(before, box) if box else before
        for axis, (ours, theirs) in enumerate(zip(*(map(prover.affine, op.subscripts) for op in (load, store)))):
            way, gap = theirs.coefficient(loop.index), theirs - ours
            side = int(way > 0)  # The side on which it grows must be the one that it moves towards.
            is_behind = not gap.terms and gap.constant * way > 0 and grown[axis][side] != before[axis][side]
            if is_behind and read and _contains(grown, read, prover):
                return True
    return False
