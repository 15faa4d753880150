"""Declines speak of the user's own code, leave no loop or temporary unexplained, and give advice that works."""

import math
import re

import numpy as np
import pytest
from optimizer.evidence import explain, line_of, ops

import burnish
from benchmarks.programs import PROGRAMS
from burnish.bench.program import Size
from burnish.dialects import flow, mem
from burnish.ir import VectorType
from burnish.trace import KEYWORDS, BackendOptimizationTrace

X, GRID, PICKS = np.linspace(0.5, 2, 300), np.ones((160, 160)), np.arange(300)[::-1].copy()


def smooths(x):
    for i in range(1, len(x)):
        x[i] += 0.5 * x[i - 1]


def shifts(x):
    for i in range(len(x) - 1):
        x[i] = x[i + 1]


def shifts_a_copy(x):
    old = x.copy()
    for i in range(len(x) - 1):
        x[i] = old[i + 1]


def totals(x):
    count, total = 0, 0.0
    for item in x:
        count += 1
        total += item
    return count, total


def totals_and_smooths(x):
    total = 0.0
    for i in range(2, len(x)):
        total += x[i]
        x[i] = x[i - 2]
    return total


def fibonacci(n):
    a, b = 0.0, 1.0
    for _ in range(n):
        a, b = b, a + b
    return a


def keeps_last(x):
    for i in range(len(x)):  # A comment.
        half = x[i] / 2 if x[i] else None
        x[i] /= 2
    return half


def finds(x):
    for i in range(len(x)):
        if x[i] > 1:
            return i


def histogram(counts, picks):
    for i in range(len(picks)):
        counts[picks[i]] += 1


def scatters(picks, loop):
    out = np.zeros(len(picks))
    for i in loop(len(picks)):
        out[picks[i]] = i
    return out


def copies(x, y):
    for i in range(len(x)):
        x[i] = y[i]


def logarithms(x, y):
    for i in range(len(x)):
        y[i] = math.log(x[i])


def logarithms_apart(x, y):
    new = np.empty_like(x)
    for i in range(len(x)):
        new[i] = math.log(x[i])
    y[:] = new


def down_a_column(a):
    for i in range(len(a)):
        a[i, 0] = 2 * a[i, 1]


def along_a_row(a):
    for i in range(a.shape[1]):
        a[0, i] = 2 * a[1, i]


def root(x):
    while abs(x * x - 2) > 1e-9:
        x = (x + 2 / x) / 2
    return x


def steps(u, count):
    for _ in range(count):
        u[1:-1] = 0.5 * (u[:-2] + u[2:])
        assert u[1] < 9


def steps_between_two(u, v, count):
    for _ in range(count):
        v[1:-1] = 0.5 * (u[:-2] + u[2:])
        u[1:-1] = 0.5 * (v[:-2] + v[2:])


def rows(a):
    for i in range(len(a)):
        for j in range(a.shape[1]):
            a[i, j] *= 2


def sorts_rows(a):
    for i in range(len(a)):
        spread = a[i] - 1
        a[i, 0] = np.sort(spread)[0]


def centres(a):
    top = a.max(axis=0)
    return a - top


def overwrites_input(x):
    t = x * 2
    x[0] = 5
    return t + 1


def costly_thrice(x):
    t = np.exp(x)
    return t[1:] + t[:-1] + t[::-1][1:]


def costly_under_broadcast(x):
    return np.sqrt(x)[:, None] * x


def read_in_loop(x):
    t = x * 2
    for i in range(len(x)):
        x[i] = t[-1 - i]


def accented(données):
    for é in range(2, len(données)):
        données[é] += données[
            é - 2
        ]  # fmt: skip


# The call, the keyword, the line of the decline, and its reason. Lines count from the `def`, which is 0.
REASONS = [
    ((smooths, X), "vectorize", 1, "`x[i - 1]` reads what the previous iteration wrote, line 2"),
    ((smooths, X), "parallelize", 1, "`x[i - 1]` reads what the previous iteration wrote, line 2"),
    ((shifts, X), "parallelize", 1, "`x[i + 1]` reads an item that a later iteration overwrites, line 2"),
    ((accented, X), "vectorize", 1, "`données[é - 2]` reads what was written 2 iterations earlier, line 2"),
    ((totals, X), "parallelize", 2, "the floats in `total` must be combined in order to round as Python does, line 4"),
    ((totals_and_smooths, X), "parallelize", 2, "`x[i - 2]` reads what was written 2 iterations earlier, line 4"),
    ((fibonacci, 99), "vectorize", 2, "`a` depends on the previous iteration, line 3"),
    ((keeps_last, X), "parallelize", 1, "`half` must keep its value from the last iteration for the code after"),
    ((finds, X), "parallelize", 1, "the loop can end early, at the `return` on line 3"),
    ((histogram, X, PICKS), "vectorize", 1, "two iterations may write the same item in `counts[picks[i]]`, line 2"),
    ((histogram, X, PICKS), "hoist-checks", 2, "an index of `counts[picks[i]]` is not bounded"),
    ((copies, X[1:], X[:-1]), "vectorize", 1, "`x` may share memory with `y`, and line 2 writes to it"),
    ((logarithms, X, X + 1), "parallelize", 1, "`math.log(x[i])` on line 2 may raise ValueError"),
    ((down_a_column, GRID), "vectorize", 1, "`a[i, 1]` steps across memory, not along it"),
    ((root, 1.0), "vectorize", 1, "the number of iterations is not known"),
    ((steps, X, 9), "parallelize", 1, "every iteration writes the same part of `u`, line 2"),
    ((steps, X, 9), "vectorize", 1, "the work inside it, as on line 2, is vectorized instead"),
    ((steps, X, 9), "fuse", 2, "line 2 overwrites items of `u` that `u[:-2] + u[2:]` still has to read"),
    ((rows, GRID), "parallelize", 2, "the loop around it, on line 1, is chosen instead"),
    ((sorts_rows, GRID), "parallelize", 1, "`np.sort(spread)` is run by NumPy or Python, line 3"),
    ((sorts_rows, GRID), "fuse", 2, "`spread` is needed whole by `np.sort(spread)`, line 3"),
    ((sorts_rows, GRID), "numpy-call", 3, "`numpy.sort` is run by NumPy"),
    ((centres, GRID), "fuse", 1, "`top` is a reduction, which is finished before it is read"),
    ((overwrites_input, X), "fuse", 1, "line 2 may overwrite an input of `t` before line 3 has read it"),
    ((costly_thrice, X), "fuse", 1, "`t` is read in 3 places"),
    ((costly_under_broadcast, X), "fuse", 1, "`np.sqrt(x)` is broadcast on line 1"),
    ((read_in_loop, X), "fuse", 1, "`t` is read inside `for i in range(len(x))` on line 2"),
]


@pytest.mark.parametrize(("call", "opt", "line", "words"), REASONS, ids=[f"{r[0][0].__name__}-{r[1]}" for r in REASONS])
def test_a_decline_says_where_and_why(call, opt, line, words):
    first, declines = call[0].__code__.co_firstlineno, explain(*call).trace.declines
    (decline,) = (each for each in declines if each.opt == opt and line_of(call[0], each.location) == line)
    assert re.sub(r"line (\d+)", lambda found: f"line {int(found[1]) - first}", decline.reason).startswith(words)
    assert decline.backend == "native"


@pytest.mark.parametrize(
    ("opt", "before", "advice", "after", "options"),
    [
        ("parallelize", (shifts, X), "a copy of `x`", (shifts_a_copy, X), {}),
        ("parallelize", (totals, X), "fastmath=True", (totals, X), {"fastmath": True}),
        ("parallelize", (scatters, PICKS, range), "burnish.prange", (scatters, PICKS, burnish.prange), {}),
        ("parallelize", (logarithms, X, X + 1), "fill a new array", (logarithms_apart, X, X + 1), {}),
        ("vectorize", (copies, X[1:], X[:-1]), "a copy of one", (copies, X[1:], X[:-1].copy()), {}),
        ("vectorize", (down_a_column, GRID), "along the last axis", (along_a_row, GRID), {}),
        ("fuse", (steps, X, 9), "a second array", (steps_between_two, X, X + 1, 9), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_taking_the_advice_removes_the_decline(opt, before, advice, after, options):
    assert any(advice in (each.help or "") for each in explain(*before).trace.declines if each.opt == opt)
    trace = explain(*after, **options).trace
    assert opt in trace.optimizer
    assert not [each for each in trace.declines if each.opt == opt]


@pytest.mark.parametrize("call", [(smooths, X), (histogram, X, PICKS), (totals_and_smooths, X), (steps, X, 9)])
def test_no_advice_is_given_that_would_change_the_answer_or_not_help(call):
    assert not [each.help for each in explain(*call).trace.declines if each.opt == "parallelize" and each.help]


def test_a_loop_that_may_resume_names_what_overflows():
    def cubes(x, picks, n):
        for i in range(len(x)):
            x[i] = 1
            picks[i] = int(picks[i]) * n * n

    declines = burnish.explain(cubes, X, PICKS, 3).trace.declines
    (reason,) = (each.reason for each in declines if each.opt == "parallelize")
    assert re.match(r"`int\(picks\[i\]\) \* n.*` on line \d+ may need more than 64 bits", reason)


def test_a_backend_without_threads_or_vectors_says_so():
    declines = explain(along_a_row, GRID, backend="tape").trace.declines
    assert [(each.backend, each.code) for each in declines] == [("tape", "no-threads"), ("tape", "no-vectors")]
    assert not explain(along_a_row, GRID, disable=["threads", "simd"]).trace.declines


def test_an_index_is_said_to_be_checked_each_time_only_if_it_is():
    def picks_once(x, picks):
        return x[picks[0]] if x[0] > 0 else x[0]

    assert not explain(picks_once, X, PICKS).trace.declines


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=list(PROGRAMS))
def test_every_loop_and_temporary_of_a_benchmark_is_accounted_for(program):
    report = explain(program.kernel, *program.arguments(Size.SMALL))
    trace, final = report.trace, report.modules["optimized"].main.walk()
    loops = {op.location for op in report.modules["loops"].main.walk() if isinstance(op, flow.Loop)}
    in_lanes = {op.parent_op.location for op in final if op.parent_op and _has_vectors(op)}
    on_threads = {op.location for op in final if isinstance(op, mem.Split)}
    for opt, real in (("vectorize", in_lanes), ("parallelize", on_threads)):
        fired = {each.location for each in trace.fired if each.opt == opt}
        declined = [each.location for each in trace.declines if each.opt == opt]
        assert sorted(map(str, declined)) == sorted(map(str, loops - fired))
        assert bool(fired) == bool(real)
    temporaries = {each.lifetime.location for each in report.memory.arrays if each.is_temporary}
    declined = {each.location for each in trace.declines if each.opt == "fuse"}
    assert declined <= temporaries <= declined | {each.location for each in trace.declines if each.opt == "numpy-call"}
    for stage in ("optimizer", "lowering"):
        assert all(KEYWORDS[keyword].stage == stage for keyword in getattr(trace, stage))
    assert {each.opt for each in trace.fired} == trace.all_fired()
    assert BackendOptimizationTrace.from_json(trace.to_json()) == trace
    assert ("simd" in trace.lowering) == any(map(_has_vectors, ops(report, "lowered")))


def _has_vectors(op):
    return any(isinstance(value.type, VectorType) for value in op.operands)
