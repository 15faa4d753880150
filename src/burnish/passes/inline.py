"""Put the body of each callee in place of the call, and so on for the calls in that body.

A call stays if it declares no effects, or if its callee can call itself. So does a call, inside a region, to a function
of several blocks. Callees are looked up in the context's module, and are neither changed nor removed from it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from burnish.ir import UNKNOWN, Block, FunctionDefinition, Location, Module, Op, Rewriter, Value, clone_op, clone_region
from burnish.ir.builder import materializers
from burnish.ir.dominance import depth_first_order
from burnish.ir.interfaces import Calls, is_return, own_effects
from burnish.passes.cfg import reverse_postorder
from burnish.passes.manager import PassContext, function_pass


@function_pass("inline")
def inline(function: FunctionDefinition, context: PassContext) -> None:
    calls = _calls(function.walk())
    if not calls:
        return
    recursive = _recursive_functions(context.module)
    block_count = len(function.blocks)
    while calls:
        call = calls.pop()  # The last first, so that splitting a block moves each op once.
        callee = context.module.functions.get(call.callee_name())
        if callee is None:
            continue
        is_straight = len(callee.blocks) == 1 and is_return(callee.entry.terminator)
        if callee.name in recursive or callee is function:
            context.declined("inline", call, "recursive", f"`{callee.name}` calls itself")
        elif not is_straight and call.parent_op:
            context.declined("inline", call, "branches-in-region", f"`{callee.name}` is not one straight block")
        else:
            mapping = {old: Value(old.type, name=old.name) for old in callee.allocations}
            function.allocations += mapping.values()
            copies = (_copy_ops if is_straight else _copy_blocks)(call, callee, mapping)
            _relocate(copies, call.location)
            calls += _calls(copies)
            context.fired("inline", call, "call")
    if len(function.blocks) > block_count:
        function.blocks[:] = dict.fromkeys([*reverse_postorder(function.body), *function.blocks])


def _calls(ops: Iterable[Op]) -> list[Calls]:
    return [op for op in ops if isinstance(op, Calls) and own_effects(op)]


def _recursive_functions(module: Module) -> set[str]:
    """Those on a cycle of calls that could be inlined. Method: Kosaraju's strongly connected components."""
    callees = {each.name: [call.callee_name() for call in _calls(each.walk())] for each in module}
    callers: dict[str, list[str]] = {name: [] for name in callees}
    for name, called in callees.items():
        for callee in called:
            callers.setdefault(callee, []).append(name)
    start: str | None = None
    order = depth_first_order(start, lambda name: list(callees) if name is None else callees.get(name, []))
    placed: set[str] = set()
    recursive: set[str] = set()
    for name in filter(None, order):
        if name not in placed:
            component = depth_first_order(name, lambda each: [c for c in callers[each] if c not in placed])
            placed.update(component)
            if len(component) > 1 or name in callers[name]:
                recursive.update(component)
    return recursive


def _copy_ops(call: Op, callee: FunctionDefinition, mapping: dict[Value, Value]) -> list[Op]:
    mapping.update(zip(callee.parameters, call.operands))
    rewriter = Rewriter(call)
    *ops, end = callee.entry
    copies = [clone_op(op, mapping) for op in ops]
    for copy in copies:
        rewriter.block.insert(copy, call)
    rewriter.replace(call, [mapping[value] for value in end.operands])
    return [inner for copy in copies for inner in copy.walk()]


def _copy_blocks(call: Op, callee: FunctionDefinition, mapping: dict[Value, Value]) -> list[Op]:
    assert call.parent is not None
    assert call.parent.parent is not None
    region = call.parent.parent
    blocks = clone_region(callee.body, region, mapping)
    after = region.append(Block())
    for result in call.results:
        result.replace_uses(after.add_argument(result.type, result.name))
    while op := call.next:
        op.detach()
        after.insert(op)
    for block in blocks:
        end = block.terminator
        if is_return(end):
            jump = materializers.jump(after, end.operands)
            jump.location = end.location
            end.erase()
            block.insert(jump)
    Rewriter(call).replace_with_jump(call, blocks[0], call.operands)
    return [op for block in blocks for op in block.walk()]


def _relocate(ops: list[Op], call: Location) -> None:
    @cache
    def through_call(place: Location) -> Location:
        return call if place is UNKNOWN else place.called_from(call)

    if call is not UNKNOWN:
        for op in ops:
            op.location = through_call(op.location)
