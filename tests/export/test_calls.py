"""An exported function answers the calls that its examples did not foresee, and holds its globals as they were."""

from collections import namedtuple
from functools import partial

import numpy as np
import pytest
from export.calling import Exported, Failed
from numpy.testing import assert_equal

Settings = namedtuple("Settings", "gain offset")
WEIGHTS = np.array([[1.0, 2.0, np.inf], [4.0, -0.0, 6.0]]).T
PRIMES = [2, 3, 5, 7, 11, 13]
NAMES = {1: (0.5, [1, 2]), 7: (1.5, [3])}
ALLOWED = {3, 5, 2**40}
LAYERS = [np.arange(n, dtype=float) for n in range(1, 12)]
SCALE = 2.0


@pytest.fixture
def exported(tmp_path):
    return partial(Exported, tmp_path)


def test_other_sizes_and_values(exported):
    def window(a, start, count, backwards):
        total = 0
        for i in range(start, start + count):
            total += a[i, -1]
        return total, (a[::-1] if backwards else a)[start : start + 3] * a[:1]

    f = exported(window, np.ones((40, 3)), 1, 5, False)
    for shape, *rest in [
        ((40, 3), 1, 5, False),
        ((7, 6), -4, 3, True),
        ((2, 1), 1, 0, False),
        ((0, 2), 2**40, 0, True),
    ]:
        a = np.arange(float(np.prod(shape))).reshape(shape)
        assert_equal(f(a, *rest), window(a, *rest))
    with pytest.raises(Failed, match="IndexError: index 40 is out of bounds for axis 0 with size 40"):
        f(np.ones((40, 3)), 38, 5, False)


def test_broadcasting_and_overlap(exported):
    def spread(a, b):
        b += a
        for i in range(1, len(a)):
            b[i] = a[i - 1] + 1

    f = exported(spread, np.ones(50), np.ones(50))
    for first, second in [
        (np.s_[:50], np.s_[50:]),
        (np.s_[:50], np.s_[:50]),
        (np.s_[:50], np.s_[1:51]),
        (np.s_[3:4], np.s_[:9]),
    ]:
        got, want = np.arange(100.0), np.arange(100.0)
        f(got[first], got[second])
        spread(want[first], want[second])
        assert_equal(got, want)
    with pytest.raises(Failed, match="ValueError"):
        f(np.ones(3), np.ones(4))


def test_only_types_ranks_and_layouts_are_refused(exported):
    def total(a, b, axis):
        return a.sum(axis) + b.sum()

    a, b = np.ones((4, 5)), np.arange(9.0)
    f = exported(total, a, b[::2], 0)
    assert_equal(f(a[:1], b[::-3], 0), total(a[:1], b[::-3], 0))
    for arguments, message in [
        ((a.astype(np.float32), b, 0), "`a` must be a 2-d array of float64"),
        ((b, b, 0), "`a` must be a 2-d array of float64"),
        ((a.T, b, 0), "`a` must be C-contiguous"),
        ((a, b, 1), "a type here depends on a value"),
    ]:
        with pytest.raises(Failed, match=f"TypeError: {message}"):
            f(*arguments)


def test_overflow_is_an_error(exported):
    def square(n):
        return n * n + 1

    f = exported(square, 3)
    assert f(3 * 10**9) == 9 * 10**18 + 1
    with pytest.raises(Failed, match="OverflowError: a Python int needs more than 64 bits"):
        f(2**32)


def test_results_of_several_types(exported):
    def find(a, wanted):
        for i in range(len(a)):
            if a[i] == wanted:
                return i, a[i:]
        return None

    f, a = exported(find, np.arange(4), 2), np.arange(5, 9)
    assert_equal(f(a, 7), (2, [7, 8]))
    assert f(a, 1) is None


def test_arrays_of_several_types(exported):
    def collect(a):
        places = [(i, 2 * i) for i in range(len(a)) if a[i] > 0]
        return np.array(places), a[::-1] if len(places) > 1 else a / 2

    f = exported(collect, np.array([0, 3]))
    assert [(str(item.dtype), item.rank) for item in f.entry.results] == [("int64", 2), ("float64", 1)]
    assert_equal(f(np.array([5, 0, 7])), ([[0, 0], [2, 4]], [7, 0, 5]))
    assert_equal(f(np.array([-1])), (np.zeros((0, 0)), [-0.5]))


def test_tuples_are_spread_and_other_arguments_compiled_in(exported):
    def adjust(a, settings, mode, *, floor=0.0):
        return np.maximum(a * settings.gain + settings.offset, floor) if mode == "clip" else a

    f = exported(adjust, np.ones(3), Settings(2.0, 1), "clip", floor=0.5)
    assert [item.name for item in f.entry.parameters] == ["a", "settings_gain", "settings_offset", "floor"]
    assert f.entry.fixed == {"mode": "'clip'"}
    assert_equal(f(np.array([1.0, -9.0]), 3.0, 2, -1.0), [5, -1])


def test_globals_are_frozen(exported, monkeypatch):
    def look(n):
        weight, items = NAMES[n]
        return WEIGHTS[n % 3] * SCALE, WEIGHTS, PRIMES[n % 6], weight * sum(items), n + 2 in ALLOWED, LAYERS[n]

    f, expected = exported(look, 1), {n: look(n) for n in NAMES}
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    monkeypatch.setitem(NAMES, 2, NAMES[1])
    assert_equal({n: f(n) for n in expected}, expected)
    with pytest.raises(Failed, match="KeyError"):
        f(2)


def test_messages_show_their_numbers(exported):
    class TooLarge(ValueError):
        pass

    def limit(x, n):
        if x > n:
            raise TooLarge(f"{x} or {x:.2f} is over {n}, 100% {{sure}}")
        return x

    f = exported(limit, 0.5, 1)
    for x in (2.0, 1 / 3 + 2, 1e22, np.inf):
        with pytest.raises(TooLarge) as wanted:
            limit(x, -7)
        with pytest.raises(Failed) as got:
            f(x, -7)
        assert str(got.value) == f"TooLarge: {wanted.value}"
