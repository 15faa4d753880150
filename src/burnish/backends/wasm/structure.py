"""Recover `block`, `loop` and `if` from a reducible CFG, by recursion over its dominator tree.

Method: Ramsey, "Beyond Relooper" (2022), with a stack in place of the recursion. It differs in one way: the code that
leaves a loop follows that loop, not the branch inside it. So a loop's body is contiguous, and errors are out of line.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from burnish.backends.wasm.machine import FAILURE, BranchIf, BranchTable
from burnish.ir import Block, FunctionDefinition, Op
from burnish.passes import Dominators, LoopForest

Edge = tuple[Op, int]  # A branch, and the index of a successor.
Label = tuple[str, Any]  # The instruction that opens it, and what tells it from others.


class Step(NamedTuple):
    """One of these, with its subject:

    "code"                        the ops of a block
    "operands"                    a terminator, whose own operands are pushed. A return also returns
    "copies"                      an edge, whose values go to its target's arguments
    "negate"                      nothing. It inverts the condition
    "block", "loop", "if", "end"  a label
    "br", "br_if"                 a label
    "br_table"                    a list of labels
    "else"                        nothing
    """

    kind: str
    subject: Any = None


Steps = Iterator["Step | Steps"]


class Structure:
    """A block with one way in is written where that branch is. Any other *follows* a `block` that branches leave."""

    def __init__(self, function: FunctionDefinition) -> None:
        self.entry, dominators = function.entry, Dominators(function.body)
        self.loops = loops = LoopForest(dominators)
        self.position = {block: index for index, block in enumerate(dominators.order)}
        self.after_code: dict[Block, list[Block]] = {}
        self.after_loop: dict[Block, list[Block]] = {}
        self.followers: set[Block] = set()
        for block in sorted(dominators.order[1:], key=lambda block: block.name == FAILURE and not block.successors):
            parent = dominators.immediate[block]
            left, loop = None, loops.innermost.get(parent)
            while loop and not loops.contains(loop, block):
                left, loop = loop, loops.outer.get(loop)
            if left or len(loops.predecessors[block]) - len(loops.latches.get(block, ())) > 1:
                (self.after_loop if left else self.after_code).setdefault(left or parent, []).append(block)
                self.followers.add(block)

    def steps(self, has_copies: Callable[[Edge], bool]) -> list[Step]:
        """The function in order. A `block` to which no branch is left is dropped."""
        steps, stack = [], [_Layout(self, has_copies).tree(self.entry, None)]
        while stack:
            item = next(stack[-1], None)
            if item is None:
                stack.pop()
            elif isinstance(item, Step):
                steps.append(item)
            else:
                stack.append(item)
        used = {subject for kind, subject in steps if kind in ("br", "br_if")}
        used.update(label for kind, subject in steps if kind == "br_table" for label in subject)
        return [s for s in steps if s.kind not in ("block", "end") or s.subject[0] != "block" or s.subject in used]


class _Layout:
    """`onward` is the label that control reaches anyway when it runs off the end of what is being written."""

    def __init__(self, structure: Structure, has_copies: Callable[[Edge], bool]) -> None:
        self.structure, self.has_copies = structure, has_copies

    def tree(self, block: Block, onward: Label | None) -> Steps:
        def code(onward: Label | None) -> Steps:
            yield Step("code", block)
            yield self.branch(block.terminator, onward)

        def loop(onward: Label | None) -> Steps:
            yield Step("loop", ("loop", block))
            yield self.followed(code, self.structure.after_code.get(block, []), onward)
            yield Step("end", ("loop", block))

        if block in self.structure.loops.latches:
            return self.followed(loop, self.structure.after_loop.get(block, []), onward)
        return self.followed(code, self.structure.after_code.get(block, []), onward)

    def followed(self, first: Callable[[Label | None], Steps], followers: list[Block], onward: Label | None) -> Steps:
        labels = [("block", follower) for follower in followers]
        ends = [*labels, onward]
        yield from (Step("block", label) for label in reversed(labels))
        yield first(ends[0])
        for label, following in zip(labels, ends[1:]):
            yield Step("end", label)
            yield self.tree(label[1], following)

    def label(self, edge: Edge) -> Label | None:
        """Where an edge jumps, unless its target is written in place."""
        branch, target = edge[0], edge[0].successors[edge[1]]
        assert branch.parent
        if self.structure.position[target] <= self.structure.position[branch.parent]:
            return "loop", target
        return ("block", target) if target in self.structure.followers else None

    def bare(self, edge: Edge) -> Label | None:
        """Its label, if a jump is all that there is to it."""
        return None if self.has_copies(edge) else self.label(edge)

    def take(self, edge: Edge, onward: Label | None) -> Steps:
        yield Step("copies", edge)
        if (label := self.label(edge)) is None:
            yield self.tree(edge[0].successors[edge[1]], onward)
        elif label != onward:
            yield Step("br", label)

    def branch(self, op: Op, onward: Label | None) -> Steps:
        if isinstance(op, BranchTable):
            yield self.table(op, onward)
            return
        yield Step("operands", op)
        if isinstance(op, BranchIf):
            yield self.either(op, onward)
        elif op.successors:
            yield self.take((op, 0), onward)

    def either(self, op: Op, onward: Label | None) -> Steps:
        def is_empty(edge: Edge) -> bool:
            return onward is not None and self.bare(edge) == onward

        def is_short(edge: Edge) -> bool:
            """Whether it soon leaves, and so needs no `else`."""
            label = self.label(edge)
            return label != onward if label else not op.successors[edge[1]].successors

        def preference(edge: Edge) -> tuple[bool, ...]:
            label = self.bare(edge)
            jumps = label is not None and label != onward
            is_failure = op.successors[edge[1]].name == FAILURE
            return (
                jumps,
                jumps and label is not None and label[0] == "loop",
                not is_empty(edge),
                is_failure,
                is_short(edge),
            )

        first, second = sorted([(op, 0), (op, 1)], key=preference, reverse=True)
        if first[1]:
            yield Step("negate")
        if label := self.bare(first):
            yield Step("br_if", label)
            yield self.take(second, onward)
            return
        is_alone = is_short(first) and not is_empty(second)
        yield Step("if", ("if", op))
        yield self.take(first, None if is_alone else onward)
        if not is_alone and not is_empty(second):
            yield Step("else")
            yield self.take(second, onward)
        yield Step("end", ("if", op))
        if is_alone:
            yield self.take(second, onward)

    def table(self, op: Op, onward: Label | None) -> Steps:
        edges = [(op, index) for index in range(len(op.successors))]
        own = [edge for edge in edges if not self.bare(edge)]
        yield from (Step("block", ("block", edge)) for edge in reversed(own))
        yield Step("operands", op)
        yield Step("br_table", [self.bare(edge) or ("block", edge) for edge in edges])
        for edge in own:
            yield Step("end", ("block", edge))
            yield self.take(edge, onward if edge is own[-1] else None)
