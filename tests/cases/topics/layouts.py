import numpy as np
from cases import case


def grid(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape)


def fortran(*shape):
    return np.asfortranarray(grid(*shape))


def frozen(a):
    a.flags.writeable = False
    return a


def windows(n, width):
    return np.lib.stride_tricks.sliding_window_view(grid(n), width)


@case(
    lambda: (fortran(3, 4),),
    lambda: (grid(6, 8)[::2, ::-2],),
    lambda: (grid(2, 3, 4)[:, 1, :].T,),
    lambda: (windows(6, 3),),
)
def double_loop_any_strides(a):
    s = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            s += a[i, j] * (10 * i + j)
    return s


@case(lambda: (grid(2, 3),), lambda: (fortran(2, 3),), lambda: (grid(4, 6)[::2, ::2].T,))
def result_order_decides_ravel_aliasing(a):
    b = a + 1.0
    b.ravel()[0] = -1.0
    return b


@case(lambda: (grid(2, 3),), lambda: (fortran(2, 3),), lambda: (grid(2, 3, 4).transpose(2, 0, 1),))
def copy_orders_differ(a):
    return a.copy().strides, np.copy(a).strides, np.zeros_like(a).strides, a.astype(np.float32).strides


@case(lambda: (grid(2, 4),), lambda: (fortran(2, 4),), lambda: (grid(2, 8)[:, ::2],), lambda: (grid(2, 8)[:, :4],))
def reshape_is_view_or_copy(a):
    flat = a.reshape(-1)
    flat[1] = -1.0
    return flat


@case(lambda: (grid(6), 2), lambda: (grid(6), 4), lambda: (grid(0), 3), lambda: (grid(0), 0))
def reshape_inferred_dimension(a, k):
    return a.reshape(-1, k)


@case(lambda: (np.broadcast_to(grid(3), (4, 3)),), lambda: (np.broadcast_to(2.0, (2, 5)),), lambda: (windows(7, 3),))
def zero_stride_and_overlapping_inputs(a):
    b = np.empty_like(a)
    b[...] = a
    b[0, 0] = -1.0
    return b, a.sum(axis=0), a + a[::-1]


@case(lambda: (frozen(grid(3)),), lambda: (np.broadcast_to(1.0, (3,)),), lambda: (frozen(grid(0)),))
def inplace_on_read_only_raises(a):
    a += 1.0


@case(lambda: (frozen(grid(2, 3)), False), lambda: (frozen(grid(2, 3)), True))
def views_inherit_read_only(a, write):
    view = a.T[1:]
    own = view.copy()
    own[0] = 0.0
    if write:
        view[0] = 0.0
    return view, own


@case(lambda: (np.array(2.0),), lambda: (np.array([2.0]),), lambda: (np.float64(2.0),), lambda: (2.0,))
def zero_d_arithmetic_gives_scalar(a):
    return a + 1, np.sin(a), np.asarray(a), np.where(a > 0, a, 0.0), np.ndim(a)


@case(lambda: (np.array(2.0),), lambda: (np.array(True),))
def zero_d_length_raises(a):
    return len(a)


@case(lambda: (grid(0, 3),), lambda: (grid(3, 0),), lambda: (grid(0, 0),))
def empty_shapes_propagate(a):
    return a * 2, a.T @ a, a.sum(axis=0), a[:, None, :] - a[None, :, :]


@case(
    lambda: (grid(3, 1), grid(1, 4)),
    lambda: (grid(1, 1), grid(3, 4)),
    lambda: (grid(3, 1), grid(3)),
    lambda: (grid(2, 1, 3), grid(0, 1)),
)
def runtime_broadcast_then_reduce(a, b):
    return (a + 1.0).sum(), (a + 1.0 + b).sum(), (a - b).shape


@case(
    lambda: (grid(3), grid(4)),
    lambda: (grid(2, 3), grid(2)),
    lambda: (grid(0), grid(2)),
    lambda: (grid(2, 3), grid(3, 2)),
)
def shape_mismatch_raises(a, b):
    return (a + b).sum()


@case(lambda: (grid(3), grid(4), np.zeros(2)), lambda: (grid(3), grid(3), np.zeros(2)))
def mismatch_raised_between_stores(a, b, log):
    log[0] = 1.0
    t = a + b
    log[1] = 1.0
    return t[0]


@case(lambda: (grid(3, 1),), lambda: (grid(1, 1),), lambda: (grid(2, 3),), lambda: (grid(1, 0),))
def squeeze_rank_depends_on_shape(a):
    return np.squeeze(a) * 2


@case(
    lambda: (np.array([1 + 2j, 3 - 4j]),), lambda: (np.array([[1j, 2], [3, 4j]], np.complex64).T,), lambda: (grid(2),)
)
def real_and_imag_are_views(z):
    z.real *= 2
    z.imag[0] = 0
    return z.real


@case(
    lambda: (np.array([1.0, -0.0]),),
    lambda: (grid(4)[::2],),
    lambda: (np.ones(4, np.float32),),
    lambda: (np.ones(4, np.float32)[::2],),
)
def reinterpret_bits(a):
    bits = a.view(np.uint64)
    first = a[-1]
    bits[-1] ^= np.uint64(1) << np.uint64(63)
    return first, a[-1], bits


@case(*[lambda k=k: (np.ones((3, 4, 5), order="F"), k) for k in (2, 0, 1)])
def reduction_of_an_empty_temporary(a, k):
    return (a[:k] * 2).sum(0), (a[:k] > 0).any(0), a[:k].sum(0)


@case(lambda: (np.ones((3, 4, 5), order="F"),), lambda: (np.ones((0, 4, 5), order="F"),))
def reduction_of_an_empty_argument(a):
    return a.prod(0)


@case(lambda: (np.ones((2, 4)), 3), lambda: (np.ones((2, 2)), 2))
def shapes_edited_as_lists(a, bits):
    shape = list(a.shape)
    shape.insert(0, shape.pop() + 1)
    shape.reverse()
    del shape[0]
    return np.zeros(shape), a.reshape([2] * bits)
