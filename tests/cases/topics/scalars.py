import cmath
import math

import numpy as np
from cases import case

INF = float("inf")
NAN = float("nan")


@case(lambda: (-7, 2), lambda: (7, -2), lambda: (-7, -2), lambda: (-(2**63), 3))
def int_floordiv_mod_signs(a, b):
    return a // b, a % b, divmod(a, b)


@case(lambda: (1, 0), lambda: (1.0, -0.0), lambda: (1j, 0j), lambda: (True, False))
def python_division_by_zero_raises(a, b):
    return a / b


@case(
    lambda: (np.float64(1.0), np.float64(-0.0)),
    lambda: (np.int64(7), 0),
    lambda: (0.0, np.float64(0.0)),
    lambda: (np.int64(-(2**63)), np.int64(-1)),
)
def numpy_scalar_division_by_zero(a, b):
    return a / b, a // b, a % b


@case(lambda: (2**53 + 1, 3), lambda: (10**18 + 1, 10**17 + 3), lambda: (0, -5), lambda: (7, 2))
def int_true_division_correctly_rounded(a, b):
    q = a / b
    return q, q == float(a) / float(b)


@case(lambda: (3, 39), lambda: (2, -2), lambda: (0, 0), lambda: (0, -1))
def int_pow_exponent_sign_picks_type(a, b):
    return a**b


@case(lambda: (7, 10**15, 2**61 - 1), lambda: (3, -1, 11), lambda: (5, 3, -7), lambda: (2, -1, 4))
def modular_pow(a, e, m):
    return pow(a, e, m)


@case(lambda: (42, 10), lambda: (2**62 + 12345, 3), lambda: (-1, 1))
def lcg_with_wide_intermediate(state, n):
    for _ in range(n):
        state = (state * 6364136223846793005 + 1442695040888963407) % (2**63 - 25)
    return state


@case(lambda: (10, 3), lambda: (30, 15), lambda: (0, 0))
def binomial_from_factorials(n, k):
    return math.factorial(n) // (math.factorial(k) * math.factorial(n - k))


@case(lambda: (-9, 1), lambda: (-9, 70), lambda: (12345, 64), lambda: (1, -1))
def shifts_and_bits(a, k):
    return a >> k, (a << k) & 0xFFFF, ~a, a.bit_length()


@case(lambda: (2.675, 2), lambda: (np.float64(2.675), 2), lambda: (1250, -2), lambda: (-0.04, 1))
def round_to_digits(x, digits):
    return round(x, digits)


@case(lambda: (-2.7,), lambda: (9.007199254740993e15,), lambda: (NAN,), lambda: (INF,))
def float_to_int_conversions(x):
    return int(x), math.floor(x), math.ceil(x), math.trunc(x)


@case(lambda: (-0.5,), lambda: (0.5,), lambda: (0.0,), lambda: (np.float32(3.0),))
def clamp_with_int_bounds(x):
    return min(max(0, x), 1)


@case(lambda: (0.5,), lambda: (-1.0,), lambda: (0.0,), lambda: (NAN,))
def math_domain_errors(x):
    return math.sqrt(x), math.log(x), math.acos(x)


@case(lambda: (0, 1, 2), lambda: (3, 1, 0), lambda: (0, 1, 0), lambda: (0.0, NAN, 1.0))
def chained_comparison_short_circuits(lo, x, d):
    return lo < x <= 4 / d, not x >= lo, lo != x != d


@case(
    lambda: (2**53 + 1, 2.0**53),
    lambda: (2**63 - 1, 2.0**63),
    lambda: (np.int64(2**53 + 1), 2.0**53),
    lambda: (1, NAN),
)
def int_float_comparison_is_exact(i, x):
    return i == x, i > x, i < x


@case(lambda: (0, 2.5), lambda: (NAN, 1.0), lambda: (-0.0, 4.0), lambda: (3, 0))
def and_or_return_operands(a, b):
    return a or b, a and b, not a


@case(
    lambda: (1 + 2j, 3 - 4j),
    lambda: (1e200 + 1e200j, 1e200 - 1e200j),
    lambda: (complex(-4.0, -0.0), 1j),
    lambda: (complex(1.5e308, 1.5e308), 1 + 0j),
)
def complex_division_abs_branch_cut(z, w):
    return z / w, abs(z), cmath.sqrt(z), cmath.phase(z), z.conjugate()


@case(lambda: (-0.0,), lambda: (INF,), lambda: (NAN,), lambda: (0.0,))
def identities_that_do_not_hold(x):
    return x + 0.0, x * 0.0, x - x, 0.0 - x, x == x, math.copysign(1.0, -abs(x))
