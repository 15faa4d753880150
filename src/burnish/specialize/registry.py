"""What the compiler knows how to call. `burnish.library` fills this in, one module at a time as needed.

An implementation is either Python that burnish compiles, or a *primitive*: a function that is given the specializer
and abstract values, and builds the IR itself.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from burnish.declaring import NamedTuple

Function = TypeVar("Function", bound=Callable[..., Any])


class Implementation(NamedTuple):
    function: Any
    primitive: bool
    takes_unions: bool


class MethodOf(NamedTuple):
    """`owner` is a Python type, or "number" for every scalar."""

    owner: Any
    name: str


class AttributeOf(NamedTuple):
    owner: Any
    name: str


IMPLEMENTATIONS: dict[Hashable, Implementation] = {}
OUT_OF_LINE: set[Callable[..., Any]] = set()
# What users have added through `burnish.toolkit`, by the id of the callable, which the entry keeps alive.
EXTENSIONS: dict[int, tuple[Any, Implementation]] = {}


def _register(
    keys: tuple[Hashable, ...], is_primitive: bool, takes_unions: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for key in keys:
            # A method and an attribute are told apart by their class, which tuples ignore when they compare.
            IMPLEMENTATIONS[type(key), key] = Implementation(function, is_primitive, takes_unions)
        return function

    return register


def implements(*keys: Hashable, takes_unions: bool = False) -> Callable[[Function], Function]:
    """Compile the decorated function in place of these. Unless it takes unions, once for each of their types."""
    return _register(keys, False, takes_unions)


def primitive(*keys: Hashable, takes_unions: bool = False) -> Callable[[Function], Function]:
    """Have the decorated function build the IR for calls to these. Unless it takes them, no argument is a union."""
    return _register(keys, True, takes_unions)


def intrinsic(function: Function) -> Callable[..., Any]:
    """A primitive that library code calls by its own name, without the first argument."""
    return primitive(function)(function)


def intrinsic_on_unions(function: Function) -> Callable[..., Any]:
    return primitive(function, takes_unions=True)(function)


def registered(key: Hashable) -> Implementation | None:
    return IMPLEMENTATIONS.get((type(key), key))
