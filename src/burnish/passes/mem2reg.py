"""Turn a function's named allocations into SSA values.

An allocation goes if only whole loads and stores use it, all directly in the function's own blocks. A load before
any store gives `undefined`. No new block argument is dead or trivial, and each takes its allocation's name.
Method: Cytron and others (1991). Candidate arguments are pruned before any is added to a block.
"""

from __future__ import annotations

from typing import cast

from burnish.ir import Block, Builder, FunctionDefinition, RefType, Type, Value
from burnish.ir.builder import materializers
from burnish.ir.interfaces import Branches, Loads, Stores
from burnish.passes.cfg import Dominators, frontier_links
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.merges import trivial_merges


@function_pass("mem2reg", preserves=[Dominators])
def mem2reg(function: FunctionDefinition, context: PassContext) -> None:
    promoted = dict.fromkeys(each for each in function.allocations if _is_promotable(each, function))
    if not promoted:
        return
    for allocation in promoted:
        context.fired("mem2reg", next(iter(allocation.users), function.entry.terminator), "promoted")
    if used := [allocation for allocation in promoted if allocation.users]:
        _Promotion(function, used, context.analysis(Dominators, function.body)).run()
    function.allocations = [each for each in function.allocations if each not in promoted]


def _is_promotable(allocation: Value, function: FunctionDefinition) -> bool:
    place = (allocation,)
    return all(
        count == 1
        and isinstance(user, (Loads, Stores))
        and user.place() == place
        and user.parent is not None
        and user.parent.parent is function.body
        for user, count in allocation.users.items()
    )


def _content(allocation: Value) -> Type:
    return cast(RefType, allocation.type).content


class _Promotion:
    def __init__(self, function: FunctionDefinition, allocations: list[Value], dominators: Dominators) -> None:
        self.function = function
        self.allocations = allocations
        self.accessed = {user: allocation for allocation in allocations for user in allocation.users}
        self.dominators = dominators
        self.undefined = {kind: materializers.undefined(kind) for kind in map(_content, allocations)}
        self.current = {allocation: self.undefined[_content(allocation)].result for allocation in allocations}
        self.candidates: dict[Block, dict[Value, Value]] = {}  # By allocation.
        self.sources: dict[Value, list[Value]] = {}  # By candidate, one for each of its block's predecessors.
        self.predecessors: dict[Block, list[Block]] = {}

    def run(self) -> None:
        if len(self.dominators.order) > 1:
            self.place_candidates()
        self.rename()
        self.add_arguments(self.prune())
        start = Builder(self.function.entry, self.function.entry.first)
        for op in self.undefined.values():
            if op.result.users:
                start.insert(op)

    def place_candidates(self) -> None:
        frontiers = frontier_links(self.dominators)
        for allocation in self.allocations:
            pending = [cast(Block, user.parent) for user in allocation.users if not user.results]
            while pending:
                for join in frontiers.get(pending.pop(), ()):
                    here = self.candidates.setdefault(join, {})
                    if allocation not in here:
                        here[allocation] = Value(_content(allocation), None, join, allocation.name)
                        self.sources[here[allocation]] = []
                        pending.append(join)

    def rename(self) -> None:
        path: list[tuple[Block, dict[Value, Value]]] = []
        for block in self.dominators.preorder():
            while path and path[-1][0] is not self.dominators.immediate[block]:
                self.current.update(path.pop()[1])
            path.append((block, self.rename_block(block)))
            for successor in block.successors:
                if successor in self.candidates:
                    self.predecessors.setdefault(successor, []).append(block)
                    for allocation, candidate in self.candidates[successor].items():
                        self.sources[candidate].append(self.current[allocation])
        while path:
            self.current.update(path.pop()[1])
        for block in self.function.blocks:
            if block not in self.dominators.children:
                self.forget(block)

    def rename_block(self, block: Block) -> dict[Value, Value]:
        """Remove a block's loads and stores, and give what the allocations that it changed held before."""
        current = self.current
        candidates = self.candidates.get(block, {})
        before = {allocation: current[allocation] for allocation in candidates}
        current.update(candidates)
        for op in block:
            allocation = self.accessed.get(op)
            if allocation is not None:
                if op.results:
                    op.results[0].replace_uses(current[allocation])
                else:
                    before.setdefault(allocation, current[allocation])
                    current[allocation] = cast(Stores, op).stored()
                op.erase()
        return before

    def forget(self, block: Block) -> None:
        """In a block that never runs, any value will do for a load."""
        for op in block:
            if op in self.accessed:
                op.replace_with(self.undefined[result.type].result for result in op.results)

    def prune(self) -> set[Value]:
        """The candidates that are needed."""
        same = trivial_merges(self.sources)
        for candidate, value in same.items():
            candidate.replace_uses(value)
        needed = {candidate for candidate in self.sources if candidate.users}
        pending = list(needed)
        while pending:
            candidate = pending.pop()
            self.sources[candidate] = [same.get(value, value) for value in self.sources[candidate]]
            for value in self.sources[candidate]:
                if value in self.sources and value not in needed:
                    needed.add(value)
                    pending.append(value)
        return needed

    def add_arguments(self, needed: set[Value]) -> None:
        added: dict[Block, list[Value]] = {}
        passed: dict[tuple[Block, Block], list[Value]] = {}
        for join, candidates in self.candidates.items():
            if arguments := [candidate for candidate in candidates.values() if candidate in needed]:
                added[join] = arguments
                join.arguments += arguments
                for index, block in enumerate(self.predecessors[join]):
                    passed[block, join] = [self.sources[argument][index] for argument in arguments]
        for block in self.function.blocks:
            if any(successor in added for successor in block.successors):
                branch = cast(Branches, block.last)
                edges = branch.edges()
                for join, values in edges:
                    values += passed.get((block, join)) or self.any_values(added.get(join, []))
                branch.set_edges(edges)

    def any_values(self, arguments: list[Value]) -> list[Value]:
        return [self.undefined[argument.type].result for argument in arguments]
