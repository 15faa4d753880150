"""The peak of an SIR epidemic for many pairs of rates, by fourth-order Runge-Kutta."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def rates(s: float, i: float, beta: float, gamma: float) -> tuple[float, float]:
    infections = beta * s * i
    return -infections, infections - gamma * i


def epidemic_peaks(beta: Floats, gamma: Floats, dt: float, steps: int) -> Floats:
    peaks = np.empty(len(beta))
    for run in range(len(beta)):
        s, i = 0.999, 0.001
        peak = i
        for _ in range(steps):
            s1, i1 = rates(s, i, beta[run], gamma[run])
            s2, i2 = rates(s + 0.5 * dt * s1, i + 0.5 * dt * i1, beta[run], gamma[run])
            s3, i3 = rates(s + 0.5 * dt * s2, i + 0.5 * dt * i2, beta[run], gamma[run])
            s4, i4 = rates(s + dt * s3, i + dt * i3, beta[run], gamma[run])
            s += dt / 6 * (s1 + 2 * s2 + 2 * s3 + s4)
            i += dt / 6 * (i1 + 2 * i2 + 2 * i3 + i4)
            peak = max(peak, i)
        peaks[run] = peak
    return peaks


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(0.25, 0.6, n), rng.uniform(0.05, 0.2, n), 0.5, 300


PROGRAM = Program(epidemic_peaks, inputs, "epidemiology", Style.LOOP, small=3, large=1_200, parallel=("run",))
