"""Scalar primitives for library code.

The bodies here say what each one means and let library code run uncompiled in tests. The compiler never reads them:
it gives each primitive one machine operation.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from burnish.specialize.registry import OUT_OF_LINE, primitive

Function = TypeVar("Function", bound=Callable[..., Any])


FUSED = True  # What `has_fma` answers uncompiled. Tests set it to run library code as either kind of target would.
TRACER: ContextVar[Callable[..., Any] | None] = ContextVar("tracer", default=None)  # Builds the IR of a primitive.


def out_of_line(function: Function) -> Function:
    """Compile a rarely needed pure function of NumPy scalars once, and call it one lane at a time."""
    OUT_OF_LINE.add(function)
    return function


def straight(function: Function) -> Function:
    """Have a function of numbers traced, which is much quicker than compiling it. It must not branch on them.

    So it converts with `x.astype(np.float64)`, not `np.float64(x)`, and chooses with `select`, `when` or `patched`.
    """

    def build(cx: Any, *arguments: Any) -> Any:
        from burnish.library.tracing import trace

        return trace(cx, function, arguments)

    primitive(function)(build)
    return function


def _traceable(meaning: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(meaning)
    def intrinsic(*arguments: Any) -> Any:
        tracer = TRACER.get()
        return tracer(intrinsic, *arguments) if tracer else meaning(*arguments)

    return intrinsic


class Arm:
    """Straight code that runs only if it is needed."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self.compute = compute


@_traceable
def when(condition: Any, rare: Arm, usual: Any) -> Any:
    """A branch in a straight function. Vectors skip a long arm unless some lane takes it."""
    return rare.compute() if condition else usual


@_traceable
def patched(unusual: Any, usual: Any, name: str | None, slow: Callable[..., Any], *arguments: Any) -> Any:
    """`usual`, unless the arguments are so unusual that they go one at a time to `slow`, as float64s.

    Inside a Python process the C library's function of this name, if any, stands in for `slow`, to save compiling it.
    """
    return usual.dtype.type(slow(*map(np.float64, arguments))) if unusual else usual


@_traceable
def has_fma() -> bool:
    """Whether `mul_add` rounds once on this target. A compile-time constant."""
    return FUSED


@_traceable
def mul_add(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in the operands' promoted float type, rounded once if `has_fma()` and twice otherwise."""
    kind = np.result_type(a, b, c).type
    a, b, c = kind(a), kind(b), kind(c)
    if not (has_fma() and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom), (c_top, c_bottom) = (x.as_integer_ratio() for x in (a, b, c))
    top, bottom = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom, a_bottom * b_bottom * c_bottom
    if top == 0:
        return a * b + c  # Exact too, and has the right sign.
    if kind is np.float32:
        # Round to odd at 53 bits, so that passing through float64 is not a second rounding.
        excess = max(top.bit_length() - 53, 0)
        top = ((top >> excess) | bool(top % (1 << excess))) << excess
    try:
        return kind(top / bottom)
    except OverflowError:
        return kind(math.inf if top > 0 else -math.inf)


@_traceable
def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice with no branch. Both values are computed, and promoted to one NumPy type."""
    return np.result_type(if_true, if_false).type(if_true if condition else if_false)


@_traceable
def to_bits(x: Any) -> Any:
    """The bits of a float64 as a uint64, or of a float32 as a uint32."""
    return x.view(f"u{x.itemsize}")


@_traceable
def from_bits(bits: Any) -> Any:
    """The float64 or float32 with the bits of a 64-bit or 32-bit integer."""
    return bits.view(f"f{bits.itemsize}")


@_traceable
def lookup(table: tuple[Any, ...], index: Any) -> Any:
    """An entry of a constant tuple, with no bounds check: a float64 from floats, a uint64 from ints."""
    entry = table[index]
    return np.float64(entry) if isinstance(entry, float) else np.uint64(entry)


@_traceable
def make_complex(real: Any, imaginary: Any) -> Any:
    """The NumPy complex number with these parts, in their promoted precision."""
    return np.result_type(real, imaginary, np.complex64).type(complex(real, imaginary))
