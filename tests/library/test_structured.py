"""Structured arrays give what NumPy gives, packed or aligned."""

import numpy as np
import pytest
from differential import check, refused

FIELDS = [("id", "i2"), ("x", "f8"), ("v", "f4", (3,)), ("alive", "?"), ("z", "c16")]
PACKED, ALIGNED = np.dtype(FIELDS), np.dtype(FIELDS, align=True)


def particles(dtype, *shape):
    made, numbers = np.zeros(shape, dtype), np.random.default_rng(0)
    for name in dtype.names:
        made[name] = numbers.integers(0, 3, made[name].shape)
    return made


def by_columns(p):
    p["x"] += 0.5 * p["v"][..., 0]
    p["v"][1:] = p["v"][:-1]
    p["id"] = p["alive"]
    p["z"][p["alive"]] += 1j
    return p["x"], p["x"].max(initial=0), p.shape, p.dtype.names, len(p), p


def by_records(p):
    total = 0
    for i in range(len(p)):
        each = p[i]
        each["v"] *= 2
        each["x"] = each["v"][2] + p[i - 1]["x"]
        total += each[0]
    for number, x, v, _, _ in p[::2]:
        v[0] = number + x
    return total, p[-1], p[1:]


def rearranged(p):
    out, count = np.zeros(len(p) + 1, p.dtype), 0
    for each in p:
        if each["alive"]:
            out[count] = each
            count += 1
    out[count] = (7, 0.5, (1, 2, 3), True, 2)
    first = p[0].copy()
    p[0], p[-1] = p[-1], first
    p[1:] = p[:-1]
    return out[: count + 1], p[p["alive"]], p[np.argsort(p["id"], kind="stable")], p.copy(), first


@pytest.mark.parametrize("dtype", [PACKED, ALIGNED], ids=["packed", "aligned"])
@pytest.mark.parametrize("function", [by_columns, by_records, rearranged])
def test_fields_and_records(function, dtype):
    cases = [lambda n=n: (particles(dtype, n),) for n in (70, 1, 0)]
    check(function, *cases, lambda: (particles(dtype, 90)[::-2],))


def test_two_axes_and_the_tape():
    check(by_columns, lambda: (particles(PACKED, 9, 40),), lambda: (particles(PACKED, 9, 40).T,))
    check(rearranged, lambda: (particles(PACKED, 9),), backend="tape")


def test_another_dtype_of_the_same_size_is_another_variant():
    first, second = np.dtype([("a", "f8"), ("b", "i8")]), np.dtype([("b", "f8"), ("a", "i8")])
    check(lambda p: p["a"] + 1, (particles(first, 3),), (particles(second, 3),))


def test_errors():
    read_only = particles(PACKED, 3)
    read_only.flags.writeable = False
    check(by_records, lambda: (read_only,))
    for function in (lambda p: p["y"], lambda p: p[0]["y"], lambda p: p[3], lambda p: p[0, 0], lambda p: p[0][5]):
        check(function, (particles(PACKED, 3),))


@pytest.mark.parametrize(
    "function", [lambda p: p == p, lambda p: bool(p), lambda p: np.concatenate([p, p]), lambda p: p[["id", "x"]]]
)
def test_the_rest_is_refused(function):
    refused(function, particles(PACKED, 3))
