"""Expand the ops for which instruction selection has no row. Afterwards, `check` and `guard` alone can fail."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.backends import expansions
from burnish.backends.expansions import Expansion, Formula
from burnish.dialects import casts, checks, floats, ints, vectors
from burnish.dialects.core import Select
from burnish.ir import FloatType, FunctionDefinition, IntType, Op, Type, Value, VectorType, i1, i8, i16, i32, i64, i128
from burnish.ir.interfaces import Checks

_BITWISE = (ints.And, ints.Or, ints.Xor)
_ON_BITS = {ints.Min: ints.And, ints.Mul: ints.And, ints.Max: ints.Or, ints.Add: ints.Xor, ints.Sub: ints.Xor}


def legalize(function: FunctionDefinition) -> None:
    expansions.expand(function, _expansion)


def is_packed(kind: Type) -> bool:
    """Whether it is a vector that lies in `v128` values. Any other is held as its scalars."""
    return isinstance(kind, VectorType) and isinstance(kind.element, IntType | FloatType) and kind.element is not i128


def _expansion(op: Op) -> Expansion | None:
    if isinstance(op, Checks):
        if isinstance(op, checks.CheckedArithmetic):
            return expansions.checked_arithmetic
        if isinstance(op, checks.WrapIndex):
            return expansions.wrap_index
        return None if isinstance(op, checks.Check | checks.Guard) else expansions.nothing
    if not isinstance(op, ints.SameType | ints.Comparison | casts.Cast | Select):
        return None
    source = op.operands[-1].type
    if source.scalar is i1 and isinstance(op, ints.SameType | ints.Compare) and not isinstance(op, _BITWISE):
        return _on_bits
    if isinstance(op, Select) and not op.lanewise:
        return None
    if isinstance(source, VectorType):
        return _vector_expansion(op) if is_packed(source) and is_packed(op.result.type) else expansions.lane_by_lane
    if isinstance(op, ints.Min | ints.Max):
        return expansions.extreme
    if isinstance(op, ints.Division):
        return expansions.division
    return expansions.wide_from_float if isinstance(op, casts.FloatToInt) and op.result.type is i128 else None


def _on_bits(build: Formula, op: Op) -> Value | Sequence[Value]:
    if isinstance(op, ints.Compare) and op.predicate in ("eq", "ne"):
        return build(ints.Xor, build(ints.Xor, *op.operands), int(op.predicate == "eq"))
    kind = next((bitwise for general, bitwise in _ON_BITS.items() if isinstance(op, general)), None)
    return build(kind, *op.operands) if kind else expansions.widened(i8)(build, op)


def _vector_expansion(op: Op) -> Expansion | None:
    source, result = op.operands[-1].type.scalar, op.result.type.scalar
    if isinstance(op, ints.Division):
        return expansions.division if expansions.is_by_power_of_two(op) else expansions.lane_by_lane
    if isinstance(op, ints.Shift):
        is_uniform = op.rhs.constant is not None or isinstance(op.rhs.op, vectors.Splat)
        return None if is_uniform else expansions.lane_by_lane
    if isinstance(op, ints.BitCount):
        return None if isinstance(op, ints.Popcount) and source is i8 else expansions.lane_by_lane
    if isinstance(op, ints.Mul) and source is i8:
        return expansions.widened(i16)
    if isinstance(op, ints.Min | ints.Max) and source is i64:
        return expansions.extreme
    if isinstance(op, ints.UnsignedCompare) and source is i64 and op.predicate not in ("eq", "ne"):
        return expansions.signed_comparison
    if isinstance(op, casts.Truncate) and result is i1:
        return expansions.lowest_bit
    if isinstance(op, casts.IntToFloat | casts.UnsignedToFloat | casts.FloatToInt):
        whole = result if isinstance(op, casts.FloatToInt) else source
        return expansions.lane_by_lane if whole is i64 else None if whole is i32 else _through_i32
    return expansions.lane_by_lane if isinstance(op, floats.FusedMulAdd) else None


def _through_i32(build: Formula, op: casts.Cast) -> Value:
    result = op.result.type.scalar
    if isinstance(op, casts.FloatToInt):
        return build.cast(casts.Truncate, build.cast(casts.FloatToInt, op.value, i32), result)
    extension = casts.SignExtend if isinstance(op, casts.IntToFloat) else casts.ZeroExtend
    return build.cast(casts.IntToFloat, build.cast(extension, op.value, i32), result)
