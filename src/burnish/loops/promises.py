"""Act on `prange`: keep its promise where that is credible, and cut a loop with reductions into parts.

Expects the user's loops as the specializer left them, so an independent loop that carries values is a `prange`.
Leaves each such loop either not independent, or inside a loop over parts that carries nothing. The parts follow from
the number of iterations alone, so no result depends on the number of threads.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from burnish.dialects import arrays, buffers, checks, flow, ints
from burnish.ir import FunctionDefinition, Op, Value
from burnish.loops.lane_costs import choose_lanes
from burnish.loops.plans import Plan
from burnish.loops.totals import MOST_PARTS, Totals, free_totals, in_parts
from burnish.passes.accesses import Accesses
from burnish.passes.aliases import Aliases
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover
from burnish.passes.rebuilder import Rebuilder
from burnish.trace import Obstacle

MIN_PART = 4096  # Iterations, of a loop with none inside.


class _Reach(IntEnum):
    """What a subscript says about which iteration an item belongs to."""

    FIXED = 0  # It is the same in every iteration.
    SCATTERED = 1  # It is looked up or worked out, as the bin of a histogram is.
    OWN = 2


def use_promises(function: FunctionDefinition, context: PassContext) -> bool:
    loops = _promised(function)
    for loop in loops:
        if (
            _shares_items(loop)
            or _reads_another_iteration(loop, function)
            or _meets_by_overlap(loop, function, context)
        ):
            loop.attrs = (loop.step, False)
    if not any(loop.independent and loop.results for loop in loops):
        return False
    Rebuilder(function, context).rebuild()  # Short branches become the selects in which a maximum is recognised.
    cutter = _Cutter(function, context)
    for loop in _promised(function):
        if loop.results and (totals := free_totals(loop)):
            cutter.totals[loop] = totals
        elif loop.results:
            loop.attrs = (loop.step, False)
    cutter.rebuild()
    return True


def _promised(function: FunctionDefinition) -> list[flow.For]:
    return [op for op in function.walk() if isinstance(op, flow.For) and op.independent]


def _shares_items(loop: flow.For) -> bool:
    """Whether iterations plainly meet, as in `total += row` or `counts[bin] += 1`. Such a loop is run as written."""
    ops = loop.body.walk()
    read = {op.buffer for op in ops if isinstance(op, buffers.Load)}
    reach = {loop.index: _Reach.OWN}
    for op in ops:
        given = [reach.get(operand, _Reach.FIXED) for operand in op.operands]
        if isinstance(op, buffers.Store) and not loop.defines(op.buffer):
            found = max((reach.get(each, _Reach.FIXED) for each in op.subscripts), default=_Reach.FIXED)
            if found is _Reach.FIXED or (found is _Reach.SCATTERED and op.buffer in read):
                return True
        elif isinstance(op, flow.Loop | flow.If):
            reach |= dict.fromkeys((*op.results, *op.regions[0].entry.arguments), _Reach.SCATTERED)
            if isinstance(op, flow.For):  # A stretch is an iteration's own only if both of its ends move.
                reach[op.index] = _Reach.OWN if all(given[:2]) else _Reach.FIXED
        elif isinstance(op, ints.Add | ints.Sub | ints.Mul | checks.CheckedArithmetic | checks.WrapIndex):
            reach[op.result] = max(given)
        elif any(given):
            reach |= dict.fromkeys(op.results, _Reach.SCATTERED)
    return False


def _meets_by_overlap(loop: flow.For, function: FunctionDefinition, context: PassContext) -> bool:
    """Whether it writes an argument that overlaps one that it uses. The promise was made of separate arrays."""
    aliases = Aliases.of(function, context)
    if not aliases.overlapping:
        return False

    def reached(kind: type[buffers.Access]) -> set[int]:
        roots = {root for op in loop.body.walk() if isinstance(op, kind) for root in aliases.roots(op.buffer)}
        return {at for at, parameter in enumerate(function.parameters) if parameter in roots}

    written, used = reached(buffers.Store), reached(buffers.Access)
    return any(used.issuperset(pair) and not written.isdisjoint(pair) for pair in aliases.overlapping)


def _reads_another_iteration(loop: flow.For, function: FunctionDefinition) -> bool:
    """Whether it is a plain recurrence, such as `a[i] = a[i - 1] + 1` under no condition."""
    branches = [op for op in loop.body.walk() if isinstance(op, flow.If)]
    plain = [op for op in loop.body.walk() if isinstance(op, buffers.Access) and not any(map(op.is_inside, branches))]
    stores = [op for op in plain if isinstance(op, buffers.Store) and not loop.defines(op.buffer)]
    pairs = [(a, b) for a in stores for b in plain if a.buffer is b.buffer and a.subscripts != b.subscripts]
    prover = Prover.of(function) if pairs else None

    def keeps_step(atom: Value) -> bool:
        owner = atom.block and atom.block.parent_op
        return not loop.defines(atom) or bool(owner and not any(map(loop.defines, owner.operands)))

    for store, other in pairs if prover else ():
        assert prover
        forms = [(prover.affine(x), prover.difference(x, y)) for x, y in zip(store.subscripts, other.subscripts)]
        if any(gap.terms or not all(map(keeps_step, form.terms)) for form, gap in forms):
            continue
        steps = [(form.coefficient(loop.index), gap.constant) for form, gap in forms]
        distance = next((gap // step for step, gap in steps if step), 0)
        if distance and all(gap == distance * step for step, gap in steps):
            return True
    return False


class _Cutter(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext) -> None:
        super().__init__(source, context)
        self.totals: dict[Op, Totals] = {}
        self.in_part = False

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, flow.For) or not op.independent:
            return super().copy_structure(op)
        outer, self.in_part = self.in_part, True
        results = super().copy_structure(op) if outer or op not in self.totals else self._cut(op)
        self.in_part = outer
        return results

    def _grain(self, loop: flow.For) -> int:
        """Where only this loop can run in lanes, a part of less than a vector would cost as much as a whole one."""
        if not self.context.target.vector_bytes:
            return 1
        accesses = Accesses(self.source, self.context)
        own, *inner = (choose_lanes(op, accesses, self.context) for op in loop.walk() if isinstance(op, flow.For))
        return (
            own.lanes
            if isinstance(own, Plan) and all(isinstance(each, Obstacle) or each.gain < own.gain for each in inner)
            else 1
        )

    def _cut(self, loop: flow.For) -> Sequence[Value]:
        start, stop, *initial = self.mapped(loop.operands)
        count = self.maximum(self.sub(stop, start), 0)
        is_nest = any(isinstance(op, flow.Loop | arrays.Nest) for op in loop.body.walk())
        parts = self.maximum(
            self.minimum(
                self.ceildiv(count, self._grain(loop)) if is_nest else self.floordiv(count, MIN_PART), MOST_PARTS
            ),
            1,
        )

        def run(begin: Value, end: Value, starts: Sequence[Value]) -> Sequence[Value]:
            bounds = self.add(start, begin), self.add(start, end)
            return self.repeat_while(*bounds, starts, lambda at, sums: self.inline(loop.body, [at, *sums]), free=True)

        return in_parts(
            self, self.totals[loop], initial, count, parts, run, lambda part: self.repeat(0, parts, (), part, free=True)
        )
