"""Decide whether a loop can run in vector lanes, and what each of its accesses and carried values then needs."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.declaring import dataclass, field
from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.buffers import Access, BufferType, buffer_type
from burnish.dialects.core import PureCall, Select
from burnish.ir import Block, Op, Value, i64
from burnish.ir.interfaces import Checks, Pure
from burnish.loops import obstacles
from burnish.loops.dependence import memory_dependence
from burnish.loops.overflow import is_cautious
from burnish.loops.reductions import Contest, Reduction, contest_for, ordered_sum, reduction_of
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import counter_bounds
from burnish.trace import Obstacle, Reason


def varying_values(block: Block, seeds: Iterable[Value], fixed: Iterable[Value] = ()) -> set[Value]:
    """The values that may differ between lanes, given that the seeds do and the `fixed` ones do not."""
    varying, stays = set(seeds), set(fixed)
    pending = list(varying)
    while pending:
        value = pending.pop()
        for user in value.users:
            owner = user.parent_op if isinstance(user, flow.Yield | flow.Continue) else user
            if user is block.last or owner is None:
                continue
            if isinstance(owner, flow.If | flow.Loop):
                steers = value is (owner.condition_value if isinstance(owner, flow.If) else owner.go_on)
                found = [
                    target
                    for channel in owner.channels()
                    if steers or any(op.operands[at] is value for op, at in channel.sources)
                    for target in channel.targets
                ]
            else:
                found = user.results
            fresh = [target for target in found if target not in varying and target not in stays]
            varying.update(fresh)
            pending += fresh
    return varying


@dataclass(eq=False, repr=False)
class Plan:
    loop: flow.For
    varying: set[Value]
    lanes: int = 1
    gain: float = 1
    reductions: dict[Value, Reduction] = field(default_factory=dict)  # Each lane keeps a total of its own.
    contests: list[Contest] = field(default_factory=list)  # Each lane holds one of its own.
    ordered: set[Op] = field(default_factory=set)  # These steps take the lanes one by one.
    linear: dict[Access, list[Affine]] = field(default_factory=dict)  # Subscripts in terms of the index.
    contiguous: dict[Access, tuple[int, int]] = field(default_factory=dict)  # The axis and the step.
    unsafe: set[Access] = field(default_factory=set)  # Possibly out of range in a lane that is switched off.
    in_range: set[Access] = field(default_factory=set)  # Under a condition, but safe even if no lane meets it.
    stretches: set[Value] = field(default_factory=set)  # Broadcast factors, which must be 1 for vectors to be used.
    may_fail: bool = False
    may_repeat: bool = False  # Whether an iteration can be done twice, so that the last vector may overlap another.
    held: list[Op] = field(default_factory=list)  # Stores that wait until every check has passed.


def plan_lanes(loop: flow.For, accesses: Accesses, context: PassContext) -> Plan | Obstacle:
    if loop.go_on.constant != 1:
        return obstacles.early_exit(loop)
    ops = loop.body.walk()
    for op in ops:
        if not isinstance(op, Pure | Checks | Access | PureCall | flow.If | flow.Loop | flow.Yield | flow.Continue):
            return obstacles.not_arithmetic(op)
    reductions, ordered = {}, set()
    contests = [contest for carried in loop.carried if (contest := contest_for(loop, carried))]
    members = [member for contest in contests for member in contest.members]
    for carried in loop.carried:
        if carried in members:
            continue
        if kind := reduction_of(loop, carried, context.fastmath):
            reductions[carried] = kind
        elif step := ordered_sum(loop, carried):
            ordered.add(step)
        else:
            return obstacles.carried_value(loop, carried)
    varying = varying_values(loop.body, [loop.index, *reductions, *members], [step.result for step in ordered])
    plan = Plan(loop, varying, reductions=reductions, contests=contests, ordered=ordered)
    planner = _Planner(plan, accesses)
    obstacle = (
        memory_dependence(loop, accesses, in_lockstep=True)
        or planner.examine(loop.body, False)
        or planner.order_checks(ops)
    )
    if obstacle:
        return obstacle
    stores = [op for op in ops if isinstance(op, buffers.Store)]
    plan.may_repeat = not (loop.results or plan.may_fail or any(planner.readers(store, ops) for store in stores))
    return plan


class _Planner:
    def __init__(self, plan: Plan, accesses: Accesses) -> None:
        self.plan = plan
        self.accesses = accesses
        self.prover = accesses.prover

    def examine(self, block: Block, masked: bool, guarded: bool = False) -> Obstacle | None:
        """`masked` if some lanes may be switched off here, and `guarded` if that may be what keeps them in range."""
        varying = self.plan.varying
        for op in block:
            obstacle = None
            for value in varying.intersection(op.results):
                if isinstance(value.type, BufferType):
                    return Obstacle("moving-view", Reason("{0} is another view in each iteration, {0.line}", op))
                if value.type.scalar.bits > 64:
                    return Obstacle("wide-value", Reason("{0} needs 128-bit ints, which no lane holds, {0.line}", op))
            if isinstance(op, flow.For) and varying.intersection((op.start, op.stop)):
                return Obstacle("uneven-loop", Reason("{0} on {0.line} has other bounds in each iteration", op))
            if isinstance(op, Access):
                obstacle = self._examine_access(op, masked, guarded)
            elif isinstance(op, flow.If | flow.Loop):
                condition = op.condition_value if isinstance(op, flow.If) else op.go_on
                diverges = condition in varying
                bounds = diverges and (isinstance(op, flow.Loop) or _bounds_indices(condition))
                found = (self.examine(region.entry, masked or diverges, guarded or bounds) for region in op.regions)
                obstacle = next(filter(None, found), None)
            elif isinstance(op, Checks) and block is not self.plan.loop.body and not self._can_run_past(op):
                return obstacles.check_in_branch(op)
            if obstacle:
                return obstacle
        return None

    def _can_run_past(self, check: Op) -> bool:
        """Whether no memory outside an array can be touched, even after this check has failed."""
        accesses = (op for op in self.plan.loop.body.walk() if isinstance(op, Access))
        return tests_floats(check) or all(map(self._proved_in_range, accesses))

    def _proved_in_range(self, op: Access) -> bool:
        return all(
            all(counter_bounds(atom) or not self.plan.loop.defines(atom) for atom in form.terms)
            and self.prover.proves(form)
            and self.prover.proves(self.prover.extent_form(op.buffer, axis) - form - 1)
            for axis, form in enumerate(map(self.prover.affine, op.subscripts))
        )

    def _examine_access(self, op: Access, masked: bool, guarded: bool) -> Obstacle | None:
        plan, layout = self.plan, buffer_type(op.buffer)
        forms = [self._linear(subscript) for subscript in op.subscripts]
        regular = all(form and not any(map(self._is_loaded, form.terms)) for form in forms)
        if masked and ((regular and not guarded) or self._proved_in_range(op)):
            plan.in_range.add(op)
        if not plan.varying.intersection(op.subscripts):
            if isinstance(op, buffers.Store):
                return obstacles.same_place(op)
            return None
        if all(form is not None for form in forms):
            plan.linear[op] = forms  # type: ignore[assignment]
            moving = [
                (axis, step) for axis, form in enumerate(plan.linear[op]) if (step := form.coefficient(plan.loop.index))
            ]
            if len(moving) == 1 and abs(moving[0][1]) == 1 and self._is_unit_stride(op.buffer, layout, moving[0][0]):
                plan.contiguous[op] = moving[0]
        if masked and op not in plan.in_range and not self._always_in_range(op):
            if isinstance(op, buffers.Store):
                return Obstacle("guarded-store", Reason("{0} is in range only under its condition, {0.line}", op))
            plan.unsafe.add(op)
            plan.contiguous.pop(op, None)
        return None

    def _is_loaded(self, atom: Value) -> bool:
        return self.plan.loop.defines(atom) and not counter_bounds(atom)

    def _is_unit_stride(self, buffer: Value, layout: BufferType, axis: int) -> bool:
        inner = layout.order[layout.order.index(axis) + 1 :]
        if not inner:
            return layout.packing != buffers.STRIDED
        return layout.packing == buffers.DENSE and all(
            self.prover.extent_form(buffer, each) == Affine({}, 1) for each in inner
        )

    def _linear(self, subscript: Value) -> Affine | None:
        """The subscript as a multiple of the index plus what all lanes share."""
        plan, form = self.plan, self.prover.affine(subscript)
        for atom in [atom for atom in form.terms if atom in plan.varying and atom is not plan.loop.index]:
            if type(atom.op) is not ints.ExactMul:
                return None
            moving, factor = sorted(atom.op.operands, key=lambda operand: operand not in plan.varying)
            inner = self._linear(moving)
            if inner is None or plan.loop.defines(factor) or self.prover.interval(factor) != (0, 1):
                return None
            plan.stretches.add(factor)
            form = form.substitute(atom, inner)
        return form

    def _always_in_range(self, op: Access) -> bool:
        """Going by the loops' bounds and the guards alone, and not by any condition around it."""
        if op.buffer.op is not None and isinstance(op.buffer.op, buffers.Constant):
            return False
        unmasked = [each for each in self.plan.loop.body if isinstance(each, Access)]
        if any(self.accesses.comparable(op, other) and self.accesses.same_item(op, other) for other in unmasked):
            return not any(isinstance(each, Checks) for each in self.plan.loop.body)
        for axis, form in enumerate(map(self.prover.affine, op.subscripts)):
            extent = self.prover.extent_form(op.buffer, axis)
            if any(atom in self.plan.varying and atom is not self.plan.loop.index for atom in form.terms):
                return False
            if form.coefficient(self.plan.loop.index) and not self.prover.proves(form):
                return False
            if form.coefficient(self.plan.loop.index) and not self.prover.proves(extent - form - 1):
                return False
        return True

    def order_checks(self, ops: list[Op]) -> Obstacle | None:
        """When a lane fails a check, the scalar loop takes over and raises. So nothing may have been stored by then."""
        body = self.plan.loop.body
        last = max((at for at, op in enumerate(ops) if isinstance(op, Checks)), default=-1)
        self.plan.may_fail = last >= 0
        if last < 0:
            return None
        top = ops[last]
        while top.parent is not body:
            top = top.parent_op  # type: ignore[assignment]
        end = ops.index(top) + len(top.walk())
        for at, store in enumerate(ops[:end]):
            if not isinstance(store, buffers.Store) or self._is_forgotten(store, ops):
                continue
            if store.parent is not body or self.readers(store, ops[at:end]):
                return obstacles.raises_after_store("store-before-check", ops[last], store)
            self.plan.held.append(store)
        return None

    def readers(self, store: buffers.Store, ops: list[Op]) -> list[Value]:
        aliases = self.accesses.aliases
        return [op.result for op in ops if isinstance(op, buffers.Load) and aliases.may_alias(op.buffer, store.buffer)]

    def _is_forgotten(self, store: buffers.Store, ops: list[Op]) -> bool:
        """Whether a store cannot matter once a check has failed: the call raises, and raises the same error anyway."""
        if self.accesses.is_visible(store.buffer) or not self._proved_in_range(store) or any(map(is_cautious, ops)):
            return False
        tainted = varying_values(self.plan.loop.body, self.readers(store, ops))
        steering = (op for op in ops if isinstance(op, Checks | flow.If | flow.For | flow.Continue))
        return not any(
            tainted.intersection(op.operands[: 2 if isinstance(op, flow.For | Checks) else 1]) for op in steering
        )


def tests_floats(op: Op) -> bool:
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
