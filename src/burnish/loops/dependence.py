"""What stops the iterations of a counted loop from running side by side."""

from __future__ import annotations

from typing import NamedTuple

from burnish.dialects import arrays, buffers, floats, flow, ints
from burnish.dialects.buffers import Access
from burnish.dialects.core import Select
from burnish.ir import Op, Value
from burnish.passes.accesses import Accesses


class Obstacle(NamedTuple):
    code: str
    reason: str


def memory_dependence(loop: flow.For, accesses: Accesses, in_lockstep: bool = False) -> Obstacle | None:
    """Whether an iteration may touch what another writes.

    Iterations `in_lockstep` run each op together, so one may read, before a store, what a later one will write.
    """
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
            line = store.location.line
            if loop.defines(store.buffer) or not accesses.comparable(store, other):
                return Obstacle("may-overlap", f"the array written on line {line} may share memory with another")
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
            verb = "read" if isinstance(other, buffers.Load) else "write"
            return Obstacle(
                "dependence", f"line {other.location.line} may {verb} what another iteration writes on line {line}"
            )
    return None


_KINDS: dict[type[Op], str] = {
    ints.Add: "sum", ints.ExactAdd: "sum", ints.Sub: "sum", ints.ExactSub: "sum", ints.Mul: "prod", ints.Min: "min",
    ints.Max: "max", ints.UnsignedMin: "umin", ints.UnsignedMax: "umax", ints.And: "and", ints.Or: "or", ints.Xor: "xor",
}  # fmt: skip
_FAST_KINDS: dict[type[Op], str] = {floats.Add: "sum", floats.Sub: "sum", floats.Mul: "prod"}


def reduction_kind(loop: flow.For, carried: Value, reassociate: bool) -> str | None:
    """How a carried value accumulates, if that is all it does and the order of the steps is free."""
    chain, pending, kinds = {carried}, [carried], set()
    end = loop.following[loop.carried.index(carried)]
    while pending:
        value = pending.pop()
        for user in value.users:
            owner = user.parent_op if isinstance(user, flow.Yield | flow.Continue) else user
            if owner is loop:
                if value is not end or user.operands.count(value) > 1:
                    return None
                continue
            if isinstance(owner, flow.If | flow.Loop):
                channels = [
                    each
                    for each in owner.channels()
                    if any(op.operands[at] is value for op, at in each.sources if op is user)
                ]
                if len(channels) != value.users[user]:
                    return None
                found = [target for channel in channels for target in channel.targets]
            else:
                found = user.results
                if not found:
                    return None
            pending += [target for target in found if target not in chain]
            chain.update(found)
    for value in chain - {carried}:
        op = value.block.parent_op if value.block else value.op
        if isinstance(op, flow.If | flow.Loop):
            channel = next(each for each in op.channels() if value in each.targets)
            if not all(source.operands[at] in chain for source, at in channel.sources):
                return None
            continue
        assert op is not None
        inside = [operand in chain for operand in op.operands]
        if isinstance(op, Select):
            if inside != [False, True, True]:
                return None
            continue
        kind = op.kind if isinstance(op, arrays.Accumulate) else _KINDS.get(type(op))
        kinds.add(kind or (_FAST_KINDS.get(type(op)) if reassociate else None))
        if inside != [True, False] and not (inside == [False, True] and getattr(op, "commutative", False)):
            return None
    return kinds.pop() if len(kinds) == 1 and end in chain else None


def ordered_sum(loop: flow.For, carried: Value) -> Op | None:
    """The one op that folds each iteration's item into a carried value, if nothing else looks at that value."""
    step = loop.following[loop.carried.index(carried)].op
    if not isinstance(step, floats.Add | floats.Sub | floats.Mul) or step.parent is not loop.body:
        return None
    alone = carried.users == {step: 1} and step.result.users == {loop.body.terminator: 1}
    return step if alone else None
