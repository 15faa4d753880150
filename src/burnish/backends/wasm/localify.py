"""Give a local to each value that no tree holds. Values share one when their live ranges do not meet.

A block's argument is first joined with what it receives, in the deepest loops first, so that most edges copy nothing.
Each group then takes the first local of its type with which it has no conflict. Sets of values are bit masks.
Limit: the masks make it quadratic in the number of values, with a small constant.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from burnish.backends.wasm.treeify import Trees
from burnish.ir import Block, FunctionDefinition, Type, Value
from burnish.ir.interfaces import Branches
from burnish.passes import Dominators, LoopForest


@dataclass(eq=False)
class _Group:
    values: list[Value]
    members: int
    conflicts: int = 0

    def absorb(self, other: _Group) -> bool:
        if self.conflicts & other.members or other.conflicts & self.members:
            return False
        self.values += other.values
        self.members |= other.members
        self.conflicts |= other.conflicts
        return True


@dataclass
class Locals:
    index: dict[Value, int]  # A value that nothing uses has none, unless it is a parameter.
    types: list[Type]  # Of each local, starting with the parameters.

    @staticmethod
    def compute(function: FunctionDefinition, trees: Trees, *, share: bool = True) -> Locals:
        dominators = Dominators(function.body)
        groups = _conflicts(function, trees, dominators.order)
        if share:
            _join_arguments(groups, dominators)
        # Parameters are all live at once, so each has a group of its own.
        places = [groups[parameter] for parameter in function.parameters]
        taken = set(places)
        for group in dict.fromkeys(groups.values()):
            kind = group.values[0].type
            fitting = (place for place in places if place.values[0].type is kind)
            if group not in taken and not (share and any(place.absorb(group) for place in fitting)):
                places.append(group)
        places[len(taken) :] = sorted(places[len(taken) :], key=lambda place: str(place.values[0].type), reverse=True)
        index = {value: number for number, place in enumerate(places) for value in place.values}
        return Locals(index, [place.values[0].type for place in places])


def _conflicts(function: FunctionDefinition, trees: Trees, order: list[Block]) -> dict[Value, _Group]:
    """A group for each value. Its conflicts are the values that are live where it is defined."""
    roots = {block: trees.roots(block) for block in order}
    groups: dict[Value, _Group] = {}
    for block in order:
        for value in [*block.arguments, *(result for op in roots[block] for result in op.results)]:
            if value.users or value.block is function.entry:
                groups[value] = _Group([value], 1 << len(groups))

    def mask(values: list[Value]) -> int:
        return sum(groups[value].members for value in set(values) if value in groups)

    # For each block from its end: the values that are defined at each point, and those that are used there.
    points = {
        block: [*((op.results, mask([*trees.leaves(op)])) for op in reversed(roots[block])), (block.arguments, 0)]
        for block in order
    }
    used, defined = dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for block in order:
        for results, uses in points[block]:
            made = mask(results)
            used[block], defined[block] = used[block] & ~made | uses, defined[block] | made
    live_in, live_out, changed = dict(used), dict.fromkeys(order, 0), True
    while changed:
        changed = False
        for block in reversed(order):
            for successor in block.successors:
                live_out[block] |= live_in[successor]
            live = used[block] | live_out[block] & ~defined[block]
            changed |= live != live_in[block]
            live_in[block] = live
    for block in order:
        live = live_out[block]
        for results, uses in points[block]:
            made = mask(results)
            for value in results:
                if value in groups:
                    groups[value].conflicts = (live | made) & ~groups[value].members
            live = live & ~made | uses
    return groups


def _join_arguments(groups: dict[Value, _Group], dominators: Dominators) -> None:
    loops, depths = LoopForest(dominators), dict[Block | None, int]({None: 0})
    for header in loops.latches:
        depths[header] = depths[loops.outer.get(header)] + 1
    copies = [
        (min(depths[loops.innermost.get(each)] for each in (block, target)), argument, value)
        for block in reversed(dominators.order)
        if block.successors
        for target, values in cast(Branches, block.last).edges()
        for argument, value in zip(target.arguments, values)
        if argument in groups and value in groups
    ]
    for _, argument, value in sorted(copies, key=lambda copy: -copy[0]):
        small, large = sorted((groups[argument], groups[value]), key=lambda group: len(group.values))
        if small is not large and large.absorb(small):
            groups.update(dict.fromkeys(small.values, large))
