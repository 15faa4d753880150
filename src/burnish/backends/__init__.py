"""The backends, and what the runtime asks of each. One is imported only when a function is compiled for it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from burnish.boundary import Signature
    from burnish.target import Target

BACKENDS = {
    "native": "burnish.backends.native",
    "tape": "burnish.backends.tape",
    "wasm": "burnish.backends.wasm",
    "c": "burnish.backends.c",
}


class Variant(Protocol):
    """The code for the calls that match one signature."""

    signature: Signature

    def entry(self, previous: Callable[..., Any]) -> Callable[..., Any]:
        """A function that runs the calls that match, and passes the others on to `previous`."""


class Compiled(Variant, Protocol):
    """One that this process has made."""

    def assembly(self) -> str:
        """The code, for people."""


class Backend(Protocol):
    """A backend is a module with these names."""

    Variant: Callable[..., Compiled]

    def target(self) -> Target:
        """What the shared passes may assume."""

    def warming_up(self) -> AbstractContextManager[None]:
        """Held while the shared passes run, so that the backend can get ready meanwhile."""


def load(name: str) -> Backend:
    return cast(Backend, import_module(BACKENDS[name]))
