"""The math library, run uncompiled, on targets with and without a fused multiply-add."""

import itertools
import math

import numpy as np
import pytest
from elementary.ulp import FLOATS, error_in_ulps, target, true_value, worst_error
from mpmath import mp, mpf

from burnish.library.elementary import BINARY, NAMES, implementation, trigonometric
from burnish.library.intrinsics import mul_add

POINTS = 500
NUMPY_NAMES = {"pow": "power"} | {name: "arc" + name[1:] for name in NAMES if name.startswith("a")}


@pytest.fixture(params=[True, False], ids=["fma", "no-fma"])
def fused(request):
    with target(request.param):
        yield request.param


@pytest.fixture(params=FLOATS)
def bits(request):
    return request.param


def call(name, bits, *arguments):
    result = implementation(name, bits)(*map(FLOATS[bits], arguments))
    assert type(result) is FLOATS[bits]
    return result


def edge_values(bits):
    info = np.finfo(FLOATS[bits])
    sizes = (0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 3, 2.5, 1000, 2.0**70, info.max, np.inf)
    return [FLOATS[bits](sign * size) for size in sizes for sign in (1.0, -1.0)] + [FLOATS[bits](np.nan)]


def c_library(name, *arguments):
    """What C99 gives, in float64."""
    if hasattr(np, NUMPY_NAMES.get(name, name)):
        return getattr(np, NUMPY_NAMES.get(name, name))(*(np.array([x], np.float64) for x in arguments))[0]
    (x,) = arguments
    try:
        return getattr(math, name)(x)
    except OverflowError:
        return math.copysign(math.inf, x)
    except ValueError:
        return math.inf if name == "lgamma" else math.copysign(math.inf, x) if x == 0 else math.nan


@pytest.mark.parametrize("name", NAMES)
def test_within_two_ulps(name, bits, fused):
    error, arguments = worst_error(name, bits, fused, POINTS)
    assert error <= (0 if name == "fmod" else 2), arguments


@pytest.mark.parametrize("name", NAMES)
def test_edge_values(name, bits, fused):
    for arguments in itertools.product(edge_values(bits), repeat=2 if name in BINARY else 1):
        result, expected = call(name, bits, *arguments), FLOATS[bits](c_library(name, *arguments))
        if np.isfinite(expected) and expected != 0:
            # Loose, since the reference has errors of its own: CPython's lgamma(-2.5) most of all.
            assert math.isclose(result, expected, rel_tol=128 * np.finfo(expected).eps), arguments
        else:
            assert str(result) == str(expected), arguments


def exact_cases(bits):
    info = np.finfo(FLOATS[bits])
    largest_integer = 2 ** (info.nmant + 1)
    for k in range(info.minexp - info.nmant, info.maxexp, 7):
        yield from [("exp2", k, 2.0**k), ("log2", 2.0**k, k), ("pow", 2, k, 2.0**k), ("pow", 0.5, -k, 2.0**k)]
    for k in range(int(math.log(largest_integer, 5)) + 1):
        yield from [("log10", 10.0**k, k), ("pow", 10, k, 10.0**k), ("pow", -5, k, (-5) ** k)]
    for n in range(1, 23 if bits == 64 else 14):
        yield "gamma", n, math.factorial(n - 1)
    rng = np.random.default_rng(0)
    for _ in range(100):
        x = FLOATS[bits](2 ** rng.uniform(info.minexp - info.nmant, info.maxexp))
        yield from [("pow", x, 1, x), ("hypot", 0, -x, x)]
        m, n = map(int, rng.integers(1, math.isqrt(largest_integer // 2), 2))
        yield from [("hypot", m * m - n * n, 2 * m * n, m * m + n * n), ("pow", m, 2, m * m), ("pow", m * m, 0.5, m)]
        n = int(rng.integers(1, int(largest_integer ** (1 / 3))))
        yield from [("cbrt", -(n**3), -n), ("pow", n, 3, n**3)]
    for name in "exp", "cos", "cosh", "erfc":
        yield name, 0, 1
    yield from [("tanh", 30, 1), ("erf", 7, 1), ("erfc", -7, 2), ("pow", -1, np.inf, 1)]


def test_representable_results_are_exact(bits, fused):
    for name, *arguments, expected in exact_cases(bits):
        assert call(name, bits, *arguments) == expected, (name, arguments)


@pytest.mark.parametrize(
    ("name", "centre", "width"),
    [("sin", math.pi / 2, 1e-7), ("cos", math.pi, 1e-7), ("tanh", 14, 7), ("erf", 5, 2)],
)
def test_never_beyond_one(name, centre, width, bits, fused):
    assert all(abs(call(name, bits, x)) <= 1 for x in np.linspace(centre - width, centre + width, 100))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_closest_to_a_quarter_turn(name, bits, fused):
    """Continued fractions give, for each exponent, a float that cancels about as much as any can."""
    info = np.finfo(FLOATS[bits])
    for exponent in [*range(-info.nmant, 0), *range(0, info.maxexp - info.nmant, 13), *([797] if bits == 64 else [])]:
        with mp.workprec(1300):
            rest, previous, best = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
            while (following := int(1 / rest) * best + previous) < 2 ** (info.nmant + 1):
                rest, previous, best = mp.frac(1 / rest), best, following
        x = math.ldexp(best, exponent)
        assert error_in_ulps(call(name, bits, x), true_value(name, x)) <= 2, x


def test_lgamma_has_small_absolute_error_among_its_negative_zeros(fused):
    for x in [-2.4570247382208006, -2.7476826467274127, -3.14358088834998, *np.linspace(-19.99, -2.01, 100)]:
        result, true = call("lgamma", 64, x), true_value("lgamma", x)
        assert error_in_ulps(result, true) <= 2 or abs(result - true) < 2**-58, x


def test_common_arguments_stay_on_the_hot_path(bits, fused, monkeypatch):
    monkeypatch.delattr(trigonometric, "reduce_huge")
    assert call("log", bits, 0) == -np.inf
    assert call("pow", bits, 0, 2) == 0
    assert call("pow", bits, -2, 3) == -8
    assert abs(call("sin", bits, 1e5)) < 1


def test_unknown_function_is_refused():
    with pytest.raises(ValueError, match="no 'exp' for 16-bit"):
        implementation("exp", 16)


def test_float32_mul_add_rounds_once():
    """The exact sum is just above a float32 tie, by less than float64 can hold."""
    a = np.float32(1 + 2.0**-12)
    assert mul_add(a, a, 2.0**-80) == np.float32(1 + 2.0**-11 + 2.0**-23)


def test_the_measure_sees_an_error():
    assert error_in_ulps(np.float64(1 + 3 * 2.0**-52), mpf(1)) == 3
    assert error_in_ulps(np.float32(np.nan), mpf(1)) == math.inf
