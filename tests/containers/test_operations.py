"""Long random runs of operations, which one compiled function carries out from a list of codes."""

import heapq
from collections import deque

import numpy as np
import pytest
from differential import check


def runs(operations, keys, steps=600):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        codes = rng.choice(operations, steps, p=rng.dirichlet(np.ones(operations))).tolist()
        yield codes, [keys(rng, 5 * 3 ** (seed % 6)) for _ in codes]


def ints(rng, spread):
    return int(rng.integers(-spread, spread)) << int(rng.choice([0, 0, 3, 50]))


def pairs(rng, spread):
    return ints(rng, spread), int(rng.integers(spread)) / 8


def on_sets(codes, keys):
    a, b, seen = set(), set(), []
    for step, (code, key) in enumerate(zip(codes, keys)):
        if code < 4:
            a.add(key)
        elif code == 4:
            a.discard(keys[step // 2])
        elif code == 5 and a:
            seen.append([a.pop()])
        elif code == 6:
            a, b = b, a
        elif code == 7:
            a |= b
        elif code == 8:
            a -= b
        elif code == 9:
            seen.append(list(a & b))
        elif code == 10:
            b = a - b
        elif code == 11:
            b = a ^ b
        else:
            seen.append(list(a))
    return seen, list(a), list(b)


@pytest.mark.parametrize("keys", [ints, pairs])
def test_sets_keep_the_order_of_cpython(keys):
    check(on_sets, *runs(13, keys))


def test_a_set_from_outside_keeps_its_table():
    def churn(items, keys):
        for key in keys:
            items.remove(key) if key in items else items.add(key)
        return items.pop(), items.copy()

    compiled = check(churn, ({1, 2}, [3]))
    ours, theirs = set(range(0, 400, 7)), set(range(0, 400, 7))
    for _, keys in runs(1, ints, 50):
        got, want = compiled(ours, keys), churn(theirs, keys)
        assert (got[0], list(got[1]), list(ours)) == (want[0], list(want[1]), list(theirs))


def on_dict(codes, keys):
    counts, seen = {}, []
    for step, (code, key) in enumerate(zip(codes, keys)):
        if code < 3:
            counts[key] = counts.get(key, 0) + step
        elif code == 3:
            seen.append(counts.pop(keys[step // 2], -1))
        elif code == 4 and counts:
            seen.append(counts.popitem()[1])
        elif code == 5:
            seen.append(counts.setdefault(key, 7))
        elif code == 6 and step % 50 == 0:
            counts.clear()
        elif code == 7:
            counts = counts.copy()
        elif key in counts:
            del counts[key]
    return counts, seen, list(reversed(counts.items()))


@pytest.mark.parametrize("keys", [ints, pairs])
def test_dicts(keys):
    check(on_dict, *runs(9, keys))


def on_list(codes, keys):
    items, seen = [0], []
    for code, key in zip(codes, keys):
        low, high, step = key % 23 - 11, key % 17 - 4, key % 7 - 3 or 1
        if code < 2:
            items.append(key)
        elif code == 2:
            items.insert(low, key)
        elif code == 3 and len(items) > 11:
            seen.append([items.pop(low), items.pop()])
        elif code == 4:
            del items[low:high:step]
        elif code == 5:
            items[low:high] = items[:3] * 2
        elif code == 6:
            seen.append(items[low:high:step])
        elif code == 7:
            items.sort(key=lambda item: item % 5, reverse=key % 2)
        elif code == 8:
            heapq.heappush(items, key)
        elif code == 9 and items:
            seen.append([heapq.heappop(items)])
        else:
            items.reverse()
    return items, seen


def test_lists():
    check(on_list, *runs(11, ints))


def on_deque(codes, keys, limit):
    queue, seen = deque(maxlen=limit), []
    for code, key in zip(codes, keys):
        if code < 2:
            queue.append(key)
        elif code == 2:
            queue.appendleft(key)
        elif code == 3:
            queue.rotate(key)
        elif queue:
            seen.append(queue.popleft() if code == 4 else queue.pop() if code == 5 else queue[key % len(queue)])
    return queue, seen


@pytest.mark.parametrize("limit", [None, 5])
def test_deques(limit):
    check(on_deque, *[(*run, limit) for run in runs(7, ints)])


def test_hashes():
    reals = [0.0, -0.0, 0.1, -1.0, 5e-324, 1e308, np.inf, -np.inf, 2.0**61, np.float32(0.1), -1, -(2**63), 2**61 - 1]
    others = [True, np.uint64(2**64 - 1), np.int8(-1), 1.5 - 2j, (1, (2.5, None), "a"), ()]
    check(lambda value: hash(value), *[(each,) for each in reals + others])
    check(lambda items: (hash(tuple(items)), hash(frozenset(items))), (list(range(-3, 90)),), ([],))
