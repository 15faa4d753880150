"""Split the first and last few iterations off a loop whose body treats them differently.

`u[i - 1]` wraps only at the start, `(i + 1) % n` only at the end, and `if 0 < i < n - 1` fails only at both. Between
the ends the simplifier proves such tests away, which leaves a plain loop that can be vectorized.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow, ints
from burnish.dialects.buffers import MAX_EXTENT, Access, Store
from burnish.ir import FunctionDefinition, Op, Value, i64
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext, function_pass
from burnish.passes.prover import Prover
from burnish.passes.rebuilder import Rebuilder

MARGINS = (1, 2, 3, 4, 8)
MAX_OPS, MAX_FREE_OPS = 200, 600  # The body is compiled up to three times, or twice if the order of iterations is free.
SHARED_FROM = 24  # Ops in a body, from which one loop does both ends.


class Margins(NamedTuple):
    front: int
    back: int
    trailing: dict[Value, int]  # Carried values, each with how far it is behind the index after the first iteration.


@function_pass("peel")
def peel(function: FunctionDefinition, context: PassContext) -> None:
    if remainders := [op for op in function.walk() if type(op) is ints.Mod and _places_a_store(op.result)]:
        from burnish.loops.rotation import cut_at_turns

        cut_at_turns(function, context, remainders)
    loops = [op for op in function.walk() if isinstance(op, flow.For) and op.takes_every_index]
    prover = Prover.of(function) if loops else Prover()
    margins = {loop: found for loop in loops if (found := _margins(loop, prover))}
    if margins:
        _Peeler(function, context, margins).rebuild()


def _places_a_store(value: Value) -> bool:
    places = [value, *(op.result for op in value.users if isinstance(op, checks.WrapIndex))]
    return any(isinstance(op, Store) and place in op.subscripts for place in places for op in place.users)


def _margins(loop: flow.For, prover: Prover) -> Margins | None:
    """How many iterations at each end must go for the most tests to be settled."""
    ops = loop.body.walk()
    if len(ops) > (MAX_FREE_OPS if _shares_ends(loop) else MAX_OPS) or any(isinstance(op, flow.Loop) for op in ops):
        return None
    tests = [op for op in ops if type(op) in _TESTS and _follows_index(op, loop, prover)]
    trailing = {value: lag for value in loop.carried if (lag := _lag(value, loop, prover)) is not None}
    if not (tests or trailing):
        return None
    least, most = prover.interval(loop.stop)
    if max(map(abs, (*prover.interval(loop.start), least, 0 if trailing else most))) > MAX_EXTENT:
        return None

    def settled_by(front: int, back: int) -> int:
        index, mark = Affine({loop.index: 1}), prover.mark()
        prover.assume(index - prover.affine(loop.start) - front)
        prover.assume(prover.affine(loop.stop) - index - back - 1)
        count = sum(_is_settled(op, prover) for op in tests)
        prover.forget(mark)
        return count

    best = settled = 0
    for margin in MARGINS:
        if settled < len(tests) and (count := settled_by(margin, margin)) > settled:
            best, settled = margin, count
    back = best if best and settled_by(best, 0) < settled else 0
    front = max(best if not back or settled_by(0, back) < settled else 0, bool(trailing))
    is_short = prover.proves(prover.difference(loop.start, loop.stop) + 4 * max(front, back))
    return Margins(front, back, trailing) if (front or back) and not is_short else None


def _lag(carried: Value, loop: flow.For, prover: Prover) -> int | None:
    """For a subscript that follows the index, as `j` does if the body ends with `j = i`."""
    if carried.type is not i64 or not any(isinstance(op, checks.WrapIndex | Access) for op in carried.users):
        return None
    gap = prover.difference(loop.index, loop.following[loop.carried.index(carried)])
    return None if gap.terms or abs(gap.constant) > MAX_EXTENT else gap.constant + 1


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
    def __init__(self, source: FunctionDefinition, context: PassContext, margins: dict[flow.For, Margins]) -> None:
        super().__init__(source, context)
        self.margins = margins

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.For) or op not in self.margins:
            return super().copy_structure(op)
        front, back, trailing = self.margins[op]
        self.context.fired("peel", op, "trailing-index" if trailing else "boundary-tests")
        start, stop, *carried = self.mapped(op.operands)
        if _shares_ends(op):
            self._with_shared_ends(op, start, stop, front, back)
            return ()

        def iteration(lags: dict[Value, int], index: Value, values: Sequence[Value]) -> Sequence[Value]:
            values = [self.sub(index, lags[old]) if old in lags else new for old, new in zip(op.carried, values)]
            return self.inline(op.body, [index, *values])

        first, last = self.add(start, front), self.sub(stop, back)
        pieces = (front, start, self.minimum(first, stop)), (True, first, last), (back, self.maximum(first, last), stop)
        for (is_wanted, begin, end), lags in zip(pieces, ({}, trailing, trailing)):
            self.location, body = op.location, partial(iteration, lags)
            carried = self.repeat_while(begin, end, carried, body, free=op.independent) if is_wanted else carried
        return carried

    def _with_shared_ends(self, loop: flow.For, start: Value, stop: Value, front: int, back: int) -> None:
        def iteration(index: Value, _: Sequence[Value]) -> Sequence[Value]:
            return self.inline(loop.body, [index])

        def at_an_end(number: Value, _: Sequence[Value]) -> Sequence[Value]:
            leap = self.select(self.compare("lt", number, front), 0, between)
            return iteration(self.apply(ints.Add, self.add(start, number), leap), ())

        count = self.sub(stop, start)
        between = self.maximum(self.sub(count, front + back), 0)
        self.repeat_while(self.add(start, front), self.sub(stop, back), (), iteration, free=True)
        self.location = loop.location
        self.repeat_while(0, self.minimum(count, front + back), (), at_an_end, free=True)
