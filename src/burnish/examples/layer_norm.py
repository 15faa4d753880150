"""Layer normalization and a GELU activation, in single precision."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def gelu(x: Floats) -> Floats:
    return 0.5 * x * (1.0 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def layer_norm(x: Floats, gain: Floats, bias: Floats) -> Floats:
    centered = x - x.mean(axis=-1, keepdims=True)
    variance = (centered**2).mean(axis=-1, keepdims=True)
    return gelu(gain * centered / np.sqrt(variance + 1e-5) + bias)


def inputs(rng: Generator, n: int) -> Arguments:
    return tuple(rng.standard_normal(shape, dtype=np.float32) for shape in ((n, 512), (512,), (512,)))


PROGRAM = Program(layer_norm, inputs, "deep learning", Style.ARRAY, small=4, large=4_096)
