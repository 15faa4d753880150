"""Methods that NumPy runs on an array of compiled code, in place."""

import numpy as np
import pytest
from differential import check

import burnish
from burnish.backends.native import allocation_counts


def argument(a, b):
    before = a * 2.0 + b
    a.sort()
    return before, b * 1.0


def views_of(a, b):
    a[::-2].sort()
    a[:6].reshape(2, 3).T.sort(0, stable=True)
    b[1:].partition(3)
    return a[0] + b[4]


def copies(a, b):
    own = a.copy()
    lazy = own + 1.0
    own.sort(kind="heapsort")
    return own - lazy, a + 0.0


def small(a, b):
    total = 0.0
    for i in range(len(a) - 2):
        window = np.array([a[i], a[i + 1], b[i + 2]])
        window.sort()
        total += window[1]
    return total


def held_item(a, b):
    for i in range(len(b)):
        a[0] += b[i]
        a.sort()
    return a[0]


def overflows_later(a, b):
    first = a[0]
    a.sort()
    return first, (int(a[-1] > 0) + 2) ** 70


def caught(a, b):
    try:
        a.sort(len(b))
    except ValueError:
        a.sort()


@pytest.mark.parametrize("function", [argument, views_of, copies, small, held_item, caught])
@pytest.mark.parametrize("overlapping", [False, True])
def test_they_change_just_what_they_do_in_numpy(function, overlapping):
    def inputs():
        a, b = np.random.default_rng(1).random((2, 12))
        return (a, a[::-1]) if overlapping else (a, b)

    for backend in ("native", "tape"):
        ours, theirs = inputs(), inputs()
        np.testing.assert_equal(
            (burnish.jit(function, strict=True, backend=backend)(*ours), ours), (function(*theirs), theirs)
        )


def test_a_call_that_starts_again_sees_the_array_as_it_was():
    a, b = np.array([3.0, 1.0, 2.0]), np.ones(1)
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(overflows_later)(a, b) == (3.0, 3**70)


def test_no_copy_is_made_and_errors_are_numpys():
    compiled, array = burnish.jit(lambda a, axis: a.sort(axis), strict=True), np.arange(5.0)[::-1]
    before = allocation_counts().allocations
    compiled(array, 0)
    assert (array.tolist(), allocation_counts().allocations) == ([0, 1, 2, 3, 4], before)
    check(lambda a: a.sort(3), (array,))
    check(lambda a: a.sort(), (np.broadcast_to(1.0, 3),))
