"""The options of `jit`."""

from __future__ import annotations

from burnish.backends import BACKENDS
from burnish.declaring import NamedTuple


class Options(NamedTuple):
    strict: bool = False
    backend: str = "native"
    fastmath: bool = False
    disabled: frozenset[str] = frozenset()
    cache: bool = True


def check_backend(name: str) -> str:
    if name not in BACKENDS:
        raise ValueError(f"there is no backend {name!r}; choose from {', '.join(map(repr, BACKENDS))}")
    return name
