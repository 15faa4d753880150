"""Draws give the stream that they give outside, and leave the generator in the same state."""

import gc
import random
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from differential import assert_same, check, refused

import burnish
from burnish import addresses
from burnish.library import pcg, randomness

BOTH = """random() uniform(-x,x) normal(1,x) normal(scale=x) standard_normal() exponential(x) standard_exponential()
lognormal(0.5,x) gamma(x,2) standard_gamma(x) chisquare(x) weibull(x) laplace(1,x) logistic(1,x) gumbel(1,x) poisson(x)
triangular(0,0.25,x) choice(n) choice(a) choice((2.5,4))"""
MODERN = """beta(x,2) f(x,3) standard_t(x) standard_cauchy() rayleigh(x) pareto(x) power(x) vonmises(1,x) wald(x,2)
geometric(1/x) binomial(n,1/x) negative_binomial(x,0.5) integers(n) integers(-3,n) integers(2,n,endpoint=True)"""
LEGACY = """rand() randn() random_sample() randint(n) randint(-3,n) pareto(x) power(x) standard_t(x) beta(x,2)
geometric(1/x) binomial(n,1/x) binomial(n,1-1/x)"""
PARAMETERS = [(0.4, 1), (1.0, 7), (2.5, 1000), (40.0, 2**32), (3.0, 2**32 + 9), (2.0, 2**62)]


def state(rng):
    return repr(rng.get_state(legacy=False) if isinstance(rng, np.random.RandomState) else rng.bit_generator.state)


def draws(load, calls):
    """A function that makes the draw whose number it is given."""
    arms = "".join(f"    if which == {at}: return float(rng.{call})\n" for at, call in enumerate(calls))
    return load(f"def f(rng, which, x, n, a):\n{arms}").f


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ValueError, ArithmeticError, IndexError) as error:
        return repr(error)


def host_calls(function, *arguments):
    """How many Python functions a call runs."""
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events.count("call")


@pytest.mark.parametrize(("kind", "own"), [(np.random.Generator, MODERN), (np.random.RandomState, LEGACY)])
def test_every_scalar_draw(load, kind, own):
    calls = f"{BOTH} {own}".split()
    f, a = draws(load, calls), np.arange(5, dtype=np.float32)
    compiled = burnish.jit(f, strict=True, disable=["hoist-checks"])
    for bits in (np.random.PCG64, np.random.MT19937):
        theirs, ours = kind(bits(3)), kind(bits(3))
        for which, call in enumerate(calls):
            for x, n in [*PARAMETERS * 40, (0.0, 0), (-0.0, -1), (-1.0, -5), (np.nan, 2), (np.inf, 3)]:
                assert_same(outcome(f, theirs, which, x, n, a), outcome(compiled, ours, which, x, n, a), where=call)
            assert state(ours) == state(theirs), call
            assert host_calls(compiled, ours, which, 2.5, 7, a) == 0, call
            f(theirs, which, 2.5, 7, a)


def test_types_of_the_results():
    def modern(rng, a):
        return rng.random(), rng.integers(5), rng.choice(5), rng.choice(a), rng.poisson(np.float32(2)), rng.choice([1])

    def legacy(a):
        rng = np.random.RandomState(seed=4)
        return rng.rand(), rng.randint(np.int8(5)), rng.choice(5), rng.choice(a), rng.poisson(2), rng.normal(size=None)

    check(modern, (np.random.default_rng(1), np.arange(3, dtype=np.int8)))
    check(legacy, (np.array([True, False]),))


def test_scalar_draws_interleave_with_numpy_calls():
    def f(n):
        np.random.seed(n)
        out = np.empty((n, 3))
        for i in range(n):
            out[i, 0] = np.random.randn()  # Leaves a spare Gaussian for NumPy, or takes NumPy's.
            out[i, 1:] = np.random.normal(size=2) + np.random.randint(10) + np.random.beta(1, 2)
            np.random.shuffle(out[i])
        return out

    expected = f(7), np.random.randn()
    assert_same(expected, (burnish.njit(f)(7), np.random.randn()))


def test_another_generator_needs_no_compilation():
    f = burnish.njit(lambda rng: (rng.random(), rng))
    for seed in range(3):
        rng = np.random.default_rng(seed)
        assert f(rng) == (np.random.default_rng(seed).random(), rng)
    assert len(f.signatures) == 1 and not burnish.explain(f, rng).trace.declines


SHARED = np.random.default_rng(0)
shared_normal = SHARED.normal


def test_global_generator_is_live(monkeypatch):
    f = burnish.njit(lambda: SHARED.random())
    f()
    monkeypatch.setitem(globals(), "SHARED", np.random.default_rng(5))
    assert f() == np.random.default_rng(5).random()
    before = state(shared_normal.__self__)
    burnish.njit(lambda: shared_normal())()
    assert state(shared_normal.__self__) != before


def test_generators_made_inside():
    def f(seed, rng=None):
        first = np.random.default_rng(seed) if rng is None else rng
        total = 0.0
        for i in range(seed):
            other = np.random.Generator(np.random.PCG64DXSM(i))
            total += first.random() + other.normal() + other.random(2)[1]
            first = other if i % 3 == 0 else first
        return total, first

    check(f, (9,), (5, np.random.default_rng(1)), (-1,))


def test_a_generator_made_inside_is_freed(monkeypatch):
    made = []
    hold = randomness.handles.hold
    monkeypatch.setattr(randomness.handles, "hold", lambda value: made.append(held := hold(value)) or held)
    burnish.njit(lambda n: sum(np.random.default_rng(i).random() for i in range(n)))(5)
    references = [weakref.ref(array) for _, array in made]
    made.clear()
    gc.collect()
    assert len(references) == 5 and not any(each() is not None for each in references)


def test_a_draw_waits_for_a_thread_that_holds_the_lock():
    f, rng, taken = burnish.njit(lambda rng: rng.random()), np.random.default_rng(0), threading.Event()
    f(np.random.default_rng(0))

    def hold():
        with rng.bit_generator.lock:
            taken.set()
            time.sleep(0.05)
            rng.bit_generator.advance(1)

    thread = threading.Thread(target=hold)
    thread.start()
    taken.wait()
    assert f(rng) == np.random.default_rng(0).random(2)[1]
    thread.join()


def test_numpy_draws_where_its_functions_are_hidden(monkeypatch):
    def f(rng, p):
        return rng.normal(), rng.integers(9), rng.choice(2, p=p), rng.normal(size=3), rng.permutation(4)

    monkeypatch.setattr(addresses, "random_function", lambda name: 0)
    check(f, (np.random.default_rng(1), np.array([0.25, 0.75])))


@pytest.mark.parametrize(("kind", "own"), [(np.random.Generator, MODERN), (np.random.RandomState, LEGACY)])
def test_draws_of_a_few_numbers(load, kind, own):
    calls = f"{BOTH} {own}".split()[1::4]
    calls = [call[:-1] + ("(2, k))" if call.endswith("()") else ", size=(2, k))") for call in calls]
    calls = [call.replace("randn((2, k))", "randn(2, k)") for call in calls]
    arms = "".join(f"    if which == {at}: return rng.{call} * 1.0\n" for at, call in enumerate(calls))
    f, a = load(f"def f(rng, which, x, n, a, k):\n    k = int(k[0])\n{arms}").f, np.arange(5.0)
    compiled = burnish.jit(f, strict=True, disable=["hoist-checks"])
    theirs, ours = kind(np.random.PCG64(3)), kind(np.random.PCG64(3))
    for which, call in enumerate(calls):
        for x, n, k in [(2.5, 7, 3), (0.4, 2**40, 128), (1.0, 9, 129), (2.5, 7, 0), (-1.0, -5, 0), (np.nan, 0, 1)]:
            given = which, x, n, a, np.array([k])
            assert_same(outcome(f, theirs, *given), outcome(compiled, ours, *given), where=call)
        assert state(ours) == state(theirs), call
        given = which, 2.5, 7, a, np.array([3])
        assert host_calls(compiled, ours, *given) == 0, call
        f(theirs, *given)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.PCG64DXSM])
def test_long_draws_reach_every_layer_of_the_ziggurats(bits):
    def f(rng, n):
        return rng.normal(1, 2, n), rng.integers(9, size=3), rng.exponential(3, (2, n)), rng.random()

    check(f, (np.random.Generator(bits(5)), 100_000), (np.random.Generator(bits(5)), -1))


def test_nearly_all_of_a_ziggurat_is_settled_in_place():
    limits = pcg._ziggurat("standard_normal", 0, 9, 52)[1]
    assert sum(limits) / 2**52 / len(limits) > 0.98


@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_shuffles_and_weighted_choices(kind):
    def f(a, p, n):
        rng = kind(np.random.PCG64(n + 1))
        rng.shuffle(a)
        return rng.permutation(n), rng.permutation(a), rng.choice(a, p=p), rng.choice(len(a), 20, p=p), rng.random()

    weights = [(0.2, 0, 0.5, 0.3), (0.5, 0.5, 0.5, -0.5), (0.3, 0.3, 0.3, 0.3), (0.5, 0.5), (0.5, 0.5, 0, 1e-8)]
    check(f, *((np.arange(8.0)[::2], np.array(p), n) for p in weights for n in (-1, 6)))


def test_the_spare_gaussian_of_the_random_module():
    def f(rng, count):
        return [rng.gauss(1, 2.5) + rng.normalvariate(0.5, 3) for _ in range(count)]

    compiled, theirs, ours = burnish.njit(f), random.Random(1), random.Random(1)
    for count, spare in (3, None), (700, 0.25), (1, 7), (2, None):
        theirs.gauss_next = ours.gauss_next = spare
        assert (f(theirs, count), theirs.getstate()) == (compiled(ours, count), ours.getstate())
    assert host_calls(compiled, ours, 2) == 0


def test_a_parallel_loop_draws_in_order():
    def f(rng, out):
        for i in burnish.prange(len(out)):
            out[i] = rng.random()

    check(f, (np.random.default_rng(1), np.empty(300_000)))


def test_the_random_module():
    def f(seed, a):
        random.seed(seed)
        own, out = random.Random(seed + 1), np.empty((400, 8))
        for i in range(400):
            out[i, :4] = random.random(), random.uniform(-1, 2.5), random.randint(-3, i), random.gauss(0.0, 2)
            out[i, 4:] = own.randrange(9, 2**40, 3), own.getrandbits(i % 50), own.expovariate(2), own.choice(a)
        random.shuffle(a)
        return out, random.sample(range(50), 3), own.choices(a, (1, 2) * 4 + (9,), k=4), random.randrange(seed)

    for seed in (5, 0):
        expected = outcome(f, seed, a := np.arange(9)), a, random.getstate()
        assert_same(expected, (outcome(burnish.njit(f), seed, a := np.arange(9)), a, random.getstate()))
    refused(lambda: random.getrandbits(128), match="64 bits")


def test_clocks():
    f = burnish.njit(lambda: (time.perf_counter(), time.time(), time.monotonic_ns()))
    before, found, after = f.py_func(), f(), f.py_func()
    assert all(a <= b <= c and type(a) is type(b) for a, b, c in zip(before, found, after))
