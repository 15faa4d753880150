"""Plain loops get threads where the answer, the error and the stores before it stay Python's."""

import math

import numpy as np
import pytest
from differential import check
from optimizer.evidence import explain, ops

import burnish
from burnish.dialects import mem

RNG = np.random.default_rng(5)


def threads_of(function, *arguments):
    """The kinds of split in the code for a call whose answer is right."""
    check(function, arguments)
    return [type(op) for op in ops(explain(function, *arguments), "optimized", mem.Split)]


def relaxes(starts, sources, steps):
    old, new = np.ones(len(starts) - 1), np.zeros(len(starts) - 1)
    while steps:
        change = 0.0
        for row in range(len(old)):
            total = 0.0
            for at in range(starts[row], starts[row + 1]):
                total += old[sources[at]]
            new[row] = 0.1 + total / 7
            change += abs(new[row] - old[row])
        old, new, steps = new, old, steps - 1
        if change < 1e-9:
            break
    return old, change


def test_swapped_arrays_are_apart_and_their_sum_stays_in_order():
    starts = np.arange(0, 40_001 * 3, 3)
    arguments = starts, RNG.integers(0, 40_000, starts[-1]), 2
    check(relaxes, arguments)
    fired = {
        (each.opt, each.location.line - relaxes.__code__.co_firstlineno)
        for each in explain(relaxes, *arguments).trace.fired
    }
    assert {("distribute", 4), ("parallelize", 4)} <= fired


def pair_energy(x, y, reach):
    pull, energy = np.zeros(len(x)), -0.0
    for i in range(len(x)):
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            r = np.sqrt(dx * dx + dy * dy)
            if i != j and r < reach:
                pull[i] += (x[j] - x[i]) / r / r / r
                energy -= 1 / r - 1 / (r * r)
    return pull, energy


@pytest.mark.parametrize(("count", "reach"), [(150, 0.3), (33, 2.0), (40, 0.0), (0, 1.0)])
def test_a_conditional_sum_in_an_inner_loop_keeps_every_bit(count, reach):
    arguments = RNG.random(count), RNG.random(count), reach
    check(pair_energy, (RNG.random(20), RNG.random(20), 0.5), arguments)
    assert count == 0 or "distribute" in explain(pair_energy, *arguments).trace.optimizer


def endless_inner(x, steps):
    total = 0.0
    for i in range(len(x)):
        for step in range(steps):
            total += 1 / (x[i] + step)
    return total


def test_no_notes_are_kept_for_more_iterations_than_an_array_has_items():
    assert "distribute" not in explain(endless_inner, np.ones(40), 10**10).trace.optimizer


def scatters(counts, table, x):
    for i in range(len(x)):
        item = 0.0
        for j in range(len(table)):
            item += math.sqrt(x[i] + table[j])
        counts[i % 5] += item


def test_a_visible_scatter_is_not_put_off_past_an_error():
    x = np.ones(300)
    x[250] = -9
    check(scatters, (np.zeros(5), np.ones(30), x))
    assert "distribute" not in explain(scatters, np.zeros(5), np.ones(30), x).trace.optimizer


def looks_up(out, table, picks):
    found = 0
    for i in range(1, len(picks)):
        for j in range(picks.shape[1]):
            item = table[picks[i, j]]
            out[i - 1, j % 2] += np.sqrt(item) / (1 + item)
        found += out[i - 1, 0] > 20
    return found


def looks_up_flat(out, table, picks):
    for i in range(len(picks)):
        for j in range(picks.shape[1]):
            out[2 * i + 1, 0] += np.sqrt(table[picks[i, j]])


@pytest.mark.parametrize("function", [looks_up, looks_up_flat])
@pytest.mark.parametrize("bad_row", [None, 0, 1, 700, 1499])
def test_stores_after_an_error_are_undone(function, bad_row, monkeypatch):
    monkeypatch.setattr("burnish.loops.undoing.STRIP_ITEMS", 1024)
    picks = RNG.integers(0, 50, (1500, 40))
    if bad_row is not None:
        picks[bad_row:, 7] = 50 + np.arange(1500 - bad_row)
    assert threads_of(function, RNG.random((3000, 2)), RNG.random(50), picks) == [mem.Attempt]


def roots(out, x):
    for i in range(len(x)):
        out[i] = math.sqrt(x[i])


def test_light_work_is_not_worth_a_copy():
    assert not threads_of(roots, np.zeros(99), np.ones(99))


def powers(out, bases, count):
    for i in range(len(out)):
        value = 1
        for _ in range(count):
            value = value * int(bases[i]) + 1
        out[i] += value % 1000


def test_an_overflow_on_a_thread_goes_on_from_that_iteration():
    bases = np.ones(3000, int)
    bases[2000] = 9
    compiled = check(powers, (np.zeros(3000, int), bases, 60), strict=False)
    assert [each.target for each in compiled.fallbacks] == ["tape"]
    assert "threads" in burnish.explain(powers, np.zeros(3000, int), bases, 60).trace.lowering
