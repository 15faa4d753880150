"""Give every cycle of a `wasm` function one way in, as structured control flow needs.

A strongly connected set of blocks with several entries gets a new header. Every edge to an entry goes there instead,
with the entry's number, and the header branches on that. The same is then done inside the cycle, without its header.
No block is copied, and no entry dominates another, so every definition still dominates its uses.
Limit: quadratic in the depth to which cycles nest, for a function that is irreducible.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from burnish.backends.wasm.machine import BranchTable
from burnish.ir import Block, Builder, FunctionDefinition, Region, i32
from burnish.ir.interfaces import Branches
from burnish.passes import Dominators, reverse_postorder


def is_reducible(region: Region) -> bool:
    dominators = Dominators(region)
    position = {block: index for index, block in enumerate(dominators.order)}
    edges = ((block, target) for block in dominators.order for target in block.successors)
    return all(position[target] > position[block] or dominators.dominates(target, block) for block, target in edges)


def make_reducible(function: FunctionDefinition) -> None:
    """Every block must be reachable, and the entry must have no predecessor."""
    pending = [] if is_reducible(function.body) else [reverse_postorder(function.body)]
    while pending:
        for cycle in _cycles(pending.pop(), function.body):
            members, edges = set(cycle), function.body.predecessors()
            entries = [block for block in cycle if any(branch.parent not in members for branch, _ in edges[block])]
            if len(entries) > 1:
                _add_header(entries, function.body)
            else:
                cycle.remove(entries[0])
            pending.append(cycle)


def _cycles(blocks: Sequence[Block], region: Region) -> list[list[Block]]:
    """The strongly connected components of these blocks that have more than one. Method: Kosaraju."""
    edges, inside = region.predecessors(), set(blocks)
    finished: list[Block] = []
    stack, unseen = [(cast(Block, None), iter(blocks))], set(blocks)
    while stack:
        following = next((block for block in stack[-1][1] if block in unseen), None)
        if following is None:
            finished.append(stack.pop()[0])
        else:
            unseen.remove(following)
            stack.append((following, iter(following.successors)))
    components = []
    for root in reversed(finished):
        if root in inside:
            inside.remove(root)
            components.append(component := [root])
            for block in component:
                for branch, _ in edges[block]:
                    if branch.parent in inside:
                        inside.remove(branch.parent)
                        component.append(branch.parent)
    return [component for component in components if len(component) > 1]


def _add_header(entries: Sequence[Block], region: Region) -> None:
    edges, header = region.predecessors(), region.append(Block([i32]))
    shares = [[header.add_argument(argument.type) for argument in entry.arguments] for entry in entries]
    for number, entry in enumerate(entries):
        for branch, index in edges[entry]:
            assert isinstance(branch, Branches) and branch.parent
            build, given = Builder(branch.parent, branch), dict(zip(shares[number], branch.successor_operands(index)))
            values = [given.get(argument) or build.undefined(argument.type) for argument in header.arguments[1:]]
            branch.redirect(index, header, [build.constant(number, i32), *values])
    header.insert(BranchTable(header.arguments[0], list(zip(entries, shares)), location=entries[0].terminator.location))
