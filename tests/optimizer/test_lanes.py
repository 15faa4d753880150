"""Loops that need more than plain lanes. Each must fire where it is listed, and agree with CPython at every edge."""

import math
from dataclasses import replace

import numpy as np
import pytest
from differential import check, compare_outcomes, observe
from optimizer.evidence import allocations, explain, line_of

from burnish.backends import tape
from burnish.passes import PassContext
from burnish.pipeline import compile_call

SIZES = (70, 64, 33, 17, 9, 5, 2)


def wave(*shape, dtype=float):
    items = np.sin(np.arange(math.prod(shape)) * 1.7) * 4
    return items.reshape(shape).astype(dtype)


def first_over(x, limit):
    for i in range(len(x)):
        if x[i] > limit:
            return i, x[i]
    return -1, x[0]


def copies_until(x, out):
    for i in range(len(x)):
        if x[i] > 3.99:
            break
        out[i] = x[i] * 2


def sign_changes(x):
    before, count = x[0], 0
    for item in x:
        count += before * item < 0
        before = item
    return count, before


def pair_gaps(x, out):
    at = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            out[at] = abs(x[i] - x[j])
            at += 1
    return at


def adds_shifted(x, shifts):
    for shift in shifts:
        for i in range(len(x)):
            x[i] += x[i - shift]


def shortest_paths(d):
    for k in range(len(d)):
        for i in range(len(d)):
            for j in range(len(d)):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


def conditional_sum(x):
    total = np.float64(-0.0)
    for item in x:
        if item > 1:
            total -= item / (item * item + 1) / (item + 2) / (item + 3)
    return total


def window_sums(x, width):
    out = np.zeros(len(x))
    for i in range(width - 1, len(x)):
        for j in range(i - width + 1, i + 1):
            out[i] += x[j]
    return out


def convolved(x, taps):
    out = np.zeros(len(x) + len(taps) - 1)
    for i in range(len(out)):
        for k in range(max(0, i - len(x) + 1), min(i + 1, len(taps))):
            out[i] += taps[k] * x[i - k]
    return out


def blurred(x, reach):
    out = np.zeros_like(x)
    for i in range(len(x)):
        for step in range(-reach, reach + 1):
            out[i] += x[min(max(i + step, 0), len(x) - 1)]
    return out


def rotated(points):
    for i in range(len(points)):
        x, y, z = points[i]
        points[i, 0], points[i, 1], points[i, 2] = y * z + x, z * x - y, x * y - z


def pooled(x):
    out = np.empty(len(x) // 2, x.dtype)
    for i in range(len(out)):
        out[i] = max(x[2 * i], x[2 * i + 1]) * x[2 * i] + 1
    return out


def looked_up(table, picks):
    out = np.zeros(len(picks))
    for i in range(len(picks)):
        for step in range(len(table)):
            out[i] = out[i] * 0.5 + np.sqrt(abs(table[picks[i] + step % 2]))
    return out


def kept(x):
    out, count = np.zeros(len(x)), 0
    for item in x:
        if item > 0:
            out[count] = item
            count += 1
    return out, count


def smallest(x):
    best = np.full(3, np.inf)
    for item in x:
        if item < best[2]:
            at = 2
            while at > 0 and best[at - 1] > item:
                best[at] = best[at - 1]
                at -= 1
            best[at] = item
    return best


def falls(x):
    out, peak = np.empty(len(x)), x[0]
    for i in range(len(x)):
        peak = max(peak, x[i])
        out[i] = (peak - x[i]) / peak
    return out


def edits(a, b, first):
    table = np.full((len(a) + 1, len(b) + 1), first)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, diagonal)
    return table


def nearest(points, centers):
    out = np.zeros(len(points))
    for i in range(len(points)):
        best = np.inf
        for c in range(len(centers)):
            distance = np.float64(0)
            for k in range(points.shape[1]):
                distance += abs(points[i, k] - centers[c, k])
            best = min(best, distance)
        out[i] = best
    return out


def collapsed_windows(x, weights):
    out = np.zeros((len(x) - 1, weights.shape[2]))
    for i in range(len(out)):
        out[i] = np.sum(x[i : i + 2, :, None] * weights, axis=(0, 1))
    return out


def swept(a):
    for i in range(1, len(a) - 1):
        a[i, 1:-1] += a[i - 1, 2:] + a[i, 2:] + a[i + 1, :-2]
        for j in range(1, a.shape[1] - 1):
            a[i, j] += a[i, j - 1]
            a[i, j] /= 9


def cascade(x, gains):
    for k in range(len(gains)):
        state = np.float64(0)
        for t in range(len(x)):
            state = gains[k] * state + x[t]
            x[t] = state


def relaxed(u, band):
    change = np.float64(0)
    for i in range(1, len(u)):
        for j in range(max(1, i - band), min(u.shape[1] - 1, i + band)):
            new = (u[i - 1, j + 1] + u[i, j - 1]) / 3
            change = max(change, abs(new - u[i, j]))
            u[i, j] = new
    return change


def solved(diagonal, right):
    for row in range(len(right)):
        factors = np.zeros(right.shape[1])
        for i in range(1, right.shape[1]):
            if diagonal[row, i] > -3:
                factors[i] = 1 / (diagonal[row, i] + 9 - factors[i - 1])
        for i in range(right.shape[1] - 2, -1, -1):
            right[row, i] -= factors[i] * right[row, i + 1]


def sharpened(pixels):
    out = np.zeros(len(pixels), np.int32)
    for i in range(1, len(pixels)):
        step = int(pixels[i]) - int(pixels[i - 1])
        out[i] = max(step * 128, -abs(step) * 129) // 3 + (step * step >> 2)
    return out


def weighted_rows(weights, rows, out):
    for k in range(len(weights)):
        for j in range(len(out)):
            out[j] += weights[k] * rows[k, j]


def windows_until(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        total = x[i]
        for j in range(max(i - 2, 0), min(i + 3, len(x))):
            if x[j] > 3:
                break
            total = x[j] - total
        out[i] = total
    return out


def diffused(image):
    for y in range(len(image) - 1):
        for x in range(image.shape[1] - 1):
            error = image[y, x] - (image[y, x] > 0)
            image[y, x + 1] += error / 2
            image[y + 1, x] += error / 2


def periodic_rows(a):
    out = np.zeros_like(a)
    for i in range(len(a)):
        for j in range(a.shape[1]):
            x = a[i, j - 1] + a[i, (j + 1) % a.shape[1]]
            out[i, j] = ((x * x + 1) * x + 2) * (x + 3) * (x + 4) * (x + 5) * (x + 6)
    return out


def nearest_place(x, target, best):
    for i in range(1, len(x)):
        if abs(x[i] - target) < abs(x[best] - target):
            best = i
    return best


def crossings(x, y):
    count, j = 0, len(x) - 1
    for i in range(len(x)):
        if (y[i] > 0) != (y[j] > 0) and x[j] < x[i]:
            count += 1
        j = i
    return count, j


def thawed(ground, days):
    depths = np.zeros(len(ground))
    for site in range(len(ground)):
        for day in range(days):
            damped = np.zeros(ground.shape[1])
            for k in range(1, len(damped)):
                damped[k] = (day + ground[site, k]) / (9 + damped[k - 1])
            for k in range(len(damped)):
                if ground[site, k] > 3:
                    break
                depths[site] += damped[k]
    return depths


def surprise(x):
    level, trend, total = 1.0, 0.0, 0.0
    for i in range(len(x)):
        level, trend = level + trend, 0.5 * trend + x[i] / 99
        total += math.sqrt(level) * np.sqrt(abs(x[i])) / np.sqrt(1 + level) / (9 + x[i]) / level
    return level, total


def draws(out, state):
    for i in range(len(out)):
        state = state * 2 + 1
        out[i] = np.sqrt(np.sqrt(state & 1023) + 1) / (2 + out[i]) / (9 + out[i])
    return state


def rated(picks, table):
    for n in range(len(picks)):
        for k in range(table.shape[1]):
            table[picks[n], k] += 1


def spaced_peaks(x):
    places, count, last = np.zeros(len(x), np.int64), 0, -9
    for i in range(1, len(x) - 1):
        if x[i] > x[i - 1] and x[i] > x[i + 1] and i - last > 5:
            places[count], count, last = i, count + 1, i
    return places


def with_nan(x):
    x[len(x) // 2] = np.nan
    return x


# Each has the keyword, the line under the `def` at which it fires, and what makes the arguments for a size.
CASES = [
    (first_over, "vectorize", 1, lambda n: (wave(n), 3.99 if n % 2 else 5.0)),
    (copies_until, "vectorize", 1, lambda n: (wave(n), np.zeros(n))),
    (sign_changes, "vectorize", 2, lambda n: (wave(n),)),
    (pair_gaps, "vectorize", 3, lambda n: (wave(n), np.zeros(n * (n - 1) // 2 - (n == 33) * 40))),
    (adds_shifted, "vectorize", 2, lambda n: (wave(n), np.array([0, 1, 7, 8, 15, 16, 17, -1]) % n - (n == 17))),
    (shortest_paths, "vectorize", 3, lambda n: (wave(n // 3 + 1, n // 3 + 1) + 3,)),
    (conditional_sum, "vectorize", 2, lambda n: (wave(n) * (n != 9),)),
    (window_sums, "vectorize", 2, lambda n: (wave(n), 4)),
    (convolved, "vectorize", 2, lambda n: (wave(n), wave(5))),
    (blurred, "vectorize", 2, lambda n: (wave(n, dtype="f4"), 3)),
    (rotated, "vectorize", 1, lambda n: (wave(n, 3),)),
    (pooled, "vectorize", 2, lambda n: (wave(n, dtype="i4"),)),
    (looked_up, "vectorize", 2, lambda n: (wave(6), wave(n, dtype=int) * (1 + (n == 33)))),
    (solved, "vectorize", 1, lambda n: (wave(n, 5000 if n == 2 else 6), wave(n, 5000 if n == 2 else 6))),
    (sharpened, "vectorize", 2, lambda n: (np.resize(np.array([0, 255, 0, 1, 128], "u1"), n),)),
    (weighted_rows, "promote", 1, lambda n: (wave(n // 3), wave(n // 3, n), wave(n))),
    (windows_until, "vectorize", 2, lambda n: (wave(n),)),
    (diffused, "promote", 3, lambda n: (wave(11, n),)),
    (periodic_rows, "vectorize", 3, lambda n: (wave(9, n),)),
    (kept, "skim", 2, lambda n: (wave(n) + 5 * (n == 64),)),
    (smallest, "skim", 2, lambda n: (wave(n) - np.arange(n) * (n == 64),)),
    (falls, "vectorize", 2, lambda n: (with_nan(wave(n) + np.arange(n) / 9 + 1),)),
    (edits, "vectorize", 3, lambda n: (wave(4, dtype=int), wave(n, dtype=int), 2**63 - 2 if n == 64 else 0)),
    (nearest, "pack", 7, lambda n: (wave(n, 7), wave(5, 7) / 2)),
    (swept, "skew", 1, lambda n: (wave(12, n),)),
    (cascade, "skew", 1, lambda n: (wave(n), wave(11) / 5)),
    (nearest_place, "vectorize", 1, lambda n: (with_nan(wave(n)), 0.5, {64: -1, 33: 16, 17: 17}.get(n, 0))),
    (crossings, "peel", 2, lambda n: (wave(n), wave(n - (n == 33))[::-1].copy())),
    (thawed, "vectorize", 2, lambda n: (wave(n, 7), 3)),
    (surprise, "vectorize", 2, lambda n: (wave(n) - (n == 33) * 2,)),
    (rated, "hoist-checks", 3, lambda n: (wave(9, dtype=int) * (1 + (n in (33, 5))), wave(4, n * (n != 5)))),
    (spaced_peaks, "skim", 2, lambda n: (wave(n),)),
    (relaxed, "skew", 2, lambda n: (wave(12, n), 55)),
]
each_case = pytest.mark.parametrize(
    ("function", "keyword", "line", "make"), CASES, ids=[case[0].__name__ for case in CASES]
)


def compiled_for(target, function, arguments):
    context = PassContext(target=target)
    program = compile_call(function, arguments, (), context)
    return tape.Variant(program.module, program.signature, context, function).entry(None), context.trace


@each_case
def test_it_fires_with_masks_and_touches_nothing_outside_its_arrays(function, keyword, line, make):
    """The tape stops at any access out of range, and needs no hardware."""
    target = replace(tape.target(), vector_bytes=64, masks=True)
    run, trace = compiled_for(target, function, make(SIZES[0]))
    assert line in [line_of(function, each.location) for each in trace.fired if each.opt == keyword]
    compare_outcomes(observe(function, make(SIZES[0])), observe(run, make(SIZES[0])))


@each_case
def test_it_agrees_at_every_size(function, keyword, line, make):
    check(function, *(make(size) for size in SIZES))


def test_a_recurrence_in_lanes_overflows_where_python_would_need_more_bits():
    assert "vectorize" in explain(draws, wave(40), 1).trace.optimizer
    check(draws, (wave(40), 1), (wave(62), 1))
    check(draws, (wave(40), 1), (wave(90), 1), strict=False)


def test_a_test_of_counters_does_not_decide_which_lanes_are_visited():
    _, trace = compiled_for(replace(tape.target(), vector_bytes=64, masks=True), spaced_peaks, (wave(70),))
    assert [each.how for each in trace.fired if each.opt == "skim"] == ["visit"]


def test_a_collapsed_loop_is_not_packed_by_its_axes():
    check(collapsed_windows, (wave(12, 5, dtype=int), wave(2, 5, 8, dtype=int)))


def first_multiple(bounds, x):
    for i in range(bounds[0], bounds[1]):
        if np.sqrt(x[0] * (i & 1023)) / x[1] / x[2] / x[3] > 9:
            return i
    return 0


def test_a_range_may_be_longer_than_a_signed_count():
    ranges = [(-(2**63) + 5, 2**63 - 1), (2**63 - 4, -(2**63) + 70), (2**63 - 20, 2**63 - 1), (-7, 2**63 - 1)]
    check(first_multiple, *((np.array(bounds), np.ones(4)) for bounds in ranges))


def records_distances(x, rows, out):
    best = x[0]
    for item in x:
        if item > best:
            best = item
            for i in range(len(rows)):
                for k in range(rows.shape[1]):
                    out[i] += rows[i, k] * best


def test_a_loop_that_is_skimmed_keeps_the_copies_of_its_inner_loops():
    check(records_distances, (wave(70), wave(20, 7), wave(20)))


def smooths_until(x):
    level = x[0]
    for item in x:
        level = level / 2 + item
        if level > 9:
            break
    return level


def test_a_way_out_is_not_blamed_for_a_recurrence():
    (decline,) = (each for each in explain(smooths_until, wave(70)).trace.declines if each.opt == "vectorize")
    assert "`level` depends on the previous iteration" in decline.reason


def sums_changes(u):
    change = np.float64(0)
    for i in range(1, len(u)):
        for j in range(1, u.shape[1]):
            u[i, j] = (u[i - 1, j] + u[i, j - 1]) / 3
            change += u[i, j]
    return change


def rewrites_centers(points, centers):
    for i in range(len(points)):
        for c in range(len(centers)):
            total = np.float64(0)
            for k in range(points.shape[1]):
                total += points[i, k] * centers[c, k]
            points[i, 0] = total
        centers[0, 0] = total


def feeds_back(rows, out):
    for k in range(len(rows)):
        weight = out[3]
        for j in range(len(out)):
            out[j] += weight * rows[k, j]


def carries_and_clears(x, k):
    for i in range(len(x) - 1):
        x[i + 1] = x[i] * 2 + 1
        x[k] = 0


def lowers_the_least(x):
    best = 0
    for i in range(len(x)):
        if x[i] < x[best]:
            best = i
        x[i // 2] -= 9
    return best


def notes_then_compares(x, out, best):
    for i in range(len(x)):
        out[i] = 1
        if x[i] < x[best]:
            best = i
    return best


def climbs(x):
    top = 0
    for _ in range(len(x) - 2):
        if x[top + 1] > x[top]:
            top += 1
    return top


def marks_then_reads(picks, table, marks):
    for n in range(len(picks)):
        for k in range(table.shape[1]):
            marks[n] = 1
            table[picks[n], k] += 1


def test_a_check_is_not_made_before_a_store_that_it_follows():
    check(marks_then_reads, (np.array([0, 1, 7]), wave(4, 9), np.zeros(3)))


def counts_in_range(picks, counts):
    for pick in picks:
        if pick < len(counts):
            counts[pick] += 1


@pytest.mark.parametrize(
    ("function", "keyword", "arguments"),
    [
        (sums_changes, "skew", (wave(12, 70),)),
        (rewrites_centers, "pack", (wave(20, 7) / 9, wave(20, 7) / 9)),
        (feeds_back, "promote", (wave(20, 20) / 9, wave(20))),
        (carries_and_clears, "promote", (wave(20), 7)),
        (lowers_the_least, "promote", (wave(20),)),
        (notes_then_compares, "promote", (wave(20), np.zeros(20), 20)),
        (climbs, "promote", (np.arange(20.0),)),
        (counts_in_range, "skim", (wave(70, dtype=int), np.zeros(3))),
    ],
)
def test_it_stays_away_where_it_would_be_wrong_or_slow(function, keyword, arguments):
    assert keyword not in explain(function, *arguments).trace.optimizer
    check(function, arguments)


def pulls(places, speeds):
    for i in range(len(places)):
        for j in range(i + 1, len(places)):
            pull = (places[i, 0] - places[j, 0]) / np.sqrt(abs(places[i, 1] * places[j, 1]) + 1) / 3
            speeds[i] -= pull
            speeds[j] += pull


def test_a_copy_is_made_only_where_a_vector_will_read_it():
    few, many = ((wave(n, 7), wave(n)) for n in (3, 40))
    assert "pack" in explain(pulls, *many).trace.optimizer
    check(pulls, many, few)
    assert allocations(pulls, *few) < allocations(pulls, *many)
