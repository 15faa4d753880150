"""Find the type of a NumPy function's result by calling it on tiny stand-ins for its arguments."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import count, product, repeat
from typing import Any

import numpy as np

from burnish.specialize import Specializer, handles, views
from burnish.specialize.inputs import is_immutable
from burnish.specialize.values import Abstract, Array, Constant, List, Scalar, is_tuple

LARGEST_EXTENT = 16


class AlwaysRaises(Exception):
    """The function objects to the ranks or the dtypes of its arguments, whatever they hold."""


def rehearse(cx: Specializer, name: str, function: Callable[..., Any], values: Sequence[Abstract]) -> Any:
    """What the function gives. Where that is one of its arguments, as the edges of a histogram can be, it is abstract.

    Several stand-ins are tried, since the function may want them equal, or rising, or of one size.
    """
    errors: list[str] = []
    for extent, attempt in product(dict.fromkeys([2, *_lengths(cx, values), 3, 4]), range(4)):
        numbers = (repeat(2), repeat(2), repeat(1), count(1))[attempt]
        given = [_stand_in(cx, value, extent, numbers, not attempt) for value in values]
        try:
            sample = _quietly(function, given)
        except np.exceptions.AxisError as error:
            cx.fail_like(error)
        except Exception as error:
            errors.append(str(error).partition("\n")[0])
        else:
            if _differs_when_empty(function, given, sample):
                _require_items(cx, name, values)
            return _with_arguments(sample, dict(_arrays(cx, given, values)))
    if len(set(errors)) == 1 and "read-only" not in errors[0]:
        raise AlwaysRaises
    cx.refuse(f"the type that this call to `{name}` gives cannot be told: on small arguments, {errors[0]}")


def _arrays(cx: Specializer, given: Sequence[Any], values: Sequence[Abstract]) -> Iterator[tuple[int, Array]]:
    for stand_in, value in zip(given, values):
        if isinstance(value, Array):
            yield id(stand_in), value
        elif isinstance(value, List) or is_tuple(value):
            yield from _arrays(cx, stand_in, cx.items(value))


def _with_arguments(sample: Any, arrays: dict[int, Array]) -> Any:
    if type(sample) is tuple:
        return tuple(arrays.get(id(item), item) for item in sample)
    return sample


def _quietly(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return function(*arguments)


def _types(result: Any) -> Any:
    if isinstance(result, tuple):
        return list(map(_types, result))
    return type(result), getattr(result, "dtype", None), getattr(result, "ndim", None)


def _differs_when_empty(function: Callable[..., Any], given: Sequence[Any], sample: Any) -> bool:
    """A few functions, such as `pinv` of integers, take a short cut to another type."""
    emptied = [each[:0] if isinstance(each, np.ndarray) and each.ndim else each for each in given]
    try:
        return any(map(operator.is_not, emptied, given)) and _types(_quietly(function, emptied)) != _types(sample)
    except Exception:
        return False


def _require_items(cx: Specializer, name: str, values: Sequence[Abstract]) -> None:
    filled = cx.both(*(cx.compare("gt", cx.product(each.shape), 0) for each in values if isinstance(each, Array)))
    reason = f"`{name}` gives another type for an empty array, which cannot be compiled"
    if cx.decide(filled) is False:
        cx.refuse(reason)
    cx.only_if(filled, reason)


def _lengths(cx: Specializer, values: Sequence[Abstract]) -> Iterator[int]:
    """Those of the lists and tuples, which the arrays may have to match."""
    for value in values:
        if isinstance(value, List) or is_tuple(value):
            items = cx.items(value)
            yield from [len(items)] if 2 < len(items) <= LARGEST_EXTENT else ()
            yield from _lengths(cx, items)


def _stand_in(cx: Specializer, value: Abstract, extent: int, numbers: Iterator[int], constants: bool) -> Any:
    if isinstance(value, List) or is_tuple(value):
        items = [_stand_in(cx, item, extent, numbers, constants) for item in cx.items(value)]
        return items if isinstance(value, List) else tuple(items)
    if isinstance(value, Constant) and _is_option(value.value):
        return value.value
    if handles.is_handle(value):
        return None
    if value.python_type in (slice, range):
        return value.python_type(1, 2)
    if not isinstance(value, Array | Scalar):
        cx.refuse(f"passing {value.describe()} to NumPy cannot be compiled")
    size = next(numbers) / (4 if value.dtype.kind in "fc" else 1)
    if isinstance(value, Scalar):
        if value.known is not None and (value.dtype.kind == "b" or (constants and value.dtype.kind == "f")):
            return value.known  # Probabilities must add up to one.
        return value.python_type(size)
    order, fortran = views.memory_order(cx, value), range(value.rank)[::-1]
    if views.is_dense(cx, value, fortran) and not views.is_dense(cx, value, fortran[::-1]):
        order = tuple(fortran)  # Its axes of one item too, which the result may lengthen.
    array = np.full((extent,) * value.rank, size, value.dtype).transpose(np.argsort(order).tolist())
    if value.rank > 1:
        array[..., ~np.eye(extent, dtype=bool)] = 0  # Positive definite, whatever the dtype.
    array.flags.writeable = False  # So a function that writes to it is found out.
    return array


def _is_option(value: Any) -> bool:
    if type(value) is list:
        return all(map(_is_option, value))
    return is_immutable(value) and (isinstance(value, type) or not callable(value))
