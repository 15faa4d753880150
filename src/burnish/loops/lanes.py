"""Decide whether a loop can run in vector lanes, and what each of its accesses, checks and carried values needs."""

from __future__ import annotations

from functools import cached_property

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.buffers import Access, BufferType
from burnish.dialects.core import PureCall, Select
from burnish.ir import Block, Op, Value, i64
from burnish.ir.interfaces import Checks, Pure
from burnish.loops import obstacles
from burnish.loops.carried import sort_carried
from burnish.loops.dependence import meeting_accesses, memory_dependence
from burnish.loops.overflow import is_cautious
from burnish.loops.plans import Plan, varying_values
from burnish.loops.strides import Strides, is_tame
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext
from burnish.trace import Obstacle, Reason

IN_LANES = (Pure, Checks, Access, PureCall, flow.If, flow.Loop, flow.Yield, flow.Continue)


def plan_lanes(plan: Plan, accesses: Accesses, context: PassContext) -> Obstacle | None:
    loop = plan.loop
    bound, ops = sort_carried(plan, context.fastmath), loop.body.walk()
    if loop.may_leave_early:
        return obstacles.early_exit(loop)
    for op in ops:
        if isinstance(op, buffers.Alloc) and _is_private(op, plan):
            plan.private[op.result] = op
        elif not isinstance(op, IN_LANES):
            return obstacles.not_arithmetic(op)
    for carried in bound:
        return obstacles.carried_value(plan.source, plan.source.carried[loop.carried.index(carried)])
    planner = _Planner(plan, accesses, context)
    plan.steps[loop.index] = 1
    seeds = [value for value, following in zip(loop.carried, loop.following) if value is not following]
    seeds += [result for buffer in plan.private for user in buffer.users for result in user.results]
    plan.varying = varying_values(loop.body, [loop.index, *seeds], (), planner.is_shifted)
    planner.strides.find_clamped(ops)
    obstacle = (
        memory_dependence(loop, accesses, True, planner.strides.tests_conflict)
        or planner.examine(loop.body, False)
        or planner.order_checks(ops)
    )
    if obstacle:
        return obstacle
    for value in plan.previous:
        following = loop.following[value.index - 1]
        if following.type is i64 and following in plan.varying and (form := planner.strides.linear_already(following)):
            plan.inputs[value] = [form]
    planner.strides.gather_rows(planner.masked)
    planner.find_contested()
    stores = [op for op in ops if isinstance(op, buffers.Store)]
    plan.may_repeat = not (
        loop.results or plan.may_fail or plan.private or any(planner.readers(store, ops) for store in stores)
    )
    return None


def _is_private(alloc: buffers.Alloc, plan: Plan) -> bool:
    loop, owner = plan.loop, alloc.parent_op
    while owner is not loop and isinstance(owner, flow.For):
        owner = owner.parent_op
    if loop is not plan.source or owner is not loop or any(map(loop.defines, alloc.operands)):
        return False
    return all(isinstance(user, Access | checks.Point) for user in alloc.result.users)


class _Planner:
    def __init__(self, plan: Plan, accesses: Accesses, context: PassContext) -> None:
        self.plan = plan
        self.accesses = accesses
        self.prover = accesses.prover
        self.target = context.target
        self.strides = Strides(plan, accesses, context)
        self.masked: set[Access] = set()

    def is_shifted(self, inner: flow.For) -> bool:
        """For an inner loop with a bound that varies: whether it runs as many times in every lane."""
        count = self.prover.difference(inner.stop, inner.start)
        if not any(map(self.plan.loop.defines, count.terms)) and is_tame(self.prover, count):
            self.plan.shifted[inner] = count
        else:
            self.plan.uneven.add(inner)
        return inner in self.plan.shifted

    def examine(self, block: Block, masked: bool, guarded: bool = False) -> Obstacle | None:
        """`masked` if some lanes may be switched off here, and `guarded` if that may be what keeps them in range."""
        plan, varying = self.plan, self.plan.varying
        for op in block:
            obstacle = None
            for value in varying.intersection(op.results):
                if isinstance(value.type, BufferType):
                    return Obstacle("moving-view", Reason("{0} is another view in each iteration, {0.line}", op))
                if value.type.scalar.bits > 64:
                    return Obstacle("wide-value", Reason("{0} needs 128-bit ints, which no lane holds, {0.line}", op))
            if op in plan.uneven and not (self.target.masks and all(map(self.strides.is_monotonic, op.operands[:2]))):
                return Obstacle("uneven-loop", Reason("{0} on {0.line} has other bounds in each iteration", op))
            if isinstance(op, Access):
                self.masked.update([op] * masked)
                obstacle = self.strides.examine(op, masked, guarded)
            elif isinstance(op, flow.If | flow.Loop):
                condition = op.condition_value if isinstance(op, flow.If) else op.go_on
                diverges = condition in varying or op in plan.uneven
                bounds = diverges and (isinstance(op, flow.Loop) or _bounds_indices(condition))
                found = (self.examine(region.entry, masked or diverges, guarded or bounds) for region in op.regions)
                obstacle = next(filter(None, found), None)
            elif isinstance(op, Checks) and not isinstance(op, checks.Point) and not _tests_floats(op):
                guarded = guarded or masked
                if not self._is_safe_anyway or (block is plan.loop.body and self._has_inner_loop):
                    self._add_barrier(op)
            if obstacle:
                return obstacle
        return None

    def find_contested(self) -> None:
        """A `prange` promises that stores are apart where they are made, and says nothing of where they are not."""
        plan = self.plan
        stores = {op for op in self.masked if not op.results and op.buffer not in plan.private}
        if self.target.masks:
            stores = set(filter(plan.is_piecemeal, stores))
        owner: Op | None = plan.loop if stores else None
        seen = set()  # The loops over a loop's parts or tiles have its location, and promise nothing more.
        while owner:
            if isinstance(owner, flow.For) and owner.independent and owner.location not in seen:
                if plan.loop is not plan.source:  # A sketch is not among the ops of the loops around it.
                    plan.contested = stores
                    return
                for a, b in meeting_accesses(owner, self.accesses, rivals_of=stores):
                    if not (a is b and owner is plan.loop and a in plan.contiguous):
                        plan.contested |= stores & {a, b}
                seen.add(owner.location)
            owner = owner.parent_op

    def _add_barrier(self, check: Op) -> None:
        op: Op | None = check
        while op and op is not self.plan.loop:
            self.plan.barriers.add(op)
            op = op.parent_op

    @cached_property
    def _is_safe_anyway(self) -> bool:
        """Whether no memory outside an array can be touched, even after a check has failed."""
        return all(self.strides.proved_in_range(op) for op in self.plan.loop.body.walk() if isinstance(op, Access))

    @cached_property
    def _has_inner_loop(self) -> bool:
        return not self.plan.loop.is_innermost

    def order_checks(self, ops: list[Op]) -> Obstacle | None:
        """When a lane fails, the scalar loop starts the whole vector again. So nothing may have been stored by then."""
        plan, body = self.plan, self.plan.loop.body
        failing: list[Op] = [op for op in ops if isinstance(op, Checks) or op in plan.conflicts]
        failing += [op for op in ops if any(plan.loop.following[value.index - 1].op is op for value in plan.scans)]
        if not failing:
            return None
        plan.may_fail = True
        self._limit_waiting(ops)
        plan.resumes |= bool(plan.conflicts or plan.scans) or any(
            isinstance(op, checks.WrapIndex) and op.result in plan.steps for op in failing
        )
        top = max(map(self._top, failing), key=plan.order.index)
        plan.last_check, end = top, ops.index(top) + len(top.walk())
        for at, store in enumerate(ops[:end]):
            if not isinstance(store, buffers.Store) or store.buffer in plan.private or self._is_forgotten(store, ops):
                continue
            later = [op for op in ops[at + 1 : end] if isinstance(op, buffers.Load)]
            is_simple = store.parent is body or (store in plan.linear and not plan.is_in_inner_loop(store))
            if (
                not is_simple
                or plan.loop.defines(store.buffer)
                or any(self.strides.may_meet(store, op) for op in later)
            ):
                return obstacles.raises_after_store("store-before-check", failing[-1], store)
            plan.held.append(store)
        if any(self._is_overtaken(store, ops[:end]) for store in plan.held):
            return obstacles.raises_after_store("store-before-check", failing[-1], plan.held[0])
        return self._carried_subscript(ops)

    def _limit_waiting(self, ops: list[Op]) -> None:
        """A lane may never leave a `while` that Python would not reach, since an earlier lane raises after it."""
        raising = [op for op in ops if isinstance(op, checks.Check | checks.WrapIndex)]
        for inner in (op for op in ops if isinstance(op, flow.While)):
            is_nested = self.plan.is_in_inner_loop(inner)
            start = ops.index(self._top(inner)) if is_nested else ops.index(inner) + len(inner.walk())
            if any(ops.index(check) >= start for check in raising):
                self.plan.limited.add(inner)
                self._add_barrier(inner)

    def _is_overtaken(self, held: Access, ops: list[Op]) -> bool:
        stores = [op for op in ops[ops.index(held) :] if isinstance(op, buffers.Store) and op not in self.plan.held]
        return any(self.strides.may_meet(held, store) for store in stores)

    def _top(self, op: Op) -> Op:
        while op.parent is not self.plan.loop.body:
            op = op.parent_op  # type: ignore[assignment]
        return op

    def _carried_subscript(self, ops: list[Op]) -> Obstacle | None:
        """A carried value may have been proved in range by a test that the iteration before has passed."""
        plan = self.plan
        checked = [op.result for op in ops if isinstance(op, checks.WrapIndex)]
        for carried in (*plan.inductions, *plan.previous):
            tainted = varying_values(plan.loop.body, [carried], checked, lambda _: True)
            if any(isinstance(op, Access | flow.Loop) and not tainted.isdisjoint(_steering(op)) for op in ops):
                return obstacles.carried_value(plan.source, plan.source.carried[plan.loop.carried.index(carried)])
        return None

    def readers(self, store: buffers.Store, ops: list[Op]) -> list[Value]:
        aliases = self.accesses.aliases
        return [op.result for op in ops if isinstance(op, buffers.Load) and aliases.may_alias(op.buffer, store.buffer)]

    def _is_forgotten(self, store: buffers.Store, ops: list[Op]) -> bool:
        """Whether a store cannot matter once a check has failed: the call raises, and raises the same error anyway."""
        plan = self.plan
        if plan.resumes or plan.limited or plan.loop is not plan.source or any(map(is_cautious, ops)):
            return False
        if self.accesses.is_visible(store.buffer) or not self.strides.proved_in_range(store):
            return False
        tainted = varying_values(plan.loop.body, self.readers(store, ops))
        steering = (op for op in ops if isinstance(op, Checks | flow.If | flow.For | flow.Continue))
        return not any(
            tainted.intersection(op.operands[: 2 if isinstance(op, flow.For | Checks) else 1]) for op in steering
        )


def _steering(op: Op) -> list[Value]:
    if isinstance(op, flow.Loop):
        return [op.go_on, *op.operands[: len(op.operands) - len(op.results)]]
    assert isinstance(op, Access)
    return op.subscripts


def _tests_floats(op: Op) -> bool:
    """Whether a check says nothing about indices. Code after it is then safe to run even if it failed."""
    return isinstance(op, checks.Check) and not _bounds_indices(op.ok)


def _bounds_indices(condition: Value) -> bool:
    """Whether an access may have been proved in range by this condition."""
    pending = [condition]
    for value in pending:
        source = value.op
        if isinstance(source, ints.And | ints.Or | ints.Xor | Select):
            pending += source.operands
        elif isinstance(source, ints.Comparison):
            if source.operands[0].type is i64:
                return True
        elif not isinstance(source, buffers.Load) and value.constant is None:
            return True
    return False
