"""What the entry has to know about the arrays that a function writes: what they overlap, and when they are written."""

from __future__ import annotations

from itertools import combinations_with_replacement

from burnish import boundary
from burnish.dialects import buffers, checks, flow
from burnish.dialects.core import Call
from burnish.ir import FunctionDefinition, Op, Value
from burnish.passes import Aliases, PassContext
from burnish.specialize import Specializer


def _stores(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> list[tuple[Op, Value]]:
    """Each store that may reach an array from outside, with that array's parameter."""
    aliases = Aliases.of(function, context)
    ops = function.walk()
    stores: list[tuple[Op, Value]] = [(op, op.buffer) for op in ops if isinstance(op, buffers.Store)]
    if any(isinstance(op, buffers.Store) for each in context.module if each is not function for op in each.walk()):
        given = ((op, value) for op in ops if type(op) is Call for value in op.operands)
        stores += [(op, value) for op, value in given if isinstance(value.type, buffers.BufferType)]
    return [(op, root) for op, buffer in stores for root in aliases.roots(buffer) if root in specializer.array_inputs]


def separate_arguments(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> None:
    """Where an array is written, assume that it overlaps only what it overlaps in this call. The entry tests that."""
    written = {root for _, root in _stores(function, specializer, context)}
    context.overlapping = set()
    for (a, first), (b, second) in combinations_with_replacement(specializer.array_inputs.items(), 2):
        if a in written or b in written:
            x, y = specializer.examples[a], specializer.examples[b]
            if boundary.may_meet_itself(x) if a is b else boundary.spans_meet(x, y):
                context.overlapping.add((a.index, b.index))
            elif a is not b or buffers.buffer_type(a).packing != buffers.DENSE:
                specializer.signature.apart.append((first, second))


def written_before_overflow(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> list[int]:
    """The inputs that would have to be put back before CPython could start the call again."""
    ops = function.walk()
    risky = (at for at, op in enumerate(ops) if getattr(op, "error", None) == checks.OVERFLOW or type(op) is Call)
    last = max(risky, default=None)
    if last is None:
        return []
    top, owner = ops[last], ops[last].parent_op
    while owner is not None:
        top, owner = owner if isinstance(owner, flow.Loop) else top, owner.parent_op
    before = set(ops[:last]).union(top.walk())
    return sorted(
        {specializer.array_inputs[root] for op, root in _stores(function, specializer, context) if op in before}
    )
