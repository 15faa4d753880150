"""Programs that go wrong, if at all, only for some machines. The tape stops at any access out of range."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from differential import check, compare_outcomes, observe

from burnish.backends import tape
from burnish.dialects import masked
from burnish.loops import lane_costs
from burnish.passes import PassContext
from burnish.pipeline import compile_call

MACHINES = {
    "16 bytes": {"vector_bytes": 16},
    "32 with masked loads": {"vector_bytes": 32, "masked_loads": True},
    "32 with masks": {"vector_bytes": 32, "masks": True},
    "64 with masks": {"vector_bytes": 64, "masks": True},
}


@pytest.fixture(params=MACHINES)
def agrees(request, monkeypatch):
    """Compares a function with CPython, on the arguments that `make` gives, and returns the trace."""
    monkeypatch.setattr(lane_costs, "MIN_GAIN", 0.1)  # Legality must not rest on the cost model.

    def compare(function, make):
        context = PassContext(target=replace(tape.target(), **MACHINES[request.param]))
        program = compile_call(function, make(), (), context)
        run = tape.Variant(program.module, program.signature, context, function).entry(None)
        compare_outcomes(observe(function, make()), observe(run, make()))
        return context.trace

    return compare


def sums_of_quartets(x, n):
    return x.reshape(n, 2, 2).sum(axis=(1, 2))


def test_items_further_apart_than_a_vector_is_long_are_read_no_further_than_the_last(agrees):
    assert "vectorize" in agrees(sums_of_quartets, lambda: (np.arange(256), 64)).optimizer


def best_with_shift(x, shift):
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = max(x[i], x[i - shift]) if shift <= i < len(x) + shift else x[i]
    return out


@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.uint8])
@pytest.mark.parametrize("shift", [0, 3, -5, 36, 99])
def test_a_load_that_a_condition_keeps_in_range_stays_there(agrees, dtype, shift):
    agrees(best_with_shift, lambda: ((np.arange(37) * 7 % 11).astype(dtype), shift))


@pytest.mark.parametrize(("dtype", "is_masked"), [(np.int64, True), (np.float32, True), (np.uint8, False)])
def test_only_wide_items_are_loaded_under_a_mask_with_avx2(dtype, is_masked):
    context = PassContext(target=replace(tape.target(), **MACHINES["32 with masked loads"]))
    module = compile_call(best_with_shift, (np.zeros(99, dtype), 3), (), context).module
    assert any(isinstance(op, masked.Load) for op in module.main.walk()) is is_masked


def root_of_last_hit(out, marks, places, k):
    last, limit = 0.0, marks[0, 1]
    for j in range(out.shape[1]):
        for i in range(len(out)):
            out[i, places[i]] = out[i, j] + 0.5 if j != k else math.sqrt(last)
            if marks[i, j] < limit:
                last = i


def test_a_sketch_of_a_loop_may_take_the_root_of_what_it_carries(agrees):
    def make():
        marks = np.sin(np.arange(120, dtype=np.float32)).reshape(40, 3)
        return marks + 1, marks, np.arange(40, dtype=np.int32) % 3, 0

    agrees(root_of_last_hit, make)


def sums_and_matches(a, b):
    return a + b, (a == b).sum(), a[..., 1:].copy()


@pytest.mark.parametrize("dtype", [np.float64, np.uint8, np.bool_, np.complex64])
@pytest.mark.parametrize(("shape", "step"), [((67,), 2), ((2, 64), 3), ((65,), 4), ((3, 35), 5), ((70,), -2)])
def test_an_argument_with_gaps_is_read_no_further_than_its_last_item(agrees, dtype, shape, step):
    def make():
        items = np.arange(math.prod(shape) * abs(step)) % 7 * (1 + 2j if dtype is np.complex64 else 1)
        spaced = items.astype(dtype).reshape(*shape[:-1], -1)[..., ::step]
        return spaced, np.flip(spaced).copy()

    assert "vectorize" in agrees(sums_and_matches, make).optimizer


@pytest.mark.parametrize("dtype", [np.float32, np.bool_, np.complex128])
def test_code_for_one_stride_is_not_used_for_another(dtype):
    def spaced(step):
        memory = (np.arange(1000) % 7).astype(dtype)
        packed = np.zeros(90, [("tag", "u1"), ("item", dtype)])  # Its stride is no multiple of an item.
        packed["item"] = memory[:90]
        return memory[::step][:90] if step else packed["item"], memory[3:93].copy()

    check(sums_and_matches, *(partial(spaced, step) for step in (2, 3, 7, -1, 0, 2)))


def so_far(a):
    return np.logical_or.accumulate(a), np.minimum.accumulate(~a), np.cumsum(a * 3, dtype=bool)


@pytest.mark.parametrize("first", [0, 37, 99])
def test_running_truths_are_found_in_lanes(agrees, first):
    assert "vectorize" in agrees(so_far, lambda: (np.arange(70) == first,)).optimizer


def row_of_a_new_low(c, passes):
    low = c[0, 0]
    for i in range(len(c)):
        step = c[i, 0]
        for _ in range(passes):
            step = step / 2 + np.float64(1)
        low += step
        for j in range(c.shape[1]):
            x = c[i, j] * c[i, j]
            x = np.sqrt(3 + x) / 3 + np.sqrt(4 + x) / 5 + np.sqrt(5 + x) / 7 + np.sqrt(6 + x) / 9 - c[i, j]
            at, low = (i, x) if x < low else (at, low)  # noqa: F821
    return at


def test_a_scan_that_waits_for_a_recurrence_becomes_part_of_it(agrees):
    agrees(row_of_a_new_low, lambda: (np.sin(np.arange(1, 361, dtype=np.float32)).reshape(9, 40), 17))
