"""The options of `jit`."""

from __future__ import annotations

from typing import NamedTuple

from burnish.backends import BACKENDS

PLANNED_BACKENDS = ("c",)


class Options(NamedTuple):
    strict: bool = False
    backend: str = "native"
    fastmath: bool = False
    disabled: frozenset[str] = frozenset()


def check_backend(name: str) -> str:
    if name in PLANNED_BACKENDS:
        raise ValueError(f"the {name!r} backend is not built yet; use 'native'")
    if name not in BACKENDS:
        raise ValueError(f"there is no backend {name!r}; choose from {', '.join(map(repr, BACKENDS))}")
    return name
