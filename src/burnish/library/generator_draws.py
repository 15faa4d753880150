"""Scalar draws from a `Generator`, by the C functions that NumPy itself calls.

Each formula is named for its method. It gives whether the parameters are surely valid, and a function that makes the
draw if so. NumPy is asked about any others, so that its errors and special cases are not written twice.
The annotations say how each parameter is converted, and which type NumPy gives.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np

from burnish.library import pcg
from burnish.library.generator_states import ROUNDS_PLAINLY, binomial_cache, c_call, field

T = TypeVar("T")
Draw = tuple[Any, Callable[[], T]]
Real = Annotated[Any, "a float64"]
Items = Annotated[Any, "an int, or a vector to choose from"]
Weights = Annotated[Any, "None, or a vector of float64s"]

SURELY_ONE = 1e-9  # How far from 1 probabilities may add up to, well inside what NumPy allows.
LARGE = 1e15  # Under every limit that NumPy puts on a parameter.


def real(rng: Any, function: str, *parameters: Any) -> float:
    return float(c_call(function, np.float64, field(rng, "bitgen"), *parameters))


def count(rng: Any, function: str, *parameters: Any) -> int:
    return int(c_call(function, np.int64, field(rng, "bitgen"), *parameters))


def up_to(rng: Any, low: Any, high: Any, mask: Any) -> Any:
    """From `low` to `high` inclusive: by rejection under a mask, or by Lemire's method if that is 0."""
    return c_call(
        "random_bounded_uint64", np.int64, field(rng, "bitgen"), low, np.int64(high) - low, mask, np.int64(mask != 0)
    )


def is_size(x: Real) -> Any:
    return ~np.signbit(x) & (x < np.inf)


def is_positive(x: Real) -> Any:
    return (x > 0) & (x < np.inf)


def unit(rng: Any) -> Real:
    return pcg.unit(rng, lambda: c_call("random_standard_uniform", np.float64, field(rng, "bitgen")))


def _gaussian(rng: Any) -> Real:
    return pcg.gaussian(rng, lambda: c_call("random_standard_normal", np.float64, field(rng, "bitgen")))


def _exponential(rng: Any) -> Real:
    return pcg.exponential(rng, lambda: c_call("random_standard_exponential", np.float64, field(rng, "bitgen")))


def _normal(rng: Any, loc: Real, scale: Real) -> float:
    return float(loc + scale * _gaussian(rng)) if ROUNDS_PLAINLY else real(rng, "random_normal", loc, scale)


def _uniform(rng: Any, low: Real, span: Real) -> float:
    return float(low + span * unit(rng)) if ROUNDS_PLAINLY else real(rng, "random_uniform", low, span)


def random(rng: Any) -> Draw[float]:
    return True, lambda: float(unit(rng))


def uniform(rng: Any, low: Real = 0.0, high: Real = 1.0) -> Draw[float]:
    return is_size(high - low), lambda: _uniform(rng, low, high - low)


def standard_normal(rng: Any) -> Draw[float]:
    return True, lambda: float(_gaussian(rng))


def normal(rng: Any, loc: Real = 0.0, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: _normal(rng, loc, scale)


def lognormal(rng: Any, mean: Real = 0.0, sigma: Real = 1.0) -> Draw[float]:
    return is_size(sigma), lambda: float(c_call("exp", np.float64, _normal(rng, mean, sigma)))


def standard_exponential(rng: Any) -> Draw[float]:
    return True, lambda: float(_exponential(rng))


def exponential(rng: Any, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: float(scale * _exponential(rng))


def standard_gamma(rng: Any, shape: Real) -> Draw[float]:
    return is_size(shape), lambda: real(rng, "random_standard_gamma", shape)


def gamma(rng: Any, shape: Real, scale: Real = 1.0) -> Draw[float]:
    return is_size(shape) & is_size(scale), lambda: real(rng, "random_gamma", shape, scale)


def beta(rng: Any, a: Real, b: Real) -> Draw[float]:
    return is_positive(a) & is_positive(b), lambda: real(rng, "random_beta", a, b)


def chisquare(rng: Any, df: Real) -> Draw[float]:
    return is_positive(df), lambda: real(rng, "random_chisquare", df)


def f(rng: Any, dfnum: Real, dfden: Real) -> Draw[float]:
    return is_positive(dfnum) & is_positive(dfden), lambda: real(rng, "random_f", dfnum, dfden)


def standard_t(rng: Any, df: Real) -> Draw[float]:
    return is_positive(df), lambda: real(rng, "random_standard_t", df)


def standard_cauchy(rng: Any) -> Draw[float]:
    return True, lambda: real(rng, "random_standard_cauchy")


def laplace(rng: Any, loc: Real = 0.0, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: real(rng, "random_laplace", loc, scale)


def logistic(rng: Any, loc: Real = 0.0, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: real(rng, "random_logistic", loc, scale)


def gumbel(rng: Any, loc: Real = 0.0, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: real(rng, "random_gumbel", loc, scale)


def rayleigh(rng: Any, scale: Real = 1.0) -> Draw[float]:
    return is_size(scale), lambda: real(rng, "random_rayleigh", scale)


def weibull(rng: Any, a: Real) -> Draw[float]:
    return is_size(a), lambda: real(rng, "random_weibull", a)


def pareto(rng: Any, a: Real) -> Draw[float]:
    return is_positive(a), lambda: real(rng, "random_pareto", a)


def power(rng: Any, a: Real) -> Draw[float]:
    return is_positive(a), lambda: real(rng, "random_power", a)


def vonmises(rng: Any, mu: Real, kappa: Real) -> Draw[float]:
    return is_size(kappa), lambda: real(rng, "random_vonmises", mu, kappa)


def wald(rng: Any, mean: Real, scale: Real) -> Draw[float]:
    return is_positive(mean) & is_positive(scale), lambda: real(rng, "random_wald", mean, scale)


def triangular(rng: Any, left: Real, mode: Real, right: Real) -> Draw[float]:
    return (left <= mode) & (mode <= right) & (left < right), lambda: real(rng, "random_triangular", left, mode, right)


def poisson(rng: Any, lam: Real = 1.0) -> Draw[int]:
    return is_size(lam) & (lam < LARGE), lambda: count(rng, "random_poisson", lam)


def geometric(rng: Any, p: Real) -> Draw[int]:
    return (p > 0) & (p <= 1), lambda: count(rng, "random_geometric", p)


def binomial(rng: Any, n: int, p: Real) -> Draw[int]:
    return (n >= 0) & (p >= 0) & (p <= 1), lambda: count(rng, "random_binomial", p, n, binomial_cache())


def negative_binomial(rng: Any, n: Real, p: Real) -> Draw[int]:
    valid = (n > 0) & (p > 0) & (p <= 1) & ((n + 10 * np.sqrt(n)) / p < LARGE)
    return valid, lambda: count(rng, "random_negative_binomial", n, p)


def integers(rng: Any, low: int, high: int | None = None, *, endpoint: bool = False) -> Draw[np.int64]:
    first, stop = (0, low) if high is None else (low, high)
    return (first < stop) | (endpoint & (first == stop)), lambda: up_to(rng, first, np.int64(stop) - (not endpoint), 0)


def choice(rng: Any, a: Items, *, p: Weights = None) -> Draw[Any]:
    size = a if isinstance(a, int) else len(a)
    if p is not None:
        return weighted_choice(rng, a, size, p)
    return size > 0, lambda: chosen(a, up_to(rng, 0, np.int64(size) - 1, 0))


def weighted_choice(rng: Any, a: Items, size: int, p: Any) -> Draw[Any]:
    bounds, total, is_valid = np.empty(len(p)), np.float64(0), len(p) == size
    for at in range(len(p)):
        total += p[at]
        bounds[at], is_valid = total, is_valid & (p[at] >= 0)
    bounds /= total
    return is_valid & (abs(total - 1) < SURELY_ONE), lambda: chosen(a, bounds.searchsorted(unit(rng), "right"))


def shuffle_in_place(rng: Any, items: Any) -> None:
    """A vector, from its end."""
    for last in range(len(items) - 1, 0, -1):
        other = c_call("random_interval", np.int64, field(rng, "bitgen"), last)
        items[last], items[other] = items[other], items[last]


def chosen(a: Items, index: Any) -> Any:
    return int(index) if isinstance(a, int) else a[index]
