"""Fusion and the memory plan, judged by counted loops and allocations."""

import gc
import sys

import numpy as np
import pytest
from differential import check
from optimizer.evidence import allocations, explain, line_of, loops, ops

import burnish
from burnish.backends.native import allocation_counts
from burnish.dialects import arrays, buffers, mem

X, Y = np.linspace(0.5, 2, 1000), np.linspace(3, -1, 1000)


def expression(x, y):
    return np.sqrt(x * x + y * y) * 2 - np.where(x > y, x, y)


def statements(x, y):
    t = x * y
    t += x
    t *= 3
    return t - y


def blend(a, b):
    return a * 0.25 + b


def through_calls(x, y):
    return blend(blend(x, y), x - 1)


def over_slices(x, y):
    return (x[2:] + x[:-2]) * 0.5 - y[1:-1][::-1]


@pytest.mark.parametrize("function", [expression, statements, through_calls, over_slices])
def test_a_fused_expression_is_one_loop_and_allocates_only_its_result(function):
    check(function, (X, Y))
    assert loops(explain(function, X, Y)) == 1
    assert allocations(function, X, Y) == 1
    assert loops(explain(function, X, Y, disable=["fuse"])) >= 4
    assert allocations(function, X, Y, disable=["fuse"]) > 1


def into_argument(x, y):
    x[1:] = x[1:] * 2 + y[:-1]


def under_mask(x, y):
    x[y > 0] = 1


@pytest.mark.parametrize("function", [into_argument, under_mask])
def test_a_statement_goes_straight_into_its_destination(function):
    check(function, (X, Y))
    assert loops(explain(function, X, Y)) == 1
    assert allocations(function, X.copy(), Y) == 0


def test_overlap_costs_one_temporary():
    x = X.copy()
    assert allocations(into_argument, x, x) == 1


def test_a_reduction_takes_its_operand_with_no_temporary():
    def distance(x, y):
        return ((x - y) * (x - y)).sum()

    assert not ops(explain(distance, X, Y), "fused", arrays.Map)
    assert allocations(distance, X, Y) == 0


def with_temporaries(u, steps):
    for _ in range(steps):
        flux = np.cumsum(u)
        u[1:-1] += 1e-3 * (u[2:] - 2 * u[1:-1] + u[:-2]) + 1e-6 * flux[1:-1]
    return u


def slope(u):
    return u[::-1] - u * u


def rebinding(u, steps):
    for _ in range(steps):
        u = u + 0.01 * slope(u)
    return u


def swapping(u, steps):
    v = np.zeros_like(u)
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[2:] + u[:-2])
        u, v = v, u
    return u


def two_levels(u, steps):
    before = u.copy()
    for _ in range(steps):
        u, before = 0.5 * (u + before[::-1]), u
    return u, before


def now_and_then(u, steps):
    for step in range(steps):
        if step % 3:
            u = u * 0.5 + 1
    return u


@pytest.mark.parametrize("function", [with_temporaries, rebinding, swapping, two_levels, now_and_then])
def test_a_time_stepping_loop_allocates_nothing_per_step(function):
    check(function, *[(X, steps) for steps in (5, 0, 1, 2, 3, 20)])
    assert allocations(function, X.copy(), 200) == allocations(function, X.copy(), 10) <= 4


def one_after_another(x):
    a = np.cumsum(x)
    b = np.cumsum(x + a[-1])
    c = np.cumsum(x + b[-1])
    return c[-1]


def all_at_once(x):
    a, b, c = np.cumsum(x), np.cumsum(x + 1), np.cumsum(x + 2)
    return a[-1] + b[-2] + c[-3] + a[-4]


def temporaries(report):
    return [life for life in report.lifetimes if not life.is_external]


def test_temporaries_with_disjoint_lifetimes_share_a_slot():
    check(one_after_another, (X,))
    report = explain(one_after_another, X)
    slots = [life.slot for life in temporaries(report)]
    assert len(set(slots)) < len(slots)
    assert [op.slot for op in ops(report, "lowered", mem.Acquire)] == slots
    assert allocations(one_after_another, X) == len(set(slots))
    assert allocations(one_after_another, X, disable=["reuse-buffers"]) == len(slots)


@pytest.mark.parametrize("function", [one_after_another, all_at_once])
def test_temporaries_that_are_alive_together_do_not(function):
    check(function, (X,))
    lives = temporaries(explain(function, X))
    for at, first in enumerate(lives):
        assert all(first.last_used_at < later.produced_at for later in lives[at + 1 :] if later.slot == first.slot)


def test_a_view_keeps_its_base_alive():
    def function(x, flag):
        a, b = np.cumsum(x), np.cumsum(x + 1)
        view = a[1:] if flag > 0 else b[:-1]
        c = np.cumsum(x + 2)
        return view[3] + c[5]

    check(function, (X, 1.0), (X, -1.0))
    assert len({life.slot for life in temporaries(explain(function, X, 1.0))}) >= 3


def test_the_fields_of_a_lifetime():
    def function(x, y):
        steep = np.exp(x * y)
        return steep[1:] - steep[:-1] + steep[::-1][1:]

    report = explain(function, X, Y)
    flat, before_fusion = ops(report, "optimized"), ops(report, "specialized")
    x, y, steep, result = report.lifetimes
    assert [life.is_external for life in report.lifetimes] == [True, True, False, False]
    assert [life.is_output for life in report.lifetimes] == [False, False, False, True]
    assert x.slot is y.slot is x.node_id is None
    for life, line in ((steep, 1), (result, 2)):
        made = flat[life.produced_at]
        assert isinstance(made, buffers.Alloc)
        assert life.last_used_at >= max(map(flat.index, made.result.users))
        assert isinstance(before_fusion[life.node_id], arrays.Map)
        assert line_of(function, life.location) == line
    assert result.node_id == max(at for at, op in enumerate(before_fusion) if isinstance(op, arrays.Map))
    assert x.last_used_at < result.produced_at < steep.last_used_at < result.last_used_at == len(flat) - 1


def test_an_argument_that_is_returned_is_both_external_and_an_output():
    (life,) = explain(lambda x: x[1:], X).lifetimes
    assert life.is_external and life.is_output


def test_a_result_outlives_later_calls():
    compiled = burnish.jit(rebinding, strict=True)
    first = compiled(X, 3)
    compiled(Y, 3)
    assert np.array_equal(first, rebinding(X, 3))


def fails_in_a_step(x, picks):
    u = x * 2
    for pick in picks:
        u = np.cumsum(u) * 0.001
        x[0] = u[pick]
    return u


def fails_in_a_thread(x, picks):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = np.cumsum(x + i)[picks[i * 3 // len(x)]]
    return out


def fails_to_broadcast(x, picks):
    return np.cumsum(x)[: picks[2]] + np.cumsum(x + 1)[:2]


@pytest.mark.parametrize("function", [fails_in_a_step, fails_in_a_thread, fails_to_broadcast])
def test_nothing_leaks_on_an_error(function):
    good, bad = np.array([0, 1, 2]), np.array([0, 1, 5000])
    compiled, x = check(function, (X, good), (X, bad)), X.copy()
    gc.collect()
    before = allocation_counts().live, sys.getrefcount(x), sys.getrefcount(bad)
    for _ in range(5):
        compiled(x, good)
        with pytest.raises((IndexError, ValueError)):
            compiled(x, bad)
    gc.collect()
    assert (allocation_counts().live, sys.getrefcount(x), sys.getrefcount(bad)) == before
