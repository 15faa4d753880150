"""Which arrays from outside the entry has to find apart, because the function writes to one of them."""

from __future__ import annotations

from itertools import combinations_with_replacement

from burnish import boundary
from burnish.dialects import buffers, host
from burnish.dialects.core import Call
from burnish.ir import FunctionDefinition, Value
from burnish.passes import Aliases, PassContext
from burnish.specialize import Specializer

_WRITERS = (buffers.Store, host.HostUpdate)


def _written(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> set[Value]:
    """The parameters of the arrays from outside that a store may reach."""
    aliases = Aliases.of(function, context)
    ops = function.walk()
    stores = [op.buffer for op in ops if isinstance(op, _WRITERS)]
    if any(isinstance(op, _WRITERS) for each in context.module if each is not function for op in each.walk()):
        given = (value for op in ops if type(op) is Call for value in op.operands)
        stores += [value for value in given if isinstance(value.type, buffers.BufferType)]
    roots = {root for buffer in stores for root in aliases.roots(buffer)}
    anywhere = any(map(aliases.is_unknown, roots))
    return {parameter for parameter in specializer.array_inputs if anywhere or parameter in roots}


def separate_arguments(function: FunctionDefinition, specializer: Specializer, context: PassContext) -> None:
    """Where an array is written, assume that it overlaps only what it overlaps in this call. The entry tests that."""
    written = _written(function, specializer, context)
    context.overlapping = set()
    for (a, first), (b, second) in combinations_with_replacement(specializer.array_inputs.items(), 2):
        if a in written or b in written:
            x, y = specializer.examples[a], specializer.examples[b]
            is_possible = a is not b or buffers.buffer_type(a).packing != buffers.DENSE
            meets = boundary.may_meet_itself(x) if a is b else boundary.spans_meet(x, y)
            if meets or (is_possible and not context.enabled("guard-overlap")):
                context.overlapping.add((a.index, b.index))
            elif is_possible:
                specializer.signature.apart.append((first, second))
