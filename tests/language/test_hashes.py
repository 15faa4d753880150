"""Python ints that are masked to 64 bits."""

import numpy as np
import pytest
from differential import check, refused

import burnish

MASK = 2**64 - 1


def test_fnv():
    def fnv(data):
        h = 0xCBF29CE484222325
        for byte in data:
            h = ((h ^ int(byte)) * 0x100000001B3) & MASK
        return h, h % 1000, h // 7, h > 2**63, f"{h:x}", float(h), not h

    check(fnv, *[(np.arange(n, dtype=np.uint8),) for n in (0, 1, 2, 9, 50)])


def test_splitmix():
    def splitmix(state, out, unit):
        for i in range(len(out)):
            state = (state + 0x9E3779B97F4A7C15) % 2**64
            z = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9 & MASK
            out[i] = z ^ (z >> 31)
            unit[i] = z / 2**64 + (z >> 11) * 2.0**-53
        return state

    check(splitmix, *[(seed, np.zeros(9, np.uint64), np.zeros(9)) for seed in (0, -5, 2**62, 2**63 + 1)])


def test_xorshift_and_rotation():
    def f(x, k):
        for _ in range(20):
            x ^= (x << 13) & MASK
            x ^= x >> 7
            x = ((x << 17) | (x >> 47)) & MASK
        return x, x >> k, (x << k) & MASK, x & 0xFF

    check(f, *[(88172645463325252, k) for k in (0, 3, 63, 64, 200, -1)])


def test_what_is_not_masked():
    check(lambda x: x * 2**64, (3,), (-5,))
    refused(lambda x: x * 2**64 * x, 3, match="64 bits")
    refused(lambda x, y: abs(x) * 2**40 & abs(y) * 2**40, 2**40, 2**40, match="64 bits")
    check(lambda x: (x & MASK) + 1 > 5, (3,), (-1,))
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(lambda x: -(x & MASK))(-1) == -MASK
