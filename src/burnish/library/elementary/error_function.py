"""erf and erfc: a polynomial near zero, and one with an exponential beyond. Neither has a cold path."""

import numpy as np

from burnish.library.elementary.arithmetic import (
    Real,
    at_most,
    exact_product,
    ordered_sum,
    pair_quotient,
    polynomial,
)
from burnish.library.elementary.coefficients import ERF, ERF_TAIL, ERFC
from burnish.library.elementary.exponential import exp, exp_unscaled, scale
from burnish.library.intrinsics import mul_add, select


def erf(x: Real) -> Real:
    a = at_most(abs(x), 6.0)
    near = mul_add(a, _careful_polynomial(a * a, ERF), a)
    far = 1.0 - exp(_careful_polynomial(a - 1.0, ERF_TAIL))
    return np.copysign(select(a < 1.0, near, far), x)


def erfc(x: Real) -> Real:
    a = at_most(abs(x), 28.0)
    head, head_low = ordered_sum(1.0, -x)
    near = head + mul_add(-x, _careful_polynomial(a * a, ERF), head_low)

    # exp turns the absolute error of its argument into a relative one, so the square has to be exact.
    square, square_low = exact_product(a, a)
    head, tail, biased = exp_unscaled(-square, -square_low)
    top, top_low = ordered_sum(head, mul_add(head + tail, _careful_polynomial((a - 3.0) / (a + 3.0), ERFC), tail))
    bottom, bottom_low = ordered_sum(a + a, 1.0)
    far = scale(pair_quotient(top, top_low, bottom, bottom_low), biased)
    return select(a < 0.5, near, select(x < 0.0, 2.0 - far, far))


def _careful_polynomial(x: Real, coefficients: tuple[float, ...]) -> Real:
    """Like `polynomial`, but the constant term, which is the largest here, goes through only one rounding."""
    return mul_add(x, polynomial(x, coefficients[1:]), coefficients[0])
