"""Arrays of more than 2**31 items. Their pages are never touched, apart from a few, so they cost no memory."""

import numpy as np
import pytest

import burnish

LENGTH = 2**32 + 1000
FAR = np.array([2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32, LENGTH - 1, -1 - 2**31, *range(2**32 + 5, 2**32 + 70)])


@pytest.fixture
def huge():
    try:
        items = np.zeros(LENGTH, np.uint8)
    except MemoryError:
        pytest.skip("this system does not lend address space")
    items[FAR] = np.arange(1, len(FAR) + 1)
    return items


def same(function, *arguments):
    np.testing.assert_equal(burnish.jit(function, strict=True)(*arguments), function(*arguments))


def test_reading(huge):
    def read(a, at):
        total = 0
        for i in at:
            total += int(a[i]) * (int(i) % 1000)
        return total, len(a), a[at], a[2**32 - 50 :] + 1, a[:: 2**27].sum(), a[: 2**32 - 99 : -1].argmax()

    same(read, huge, np.tile(FAR, 2000))


def test_rows_far_apart(huge):
    def columns(grid):
        return grid[:, 0] + grid[:, -1], grid[:, :9].sum(axis=0), grid[-1, -70:].copy()

    same(columns, huge[: 2**32].reshape(64, -1))


def test_writing_on_threads(huge):
    def write(a, at, start):
        a[at] += 1
        for i in range(start, len(a)):
            a[i] += i % 7

    start = 2**32 - 3_000_000
    expected = huge[start:].copy()
    expected[np.unique(FAR[start <= FAR]) - start] += 1
    expected += (np.arange(start, LENGTH) % 7).astype(np.uint8)
    burnish.jit(write, strict=True)(huge, FAR, start)
    np.testing.assert_array_equal(huge[start:], expected)
    assert huge[2**31] == 3
    assert not huge[:1000].any()


def test_an_index_past_the_end(huge):
    with pytest.raises(IndexError, match=f"is out of bounds for axis 0 with size {LENGTH}"):
        burnish.jit(lambda a, at: a[at], strict=True)(huge, FAR + 1)


def test_counting_and_finding_past_32_bits():
    """The system maps every untouched page to one page of zeros, which stays in the cache."""
    flags = np.zeros(2**31 + 200, np.bool_)
    flags[-5] = True
    found = burnish.jit(lambda a: (a.argmax(), np.count_nonzero(~a)), strict=True)(flags)
    assert found == (len(flags) - 5, len(flags) - 1)
