"""Choosing between a select and a branch for a value that one iteration of a loop hands to the next.

A select makes the next iteration wait for the condition. A branch lets it start at once, and costs the wait and a
restart only when the guess was wrong. So a branch wins once the wait is long, even if half of the guesses fail.
"""

from __future__ import annotations

from burnish.dialects import core, floats, flow, ints, mem
from burnish.ir import FloatType, Op, Value

LONG_WAIT = 30  # Cycles. A wrong guess costs about 15 more than the wait.


def _cycles(op: Op) -> int:
    if isinstance(op, core.Call):
        return 40
    if isinstance(op, floats.Div | floats.Sqrt) or (isinstance(op, ints.Division) and op.rhs.constant is None):
        return 13
    if isinstance(op, mem.Load):
        return 5
    if isinstance(op, mem.Offset):
        return 0
    return 3 if isinstance(op, ints.Mul) or any(isinstance(each.type, FloatType) for each in op.operands) else 1


def is_better_guessed(select: core.Select, loop: flow.Loop) -> bool:
    """The select gives one of the values with which the loop goes on."""
    ready: dict[Value, int] = {loop.carried[loop.following.index(select.result)]: 0}
    for op in loop.body.walk():
        if op is select:
            break
        if waits := [ready[value] for value in op.operands if value in ready]:
            results = op.parent_op.results if op.parent_op and isinstance(op, flow.Yield) else op.results
            ready.update(dict.fromkeys(results, max(waits) + _cycles(op)))
    condition, *arms = (ready.get(value, 0) for value in select.operands)
    return condition - max(arms) >= LONG_WAIT
