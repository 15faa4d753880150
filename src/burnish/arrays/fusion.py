"""Compute each item of an array value where it is read, and drop the array.

A map whose result is only ever loaded is replaced, at each load, by a copy of its body. Maps are taken last to first,
so every op is copied once, straight into the loop where it ends up. That is legal unless the map's inputs may be
written first. A store in the loop that reads is no obstacle if it touches only the item just read, or none that is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from burnish.arrays.masks import over_mask
from burnish.arrays.overwrites import rename_overwritten
from burnish.arrays.siblings import merge_siblings
from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import buffer_type
from burnish.dialects.core import Select
from burnish.ir import Block, FunctionDefinition, Op, Value, clone_op, i1, i64
from burnish.ir.interfaces import EffectKind, Pure, all_effects
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.prover import Prover
from burnish.trace import Obstacle, Reason

# How many cycles of work per item may be repeated to save a temporary. Within one loop, the loads are in cache.
REPEAT_ACROSS_LOOPS, REPEAT_WITHIN_LOOP, REPEAT_UNDER_BROADCAST = 12, 48, 2
LOOP_COST = 50


class Site(NamedTuple):
    """Loads of one item in one block: of each part, and perhaps several times."""

    loads: list[buffers.Load]
    path: list[Op]  # The ops around the loads, from the one in the producer's block inwards, and last the first load.


class Hazard(NamedTuple):
    source: Op  # A load in the producer.
    load: buffers.Load  # Its copy in the statement.
    store: buffers.Store
    statement: arrays.Each
    is_known: bool  # Whether their subscripts can be compared.


@function_pass("fuse")
def fuse(function: FunctionDefinition, context: PassContext) -> None:
    if not any(isinstance(op, arrays.Nest) for op in function.walk()):
        return
    rename_overwritten(function.entry, Prover.of(function), context)
    producers = [op for op in function.walk() if isinstance(op, arrays.Map | arrays.Nonzero)]
    fuser = _Fuser(function, context, producers)
    for producer in reversed(producers):
        if producer.parent is not None:
            fuser.fuse_nonzero(producer) if isinstance(producer, arrays.Nonzero) else fuser.fuse_map(producer)
    # What is left now has all of its own inputs in it, so its size and its readers are known.
    for made in reversed([op for op in function.walk() if isinstance(op, arrays.Map | buffers.Alloc)]):
        kinds = {*map(type, users := made.result.users)}
        if kinds == {buffers.Load, buffers.Store} and any(type(op.parent_op) is arrays.Each for op in users):
            fuser.fuse_pieces(made)
        elif isinstance(made, arrays.Map) and kinds == {buffers.View} and len(users) == 1:
            fuser.fuse_through_view(made)
    for kept in dict.fromkeys(fuser.overlapping):
        if kept.parent is not None:
            fuser.fuse_map(kept, may_reorder=True)
    totals = Counter((op.parent, op.kind) for op in function.walk() if isinstance(op, arrays.Reduce))
    for block in dict.fromkeys(block for (block, _), count in totals.items() if count > 1):
        from burnish.arrays.repeats import drop_repeats

        assert block is not None
        drop_repeats(block, fuser.accesses, context)
    merge_siblings(function.entry, Accesses(function, context), context)


class _Fuser:
    def __init__(self, function: FunctionDefinition, context: PassContext, producers: Sequence[arrays.Nest]) -> None:
        self.function, self.context = function, context
        self.accesses = Accesses(function, context)
        self._writes: dict[Op, list[Value | None]] = {}
        # Producers that are kept only since their reader overwrites their input.
        self.overlapping: list[arrays.Nest] = []
        self.costs: dict[Op, int] = {}  # Of one item, with the producers that serve this op alone.
        for producer in producers:
            self.costs[producer] = sum(self._cost(op, producer) for op in producer.body.walk())

    def _cost(self, op: Op, owner: Op) -> int:
        if isinstance(op, buffers.Load):
            source = op.buffer.op
            private = source in self.costs and op.part == 0 and all(user.is_inside(owner) for user in op.buffer.users)
            # One with fewer axes is broadcast, and will be kept unless it is cheap.
            return self.costs[source] if private and source and self._rank(source) >= self._rank(owner) else 1
        if isinstance(op, Pure):
            return 0 if _is_addressing(op) else op.cost
        return LOOP_COST if isinstance(op, flow.Loop | arrays.Nest) else 0

    def _rank(self, nest: Op) -> int:
        return sum(extent.constant != 1 for extent in nest.operands)

    def fuse_map(self, producer: arrays.Nest, may_reorder: bool = False) -> None:
        users = list(producer.result.users)
        if not all(isinstance(user, buffers.Load) for user in users) or not (users or self.context.enabled("dce")):
            return
        sites = self._sites(producer, users)
        if obstacle := self._too_costly(producer, sites):
            return self.context.declined("fuse", producer, *obstacle)
        obstacle = next(filter(None, (self._overwritten(producer, site.path) for site in sites)), None)
        copies = [self._copy(producer, site.loads[0].subscripts, site.loads[0]) for site in sites]
        hazards = [each for site, (copied, _) in zip(sites, copies) for each in self._hazards(copied, site.path)]
        order = self._order_for(hazards) if may_reorder and hazards and not obstacle else None
        if (obstacle or hazards) and not order:
            if not (obstacle or may_reorder):
                self.overlapping.append(producer)
            obstacle = obstacle or self._describe(producer, hazards[0])
            for copied, _ in copies:
                for op in reversed(copied.values()):
                    op.erase()
            if hazards and not may_reorder and self._resolve(producer, hazards):
                self.accesses, self._writes = Accesses(self.function, self.context), {}
                return self.fuse_map(producer)
            return self.context.declined("fuse", producer, *obstacle)
        for site, (_, parts) in zip(sites, copies):
            for load in site.loads:
                load.replace_with([parts[load.part]])
        if sites:
            consumer = next((op for op in sites[0].path if isinstance(op, arrays.Nest)), sites[0].path[-1])
            self.context.fired("fuse", producer, f"into-{consumer.name.partition('.')[2]}")
        producer.erase()
        if order:
            from burnish.arrays.in_place import reorder

            self.context.fired("fuse", hazards[0].statement, "in-order" if order[1] else "from-both-ends")
            reorder(hazards[0].statement, *order)

    def _order_for(self, hazards: Sequence[Hazard]) -> tuple[int, int] | None:
        from burnish.arrays.in_place import order_of

        statement = hazards[0].statement
        if not all(each.is_known and each.statement is statement for each in hazards):
            return None
        return order_of(statement, [each.load for each in hazards], self.accesses.prover)

    def fuse_through_view(self, made: arrays.Map) -> None:
        from burnish.arrays.reshaping import is_reshape, reshaped

        view = next(iter(made.result.users))
        assert isinstance(view, buffers.View)
        if (
            view.parent is made.parent
            and is_reshape(view, made, self.accesses.prover)
            and not self._overwritten(made, [view])
        ):
            self.context.fired("fuse", made, "through-reshape")
            self._fuse_new(reshaped(made, view))

    def _fuse_new(self, producer: arrays.Nest) -> None:
        self.costs[producer] = sum(self._cost(op, producer) for op in producer.body.walk())
        self.fuse_map(producer)

    def fuse_pieces(self, made: Op) -> None:
        from burnish.arrays.pieces import assemble

        if whole := assemble(made, self.accesses, self.context):
            self._writes.clear()
            for producer in (made, whole) if isinstance(made, arrays.Map) else (whole,):
                self._fuse_new(producer)

    def _resolve(self, producer: arrays.Nest, hazards: Sequence[Hazard]) -> bool:
        """Try to put what a producer reads out of the way of the statement that it is for."""
        from burnish.arrays.lines import is_broadcast_line, save_lines

        loads = list(dict.fromkeys(hazard.source for hazard in hazards))
        if all(is_broadcast_line(load, producer, self.accesses.prover) for load in loads):
            self.context.fired("fuse", producer, "saved-row")
            save_lines(loads, producer, self.accesses.prover)
            return True
        if not (self.context.enabled("swap-buffers") and producer.parent_op):
            return False
        from burnish.arrays.swapping import swap_buffers

        statements = dict.fromkeys(hazard.statement for hazard in hazards)
        return any(swap_buffers(each, self.accesses, self.context) for each in statements)

    def _sites(self, producer: Op, loads: Sequence[Op]) -> list[Site]:
        groups: dict[tuple[object, ...], list[buffers.Load]] = {}
        for load in loads:
            assert isinstance(load, buffers.Load)
            groups.setdefault((load.parent, *map(self.accesses.prover.affine, load.subscripts)), []).append(load)
        sites = []
        for group in groups.values():
            if len(group) > 1:
                members = set(group)
                group = [op for op in group[0].parent or () if op in members]
            sites.append(Site(group, _path(group[0], producer.parent)))
        return sites

    def _too_costly(self, producer: arrays.Nest, sites: Sequence[Site]) -> Obstacle | None:
        cost = self.costs[producer]
        if cost <= buffer_type(producer.result).parts and _only_moves_rows(producer, self.accesses.prover):
            return None
        is_free = cost <= REPEAT_UNDER_BROADCAST and not any(
            isinstance(op, buffers.Load) for op in producer.body.walk()
        )
        for loop in () if is_free else (op for site in sites for op in site.path if isinstance(op, flow.Loop)):
            reason = "{0.name} is read inside {1} on {1.line}, where an item might be computed many times"
            return Obstacle("used-in-loop", Reason(reason, producer, loop))
        for site in filter(self._is_broadcast, sites) if cost > REPEAT_UNDER_BROADCAST else ():
            is_inner = site.loads[0].location == producer.location  # As the mean is in `np.var`.
            what = "a step of {0} is broadcast" if is_inner else "{0.name} is broadcast on {1.line}"
            reason = what + ", so each of its items would be computed many times"
            return Obstacle("broadcast", Reason(reason, producer, site.loads[0]))
        loops = {site.path[0] for site in sites if len(site.path) > 1}
        repeats = sum(len(site.path) > 1 for site in sites) - 1
        if repeats * cost > (REPEAT_WITHIN_LOOP if len(loops) == 1 else REPEAT_ACROSS_LOOPS):
            reason = "{0.name} is read in {1} places, and is cheaper to keep than to compute again"
            return Obstacle("result-used-twice", Reason(reason, producer, repeats + 1))
        return None

    def _is_broadcast(self, site: Site) -> bool:
        used: set[Value] = set()
        pending = list(site.loads[0].subscripts)
        for branch, inner in zip(site.path, site.path[1:]):
            if isinstance(branch, flow.If) and inner.parent is branch.if_true:
                pending += _pinned_by(branch.condition_value)
        while pending:
            value = pending.pop()
            if value not in used and site.path[0].defines(value):
                used.add(value)
                pending += value.op.operands if value.op else ()
        return any(
            index not in used and self.accesses.prover.interval(extent)[1] > 1
            for nest in site.path
            if isinstance(nest, arrays.Nest)
            for index, extent in zip(nest.body.arguments, nest.box)
        )

    def _overwritten(self, producer: arrays.Nest, path: Sequence[Op]) -> Obstacle | None:
        """Whether an input may change between the producer and the end of a path."""
        inputs = {op.buffer for op in producer.body.walk() if isinstance(op, buffers.Load)}
        for op in _between(producer, path) if inputs else ():
            if op not in self._writes:
                self._writes[op] = [effect.target for effect in all_effects(op) if effect.kind is EffectKind.WRITE]
            for target in self._writes[op]:
                if target is None or any(self.accesses.aliases.may_alias(target, each) for each in inputs):
                    reason = "{1.line} may overwrite an input of {0.name} before {2.line} has read it"
                    return Obstacle("input-overwritten", Reason(reason, producer, op, path[-1]))
        return None

    def _hazards(self, copied: dict[Op, Op], path: Sequence[Op]) -> Iterator[Hazard]:
        """Where code that has been copied into a nest may read an item that the nest has already stored."""
        accesses = self.accesses
        for nest in (op for op in path if isinstance(op, arrays.Each)):
            pairs = [pair for source, copy in copied.items() for pair in zip(source.walk(), copy.walk())]
            for store in (op for op in nest.body.walk() if isinstance(op, buffers.Store)):
                for source, load in pairs:
                    if isinstance(load, buffers.Load) and accesses.aliases.may_alias(load.buffer, store.buffer):
                        is_known = accesses.comparable(load, store)
                        if not (
                            is_known
                            and (accesses.in_step(load, store, nest) or accesses.always_apart(load, store, nest))
                        ):
                            yield Hazard(source, load, store, nest, is_known)

    def _describe(self, producer: Op, hazard: Hazard) -> Obstacle:
        if not hazard.is_known:
            reason = "an input of {0} may share memory with {1.array}, which {1.line} writes"
            return Obstacle("may-overlap", Reason(reason, producer, hazard.store))
        reason = "{1.line} overwrites items of {1.array} that {0.name} still has to read"
        advice = "write into a second array, and swap the two"
        return Obstacle("overlap", Reason(reason, producer, hazard.store, help=advice))

    def _copy(self, producer: arrays.Nest, indices: Sequence[Value], before: Op) -> tuple[dict[Op, Op], list[Value]]:
        """Put the producer's body in front of an op. Gives the copy of each op, and what they yield."""
        mapping = dict(zip(producer.body.arguments, indices))
        copied = {op: clone_op(op, mapping) for op in producer.body if op is not producer.body.last}
        assert before.parent is not None
        for op in copied.values():
            before.parent.insert(op, before)
        return copied, [mapping.get(value, value) for value in producer.yielded]

    def fuse_nonzero(self, producer: arrays.Nonzero) -> None:
        """A loop over the items that a mask selects becomes one over all of them, with a test."""
        for nest in dict.fromkeys(user.parent_op for user in producer.result.users):
            if not isinstance(nest, arrays.Each | arrays.Reduce) or not self._only_selects(nest, producer):
                continue
            path = _path(nest, producer.parent)
            if any(isinstance(op, flow.Loop) for op in path) or self._overwritten(producer, path):
                continue
            mask = [op.buffer for op in producer.body.walk() if isinstance(op, buffers.Load)]
            stored = [op.buffer for op in nest.body.walk() if isinstance(op, buffers.Store)]
            if not any(self.accesses.aliases.may_alias(a, b) for a in mask for b in stored):
                self.context.fired("fuse", nest, "mask-without-compaction")
                over_mask(nest, producer)
        if not producer.result.users:
            count = producer.operands[-1]
            producer.erase()
            if not count.users and count.op:
                count.op.erase()

    def _only_selects(self, nest: arrays.Nest, producer: arrays.Nonzero) -> bool:
        """Whether a nest runs over exactly the selected items, and does not care which of them it is at."""
        if nest.operands != producer.operands[-1:] or (isinstance(nest, arrays.Reduce) and nest.kept):
            return False
        index = nest.body.arguments[0]
        lookups = {user for user in producer.result.users if user.is_inside(nest)}
        return lookups == set(index.users) and all(
            isinstance(op, buffers.Load) and op.subscripts[1] is index for op in lookups
        )


def _pinned_by(condition: Value) -> list[Value]:
    """The indices for which a condition holds at one value only."""
    op = condition.op
    if isinstance(op, ints.And):
        return [index for operand in op.operands for index in _pinned_by(operand)]
    return [op.lhs] if type(op) is ints.Compare and op.predicate == "eq" and op.lhs.block else []


def _is_addressing(op: Op, depth: int = 0) -> bool:
    """Whether it works out a subscript, or tests one, from the indices alone."""
    if op.name.startswith("index."):
        return True
    if depth > 6 or not isinstance(op, _PLACING) or op.operands[-1].type not in (i1, i64):
        return False
    return all(
        each.op is None or each.op.parent is not op.parent or _is_addressing(each.op, depth + 1) for each in op.operands
    )


_PLACING = (ints.Compare, ints.And, ints.Min, ints.Max, Select)


def _only_moves_rows(producer: arrays.Nest, prover: Prover) -> bool:
    """Whether it is a copy or a broadcast, whose source is as quick to read as it would be itself."""
    for op in producer.body:
        if isinstance(op, buffers.Load) and producer.box:
            layout, index = buffer_type(op.buffer), producer.body.arguments[producer.order[-1]]
            forms = [prover.affine(op.subscripts[axis]) for axis in layout.order]
            steps = [form.coefficient(index) for form in forms]
            if any(atom.op and producer.defines(atom) for form in forms for atom in form.terms):
                return False
            if any(steps) and (any(steps[:-1]) or steps[-1] != 1 or layout.packing == buffers.STRIDED):
                return False
        elif not (op is producer.body.last or op.name.startswith("index.")):
            return False
    return True


def _path(op: Op, block: Block | None) -> list[Op]:
    path = [op]
    while path[-1].parent is not block:
        parent = path[-1].parent_op
        assert parent is not None
        path.append(parent)
    return path[::-1]


def _between(producer: Op, path: Sequence[Op]) -> Iterator[Op]:
    """The ops that may run after the producer and before the end of the path, apart from those of a nest on it."""
    for step in path:
        op = step.prev
        while op is not None and op is not producer:
            yield op
            op = op.prev
        if isinstance(step, flow.Loop):
            yield step
        if isinstance(step, flow.Loop | arrays.Nest):
            return
