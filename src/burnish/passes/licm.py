"""Move pure ops whose operands a loop does not change to just before that loop, inner loops first.

A loop is an op whose regions repeat, or a natural loop of blocks. An op that only some iterations run moves only if it
is cheap. Nothing leaves the region of an op that does not say how its regions run.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from burnish.ir import Block, Builder, FunctionDefinition, Op, Region
from burnish.ir.builder import materializers
from burnish.ir.interfaces import Branches, Carries, Pure, is_jump
from burnish.passes.cfg import Dominators, natural_loops, reachable_predecessors
from burnish.passes.manager import PassContext, function_pass

DEAR = 5  # The cost from which an op is not worth running on the chance that it is needed.


@function_pass("licm")
def licm(function: FunctionDefinition, context: PassContext) -> None:
    _visit(function.body, context)


def _visit(region: Region, context: PassContext) -> None:
    for op in [op for block in region.blocks for op in block if op.regions]:
        for inner in op.regions:
            _visit(inner, context)
        if isinstance(op, Carries) and op.repeats:
            for inner in op.regions:
                for invariant in _invariants(inner.entry, {inner.entry}, op.condition(inner) is not None):
                    _move(invariant, op, context)
    if len(region.blocks) > 1:
        _leave_natural_loops(region, context)


def _invariants(block: Block, inside: set[Block], conditional: bool) -> Iterator[Op]:
    """The ops that can leave the blocks `inside`. Move each before asking for the next, which may use it."""
    for op in block:
        if op.regions:
            if isinstance(op, Carries) and not op.repeats:  # What is left in an inner loop varies in it.
                for region in op.regions:
                    inside.add(region.entry)
                    yield from _invariants(region.entry, inside, True)
                    inside.remove(region.entry)
        elif isinstance(op, Pure) and not (conditional and op.cost >= DEAR):
            for operand in op.operands:
                if operand.defining_block in inside:
                    break
            else:
                yield op


def _move(op: Op, before: Op, context: PassContext) -> None:
    assert before.parent is not None
    op.detach()
    before.parent.insert(op, before)
    context.fired("licm", op, "invariant" if op.operands else "constant")


def _leave_natural_loops(region: Region, context: PassContext) -> None:
    dominators = context.analysis(Dominators, region)
    loops = natural_loops(region, dominators)
    predecessors = reachable_predecessors(dominators.order)
    members: dict[Block, list[Block]] = {header: [] for header in loops}  # Own blocks, and inner loops' headers.
    innermost: dict[Block, Block] = {}
    outer: dict[Block, Block] = {}
    for header, body in loops.items():
        if header in innermost:
            outer[header] = innermost[header]
        innermost.update(dict.fromkeys(body, header))
    for block in dominators.order:
        for owner in (innermost.get(block), outer.get(block)):
            if owner:
                members[owner].append(block)

    preheaders: dict[Block, Block] = {}
    added: dict[Block, Block] = {}
    for header, body in reversed(loops.items()):
        latches = [block for block in predecessors[header] if block in body]
        entries = [block for block in predecessors[header] if block not in body]
        for member in members[header]:
            source = member if innermost[member] is header else added.get(member)
            conditional = not all(dominators.dominates(member, latch) for latch in latches)
            for op in _invariants(source, body, conditional) if source else ():
                if header not in preheaders:
                    if len(entries) == 1 and is_jump(entries[0].terminator):
                        preheaders[header] = entries[0]
                    else:
                        preheaders[header] = added[header] = _add_preheader(header, entries)
                        around = header
                        while around in outer:
                            around = outer[around]
                            loops[around].add(added[header])
                _move(op, preheaders[header].terminator, context)
    region.blocks[:] = [each for block in region.blocks for each in (added.get(block), block) if each]


def _add_preheader(header: Block, entries: list[Block]) -> Block:
    """A block, not yet listed in the region, through which every way into a loop now goes."""
    block = Block([argument.type for argument in header.arguments])
    block.parent = header.parent
    Builder(block, None, header.terminator.location).insert(materializers.jump(header, block.arguments))
    for entry in dict.fromkeys(entries):
        branch = cast(Branches, entry.last)
        branch.set_edges([(block if target is header else target, values) for target, values in branch.edges()])
    return block
