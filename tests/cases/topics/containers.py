import heapq
import math
from collections import namedtuple

import numpy as np
from cases import case

NAN = float("nan")
Particle = namedtuple("Particle", "position velocity mass", defaults=(1.0,))


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


def twice(x):
    return x, x


@case(lambda: (np.array([1, 5, 2, 7, 3], np.int32),), lambda: (np.array([1, 2, 3], np.int32),), lambda: (grid(0),))
def appended_list_to_array(a):
    peaks = []
    for i in range(1, len(a) - 1):
        if a[i - 1] < a[i] > a[i + 1]:
            peaks.append(a[i])
    return np.array(peaks)


@case(lambda: ([1, 2], [3]), lambda: twice([1, 2]), lambda: ([], []))
def list_extend_versus_concatenate(a, b):
    alias = a
    a += b
    a = a + b
    a.append(0)
    return alias, a, b * 2


@case(lambda: ([3, 1, 4, 1], -1), lambda: ([3, 1, 4, 1], -9), lambda: ([3, 1, 4, 1], np.int64(2)), lambda: ([3], 1))
def list_indexing_and_slice_copy(xs, i):
    tail = xs[i:]
    tail.insert(i, 99)
    xs[i] = 0
    del xs[0]
    return tail, xs[::-1]


@case(lambda: ([[1, 2], [3], [3], [0]], 0), lambda: ([[0]], 0), lambda: ([[1], [5]], 0))
def breadth_first_list_grows_while_iterated(adjacent, start):
    order = [start]
    seen = {start}
    for node in order:
        for other in adjacent[node]:
            if other not in seen:
                seen.add(other)
                order.append(other)
    return order


@case(lambda: (2, 3), lambda: (1, 1), lambda: (0, 2))
def repeated_rows_are_shared(n, m):
    shared = [[0] * m] * n
    separate = [[0] * m for _ in range(n)]
    shared[0][0] = 1
    separate[0][0] = 1
    return shared, separate


@case(lambda: (4,), lambda: (0,))
def comprehension_has_own_scope(n):
    i = -1
    pairs = [(i, j) for i in range(n) for j in range(i) if (i + j) % 2]
    return pairs, i


@case(lambda: (grid(3),), lambda: (np.array([200, 100], np.uint8),), lambda: (grid(0),), lambda: ([0.5, 0.25],))
def generator_sum_starts_from_int_zero(xs):
    return sum(v * v for v in xs), sum(v > 1 for v in xs), math.prod(v for v in xs)


@case(lambda: ([1.0, 0.0],), lambda: ([4.0, 0.0],), lambda: ([],))
def any_all_stop_early(xs):
    return any(1 / v > 0.5 for v in xs), all(v > 0 and math.log(v) >= 0 for v in xs)


@case(lambda: (grid(3),), lambda: (grid(1),))
def generator_is_lazy_and_single_use(a):
    squares = (v * v for v in a)
    a[0] = 10.0
    return sum(squares), sum(squares)


@case(
    lambda: (np.array([30, 1, 30, -7, 1, 30]),), lambda: (np.array([0.0, -0.0, NAN, NAN]),), lambda: (np.zeros(0, int),)
)
def dict_counts_in_insertion_order(a):
    counts = {}
    for v in a:
        counts[v] = counts.get(v, 0) + 1
    return list(counts), list(counts.values())


@case(lambda: ({1: 2.0, 5: 3.0}, 1), lambda: ({1: 2.0, 5: 3.0}, 5.0), lambda: ({1: 2.0}, 2), lambda: ({}, 0))
def dict_argument_pop_and_reinsert(d, key):
    d[0] = -1.0
    d[key] = d.pop(key) * 2
    return list(d.items())


@case(lambda: (np.array([[0.5, -0.5], [0.7, -0.1], [3.0, 1.0]]), 1.0), lambda: (grid(0, 2), 1.0))
def cell_lists_with_tuple_keys(points, size):
    cells = {}
    for i, (x, y) in enumerate(points):
        cells.setdefault((int(x // size), int(y // size)), []).append(i)
    return cells, {k: len(v) for k, v in cells.items() if len(v) > 1}


@case(lambda: ([1, 2, 2, 9], [2, 3]), lambda: ([], [1]), lambda: ([1.0, 2.5], [1, 2]))
def set_algebra(xs, ys):
    a, b = set(xs), set(ys)
    return sorted(a | b), len(a & b), a - b, a <= b, 2 in a


@case(lambda: (np.array([8, 1, 16, 0, 9, 100]),), lambda: (np.array([3, 2, 1]),))
def set_iteration_order_reaches_result(labels):
    return [k for k in set(labels.tolist())]  # noqa: C416


@case(
    lambda: (Particle(grid(3), grid(3)), 0.5),
    lambda: (Particle(1.0, 2.0, 3), 0.5),
    lambda: (Particle(*twice(grid(2))), 1.0),
)
def namedtuple_fields_alias(p, dt):
    x, v, _ = p
    x += dt * v
    return p._replace(mass=p.mass * 2), p[-1], x


@case(lambda: (Particle(grid(2), grid(2)),), lambda: (Particle(1.0, 2.0),))
def namedtuple_augmented_field_raises(p):
    p.position += p.velocity


@case(lambda: ((1, 2.5, 3), 1), lambda: ((1, 2.5, 3), -1), lambda: ((1, 2), 2), lambda: ((), 0))
def tuple_runtime_index_and_ordering(t, i):
    return t[i], t[:i] + (0,), t < (1, 2.5, 4), 3.0 in t  # noqa: RUF005


@case(
    lambda: ([1, 2], 2),
    lambda: (np.array([1, 2]), 2),
    lambda: ([1, 2], np.array([3, 4], np.int8)),
    lambda: ([1.0], 2.0),
)
def list_times_versus_array_times(xs, k):
    return xs * k


@case(lambda: (np.array([[0, 4, 1], [4, 0, 2], [1, 2, 0]]),), lambda: (np.zeros((2, 2)),))
def dijkstra_with_heap(w):
    dist = [math.inf] * len(w)
    dist[0] = 0
    heap = [(0, 0)]
    while heap:
        d, i = heapq.heappop(heap)
        for j in range(len(w)):
            if w[i, j] > 0 and d + w[i, j] < dist[j]:
                dist[j] = d + w[i, j]
                heapq.heappush(heap, (dist[j], j))
    return np.array(dist)
