"""Logistic regression with a ridge penalty, by gradient descent."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def sigmoid(z: Floats) -> Floats:
    return 1.0 / (1.0 + np.exp(-z))


def logistic_fit(x: Floats, y: Floats, rate: float, penalty: float, steps: int) -> tuple[Floats, float]:
    weights = np.zeros(x.shape[1])
    for _ in range(steps):
        error = sigmoid(x @ weights) - y
        weights -= rate * (x.T @ error / len(y) + penalty * weights)
    p = sigmoid(x @ weights)
    return weights, -np.mean(y * np.log(p) + (1.0 - y) * np.log(1.0 - p))


def inputs(rng: Generator, n: int) -> Arguments:
    x = rng.standard_normal((n, 20))
    y = rng.random(n) < sigmoid(x @ rng.normal(0, 0.5, 20))
    return x, y.astype(np.float64), 0.5, 0.01, 30


PROGRAM = Program(logistic_fit, inputs, "statistics", Style.ARRAY, small=40, large=30_000)
