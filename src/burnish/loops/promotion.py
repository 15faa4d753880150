"""Keep an array's item in a carried value while a loop works on it.

Two cases: an item that the loop updates again and again, as in `total[i] += x[j]`, and one that each iteration stores
and the next loads, as in `y[i] = y[i - 1] * decay`. The trip through memory is on the critical path of both, and it
hides a reduction from the vectorizer. An item that the loop only reads is loaded once, before it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.buffers import Access
from burnish.dialects.core import Select
from burnish.ir import Block, Builder, FloatType, FunctionDefinition, Location, Op, Rewriter, Value, i64
from burnish.ir.interfaces import EffectKind, Pure, own_effects
from burnish.loops.dependence import meeting_accesses
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.merges import may_be_undefined

MAX_ACCESSES = 64
MAX_DISTANCE = 4  # How many iterations back a stored item is kept.


@function_pass("promote")
def promote(function: FunctionDefinition, context: PassContext) -> None:
    loops, accesses = _users_loops(function), Accesses(function, context)
    if context.target.vector_bytes and (nests := [loop for loop in loops if _may_repeat_a_row(loop)]):
        from burnish.loops.jamming import jam

        if jam(function, context, nests, accesses):
            loops, accesses = _users_loops(function), Accesses(function, context)
    for loop in loops:
        _join_stores(loop.body, context)
    for loop in loops:
        ops = loop.body.walk()
        touched = [op for op in ops if isinstance(op, Access)]
        others = {effect.kind for op in ops if not isinstance(op, Access) for effect in own_effects(op)}
        if len(touched) > MAX_ACCESSES or others & {EffectKind.READ, EffectKind.WRITE}:
            continue
        for store in [op for op in touched if isinstance(op, buffers.Store) and not loop.defines(op.buffer)]:
            if store.parent is None:
                continue
            related = [op for op in touched if op.parent and accesses.aliases.may_share_roots(op.buffer, store.buffer)]
            related = [
                op for op in related if loop.defines(op.buffer) or accesses.aliases.may_alias(op.buffer, store.buffer)
            ]
            if not all(accesses.comparable(op, store) for op in related):
                continue
            related = [op for op in related if op.part == store.part and not accesses.always_apart(op, store, loop)]
            # If the loop raised, a store that was put off would be missed.
            can_wait = EffectKind.RAISE not in others or not accesses.is_visible(store.buffer)
            if can_wait and _stays_put(store, related, loop, accesses):
                context.fired("promote", store, "same-item")
                _hold(loop, store, related)
            else:
                _hand_on(loop, store, _loads_of_last_stores(store, related, loop, accesses), context)
    for loop in reversed(loops):
        for op in loop.body:  # With its loads gone, a branch may only be choosing.
            if isinstance(op, flow.If) and all(region.entry.first is region.entry.last for region in op.regions):
                pairs = zip(op.if_true.terminator.operands, op.if_false.terminator.operands)
                if not any(isinstance(result.type, buffers.BufferType) for result in op.results):
                    op.replace_with([Rewriter(op).value(Select(op.condition_value, *pair)) for pair in pairs])
        _hoist_loads(loop, accesses, context)
        if context.enabled("hoist-checks") and any(_is_fixed_check(op, loop) for op in loop.body):
            from burnish.loops.early_checks import check_early

            check_early(loop, accesses, context)
        for position in filter(_is_remembered_position, loop.carried):
            from burnish.loops.leaders import carry_items

            carry_items(loop, position, accesses, context)


def _users_loops(function: FunctionDefinition) -> list[flow.For]:
    return [op for op in function.walk() if isinstance(op, flow.For) and not op.independent]


def _is_fixed_check(op: Op, loop: flow.For) -> bool:
    if not isinstance(op, checks.WrapIndex | checks.Check):
        return False
    tested = op.operands[0]
    return not any(map(loop.defines, tested.op.operands if isinstance(tested.op, Pure) else [tested]))


def _is_remembered_position(value: Value) -> bool:
    """A quick look, which spares most programs the module for these."""
    kinds = set(map(type, value.users))
    return value.type is i64 and Select in kinds and not kinds.isdisjoint((checks.WrapIndex, buffers.Load))


def _may_repeat_a_row(loop: flow.For) -> bool:
    inner = loop.body.terminator.prev
    store = _last_store(inner.body.last) if isinstance(inner, flow.For) else None
    return store is not None and loop.index not in store.subscripts


def _last_store(op: Op | None) -> buffers.Store | None:
    """The store before an op, if only arithmetic lies between."""
    while op and isinstance(op := op.prev, Pure):
        pass
    return op if isinstance(op, buffers.Store) else None


def _join_stores(block: Block, context: PassContext) -> None:
    """Make one store of two to the same item: those that end both arms of a branch, or that follow each other."""
    for op in block:
        if isinstance(op, buffers.Store) and (earlier := _last_store(op)) and earlier.place() == op.place():
            context.fired("promote", earlier, "overwritten-item")
            earlier.erase()
        if not isinstance(op, flow.If):
            continue
        _join_stores(op.if_true, context)
        _join_stores(op.if_false, context)
        while (a := _last_store(op.if_true.last)) and (b := _last_store(op.if_false.last)) and a.place() == b.place():
            context.fired("promote", a, "stored-either-way")
            for arm, store in ((op.if_true, a), (op.if_false, b)):
                arm.terminator.insert_operand(len(op.results), store.value)
            b.erase()
            a.detach()
            a.set_operand(1, op.add_result(a.value.type))
            block.insert(a, op.next)


def _hoist_loads(loop: flow.For, accesses: Accesses, context: PassContext) -> None:
    """An item that is sure to be there can be loaded even if the loop, or its branch, would never have done so."""
    loads = [op for op in loop.body.walk() if isinstance(op, buffers.Load) and not any(map(loop.defines, op.operands))]
    for load in unchanged(loop, loads, accesses) if context.enabled("licm") else ():
        if _in_range(load, list(map(accesses.prover.affine, load.subscripts)), accesses) and not may_be_missing(
            load.buffer
        ):
            context.fired("promote", load, "unchanged-item")
            load.detach()
            Rewriter(loop).insert(load)


def unchanged(loop: flow.For, loads: Sequence[buffers.Load], accesses: Accesses) -> list[buffers.Load]:
    """Those from arrays that the loop does not write."""
    ops = loop.body.walk() if loads else ()
    written = [target for op in ops for kind, target in own_effects(op) if kind is EffectKind.WRITE]
    if len(written) > MAX_ACCESSES:
        return []
    may_share = accesses.aliases.may_share_roots
    return [load for load in loads if all(target and not may_share(target, load.buffer) for target in written)]


def _in_range(access: Access, forms: list[Affine], accesses: Accesses) -> bool:
    return all(accesses.prover.proves_in_range(form, access.buffer, axis) for axis, form in enumerate(forms))


def may_be_missing(buffer: Value) -> bool:
    """Whether on some path it is no array at all, as after `t = np.zeros(n) if wanted else None`."""
    return may_be_undefined(buffer, buffers.BufferType)


def _stays_put(store: buffers.Store, related: list[Access], loop: flow.For, accesses: Accesses) -> bool:
    if may_be_missing(store.buffer):
        return False
    if any(map(loop.defines, store.subscripts)) or not all(accesses.same_item(op, store) for op in related):
        return False
    owner, atoms = loop.parent_op, {atom for each in store.subscripts for atom in accesses.prover.affine(each).terms}
    while owner is not None:  # The item is written back even if it was never stored, so it must be this thread's own.
        if (
            isinstance(owner, flow.For)
            and owner.independent
            and (owner.index not in atoms or any(meeting_accesses(owner, accesses, rivals_of=[store])))
        ):
            return False
        owner = owner.parent_op
    return _in_range(store, list(map(accesses.prover.affine, store.subscripts)), accesses)


def _hold(loop: flow.For, store: buffers.Store, related: Collection[Access]) -> None:
    buffer, part, subscripts = store.buffer, store.part, store.subscripts
    first = Rewriter(loop).value(buffers.Load(buffer, part, 0, 1, subscripts, type=store.accessed_type))
    last = _thread_through(loop, first, set(related))
    assert loop.parent is not None
    Builder(loop.parent, loop.next, loop.location).insert(buffers.Store(buffer, part, 0, 1, last, subscripts))


def _thread_through(op: Op, current: Value, related: set[Access]) -> Value:
    """Replace the accesses in an op by the item's current value, and give its value afterwards."""
    if isinstance(op, Access) and op in related:
        stored = op.operands[1] if isinstance(op, buffers.Store) else current
        op.replace_with([current] * len(op.results))
        return stored
    if not op.regions or related.isdisjoint(op.walk()):
        return current

    def at_end(block: Block, value: Value) -> Value:
        for inner in block:
            value = _thread_through(inner, value, related)
        return value

    if isinstance(op, flow.Loop):
        carried = op.carry(current)
        op.continue_with(carried, at_end(op.body, carried))
        return op.results[-1]
    for arm in (region.entry for region in op.regions):
        arm.terminator.insert_operand(len(arm.terminator.operands), at_end(arm, current))
    return op.add_result(current.type)


def _loads_of_last_stores(
    store: buffers.Store, related: list[Access], loop: flow.For, accesses: Accesses
) -> list[tuple[list[Affine], list[Access]]]:
    """For one iteration ago, two and so on: the item that was stored, and the loads before the store that read it."""
    if store.parent is not loop.body:
        return []
    prover = accesses.prover
    item = list(map(prover.affine, store.subscripts))
    if {atom for form in item for atom in form.terms if loop.defines(atom)} != {loop.index}:
        return []
    others = [op for op in related if isinstance(op, buffers.Store) and op is not store]
    if not all(_is_beside(op, store, accesses) for op in others):
        return []
    # Another store may hit the item in the next iteration, so only the loads before all stores can take it.
    loads = related[: min(map(related.index, (store, *others)))]
    loads = [op for op in loads if not others or op.parent is loop.body]
    found: list[tuple[list[Affine], list[Access]]] = []
    while len(found) < (1 if others else MAX_DISTANCE):
        item = [form - form.coefficient(loop.index) * loop.step for form in item]
        readers = [op for op in loads if list(map(prover.affine, op.subscripts)) == item]
        if not (readers and _in_range(store, item, accesses)):
            break
        found.append((item, readers))
    return found


def _is_beside(other: Access, store: Access, accesses: Accesses) -> bool:
    """Whether it is a fixed way from the item, so that it misses it within one iteration."""
    gaps = (theirs - ours for theirs, ours in accesses.subscript_pairs(other, store))
    return any(gap.constant and not gap.terms for gap in gaps)


def _hand_on(
    loop: flow.For,
    store: buffers.Store,
    earlier: list[tuple[list[Affine], list[Access]]],
    context: PassContext,
) -> None:
    newer = store.value
    for item, loads in earlier:
        (first,) = if_it_runs(loop, loads[0].location, partial(_first_item, loop, store, item))
        loop.continue_with(carried := loop.carry(first), newer)
        for load in loads:
            context.fired("promote", load, "previous-item")
            load.replace_with([carried])
        newer = carried


def _first_item(loop: flow.For, store: buffers.Store, item: list[Affine], build: Builder) -> list[Value]:
    subscripts = []
    for form in item:
        total = build.constant(form.constant, i64)
        for atom, scale in form.terms.items():
            term = build.value(ints.ExactMul(loop.start if atom is loop.index else atom, build.constant(scale, i64)))
            total = build.value(ints.ExactAdd(total, term))
        subscripts.append(total)
    return [build.value(buffers.Load(store.buffer, store.part, 0, 1, subscripts, type=store.accessed_type))]


def is_unseen(op: Op) -> bool:
    """Whether nobody could tell if an error had been raised before it or after it. Its regions are not looked at."""
    return isinstance(op, Pure | buffers.Load | flow.If | flow.Yield | checks.Point)


def if_it_runs(loop: flow.For, location: Location, make: Callable[[Builder], Sequence[Value]]) -> Sequence[Value]:
    """Values for the first iteration, made before the loop. They are zero if it has none."""
    build = Rewriter(loop)
    runs = build.insert(flow.If(build.value(ints.Compare("lt", loop.start, loop.stop)), types=[]))
    inside, otherwise = (Builder(region.append(Block()), None, location) for region in runs.regions)
    values = inside.insert(flow.Yield(make(inside))).operands
    zeros = [otherwise.constant(0.0 if isinstance(each.type, FloatType) else 0, each.type) for each in values]
    otherwise.insert(flow.Yield(zeros))
    return [runs.add_result(value.type) for value in values]
