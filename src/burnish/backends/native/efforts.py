"""Which loops repay LLVM's own loop passes, which add half to the time of the function that they are in."""

from __future__ import annotations

from burnish.backends.native.writer import Writer
from burnish.dialects import flow, heap, mem
from burnish.ir import Op, VectorType

UNROLLED = 200  # The most ops in all of the iterations of a loop that LLVM unrolls.
SIMPLE = 16  # Our own passes leave nothing to find in a body with fewer ops, apart from accesses that do not move.


def is_unrolled(loop: Op | None) -> bool:
    if not isinstance(loop, flow.For) or loop.start.constant is None or loop.stop.constant is None:
        return False
    trips, size = -((loop.start.constant - loop.stop.constant) // loop.step), len(loop.body.walk())
    # A large body in a loop of two trips is there so that it is compiled only once.
    return bool(trips * size <= UNROLLED and (trips > 2 or size < 2 * SIMPLE))


def needs_loop_passes(out: Writer, loop: flow.Loop) -> bool:
    """They find nothing in a vector loop, and the scalar loop behind one runs too little to matter."""
    if is_unrolled(loop):
        return True
    if not out.is_innermost(loop):
        return False
    ops = loop.body.walk()
    if any(type(value.type) is VectorType for op in ops for value in op.results or op.operands):
        out.unit.last_vector_loop = loop
        return False
    if out.unit.last_vector_loop is not None and out.unit.last_vector_loop.location == loop.location:
        return False
    return len(ops) >= SIMPLE or any(
        isinstance(op, heap.Load | heap.Store)
        or (isinstance(op, mem.Load | mem.Store) and not loop.defines(op.address))
        for op in ops
    )
