"""The fatigue damage of each gauge's history of stress, by rainflow counting and Miner's rule."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def rainflow(stress: Floats, exponent: float) -> Floats:
    gauges, samples = stress.shape
    damage = np.zeros(gauges)
    for gauge in range(gauges):
        stack = np.empty(samples)
        depth = 0
        for t in range(1, samples - 1):
            if (stress[gauge, t] - stress[gauge, t - 1]) * (stress[gauge, t + 1] - stress[gauge, t]) >= 0:
                continue
            stack[depth] = stress[gauge, t]
            depth += 1
            while depth >= 3:
                inner = abs(stack[depth - 2] - stack[depth - 3])
                if abs(stack[depth - 1] - stack[depth - 2]) < inner:
                    break
                damage[gauge] += inner**exponent
                stack[depth - 3] = stack[depth - 1]
                depth -= 2
    return damage


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.normal(0, 1, (12, n)).cumsum(axis=1), 3.5


PROGRAM = Program(rainflow, inputs, "mechanical engineering", Style.LOOP, small=80, large=60_000, parallel=("gauge",))
