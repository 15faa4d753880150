"""The heap frees what cannot be reached and nothing else, and leaves no reference behind."""

import gc
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from differential import check

import burnish
from burnish.backends.native.support.core import allocation_counts


def test_what_is_kept_survives_collections():
    def churn(n):
        kept, last = [], [[0]]
        for i in range(n):
            table = {i: [i] * (i % 7 + 20)}
            last = [last[0], table[i]] if i % 3 else [[i]]
            if i % 500 == 0:
                kept.append((table, np.full(3, i)))
        return kept, last

    check(churn, (20_000,))


def merge_sort(items):
    if len(items) < 2:
        return items
    low, high = merge_sort(items[: len(items) // 2]), merge_sort(items[len(items) // 2 :])
    merged = []
    while low and high:
        merged.append(low.pop() if low[-1] > high[-1] else high.pop())
    return low + high + merged[::-1]


def test_callers_keep_their_lists_during_a_recursion():
    check(merge_sort, (np.random.default_rng(0).integers(1000, size=20_000).tolist(),))


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux to read the peak of memory")
def test_garbage_does_not_pile_up():
    @burnish.njit
    def window(n):
        recent = []
        for i in range(n):
            recent = [*recent[-2:], np.full(50_000, i)]
        return recent[0][0]

    def peak():
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) << 10

    window(5)
    before = peak()
    assert window(2_000) == 1_997  # 800 MB in all.
    assert peak() - before < 50 << 20


def test_nothing_leaks_whichever_way_a_call_ends():
    def shuffle(rows, table, marks, arrays, index):
        rows[0].append(0.5)
        rows[0].pop()
        table[index] = (index, None)
        marks.add(index)
        arrays[0] = arrays[1] * 1
        return [row[:] for row in rows], dict(table), arrays[index], {*marks}

    compiled, shared, array = burnish.njit(shuffle), [1.5], np.ones(3)
    arguments = [shared, shared, [2.5]], {0: (0, None)}, set(range(20)), [array] * 12

    def call_each_way():
        compiled(*arguments, 1)
        with pytest.raises(IndexError):
            compiled(*arguments, 99)
        compiled(*arguments, np.int8(1))  # The first variant has copied them all before it turns this down.

    def counts():
        gc.collect()
        return sys.getrefcount(shared), sys.getrefcount(array), allocation_counts().live

    call_each_way()
    call_each_way()  # The first has changed the types in the arguments.
    before = counts()
    tracemalloc.start()
    for _ in range(300):
        call_each_way()
    after, grown = counts(), tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert after == before and grown < 20_000


def test_a_list_that_cannot_exist():
    check(lambda items, times: len(items * times), ([1, 2], 2**62), ([1], 2**55), ([], 2**62), ([1], -1))
