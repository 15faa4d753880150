"""PageRank by power iteration, on a graph whose incoming links are in compressed rows."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def pagerank(starts: Ints, sources: Ints, out_degree: Ints, damping: float, tolerance: float) -> tuple[Floats, int]:
    n = len(out_degree)
    rank = np.full(n, 1.0 / n)
    updated = np.empty(n)
    iterations = 0
    while iterations < 100:
        change = 0.0
        for page in range(n):
            total = 0.0
            for link in range(starts[page], starts[page + 1]):
                source = sources[link]
                total += rank[source] / out_degree[source]
            updated[page] = (1.0 - damping) / n + damping * total
            change += abs(updated[page] - rank[page])
        rank, updated = updated, rank
        iterations += 1
        if change < tolerance:
            break
    return rank, iterations


def inputs(rng: Generator, n: int) -> Arguments:
    starts = np.concatenate(([0], np.cumsum(rng.poisson(8, n))))
    sources = rng.integers(0, n, starts[-1], dtype=np.int32)
    return starts, sources, np.bincount(sources, minlength=n), 0.85, 1e-6


PROGRAM = Program(pagerank, inputs, "networks", Style.LOOP, small=50, large=20_000, parallel=("page",))
