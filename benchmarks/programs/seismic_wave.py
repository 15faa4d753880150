"""An acoustic wave from one shot, to fourth order in space, with a damped border and a line of receivers."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def seismic_wave(speed: Floats, damping: Floats, wavelet: Floats, dt: float, dx: float) -> Floats:
    courant = (speed * dt / dx) ** 2
    before, now = np.zeros_like(speed), np.zeros_like(speed)
    traces = np.zeros((len(wavelet), speed.shape[1]))
    for step in range(len(wavelet)):
        laplacian = np.zeros_like(now)
        laplacian[2:-2, 2:-2] = (
            -5.0 * now[2:-2, 2:-2]
            + 4.0 / 3.0 * (now[1:-3, 2:-2] + now[3:-1, 2:-2] + now[2:-2, 1:-3] + now[2:-2, 3:-1])
            - 1.0 / 12.0 * (now[:-4, 2:-2] + now[4:, 2:-2] + now[2:-2, :-4] + now[2:-2, 4:])
        )
        after = (2.0 * now - before + courant * laplacian) * damping
        after[4, speed.shape[1] // 2] += wavelet[step]
        traces[step] = after[3]
        before, now = now, after
    return traces


def inputs(rng: Generator, n: int) -> Arguments:
    speed = np.linspace(1500, 3500, n)[:, None] + rng.uniform(-50, 50, (n, n))
    edge = np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / 100 + 0.9, 1.0)
    phase = (np.linspace(-2, 2, 40) * np.pi) ** 2 / 4
    return speed, np.outer(edge, edge), (1 - 2 * phase) * np.exp(-phase), 1e-3, 10.0


PROGRAM = Program(seismic_wave, inputs, "seismology", Style.ARRAY, small=16, large=400)
