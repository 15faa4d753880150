"""Making sure, once, that CPython and NumPy lay their objects out as `layouts` says.

Each check reads samples whose contents are known. A pointer is followed only after the fields around it have passed.
"""

from __future__ import annotations

import ctypes
import struct
import sys
from functools import cache
from importlib import import_module
from types import CellType
from typing import Any

import numpy as np

from burnish.backends.native import layouts
from burnish.backends.native.support.loader import c_function
from burnish.errors import UnsupportedError

NUMPY_ABI = 0x02000000

multiarray: Any = import_module("numpy._core._multiarray_umath")


def numpy_api() -> Any:
    """The addresses in NumPy's table for extension modules."""
    return ctypes.cast(_pointer_in(multiarray._ARRAY_API, None), ctypes.POINTER(ctypes.c_void_p))


def require_known_layouts() -> None:
    if reason := mismatch():
        raise UnsupportedError(reason, help="use a standard 64-bit build of CPython with NumPy 2, or upgrade burnish")


@cache
def mismatch() -> str | None:
    """Why native code cannot run in this process, if it cannot."""
    if sys.implementation.name != "cpython" or struct.calcsize("P") != layouts.WORD or sys.byteorder != "little":
        return "compiled code needs CPython on a 64-bit, little-endian machine"
    if hasattr(ctypes.pythonapi, "_Py_DecRefShared"):
        return "compiled code cannot run in a free-threaded build of CPython"
    for what, holds in _CHECKS.items():
        if not holds():
            versions = f"CPython {sys.version.split()[0]} with NumPy {np.__version__}"
            return f"the layout of {what} in {versions} is not one that compiled code knows"
    return None


def _pointer_in(capsule: Any, name: bytes | None) -> int:
    return int(c_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(capsule, name))


def _fields(structure: Any, sample: Any, names: str) -> list[Any]:
    seen = structure.from_address(id(sample))
    return [getattr(seen, name) for name in names.split()]


def _words(address: int, count: int) -> list[int]:
    return list((ctypes.c_int64 * count).from_address(address))


def _has_content(sample: Any, content: bytes) -> bool:
    offset = layouts.Object.content.offset
    is_long_enough = type(sample).__basicsize__ >= offset + max(len(content), layouts.WORD)
    return is_long_enough and ctypes.string_at(id(sample) + offset, len(content)) == content


def _objects() -> bool:
    holders = [[0]] * 3
    if object.__basicsize__ != layouts.Object.content.offset:
        return False
    return _fields(layouts.Object, holders[0], "type") == [id(list)] and _words(id(holders[0]), 1) == [3]


def _holders() -> bool:
    buffer = layouts.Shared()
    in_cell = _has_content(CellType(buffer), struct.pack("P", id(buffer)))
    return in_cell and _has_content(buffer, struct.pack("P", ctypes.addressof(buffer)))


def _numbers() -> bool:
    scalars: list[Any] = [kind(3) for kind in (np.int8, np.uint16, np.int32, np.int64, np.float32, np.float64)]
    scalars += [np.True_, np.complex64(1 + 2j), np.complex128(1 + 2j)]
    samples: list[Any] = [(1.5, struct.pack("d", 1.5)), (1 + 2j, struct.pack("2d", 1, 2))]
    samples += [(each, each.tobytes()) for each in scalars]
    return all(_has_content(sample, content) for sample, content in samples)


def _sequences() -> bool:
    items = [_words, _fields, _numbers]
    fixed, addresses = tuple(items), list(map(id, items))
    return (
        _fields(layouts.Tuple, fixed, "length") == _fields(layouts.List, items, "length") == [3]
        and _words(id(fixed) + layouts.Tuple.items.offset, 3) == addresses
        and _words(*_fields(layouts.List, items, "items"), 3) == addresses  # type: ignore[call-arg]
    )


def _sets() -> bool:
    sample = {1, 2, 5}
    sample.pop()
    *counts, table = _fields(layouts.Set, sample, "fill used mask finger table")
    if counts != [3, 2, 7, 2] or not id(sample) < table < id(sample) + set.__basicsize__:
        return False
    slots = (layouts.SetSlot * 8).from_address(table)
    return (slots[0].key, slots[1].hash, slots[5].key, slots[5].hash) == (None, -1, id(max(sample)), 5)


def _functions() -> bool:
    def sample(a: int = 1, *, b: int = 2) -> None: ...

    return all(
        _words(id(sample) + at, 1) == [id(getattr(sample, name))] for name, at in layouts.FUNCTION_FIELDS.items()
    )


def _numpy_interface() -> bool:
    if not hasattr(multiarray, "_ARRAY_API") or not hasattr(multiarray, "_extobj_contextvar"):
        return False
    table = numpy_api()
    return bool(ctypes.PYFUNCTYPE(ctypes.c_uint)(table[0])() == NUMPY_ABI and table[2] == id(np.ndarray))


def _arrays() -> bool:
    owner = np.empty((2, 3))
    view, dtype = owner.T, owner.dtype
    known = layouts.C_CONTIGUOUS | layouts.F_CONTIGUOUS | layouts.OWNDATA | layouts.WRITEABLE
    expected = [view.__array_interface__["data"][0], 2, id(owner), id(dtype), view.flags.num, None]
    if (
        np.ndarray.__basicsize__ < ctypes.sizeof(layouts.Array)
        or _fields(layouts.Array, view, "data rank base dtype flags mem_handler") != expected
        or _fields(layouts.DType, dtype, "scalar_type kind") != [id(np.float64), b"f"]
        or view.flags.num & known != layouts.F_CONTIGUOUS | layouts.WRITEABLE
        or owner.flags.num & known != known - layouts.F_CONTIGUOUS
    ):
        return False
    extents, strides = _fields(layouts.Array, view, "extents strides")
    return _words(extents, 2) + _words(strides, 2) == [3, 2, 8, 24]


def _memory_handlers() -> bool:
    owner, current = np.empty(1), ctypes.PYFUNCTYPE(ctypes.py_object)(numpy_api()[305])()  # PyDataMem_GetHandler
    if _fields(layouts.Array, owner, "mem_handler") != [id(current)]:
        return False
    handler = layouts.MemoryHandler.from_address(_pointer_in(current, b"mem_handler"))
    described = multiarray.get_handler_name(owner).encode(), multiarray.get_handler_version(owner)
    return (handler.name, handler.version) == described


_CHECKS = {
    "objects": _objects,
    "cells and ctypes objects": _holders,
    "numbers": _numbers,
    "tuples and lists": _sequences,
    "sets": _sets,
    "functions": _functions,
    "NumPy's C interface": _numpy_interface,
    "arrays": _arrays,
    "NumPy's memory handlers": _memory_handlers,
}
