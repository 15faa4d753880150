"""CPython's sets, slot for slot. Adding the items one by one could give another order."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

from burnish.boundary import DELETED, EMPTY, PRESENT


class Slot(NamedTuple):
    state: int
    hash: int = 0
    key: Any = None


class _Entry(ctypes.Structure):
    _fields_ = (("key", ctypes.c_void_p), ("hash", ctypes.c_ssize_t))


class _Body(ctypes.Structure):
    """What follows the header of a `PySetObject`."""

    _fields_ = (
        *((name, ctypes.c_ssize_t) for name in ("fill", "used", "mask")),
        ("table", ctypes.POINTER(_Entry)),
        *((name, ctypes.c_ssize_t) for name in ("hash", "finger")),
    )


_allocate = ctypes.PYFUNCTYPE(ctypes.POINTER(_Entry), ctypes.c_size_t, ctypes.c_size_t)(
    ("PyMem_Calloc", ctypes.pythonapi)
)
_hold = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


def read(items: set[Any] | frozenset[Any]) -> tuple[list[Slot], int]:
    """The table, and the slot at which `pop` looks first."""
    body = _Body.from_address(id(items) + object.__basicsize__)
    keys = iter(items)  # In the table's order.
    slots = [
        Slot(EMPTY)
        if not entry.key
        else Slot(DELETED, -1)
        if entry.hash == -1
        else Slot(PRESENT, entry.hash, next(keys))
        for entry in body.table[: body.mask + 1]
    ]
    return slots, body.finger


def fill(empty: set[Any] | frozenset[Any], slots: Sequence[Slot], finger: int) -> None:
    """Give this table to a set that is new, or has just been cleared."""
    body = _Body.from_address(id(empty) + object.__basicsize__)
    if len(slots) > body.mask + 1:
        if not (table := _allocate(len(slots), ctypes.sizeof(_Entry))):
            raise MemoryError
        body.table, body.mask = table, len(slots) - 1
    deleted = ctypes.c_void_p.in_dll(ctypes.pythonapi, "_PySet_Dummy").value
    for position, slot in enumerate(slots):
        if slot.state == PRESENT:
            _hold(slot.key)
            body.table[position] = _Entry(id(slot.key), slot.hash)
        elif slot.state == DELETED:
            body.table[position] = _Entry(deleted, -1)
    states = [slot.state for slot in slots]
    body.fill, body.used, body.finger = len(slots) - states.count(EMPTY), states.count(PRESENT), finger
