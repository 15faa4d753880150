"""`match`, and chains of branches too long to nest."""

from collections import namedtuple

import numpy as np
import pytest
from differential import check, refused

Point = namedtuple("Point", "x y")


def test_values_guards_and_alternatives():
    def f(a):
        total = 0
        for item in a:
            match item:
                case 0 | 1:
                    continue
                case -1:
                    break
                case n if n > 10:
                    total += 100
                case _:
                    total += item
        return total, n

    check(f, (np.array([0, 5, 11, 1, -1, 7]),), (np.array([1.0]),), (np.array([2.5, np.nan]),))


def test_sequences_and_classes():
    def f(value):
        match value:
            case None | True:
                return "singleton"
            case Point(0, y=y) | (y, 0):
                return y
            case (int() | float() as first, *rest):
                return first, rest
            case float(x):
                return -x
            case np.ndarray(ndim=1):
                return value.sum()
            case "text":
                return 1
        return "other"

    values = None, True, 1, Point(0, 2), Point(3, 0), (1.5, 2, 3), (), 2.5, np.float64(1), np.ones(2), "text", "ab"
    check(f, *[(value,) for value in values])


def test_subject_of_several_types():
    def f(a):
        match (a[0], a[1]) if a[0] > 0 else None:
            case (x, y) if x > y:
                return x - y
            case _:
                return 0

    check(f, (np.array([3, 1]),), (np.array([1, 3]),), (np.array([-1, 3]),))


def test_mapping_pattern_is_refused():
    def f(n):
        match n:
            case {"a": 1}:
                return 1

    refused(f, 1, match="mapping pattern")


ARMS = range(1, 400)
CHAINS = {
    "returns": "".join(f"    m = m + 1\n    if n == {i}: return m * {i}\n" for i in ARMS),
    "elif": "    if n == 0: m = 5\n" + "".join(f"    elif n == {i}: m = {i}.5\n" for i in ARMS),
    "match": "    match n:\n" + "".join(f"        case {i}: m = {i * i}\n" for i in ARMS),
    "or": "    if " + " or ".join(f"n == {3 * i}" for i in ARMS) + ": m = 1\n",
    "loop": "    for k in range(n):\n"
    + "".join(f"        if k == {i}: m += k; {'break' if i == 300 else 'continue'}\n" for i in ARMS),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_long_chain(load, chain):
    f = load(f"def f(a):\n    n, m = int(a[0]), 0\n{CHAINS[chain]}    return m\n").f
    check(f, *[(np.array([n]),) for n in (0, 1, 31, 32, 33, 34, 65, 66, 250, 399, 400)])
