"""What the entry has to know of a function's effects: what its stores overlap, and which precede an overflow."""

from __future__ import annotations

from itertools import combinations_with_replacement

from burnish import boundary
from burnish.dialects import buffers, checks, flow
from burnish.dialects.core import Call
from burnish.dialects.host import HostCall
from burnish.ir import FunctionDefinition, Location, Op, Value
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
    before = _before_overflow(function)
    stores = _stores(function, specializer, context) if before else ()
    return sorted({specializer.array_inputs[root] for op, root in stores if op in before})


def unrepeatable_overflow(
    function: FunctionDefinition, specializer: Specializer, context: PassContext
) -> Location | None:
    """A call that cannot be taken back, such as a random draw, if a Python int may overflow after it."""

    def is_lasting(op: Op) -> bool:
        return type(op) is HostCall and op.callee not in specializer.harmless_calls

    in_callee = any(is_lasting(op) for each in context.module if each is not function for op in each.walk())
    found = (op for op in _before_overflow(function) if is_lasting(op) or (in_callee and type(op) is Call))
    return next((op.location for op in found), None)


def _before_overflow(function: FunctionDefinition) -> dict[Op, None]:
    """The ops that may have run by the time that a Python int overflows."""
    ops = function.walk()
    risky = (at for at, op in enumerate(ops) if getattr(op, "error", None) == checks.OVERFLOW or type(op) is Call)
    last = max(risky, default=None)
    if last is None:
        return {}
    top, owner = ops[last], ops[last].parent_op
    while owner is not None:
        top, owner = owner if isinstance(owner, flow.Loop) else top, owner.parent_op
    return dict.fromkeys([*ops[:last], *top.walk()])
