"""Compute or load each value once, and apply the ops' own folds.

Method: one walk in dominance order with a scoped table. Each piece of memory has a version, which any write that may
reach it ends, and a load is filed under that version. Merges that are replaced are left for `dce` to remove.
Limits: ops with regions are never shared, and only the `MAX_VERSIONS` latest pieces of memory have a version.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, cast

from burnish.ir import Block, Builder, FloatType, FunctionDefinition, IntType, Op, Region, Rewriter, Value
from burnish.ir.builder import materializers
from burnish.ir.fields import same_attribute
from burnish.ir.interfaces import (
    Carries,
    Checks,
    Effect,
    EffectKind,
    Folds,
    Loads,
    Pure,
    Stores,
    Terminator,
    all_effects,
    folded,
    own_effects,
)
from burnish.passes.aliases import Aliases
from burnish.passes.cfg import Dominators, LoopForest, reachable_predecessors
from burnish.passes.congruence import redundant_merges
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.merges import Merges, used_values

MAX_VERSIONS = 32  # Every write is compared with each of these.
MAX_WRITTEN = 64  # A loop of blocks that writes to more pieces of memory is taken to write to all.

Versions = dict[Value | None, object]  # By memory value. None stands for all memory.
Writers = dict[Value | None, Op]  # For each memory value, one op that writes to it.


@function_pass("gvn", preserves=[Dominators])
def gvn(function: FunctionDefinition, context: PassContext) -> None:
    _Numbering(function, context, "gvn", folds=True).region(function.body, {})


@function_pass("cse", preserves=[Dominators])
def cse(function: FunctionDefinition, context: PassContext) -> None:
    """Share equal values and loads as `gvn` does, but fold nothing."""
    _Numbering(function, context, "cse", folds=False).region(function.body, {})


def _common(states: Sequence[Versions]) -> Versions:
    common = dict(states[0])
    for state in states[1:]:
        common = {memory: version for memory, version in common.items() if state.get(memory) is version}
    return common


def _version(memory: Value | None, versions: Versions) -> object:
    if memory not in versions:
        if len(versions) == MAX_VERSIONS:
            del versions[next(iter(versions))]
        versions[memory] = object()
    return versions[memory]


def _loop_writers(loops: LoopForest) -> dict[Block, Writers]:
    """What each loop writes, with those inside it. It keeps ops, as their operands may yet be replaced."""
    writers: dict[Block, Writers] = {header: {} for header in loops.latches}
    for block, header in loops.innermost.items():
        for op in block.walk():
            writers[header].update((target, op) for kind, target in own_effects(op) if kind is EffectKind.WRITE)
    for header in reversed(loops.latches):
        if len(writers[header]) > MAX_WRITTEN:
            writers[header] = {None: header.terminator}
        if header in loops.outer:
            writers[loops.outer[header]].update(writers[header])
    return writers


def _runs_one_region(op: Op) -> bool:
    """Whether an op runs at most one of its regions, once."""
    if not isinstance(op, Carries) or op.repeats or len(op.regions) != 2:
        return False
    first, second = map(op.condition, op.regions)
    return first is not None and second == (first[0], not first[1])


class _Numbering:
    def __init__(self, function: FunctionDefinition, context: PassContext, keyword: str, folds: bool) -> None:
        self.keyword = keyword
        self.folds = folds
        self.function = function
        self.context = context
        self.merges = Merges()
        self.own_memory: set[Value] = set()
        self.table: dict[tuple[Any, ...], Op] = {}  # Only ever added to or popped, so its length marks a scope.

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases.of(self.function, self.context)

    def leave_scope(self, size: int) -> None:
        for _ in range(len(self.table) - size):
            self.table.popitem()

    def region(self, region: Region, versions: Versions) -> None:
        size = len(self.table)
        if len(region.blocks) == 1:
            self.block(region.entry, versions)
        else:
            self.graph(region, versions)
        self.leave_scope(size)

    def graph(self, region: Region, on_entry: Versions) -> None:
        dominators = self.context.analysis(Dominators, region)
        predecessors = reachable_predecessors(dominators.order)
        writers: dict[Block, Writers] | None = None
        on_exit: dict[Block, Versions] = {}
        sizes: dict[Block, int] = {}
        for block in dominators.preorder():
            if block is region.entry:
                versions = dict(on_entry)
            else:
                self.leave_scope(sizes[dominators.immediate[block]])
                versions = _common([on_exit[source] for source in predecessors[block] if source in on_exit])
            later = [source for source in predecessors[block] if source not in on_exit]
            if later and versions:
                writers = _loop_writers(LoopForest(dominators)) if writers is None else writers
                if all(dominators.dominates(block, source) for source in later) and None not in writers[block]:
                    self.overwrite((effect for op in writers[block].values() for effect in own_effects(op)), versions)
                else:
                    versions.clear()
            self.block(block, versions)
            on_exit[block], sizes[block] = versions, len(self.table)

    def block(self, block: Block, versions: Versions) -> None:
        if block.arguments:
            self.merge(block.arguments, block.terminator)
        table = self.table
        for op in block:
            if op.regions:
                self.regions(op, versions)
            elif self.folds and isinstance(op, Folds) and (value := folded(op)) is not None:
                self.fold(op, value)
            elif isinstance(op, Pure):
                operands = op.operands
                if op.commutative and id(operands[0]) > id(operands[1]):
                    key = (type(op), op.attrs, *reversed(operands), op.results[0].type)
                else:
                    key = op.key()
                if table.setdefault(key, op) is not op:
                    self.share(op, key, "same-value")
            elif isinstance(op, Checks):
                self.share(op, op.key(), "same-check")
            else:
                self.access(op, versions)

    def merge(self, siblings: Sequence[Value], where: Op) -> None:
        for merge, value in redundant_merges(siblings, self.merges):
            merge.replace_uses(value)
            self.context.fired(self.keyword, where, "same-merge")

    def regions(self, op: Op, versions: Versions) -> None:
        exclusive = _runs_one_region(op)
        if versions:
            self.overwrite(own_effects(op) if exclusive else all_effects(op), versions)
        states = [dict(versions) for _ in op.regions]
        for region, state in zip(op.regions, states):
            self.region(region, state)
        if exclusive:
            kept = _common([versions, *states])
            versions.clear()
            versions.update(kept)
        self.merge(op.results, op)
        if exclusive and self.folds and all(region.entry.first is region.entry.last for region in op.regions):
            self.select(cast(Carries, op))

    def select(self, branch: Carries) -> None:
        """A branch whose arms have been emptied only chooses between numbers."""
        test, channels = branch.condition(branch.regions[0]), branch.channels()
        if test and channels and all(isinstance(each.type, (IntType, FloatType)) for each in branch.results):
            build = Rewriter(branch)
            choices = [used_values(channel.sources)[:: 1 if test[1] else -1] for channel in channels]
            build.replace(branch, [build.value(materializers.select(test[0], *pair)) for pair in choices])
            self.context.fired(self.keyword, branch, "empty-branch")

    def fold(self, op: Op, value: Any) -> None:
        if not isinstance(value, Value):
            assert op.parent is not None
            value = Builder(op.parent, op, op.location).constant(value, op.result.type)
        op.replace_with([value])
        self.context.fired(self.keyword, op, "folded")
        if value.op and value.op.is_constant:
            self.share(value.op, value.op.key(), "same-value")

    def share(self, op: Op, key: tuple[Any, ...], how: str) -> None:
        earlier = self.table.setdefault(key, op)
        if earlier is not op and (not op.attrs or same_attribute(op.attrs, earlier.attrs)):
            op.replace_with(earlier.results)
            self.context.fired(self.keyword, op, how)

    def access(self, op: Op, versions: Versions) -> None:
        effects = own_effects(op)
        if all(effect.kind is EffectKind.READ for effect in effects):
            if isinstance(op, Loads):
                self.load(op, versions)
            elif not isinstance(op, Terminator):
                self.share(op, (*op.key(), *[_version(effect.target, versions) for effect in effects]), "same-value")
            return
        if versions:
            self.overwrite(effects, versions)
        if isinstance(op, Stores):
            place = op.place()
            self.table.setdefault((_version(place[0], versions), *place), op)

    def load(self, op: Loads, versions: Versions) -> None:
        place = op.place()
        earlier = self.table.setdefault((_version(place[0], versions), *place), op)
        value = earlier.stored() if isinstance(earlier, Stores) else earlier.result
        if earlier is not op and value.type is op.result.type:
            op.replace_with([value])
            self.context.fired(self.keyword, op, "stored-value" if isinstance(earlier, Stores) else "same-load")

    def overwrite(self, effects: Iterable[Effect], versions: Versions) -> None:
        for target in {effect.target for effect in effects if effect.kind is EffectKind.WRITE}:
            apart = self.own_memory if target is not None and self.is_own_memory(target) else ()
            for memory in [each for each in versions if each is target or each not in apart]:
                if target is None or memory is None or self.aliases.may_alias(memory, target):
                    del versions[memory]

    def is_own_memory(self, value: Value) -> bool:
        """Whether it is new memory itself, and so apart from any other such value with no need to ask."""
        if value not in self.own_memory and value in self.aliases.roots(value) and self.aliases.is_new(value):
            self.own_memory.add(value)
        return value in self.own_memory
