"""The description of a benchmark program: a plain function and seeded inputs at two sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Arguments = tuple[Any, ...]
Kernel = Callable[..., Any]


class Style(StrEnum):
    ARRAY = "array"
    LOOP = "loop"


class Size(StrEnum):
    SMALL = "small"
    LARGE = "large"


@dataclass(frozen=True)
class Program:
    """An undecorated function, and how to call it.

    `inputs` builds the arguments from a random generator and a scale, which is `small` or `large`.
    `parallel` names the variables of the kernel's loops that someone would mark by hand, for the compilers that need
    to be told. burnish never reads it.
    """

    kernel: Kernel
    inputs: Callable[[Generator, int], Arguments]
    field: str
    style: Style
    small: int
    large: int
    parallel: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.kernel.__name__

    def arguments(self, size: Size) -> Arguments:
        """New arguments, with the same values on every call."""
        return self.inputs(np.random.default_rng(0), self.small if size is Size.SMALL else self.large)


def copied(arguments: Arguments) -> Arguments:
    """Arguments that a call may mutate without touching the originals."""
    return tuple(value.copy(order="K") if isinstance(value, np.ndarray) else value for value in arguments)
