"""The shape of a region's control flow: the order of its blocks, their dominators, and its loops."""

from __future__ import annotations

from burnish.ir import Block, Region
from burnish.ir.dominance import Dominators, reverse_postorder

__all__ = ["Dominators", "dominance_frontiers", "natural_loops", "reachable_predecessors", "reverse_postorder"]


def reachable_predecessors(order: list[Block]) -> dict[Block, list[Block]]:
    """For each of the reachable blocks, the reachable block at the start of each edge into it."""
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in block.successors:
            predecessors[successor].append(block)
    return predecessors


def dominance_frontiers(dominators: Dominators) -> dict[Block, list[Block]]:
    """For each block, the joins where its dominance ends."""
    immediate = dominators.immediate
    frontiers: dict[Block, list[Block]] = {block: [] for block in dominators.order}
    for join, sources in reachable_predecessors(dominators.order).items():
        for block in sources:
            while block is not immediate[join] and not (frontiers[block] and frontiers[block][-1] is join):
                frontiers[block].append(join)
                block = immediate[block]
    return frontiers


def natural_loops(region: Region, dominators: Dominators | None = None) -> dict[Block, set[Block]]:
    """The blocks of each loop, by its header, which is one of them. Outer loops come before those inside them.

    A cycle with two ways in has no header, and is not a natural loop.
    """
    if len(region.blocks) == 1:
        return {}
    dominators = dominators or Dominators(region)
    predecessors = reachable_predecessors(dominators.order)
    loops = {}
    for header, sources in predecessors.items():
        pending = [block for block in sources if dominators.dominates(header, block)]
        if pending:
            body = loops[header] = {header}
            while pending:
                block = pending.pop()
                if block not in body:
                    body.add(block)
                    pending += predecessors[block]
    return loops
