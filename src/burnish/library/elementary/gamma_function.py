"""gamma and lgamma, from Stirling's series in pair arithmetic. Only lgamma of a positive number runs in vectors.

Limit: log|gamma| is known to about 2**-58 absolutely, so lgamma loses relative accuracy beside its negative zeros.
"""

import numpy as np

from burnish.library.elementary.arithmetic import Pair, Real, exact_product, exact_sum, horner, ordered_sum
from burnish.library.elementary.coefficients import (
    EULER_PARTS,
    HALF_LOG_TAU_PARTS,
    LGAMMA_NEAR_1,
    LGAMMA_NEAR_2,
    ONE_MINUS_EULER_PARTS,
    STIRLING,
)
from burnish.library.elementary.exponential import exp_of_pair
from burnish.library.elementary.logarithm import decompose_normal, log, log_as_pair
from burnish.library.intrinsics import Arm, mul_add, out_of_line, patched, select, straight, when

_POLE_DOMINATES = 2.0**-60  # gamma(x) rounds to 1/x.
_FIRST_TERM_DOMINATES = 2.0**70  # lgamma(x) rounds to x (log(x) - 1).
_STIRLING_FROM = 10.0


@out_of_line
def gamma(x: Real) -> Real:
    if abs(x) < _POLE_DOMINATES:
        return 1.0 / x
    if x > 172.0:
        return np.float64(np.inf)
    if (x != x) | _is_pole(x):
        return np.float64(np.nan)
    high, low = _log_gamma(x)
    magnitude = exp_of_pair(high, low)
    negative = (x < 0.0) & (np.floor(x) != 2.0 * np.floor(0.5 * x))
    return select(negative, -magnitude, magnitude)


def lgamma(x: Real) -> Real:
    """Under 10 it climbs ten steps at once: with u = x (x + 9), the ten factors are u plus 0, 8, 14, 18 and 20."""
    climbs = x < _STIRLING_FROM
    product = u = _multiply(exact_sum(x, 9.0), (x, 0.0))
    for offset in (8.0, 14.0, 18.0, 20.0):
        product = _multiply(product, _add(u, (offset, 0.0)))
    high, low = _log_of_pair(select(climbs, product[0], 1.0), select(climbs, product[1], 0.0))
    usual, _ = _add(_stirling(*exact_sum(x, select(climbs, np.float64(_STIRLING_FROM), 0.0))), (-high, -low))

    def near_root() -> Real:
        first = _near_root(x - 1.0, -EULER_PARTS[0], -EULER_PARTS[1], LGAMMA_NEAR_1)
        second = _near_root(x - 2.0, ONE_MINUS_EULER_PARTS[0], ONE_MINUS_EULER_PARTS[1], LGAMMA_NEAR_2)
        return select(x < 1.5, first, second)

    usual = when(abs(abs(x - 1.5) - 0.5) <= 0.125, Arm(near_root), usual)
    return patched(~((x >= _POLE_DOMINATES) & (x <= _FIRST_TERM_DOMINATES)), usual, None, _lgamma_far_out, x)


@out_of_line
def _lgamma_far_out(x: Real) -> Real:
    if x != x:
        return x
    if _is_pole(x):
        return np.float64(np.inf)
    if (abs(x) < _POLE_DOMINATES) | (x > _FIRST_TERM_DOMINATES):
        logarithm = log(abs(x))
        return select(x > 1.0, x * (logarithm - 1.0), -logarithm)
    high, _ = _log_gamma(x)
    return high


def _is_pole(x: Real) -> Real:
    return (x <= 0.0) & (np.floor(x) == x)


def _near_root(u: Real, slope: float, slope_low: float, terms: tuple[float, ...]) -> Real:
    high, low = exact_product(u, slope)
    return high + mul_add(u, mul_add(u, horner(u, terms), slope_low), low)


def _log_gamma(x: Real) -> Pair:
    """log|gamma(x)| away from the poles."""
    if x > -_STIRLING_FROM:
        return _log_gamma_by_recurrence(x, np.float64(0.0))
    # |gamma(x) gamma(1 - x)| = pi / |sin(pi x)| has period 1, so it can be taken near zero, with no pair sine.
    r = abs(x - np.rint(x))
    reflected, reflected_low = exact_sum(1.0, -x)
    high, low = _log_gamma_by_recurrence(reflected, reflected_low)
    zero = np.float64(0.0)
    return _add(_add(_log_gamma_by_recurrence(r, zero), _log_gamma_by_recurrence(1.0 - r, zero)), (-high, -low))


@out_of_line
def _log_gamma_by_recurrence(x: Real, x_low: Real) -> Pair:
    """Climb by gamma(x) = gamma(x + 1) / x until Stirling's series holds."""
    product, product_low = np.float64(1.0), np.float64(0.0)
    while x < _STIRLING_FROM:
        product, product_low = _multiply((product, product_low), (x, x_low))
        x, x_low = _add((x, x_low), (1.0, 0.0))
    high, low = _log_of_pair(product, product_low)
    return _add(_stirling(x, x_low), (-high, -low))


@straight
def _stirling(x: Real, x_low: Real) -> Pair:
    high, low = _log_of_pair(x, x_low)
    leading = _add(_multiply(_add((x, x_low), (-0.5, 0.0)), (high, low)), (-x, -x_low))
    series = horner(1.0 / (x * x), STIRLING) / x
    return _add(_add(leading, HALF_LOG_TAU_PARTS), (series, 0.0))


@straight
def _log_of_pair(x: Real, x_low: Real) -> Pair:
    """log|x + x_low| for a normal x."""
    f, k = decompose_normal(abs(x))
    high, low = log_as_pair(f, k)
    return high, low + x_low / x


@straight
def _add(a: Pair, b: Pair) -> Pair:
    high, low = exact_sum(a[0], b[0])
    return ordered_sum(high, low + (a[1] + b[1]))


@straight
def _multiply(a: Pair, b: Pair) -> Pair:
    high, low = exact_product(a[0], b[0])
    return ordered_sum(high, low + mul_add(a[0], b[1], a[1] * b[0]))
