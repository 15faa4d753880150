"""Keep an array's item in a carried value while a loop works on it.

Two cases: an item that the loop updates again and again, as in `total[i] += x[j]`, and one that each iteration stores
and the next loads, as in `y[i] = y[i - 1] * decay`. The trip through memory is on the critical path of both, and it
hides a reduction from the vectorizer.
"""

from __future__ import annotations

from collections.abc import Collection

from burnish.dialects import buffers, flow, ints
from burnish.dialects.buffers import Access
from burnish.ir import Block, Builder, FunctionDefinition, Op, Rewriter, Value, i64
from burnish.ir.interfaces import EffectKind, Pure, own_effects
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.merges import Merges, used_values

MAX_ACCESSES = 64


@function_pass("promote")
def promote(function: FunctionDefinition, context: PassContext) -> None:
    loops = [op for op in function.walk() if isinstance(op, flow.For) and not op.independent]
    accesses = Accesses(function, context)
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
                for load in _loads_of_last_store(store, related, loop, accesses):
                    context.fired("promote", load, "previous-item")
                    _hand_on(loop, store, load, accesses)


def _in_range(access: Access, forms: list[Affine], accesses: Accesses) -> bool:
    prover = accesses.prover
    return all(
        prover.proves(form) and prover.proves(prover.extent_form(access.buffer, axis) - form - 1)
        for axis, form in enumerate(forms)
    )


def _may_be_missing(buffer: Value) -> bool:
    """Whether on some path it is no array at all, as after `t = np.zeros(n) if wanted else None`."""
    merges, found = Merges(), [buffer]
    for value in found:
        if value.op and value.op.is_undefined:
            return True
        uses = merges.uses(value)
        sources = used_values(uses) if uses else value.op.operands if isinstance(value.op, Pure) else ()
        found += [each for each in sources if isinstance(each.type, buffers.BufferType) and each not in found]
    return False


def _stays_put(store: buffers.Store, related: list[Access], loop: flow.For, accesses: Accesses) -> bool:
    if _may_be_missing(store.buffer):
        return False
    if any(map(loop.defines, store.subscripts)) or not all(accesses.same_item(op, store) for op in related):
        return False
    owner, atoms = loop.parent_op, {atom for each in store.subscripts for atom in accesses.prover.affine(each).terms}
    while owner is not None:  # The item is written back even if it was never stored, so it must be this thread's own.
        if isinstance(owner, flow.For) and owner.independent and owner.index not in atoms:
            return False
        owner = owner.parent_op
    return _in_range(store, list(map(accesses.prover.affine, store.subscripts)), accesses)


def _hold(loop: flow.For, store: buffers.Store, related: Collection[Access]) -> None:
    buffer, part, subscripts = store.buffer, store.part, store.subscripts
    first = Rewriter(loop).value(buffers.Load(buffer, part, 0, 1, subscripts, type=store.accessed_type))
    last = _thread_through(loop, first, set(related))
    assert loop.parent is not None
    Builder(loop.parent, loop.next, loop.location).insert(buffers.Store(buffer, part, 0, 1, last, subscripts))


def _carry(loop: flow.Loop, first: Value) -> Value:
    """Start one more carried value. The caller adds what it goes on with."""
    loop.insert_operand(len(loop.operands), first)
    loop.add_result(first.type)
    return loop.body.add_argument(first.type)


def _thread_through(op: Op, current: Value, related: set[Access]) -> Value:
    """Replace the accesses in an op by the item's current value, and give its value afterwards."""
    if isinstance(op, Access) and op in related:
        stored = op.operands[1] if isinstance(op, buffers.Store) else current
        op.replace_with([current] * len(op.results))
        return stored
    if not op.regions or related.isdisjoint(op.walk()):
        return current
    entering = _carry(op, current) if isinstance(op, flow.Loop) else current
    for region in op.regions:
        value = entering
        for inner in region.entry:
            value = _thread_through(inner, value, related)
        region.entry.terminator.insert_operand(len(region.entry.terminator.operands), value)
    return op.results[-1] if isinstance(op, flow.Loop) else op.add_result(current.type)


def _loads_of_last_store(
    store: buffers.Store, related: list[Access], loop: flow.For, accesses: Accesses
) -> list[Access]:
    """The loads that read, before the store, what it wrote one iteration ago."""
    if store.parent is not loop.body or any(isinstance(op, buffers.Store) and op is not store for op in related):
        return []
    prover = accesses.prover
    written = list(map(prover.affine, store.subscripts))
    if any(loop.defines(atom) and atom is not loop.index for form in written for atom in form.terms):
        return []
    earlier = [form - form.coefficient(loop.index) * loop.step for form in written]
    found = [op for op in related[: related.index(store)] if list(map(prover.affine, op.subscripts)) == earlier]
    return found if earlier != written and found and _in_range(store, earlier, accesses) else []


def _hand_on(loop: flow.For, store: buffers.Store, load: Access, accesses: Accesses) -> None:
    build = Rewriter(loop)
    runs = build.insert(flow.If(build.value(ints.Compare("lt", loop.start, loop.stop)), types=[load.accessed_type]))
    inside, otherwise = (Builder(region.append(Block()), None, load.location) for region in runs.regions)
    subscripts = []
    for form in map(accesses.prover.affine, load.subscripts):
        total = inside.constant(form.constant, i64)
        for atom, scale in form.terms.items():
            term = inside.value(ints.ExactMul(loop.start if atom is loop.index else atom, inside.constant(scale, i64)))
            total = inside.value(ints.ExactAdd(total, term))
        subscripts.append(total)
    inside.insert(
        flow.Yield([inside.value(buffers.Load(load.buffer, load.part, 0, 1, subscripts, type=load.accessed_type))])
    )
    otherwise.insert(flow.Yield([otherwise.undefined(load.accessed_type)]))
    load.replace_with([_carry(loop, runs.result)])
    loop.body.terminator.insert_operand(len(loop.body.terminator.operands), store.value)
