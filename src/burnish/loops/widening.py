"""Rewrite the body of a loop so that one run of it does several iterations, one in each lane.

A value that all lanes share stays a scalar. Where lanes disagree about a branch, both arms run under a mask and the
results are blended. An inner loop that lanes leave at different times runs until the last has left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial

from burnish.dialects import arrays, buffers, checks, floats, flow, ints
from burnish.dialects.buffers import Access
from burnish.dialects.core import PureCall, Select
from burnish.ir import Block, Op, Value, VectorType, i1, i64
from burnish.ir.interfaces import Checks, Pure
from burnish.loops.lane_memory import LaneMemory
from burnish.loops.lane_values import is_vector
from burnish.loops.overflow import from_the_end, is_outside, wrapped
from burnish.loops.plans import varying_values
from burnish.loops.reductions import accumulate
from burnish.passes.simplifier import Kind

ALWAYS_RUN = 24  # An arm that costs no more than this is run without first asking whether any lane wants it.
MOST_STEPS = 2**24  # Of a `limited` loop.

Arm = Callable[[], Sequence[Value]]

_WRAPPING: dict[type[Op], type[Op]] = {
    checks.CheckedAdd: ints.Add,
    checks.CheckedSub: ints.Sub,
    checks.CheckedMul: ints.Mul,
    ints.ExactMul: ints.Mul,
}


def is_rare(arm: Block) -> bool:
    """What is called out of line is seldom needed."""
    return any(isinstance(op, PureCall) for op in arm)


class Widener(LaneMemory):
    failed: list[Value]  # Whether a lane has failed in this iteration: truths, and masks of those that have.
    held: dict[Access, list[Value]]  # For each store that waits: its mask, its value and its place.
    rows: dict[Access, Value]

    def inline(self, block: Block, arguments: Sequence[Value], models: Sequence[Value] | None = None) -> list[Value]:
        """Gives what the terminator hands on: each as a vector if the value in its place in `models` varies."""
        build = self.build
        build.bind(block.arguments, arguments)

        def rest(op: Op | None) -> list[Value]:
            while op and op is not block.last:
                self.copy(op)
                if op in self.plan.barriers and op.next is not block.last:
                    return self._unless_failed(partial(rest, op.next))
                op = op.next
            return self.like(models or block.terminator.operands, build.mapped(block.terminator.operands))

        return rest(block.first)

    def copy(self, op: Op) -> None:
        build, plan = self.build, self.plan
        if isinstance(op, checks.Point):  # No check fails in a vector loop: the scalar loop takes over.
            return
        if self.varying is plan.varying:  # Library code keeps the place of its call.
            build.location = op.location
        operands = build.mapped(op.operands)
        results: Sequence[Value]
        for earlier in plan.conflicts.get(op, ()):  # type: ignore[call-overload]
            self._fail(self.conflict(earlier, op))  # type: ignore[arg-type]
        if isinstance(op, flow.If):
            results = self._branch(op, operands[0])
        elif isinstance(op, flow.Loop):
            results = self._loop(op, operands)
        elif isinstance(op, Checks):
            results = self._check(op, operands)
        elif isinstance(op, buffers.Alloc):
            results = [self.allocate(op)]
        elif isinstance(op, Access) and op.buffer in plan.private:
            results = self.access_own(op)
        elif not any(map(is_vector, operands)):
            results = build.remake(op, operands)
        elif isinstance(op, Access):
            results = [self.load(op)] if op.results else self._store(op, self.wide(operands[1]))
        elif isinstance(op, floats.Elementary):
            callee, inner = build.elementary(op).entry, copy(self)
            inner.varying = varying_values(
                callee, [old for old, new in zip(callee.arguments, operands) if is_vector(new)]
            )
            inner.held = {}
            results = inner.inline(callee, operands)
        elif isinstance(op, PureCall):
            results = self._each_lane(op, operands)
        else:
            operands = [self.wide(operand) for operand in operands]
            if isinstance(op, arrays.Accumulate):
                results = [self._accumulate(op, *operands)]
            elif op in plan.narrow:
                from burnish.loops.narrowing import in_narrow_lanes

                results = [in_narrow_lanes(build, op, operands, plan.narrow[op])]
            else:
                results = [build.make(op.create(operands, [VectorType(op.result.type, self.lanes)], op.attrs))]
        build.bind(op.results, self.like(op.results, results))
        if results and op.results[0] in plan.inputs:
            firsts = [self.at_lane(form, 0) for form in plan.inputs[op.result]]
            is_index = isinstance(op, checks.WrapIndex)
            self.firsts[op.result] = firsts[0] if is_index else build.apply(_WRAPPING.get(type(op), type(op)), *firsts)

    def _accumulate(self, op: arrays.Accumulate, total: Value, item: Value) -> Value:
        """With masks, an item that is only sometimes added takes one instruction."""
        build, choice = self.build, item.op
        if (
            op.kind == "sum"
            and isinstance(choice, Select)
            and choice.if_false.constant == 0
            and build.context.target.masks
        ):
            return build.select(choice.condition, accumulate(build, op, total, choice.if_true), total)
        return accumulate(build, op, total, item)

    def _store(self, op: Access, value: Value) -> Sequence[Value]:
        if op in self.plan.held:
            self.held[op] = [self.all_lanes(), value, *self.place(op)]
        else:
            self.store(op, value, self.place(op), self.rows)
        return ()

    # Failures.

    def _fail(self, bad: Value) -> None:
        self.failed = [*self.failed, bad] if bad.constant != 0 else self.failed

    def _any_failed(self) -> Value:
        masks = self.build.either(*filter(is_vector, self.failed))
        self.failed = [self.build.either(self.any_lane(masks), *(each for each in self.failed if not is_vector(each)))]
        return self.failed[0]

    def _settled(self) -> Value:
        """`failed`, in the one type that it has wherever paths meet."""
        return self.wide(self.build.either(*map(self.wide, self.failed))) if self.plan.visits else self._any_failed()

    def _unless_failed(self, rest: Arm) -> list[Value]:
        made: list[Value] = []

        def go_on() -> Sequence[Value]:
            made.extend(rest())
            return made

        return self._either(
            self.build.negate(self._any_failed()), go_on, lambda: self.zeros(made or self._unreached(rest))
        )

    def _unreached(self, arm: Arm) -> Sequence[Value]:
        """What an arm would give, for the types alone."""
        before = self.failed, dict(self.held)
        with self.build.inside(Block(), Kind.BRANCH) as block:
            made = arm()
        for op in reversed(block):
            op.erase()
        self.failed, self.held = before
        return made

    def _check(self, op: Checks, operands: list[Value]) -> list[Value]:
        build, results = self.build, []
        if isinstance(op, checks.Check):
            bad = build.negate(operands[0])
        else:
            a, b = map(self.wide, operands) if op.result in self.varying else operands
            if isinstance(op, checks.CheckedArithmetic):
                result, bad = wrapped(build, op, a, b)
            elif op.result in self.plan.steps and self.mask is self.tail:
                first = self.at_lane(self.plan.inputs[op.result][0], 0)
                last = build.apply(ints.Add, first, build.mul(self.last_lane(), self.plan.steps[op.result]))
                result, bad = a, build.either(*(is_outside(build, end, operands[1]) for end in (first, last)))
            else:
                result = a if op.result in self.plan.steps else from_the_end(build, a, b)
                bad = is_outside(build, result, b)
                if op in self.plan.clamped:
                    result = build.apply(
                        ints.UnsignedMin, result, self.like([op.result], [build.sub(operands[1], 1)])[0]
                    )
            results = [result]
        self._fail(self.within_mask(bad))
        return results

    # Control flow.

    def _either(self, condition: Value, if_true: Arm, if_false: Arm) -> list[Value]:
        """A real branch, across which the failures and the waiting stores are kept."""
        before, held = self.failed, self.held

        def afresh(arm: Arm) -> list[Value]:
            self.failed, self.held = [], dict(held)
            results = arm()
            return [self._settled(), *(value for op in held for value in self.held[op]), *results]

        joined = iter(self.build.choose(condition, lambda: afresh(if_true), lambda: afresh(if_false)))
        self.failed = before
        self._fail(next(joined))
        self.held = {op: [next(joined) for _ in values] for op, values in held.items()}
        return list(joined)

    def _arm(self, block: Block, owner: Op) -> list[Value]:
        return self.inline(block, (), owner.results)

    def _branch(self, op: flow.If, condition: Value) -> list[Value]:
        build, outer = self.build, self.mask
        if not is_vector(condition):
            return self._either(condition, lambda: self._arm(op.if_true, op), lambda: self._arm(op.if_false, op))
        if is_rare(op.if_true) != is_rare(op.if_false) and not any(
            isinstance(each, buffers.Store) for each in op.walk()
        ):
            return self._with_rare_arm(op, condition)
        skipped = [build.undefined(VectorType(result.type, self.lanes)) for result in op.results]
        arms = []
        for block, taken in ((op.if_true, condition), (op.if_false, build.negate(condition))):
            self.mask = outer
            self.mask = self.within_mask(taken)
            if self._always_run(block):
                arms.append(self._arm(block, op))
            elif _only_fails(block):
                self._fail(self.mask)
                arms.append(skipped)
            else:
                arms.append(self._either(self.any_lane(self.mask), partial(self._arm, block, op), skipped.copy))
        self.mask = outer
        return [build.select(condition, a, b) for a, b in zip(*arms)]

    def _with_rare_arm(self, op: flow.If, condition: Value) -> list[Value]:
        """Nothing is blended unless some lane takes the rare arm."""
        build, outer = self.build, self.mask
        rare, usual = (op.if_true, op.if_false) if is_rare(op.if_true) else (op.if_false, op.if_true)
        taken = condition if rare is op.if_true else build.negate(condition)
        others = self.within_mask(build.negate(taken))
        rare_lanes, self.mask = self.within_mask(taken), others
        if any(isinstance(each, flow.Loop | Access) for each in usual.walk()):
            undefined = [build.undefined(VectorType(result.type, self.lanes)) for result in op.results]
            found = self._either(self.any_lane(others), partial(self._arm, usual, op), undefined.copy)
        else:
            found = self._arm(usual, op)

        def patched() -> list[Value]:
            return [build.select(taken, new, old) for new, old in zip(self._arm(rare, op), found)]

        self.mask = rare_lanes
        results = self._either(self.any_lane(rare_lanes), patched, found.copy)
        self.mask = outer
        return results

    def _always_run(self, block: Block) -> bool:
        """A load or a loop may rely on the condition to be in range or to end, so it needs some lane that is there."""
        plan, cost = self.plan, 0
        for op in block.walk():
            if isinstance(op, Access) and op not in plan.in_range:
                if op not in plan.contiguous or op not in plan.unsafe or op in plan.hopes:
                    return False
            elif isinstance(op, PureCall | flow.Loop):
                return False
            cost += op.cost if isinstance(op, Pure) else 1
        return cost <= ALWAYS_RUN and not _only_fails(block)

    def _loop(self, op: flow.Loop, operands: list[Value]) -> list[Value]:
        build, plan, outer = self.build, self.plan, self.mask
        count, counted = len(op.results), isinstance(op, flow.For)
        # Even a way out that all lanes agree on is not for those that have yet to join.
        diverges = op.go_on in self.varying or (op in plan.uneven and op.may_leave_early)
        initial = [
            *self.like(op.carried, operands[len(operands) - count :]),
            self._settled(),
            *([build.constant(MOST_STEPS)] if op in plan.limited else []),
            *[self.all_lanes()] * diverges,
        ]
        bounds = self._bounds(op, operands) if counted else []
        build.pack_for(op, [plan], lambda form, is_greatest: self.at_lane(form, self.last_lane() if is_greatest else 0))
        has_checks, before = any(isinstance(each, Checks) or each in plan.limited for each in op.walk()), self.failed
        stops = op in plan.barriers or (plan.may_fail and not counted)  # With a failed lane it might never end.
        failed_before = self.any_lane(initial[count])
        self.stores_made += 1
        with build.inside(Block([i64] * counted + [value.type for value in initial]), Kind.LOOP) as body:
            if counted:
                build.counts(body.arguments[0], *bounds)
            carried = body.arguments[counted : counted + count]
            self.failed = [] if stops else [body.arguments[counted + count]]
            active = self.mask = body.arguments[-1] if diverges else outer
            index = (
                self._shifted_index(op, operands[0], body.arguments[0])
                if op in plan.shifted
                else body.arguments[:counted]
            )
            run = partial(self.inline, op.body, [*index, *carried], [op.go_on, *op.carried])
            if op in plan.uneven:
                start, stop, here = map(self.wide, (*operands[:2], *index))
                tests = [build.compare("le", start, here), build.compare("lt", here, stop)]
                self.mask = self.within_mask(
                    build.both(*(test for test, bound in zip(tests, operands) if is_vector(bound)))
                )
                unchanged = self.like([op.go_on, *op.carried], [build.constant(1, i1), *carried])
                go_on, *following = self._either(self.any_lane(self.mask), run, unchanged.copy)
                go_on = build.either(self.wide(go_on), build.negate(self.mask)) if diverges else go_on
            else:
                go_on, *following = run()
            if self.mask and (diverges or op in plan.uneven):
                # A lane that has left for good may go on computing what nothing will read.
                wanted = [bool(result.users) or op in plan.uneven for result in op.results]
                following = [
                    self.blend(self.mask, new, old) if kept else new
                    for new, old, kept in zip(following, carried, wanted)
                ]
            steps_left = []
            if op in plan.limited:
                steps_left = [build.apply(ints.Sub, body.arguments[count + 1], build.constant(1))]
                self._fail(build.compare("eq", steps_left[0], 0))
            following += [self._settled(), *steps_left]
            if diverges and active:
                following.append(build.both(active, go_on))
                go_on = self.any_lane(following[-1])
            if stops:
                go_on = build.both(go_on, build.negate(build.either(failed_before, self.any_lane(following[count]))))
            build.insert(flow.Continue(go_on, following))
        self.mask = outer
        self.stores_made += 1
        results = build.insert(
            op.create([*bounds, *initial], [value.type for value in initial], op.attrs), body
        ).results
        self.failed = [*before, results[count]] if has_checks else before
        return results[:count]

    def _bounds(self, op: Op, operands: list[Value]) -> list[Value]:
        build = self.build
        if op in self.plan.shifted:
            return [build.constant(0), self.at_lane(self.plan.shifted[op], 0)]
        if op not in self.plan.uneven:
            return operands[:2]
        starts, stops = ([self.lane(bound, 0), self.lane(bound, self.lanes - 1)] for bound in operands[:2])
        return [build.minimum(*starts), build.maximum(*stops)]

    def _shifted_index(self, op: flow.Loop, start: Value, counter: Value) -> list[Value]:
        build, index = self.build, op.body.arguments[0]
        if index in self.plan.inputs:
            self.firsts[index] = build.apply(ints.Add, self.at_lane(self.plan.inputs[index][0], 0), counter)
        return [build.apply(ints.Add, self.wide(start), self.wide(counter))]

    def _each_lane(self, op: PureCall, operands: list[Value]) -> list[Value]:
        """Call a scalar function for each lane that is there. Going through memory keeps this rare path small."""
        build = self.build
        spilled = [self.spill(value) for value in (self.all_lanes(), *map(self.wide, operands))]
        outputs = [self.scratch(result.type) for result in op.results]

        def call(lane: Value) -> Sequence[Value]:
            results = build.remake(op, [build.load(buffer, [lane]) for buffer in spilled[1:]])
            for buffer, result in zip(outputs, results):
                build.store(result, buffer, [lane])
            return ()

        build.repeat(
            0, self.lanes, (), lambda lane, _: build.choose(build.load(spilled[0], [lane]), lambda: call(lane), tuple)
        )
        zero = build.constant(0)
        return [
            build.insert(buffers.Load(buffer, 0, 0, 1, [zero], type=VectorType(result.type, self.lanes))).result
            for buffer, result in zip(outputs, op.results)
        ]


def _only_fails(arm: Block) -> bool:
    """Whether an arm is sure to raise, and gives nothing that later code could rely on."""
    fails = any(isinstance(op, checks.Check) and op.ok.constant == 0 for op in arm)
    return fails and not arm.terminator.operands
