"""A function that calls itself becomes a function of the module.

Its body is specialized in place, like a loop's, and again with wider types until its parameters and its result
settle. What it then uses from outside, such as a global array, becomes one more parameter. A result that holds an
array is passed through the heap, since the slots of a frame end with it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from burnish.declaring import dataclass, field
from burnish.dialects.core import Call, Return, is_undefined
from burnish.ir import Block, FunctionDefinition, Op, Value, clone_op
from burnish.passes.liveness import free_values
from burnish.passes.simplifier import Kind
from burnish.specialize import joins, storage
from burnish.specialize.control import MAX_ATTEMPTS, Diverges, new_lists, put_on_heap
from burnish.specialize.families import NeedsHeap, Site
from burnish.specialize.joins import Moulds
from burnish.specialize.values import POISON, Abstract, Cell, Container, tuple_of

if TYPE_CHECKING:
    from burnish.frontend import Routine
    from burnish.specialize.calls import Calls


@dataclass
class Recursion:
    name: str
    cells: dict[str, Cell]  # A nested function is another one each time that it is made, with variables of its own.
    parameters: Moulds  # Of the tuple of them all.
    depth: int  # Of the stack of inlined calls, where its own part starts.
    site: Site  # Of the box that the result comes in, if it needs one.
    result: Moulds = ()
    settled: bool = True
    calls: list[Op] = field(default_factory=list)


def define_and_call(
    cx: Calls,
    routine: Routine,
    cells: dict[str, Cell],
    arguments: Sequence[Abstract],
    body: Callable[[Sequence[Abstract]], Abstract],
) -> Abstract:
    name = routine.function.name
    own = Recursion(
        f"{name}.call{len(cx.context.module.functions)}.{len(cx.recursions)}",
        cells,
        _moulds(cx, arguments),
        len(cx.stack),
        cx.site(Recursion),
    )
    cx.recursions[routine] = own
    try:
        for _ in range(MAX_ATTEMPTS):
            undo = cx.checkpoint()
            block = _attempt(cx, own, name, body)
            if own.settled:
                break
            undo()
        else:
            cx.refuse(f"the types change with every call of `{name}`, which cannot be compiled")
    finally:
        del cx.recursions[routine]
    captured = _lift(cx, own, block)
    return _emit_call(cx, own, arguments, captured)


def call_again(cx: Calls, routine: Routine, cells: dict[str, Cell], arguments: Sequence[Abstract]) -> Abstract:
    own = cx.recursions[routine]
    if routine is not next(reversed(cx.recursions)) or cells != own.cells:
        cx.refuse("two recursions that call each other cannot be compiled", "write one of them as a loop")
    wider = joins.join(cx, own.parameters, _moulds(cx, arguments))
    cx.resizes(None)
    if wider != own.parameters:
        put_on_heap(each.cell for each in joins.tracked_in(wider) if each not in joins.tracked_in(own.parameters))
        own.parameters, own.settled = wider, False
        raise Diverges
    return _emit_call(cx, own, arguments, ())


def _moulds(cx: Calls, arguments: Sequence[Abstract]) -> Moulds:
    return joins.confined(cx, joins.moulds_of(cx, tuple_of(arguments)), keep_extents=False)


def _attempt(cx: Calls, own: Recursion, name: str, body: Callable[[Sequence[Abstract]], Abstract]) -> Block:
    own.settled, own.calls = True, []
    before = dict(cx.state)
    cx.epoch += 1
    with cx.inside(Block(joins.carried_types(own.parameters)), Kind.BRANCH) as block:
        try:
            result = body(cx.items(joins.rebuild(cx, own.parameters, iter(block.arguments))))
        except Diverges:
            result, cx.state = POISON, before
        changed = [cell for cell, old in before.items() if cx.state[cell] is not old]
        put_on_heap(changed + new_lists([result], cx.state, before))
        if changed:
            cx.refuse(f"`{name}` is recursive, so using an iterator from outside in it cannot be compiled")
        if own.site in cx.findings.on_heap and result is not POISON:
            result = storage.filled(cx, own.site, [result])
        wider = joins.join(cx, own.result, joins.moulds_of(cx, result))
        if joins.holds_arrays(wider):
            raise NeedsHeap([own.site])
        if wider != own.result:
            own.result, own.settled = wider, False
        elif own.settled:
            cx.insert(Return(joins.flatten(cx, result, wider)))
    cx.state = before
    return block


def _emit_call(cx: Calls, own: Recursion, arguments: Sequence[Abstract], captured: Sequence[Value]) -> Abstract:
    operands = [*joins.flatten(cx, tuple_of(arguments), own.parameters), *captured]
    own.calls.append(cx.insert(Call(own.name, operands, types=joins.carried_types(own.result))))
    cx.epoch += 1
    if not own.result:
        raise Diverges
    result = joins.rebuild(cx, own.result, iter(own.calls[-1].results))
    return storage.load(cx, result, 0) if isinstance(result, Container) and own.site in cx.findings.on_heap else result


def _lift(cx: Calls, own: Recursion, block: Block) -> list[Value]:
    """Add the block to the module as a function, and give the values from outside that a call has to pass."""
    function = FunctionDefinition(own.name, (), joins.carried_types(own.result))
    outside = free_values(block)
    captured = [value for value in outside if value.constant is None and not is_undefined(value)]
    for call in own.calls:
        for value in captured if call.parent else ():
            call.insert_operand(len(call.operands), value)
    mapping = {value: function.entry.add_argument(value.type) for value in (*block.arguments, *captured)}
    for op in (*(value.op for value in outside if value.op and value not in mapping), *block):
        function.entry.insert(clone_op(op, mapping))
    for op in reversed(block):
        op.erase()
    cx.context.module.add(function)
    return captured
