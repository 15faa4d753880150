"""Python's numbers at their edges."""

# ruff: noqa: C408

import numpy as np
from cases import case_of

INF, NAN = float("inf"), float("nan")


@case_of((-8.0, 1 / 3), (4.0, 0.5), (-8, 3.0), (0.0, -1.0), (10.0, 400))
def pow_to_complex(a, b):
    return a**b


@case_of((2**62, 2**62), (-(2**63), 1), (3, 4))
def midpoint_wide(a, b):
    return (a + b) // 2


@case_of((0x123456789ABCDEF, 7), (2**63 - 1, 63), (1, 0))
def rotl64(x, r):
    return ((x << r) | (x >> (64 - r))) & 0xFFFFFFFFFFFFFFFF


@case_of(12345, 0)
def splitmix_two_statements(z):
    z += 0x9E3779B97F4A7C15
    z &= 2**64 - 1
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z %= 1 << 64
    return z ^ (z >> 31), z.bit_count(), z.bit_length()


@case_of(2.5, -0.0, INF, 1e22, 3, np.float64(4.0))
def float_methods(x):
    return float(x).is_integer(), x.real, x.imag, x.conjugate()


@case_of(0.75, 3.0)
def integer_ratio(x):
    return x.as_integer_ratio()


@case_of(12, True, np.int32(7))
def int_attributes(n):
    return n.numerator, n.denominator, n.real, n.imag


@case_of((1 + 2j, 3 + 4j), (1.0, 2j), (1, -0.0))
def complex_constructor(a, b):
    return complex(a, b), 0j, complex(imag=b), complex("1+2j")


@case_of(3)
def empty_constructors(n):
    return 0, 0.0, False, "", tuple(), int("12") + n, float("inf"), int("ff", 16)


@case_of((5, 5), (1000, 1), (None, None), (True, 1))
def identity_tests(a, b):
    return a is None, a is not None and b is True, a is a


@case_of((10**9 + 7, 50), (2**61 - 1, 50))
def matrix_fib_mod(m, n):
    a, b, c, d = 1, 1, 1, 0
    for _ in range(n):
        a, b, c, d = (a * a + b * c) % m, (a * b + b * d) % m, (c * a + d * c) % m, (c * b + d * d) % m
    return a, b


@case_of((1.25, 1), (1234.5, -1), (0.5, 400), (1e300, 2), (15, -1), (25, -1), (5, -30), (1.5, -400))
def round_extremes(x, n):
    return round(x, n)


@case_of(1.0, -2.5)
def float_bits(x):
    return np.float64(x).view(np.int64), float.is_integer(x), int.bit_length(5)


@case_of(0xFFFFFFFF, 5, 2**63 - 1)
def to_signed(x):
    y = (x * 3) & 0xFFFFFFFFFFFFFFFF
    return y - (1 << 64) if y >= 1 << 63 else y, (x ^ 0x80000000) - 0x80000000


@case_of((42, 5))
def pcg32(s, n):
    out = 0
    for _ in range(n):
        s = (s * 6364136223846793005 + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        x = (((s >> 18) ^ s) >> 27) & 0xFFFFFFFF
        r = s >> 59
        out ^= (x >> r) | (x << (-r & 31)) & 0xFFFFFFFF
    return out, s / 2**64, s > 2**63, s - 1 if s else 0
