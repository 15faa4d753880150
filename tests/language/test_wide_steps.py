"""Python int expressions with a step that needs more than 64 bits: the result is exact, or the overflow is seen."""

import math
import random

import pytest
from differential import assert_same, check

import burnish

EDGES = [0, 1, -1, 2, 7, 2**31, 2**32 - 1, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), -(2**63) + 1]

# Each expression, and whether it must compile whenever its result fits.
EXPRESSIONS = {
    "a * b // c": True,
    "(a + b) // 2": True,
    "(a * b + c) // 7": True,
    "(a * b - c * d) % 1000003": True,
    "(a + b) % c": True,
    "(a * b) >> (c & 127)": True,
    "a * b < c * d": True,
    "a * b == c": True,
    "float(a * b + c)": True,
    "a * b * 0.5": True,
    "(a << (b & 63) + 30) & 0xFFFF": True,
    "(a << (b & 63) + 30) % 1000003": False,
    "a << (b & 255)": False,
    "a * b * c // d": False,
    "(a * b + c * d) >> 64": False,
    "(a * b & 2**64 - 1) - 2**64": False,
    "((a & 2**64 - 1) * b + c) % 2**64": True,
    "((a & 2**64 - 1) - (b & 2**64 - 1)) * c": False,
    "(a & 2**64 - 1) - b < c": True,
    "((a & 2**64 - 1) - 2**63) // 3": False,
    "((a & 2**64 - 1) << (b & 127)) + c": False,
    "((a & 2**64 - 1) + b) / 2**64": True,
    "a / 2**64": True,
    "(a & 0xFFFF) & (1 << (b & 63) + 20)": True,
}


def number(rng):
    return rng.choice(EDGES) if rng.random() < 0.3 else rng.getrandbits(rng.randrange(1, 64)) * rng.choice((1, -1))


def outcome(function, arguments):
    try:
        return function(*arguments)
    except (ZeroDivisionError, burnish.UnsupportedError) as error:
        return type(error)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expression(load, text):
    f, rng = load(f"def f(a, b, c, d):\n    return {text}\n").f, random.Random(text)
    compiled = burnish.njit(f)
    outcome(compiled, [2**62 + 1] * 4)  # One variant that assumes nothing of the sizes.
    for _ in range(3000):
        arguments = [number(rng) for _ in range(4)]
        want, got = outcome(f, arguments), outcome(compiled, arguments)
        if got is not burnish.UnsupportedError:
            assert_same(want, got, where=str(arguments))
        elif EXPRESSIONS[text]:
            assert not -(2**63) <= want < 2**63, arguments


def test_binomial_by_a_running_product():
    def f(n, k):
        ways = 1
        for j in range(k):
            ways = ways * (n - j) // (j + 1)
        return ways

    assert check(f, (20, 10), (64, 32))(66, 33) == math.comb(66, 33)
