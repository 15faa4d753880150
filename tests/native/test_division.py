"""Each way of dividing in a loop, against Python, at the edges of the range that it is chosen for."""

import numpy as np
import pytest
from differential import check

import burnish

TOP = 2**63 - 1
EDGES = [0, 1, 2, 3, 6, 7, 65520, 65521, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**62 - 1, 2**62, 2**62 + 1, TOP - 1, TOP]
WORDS = np.array([*EDGES, *(~each for each in EDGES), *np.random.default_rng(0).integers(-TOP, TOP, 200)])


def scalar(function):
    return burnish.jit(function, strict=True, disable=("vectorize", "parallelize"))


def quotients_and_remainders(a, b):
    out = np.empty((3, len(a)), np.int64)
    for i in range(len(a)):
        out[0, i], out[1, i], out[2, i] = a[i] // b, a[i] % b, (a[i] + a[-i]) % b
    return out


def test_a_divisor_that_the_loop_does_not_change():
    compiled = scalar(quotients_and_remainders)
    for divisor in WORDS:
        with np.errstate(all="ignore"):
            expected = quotients_and_remainders(WORDS, divisor)
        np.testing.assert_array_equal(compiled(WORDS, divisor), expected, str(divisor))


@pytest.mark.parametrize("divisor", [3, 7, 65521, 2**31 + 1, 2**33 - 1, 2**62 + 1, TOP])
def test_a_constant_divisor_with_dividends_of_each_width(divisor):
    def divided(a):
        out = np.empty((len(a), 8), np.int64)
        for i in range(len(a)):
            for at, dividend in enumerate((a[i], a[i] & TOP, a[i] >> 32, a[i] & 0xFFFFFFFF)):
                out[i, 2 * at], out[i, 2 * at + 1] = dividend // divisor, dividend % divisor
        return out

    multiples = [divisor * (top // divisor) - less for top in (2**31 - 1, 2**32 - 1, TOP) for less in (0, 1)]
    words = np.array([*WORDS, *multiples, *(each << 32 for each in multiples[:2])])
    np.testing.assert_array_equal(scalar(divided)(words), divided(words))


def checksum(data):
    low, high, turn = 1, 0, 0
    for byte in data:
        low = (low + int(byte)) % 257
        high = (high + low) % 257
        turn = (turn - int(byte)) % 256_001
    return low, high, turn


def test_a_remainder_that_wraps_at_most_once_needs_no_product():
    data = np.random.default_rng(0).integers(0, 256, 5000, dtype=np.uint8)
    check(checksum, (data,))
    assert "mul" not in burnish.explain(checksum, data).assembly


def test_a_counter_times_a_reciprocal_needs_no_helper():
    """LLVM reduces the strength of that product, and would find the reciprocal in 128 bits."""

    def rotated(a, b):
        i = 0
        while i < 40:
            a[(i + 1) % b] = i
            i += 1

    check(rotated, (np.zeros(9), 7), (np.zeros(9), -7))
