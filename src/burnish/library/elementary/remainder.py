"""fmod, which is always exact."""

import numpy as np

from burnish.library.elementary.arithmetic import Real, residual
from burnish.library.intrinsics import out_of_line, patched, select

_LARGEST_QUOTIENT = 2.0**52
_SAFE_DIVISORS = (2.0**-900, 2.0**900)


def fmod(x: Real, y: Real) -> Real:
    a, b = abs(x), abs(y)
    quotient = np.trunc(a / b)
    rest = residual(a, quotient, b)
    usual = np.copysign(select(rest < 0.0, rest + b, rest), x)  # The division may have rounded up to an integer.
    is_safe = (quotient < _LARGEST_QUOTIENT) & (b > _SAFE_DIVISORS[0]) & (b < _SAFE_DIVISORS[1])
    return patched(~is_safe, usual, "fmod", _long_division, x, y)


@out_of_line
def _long_division(x: Real, y: Real) -> Real:
    """One bit of the quotient a step. Each subtraction is of floats within a factor of two, so it is exact."""
    rest, divisor = abs(x), abs(y)
    if ~((rest < np.inf) & (divisor > 0.0)):
        return np.float64(np.nan)
    multiple = divisor
    while multiple + multiple <= rest:
        multiple = multiple + multiple
    while rest >= divisor:
        if rest >= multiple:
            rest = rest - multiple
        multiple = multiple * 0.5
    return np.copysign(rest, x)
