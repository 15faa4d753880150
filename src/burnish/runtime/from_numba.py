"""Decorators with the names and options of Numba's, so that moving over is a change of import."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, overload

from burnish.runtime.dispatcher import Dispatcher, Function, jit, python_function
from burnish.vectorizing import broadcasting, parse_loop

# These change no answer, and burnish decides each of them but `cache` by itself.
IGNORED_OPTIONS = frozenset(
    (
        "boundscheck",
        "cache",
        "debug",
        "forceinline",
        "inline",
        "looplift",
        "no_rewrites",
        "nogil",
        "nopython",
        "parallel",
    )
)
FASTMATH_FLAGS = frozenset(("fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"))

Decorator = Callable[[Function], Dispatcher]


def _decorator(name: str, fastmath: bool | Collection[str], options: dict[str, Any]) -> Decorator:
    for option in sorted(options.keys() - IGNORED_OPTIONS):
        if (option, options[option]) not in (("error_model", "python"), ("locals", {})):
            raise TypeError(f"{name} does not take `{option}={options[option]!r}`")
    if isinstance(fastmath, Collection):
        if not FASTMATH_FLAGS.issuperset(fastmath):
            raise ValueError(f"`fastmath` is True, False or a set of these: {', '.join(sorted(FASTMATH_FLAGS))}")
        fastmath = "fast" in fastmath or ("reassoc" in fastmath and "contract" in fastmath)
    return jit(strict=True, fastmath=fastmath, cache=options.get("cache", True))


def _is_signature(value: object) -> bool:
    return value is None or isinstance(value, str | list | tuple) or hasattr(value, "return_type")


@overload
def njit(function: Function, /, *, fastmath: bool | Collection[str] = ..., **options: Any) -> Dispatcher: ...


@overload
def njit(signature: object = ..., /, *, fastmath: bool | Collection[str] = ..., **options: Any) -> Decorator: ...


def njit(first: Any = None, /, *, fastmath: bool | Collection[str] = False, **options: Any) -> Any:
    """`jit(strict=True)`, with the options of Numba's `njit`. A signature is accepted, and converts nothing."""
    decorate = _decorator("njit", fastmath, options)
    return decorate if _is_signature(first) else decorate(first)


@overload
def vectorize(function: Function, /, *, fastmath: bool | Collection[str] = ..., **options: Any) -> Dispatcher: ...


@overload
def vectorize(signatures: object = ..., /, *, fastmath: bool | Collection[str] = ..., **options: Any) -> Decorator: ...


def vectorize(first: Any = None, /, *, fastmath: bool | Collection[str] = False, **options: Any) -> Any:
    """Make a function of scalars into one that broadcasts over arrays. It is given NumPy scalars.

    With signatures, the first that takes the arguments safely sets their dtypes and the result's.
    """
    if options.get("target") in ("cpu", "parallel"):
        del options["target"]
    compiled = _decorator("vectorize", fastmath, options)
    signatures = first if isinstance(first, list | tuple) else [first] if first and _is_signature(first) else []
    loops = tuple(map(parse_loop, signatures))

    def decorate(function: Function) -> Dispatcher:
        return compiled(broadcasting(python_function(function), loops))

    return decorate if _is_signature(first) else decorate(first)
