"""Four simplifications of the branches between blocks, and `simplify_cfg`, which runs them to a fixed point."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import cast

from burnish.ir import Block, FunctionDefinition, Region, Rewriter, Value
from burnish.ir.interfaces import Branches, FoldsBranch, is_jump
from burnish.passes.cfg import reverse_postorder
from burnish.passes.manager import Pass, PassContext, function_pass

CONST_PROP, EMPTY = "simplify-cfg-const-prop", "simplify-cfg-empty"
MERGE, REACH = "simplify-cfg-merge", "simplify-cfg-reach"

Edge = tuple[Block, list[Value]]


def _region_pass(keyword: str, simplify: Callable[[Region, PassContext], None], description: str = "") -> Pass:
    @function_pass(keyword, description)
    def run(function: FunctionDefinition, context: PassContext) -> None:
        regions = [function.body, *(region for op in function.walk() for region in op.regions)]
        for region in reversed(regions):  # Inner ones first, since an outer one may erase them.
            if len(region.blocks) > 1:
                simplify(region, context)

    return run


def _fold_branch(block: Block, context: PassContext) -> bool:
    branch = block.terminator
    if not isinstance(branch, FoldsBranch) or is_jump(branch):
        return False
    folded = branch.fold_in_place([value.constant for value in branch.operands], Rewriter(branch))
    if folded:
        context.fired(CONST_PROP, branch, "one-way-left")
    return folded


def _fold_branches(region: Region, context: PassContext) -> None:
    """Turn a branch into a jump if its operands are constants, or if all of its edges are the same."""
    for block in region.blocks:
        _fold_branch(block, context)


def _remove_unreachable(region: Region, context: PassContext) -> None:
    reached = set(reverse_postorder(region))
    for block in region.blocks:
        if block not in reached:
            context.fired(REACH, block.first or block.terminator, "unreachable")
            _erase(block)
    region.blocks[:] = [block for block in region.blocks if block in reached]


def _erase(block: Block) -> None:
    for op in block:
        op.erase()
    block.parent = None


def _skip_empty_blocks(region: Region, context: PassContext) -> None:
    """Remove blocks that only jump, unless later blocks use their arguments."""
    shortcuts: dict[Block, Edge] = {}

    def follow(block: Block, values: list[Value]) -> Edge:
        while block in shortcuts:
            given = dict(zip(block.arguments, values))
            block, forwarded = shortcuts[block]
            values = [given.get(value, value) for value in forwarded]
        return block, values

    for block in reversed(reverse_postorder(region)[1:]):  # Targets first, so that a chain is followed once.
        jump = block.terminator
        if jump is block.first and is_jump(jump) and all(user is jump for a in block.arguments for user in a.users):
            edge = follow(jump.successors[0], jump.operands)
            if edge[0] is not block:
                shortcuts[block] = edge
    if not shortcuts:
        return
    region.blocks[:] = [block for block in region.blocks if block not in shortcuts]
    for block in region.blocks:
        if any(successor in shortcuts for successor in block.successors):
            branch = cast(Branches, block.last)
            branch.set_edges([follow(*edge) for edge in branch.edges()])
    for block in shortcuts:
        context.fired(EMPTY, block.terminator, "only-jumps")
        _erase(block)


def _merge_blocks(region: Region, context: PassContext, fold: bool = False) -> None:
    """Append a block to the one that jumps to it, if there is no other way in.

    With `fold`, also fold the branches that this settles, so that a chain of them takes one sweep. Unreachable blocks
    must then be removed next, as they may still name a block that was merged.
    """
    ways_in = Counter(successor for block in region.blocks for successor in block.successors)
    for block in reverse_postorder(region):
        if block.parent is None or (block is not region.entry and not ways_in[block]):
            continue
        while is_jump(jump := block.terminator):
            following = jump.successors[0]
            if ways_in[following] != 1 or following is block:
                break
            context.fired(MERGE, jump, "only-predecessor")
            _absorb(block, following)
            before = block.successors
            if fold and _fold_branch(block, context):
                ways_in.update(block.successors)
                _drop_edges(list(before), ways_in)
    region.blocks[:] = [block for block in region.blocks if block.parent]


def _absorb(block: Block, following: Block) -> None:
    jump = block.terminator
    for index, argument in enumerate(following.arguments):
        argument.replace_uses(jump.operands[index])
    jump.erase()
    for op in following:
        block.insert(op)
    following.first = following.last = following.parent = None


def _drop_edges(targets: list[Block], ways_in: Counter[Block]) -> None:
    while targets:
        target = targets.pop()
        ways_in[target] -= 1
        if not ways_in[target]:
            targets += target.successors


def _simplify(region: Region, context: PassContext) -> None:
    fold, reach = context.enabled(CONST_PROP), context.enabled(REACH)
    before = -1
    while context.changes != before and len(region.blocks) > 1:
        before = context.changes
        if fold:
            _fold_branches(region, context)
        if reach:
            _remove_unreachable(region, context)
        if context.enabled(MERGE):
            unmerged = context.changes
            _merge_blocks(region, context, fold and reach)
            if reach and context.changes != unmerged:
                _remove_unreachable(region, context)
        if context.enabled(EMPTY):
            _skip_empty_blocks(region, context)


fold_branches = _region_pass(CONST_PROP, _fold_branches)
skip_empty_blocks = _region_pass(EMPTY, _skip_empty_blocks)
merge_blocks = _region_pass(MERGE, _merge_blocks)
remove_unreachable = _region_pass(REACH, _remove_unreachable)
simplify_cfg = _region_pass("simplify-cfg", _simplify, "Run the four simplifications of branches to a fixed point.")
