"""Turning the values that say whether a loop goes on back into jumps.

A structured loop leaves only at its bottom, so a `break` is a value that flows there, and what it skips may have become
a select. LLVM threads a jump only for a constant on an edge. And a select would make the next iteration wait for the
test, where a branch lets it start.
"""

from __future__ import annotations

from burnish.backends.native.writer import Writer
from burnish.dialects import flow, ints
from burnish.dialects.core import Select
from burnish.ir import Block, Value, i1, i64


def deciders(loop: flow.Loop) -> dict[Block, Value]:
    """For blocks of a loop's body, the condition there that settles whether it goes on."""
    found: dict[Block, Value] = {}
    values = [loop.go_on]
    for value in values:  # It grows on the way.
        op = value.op
        if op is None or op.parent is None or value.constant is not None or not loop.defines(value):
            continue
        if isinstance(op, flow.If):
            values += [arm.terminator.operands[value.index] for arm in (op.if_true, op.if_false)]
        elif isinstance(op, Select) and None not in (op.if_true.constant, op.if_false.constant):
            found[op.parent] = op.condition
        elif (isinstance(op, ints.Compare) and isinstance(op.lhs.op, flow.If) and op.rhs.constant is not None) or (
            _negated(value)
        ):
            values.append(op.operands[0])
        elif value.type is i1:
            found[op.parent] = value
    return found


def selectors_beside(out: Writer, branch: flow.If) -> list[Select]:
    """The selects before a branch that only note which way it goes. They are better given by its two edges."""
    assert branch.parent is not None
    selects = (op for op in branch.condition_value.users if isinstance(op, Select) and op.parent is branch.parent)
    return [
        op
        for op in selects
        if op.result.type is i64
        and None not in (op.if_true.constant, op.if_false.constant)
        and all(user is branch.parent.last for user in op.result.users)  # Others may take it from where it was made.
        and out.names.keys() >= {op.result, op.if_true, op.if_false}
    ]


def _negated(value: Value) -> Value | None:
    op = value.op
    return op.lhs if isinstance(op, ints.Xor) and value.type is i1 and op.rhs.constant == 1 else None


def decide(out: Writer, block: Block, condition: Value) -> None:
    """At the end of a block, branch on the condition, so that what it hands on is plain on each edge."""
    sides: dict[Value, tuple[str, str]] = {}
    is_worthwhile = any(isinstance(user, flow.If) and user.parent is block for user in condition.users)
    for value in block.terminator.operands:
        op = value.op
        if op is None or op.parent is not block:
            continue
        if value is condition or _negated(value) is condition:
            sides[value] = ("1", "0") if value is condition else ("0", "1")
        elif isinstance(op, Select) and op.condition is condition and {op.if_true, op.if_false} <= out.names.keys():
            sides[value] = out[op.if_true], out[op.if_false]
            is_worthwhile |= None in (op.if_true.constant, op.if_false.constant)
    if not (sides and is_worthwhile):
        return
    choices = [(value.type, *pair) for value, pair in sides.items()]
    out.names.update(zip(sides, out.branch_on(out[condition], choices)))
