"""Complete a trace, so that each temporary array that is left has a decline that says why, and no other has one."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import arrays, buffers, flow, host
from burnish.ir import FunctionDefinition, Location, Op, Value
from burnish.passes.manager import PassContext
from burnish.trace import Obstacle, Reason


def account_for_temporaries(
    unfused: FunctionDefinition, left: Sequence[tuple[int | None, Location]], context: PassContext
) -> None:
    """`left` has, for each temporary, the index of the op in `unfused` that made it, if any did, and its place."""
    trace, ops = context.trace, unfused.walk()
    makers = {place: None if node is None else ops[node] for node, place in reversed(left)}
    # What could not be inlined may yet have gone, by sharing a loop with its reader.
    gone = {op.location for op in ops} - makers.keys()
    trace.declines[:] = [each for each in trace.declines if each.opt != "fuse" or each.location not in gone]
    stated = {each.location for each in trace.declines if each.opt in ("fuse", "numpy-call")}
    for place, maker in makers.items() if context.enabled("fuse") else ():
        if place not in stated:
            scratch = Obstacle("scratch", Reason("{0} needs scratch space to be shared between threads", place))
            context.declined("fuse", place, *(_why_kept(maker) if maker else scratch))


def _why_kept(maker: Op) -> Obstacle:
    if isinstance(maker, arrays.Reduce):
        return Obstacle("reduction", Reason("{0.name} is a reduction, which is finished before it is read", maker))
    if isinstance(maker, arrays.Nonzero):
        return Obstacle("selection", Reason("{0} needs the positions of the items that a mask selects", maker))
    users = [user for result in maker.results for user in _users(result)]
    for user in users:
        if isinstance(user, buffers.Store) and user.location == maker.location:
            return Obstacle("made-in-steps", Reason("{0} builds an array a piece at a time", maker))
        if isinstance(user, buffers.Store):
            return Obstacle("written", Reason("{0.name} is written to on {1.line}", maker, user))
    for user in users:
        if isinstance(user, host.HostCall):
            return Obstacle("given-to-numpy", Reason("{0.name} is needed whole by {1}, {1.line}", maker, user))
        if user.name == "buf.product":
            return Obstacle("given-to-product", Reason("{0.name} is needed whole by {1}, {1.line}", maker, user))
        if isinstance(user, flow.Loop | flow.Continue):
            return Obstacle("carried", Reason("{0.name} is handed from one iteration of a loop to the next", maker))
        if isinstance(user, flow.Yield):
            return Obstacle(
                "chosen", Reason("{0.name} is made under a test, of a condition or a type, and read after it", maker)
            )
    return Obstacle("viewed", Reason("{0.name} is read through a view that needs its items in memory", maker))


def _users(buffer: Value) -> list[Op]:
    """Those of its views too."""
    users = list(buffer.users)
    for user in users:
        if isinstance(user, buffers.View | buffers.Shaped):
            users += user.result.users
    return users
