"""The IR of every stage verifies, and reads back from its text."""

import numpy as np
import pytest
from optimizer.evidence import explain

from burnish.ir import parse_module
from burnish.ir.text import print_module
from burnish.pipeline import STAGES

GRID = np.linspace(0.1, 3, 600).reshape(20, 30)


def softmax(a):
    shifted = np.exp(a - a.max(axis=1, keepdims=True))
    return shifted / shifted.sum(axis=1, keepdims=True)


def escape_times(a):
    counts = np.zeros(a.shape, np.int32)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            z = 0j
            while counts[i, j] < 50 and z.real < 2:
                z = z * z + a[i, j]
                counts[i, j] += 1
    return counts


def relax(a):
    for step in range(10):
        a = a + 0.1 * (a[::-1] - a)
        if a[step, step] > 2:
            break
    return a[a > 1], a.T[1:], a @ a.T


def checked(a):
    total = 0
    for value in a[0]:
        if value < 0:
            raise ValueError('a "negative" value\n')
        total = total * 3 + int(a[int(value), -1])
    return total


@pytest.mark.parametrize("function", [softmax, escape_times, relax, checked])
def test_every_stage_round_trips(function):
    report = explain(function, GRID)
    assert report.stages == list(STAGES)
    for stage in STAGES:
        assert print_module(parse_module(report.ir(stage))) == report.ir(stage), stage
