"""The connected bright regions of an image and their areas, by union and find."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def root_of(parent: Ints, label: int) -> int:
    while parent[label] != label:
        parent[label] = parent[parent[label]]
        label = parent[label]
    return label


def cell_labels(image: Floats, threshold: float) -> tuple[Ints, Ints]:
    rows, columns = image.shape
    labels = np.zeros((rows, columns), dtype=np.int64)
    parent = np.arange(rows * columns // 2 + 2)
    count = 0
    for i in range(rows):
        for j in range(columns):
            if image[i, j] > threshold:
                above = labels[i - 1, j] if i > 0 else 0
                left = labels[i, j - 1] if j > 0 else 0
                if above == 0 and left == 0:
                    count += 1
                    labels[i, j] = count
                elif above == 0 or left == 0:
                    labels[i, j] = above + left
                else:
                    a, b = root_of(parent, above), root_of(parent, left)
                    parent[max(a, b)] = min(a, b)
                    labels[i, j] = min(a, b)
    area = np.zeros(count + 1, dtype=np.int64)
    for i in range(rows):
        for j in range(columns):
            if labels[i, j]:
                labels[i, j] = root_of(parent, labels[i, j])
                area[labels[i, j]] += 1
    return labels, area


def inputs(rng: Generator, n: int) -> Arguments:
    noise = rng.normal(0, 1, (n + 4, n + 4))
    return sum(noise[i : i + n, j : j + n] for i in range(5) for j in range(5)), 2.0


PROGRAM = Program(cell_labels, inputs, "microscopy", Style.LOOP, small=16, large=1_000)
