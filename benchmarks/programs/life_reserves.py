"""The present value of the benefits less the premiums of term policies, under a Gompertz law of mortality."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def life_reserves(age: Ints, term: Ints, benefit: Floats, premium: Floats, rates: Floats) -> Floats:
    years = np.arange(len(rates))
    discount = np.cumprod(1.0 / (1.0 + rates))
    scale = 3e-5 / 0.095 * np.exp(0.095 * age)[:, None]
    alive = np.exp(-scale * (np.exp(0.095 * years) - 1.0))
    dying = alive - np.exp(-scale * (np.exp(0.095 * (years + 1)) - 1.0))
    in_force = years < term[:, None]
    flows = benefit[:, None] * dying - premium[:, None] * alive
    return (flows * in_force * discount).sum(axis=1)


def inputs(rng: Generator, n: int) -> Arguments:
    benefit = rng.uniform(5e4, 5e5, n)
    return rng.integers(20, 65, n), rng.integers(5, 41, n), benefit, benefit / 400, rng.uniform(0.01, 0.04, 40)


PROGRAM = Program(life_reserves, inputs, "insurance", Style.ARRAY, small=10, large=40_000)
