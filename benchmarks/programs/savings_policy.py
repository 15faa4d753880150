"""Value iteration for a household that saves against the risk to its income."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def savings_policy(assets: Floats, incomes: Floats, moves: Floats, patience: float, sweeps: int) -> tuple[Floats, Ints]:
    value = np.zeros((len(incomes), len(assets)))
    policy = np.zeros((len(incomes), len(assets)), dtype=np.int64)
    for _ in range(sweeps):
        expected = np.zeros_like(value)
        for state in range(len(incomes)):
            for following in range(len(incomes)):
                for saved in range(len(assets)):
                    expected[state, saved] += moves[state, following] * value[following, saved]
        for state in range(len(incomes)):
            for held in range(len(assets)):
                best = -np.inf
                for saved in range(len(assets)):
                    consumption = 1.02 * assets[held] + incomes[state] - assets[saved]
                    if consumption <= 0:
                        break
                    utility = math.log(consumption) + patience * expected[state, saved]
                    if utility > best:
                        best = utility
                        policy[state, held] = saved
                value[state, held] = best
    return value, policy


def inputs(rng: Generator, n: int) -> Arguments:
    return np.linspace(0, 20, n), np.array([0.5, 1.0, 1.7]), rng.dirichlet(np.ones(3), 3), 0.95, 5


PROGRAM = Program(savings_policy, inputs, "economics", Style.LOOP, small=12, large=450, parallel=("held",))
