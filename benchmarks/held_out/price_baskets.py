"""The share of customers that buys each product, under a mixed logit model of choice."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def price_baskets(price: Floats, features: Floats, tastes: Floats, thrift: Floats) -> tuple[Floats, float]:
    utility = tastes @ features.T - thrift[:, None] * price
    weight = np.exp(utility)
    choice = weight / (1.0 + weight.sum(axis=1, keepdims=True))
    share = choice.mean(axis=0)
    elasticity = -(thrift[:, None] * choice * (1 - choice)).mean(axis=0) * price / share
    return elasticity, float(share @ price)


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(1, 5, 30), rng.normal(0, 1, (30, 4)), rng.normal(0, 0.5, (n, 4)), rng.lognormal(0, 0.3, n)


PROGRAM = Program(price_baskets, inputs, "retail", Style.ARRAY, small=10, large=60_000)
