"""The shape of a region's control flow: the order of its blocks, their dominators, and its loops."""

from __future__ import annotations

from burnish.ir import Block, Region
from burnish.ir.dominance import Dominators, reverse_postorder, tree_spans

__all__ = ["Dominators", "LoopForest", "frontier_links", "natural_loops", "reachable_predecessors", "reverse_postorder"]


def reachable_predecessors(order: list[Block]) -> dict[Block, list[Block]]:
    """For each of the reachable blocks, the reachable block at the start of each edge into it."""
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in block.successors:
            predecessors[successor].append(block)
    return predecessors


def _root(block: Block, links: dict[Block, Block]) -> Block:
    """The end of a chain of links, to which all on the way are then linked."""
    root = block
    while root in links:
        root = links[root]
    while block is not root:
        links[block], block = root, links[block]
    return root


def frontier_links(dominators: Dominators) -> dict[Block, list[Block]]:
    """For each block, joins where its dominance ends. Following these over and over gives its iterated frontier.

    A block in a loop leaves to the header all that lies beyond, or the total would be quadratic in the depth of nests.
    """
    immediate = dominators.immediate
    links: dict[Block, list[Block]] = {block: [] for block in dominators.order}
    headers: dict[Block, Block] = {}
    for join, sources in reversed(reachable_predecessors(dominators.order).items()):
        for block in sources if len(sources) > 1 else ():
            closes_loop = dominators.dominates(join, block)
            while block is not immediate[join]:
                block = _root(block, headers)
                if links[block] and links[block][-1] is join:
                    break
                links[block].append(join)
                if closes_loop and block is not join:
                    headers[block] = join
                block = immediate[block]
    return links


class LoopForest:
    """How a region's natural loops nest. A loop goes by its header. A cycle with two ways in is not one.

    `latches` has the blocks that go back to each header, outer loops first. `innermost` has the loop of each block that
    is in one, and `outer` has the loop around each loop. Method: Havlak (1997), in nearly linear time.
    """

    def __init__(self, dominators: Dominators) -> None:
        self.predecessors = predecessors = reachable_predecessors(dominators.order)
        self.latches = {
            header: latches
            for header, sources in predecessors.items()
            if (latches := [block for block in sources if dominators.dominates(header, block)])
        }
        self.innermost = {header: header for header in self.latches}
        self.outer: dict[Block, Block] = {}
        collapsed: dict[Block, Block] = {}
        for header, latches in reversed(self.latches.items()):
            pending = latches.copy()
            while pending:
                block = _root(pending.pop(), collapsed)
                if block is not header:
                    collapsed[block] = (self.outer if block in self.latches else self.innermost)[block] = header
                    pending += predecessors[block]
        self._spans = tree_spans(list(self.latches), self.outer)

    def contains(self, header: Block, block: Block | None) -> bool:
        return block in self.innermost and self._spans[self.innermost[block]].start in self._spans[header]


def natural_loops(region: Region, dominators: Dominators | None = None) -> dict[Block, set[Block]]:
    """The blocks of each loop, by its header, which is one of them. Outer loops come before those inside them."""
    if len(region.blocks) == 1:
        return {}
    forest = LoopForest(dominators or Dominators(region))
    loops: dict[Block, set[Block]] = {header: set() for header in forest.latches}
    for block, header in forest.innermost.items():
        loops[header].add(block)
    for header in reversed(loops):
        if header in forest.outer:
            loops[forest.outer[header]] |= loops[header]
    return loops
