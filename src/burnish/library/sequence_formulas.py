"""The builtins that consume an iterable, written as the loops that they are."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from burnish.specialize.registry import implements

NOTHING = object()
COMPENSATES_INTS = sys.version_info >= (3, 14)


def matches(a: Any, b: Any) -> bool:
    """How containers compare their items. The compiler has its own way."""
    return a is b or bool(a == b)


def for_each_type(function: Callable[..., Any], *arguments: Any) -> Any:
    """A call that is compiled once for each combination of the types that the arguments may have."""
    return function(*arguments)


def compare(relation: Callable[[Any, Any], Any], a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    """Tuples are ordered by their first items that differ."""
    for x, y in zip(a, b):
        if not matches(x, y):
            return relation(0, 1) if relation(0, 1) == relation(1, 0) else relation(x, y)
    return relation(len(a), len(b))


def compare_any_length(relation: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if type(a) is list and relation(0, 1) == relation(1, 0) and len(a) != len(b):
        return relation(0, 1)
    return compare(relation, a, b)


def contains(items: Iterable[Any], wanted: Any) -> bool:
    return any(matches(item, wanted) for item in items)


def ranges_equal(a: range, b: range) -> bool:
    return len(a) == len(b) and (len(a) == 0 or (a.start == b.start and (len(a) == 1 or a.step == b.step)))


def in_range(number: int, start: int, stop: int, step: int) -> bool:
    between = start <= number < stop if step > 0 else stop < number <= start
    return between and number % step == start % step


def index_of(items: Iterable[Any], wanted: Any) -> int:
    for position, item in enumerate(items):
        if matches(item, wanted):
            return position
    raise ValueError("the item is not in the sequence")


def index_within(items: Any, wanted: Any, start: int, stop: int = sys.maxsize) -> int:
    return index_of(items[start:stop], wanted) + (max(start + len(items), 0) if start < 0 else int(start))


def count_of(items: Iterable[Any], wanted: Any) -> int:
    return sum(matches(item, wanted) for item in items)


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
    if len(iterables) == 1:
        return (function(item) for item in iterables[0])
    return (function(*items) for items in zip(*iterables))


@implements(filter)
def filter_(function: Callable[..., Any] | None, items: Iterable[Any], /) -> Iterator[Any]:
    return (item for item in items if (item if function is None else function(item)))


def total(items: Iterable[Any], start: Any) -> Any:
    for item in items:
        start = start + item
    return start


def compensated_total(items: Iterable[Any], start: Any) -> Any:
    """`sum` from CPython 3.12, which keeps the rounding errors of Python floats as Neumaier does."""
    error = 0.0
    for item in items:
        start, error = for_each_type(_add_with_error, start, error, item)
    return for_each_type(_corrected, start, error)


def _add_with_error(total: Any, error: float, item: Any) -> tuple[Any, float]:
    if type(total) is not float or type(item) not in (float, int, bool):
        return _corrected(total, error) + item, 0.0
    rounded = total + item
    if type(item) is float or COMPENSATES_INTS:
        error += (total - rounded) + item if abs(total) >= abs(float(item)) else (item - rounded) + total
    return rounded, error


def _corrected(total: Any, error: float) -> Any:
    return total + error if type(total) is float and error != 0 and math.isfinite(error) else total


def extreme(better: Callable[[Any, Any], Any], items: Iterable[Any], key: Any, default: Any) -> Any:
    best = score = NOTHING
    for item in items:
        own = item if key is None else key(item)
        if for_each_type(_beats, better, own, score):
            best, score = item, own
    return for_each_type(_or_default, best, default)


def _beats(better: Callable[[Any, Any], Any], own: Any, score: Any) -> bool:
    return score is NOTHING or bool(better(own, score))


def _or_default(best: Any, default: Any) -> Any:
    if best is NOTHING and default is NOTHING:
        raise ValueError("the sequence is empty")
    return default if best is NOTHING else best
