"""Work out a short recurrence lane by lane, so that the costly work on its values can have vectors.

That is the `phase += step` before `sin(phase)`, the variance of a GARCH model before its logarithm, or the state of a
random generator. The steps are the scalar loop's own, in its order, so every bit is the same.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from burnish.declaring import NamedTuple
from burnish.dialects import checks, floats, flow, vectors
from burnish.ir import Op, Value
from burnish.ir.interfaces import Pure
from burnish.loops.overflow import is_cautious, wrapped
from burnish.loops.plans import varying_values

if TYPE_CHECKING:
    from burnish.loops.widening import Widener

MAX_STEPS = 12  # They are written out for each lane.
ADVANTAGE = 3  # How many times as much the rest of an iteration must cost.


class Recurrence(NamedTuple):
    members: list[Value]  # Carried values.
    ends: list[Value]  # The next value of each.
    steps: list[Op]  # The ops that lead from the ones to the others.
    inputs: list[Value]  # What else those need.


def recurrence_of(loop: flow.For, members: list[Value], others: Sequence[Value]) -> Recurrence | None:
    """`others` are the carried values that the steps must not read."""
    ends, tainted = [loop.following[each.index - 1] for each in members], varying_values(loop.body, members)
    needed, inputs = list(ends), []
    for value in needed:  # It grows on the way.
        if value not in tainted:
            inputs.append(value)
        elif value not in members:
            if not (value.op and _is_step(value.op)):
                return None
            needed += [each for each in value.op.operands if each not in needed]
    steps = [op for op in loop.body if tainted.intersection(op.results).intersection(needed)]
    own, whole = (sum(op.cost if isinstance(op, Pure) else 1 for op in ops) for ops in (steps, loop.body.walk()))
    if (
        len(steps) > MAX_STEPS
        or whole - own < ADVANTAGE * own
        or not varying_values(loop.body, others).isdisjoint(inputs)
    ):
        return None
    return Recurrence(members, ends, steps, inputs)


def _is_step(op: Op) -> bool:
    """The lanes make the checks later, each in its place."""
    if isinstance(op, checks.CheckedArithmetic):
        return not is_cautious(op)
    return isinstance(op, Pure) and not (op.regions or isinstance(op, floats.Elementary)) and len(op.results) == 1


def in_turn(lanes: Widener, recurrence: Recurrence, state: Sequence[Value]) -> dict[Value, Value]:
    """The vector of each of its `ends`. The first lane starts from `state`."""
    build, states = lanes.build, []
    for lane in range(lanes.lanes):
        known = {each: lanes.lane(build.mapping[each], lane) for each in recurrence.inputs}
        known.update(zip(recurrence.members, state))
        for op in recurrence.steps:
            operands = [known[each] for each in op.operands]
            if isinstance(op, checks.CheckedArithmetic):
                known[op.result], _ = wrapped(build, op, *operands)
            else:
                (known[op.result],) = build.remake(op, operands)
        states.append(state := [known[end] for end in recurrence.ends])
    return {end: build.make(vectors.Pack(items)) for end, items in zip(recurrence.ends, zip(*states))}
