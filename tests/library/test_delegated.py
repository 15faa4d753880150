"""The functions that NumPy runs."""

import numpy as np
import pytest
from differential import check, refused
from library.strategies import FLOATS, NUMBERS, properties
from numpy import fft, linalg

import burnish

test_linear_algebra = properties(
    lambda q, v: (
        linalg.inv(q),
        linalg.solve(q, v),
        linalg.solve(q, q.T),
        linalg.cholesky(q),
        linalg.tensorsolve(q, v),
    ),
    lambda q: (linalg.det(q), linalg.slogdet(q), linalg.eigh(q).eigenvalues, linalg.eigvalsh(q), linalg.cond(q)),
    lambda q, v: (linalg.qr(q), linalg.svd(q, full_matrices=False), linalg.lstsq(q, v), linalg.pinv(q * 1.0)),
    lambda q: (linalg.svdvals(q), linalg.matrix_rank(q), linalg.multi_dot([q, q, q]), linalg.tensorinv(q, 1)),
    lambda q, k: (linalg.norm(q, 2), linalg.norm(q, "fro"), linalg.matrix_power(q, k), linalg.matrix_norm(q, ord=1)),
    lambda a: (linalg.eig(a), linalg.eigvals(a)),
    lambda q: (linalg.eig(np.triu(q)[::-1]), linalg.eigvals(q)),
    lambda q: linalg.inv(q * 0),
    lambda a, r: (linalg.vector_norm(a), linalg.matmul(a, r), linalg.vecdot(a, r), linalg.tensordot(a, r, axes=1)),
    lambda q, v: (linalg.outer(v, v), linalg.matrix_transpose(q), linalg.diagonal(q), linalg.trace(q, offset=1)),
    lambda v, w: linalg.cross(v[:3], w[:3]),
    dtypes="dfDl",
    exact=False,
    special=False,
)

test_transforms = properties(
    lambda a, k: (fft.fft(a), fft.ifft(a, k + 4, axis=0), fft.rfft(a.real), fft.irfft(a, 6), fft.ihfft(a.real)),
    lambda a: (fft.fftn(a), fft.ifftn(a, norm="ortho"), fft.rfftn(a.real), fft.irfftn(a), fft.hfft(a)),
    lambda a: (fft.fft2(a), fft.ifft2(a), fft.rfft2(a.real), fft.irfft2(a)),
    lambda a, k, x: (fft.fftshift(a), fft.ifftshift(a, 0), fft.fftfreq(k, x), fft.rfftfreq(k)),
)

test_sorting = properties(
    lambda a: (np.sort(a), a.argsort(kind="stable"), np.sort(a, axis=None), np.argsort(a, 0), a.sort(axis=0)),
    lambda a, k: (np.partition(a, k), np.argpartition(a, k, axis=0), a.argpartition(k), a.partition(k)),
    lambda a, v: (np.unique(a), np.unique(a, return_counts=True, return_inverse=True), np.isin(a, v)),
    lambda a: (np.unique_all(a), np.unique_counts(a), np.unique_inverse(a), np.unique_values(a), np.unique(a, axis=0)),
    lambda v, w: (np.intersect1d(v, w), np.union1d(v, w), np.setdiff1d(v, w), np.setxor1d(v, w)),
    lambda v, w: (np.lexsort((v, w)), np.sort_complex(v)),
)

test_order_statistics = properties(
    lambda a: (np.median(a), np.median(a, axis=0), np.percentile(a, 30), np.quantile(a, [0.1, 0.5], axis=-1)),
    lambda a: (np.nanmedian(a, -1), np.nanpercentile(a, 30), np.nanquantile(a, 0.5, method="lower")),
    dtypes=FLOATS + "l",
    empty=False,
)

test_long_tail = properties(
    lambda v, w: (np.polyadd(v, w), np.polysub(v, w), np.polymul(v, w), np.polydiv(v, w[:2]), np.vander(v, 3)),
    lambda v, w: (np.polyder(v), np.polyint(v), np.polyfit(v, w, 1), np.roots(v[:4].astype(float))),
    lambda v, w: (np.histogram2d(v, w, 3), np.histogram_bin_edges(v), np.unwrap(v), np.i0(v)),
    lambda v, w: (np.histogram2d(v, w, [np.arange(3), 4]), np.histogramdd(np.c_[v, w, v], 2), np.poly(v[:3] / 2)),
    lambda m, k: (
        np.unpackbits(np.packbits(m)),
        np.geomspace(1, 9, k),
        np.kaiser(k, 2),
        np.bartlett(k),
        np.blackman(k),
    ),
    dtypes=NUMBERS,
    empty=False,
    special=False,
)


def test_eigenvalues_are_real_or_complex_as_the_matrix_has_it():
    turn = np.array([[0.0, -1.0], [1.0, 0.0]])
    check(lambda a: (linalg.eig(a).eigenvalues * 2, abs(linalg.eigvals(a)).max()), (turn,), (abs(turn),), exact=False)


def test_arrays_may_have_to_match_a_list():
    check(lambda a: linalg.solve(a, [1, 2, 3, 4, 5]), (np.eye(5) * 2,), (np.eye(2),))


def test_a_type_that_is_another_for_empty_arrays():
    compiled = check(lambda a: linalg.pinv(a), (np.eye(2, dtype=int),))
    empty = np.eye(0, dtype=int)
    if linalg.pinv(empty).dtype == float:  # As in later versions of NumPy.
        assert compiled(empty).shape == (0, 0)
    else:
        with pytest.raises(burnish.UnsupportedError, match="empty"):
            compiled(empty)


def test_a_call_that_always_raises():
    check(lambda a: linalg.inv(a), (np.ones(3),))


def test_a_call_into_numpy_is_in_the_trace():
    trace = burnish.explain(lambda a: np.sort(a) + 1, np.ones(500)).trace
    assert [decline.opt for decline in trace.declines].count("numpy-call") == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.median(a, keepdims=a[0, 0] > 0),
        lambda a: np.median(a, overwrite_input=True),
        lambda a: fft.fft(a, out=a),
    ],
)
def test_a_result_whose_type_is_unknown_is_refused(function):
    refused(function, np.eye(2))
