"""`thread.split` and the pool."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from native.building import Kernel

from burnish.backends.native import allocation_counts
from burnish.dialects import checks, ints
from burnish.ir import i64

HEAVY = 10**9


def counter(grain=1, nested=False):
    """A function of an array and a work estimate that adds 1 to each item, and checks that none was negative."""
    build = Kernel(np.zeros(1, np.int64), 0)
    (data, _, length, _), work = build.inputs

    def visit(index):
        item = build.load(data, index, i64)
        build(checks.Check, build(ints.Compare, "ge", item, build.int(0)), [index], "ValueError", "at {}")
        build.store(data, index, build(ints.Add, item, build.int(1)))

    def part(begin, end):
        aligned = build(ints.Compare, "eq", build(ints.Mod, begin, build.int(grain)), build.int(0))
        build(checks.Check, build(ints.And, aligned, build(ints.Compare, "lt", begin, end)), [], "AssertionError", "")
        build.new_vector(build.int(4))
        if nested:
            shifted = lambda index: visit(build(ints.Add, begin, index))  # noqa: E731
            build.split(build(ints.Sub, end, begin), work, lambda *bounds: build.loop(*bounds, [], shifted))
        else:
            build.loop(begin, end, [], visit)

    build.split(length, work, part, grain)
    function = build.returns().compile()
    assert build.context.trace.lowering == {"threads"}
    return function


@pytest.mark.parametrize(("grain", "nested"), [(1, False), (8, False), (3, True)])
def test_ranges_cover_everything_once(grain, nested):
    function, live = counter(grain, nested), allocation_counts().live
    for length in [0, 1, 2, 7, 8, 9, 17, 1000, 10_001]:
        array = np.zeros(length, np.int64)
        for work in [0, 20_000, HEAVY, -1, -20_000] * 60:
            function(array, work)
        assert (array == 300).all()
    assert allocation_counts().live <= live


def test_the_lowest_error_is_raised():
    function = counter()
    for first in range(0, 100_000, 997):
        array = np.zeros(100_000, np.int64)
        array[first::501] = -1
        with pytest.raises(ValueError, match=f"^at {first}$"):
            function(array, HEAVY)
        assert (array[:first] == 1).all()


def test_a_split_with_no_work_runs_in_order_however_long_it_is():
    build = Kernel(np.zeros(1, np.int64), 0)
    (data, _, length, _), work = build.inputs

    def follow(index):
        build.store(data, build(ints.Add, index, one), build(ints.Add, build.load(data, index, i64), one))

    one = build.int(1)
    build.split(build(ints.Sub, length, one), work, lambda *bounds: build.loop(*bounds, [], follow))
    array = np.zeros(3_000_000, np.int64)
    build.returns().compile()(array, 0)
    assert (array == np.arange(len(array))).all()


def life_of_a_pool():
    def threads():
        return len(os.listdir("/proc/self/task"))

    function, array, before = counter(), np.zeros(1000, np.int64), threads()
    function(array, 0)
    assert threads() == before
    for pause in [0, 1e-4, 1e-3] * 100:
        function(array, HEAVY)
        time.sleep(pause)
    assert threads() == before + int(os.environ["BURNISH_NUM_THREADS"]) - 1
    used = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - used < 0.05
    child = os.fork()
    function(array, HEAVY)
    assert (array == 302).all()
    assert not child or os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("threads", ["1", "5"])
def test_workers_start_late_sleep_when_idle_and_survive_fork_and_exit(threads):
    environment = {**os.environ, "BURNISH_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", "from native.test_threads import life_of_a_pool; life_of_a_pool()"]
    subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, check=True, timeout=60)
