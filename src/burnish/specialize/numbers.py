"""Numbers as IR values: constants, and casts between dtypes that check nothing."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish.dialects import casts, floats
from burnish.ir import FloatType, Type, Value, i1
from burnish.passes.simplifier import Simplifier
from burnish.specialize.values import PYTHON_DTYPES, DType, Scalar, element_type


def number(build: Simplifier, value: Any, dtype: DType | None = None) -> Scalar:
    """A constant, as a NumPy scalar if `dtype` is given and otherwise as what it is."""
    python = dtype is None and type(value) in PYTHON_DTYPES
    dtype = PYTHON_DTYPES[type(value)] if python else np.dtype(dtype or value.dtype)
    parts = (value.real, value.imag) if dtype.kind == "c" else (value,)
    return Scalar(dtype, tuple(build.constant(part, element_type(dtype)) for part in parts), python)


def is_nonzero(build: Simplifier, scalar: Scalar) -> Value:
    if scalar.value.type is i1:
        return scalar.value
    zero = build.constant(0, scalar.value.type)
    if scalar.dtype.kind in "iu":
        return build.compare("ne", scalar.value, zero)
    return build.either(*(build.make(floats.Compare("ne", part, zero)) for part in scalar.parts))


def cast_part(build: Simplifier, scalar: Scalar, target: Type, part: int = 0, unsigned: bool = False) -> Value:
    """One part of a number in another IR type, other than `i1`. `unsigned` is how the target is read."""
    value = scalar.parts[part]
    source, signed = value.type, scalar.dtype.kind == "i"
    if source is target:
        return value
    if scalar.casts and target in scalar.casts:
        return scalar.casts[target]
    bits = target.scalar.bits
    if isinstance(target, FloatType):
        if isinstance(source, FloatType):
            return build.cast(casts.FloatResize, value, target)
        if scalar.python and bits == 32:  # NumPy takes a Python int through a double, and so rounds it twice.
            return build.cast(casts.FloatResize, cast_part(build, scalar, FloatType(64)), target)
        return build.cast(casts.IntToFloat if signed else casts.UnsignedToFloat, value, target)
    if isinstance(source, FloatType):
        if bits >= 32:
            return build.cast(casts.FloatToUnsigned if unsigned else casts.FloatToInt, value, target)
        return build.cast(casts.Truncate, build.cast(casts.FloatToInt, value, element_type(np.dtype("i4"))), target)
    if bits < source.scalar.bits:
        return build.cast(casts.Truncate, value, target)
    return build.cast(casts.SignExtend if signed else casts.ZeroExtend, value, target)


def cast(build: Simplifier, scalar: Scalar, dtype: DType, python: bool = False) -> Scalar:
    """As `astype` does: integers wrap, floats are cut towards zero, and an imaginary part is dropped."""
    if scalar.dtype == dtype:
        return scalar if scalar.python == python else Scalar(dtype, scalar.parts, python)
    if dtype.kind == "b":
        return Scalar(dtype, (is_nonzero(build, scalar),), python)
    target = element_type(dtype)
    parts = [cast_part(build, scalar, target, 0, dtype.kind == "u")]
    if dtype.kind == "c":
        parts.append(cast_part(build, scalar, target, 1) if scalar.dtype.kind == "c" else build.constant(0, target))
    return Scalar(dtype, tuple(parts), python)
