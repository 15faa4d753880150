"""Give each iteration its own copy of a scratch array that was made once, before the loop.

That is right if nothing outside the loop reads the array, and an iteration reads only items that it has written itself.
What has been written is followed through the body as boxes of subscripts with affine ends.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, flow
from burnish.ir import Block, FunctionDefinition, Op, Value
from burnish.passes.affine import ZERO, Affine
from burnish.passes.manager import PassContext
from burnish.passes.prover import Prover

MAX_BOXES = 8

Box = tuple[tuple[Affine, Affine], ...]  # For each axis, the first subscript and the one after the last.


def privatize(function: FunctionDefinition, context: PassContext, scratch: Sequence[tuple[Op, list[flow.For]]]) -> bool:
    """Each allocation comes with the loops that hold all of its loads, outermost first."""
    prover, changed = Prover.of(function), False
    for alloc, loops in scratch:
        buffer = alloc.result
        parts = range(buffers.buffer_type(buffer).parts)
        for loop in loops:
            if all(_Coverage(buffer, part, prover).after(loop.body, [], True) is not None for part in parts):
                own = buffers.Alloc(alloc.operands, False, type=buffer.type, location=alloc.location)
                own.result.name = buffer.name
                loop.body.insert(own, before=loop.body.first)
                for user in [
                    user for user in buffer.users if isinstance(user, buffers.Access) and user.is_inside(loop)
                ]:
                    user.set_operand(0, own.result)
                context.fired("privatize", loop, "scratch")
                changed = True
                break
    return changed


class _Coverage:
    def __init__(self, buffer: Value, part: int, prover: Prover) -> None:
        self.prover = prover
        self.own = {op for op in buffer.users if isinstance(op, buffers.Access) and op.part == part}
        self.whole = tuple((ZERO, prover.extent_form(buffer, axis)) for axis in range(buffers.buffer_type(buffer).rank))

    def after(self, block: Block, written: list[Box], checks: bool) -> list[Box] | None:
        """What has surely been written by the end. If it `checks`, None where a load may see anything else."""
        for op in block:
            if isinstance(op, buffers.Access) and op in self.own:
                item = tuple((form, form + 1) for form in map(self.prover.affine, op.subscripts))
                if isinstance(op, buffers.Store):
                    written = self._with(written, [item])
                elif checks and not any(self._holds(box, item) or self._holds(box, self.whole) for box in written):
                    return None
            elif op.regions and not self.own.isdisjoint(op.walk()):
                swept = self._each_iteration(op)
                earlier = [self._swept(box, op, op.index) for box in swept if isinstance(op, flow.For)]
                ends = [self.after(region.entry, self._with(written, earlier), checks) for region in op.regions]
                if None in ends:
                    return None
                if isinstance(op, flow.For):
                    written = self._with(written, [self._swept(box, op, op.stop) for box in swept])
                elif isinstance(op, flow.If):
                    written = self._with(written, [box for box in ends[0] or () if box in (ends[1] or ())])
        return written

    def _each_iteration(self, loop: Op) -> list[Box]:
        """The boxes that an iteration writes which are one item wide on an axis, and move along only that, by one."""
        if not isinstance(loop, flow.For) or not loop.takes_every_index:
            return []

        def moves_along(box: Box) -> bool:
            moving = [ends for ends in box if any(map(loop.defines, (*ends[0].terms, *ends[1].terms)))]
            if len(moving) != 1:
                return False
            first, last = moving[0]
            inside = {atom: abs(scale) for atom, scale in first.terms.items() if loop.defines(atom)}
            return last == first + 1 and inside == {loop.index: 1}

        return list(filter(moves_along, self.after(loop.body, [], False) or ()))

    def _swept(self, box: Box, loop: flow.For, until: Value) -> Box:
        """All that a box covers from the loop's start up to an index, which is left out."""
        start, stop = self.prover.affine(loop.start), self.prover.affine(until)

        def ends(first: Affine, last: Affine) -> tuple[Affine, Affine]:
            if first.coefficient(loop.index) >= 0:
                return first.substitute(loop.index, start), last.substitute(loop.index, stop - 1)
            return first.substitute(loop.index, stop - 1), last.substitute(loop.index, start)

        return tuple(ends(*each) for each in box)

    def _holds(self, outer: Box, inner: Box) -> bool:
        proves = self.prover.proves
        return all(proves(b[0] - a[0]) and proves(a[1] - b[1]) for a, b in zip(outer, inner))

    def _with(self, written: list[Box], more: Sequence[Box]) -> list[Box]:
        """Boxes that differ on one axis and touch there also give the box from the start of one to the other's end."""
        for new in more:
            for old in written:
                differing = [axis for axis, ends in enumerate(new) if ends != old[axis]]
                for low, high in ((old, new), (new, old)) if len(differing) == 1 else ():
                    axis = differing[0]
                    if low[axis][1] == high[axis][0]:
                        new = (*new[:axis], (low[axis][0], high[axis][1]), *new[axis + 1 :])
                        break
            written = [*(old for old in written if not self._holds(new, old)), new][-MAX_BOXES:]
        return written
