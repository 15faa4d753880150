"""Python int expressions whose result fits 64 bits although a step of them may not.

The step has been built already, with its overflow check. It is worked out again here in 128 bits, and the check dies
unless something else needs the step.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.declaring import NamedTuple
from burnish.dialects import casts, checks, ints
from burnish.dialects.checks import INT64, TOO_WIDE
from burnish.ir import Op, Value, i64, i128
from burnish.ir.interfaces import Interval
from burnish.library import python_formulas
from burnish.specialize import Specializer
from burnish.specialize.speculation import SMALL
from burnish.specialize.values import INT, Scalar

LIMIT = 2**127
MAX_DEPTH = 4

WRAPPING: dict[type[Op], type[Op]] = {
    checks.CheckedAdd: ints.Add,
    checks.CheckedSub: ints.Sub,
    checks.CheckedMul: ints.Mul,
}


class _Plan(NamedTuple):
    """How to work a value out. With no steps it is only extended, and so keeps its check."""

    value: Value
    bounds: Interval
    steps: tuple[_Plan, ...] = ()


def _plan(cx: Specializer, value: Value, depth: int = MAX_DEPTH) -> _Plan:
    op = value.op
    if depth and isinstance(op, checks.CheckedArithmetic):
        for depths in ((depth - 1, depth - 1), (depth - 1, 0), (0, depth - 1), (0, 0)):
            steps = tuple(_plan(cx, operand, own) for operand, own in zip(op.operands, depths))
            low, high = ints.corners(op.exact.evaluate, *(step.bounds for step in steps))
            if low >= -LIMIT and high <= LIMIT:
                return _Plan(value, (low, high), steps)
    return _Plan(value, INT64 if isinstance(op, checks.CheckedArithmetic) else cx.interval(value))


def _build(cx: Specializer, plan: _Plan) -> Value:
    if not plan.steps:
        return cx.cast(casts.SignExtend, plan.value, i128)
    assert plan.value.op is not None
    cx.bypassed.append(plan.value.op)
    result = cx.apply(WRAPPING[type(plan.value.op)], *(_build(cx, step) for step in plan.steps))
    if plan.bounds[1] == LIMIT:  # Only the two largest products add up to what does not fit.
        cx.only_if(cx.make(ints.Compare("ne", result, cx.constant(-LIMIT, i128))), TOO_WIDE)
    return result


def widened(cx: Specializer, value: Value) -> Value:
    return _build(cx, _plan(cx, value))


def holds_product(value: Value, sums: int = 2) -> bool:
    op = value.op
    if isinstance(op, checks.CheckedMul):
        return True
    return (
        sums > 0 and isinstance(op, checks.CheckedArithmetic) and any(holds_product(x, sums - 1) for x in op.operands)
    )


def may_be_wide(cx: Specializer, *values: Value) -> bool:
    """Whether one is checked, in a call that has a large argument. Elsewhere, 64 bits keep loops simple and quick."""
    if not any(isinstance(value.op, checks.CheckedArithmetic) for value in values):
        return False
    examples = (cx.examples.get(each) for each in cx.function.parameters)
    return any(isinstance(example, int) and abs(example) >= SMALL for example in examples)


def _words(cx: Specializer, wide: Value, dtype: np.dtype[Any] = INT) -> list[Scalar]:
    """The high and the low one."""
    parts = cx.apply(ints.Shr, wide, cx.constant(64, i128)), wide
    return [Scalar(dtype, (cx.cast(casts.Truncate, part, i64),)) for part in parts]


def narrowed(cx: Specializer, wide: Value) -> Value:
    low = cx.cast(casts.Truncate, wide, i64)
    cx.only_if(cx.make(ints.Compare("eq", cx.cast(casts.SignExtend, low, i128), wide)), TOO_WIDE)
    return low


def modulo(cx: Specializer, a: Value, b: Value) -> Value:
    remainder: Value = cx.use(python_formulas.wide_modulo, *_words(cx, widened(cx, a)), Scalar(INT, (b,))).value
    if cx.proves(cx.affine(b) - 1):  # Says nothing new, but lets the analyses see the range.
        return cx.apply(ints.Max, cx.apply(ints.Min, remainder, cx.sub(b, 1)), cx.constant(0))
    return remainder


def floor_divide(cx: Specializer, a: Value, b: Value) -> Value:
    if (b.constant or 0) > 0 and b.constant.bit_count() == 1:
        return shift_right(cx, a, cx.constant(b.constant.bit_length() - 1))
    fits, quotient = cx.items(cx.use(python_formulas.wide_quotient, *_words(cx, widened(cx, a)), Scalar(INT, (b,))))
    cx.only_if(cx.truth(fits), TOO_WIDE)
    return cx.as_index(quotient)


def shift_right(cx: Specializer, a: Value, count: Value) -> Value:
    shifted = cx.apply(ints.Shr, widened(cx, a), cx.cast(casts.SignExtend, cx.minimum(count, 127), i128))
    return cx.cast(casts.Truncate, shifted, i64) if cx.interval(count)[0] >= 64 else narrowed(cx, shifted)


def compare(cx: Specializer, predicate: str, a: Value, b: Value) -> Value:
    return cx.make(ints.Compare(predicate, widened(cx, a), widened(cx, b)))


def to_float(cx: Specializer, value: Value) -> Scalar:
    result: Scalar = cx.use(python_formulas.wide_float, *_words(cx, widened(cx, value)))
    return result
