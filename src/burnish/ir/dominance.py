"""Depth-first order and dominators, for a region's blocks or for any other graph.

Method: Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001). Nothing recurses.
A reducible graph takes one round.
Limit: quadratic if many nodes each join a shallow and a very deep branch of the tree.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from burnish.ir.core import Block, Region

Node = TypeVar("Node")


def depth_first_order(start: Node, successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The nodes that `start` reaches, in reverse postorder. Where there is a choice, first successors come first."""
    order = []
    seen = {start}
    stack = [(start, reversed(successors(start)))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, reversed(successors(node))))
                break
        else:
            order.append(stack.pop()[0])
    order.reverse()
    return order


def immediate_dominators(order: Sequence[Node], successors: Callable[[Node], Sequence[Node]]) -> dict[Node, Node]:
    """The immediate dominator of every node but the first, given `depth_first_order` and kept in that order."""
    number = {node: index for index, node in enumerate(order)}
    sources: list[list[int]] = [[] for _ in order]
    for index in reversed(range(len(order))):  # Deepest first, so that a long chain is climbed once.
        for successor in successors(order[index]):
            sources[number[successor]].append(index)
    parent = [0] + [-1] * (len(order) - 1)
    pending: Sequence[int] = range(1, len(order))
    changed = True
    while changed:
        changed = False
        for index in pending:
            common = -1
            for source in sources[index]:
                if parent[source] < 0:
                    continue
                while source != common and common >= 0:
                    if source > common:
                        source = parent[source]
                    else:
                        common = parent[common]
                common = source
            if parent[index] != common:
                parent[index] = common
                changed = True
        if len(pending) == len(order) - 1 and _only_loops_go_back(sources, parent):
            break
        pending = [index for index in pending if len(sources[index]) > 1]
    return {order[index]: order[parent[index]] for index in range(1, len(order))}


def _only_loops_go_back(sources: list[list[int]], parent: list[int]) -> bool:
    """Whether each edge to an earlier node ends at a dominator. If so, the first round was right to ignore them."""
    back = [(node, source) for node, starts in enumerate(sources) for source in starts if source > node]
    if not back:
        return True
    spans = tree_spans(range(len(parent)), dict(enumerate(parent[1:], 1)))
    return all(spans[source].start in spans[node] for node, source in back)


def tree_spans(nodes: Sequence[Node], parents: Mapping[Node, Node]) -> dict[Node, range]:
    """Where each node of a forest lies in preorder, with all that is under it. Parents must be listed first."""
    sizes = dict.fromkeys(nodes, 1)
    for node in reversed(nodes):
        if node in parents:
            sizes[parents[node]] += sizes[node]
    spans = {}
    free: dict[Node | None, int] = {None: 0}
    for node in nodes:
        start = free[parents.get(node)]
        free[parents.get(node)], free[node] = start + sizes[node], start + 1
        spans[node] = range(start, start + sizes[node])
    return spans


def _successors(block: Block) -> Sequence[Block]:
    return block.last.successors if block.last else ()


def reverse_postorder(region: Region) -> list[Block]:
    """The blocks that the entry reaches. Each comes after its predecessors, apart from those that close a loop."""
    return depth_first_order(region.entry, _successors) if len(region.blocks) > 1 else list(region.blocks)


class Dominators:
    """The dominator tree of the blocks that a region's entry reaches. `order` is their reverse postorder."""

    def __init__(self, region: Region) -> None:
        self.order = reverse_postorder(region)
        self.immediate = immediate_dominators(self.order, _successors) if len(self.order) > 1 else {}
        self.children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block, parent in self.immediate.items():
            self.children[parent].append(block)
        self.spans = tree_spans(self.order, self.immediate)

    def dominates(self, a: Block, b: Block) -> bool:
        """Whether every path to `b` goes through `a`. A block dominates itself, and any that cannot be reached."""
        spans = self.spans
        return b not in spans or (a in spans and spans[b].start in spans[a])

    def preorder(self) -> list[Block]:
        """The blocks, each followed at once by all that it dominates."""
        return sorted(self.order, key=lambda block: self.spans[block].start)
