"""Choose, for each counted loop, whether threads and vector lanes run it, and rewrite it so.

The outermost loop that is free goes to threads. Of the loops in a nest, the one that gains most is vectorized.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from burnish.dialects import arrays, checks, floats, flow
from burnish.dialects.core import PureCall
from burnish.ir import FunctionDefinition, Location, Op, Value
from burnish.loops.cycles import gain_inside, is_latency_bound
from burnish.loops.lane_costs import SHORT, choose_lanes
from burnish.loops.plans import Plan
from burnish.loops.reductions import accumulate
from burnish.loops.splitting import threaded
from burnish.loops.threads import mapped_form
from burnish.loops.vector_loops import run_in_vectors
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.rebuilder import LoopBody, Rebuilder
from burnish.trace import Obstacle

if TYPE_CHECKING:
    from burnish.loops.packing import Packed, Packing

# Gives the IR of an elementary function for floats of some width, and the functions that it calls.
MathLibrary = Callable[[str, int], tuple[FunctionDefinition, Sequence[FunctionDefinition]]]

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
        self.copies: dict[Packing, Packed] = {}
        self.in_thread = False
        self.in_remainder = False
        self.sequential_depth = 0
        self.call_site: Location | None = None

    def elementary(self, op: floats.Elementary, called: bool = False) -> FunctionDefinition:
        function, callees = self.library(op.function, op.result.type.scalar.bits)
        for each in (*callees, function) if called else callees:
            if each.name not in self.context.module.functions:
                self.context.module.add(each.clone())
        return function

    def remake(self, op: Op, operands: list[Value]) -> Sequence[Value]:
        if isinstance(op, arrays.Accumulate):
            return (accumulate(self, op, *operands),)
        if isinstance(op, floats.Elementary) and self.sequential_depth and not self.in_remainder:
            return self._inline_function(self.elementary(op), operands)  # A call would spill every live float.
        if isinstance(op, floats.Elementary):
            return self.insert(PureCall(self.elementary(op, True).name, operands, types=[op.result.type])).results
        return super().remake(op, operands)

    def _inline_function(self, function: FunctionDefinition, arguments: Sequence[Value]) -> Sequence[Value]:
        self.call_site = self.location
        results = self.inline(function.entry, arguments)
        self.location, self.call_site = self.call_site, None
        return results

    def copy(self, op: Op) -> None:
        self.location = self.call_site or self.location  # Library code takes the place of its call.
        super().copy(op)

    def copy_structure(self, op: Op) -> Sequence[Value]:
        if isinstance(op, flow.For):
            self.pack_for(op, self._chosen_inside(op), lambda form, _: self.index(mapped_form(self, form)))
        if isinstance(op, flow.For) and op.step == 1:
            start, stop, *initial = self.mapped(op.operands)
            if (results := threaded(self, op, start, stop, initial)) is not None:
                return results
            return self.on_one_thread(op, start, stop, initial)
        if isinstance(op, flow.If) and self.sequential_depth and _has_checked_arithmetic(op):
            from burnish.loops.branchless import is_short_arithmetic, without_branch

            if is_short_arithmetic(op):
                return without_branch(self, op)
        self.sequential_depth += isinstance(op, flow.Loop)
        results = super().copy_structure(op)
        self.sequential_depth -= isinstance(op, flow.Loop)
        return results

    def decline(self, keyword: str, loop: flow.For, obstacle: Obstacle) -> None:
        self.context.declined(keyword, loop, *obstacle)

    def _plan(self, loop: flow.For) -> Plan | Obstacle:
        if loop not in self.plans:
            # What stands under a condition may be left out of a sketch.
            may_sketch = not any(self._best(op) for op in loop.body if isinstance(op, flow.For))
            self.plans[loop] = choose_lanes(loop, self.accesses, self.context, may_sketch)
        return self.plans[loop]

    def _worth(self, loop: flow.For) -> float:
        """The gain that an outer loop needs to be chosen instead, or 0 if it cannot run in lanes."""
        if loop.step > 1 or isinstance(plan := self._plan(loop), Obstacle):
            return 0
        if plan.loop.independent:  # Settling a contest again and again is slow.
            return OUTER_ADVANTAGE * plan.gain / (1 + len(plan.contests))
        return plan.gain / OUTER_ADVANTAGE if plan.ordered or plan.contests else plan.gain * OUTER_ADVANTAGE

    def _best(self, owner: Op) -> float:
        """The most that a loop in an op is worth."""
        return max((self._worth(op) for op in owner.walk() if isinstance(op, flow.For)), default=0)

    def _chosen_inside(self, owner: Op) -> Iterator[Plan]:
        """The plans that will be run by loops inside an op."""
        own = self._chosen_for(owner)
        inner = (op for region in owner.regions for op in region.entry if op.regions)
        for op in inner if own is None or own.keeps_inner_plans else ():
            yield from filter(None, [self._chosen_for(op)])
            yield from self._chosen_inside(op)

    def _chosen_for(self, op: Op) -> Plan | None:
        return self.chosen_plan(op) if isinstance(op, flow.For) and op.step == 1 else None

    def pack_for(self, loop: Op, plans: Iterable[Plan], bound: Callable[[Affine, bool], Value]) -> None:
        """Make the copies that these plans want before a loop."""
        wanted: dict[Packing, list[tuple[int, Op]]] = {}
        for plan in plans:
            for load in (load for load, packing in plan.packed.items() if packing.before is loop):
                wanted.setdefault(plan.packed[load], []).append((0 if plan.masks_tail else plan.lanes, load))
        for packing, readers in wanted.items():
            from burnish.loops.packing import pack

            self.context.fired("pack", readers[0][1], "read-across-rows")
            self.copies[packing] = pack(self, packing, bound, min(fewest for fewest, _ in readers))

    def chosen_plan(self, loop: flow.For) -> Plan | None:
        if self.in_remainder or not (self.context.target.vector_bytes and self.context.enabled("vectorize")):
            return None
        plan = self._plan(loop)
        if isinstance(plan, Obstacle):
            is_innermost = not any(isinstance(op, flow.For) and op.step == 1 for op in loop.body.walk())
            if is_innermost and plan is not SHORT:  # Those are the ends that have been peeled off.
                self.decline("vectorize", loop, plan)
            return None
        return plan if plan.loop is not loop or plan.gain > self._gain_to_beat(loop) else None

    def _gain_to_beat(self, loop: flow.For) -> float:
        """That of the best inner loop, unless another beside it is left to run as scalars."""
        inner = [op for op in loop.body if isinstance(op, flow.For) and (op.step > 1 or self._plan(op) is not SHORT)]
        # The ends that have been peeled off count for nothing.
        gains = {op: max(self._worth(op), self._gain_to_beat(op)) for op in inner}
        if all(gains.values()) or not any(gains.values()):
            return max((gains[op] if op in gains else self._best(op) for op in loop.body if op.regions), default=0)
        return gain_inside(loop, self.context.target, gains)

    def on_one_thread(self, loop: flow.For, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value]:
        plan = self.chosen_plan(loop)
        self.location = loop.location
        if plan is None and (results := self._skewed(loop, start, stop, initial)) is not None:
            return results
        if plan is None:
            return self.repeat_while(start, stop, initial, self.as_scalars(loop, self.in_remainder))
        self.context.fired("vectorize", loop, "reduction" if plan.reductions else "lanes")
        if plan.skims:
            self.context.fired("skim", loop, "visit" if plan.visits else "pass-over")
        return run_in_vectors(self, plan, start, stop, initial)

    def _skewed(self, loop: flow.For, start: Value, stop: Value, initial: Sequence[Value]) -> Sequence[Value] | None:
        rows = [op for op in loop.body if isinstance(op, flow.For) and op.step == 1 and is_latency_bound(op)]
        if self.in_remainder or not self.context.enabled("skew") or all(map(self.chosen_plan, rows)):
            return None
        from burnish.loops.skewing import plan_wavefront, run_wavefront

        plan = plan_wavefront(loop, self.accesses)
        if isinstance(plan, Obstacle):
            self.decline("skew", loop, plan)
            return None
        self.context.fired("skew", loop, "wavefront")
        return run_wavefront(self, plan, start, stop, initial)

    def as_scalars(self, loop: flow.For, in_remainder: bool) -> LoopBody:
        def body(index: Value, carried: list[Value]) -> Sequence[Value]:
            outer, self.in_remainder = self.in_remainder, in_remainder
            self.sequential_depth += 1
            following = self.inline(loop.body, [index, *carried])
            self.sequential_depth -= 1
            self.in_remainder = outer
            return following

        return body


def _has_checked_arithmetic(branch: flow.If) -> bool:
    return any(isinstance(op, checks.CheckedArithmetic) for region in branch.regions for op in region.entry)
