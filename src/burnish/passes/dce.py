"""Remove what the function's results and effects do not depend on: ops, block arguments, channels and allocations.

Method: mark and sweep, so dead cycles go too. A write to memory that was allocated here is live only if that memory
has some other live use. Merges that can only hold one value are replaced by it first.
Branches, and loops that may not end, always stay.
"""

from __future__ import annotations

from burnish.ir import Block, FunctionDefinition, Op, Region, Value
from burnish.ir.interfaces import Carries, EffectKind, Pure, Views, own_effects
from burnish.passes.cfg import Dominators, reverse_postorder
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.merges import (
    Uses,
    argument_sources,
    channel_sources,
    remove_arguments,
    trivial_merges,
    used_values,
)


@function_pass("dce", preserves=[Dominators])
def dce(function: FunctionDefinition, context: PassContext) -> None:
    _Collector(function, context).run()


class _Collector:
    def __init__(self, function: FunctionDefinition, context: PassContext) -> None:
        self.function = function
        self.context = context
        self.sources: dict[Value, Uses] = {}
        self.opaque: set[Value] = set()  # Merges whose source may be out of scope where they are used.
        self.impure: list[Op] = []
        self.pending = [block.terminator for block in function.blocks]
        self.writers: dict[Value, list[Op]] = {allocation: [] for allocation in function.allocations}
        self.live: set[Op | Value] = set()

    def run(self) -> None:
        self.survey(self.function.body)
        self.replace_trivial_merges()
        self.find_effects()
        self.mark()
        self.sweep(self.function.body)
        for allocation in self.function.allocations:
            if allocation not in self.live:
                self.context.fired("dce", self.function.entry.terminator, "dead-allocation")
        self.function.allocations = [allocation for allocation in self.function.allocations if allocation in self.live]

    def survey(self, region: Region) -> None:
        if len(region.blocks) > 1:
            self.sources.update(argument_sources(region))
            for block in set(region.blocks).difference(reverse_postorder(region)):
                self.opaque.update(block.arguments)
            if region.parent:  # Its branches may loop for ever.
                self.pending.append(region.parent)
        for block in region.blocks:
            op = block.first
            while op is not None:
                if not isinstance(op, Pure):
                    self.impure.append(op)
                if op.regions:
                    self.survey_regions(op)
                op = op.next

    def survey_regions(self, op: Op) -> None:
        if isinstance(op, Carries):
            channels = channel_sources(op)
            self.sources.update(channels)
            self.opaque.update(target for target, uses in channels.items() if len(uses) < 2)
            if not op.always_ends:
                self.pending.append(op)
        for region in op.regions:
            self.survey(region)

    def replace_trivial_merges(self) -> None:
        merges = {merge: used_values(uses) for merge, uses in self.sources.items() if merge not in self.opaque}
        for merge, value in trivial_merges(merges).items():
            if merge.users:
                self.context.fired("dce", self.sources[merge][0][0], "trivial-merge")
                merge.replace_uses(value)

    def find_effects(self) -> None:
        """Start from the ops whose effects can be seen, and file the other writes under their memory."""
        bases: dict[Value, Value] = {}
        for op in self.impure:
            effects = own_effects(op)
            for kind, target in effects:
                if kind is EffectKind.ALLOCATE and target:
                    self.writers[target] = []
            for kind, target in effects:
                if kind is EffectKind.WRITE and target and (base := _base(target, bases)) in self.writers:
                    self.writers[base].append(op)
                elif kind is EffectKind.WRITE or kind is EffectKind.RAISE:
                    self.pending.append(op)
                    break

    def mark(self) -> None:
        live, ops, sources, writers = self.live, self.pending, self.sources, self.writers
        handed_on: dict[Op, set[int]] = {}
        for uses in sources.values():
            for op, position in uses:
                handed_on.setdefault(op, set()).add(position)
        live_blocks: set[Block | None] = set()
        while ops:
            op = ops.pop()
            if op in live:
                continue
            live.add(op)
            if op.parent not in live_blocks:
                live_blocks.add(op.parent)
                if owner := op.parent_op:
                    ops.append(owner)
            for region in op.regions:
                ops += [block.terminator for block in region.blocks]
            if op in handed_on:
                values = [value for position, value in enumerate(op.operands) if position not in handed_on[op]]
            else:
                values = op.operands.copy()
            for value in values:  # It grows on the way.
                if value not in live:
                    live.add(value)
                    if value.op:
                        ops.append(value.op)
                    if value in sources:
                        values += used_values(sources[value])
                    elif value in writers:
                        ops += writers[value]

    def sweep(self, region: Region) -> None:
        for block in region.blocks:
            self.sweep_block(block)
        unused = set()
        for block in region.blocks[1:]:
            for argument in block.arguments:
                if argument not in self.live:
                    self.context.fired("dce", block.terminator, "dead-argument")
                    unused.add(argument)
        if unused:
            remove_arguments(region, unused)

    def sweep_block(self, block: Block) -> None:
        live, following = self.live, block.first
        while (op := following) is not None:
            following = op.next
            if op not in live:
                self.context.fired("dce", op, "dead-op")
                op.erase()
            elif op.regions:
                self.sweep_regions(op)

    def sweep_regions(self, op: Op) -> None:
        for region in op.regions:
            self.sweep(region)
        if isinstance(op, Carries) and not self.live.issuperset(op.results):
            for index in reversed(range(len(op.results))):
                if self.live.isdisjoint(op.channel(index).targets):
                    self.context.fired("dce", op, "dead-channel")
                    op.remove_channel(index)


def _base(value: Value, bases: dict[Value, Value]) -> Value:
    """What a chain of views starts from. `bases` remembers the answers."""
    chain = []
    while value not in bases and isinstance(value.op, Views):
        chain.append(value)
        bases[value] = value
        value = value.op.viewed()
    base = bases.get(value, value)
    for view in chain:
        bases[view] = base
    return base
