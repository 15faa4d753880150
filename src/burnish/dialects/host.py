"""Calls from compiled code back into the Python process."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects.buffers import BufferType
from burnish.ir import Op, attribute, operands
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import ANYTHING, MAY_RAISE, Effect, HasEffects, allocates, reads


class HostCall(HasEffects, Evaluates, Op, name="host.call"):
    """Call one of the program's host objects, which may raise and may write to the arrays that it is given.

    `takes` is a form (see `burnish.boundary`) of the tuple of arguments, which the operands fill. `gives` is the form
    of what comes back, which fills the results. It holds no choice, and its arrays are new and in C order.

    Once buffers are lowered, the last `keep` operands are owners, and the returned object lives in the frame's slot
    `slot`, exactly as for `mem.acquire`. Until then both are 0.
    """

    arguments = operands()
    callee = attribute(str)
    takes = attribute(tuple)
    gives = attribute(tuple)
    slot = attribute(int)
    keep = attribute(int)
    result_count = None
    makes_memory = True
    takes_frame = True

    def evaluator(self) -> Evaluator:
        return lambda frame, *operands: frame.host.call(self, frame, operands)

    def effects(self) -> Sequence[Effect]:
        return ANYTHING


class HostCompute(HostCall, name="host.compute"):
    """A host call that writes to none of its arguments. It becomes a plain one when buffers are lowered."""

    def effects(self) -> Sequence[Effect]:
        given = [reads(value) for value in self.operands if isinstance(value.type, BufferType)]
        return [*given, *(allocates(value) for value in self.results if isinstance(value.type, BufferType)), MAY_RAISE]
