"""Rewrite the body of a loop so that one run of it does several iterations, one in each lane.

A value that all lanes share stays a scalar. Where lanes disagree about a branch, both arms run under a mask and the
results are blended. An inner loop that lanes leave at different times runs until the last has left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from burnish.dialects import arrays, buffers, checks, floats, flow, ints, vectors
from burnish.dialects.buffers import DENSE, Access, BufferType
from burnish.dialects.core import PureCall
from burnish.ir import Block, Op, Type, Value, VectorType, i1, i64
from burnish.ir.interfaces import Checks, Pure
from burnish.loops.lanes import Plan, tests_floats, varying_values
from burnish.loops.overflow import wrapped
from burnish.loops.reductions import accumulate
from burnish.passes.affine import Affine
from burnish.passes.simplifier import Kind

if TYPE_CHECKING:
    from burnish.loops.schedule import Scheduler

ALWAYS_RUN = 24  # An arm that costs no more than this is run without first asking whether any lane wants it.


def is_rare(arm: Block) -> bool:
    """What is called out of line is seldom needed."""
    return any(isinstance(op, PureCall) for op in arm)


class Widener:
    def __init__(self, build: Scheduler, plan: Plan, varying: set[Value], mask: Value | None = None) -> None:
        self.build = build
        self.plan = plan
        self.lanes = plan.lanes
        self.varying = varying
        self.mask = mask  # The lanes that are really here, or None for all.
        self.failed = build.constant(0, i1)  # Whether some lane has failed a check in this iteration.
        self.first = build.constant(0)  # The index of the first lane.

    def wide(self, value: Value) -> Value:
        if isinstance(value.type, VectorType):
            return value
        return self.build.make(vectors.Splat(value, type=VectorType(value.type, self.lanes)))

    def like(self, models: Sequence[Value], values: Sequence[Value]) -> list[Value]:
        """Each value as a vector, if the old value in its place varies."""
        return [self.wide(value) if model in self.varying else value for model, value in zip(models, values)]

    def lane(self, vector: Value, lane: int) -> Value:
        return self.build.make(vectors.Extract(vector, lane)) if isinstance(vector.type, VectorType) else vector

    def any_lane(self, mask: Value) -> Value:
        return self.build.make(vectors.AnyLane(mask)) if isinstance(mask.type, VectorType) else mask

    def within_mask(self, condition: Value) -> Value:
        return self.build.both(self.mask, self.wide(condition)) if self.mask else condition

    def iteration(self, first: Value, carried: Sequence[Value]) -> Sequence[Value]:
        """Whether every lane passed its checks, and the carried values. If one failed, nothing has been stored.

        After the loop's own carried values comes, for each contest, the iteration at which each lane last won.
        """
        build, loop = self.build, self.plan.loop
        self.first = first
        steps = build.make(vectors.Pack([build.constant(lane) for lane in range(self.lanes)]))
        build.bind(loop.body.arguments, [build.apply(ints.Add, self.wide(first), steps), *carried])
        ops = list(loop.body)[:-1]
        last = max((at for at, op in enumerate(ops) if any(isinstance(each, Checks) for each in op.walk())), default=-1)
        held = self.plan.held
        ops = [op for op in ops[: last + 1] if op not in held] + held + ops[last + 1 :]
        last -= len(held)

        def rest(start: int) -> Sequence[Value]:
            for at in range(start, len(ops)):
                self.copy(ops[at])
                if at == last or (at < last and isinstance(ops[at], Checks) and not tests_floats(ops[at])):
                    failed, self.failed = self.failed, build.constant(0, i1)
                    return build.choose(failed, lambda: [build.constant(0, i1), *carried], partial(rest, at + 1))
            won_at = [
                build.select(build.mapping[contest.test.result], build.mapping[loop.index], when)
                for contest, when in zip(self.plan.contests, carried[len(loop.results) :])
            ]
            return [build.constant(1, i1), *self.like(loop.carried, build.mapped(loop.following)), *won_at]

        return rest(0)

    def inline(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        self.build.bind(block.arguments, arguments)
        for op in block:
            if op is not block.last:
                self.copy(op)
        return self.build.mapped(block.terminator.operands)

    def copy(self, op: Op) -> None:
        build = self.build
        if isinstance(op, checks.Point):  # No check fails in a vector loop: the scalar loop takes over.
            return
        if self.varying is self.plan.varying:  # Library code keeps the place of its call.
            build.location = op.location
        operands = build.mapped(op.operands)
        results: Sequence[Value]
        if isinstance(op, flow.If):
            results = self._branch(op, operands[0])
        elif isinstance(op, flow.Loop):
            results = self._loop(op, operands)
        elif isinstance(op, Checks):
            results = self._check(op, operands)
        elif op in self.plan.ordered:
            total = next(at for at, operand in enumerate(op.operands) if operand in self.plan.loop.carried)
            results = [operands[total]]
            for lane in range(self.lanes):
                pair = [results[0] if at == total else self.lane(operand, lane) for at, operand in enumerate(operands)]
                results = [build.apply(type(op), *pair)]
        elif not any(isinstance(operand.type, VectorType) for operand in operands):
            results = build.remake(op, operands)
        elif isinstance(op, Access):
            results = self._access(op, operands)
        elif isinstance(op, floats.Elementary):
            callee = build.elementary(op).entry
            seeds = [old for old, new in zip(callee.arguments, operands) if isinstance(new.type, VectorType)]
            inner = Widener(build, self.plan, varying_values(callee, seeds), self.mask)
            results = inner.inline(callee, operands)
        elif isinstance(op, PureCall):
            results = self._each_lane(op, operands)
        else:
            operands = [self.wide(operand) for operand in operands]
            if isinstance(op, arrays.Accumulate):
                results = [accumulate(build, op, *operands)]
            else:
                results = [build.make(op.create(operands, [VectorType(op.result.type, self.lanes)], op.attrs))]
        build.bind(op.results, self.like(op.results, results))

    # Control flow.

    def _arm(self, block: Block, owner: Op) -> list[Value]:
        return [*self.like(owner.results, self.inline(block, ())), self.failed]

    def _either(
        self, condition: Value, if_true: Callable[[], list[Value]], if_false: Callable[[], list[Value]]
    ) -> list[Value]:
        """A real branch, whose arms end their results with `failed`."""
        before = self.failed

        def afresh(arm: Callable[[], list[Value]]) -> list[Value]:
            self.failed = before
            return arm()

        *results, self.failed = self.build.choose(condition, lambda: afresh(if_true), lambda: afresh(if_false))
        return results

    def _branch(self, op: flow.If, condition: Value) -> list[Value]:
        build, outer = self.build, self.mask
        if not isinstance(condition.type, VectorType):
            return self._either(condition, lambda: self._arm(op.if_true, op), lambda: self._arm(op.if_false, op))
        if is_rare(op.if_true) != is_rare(op.if_false):
            return self._with_rare_arm(op, condition)
        types = [VectorType(result.type, self.lanes) for result in op.results]
        arms = []

        def skipped() -> list[Value]:
            return [*map(build.undefined, types), self.failed]

        for block, taken in ((op.if_true, condition), (op.if_false, build.negate(condition))):
            self.mask = outer
            self.mask = self.within_mask(taken)
            wanted = build.constant(1, i1) if self._always_run(block) else self.any_lane(self.mask)
            arms.append(self._either(wanted, partial(self._arm, block, op), skipped))
        self.mask = outer
        return [build.select(condition, a, b) for a, b in zip(*arms)]

    def _with_rare_arm(self, op: flow.If, condition: Value) -> list[Value]:
        """Nothing is blended unless some lane takes the rare arm."""
        build, outer = self.build, self.mask
        rare, usual = (op.if_true, op.if_false) if is_rare(op.if_true) else (op.if_false, op.if_true)
        taken = condition if rare is op.if_true else build.negate(condition)
        others = self.within_mask(build.negate(taken))
        rare_lanes, self.mask = self.within_mask(taken), others
        safe = not any(isinstance(each, flow.Loop | Access) for each in usual.walk())
        undefined = [build.undefined(VectorType(result.type, self.lanes)) for result in op.results]
        wanted = build.constant(1, i1) if safe else self.any_lane(others)
        found = self._either(wanted, partial(self._arm, usual, op), lambda: [*undefined, self.failed])

        def patched() -> list[Value]:
            *values, failed = self._arm(rare, op)
            return [*(build.select(taken, new, old) for new, old in zip(values, found)), failed]

        self.mask = rare_lanes
        results = self._either(self.any_lane(rare_lanes), patched, lambda: [*found, self.failed])
        self.mask = outer
        return results

    def _always_run(self, block: Block) -> bool:
        """A load or a loop may rely on the condition to be in range or to end, so it needs some lane that is there."""
        cost = 0
        for op in block.walk():
            if isinstance(op, PureCall | flow.Loop) or (isinstance(op, Access) and op not in self.plan.in_range):
                return False
            cost += op.cost if isinstance(op, Pure) else 1
        return cost <= ALWAYS_RUN

    def _loop(self, op: flow.Loop, operands: list[Value]) -> list[Value]:
        build, outer = self.build, self.mask
        diverges = op.go_on in self.varying
        count = len(op.results)
        initial = [*self.like(op.carried, operands[len(operands) - count :]), self.failed]
        if diverges:
            initial.append(outer or build.constant(1, VectorType(i1, self.lanes)))
        counted = isinstance(op, flow.For)
        with build.inside(Block([i64] * counted + [value.type for value in initial]), Kind.LOOP) as body:
            if counted:
                build.counts(body.arguments[0], *operands[:2])
            carried, self.failed = body.arguments[counted : counted + count], body.arguments[counted + count]
            self.mask = body.arguments[-1] if diverges else outer
            go_on, *following = self.inline(op.body, body.arguments[: counted + count])
            following = [*self.like(op.carried, following), self.failed]
            if diverges:
                active = body.arguments[-1]
                following[:count] = [build.select(active, new, old) for new, old in zip(following, carried)]
                following.append(build.both(active, go_on))
                go_on = self.any_lane(following[-1])
            if not counted and self.plan.may_fail:  # With a failed lane it might never end.
                go_on = build.both(go_on, build.negate(self.failed))
            build.insert(flow.Continue(go_on, following))
        self.mask = outer
        bounds = operands[: 2 * counted]
        results = build.insert(
            op.create([*bounds, *initial], [value.type for value in initial], op.attrs), body
        ).results
        self.failed = results[count]
        return results[:count]

    def _check(self, op: Checks, operands: list[Value]) -> list[Value]:
        build, results = self.build, []
        if isinstance(op, checks.Check):
            bad = build.negate(operands[0])
        else:
            a, b = map(self.wide, operands) if op.result in self.varying else operands
            if isinstance(op, checks.CheckedArithmetic):
                result, bad = wrapped(build, op, a, b)
            else:
                result = build.select(build.compare("lt", a, build.constant(0, a.type)), build.apply(ints.Add, a, b), a)
                bad = build.make(ints.UnsignedCompare("ge", result, b))
            results = [result]
        self.failed = build.either(self.failed, self.any_lane(self.within_mask(bad)))
        return results

    # Memory.

    def _at_lane(self, form: Affine, lane: int) -> Value:
        build, index = self.build, self.plan.loop.index
        total = Affine({}, form.constant + lane * form.coefficient(index))
        for atom, scale in form.terms.items():
            total = total.plus(build.affine(self.first if atom is index else build.mapping[atom]), scale)
        return build.index(total)

    def _access(self, op: Access, operands: list[Value]) -> list[Value]:
        build, plan, buffer = self.build, self.plan, operands[0]
        subscripts = operands[len(operands) - len(op.subscripts) :]
        if op in plan.unsafe:  # Some lane is really here, so the array has an item 0.
            zero = build.constant(0, VectorType(i64, self.lanes))
            subscripts = [
                build.select(self.mask, each, zero) if self.mask and each.type is zero.type else each
                for each in subscripts
            ]

        def place(lane: int) -> list[Value]:
            if op in plan.linear and op not in plan.unsafe:
                return [self._at_lane(form, lane) for form in plan.linear[op]]
            return [self.lane(subscript, lane) for subscript in subscripts]

        def load() -> Value:
            if op in plan.contiguous:
                kind = VectorType(op.accessed_type, self.lanes)
                return build.insert(buffers.Load(buffer, op.part, *plan.contiguous[op], place(0), type=kind)).result
            return build.make(vectors.Pack([build.load(buffer, place(lane), op.part) for lane in range(self.lanes)]))

        if isinstance(op, buffers.Load):
            return [load()]
        value = self.wide(operands[1])
        value = build.select(self.mask, value, load()) if self.mask else value
        if op in plan.contiguous:
            build.insert(buffers.Store(buffer, op.part, *plan.contiguous[op], value, place(0)))
        else:
            for lane in range(self.lanes):
                build.store(self.lane(value, lane), buffer, place(lane), op.part)
        return []

    def _each_lane(self, op: PureCall, operands: list[Value]) -> list[Value]:
        """Call a scalar function for each lane that is there. Going through memory keeps this rare path small."""
        build = self.build
        zero = build.constant(0)

        def scratch(type: Type) -> Value:
            return build.insert(
                buffers.Alloc([build.constant(self.lanes)], False, type=BufferType(type, 1, (0,), DENSE))
            ).result

        inputs = [self.mask or build.constant(1, VectorType(i1, self.lanes)), *map(self.wide, operands)]
        spilled, outputs = (
            [scratch(value.type.scalar) for value in inputs],
            [scratch(result.type) for result in op.results],
        )
        for buffer, value in zip(spilled, inputs):
            build.insert(buffers.Store(buffer, 0, 0, 1, value, [zero]))

        def call(lane: Value) -> Sequence[Value]:
            results = build.remake(op, [build.load(buffer, [lane]) for buffer in spilled[1:]])
            for buffer, result in zip(outputs, results):
                build.store(result, buffer, [lane])
            return ()

        build.repeat(
            0, self.lanes, (), lambda lane, _: build.choose(build.load(spilled[0], [lane]), lambda: call(lane), tuple)
        )
        return [
            build.insert(buffers.Load(buffer, 0, 0, 1, [zero], type=VectorType(result.type, self.lanes))).result
            for buffer, result in zip(outputs, op.results)
        ]
