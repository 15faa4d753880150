"""How the subscripts of a loop's accesses move from lane to lane, and which of them are safe in any lane."""

from __future__ import annotations

from burnish.dialects import buffers, checks, flow, ints
from burnish.dialects.buffers import Access, BufferType, buffer_type
from burnish.dialects.core import Select
from burnish.ir import Op, Value, i1, i64
from burnish.ir.interfaces import Checks
from burnish.loops import obstacles
from burnish.loops.carried import MAX_STEP
from burnish.loops.plans import Plan, Weave
from burnish.passes.accesses import Accesses
from burnish.passes.affine import Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover, counter_bounds
from burnish.trace import Obstacle, Reason

MAX_WEAVE = 4
MIN_TESTED_DISTANCE = 128  # A dependence that is known to be nearer than this is left to the scalar loop.
SAFE = 2**62  # Numbers under this can go a few lanes further without wrapping.

_SIGNS: dict[type[Op], int] = {ints.Add: 1, checks.CheckedAdd: 1, ints.Sub: -1, checks.CheckedSub: -1}


def is_tame(prover: Prover, form: Affine) -> bool:
    return max(map(abs, prover.bounds(form))) < SAFE


def is_plain(layout: BufferType) -> bool:
    """Whether a vector of its items is just what lies in memory."""
    return layout.packing != buffers.STRIDED and layout.parts == 1 and layout.element is not i1


class Strides:
    def __init__(self, plan: Plan, accesses: Accesses, context: PassContext) -> None:
        self.plan = plan
        self.accesses = accesses
        self.prover = accesses.prover
        self.target = context.target
        self.may_pack = context.enabled("pack")

    # Forms.

    def linear(self, value: Value, stretch: bool = False) -> Affine | None:
        """An integer in terms of what grows evenly from lane to lane, and what all lanes share."""
        plan, form = self.plan, self.prover.affine(value)
        for atom in [atom for atom in form.terms if atom in plan.varying and not self._grows_evenly(atom)]:
            if not stretch or type(atom.op) is not ints.ExactMul:
                return None
            moving, factor = sorted(atom.op.operands, key=lambda operand: operand not in plan.varying)
            inner = self.linear(moving, True)
            if inner is None or plan.loop.defines(factor) or self.prover.interval(factor) != (0, 1):
                return None
            plan.stretches.add(factor)
            form = form.substitute(atom, inner)
        return form

    def linear_already(self, value: Value) -> Affine | None:
        form = self.prover.affine(value)
        return form if all(atom in self.plan.steps or atom not in self.plan.varying for atom in form.terms) else None

    def _grows_evenly(self, atom: Value) -> bool:
        """An index that is checked is taken not to count from the end. If it does, the scalar loop takes over."""
        plan, op = self.plan, atom.op
        if atom in plan.steps:
            return True
        if op is None:
            owner = atom.block.parent_op if atom.block else None
            terms = [(owner.start, 1)] if isinstance(owner, flow.For) and atom is owner.index else []
        elif type(op) in _SIGNS:
            terms = [(op.operands[0], 1), (op.operands[1], _SIGNS[type(op)])]
        elif isinstance(op, ints.Mul | checks.CheckedMul) and (op.lhs.constant is None) != (op.rhs.constant is None):
            terms = [(op.lhs, op.rhs.constant or 0), (op.rhs, op.lhs.constant or 0)]
        else:
            terms = [(op.index, 1)] if isinstance(op, checks.WrapIndex) and op.extent not in plan.varying else []
        forms = [form for value, _ in terms if (form := self.linear(value))]
        step = sum(plan.step(form) * scale for form, (_, scale) in zip(forms, terms))
        if len(forms) < len(terms) or not 0 < abs(step) < MAX_STEP:
            return False
        plan.steps[atom], plan.inputs[atom] = step, forms
        return True

    def is_monotonic(self, value: Value) -> bool:
        """Whether it only rises or only falls from lane to lane, and slowly."""
        form = self.prover.affine(value)
        moving = [atom for atom in form.terms if atom in self.plan.varying]
        if len(moving) != 1 or abs(form.terms[moving[0]]) != 1 or not is_tame(self.prover, form):
            return not moving
        op = moving[0].op
        if op and type(op) in (ints.Min, ints.Max):
            return not self.plan.varying.issuperset(op.operands) and all(map(self.is_monotonic, op.operands))
        return moving[0] is self.plan.loop.index

    def _hoped(self, value: Value, conditions: list[Affine]) -> Affine | None:
        """What a subscript is away from the edges where it is clamped, wrapped or mirrored, and what says so."""
        form = self.prover.affine(value)
        for atom in [atom for atom in form.terms if atom in self.plan.varying and not self._grows_evenly(atom)]:
            op = atom.op
            if op is None or type(op) not in (ints.Min, ints.Max, ints.Mod, Select):
                return None
            inner = self._usual_choice(op, conditions) if isinstance(op, Select) else self._unbounded(op, conditions)  # type: ignore[arg-type]
            if inner is None:
                return None
            form = form.substitute(atom, inner)
        return form

    def _unbounded(self, op: ints.IntBinary, conditions: list[Affine]) -> Affine | None:
        moving, bound = op.operands[:: -1 if op.lhs not in self.plan.varying and type(op) is not ints.Mod else 1]
        inner = None if bound in self.plan.varying else self._hoped(moving, conditions)
        if inner is not None:
            room = self.prover.affine(bound) - inner
            conditions += [inner, room - 1] if type(op) is ints.Mod else [room if type(op) is ints.Min else -room]
        return inner

    def _usual_choice(self, op: Select, conditions: list[Affine]) -> Affine | None:
        """The side that leaves alone the number that was tested."""
        test = op.condition.op
        if type(test) is not ints.Compare or test.lhs.type is not i64 or test.predicate in ("eq", "ne"):
            return None
        for truth, side in ((False, op.if_false), (True, op.if_true)):
            found: list[Affine] = []
            a, b, inner = (self._hoped(value, found) for value in (*test.operands, side))
            if a and b and inner and inner in (a, b) and self.plan.step(inner):
                predicate = test.predicate if truth else ints.NEGATED[test.predicate]
                conditions += [*found, (a - b if predicate[0] == "g" else b - a) - (predicate[1] == "t")]
                return inner
        return None

    # Accesses.

    def examine(self, op: Access, masked: bool, guarded: bool) -> Obstacle | None:
        """`masked` if some lanes may be switched off here, and `guarded` if that may be what keeps them in range."""
        plan = self.plan
        forms = self._forms(op, True)
        regular = forms is not None and not any(self._is_loaded(atom) for form in forms for atom in form.terms)
        if masked and ((regular and not guarded) or self.proved_in_range(op)):
            plan.in_range.add(op)
        if op.buffer in plan.private:
            return obstacles.not_arithmetic(plan.private[op.buffer]) if plan.moves(op) else None
        if not plan.moves(op):
            return obstacles.same_place(op) if isinstance(op, buffers.Store) else None
        is_unsafe = masked and op not in plan.in_range and not self._always_in_range(op)
        if is_unsafe:
            plan.unsafe.add(op)
        if forms is not None:
            plan.linear[op] = forms
        if self.target.masks or not is_unsafe:
            if forms is None:
                self._hope(op)
            elif not self._runs_along(op, forms) and not is_unsafe:
                self._weave(op, forms)
                if op.results and op not in plan.woven and self.may_pack:
                    self._pack(op)
        elif forms is not None and op.results and self.target.can_mask_load(op.accessed_type.scalar.bits):
            self._runs_along(op, forms)
        if is_unsafe and isinstance(op, buffers.Store) and op not in plan.contiguous:
            return Obstacle("guarded-store", Reason("{0} is in range only under its condition, {0.line}", op))
        return None

    def _forms(self, op: Access, stretch: bool = False) -> list[Affine] | None:
        forms = [form for subscript in op.subscripts if (form := self.linear(subscript, stretch))]
        return forms if len(forms) == len(op.subscripts) else None

    def _hope(self, op: Access) -> None:
        conditions: list[Affine] = []
        forms = [form for each in op.subscripts if (form := self._hoped(each, conditions))] if op.results else []
        if (
            len(forms) == len(op.subscripts)
            and all(is_tame(self.prover, each) for each in conditions)
            and self._runs_along(op, forms)
        ):
            self.plan.linear[op], self.plan.hopes[op] = forms, conditions

    def _is_loaded(self, atom: Value) -> bool:
        return self.plan.loop.defines(atom) and not counter_bounds(atom)

    def _movement(self, op: Access, forms: list[Affine]) -> tuple[int, int, int] | None:
        """The one axis that lanes move along, by how much, and the constant number of items in a step along it."""
        moving = [(axis, step) for axis, form in enumerate(forms) if (step := self.plan.step(form))]
        layout = buffer_type(op.buffer)
        if len(moving) != 1:
            return None
        size = self._spacing(op.buffer) if layout.packing == buffers.STRIDED else 1
        for axis in layout.order[layout.order.index(moving[0][0]) + 1 :]:
            extent = self.prover.extent_form(op.buffer, axis)
            size *= 0 if extent.terms or layout.packing != buffers.DENSE else extent.constant
        return (*moving[0], size) if size else None

    def _spacing(self, buffer: Value) -> int:
        """The number of items in a step along the innermost axis, if a view or a guard has fixed it. Otherwise 0."""
        layout = buffer_type(buffer)
        axis = layout.order[-1]
        strides = [user.result for user in buffer.users if isinstance(user, buffers.Stride) and user.axis == axis]
        if isinstance(buffer.op, buffers.View):
            strides = [buffer.op.layout[layout.rank + axis]]
        known = next((form.constant for form in map(self.prover.affine, strides) if not form.terms), 0)
        return 0 if known % layout.item_size else known // layout.item_size

    def _runs_along(self, op: Access, forms: list[Affine]) -> bool:
        found = self._movement(op, forms)
        if found and abs(found[1]) == found[2] == 1 and buffer_type(op.buffer).packing != buffers.STRIDED:
            self.plan.contiguous[op] = found[:2]
        return op in self.plan.contiguous

    def _weave(self, op: Access, forms: list[Affine]) -> None:
        """Lanes that lie a few items apart are picked out of whole vectors."""
        layout, found = buffer_type(op.buffer), self._movement(op, forms)
        if not found or not 1 < found[1] * found[2] <= MAX_WEAVE // layout.parts:
            return
        (axis, step, size), last = found, forms[layout.order[-1]]
        if is_plain(layout):
            is_row = step == 1 and axis == layout.order[-2] and not last.terms and 0 <= last.constant < size
            self.plan.woven[op] = Weave(step * size, last.constant if is_row else None)
        elif op.results and not (layout.parts > 1 and self.plan.reductions):  # That gain is too slight for short sums.
            self.plan.woven[op] = Weave(step * size * layout.parts)

    def _pack(self, op: Access) -> None:
        if op.parent_op is self.plan.loop and not self.plan.loop.parent_op:  # Nothing reads it twice.
            return
        from burnish.loops.packing import plan_packing

        if packing := plan_packing(op, self.plan, self.accesses):
            self.plan.packed[op], self.plan.contiguous[op] = packing, (packing.axis, 1)

    def gather_rows(self, masked: set[Access]) -> None:
        """Woven stores are made together if they fill whole vectors, and otherwise lane by lane."""
        plan, groups = self.plan, dict[object, list[Access]]()
        for store in [op for op in plan.woven if not op.results]:
            last = buffer_type(store.buffer).order[-1]
            rest = [Affine(form.terms) if axis == last else form for axis, form in enumerate(plan.linear[store])]
            groups.setdefault((store.buffer, store.parent, *rest), []).append(store)
        for stores in groups.values():
            last = buffer_type(stores[0].buffer).order[-1]
            row = sorted(stores, key=lambda store: plan.linear[store][last].constant)
            offsets = [plan.linear[store][last].constant - plan.linear[row[0]][last].constant for store in row]
            fills = offsets == list(range(plan.woven[row[0]].stride)) and self._can_wait(stores)
            for store in stores:
                if fills and (self.target.masks or store not in masked):
                    plan.rows[store] = row
                else:
                    del plan.woven[store]

    def _can_wait(self, stores: list[Access]) -> bool:
        """Whether all can be made where the last one is."""
        op, waiting = stores[0].next, stores[:1]
        while op and op is not stores[-1]:
            if op in stores:
                waiting.append(op)
            elif any(
                isinstance(each, Access) and self.may_meet(store, each) for each in op.walk() for store in waiting
            ):
                return False
            op = op.next
        return True

    def may_meet(self, a: Access, b: Access) -> bool:
        accesses = self.accesses
        if not accesses.aliases.may_alias(a.buffer, b.buffer):
            return False
        return not (accesses.comparable(a, b) and (a.part != b.part or accesses.always_apart(a, b, self.plan.loop)))

    # Ranges.

    def find_clamped(self, ops: list[Op]) -> None:
        for op in ops:
            if isinstance(op, checks.WrapIndex) and not self.plan.loop.defines(op.extent):
                is_linear = op.result in self.plan.varying and self._grows_evenly(op.result)
                self.plan.clamped.update({} if is_linear else {op: None})

    def _holds_in_any_lane(self, atom: Value) -> bool:
        """Whether what defines an atom is true even in a lane that a condition has switched off."""
        if not self.plan.loop.defines(atom):
            return True
        if atom.op in self.plan.clamped:
            return True
        return atom.block is not None and bool(counter_bounds(atom)) and not self._is_in_uneven_loop(atom)

    def _is_in_uneven_loop(self, counter: Value) -> bool:
        owner = counter.block.parent_op if counter.block else None
        return owner is not None and any(map(owner.is_inside, self.plan.uneven))

    def proved_in_range(self, op: Access) -> bool:
        return all(
            all(map(self._holds_in_any_lane, form.terms)) and self.prover.proves_in_range(form, op.buffer, axis)
            for axis, form in enumerate(map(self.prover.affine, op.subscripts))
        )

    def _always_in_range(self, op: Access) -> bool:
        """Going by the loops' bounds and the guards alone, and not by any condition around it."""
        plan = self.plan
        if isinstance(op.buffer.op, buffers.Constant):
            return False
        unmasked = [each for each in plan.loop.body if isinstance(each, Access)]
        if any(self.accesses.comparable(op, other) and self.accesses.same_item(op, other) for other in unmasked):
            return not any(isinstance(each, Checks) for each in plan.loop.body)
        for axis, form in enumerate(map(self.prover.affine, op.subscripts)):
            if any(atom in plan.varying and atom is not plan.loop.index for atom in form.terms):
                return False
            if not form.coefficient(plan.loop.index):
                continue
            if any(map(self._is_in_uneven_loop, form.terms)) or not self.prover.proves_in_range(form, op.buffer, axis):
                return False
        return True

    # Dependences that only a run can rule out.

    def tests_conflict(self, store: Access, other: Access) -> bool:
        """Plan a test, in each vector, that no lane of one access meets a lane of the other out of turn."""
        plan, loop = self.plan, self.plan.loop
        written, touched = self._forms(store), self._forms(other)
        if not (written and touched and any(map(plan.step, written))):
            return False
        if len(self.accesses.subscript_pairs(store, other)) < len(written):
            return False
        if plan.is_in_inner_loop(store) or plan.is_in_inner_loop(other):
            return False
        if store is other or store.part != other.part:
            return True
        steps, their_steps = ([plan.step(form) for form in forms] for forms in (written, touched))
        moving = [axis for axis, step in enumerate(steps) if step]
        if any(their_steps) and (steps != their_steps or len(moving) > 1 or abs(steps[moving[0]]) > 1):
            return False
        ops = loop.body.walk()
        first, second = sorted((store, other), key=ops.index)
        if not all(self._is_known_at(atom, second) for form in (*written, *touched) for atom in form.terms):
            return False
        gap = touched[moving[0]] - written[moving[0]] if first is other else written[moving[0]] - touched[moving[0]]
        if not gap.terms and all(a == b or axis in moving for axis, (a, b) in enumerate(zip(written, touched))):
            ahead = gap.constant * steps[moving[0]]  # Of the access that comes first in the body.
            if ahead > -MIN_TESTED_DISTANCE:
                return ahead >= 0
        plan.linear |= {store: written, other: touched}
        plan.conflicts.setdefault(second, []).append(first)
        return True

    def _is_known_at(self, atom: Value, op: Access) -> bool:
        owner = atom.defining_block.parent_op if atom.defining_block else None
        if not self.plan.loop.defines(atom) or atom.defining_block is op.parent:
            return True
        return owner is self.plan.loop or (op.parent_op is not None and op.parent_op.parent is atom.defining_block)
