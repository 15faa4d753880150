"""The ops and types that have been declared, by the names that IR text uses."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from burnish.ir.core import Op
    from burnish.ir.types import Type

OPS: dict[str, type[Op]] = {}
TYPES: dict[str, type[Type]] = {}

_STANDARD_DIALECTS = "burnish.dialects"  # By name, as a plug-in would be: the core depends on none of them.


def register(table: dict[str, Any], name: str, declared: type) -> None:
    """A module may declare a name again, as running a notebook's cell twice does, but not take another's."""
    if not (name.isascii() and all(map(str.isidentifier, name.split(".")))):
        raise ValueError(f'{name!r} cannot be written in IR text; use a name such as "dialect.thing"')
    earlier = table.get(name)
    if earlier is not None and earlier.__module__ != declared.__module__:
        raise ValueError(f"the name {name!r} is taken by {earlier.__module__}.{earlier.__qualname__}")
    table[name] = declared


@cache
def load_standard_dialects() -> None:
    """Import every dialect that comes with burnish. The parser does so when it meets a name that it does not know."""
    from pkgutil import iter_modules

    for found in iter_modules(import_module(_STANDARD_DIALECTS).__path__):
        import_module(f"{_STANDARD_DIALECTS}.{found.name}")
