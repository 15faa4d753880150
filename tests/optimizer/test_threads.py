"""Plain loops get threads where the answer, the error and the stores before it stay Python's."""

import math

import numpy as np
import pytest
from differential import check
from optimizer.evidence import explain, line_of, ops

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


def threaded_lines(function, *arguments, **options):
    check(function, arguments, **options)
    fired = burnish.explain(burnish.jit(function, **{"strict": True, **options}), *arguments).trace.fired
    return {line_of(function, each.location) for each in fired if each.opt == "parallelize"}


def largest_step(grid):
    largest, place = 0.0, (0, 0)
    for i in range(1, len(grid)):
        for j in range(grid.shape[1]):
            if (step := abs(grid[i, j] - grid[i - 1, j])) > largest:
                largest, place = step, (i, j)
    return largest, place


@pytest.mark.parametrize("items", [[0.0], [0.0, 1.0, 2.0], [0.0, 1.0, np.nan]])
def test_the_first_of_equal_maxima_wins_on_threads(items):
    assert threaded_lines(largest_step, RNG.choice(items, (300, 200))) == {2}


def counts_primes(limit):
    count = 0
    for number in range(2, limit):
        for divisor in range(2, number):
            if number % divisor == 0:
                break
        else:
            count += 1
    return count


def test_a_count_goes_past_a_break_unchanged():
    assert threaded_lines(counts_primes, 1500) == {2}


def walks(starts):
    steps = 0
    for i in range(len(starts)):
        x = starts[i]
        while True:
            x = 3.9 * x * (1 - x)
            if x < 0.1:
                break
            steps += 1
            if x > 0.97:
                break
    return steps


def test_a_count_between_two_ways_out_is_shared():
    assert threaded_lines(walks, RNG.random(3000)) == {2}


def keeps_last(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        wave = np.sqrt(x[i]) / (1 + x[i])
        out[i] = wave
    return out, wave, i


@pytest.mark.parametrize("count", [20_000, 70_001])
def test_a_value_from_the_last_iteration_comes_from_the_last_part(count):
    assert threaded_lines(keeps_last, RNG.random(count)) == {2}
    check(keeps_last, *((RNG.random(each),) for each in (count, 1, 0)))


def turns(x, out, shift):
    total = 0
    for i in range(len(x)):
        out[(i + shift) % len(x)] += np.sqrt(x[i]) / (1 + x[i]) / (2 + x[i])
        total += x[i] > 0.5
    return total


def test_stores_that_go_round_the_end_are_shared():
    x = RNG.random(20_000)
    assert 2 in threaded_lines(turns, x, np.zeros(20_000), 17)
    check(turns, *((x[:size], np.ones(size), shift) for size in (20_000, 9, 1, 0) for shift in (17, 0, -3, 40_000)))
    check(turns, (x, np.zeros(19_000), 17))


def sums_python_ints(grid):
    total = 0
    for row in grid:
        for item in row:
            total += int(item)
    return total


def test_a_sum_of_python_ints_is_shared_out_and_never_wraps():
    assert threaded_lines(sums_python_ints, RNG.integers(-(2**40), 2**40, (300, 200))) == {2}
    check(sums_python_ints, (np.full((300, 200), 2**48),), (np.full((300, 200), 2**60),), strict=False)


def distances(out, points, skip):
    for i in range(len(points)):
        for j in range(i + 1 if skip else i, len(points)):
            square = 0.0
            for k in range(points.shape[1]):
                gap = points[i, k] - points[j, k]
                square += gap * gap
            out[i, j] = out[j, i] = math.sqrt(square)


def overwrites_mirror(out, x):
    for i in range(len(x)):
        for j in range(max(i - 1, 0), len(x)):
            out[i, j] = out[j, i] = x[i] - x[j]


@pytest.mark.parametrize("skip", [False, True])
def test_a_triangle_and_its_mirror_image_do_not_meet(skip):
    assert threads_of(distances, np.ones((90, 90)), RNG.random((90, 9)), skip) == [mem.Split]
    assert 1 not in threaded_lines(overwrites_mirror, np.ones((200, 200)), RNG.random(200))


def solves_rows(rhs):
    out, ratios = np.empty_like(rhs), np.empty(rhs.shape[1])
    for i in range(len(rhs)):
        ratios[0], out[i, 0] = 0.25, rhs[i, 0] / 4
        for j in range(1, len(ratios)):
            ratios[j] = 1 / (4 - ratios[j - 1])
            out[i, j] = (rhs[i, j] - out[i, j - 1]) * ratios[j]
        for j in range(len(ratios) - 2, -1, -1):
            out[i, j] -= ratios[j] * out[i, j + 1]
    return out


def keeps_first_item(rhs):
    out, kept = np.empty_like(rhs), np.zeros(rhs.shape[1])
    for i in range(len(rhs)):
        for j in range(1, len(kept)):
            kept[j] = rhs[i, j]
        for j in range(len(kept)):
            out[i, j] = kept[j]
        kept[0] = rhs[i, 0]
    return out


def returns_scratch(rhs):
    out, kept = np.empty_like(rhs), np.zeros(rhs.shape[1])
    for i in range(len(rhs)):
        for j in range(len(kept)):
            kept[j] = rhs[i, j]
        for j in range(len(kept)):
            out[i, j] = kept[len(kept) - 1 - j]
    return out, kept


def test_scratch_is_private_only_if_no_item_outlives_its_iteration():
    grid = RNG.random((150, 120))
    assert 2 in threaded_lines(solves_rows, grid)
    assert 2 not in threaded_lines(keeps_first_item, grid) | threaded_lines(returns_scratch, grid)


def counts_then_looks_up(out, table, picks):
    seen = np.zeros(len(picks), np.int64)
    for i in range(len(picks)):
        for j in range(picks.shape[1]):
            seen[i] += picks[i, j]
            out[i] += np.sqrt(table[seen[i]])


def test_an_array_of_the_functions_own_is_put_back_too():
    picks = np.ones((1500, 40), int)
    picks[900] = 3
    assert threads_of(counts_then_looks_up, np.zeros(1500), RNG.random(100), picks) == [mem.Attempt]


def steps_between_layers(layers, order):
    for old, new in order:
        for i in range(1, layers.shape[1] - 1):
            for j in range(layers.shape[2]):
                layers[new, i, j] = (layers[old, i - 1, j] + layers[old, i + 1, j]) / 2


@pytest.mark.parametrize("last", [(0, 1), (1, 1), (-1, 1), (0, 2)])
def test_two_layers_are_apart_unless_they_turn_out_to_be_one(last):
    arguments = RNG.random((2, 300, 300)), np.array([(0, 1), (1, 0), last])
    assert threads_of(steps_between_layers, *arguments) == [mem.Split]


def shortest_paths(lengths, margin):
    for k in range(len(lengths)):
        for i in range(margin, len(lengths)):
            for j in range(len(lengths)):
                lengths[i, j] = min(lengths[i, j], lengths[i, k] + lengths[k, j]) - (i == k)


@pytest.mark.parametrize("margin", [0, 5])
def test_the_row_that_every_iteration_reads_is_written_in_its_turn(margin, monkeypatch):
    monkeypatch.setattr("burnish.loops.splitting.OPS_PER_CYCLE", 1)
    assert threaded_lines(shortest_paths, RNG.integers(1000, 9000, (90, 90)), margin) == {2}


def scales_groups(starts, x):
    out = np.zeros_like(x)
    for group in range(len(starts) - 1):
        for at in range(starts[group], starts[group + 1]):
            out[at] = out[at] / 2 + x[at] * group
    return out


@pytest.mark.parametrize("change", [{}, {1000: 3}, {0: -30_000}, {2000: 10**6}])
def test_stretches_are_apart_only_if_their_starts_rise(change):
    starts = np.arange(0, 60_001, 20, np.int32)
    starts[list(change)] = list(change.values())
    assert threaded_lines(scales_groups, starts, RNG.random(60_000)) == {2}
