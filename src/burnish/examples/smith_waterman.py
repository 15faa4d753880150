"""The best local alignment of two DNA sequences, and where it ends."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Ints, Program, Style


def smith_waterman(a: Ints, b: Ints, match: int, mismatch: int, gap: int) -> tuple[int, int, int]:
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int64)
    best, best_i, best_j = score[0, 0], 0, 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = score[i - 1, j - 1] + (match if a[i - 1] == b[j - 1] else mismatch)
            score[i, j] = max(0, diagonal, score[i - 1, j] + gap, score[i, j - 1] + gap)
            if score[i, j] > best:
                best, best_i, best_j = score[i, j], i, j
    return best, best_i, best_j


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(0, 4, n, dtype=np.uint8), rng.integers(0, 4, n, dtype=np.uint8), 2, -1, -2


PROGRAM = Program(smith_waterman, inputs, "bioinformatics", Style.LOOP, small=60, large=1_400)
