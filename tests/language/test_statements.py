"""Joins, exceptions, recursion and the builtins, against CPython."""

import math
import sys
import traceback
from collections import namedtuple

import numpy as np
import pytest
from differential import check, refused

import burnish
from burnish.library import conversions

Point = namedtuple("Point", "x y")
TABLE = np.zeros(30, np.int64)


def test_both_arms_set_a_shared_variable_to_one_object():
    def f(a, n):
        x = None
        if a[0] > 0:
            x = n
        else:
            a[0] = 1
            x = n
        return (lambda: x)()

    check(f, (np.ones(1), 3), (np.zeros(1), 3))


def test_either_condition_keeps_the_carried_value():
    def f(c):
        s = 0.0
        for i in range(len(c)):
            if c[i] < 0 or c[i - 1] < 0:
                c[i] = 1
            else:
                s = s + c[i]
        return s

    check(f, (np.array([2.0, -1.0, 3.0, 4.0]),))


def test_method_of_a_value_with_several_types():
    def f(a, n):
        b = None
        for _ in range(n):
            b = a if b is None else b / 2
        return b.copy()

    check(f, *[(np.arange(3), n) for n in range(3)])


def test_list_leaves_a_loop():
    def f(a):
        for i in range(len(a)):
            if a[i] > 1:
                return [i, a[i]]
        return None

    check(f, (np.arange(4.0),), (np.zeros(2),))


def test_identity_of_an_array_that_a_loop_carries():
    def f(n):
        a, last, count = np.zeros(3), None, 0
        for _ in range(n):
            count += a is last
            last = a
        return count

    check(f, (5,))


def test_untaken_branch_that_cannot_be_compiled():
    def f(n):
        return len(vars()) if n < 0 else n + 1

    compiled = check(f, (3,))
    with pytest.raises(burnish.UnsupportedError, match="vars"):
        compiled(-1)


def test_try_keeps_the_message_and_line_of_what_it_passes_on():
    def f(a, i):
        try:
            return 1 / int(a[i])
        except ZeroDivisionError:
            return None
        finally:
            a[0] += 1

    compiled = check(f, *[(np.arange(3), i) for i in (0, 2, -1, 7)])
    with pytest.raises(IndexError, match="index 7 is out of bounds") as caught:
        compiled(np.arange(3), 7)
    assert "1 / int" in traceback.extract_tb(caught.tb)[-1].line


def test_handler_is_reached_from_inside_a_loop_and_from_after_it():
    def f(a, n):
        try:
            i = 0
            while i < n:
                i += 1
            a[i] += 1
        finally:
            a[0] += 1

    check(f, (np.zeros(3), 2), (np.zeros(3), 3))


def test_error_from_a_loop_in_a_callee_is_caught():
    def roots(a):
        for i in range(len(a)):
            a[i] = math.sqrt(a[i])

    def f(a):
        try:
            roots(a)
        except ValueError:
            return False
        return True

    check(f, (np.array([4.0, -1.0, 9.0]),), (np.array([4.0]),))


def test_exception_that_only_cpython_can_make():
    def f(a):
        if a[0] < 0:
            raise KeyError(f"bad {a}", a[0])
        return "%d items" % len(a)  # noqa: UP031

    with pytest.raises(KeyError, match=r"bad \[-1.\]"):
        check(f, (np.ones(2),))(-np.ones(1))


def fibonacci(n):
    if TABLE[n] == 0:
        TABLE[n] = n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
    return TABLE[n]


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def total(a):
    return 0 if len(a) == 0 else a[0] + total(a[1:])


def test_recursion():
    assert burnish.njit(fibonacci)(25) == 75025 == TABLE[25]
    check(total, (np.arange(5.0),), (np.zeros(0),))
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(factorial)(25) == math.factorial(25)


def test_print_is_not_repeated_after_an_overflow(capsys):
    def f(x, a):
        for i in range(len(a)):
            print(f"step {i}", x, a, sep=": ")
            x *= x
        return x

    f(2**20, np.ones(3))
    expected = capsys.readouterr().out
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(f)(2**20, np.ones(3)) == 2**160
    assert capsys.readouterr().out == expected


def test_errstate():
    def f(a):
        with np.errstate(divide="ignore"):
            return 1 / a

    def g(a):
        with np.errstate(all="raise"):
            return 1 / a

    check(f, (np.arange(3.0),))
    refused(g, np.arange(3.0), match="errstate")


def test_overflow_is_not_reasoned_away():
    check(lambda a, b: a * b > sys.maxsize, (2**40, 2**40), (2**40, 2))
    for f in (lambda a, b: a * b >= 2**64, lambda a, b: (a * b).bit_length() > 64):
        refused(f, 2**40, 2**40, match="64 bits")
    check(lambda a, b: (a * b >> 64, a * b % 1000003, (a * b + 1) & 0xFFFF), (2**62 + 1, -(2**61) - 5))


def test_round_to_digits():
    numbers = (2.675, 0.5, -0.04, 1250.0, 1350.0, 0.285, 1e15 + 0.5, math.inf, math.nan, 1250, -1351)
    check(lambda x, n: round(x, n), *[(x, n) for x in numbers for n in (-2, 0, 1, 2, 15)])


def test_powers():
    check(lambda a, e, m: pow(a, e, m), (7, 10**15, 2**61 - 1), (3, -1, 11), (5, 3, -7), (2, -1, 4), (2, 2, 0))
    check(lambda x: x**0.5, (-0.0,), (-math.inf,), (4.0,))


def test_extremes_with_a_default():
    check(lambda a: (max(a, default=None), min((v for v in a), key=abs, default=0)), (np.arange(3.0),), (np.zeros(0),))


def test_compensated_sum(monkeypatch):
    monkeypatch.setattr(conversions, "SUM_COMPENSATES", True)
    assert burnish.njit(lambda a: sum(float(v) for v in a))(np.array([1e100, 1.0, -1e100])) == 1.0
    check(lambda a: sum(a), (np.array([1e100, 1.0, -1e100]),))


def test_nan_in_a_tuple_is_left_to_cpython():
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(lambda x: (x, 1) == (x, 1))(math.nan) is True
    check(lambda x: x in (1.0, 2.0), (2.0,), (math.nan,))


def test_strict_zip():
    def f(a, b):
        for i, (x, y) in enumerate(zip(a, b, strict=True)):
            a[i] = x + y

    check(f, (np.ones(3), np.ones(3)), (np.ones(3), np.ones(2)))


def test_keywords_and_namedtuples():
    def g(p, scale=1, **rest):
        return p._replace(x=p.x * scale), rest.get("tag"), "scale" in rest, len(rest)

    check(lambda p: (lambda **options: g(p, **options))(scale=2, tag="t"), (Point(1, 2.5),))


def test_yield_from():
    def both(a):
        yield from a
        yield from range(2)

    check(lambda a: sum(x * y for x in both(a) for y in both(a)), (np.arange(3),))


def test_axis_that_is_known_only_at_run_time():
    check(lambda a: a.sum(axis=int(np.argmax(a.shape))), (np.ones((3, 4)),), (np.ones((4, 3)),))


def test_a_resumed_generator_never_keeps_a_stale_closure():
    def counting(n):
        def add(v):
            return v + base

        for base in range(n):  # noqa: B007
            yield add(1)

    refused(lambda n: next(g := counting(n)) + next(g), 3, match="keeps a function")


def forever(n):
    return forever(n + 1)


def test_a_runaway_recursion_is_caught_by_cpython():
    def f(n):
        try:
            return forever(n)
        except Exception:
            return -1

    with pytest.warns(burnish.FallbackWarning, match="so deep"):
        assert burnish.jit(f)(1) == -1
