"""Loads and stores through every kind of index, and views."""

import numpy as np
from differential import check
from library.samples import NUMBERS, REALS, each, sweep


def stored(a, key, value):
    a[key] = value


@each(
    lambda a, k: a[k],
    lambda a, k1, k2: (a[k1:k2], a[k1:], a[:k2:2], a[::-1], a[k2:k1:-1], a[..., None, k1:]),
    lambda a, k1, k2: a[k1::k2],
    lambda a, k1, k2: a[k1, ..., k2],
    lambda a, m: (a[m], a[a != 0], np.nonzero(m), np.flatnonzero(a), np.argwhere(m), np.count_nonzero(a, axis=0)),
    lambda a, i: (a[i], a[i, ...], a[i[:, None]], a[None, i]),
    lambda a, i: a[i + 1],
    lambda a, i: (a.T[..., i], np.take(a, i, axis=0), a.take(i)),
    lambda a, k: (a.flat[k], a.flat[::2], np.take(a, k)),
    lambda a, r: (a[..., r != 0], a[[0, -1]]),
)
def test_loads(function):
    sweep(function, rounds=3)


@each(
    lambda a, i: (a[i, 0], a[i, :1], a[i, i * 0], a[0, i * 0], a[np.ix_(i, [0])]),
    lambda a, i: (a[i, ..., 0], a[i, None, -1]),
    lambda a, k: (a.diagonal(k), a.swapaxes(0, -1), np.moveaxis(a, 0, -1), np.diagonal(a, k, -1, 0), a.mT),
    lambda a: (np.fliplr(a), np.flipud(a), np.rot90(a), np.rot90(a, 2), np.rot90(a, -1)),
    lambda a: np.take_along_axis(a, np.argsort(a.real, axis=1, kind="stable"), axis=1),
)
def test_loads_from_matrices(function):
    sweep(function, ranks=(2, 3))


@each(
    lambda a, k, s: stored(a, k, s),
    lambda a, k, x: stored(a, slice(k, None), x),
    lambda a, k: stored(a, ..., k),
    lambda a: stored(a, slice(1, None), a[:-1]),
    lambda a: stored(a, slice(None, None, -1), a),
    lambda a, r: stored(a, ..., r),
    lambda a, v: stored(a, ..., v),
    lambda a, m, s: stored(a, m, s),
    lambda a, b, m: stored(a, m, b[m]),
    lambda a, m, v: stored(a, m, v),
    lambda a, i: stored(a, i, 3),
    lambda a, b, i: stored(a, i, b[i][::-1]),
    lambda a, i: stored(a, i + 1, 3),
    lambda a, k: stored(a.flat, k, 7),
    lambda a, s: a.fill(s),
    lambda a, r: np.copyto(a, r),
    lambda a, m, k: np.copyto(a, k, where=m),
)
def test_stores(function):
    sweep(function, REALS, special=False, rounds=3)


@each(
    lambda a: (a.T, a.ravel(), a.flatten(), a.reshape(-1), a.copy(), np.copy(a), np.array(a), np.asarray(a)),
    lambda a, k: a.reshape(k, -1),
    lambda a: (a.reshape(1, *a.shape), np.expand_dims(a, (0, -1)), np.squeeze(a), np.flip(a), np.atleast_3d(a)),
    lambda a: (np.ascontiguousarray(a), np.asfortranarray(a), np.broadcast_to(a, (2, *a.shape)), a.view()),
    lambda a: (a.shape, a.ndim, a.size, a.nbytes, a.dtype, a.flags.c_contiguous, a.flags.f_contiguous),
    lambda a: (a.ravel("F"), a.flatten("F"), a.reshape(-1, order="F"), np.asarray(a, order="F")),
    lambda a: (a.astype(np.complex64), a.astype(bool), a.astype(a.dtype, copy=False), np.array(a, ndmin=2)),
)
def test_views_and_copies(function):
    sweep(function, ranks=(0, 1, 2, 3), rounds=4)


@each(
    lambda a, k: np.lib.stride_tricks.sliding_window_view(a, k, axis=-1),
    lambda a: np.lib.stride_tricks.sliding_window_view(a, (2,) * a.ndim),
    lambda a: (np.split(a, 2), np.split(a, [1, 3], axis=-1)),
    lambda a, r: (np.array_split(a, 3), np.hsplit(r, 1)),
    lambda a: (a.astype(float).view(np.int64) >> 52, a.astype(np.int32).view(np.uint32), np.float32(1).view(np.int32)),
)
def test_windows_and_parts(function):
    sweep(function, NUMBERS)


def visit(a):
    total = 0
    for index in np.ndindex(a.shape):
        total = total * 3 % 1000 + a[index]
    for index, item in np.ndenumerate(a):
        total = total * 3 % 1000 + item + index[0]
    for item in a.flat:
        total = total * 3 % 1000 + item
    return total, a.strides


def test_visiting_every_item():
    check(visit, (np.arange(24).reshape(2, 3, 4).T,), (np.arange(5)[::-2],))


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
