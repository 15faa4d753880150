"""Write `burnish/library/elementary/coefficients.py`: minimax polynomials and split constants.

Usage: python scripts/generate_coefficients.py
Method: Remez exchange on a Chebyshev grid. Each fit is weighted so that its error is that of the finished function.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp, mpf

OUTPUT = Path(__file__).parent.parent / "src/burnish/library/elementary/coefficients.py"
HEADER = '''"""Written by scripts/generate_coefficients.py; do not edit.

Polynomials list the constant term first. An error is that of the fit, with rounded coefficients and exact arithmetic.
The parts of a split constant are all positive, so a product with zero or infinity has one sign in every part.
"""
'''
GRID_POINTS = 400
MAX_EXCHANGES = 30

Real = Any
Curve = Callable[[Real], Real]
Interval = tuple[Real, Real]
Entry = tuple[str, str, Any]  # Name, comment and value.


def chebyshev_nodes(interval: Interval, count: int) -> list[Real]:
    """Points that crowd towards the ends but never touch them, where many of the targets are 0/0."""
    low, high = map(mpf, interval)
    return [(low + high) / 2 - (high - low) / 2 * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """Where the error is largest in each of `count` neighbouring runs of one sign."""
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(target: Curve, weight: Curve, interval: Interval, terms: int, kind: type) -> tuple[list[float], Real]:
    """The polynomial with the least greatest `weight * (polynomial - target)`, rounded to `kind`, and that error."""
    grid = [(x, target(x), abs(weight(x))) for x in chebyshev_nodes(interval, GRID_POINTS)]
    reference = [(2 * i + 1) * GRID_POINTS // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        points = [grid[i] for i in reference]
        rows = [[x**j for j in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(points)]
        *exact, _ = mp.lu_solve(mp.matrix(rows), mp.matrix([y for _, y, _ in points]))
        peaks = alternating_peaks([w * (evaluate(exact, x) - y) for x, y, w in grid], terms + 1)
        if peaks == reference:
            rounded = [float(kind(float(c))) for c in exact]
            return rounded, max(abs(w * (evaluate(rounded, x) - y)) for x, y, w in grid)
        reference = peaks
    raise ArithmeticError("the Remez exchange did not settle")


def fit(
    name: str, form: str, target: Curve, weight: Curve, interval: Interval, terms: int, kind: type = np.float64
) -> Entry:
    coefficients, error = minimax(target, weight, interval, terms, kind)
    return name, f"{form}; error 2^{float(mp.log(error, 2)):.1f}.", coefficients


def fit_odd(name: str, function: Curve, limit: Real, terms: int, kind: type = np.float64) -> Entry:
    """Fit an odd function that has slope 1 at zero, for relative error."""
    form = f"{name.lower().removesuffix('32')}(r) = r + r^3 P(r^2) for |r| <= {float(limit):.4g}"
    return fit(name, form, odd_remainder(function), odd_weight(function), (0, mpf(limit) ** 2), terms, kind)


def odd_remainder(function: Curve) -> Curve:
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def odd_weight(function: Curve) -> Curve:
    return lambda z: z * mp.sqrt(z) / function(mp.sqrt(z))


def denominator(target: Curve, interval: Interval, terms: int, degree: int) -> list[float]:
    """Q, with Q(0) = 1, of the P/Q that meets `target` at Chebyshev nodes. P has `terms` coefficients."""
    points = [(x, target(x)) for x in chebyshev_nodes(interval, terms + degree)]
    rows = [[x**j for j in range(terms)] + [-y * x ** (j + 1) for j in range(degree)] for x, y in points]
    solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix([y for _, y in points])))
    return [1.0, *map(float, solution[terms:])]


def split(value: Real, *widths: int) -> list[float]:
    """Positive parts that sum to `value`, each cut to a number of significant bits."""
    parts = []
    for width in widths:
        parts.append(float(mpf(value, prec=width, rounding="d")))
        value -= parts[-1]
    return parts


def exponentials() -> Iterator[Entry]:
    reach = mpf("0.347")
    interval = (-reach, reach)

    def remainder(r: Real) -> Real:
        return (mp.expm1(r) - r) / r**2

    yield "LN2", "The nearest float64.", float(mp.ln2)
    yield "LOG2_E", "The nearest float64.", float(1 / mp.ln2)
    yield "LN2_PARTS", "The first part times an 11-bit integer is exact.", split(+mp.ln2, 42, 53)
    yield "LN2_PARTS32", "The first part times an 8-bit integer is exact.", split(+mp.ln2, 16, 24)
    form = "exp(r) = 1 + r + r^2 P(r) for |r| <= 0.347"
    yield fit("EXP", form, remainder, lambda r: r**2 / mp.exp(r), interval, 10)
    yield fit("EXP32", form, remainder, lambda r: r**2 / mp.exp(r), interval, 5, np.float32)
    yield fit("EXPM1", form + ", relative to expm1", remainder, lambda r: r**2 / mp.expm1(r), interval, 11)


def hyperbolics() -> Iterator[Entry]:
    reach = mpf("0.347")
    yield fit_odd("SINH", mp.sinh, reach, 5)
    form = "cosh(r) = 1 + r^2 P(r^2) for |r| <= 0.347"
    yield fit("COSH", form, lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, (0, reach**2), 6)

    target, weight, interval = odd_remainder(mp.tanh), odd_weight(mp.tanh), (0, mpf("0.75") ** 2)
    q = denominator(target, interval, 4, 3)
    form = "tanh(r) = r + r^3 P(r^2) / Q(r^2) for |r| <= 0.75"
    yield fit("TANH_P", form, lambda z: target(z) * evaluate(q, z), lambda z: weight(z) / evaluate(q, z), interval, 4)
    yield "TANH_Q", "The denominator of TANH_P.", q
    yield fit_odd("TANH32", mp.tanh, 0.75, 6, np.float32)


def logarithms() -> Iterator[Entry]:
    interval = (0, mpf("0.1716") ** 2)

    def remainder(z: Real) -> Real:
        return 2 * odd_remainder(mp.atanh)(z)

    yield "LOG2_E_PARTS", "1 / log(2).", split(1 / mp.ln2, 53, 53)
    yield "LOG10_E_PARTS", "1 / log(10).", split(1 / mp.ln10, 53, 53)
    yield "LOG10_2_PARTS", "The first part times an 11-bit integer is exact.", split(mp.log10(2), 42, 53)
    yield "TWO_THIRDS_PARTS", "2 / 3.", split(mpf(2) / 3, 53, 53)
    yield fit("LOG", "2 atanh(s) = 2s + s^3 P(s^2) for |s| <= 0.1716", remainder, lambda z: z / 2, interval, 7)
    form = "2 atanh(s) = 2s + 2s^3 / 3 + s^5 P(s^2) for |s| <= 0.1716"
    yield fit("LOG_PAIR", form, lambda z: (remainder(z) - mpf(2) / 3) / z, lambda z: z**2 / 2, interval, 8)
    form = "log(1 + f) = f + f^2 P(f) for -0.293 <= f <= 0.4143"
    yield fit(
        "LOG32", form, lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f), (-0.293, 0.4143), 9, np.float32
    )


def trigonometry() -> Iterator[Entry]:
    half_pi = mp.pi / 2
    yield "TWO_OVER_PI", "The nearest float64.", float(1 / half_pi)
    yield "HALF_PI_PARTS", "For use with a fused multiply-add.", split(half_pi, 53, 53, 53)
    yield "HALF_PI_PARTS32", "For use with a fused multiply-add.", split(half_pi, 24, 24, 24)
    comment = "Each part but the last, times a 20-bit integer, is exact. The first two sum to the float64 pi / 2."
    yield "HALF_PI_SHORT_PARTS", comment, split(half_pi, 33, 17, 33, 53)
    yield "QUARTER_PI_PARTS", "The first part times a 3-bit integer is exact.", split(mp.pi / 4, 50, 53)
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    yield "TWO_OVER_PI_WORDS", "2 / pi in base 2^64, beginning with its integer part.", words

    def cos_remainder(z: Real) -> Real:
        return (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2

    def cos_weight(z: Real) -> Real:
        return z**2 / mp.cos(mp.sqrt(z))

    # The quadrant comes from a rounded product, so r can pass pi / 4 by a little.
    for suffix, reach, terms, kind in ("", 0.7855, 6, np.float64), ("32", 0.8, 3, np.float32):
        yield fit_odd("SIN" + suffix, mp.sin, reach, terms, kind)
        form = f"cos(r) = 1 - r^2 / 2 + r^4 P(r^2) for |r| <= {reach}"
        yield fit("COS" + suffix, form, cos_remainder, cos_weight, (0, reach**2), terms, kind)
    yield fit_odd("ASIN", mp.asin, 0.5, 12)
    yield fit_odd("ATAN", mp.atan, 0.5, 12)


def error_functions() -> Iterator[Entry]:
    def erf_ratio(z: Real) -> Real:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z)

    def erfc_remainder(t: Real) -> Real:
        x = 3 * (1 + t) / (1 - t)
        return mp.erfc(x) * (2 * x + 1) * mp.exp(x**2) - 1

    form = "erf(x) = x + x P(x^2) for |x| <= 1"
    yield fit("ERF", form, lambda z: erf_ratio(z) - 1, lambda z: 1 / erf_ratio(z), (0, 1), 12)
    # The floor under the weight keeps the fit close where erf has all but reached 1.
    form = "erf(1 + u) = 1 - exp(P(u)) for 0 <= u <= 5"
    yield fit("ERF_TAIL", form, lambda u: mp.log(mp.erfc(1 + u)), lambda u: mp.erfc(1 + u) + 1e-14, (0, 5), 17)
    form = "erfc(x) = exp(-x^2) (1 + P((x - 3) / (x + 3))) / (2x + 1) for 0.5 <= x <= 28"
    yield fit("ERFC", form, erfc_remainder, lambda t: 1 / (1 + erfc_remainder(t)), (mpf(-5) / 7, mpf(25) / 31), 22)


def gamma_functions() -> Iterator[Entry]:
    half_log_tau = mp.log(2 * mp.pi) / 2

    def stirling_remainder(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - half_log_tau)

    def near_root(root: int) -> Entry:
        slope = mp.digamma(root)
        form = f"lgamma({root} + u) = digamma({root}) u + u^2 P(u) for |u| <= 1/8"
        return fit(
            f"LGAMMA_NEAR_{root}",
            form,
            lambda u: (mp.loggamma(root + u) - slope * u) / u**2,
            lambda u: u**2 / mp.loggamma(root + u),
            (-0.125, 0.125),
            14 if root == 1 else 11,
        )

    yield "HALF_LOG_TAU_PARTS", "log(2 pi) / 2.", split(half_log_tau, 53, 53)
    yield "EULER_PARTS", "-digamma(1).", split(+mp.euler, 53, 53)
    yield "ONE_MINUS_EULER_PARTS", "digamma(2).", split(1 - mp.euler, 53, 53)
    form = "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 10"
    yield fit("STIRLING", form, stirling_remainder, mp.sqrt, (0, mpf(1) / 100), 7)
    yield near_root(1)
    yield near_root(2)


def single_precision() -> Iterator[Entry]:
    """For the functions that work in float32 throughout, and for the float64 inside of a float32 power."""
    reach = mpf("0.347")
    form = "exp(r) = 1 + r + r^2 P(r) for |r| <= 0.347, relative to expm1"
    yield fit(
        "EXPM132",
        form,
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        (-reach, reach),
        6,
        np.float32,
    )
    yield fit_odd("SINH32", mp.sinh, reach, 3, np.float32)
    form = "cosh(r) = 1 + r^2 P(r^2) for |r| <= 0.347"
    yield fit("COSH32", form, lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, (0, reach**2), 3, np.float32)
    yield "LOG2_E_PARTS32", "1 / log(2).", split(1 / mp.ln2, 24, 24)
    yield "LOG10_E_PARTS32", "1 / log(10).", split(1 / mp.ln10, 24, 24)
    yield "LOG10_2_PARTS32", "The first part times an 8-bit integer is exact.", split(mp.log10(2), 16, 24)
    yield "QUARTER_PI_PARTS32", "The first part times a 3-bit integer is exact.", split(mp.pi / 4, 21, 24)
    yield fit_odd("TAN32", mp.tan, 0.8, 7, np.float32)
    yield fit_odd("ASIN32", mp.asin, 0.5, 5, np.float32)
    yield fit_odd("ATAN32", mp.atan, 0.5, 5, np.float32)

    def log2_ratio(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) / mp.ln2

    form = "log2((1 + s) / (1 - s)) = s P(s^2) for |s| <= 0.1716"
    yield fit("POW_LOG32", form, log2_ratio, lambda z: 1 / log2_ratio(z), (0, mpf("0.1716") ** 2), 5)
    form = "2^r = 1 + r P(r) for |r| <= 0.5"
    yield fit("POW_EXP32", form, lambda r: (2**r - 1) / r, lambda r: r / 2**r, (-0.5, 0.5), 6)


def render(name: str, comment: str, value: Any) -> str:
    if isinstance(value, list):
        items = (f"0x{item:016X}" if isinstance(item, int) else repr(item) for item in value)
        value = "(\n" + "".join(f"    {item},\n" for item in items) + ")"
    return f"\n# {comment}\n{name} = {value}\n"


def main() -> None:
    mp.prec = 256
    families = (exponentials, hyperbolics, logarithms, trigonometry, error_functions, gamma_functions, single_precision)
    OUTPUT.write_text(HEADER + "".join(render(*entry) for family in families for entry in family()))


if __name__ == "__main__":
    main()
