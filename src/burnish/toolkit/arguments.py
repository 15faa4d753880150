"""Which Python objects stand for the parameters and results of an IR function."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from burnish.dialects.buffers import DENSE, ROWS, BufferType
from burnish.ir import FloatType, FunctionDefinition, IntType, Type, i1
from burnish.ir.text import print_type


def dtype_of(kind: Type) -> np.dtype[Any]:
    """That of a number, or of a buffer's items. Integers count as signed."""
    element, parts = (kind.element, kind.parts) if isinstance(kind, BufferType) else (kind, 1)
    if element is i1 and parts == 1:
        return np.dtype(bool)
    if isinstance(element, IntType) and element.bits in (8, 16, 32, 64) and parts == 1:
        return np.dtype(f"i{element.bits // 8}")
    if isinstance(element, FloatType) and element.bits in (32, 64):
        return np.dtype(f"{'fc'[parts - 1]}{parts * element.bits // 8}")
    raise TypeError(f"no Python object stands for {print_type(kind)}")


def has_objects(function: FunctionDefinition) -> bool:
    """Whether Python objects stand for all of its parameters and results."""
    try:
        for kind in (*(parameter.type for parameter in function.parameters), *function.result_types):
            dtype_of(kind)
    except TypeError:
        return False
    return True


def as_argument(value: Any, kind: Type) -> Any:
    """The NumPy scalar or array for a parameter. An array is never copied; nested lists make a new one."""
    dtype = dtype_of(kind)
    if isinstance(kind, BufferType):
        return _as_array(value if isinstance(value, np.ndarray) else _from_lists(value, kind, dtype), kind, dtype)
    if not issubclass(type(value), (Real if isinstance(kind, FloatType) else Integral, np.bool_)):
        raise TypeError(f"must be a number of type {kind}, but is {type(value).__name__}")
    if isinstance(kind, IntType):
        if int(value) not in (kind.wrap(int(value)), kind.unsigned(int(value))):
            raise ValueError(f"does not fit {kind}")
        return dtype.type(kind.wrap(int(value)))
    with np.errstate(over="ignore"):
        return dtype.type(value)


def unboxed(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def as_result(results: Sequence[Any]) -> Any:
    """None, the one result, or a tuple."""
    return tuple(map(unboxed, results)) if len(results) > 1 else unboxed(results[0]) if results else None


def _from_lists(value: Any, kind: BufferType, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    given = np.array(value)
    if given.size and not np.can_cast(given.dtype, dtype, "same_kind") and given.dtype.kind not in "iu":
        raise TypeError(f"must hold {dtype}, but holds {given.dtype}")
    array = given.astype(dtype)
    if dtype.kind in "bi" and not np.array_equal(array, given):
        raise ValueError(f"has an item that does not fit {kind.element}")
    if array.ndim != kind.rank:
        return array
    return array.transpose(kind.order).copy().transpose(np.argsort(kind.order))


def _as_array(array: np.ndarray[Any, Any], kind: BufferType, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    unsigned = np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype
    if array.dtype not in (dtype, unsigned) or array.ndim != kind.rank:
        raise TypeError(f"must be {kind.rank}-dimensional {dtype}, but is {array.ndim}-dimensional {array.dtype}")
    ordered = array.transpose(kind.order)
    has_rows = not ordered.size or ordered.shape[-1:] <= (1,) or ordered.strides[-1] == array.itemsize
    if not (ordered.flags.c_contiguous if kind.packing == DENSE else kind.packing != ROWS or has_rows):
        raise ValueError(f"has the strides {array.strides}, which {print_type(kind)} does not allow")
    return np.asarray(array)
