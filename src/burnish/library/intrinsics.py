"""Scalar primitives for library code.

The bodies here say what each one means and let library code run uncompiled in tests. The compiler never reads them:
it gives each primitive one machine operation.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

OUT_OF_LINE: set[Callable[..., Any]] = set()


def out_of_line(function: Function) -> Function:
    """Compile a rarely needed pure function of NumPy scalars once, and call it one lane at a time."""
    OUT_OF_LINE.add(function)
    return function


def has_fma() -> bool:
    """Whether `mul_add` rounds once on this target. A compile-time constant."""
    return True


def mul_add(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in the operands' promoted float type, rounded once if `has_fma()` and twice otherwise."""
    kind = np.result_type(a, b, c).type
    a, b, c = kind(a), kind(b), kind(c)
    if not (has_fma() and math.isfinite(a) and math.isfinite(b) and math.isfinite(c)):
        return a * b + c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if exact == 0 or abs(exact) > float(np.finfo(kind).max):
        return a * b + c
    return kind(float(exact))


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice with no branch. Both values are computed, and promoted to one NumPy type."""
    return np.result_type(if_true, if_false).type(if_true if condition else if_false)


def to_bits(x: Any) -> Any:
    """The bits of a float64 as a uint64, or of a float32 as a uint32."""
    return x.view(f"u{x.itemsize}")


def from_bits(bits: Any) -> Any:
    """The float64 or float32 with the bits of a 64-bit or 32-bit integer."""
    return bits.view(f"f{bits.itemsize}")


def lookup(table: tuple[Any, ...], index: Any) -> Any:
    """An entry of a constant tuple, with no bounds check: a float64 from floats, a uint64 from ints."""
    entry = table[index]
    return np.float64(entry) if isinstance(entry, float) else np.uint64(entry)
