"""The power that a line of hydrophones receives from each bearing, over a band of frequencies."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Complexes, Floats, Program, Style


def sonar_beams(spectra: Complexes, frequency: Floats, position: Floats, bearing: Floats) -> Floats:
    delay = np.outer(np.sin(bearing), position) / 1500.0
    power = np.zeros(len(bearing))
    for band in range(len(frequency)):
        steering = np.exp(2j * np.pi * frequency[band] * delay)
        power += np.abs((steering * spectra[band]).sum(axis=1)) ** 2
    return 10 * np.log10(power / power.max())


def inputs(rng: Generator, n: int) -> Arguments:
    spectra = rng.normal(0, 1, (n, n)) + 1j * rng.normal(0, 1, (n, n))
    return spectra, np.linspace(200, 700, n), np.arange(n) * 1.0, np.linspace(-1.5, 1.5, 3 * n)


PROGRAM = Program(sonar_beams, inputs, "underwater acoustics", Style.ARRAY, small=6, large=80)
