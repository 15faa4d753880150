"""Recurrences that lanes can work out together: running totals and maxima, and the rows of an edit distance.

Each iteration is taken to turn its carried value `x` into `max(floor, x + rise)`, or the like with `min`, or into
`x + rise` unless it starts afresh. Running the iteration on extreme values of `x` shows its floor and its rise, and
such steps compose, so a few shuffles give every lane's value (Hillis and Steele, 1986). The body then runs on those.
If any lane does not arrive at the value that the next was given, as after an overflow, the scalar loop takes over.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from burnish.declaring import NamedTuple
from burnish.dialects import floats, flow, ints, vectors
from burnish.dialects.core import Select
from burnish.ir import FloatType, IntType, Op, Value, VectorType
from burnish.loops.plans import varying_values

if TYPE_CHECKING:
    from burnish.loops.widening import Widener

_EXTREMES: dict[type[Op], str] = {ints.Max: "max", ints.Min: "min"}


class Scan(NamedTuple):
    kind: str  # "sum", "max" or "min".
    steps: list[Op]  # The ops of the body itself that lead from the carried value to the next.
    inputs: list[Value]  # What else those need.
    rises: list[Op] | None  # The additions on the way, if there is only the one way.


def scan_for(loop: flow.For, carried: Value) -> Scan | None:
    following, tainted = loop.following[carried.index - 1], varying_values(loop.body, [carried])
    chain, kinds, rises, forks = [following], set[str | None](), list[Op](), False
    if carried.type.scalar.bits < 32 or following not in tainted:
        return None
    for value in chain:
        op = value.op
        if op is None:
            if value is not carried:
                return None
            continue
        sources = op.operands
        if isinstance(op, Select) and op.condition in tainted:
            kinds.add(_record_kind(op, tainted))
            sources = op.operands[1:]
        elif isinstance(op, flow.If | Select) and op.operands[0] not in tainted:
            forks = True
            sources = [region.entry.terminator.operands[value.index] for region in op.regions] or op.operands[1:]
            kinds |= {None} if isinstance(carried.type, FloatType) and not tainted.issuperset(sources) else set()
        elif type(op) in _EXTREMES:
            kinds.add(_EXTREMES[type(op)])
            forks = forks or tainted.issuperset(sources)
        elif isinstance(op, ints.Add | ints.Sub) and sum(each in tainted for each in sources) == 1:
            kinds |= {None} if isinstance(op, ints.Sub) and op.rhs in tainted else set()
            rises.append(op)
        else:
            return None
        chain += [each for each in sources if each in tainted and each not in chain]
    kind = "sum" if not kinds and isinstance(carried.type, IntType) else kinds.pop() if len(kinds) == 1 else None
    tests = [
        value.op.operands[0].op for value in chain if isinstance(value.op, Select) and value.op.condition in tainted
    ]
    wanted = {*(value.op for value in chain), *tests}
    steps = [op for op in loop.body if op in wanted]
    made = {result for step in steps for result in step.results}
    used = [each for step in steps for op in step.walk() for each in op.operands if not step.defines(each)]
    inputs = [each for each in used if each not in made and each is not carried]
    return Scan(kind, steps, inputs, None if forks else rises) if kind and tainted.isdisjoint(inputs) else None


def _record_kind(choice: Select, tainted: set[Value]) -> str | None:
    """For a float that an item replaces when it is strictly beyond it."""
    test = choice.condition.op
    if not isinstance(test, floats.Compare) or test.predicate not in ("lt", "gt") or choice.if_true in tainted:
        return None
    if {*test.operands} != {choice.if_true, choice.if_false}:
        return None
    return "max" if (test.predicate == "gt") == (test.operands[0] is choice.if_true) else "min"


def scanned(lanes: Widener, carried: Value, before: Value) -> Value:
    """What each lane should end with. `before` has, in its last lane, what the first starts from."""
    build, scan, count = lanes.build, lanes.plan.scans[carried], lanes.lanes
    kind = VectorType(carried.type, count)

    def probe(number: float) -> Value:
        build.mapping[carried] = build.constant(number, kind)
        for op in scan.steps:
            lanes.copy(op)
        return lanes.wide(build.mapping[lanes.plan.loop.following[carried.index - 1]])

    def shifted(vector: Value, by: int, filler: float) -> Value:
        return build.make(
            vectors.Shuffle(build.constant(filler, kind), vector, tuple(range(count - by, 2 * count - by)))
        )

    def better(earlier: Value, later: Value) -> Value:
        if isinstance(carried.type, IntType):
            return build.apply(ints.Max if scan.kind == "max" else ints.Min, earlier, later)
        return build.select(
            build.make(floats.Compare("gt" if scan.kind == "max" else "lt", later, earlier)), later, earlier
        )

    start = build.make(vectors.Shuffle(before, before, (count - 1,) * count))
    distances = [2**power for power in range(count.bit_length() - 1)]
    if scan.kind == "sum":
        total = probe(0)
        keeps = build.constant(-1, kind) if scan.rises is not None else build.apply(ints.Sub, total, probe(1))
        for by in distances:
            total = build.apply(ints.Add, total, build.apply(ints.And, shifted(total, by, 0), keeps))
            keeps = keeps if scan.rises is not None else build.apply(ints.And, keeps, shifted(keeps, by, -1))
        return build.apply(ints.Add, total, build.apply(ints.And, start, keeps))

    # Far beyond any value that is met, but near enough that the rises of all lanes add up without wrapping.
    far = math.inf if isinstance(carried.type, FloatType) else 2 ** (carried.type.scalar.bits - 2) // count
    far = far if scan.kind == "max" else -far
    floor, rise = probe(-far), build.constant(0, kind)
    if scan.rises is None and isinstance(carried.type, IntType):
        rise = build.apply(ints.Sub, probe(far), build.constant(far, kind))
    for op in scan.rises or ():
        other = next(each for each in op.operands if each is not carried and each.op not in scan.steps)
        rise = build.apply(ints.Add if isinstance(op, ints.Add) else ints.Sub, rise, lanes.wide(build.mapping[other]))
    is_level = rise.constant == 0
    for by in distances:
        earlier = shifted(floor, by, -far)
        floor = better(earlier if is_level else build.apply(ints.Add, earlier, rise), floor)
        rise = rise if is_level else build.apply(ints.Add, rise, shifted(rise, by, 0))
    return better(start if is_level else build.apply(ints.Add, start, rise), floor)
