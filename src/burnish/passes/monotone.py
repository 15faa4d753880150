"""Finding the integers that a loop carries and only ever raises, or only ever lowers, as a `while` loop's index."""

from __future__ import annotations

from burnish.dialects import checks, flow, ints
from burnish.dialects.core import Select
from burnish.ir import Op, Value, i64

MAX_VALUES = 40  # That are followed back from the end of an iteration.

# None of these wraps.
_SIGNS: dict[type[Op], int] = {ints.ExactAdd: 1, checks.CheckedAdd: 1, ints.ExactSub: -1, checks.CheckedSub: -1}


def direction(loop: flow.Loop, position: int) -> int:
    """1 if a carried value never falls below its first, -1 if it never rises above it, and otherwise 0."""
    carried = loop.carried[position]
    values, signs = [loop.following[position]], set[int]()
    if carried.type is not i64:
        return 0
    seen: set[Value] = {carried}
    for value in values:  # It grows on the way.
        if value in seen:
            continue
        seen.add(value)
        op = value.op or (value.block.parent_op if value.block else None)
        if op is None or len(seen) > MAX_VALUES:
            return 0
        if op.is_undefined:  # Nothing reads it in the next iteration.
            continue
        if not loop.defines(value):
            return 0
        if type(op) in _SIGNS and (step := op.operands[1].constant) is not None:
            signs.add(_SIGNS[type(op)] * (1 if step > 0 else -1))
            values.append(op.operands[0])
        elif isinstance(op, Select):
            values += op.if_true, op.if_false
        elif isinstance(op, flow.If):
            values += [arm.terminator.operands[value.index] for arm in (op.if_true, op.if_false)]
        elif isinstance(op, flow.Loop) and op is not loop and value in (*op.results, *op.carried):
            at = (op.results if value.op else op.carried).index(value)
            values += op.initial[at], op.following[at]
        else:
            return 0
    return signs.pop() if len(signs) == 1 else 0
