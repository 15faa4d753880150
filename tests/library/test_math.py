"""`math`, `cmath`, and the vector math as it is compiled."""

import cmath
import itertools
import math

import numpy as np
import pytest
from differential import assert_same, check
from elementary import ulp
from library.strategies import ROUNDS

import burnish
from burnish.library.elementary import BINARY, NAMES

SIZES = (0.0, 5e-324, 1e-9, 0.5, 1.0, 1.5, 2.0, 3.0, 171.5, 1000.0, 1.7976931348623157e308, math.inf)
REALS = (*SIZES, *(-size for size in SIZES), math.nan)
PARTS = (0.0, -0.0, 0.3, 1.0, -1.0, -2.5, 100.0, -709.9, 1000.0, math.inf, -math.inf, math.nan)
COMPLEXES = [complex(*pair) for pair in itertools.product(PARTS, PARTS)]


def calling(function):
    def call(*arguments):
        return function(*arguments)

    return call


@pytest.mark.parametrize(
    "name",
    """sqrt exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf
    erfc gamma lgamma degrees radians fabs isnan isinf isfinite modf frexp ulp""".split(),  # noqa: SIM905
)
def test_of_one_float(name):
    check(calling(getattr(math, name)), *zip(REALS), exact=False)


@pytest.mark.parametrize("name", ["pow", "atan2", "copysign", "nextafter", "fmod", "remainder", "isclose", "log"])
def test_of_two_floats(name):
    check(calling(getattr(math, name)), *itertools.product(REALS, REALS), exact=name not in ("pow", "atan2", "log"))


@pytest.mark.parametrize(
    "function",
    [
        lambda n, k: (math.gcd(n, k, 12), math.lcm(n, k), math.floor(n / 2), math.ceil(k), math.trunc(n / 3)),
        lambda n, k: (math.comb(n * 3, k), math.perm(n, k), math.factorial(n), math.isqrt(k)),
        lambda n, k: math.ldexp(n * 0.3, k * 120),
        lambda n, k: (math.hypot(n, k), math.hypot(n, k, 12), math.dist((n, 1), (2, k))),
    ],
)
def test_of_integers(function):
    check(function, *itertools.product((-4, 0, 1, 3, 20), (-9, 0, 1, 4, 9)), exact=False)


def test_fsum_is_exact():
    rng = np.random.default_rng(0)
    rows = [rng.normal(size=50) * 10.0 ** rng.integers(-30, 30, 50) for _ in range(20)]
    rows += [
        [],
        [1e-16, 1, 1e16],
        [2.0**53, -0.5, -(2.0**-54)],
        [1e308, 1e308],
        [np.inf, -np.inf],
        [np.nan, 1],
        [np.inf, 1],
    ]
    check(calling(math.fsum), *((np.array(row, float),) for row in rows))


@pytest.mark.parametrize(
    "name",
    "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh phase polar isinf".split(),  # noqa: SIM905
)
def test_cmath(name):
    check(calling(getattr(cmath, name)), *zip(COMPLEXES), exact=False)


def test_cmath_of_two():
    check(calling(cmath.rect), *itertools.product(PARTS, PARTS), exact=False)
    check(calling(cmath.isclose), *itertools.product(COMPLEXES[::7], COMPLEXES[::7]))


@pytest.mark.parametrize("name", ["sqrt", "exp", "log", "cosh", "tanh", "sign", "absolute"])
def test_parts_of_complex_results(name):
    ufunc = getattr(np, name)
    check(lambda z: (ufunc(z).real, ufunc(z).imag), (np.array(COMPLEXES),), exact=False)


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("erf") and "gamma" not in name])
def test_vectors_agree_with_scalars_and_mpmath(name, bits):
    """The samplers are mixed, so that lanes on the hot and on the cold path share a vector."""
    ufunc, dtype, rng = getattr(np, name), ulp.FLOATS[bits], np.random.default_rng(bits)
    with np.errstate(over="ignore"):
        points = [draw(rng, np.finfo(dtype)) for _ in range(40 * ROUNDS) for draw in ulp.CASES[name][1]]
        columns = tuple(np.array(points, dtype).reshape(len(points), -1).T.copy())

    def both_ways(a, b):
        one_by_one = np.empty_like(a)
        at = 0
        while at < len(a):
            one_by_one[at] = ufunc(a[at], b[at]) if name in BINARY else ufunc(a[at])
            at += 1 + (one_by_one[at] == 1234.5)  # Never, but it keeps the loop scalar.
        return ufunc(a, b) if name in BINARY else ufunc(a), one_by_one

    together, one_by_one = burnish.jit(both_ways, strict=True)(columns[0], columns[-1])
    assert_same(one_by_one, together)
    for result, *arguments in zip(together, *columns):
        if np.isfinite(arguments).all():
            assert ulp.error_in_ulps(result, ulp.true_value(name, *arguments)) <= 2, arguments
