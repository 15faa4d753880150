"""Loops that leave early or move their own index: the right answers and errors, and no check that cannot fail."""

import math
import re

import numpy as np
import pytest
from differential import check
from native.building import source_of

import burnish

RANDOM = np.random.default_rng(0).integers(0, 50, 40)


def insertion_sort(a):
    for i in range(1, len(a)):
        item, j = a[i], i - 1
        while j >= 0 and a[j] > item:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = item


def common_items(a, b):
    i = j = count = 0
    while i < len(a) and j < len(b):
        if a[i] == b[j]:
            count += 1
        if a[i] <= b[j]:
            i += 1
        else:
            j += 1
    return count, i, j


def scan(a, start, limit):
    i = start
    while a[i] < limit:
        i += 1
    return i


def scan_down(a, start):
    i, total = start, 0
    while i >= 0:
        total += a[i]
        i -= 2
    return total


def wander(a):
    i = steps = 0
    while i < len(a) and steps < 200:
        i = i + 1 if a[i] > 40 else i - 3
        steps += 1
    return i


def checks_left(function, *arguments, **options):
    return burnish.explain(function, *arguments, **options).ir("lowered").count("check.index")


def test_an_index_that_moves_one_way_needs_no_check():
    check(insertion_sort, (RANDOM,), (RANDOM[:1],))
    check(common_items, (np.sort(RANDOM), np.sort(RANDOM[:25] + 1)), (RANDOM[:0], RANDOM))
    assert checks_left(insertion_sort, RANDOM) == 1  # That of the store after the loop.
    assert checks_left(common_items, RANDOM, RANDOM) == 0


def test_the_checks_stay_if_ranges_are_disabled():
    assert checks_left(burnish.jit(common_items, disable=("ranges",)), RANDOM, RANDOM) > 0


@pytest.mark.parametrize(
    ("function", "cases"),
    [
        (scan, [(RANDOM, 0, 45), (RANDOM, -5, 49), (RANDOM, 0, 50), (RANDOM, 40, 0)]),
        (scan_down, [(RANDOM, 39), (RANDOM, 40), (RANDOM, -1)]),
        (wander, [(RANDOM + 41,), (RANDOM,)]),
    ],
)
def test_an_index_that_may_leave_the_array_is_checked(function, cases):
    check(function, *cases)
    assert checks_left(function, *cases[0]) > 0


def test_a_scan_does_not_wait_for_its_test():
    if "%r" not in (assembly := burnish.explain(scan, RANDOM * 1.0, 0, 45.0).assembly):
        pytest.skip("this reads x86 assembly")
    assert "cmov" not in assembly
    assert "seta\t" not in assembly.partition("ucomisd")[2]


def test_a_choice_that_waits_long_for_its_condition_is_guessed():
    def walk(steps, draws):
        x = 0.5
        for i in range(len(steps)):
            y = x + steps[i]
            if draws[i] < math.sqrt(1.0 + x * x) / (1.0 + y * y) / 1.1:
                x = y
        return x

    def clamp(steps, draws):
        x = 0.5
        for i in range(len(steps)):
            y = x + steps[i]
            if y < draws[i]:
                x = y
        return x

    arguments = tuple(np.random.default_rng(0).uniform(-1, 1, (2, 200)))
    for function, selects in ((walk, False), (clamp, True)):
        check(function, arguments)
        text = "".join(piece.definition for piece in source_of(function, *arguments).pieces)
        assert bool(re.search(r"select i1 \S+, double", text)) == selects
