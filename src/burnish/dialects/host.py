"""Calls from compiled code back into the Python process."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from burnish.dialects.buffers import BufferType
from burnish.ir import FloatType, Op, Type, attribute, i64, operand, operands
from burnish.ir.evaluation import Evaluates, Evaluator
from burnish.ir.interfaces import ANYTHING, MAY_RAISE, Effect, HasEffects, allocates, reads, writes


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


class HostUpdate(HostCall, name="host.update"):
    """A host call that writes to its first argument, an array, and to nothing else. It is lowered alike."""

    buffer = property(lambda self: self.operands[0])

    def effects(self) -> Sequence[Effect]:
        given = [reads(value) for value in self.operands if isinstance(value.type, BufferType)]
        return [*given, writes(self.buffer), MAY_RAISE]


class Native(Evaluates, Op, name="host.native"):
    """Call the C function at an address. It takes and gives numbers, with an `i64` for a pointer, and cannot fail."""

    address = operand(i64)
    arguments = operands()

    def evaluator(self) -> Evaluator:
        prototype = ctypes.PYFUNCTYPE(*(_c_type(value.type) for value in (self.result, *self.arguments)))
        return lambda address, *arguments: prototype(address)(*arguments)


class Peek(HasEffects, Evaluates, Op, name="host.peek"):
    """The number at an address inside a host object."""

    address = operand(i64)

    def effects(self) -> Sequence[Effect]:
        return (reads(),)

    def evaluator(self) -> Evaluator:
        return lambda address: _c_type(self.result.type).from_address(address).value


class Poke(HasEffects, Evaluates, Op, name="host.poke"):
    """Write a number at an address inside a host object."""

    address = operand(i64)
    value = operand()
    result_count = 0

    def effects(self) -> Sequence[Effect]:
        return (writes(),)

    def evaluator(self) -> Evaluator:
        return lambda address, value: setattr(_c_type(self.value.type).from_address(address), "value", value)


class Keep(Evaluates, Op, name="host.keep"):
    """Does nothing, but keeps its operands alive until here."""

    values = operands()
    result_count = 0

    def evaluator(self) -> Evaluator:
        return lambda *values: ()


def _c_type(kind: Type) -> Any:
    if isinstance(kind, FloatType):
        return ctypes.c_double if kind.bits == 64 else ctypes.c_float
    return getattr(ctypes, f"c_int{kind.scalar.bits}")
