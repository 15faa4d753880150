"""The library's versions for targets with no NumPy, against NumPy. They are compiled natively, which is quickest."""

from dataclasses import replace

import numpy as np
import pytest
from differential import check, refused

import burnish
from burnish.backends import native
from burnish.library.standalone import orderings

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=3000)
HOLES = np.where(RNG.random(200) < 0.1, np.nan, RNG.integers(1, 9, 200))
REPEATS = RNG.integers(-3, 9, 300)
VECTORS = [NORMAL, HOLES, np.sort(NORMAL), np.sort(NORMAL)[::-1].copy(), np.ones(500), NORMAL[:1], NORMAL[:0]]
CUBE = RNG.normal(size=(3, 20, 5)).astype(np.float32)


@pytest.fixture(autouse=True)
def without_numpy(monkeypatch):
    target = replace(native.target(), numpy=False, resumes=False)
    monkeypatch.setattr(native, "target", lambda: target)


def each(*arrays):
    return [(array,) for array in arrays]


def test_sort():
    check(lambda a: np.sort(a), *each(*VECTORS, REPEATS > 2))
    check(lambda a: (np.sort(a, 1), np.sort(a, None)), *each(CUBE.T))
    check(lambda a: np.sort(a, kind="stable"), *each(np.array([0.0, -0.0, 1, np.nan, -0.0, 0.0] * 9)))
    check(lambda a: np.sort(a), *each(HOLES + 1j * np.nan_to_num(HOLES[::-1])))


def test_the_heapsort_that_bounds_the_worst_case():
    def middle(a):
        orderings._heap_sort(a, np.int64(2), np.int64(len(a) - 1))

    a = NORMAL[:100].copy()
    burnish.jit(middle, strict=True)(a)
    assert a.tolist() == [*NORMAL[:2], *sorted(NORMAL[2:99]), NORMAL[99]]


def test_orders():
    check(lambda a: a.argsort(kind="stable"), *each(*VECTORS))
    check(lambda a: np.argsort(a, 0), *each(CUBE))
    check(lambda a, b: np.lexsort((a, b)), (NORMAL[:300], REPEATS), (NORMAL[:3], REPEATS))
    check(lambda a, v: np.searchsorted(a, v, "right", np.argsort(a)), (HOLES, HOLES[:20] + 1))


def test_partition():
    def around(a, k):
        parted = np.partition(a, k)
        return parted[k], np.sort(parted[:k]), a[np.argpartition(a, k)[k]]

    check(around, (NORMAL, 0), (NORMAL, 1234), (NORMAL, -1), (HOLES, 199), (HOLES, 77), (HOLES, 200))


def test_unique_and_sets():
    check(lambda a: np.unique(a, True, True, True), *each(HOLES, NORMAL[:0], REPEATS.reshape(3, -1)))
    if np.__version__ != "2.0.0":  # It alone gives the inverse another shape.
        check(
            lambda a: np.unique(a, return_inverse=True, return_counts=True, axis=0), *each(REPEATS.reshape(-1, 2) // 4)
        )
    check(lambda a: np.unique_counts(a), *each(HOLES))
    check(lambda a, b: (np.isin(a, b), np.setdiff1d(a, b)), (REPEATS, HOLES[:4]), (REPEATS, HOLES[:0]))
    check(lambda a, b: (np.intersect1d(a, b, return_indices=True), np.setxor1d(a, b)), (REPEATS, REPEATS[:5] * 3))


def test_order_statistics():
    check(lambda a: (np.median(a), np.nanmedian(a)), *each(*VECTORS, NORMAL[:31], REPEATS))
    rounds_alike = np.lib.NumpyVersion(np.__version__) >= "2.4.0"  # Earlier ones find the place in float32.
    check(
        lambda a: (np.median(a, (0, 2), keepdims=True), np.percentile(a, 33.3, axis=1)), *each(CUBE), exact=rounds_alike
    )
    check(
        lambda a, q: np.quantile(a, q),
        *[(a, np.array([0, 0.77, 0.5, 1])) for a in (NORMAL, HOLES)],
        (NORMAL, np.ones(1) * 2),
    )
    check(lambda a: (np.nanpercentile(a, 25), np.percentile(a[5:], [5, 50], method="nearest")), *each(HOLES, NORMAL))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_products(dtype):
    def whole(*shape):
        numbers = RNG.integers(-4, 5, (2, *shape))
        return (numbers[0] + 1j * numbers[1] if dtype == "c16" else numbers[0]).astype(dtype)

    sizes = [(103, 300, 37), (1, 1, 2), (7, 0, 5), (0, 3, 3), (49, 257, 64)]
    check(lambda a, b: a @ b, *[(whole(m, k), whole(k, n)) for m, k, n in sizes], exact=False)
    if dtype == "f8":
        check(lambda a, v: np.linalg.multi_dot([v, a, v]), (whole(5, 5), whole(5)))
        check(lambda a, b: a.mT @ b, (whole(2, 1, 40, 30), whole(3, 40, 50)), exact=False)


def test_linear_systems():
    square, stack = RNG.normal(size=(9, 9)) + 5 * np.eye(9)[::-1], CUBE[:, :5] + 4 * np.eye(5, dtype=np.float32)
    singular = np.ones((3, 3))
    check(
        lambda a, b: np.linalg.solve(a, b), (square, NORMAL[:9]), (singular, NORMAL[:3]), (square, NORMAL), exact=False
    )
    check(lambda a: (np.linalg.inv(a), np.linalg.slogdet(a)), *each(stack, square + 1j * square.T), exact=False)
    check(lambda a: np.linalg.det(a), *each(square, singular, square[:2].copy()), exact=False)
    check(lambda a: np.linalg.cholesky(a), *each(square @ square.T, -singular, stack @ stack.mT), exact=False)


def test_the_rest_is_refused_at_its_line():
    refused(lambda a: np.fft.fft(a), NORMAL, match=r"test_standalone.py:\d+:\d+: error: `numpy.fft.fft` needs NumPy")
