"""The prices of American put options, on binomial trees."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def american_puts(spot: Floats, strike: Floats, volatility: Floats, rate: float, steps: int) -> Floats:
    price = np.empty(len(spot))
    dt = 1.0 / steps
    discount = np.exp(-rate * dt)
    for k in range(len(spot)):
        up = np.exp(volatility[k] * np.sqrt(dt))
        p = (1 / discount - 1 / up) / (up - 1 / up)
        stock = np.empty(steps + 1)
        value = np.empty(steps + 1)
        for j in range(steps + 1):
            stock[j] = spot[k] * up ** (2 * j - steps)
            value[j] = max(strike[k] - stock[j], 0.0)
        for level in range(steps - 1, -1, -1):
            for j in range(level + 1):
                stock[j] *= up
                held = discount * (p * value[j + 1] + (1 - p) * value[j])
                value[j] = max(held, strike[k] - stock[j])
        price[k] = value[0]
    return price


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(80, 120, n), rng.uniform(80, 120, n), rng.uniform(0.1, 0.5, n), 0.04, 20 + n // 2


PROGRAM = Program(american_puts, inputs, "derivatives", Style.LOOP, small=4, large=400, parallel=("k",))
