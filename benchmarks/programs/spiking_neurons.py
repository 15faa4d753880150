"""Leaky integrate-and-fire neurons that adapt and inhibit each other."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style

REST = -65.0
THRESHOLD = -50.0


def spiking_neurons(voltage: Floats, current: Floats, dt: float, steps: int) -> Ints:
    spikes = np.zeros(len(voltage), dtype=np.int64)
    adaptation = np.zeros_like(voltage)
    activity = 0.0
    for _ in range(steps):
        voltage += dt / 10.0 * (REST - voltage + current - adaptation - 20.0 * activity)
        adaptation *= 1.0 - dt / 100.0
        fired = voltage > THRESHOLD
        voltage[fired] = REST
        adaptation[fired] += 1.5
        spikes += fired
        activity = fired.mean()
    return spikes


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(REST, THRESHOLD, n), rng.uniform(10, 35, n), 0.5, 100


PROGRAM = Program(spiking_neurons, inputs, "neuroscience", Style.ARRAY, small=32, large=20_000)
