"""Matrix products and contractions."""

import numpy as np
import pytest
from differential import check
from library.strategies import properties

test_products = properties(
    lambda a, r: (a @ r, np.dot(a, r), a.dot(r), np.inner(a, r), np.vecdot(a, r)),
    lambda a, b: (a @ np.swapaxes(np.atleast_2d(b), -1, -2), np.vdot(a, b), np.vecdot(a, b, axis=0)),
    lambda a, v: np.matmul(a, v),
    lambda q, v, w: np.matmul(q[:, :5], v[:5], out=w),
    lambda a, b, s: (np.dot(a, s).copy(), np.outer(a[:2], b[:2]), np.kron(a[:2], b[..., :2])),
    lambda a, b: (np.tensordot(a, b, a.ndim), np.tensordot(a[:3], b[:3], ([-1], [-1])), np.inner(a[:3], b[:3])),
    lambda a, r: (np.einsum("...i,i", a, r), np.einsum("...i->i...", a), np.einsum(r, [0], r, [1], [1, 0])),
    lambda q: (np.einsum("ii", q), np.einsum("ii->i", q), np.trace(q, 1), q.trace(dtype=complex)),
    lambda q, v: (
        np.einsum("ij,jk,k->i", abs(q[:, :5]), abs(q[:5]), abs(v)),
        np.einsum("ij,kj", q[:, :9], q[:, :9], dtype=complex),
    ),
    dtypes="dfdlD?",
    exact=False,
    special=False,
)

test_special_values = properties(lambda a, r: (a @ r, np.einsum("...i,i", a, r)), dtypes="dlB", exact=False)

if hasattr(np, "matvec"):
    test_stacks_of_vectors = properties(
        lambda a, r: (np.matvec(a, r), np.vecmat(r, a.mT)), dtypes="dlD", ranks=(2, 3), exact=False, special=False
    )


def test_stacks():
    a, b = np.arange(24.0).reshape(2, 4, 3), np.arange(30).reshape(5, 3, 2)
    check(lambda a, b: (np.dot(a, b), np.cross(a, b[0, :, 0]), np.cross(a[0, 0], a[0, 1])), (a, b))
    check(lambda a, b: np.einsum("bij,bjk->bik", a, b), (a, b[:2]), (a, b[:1]), (a, b))


def test_stacks_on_both_sides_of_the_crossover_to_the_kernel():
    shapes = (3, 3), (2000, 3), (3, 40), (90, 9)
    cases = [(np.arange(count * size * size * 1.0).reshape(count, size, size) % 7,) for count, size in shapes]
    check(lambda a: (a @ a, a @ a[0], np.matmul(a[0], a[0], out=np.empty_like(a))), *cases)


def test_einsum_along_an_optimized_path():
    a = np.arange(9.0).reshape(3, 3)
    check(lambda a, b: np.einsum("ij,jk,kl->il", a, b, a, optimize=True) + 1, (a, a), (a, a + 1))


@pytest.mark.parametrize("subscripts", ["bij,bjk->bik", "ijk,ijl->kl", "ijk,lkm->mjil", "ibk,jbk->bji", "ijk,ikl->j"])
def test_large_contractions(subscripts):
    a = np.arange(28.0**3).reshape(28, 28, 28) % 5
    cases = (a, a[::-1]), (a.T, a.astype(np.float32)), (a, a[:1]), (a[:2, :2, :2],) * 2
    check(lambda a, b: np.einsum(subscripts, a, b), *(cases[:2] if "m" in subscripts else cases))


def test_cross_in_the_plane():
    check(lambda a, b: np.cross(a, b), (np.arange(2.0), np.ones(2)), (np.arange(6).reshape(2, 3).T, np.ones(2)))


def test_cross_along_an_axis():
    check(lambda a, b: np.cross(a, b, axis=0), (np.arange(12.0).reshape(3, 4), np.arange(3)[:, None] ** 2))
