"""The strength of the edges in a color photograph."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def sobel_edges(image: Ints, threshold: float) -> Floats:
    rgb = image.astype(np.float32)
    gray = 0.299 * rgb[:, :, 0] + 0.587 * rgb[:, :, 1] + 0.114 * rgb[:, :, 2]
    across = gray[:, 2:] - gray[:, :-2]
    down = gray[2:, :] - gray[:-2, :]
    gx = across[:-2, :] + 2 * across[1:-1, :] + across[2:, :]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.maximum(np.sqrt(gx**2 + gy**2) - threshold, 0)


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(0, 256, (n, n, 3), dtype=np.uint8), 40.0


PROGRAM = Program(sobel_edges, inputs, "image processing", Style.ARRAY, small=32, large=1_500)
