"""asin, acos, atan and atan2: a multiple of pi/4, plus an odd polynomial of an argument no larger than 1/2."""

import numpy as np

from burnish.library.elementary.arithmetic import Real, ordered_sum, polynomial
from burnish.library.elementary.coefficients import ASIN, ATAN, QUARTER_PI_PARTS
from burnish.library.intrinsics import mul_add, out_of_line, patched, select

Terms = tuple[float, ...]  # float32 has constants of its own.


def asin(x: Real, terms: Terms = ASIN, quarter: Terms = QUARTER_PI_PARTS) -> Real:
    near_zero, t, z = _fold_sine(abs(x))
    return np.copysign(_angle(select(near_zero, 0.0, x.dtype.type(2)), t, z, terms, quarter), x)


def acos(x: Real, terms: Terms = ASIN, quarter: Terms = QUARTER_PI_PARTS) -> Real:
    near_zero, t, z = _fold_sine(abs(x))
    sign = np.copysign(1.0, x)
    return _angle(select(near_zero, 2.0, mul_add(sign, -2.0, 2.0)), -sign * t, z, terms, quarter)


def atan(x: Real, terms: Terms = ATAN, quarter: Terms = QUARTER_PI_PARTS) -> Real:
    eighths, top, bottom = _fold_slope(abs(x), x.dtype.type(1))
    t = top / bottom
    return np.copysign(_angle(eighths, t, t * t, terms, quarter), x)


def atan2(y: Real, x: Real, terms: Terms = ATAN, quarter: Terms = QUARTER_PI_PARTS) -> Real:
    return patched(abs(y) + abs(x) == np.inf, _direction(y, x, terms, quarter), "atan2", _atan2_of_huge, y, x)


def _direction(y: Real, x: Real, terms: Terms = ATAN, quarter: Terms = QUARTER_PI_PARTS) -> Real:
    eighths, top, bottom = _fold_slope(abs(y), abs(x))
    sign = np.copysign(1.0, x)
    t = sign * top / select(bottom == 0.0, 1.0, bottom)
    return np.copysign(_angle(mul_add(sign, eighths - 2.0, 2.0), t, t * t, terms, quarter), y)


def _angle(eighths: Real, t: Real, z: Real, terms: Terms, quarter: Terms) -> Real:
    """eighths * pi/4 + t + t z P(z). The head's error counts double where the head is above 1 and the result below."""
    head, error = ordered_sum(eighths * quarter[0], t)
    return head + mul_add(t * z, polynomial(z, terms), mul_add(eighths, quarter[1], error))


def _fold_sine(a: Real) -> tuple[Real, Real, Real]:
    """Whether a <= 1/2, then t and z for `_angle`. Above 1/2, asin(a) = pi/2 - 2 asin(sqrt((1 - a) / 2))."""
    near_zero = a <= 0.5
    z = select(near_zero, a * a, mul_add(a, -0.5, 0.5))
    return near_zero, select(near_zero, a, -2.0 * np.sqrt(z)), z


def _fold_slope(rise: Real, run: Real) -> tuple[Real, Real, Real]:
    """Turn a vector of the first quadrant back by 0, 1 or 2 eighths of a turn: that count, and the new rise and run.

    The diagonal takes the slopes from 1/2 to 2, where `rise - run` is exact.
    """
    flat = rise + rise <= run
    steep = rise > run + run
    eighths = select(flat, 0.0, select(steep, 2.0, rise.dtype.type(1)))
    top = select(steep, 0.0, rise) - select(flat, 0.0, run)
    bottom = select(flat, 0.0, rise) + select(steep, 0.0, run)
    return eighths, top, bottom


@out_of_line
def _atan2_of_huge(y: Real, x: Real) -> Real:
    """By a vector of the same direction whose components have a finite sum."""
    is_infinite = np.isinf(x) | np.isinf(y)
    rise = select(is_infinite, np.copysign(np.float64(np.isinf(y)), y), 0.5 * y)
    return _direction(rise, select(is_infinite, np.copysign(np.float64(np.isinf(x)), x), 0.5 * x))
