"""Merges: values that receive one of several others. They are block arguments and the targets of channels."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from burnish.ir import Block, Op, Region, Type, Value
from burnish.ir.dominance import depth_first_order, immediate_dominators
from burnish.ir.interfaces import Branches, Carries, Pure

MAX_SOURCES = 128

Uses = Sequence[tuple[Op, int]]  # Each is an op and the index of one of its operands.


def argument_sources(region: Region) -> dict[Value, Uses]:
    """What each argument of each block but the entry receives. Those of one block list their edges in one order."""
    sources: dict[Value, Any] = {argument: [] for block in region.blocks[1:] for argument in block.arguments}
    for block in region.blocks if sources else ():
        branch = block.terminator
        position = len(branch.operands) - sum(branch.forwarded)
        for successor in branch.successors:
            for argument in successor.arguments:
                sources[argument].append((branch, position))
                position += 1
    return sources


def channel_sources(op: Carries) -> dict[Value, Uses]:
    """What each target of an op's channels receives."""
    return {target: sources for sources, targets in op.channels() for target in targets}


def used_values(uses: Uses) -> list[Value]:
    return [op.operands[position] for op, position in uses]


class Merges:
    """Finds what a merge receives on demand. It holds positions, so it sees operands that were replaced since."""

    def __init__(self) -> None:
        self._uses: dict[Value, Uses | None] = {}

    def uses(self, value: Value) -> Uses | None:
        """What a merge receives, or None for any other value."""
        if value not in self._uses:
            owner: Op | Region | None = value.op
            if value.block and (region := value.block.parent):
                owner = region.parent if value.block is region.entry else region
            if isinstance(owner, Region):
                self._uses.update(argument_sources(owner))
            elif isinstance(owner, Carries):
                self._uses.update(channel_sources(owner))
        return self._uses.setdefault(value, None)

    def paired_sources(self, a: Value, b: Value) -> list[tuple[Value, Value]] | None:
        """What two arguments of one block, or two results of one op, receive together. None for any other two."""
        if a.op is not b.op or a.block is not b.block:
            return None
        ours, theirs = self.uses(a), self.uses(b)
        if ours is None or theirs is None or [op for op, _ in ours] != [op for op, _ in theirs]:
            return None
        return list(zip(used_values(ours), used_values(theirs)))


def may_be_undefined(value: Value, through: type[Type] = Type) -> bool:
    """As the unused side of a union is, which only the branch on its tag may look at.

    Only sources with the kind of type `through` are followed.
    """
    merges, sources = Merges(), [value]
    for each in sources:  # It grows on the way.
        op = each.op
        if (op and op.is_undefined) or len(sources) > MAX_SOURCES:
            return True
        behind = op.operands if isinstance(op, Pure) else used_values(merges.uses(each) or ())
        sources += [source for source in behind if isinstance(source.type, through) and source not in sources]
    return False


def trivial_merges(sources: Mapping[Value, Sequence[Value]]) -> dict[Value, Value]:
    """The merges that can only ever hold one other value, and that value.

    They are the ones that have a dominator in the graph along which values flow. That also finds whole cycles of
    merges that a single value enters.
    """
    if not sources:
        return {}
    flows: dict[Value | None, list[Value | None]] = {None: [], **{merge: [] for merge in sources}}
    for merge, values in sources.items():
        for value in values:
            if value not in flows:
                flows[value] = []
                flows[None].append(value)
            flows[value].append(merge)
    order = depth_first_order(cast(Value | None, None), flows.__getitem__)
    same: dict[Value, Value] = {}
    for node, dominator in immediate_dominators(order, flows.__getitem__).items():
        if node and dominator:
            same[node] = same.get(dominator, dominator)
    return same


def remove_arguments(region: Region, unused: Collection[Value]) -> None:
    """Drop block arguments, and the operands forwarded to them. They must have no other users left."""
    changed = {cast(Block, argument.block) for argument in unused}
    for block in region.blocks:
        if not changed.isdisjoint(block.successors):
            branch = cast(Branches, block.last)
            edges = [
                (target, [value for argument, value in zip(target.arguments, values) if argument not in unused])
                for target, values in branch.edges()
            ]
            branch.set_edges(edges)
    for block in changed:
        block.arguments = [argument for argument in block.arguments if argument not in unused]
