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


@pytest.mark.parametrize("kind", [int, float, np.float32, np.int8, bool])
def test_a_list_of_numbers_gets_back_only_what_has_changed(kind):
    def edit(items, cut, added):
        for at in range(0, len(items), 7):
            items[at] = items[-1 - at]
        del items[len(items) - cut :]
        items.extend(items[:added])

    items = [kind(at % 100) for at in range(300)]
    compiled = check(edit, (items, 0, 0), (items, 170, 0), (items, 3, 200), (items, 300, 0))
    before = items.copy()
    compiled(items, 0, 1)
    assert all(new is old for at, (new, old) in enumerate(zip(items, before)) if at % 7)


def test_an_unlike_item_late_in_a_list_of_numbers_is_noticed():
    check(lambda items: items[::50], ([1.5] * 101,), ([1.5] * 100 + [2],), ([3] * 101,), ([3] * 100 + [True],))
    wide = burnish.jit(lambda items: items[::50], strict=True)
    wide([3] * 101)
    with pytest.raises(burnish.UnsupportedError, match="64 bits"):
        wide([3] * 100 + [2**70])
