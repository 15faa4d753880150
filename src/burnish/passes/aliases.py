"""Which values may reach the same memory.

`roots` is blind to time: two buffers that a loop swaps have the same roots. `may_alias` is not. It steps back from
whichever value was defined later, and from both at once if they were defined together. The two are apart unless that
leads to one value twice, to overlapping parameters, or to memory of unknown origin.

Answers are computed on demand and remembered. They survive new ops and the replacement of a value by an equal one,
but not moved ops or changes to edges and channels.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from burnish.ir import FunctionDefinition, Region, Value
from burnish.ir.interfaces import Pure, Views, allocates, own_effects
from burnish.passes.cfg import reverse_postorder
from burnish.passes.manager import PassContext
from burnish.passes.merges import Merges, used_values

Pair = tuple[Value, Value]


class Aliases:
    """`overlapping` holds the pairs of parameters, by position, that may overlap. None stands for every pair."""

    def __init__(self, function: FunctionDefinition, overlapping: Collection[tuple[int, int]] | None = None) -> None:
        self.function = function
        self.overlapping = overlapping
        self._parameters = {parameter: index for index, parameter in enumerate(function.parameters)}
        self._roots: dict[Value, frozenset[Value]] = {}
        self._unknown: set[Value] = set()  # Noted when a root is found, since its op may be erased later.
        self._answers: dict[Pair, bool] = {}
        self._merges = Merges()
        self._times: dict[Value, int] = {}

    @classmethod
    def of(cls, function: FunctionDefinition, context: PassContext) -> Aliases:
        """With what the context knows, which is about the parameters of the main function only."""
        is_main = not context.module.functions or context.module.main is function
        return cls(function, context.overlapping if is_main else None)

    def roots(self, value: Value) -> frozenset[Value]:
        """The parameters, allocations and results that a value's memory may come from. `undefined` has none."""
        if value not in self._roots:
            roots: set[Value] = set()
            seen, pending = {value}, [value]
            while pending:
                each = pending.pop()
                if each in self._roots:
                    roots |= self._roots[each]
                elif (inputs := self._inputs(each)) is None:
                    roots.add(each)
                    if self.is_unknown(each):
                        self._unknown.add(each)
                else:
                    pending += [source for source in inputs if source not in seen]
                    seen.update(inputs)
            self._roots[value] = frozenset(roots)
        return self._roots[value]

    def is_new(self, root: Value) -> bool:
        """Whether a root is memory that nothing defined before it can reach."""
        op = root.op
        if op is None:
            return root.block is None
        if isinstance(op, Pure):
            return not op.operands and not op.regions
        return op.makes_memory or allocates(root) in own_effects(op)

    def is_unknown(self, root: Value) -> bool:
        """Whether a root may be any memory at all."""
        return root not in self._parameters and not self.is_new(root)

    def may_alias(self, a: Value, b: Value) -> bool:
        """Whether two values may reach the same memory, at a point where both are in scope."""
        if a is b or (a.constant is not None and b.constant is not None):
            return a is b or (a.type is b.type and a.constant == b.constant)
        answer = self._answers.get((a, b))
        if answer is None:
            answer = self._answers[a, b] = self._answers[b, a] = self.may_share_roots(a, b) and self._meet(a, b)
        return answer

    def _inputs(self, value: Value) -> Sequence[Value] | None:
        """The values whose memory this one may be, or None for a root."""
        op = value.op
        if isinstance(op, Views):
            return (op.viewed(),)
        if isinstance(op, Pure) and not op.regions:
            if op.is_undefined:
                return ()
            return [operand for operand in op.operands if type(operand.type) is type(value.type)] or None
        uses = self._merges.uses(value)
        return None if uses is None else used_values(uses)

    def _overlap(self, a: Value, b: Value) -> bool:
        i, j = self._parameters[a], self._parameters[b]
        return self.overlapping is None or (i, j) in self.overlapping or (j, i) in self.overlapping

    def may_share_roots(self, a: Value, b: Value) -> bool:
        """Whether two values may ever reach the same memory, even at different times."""
        ours, theirs = self.roots(a), self.roots(b)
        if not (ours.isdisjoint(theirs) and self._unknown.isdisjoint(ours) and self._unknown.isdisjoint(theirs)):
            return True
        given = ours.intersection(self._parameters)
        return bool(given) and any(self._overlap(x, y) for x in given for y in theirs if y in self._parameters)

    def _meet(self, a: Value, b: Value) -> bool:
        """A pair that comes up again is taken to be apart, which is induction over the iterations of a loop."""
        seen, pending = {(a, b)}, [(a, b)]
        while pending:
            pair = pending.pop()
            known = self._answers.get(pair)
            if known is False:
                continue
            earlier = None if known else self._step_back(*pair)
            if earlier is None:
                return True
            pending += [each for each in earlier if each not in seen]
            seen.update(earlier)
        self._answers.update(dict.fromkeys(seen, False))
        return False

    def _step_back(self, a: Value, b: Value) -> Sequence[Pair] | None:
        """The pairs that must be apart for this one to be, or None if it may not be."""
        if a is b:
            return () if a.op and a.op.is_undefined else None
        if a in self._parameters and b in self._parameters:
            return None if self._overlap(a, b) else ()
        if a not in self._times or b not in self._times:
            self._number()
            if a not in self._times or b not in self._times:
                return None
        if self._times[a] == self._times[b]:
            return self._step_back_together(a, b)
        if self._times[a] < self._times[b]:
            a, b = b, a
        inputs = self._inputs(a)
        if inputs is None:
            return () if self.is_new(a) else None
        return [(source, b) for source in inputs]

    def _step_back_together(self, a: Value, b: Value) -> Sequence[Pair] | None:
        return () if self.is_new(a) and self.is_new(b) else self._merges.paired_sources(a, b)

    def _number(self) -> None:
        """Give each value a time that is later than those of the values in scope where it is defined."""
        groups: list[Sequence[Value]] = []

        def visit(region: Region) -> None:
            for block in dict.fromkeys([*reverse_postorder(region), *region.blocks]):
                groups.append(block.arguments)
                if block is self.function.entry:
                    groups.append(self.function.allocations)
                for op in block:
                    for inner in op.regions:
                        visit(inner)
                    groups.append(op.results)

        visit(self.function.body)
        self._times = {value: time for time, group in enumerate(groups) for value in group}
