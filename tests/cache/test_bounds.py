"""Whatever a program keeps changing, compiling comes to an end. Many threads may ask for it at once."""

import collections
import gc
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import burnish
from burnish.runtime import dispatcher

changing = None


@pytest.fixture
def compiles(monkeypatch):
    """One item for each attempt. The limits are lowered."""
    attempts, compile_variant = [], dispatcher.compile_variant
    monkeypatch.setattr(dispatcher, "compile_variant", lambda *given: attempts.append(1) or compile_variant(*given))
    for limit in ("MAX_VARIANTS", "MAX_REFUSALS", "MAX_CLOSURES"):
        monkeypatch.setattr(dispatcher, limit, 4)
    return attempts


@pytest.mark.parametrize(
    ("make", "count"),
    [(float, 2), (lambda n: np.full(3, n), 1), (lambda n: (n, 0.5), 2), (lambda n: [n] * (n + 1), 1)],
)
def test_a_global_that_changes_becomes_a_variable(make, count, compiles):
    global changing
    compiled = burnish.njit(lambda: changing)
    for n in range(200):
        changing = make(n)
        assert np.array_equal(compiled(), changing)
    assert len(compiles) == count


@pytest.mark.parametrize("make", [str, lambda n: (0,) * n, lambda n: lambda: n])
def test_endless_kinds_of_call_end_in_cpython(make, compiles):
    compiled = burnish.jit(lambda value: value)
    with pytest.warns(burnish.FallbackWarning, match="kinds of call") as caught:
        assert all(compiled(value) == value for value in map(make, range(100)))
    assert (len(compiles), len(caught)) == (4, 1) and len(compiled._refused) <= 5


def test_endless_refusals_end(compiles):
    compiled = burnish.jit(lambda value: value)
    with warnings.catch_warnings(action="ignore"):
        for number in range(100):
            value = type(f"Kind{number}", (collections.deque,), {})()
            assert compiled(value) is value
    assert len(compiles) == len(compiled.fallbacks) == 5


def test_endless_closures_come_to_share_their_code(compiles, folder):
    def make(k):
        def scale(x):
            return x * k

        return burnish.njit(lambda x: scale(x) + k)

    assert all(make(k + 0.5)(2.0) == 3 * k + 1.5 for k in range(100))
    assert len(compiles) == 5


def test_closures_that_need_their_constants_still_compile(compiles, folder):
    def make(k):
        return burnish.njit(lambda: f"{k}".split(".")[0] == "5")

    assert [make(k + 0.5)() for k in range(7)] == [k == 5 for k in range(7)]


@pytest.mark.parametrize("is_hit", [False, True])
def test_a_function_that_is_dropped_frees_what_it_held(is_hit, folder):
    def use(table):
        compiled = burnish.njit(lambda i: table[i])
        assert compiled(1) == 1
        return compiled.cache_hits, [*map(weakref.ref, (table, compiled, compiled._variants[0]))]

    hits, references = [use(np.arange(3)) for _ in range(1 + is_hit)][-1]
    gc.collect()
    assert hits == is_hit and [each() for each in references] == [None] * 3


def test_threads_compile_and_call_at_once(compiles, folder):
    examples = [np.arange(50, dtype=kind) for kind in (np.int64, np.float64, np.float32)]
    start = threading.Barrier(9)

    def work(compiled, number):
        start.wait()
        return all(compiled(examples[(number + at) % 3]) == 2450 for at in range(200))

    def twice_the_sum(a):
        return (a * 2).sum()

    for _ in range(2):  # The second comes from the cache.
        compiled = burnish.njit(twice_the_sum)
        with ThreadPoolExecutor(9) as threads:
            assert all(threads.map(work, [compiled] * 9, range(9)))
        assert len(compiles) == len(compiled.signatures) == 3
