"""The sweep of library functions reaches all of them, and judges a timing by the stated rules."""

import time

import numpy as np

from benchmarks.families.coverage import without_kernel
from benchmarks.families.family import Family, Layout, arguments, layouts
from benchmarks.families.tables import families
from benchmarks.families.timing import Stopwatch, Timing, time_kernel


def test_every_supported_function_has_a_kernel():
    newer = {
        name for name in ("cumulative_prod", "cumulative_sum", "matvec", "unstack", "vecmat") if not hasattr(np, name)
    }
    assert set(without_kernel(families())) <= newer


def test_a_function_with_no_kernel_is_listed():
    missing = without_kernel([Family("one", {"cross": lambda points: np.cross(points, points)})])
    assert "cross" not in missing
    assert {"linalg.cross", "exp", "rng.normal"} <= set(missing)


def test_only_a_call_into_numpy_has_an_allowance():
    assert Timing(100e-9, 240e-9).is_slow
    assert not Timing(100e-9, 240e-9, calls_numpy=True).is_slow
    assert Timing(100e-9, 260e-9, calls_numpy=True).is_slow


def test_layouts_that_change_nothing_are_left_out():
    assert layouts(lambda n: n) == [Layout.C]
    assert layouts(lambda v: v) == [Layout.C, Layout.STRIDED]
    (fortran,), (strided,) = (arguments(lambda m: m, 16, "int32", each) for each in (Layout.FORTRAN, Layout.STRIDED))
    assert (fortran.strides, strided.strides) == ((4, 16), (32, 8))
    assert np.array_equal(fortran, strided)


def test_a_kernel_is_checked_and_skipped_where_numpy_has_no_such_loop():
    watch = Stopwatch(time.perf_counter, 0, True)
    (timing,) = time_kernel(lambda v: v << 1, "int32", Layout.STRIDED, [10], watch)
    assert timing.problem is None
    assert not list(time_kernel(lambda v: v << 1, "float64", Layout.C, [10], watch))
