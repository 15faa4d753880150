"""Order a statement that reads what it overwrites, so that it needs no temporary.

`v[1:] = v[:-1]` can run backwards, and `y += y[::-1]` can do the two items that need each other together.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.arrays.building import Indexer
from burnish.arrays.pieces import piece_of
from burnish.dialects import arrays
from burnish.dialects.buffers import Access
from burnish.ir import Op, Rewriter, Value, clone_op
from burnish.passes.affine import ZERO, Affine
from burnish.passes.prover import Prover

MAX_ORDERED_OPS = 16  # With more work than this for each item, threads gain more than a second pass costs.


def order_of(statement: arrays.Each, loads: Sequence[Access], prover: Prover) -> tuple[int, int] | None:
    """An axis of the statement, and 1 or -1 for the way to go along it, or 0 to go from both ends at once."""
    piece = piece_of(statement, prover)
    if not piece:
        return None
    written = list(map(prover.affine, piece.stores[0].subscripts))
    read = [list(map(prover.affine, load.subscripts)) for load in loads]
    for axis in statement.order:
        index = statement.body.arguments[axis]
        mirror = prover.affine(statement.box[axis]) - Affine({index: 1}) - 1
        if all(forms == [form.substitute(index, mirror) for form in written] for forms in read):
            return axis, 0
    if len(statement.body.walk()) > MAX_ORDERED_OPS:
        return None
    for axis in statement.order:
        if (along := piece.axes.get(statement.body.arguments[axis])) is not None:
            gaps = {forms[along] - written[along] for forms in read}
            if gaps != {ZERO}:
                ways = {0 if gap.terms else (gap.constant > 0) - (gap.constant < 0) for gap in gaps}
                return (axis, ways.pop()) if ways in ({1}, {-1}) else None
    return None


def reorder(statement: arrays.Each, axis: int, way: int) -> None:
    _in_one_direction(statement, axis, way) if way else _from_both_ends(statement, axis)


def _in_one_direction(statement: arrays.Each, axis: int, way: int) -> None:
    build, place, indices = Indexer.before_op(statement), statement.order.index(axis), dict[int, Value]()

    def over(axes: Sequence[int], build: Indexer) -> Indexer:
        if not axes:
            return build
        own, build = build.nest(arrays.Each([statement.box[each] for each in axes], tuple(range(len(axes)))))
        indices.update(zip(axes, own))
        return build

    loop, build = over(statement.order[:place], build).loop(0, statement.box[axis])
    indices[axis] = loop.index if way > 0 else build.sub(build.sub(statement.box[axis], 1), loop.index)
    end = over(statement.order[place + 1 :], build).block.terminator
    Rewriter(end).splice(statement.body, [indices[each] for each in range(len(indices))], end)
    statement.erase()


def _from_both_ends(statement: arrays.Each, axis: int) -> None:
    """The middle item, if there is one, is stored twice."""
    count, index, ops = statement.box[axis], statement.body.arguments[axis], list(statement.body)[:-1]
    build = Indexer(statement.body, statement.body.last, statement.location)
    mapping = {index: build.sub(build.sub(count, 1), index)}
    twins: list[Op] = [build.insert(clone_op(op, mapping)) for op in ops]
    for store in (op for op in (*ops, *twins) if isinstance(op, Access) and not op.results):
        build.take(store)
    statement.set_operand(axis, Indexer.before_op(statement).ceildiv(count, 2))
