"""Tell a change to the user's program from one that only tidies what the compiler itself put there.

Reading and specializing leave much behind: a block after each `return`, constants, extents, index arithmetic, values
that a loop carries in case they are needed. Removing those is no optimization of the program, so it is not traced.
"""

from __future__ import annotations

from burnish.dialects import arrays, buffers, flow, host, ints, py
from burnish.dialects.core import Call, Return
from burnish.ir import FloatType, Op
from burnish.ir.interfaces import Checks, Terminator

_TIDYING = ("trivial-merge", "dead-channel", "dead-argument", "dead-allocation", "same-merge")
_WORK = (arrays.Nest, buffers.Access, buffers.Alloc, flow.Loop, host.HostCall, Call, Checks)
_NUMPY_INTEGERS = (ints.Add, ints.Sub, ints.Mul)  # Sizes and indices use the exact kinds.


def is_scaffolding(keyword: str, op: Op, how: str) -> bool:
    if keyword == "simplify-cfg-reach":  # The op is the first of its block.
        falls_off = isinstance(op, py.Literal) and op.value is None and isinstance(op.next, Return)
        return falls_off or isinstance(op, Terminator)
    if keyword in ("dce", "gvn", "licm"):
        return how in _TIDYING or not _is_work(op)
    if keyword == "sccp" and how == "constant":  # What a loop or a branch gives is mostly the tag of a union.
        return bool(op.regions) or not _is_work(op)
    return False


def _is_work(op: Op) -> bool:
    if isinstance(op, _WORK) or type(op) in _NUMPY_INTEGERS or op.name == "buf.product":
        return True
    return not (op.is_constant or op.is_undefined) and any(type(each.type) is FloatType for each in op.results)
