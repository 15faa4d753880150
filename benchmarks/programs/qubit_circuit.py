"""Layers of rotations and phases on the state vector of a register, and the mean energy at the end."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Complexes, Floats, Program, Style


def qubit_circuit(state: Complexes, energies: Floats, angles: Floats) -> float:
    for layer in range(len(angles)):
        state = state * np.exp(-0.3j * energies)
        for qubit in range(angles.shape[1]):
            pairs = state.reshape(-1, 2, 2**qubit)
            c, s = np.cos(angles[layer, qubit]), -1j * np.sin(angles[layer, qubit])
            low, high = pairs[:, 0, :].copy(), pairs[:, 1, :].copy()
            pairs[:, 0, :] = c * low + s * high
            pairs[:, 1, :] = s * low + c * high
    return np.sum(np.abs(state) ** 2 * energies)


def inputs(rng: Generator, n: int) -> Arguments:
    return np.full(2**n, 2 ** (-n / 2), complex), rng.uniform(0, 4, 2**n), rng.uniform(0, 1, (2, n))


PROGRAM = Program(qubit_circuit, inputs, "quantum computing", Style.ARRAY, small=6, large=17)
