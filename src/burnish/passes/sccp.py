"""Propagate constants along only those edges and into only those regions that can run, then fold what is settled.

Method: Wegman and Zadeck (1991). A merge ignores a source that is `undefined`, which may as well be the same constant.
Blocks that cannot run, and merges that were replaced, are left for `simplify_cfg` and `dce`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.ir import Block, Builder, FunctionDefinition, Op, Region, Rewriter, Value
from burnish.ir.fields import same_attribute
from burnish.ir.interfaces import Branches, Carries, Folds, FoldsBranch, is_jump, may_write
from burnish.passes.manager import PassContext, function_pass


@function_pass("sccp")
def sccp(function: FunctionDefinition, context: PassContext) -> None:
    solver = _Solver(function)
    _rewrite(function.body, solver, context)


class _Solver:
    """`known` maps a value to its constant, or to None if it varies. A value that is missing is undefined so far."""

    def __init__(self, function: FunctionDefinition) -> None:
        self.known: dict[Value, Any] = dict.fromkeys([*function.parameters, *function.allocations])
        self.running = {function.entry}
        self.blocks = [function.entry]
        self.visited: set[Op] = set()
        self.stale: dict[Op, None] = {}
        while self.blocks or self.stale:
            if self.stale:
                batch, self.stale = self.stale, {}
                for op in batch:
                    self.visit(op)
                    if op.next is None and isinstance(owner := op.parent_op, Carries):
                        self.stale[owner] = None
            else:
                self.run(self.blocks.pop())

    def run(self, block: Block) -> None:
        for op in block:
            self.visited.add(op)
            self.visit(op)

    def meet(self, value: Value, constant: Any) -> None:
        known = self.known
        if value in known:
            if known[value] is None or same_attribute(known[value], constant):
                return
            constant = None
        known[value] = constant
        for user in value.users:
            if user in self.visited:
                self.stale[user] = None

    def receive(self, merge: Value, source: Value) -> None:
        if source in self.known:
            self.meet(merge, self.known[source])

    def constants(self, op: Op) -> list[Any]:
        return list(map(self.known.get, op.operands))

    def visit(self, op: Op) -> None:
        if op.is_constant:
            self.known[op.results[0]] = op.results[0].constant
        elif op.regions:
            self.regions(op)
        elif isinstance(op, Folds):
            self.meet(op.results[0], self.folded(op))
        elif op.results:
            if not op.is_undefined:
                for result in op.results:
                    self.known[result] = None
        elif isinstance(op, Branches):
            self.branch(op)

    def folded(self, op: Folds) -> Any:
        folded = op.fold(self.constants(op))
        if isinstance(folded, Value):  # The op is visited again only if an operand changes.
            return self.known.get(folded) if folded in op.operands else folded.constant
        return folded

    def branch(self, op: Branches) -> None:
        edges = op.edges()
        for index in op.possible_successors(self.constants(op)) if isinstance(op, FoldsBranch) else range(len(edges)):
            block, values = edges[index]
            for argument, value in zip(block.arguments, values):
                self.receive(argument, value)
            if block not in self.running:
                self.running.add(block)
                self.blocks.append(block)

    def regions(self, op: Op) -> None:
        channels = op.channels() if isinstance(op, Carries) else []
        carried = {target for channel in channels for target in channel.targets}
        self.known.update((result, None) for result in op.results if result not in carried)
        for region in op.possible_regions(self.constants(op)) if isinstance(op, Carries) else op.regions:
            entry = region.entry
            if entry not in self.running:
                self.running.add(entry)
                self.known.update((argument, None) for argument in entry.arguments if argument not in carried)
                for sources, targets in channels:
                    self.hand_on([source for source in sources if source[0] is op], targets)
                self.run(entry)
        for sources, targets in channels:
            self.hand_on([source for source in sources if source[0].parent in self.running], targets)

    def hand_on(self, sources: list[tuple[Op, int]], targets: Sequence[Value]) -> None:
        for op, position in sources:
            for target in targets:
                self.receive(target, op.operands[position])


def _rewrite(region: Region, solver: _Solver, context: PassContext) -> None:
    known = solver.known

    def replace(value: Value, before: Op) -> None:
        if value.users and known.get(value) is not None:
            assert before.parent is not None
            value.replace_uses(Builder(before.parent, before, before.location).constant(known[value], value.type))
            context.fired("sccp", before, "constant")

    blocks = [block for block in region.blocks if block in solver.running]
    for block in blocks:
        ops = list(block)
        for argument in block.arguments:
            replace(argument, ops[0])
        for op in ops:
            if op.regions:
                for result in op.results:
                    replace(result, op)
                for inner in op.regions:
                    _rewrite(inner, solver, context)
                if isinstance(op, Carries) and op.fold_regions(_constants(op, known), Rewriter(op)):
                    context.fired("sccp", op, "region-settled")
            elif not op.is_constant and op.results and known.get(op.results[0]) is not None and op.results[0].users:
                replace(op.results[0], op)
                if not may_write(op):
                    op.erase()
    for block in blocks:
        op = block.terminator
        if isinstance(op, FoldsBranch) and not is_jump(op) and op.fold_in_place(_constants(op, known), Rewriter(op)):
            context.fired("sccp", op, "branch-settled")


def _constants(op: Op, known: dict[Value, Any]) -> list[Any]:
    return [known.get(operand, operand.constant) for operand in op.operands]
