"""The complex gain of a ladder of lossy inductors and capacitors at each frequency."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Complexes, Floats, Program, Style


def ladder_filter(frequencies: Floats, inductance: Floats, capacitance: Floats, loss: float, load: float) -> Complexes:
    gain = np.empty(len(frequencies), dtype=np.complex128)
    for f in range(len(frequencies)):
        s = 2j * math.pi * frequencies[f]
        voltage = 1.0 + 0.0j
        current = voltage / load
        for stage in range(len(inductance) - 1, -1, -1):
            current += voltage * s * capacitance[stage]
            voltage += current * (loss + s * inductance[stage])
        gain[f] = 1.0 / voltage
    return gain


def inputs(rng: Generator, n: int) -> Arguments:
    return np.geomspace(1e2, 1e6, n), rng.uniform(0.9e-4, 1.1e-4, 24), rng.uniform(3.6e-8, 4.4e-8, 24), 0.5, 50.0


PROGRAM = Program(ladder_filter, inputs, "electronics", Style.LOOP, small=50, large=100_000, parallel=("f",))
