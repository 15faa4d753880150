"""Do 64-bit arithmetic on small items, such as `int(pixel) * 3`, in lanes only as wide as its range needs."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.dialects import buffers, casts, ints, vectors
from burnish.dialects.core import Select
from burnish.ir import IntType, Op, Value, i16, i32, i64
from burnish.loops.plans import Plan, varying_values
from burnish.passes.prover import Prover
from burnish.passes.simplifier import Simplifier

_SAME_IF_IT_FITS = (ints.IntBinary, ints.Compare, Select, casts.IntToFloat, casts.Truncate)


def plan_narrowing(plan: Plan, ops: Sequence[Op], prover: Prover) -> int:
    """Fill in the plan's `narrow`. Gives the bits of the widest integer that is computed from loaded ones."""
    loaded = [op.result for op in ops if isinstance(op, buffers.Load) and op.result in plan.varying]
    data, widest = varying_values(plan.loop.body, loaded), 0
    for op in ops:
        if not isinstance(op, _SAME_IF_IT_FITS) or op.result not in data or op.operands[-1].type is not i64:
            continue
        ends = [end for value in (*op.operands, op.result) if value.type is i64 for end in prover.interval(value)]
        kinds = (i32,) if isinstance(op, casts.IntToFloat) else (i16, i32)
        kind = next((each for each in kinds if all(each.wrap(end) == end for end in ends)), i64)
        if kind is not i64 and not (isinstance(op, ints.IntBinary) and op.unsigned):
            plan.narrow[op] = kind
        widest = max(widest, kind.bits)
    return widest


def in_narrow_lanes(build: Simplifier, op: Op, operands: Sequence[Value], kind: IntType) -> Value:
    """The op on vectors. An integer result is widened again, which goes unused if what follows is narrow too."""
    if isinstance(op, casts.Truncate):
        return _resized(build, operands[0], op.result.type.scalar)
    operands = [_resized(build, each, kind) if each.type.scalar is i64 else each for each in operands]
    scalar = kind if op.result.type is i64 else op.result.type
    result = build.make(op.create(operands, [operands[-1].type.with_scalar(scalar)], op.attrs))
    return build.cast(casts.SignExtend, result, i64) if op.result.type is i64 else result


def _resized(build: Simplifier, value: Value, kind: IntType) -> Value:
    source = value.op
    if isinstance(source, vectors.Splat):
        return build.make(vectors.Splat(_resized(build, source.value, kind), type=value.type.with_scalar(kind)))
    if not isinstance(source, casts.SignExtend | casts.ZeroExtend):
        return build.cast(casts.Truncate, value, kind)
    bits = source.value.type.scalar.bits
    return (
        source.value
        if bits == kind.bits
        else build.cast(type(source) if bits < kind.bits else casts.Truncate, source.value, kind)
    )
