"""Where time loops are tiled and buffers swapped, and where they must not be."""

import numpy as np
from optimizer.evidence import Example, ops

from burnish.dialects import arrays, flow

X = np.linspace(0.5, 2, 3000)


def smooths(a, b, steps):
    for _ in range(steps):
        b[1:-1] = a[2:] + a[:-2]
        a[1:-1] = b[2:] - b[:-2]


def normalizes(a, steps):
    for _ in range(steps):
        a -= a.max()


def relaxes_from_copy(a, steps):
    for _ in range(steps):
        old = a.copy()
        a[1:-1] = old[2:] - old[:-2]


def relaxes_every_other(a, steps):
    for _ in range(steps):
        old = a.copy()
        a[2::2] = old[:-2:2] + 1


def loops_in_nests(report):
    return sum(isinstance(op.parent_op, arrays.Nest) for op in ops(report, "fused", flow.For))


def fewer_maps(report):
    return -len([op for op in ops(report, "fused", arrays.Nest) if isinstance(op.parent_op, flow.For)])


EXAMPLES = {
    "tile-time": Example((smooths, X, X + 1, 9), (normalizes, X, 9), loops_in_nests),
    "swap-buffers": Example((relaxes_from_copy, X, 9), (relaxes_every_other, X, 9), fewer_maps),
}
