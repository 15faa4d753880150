"""Iterators that are resumed, shared or zipped."""

# ruff: noqa: B007, C417, RUF007

import itertools
import math

import numpy as np
from cases import case_of


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


@case_of(np.arange(3), np.arange(1))
def zip_to_the_longest(a):
    return list(itertools.zip_longest(a, range(2), fillvalue=0))


@case_of((np.array([3.0, 1.0, 2.0]),), (np.zeros(0),))
def first_then_rest(a):
    it = iter(a)
    best = next(it)
    for v in it:
        best = v if v < best else best
    return best


@case_of((np.array([3, 8, 5, 10]), 4), (np.array([1]), 4))
def next_with_default(a, t):
    return next((i for i, v in enumerate(a) if v > t), -1), next((v for v in a if v > t), None)


@case_of(grid(5), grid(0))
def pairs_from_one_iterator(a):
    it = iter(a)
    return sum(x * y for x, y in zip(it, it))


def fib():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


@case_of(10, 0, 1)
def infinite_generator(n):
    g = fib()
    next(g)
    s = 0
    for _ in range(n):
        s += next(g)
    return s, next(g), sum(itertools.islice(fib(), n))


@case_of(grid(4), grid(0))
def zip_two_generators(a):
    s = 0.0
    for x, y, z in zip(a, fib(), (v * 2 for v in a if v > 1)):
        s += x * y + z
    return s


@case_of(np.array([1, 2, 0, 4, 0, 6]), np.array([1]))
def resume_after_break(a):
    g = (v + 1 for v in a)
    s = t = 0
    for v in g:
        if v == 1:
            break
        s += v
    for v in g:
        t += v
    return s, t


@case_of(grid(3), grid(0))
def stop_iteration_loop(a):
    it = iter(a)
    s = 0
    while True:
        try:
            s += next(it)
        except StopIteration:
            break
    return s


@case_of(grid(4), grid(1))
def itertools_mix(a):
    s = 0.0
    for i, j in itertools.product(range(len(a)), repeat=2):
        s += a[i] * j
    for x, y in itertools.combinations(a, 2):
        s += x - y
    for x, y in itertools.pairwise(itertools.chain(a, (1, 2))):
        s += x * y
    for k, v in zip(itertools.count(1), itertools.accumulate(a)):
        s += k * v
    for p in itertools.permutations(range(3)):
        s += p[0] * 2 + p[2]
    return s + sum(itertools.repeat(2, len(a)))


@case_of(np.array([1.0, 0.0, 2.0]), np.array([1.0]))
def generator_in_try(a):
    s = 0.0
    try:
        for v in (1 / float(x) for x in a):
            s += v
    except ZeroDivisionError:
        s = -s
    return s


def safe_inverses(a):
    for v in a:
        try:
            yield 1 / int(v)
        except ZeroDivisionError:
            yield 0.0


@case_of(np.array([1, 0, 4]))
def yield_in_try(a):
    return sum(safe_inverses(a))


@case_of(grid(4), grid(0))
def walrus_in_genexpr(a):
    last = -1
    hit = any((last := v) > 2 for v in a)
    return hit, last


def gen_state(n):
    total = 0
    for i in range(n):
        if i % 2:
            continue
        total += i
        yield i, total
    else:
        yield -1, total


@case_of(5, 0)
def generator_peek(n):
    g = gen_state(n)
    head = next(g)
    return head, sum(t for _, t in g), next(g, "end")


@case_of([3, 1, 2], [])
def list_iterator(xs):
    it = iter(xs)
    first = next(it, None)
    xs.append(9)
    return first, list(it), list(it)


@case_of(grid(4))
def enumerate_shared(a):
    e = enumerate(a)
    for i, v in e:
        if i == 1:
            break
    return next(e), [v for _, v in e]


@case_of(grid(5))
def skip_inside_loop(a):
    it = iter(range(len(a)))
    s = 0
    for i in it:
        s += a[i]
        if i % 2:
            next(it, None)
    return s


@case_of(grid(3))
def map_is_lazy(a):
    m = map(lambda v: v * 2, a)
    z = zip(m, range(2))
    a[:] = 5
    return list(z), list(m)


@case_of(grid(3))
def genexpr_in_loop_exhausts(a):
    g = (v for v in a)
    s = 0
    for _ in range(3):
        for v in g:
            s += v
    return s


@case_of(grid(3))
def in_consumes(a):
    g = (v for v in a)
    return 2.0 in g, 1.0 in g


def mean_var(xs):
    n = sum(1 for _ in xs)
    return n, sum(xs)


@case_of(grid(3))
def helper_uses_iterator_twice(a):
    return mean_var(a), mean_var(v for v in a), mean_var(iter(a))


@case_of(3, 2)
def unpack_generator(n):
    a, b, c = (i * i for i in range(n))
    return a + b + c


def outer_gen(a):
    for row in a:
        yield from (v for v in row if v % 2)
    return 5


@case_of(grid(2, 3))
def generator_pipeline(a):
    return sum(map(lambda v: v * v, filter(None, outer_gen(a)))), next(outer_gen(a))


def take(n, it):
    for _, v in zip(range(n), it):
        yield v


def naturals():
    k = 0
    while True:
        k += 1
        yield k


@case_of(4, 0)
def take_from_infinite(n):
    src = naturals()
    return sum(take(n, src)), next(src)


def primes():
    for k in itertools.count(2):
        if all(k % d for d in range(2, math.isqrt(k) + 1)):
            yield k


@case_of(5)
def nth_prime(n):
    return next(itertools.islice(primes(), n, None))


@case_of(5)
def primes_by_next(n):
    g = primes()
    return [next(g) for _ in range(n)]


@case_of(grid(4))
def window_generator(a):
    def windows():
        for i, (x, y) in enumerate(zip(a, a[1:])):
            yield i, y - x

    return max(d * w for (i, d), w in zip(windows(), a))


@case_of(3)
def zip_overconsumes(n):
    it = iter(range(n + 2))
    x = list(zip(it, range(2)))
    y = list(zip(range(1), it))
    return x, y, list(it)


@case_of(4)
def islice_leaves(n):
    it = iter(range(10))
    return (
        list(itertools.islice(it, 1, n, 2)),
        next(it),
        list(itertools.islice(it, 0)),
        list(itertools.islice(it, 2, 2)),
        next(it),
    )


@case_of(3)
def iterator_in_tuple(n):
    t = (iter(range(n)), 1)
    return sum(t[0]), sum(t[0])


@case_of(3)
def generator_sees_rebinding(n):
    k = 1
    g = (i * k for i in range(n))
    a = next(g) + next(g)
    k = 10
    return a, next(g)


def captures(n):
    for k in range(n):
        for v in (k * j for j in range(2)):
            yield v
            k += 10


@case_of(2)
def inner_sees_rebinding(n):
    g = captures(n)
    return [next(g) for _ in range(n + 2)]


@case_of(np.arange(40.0), np.ones(1), np.zeros(2))
def unzip_pairs(a):
    positions, values = zip(*((i, v) for i, v in enumerate(a) if v > 0))
    return a[list(positions)], np.array(values), positions


@case_of(40, 1, 0)
def rows_of_any_number(n):
    rows = [list(range(i, i + 2 + i % 3)) for i in range(n)]
    return list(zip(*rows)), list(itertools.chain(*rows)), list(zip(*np.ones((n, 2))))
