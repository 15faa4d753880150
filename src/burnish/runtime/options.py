"""The options of `jit`."""

from __future__ import annotations

from typing import NamedTuple

from burnish.backends import BACKENDS


class Options(NamedTuple):
    strict: bool = False
    backend: str = "native"
    fastmath: bool = False
    disabled: frozenset[str] = frozenset()


def check_backend(name: str) -> str:
    if name not in BACKENDS:
        raise ValueError(f"there is no backend {name!r}; choose from {', '.join(map(repr, BACKENDS))}")
    return name
