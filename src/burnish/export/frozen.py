"""Globals, closure cells and defaults, as constants of the exported code."""

from __future__ import annotations

from typing import Any

import numpy as np

from burnish import boundary
from burnish.backends.standalone.code import Code
from burnish.dialects import mem
from burnish.errors import UnsupportedError
from burnish.export.parameters import Array, Found
from burnish.ir import Value, i1, i8
from burnish.specialize.values import element_type

MAX_ITEMS = 2**22  # Of one array. A compiler takes minutes over more.


def _numbers(array: np.ndarray[Any, Any]) -> list[Any]:
    """The items in C order, as IR holds them."""
    flat = np.ascontiguousarray(array).reshape(-1)
    numbers: list[Any] = flat.view(flat.real.dtype if flat.dtype.kind in "fc" else f"i{flat.itemsize}").tolist()
    return numbers


class Freezer:
    def __init__(self, code: Code) -> None:
        self.code = code
        self._made: dict[int, list[Value]] = {}

    @property
    def has_arrays(self) -> bool:
        return bool(self._made)

    def values(self, found: Found) -> list[Value]:
        """Those of the parameters that an input fills, unless it is a container on the heap."""
        if found.store:
            reason = f"this writes to `{found.name}`, but an export freezes its globals"
            raise UnsupportedError(reason, found.store, "pass the array as an argument")
        match found.expected:
            case boundary.Number(kind):
                element = element_type(np.dtype(kind))
                return [self.code.constant(part, element) for part in _numbers(np.array(found.value))]
            case boundary.ArrayOf():
                return self.array(found.value, found.name)
        return []

    def array(self, array: np.ndarray[Any, Any], name: str) -> list[Value]:
        if id(array) not in self._made:
            self._made[id(array)] = self._array(array, name).values()
        return self._made[id(array)]

    def _array(self, array: np.ndarray[Any, Any], name: str) -> Array:
        code, order = self.code, boundary.ArrayOf.describe(array).order
        if array.size > MAX_ITEMS:
            reason = f"`{name}` has {array.size:,} items, and an export freezes at most {MAX_ITEMS:,}"
            raise UnsupportedError(reason, code.location, "pass the array as an argument")
        strides, step = [0] * array.ndim, array.itemsize
        for axis in reversed(order):
            strides[axis], step = step, step * array.shape[axis]
        element = element_type(array.dtype)
        data = code.value(mem.Table(i8 if element is i1 else element, tuple(_numbers(array.transpose(order)))))
        data.name = name
        return Array(data, code.null(), [*map(code.of, array.shape)], [*map(code.of, strides)])
