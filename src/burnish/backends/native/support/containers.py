"""The support code for the heap, which is compiled when a function first needs it."""

from __future__ import annotations

from functools import cache
from operator import methodcaller

from burnish import boundary
from burnish.backends.native import layouts
from burnish.backends.native.support import core, loader

LEAST_ALLOWANCE = 256 << 10  # The bytes between collections while few are alive, which stay in cache.

_CONSTANTS: dict[str, object] = {
    **{field.name: field.value for field in boundary.Header},
    "PRESENT": boundary.PRESENT,
    "DELETED": boundary.DELETED,
    "BATCH": 128,  # The numbers of a list that are compared with its twin's at a time.
    "LEAST_ALLOWANCE": LEAST_ALLOWANCE,
    "SPARED_UNDER": layouts.SPARE_LISTS * layouts.WORD,
}
UNIT = loader.Unit(("heap", "importing", "exporting"), _CONSTANTS)


@cache
def functions() -> dict[str, int]:
    objects = {"list": list, "clear": methodcaller("clear")}
    data = {name: id(loader.immortal(each)) for name, each in objects.items()} | {"deleted_key": _deleted_key()}
    return loader.load(UNIT, core.functions() | data)


def _deleted_key() -> int:
    """The address of the object that CPython leaves in a set's slot when it removes an item."""
    sample = {0}
    sample.remove(0)
    address: int = layouts.SetSlot.from_address(layouts.Set.from_address(id(sample)).table).key
    return address
