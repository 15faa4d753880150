"""Take a sum across the rows of a matrix in the same pass as the statements that work along those rows.

In `(a @ x) @ a`, or in `a @ p` beside `r @ a`, each statement would bring all of `a` from memory. Here they all run on
one slab of rows before the next is begun, and the sum across rows is added to as they go. The rows are cut into parts
by their extents alone. Each part has totals of its own, so threads can take them.

That is legal if what one statement writes, the others touch only in the same row, and none needs a total.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod

from burnish.arrays.building import Indexer, shift_index
from burnish.arrays.siblings import allocate_for, as_each
from burnish.arrays.tiling import Row, row_of, used_ops
from burnish.dialects import arrays, buffers, floats, ints
from burnish.dialects.buffers import DENSE, Access, BufferType, buffer_type
from burnish.ir import Block, FloatType, FunctionDefinition, Op, Rewriter, Value
from burnish.ir.interfaces import Pure
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.trace import Reason

BAND = 8  # The rows that are added to the totals at once.
SLAB_ITEMS = 2048
MOST_PARTS, MIN_PART_ROWS, MIN_PART_ITEMS = 16, 32, 16384
NARROW = 4  # With no more totals than this, vectors run along the rows, and bands would be too short for them.
ROW_MULTIPLE = 16  # Of a part's totals, so that no two parts share a line of cache.
MAX_NESTS = 16


def sweep_rows(function: FunctionDefinition, context: PassContext) -> set[Op]:
    """Gives the loops that it has made."""
    sweeper = _Sweeper(function, context)
    for block in dict.fromkeys(op.parent for op in function.walk() if isinstance(op, arrays.Reduce)):
        if block and not isinstance(block.parent_op, arrays.Nest):
            sweeper.visit(block)
    return sweeper.made


def _adds_rows(total: arrays.Reduce) -> bool:
    """Whether it is a sum over one axis, which memory does not run along."""
    return total.kind in ("sum", "dot") and total.order[-1] < total.kept == len(total.box) - 1


class _Sweeper:
    def __init__(self, function: FunctionDefinition, context: PassContext) -> None:
        self.function, self.context = function, context
        self.accesses = Accesses(function, context)
        self.made: set[Op] = set()

    def axis(self, nest: arrays.Nest) -> int | None:
        """That of the rows: the outermost one."""
        return next((axis for axis in nest.order if self.accesses.prover.interval(nest.box[axis])[1] != 1), None)

    def is_total(self, nest: arrays.Nest) -> bool:
        return isinstance(nest, arrays.Reduce) and (self.axis(nest) or 0) >= nest.kept

    def rows(self, op: Op) -> Affine | None:
        """How many a statement has, if it can be cut."""
        if not isinstance(op, arrays.Map | arrays.Each | arrays.Reduce) or (axis := self.axis(op)) is None:
            return None
        if isinstance(op, arrays.Reduce) and self.is_total(op) and not _adds_rows(op):
            return None
        rows = self.accesses.prover.affine(op.box[axis])
        return rows if self.accesses.prover.proves(rows - 2 * MIN_PART_ROWS) else None

    def touches(self, nest: arrays.Nest) -> list[tuple[Access, Row | None]]:
        index = nest.body.arguments[self.axis(nest) or 0]
        return [(op, row_of(op, index, self.accesses.prover)) for op in nest.body.walk() if isinstance(op, Access)]

    def visit(self, block: Block) -> None:
        start = block.first
        while start is not None:
            group, later = self._gather(start)
            start = (group[-1] if group else start).next
            if group:
                self.context.fired("tile", next(filter(self.is_total, group)), "across-rows")
                self._rewrite(group, later)
                self.accesses = Accesses(self.function, self.context)

    def _gather(self, first: Op) -> tuple[list[arrays.Nest], list[Op]]:
        """The statements that can share a pass with the first, and the ops among them that have to come after it."""
        rows = self.rows(first)
        group: list[arrays.Nest] = []
        later: list[Op] = []
        best: tuple[list[arrays.Nest], list[Op]] = [], []
        op = first if rows else None
        while isinstance(op, arrays.Nest | Pure | buffers.Alloc) and len(group) + len(later) < MAX_NESTS:
            used = used_ops(op)
            if not isinstance(op, arrays.Nest):
                later += [op] * (not used.isdisjoint([*group, *later]))
            elif self.rows(op) == rows and used.isdisjoint(later) and self._can_join(op, group, later):
                gains = self._shares_matrix(op, group)
                group.append(op)
                if gains and any(map(self.is_total, group)) and self._shares_matrix(group[0], group[1:]):
                    best = group.copy(), later.copy()
            elif group:
                later.append(op)
            else:
                break
            op = op.next
        return best

    def _matrices(self, nest: arrays.Nest) -> set[Value]:
        """The arrays of several axes that a statement goes through by rows, or makes."""
        found = [unshaped(op.buffer) for op, row in self.touches(nest) if row]
        return {each for each in (*found, *nest.results) if buffer_type(each).rank > 1}

    def _shares_matrix(self, nest: arrays.Nest, others: Iterable[arrays.Nest]) -> bool:
        return any(not self._matrices(nest).isdisjoint(self._matrices(other)) for other in others)

    def _can_join(self, nest: arrays.Nest, group: Sequence[arrays.Nest], later: Sequence[Op]) -> bool:
        aliases, nests = self.accesses.aliases, [*group, nest]
        passed = [each for op in later for each in op.walk() if isinstance(each, Access)]
        for mine, _ in self.touches(nest):
            for other in passed:
                if buffers.Store in (type(mine), type(other)) and aliases.may_alias(mine.buffer, other.buffer):
                    return False
        touches = [each for member in nests for each in self.touches(member)]
        written: dict[Value, Row | None] = {
            unshaped(op.buffer): row for op, row in touches if type(op) is buffers.Store
        }
        for member in nests:
            written |= dict.fromkeys(member.results, None if self.is_total(member) else (self.axis(member) or 0, ZERO))
        for op, row in touches:
            own = unshaped(op.buffer)
            if own in written and (row is None or row != written[own] or not self.accesses.comparable(op, op)):
                if isinstance(own.op, arrays.Reduce) and self.is_total(own.op) and self._shares_matrix(nest, [own.op]):
                    reason = Reason("{0} needs all of {1.name}, and so a pass of its own over the rows", nest, own.op)
                    self.context.declined("tile", nest, "needs-total", reason)
                return False
            if any(other is not own and aliases.may_alias(own, other) for other in written):
                return False
        return True

    def _rewrite(self, group: list[arrays.Nest], later: Sequence[Op]) -> None:
        outside = Indexer.after_op(group[-1], group[0].location)
        axes = [self.axis(nest) or 0 for nest in group]
        rows = group[0].box[axes[0]]
        height, slabs, parts = _cuts(
            outside, rows, [[*n.box[:axis], *n.box[axis + 1 :]] for n, axis in zip(group, axes)]
        )
        partials = {nest: _partials(outside, nest, parts) for nest in group if self.is_total(nest)}
        inside = {op for nest in group for op in nest.walk()}
        local = {nest.result for nest in group if nest.results and inside.issuperset(nest.result.users)}
        touched = [[(op, row[0]) for op, row in self.touches(nest) if row and op.buffer in local] for nest in group]

        group = [nest if nest in partials or local.issuperset(nest.results) else as_each(nest) for nest in group]

        outer, build = outside.loop(0, parts, independent=True)
        first, last = (build.floordiv(build.mul(build.add(outer.index, at), slabs), parts) for at in (0, 1))
        inner, build = build.loop(first, last)
        top = build.mul(inner.index, height)
        count = build.minimum(height, build.sub(rows, top))
        self.made.add(outer)
        for nest, axis, accesses in zip(group, axes, touched):
            shift_index(nest, axis, top)
            for access, at in accesses:  # What only the slab needs is no larger than the slab.
                access.set_operand(len(access.operands) - len(access.subscripts) + at, nest.body.arguments[axis])
            if nest in partials:
                is_narrow = prod(self.accesses.prover.interval(extent)[1] for extent in nest.box[:-1]) <= NARROW
                _add_bands(build, nest, partials[nest], outer.index, count, count if is_narrow else build.index(BAND))
                _add_parts(outside, nest, partials[nest], parts)
            elif local.issuperset(nest.results):
                nest.set_operand(axis, count)
                build.take(nest)
            else:
                _keep_whole(build, nest, axis, top, count)
        for op in later:
            outside.take(op)


def _cuts(build: Indexer, rows: Value, boxes: Sequence[Sequence[Value]]) -> tuple[Value, Value, Value]:
    """The rows of a slab, and the numbers of slabs and of parts. `boxes` has the extents of each statement's row."""
    width = reduce(build.maximum, map(build.product, boxes), build.index(1))
    height = build.mul(build.maximum(build.floordiv(SLAB_ITEMS // BAND, width), 1), BAND)
    slabs = build.ceildiv(rows, height)
    wanted = build.floordiv(rows, build.maximum(build.floordiv(MIN_PART_ITEMS, width), MIN_PART_ROWS))
    pairs = build.floordiv(build.minimum(build.minimum(wanted, slabs), MOST_PARTS), 2)  # Two threads end together.
    return height, slabs, build.maximum(build.mul(pairs, 2), 1)


def _partials(build: Indexer, total: arrays.Nest, parts: Value) -> Value:
    kind = buffer_type(total.result)
    layout = BufferType(kind.element, kind.parts, (0, *(axis + 1 for axis in kind.order)), DENSE)
    shape, last = [parts, *total.box[:-1]], layout.order[-1]
    shape[last] = build.mul(build.ceildiv(shape[last], ROW_MULTIPLE), ROW_MULTIPLE)
    return build.value(buffers.Alloc(shape, True, type=layout))


def _sum_over(build: Indexer, count: Value, like: arrays.Nest) -> tuple[Op, Value, Indexer]:
    """An empty sum of a few items of a total's type, with its index and a builder for its body."""
    kind = buffer_type(like.result)
    made = arrays.Reduce([count], (0,), 0, like.attrs[-1], types=[kind.element] * kind.parts)
    (index,), inside = build.nest(made)
    return made, index, inside


def _add_bands(build: Indexer, total: arrays.Nest, partials: Value, part: Value, count: Value, height: Value) -> None:
    """Move the body of a total into loops that add a slab's rows to the part's totals, a few at a time."""
    bands, build = build.loop(0, build.ceildiv(count, height))
    top, build.location = build.mul(bands.index, height), total.location
    rows = build.clamp(build.sub(count, top), 1, height)
    place, build = build.nest(arrays.Each(total.box[:-1], tuple(at for at in total.order if at < len(total.box) - 1)))
    band, row, inside = _sum_over(build, rows, total)
    indices, end = [*place, inside.add(top, row)], band.regions[0].entry.terminator
    inside.hand_on(Rewriter(end).splice(total.body, indices, end))
    plus = floats.Add if isinstance(band.results[0].type, FloatType) else ints.Add
    sums = [build.value(plus(*pair)) for pair in zip(build.load_item(partials, [part, *place]), band.results)]
    build.store_item(sums, partials, [part, *place])


def _add_parts(build: Indexer, total: arrays.Nest, partials: Value, parts: Value) -> None:
    """Put the sum of the parts in place of a total."""
    whole = arrays.Map(
        total.box[:-1], buffer_type(total.result).order, types=[total.result.type], location=total.location
    )
    place, build = build.nest(whole)
    summed, part, inside = _sum_over(build, parts, total)
    inside.hand_on(inside.load_item(partials, [part, *place]))
    build.hand_on(summed.results)
    whole.result.name = total.result.name
    total.replace_with(whole.results)


def _keep_whole(build: Indexer, nest: arrays.Nest, axis: int, top: Value, count: Value) -> None:
    """Move a reduction whose result is needed later into the slab, and have it fill its rows of a whole buffer."""
    whole, kind = allocate_for(nest, Rewriter(nest)), buffer_type(nest.result)
    nest.set_operand(axis, count)
    build.take(nest)
    build.copy_items(nest.result, whole, nest.box[: kind.rank], {axis: top})
