"""Whether two accesses to buffers can touch the same item, at once or in different iterations of a loop."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property, reduce
from math import gcd

from burnish.dialects import arrays, buffers, checks, flow, ints
from burnish.dialects.buffers import Access
from burnish.dialects.core import Call
from burnish.ir import FunctionDefinition, Op, Value
from burnish.ir.interfaces import EffectKind, all_effects, own_effects
from burnish.passes.affine import ZERO, Affine
from burnish.passes.aliases import Aliases
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover


def unshaped(buffer: Value) -> Value:
    while isinstance(buffer.op, buffers.Shaped):
        buffer = buffer.op.base
    return buffer


class Accesses:
    def __init__(self, function: FunctionDefinition, context: PassContext) -> None:
        self.aliases = Aliases.of(function, context)
        self.prover = Prover.of(function)
        self._collapsed: dict[Access, frozenset[int]] = {}
        pairs = self.aliases.overlapping
        self._tangled = {  # Parameters that may hold one item under two subscripts.
            parameter
            for at, parameter in enumerate(function.parameters)
            if getattr(parameter.type, "packing", None) != buffers.DENSE and (pairs is None or (at, at) in pairs)
        }

    def is_visible(self, buffer: Value) -> bool:
        """Whether the caller can see stores to it, even if the call then raises."""
        roots = self.aliases.roots(buffer)
        return not (all(map(self.aliases.is_new, roots)) and roots.isdisjoint(self._handed_over))

    @cached_property
    def _handed_over(self) -> set[Value]:
        """The roots that a point in a loop may hand over, and those that a container may hold when they are written."""
        ops = self.aliases.function.walk()
        points = [op for op in ops if isinstance(op, checks.Point) and op.parent_op]
        given = {root for op in points for root in self._roots_of(op.operands)}
        keepers = [op for op in ops if op.name == "heap.pack" or type(op) is Call]
        writes = [
            (op, target)
            for op in (ops if keepers else ())
            for kind, target in own_effects(op)
            if kind is EffectKind.WRITE and target and isinstance(target.type, buffers.BufferType)
        ]
        times = {op: time for time, op in enumerate(ops)} if writes else {}
        is_structured = len(self.aliases.function.body.blocks) == 1
        for keeper in keepers:
            kept = self._roots_of(keeper.operands)
            for op, target in writes if kept else ():
                if not is_structured or times[keeper] < times[op] or _comes_round(keeper, op, target):
                    given |= kept & self.aliases.roots(target)
        return given

    def _roots_of(self, values: Sequence[Value]) -> set[Value]:
        return {
            root for each in values if isinstance(each.type, buffers.BufferType) for root in self.aliases.roots(each)
        }

    def may_overwrite(self, op: Op, inputs: Collection[Value]) -> bool:
        """Whether an op, or one inside it, may write to any of some buffers."""
        targets = (target for kind, target in all_effects(op) if kind is EffectKind.WRITE)
        return any(not target or self.aliases.may_alias(target, each) for target in targets for each in inputs)

    def comparable(self, a: Access, b: Access) -> bool:
        """Whether they touch the same item exactly when their subscripts are equal."""
        return unshaped(a.buffer) is unshaped(b.buffer) and not self.is_tangled(a.buffer)

    def is_tangled(self, buffer: Value) -> bool:
        """Whether it may hold one item under two subscripts."""
        roots = self.aliases.roots(buffer)
        if buffers.buffer_type(buffer).packing != buffers.DENSE and any(map(self.aliases.is_unknown, roots)):
            return True
        return not self._tangled.isdisjoint(roots)

    def same_item(self, a: Access, b: Access) -> bool:
        return all(map(self._same_subscript, a.subscripts, b.subscripts))

    def in_step(self, a: Access, b: Access, within: Op) -> bool:
        """Whether they touch the same item in each run of `within`, or else never meet, as `u[0]` and `u[k]` do."""
        return all(
            self._same_subscript(x, y)
            or not any(within.defines(atom) for each in (x, y) for atom in self.prover.affine(each).terms)
            for x, y in zip(a.subscripts, b.subscripts)
        )

    def _same_subscript(self, a: Value, b: Value) -> bool:
        x, y = a.op, b.op
        if isinstance(x, buffers.Load) and isinstance(y, buffers.Load) and isinstance(x.buffer.op, arrays.Nonzero):
            return x.buffer is y.buffer and self.same_item(x, y)
        return self.prover.affine(a) == self.prover.affine(b)

    def subscript_pairs(self, a: Access, b: Access) -> list[tuple[Affine, Affine]]:
        """For each axis on which different subscripts mean different items."""
        skipped = self._collapsed_axes(a) | self._collapsed_axes(b)
        pairs = zip(map(self.prover.affine, a.subscripts), map(self.prover.affine, b.subscripts))
        return [pair for axis, pair in enumerate(pairs) if axis not in skipped]

    def _collapsed_axes(self, access: Access) -> frozenset[int]:
        """A collapsed loop runs one subscript past its extent, and so into the axes outside it."""
        if access not in self._collapsed:
            layout, subscripts = buffers.buffer_type(access.buffer), access.subscripts
            order, found = layout.order, set[int]()
            for inner in range(1, layout.rank) if layout.packing == buffers.DENSE else ():
                outer = inner
                while outer and self._may_overrun(subscripts[order[inner]], access.buffer, order[outer : inner + 1]):
                    outer -= 1
                    found.update(order[outer : inner + 1])
                    if subscripts[order[outer]].constant != 0:
                        break
            self._collapsed[access] = frozenset(found)
        return self._collapsed[access]

    def _may_overrun(self, subscript: Value, buffer: Value, axes: Sequence[int]) -> bool:
        """Whether a subscript may reach the number of items in these axes."""
        loop = subscript.block.parent_op if subscript.block else None
        extents = [self.prover.extent_form(buffer, axis) for axis in axes]
        if subscript.constant is not None:  # Only a loop with constant extents is unrolled.
            size = reduce(self._product, extents)
            return not size.terms and 0 < size.constant <= subscript.constant
        if not (isinstance(loop, flow.For) and loop.independent and subscript is loop.index):
            return False
        return not self.prover.proves(reduce(self._product, extents) - self.prover.affine(subscript) - 1)

    def _product(self, a: Affine, b: Affine) -> Affine:
        """Or 0, if the function does not compute it."""
        if not (a.terms and b.terms):
            return b * a.constant if b.terms else a * b.constant
        for user in next(iter(b.terms)).users:
            if type(user) is ints.ExactMul and set(map(self.prover.affine, user.operands)) == {a, b}:
                return self.prover.affine(user.result)
        return ZERO

    def always_apart(self, a: Access, b: Access, within: Op) -> bool:
        """Whether, on some axis, what one touches in a run of `within` lies beside the other's, or in its gaps."""
        for x, y in () if a is b else self.subscript_pairs(a, b):  # In a loop that never runs, any gap can be proved.
            if self._gap_exceeds(x, y, within.defines, ZERO) or self._gap_exceeds(y, x, within.defines, ZERO):
                return True
            period = gcd(*(scale for form in (x, y) for atom, scale in form.terms.items() if within.defines(atom)))
            if (
                period > 1
                and (gap := x - y).constant % period
                and not any(scale % period for scale in gap.terms.values())
            ):
                return True
        return False

    def _gap_exceeds(self, high: Affine, low: Affine, varies: Callable[[Value], bool], margin: Affine) -> bool:
        """Whether `high - low > margin`, with the varying atoms of each taking any values."""
        least, greatest = self.prover.extreme(high, varies, True), self.prover.extreme(low, varies, False)
        return least is not None and greatest is not None and self.prover.proves(least - greatest - margin - 1)

    def own_iterations(self, a: Access, b: Access, loop: Op, index: Value) -> bool:
        """Whether, on some axis, each iteration keeps to a stretch of subscripts that no other enters."""
        for x, y in self.subscript_pairs(a, b):
            for atom, scale in x.terms.items():
                width = self._stretch(atom, loop, index)
                if width is None or y.coefficient(atom) != scale:
                    continue
                rest_x, rest_y = x.substitute(atom, ZERO), y.substitute(atom, ZERO)
                gap = rest_x - rest_y
                in_step = atom is index and not gap.terms and not any(map(loop.defines, rest_x.terms))
                if in_step and (gap.constant == 0 or gap.constant % scale):  # One item, or say the even and the odd.
                    return True
                margin = width * -abs(scale)
                if all(self._gap_exceeds(*pair, loop.defines, margin) for pair in ((rest_x, rest_y), (rest_y, rest_x))):
                    return True
        return self._mirrored(a, b, loop, index)

    def own_strips(self, access: Access, loop: flow.For) -> frozenset[Hashable]:
        """Two accesses that have one of these in common keep to their `own_iterations`.

        Each stands for the subscripts on one axis from `scale * (index + k) + rest` up to those of the next `k`.
        """
        collapsed = self._collapsed_axes(access)
        return frozenset(
            (axis, frozenset(form.terms.items()), form.constant // form.terms[loop.index])
            for axis, form in enumerate(map(self.prover.affine, access.subscripts))
            if axis not in collapsed and [*filter(loop.defines, form.terms)] == [loop.index]
        )

    def _mirrored(self, a: Access, b: Access, loop: Op, index: Value) -> bool:
        """Whether neither can meet the other in a later iteration, as with `d[i, j]` and `d[j, i]` for `j >= i`."""
        counter = Affine({index: 1})
        pairs = [(x - counter, y - counter) for x, y in self.subscript_pairs(a, b) if x != y]
        sides = (pairs, [pair[::-1] for pair in pairs]) if len(pairs) > 1 else ([],)
        return all(any(self._gap_exceeds(*pair, loop.defines, ZERO - 1) for pair in side) for side in sides)

    def _stretch(self, atom: Value, loop: Op, index: Value) -> Affine | None:
        """How far an atom moves from one iteration to the next, if it is the index or a multiple of it."""
        if atom is index:
            return ZERO + 1
        if type(atom.op) is ints.ExactMul:
            a, b = map(self.prover.affine, atom.op.operands)
            for moving, factor in ((a, b), (b, a)):
                if [each for each in moving.terms if loop.defines(each)] == [index] and moving.terms[index] == 1:
                    return None if any(map(loop.defines, factor.terms)) else factor
        return None

    def distance(self, store: Access, other: Access, loop: Op, index: Value) -> int | None:
        """How many iterations after the store `other` touches the same item, if that is a constant."""
        for x, y in self.subscript_pairs(store, other):
            gap, scale = x - y, x.coefficient(index)
            if scale and not gap.terms and [atom for atom in x.terms if loop.defines(atom)] == [index]:
                return gap.constant // scale
        return None


def _comes_round(later: Op, write: Op, target: Value) -> bool:
    """Whether a loop runs a write again after a later op, and not to an array that it has made anew."""
    owner = later.parent_op
    while owner and not (isinstance(owner, flow.Loop) and write.is_inside(owner)):
        owner = owner.parent_op
    return owner is not None and not (isinstance(target.op, buffers.Alloc) and owner.defines(target))
