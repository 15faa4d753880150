"""What stops the iterations of a counted loop from running side by side."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cache, partial

from burnish.dialects import buffers, flow, heap
from burnish.dialects.buffers import Access
from burnish.ir import Value
from burnish.ir.interfaces import Checks, HasEffects
from burnish.loops.obstacles import dependence, may_overlap, not_arithmetic
from burnish.passes.accesses import Accesses
from burnish.trace import Obstacle, Reason


def memory_dependence(
    loop: flow.For,
    accesses: Accesses,
    in_lockstep: bool = False,
    excused: Callable[[Access, Access], bool] | None = None,
) -> Obstacle | None:
    """Whether an iteration may touch what another writes.

    Iterations `in_lockstep` run each op together, so one may read, before a store, what a later one will write.
    `excused(store, other)` may take charge of a pair whose subscripts can be compared, but were not proved apart.
    """
    if changing := next((op for op in loop.body.walk() if isinstance(op, heap.Manages)), None):
        return not_arithmetic(changing)
    if loop.independent:
        return None
    for store, other in meeting_accesses(loop, accesses, in_lockstep):
        if loop.defines(store.buffer) or not accesses.comparable(store, other):
            return may_overlap(store, other, accesses)
        if not (excused and excused(store, other)):
            return dependence(loop, store, other, accesses)
    return _reads_whole_arrays(loop, accesses)


def _reads_whole_arrays(loop: flow.For, accesses: Accesses) -> Obstacle | None:
    """An op such as a matrix product has no subscripts, so any store to its operands is in the way."""
    ops, aliases = loop.body.walk(), accesses.aliases
    for op in ops:
        if isinstance(op, HasEffects) and not (op.regions or isinstance(op, Access | Checks)):
            read = [each for each in op.operands if isinstance(each.type, buffers.BufferType)]
            for store in (each for each in ops if isinstance(each, buffers.Store)) if read else ():
                is_private = all(map(loop.defines, aliases.roots(store.buffer)))
                if not is_private and any(aliases.may_share_roots(store.buffer, each) for each in read):
                    return Obstacle("dependence", Reason("{0} reads an array that {1.line} writes", op, store))
    return None


def meeting_accesses(
    loop: flow.For,
    accesses: Accesses,
    in_lockstep: bool = False,
    rivals_of: Collection[Access] | None = None,
    one_for_each_buffer: bool = False,
) -> Iterator[tuple[buffers.Store, Access]]:
    """Each store with each access that may touch its item in another iteration.

    With `rivals_of`, only the pairs of two stores that have one of those in them.
    """
    aliases, wanted = accesses.aliases, Access if rivals_of is None else buffers.Store
    shared = [
        op for op in loop.body.walk() if isinstance(op, wanted) and not all(map(loop.defines, aliases.roots(op.buffer)))
    ]
    strips = cache(partial(accesses.own_strips, loop=loop))

    def may_meet(store: Access, other: Access) -> bool:
        if loop.defines(store.buffer) or loop.defines(other.buffer):  # A view, which may move between iterations.
            return aliases.may_share_roots(store.buffer, other.buffer)
        return aliases.may_alias(store.buffer, other.buffer) and (
            not accesses.comparable(store, other) or strips(store).isdisjoint(strips(other))
        )

    # Stores to one strip of a buffer share this list, which keeps the time linear where no pair meets.
    suspects: dict[Hashable, list[tuple[int, Access]]] = {}
    finished: set[Value] = set()
    for at, store in enumerate(shared):
        if not isinstance(store, buffers.Store) or store.buffer in finished:
            continue
        if (kind := (store.buffer, strips(store))) not in suspects:
            suspects[kind] = [(position, other) for position, other in enumerate(shared) if may_meet(store, other)]
        for position, other in suspects[kind]:
            if position < at and isinstance(other, buffers.Store):
                continue
            if rivals_of is not None and not (store in rivals_of or other in rivals_of):
                continue
            if not loop.defines(store.buffer) and accesses.comparable(store, other):
                if accesses.own_iterations(store, other, loop, loop.index) or accesses.always_apart(store, other, loop):
                    continue
                is_level = in_lockstep and store.parent is other.parent is loop.body
                distance = accesses.distance(store, other, loop, loop.index) if is_level else None
                if distance and (distance < 0) == (position < at):
                    continue
            yield store, other
            if one_for_each_buffer:
                finished.add(store.buffer)
                break
