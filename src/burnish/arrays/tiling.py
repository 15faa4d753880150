"""Run a sequence of array statements one slab at a time, so that what they pass on stays in cache.

If each statement's rows depend only on the same rows of what the others write, then all of them can be done for a few
rows before the next few are begun. A temporary shrinks to one slab, and the slabs can go to different threads. This
takes a softmax through memory once, and turns a loop over columns into one over blocks of rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from burnish.arrays.siblings import allocate_for, as_each, fill
from burnish.declaring import dataclass, field
from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import Access, BufferType, buffer_type
from burnish.ir import Block, Builder, FunctionDefinition, Op, Rewriter, Value, i1, i64
from burnish.ir.interfaces import Pure
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext, function_pass

# The items of one statement that make a slab: what fits the first cache, as whole lines if the items are far apart.
SLAB_ITEMS, STRIDED_SLAB_ITEMS = 2048, 32
MIN_ROW = 64  # An axis is not cut off from what is inside it if that is known to be shorter.
MAX_NESTS = 48

Row = tuple[int, Affine]  # The axis of a buffer that follows a tiled index, and the constant distance between them.


@function_pass("tile")
def tile(function: FunctionDefinition, context: PassContext) -> None:
    totals = [op for op in function.walk() if isinstance(op, arrays.Reduce)]
    if any(op.kind == "dot" and op.parent_op for op in totals) and context.enabled("block-products"):
        from burnish.arrays.batching import batch_products

        batch_products(function, context)
    swept: set[Op] = set()
    if any(op.kept < len(op.box) and op.order[-1] < op.kept for op in totals):
        from burnish.arrays.sweeps import sweep_rows

        swept = sweep_rows(function, context)
    _Tiler(function, context, swept).visit(function.entry)


@dataclass(eq=False, repr=False)
class _Group:
    ops: list[Op] = field(default_factory=list)  # Nests, and loops of nests.
    nests: list[arrays.Nest] = field(default_factory=list)
    depth: int = 0  # How many of the outermost axes they share.


class _Tiler:
    def __init__(self, function: FunctionDefinition, context: PassContext, done: set[Op]) -> None:
        self.function, self.context, self.done = function, context, done
        self.accesses = Accesses(function, context)
        self.prover = self.accesses.prover
        self._axes: dict[Op, list[int]] = {}
        self._touches: dict[Op, list[tuple[Access, list[Row | None]]]] = {}

    def visit(self, block: Block) -> None:
        group = _Group()
        for op in block:
            nests = self._nests_of(op)
            if nests is None:
                needs_result = any(value.op in group.ops for value in op.operands)
                if needs_result or not isinstance(op, Pure | buffers.Alloc):
                    self._finish(group)
                    group = _Group()
                self._enter(op)
                continue
            alike = (
                not group.ops or any(isinstance(each, flow.For) for each in group.ops) or not isinstance(op, flow.For)
            )
            if alike and (depth := self._shared_depth([*group.ops, op], [*group.nests, *nests])):
                group = _Group([*group.ops, op], [*group.nests, *nests], depth)
            else:
                self._finish(group)
                group = _Group([op], nests, self._shared_depth([op], nests))
        self._finish(group)

    def _finish(self, group: _Group) -> None:
        loops = [op for op in group.ops if isinstance(op, flow.For)]
        if group.depth and loops and any(self._is_strided(nest) for nest in group.nests if nest not in group.ops):
            self.context.fired("tile", group.ops[0], "loop-over-columns")
            self._rewrite(group, 1, STRIDED_SLAB_ITEMS)
        elif group.depth and not loops and self._passes_data_on(group):
            self.context.fired("tile", group.ops[0], "row-by-row")
            self._rewrite(group, group.depth, SLAB_ITEMS)
        else:
            for loop in loops:
                self._enter(loop)

    def _enter(self, op: Op) -> None:
        if (
            isinstance(op, arrays.Nest)
            or op in self.done
            or not any(isinstance(each, arrays.Nest) for each in op.walk())
        ):
            return
        if isinstance(op, flow.For) and self.context.enabled("tile-time"):
            from burnish.arrays.time_tiling import tile_time

            if tile_time(op, self.accesses, self.context):
                self.accesses = Accesses(self.function, self.context)
                return
        for region in op.regions:
            self.visit(region.entry)

    def _nests_of(self, op: Op) -> list[arrays.Nest] | None:
        """The statements that an op consists of, if it is nothing else."""
        if op in self.done:
            return None
        if isinstance(op, arrays.Nest):
            keeps_rows = not isinstance(op, arrays.Nonzero) and all(isinstance(r.type, BufferType) for r in op.results)
            return [op] if keeps_rows and self.axes(op) else None
        if not isinstance(op, flow.For) or op.results or op.go_on.constant != 1:
            return None
        found: list[arrays.Nest] = []
        for inner in op.body:
            if inner.regions and (nests := self._nests_of(inner)):
                found += nests
            elif not (inner is op.body.last or (isinstance(inner, Pure) and type(inner.result.type) is not BufferType)):
                return None
        return found or None

    def axes(self, nest: arrays.Nest) -> list[int]:
        """The axes that could be cut, outermost first."""
        if nest not in self._axes:
            extents = {axis: self.prover.interval(nest.box[axis])[1] for axis in nest.order}
            axes = [axis for axis in nest.order if extents[axis] != 1]
            found = self._axes[nest] = []
            for at, axis in enumerate(axes):
                if (isinstance(nest, arrays.Reduce) and axis >= nest.kept) or (at and at == len(axes) - 1):
                    break
                found.append(axis)
                if at + 2 < len(axes) and prod(extents[each] for each in axes[at + 2 :]) < MIN_ROW:
                    break
        return self._axes[nest]

    def touches(self, nest: arrays.Nest) -> list[tuple[Access, list[Row | None]]]:
        """Each access, with the row that it keeps to for each axis that could be cut."""
        if nest not in self._touches:
            self._touches[nest] = [
                (op, [self._row(op, nest.body.arguments[axis]) for axis in self.axes(nest)])
                for op in nest.body.walk()
                if isinstance(op, Access)
            ]
        return self._touches[nest]

    def _row(self, access: Access, index: Value) -> Row | None:
        for axis, form in enumerate(map(self.prover.affine, access.subscripts)):
            if form.coefficient(index) == 1 and len(form.terms) == 1:
                return axis, form - Affine({index: 1})
        return None

    def _shared_depth(self, ops: Sequence[Op], nests: Sequence[arrays.Nest]) -> int:
        if len(nests) > MAX_NESTS:
            return 0
        depth = 0
        while all(len(self.axes(nest)) > depth for nest in nests) and self._can_cut(ops, nests, depth):
            depth += 1
        return depth

    def _can_cut(self, ops: Sequence[Op], nests: Sequence[arrays.Nest], level: int) -> bool:
        extents = [nest.box[self.axes(nest)[level]] for nest in nests]
        if len(set(map(self.prover.affine, extents))) > 1 or any(op.defines(extents[0]) for op in ops):
            return False
        touches = [(access, rows[level]) for nest in nests for access, rows in self.touches(nest)]
        written: dict[Value, Row | None] = {
            nest.result: (self.axes(nest)[level], Affine({})) for nest in nests if nest.results
        }
        written |= {unshaped(access.buffer): row for access, row in touches if isinstance(access, buffers.Store)}
        aliases = self.accesses.aliases
        for access, row in touches:
            own = unshaped(access.buffer)
            if own in written:
                if row is None or row != written[own] or not self.accesses.comparable(access, access):
                    return False
                if own.op in nests and (own is not access.buffer or row != (self.axes(own.op)[level], Affine({}))):  # type: ignore[arg-type]
                    return False
            if any(other is not own and aliases.may_alias(own, other) for other in written):
                return False
        return True

    def _is_strided(self, nest: arrays.Nest) -> bool:
        """Whether the rows that are cut lie across memory, and the loop around them walks along it."""
        for access, rows in self.touches(nest):
            along = access.subscripts[buffer_type(access.buffer).order[-1]] if access.subscripts else None
            if rows[0] and along and along.constant is None and not nest.defines(along):
                return True
        return False

    def _passes_data_on(self, group: _Group) -> bool:
        return any(
            user.is_inside(other)
            for nest in group.nests
            for result in nest.results
            for user in result.users
            for other in group.nests
        )

    def _rewrite(self, group: _Group, depth: int, items: int) -> None:
        first, last = group.nests[0], group.ops[-1]
        extents = [first.box[axis] for axis in self.axes(first)[:depth]]
        assert last.parent is not None
        outside = Builder(last.parent, last.next, group.ops[0].location)
        for nest in [nest for nest in group.ops if isinstance(nest, arrays.Nest) and nest.results]:
            if not all(any(user.is_inside(op) for op in group.ops) for user in nest.result.users):
                self._keep_whole(nest, group)

        # The widest statement sets the size of a slab. Extents that vary within the group are left out.
        widest = outside.constant(1, i64)
        for nest in group.nests:
            size = outside.constant(1, i64)
            for axis, extent in enumerate(nest.box):
                if axis not in self.axes(nest)[:depth] and not any(op.defines(extent) for op in group.ops):
                    size = outside.value(ints.ExactMul(size, extent))
            widest = outside.value(ints.Max(widest, size))
        one = outside.constant(1, i64)
        rows = outside.value(ints.Max(outside.value(ints.FloorDiv(outside.constant(items, i64), widest)), one))
        slabs = outside.value(
            ints.FloorDiv(outside.value(ints.ExactAdd(extents[-1], outside.value(ints.ExactSub(rows, one)))), rows)
        )

        build, starts = outside, []
        for count in (*extents[:-1], slabs):
            loop = build.insert(flow.For(build.constant(0, i64), count, (), 1, True))
            body = loop.regions[0].append(Block([i64]))
            build = Builder(body, None, build.location)
            build.before = build.insert(flow.Continue(build.constant(1, i1), ()))
            starts.append(body.arguments[0])
        starts[-1] = build.value(ints.ExactMul(starts[-1], rows))
        lengths = [
            *[one] * (depth - 1),
            build.value(ints.Min(rows, build.value(ints.ExactSub(extents[-1], starts[-1])))),
        ]
        slab_sized = {result for nest in group.nests for result in nest.results}
        for nest in group.nests:
            for axis, start, length in zip(self.axes(nest), starts, lengths):
                nest.set_operand(axis, length)
                self._shift(nest, axis, start, slab_sized)
        for op in group.ops:
            op.detach()
            build.insert(op)

    def _shift(self, nest: arrays.Nest, axis: int, start: Value, slab_sized: set[Value]) -> None:
        """Have an index count from the start of the slab, except where it picks from a slab-sized temporary."""
        index = nest.body.arguments[axis]
        level = self.axes(nest).index(axis)
        local = [(access, rows[level]) for access, rows in self.touches(nest) if access.buffer in slab_sized]
        shifted = Builder(nest.body, nest.body.first, nest.location).insert(ints.ExactAdd(start, start))
        index.replace_uses(shifted.result)
        shifted.set_operand(1, index)
        for access, row in local:
            assert row is not None
            access.set_operand(len(access.operands) - len(access.subscripts) + row[0], index)

    def _keep_whole(self, nest: arrays.Nest, group: _Group) -> None:
        """Give a result that is needed later a buffer of its full size, which the slabs fill."""
        at, layout = group.ops.index(nest), buffer_type(nest.result)
        if isinstance(nest, arrays.Map):
            each = group.ops[at] = group.nests[group.nests.index(nest)] = as_each(nest)
        else:
            whole = allocate_for(nest, Rewriter(nest))
            each = arrays.Each(nest.box[: layout.rank], tuple(axis for axis in nest.order if axis < layout.rank))
            Builder(nest.parent, nest.next, nest.location).insert(each)  # type: ignore[arg-type]
            build = Builder(each.regions[0].append(Block([i64] * layout.rank)), None, nest.location)
            loads = [
                buffers.Load(nest.result, part, 0, 1, each.body.arguments, type=layout.element)
                for part in range(layout.parts)
            ]
            fill(each.body, whole, [build.value(load) for load in loads], nest)
            group.ops.insert(at + 1, each)
            group.nests.append(each)
        self._axes[each] = self._axes[nest]
