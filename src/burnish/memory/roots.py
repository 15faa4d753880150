"""Tell the heap which handles are still needed wherever it may free objects: at an allocation, and around a call.

A handle counts as needed up to its last use in the flat order of instructions, or to the end of a loop that may come
back to that use.
"""

from __future__ import annotations

from burnish.dialects import heap
from burnish.dialects.core import Call, Const, is_undefined
from burnish.ir import Block, Builder, FunctionDefinition, Value
from burnish.memory.plan import flat_order, outermost_loop


def list_roots(function: FunctionDefinition) -> None:
    ops = function.walk()
    handles = dict.fromkeys(value for op in ops for value in op.operands if value.type is heap.handle)
    if not handles:
        return
    position, end = flat_order(ops)
    null = Builder(function.entry, function.entry.first).value(Const(0, type=heap.handle))
    last_use: dict[Value, int] = {}
    for value in handles:
        if is_undefined(value):  # A collection would follow it.
            value.replace_uses(null)
        elif value.constant is None:
            loops = {user: outermost_loop(user, value) for user in value.users}
            last_use[value] = max(position[user] if loop is user else end[loop] + 1 for user, loop in loops.items())

    def visit(block: Block, outer: list[Value]) -> None:
        needed = outer + [value for value in block.arguments if value in last_use]
        for op in list(block):
            if op in position and (op.regions or isinstance(op, heap.New) or type(op) is Call):
                needed = [value for value in needed if last_use[value] > position[op]]
                for value in needed if isinstance(op, heap.New) else ():
                    op.insert_operand(len(op.operands), value)
                if type(op) is Call and needed:
                    block.insert(heap.Hold(needed, location=op.location), op)
                    block.insert(heap.Unhold(location=op.location), op.next)
                for region in op.regions:
                    visit(region.entry, needed)
            needed += [value for value in op.results if value in last_use]

    visit(function.entry, [])
