"""The shallow-water equations in a channel, with Rusanov fluxes."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style

GRAVITY = 9.81


def rusanov(state: Floats, flux: Floats, speed: Floats) -> Floats:
    return 0.5 * (flux[:-1] + flux[1:]) - 0.5 * speed * (state[1:] - state[:-1])


def dam_break(depth: Floats, discharge: Floats, dx: float, steps: int) -> float:
    elapsed = 0.0
    for _ in range(steps):
        velocity = discharge / depth
        wave = np.abs(velocity) + np.sqrt(GRAVITY * depth)
        dt = 0.4 * dx / wave.max()
        speed = np.maximum(wave[:-1], wave[1:])
        mass = rusanov(depth, discharge, speed)
        momentum = rusanov(discharge, discharge * velocity + 0.5 * GRAVITY * depth**2, speed)
        depth[1:-1] -= dt / dx * (mass[1:] - mass[:-1])
        discharge[1:-1] -= dt / dx * (momentum[1:] - momentum[:-1])
        elapsed += dt
    return elapsed


def inputs(rng: Generator, n: int) -> Arguments:
    depth = np.where(np.arange(n) < n // 2, 2.0, 1.0) + 0.01 * rng.random(n)
    return depth, np.zeros(n), 0.5, 40


PROGRAM = Program(dam_break, inputs, "hydraulics", Style.ARRAY, small=64, large=50_000)
