"""The mean vegetation index of each pixel over its cloudless scenes, and its greenest scene."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def green_cover(red: Ints, infrared: Ints, quality: Ints) -> tuple[Floats, Ints]:
    r, n = red.astype(np.float32), infrared.astype(np.float32)
    index = (n - r) / (n + r + np.float32(1e-6))
    clear = (quality & 6) == 0
    mean = (index * clear).sum(axis=0) / np.maximum(clear.sum(axis=0), 1)
    return mean, np.argmax(np.where(clear, index, np.float32(-2)), axis=0)


def inputs(rng: Generator, n: int) -> Arguments:
    red, infrared = rng.integers(100, 5000, (2, 12, n, n), dtype=np.uint16)
    return red, infrared, rng.integers(0, 4, (12, n, n), dtype=np.uint8)


PROGRAM = Program(green_cover, inputs, "remote sensing", Style.ARRAY, small=8, large=600)
