"""Every numeric ufunc: on every pair of awkward values, and over dtypes, layouts and options."""

import itertools

import numpy as np
import pytest
from differential import check, refused
from library.strategies import FLOATS, INTS, NUMBERS, REALS, ROUNDS, properties

EXACT = """add subtract multiply divide floor_divide remainder fmod divmod negative positive absolute fabs sign sqrt
square reciprocal floor ceil trunc rint modf frexp copysign nextafter spacing signbit heaviside conjugate isnan isinf
isfinite equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not invert
bitwise_and bitwise_or bitwise_xor left_shift right_shift bitwise_count gcd lcm deg2rad rad2deg"""
ROUNDED = """minimum maximum fmin fmax exp exp2 expm1 log log2 log10 log1p cbrt hypot power float_power logaddexp
logaddexp2 sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"""


def awkward(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        numbers = (limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 3, 6, 8, 31, 64, limits.max - 1, limits.max)
        return np.array([number for number in numbers if number >= limits.min], dtype)
    if dtype.kind == "c":
        parts = (0.0, -0.0, 0.3, -1.0, 1.0, 2.5, -7.0)
        return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 1e-9, 0.1, 0.5, 1, 1.5, 2, 3, 7.25, 1e9, limits.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def applying(ufuncs):
    def apply_all(a, b):
        return [ufunc(a) if ufunc.nin == 1 else ufunc(a, b) for ufunc in ufuncs]

    return apply_all


def accepts(ufunc, a):
    try:
        loop = ufunc.resolve_dtypes((a.dtype,) * ufunc.nin + (None,) * ufunc.nout)
    except TypeError:
        return False
    undefined = a.dtype.kind in "biu" and ufunc in (np.reciprocal, np.power)  # Those have tests of their own.
    return np.float16 not in loop and not undefined


@pytest.mark.parametrize("names", [EXACT, ROUNDED], ids=["exact", "rounded"])
@pytest.mark.parametrize("code", "?bLldfDF" + "BhHiI" * (ROUNDS > 1))
def test_awkward_values(code, names):
    items = awkward(np.dtype(code))
    a, b = (grid.ravel() for grid in np.meshgrid(items, items))
    ufuncs = [ufunc for ufunc in map(np.__dict__.get, names.split()) if accepts(ufunc, a)]
    if names is ROUNDED and code not in "dfDF":
        ufuncs = ufuncs[:4]  # The rest cast to floats first.
    for start in range(0, len(ufuncs), 1 if ROUNDS > 1 else 12):
        group = tuple(ufuncs[start : start + (1 if ROUNDS > 1 else 12)])
        try:
            check(applying(group), (a, b), exact=names is EXACT and a.dtype.kind != "c")
        except Exception as error:
            error.add_note(f"among {[ufunc.__name__ for ufunc in group]}")
            raise


def calling(name):
    ufunc = getattr(np, name)
    return (lambda a: ufunc(a)) if ufunc.nin == 1 else (lambda a, b: ufunc(a, b))


# Bytes and booleans would give float16, and an integer's reciprocal of zero is undefined.
WIDE = "dfdflihHIL"
test_exact_ufunc = properties(
    *(calling(name) for name in EXACT.split() if name != "reciprocal"), dtypes=WIDE, ranks=(0, 1, 2, 3), examples=1
)
test_rounded_ufunc = properties(
    *map(calling, [*ROUNDED.split(), "reciprocal"]), dtypes=FLOATS, ranks=(0, 1, 2, 3), exact=False, examples=1
)

test_broadcasting_and_promotion = properties(
    lambda a, b, r: (a + b, a * r, a < b, a != r),
    lambda a, k, x: (a + k, k * a, a - x, a == k, a >= x),
    lambda a, s: (a * s, s + a, s > a, s * s, s + 1, s * 0.5),
    lambda a, k: (a // k, a % k, divmod(a, 3)),
    lambda a, b, m, k: (np.where(m, a, b), np.where(a, 1.5, b), np.where(m, k, 0)),
    dtypes=NUMBERS,
    ranks=(0, 1, 2, 3),
    examples=3,
)
test_comparison_with_an_int_out_of_range = pytest.mark.skipif(
    "2.1.0" <= np.lib.NumpyVersion(np.__version__) < "2.2.2", reason="NumPy itself crashes on a strided array"
)(
    properties(
        lambda a: (a < 2**70, a == -(2**70), a > 2**63),
        lambda a: (a < 300, a == -1),
        dtypes=INTS + NUMBERS,
        ranks=(0, 1, 2, 3),
        examples=3,
    )
)

test_options = properties(
    lambda a, b: np.add(a, b, out=a),
    lambda a, k: np.multiply(a, k, a),
    lambda a, r: np.add(r, r, out=a),
    lambda a: (np.equal(a, None), np.not_equal(None, a)),
    lambda a, b: np.add(a, b, dtype=np.float64),
    lambda a, b: (np.add(a, b, order="F"), np.less(a, b, order="C")),
    lambda a, b, c: np.less(a, b, out=c, casting="unsafe"),
    lambda a, b: np.add(a, b, casting="no"),
    lambda a, b, m: np.add(a, b, out=a, where=m),
    lambda a, b, c, m: np.divmod(a, 3, out=(b, c), where=m),
    lambda a, b: np.modf(a * 1.5, out=(None, b)),
    lambda a, v: np.multiply.outer(a, v),
    dtypes=REALS,
    ranks=(0, 1, 2, 3),
)

test_powers_and_clipping = properties(
    lambda a, k: (a**2, a**k),
    lambda a, b: a**b,
    lambda a, x: (a**x, a**0.5, a**3, 2.0**a),
    lambda a, b, m: np.power(a, b, out=a, where=m),
    lambda a, b, k: (np.clip(a, -2, 3), np.clip(a, b, None), a.clip(max=k), np.clip(a, k, 2.5)),
    dtypes="dflL",
    exact=False,
    examples=3,
)


def updated(ufunc, a, *rest):
    a = a.copy()
    ufunc.at(a, *rest)
    return a


test_at_and_rounding = properties(
    lambda a, i: updated(np.add, a, i, 2),
    lambda v, w: updated(np.maximum, v, np.arange(len(w)) // 2, w),
    lambda a, i: updated(np.negative, a, i),
    lambda a, k: (np.round(a), a.round(1), np.round(a, -1), np.round(a, k)),
    dtypes=NUMBERS,
    special=False,
)

test_integers = properties(
    lambda a, b: (a << b, a >> b, a & b, ~a),
    lambda a, b: (a // b, a % b, a // 7, a % 7),
    lambda a: a + 300,
    dtypes=INTS,
    examples=3,
)

test_comparing_and_cleaning = properties(
    lambda a, b: (np.isclose(a, b), np.isclose(a, a * 1.000001, equal_nan=True), np.allclose(a, a)),
    lambda a, b, r: (np.array_equal(a, b), np.array_equal(a, a, equal_nan=True), np.array_equiv(a, r)),
    lambda a: (np.nan_to_num(a), np.nan_to_num(a, nan=1, posinf=2, neginf=3)),
    lambda a: (a.real, a.imag, a.conj(), np.iscomplexobj(a), np.isreal(a)),
    ranks=(0, 1, 2),
)
test_signed_infinities = properties(lambda a, k: (np.isposinf(a), np.isneginf(a), np.ldexp(a, k)), dtypes=FLOATS)


def test_ldexp():
    for code in FLOATS[:2]:
        powers = np.array([-(2**31), -2200, -1075, -1030, -150, -130, -1, 0, 5, 127, 200, 1023, 2100, 2**31 - 1])
        check(lambda a, b: np.ldexp(a, b), (awkward(np.dtype(code))[:, None], powers))


@pytest.mark.parametrize("code", "bBhHiIlL")
def test_integer_division_in_vectors(code):
    """It goes by way of floats, so the hard cases are next to a multiple, and at the largest size that may take it."""
    limits, rng = np.iinfo(code), np.random.default_rng(0)
    cases = [tuple(grid.ravel() for grid in np.meshgrid(*[np.arange(256).astype(code)] * 2))]
    for bits in {min(limits.bits, each) for each in (49, 50, 51, 64)}:
        low, high = (
            max(limits.min, -(2 ** (bits - 1))),
            min(limits.max, 2**bits - 1 if limits.min == 0 else 2 ** (bits - 1) - 1),
        )
        a, b = rng.integers(low, high, (2, 20_000), code, endpoint=True)
        b >>= rng.integers(0, bits, len(b), code)
        with np.errstate(all="ignore"):
            cases += [(a - a % b - step, b) for step in (0, 1)]
    check(lambda a, b: (a // b, a % b, a // 7, a % 100), *cases)


def test_python_ints_at_the_edges():
    mask = np.array([True, False])
    check(lambda a, k: a**k, (mask, 3), (mask, 2))
    check(lambda k: (np.negative(k), np.sqrt(k)), (2**63,))
    refused(lambda k: np.log(k), 2**64)
    refused(lambda a, k: np.logical_and(a, k), mask, 2**70)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.add(a, a, signature="dd->d"),
        lambda a: np.add(a, 0.5, casting="equiv"),
        lambda a: np.add(a, None),
        lambda a: np.add(a, "1"),
        lambda a: np.sqrt(a.astype(np.int8)),
        lambda a: np.add(a, a, where=a > 0, out=None),
        lambda a: np.where(a, "x", "y"),
        lambda a: np.sum(a, out=[1]),
        lambda a: np.sum(a[None], 0, out=np.zeros(3, int)),
        lambda a: np.concatenate(None),
        lambda a: np.astype([1], float),
    ],
)
def test_refusals(function):
    refused(function, np.arange(3.0))


def test_a_negative_power_fails_after_the_same_stores():
    check(lambda a, b: np.power(a, b, out=a), (np.arange(2, 5), np.array([2, -1, 2])), (np.arange(3), np.arange(3)))
