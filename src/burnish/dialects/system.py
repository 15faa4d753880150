"""What a target with no Python supplies. `burnish.backends.standalone` writes slots and the heap in these terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.dialects.core import Call
from burnish.dialects.mem import ptr
from burnish.ir import Op, Type, Value, i1, i64, operand
from burnish.ir.interfaces import Effect, HasEffects, Pure, reads, writes


class _TouchesMemory(HasEffects):
    def effects(self) -> Sequence[Effect]:
        return reads(), writes()


class SystemCall(Call, _TouchesMemory, name="system.call"):
    """Call a function that cannot fail and does not recurse."""


class Defer(SystemCall, name="system.defer"):
    """Make the call when the frame is left, by any way. It stands before every op of the frame that can fail."""


class Address(Pure, Op, name="system.address"):
    """A pointer as a number."""

    pointer = operand(ptr)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return i64


class Allocate(_TouchesMemory, Op, name="system.allocate"):
    """`size` bytes, aligned to 8, or null if there are none to be had. The size is unsigned."""

    size = operand(i64)
    zeroed = operand(i1)

    @classmethod
    def infer_type(cls, operands: Sequence[Value], attrs: tuple[Any, ...]) -> Type:
        return ptr


class Free(_TouchesMemory, Op, name="system.free"):
    """Give back what `system.allocate` gave, which is not null."""

    address = operand(ptr)
    result_count = 0


class Clear(_TouchesMemory, Op, name="system.clear"):
    """Set `size` bytes to zero."""

    address = operand(ptr)
    size = operand(i64)
    result_count = 0


class Move(_TouchesMemory, Op, name="system.move"):
    """Copy `size` bytes, as `memmove` does. If that is none, the addresses may be anything."""

    target = operand(ptr)
    source = operand(ptr)
    size = operand(i64)
    result_count = 0
