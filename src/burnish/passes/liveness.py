"""Which values are still needed on entering and on leaving each block of a region.

Method: from each use, walk back to the definition. The cost is the total size of the live ranges.
"""

from __future__ import annotations

from burnish.ir import Block, Region, Value
from burnish.passes.cfg import reachable_predecessors, reverse_postorder


class Liveness:
    """`live_in` and `live_out` cover the reachable blocks.

    A use inside an op's regions counts as a use by that op. A forwarded operand is used by the branch, and a block's
    arguments are defined in it, so neither is live on the edge for that reason.
    """

    def __init__(self, region: Region) -> None:
        order = reverse_postorder(region)
        predecessors = reachable_predecessors(order)
        self.live_in: dict[Block, set[Value]] = {block: set() for block in order}
        self.live_out: dict[Block, set[Value]] = {block: set() for block in order}
        for user in order:
            for value in free_values(user):
                home, pending = value.defining_block, [user]
                while pending:
                    block = pending.pop()
                    if block is not home and value not in self.live_in[block]:
                        self.live_in[block].add(value)
                        pending += predecessors[block]
                        for source in predecessors[block]:
                            self.live_out[source].add(value)


def free_values(block: Block) -> list[Value]:
    """The values that a block uses, at any depth, but does not define. They are in the order of their first use."""
    ops = block.walk()
    inside = {op.parent for op in ops}
    used = dict.fromkeys(value for op in ops for value in op.operands)
    return [value for value in used if value.defining_block not in inside]
