"""Whatever a program keeps changing, compiling comes to an end. Many threads may ask for it at once."""

import collections
import functools
import gc
import threading
import types
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import burnish
from burnish.runtime import dispatcher, factories

changing = None


@pytest.fixture
def compiles(monkeypatch):
    """One item for each attempt. The limits are lowered."""
    attempts, compile_variant = [], dispatcher.compile_variant
    monkeypatch.setattr(dispatcher, "compile_variant", lambda *given: attempts.append(1) or compile_variant(*given))
    for module, limit in [(dispatcher, "MAX_VARIANTS"), (dispatcher, "MAX_REFUSALS"), (factories, "MAX_CLOSURES")]:
        monkeypatch.setattr(module, limit, 4)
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
    assert len(compiles) < 8 and len(compiled.signatures) == 4 and len(caught) == 1 and len(compiled._refused) <= 5


class Model:
    def __init__(self, k):
        self.k = k

    def apply(self, x):
        return x * self.k


def composed(f, g):
    return lambda x: f(g(x))


def weigh(f, x, weights):
    return f(x) * weights[1]


def total_of(f, n):
    total = 0.0
    for i in range(n):
        total += f(i)
    return total


MAKERS = {
    "lambda": lambda k: lambda x: x + 1,
    "closure": lambda k: lambda x: x * k,
    "default": lambda k: lambda x, j=1, k=k: x * k + j,
    "decorated": lambda k: burnish.njit(lambda x: x - k),
    "method": lambda k: Model(k).apply,
    "partial": lambda k: functools.partial(weigh, lambda x: x / k, weights=np.full(2, k)),
    "nested": lambda k: composed(Model(k).apply, composed(abs, lambda x: x - k)),
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_function_that_is_new_in_each_call(name, compiles, folder):
    for hits in (0, 2):
        compiled = burnish.njit(total_of)
        for k in range(1, 50):
            f = MAKERS[name](k + 0.5)
            assert compiled(f, 5) == total_of(getattr(f, "py_func", f), 5)
        assert (len(compiles), compiled.cache_hits, compiled.not_cached) == (2, hits, [])


def test_new_functions_keep_their_identity_and_their_cells():
    def counter():
        count = 0.0

        def step(x):
            nonlocal count
            count += x
            return count

        return step, lambda: count

    def factorial():
        def inner(n):
            return n * inner(n - 1) if n else 1

        return inner

    are_one, step_then_read = burnish.njit(lambda f, g: f is g), burnish.njit(lambda step, read: step(2.0) + read())
    total = burnish.njit(total_of)
    for k in range(3):
        f, g = MAKERS["closure"](k), MAKERS["closure"](k)
        assert (are_one(f, f), are_one(f, g)) == (True, False)
        step, read = counter()
        assert (step_then_read(step, read), read()) == (4, 2)
        assert total(factorial(), 5) == 34


def test_a_new_function_goes_on_after_an_overflow():
    def fill(f, out):
        value = 1
        for i in range(len(out)):
            out[i] += 1
            value = f(value)
        return value

    compiled = burnish.jit(fill)
    with pytest.warns(burnish.FallbackWarning, match="64 bits"):
        for k in (2, 3, 5, 2**30):
            assert compiled(MAKERS["closure"](k), out := np.zeros(4)) == k**4 and (out == 1).all()
    assert len(compiled.signatures) == 2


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


def test_a_global_that_another_thread_keeps_changing(compiles):
    def change():
        global changing
        while not done.is_set():
            changing += 1.0
            done.wait(0.001)

    global changing
    changing, done = 0.0, threading.Event()
    (thread := threading.Thread(target=change)).start()
    try:
        assert burnish.njit(lambda: changing)() >= 0 and len(compiles) <= 2
    finally:
        done.set(), thread.join()


def depth(f, n):
    return f(1.0) + depth(f, n - 1) if n else 0.0


def in_parallel(f, g):
    out = np.empty(9)
    for i in burnish.prange(9):
        out[i] = f(i)
    return out.tolist()


USES = {
    "class": lambda f, g: (isinstance(f, types.MethodType), isinstance(f, types.FunctionType), callable(f), not f),
    "equality": lambda f, g: (f == f, f == g, f != g),
    "membership": lambda f, g: f in (g, abs),
    "result": lambda f, g: f,
    "choice": lambda f, g: (f if f(1.0) > 2 else g)(3.0),
    "list": lambda f, g: sum(each(2.0) for each in [f, g]),
    "key": lambda f, g: max((1.0, -2.0), key=f),
    "recursion": lambda f, g: depth(f, int(g(0.0) * 0) + 3),
    "prange": in_parallel,
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", ["closure", "method", "partial"])
def test_a_new_function_may_be_used_as_the_first_was(name, use):
    compiled = burnish.jit(USES[use])
    with warnings.catch_warnings(action="ignore"):
        for k in (1.5, 2.5, 3.5):
            f, g = MAKERS[name](k), MAKERS[name](k + 1)
            assert compiled(f, g) == USES[use](f, g) and compiled(f, f) == USES[use](f, f)
    assert not (compiled.signatures and compiled.fallbacks)
