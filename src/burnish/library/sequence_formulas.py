"""The builtins that consume an iterable, written as the loops that they are."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from burnish.specialize.registry import implements


def compare(relation: Callable[[Any, Any], Any], a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    """Tuples are ordered by their first items that differ."""
    for x, y in zip(a, b):
        if not x == y:  # noqa: SIM201
            return relation(0, 1) if relation(0, 1) == relation(1, 0) else relation(x, y)
    return relation(len(a), len(b))


def contains(items: Iterable[Any], wanted: Any) -> bool:
    return any(item == wanted for item in items)


@implements(any)
def any_(items: Iterable[Any], /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@implements(all)
def all_(items: Iterable[Any], /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@implements(math.prod)
def product(items: Iterable[Any], /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@implements(map)
def map_(function: Callable[..., Any], /, *iterables: Iterable[Any]) -> Iterator[Any]:
    return (function(*items) for items in zip(*iterables))


def total(items: Iterable[Any], start: Any) -> Any:
    for item in items:
        start = start + item
    return start


def extreme(better: Callable[[Any, Any], Any], items: Iterable[Any], key: Any) -> Any:
    best = score = None
    for item in items:
        own = item if key is None else key(item)
        if best is None or better(own, score):
            best, score = item, own
    if best is None:
        raise ValueError("the sequence is empty")
    return best
