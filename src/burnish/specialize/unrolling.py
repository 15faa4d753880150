"""Which loops are short enough to write out, judged from the untyped IR."""

from __future__ import annotations

from typing import Any

from burnish.dialects import flow, py
from burnish.ir import Block, Value

MAX_UNROLLED = 4
MAX_UNROLLED_OPS = 600  # For a loop with others inside it.


def most_unrolled(loop: flow.Loop) -> int:
    """The greatest constant count at which to write this loop out."""
    if not any(isinstance(inner, flow.Loop) for inner in loop.body.walk()):
        return MAX_UNROLLED
    return max(1, min(MAX_UNROLLED, MAX_UNROLLED_OPS // _written_out_size(loop.body)))


def _written_out_size(block: Block) -> int:
    """How many ops a block has once its loops are unrolled. It is too many unless each has a short, literal count."""
    size = 0
    for op in block:
        inner = sum(_written_out_size(region.entry) for region in op.regions)
        size += 1 + (inner * _literal_count(op) if isinstance(op, flow.Loop) else inner)
    return size


def _literal_count(loop: flow.Loop) -> int:
    source = loop.iterable.op if isinstance(loop, py.For) else None
    count = MAX_UNROLLED_OPS
    if isinstance(source, py.Display) and not source.starred:
        count = len(source.items)
    elif isinstance(source, py.Call) and getattr(source.callee.op, "variable", None) == "range":
        bounds = [_literal_int(argument) for argument in source.arguments]
        if len(bounds) in (1, 2) and None not in bounds:
            count = max(bounds[-1] - sum(bounds[:-1]), 0)
    return count if count <= MAX_UNROLLED else MAX_UNROLLED_OPS


def _literal_int(value: Value) -> Any:
    op, sign = value.op, 1
    if isinstance(op, py.Operator) and op.function == "neg":
        op, sign = op.arguments[0].op, -1
    return sign * op.value if isinstance(op, py.Literal) and type(op.value) is int else None
