"""Programs that use lists, dicts, sets and objects, each with the arguments to try it on."""

# ruff: noqa: B006, C416, E711, PIE800, RUF005, RUF007, RUF017

import bisect
import copy
import heapq
import math
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass, field

import numpy as np
import pytest
from differential import check, refused

P = namedtuple("P", "x y")
PROGRAMS = []


def case(*factories):
    def register(function):
        PROGRAMS.append(pytest.param(function, factories, id=function.__name__))
        return function

    return register


def given(*examples):
    return case(*[lambda example=example: copy.deepcopy(example) for example in examples])


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


def draws(count, spread, seed=0):
    return np.random.default_rng(seed).integers(-spread, spread, count)


def twice(x):
    return x, x


@given((grid(3), 4), (grid(3), 0))
def history(x, n):
    out = []
    for _ in range(n):
        x = x * 2
        out.append(x)
    return np.array(out), np.stack(out) if out else None, out


@given((grid(3), 4))
def history_same(x, n):
    out = []
    for _ in range(n):
        x += 1
        out.append(x)
    return out, out[0] is x, np.concatenate(out)


@given((grid(3), 3))
def history_copy(x, n):
    out = []
    for _ in range(n):
        x += 1
        out.append(x.copy())
    out[0][0] = 5
    return np.vstack(out), np.hstack(out), np.column_stack(out), sum(out), np.mean(out, axis=0)


@given((5,))
def small_arrays(n):
    out = []
    for i in range(n):
        t = np.zeros(2)
        t[0] = i
        out.append(t)
        t[1] = 7
    return out


@given((grid(4), 3))
def alias_through(a, n):
    xs = [a for _ in range(n)]
    b = a * 2
    xs[n - 1][0] = 100
    c = a * 3
    xs[0][:] += b
    return b + c, a.sum()


@given(([grid(2) for _ in range(12)], 2.0), ([grid(2), grid(3)], 2.0))
def scale_all(arrays, k):
    for a in arrays:
        a *= k
    return arrays[-1], len(arrays)


@given((draws(200, 20),), (draws(0, 5),))
def counter(a):
    d = {}
    for v in a:
        if v in d:
            d[v] += 1
        else:
            d[v] = 1
    return d, max(d, key=d.get) if d else None, sorted(d.items(), key=lambda kv: (-kv[1], kv[0]))


@given((grid(20) / 7,))
def set_floats(a):
    return list({x for x in a}), list({(int(x), x) for x in a}), hash(a[1]), hash(-float(a[2]))


@given((3,))
def set_literal(n):
    s = {100, 8, 16, 1, 24}
    s.add(n)
    return list(s), [x for x in {32, 8, 0, 40, 1}]


@given((draws(100, 9).tolist(),), ([2.5, 1, True, 1.0],))
def sorting(xs):
    ys = sorted(xs, key=abs, reverse=True)
    xs.sort()
    return ys, bisect.bisect(xs, 1), bisect.bisect_left(xs, 1)


@given((10,))
def fib_memo(n):
    memo = {}

    def fib(k):
        if k < 2:
            return k
        if k not in memo:
            memo[k] = fib(k - 1) + fib(k - 2)
        return memo[k]

    return fib(n), memo


def fft(x):
    n = len(x)
    if n == 1:
        return x.astype(np.complex128)
    e, o = fft(x[::2]), fft(x[1::2])
    t = np.exp(-2j * np.pi * np.arange(n // 2) / n) * o
    return np.concatenate((e + t, e - t))


@given((grid(16),))
def recursive_fft(x):
    return np.round(fft(x), 6)


def perms(xs):
    if not xs:
        return [[]]
    return [[x] + p for i, x in enumerate(xs) for p in perms(xs[:i] + xs[i + 1 :])]


@given(([1, 2, 3, 4],))
def recursive_permutations(xs):
    return perms(xs)


@given(([[1, 2], [2], [], [0]],))
def depth_first(adj):
    seen, order, count = set(), [], 0

    def visit(u):
        nonlocal count
        seen.add(u)
        count += 1
        for v in adj[u]:
            if v not in seen:
                visit(v)
        order.append(u)

    visit(0)
    return order, count


@given((6,))
def queens(n):
    sols = []

    def go(cols):
        if len(cols) == n:
            sols.append(tuple(cols))
            return
        for c in range(n):
            if all(c != d and abs(c - d) != len(cols) - r for r, d in enumerate(cols)):
                go(cols + [c])

    go([])
    return sols


@given(({"alpha": 0.5, "n": 3, "w": grid(3), "mode": "x"}, grid(3)))
def params(p, x):
    for _ in range(p["n"]):
        x = x * p["alpha"] + p["w"]
        p["w"] += 1
    return {"x": x, "mode": p.get("mode"), "missing": p.get("zz", 1), **{"k": len(p)}}


@given(({"t": 0.0, "steps": 0}, 3))
def state_dict(s, n):
    for _ in range(n):
        s["t"] += 0.5
        s["steps"] += 1
    s["done"] = True
    return s


def layer(x, w, b):
    return x @ w + b


@given(([{"w": grid(3, 3), "b": grid(3)}, {"w": grid(3, 2), "b": grid(2)}], grid(2, 3)))
def layers_of_weights(layers, x):
    for weights in layers:
        x = layer(x, **weights)
    return x


@given(([2, 3],), ([4],))
def shape_list(s):
    return np.zeros(s), np.ones((2, 3)).transpose([1, 0][:2])


@given((grid(2, 3, 4), [2, 0, 1]))
def axes_list(a, axes):
    return a.transpose(axes)


@given((grid(5), [0, 2]), (grid(5), []), (grid(5), [True, False, True, False, False]), (grid(5), [9]))
def index_list(a, ix):
    a[ix] = 0
    return a[ix]


@given(([[1, 2], [3, 4.5]],), ([[1], [2, 3]],), ([[], []],), ([],), ([(1, 2), (3, 4)],))
def nested_to_array(xs):
    return np.array(xs)


@given(([1, 2, 300],), ([1.5],))
def to_dtype(xs):
    return np.array(xs, dtype=np.uint8), np.sum(xs), np.sqrt(xs)


@given((grid(2, 3),), (grid(0),))
def tolist(a):
    return a.tolist()


@given(([1, 2, 3, 4],))
def remove_while_iterating(xs):
    for x in xs:
        if x < 3:
            xs.remove(x)
    return xs


@given(({1: 2, 3: 4},))
def dict_changed(d):
    for k in d:
        d[k + 10] = 0


@given(([1, 2], 5))
def error_after_store(xs, i):
    xs.append(3)
    xs[i] = 1
    xs.append(4)


@case(lambda: twice([[1], [2]]), lambda: ([[1], [2]], [[1], [2]]), lambda: (lambda r: ([r, r], [r]))([5]))
def shared_args(a, b):
    a[0].append(1)
    return a is b, b[0], a == b


@given((20,))
def common_subsequence(n):
    dp = [[0] * (n + 1) for _ in range(n + 1)]
    for i in range(1, n + 1):
        for j in range(1, n + 1):
            dp[i][j] = dp[i - 1][j - 1] + 1 if (i * j) % 3 == 0 else max(dp[i - 1][j], dp[i][j - 1])
    return dp[-1]


@given((6,))
def pascal(n):
    row = [1]
    for _ in range(n):
        row = [1] + [a + b for a, b in zip(row, row[1:])] + [1]
    first, *mid, last = row
    return first, mid, last, row.count(1), row.index(6), tuple(row), min(row), row < [1, 7]


@given((grid(4),))
def records(a):
    out = []
    for i, x in enumerate(a):
        out.append(P(i, x) if i % 2 else None)
    return out, [p.y for p in out if p is not None]


@given((grid(4),))
def dicts_in_list(a):
    return [{"i": i, "x": x} for i, x in enumerate(a)]


@given((100,))
def sieve(n):
    ok = [True] * (n + 1)
    ok[0] = ok[1] = False
    for i in range(2, n + 1):
        if ok[i]:
            ok[i * i :: i] = [False] * len(ok[i * i :: i])
    return [i for i, p in enumerate(ok) if p]


@given(([1, 2, 3],))
def printing(xs):
    if len(xs) > 2:
        raise ValueError(f"bad {xs}")


@given(([3, 1], 2))
def list_ops(xs, k):
    xs *= k
    xs += (7, 8)
    xs.extend(range(k))
    xs.insert(-1, 2.5)
    xs.reverse()
    y = xs.pop(1)
    return y, k * xs, xs != [1], 8 in xs, list(reversed(xs)), bool(xs), xs.index(1, 2)


@given(([1],))
def unhashable(xs):
    return {xs: 1}


@given(({1: [1], 2: [2, 3]},))
def dict_of_lists(d):
    e = dict(d)
    e[1].append(5)
    e[3] = []
    f = d | {9: [9]}
    return e, f, d == e, dict(zip(range(3), range(3))), dict.fromkeys([1, 2], 0)


@dataclass
class Sim:
    x: np.ndarray
    t: float = 0
    log: list = field(default_factory=list)

    def step(self, dt):
        self.x = self.x * 2
        self.t += dt
        self.log.append(self.t)

    def __eq__(s, o):
        return (s.x == o.x).all() and s.t == o.t and s.log == o.log


@given((Sim(grid(2)), 3))
def method(sim, n):
    for _ in range(n):
        sim.step(0.5)
    return sim.x, sim.t, sim.log


@given((tuple(range(300)),))
def long_tuple(t):
    return sum(t), t[5], t[::-1], t


@given(([1, 2, 3], [2, 3]))
def frozen(xs, ys):
    d = {frozenset(xs): 1, frozenset(ys): 2}
    return d[frozenset(reversed(xs))], hash(frozenset(xs)), frozenset(xs) - set(ys)


@given((grid(6), 3))
def splitting(a, n):
    return [p.sum() for p in np.array_split(a, n)]


@given((grid(3), 2))
def tuple_of_array(a, n):
    return grid(3, 3)[tuple([n - 1] * 2)], tuple(a), list(a), list(range(n))


@given((draws(50, 5),))
def default_dicts(a):
    d, e = defaultdict(list), defaultdict(lambda: 1.5)
    for i, v in enumerate(a):
        d[v].append(i)
        e[v % 2] += 1
    return d, dict(e), 3 in d, len(d)


@given((draws(50, 5).tolist(),))
def counter_class(a):
    c = Counter(a)
    c[99] += 2
    c.update(a[:3])
    return c.most_common(3), c, c[1000], c.total()


TABLE = {1: 2.0, 2: 3.5}
NAMES = ["a", "b"]
W = [0.5, 0.25, 0.25]


@given((1,), (3,))
def global_table(k):
    return TABLE[k], NAMES[k], np.dot(W, W), len(NAMES)


def with_seen(x, seen=[]):
    return len(seen) + x


@given((1,))
def default_list(x):
    return with_seen(x)


@given((grid(4, 4) > 5,))
def flood(mask):
    n, m = mask.shape
    seen = set()
    sizes = []
    for i in range(n):
        for j in range(m):
            if mask[i, j] and (i, j) not in seen:
                stack = [(i, j)]
                seen.add((i, j))
                size = 0
                while stack:
                    y, x = stack.pop()
                    size += 1
                    for dy, dx in [(0, 1), (1, 0), (0, -1), (-1, 0)]:
                        p = (y + dy, x + dx)
                        if 0 <= p[0] < n and 0 <= p[1] < m and mask[p] and p not in seen:
                            seen.add(p)
                            stack.append(p)
                sizes.append(size)
    return sizes


@given((grid(5),), (grid(0),))
def two_lists(a):
    xs, ys = [], []
    for v in a:
        (xs if v > 2 else ys).append(v)
    return np.array(xs).sum(), np.asarray(ys), np.array([xs, xs]), a[: len(xs)] + xs, np.column_stack((xs, xs))


@given((grid(6), 3))
def swap_frontier(a, n):
    cur = [0]
    for _ in range(n):
        nxt = []
        for u in cur:
            nxt += [2 * u, 2 * u + 1]
        cur = nxt
    return cur


@given((3,))
def zero_rows(n):
    g = [[0.0] * 3 for _ in range(3)]
    for i in range(n):
        for j in range(n):
            g[i][j] += i * j
    return g, np.array(g)


@given(([1.0, 2.0], 2.0))
def scalar_list(xs, k):
    return np.float64(k) + xs, xs == np.array([1.0, 3.0]), math.fsum(xs), max(xs), sum(xs)


@given(([1, 2],))
def list_plus_tuple(xs):
    return xs + (1,)


@given(([1, 2],))
def list_minus(xs):
    return xs - xs


@given(([1, 2], grid(2)))
def iadd_array(xs, a):
    xs += a
    a += xs[:2]
    return xs


@given(({1: 1}, 2))
def missing(d, k):
    return d[k]


@given(({1: 1}, 2), ({1: 1}, 1))
def try_missing(d, k):
    try:
        return d[k]
    except KeyError:
        return -1


@given(([1], 2), ([1], 1))
def try_index(xs, k):
    out = []
    try:
        out.append(1)
        out.append(xs.index(k))
        out.append(xs[k])
    except (ValueError, IndexError):
        out.append(-1)
    return out


@given(({(0, 1): 2.5, (1, 0): 1},))
def sparse(d):
    m = np.zeros((2, 2))
    for (i, j), v in d.items():
        m[i, j] = v
    return m, sum(d.values()), sorted(d), min(d, key=lambda k: d[k]), list(zip(d.keys(), d.values()))


@given((["a", "b", "a"],))
def strings(ws):
    d = {}
    for w in ws:
        d[w] = d.get(w, 0) + 1
    return d


@given((5,))
def mixed_keys(n):
    d = {1: "int"}
    d[1.0] = "float"
    d[True] = "bool"
    d[np.int64(n)] = None
    d[float(n)] = "x"
    return d


@given((4,))
def tree(n):
    t = []
    for i in range(n):
        t = [t, i]
    depth = 0
    while t:
        t = t[0]
        depth += 1
    return depth


@given((grid(3), 5))
def time_series(x, n):
    ts, xs = [0], [x]
    while ts[-1] < n:
        ts.append(ts[-1] + 0.5)
        xs.append(xs[-1] * 0.9 + 1)
    return np.array(ts), np.array(xs)


@given((grid(3, 2), 3))
def views_list(a, n):
    rows = [a[i] for i in range(n)]
    cols = [a[:, j % 2] for j in range(n)]
    for r, k in zip(rows, cols):
        r += k[:2]
    return rows[-1], cols


@given(([3, 1, 2],))
def sort_returns_none(xs):
    return xs.sort(), xs.append(1), xs.extend(x * 2 for x in (1, 2)), xs.clear()


@given(([(2, grid(1)), (1, grid(2))],))
def sort_pairs(ps):
    return sorted(ps), min(ps)


@given(([None, 1],))
def sort_bad(xs):
    xs.sort()


@given((3,))
def closure_list(n):
    fs = [lambda x, i=i: x + i for i in range(3)]
    return [f(n) for f in fs]


@given((3,))
def gen_list(n):
    def g():
        for i in range(n):
            yield i, [i] * i

    return dict(g()), list(map(len, (v for _, v in g()))), sum([v for _, v in g()], [])


@given(([1, 2, 3], [1, 2]))
def star(xs, ys):
    return [*xs, 0, *ys], (*xs,), {*xs, *ys}, max(*ys)


@given(([[1, 2], [3, 4]],))
def transpose(m):
    return [list(r) for r in zip(*m)]


@given(([1, 2],))
def type_tests(xs):
    return isinstance(xs, list), type(xs) is list, not xs, xs is None, xs == None, xs != 3


@given(({1, 2, 3}, [2, 5]))
def set_methods(s, xs):
    t = s.copy()
    t.intersection_update(xs)
    u = s.union(xs, (9,))
    s ^= {1, 7}
    s -= {3}
    return list(t), list(u), list(s), s.issubset(u), s.isdisjoint(xs), s.difference(xs), s > t, s == u


@given((grid(4),))
def heap_tuples(a):
    h = []
    for i, v in enumerate(a):
        heapq.heappush(h, (-v, i, [i]))
    return heapq.heappushpop(h, (0.0, 0, [])), heapq.heapreplace(h, (1.0, 1, [2])), h, list(heapq.merge([1, 3], [2, 4]))


@given((grid(3),))
def dict_arrays(a):
    cache = {}
    for i in range(len(a)):
        cache[i] = a[:i] * 2
    cache[0] = a
    return cache, np.concatenate(list(cache.values()))


@given((draws(20, 5),))
def np_int_index(a):
    xs = list(range(10))
    return (
        [xs[v] for v in a],
        xs[a[0] :],
        np.bincount([abs(v) for v in a]),
        a[[i for i in range(len(a)) if a[i] > 0]],
        np.median(xs),
        np.unique(xs),
    )


@given(([0.5, 1.5],))
def numpy_functions_of_a_list(xs):
    return (
        np.mean(xs),
        np.std(xs),
        np.diff(xs),
        np.outer(xs, xs),
        grid(2, 2) @ xs,
        np.linalg.solve(grid(2, 2), xs),
        np.interp(1.0, xs, xs),
        np.polyval(xs, 2.0),
    )


@given((grid(4), 9), (grid(4), 2))
def no_indices(a, least):
    chosen = [i for i in range(len(a)) if a[i] > least]
    return np.delete(a, chosen), a.take(chosen), np.bincount(chosen), np.sum(chosen)


@given(("the quick brown fox jumps over the lazy dög" * 3,))
def letter_counts(text):
    counts = {"e": 100}
    for letter in text:
        counts[letter] = counts.get(letter, 0) + 1
    return counts, list(set(text))


@pytest.mark.parametrize(("function", "factories"), PROGRAMS)
def test_program(function, factories):
    check(function, *factories, exact=function.__name__ not in ("recursive_fft", "numpy_functions_of_a_list"))


def test_tuples_that_nest_without_end_are_refused():
    def doubling(a):
        x = 0
        for value in a:
            x = (x, x) if value > 0 else x
        return x

    def chain(a):
        links = [None]
        for value in a:
            links.append((value, links[-1]))
        return len(links)

    refused(doubling, grid(3), match="nest")
    refused(chain, grid(3), match="nest")
