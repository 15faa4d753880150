"""The integers of a typed function, worked out for the example call without running it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from burnish.dialects import buffers, flow, mem
from burnish.dialects.buffers import buffer_type
from burnish.ir import FunctionDefinition, IntType, Value
from burnish.ir.interfaces import Folds
from burnish.passes.prover import stated_extent


class Sizes:
    """A number that changes in a loop is taken in its first iteration and its last, whichever gives more."""

    def __init__(self, function: FunctionDefinition, examples: Sequence[Any]) -> None:
        self._runs = [_evaluated(function, examples, at_end) for at_end in (False, True)]

    def of(self, value: Value) -> int | None:
        """None if it depends on the arrays' items."""
        found = [number for known in self._runs if (number := known.get(value)) is not None]
        return max(found, default=None)

    def shape(self, buffer: Value) -> tuple[int, ...] | None:
        shapes = [[_extent(buffer, axis, known) for axis in range(buffer_type(buffer).rank)] for known in self._runs]
        whole = [tuple(max(extent or 0, 0) for extent in shape) for shape in shapes if None not in shape]
        return max(whole, key=lambda shape: (all(shape), sum(shape)), default=None)


def _evaluated(function: FunctionDefinition, examples: Sequence[Any], at_end: bool) -> dict[Value, Any]:
    known = dict(zip(function.parameters, examples))
    for op in function.walk():
        operands: list[Any] = [known.get(operand) for operand in op.operands]
        if op.is_constant:
            known[op.result] = op.attrs[0]
        elif isinstance(op, flow.For):
            start, stop = operands[:2]
            known[op.index] = max(start, stop - op.step) if at_end and None not in (start, stop) else start
        elif isinstance(op, mem.Split):
            known.update(zip(op.body.arguments, (0, operands[0])))
        elif isinstance(op, buffers.Extent):
            known[op.result] = _extent(op.buffer, op.axis, known)
        elif isinstance(op, Folds) and all(type(each.type) is IntType for each in (*op.operands, *op.results)):
            folded = op.fold(operands)
            known[op.result] = known.get(folded) if isinstance(folded, Value) else folded
    return known


def _extent(buffer: Value, axis: int, known: dict[Value, Any]) -> int | None:
    if known.get(buffer) is not None:
        return int(known[buffer].shape[axis])
    stated = stated_extent(buffer, axis)
    if stated is None:  # What NumPy gives, or a loop carries, is told its shape afterwards.
        told = next((user for user in buffer.users if isinstance(user, buffers.Shaped)), None)
        stated = told.shape[axis] if told and told.shape[axis].op not in buffer.users else None
    return known.get(stated) if isinstance(stated, Value) else stated
