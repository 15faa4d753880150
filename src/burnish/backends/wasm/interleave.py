"""Keep the parts of a long vector abreast of each other through a long chain of arithmetic.

An engine computes a pure value just before its first use, so it would run all of one part's polynomial before the
next part's, and the processor cannot look far enough ahead to overlap them. A store has a fixed place in the order.
So every few links, the chain's value is stored to the memory under `LOWEST`, which nothing reads.
"""

from __future__ import annotations

from burnish.backends.wasm.layout import LOWEST
from burnish.backends.wasm.legalize import is_packed
from burnish.dialects import mem
from burnish.dialects.vectors import lanes_of
from burnish.ir import Builder, FunctionDefinition, Op, Value, i1
from burnish.ir.interfaces import Pure

LINKS = 10  # Between two stores.
MIN_REST = 4  # The links that must follow one.


def interleave(function: FunctionDefinition) -> None:
    for block in function.blocks:
        ops = [op for op in block if _is_link(op)]
        rest: dict[Op, int] = {}
        for op in reversed(ops):
            rest[op] = max((rest[user] + 1 for user in op.result.users if user in rest), default=0)
        since: dict[Value, int] = {}
        for op in ops:
            links = since[op.result] = 1 + max(since.get(operand, 0) for operand in op.operands)
            if links >= LINKS and rest[op] >= MIN_REST and 16 < _size(op.result) <= LOWEST:
                build, since[op.result] = Builder(block, op.next, op.location), 0
                build.insert(mem.Store(build.constant(0, mem.ptr), op.result, 0))


def _is_link(op: Op) -> bool:
    return isinstance(op, Pure) and bool(op.operands) and is_packed(op.result.type)


def _size(vector: Value) -> int:
    element = vector.type.scalar
    return 0 if element is i1 else int(element.bits // 8 * lanes_of(vector))
