"""The ratings of players after a season of games, and how well they foretold each one."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def elo_ratings(rating: Floats, home: Ints, away: Ints, score: Floats) -> float:
    played = np.zeros(len(rating), dtype=np.int64)
    error = 0.0
    for game in range(len(score)):
        a, b = home[game], away[game]
        expected = 1 / (1 + 10 ** ((rating[b] - rating[a]) / 400))
        surprise = score[game] - expected
        rating[a] += (40 if played[a] < 30 else 20) * surprise
        rating[b] -= (40 if played[b] < 30 else 20) * surprise
        played[a] += 1
        played[b] += 1
        error += surprise**2
    return error / len(score)


def inputs(rng: Generator, n: int) -> Arguments:
    home, away = rng.integers(0, 10 + n // 100, (2, n))
    return np.full(10 + n // 100, 1500.0), home, away, rng.integers(0, 3, n) / 2


PROGRAM = Program(elo_ratings, inputs, "sports", Style.LOOP, small=100, large=400_000)
