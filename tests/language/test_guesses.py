"""A guess at a type saves specializing a loop again, and a wrong one changes nothing. Cold helpers are built once."""

import numpy as np
import pytest
from differential import check

import burnish
from burnish.ir import parse_module
from burnish.specialize.control import Control
from burnish.specialize.specializer import Specializer


@pytest.fixture
def counted(monkeypatch):
    def count(owner, name):
        calls, method = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(name) or method(*arguments))
        return calls

    return count


def total(a):
    s = 0
    for i in range(len(a)):
        if a[i] > 1:
            s += 2 * a[i]
    return s


def plain(x):
    return float(x)


def total_of_python_floats(a):
    s = 0.0
    for x in a:
        s += plain(x)
    return s


def refused_under_the_guess(a):
    s = 0.0
    for x in a:
        if isinstance(s, np.floating):
            open("never")  # noqa: SIM115
        s += plain(x)
    return s


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("length", [0, 1, 9])
def test_a_right_guess_takes_one_attempt(counted, dtype, length):
    attempts, a = counted(Control, "_attempt"), np.arange(length, dtype=dtype)
    burnish.explain(total, a)
    assert len(attempts) == 1
    check(total, (a,))


@pytest.mark.parametrize("function", [total_of_python_floats, refused_under_the_guess])
def test_a_wrong_guess_leaves_no_trace(function):
    a = np.arange(9, dtype="f4")
    check(function, (a,))
    assert parse_module(burnish.explain(function, a).ir("specialized")).main.result_types == [burnish.ir.f64]


def five_lists(n):
    a, b, c, d, e = [], [], [], [], []
    for i in range(n):
        a.append(i)
    for i in a:
        b.append(i + 1)
    for i in b:
        c.append(i + 1)
    for i in c:
        d.append(i + 1)
    for i in d:
        e.append(i + 1)
    return e


def test_lists_do_not_each_cost_a_restart(counted):
    attempts = counted(Specializer, "specialize_call")
    burnish.explain(five_lists, 7)
    assert len(attempts) <= 4
    check(five_lists, (7,))


def two_sets(n):
    low, high, pairs = set(), set(), set()
    for i in range(n):
        low.add(i % 37)
        high.add(i * 11)
        pairs.add((i, 0.5 * i))
    return list(low), list(high), list(pairs)


def test_sets_of_one_layout_share_a_helper():
    check(two_sets, (200,))
    module = parse_module(burnish.explain(two_sets, 200).ir("specialized"))
    assert sum(function.name.startswith("rebuild.") for function in module) == 2
