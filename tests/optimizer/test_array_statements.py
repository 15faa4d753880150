"""Each way of rearranging array statements: that it is done, that it is not where it must not be, and the results."""

import numpy as np
import pytest
from differential import check
from optimizer.evidence import allocations, explain

RANDOM = np.random.default_rng(5)


def line(count=5003):
    return RANDOM.integers(-9, 9, count)


def grid(rows=203, columns=67):
    return RANDOM.integers(-9, 9, (rows, columns))


def ways(function, *arguments):
    return {each.how for each in explain(function, *arguments).trace.fired}


def waves(u, old, log, steps):
    for step in range(steps):
        new = 2 * u - old
        new[1:-1] += u[2:] - u[:-2]
        new[0] = new[1] + step
        log[step] = new[len(u) // 2]
        old, u = u, new
    return u, old


def on_a_torus(u, steps):
    for _ in range(steps):
        u = np.roll(u, 1, 0) - np.roll(u, -2, 0) + np.roll(u, 1, 1)
    return u


def grows(u, rate, steps):
    for _ in range(steps):
        u += rate * u
    return u


def from_far_away(u, v, steps):
    for _ in range(steps):
        u += v[::-1]
        v -= u


def settles(u, steps):
    while steps > 0:
        old = u.copy()
        u[1:-1, 1:-1] = old[2:, 1:-1] - old[1:-1, :-2]
        u[:, 0] = old[:, 1]
        steps -= 1 + ((u - old).max() > 999)


def may_fail_half_way(u, steps):
    for step in range(steps):
        u[1:-1] = u[2:] - u[:-2]
        u[0] = 7 // (3 - step)


def shortest_paths(d):
    for k in range(len(d)):
        d[:] = np.minimum(d, d[:, k, None] + d[k])


def transposes(d):
    d[:] = d + d.T


def shifts(v):
    v[1:] = v[:-1]


def shifts_rows_up(v):
    v[:-1, 1:] += v[1:, :-1]


def shifts_both_ways(v):
    v[1:-1] = v[:-2] + v[2:]


def folds(v):
    v += 2 * v[::-1]


def differences(a):
    d = np.zeros_like(a)
    d[:-1] = a[1:] - a[:-1]
    d[:, 1:] -= a[:, :-1]
    return d * d


def covers_its_first_piece(a):
    d = np.empty_like(a)
    d[:, :0] = 1
    d[:] = a + 1
    return d[::-1] * 2


def input_changes(a):
    d = np.zeros_like(a)
    d[:-1] = a[1:]
    a[:] = 0
    d[-1] = 1
    return d * d


def flattens(a, b):
    return np.abs((a - b).ravel()).max()


def flattens_a_broadcast(a, b):
    return np.abs((a - b[0]).ravel())[::7].max()


def counts_twice(a):
    return a - a.sum(0), a + a.sum(0, keepdims=True)


def counts_again(a):
    first = a.sum(0)
    a[3] = 1
    return a - first, a + a.sum(0)


def extremes(a):
    return a.min(), (a * a).max(), a.sum()


def by_level(values, levels, count):
    out = np.zeros(count, np.int64)
    for level in range(count):
        out[level] = values[levels == level - 9].sum()
    return out


def by_changing_level(values, levels, count):
    for level in range(count):
        levels[level] = values[levels == level - 9].sum() % 5


def borders(u, v):
    u[1:-1, 1:-1] = v[2:, 1:-1] + v[1:-1, 2:]
    u[:, 0] = u[:, 1]
    u[0] = u[-2]
    v[1:] -= u[:-1]


def turned_borders(u, v):
    u[1:-1, 1:-1] = v[2:, 1:-1] + v[1:-1, 2:]
    u[:, 0] = u[::-1, 1]
    v[1:] -= u[:-1]


def sweeps_columns(a):
    carried = np.empty_like(a)
    carried[..., 0] = a[..., 0]
    for k in range(1, a.shape[-1]):
        carried[..., k] = a[..., k] - carried[..., k - 1]
    for k in range(a.shape[-1] - 2, -1, -1):
        a[..., k] = a[..., k + 1] + carried[..., k]


def sweeps_afresh(a):
    work = np.zeros_like(a)
    for _ in range(len(a) // 100):
        work[:, 0] = a[:, 0]
        for k in range(1, a.shape[1]):
            work[:, k] = a[:, k] - work[:, k - 1]
        a += work


def sweeps_on(a):
    work = np.zeros_like(a)
    for _ in range(len(a) // 100):
        work[:, 0] = a[:, 0]
        for k in range(1, a.shape[1] - 1):
            work[:, k] = a[:, k] - work[:, k + 1]
        a += work


SQUARE = grid(70, 70)

# How it is traced, a call where that is done, and one where it must not be.
CASES = [
    ("ring", (on_a_torus, grid(), 45), (from_far_away, line(), line(), 9)),
    ("independent-rows", (grows, line(), line(), 150), (from_far_away, line(), line(), 9)),
    ("in-place-of-copy", (settles, grid(), 7), (may_fail_half_way, line(), 6)),
    ("saved-row", (shortest_paths, abs(SQUARE)), (transposes, SQUARE)),
    ("in-order", (shifts, line()), (shifts_both_ways, line())),
    ("in-order", (shifts_rows_up, grid()), (transposes, SQUARE)),
    ("from-both-ends", (folds, line()), (transposes, SQUARE)),
    ("made-of-pieces", (differences, grid()), (input_changes, grid())),
    ("made-of-pieces", (covers_its_first_piece, grid()), (input_changes, grid())),
    ("through-reshape", (flattens, grid(), grid()), (flattens_a_broadcast, grid(), grid())),
    ("computed-before", (counts_twice, grid()), (counts_again, grid())),
    ("totals-together", (extremes, line(300_001)), (flattens, grid(), grid())),
    (
        "iterations-share-a-pass",
        (by_level, line(40_001), line(40_001), 19),
        (by_changing_level, line(40_001), line(40_001), 19),
    ),
    ("scratch-for-each-use", (sweeps_afresh, grid()), (sweeps_on, grid())),
    ("block-by-block", (borders, grid(), grid()), (turned_borders, grid(), grid())),
    ("loop-over-columns", (sweeps_columns, line(3 * 70 * 9).reshape(3, 70, 9)), (borders, grid(), grid())),
]


@pytest.mark.parametrize(("how", "done", "not_done"), CASES, ids=[case[1][0].__name__ for case in CASES])
def test_it_is_done_where_it_may_be_and_changes_no_result(how, done, not_done):
    assert how in ways(*done)
    assert how not in ways(*not_done)
    check(done[0], done[1:])
    check(not_done[0], not_done[1:])


def test_tiled_steps_agree_for_any_number_of_rows_and_steps():
    assert "skewed" in ways(waves, line(), line(), line(99), 9)
    sizes = (5003, 99), (5003, 0), (40, 70), (3, 5), (100_000, 65)
    check(waves, *((line(count), line(count), line(99), steps) for count, steps in sizes))


def test_an_array_is_right_after_an_odd_or_even_number_of_swaps():
    check(settles, *((grid(), steps) for steps in range(4)))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_a_padded_array_that_is_only_read_is_never_made(mode):
    def blurs(a):
        p = np.pad(a, ((2, 1), (1, 1)), mode)
        return p[:-3, 2:] + p[3:, :-2]

    check(blurs, (grid(),), (grid(3, 2),), (grid(1, 1),))
    assert allocations(blurs, grid()) == 1
