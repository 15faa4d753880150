"""Have a statement in a loop write a second array, which then takes the place of the first.

A statement that reads the neighbours of what it overwrites needs a copy: the user's `old = u.copy()`, or NumPy's own
temporary. With two arrays that are swapped in each step, what was there before stays readable and the copy can go.
The statement also carries over the border that it leaves out. If the second array is the current one when the loop
ends, it is copied back, once.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

from burnish.arrays.building import Indexer, replace_operand
from burnish.arrays.pieces import FEWEST_ITEMS, Piece, piece_of
from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import DENSE, Access, buffer_type
from burnish.ir import Block, Value, i1
from burnish.ir.interfaces import EffectKind, own_effects
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.trace import Obstacle, Reason


def swap_buffers(statement: arrays.Each, accesses: Accesses, context: PassContext) -> bool:
    loop, prover = statement.parent_op, accesses.prover
    while isinstance(loop, flow.If):
        loop = loop.parent_op
    piece = piece_of(statement, prover)
    if not (isinstance(loop, flow.Loop) and piece) or (isinstance(loop, flow.For) and loop.independent):
        return False
    if loop.defines(piece.buffer) or buffer_type(piece.buffer).packing != DENSE or not piece.is_nearly_whole():
        return False
    size = prod(prover.interval(extent)[1] for extent in statement.box)
    if size < FEWEST_ITEMS or any(loop.defines(atom) for extent in piece.shape for atom in extent.terms):
        return False
    if obstacle := _obstacle(loop, piece.buffer, accesses):
        context.declined("swap-buffers", statement, *obstacle)
        return False
    context.fired("swap-buffers", statement, "in-place-of-copy")
    reason = Reason(
        "{0.line} overwrites items of {1.array} that it still has to read, so two arrays take turns",
        statement,
        piece.stores[0],
    )
    context.declined("fuse", statement, "second-array", reason)
    _swap(loop, piece)
    return True


def _obstacle(loop: flow.Loop, buffer: Value, accesses: Accesses) -> Obstacle | None:
    """Nobody may look at the first array, other than through this one value, until the loop has ended."""
    is_visible = accesses.is_visible(buffer)
    for op in loop.walk():
        reached = [value for value in op.operands if isinstance(value.type, buffers.BufferType)]
        is_plain = isinstance(op, Access | buffers.Extent) and reached[0] is buffer
        if not is_plain and any(accesses.aliases.may_share_roots(value, buffer) for value in reached):
            return Obstacle("other-name", Reason("{0} on {0.line} may reach the same memory in another way", op))
        for kind, target in own_effects(op):
            if (kind is EffectKind.RAISE and is_visible) or (kind is not EffectKind.RAISE and target is None):
                return Obstacle("may-raise", Reason("{0} on {0.line} may end the loop, or look at any array", op))
    return None


def _swap(loop: flow.Loop, piece: Piece) -> None:
    own, statement, layout = piece.buffer, piece.op, buffer_type(piece.buffer)
    build = Indexer.before_op(loop, statement.location)
    shape = [build.index(extent) for extent in piece.shape]
    spare = build.value(buffers.Alloc(shape, False, type=layout))
    carried = [loop.carry(each) for each in (own, spare, build.constant(0, i1))]
    for argument, following in zip(carried, _thread_through(loop.body, carried, piece, shape)):
        loop.continue_with(argument, following)
    _, if_swapped, _ = Indexer.after_op(loop, statement.location).branch(loop.results[-1])
    if_swapped.copy_items(spare, own, shape, {})


def _thread_through(block: Block, state: Sequence[Value], piece: Piece, shape: Sequence[Value]) -> Sequence[Value]:
    """`state` is the current array, the other one, and whether they are swapped. Gives that at the end of the block."""
    ops, own = list(block), piece.buffer
    current = Indexer(block, block.first, piece.op.location).value(buffers.Shaped(state[0], shape))
    for op in ops:
        if op is not piece.op and piece.op.is_inside(op):
            for region in op.regions:
                arm = region.entry
                Indexer(arm, arm.last).hand_on(_thread_through(arm, state, piece, shape))
            state = [op.add_result(each.type) for each in state]
            current = Indexer.after_op(op).value(buffers.Shaped(state[0], shape))
            continue
        for inner in op.walk():
            replace_operand(inner, own, current)
        if op is piece.op:
            build, old = Indexer.before_op(op), current
            current = build.value(buffers.Shaped(state[1], shape))
            state = state[1], state[0], build.value(ints.Xor(state[2], build.constant(1, i1)))
            indices, body = build.nest(arrays.Each(shape, buffer_type(own).order))
            body.store_item(
                piece.over(body, indices, partial(Indexer.load_item, buffer=old, subscripts=indices)), current, indices
            )
    return state
