"""What `np.power` does besides calling `pow`: its shortcuts, and its one error."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.dialects import casts
from burnish.ir import i64
from burnish.library import nests
from burnish.library.elements import element
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, number
from burnish.specialize.values import BOOL, INT, Array, DType, Scalar

LARGEST_MULTIPLIED = 32
_MULTIPLIED_OUT = {halves / 2 for halves in range(-2 * LARGEST_MULTIPLIED, 2 * LARGEST_MULTIPLIED + 1)} - {0, -1}


def require_no_negative_power(
    cx: Specializer,
    operands: Sequence[Array | Scalar],
    dtype: DType,
    where: Array | None = None,
    out: Array | None = None,
) -> None:
    """NumPy looks only at the exponents that it uses, so there is no error if the result is empty."""
    exponent = operands[1]
    if exponent.dtype.kind == "b" or (
        isinstance(exponent, Scalar) and cx.ensures(cx.affine(cast(cx, exponent, INT).value))
    ):
        return

    def is_negative(_: Scalar, item: Scalar, *mask: Scalar) -> Scalar:
        found: Scalar = element(cx, "less", cast(cx, item, dtype), number(cx, 0, dtype))
        return element(cx, "logical_and", found, *mask) if mask else found

    negative = nests.elementwise(cx, [*operands, *filter(None, [where])], BOOL, is_negative)
    message = "Integers to negative integer powers are not allowed."
    fails = cx.truth(cx.use(np.any, negative))
    if out and isinstance(exponent, Array):
        cx.when(fails, lambda: cx.call_host(_power_until_it_fails, [*operands, out, where or cx.lift(True)], False))
    cx.require(cx.negate(fails), ValueError, message)


def _power_until_it_fails(base: Any, exponent: Any, out: Any, where: Any) -> None:
    """Which items are stored before the error is a matter of NumPy's own order of work."""
    np.power(base, exponent, out=out, where=where, casting="unsafe")


def power(cx: Specializer, base: Scalar, exponent: Scalar, shortcuts: bool) -> Any:
    """With `shortcuts`, a power of 2, 0.5 or -1 is a square, a square root or a reciprocal, as for NumPy's arrays."""
    known = exponent.known
    if known == 2:
        return element(cx, "multiply", base, base, scalar_math=not shortcuts)
    if known == 1:
        return base
    if known == 3 and base.dtype.kind != "c":  # Two roundings are within the 2 ULP that a power may be off by.
        return element(cx, "multiply", element(cx, "multiply", base, base), base)
    if known == 4 and base.dtype.kind != "c":  # Off by at most 1.92 ULP.
        return element(cx, "square", element(cx, "square", base))
    if base.dtype.kind == "f" and known in _MULTIPLIED_OUT and not (shortcuts and known == 0.5):
        from burnish.library.elementary.fixed_powers import fixed_power

        return cx.result_of(fixed_power, base, float(known))
    special = {2: "square", 0.5: "sqrt", -1: "reciprocal"} if shortcuts and base.dtype.kind in "fc" else {}
    if known is not None or not special:
        if known in special:
            return element(cx, special[known], base)
        return _any_power(cx, base, exponent)

    def by_value(cases: list[tuple[float, str]]) -> Any:
        if not cases:
            return _any_power(cx, base, exponent)
        matches = element(cx, "equal", exponent, number(cx, cases[0][0], exponent.dtype)).value
        return cx.branch(matches, lambda: element(cx, cases[0][1], base), lambda: by_value(cases[1:]))

    return by_value(list(special.items()))


def _any_power(cx: Specializer, base: Scalar, exponent: Scalar) -> Any:
    """An exponent that was an integer before NumPy's promotion is multiplied out, if it turns out to be small."""
    made = exponent.value.op
    made = made.value.op if isinstance(made, casts.FloatResize) else made
    if base.dtype.kind != "f" or type(made) is not casts.IntToFloat or made.value.type is not i64:
        return element(cx, "power", base, exponent)
    from burnish.library.elementary.fixed_powers import integer_power

    count = made.value
    is_small = cx.both(cx.compare("ge", count, -LARGEST_MULTIPLIED), cx.compare("le", count, LARGEST_MULTIPLIED))
    by_squaring = partial(cx.result_of, integer_power, base, Scalar(INT, (count,)))
    return cx.branch(is_small, by_squaring, partial(element, cx, "power", base, exponent))
