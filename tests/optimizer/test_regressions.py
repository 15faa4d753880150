"""Programs that were once compiled wrongly."""

import numpy as np
import pytest
from differential import check


def whole_numbers(*shape):
    return np.arange(np.prod(shape)).reshape(shape) % 7 + 1


@pytest.mark.parametrize("shape", [(3, 64), (3, 3000)])
def test_a_collapsed_loop_reads_every_row(shape):
    def function(a):
        for i in range(a.shape[1]):
            a[1, i] = (a & 3).sum() + a.max()

    check(function, (whole_numbers(*shape),))


def test_a_collapsed_loop_reads_every_plane():
    def function(a):
        for i in range(a.shape[2]):
            a[1, 0, i] = (a & 3).sum()

    check(function, (whole_numbers(2, 3, 64),))


def test_the_arm_that_leaves_a_variable_alone_carries_its_old_value():
    def function(x):
        total = 0.0
        for i in range(len(x)):
            if x[i] < 0 or x[i - 1] < 0:
                x[i] = 1
            else:
                total += x[i]
        return total

    assert check(function, (np.array([2.0, -1, 3, 4, -5]),))(np.array([2.0, -1, 3])) == 5


def test_a_value_that_leaves_by_a_break_is_still_there_without_one():
    def function(x):
        last = x[0]
        for i in range(len(x)):
            last = x[i] * 2
            if last > 5 and x[i - 1] > 5:
                break
            x[i] = last + 1
        return last

    check(function, (np.array([1.0, 2, 1, 1]),), (np.array([1.0, 3, 4, 1]),))


def test_a_loop_that_is_known_never_to_run():
    def function(a, b):
        b[-2:0:-1, -2::-1] = np.cumsum(a[2:, :0:-1], axis=-1) * (a[1:-1, 1:] % 5)

    check(function, (whole_numbers(3, 2), whole_numbers(3, 2)))


def test_the_parts_of_complex_items_are_stored_in_either_order():
    def function(totals, table):
        for i in range(len(totals)):
            for j in range(len(table)):
                totals[i] += table[j, i]

    check(function, (whole_numbers(21) * 1j, whole_numbers(9, 21) * (1 + 2j)))


def test_an_extent_that_is_known_to_be_zero():
    def function(a):
        t = a[1:-1, :, 1:] + 1
        for _ in range(len(a)):
            t[:, 1:-1, ::-1] -= a[1:-1, 1:-1, :1]
        return t

    check(function, (whole_numbers(15, 2, 3),))


def test_an_item_of_an_array_that_may_not_exist_is_not_read_early():
    def maybe(a):
        t = np.zeros(300) if a[0] >= 0 else None
        for x in a:
            if t is not None:
                t[0] += x
        return t

    def maybe_read(a):
        t = np.ones(300) if a[0] >= 0 else None
        out = np.zeros(len(a))
        for i in range(len(a)):
            if a[i] > 2 and t is not None:
                out[i] = t[0]
        return out

    for function in (maybe, maybe_read):
        check(function, (np.arange(50.0),), (np.arange(50.0) - 9,))


def test_a_position_that_starts_as_another_type():
    def least(a):
        best, where = 0.0, a[0]
        for _ in range(len(a) // 20):
            for i in range(len(a)):
                if a[i] < best:
                    best, where = a[i], i
        return where

    for backend in ("native", "tape"):
        check(least, (np.arange(40.0),), (np.cos(np.arange(40.0)),), backend=backend)


def test_an_array_that_leaves_a_branch_outlives_it_when_nothing_is_reused():
    def function(a):
        total = 0.0
        for x in a:
            t = np.cumsum(a) if x > 1 else np.cumsum(a * 2)
            total += t[-1]
        return total

    check(function, (whole_numbers(9),), backend="tape", disable=["reuse-buffers"])
