"""Move pure ops whose operands a loop does not change to just before the outermost such loop.

A loop is an op whose regions repeat, or a natural loop of blocks. An op that only some iterations run moves only if it
is cheap. Nothing leaves the region of an op that does not say how its regions run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from burnish.ir import Block, Builder, FunctionDefinition, Op, Region
from burnish.ir.builder import materializers
from burnish.ir.interfaces import Branches, Carries, Pure, is_jump
from burnish.passes.cfg import Dominators, LoopForest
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
                for invariant in _invariants(inner.entry, {inner.entry}.__contains__, op.condition(inner) is not None):
                    _move(invariant, op, context)
    if len(region.blocks) > 1:
        _BlockLoops(region, context).run()


def _invariants(
    block: Block, varies: Callable[[Block | None], bool], conditional: bool, around: tuple[Block, ...] = ()
) -> Iterator[Pure]:
    """The ops that use nothing from a block that varies, or from the regions `around` them.

    Move each before asking for the next, which may use it.
    """
    for op in block:
        if op.regions:
            if isinstance(op, Carries) and not op.repeats:  # What is left in an inner loop varies in it.
                for region in op.regions:
                    yield from _invariants(region.entry, varies, True, (*around, region.entry))
        elif isinstance(op, Pure) and not (conditional and op.cost >= DEAR):
            for operand in op.operands:
                if (home := operand.defining_block) in around or varies(home):
                    break
            else:
                yield op


def _move(op: Op, before: Op, context: PassContext) -> None:
    assert before.parent is not None
    op.detach()
    before.parent.insert(op, before)
    context.fired("licm", op, "invariant" if op.operands else "constant")


class _BlockLoops:
    """Moves each op straight to the outermost natural loop that it can leave."""

    def __init__(self, region: Region, context: PassContext) -> None:
        self.region = region
        self.context = context
        self.dominators = context.analysis(Dominators, region)
        self.loops = loops = LoopForest(self.dominators)
        self.preheaders: dict[Block, Block] = {}
        self.added: dict[Block, Block] = {}
        # A block that dominates the first and the last latch in preorder dominates them all.
        self.ends = {
            header: [extreme(latches, key=lambda block: self.dominators.spans[block].start) for extreme in (min, max)]
            for header, latches in loops.latches.items()
        }
        self.depth: dict[Block, int] = {}
        self.skip: dict[Block, Block] = {}  # Some loop further out, so that a search takes logarithmic time (Myers).
        self.dear_limit: dict[Block, int] = {}  # The depth of the outermost loop whose every iteration enters this one.
        for header in loops.latches:
            self.measure(header, loops.outer.get(header))

    def measure(self, header: Block, outer: Block | None) -> None:
        depth, skip = self.depth, self.skip
        if outer is None:
            depth[header], skip[header], self.dear_limit[header] = 0, header, 0
            return
        depth[header], further = depth[outer] + 1, skip[outer]
        skip[header] = skip[further] if 2 * depth[further] == depth[outer] + depth[skip[further]] else outer
        self.dear_limit[header] = self.dear_limit[outer] if self.always_runs(header, outer) else depth[header]

    def always_runs(self, block: Block, header: Block) -> bool:
        return all(self.dominators.dominates(block, latch) for latch in self.ends[header])

    def run(self) -> None:
        for block in self.dominators.order:
            if header := self.loops.innermost.get(block):
                varies = partial(self.loops.contains, header)
                for op in _invariants(block, varies, not self.always_runs(block, header)):
                    _move(op, self.preheader(self.outermost(op, header)).terminator, self.context)
        self.region.blocks[:] = [
            each for block in self.region.blocks for each in (self.added.get(block), block) if each
        ]

    def outermost(self, op: Pure, header: Block) -> Block:
        limit = self.dear_limit[header] if op.cost >= DEAR else 0
        homes = [operand.defining_block for operand in op.operands]

        def can_leave(loop: Block) -> bool:
            return self.depth[loop] >= limit and not any(self.loops.contains(loop, home) for home in homes)

        while (outer := self.loops.outer.get(header)) and can_leave(outer):
            header = self.skip[header] if can_leave(self.skip[header]) else outer
        return header

    def preheader(self, header: Block) -> Block:
        if header not in self.preheaders:
            loops = self.loops
            entries = [block for block in loops.predecessors[header] if not loops.contains(header, block)]
            if len(entries) == 1 and is_jump(entries[0].terminator):
                self.preheaders[header] = entries[0]
            else:
                self.preheaders[header] = self.added[header] = _add_preheader(header, entries)
                if header in loops.outer:
                    loops.innermost[self.added[header]] = loops.outer[header]
        return self.preheaders[header]


def _add_preheader(header: Block, entries: list[Block]) -> Block:
    """A block, not yet listed in the region, through which every way into a loop now goes."""
    block = Block([argument.type for argument in header.arguments])
    block.parent = header.parent
    Builder(block, None, header.terminator.location).insert(materializers.jump(header, block.arguments))
    for entry in dict.fromkeys(entries):
        branch = cast(Branches, entry.last)
        branch.set_edges([(block if target is header else target, values) for target, values in branch.edges()])
    return block
