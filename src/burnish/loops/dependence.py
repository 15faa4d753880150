"""What stops the iterations of a counted loop from running side by side."""

from __future__ import annotations

from burnish.dialects import buffers, flow, heap
from burnish.dialects.buffers import Access
from burnish.loops.obstacles import dependence, may_overlap, not_arithmetic
from burnish.passes.accesses import Accesses
from burnish.trace import Obstacle


def memory_dependence(loop: flow.For, accesses: Accesses, in_lockstep: bool = False) -> Obstacle | None:
    """Whether an iteration may touch what another writes.

    Iterations `in_lockstep` run each op together, so one may read, before a store, what a later one will write.
    """
    if changing := next((op for op in loop.body.walk() if isinstance(op, heap.Manages)), None):
        return not_arithmetic(changing)
    if loop.independent:
        return None
    aliases = accesses.aliases
    shared = [
        op for op in loop.body.walk() if isinstance(op, Access) and not all(map(loop.defines, aliases.roots(op.buffer)))
    ]
    for at, store in enumerate(shared):
        if not isinstance(store, buffers.Store):
            continue
        for position, other in enumerate(shared):
            if position < at and isinstance(other, buffers.Store):
                continue
            if loop.defines(store.buffer) or loop.defines(other.buffer):  # A view, which may move between iterations.
                if not accesses.aliases.may_share_roots(store.buffer, other.buffer):
                    continue
            elif not aliases.may_alias(store.buffer, other.buffer):
                continue
            if loop.defines(store.buffer) or not accesses.comparable(store, other):
                return may_overlap(store, other, accesses)
            if accesses.own_iterations(store, other, loop, loop.index) or accesses.always_apart(store, other, loop):
                continue
            distance = accesses.distance(store, other, loop, loop.index)
            if (
                in_lockstep
                and distance
                and (distance < 0) == (position < at)
                and store.parent is other.parent is loop.body
            ):
                continue
            return dependence(loop, store, other, accesses)
    return None
