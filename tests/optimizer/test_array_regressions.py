"""Programs that the array optimizer once got wrong."""

import numpy as np
import pytest
from differential import check

import burnish


def logged_decay(u, v, times):
    for step in range(len(times)):
        u += v
        v *= 0.5
        times[step] = step + 1


def logged_waves(u, v, times):
    now = 0.0
    for step in range(len(times)):
        v[1:-1] = (u[2:] + u[:-2]) * 0.5
        u[1:-1] = (v[2:] + v[:-2]) * 0.5
        now += 0.1
        times[step] = now


@pytest.mark.parametrize("width", [(), (5,)])
@pytest.mark.parametrize("function", [logged_decay, logged_waves])
def test_a_tiled_time_loop_records_its_steps_though_its_arrays_have_no_rows(function, width):
    cases = [(np.ones((rows, *width)), np.ones((rows, *width)), np.zeros(70)) for rows in (5000, 0, 1, 2)]
    assert "tile-time" in burnish.explain(function, *cases[0]).trace.optimizer
    check(function, *cases)
