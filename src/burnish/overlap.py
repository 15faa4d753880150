"""What the entry has to know about the arrays that a function writes: what they overlap, and when they are written."""

from __future__ import annotations

from itertools import combinations_with_replacement

from burnish import boundary
from burnish.dialects import buffers, checks, flow
from burnish.ir import FunctionDefinition, Op, Value
from burnish.passes import Aliases, PassContext
from burnish.specialize import Specializer


def _stores(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> list[tuple[Op, Value]]:
    """Each store that may reach an array from outside, with that array's parameter."""
    aliases = Aliases.of(function, context)
    stores = (op for op in function.walk() if isinstance(op, buffers.Store))
    return [(op, root) for op in stores for root in aliases.roots(op.buffer) if root in specializer.array_inputs]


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
    last = max((at for at, op in enumerate(ops) if getattr(op, "error", None) == checks.OVERFLOW), default=None)
    if last is None:
        return []
    top, owner = ops[last], ops[last].parent_op
    while owner is not None:
        top, owner = owner if isinstance(owner, flow.Loop) else top, owner.parent_op
    before = set(ops[:last]).union(top.walk())
    return sorted(
        {specializer.array_inputs[root] for op, root in _stores(function, specializer, context) if op in before}
    )
