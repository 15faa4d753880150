import copy

import numpy as np
from cases import case
from numpy.lib.stride_tricks import as_strided


def grid(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def twice(a):
    return a, a


@case(lambda: (grid(3, 4), np.array([1, 0, 3])), lambda: (grid(3, 4), np.array([1, 0, 4])))
def range_as_index(p, y):
    n = p.shape[0]
    d = p.copy()
    d[range(n), y] -= 1
    return p[np.arange(n), y], d


@case(lambda: (np.array(-2.0),), lambda: (np.array(3.0),), lambda: (grid(2) - 1,))
def mask_of_no_axes(a):
    b = a[a < 0]
    a[a < 0] = 7
    return b, a[()], a[...]


@case(lambda: (grid(3), True), lambda: (grid(3), False), lambda: (grid(2, 2), np.True_))
def boolean_as_index(a, t):
    r = a[t]
    a[t] = 9
    return r


@case(
    lambda: (np.zeros(3, np.uint8), 300),
    lambda: (np.zeros(3, np.uint8), -1),
    lambda: (np.zeros(3, np.int8), 2.9),
    lambda: (np.zeros(3, int), np.nan),
    lambda: (np.zeros(3, bool), 0.1),
    lambda: (np.zeros(3), 1j),
    lambda: (np.zeros(3), None),
    lambda: (np.zeros(3), np.complex128(1 + 2j)),
)
def stores_convert_their_value(a, v):
    a[0] = v
    a[1:] = v
    a[[0]] = v


@case(
    lambda: (grid(5), np.int8(-2), np.uint8(200)),
    lambda: (grid(5), 1.0, 3),
    lambda: (grid(5), None, True),
    lambda: (grid(5), -(2**70), 2**70),
    lambda: (grid(5), np.array(1), np.array([3])),
)
def slice_types(a, lo, hi):
    return a[lo:hi]


@case(lambda: (grid(2, 3),), lambda: (grid(2, 3).T,))
def assignment_to_flat(a):
    a.flat = [1, 2]
    return a, len(a.flat), a.flat[-1]


@case(lambda: (grid(3, 3), np.array([2, 1])), lambda: (grid(3, 3), np.array([[0, 1], [2, 2]])))
def tuple_of_array(a, p):
    return a[tuple(p)], a[p], a[tuple(p.T)], a[*p,]


@case(lambda: (grid(5), 3), lambda: (grid(5), 2), lambda: (grid(5), 7))
def squeeze_argwhere(a, t):
    return np.argwhere(a > t).squeeze()


@case(lambda: (grid(3),), lambda: (np.float64(2),), lambda: (2.0,))
def scalar_subscripts(x):
    return x[..., None], x[()]


@case(lambda: (grid(2, 4),), lambda: (grid(4, 2).T,), lambda: (grid(2, 3),), lambda: (grid(2, 8)[:, :4],))
def as_complex_pairs(a):
    z = a.view(np.complex128)
    z *= 1j
    return z, z.view(np.float64)


@case(lambda: (grid(6),), lambda: (grid(6)[::-1],))
def shape_set_on_a_view(a):
    b = a.view()
    b.shape = (2, 3)
    b[1] = 0
    return b, a.shape


@case(lambda: (grid(8), 3), lambda: (grid(16)[::2], 8))
def windows_by_strides(a, w):
    s = a.strides[0]
    v = as_strided(a, shape=(len(a) - w + 1, w), strides=(s, s))
    a[0] = 100
    return v.sum(axis=1), v


@case(lambda: (grid(3),))
def freeze_result(a):
    b = a * 2
    b.flags.writeable = False
    return b, b[1:]


@case(lambda: (grid(7), np.array([2, 5])), lambda: (grid(7), np.array([5, 2, 9])))
def split_by_array(a, cuts):
    s = 0.0
    for p in np.split(a, cuts):
        s = s * 2 + p.sum()
    return s


@case(lambda: (grid(3),))
def sharing_is_asked_for(a):
    b = a + 1
    return (
        np.shares_memory(a, a[1:]),
        np.shares_memory(b[::2], b[1::2]),
        np.may_share_memory(b[::2], b[1::2]),
        np.shares_memory(a, b),
    )


@case(lambda: (grid(3),))
def copy_module(a):
    b, c = (copy.copy(a), copy.deepcopy(a))
    b[0] = c[1] = 9
    return b, c


@case(lambda: (noise(3, 3),), lambda: (np.array([[2.0, 1], [1, 2]]),), lambda: (np.array([[0, -1], [1, 0]]),))
def spectral_radius(a):
    w, v = np.linalg.eig(a)
    o = np.argsort(w.real)
    return np.abs(w).max(), w[o], v[:, o]


@case(
    lambda: (np.array([1, 2], np.uint8), 300),
    lambda: (np.array([1, 2], np.float32), 1e40),
    lambda: (np.array([1, 2], np.int8), -1),
)
def python_ints_in_where_and_select(a, x):
    return np.where(a > 1, a, x), np.select([a > 1], [a], x), np.where(a > 1, 1, 0.5)


@case(lambda: (np.array([1, 2], np.uint8), 300), lambda: (np.array([1, 2], np.uint8), 3))
def python_ints_in_choose(a, x):
    return np.choose([0, 1], [a, x])


@case(lambda: (grid(3, 2),))
def unpack_columns(p):
    x, y = p.T
    x += 1
    first, *_rest = p
    return np.column_stack((y, x)), np.c_[x, y, np.ones(3)], np.r_[0, x], first


@case(lambda: (grid(2, 3),))
def functions_along_axes(a):
    return (
        np.apply_along_axis(lambda r: r[::-1] * r.sum(), 1, a),
        np.apply_along_axis(np.max, 0, a),
        np.apply_over_axes(np.sum, a, (0,)),
    )


@case(lambda: (grid(4), np.array([2, 2])), lambda: (grid(4), [4]))
def shape_from_array(a, s):
    return a.reshape(s), np.zeros(s)


@case(
    lambda: (*twice(np.arange(40)[::-1].copy()),),
    lambda: (np.arange(40), np.arange(40)[::-1].copy()),
    lambda: (*twice(np.arange(40)[::-1].copy()),),
    lambda: (*(lambda b: (b[1:], b[:-1]))(np.arange(41)[::-1] % 40),),
)
def scatter_by_its_own_target(a, i):
    a[i] = i[::-1] // 2
    a[i] = i


@case(
    lambda: (grid(40), np.arange(40)[::-1], grid(40)),
    lambda: (*(lambda b: (b, np.arange(40)[::-1], b))(grid(40)),),
    lambda: (*(lambda b: (b[1:], np.arange(40)[::-1], b[:-1]))(grid(41)),),
)
def scatter_of_its_own_target(a, i, v):
    a[i] = v
    np.add.at(a, i, v)


@case(
    lambda: (np.array([0.0, 1, 2, 3]), 3),
    lambda: (np.array([1, 1, 1]), 2),
    lambda: (np.array([0.1, 0.7], np.float32), 6),
    lambda: (np.array([True, False]), 2),
)
def histograms_of_odd_data(a, n):
    return (
        np.histogram(a, n),
        np.histogram(a, bins=np.arange(n + 1)),
        np.histogram(a, n, density=True),
        np.histogram(a, [0, 1, np.inf]),
    )


@case(lambda: (grid(10), 3), lambda: (grid(10), 12), lambda: (grid(0), 2))
def batches(a, n):
    parts = np.array_split(a, n)
    for p in parts:
        p -= 1
    return [len(p) for p in parts], np.concatenate(parts[::-1]), parts[0]


@case(lambda: (np.array([3, 1, 3, 2, 1]),))
def group_by(k):
    o = np.argsort(k, kind="stable")
    u, s = np.unique(k[o], return_index=True)
    return u, np.split(o, s[1:]), np.add.reduceat(k[o], s)


@case(lambda: (noise(9),), lambda: (-abs(noise(3)),))
def index_by_collected(a):
    keep = [i for i in range(len(a)) if a[i] > 0]
    b = a[keep]
    a[keep] = 0
    return b, np.delete(a, keep), np.take(a, keep)


@case(
    lambda: (1, 2.5),
    lambda: (True, False),
    lambda: (2**63, 1),
    lambda: (1, 1j),
    lambda: (np.float32(1), 2.0),
    lambda: (np.uint8(1), -1),
)
def array_literals(x, y):
    return np.array([x, y]), np.array((x,)), np.array([[x], [y]], ndmin=3), np.asarray(y)
