"""Whether two accesses to buffers can touch the same item, at once or in different iterations of a loop."""

from __future__ import annotations

from collections.abc import Callable

from burnish.dialects import arrays, buffers, ints
from burnish.dialects.buffers import Access
from burnish.ir import FunctionDefinition, Op, Value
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
        pairs = self.aliases.overlapping
        self._tangled = {
            parameter for at, parameter in enumerate(function.parameters) if pairs is None or (at, at) in pairs
        }

    def is_visible(self, buffer: Value) -> bool:
        """Whether the caller can see stores to it, even if the call then raises."""
        return not all(map(self.aliases.is_new, self.aliases.roots(buffer)))

    def comparable(self, a: Access, b: Access) -> bool:
        """Whether they touch the same item exactly when their subscripts are equal."""
        same = unshaped(a.buffer) is unshaped(b.buffer)
        return same and self._tangled.isdisjoint(self.aliases.roots(a.buffer))

    def same_item(self, a: Access, b: Access) -> bool:
        return all(map(self._same_subscript, a.subscripts, b.subscripts))

    def _same_subscript(self, a: Value, b: Value) -> bool:
        x, y = a.op, b.op
        if isinstance(x, buffers.Load) and isinstance(y, buffers.Load) and isinstance(x.buffer.op, arrays.Nonzero):
            return x.buffer is y.buffer and self.same_item(x, y)
        return self.prover.affine(a) == self.prover.affine(b)

    def always_apart(self, a: Access, b: Access, within: Op) -> bool:
        """Whether, on some axis, all that one touches in a run of `within` lies to one side of all that the other does."""
        prover = self.prover
        for x, y in zip(map(prover.affine, a.subscripts), map(prover.affine, b.subscripts)):
            if self._gap_exceeds(x, y, within.defines, ZERO) or self._gap_exceeds(y, x, within.defines, ZERO):
                return True
        return False

    def _gap_exceeds(self, high: Affine, low: Affine, varies: Callable[[Value], bool], margin: Affine) -> bool:
        """Whether `high - low > margin`, with the varying atoms of each taking any values."""
        least, greatest = self.prover.extreme(high, varies, True), self.prover.extreme(low, varies, False)
        return least is not None and greatest is not None and self.prover.proves(least - greatest - margin - 1)

    def own_iterations(self, a: Access, b: Access, loop: Op, index: Value) -> bool:
        """Whether, on some axis, each iteration keeps to a stretch of subscripts that no other enters."""
        prover = self.prover
        for x, y in zip(map(prover.affine, a.subscripts), map(prover.affine, b.subscripts)):
            for atom, scale in x.terms.items():
                width = self._stretch(atom, loop, index)
                if width is None or y.coefficient(atom) != scale:
                    continue
                rest_x, rest_y = x.substitute(atom, ZERO), y.substitute(atom, ZERO)
                gap = rest_x - rest_y
                if (
                    not gap.terms
                    and not any(map(loop.defines, rest_x.terms))
                    and gap.constant % scale
                    and atom is index
                ):
                    return True  # Say, the even and the odd items.
                margin = width * -abs(scale)
                if (
                    not gap.terms and gap.constant == 0 and atom is index and not any(map(loop.defines, rest_x.terms))
                ) or (
                    self._gap_exceeds(rest_x, rest_y, loop.defines, margin)
                    and self._gap_exceeds(rest_y, rest_x, loop.defines, margin)
                ):
                    return True
        return False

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
        for x, y in zip(map(self.prover.affine, store.subscripts), map(self.prover.affine, other.subscripts)):
            gap, scale = x - y, x.coefficient(index)
            if scale and not gap.terms and [atom for atom in x.terms if loop.defines(atom)] == [index]:
                return gap.constant // scale
        return None
