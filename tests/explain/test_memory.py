"""What a report says of memory, held against the shapes that NumPy makes and the blocks that a call asks for."""

import numpy as np
import pytest
from optimizer.evidence import allocations, explain

from burnish.report import notes
from burnish.report.memory import Footprint

X = np.linspace(0.5, 2, 1000)


def chained(x):
    return np.sqrt(x * 2 + 1)


def scans(x):
    first = np.cumsum(x)
    second = np.cumsum(x[:600] + first[-1])
    third = np.cumsum(x[:300] + second[-1])
    return third[-1]


def steps(u, count):
    for _ in range(count):
        u = u[::-1] + u
    return u[0]


def growing(n):
    total = 0.0
    for i in range(n):
        total += np.cumsum(np.ones(i + 1))[-1]
    return total


def selects(x):
    return np.sort(x[x > 1])[0]


def test_fusion_leaves_no_temporary():
    memory = explain(chained, X).memory
    assert (memory.unfused, memory.planned) == (Footprint(2, 2, 2 * X.nbytes, 0), Footprint(0, 0, 0, 0))
    assert allocations(chained, X) == 1


@pytest.mark.parametrize("disable", [[], ["reuse-buffers"], ["fuse"]])
def test_slots_are_the_blocks_that_a_call_asks_for(disable):
    memory = explain(scans, X, disable=disable).memory
    assert memory.planned.slots == allocations(scans, X, disable=disable)
    assert (memory.planned == memory.unplanned) == ("reuse-buffers" in disable)


def test_bytes_follow_from_the_example():
    report = explain(scans, X)
    named = {notes.array_name(each, report): each for each in report.memory.arrays}
    assert [named[name].shape for name in ("x", "first", "second", "third")] == [(1000,), (1000,), (600,), (300,)]
    temporaries = [each for each in report.memory.arrays if each.is_temporary]
    assert report.memory.unplanned.bytes == sum(np.empty(each.shape).nbytes for each in temporaries)
    assert X.nbytes <= report.memory.planned.bytes < report.memory.unplanned.bytes
    assert explain(scans, X.astype(np.float32)).memory.planned.bytes * 2 == report.memory.planned.bytes


def test_an_array_that_a_loop_carries_counts_each_of_its_blocks():
    assert explain(steps, X, 9).memory.planned.bytes == allocations(steps, X, 9) * X.nbytes == 2 * X.nbytes


def test_an_array_that_grows_in_a_loop_counts_at_its_largest():
    assert {each.shape for each in explain(growing, 700).memory.arrays} == {(700,)}


def test_a_size_that_depends_on_the_data_is_not_guessed():
    report = explain(selects, X)
    assert report.memory.planned.bytes == 0 < report.memory.planned.unsized
    assert "depends on the data" in str(report)
