"""Loads and stores through every kind of index, and views."""

import numpy as np
import pytest
from differential import check, refused
from library.strategies import FLOATS, NUMBERS, SIGNED, properties
from numpy.lib.stride_tricks import as_strided, sliding_window_view


def stored(a, key, value):
    a[key] = value


test_loads = properties(
    lambda a, k: (a[k], a[k > 0], a[k, True]),
    lambda a, k1, k2: (a[k1:k2], a[k1:], a[:k2:2], a[::-1], a[k2:k1:-1], a[..., None, k1:], a[k1::k2]),
    lambda a, k1, k2: (a[k1 : k2 if k2 else None], a[np.index_exp[k1:]], a[k1, ..., k2]),
    lambda a, m: (a[m], a[a != 0], np.nonzero(m), np.flatnonzero(a), np.argwhere(m), np.count_nonzero(a, axis=0)),
    lambda a, i: (a[i], a[i, ...], a[i[:, None]], a[None, i], a[range(len(a))]),
    lambda a, i: a[i + 1],
    lambda a, i: (
        a.T[..., i],
        np.take(a, i, axis=0),
        a.take(i),
        a.take(3 * i, -1, mode="wrap"),
        a.take(i, mode="clip"),
    ),
    lambda a, i, k: (a.flat[k], a.flat[::2], np.take(a, k), a.flat[i], a.item(k), a.flat.copy()),
    lambda a, r: (a[..., r != 0], a[[0, -1]], np.compress(r, a, -1), a.compress(r), np.extract(a, a), a.nonzero()),
    lambda a, b, m: (np.where(m, a, b), np.where(m), np.choose(m, (a, b)), (m * 3).choose([a, 1, b], mode="wrap")),
    lambda a, i, k: (np.unravel_index(k, a.shape), np.unravel_index(abs(i), a.shape, "F")),
    lambda a, m: (np.ravel_multi_index(np.nonzero(m), a.shape), np.ravel_multi_index(np.nonzero(m), a.shape, "wrap")),
)

test_loads_from_matrices = properties(
    lambda a, i: (a[i, 0], a[i, :1], a[i, i * 0], a[0, i * 0], a[np.ix_(i, [0])]),
    lambda a, i: (a[i, ..., 0], a[i, None, -1]),
    lambda a, k: (a.diagonal(k), a.swapaxes(0, -1), np.moveaxis(a, 0, -1), np.diagonal(a, k, -1, 0), a.mT),
    lambda a: (np.swapaxes(a, 1, 0), np.rollaxis(a, -1), np.matrix_transpose(a), np.transpose(a), a.transpose()),
    lambda a, k: (np.fliplr(a), np.flipud(a), np.rot90(a), np.rot90(a, k, (-1, 0))),
    lambda a: np.take_along_axis(a, np.argsort(a.real, axis=1, kind="stable"), axis=1),
    ranks=(2, 3),
)

test_clipping = properties(
    lambda a, b, k: (np.clip(a, 0, b), a.clip(k), a.clip(max=k), np.clip(a, None, k)), dtypes=NUMBERS, exact=False
)

test_stores = properties(
    lambda a, k, s: stored(a, k, s),
    lambda a, k, v: stored(a, k, v),
    lambda a, k, x: stored(a, slice(k, None), x),
    lambda a, k: stored(a, ..., k),
    lambda a: (stored(a, slice(1, None), a[:-1]), stored(a, slice(None, None, -1), a)),
    lambda a, r, v: (stored(a, ..., r), stored(a, ..., v)),
    lambda a, b, m, s: (stored(a, m, s), stored(a, ~m, b[~m])),
    lambda a, m, v: stored(a, m, v),
    lambda a, b, i: (stored(a, i, b[i][::-1]), stored(a, i + 1, 3)),
    lambda a, i, k, v: (stored(a.flat, slice(None, None, 3), v), stored(a.flat, i, 2), stored(a.flat, k, 7)),
    lambda a, s, r: (a.fill(s), np.copyto(a[:1], r)),
    lambda a, m, k: np.copyto(a, k, where=m),
    lambda a, i, r: (np.put(a, i, r), a.put(5 * i, 1, "wrap")),
    lambda a, m, r: (np.putmask(a, m, 1), np.place(a, ~m, r), np.putmask(a, a > 1, r)),
    lambda a, s: np.put_along_axis(a, np.argsort(a, kind="stable")[..., :1], s, -1),
    lambda a, q, r, s: (np.fill_diagonal(q, s), np.fill_diagonal(q[:, :2], r, wrap=True), np.fill_diagonal(a, r)),
    dtypes=FLOATS + SIGNED + "?",  # What a negative float becomes as an unsigned integer is not promised.
    special=False,
)

test_views_and_copies = properties(
    lambda a: (a.T, a.ravel(), a.flatten(), a.reshape(-1), a.copy(), np.copy(a), np.array(a), np.asarray(a)),
    lambda a, k: np.reshape(a, (k, -1)),
    lambda a: (a.reshape(1, *a.shape), np.expand_dims(a, (0, -1)), np.squeeze(a), np.flip(a), a[None].squeeze(0)),
    lambda a, s: (np.atleast_1d(a, s), np.atleast_2d(a), np.atleast_3d(a), s[None], s[()]),
    lambda a: (np.ascontiguousarray(a), np.asfortranarray(a), np.broadcast_to(a, (2, *a.shape)), a.view()),
    lambda a, r: (np.broadcast_arrays(a, r), np.broadcast_shapes(np.shape(a), (1,)), np.broadcast(a, r).size),
    lambda a: (a.shape, a.ndim, a.size, a.nbytes, a.itemsize, a.dtype, np.size(a), np.ndim(a), np.isfortran(a)),
    lambda a: (a.flags.c_contiguous, a.flags["F"], a.flags.writeable, a.flags.forc, a.tolist()),
    lambda a: (a.ravel("F"), a.flatten("F"), a.reshape(-1, order="F"), np.asarray(a, order="F")),
    lambda a: (np.ravel(a, "K").copy(), a.flatten("A"), a.copy("A")),
    lambda a: (a.astype(np.complex64, "F"), np.astype(a, bool), a.astype(a.dtype, copy=False), np.array(a, ndmin=2)),
    lambda a, b: (np.shares_memory(a, b), np.may_share_memory(a, a.T), np.shares_memory(a, a.copy())),
    ranks=(0, 1, 2, 3),
)

test_other_views_of_memory = properties(
    lambda a, k: (sliding_window_view(a, (1,) * a.ndim), sliding_window_view(a, k, axis=-1)),
    lambda v, n: as_strided(v, (max(len(v) - n + 1, 0), n), v.strides * 2),
    lambda a: (a.astype(float).view(np.int64) >> 52, a.astype(np.int32).view(np.uint32), np.float32(1).view(np.int32)),
    lambda a: (a.byteswap(), a.view(np.uint8) + 1, a.view(np.int16), a.view(np.uint64)),
)


def visit_in_memory_order(a, b):
    total = 0
    for x, y in np.nditer((a, b)):
        total = total * 3 % 1000 + int(x > y)
    for x in np.nditer(a, op_flags=["readwrite"]):
        x[...] = total = (total + 1) % 100
    return total


def frozen_copy(a):
    b = a.copy()
    b.setflags(write=False)
    return b


def visit(a):
    total = 0
    for index in np.ndindex(a.shape):
        total = total * 3 % 1000 + a[index]
    for index, item in np.ndenumerate(a):
        total = total * 3 % 1000 + item + index[0]
    for item in a.flat:
        total = total * 3 % 1000 + item
    return total, a.strides, np.zeros(a.shape).strides


test_visiting_every_item = properties(visit, visit_in_memory_order, frozen_copy, dtypes="ld", special=False)


def masked_updates(a, b):
    positive = a > 0
    for _ in range(len(a) // 3):
        b[positive] += 1
        b[a > 0] *= 2
        a[...] = -a
    chosen = b[positive]
    before = chosen[chosen > 9].sum()
    chosen += 5
    return before, chosen[chosen > 9].sum()


def test_a_mask_is_found_again_after_a_write():
    check(masked_updates, (np.arange(-7, 12), np.arange(19)))


def test_a_mask_of_another_length():
    check(lambda a, m: a[m], (np.ones(3), np.zeros(0, bool)), (np.ones(3), np.zeros(2, bool)))


def test_every_reshape_of_strided_views():
    block = np.arange(4 * 6 * 8).reshape(4, 6, 8)
    views = [
        block[..., ::2],
        block[::2, :, 1:5],
        block[:, 1:4],
        block[::-1, ::-1, ::-2],
        block[:, ::2].transpose(1, 0, 2),
    ]
    shapes = [(rows, columns, -1) for rows in (1, 2, 3, 4, 8) for columns in (1, 2, 3, 6)]
    check(lambda a, shape: a.reshape(shape), *((view, shape) for view in views for shape in shapes))


def test_a_store_through_overlapping_windows_is_refused():
    refused(lambda v: stored(as_strided(v, (2, 2), v.strides * 2), ..., 1), np.zeros(3), match="overlap")
    refused(lambda v: as_strided(v, (9,), v.strides).sum(), np.zeros(3), match="outside")
    refused(lambda v: v.flags.owndata, np.zeros(3))


def stored_from_itself(a):
    a.flat[::3] = a
    np.fill_diagonal(a, a[::-1, 0])
    np.place(a, a > 3, a.ravel())
    a.flat = a[::-1]


def flat_of_either(a):
    b = a if a[0, 1] > 0 else a.T
    b.flat[1] = 3
    return b.flat[-2], len(b.flat)


def test_flat_sees_its_own_stores():
    squares = np.arange(16.0).reshape(4, 4) ** 2
    check(stored_from_itself, (squares,), (squares.T,))
    check(flat_of_either, (squares,), (-squares,))


def test_the_order_of_what_is_made_from_odd_strides():
    rows = np.broadcast_to(np.arange(3), (4, 3))
    check(lambda a: (np.zeros_like(a).strides, a.astype(float).strides, a.clip(0.5, 2).strides), (rows,), (rows.T,))
    check(lambda a: (a.reshape(3, 2, -1) + 1).strides, (np.ones((4, 6)).T,))


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has no such keywords")
def test_clipping_by_keyword():
    check(lambda a: (np.clip(a, max=2), np.clip(a, min=1, max=3)), (np.arange(5.0),))
