"""Signals during long calls: an exception from a handler stops the call, and any other handler lets it go on."""

import gc
import math
import os
import random
import signal
import sys
import traceback
import warnings
from contextlib import contextmanager

import numpy as np
import pytest

import burnish
from burnish import prange
from burnish.backends.native import allocation_counts

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends signals")

ENDLESS = 10**13
GENERATOR = np.random.default_rng(0)


def scalar_loop(a, n):
    total = 0.0
    for i in range(n):
        total = total * 0.5 + i
    return total


def integer_sum(a, n):
    total = np.int64(0)
    for i in range(n):
        total ^= np.int64(i) * 3
    return total


def long_steps(a, n):
    total = 0.0
    for i in range(-5, 7 * n, 7):
        total = total * 0.5 + i
    return total


def early_exit(a, n):
    total = 0.0
    for i in range(ENDLESS):
        total = total * 0.5 + i
        if i == n:
            break
    return total


def while_loop(a, n):
    x = 0.0
    while x < n:
        x += 1.0
    return x


def passes(a, n):
    for _ in range(n // 100):
        for i in range(1, len(a)):
            a[i] = a[i - 1] * 0.5 + 1.0
    return a[-1]


def empty_passes(a, n):
    for t in range(n):
        for i in range(t, 0):
            a[i] = 1.0
        a[0] += 1.0
    return a[0]


def time_steps(a, n):
    for _ in range(n // 100):
        a = a[::-1] * 0.5 + 1.0
    return a[0]


def halves(n):
    return 1 if n < 2 else halves(n // 2) + halves(n - n // 2)


def recursion(a, n):
    return halves(n)


def one_statement(a, n):
    side = np.arange(int(math.sqrt(n)) % 2_000_000) * 1e-3
    return np.max(np.abs(side[:, None] - side[None, :] * a[0]))


def long_rows(a, n):
    return np.max(np.sin(np.broadcast_to(a[:2, None], (2, n)) + np.arange(2)[:, None]))


def many_parallel_iterations(a, n):
    most = 0.0
    for i in prange(n):
        most = max(most, math.sqrt(i))
    return most


def few_parallel_iterations(a, n):
    for i in prange(8):
        work = np.zeros(200 + i)
        while work[i] < n // 8 * (i > 3):
            work[i] += 1.0
        a[i] = work[i]
    return a[7]


def undone_on_error(a, n):
    for i in prange(len(a)):
        total = 0.0
        for j in range(n // 100):
            total = total * 0.5 + j
        a[int(a[i] * 0) + i] = total
    return a[5]


def bounded_windows(a, n):
    weights, most = np.ones(3000), 0.0
    for i in prange(n // 3000):
        for j in range(max(i % 50 - 25, 0), min(i + 100, 3000)):
            most = max(most, weights[j] * j)
    return most


def containers(a, n):
    recent = [a.copy()]
    for i in range(n // 10):
        recent = [recent[-1], np.full(2, 1.0 * i)]
    return recent[-1][0]


def calls_numpy(a, n):
    for _ in range(n // 1000):
        a[0] = np.argsort(a)[0]
    return a[0]


def fresh_zeros(a, n):
    total = 0.0
    for i in range(n // 100_000):
        fresh = np.zeros(1_000_000)
        fresh[i % 7] = 1.0
        total += fresh[3]
    return total


def draws(a, n):
    inside = 0
    for _ in range(n // 10):
        inside += GENERATOR.random() < 2.0 + random.random()
    return inside


PROGRAMS = [scalar_loop, integer_sum, long_steps, early_exit, while_loop, passes, empty_passes, time_steps, recursion]
PROGRAMS += [one_statement, long_rows, many_parallel_iterations, few_parallel_iterations, undone_on_error, containers]
PROGRAMS += [calls_numpy, fresh_zeros, draws, bounded_windows]


@contextmanager
def handling(handler, period):
    """The timer counts this process's CPU time, so a busy machine does not fire it early."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, *period)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def interrupted(compiled, *arguments, error=KeyboardInterrupt):
    """The names in the traceback of a call that is stopped in its machine code, and not while that is made."""

    def stop(number, frame):
        if frame.f_code.co_name in ("interrupted", "_miss", "_take_turn"):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise error

    with pytest.raises(error) as caught, handling(stop, [0.01, 0.01]):
        compiled(*arguments)
    return [frame.name for frame in traceback.extract_tb(caught.value.__traceback__)]


@pytest.mark.parametrize("function", PROGRAMS)
def test_an_endless_call_stops_and_leaves_nothing_behind(function):
    compiled, array = burnish.jit(function, strict=True), np.ones(100)
    interrupted(compiled, array, ENDLESS)
    gc.collect(1)
    live, references = allocation_counts().live, sys.getrefcount(array)
    assert interrupted(compiled, array, ENDLESS)[1] in (function.__name__, "halves")
    gc.collect(1)
    assert allocation_counts().live <= live
    assert sys.getrefcount(array) <= references
    size = 300_000  # Enough for several polls and strips.
    assert compiled(np.ones(100), size) == function(np.ones(100), size)


def until_told(a, flag):
    total, rounds = 0.0, 0
    for rounds in range(1, 401):  # noqa: B007
        for i in prange(len(a)):
            a[i] = math.sin(i + flag) + a[i] * 0
        for i in range(len(a)):
            total += i
    return total, rounds


def test_a_handler_that_returns_lets_the_call_go_on_and_may_make_calls_itself():
    compiled, inner, seen = burnish.jit(until_told, strict=True), burnish.jit(time_steps, strict=True), []
    array, other = np.zeros(50_000), np.ones(100_000)
    compiled(array[:10], 0.0), inner(other, 200)
    with handling(lambda *_: seen.append(inner(other, 200)), [0.005, 0.005]):
        while len(seen) < 4:
            assert compiled(array, 0.0) == (400 * 49_999 * 25_000, 400)
    assert set(seen) == {1.75}
    np.testing.assert_allclose(array, np.sin(np.arange(len(array))), atol=1e-15)


def wait_for(flag):
    spins = 0.0
    while not flag[0]:
        spins += 1.0
    return spins


def test_a_loop_sees_what_a_handler_writes():
    compiled, flag = burnish.jit(wait_for, strict=True), np.ones(1)
    compiled(flag)
    flag[0] = 0
    with handling(lambda *_: flag.fill(1), [0.01]):
        assert compiled(flag) > 0


def test_a_child_that_is_forked_by_a_handler_finishes_the_call_or_says_that_it_cannot():
    compiled, array, children = burnish.jit(until_told, strict=True), np.zeros(50_000), []
    expected = compiled(array, 0.0)
    outcome = None
    with warnings.catch_warnings(action="ignore"), handling(lambda *_: children.append(os.fork()), [0.005]):
        try:
            outcome = compiled(array, 0.0)
        except RuntimeError as error:
            outcome = expected if children == [0] and "forked" in str(error) else None
        finally:
            if children == [0]:
                os._exit(int(outcome != expected))
    assert outcome == expected
    assert os.waitpid(children[0], 0)[1] == 0


def appends(items, n):
    total = 0.0
    for i in range(n):
        total = total * 0.5 + i
        if i % 1000 == 0 and len(items) < 5:
            items.append(i)
    return total


def test_a_list_has_what_was_appended_before_the_signal():
    items = [7]
    interrupted(burnish.jit(appends, strict=True), items, ENDLESS, error=TimeoutError)
    assert items == [7, 0, 1000, 2000, 3000]


def cleans_up(a, n):
    steps = 0
    try:
        for _ in range(n):
            steps += 1
            for i in range(2, len(a)):
                a[i] += 1.0
    finally:
        a[0] = steps
        a[1] = 1.0


def cleans_up_after_a_call(a, n):
    try:
        return while_loop(a, n)
    finally:
        a[1] = 1.0


def cleans_up_after_numpy(a, n):
    try:
        for _ in range(n):
            a[2:] = np.fft.fft(a[2:] * 0).real + GENERATOR.random()
    except ValueError:
        a[1] = 2.0
    finally:
        a[1] = 1.0


def cleans_up_twice(a, n):
    try:
        cleans_up(a, n)
    finally:
        a[1] *= a[0] > 0


def interrupted_once(compiled, array):
    """One signal, since a second goes past every clause."""

    def stop(number, frame):
        raise KeyboardInterrupt

    compiled(array.copy(), 2)
    with handling(stop, [0.02]):
        try:
            return compiled(array, 2**31 - 1)  # A larger one would need another variant.
        finally:
            assert signal.getsignal(signal.SIGVTALRM) is stop


@pytest.mark.parametrize("function", [cleans_up, cleans_up_after_a_call, cleans_up_after_numpy, cleans_up_twice])
def test_finally_runs_after_a_signal(function):
    array = np.zeros(100)
    with pytest.raises(KeyboardInterrupt):
        interrupted_once(burnish.jit(function, strict=True), array)
    assert array[1] == 1
    if function is cleans_up:
        assert array[0] > 0 and (array[2:] == array[0]).all()


def test_an_interrupt_can_be_caught():
    def until_stopped(a, n):
        history = []
        try:
            for step in range(n):
                a += 1
                if step < 3:
                    history.append(step)
        except KeyboardInterrupt:
            return history, step

    array = np.zeros(100)
    history, step = interrupted_once(burnish.jit(until_stopped, strict=True), array)
    assert history == [0, 1, 2] and (array == step).all()


def test_a_second_signal_stops_a_loop_that_does_not_look_for_the_first():
    def endless_inner_loop(a, n):
        try:
            for _ in range(n):
                a[0] = scalar_loop(a, n)
        finally:
            a[1] = 1.0

    compiled, before = burnish.jit(endless_inner_loop, strict=True), signal.getsignal(signal.SIGINT)
    interrupted(compiled, np.zeros(2), ENDLESS)
    assert signal.getsignal(signal.SIGINT) is before


def fails_before_an_endless_iteration(a, index):
    result = np.zeros(8)
    for i in prange(8):
        x = 0.0
        for _ in range(len(a)):
            x += a[index[i]]
        while x > 0.0 and i > 0:
            x = x * 0.5 + 1.0
        result[i] = x
    return result


def test_an_error_calls_off_the_later_iterations():
    compiled, index = burnish.jit(fails_before_an_endless_iteration, strict=True), np.array([10**6] + [0] * 7)
    for _ in range(20):
        with pytest.raises(IndexError):
            compiled(np.ones(100_000), index)
