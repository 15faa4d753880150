"""A family of one-line kernels, and the arguments that the names of their parameters ask for."""

import inspect
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.bench.program import Arguments, Kernel

FLOATS = "float64 float32"
INTEGERS = "int64 int32 uint8"
REALS = f"{FLOATS} {INTEGERS}"
NUMBERS = f"{REALS} complex128"
EVERY = f"{NUMBERS} bool"
WIDTHS = "float64 float32 uint8 complex128"  # For what moves items and never looks at them.


class Layout(StrEnum):
    C = "C"
    FORTRAN = "F"
    STRIDED = "strided"


@dataclass(frozen=True)
class Family:
    """A kernel is called again and again on the same arguments, so what it stores must not change its cost."""

    name: str
    kernels: Mapping[str, Kernel]
    dtypes: str = "float64"  # Separated by spaces.
    # Stands in for a larger size, where the work grows much faster than the data or not at all.
    largest: int | None = None


def arguments(kernel: Kernel, size: int, dtype: str, layout: Layout) -> Arguments:
    """New arguments of about `size` items, the same each time."""
    names = inspect.signature(kernel).parameters
    return tuple(_laid_out(_model(name, size, dtype), layout) for name in names)


def layouts(kernel: Kernel) -> list[Layout]:
    """Those that make a difference to this kernel's arguments."""
    ranks = [each.ndim for each in arguments(kernel, 10, "float64", Layout.C) if isinstance(each, np.ndarray)]
    rank = max(ranks, default=0)
    return [Layout.C, *[Layout.FORTRAN] * (rank > 1), *[Layout.STRIDED] * (rank > 0)]


@lru_cache(64)
def _model(name: str, size: int, dtype: str) -> Any:
    return getattr(Inputs(size, dtype, zlib.crc32(name.encode())), name.rstrip("0123456789"))()


def _laid_out(value: Any, layout: Layout) -> Any:
    if isinstance(value, np.random.Generator):
        return np.random.default_rng(0)
    if not isinstance(value, np.ndarray):
        return value
    if layout is not Layout.STRIDED:
        return value.copy(layout.value)
    spaced = np.empty((*value.shape[:-1], 2 * value.shape[-1]), value.dtype)[..., ::2]
    spaced[...] = value
    return spaced


class Inputs:
    """Each public method makes the parameter of its name. That may end in a digit: `v` and `v2` are two vectors."""

    def __init__(self, size: int, dtype: str, seed: int) -> None:
        self._size, self._dtype = size, np.dtype(dtype)
        self._rng = np.random.default_rng(seed)
        self._side = math.isqrt(size)

    def _values(self, *shape: int) -> NDArray[Any]:
        """Floats lie between 0.1 and 0.9 and integers between 1 and 99, where nearly every function is defined."""
        kind, rng = self._dtype.kind, self._rng
        if kind in "biu":
            return rng.integers(*((0, 2) if kind == "b" else (1, 100)), shape).astype(self._dtype)
        real = rng.uniform(0.1, 0.9, shape)
        return (real + 1j * rng.uniform(0.1, 0.9, shape) if kind == "c" else real).astype(self._dtype)

    def v(self) -> NDArray[Any]:
        """A vector."""
        return self._values(self._size)

    def rising(self) -> NDArray[Any]:
        """A sorted vector."""
        return np.sort(self.v())

    def few(self) -> NDArray[Any]:
        """A vector of five items."""
        return self._values(5)

    def signs(self) -> NDArray[Any]:
        """A vector whose product is exact in any order."""
        return self._rng.choice([-1, 1], self._size).astype(self._dtype)

    def gappy(self) -> NDArray[Any]:
        """A square matrix, of which a tenth is NaN."""
        return np.where(self.mask_m(0.1), np.nan, self.m())

    def m(self) -> NDArray[Any]:
        """A square matrix."""
        return self._values(self._side, self._side)

    def definite(self) -> NDArray[Any]:
        """A square matrix that is symmetric and positive definite."""
        m = self.m()
        return m + m.conj().T + np.eye(self._side, dtype=self._dtype) * (4 * self._side)

    def row(self) -> NDArray[Any]:
        """A vector as long as a side of `m`."""
        return self._values(self._side)

    def points(self) -> NDArray[Any]:
        """Rows of three."""
        return self._values(self._size // 3, 3)

    def cube(self) -> NDArray[Any]:
        side = round(self._size ** (1 / 3))
        return self._values(side, side, side)

    def stack(self) -> NDArray[Any]:
        """Matrices of 3 by 3."""
        return self._values(self._size // 9, 3, 3)

    def mask(self) -> NDArray[np.bool_]:
        """For `v`. Half of it is true."""
        return self._rng.random(self._size) < 0.5

    def rare(self) -> NDArray[np.bool_]:
        """For `v`. A hundredth of it is true."""
        return self._rng.random(self._size) < 0.01

    def mask_m(self, share: float = 0.5) -> NDArray[np.bool_]:
        return self._rng.random((self._side, self._side)) < share

    def indices(self) -> NDArray[np.intp]:
        """As many as `v` has items, into `v`."""
        return self._rng.integers(0, self._size, self._size)

    def rows(self) -> NDArray[np.intp]:
        """As many as `m` has rows, into `m`."""
        return self._rng.integers(0, self._side, self._side)

    def columns(self) -> NDArray[np.intp]:
        """As many as `m` has items, into its rows."""
        return self._rng.integers(0, self._side, (self._side, self._side))

    def labels(self) -> NDArray[np.intp]:
        """As many as `v` has items, each under ten."""
        return self._rng.integers(0, 10, self._size)

    def rng(self) -> np.random.Generator:
        return self._rng

    def starts(self) -> NDArray[np.intp]:
        """Rising indices into `v`, ten apart on average."""
        return np.sort(self._rng.integers(0, self._size, self._size // 10))

    def n(self) -> int:
        """The length of `v`."""
        return self._size

    def side(self) -> int:
        return self._side

    def k(self) -> int:
        """A small int that the compiler does not know."""
        return 7

    def x(self) -> float:
        return 0.7
