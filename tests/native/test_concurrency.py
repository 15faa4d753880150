"""Calls beside other Python threads, and processes that fork or exit meanwhile."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import burnish
from burnish.backends.native import allocation_counts

TABLE = np.ones(1)


def until_flagged(flags, rounds):
    flags[0], total = 1, 0.0
    while True:
        for i in range(rounds):
            total = total * 0.5 + i
        if flags[1]:
            return TABLE.sum() if total > 0 else 0.0


def with_draws(flags, generator):
    flags[0], total = 1, 1.0
    while not flags[1]:
        total += generator.random()
    return total


@contextmanager
def running(function, *arguments):
    """The body runs while a compiled call does. That can only be if the call lets go of the GIL."""
    flags, compiled = np.zeros(3, np.int64), burnish.jit(function, strict=True)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(compiled, flags, *arguments)
        while not flags[0] and not future.done():
            time.sleep(0.001)
        try:
            assert not future.done()
            yield future
        finally:
            flags[1] = 1


@pytest.mark.parametrize("view", [False, True])
def test_an_array_in_use_is_neither_freed_nor_resized(monkeypatch, view):
    monkeypatch.setitem(globals(), "TABLE", None)
    owner = np.ones(100_000)
    globals()["TABLE"] = owner[:] if view else owner
    with running(until_flagged, 1000) as future:
        with pytest.raises(ValueError, match="cannot resize"):
            owner.resize(10, refcheck=False)
        reference, globals()["TABLE"] = weakref.ref(owner), None
        del owner
        assert reference() is not None
    assert future.result() == 100_000
    gc.collect()
    assert reference() is None


def test_an_array_can_be_resized_after_a_long_call():
    flags = np.array([0, 1, 0])
    burnish.jit(until_flagged, strict=True)(flags, 10**6)
    flags.resize(4, refcheck=False)
    assert flags.tolist() == [1, 1, 0, 0]


def test_a_call_that_draws_takes_turns():
    with running(with_draws, np.random.default_rng(0)) as future:
        pass
    assert future.result() > 0


def draw_many(generator, count):
    drawn = np.empty(count)
    for i in range(count):
        drawn[i] = generator.random()
    return drawn


def test_threads_that_share_a_generator_share_its_stream():
    generator, compiled, count = np.random.default_rng(3), burnish.jit(draw_many, strict=True), 400_000
    with switching_often(), ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(compiled, generator, count), pool.submit(compiled, generator, count)]
        jobs += [pool.submit(generator.random, count // 20) for _ in range(20)]
    drawn = np.concatenate([job.result() for job in jobs])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(np.random.default_rng(3).random(3 * count)))


@contextmanager
def switching_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def slowly_append(items, rounds):
    total = 0.0
    for i in range(rounds):
        total = total * 0.5 + i
    items.append(int(total > 0))


def test_no_thread_undoes_anothers_change_to_a_list():
    items, compiled = [1], burnish.jit(slowly_append, strict=True)
    with switching_often(), ThreadPoolExecutor(4) as pool:
        for _ in range(30):
            pool.submit(compiled, items, 300_000)
            pool.submit(items.append, 1)
    assert items == [1] * 61


def mixed(arrays, n):
    kept = []
    for array in arrays:
        fresh = np.sin(array) * 0.0 + np.arange(len(array))
        for i in range(n):
            fresh[i % 7] += 1.0
        kept.append(np.sort(fresh)[1:])
        kept.append(fresh)
    return kept


def scaled_sum(scale):
    return lambda a: (a * scale).sum()


def test_many_threads_call_and_compile_at_once():
    compiled, arrays = burnish.jit(mixed, strict=True), [np.ones(30_000), np.ones(20_000)] * 10
    expected, references = mixed(arrays, 7 * 5000), sys.getrefcount(arrays[0])
    gc.collect()
    live = allocation_counts().live

    def work(number):
        assert burnish.jit(scaled_sum(number), strict=True)(np.ones(50_000, "fd"[number % 2])) == 50_000 * number
        for _ in range(3):
            for at, (got, want) in enumerate(zip(compiled(arrays, 7 * 5000), expected, strict=True)):
                np.testing.assert_array_equal(got, want, f"array {at} in thread {number}", strict=True)

    with switching_often(), ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    gc.collect()
    assert (allocation_counts().live, sys.getrefcount(arrays[0])) == (live, references)


def prints_and_overflows(tag, start):
    print(tag)
    return start**3


def test_threads_that_start_again_print_once_and_leave_the_stream_as_it_was(capsys):
    compiled, stream = burnish.jit(prints_and_overflows), sys.stdout
    with warnings.catch_warnings(action="ignore"), switching_often(), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(compiled, [7] * 400, [2**40] * 400)) == {2**120}
    assert sys.stdout is stream
    assert sorted(capsys.readouterr().out) == sorted("7\n" * 400)


def depth(n, a):
    row = np.zeros(120)
    row[n % 120] = 1.0
    return 0.0 if n == 0 else depth(n - 1, a) + row[a]


def test_recursion_stops_before_a_small_stack_ends():
    compiled, before = burnish.jit(depth, strict=True), threading.stack_size()
    assert compiled(900, 3) == depth(900, 3)
    threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(RecursionError):
            assert pool.submit(compiled, 10, 3).result() == 1
            pool.submit(compiled, 900, 3).result()
    finally:
        threading.stack_size(before)


@burnish.jit(strict=True)
def relax(a, steps):
    for _ in range(steps):
        a = np.sqrt(a[::-1] * a)
    return a.sum()


def relaxed(size):
    return relax(np.ones(size), 3)


def forks_and_exits():
    """While other threads are in parallel loops, in scalar ones and in the compiler."""
    warnings.simplefilter("error")
    assert relaxed(200_000) == 200_000
    _fork_and_call()  # From CPython 3.12 on, this would warn if the workers were still there.
    warnings.simplefilter("ignore", DeprecationWarning)

    def compile_for_ever():
        for number in range(10**6):
            burnish.jit(scaled_sum(number))(np.ones((1,) * (1 + number % 20)))

    jobs = (relax, np.ones(200_000), 10**9), (burnish.jit(until_flagged), np.zeros(3, int), 1000), (compile_for_ever,)
    for function, *arguments in jobs:
        threading.Thread(target=function, args=arguments, daemon=True).start()
    for _ in range(3):
        time.sleep(0.05)
        _fork_and_call()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(relaxed, [100_000]) == 100_000


def _fork_and_call():
    if hasattr(os, "fork"):
        if (child := os.fork()) == 0:
            os._exit(int(relaxed(300_000) != 300_000 or burnish.jit(lambda x: x + 1, strict=True)(1) != 2))
        assert os.waitpid(child, 0)[1] == 0


def test_fork_spawn_and_exit_during_calls():
    command = [sys.executable, "-c", "from native.test_concurrency import forks_and_exits; forks_and_exits()"]
    environment = {**os.environ, "BURNISH_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, timeout=300)
    assert (done.returncode, done.stderr.decode()) == (0, "")
