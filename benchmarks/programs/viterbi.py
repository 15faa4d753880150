"""The most likely path through the states of a hidden Markov model."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def viterbi(symbols: Ints, log_transition: Floats, log_emission: Floats) -> tuple[Ints, float]:
    length, states = len(symbols), len(log_transition)
    score = np.empty((length, states))
    came_from = np.zeros((length, states), dtype=np.int64)
    score[0] = log_emission[:, symbols[0]]
    for t in range(1, length):
        for state in range(states):
            best = -np.inf
            for previous in range(states):
                candidate = score[t - 1, previous] + log_transition[previous, state]
                if candidate > best:
                    best = candidate
                    came_from[t, state] = previous
            score[t, state] = best + log_emission[state, symbols[t]]

    path = np.empty(length, dtype=np.int64)
    path[-1] = np.argmax(score[-1])
    for t in range(length - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path, score[-1, path[-1]]


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(0, 20, n), np.log(rng.dirichlet(np.ones(32), 32)), np.log(rng.dirichlet(np.ones(20), 32))


PROGRAM = Program(viterbi, inputs, "speech recognition", Style.LOOP, small=12, large=6_000)
