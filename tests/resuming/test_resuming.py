"""A Python int that overflows after an effect: the call goes on from there, and gives what CPython gives."""

import random
import sys
import tracemalloc
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from differential import check

import burnish
from burnish.backends import native

BACKENDS = pytest.mark.parametrize("backend", ["native", "tape"])


def finished_by(function, *cases, **options):
    compiled = check(function, *cases, strict=False, **options)
    assert all("64 bits" in fallback.reason for fallback in compiled.fallbacks), compiled.fallbacks
    copies = any(signature.written_before_overflow for signature in compiled.signatures)
    return {"rewinding" if copies else fallback.target for fallback in compiled.fallbacks}


def factorials(residues, n):
    product = 1
    for i in range(1, n):
        product *= i
        residues[i % len(residues)] += product % 1000
    return product, product / 3, product > 2**64


def before_any_store(residues, n):
    power = 7**n
    residues[:] += power % 10
    return power


def only_its_own_array(residues, n):
    own, total = np.zeros(3), 1
    for i in range(n):
        own[i % 3] += 1
        total *= 9
    return own, total


def bump(row, value):
    row[0] += 1
    value *= 1000
    row[1] += value % 7
    return value


def inside_a_callee(residues, n):
    value = 1
    for i, item in enumerate(reversed(residues)):
        value = int(item) + bump(residues[i:] if i < 3 else residues, bump(residues, value) * n)
    return value


def with_closures(residues, n):
    total = 1

    def scale(by=3):
        nonlocal total
        residues[0] += 1
        total *= by

    while total < 10**30:
        scale(n)
        scale()
    return total, [total >> shift for shift in range(3)], sum(total * each for each in range(4))


def views_of_a_small_array(residues, n):
    small = np.zeros(4)
    half, total = small[2:], 1
    for _ in range(n):
        residues[0] += 1
        total *= 11
        small += 1
    return half, small, residues[::2]


def swaps_arrays(residues, n):
    old, new, total = np.ones(300), np.zeros(300), 1
    for step in range(n):
        new, old = old, new + old * 0.5
        residues[step % 2] += 1
        total = total * 13 + step
    return old, total


def leaves_early(residues, n):
    total = 1
    for i in range(n):
        for j in range(i):
            residues[0] += j
            total *= 5
            if total > 2**80:
                break
            if total % 3 == 1:
                continue
            residues[1] -= 1
        else:
            continue
        return i, total
    return None


def stores_the_wide_int(residues, n):
    total = 1
    for i in range(n):
        residues[0] += 1
        total *= 6
        residues[1] = total >> (i > 28)


def catches_afterwards(residues, n):
    total, caught = 1, 0
    for _ in range(n):
        residues[0] += 1
        total *= 6
        try:
            residues[1] += residues[total >> 62]
        except IndexError:
            caught += 1
    return caught


def loops_inside_try(residues, n):
    total = 1
    for _ in range(n):
        residues[0] += 1
        total *= 6
    try:
        for shift in (200, 62):
            residues[1] += residues[total >> shift] + 1
    except IndexError:
        return total, None
    finally:
        residues[2] += 1
    return total


def with_containers(residues, n):
    seen, order, total = {}, [], 1
    for i in range(n):
        order.append(i)
        seen[i % 4] = order
        residues[0] += 1
        total *= 10
    return seen, seen[0] is order, total


def fibonacci(n):
    return 1 if n < 2 else 2**20 * fibonacci(n - 1)


def in_a_recursion(residues, n):
    residues[0] += 1
    return fibonacci(n)


def counts(residues, n):
    for i in range(n):
        residues[0] += 1
        yield i


def under_a_generator(residues, n):
    total = 1
    for i in counts(residues, n):
        total = total * 10 + i
    residues += 1
    return total


@BACKENDS
@pytest.mark.parametrize(
    ("function", "way"),
    [
        (before_any_store, "cpython"),
        (only_its_own_array, "cpython"),
        (factorials, "tape"),
        (inside_a_callee, "tape"),
        (with_closures, "tape"),
        (views_of_a_small_array, "tape"),
        (swaps_arrays, "tape"),
        (leaves_early, "tape"),
        (stores_the_wide_int, "tape"),
        (catches_afterwards, "tape"),
        (loops_inside_try, "tape"),
        (with_containers, "tape"),
        (in_a_recursion, "tape"),
        (under_a_generator, "rewinding"),
    ],
)
def test_the_call_ends_as_in_cpython(function, way, backend):
    live = native.allocation_counts().live
    assert finished_by(function, (np.arange(5), 30), (np.arange(5), 3), (np.arange(5), 41), backend=backend) == {way}
    assert native.allocation_counts().live <= live


@dataclass
class Counter:
    calls: int
    log: list

    def grow(self, out, value):
        for i in range(len(out)):
            self.calls += 1
            self.log.append(i)
            out[i] += 1
            value *= 1000
        return value


@BACKENDS
def test_containers_from_outside_are_brought_up_to_date(backend):
    assert finished_by(Counter.grow, (Counter(0, [7]), np.zeros(12), 5), backend=backend) == {"tape"}


def chatty(n):
    total = 1
    for i in range(n):
        print(i, end=" ")
        total *= 2**20
    print(total)


def chatty_generator(n):
    total = 1
    for i in counts(np.zeros(1), n):
        print(i, end=" ")
        total *= 2**20
    print(total)


@BACKENDS
@pytest.mark.parametrize(("function", "target"), [(chatty, "tape"), (chatty_generator, "cpython")])
def test_nothing_is_printed_twice(function, target, backend, capsys):
    compiled = burnish.jit(function, backend=backend)
    with pytest.warns(burnish.FallbackWarning, match="64 bits"):
        compiled(6)
    assert capsys.readouterr().out == f"0 1 2 3 4 5 {2**120}\n"
    assert [(each.source, each.target) for each in compiled.fallbacks] == [(backend, target)]


def draws(generator, steps):
    total = 1
    for _ in range(steps):
        total = total * 3 + (generator.random() < 0.5) + random.randrange(3)
    return total


def draws_under_a_generator(generator, steps):
    total = 1
    for _ in counts(np.zeros(1), steps):
        total = total * 3 + (generator.random() < 0.5)
    return total


def seeded(steps):
    random.seed(2)
    return np.random.default_rng(1), steps


@BACKENDS
def test_no_number_is_drawn_twice(backend):
    assert finished_by(draws, lambda: seeded(60), backend=backend) == {"tape"}


def test_what_can_be_neither_resumed_nor_rewound_is_refused_beforehand():
    compiled = check(draws_under_a_generator, lambda: seeded(60), strict=False)
    assert "cannot be undone" in compiled.fallbacks[0].reason


@BACKENDS
def test_strict_raises_at_the_line_with_the_earlier_stores_made(backend):
    residues = np.zeros(30, int)
    with pytest.raises(burnish.UnsupportedError, match="64 bits") as caught:
        burnish.jit(factorials, strict=True, backend=backend)(residues, 30)
    assert caught.value.location.line == factorials.__code__.co_firstlineno + 3
    assert residues[:5].tolist() == [0, 1, 2, 6, 24]


def test_an_error_after_resuming_names_its_line():
    with warnings.catch_warnings(action="ignore"), pytest.raises(OverflowError) as caught:
        burnish.jit(stores_the_wide_int)(np.arange(5), 40)
    last = caught.traceback[-1]
    assert (last.name, last.lineno + 1) == ("stores_the_wide_int", stores_the_wide_int.__code__.co_firstlineno + 5)


def visit(marks, at):
    marks[at] += 1
    return 0 if at == 0 else visit(marks, at - 1) | 1


@BACKENDS
def test_recursion_goes_as_deep_as_cpython_would(backend):
    compiled, limit = burnish.jit(visit, backend=backend), sys.getrecursionlimit()
    marks = np.zeros(15_000, int)
    assert compiled(marks, limit // 2) == 1
    with pytest.raises(RecursionError):
        compiled(marks, limit + 1)
    sys.setrecursionlimit(100_000)
    try:
        marks[:] = 0
        with warnings.catch_warnings(action="ignore"):
            assert compiled(marks, len(marks) - 1) == 1
    finally:
        sys.setrecursionlimit(limit)
    assert set(marks) == {1}
    assert [each.target for each in compiled.fallbacks] == ["cpython"] * (backend == "native")


def orbits(lengths, scale):
    weight = 0.0
    for i in range(len(lengths)):
        value, steps = i + 1, 0
        while value != 1 and steps < 40:
            value = value // 2 if value % 2 == 0 else scale * value + 1
            steps += 1
        lengths[i] += steps
        weight += i * 0.5
    return weight


def test_a_loop_that_may_resume_is_still_vectorized_and_copies_nothing():
    assert finished_by(orbits, (np.ones(70, int), 3), (np.ones(70, int), 1001)) == {"tape"}
    strict = burnish.explain(burnish.jit(orbits, strict=True, disable=["distribute"]), np.ones(70, int), 3)
    report = burnish.explain(orbits, np.ones(70, int), 3)
    assert "check.point" in report.ir("lowered")
    assert "check.point" not in strict.ir("lowered")
    assert report.trace.lowering == strict.trace.lowering
    compiled, large = burnish.jit(factorials), np.zeros(1 << 20, int)
    compiled(large, 10)
    tracemalloc.start()
    compiled(large, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes // 100


PAYLOADS = [
    lambda a, k: a[::2],
    lambda a, k: a * 2,
    lambda a, k: [at for at in range(len(a))],  # noqa: C416
    lambda a, k: [a for _ in range(len(a))],
    lambda a, k: a if k > 3 else None,
    lambda a, k: str(k),
    lambda a, k: a[k] * 1j,
]


@BACKENDS
@pytest.mark.parametrize("payload", PAYLOADS)
def test_the_result_of_a_return_that_was_not_taken_is_not_handed_over(payload, backend):
    def may_return_early(a, counts, n, k):
        x = 2**58 + k
        if n % 3 == 1:
            counts[:2] += 1
            if k > 1:
                return x, payload(a, k)
        for _ in range(n):
            x = (x ^ n) * 4
        counts[2] = x % 1000
        return ()

    cases = [(np.arange(10.0), np.zeros(3, int), n, k) for n, k in ((17, 0), (16, 0), (16, 2))]
    assert finished_by(may_return_early, *cases, backend=backend) == {"tape"}


@BACKENDS
def test_the_result_of_a_step_that_has_raised_is_not_handed_over(backend):
    def goes_on(a, counts, n):
        x, found = 2**58, [0]
        try:
            found = [0] * int(np.random.default_rng(0).integers(n, 5))
        except ValueError:
            counts[0] += 1
        for _ in range(n):
            x = (x ^ n) * 4
        return x, found

    assert finished_by(goes_on, (np.arange(10.0), np.zeros(3, int), 17), backend=backend) == {"tape"}


def loses_its_check(a, n, m):
    seen = 0
    for i in range(-2, n + 2):
        a[len(a) :] += 1
        for j in range(n, -2, -1):
            seen ^= len(a) + 1
            if len(a) + 1 < len(a[m:j]):
                seen += 110866 * (0 // len(a) < i - 8)


def test_a_point_goes_with_the_last_check_that_needed_it():
    report = burnish.explain(loses_its_check, np.ones(8), 8, 16)
    assert "check.point" in report.ir("specialized") and "check.point" not in report.ir("lowered")
    check(loses_its_check, (np.ones(8), 8, 16), strict=False)
