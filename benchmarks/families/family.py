"""A family of one-line kernels, and the arguments that the names of their parameters ask for."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.bench.program import Arguments, Kernel


class Layout(StrEnum):
    C = "C"
    FORTRAN = "F"
    STRIDED = "strided"


@dataclass(frozen=True)
class Family:
    """A kernel is called again and again on the same arguments, so what it stores must not change its cost."""

    name: str
    kernels: Mapping[str, Kernel]
    dtypes: str = "float64"  # Those of the default run, separated by spaces.


class Inputs:
    """Seeded arguments of about `size` items. Each public method makes the parameter of its name.

    A parameter may end in a digit, so that `v` and `v2` are two vectors.
    """

    def __init__(self, size: int, dtype: str, layout: Layout) -> None:
        self._size, self._dtype, self._layout = size, np.dtype(dtype), layout
        self._rng = np.random.default_rng(0)
        self._side = math.isqrt(size)

    def __call__(self, kernel: Kernel) -> Arguments:
        makers: list[Callable[[], Any]] = [
            getattr(self, name.rstrip("0123456789")) for name in inspect.signature(kernel).parameters
        ]
        return tuple(self._laid_out(make()) for make in makers)

    def _laid_out(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or self._layout is Layout.C:
            return value
        return np.asfortranarray(value) if self._layout is Layout.FORTRAN else np.repeat(value, 2, axis=-1)[..., ::2]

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

    def near_one(self) -> NDArray[Any]:
        """A vector whose running product neither overflows nor underflows."""
        return np.exp((self.v().real - 0.5) * 1e-3).astype(self._dtype)

    def gappy(self) -> NDArray[Any]:
        """A square matrix, of which a tenth is NaN."""
        return np.where(self.mask_m(0.1), np.nan, self.m())

    def m(self) -> NDArray[Any]:
        """A square matrix."""
        return self._values(self._side, self._side)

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

    def mask_m(self, share: float = 0.5) -> NDArray[np.bool_]:
        return self._rng.random((self._side, self._side)) < share

    def indices(self) -> NDArray[np.intp]:
        """As many as `v` has items, into `v`."""
        return self._rng.integers(0, self._size, self._size)

    def rows(self) -> NDArray[np.intp]:
        """As many as `m` has rows, into `m`."""
        return self._rng.integers(0, self._side, self._side)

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
