"""Turn a `while` loop that steps a counter towards a fixed bound into a counted loop, which the later passes know.

The counted loop runs the iterations in which the bound is not reached. If none of them leaves, the body runs once more
as it did to find that the bound has been reached.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow, ints
from burnish.ir import FunctionDefinition, Op, Value, i1, i64
from burnish.loops.carried import constant_step
from burnish.loops.sketches import conditions_to_go_on, usual_value
from burnish.loops.strides import is_tame
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.prover import Prover
from burnish.passes.rebuilder import Rebuilder

MAX_REPEATED_OPS = 16


class Count(NamedTuple):
    test: Op
    counter: Value
    bound: Value
    step: int
    reaches: bool  # Whether the counter may equal the bound.


@function_pass("count")
def count(function: FunctionDefinition, context: PassContext) -> None:
    prover, counts = Prover.of(function), {}
    for op in function.walk():
        if isinstance(op, flow.While) and (found := _count_of(op, prover)):
            counts[op] = found
    if counts:
        _Counter(function, context, counts).rebuild()


def _count_of(loop: flow.While, prover: Prover) -> Count | None:
    usual = conditions_to_go_on(loop)
    branch = next((op for op in loop.body if isinstance(op, flow.If) and usual.get(op.condition_value)), None)
    test = branch and branch.condition_value.op
    if not branch or type(test) is not ints.Compare or test.parent is not loop.body or test.lhs.type is not i64:
        return None
    swapped = test.lhs not in loop.carried
    (counter, bound), predicate = (
        test.operands[:: -1 if swapped else 1],
        ints.SWAPPED[test.predicate] if swapped else test.predicate,
    )
    if counter not in loop.carried or loop.defines(bound) or predicate in ("eq", "ne"):
        return None
    step = constant_step(counter, usual_value(loop.following[counter.index], usual))
    if (
        not step
        or (step > 0) != (predicate[0] == "l")
        or len(loop.body.walk()) - len(branch.if_true.walk()) > MAX_REPEATED_OPS
    ):
        return None
    fits = all(is_tame(prover, prover.affine(value)) for value in (loop.initial[counter.index], bound))
    return Count(test, counter, bound, step, predicate[1] == "e") if fits or (step, predicate) == (1, "lt") else None


class _Counter(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext, counts: dict[flow.While, Count]) -> None:
        super().__init__(source, context)
        self.counts_of = counts
        self.settled: dict[Op, int] = {}

    def remake(self, op: Op, operands: list[Value]) -> Sequence[Value]:
        if op in self.settled:
            return [self.constant(self.settled[op], i1)]
        if isinstance(op, checks.WrapIndex) and self.settled and self.context.enabled("hoist-checks"):
            index, extent = map(self.affine, operands)
            if self.proves(index) and self.proves(extent - index - 1):
                self.context.fired("hoist-checks", op, "proved")
                return operands[:1]
        return super().remake(op, operands)

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.While) or op not in self.counts_of:
            return super().copy_structure(op)
        self.context.fired("count", op, "stepped-counter")
        test, counter, bound, step, reaches = self.counts_of[op]
        initial, sign = self.mapped(op.initial), 1 if step > 0 else -1
        first, limit = initial[counter.index], self.add(self.mapping[bound], sign * reaches)
        trips = None if step == 1 else self.maximum(self.ceildiv(self.mul(self.sub(limit, first), sign), abs(step)), 0)

        def run(truth: int, value: Value, carried: Sequence[Value]) -> list[Value]:
            self.settled[test] = truth
            found = self.inline(op.body, [value if old is counter else new for old, new in zip(op.carried, carried)])
            del self.settled[test]
            return found

        always_ends = []

        def iteration(index: Value, state: list[Value]) -> Sequence[Value]:
            go_on, *following = run(1, self.add(first, self.mul(index, step)) if trips else index, state[1:])
            always_ends.append(go_on.constant == 1)
            return [go_on, go_on, *following]

        bounds = (self.constant(0), trips) if trips else (first, limit)
        went_on, *carried = self.repeat_while(*bounds, [self.constant(1, i1), *initial], iteration)
        last = self.add(first, self.mul(trips, step)) if trips else self.maximum(first, limit)
        went_on = self.constant(1, i1) if all(always_ends) else went_on
        return self.choose(went_on, lambda: run(0, last, carried)[1:], lambda: carried)
