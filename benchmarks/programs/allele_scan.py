"""For each marker, a test of Hardy-Weinberg equilibrium and its correlation with a trait."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def allele_scan(genotypes: Ints, trait: Floats) -> tuple[Floats, Floats]:
    people = len(genotypes)
    frequency = genotypes.sum(axis=0) / (2 * people)
    expected = 2 * frequency * (1 - frequency)
    observed = (genotypes == 1).sum(axis=0) / people
    chi_square = people * (1 - observed / expected) ** 2
    centered = genotypes - 2 * frequency
    deviation = (trait - trait.mean()) / trait.std()
    correlation = (centered * deviation[:, None]).sum(axis=0) / np.sqrt(people * (centered**2).sum(axis=0))
    return chi_square, correlation


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.binomial(2, rng.uniform(0.3, 0.5, n), (n // 2, n)).astype(np.int8), rng.normal(0, 1, n // 2)


PROGRAM = Program(allele_scan, inputs, "genetics", Style.ARRAY, small=40, large=3000)
