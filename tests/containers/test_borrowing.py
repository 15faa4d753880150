"""Containers from outside that are used in place. `BURNISH_BORROWING_PROGRAMS` sets how many random ones are tried."""

import bisect
import os
import random
import runpy
import sys
import warnings
from collections import namedtuple

import numpy as np
import pytest
from differential import BACKEND, check

import burnish

pytestmark = pytest.mark.skipif(BACKEND not in ("native", "tape"), reason="the others cannot call CPython")

Pair = namedtuple("Pair", "low high")
FLOATS = [at / 2 for at in range(2000)]
INTS = list(range(2000))
TABLE = dict(zip(INTS, FLOATS))


def borrows(compiled):
    return [signature.borrows for signature in compiled.signatures]


def item(items, key):
    return items[key]


def test_single_items_are_read_in_place():
    compiled = check(item, (FLOATS, 3), (FLOATS, -1), (FLOATS, 2000), (TABLE, 7), (TABLE, -1), (tuple(INTS), 5))
    assert borrows(compiled) == [True] * 3
    assert all(borrows(check(item, ([Pair(at, (1.5, np.int8(2))) for at in range(99)], 4))))
    asks = check(lambda s, d, k: (k in s, len(s), d.get((k, 1.5)), bool(d)), ({1}, {(1, 1.5): 2}, 1), ({1}, {}, 2))
    assert all(borrows(asks))


@pytest.mark.parametrize("backend", ["native", "tape"])
def test_an_item_of_another_type_goes_to_another_variant(backend):
    lists = [], FLOATS, INTS, [True] * 99, [[1]] * 99, [None, *FLOATS], [(1, 2)] * 99, [(1, 2, 3)] * 99, FLOATS
    check(item, *[(items, 0) for items in lists], backend=backend)


def test_nothing_else_relies_on_the_types_of_the_examples_items():
    check(lambda items: np.ndim(items) + len(items), (FLOATS,), ([[1.5]] * 99,))


def test_changes_are_made_in_place():
    def remember(memo, seen, log, n):
        if n not in memo:
            memo[n] = n / 2
            seen.add(n)
            log.append((n, "new"))
        return len(memo)

    compiled, arguments = burnish.jit(remember, strict=True), ({}, set(), [])
    assert [compiled(*arguments, n) for n in (1, 2, 1, 3)] == [1, 2, 2, 3]
    assert arguments == ({1: 0.5, 2: 1.0, 3: 1.5}, {1, 2, 3}, [(1, "new"), (2, "new"), (3, "new")])
    assert borrows(compiled) == [True]


def test_a_search_is_made_in_place_until_it_reads_too_often():
    def root(parents, at):
        while parents[at] != at:
            at = parents[at]
        return at

    chain = [0, *INTS]
    assert borrows(check(lambda items, x: bisect.bisect(items, x), (FLOATS, 77.2), (FLOATS, -1.0))) == [True]
    if BACKEND == "native":
        assert borrows(check(root, (chain, 3), (chain, 900), (chain, 3), (chain, 5000))) == [True, False]
        assert borrows(check(root, (chain, 900))) == [True, False]


def stores_then_reads(items, out):
    out[0] += 1
    return items[0]


def stores_in_a_loop(items, out):
    for at in range(len(out)):
        out[at] += items[at]


def appends_then_multiplies(items, out):
    items.append(1)
    return int(out[0]) * len(items) * 2**62


def reads_each(items, out):
    return sum(items[at] for at in range(len(items)))


def scans(items, out):
    at = 0
    while items[at] < 9:
        at += 1
    return at


def catches(items, out):
    try:
        return items[len(out)]
    except IndexError:
        return None


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (stores_then_reads, "after a change"),
        (stores_in_a_loop, "after a change"),
        (appends_then_multiplies, "overflowed"),
        (reads_each, "so often"),
        (scans, "so often"),
        (catches, "`try`"),
        (lambda items, out: items[1:], "key"),
        (lambda items, out: items, "other than"),
    ],
)
def test_why_a_list_is_copied(function, reason):
    check(function, (FLOATS, np.zeros(9)), (INTS, np.zeros(9)))
    trace = burnish.explain(function, FLOATS, np.zeros(9)).trace
    assert "borrow" not in trace.optimizer
    assert [reason in str(each.reason) for each in trace.declines if each.opt == "borrow"] == [True]


def test_it_may_be_the_same_object_as_a_copied_or_a_tracked_one():
    def sorts_one(read, changed):
        changed.reverse()
        return read[0]

    def changes_one(changed, tracked):
        changed[0] = 7
        return tracked[0]

    check(sorts_one, (FLOATS, FLOATS[:99]), lambda: (FLOATS[:99],) * 2)
    check(changes_one, (INTS, ["a", 1]), lambda: (["a", 1],) * 2)


def test_a_call_is_resumed_after_an_overflow():
    def grows(items, out):
        factor, total = items[3], 1
        for at in range(len(out)):
            out[at] += 1
            total *= factor
        return total

    with warnings.catch_warnings(action="ignore"):
        assert all(borrows(check(grows, (INTS, np.zeros(50)), strict=False)))


def test_no_reference_is_left_behind():
    odd, compiled = [1.5], burnish.jit(item, strict=True)
    items = [odd] * 99
    for each in (FLOATS, items):
        compiled(each, 0)
    before = list(map(sys.getrefcount, (odd, items, FLOATS, FLOATS[0])))
    for each in (FLOATS, items) * 20:
        compiled(each, 0)
    assert list(map(sys.getrefcount, (odd, items, FLOATS, FLOATS[0]))) == before


STATEMENTS = [
    "t = {L}[k]",
    "t = {L}[-1] + t",
    "k = len({L}) // 2",
    "t = d[k]",
    "t = d.get(k, t)",
    "k += k in s",
    "d[k] = t",
    "del d[k]",
    "s.add(k)",
    "s.discard(k)",
    "{L}.append(t)",
    "{L}[k] = t",
    "del {L}[0]",
    "{L}.reverse()",
    "out[0] += t",
    "if {L}: t = {L}[0]",
    "if k in d: d[k] += 1",
    "for j in range(len(out)): t += {L}[j]",
    "while k < 9 and {L}[k] < 4: k += 1",
]


def arguments(seed):
    rng = random.Random(seed)
    kinds = rng.choice([[int], [float], [float], [int, float]])

    def numbers():
        return [rng.choice(kinds)(at % 11) for at in range(rng.choice([0, 3, 700, 700]))]

    xs = numbers()
    return xs, xs if rng.random() < 0.3 else numbers(), dict(enumerate(numbers())), set(numbers()), np.zeros(2), 2


@pytest.mark.parametrize("seed", range(int(os.environ.get("BURNISH_BORROWING_PROGRAMS", "6"))))
def test_program(seed, tmp_path):
    rng = random.Random(seed)
    lines = ["t = 0.5", *(rng.choice(STATEMENTS).format(L=rng.choice(["xs", "ys"])) for _ in range(4)), "return t, k"]
    path = tmp_path / "program.py"
    path.write_text("def program(xs, ys, d, s, out, k):\n" + "".join(f"    {line}\n" for line in lines))
    print(path.read_text())
    check(runpy.run_path(str(path))["program"], *[lambda at=at: arguments(seed * 5 + at) for at in range(5)])
