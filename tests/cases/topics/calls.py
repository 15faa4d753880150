import math
from math import sqrt as root

import numpy as np
from cases import case

GRAVITY = 9.81
HALF = np.float64(0.5)
OFFSETS = ((-1, 0), (1, 0), (0, -1), (0, 1))
WEIGHTS = np.array([0.25, 0.5, 0.25])


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


def square(x):
    return x * x


def affine(x, scale=2, shift=0.5, *, negate=False):
    y = x * scale + shift
    return -y if negate else y


def bump(a):
    a += 1
    return a[0]


def rebind(a):
    a = a * 2
    a[0] = 0
    return a


def interior(a):
    return a[1:-1]


def checked_log(x):
    if x <= 0:
        raise ValueError("not positive")
    return math.log(x)


def first_above(a, t):
    for i in range(len(a)):
        if a[i] > t:
            return i
    return None


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def merge_sort(a):
    if len(a) <= 1:
        return
    mid = len(a) // 2
    merge_sort(a[:mid])
    merge_sort(a[mid:])
    left = a[:mid].copy()
    i, j = 0, mid
    for k in range(len(a)):
        if i < mid and (j == len(a) or left[i] <= a[j]):
            a[k] = left[i]
            i += 1
        else:
            a[k] = a[j]
            j += 1


def countdown(n):
    return 0 if n == 0 else 1 + countdown(n - 1)


def gaussian(width):
    def kernel(x):
        return np.exp(-0.5 * (x / width) ** 2)

    return kernel


NARROW = gaussian(0.5)
WIDE = gaussian(2.0)


@case(lambda: (3, np.float32(0.1), np.array([16, 3], np.uint8)), lambda: (True, 1j, grid(2, 2)))
def one_helper_many_types(a, b, c):
    return square(a), square(b), square(c)


@case(lambda: (grid(3),), lambda: (grid(3), 2), lambda: (grid(3), 0.5, True))
def own_defaults(a, p=1, normalise=False):
    s = (a**p).sum()
    return s / len(a) if normalise else s, p


@case(
    lambda: (grid(3),), lambda: (grid(3), grid(3)), lambda: (grid(3), None, np.zeros(3)), lambda: (grid(3), 0.0, None)
)
def none_defaults(x, w=None, out=None):
    if out is None:
        out = np.empty_like(x)
    out[:] = x
    if w is not None:
        out *= w
    return out


@case(lambda: (grid(3), 1.5), lambda: (grid(3), 0.0), lambda: (grid(3), 9.0))
def optional_result_used_as_index(a, t):
    i = first_above(a, t)
    return i, not i, a[i]


@case(lambda: (grid(3),), lambda: (np.arange(3),))
def helper_mutates_or_rebinds(a):
    bump(a[1:])
    b = rebind(a)
    interior(a)[:] = -1
    return b, interior(a)


@case(lambda: (grid(2),), lambda: (np.arange(2),))
def keyword_arguments_evaluated_in_call_order(a):
    return affine(shift=bump(a), scale=bump(a), x=bump(a)), 0 < bump(a) < 100


@case(lambda: (np.array([1.0, 2.0, 0.0, 4.0]),), lambda: (np.array([-1.0]),))
def error_inside_helper_raises(a):
    for i in range(len(a)):
        scratch = a * 2.0
        a[i] = checked_log(scratch[i])


@case(lambda: (12,), lambda: (1,), lambda: (-3,))
def self_recursion(n):
    if n < 2:
        return n
    return self_recursion(n - 1) + self_recursion(n - 2)


@case(lambda: (10,), lambda: (7,), lambda: (0,))
def mutual_recursion(n):
    return is_even(n)


@case(lambda: (np.random.default_rng(2).permutation(17),), lambda: (grid(6)[::-1],), lambda: (grid(0),))
def recursion_on_views(a):
    merge_sort(a)


@case(lambda: (-1,), lambda: (2.5,))
def runaway_recursion_raises(n):
    return countdown(n)


@case(lambda: (2.0,), lambda: (grid(2),))
def closure_binds_late(x):
    k = 1.0

    def late(v):
        return k * v

    def early(v, k=k):
        return k * v

    first = late(x)
    k = 10.0
    return first, late(x), early(x)


@case(lambda: (grid(4),), lambda: (grid(0),))
def closure_with_nonlocal_state(a):
    total = 0
    calls = 0

    def add(v):
        nonlocal total, calls
        total += v
        calls += 1

    for v in a:
        add(v)
    return total, calls


@case(lambda: (grid(3), True), lambda: (grid(3), False), lambda: (0.5, True))
def closures_with_same_code(x, narrow):
    kernel = NARROW if narrow else WIDE
    return kernel(x), NARROW(x) - WIDE(x)


@case(lambda: (np.ones((3, 3), np.float32),), lambda: (grid(3, 3),))
def module_constants_keep_their_types(a):
    s = 0.0
    for di, dj in OFFSETS:
        s += a[1 + di, 1 + dj]
    return s * GRAVITY, s * HALF, a @ WEIGHTS, WEIGHTS[1:]


@case(lambda: (grid(3), 4.0), lambda: (grid(3), -4.0))
def shadowed_and_renamed_builtins(a, x):
    sum = a.sum()
    abs = square
    GRAVITY = 1.62
    return abs(x) * sum * GRAVITY, root(x)


@case(lambda: (grid(3), "sum"), lambda: (grid(3), "scale"), lambda: (grid(3), "count"), lambda: (grid(3), "other"))
def option_flag_selects_result_type(a, mode):
    if mode == "sum":
        return a.sum()
    if mode in ("scale", "normalise"):
        return a / a.max()
    if mode == "count":
        return len(a)
    raise NotImplementedError(mode)


@case(lambda: (grid(3), 0), lambda: (grid(3), 1))
def bad_call_in_untaken_branch(a, legacy):
    if legacy:
        return square(a, 2)
    return square(a)
