"""Tuples that stand in for mutable arguments which compiled code only reads: plain objects and flat lists of numbers.

A snapshot is taken on every call, so it is never stale. Code that would change or return the original is refused.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, ClassVar

import numpy as np

MAX_DEPTH = 3  # Of objects within objects.

_HEAP_TYPE = 1 << 9
_PROTOCOLS = ("__array__", "__array_ufunc__", "__bool__", "__call__", "__getattr__", "__index__", "__len__")


class StandIn:
    """The kind of a record whose items are the named parts of some other object."""

    stands_for: ClassVar[type]
    names: ClassVar[tuple[str, ...]] = ()


class Unreadable:
    """Takes the place of a field that compiled code could do nothing with, so that its value selects no variant."""


class Snapshot(tuple[Any, ...]):
    kind: ClassVar[type[StandIn]]
    original: Any


def freeze(value: Any, depth: int = 0) -> Any:
    """A snapshot, or the value itself if it needs none or can have none."""
    kind: type = type(value)
    if kind is list:
        array = _as_array(value)
        return value if array is None else _snapshot(value, {"items": array})
    slots = _slots(kind) if depth < MAX_DEPTH else None
    if slots is None:
        return value
    fields = {name: getattr(value, name) for name in slots if hasattr(value, name)} | getattr(value, "__dict__", {})
    return _snapshot(value, {name: _field(field, depth + 1) for name, field in fields.items()})


def thaw(value: Any) -> Any:
    return value.original if isinstance(value, Snapshot) else value


def _snapshot(original: Any, parts: dict[str, Any]) -> Snapshot:
    kind: type = type(original)
    made = _snapshot_class(kind, tuple(parts))(parts.values())
    made.original = original
    return made


@lru_cache(maxsize=1024)
def _snapshot_class(original: type, names: tuple[str, ...]) -> type[Snapshot]:
    kind = type(original.__name__, (StandIn,), {"stands_for": original, "names": names})
    return type(original.__name__, (Snapshot,), {"kind": kind})


def _field(value: Any, depth: int) -> Any:
    frozen = value if type(value) is list else freeze(value, depth)
    return frozen if isinstance(frozen, Snapshot) or _is_readable(frozen) else Unreadable


def _is_readable(value: Any) -> bool:
    if isinstance(value, tuple):
        return (type(value) is tuple or hasattr(value, "_fields")) and all(map(_is_readable, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype.isnative and value.dtype.char in "?bBhHiIlLqQfdFD"
    return (
        value is None
        or type(value) in (bool, int, float, complex, str)
        or isinstance(value, np.dtype)
        or callable(value)
    )


def _as_array(items: list[Any]) -> np.ndarray[Any, Any] | None:
    kinds = set(map(type, items)) or {float}
    if len(kinds) == 1 and (kind := kinds.pop()) in (bool, int, float, complex):
        with suppress(OverflowError):
            return np.array(items, kind)
    return None


@lru_cache(maxsize=1024)
def _slots(kind: type) -> tuple[str, ...] | None:
    """The names of a plain class's slots. None for any other class."""
    if kind is SimpleNamespace:
        return ()
    if kind is object or any(not base.__flags__ & _HEAP_TYPE for base in kind.__mro__[:-1]):
        return None
    inherited = all(getattr(kind, name) is getattr(object, name) for name in ("__new__", "__getattribute__"))
    if not inherited or any(name in vars(base) for base in kind.__mro__ for name in _PROTOCOLS):
        return None
    return tuple(
        name for base in kind.__mro__ for name, slot in vars(base).items() if type(slot) is MemberDescriptorType
    )
