import numpy as np
from cases import case


def grid(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape)


@case(lambda: (grid(4), -4), lambda: (grid(4), -5), lambda: (grid(4), 4), lambda: (grid(0), -1))
def scalar_index_bounds(a, i):
    return a[i]


@case(lambda: (grid(5) ** 2,), lambda: (grid(1),), lambda: (grid(0),))
def stencil_relies_on_negative_wrap(u):
    n = len(u)
    out = np.empty(n)
    for i in range(n):
        out[i] = u[i - 1] - 2 * u[i] + u[(i + 1) % n]
    return out


@case(
    lambda: (grid(4), np.uint8(0)),
    lambda: (grid(4), np.uint64(2)),
    lambda: (grid(4), 2.0),
    lambda: (grid(4), np.array(2)),
)
def index_types(a, i):
    return a[i - 1]


@case(lambda: (grid(5), -100, 100), lambda: (grid(5), 4, 2), lambda: (grid(5), -2, 2**63 - 1), lambda: (grid(0), 1, 3))
def slices_are_clamped(a, lo, hi):
    return a[lo:hi], len(a[lo:hi])


@case(
    lambda: (grid(6), 4, -1, -1),
    lambda: (grid(6), 100, -100, -2),
    lambda: (grid(6), None, None, -4),
    lambda: (grid(6), 0, 5, 0),
)
def slices_with_runtime_step(a, start, stop, step):
    return a[start:stop:step]


@case(lambda: (grid(6), 1), lambda: (grid(6), 0), lambda: (grid(2), 3))
def window_start_goes_negative(a, r):
    out = np.zeros(len(a))
    for i in range(len(a)):
        out[i] = a[i - r : i + r + 1].sum()
    return out


@case(lambda: (grid(2, 3, 4),), lambda: (grid(3),), lambda: (np.array(1.0),))
def ellipsis_and_newaxis(a):
    return a[..., None], a[None, ..., -1], a[..., 0], a[0, ...]


@case(
    lambda: (grid(4), np.array([True, False, False, True])),
    lambda: (grid(2, 3), np.array([False, True])),
    lambda: (grid(4), np.array([1, 0, 0, 1], np.uint8)),
    lambda: (grid(4), np.array([True])),
)
def mask_read(a, m):
    return a[m]


@case(lambda: (grid(2, 3).T, 0.5), lambda: (grid(2, 3)[::-1], 1.5), lambda: (grid(2, 3), 99.0))
def mask_uses_logical_c_order(a, t):
    return a[a > t], np.nonzero(a > t), np.argwhere(a > t)


@case(lambda: (np.array([-2.0, np.nan, 3.0, -0.0]),), lambda: (grid(2, 2) - 2,))
def mask_augmented_assignment(a):
    a[a < 0] *= -1
    a[np.isnan(a)] = a[~np.isnan(a)].max()
    return a


@case(
    lambda: (grid(5), np.array([[-1, 0], [2, 2]])),
    lambda: (grid(3, 2), np.array([2, -3], np.int8)),
    lambda: (grid(5), np.zeros(0, int)),
    lambda: (grid(5), np.array([1.0])),
)
def gather(a, idx):
    return a[idx]


@case(
    lambda: (grid(4), np.array([1, 1, -3, 2]), 10.0), lambda: (grid(4), np.array([0, 0, 0]), np.array([1.0, 2.0, 3.0]))
)
def repeated_indices_do_not_accumulate(a, idx, v):
    b = a.copy()
    a[idx] += v
    np.add.at(b, idx, v)
    return a, b


@case(
    lambda: (grid(3, 4), np.array([0, 2]), np.array([1, -1])),
    lambda: (grid(3, 4), np.array([1]), np.array([0, 1, 2])),
    lambda: (grid(3, 4), np.array([0, 1]), np.array([0, 1, 2])),
)
def paired_versus_outer_indices(a, r, c):
    return a[r, c], a[r[:, None], c], a[np.ix_(r, c)], a[r][:, c]


@case(lambda: (grid(3, 3), np.array([0, 2])), lambda: (grid(3, 3), np.array([False, True, True])))
def chained_store_view_versus_copy(a, sel):
    a[sel][0] = -1.0
    a[1][sel] = -2.0
    a[:, 0][1:] = -3.0
    return a


@case(lambda: (grid(3, 3), (1, 2)), lambda: (grid(3, 3), [1, 2]), lambda: (grid(3, 3), ()))
def tuple_index_versus_list_index(a, key):
    return a[key]


@case(lambda: (grid(3), np.array(5.0)), lambda: (grid(3), np.array([5.0])), lambda: (grid(3), grid(2)))
def array_stored_into_element(a, v):
    a[0] = v
    return a


@case(lambda: (grid(3),), lambda: (grid(3, 2),), lambda: (grid(4),), lambda: (grid(2),))
def unpack_array_checks_length(p):
    x, y, z = p
    return x + y * z
