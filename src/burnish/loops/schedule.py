"""Choose, for each counted loop, whether threads and vector lanes run it, and rewrite it so.

The outermost loop that is free goes to threads. Of the loops in a nest, the one that gains most is vectorized. The
loop as it was stays behind it, for the last few iterations and for any from the first that fails a check.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from burnish.dialects import arrays, buffers, casts, checks, floats, flow, ints, vectors
from burnish.dialects.buffers import BufferType
from burnish.dialects.core import PureCall
from burnish.ir import FunctionDefinition, Op, Value, VectorType, i1, i16, i64
from burnish.ir.interfaces import Pure
from burnish.loops.lane_costs import MAX_REMAINDER, SHORT, choose_lanes
from burnish.loops.lanes import Plan
from burnish.loops.overflow import is_cautious, wrapped
from burnish.loops.reductions import Reduction, accumulate, halves
from burnish.loops.splitting import threaded
from burnish.loops.widening import Widener
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import LoopBody, Rebuilder
from burnish.trace import Obstacle

# Gives the IR of an elementary function for floats of some width, and the functions that it calls.
MathLibrary = Callable[[str, int], tuple[FunctionDefinition, Sequence[FunctionDefinition]]]

MAX_SELECTED_COST = 8
MIN_BLENDED_LANES = 32
OUTER_ADVANTAGE = 1.2  # An outer loop walks memory in a worse order, so it has to gain this much more.


def schedule(function: FunctionDefinition, context: PassContext, library: MathLibrary) -> None:
    if any(isinstance(op, flow.For | arrays.Accumulate | floats.Elementary) for op in function.walk()):
        Scheduler(function, context, library).rebuild()


class Scheduler(Rebuilder):
    def __init__(self, source: FunctionDefinition, context: PassContext, library: MathLibrary) -> None:
        super().__init__(source, context)
        self.library = library
        self.accesses = Accesses(source, context)
        self.plans: dict[Op, Plan | Obstacle] = {}
        self.in_thread = False
        self.in_remainder = False
        self.sequential_depth = 0

    def elementary(self, op: floats.Elementary, called: bool = False) -> FunctionDefinition:
        function, callees = self.library(op.function, op.result.type.scalar.bits)
        for each in (*callees, function) if called else callees:
            if each.name not in self.context.module.functions:
                self.context.module.add(each.clone())
        return function

    def remake(self, op: Op, operands: list[Value]) -> Sequence[Value]:
        if isinstance(op, arrays.Accumulate):
            return (accumulate(self, op, *operands),)
        if isinstance(op, floats.Elementary):
            return self.insert(PureCall(self.elementary(op, True).name, operands, types=[op.result.type])).results
        return super().remake(op, operands)

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if isinstance(op, flow.For) and op.step == 1:
            start, stop, *initial = self.mapped(op.operands)
            if (results := threaded(self, op, start, stop, initial)) is not None:
                return results
            return self.on_one_thread(op, start, stop, initial)
        if isinstance(op, flow.If) and self.sequential_depth and _is_short_arithmetic(op):
            return self._without_branch(op)
        self.sequential_depth += isinstance(op, flow.Loop)
        results = super().copy_structure(op)
        self.sequential_depth -= isinstance(op, flow.Loop)
        return results

    def _without_branch(self, branch: flow.If) -> Sequence[Value]:
        """Run both arms and select. LLVM would do so itself, were it not for the overflow checks."""
        condition, arms = self.mapping[branch.condition_value], []
        for block, skipped in ((branch.if_true, self.negate(condition)), (branch.if_false, condition)):
            for op in list(block)[:-1]:
                self.location = op.location
                if isinstance(op, checks.CheckedArithmetic):
                    self.mapping[op.result], overflowed = wrapped(self, op, *self.mapped(op.operands))
                    self.check(self.either(self.negate(overflowed), skipped), checks.OVERFLOW, checks.TOO_WIDE)
                else:
                    self.copy(op)
            arms.append(self.mapped(block.terminator.operands))
        return [self.select(condition, a, b) for a, b in zip(*arms)]

    def decline(self, keyword: str, loop: flow.For, obstacle: Obstacle) -> None:
        self.context.declined(keyword, loop, *obstacle)

    def _plan(self, loop: flow.For) -> Plan | Obstacle:
        if loop not in self.plans:
            self.plans[loop] = choose_lanes(loop, self.accesses, self.context)
        return self.plans[loop]

    def chosen_plan(self, loop: flow.For) -> Plan | None:
        if self.in_remainder or not (self.context.target.vector_bytes and self.context.enabled("vectorize")):
            return None
        inner = [op for op in loop.body.walk() if isinstance(op, flow.For) and op.step == 1]
        plan = self._plan(loop)
        if isinstance(plan, Obstacle):
            if not inner and plan is not SHORT:  # Those are the ends that have been peeled off.
                self.decline("vectorize", loop, plan)
            return None
        # Settling a contest between lanes is slow, and an inner loop would do it again and again.
        rivals = [rival.gain / (1 + len(rival.contests)) for rival in map(self._plan, inner) if isinstance(rival, Plan)]
        return plan if plan.gain > OUTER_ADVANTAGE * max(rivals, default=0) else None

    def on_one_thread(self, loop: flow.For, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value]:
        outer = self.in_remainder
        if plan := self.chosen_plan(loop):
            self.context.fired("vectorize", loop, "reduction" if plan.reductions else "lanes")
            start, *initial = self._if_long_enough(plan, start, stop, initial)
            self.in_remainder = True
        self.sequential_depth += 1
        self.location = loop.location
        results = self.repeat_while(
            start, stop, initial, lambda index, carried: self.inline(loop.body, [index, *carried])
        )
        self.sequential_depth -= 1
        self.in_remainder = outer
        return results

    def _if_long_enough(self, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value]:
        """Settling a contest between lanes would take longer than all of a short loop."""

        def in_vectors() -> Sequence[Value]:
            rest, totals = self._vector_loop(plan, start, stop, initial)
            return rest, *totals

        if not plan.contests or not self.sequential_depth + self.in_thread:
            return in_vectors()
        return self.choose(self.compare("ge", self.sub(stop, start), plan.lanes), in_vectors, lambda: (start, *initial))

    def _vector_loop(
        self, plan: Plan, start: Value, stop: Value, initial: Sequence[Value]
    ) -> tuple[Value, list[Value]]:
        """Do whole vectors. Gives the index that is left to do next, and the carried values there."""
        lanes, carried = plan.lanes, plan.loop.carried
        count = self.maximum(self.sub(stop, start), 0)
        count = self.select(
            self.both(*(self.compare("eq", self.mapping[each], 1) for each in plan.stretches)), count, 0
        )
        end = self.add(start, self.apply(ints.And, count, self.constant(-lanes)))
        kinds = [plan.reductions.get(old) for old in carried]
        starts = [kind.start(self, VectorType(new.type, lanes)) if kind else new for kind, new in zip(kinds, initial)]
        starts = Widener(self, plan, plan.varying).like(carried, starts)
        never = [self.constant(checks.INT64[0], VectorType(i64, lanes))] * len(plan.contests)

        def iteration(index: Value, totals: list[Value]) -> Sequence[Value]:
            self.assume(self.difference(stop, index) - lanes)
            passed, *following = Widener(self, plan, plan.varying).iteration(index, totals[: len(starts) + len(never)])
            return [passed, *following, *([self.select(passed, end, index)] if plan.may_fail else [])]

        if plan.may_repeat:
            return self._with_overlap(start, end, self.add(start, count), lanes, iteration, [])
        if _can_blend_last_vector(plan):
            end, results = self._with_overlap(start, end, self.add(start, count), lanes, iteration, [*starts, *never])
        else:
            results = self.repeat_while(start, end, [*starts, *never, *[end] * plan.may_fail], iteration, lanes)
        totals = {
            old: kind.combine(self, before, self._across_lanes(result, kind)) if kind else result
            for old, kind, before, result in zip(carried, kinds, initial, results)
        }
        for contest, when in zip(plan.contests, results[len(carried) :]):
            totals |= contest.winner(self, {member: totals[member] for member in contest.members}, when)
        return results[-1] if plan.may_fail else end, list(totals.values())

    def _with_overlap(
        self, start: Value, end: Value, stop: Value, lanes: int, iteration: LoopBody, totals: Sequence[Value]
    ) -> tuple[Value, list[Value]]:
        """Go through the one vector loop again for a last vector that ends at `stop`. Gives the index left to do.

        A lane that has then seen an item for the second time goes back to the totals that it had.
        """
        long_enough = self.compare("gt", end, start)

        def sweep(number: Value, before: Sequence[Value]) -> Sequence[Value]:
            again = self.compare("gt", number, 0)
            bounds = self.select(again, self.sub(stop, lanes), start), self.select(again, stop, end)
            after = self.repeat_while(*bounds, before, iteration, lanes)
            if not after:
                return ()
            repeated = self.cast(casts.Truncate, self.select(again, self.sub(end, bounds[0]), 0), i16)
            numbers = self.make(vectors.Pack([self.constant(lane, i16) for lane in range(lanes)]))
            fresh = self.compare("ge", numbers, self.make(vectors.Splat(repeated, type=numbers.type)))
            return [self.select(fresh, new, old) for new, old in zip(after, before)]

        twice = self.both(long_enough, self.compare("gt", self.sub(stop, end), MAX_REMAINDER if totals else 0))
        return self.select(twice, stop, end), self.repeat(0, self.select(twice, 2, 1), totals, sweep)

    def _across_lanes(self, vector: Value, kind: Reduction) -> Value:
        if vector.type.scalar is i1 and kind.kind in ("or", "and"):
            flip = self.negate if kind.kind == "and" else lambda mask: mask
            return flip(self.make(vectors.AnyLane(flip(vector))))
        if kind.kind == "checked":
            lanes = [self.make(vectors.Extract(vector, lane)) for lane in range(vectors.lanes_of(vector))]
            return reduce(partial(kind.combine, self), lanes)
        while vectors.lanes_of(vector) > 1:
            vector = kind.combine(self, *halves(self, vector))
        return vector


def _can_blend_last_vector(plan: Plan) -> bool:
    """Whether the loop only adds to totals that each lane keeps, in so many lanes that a scalar end would be slow."""
    stores = any(isinstance(op, buffers.Store) for op in plan.loop.body.walk())
    return plan.lanes >= MIN_BLENDED_LANES and not (stores or plan.may_fail or plan.ordered)


def _is_short_arithmetic(branch: flow.If) -> bool:
    ops = [op for region in branch.regions for op in region.entry if op is not region.entry.last]
    checked = [op for op in ops if isinstance(op, checks.CheckedArithmetic) and not is_cautious(op)]
    if not checked or any(isinstance(result.type, BufferType) for result in branch.results):
        return False
    return sum(op.cost if isinstance(op, Pure) else 2 if op in checked else 100 for op in ops) <= MAX_SELECTED_COST
