"""Run a sequence of array statements one slab at a time, so that what they pass on stays in cache.

If each statement's rows depend only on the same rows of what the others write, then all of them can be done for a few
rows before the next few are begun. A temporary shrinks to one slab, and the slabs can go to different threads. This
takes a softmax through memory once, has a total taken while its items are at hand, and turns a loop over columns into
one over blocks of rows. This module finds such groups of statements, and `slabs.py` rewrites them.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from burnish.arrays.siblings import is_plain_check
from burnish.dialects import arrays, buffers, flow
from burnish.dialects.buffers import Access, BufferType, buffer_type
from burnish.ir import Block, FunctionDefinition, Op, Value
from burnish.ir.interfaces import Pure
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.prover import Prover

MIN_ROW = 64  # An axis is not cut off from what is inside it if that is known to be shorter.
MIN_TOTAL = 4096  # A total of no more items than this has them all in cache as it is.
MIN_SEQUENCE, MAX_NESTS = 3, 48
MAX_NEW_ARRAYS = 4  # In statements that run block by block. They are all alive at once, and so cannot share memory.

Row = tuple[int, Affine]  # The axis of a buffer that follows a tiled index, and the constant distance between them.


@function_pass("tile")
def tile(function: FunctionDefinition, context: PassContext) -> None:
    nests = [op for op in function.walk() if isinstance(op, arrays.Nest)]
    totals = [op for op in nests if isinstance(op, arrays.Reduce)]
    if any(op.kind == "dot" and op.parent_op for op in totals) and context.enabled("block-products"):
        from burnish.arrays.batching import batch_products

        batch_products(function, context)
    for alloc in _filled_by_columns(nests):
        from burnish.arrays.scratch import separate_uses

        separate_uses(alloc, Prover.of(function), context)
    swept: set[Op] = set()
    if any(op.kept < len(op.box) and op.order[-1] < op.kept for op in totals):
        from burnish.arrays.sweeps import sweep_rows

        swept = sweep_rows(function, context)
    if totals or len(nests) > 1 or any(nest.parent_op for nest in nests):
        Tiler(function, context, swept).visit(function.entry)


def _filled_by_columns(nests: Sequence[Op]) -> list[buffers.Alloc]:
    found: dict[buffers.Alloc, None] = {}
    for nest in (nest for nest in nests if isinstance(nest.parent_op, flow.For)):
        for store in nest.regions[0].entry:
            if (
                isinstance(store, buffers.Store)
                and isinstance(alloc := store.buffer.op, buffers.Alloc)
                and alloc.operands
            ):
                along = store.subscripts[buffer_type(store.buffer).order[-1]]
                found.update({alloc: None} if along.constant is None and not nest.defines(along) else {})
    return list(found)


def row_of(access: Access, index: Value, prover: Prover) -> Row | None:
    forms = enumerate(map(prover.affine, access.subscripts))
    return next(((axis, ZERO + form.constant) for axis, form in forms if form.terms == {index: 1}), None)


def used_ops(op: Op) -> set[Op | None]:
    return {value.op for inner in op.walk() for value in inner.operands}


def is_total(op: Op) -> bool:
    """Whether it is a reduction to numbers."""
    return isinstance(op, arrays.Reduce) and not isinstance(op.results[0].type, BufferType)


def _is_loop(op: Op) -> bool:
    return isinstance(op, arrays.Nest | flow.Loop)


def _is_repeated(op: Op) -> bool:
    owner = op.parent_op
    return owner is not None and (isinstance(owner, flow.Loop) or _is_repeated(owner))


class Group:
    def __init__(self) -> None:
        self.ops: list[Op] = []  # Nests, and loops of nests.
        self.nests: list[arrays.Nest] = []
        self.later: list[Op] = []  # What stands among them, but needs one of their totals.
        self.depth = 0  # How many of the outermost axes they share.

    @property
    def looped(self) -> list[arrays.Nest]:
        return [nest for nest in self.nests if nest not in self.ops]


class Tiler:
    def __init__(self, function: FunctionDefinition, context: PassContext, done: set[Op]) -> None:
        self.function, self.context, self.done = function, context, done
        self.accesses = Accesses(function, context)
        self.prover = self.accesses.prover
        self._axes: dict[Op, list[int]] = {}
        self._touches: dict[Op, list[tuple[Access, list[Row | None]]]] = {}

    def visit(self, block: Block) -> None:
        op = block.first
        while op is not None:
            group = self._gather(op) if op.regions else Group()
            following, after_group = op.next, (group.ops or [op])[-1].next
            if how := self._gain(group):
                from burnish.arrays.slabs import cut_into_slabs

                self.context.fired("tile", group.ops[0], how)
                cut_into_slabs(group, self)
                op = group.later[0] if group.later else after_group
            else:
                for nest in group.nests if group.looped else ():
                    self._forget(nest)
                self._enter(op)
                op = group.ops[-1] if len(group.ops) > 1 and not (group.later or group.looped) else following
        self._tile_sequences(block)

    def _tile_sequences(self, block: Block) -> None:
        """Of the statements that are left, those that follow each other may share blocks of rows, at some distance."""
        runs: list[list[Op]] = [[]]
        for op in block:
            is_cleared = isinstance(op, buffers.Alloc) and op.zeroed and op.operands and _is_repeated(op)
            if is_cleared or (isinstance(op, arrays.Map | arrays.Each) and not any(map(_is_loop, op.body.walk()))):
                if op.results and sum(bool(each.results) for each in runs[-1]) == MAX_NEW_ARRAYS:
                    runs.append([])
                runs[-1].append(op)
            elif not isinstance(op, Pure | buffers.Alloc):
                runs.append([])
        for run in (run for run in runs if len(run) >= MIN_SEQUENCE):
            from burnish.arrays.time_tiling import tile_sequence

            tile_sequence(run, Accesses(self.function, self.context), self.context)

    def _enter(self, op: Op) -> None:
        if isinstance(op, arrays.Nest) or op in self.done or not op.regions:
            return
        nests = [each for each in op.walk() if isinstance(each, arrays.Nest)]
        if isinstance(op, flow.For) and nests and self._tile_loop(op, nests):
            self.accesses = Accesses(self.function, self.context)
            return
        for region in op.regions if nests else ():
            self.visit(region.entry)

    def _tile_loop(self, loop: flow.For, nests: Sequence[arrays.Nest]) -> bool:
        if any(loop.defines(extent) for nest in nests for extent in nest.box):
            return False
        if all(isinstance(nest, arrays.Map | arrays.Each) for nest in nests):
            from burnish.arrays.time_tiling import tile_time

            return self.context.enabled("tile-time") and tile_time(loop, self.accesses, self.context)
        if all(is_total(nest) and nest.parent is loop.body for nest in nests):
            from burnish.arrays.rereading import share_reading

            return share_reading(loop, nests, self.accesses, self.context)
        return False

    def _gather(self, first: Op) -> Group:
        """The statements, from one on, that can be cut alike."""
        group, waiting = Group(), list[Op]()
        op: Op | None = first
        while op is not None and len(group.nests) + len(waiting) < MAX_NESTS:
            used = used_ops(op)
            must_wait = not used.isdisjoint([*filter(is_total, group.ops), *group.later, *waiting])
            if is_plain_check(op) and not must_wait and all(each.results for each in group.ops):
                pass  # If it raises, nobody can tell that they have not run.
            elif isinstance(op, Pure | buffers.Alloc):
                if not must_wait and not used.isdisjoint(group.ops):
                    break
                waiting += [op] * must_wait
            elif must_wait and isinstance(op, arrays.Map | arrays.Reduce):
                waiting.append(op)
            else:
                passes_reader = any(each.regions for each in (*group.later, *waiting))
                nests = None if must_wait or (passes_reader and not op.results) else self._nests_of(op)
                if not (nests and (depth := self._depth_with(group, op, nests))):
                    break
                group.ops.append(op)
                group.nests += nests
                group.later += waiting
                group.depth, waiting = depth, []
            op = op.next
        return group

    def _depth_with(self, group: Group, op: Op, nests: Sequence[arrays.Nest]) -> int:
        """Beside a loop over rows, a statement may be cut into columns."""
        ops, members = [*group.ops, op], [*group.nests, *nests]
        depth = self._shared_depth(ops, members)
        if not depth and group.looped and isinstance(op, arrays.Map | arrays.Each) and len(op.box) > 1:
            self._forget(op)
            self._axes[op] = [op.order[-1]]
            depth = self._shared_depth(ops, members)
            if not depth:
                self._forget(op)
        return depth

    def _forget(self, nest: Op) -> None:
        self._axes.pop(nest, None)
        self._touches.pop(nest, None)

    def _gain(self, group: Group) -> str | None:
        if any(map(self.is_strided, group.looped)):
            return "loop-over-columns"
        if group.looped:
            inside = {each for op in group.ops for each in op.walk()}
            scratch = (each for op in group.ops if op not in group.nests for each in self._scratch_rows(op))
            return "loop-over-rows" if any(inside.issuperset(each.users) for each in scratch) else None
        for nest in group.nests:
            if any(user.is_inside(other) for each in nest.results for user in each.users for other in group.nests):
                return "row-by-row"
        totals = list(filter(is_total, group.nests))
        if len(totals) > 1:
            return "totals-together"
        for total in totals:
            if any(other is not total and self._streams(other) & self._streams(total) for other in group.nests):
                return "total-in-passing"
        return None

    def _streams(self, nest: arrays.Nest) -> set[Value]:
        return {unshaped(access.buffer) for access, rows in self.touches(nest) if rows[0]}

    def _nests_of(self, op: Op) -> list[arrays.Nest] | None:
        """The statements that an op consists of, if it is one, or a loop of them that walks along memory."""
        if op in self.done or isinstance(op, arrays.Nonzero):
            return None
        if is_total(op):  # `any` and `all` stop early, which is better still.
            size = prod(self.prover.interval(extent)[1] for extent in op.operands)
            if op.attrs[-1] in ("and", "or") or size <= MIN_TOTAL or self._varies(op):
                return None
        if isinstance(op, arrays.Nest):
            return [op] if self.axes(op) else None
        found = self._nests_in(op)
        return found if found and (any(map(self.is_strided, found)) or self._scratch_rows(op)) else None

    def _scratch_rows(self, loop: Op) -> list[Value]:
        """The new arrays that a loop fills row after row, each from those before it."""
        accesses = [op for op in loop.walk() if isinstance(op, Access) and isinstance(op.buffer.op, buffers.Alloc)]
        index = loop.regions[0].entry.arguments[0]
        return [
            store.buffer
            for store in accesses
            if isinstance(store, buffers.Store) and store.buffer.defining_block is loop.parent
            if any(op.buffer is store.buffer and self.accesses.distance(store, op, loop, index) for op in accesses)
        ]

    def _varies(self, nest: Op) -> bool:
        """Whether its size changes in a loop. It is then likely to be small."""
        return any(self.prover.depth(extent) for extent in nest.operands)

    def _nests_in(self, op: Op) -> list[arrays.Nest] | None:
        if not isinstance(op, flow.For) or op.results or op.may_leave_early:
            return None
        found: list[arrays.Nest] = []
        for inner in op.body:
            if isinstance(inner, arrays.Nest) and not is_total(inner) and self._nests_of(inner):
                found.append(inner)
            elif nests := self._nests_in(inner):
                found += nests
            elif not (inner is op.body.last or (isinstance(inner, Pure) and type(inner.result.type) is not BufferType)):
                return None
        return found or None

    def axes(self, nest: arrays.Nest) -> list[int]:
        """The axes that could be cut, outermost first."""
        if nest not in self._axes:
            extents = {axis: self.prover.interval(nest.box[axis])[1] for axis in nest.order}
            axes = [axis for axis in nest.order if extents[axis] != 1]
            found = self._axes[nest] = axes[:1] if is_total(nest) else []
            for at, axis in enumerate(() if found else axes):
                if isinstance(nest, arrays.Reduce) and axis >= nest.kept:
                    break
                if at and at == len(axes) - 1 and not self._crosses_memory(nest, axis):
                    break
                found.append(axis)
                if at + 2 < len(axes) and prod(extents[each] for each in axes[at + 2 :]) < MIN_ROW:
                    break
        return self._axes[nest]

    def _crosses_memory(self, nest: arrays.Nest, axis: int) -> bool:
        """Whether a long axis has rows of its own to cut, though it is the innermost: `a[:, :, k]` has."""
        if self.prover.interval(nest.box[axis])[1] < MIN_ROW:
            return False
        for access in (op for op in nest.body.walk() if isinstance(op, Access) and op.subscripts):
            along = access.subscripts[buffer_type(access.buffer).order[-1]]
            if len(access.subscripts) > len(nest.box) and not nest.defines(along):
                return True
        return False

    def touches(self, nest: arrays.Nest) -> list[tuple[Access, list[Row | None]]]:
        """Each access, with the row that it keeps to for each axis that could be cut."""
        if nest not in self._touches:
            self._touches[nest] = [
                (op, [row_of(op, nest.body.arguments[axis], self.prover) for axis in self.axes(nest)])
                for op in nest.body.walk()
                if isinstance(op, Access)
            ]
        return self._touches[nest]

    def _shared_depth(self, ops: Sequence[Op], nests: Sequence[arrays.Nest]) -> int:
        depth = 0
        while all(len(self.axes(nest)) > depth for nest in nests) and self._can_cut(ops, nests, depth):
            depth += 1
        return depth

    def _can_cut(self, ops: Sequence[Op], nests: Sequence[arrays.Nest], level: int) -> bool:
        extents = [nest.box[self.axes(nest)[level]] for nest in nests]
        if len(set(map(self.prover.affine, extents))) > 1 or any(op.defines(each) for op in ops for each in extents):
            return False
        touches = [(access, rows[level]) for nest in nests for access, rows in self.touches(nest)]
        made = {nest.result: (self.axes(nest)[level], ZERO) for nest in nests if nest.results and not is_total(nest)}
        written: dict[Value, Row | None] = {
            unshaped(access.buffer): row for access, row in touches if isinstance(access, buffers.Store)
        }
        written |= made
        aliases = self.accesses.aliases
        for access, row in touches:
            own = unshaped(access.buffer)
            if own in written and (row is None or row != written[own] or self.accesses.is_tangled(own)):
                return False
            if own in made and own is not access.buffer:
                return False
        used = dict.fromkeys(unshaped(access.buffer) for access, _ in touches)
        return not any(other is not own and aliases.may_alias(own, other) for own in used for other in written)

    def is_strided(self, nest: arrays.Nest) -> bool:
        """Whether the rows that are cut lie across memory, and the loop around them walks along it."""
        for access, rows in self.touches(nest):
            along = access.subscripts[buffer_type(access.buffer).order[-1]] if access.subscripts else None
            if rows[0] and along and along.constant is None and not nest.defines(along):
                return True
        return False
