"""Scalar draws from a `RandomState`, whose algorithms NumPy has frozen and does not export.

The formulas have the form of those for a `Generator`, and call the same C math library as NumPy, for the same bits.
"""

from typing import Any

import numpy as np

from burnish.library.generator_draws import (
    Draw,
    Items,
    Real,
    Weights,
    chosen,
    count,
    gumbel,
    is_positive,
    is_size,
    laplace,
    logistic,
    poisson,
    random,
    real,
    triangular,
    uniform,
    up_to,
    weighted_choice,
)
from burnish.library.generator_states import binomial_cache, c_call, field, peek, poke, require_plain_rounding

__all__ = ["gumbel", "laplace", "logistic", "poisson", "random", "triangular", "uniform"]  # The same for both.

SMALL_MEAN = 30.0
# Only the exported method for a large mean, that of a `Generator`, is free to change in later versions.
SHARES_BTPE = np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0"

rand = random_sample = random


def _unit(rng: Any) -> Real:
    require_plain_rounding()
    return np.float64(real(rng, "random_standard_uniform"))


def _log(x: Real) -> Real:
    return c_call("log", np.float64, x)


def _exp(x: Real) -> Real:
    return c_call("exp", np.float64, x)


def _pow(x: Real, y: Real) -> Real:
    return c_call("pow", np.float64, x, y)


def _exponential(rng: Any) -> Real:
    return -_log(1.0 - _unit(rng))


def _gauss(rng: Any) -> Real:
    """Marsaglia's polar method makes two at a time, and the generator keeps the spare one."""
    flag, spare = field(rng, "has gauss"), field(rng, "gauss")
    if peek(flag, np.int32):
        result = peek(spare, np.float64)
        poke(flag, np.int32(0))
        poke(spare, 0.0)
        return result
    while True:
        x, y = 2.0 * _unit(rng) - 1.0, 2.0 * _unit(rng) - 1.0
        square = x * x + y * y
        if (square < 1.0) & (square != 0.0):
            scale = np.sqrt(-2.0 * _log(square) / square)
            poke(spare, scale * x)
            poke(flag, np.int32(1))
            return scale * y


def _gamma(rng: Any, shape: Real) -> Real:
    if shape == 1.0:
        return _exponential(rng)
    return _small_gamma(rng, shape) if shape < 1.0 else _large_gamma(rng, shape)


def _small_gamma(rng: Any, shape: Real) -> Real:
    while True:
        u, limit = _unit(rng), _exponential(rng)
        if u > 1.0 - shape:
            excess = -_log((1 - u) / shape)
            u, limit = 1.0 - shape + shape * excess, limit + excess
        if (x := _pow(u, 1.0 / shape)) <= limit:
            return x


def _large_gamma(rng: Any, shape: Real) -> Real:
    """Marsaglia and Tsang's method."""
    d = shape - 1.0 / 3.0
    c = 1.0 / np.sqrt(9 * d)
    while True:
        x = _gauss(rng)
        v = 1.0 + c * x
        if v > 0.0:
            v, u = v * v * v, _unit(rng)
            if u < 1.0 - 0.0331 * (x * x) * (x * x) or _log(u) < 0.5 * x * x + d * (1.0 - v + _log(v)):
                return d * v


def _between(rng: Any, low: int, stop: int) -> Any:
    high = np.int64(stop) - 1
    mask = np.uint64(high - low)
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask >> shift
    return up_to(rng, low, high, mask)


def standard_normal(rng: Any) -> Draw[float]:
    return True, lambda: float(_gauss(rng))


randn = standard_normal


def normal(rng: Any, loc: Real = 0.0, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: float(loc + scale * _gauss(rng))


def lognormal(rng: Any, mean: Real = 0.0, sigma: Real = 1.0) -> Draw[float]:
    return is_size(sigma), lambda: float(_exp(mean + sigma * _gauss(rng)))


def standard_exponential(rng: Any) -> Draw[float]:
    return True, lambda: float(_exponential(rng))


def exponential(rng: Any, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: float(scale * _exponential(rng))


def weibull(rng: Any, a: Real) -> Draw[float]:
    return is_positive(a), lambda: float(_pow(_exponential(rng), 1.0 / a))


def standard_gamma(rng: Any, shape: Real) -> Draw[float]:
    return is_positive(shape), lambda: float(_gamma(rng, shape))


def gamma(rng: Any, shape: Real, scale: Real = 1.0) -> Draw[float]:
    return is_positive(shape) & is_size(scale), lambda: float(scale * _gamma(rng, shape))


def chisquare(rng: Any, df: Real) -> Draw[float]:
    return is_positive(df / 2.0), lambda: float(2.0 * _gamma(rng, df / 2.0))


def pareto(rng: Any, a: Real) -> Draw[float]:
    return is_positive(a), lambda: float(_exp(_exponential(rng) / a) - 1)


def power(rng: Any, a: Real) -> Draw[float]:
    return is_positive(a), lambda: float(_pow(1 - _exp(-_exponential(rng)), 1.0 / a))


def standard_t(rng: Any, df: Real) -> Draw[float]:
    return is_positive(df / 2), lambda: float(np.sqrt(df / 2) * _gauss(rng) / np.sqrt(_gamma(rng, df / 2)))


def beta(rng: Any, a: Real, b: Real) -> Draw[float]:
    """With neither parameter above 1, NumPy has another method."""

    def share() -> float:
        first = _gamma(rng, a)
        return float(first / (first + _gamma(rng, b)))

    return is_positive(a) & is_positive(b) & ((a > 1) | (b > 1)), share


def geometric(rng: Any, p: Real) -> Draw[int]:
    def trials() -> int:
        if p >= 1 / 3:
            return count(rng, "random_geometric_search", p)
        return int(np.ceil(c_call("log1p", np.float64, -_unit(rng)) / _log(1 - p)).astype(np.int64))

    return (p > 1e-7) & (p <= 1), trials


def _successes(rng: Any, n: Any, p: Real) -> Any:
    """Of a chance up to one half. A small mean is found by walking along the distribution."""
    mean, q = n * p, 1.0 - p
    if mean > SMALL_MEAN:
        return c_call("random_binomial_btpe", np.int64, field(rng, "bitgen"), n, p, binomial_cache())
    none, most = _exp(n * _log(q)), np.minimum(n, mean + 10.0 * np.sqrt(mean * q + 1)).astype(np.int64)
    while True:
        found, chance, left = np.int64(0), none, _unit(rng)
        while (left > chance) & (found < most):
            found, left = found + 1, left - chance
            chance = (n - found + 1) * p * chance / (found * q)
        if left <= chance:
            return found


def binomial(rng: Any, n: int, p: Real) -> Draw[int]:
    trials, rarer = np.int64(n), np.minimum(p, 1.0 - p)

    def draw() -> int:
        found = _successes(rng, trials, rarer)
        return int(found if p <= 0.5 else trials - found)

    return (n >= 0) & (n < 2**31) & (rarer >= 0) & (SHARES_BTPE | (trials * rarer <= SMALL_MEAN)), draw


def randint(rng: Any, low: int, high: int | None = None) -> Draw[int]:
    first, stop = (0, low) if high is None else (low, high)
    return first < stop, lambda: int(_between(rng, first, stop))


def choice(rng: Any, a: Items, *, p: Weights = None) -> Draw[Any]:
    size = a if isinstance(a, int) else len(a)
    if p is not None:
        return weighted_choice(rng, a, size, p)
    return size > 0, lambda: chosen(a, _between(rng, 0, size))
