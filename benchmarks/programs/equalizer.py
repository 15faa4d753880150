"""A cascade of biquad filters, run in place over each channel of a recording."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def equalizer(audio: Floats, sections: Floats) -> None:
    channels, samples = audio.shape
    for channel in range(channels):
        for k in range(len(sections)):
            b0, b1, b2, a1, a2 = sections[k]
            z1 = 0.0
            z2 = 0.0
            for t in range(samples):
                x = audio[channel, t]
                y = b0 * x + z1
                z1 = b1 * x - a1 * y + z2
                z2 = b2 * x - a2 * y
                audio[channel, t] = y


def inputs(rng: Generator, n: int) -> Arguments:
    angle = 2 * np.pi * np.array([100, 400, 1000, 4000, 10_000]) / 48_000
    width, gain = np.sin(angle) / 2, rng.uniform(0.7, 1.4, 5)
    peaking = [1 + width * gain, -2 * np.cos(angle), 1 - width * gain, -2 * np.cos(angle), 1 - width / gain]
    return rng.uniform(-1, 1, (8, n)), np.stack(peaking, axis=1) / (1 + width / gain)[:, None]


PROGRAM = Program(equalizer, inputs, "audio", Style.LOOP, small=64, large=48_000, parallel=("channel",))
