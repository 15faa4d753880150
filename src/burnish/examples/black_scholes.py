"""Prices of European call and put options."""

# NumPy's stubs type these results as Any.
# mypy: no-warn-return-any

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def normal_cdf(x: Floats) -> Floats:
    """Abramowitz and Stegun, formula 26.2.17."""
    t = 1.0 / (1.0 + 0.2316419 * np.abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = np.exp(-0.5 * x**2) / np.sqrt(2.0 * np.pi) * series
    return np.where(x > 0.0, 1.0 - tail, tail)


def black_scholes(spot: Floats, strike: Floats, years: Floats, rate: float, volatility: float) -> tuple[Floats, Floats]:
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    put = call - spot + discounted
    return call, put


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(50, 150, n), rng.uniform(50, 150, n), rng.uniform(0.1, 5, n), 0.03, 0.25


PROGRAM = Program(black_scholes, inputs, "finance", Style.ARRAY, small=500, large=1_000_000)
