"""Measure the math library against mpmath. The tests take a few points; run as a script, this makes the docs' table.

Usage: python tests/elementary/ulp.py [--points N] [NAME ...]
"""

import argparse
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from mpmath import mp, mpf

from burnish.library import intrinsics
from burnish.library.elementary import NAMES, implementation

FLOATS = {64: np.float64, 32: np.float32}

# Draws one argument, or a tuple of them, for a float type.
Sampler = Callable[[np.random.Generator, Any], Any]


def between(low: float, high: float) -> Sampler:
    return lambda rng, info: rng.uniform(low, high)


def any_positive(rng: np.random.Generator, info: Any) -> float:
    """Every binade is equally likely, the subnormal ones too."""
    return math.ldexp(rng.uniform(1, 1.999), int(rng.integers(info.minexp - info.nmant, info.maxexp)))


def any_float(rng: np.random.Generator, info: Any) -> float:
    return any_positive(rng, info) * rng.choice((-1, 1))


def near(centre: float, sides: tuple[int, ...] = (-1, 1)) -> Sampler:
    return lambda rng, info: centre + rng.choice(sides) * 2 ** rng.uniform(-info.nmant, 0)


def exponent_range(unit: float) -> Sampler:
    """Arguments that take an exponential from underflow to overflow."""
    return lambda rng, info: unit * rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 2)


def moderate(rng: np.random.Generator, info: Any) -> float:
    return 2 ** rng.uniform(0, 40)


def near_quarter_turn(rng: np.random.Generator, info: Any) -> float:
    return round(2 ** rng.uniform(0, 34)) * math.pi / 2


def both(first: Sampler, second: Sampler) -> Sampler:
    return lambda rng, info: (first(rng, info), second(rng, info))


def similar_sizes(rng: np.random.Generator, info: Any) -> tuple[float, float]:
    x = any_float(rng, info)
    return x, x * rng.uniform(-1, 1)


def power_in_range(bases: Sampler) -> Sampler:
    def sample(rng: np.random.Generator, info: Any) -> tuple[float, float]:
        base = float(info.dtype.type(bases(rng, info)))
        return base, exponent_range(1)(rng, info) / (math.log2(base) or 1)

    return sample


_EXPONENTIAL = (between(-2, 2), between(-40, 40), near(0), exponent_range(math.log(2)))
_LOGARITHM = (between(0.5, 2), between(0, 100), near(1), any_positive)
_ANGLE = (between(-7, 7), near(0), moderate, near_quarter_turn, any_float)
_UNIT = (between(-1, 1), near(0), near(1, (-1,)), near(-1, (1,)))
_ANYWHERE = (between(-1, 1), between(-6, 6), near(0), moderate, any_float)
_PLANE = (both(between(-3, 3), between(-3, 3)), similar_sizes, both(any_float, any_float))

# For each function, the true value and where to look.
CASES: dict[str, tuple[Callable[..., Any], tuple[Sampler, ...]]] = {
    "exp": (mp.exp, _EXPONENTIAL),
    "exp2": (lambda x: 2**x, (between(-2, 2), near(0), exponent_range(1))),
    "expm1": (mp.expm1, _EXPONENTIAL),
    "log": (mp.log, _LOGARITHM),
    "log2": (lambda x: mp.log(x, 2), _LOGARITHM),
    "log10": (mp.log10, _LOGARITHM),
    "log1p": (mp.log1p, (between(-1, 2), near(0), near(-1, (1,)), moderate, any_positive)),
    "sin": (mp.sin, _ANGLE),
    "cos": (mp.cos, _ANGLE),
    "tan": (mp.tan, _ANGLE),
    "asin": (mp.asin, _UNIT),
    "acos": (mp.acos, _UNIT),
    "atan": (mp.atan, _ANYWHERE),
    "atan2": (mp.atan2, _PLANE),
    "sinh": (mp.sinh, _EXPONENTIAL),
    "cosh": (mp.cosh, _EXPONENTIAL),
    "tanh": (mp.tanh, (between(-1.2, 1.2), between(-21, 21), near(0))),
    "asinh": (mp.asinh, _ANYWHERE),
    "acosh": (mp.acosh, (between(1, 4), near(1, (1,)), moderate, lambda rng, info: 1 + any_positive(rng, info))),
    "atanh": (mp.atanh, _UNIT),
    "pow": (
        mp.power,
        (both(between(0, 10), between(-10, 10)), *map(power_in_range, (between(0.5, 2), near(1), any_positive))),
    ),
    "hypot": (mp.hypot, _PLANE),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), _ANYWHERE),
    "fmod": (lambda x, y: mpf(math.fmod(x, y)) if y else mp.nan, (*_PLANE, both(moderate, between(0, 1)))),
    "erf": (mp.erf, (between(-1.5, 1.5), between(-7, 7), near(0))),
    "erfc": (mp.erfc, (between(-1, 2), between(-7, 28), near(0))),
    "gamma": (mp.gamma, (between(-12, 12), between(-185, 173), near(0))),
    "lgamma": (
        lambda x: mp.loggamma(x).real,
        (between(-2, 12), between(-200, -20), near(1), near(2), moderate, any_positive),
    ),
}


@contextmanager
def target(fused: bool) -> Iterator[None]:
    """Run library code as a target with or without a fused multiply-add would."""
    before, intrinsics.FUSED = intrinsics.FUSED, fused
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        intrinsics.FUSED = before


def error_in_ulps(result: Any, true: Any) -> float:
    """The distance in units of the true value's last place. Infinity counts as the float after the largest."""
    if np.isnan(result) or mp.isnan(true):
        return 0.0 if np.isnan(result) and mp.isnan(true) else math.inf
    info = np.finfo(result.dtype)
    beyond = mp.ldexp(1, info.maxexp)
    got, true = (max(-beyond, min(value, beyond)) for value in (mpf(float(result)), true))
    binade = min(max(mp.frexp(true)[1] - 1, info.minexp), info.maxexp - 1) if true else info.minexp
    return float(mp.ldexp(abs(got - true), info.nmant - binade))


def true_value(name: str, *arguments: Any) -> Any:
    with mp.workprec(120):
        try:
            return CASES[name][0](*(mpf(float(x)) for x in arguments))
        except ValueError:  # A pole of the gamma function, which float32 rounding can land on.
            return mp.inf if name == "lgamma" else mp.nan


def worst_error(name: str, bits: int, fused: bool, points: int) -> tuple[float, tuple[Any, ...]]:
    """The largest error over seeded points, and the arguments that gave it."""
    function, kind, samplers = implementation(name, bits), FLOATS[bits], CASES[name][1]
    rng = np.random.default_rng(0)
    errors = []
    with target(fused):
        for i in range(points):
            arguments = tuple(np.array(samplers[i % len(samplers)](rng, np.finfo(kind)), kind, ndmin=1))
            result = function(*arguments)
            assert type(result) is kind
            errors.append((error_in_ulps(result, true_value(name, *arguments)), arguments))
    return max(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the worst error of each math function, in ULPs, as a table.")
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--points", type=int, default=5000, help="points for each cell")
    options = parser.parse_args()
    print("| Function | float64, FMA | float64, no FMA | float32, FMA | float32, no FMA |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name in options.names:
        cells = (worst_error(name, bits, fused, options.points)[0] for bits in FLOATS for fused in (True, False))
        print(f"| `{name}` |", " | ".join(f"{cell:.2f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    main()
