"""The peak and the exposure of each patient to a drug that is swallowed at intervals."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def drug_levels(times: Floats, doses: Floats, absorption: Floats, clearance: Floats) -> tuple[Floats, Floats]:
    level = np.zeros((len(absorption), len(times)))
    ka, ke = absorption[:, None], clearance[:, None]
    for taken in doses:
        since = np.maximum(times - taken, 0.0)
        level += ka / (ka - ke) * (np.exp(-ke * since) - np.exp(-ka * since))
    exposure = (0.5 * (level[:, 1:] + level[:, :-1]) * np.diff(times)).sum(axis=1)
    return level.max(axis=1), exposure


def inputs(rng: Generator, n: int) -> Arguments:
    return np.linspace(0, 72, 10 + n // 4), np.arange(0.0, 72, 12), rng.uniform(0.8, 2, n), rng.uniform(0.05, 0.3, n)


PROGRAM = Program(drug_levels, inputs, "pharmacology", Style.ARRAY, small=8, large=1_200)
