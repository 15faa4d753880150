"""Products that are compiled, and the functions that NumPy runs."""

import contextlib

import numpy as np
import pytest
from differential import check, refused
from library.samples import ALL, each, sweep

import burnish


@each(
    lambda a, r: (a @ r, np.dot(a, r), np.inner(a, r), np.vecdot(a, r)),
    lambda a, b: (a @ np.swapaxes(np.atleast_2d(b), -1, -2), np.vdot(a, b)),
    lambda a, v: a @ v,
    lambda a, b, s: (np.dot(a, s).copy(), np.outer(a[:2], b[:2]), np.kron(a[:2], b[..., :2])),
    lambda a, b: (np.tensordot(a, b, a.ndim), np.tensordot(a[:3], b[:3], ([-1], [-1])), np.inner(a[:3], b[:3])),
    lambda a, r: (np.einsum("...i,i", a, r), np.einsum("...i->i...", a), np.einsum("i,j->ji", r, r)),
    lambda q, v: (
        np.einsum("ii", q),
        np.einsum("ii->i", q),
        np.einsum("ij,jk,k->i", q[:, :5], q[:5], v),
        np.einsum("ij,kj", q[:, :9], q[:, :9]),
    ),
)
def test_products(function):
    sweep(function, "dfdlD?", exact=False, special=False, rounds=3)


def test_stacks():
    a, b = np.arange(24.0).reshape(2, 4, 3), np.arange(30).reshape(5, 3, 2)
    check(lambda a, b: (np.dot(a, b), np.cross(a, b[0, :, 0]), np.cross(a[0, 0], a[0, 1])), (a, b))
    check(lambda a, b: np.einsum("bij,bjk->bik", a, b), (a, b[:2]), (a, b[:1]), (a, b))


@each(
    lambda q, v: (np.linalg.inv(q), np.linalg.solve(q, v), np.linalg.solve(q, q.T), np.linalg.cholesky(q)),
    lambda q: (np.linalg.det(q), np.linalg.slogdet(q), np.linalg.eigh(q).eigenvalues, np.linalg.eigvalsh(q)),
    lambda q, v: (np.linalg.qr(q), np.linalg.svd(q, compute_uv=False), np.linalg.lstsq(q, v), np.linalg.pinv(q)),
    lambda q: (np.linalg.norm(q, 2), np.linalg.norm(q, "fro"), np.linalg.matrix_power(q, 2)),
    lambda q: np.linalg.inv(q * 0),
    lambda a, k: (
        np.fft.fft(a),
        np.fft.ifft(a, k + 4, axis=0),
        np.fft.rfft(a.real),
        np.fft.fftshift(a),
        np.fft.fftn(a),
    ),
)
def test_linear_algebra_and_transforms(function):
    sweep(function, "dfDl", exact=False, special=False, empty=False)


def sorted_in_place(a):
    a.sort(axis=0)


@each(
    lambda a: (np.sort(a), a.argsort(kind="stable"), np.sort(a, axis=None), np.sort(a, 0)),
    lambda a, k: (np.partition(a, k), np.argpartition(a, k, axis=0)),
    lambda a, v: (np.unique(a), np.unique(a, return_counts=True, return_inverse=True), np.isin(a, v)),
    sorted_in_place,
)
def test_sorting(function):
    sweep(function, ALL, special=False)


def draws(g, k, x):
    return g.random(k), g.normal(x, 2, (2, k)), g.integers(0, 10, size=k), g.random(), g.permutation(5), g.integers(9)


def seeded(k):
    np.random.seed(k)
    a = np.arange(9)
    np.random.shuffle(a)
    return np.random.rand(2, k), np.random.randint(5), np.random.normal(size=k), np.random.choice(a, 2), a


def test_random_streams():
    check(seeded, (3,))
    sweep(draws, special=False)


def test_foreign_ufuncs():
    special = pytest.importorskip("scipy.special")
    sweep(lambda a, x: (special.erf(a) + 1, special.gammaln(x), special.xlogy(a, 2)), "dfl", (0, 1, 2))


def test_a_call_into_numpy_is_in_the_trace():
    trace = burnish.explain(lambda a: np.sort(a) + 1, np.ones(3)).trace
    assert [decline.opt for decline in trace.declines].count("numpy-call") == 1


@each(
    lambda a: np.sort(a, axis=int(a[0, 0])),
    lambda a: np.median(a, overwrite_input=True),
    lambda a: np.fft.fft(a, out=a),
)
def test_a_result_whose_type_is_unknown_is_refused(function):
    refused(function, np.eye(2))


def draw_then_overflow(g, n):
    x = g.random()
    return x, n * n * n


@pytest.mark.filterwarnings("ignore")
def test_an_overflow_does_not_draw_again():
    generator = np.random.default_rng(0)
    with contextlib.suppress(burnish.UnsupportedError):
        burnish.jit(draw_then_overflow)(generator, 2**40)
    assert generator.random() == np.random.default_rng(0).random(2)[1]
