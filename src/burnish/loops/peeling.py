"""Split the first and last few iterations off a loop whose body treats them differently.

`u[i - 1]` wraps only at the start, `(i + 1) % n` only at the end, and `if 0 < i < n - 1` fails only at both. Between
the ends the simplifier proves such tests away, which leaves a plain loop that can be vectorized.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import flow, ints
from burnish.dialects.buffers import MAX_EXTENT
from burnish.ir import FunctionDefinition, Op, Value, i64
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.prover import Prover
from burnish.passes.rebuilder import Rebuilder

MARGINS = (1, 2, 3, 4, 8)
MAX_OPS, MAX_FREE_OPS = 200, 600  # The body is compiled three times, or twice if the order of iterations is free.
SHARED_FROM = 24  # Ops in a body, from which one loop does both ends.


@function_pass("peel")
def peel(function: FunctionDefinition, context: PassContext) -> None:
    loops = [op for op in function.walk() if isinstance(op, flow.For) and op.takes_every_index]
    prover = Prover.of(function) if loops else Prover()
    margins = {loop: margin for loop in loops if (margin := _margin(loop, prover))}
    if margins:
        _Peeler(function, context, margins).rebuild()


def _margin(loop: flow.For, prover: Prover) -> int:
    """How many iterations at each end must go for the most tests to be settled."""
    ops = loop.body.walk()
    if len(ops) > (MAX_FREE_OPS if _shares_ends(loop) else MAX_OPS) or any(isinstance(op, flow.Loop) for op in ops):
        return 0
    tests = [op for op in ops if type(op) in _TESTS and _follows_index(op, loop, prover)]
    if not tests or max(abs(bound) for each in (loop.start, loop.stop) for bound in prover.interval(each)) > MAX_EXTENT:
        return 0
    index, best, settled = Affine({loop.index: 1}), 0, 0
    for margin in MARGINS:
        mark = prover.mark()
        prover.assume(index - prover.affine(loop.start) - margin)
        prover.assume(prover.affine(loop.stop) - index - margin - 1)
        count = sum(_is_settled(op, prover) for op in tests)
        prover.forget(mark)
        if count > settled:
            best, settled = margin, count
        if count == len(tests):
            break
    return 0 if prover.proves(prover.difference(loop.start, loop.stop) + 4 * best) else best


def _shares_ends(loop: flow.For) -> bool:
    """Under a branch, each end may well drop most of the body, which it can only in a loop of its own."""
    ops = loop.body.walk()
    is_long = len(ops) > (MAX_OPS if any(isinstance(op, flow.If) for op in ops) else SHARED_FROM)
    return loop.independent and not loop.results and is_long


_TESTS = (ints.Compare, ints.Mod, ints.Min, ints.Max)


def _follows_index(op: Op, loop: flow.For, prover: Prover) -> bool:
    if op.operands[0].type is not i64:
        return False
    return [atom for atom in prover.difference(*op.operands).terms if loop.defines(atom)] == [loop.index]


def _is_settled(op: Op, prover: Prover) -> bool:
    gap = prover.difference(*op.operands)
    if isinstance(op, ints.Compare):
        return prover.decides(op.predicate, gap) is not None
    if isinstance(op, ints.Mod):
        return prover.proves(prover.affine(op.lhs)) and prover.proves(-gap - 1)
    return prover.proves(gap) or prover.proves(-gap)


class _Peeler(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext, margins: dict[flow.For, int]) -> None:
        super().__init__(source, context)
        self.margins = margins

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.For) or op not in self.margins:
            return super().copy_structure(op)
        self.context.fired("peel", op, "boundary-tests")
        start, stop, *carried = self.mapped(op.operands)
        first, last = self.add(start, self.margins[op]), self.sub(stop, self.margins[op])
        if _shares_ends(op):
            self._with_shared_ends(op, start, stop, self.margins[op])
            return ()
        for bounds in ((start, self.minimum(first, stop)), (first, last), (self.maximum(first, last), stop)):
            self.location = op.location
            carried = self.repeat_while(
                *bounds, carried, lambda index, values: self.inline(op.body, [index, *values]), free=op.independent
            )
        return carried

    def _with_shared_ends(self, loop: flow.For, start: Value, stop: Value, margin: int) -> None:
        def iteration(index: Value, _: Sequence[Value]) -> Sequence[Value]:
            return self.inline(loop.body, [index])

        def at_an_end(number: Value, _: Sequence[Value]) -> Sequence[Value]:
            leap = self.select(self.compare("lt", number, margin), 0, between)
            return iteration(self.apply(ints.Add, self.add(start, number), leap), ())

        count = self.sub(stop, start)
        between = self.maximum(self.sub(count, 2 * margin), 0)
        self.repeat_while(self.add(start, margin), self.sub(stop, margin), (), iteration, free=True)
        self.location = loop.location
        self.repeat_while(0, self.minimum(count, 2 * margin), (), at_an_end, free=True)
