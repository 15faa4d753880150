"""Lists of any length as NumPy takes them, and arrays as lists.

The dtype and the rank of such an array depend on what the list holds at run time, so it is often a union: an empty
list of ints gives float64.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from burnish.errors import UnsupportedError
from burnish.library.blocks import along, axis_index, replaced
from burnish.library.sequence_formulas import for_each_type
from burnish.specialize import Specializer, joins
from burnish.specialize.joins import ContainerMould, Fixed
from burnish.specialize.registry import MethodOf, implements, primitive
from burnish.specialize.values import (
    NONE,
    Abstract,
    Constant,
    Container,
    List,
    Method,
    Record,
    is_tuple,
    tuple_of,
)

MAX_NESTED = 32

# These take their first argument as a sequence of arrays, which need not be alike.
_JOINERS = (np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack)
_CONVERTERS = (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray)


@primitive(MethodOf(list, "__array_function__"))
def call_on_arrays(cx: Specializer, callee: Abstract, /, *arguments: Abstract, **keywords: Abstract) -> Abstract:
    function = callee.value if isinstance(callee, Constant) else None
    given = [*arguments, *keywords.values()]
    try:
        if function is np.fromiter or (isinstance(callee, Method) and callee.name == "shuffle"):
            return _unconverted(cx, callee, arguments, keywords)
        if function in _JOINERS and arguments and isinstance(arguments[0], Container):
            if function is np.concatenate:
                return cx.result_of(_concatenate, *arguments, **keywords)
            return _unconverted(cx, callee, arguments, keywords)
        dtype = [*arguments[1:2], keywords.get("dtype", NONE)][0] if function in _CONVERTERS else NONE
        indices = _index_parameters(callee)
        places = [*range(len(arguments)), *keywords]
        converted = [
            with_arrays(cx, each, dtype, np.intp if at in indices else np.float64) for at, each in zip(places, given)
        ]
        return cx.call(callee, converted[: len(arguments)], dict(zip(keywords, converted[len(arguments) :])))
    except UnsupportedError:
        for each in given if not cx.findings.stale else ():  # It may be a shape, or a list of axes.
            if isinstance(each, Container):
                cx.track_instead(each)
        raise


def _index_parameters(callee: Abstract) -> Collection[int | str]:
    """The positions and names of the parameters that take indices or counts, for which an empty list is of integers."""
    name = callee.name if isinstance(callee, Method) else getattr(getattr(callee, "value", None), "__name__", "")
    if name == "ix_":
        return range(MAX_NESTED)
    if name in ("take", "put", "delete", "insert", "repeat", "at", "reduceat"):
        return int(not isinstance(callee, Method)), "indices", "ind", "obj", "repeats"
    return (0, "multi_index") if name in ("bincount", "ravel_multi_index") else ()


def _unconverted(
    cx: Specializer, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract:
    if isinstance(callee, Method):
        return cx.invoke(cx.method(callee), [callee.receiver, *arguments], keywords)
    assert isinstance(callee, Constant)
    found = cx.find(callee.value) or cx.refuse(f"a call to `{callee.value.__name__}` cannot be compiled")
    return cx.invoke(found, arguments, keywords, callee.value)


def with_arrays(cx: Specializer, value: Abstract, dtype: Abstract = NONE, if_empty: type = np.float64) -> Abstract:
    """The same object, with an array in place of each list on the heap."""

    def convert(option: Abstract) -> Abstract:
        if isinstance(option, Container):
            _require_numbers(cx, option)
            return cx.result_of(_array_of, option, dtype, np.dtype(if_empty))
        if not (cx.holds_container(option) and (is_tuple(option) or isinstance(option, List))):
            return option
        items = [with_arrays(cx, item, dtype, if_empty) for item in cx.items(option)]
        return cx.all_cases(items, tuple_of if isinstance(option, Record) else cx.new_list)

    return cx.cases(value, convert)


def _require_numbers(cx: Specializer, container: Container) -> None:
    waiting = [ContainerMould(container.kind, container.family)]
    for each in waiting:
        inner = joins.within(each.family.root.parts[0])
        if each.kind not in (list, tuple) or any(isinstance(mould, Fixed) for mould in inner):
            cx.refuse(f"an array of this {each.kind.__name__} would hold objects, which cannot be compiled")
        waiting += [mould for mould in inner if isinstance(mould, ContainerMould)]
        if len(waiting) > MAX_NESTED:
            cx.refuse("an array of lists that may nest to any depth cannot be compiled")


def _is_nested(value: Any) -> bool:
    return isinstance(value, (list, tuple, range))


def _shape_of(value: Any) -> Any:
    """Going by the first items."""
    if not _is_nested(value):
        return np.shape(value)
    return (len(value), *for_each_type(_shape_of, value[0])) if len(value) else (0,)


def _promoted(dtype: Any, value: Any) -> Any:
    """The dtype so far, which is None before the first number."""
    if not _is_nested(value):
        own = np.asarray(value).dtype
        return own if dtype is None else np.promote_types(dtype, own)
    for each in value:
        dtype = for_each_type(_promoted, dtype, each)
    return dtype


def _array_of(items: Any, dtype: Any, if_empty: Any) -> Any:
    found = _promoted(None, items) if dtype is None else dtype
    return for_each_type(_filled, items, _shape_of(items), if_empty if found is None else found)


def _filled(items: Any, shape: Any, dtype: Any) -> Any:
    made = np.empty(shape, dtype)
    _fill(made, (), items)
    return made


def _fill(array: Any, place: Any, value: Any) -> None:
    rank = len(place)
    if not _is_nested(value):
        if np.shape(value) == array.shape[rank:]:
            array[place] = value
            return
    elif rank < array.ndim and len(value) == array.shape[rank]:
        for at, each in enumerate(value):
            for_each_type(_fill, array, (*place, at), each)
        return
    raise ValueError("setting an array element with a sequence: the requested array has an inhomogeneous shape")


def _concatenate(
    parts: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    if not parts:
        raise ValueError("need at least one array to concatenate")
    arrays = [np.ravel(part) if axis is None else np.asarray(part) for part in parts]
    made = for_each_type(
        _joined, arrays, arrays[0], 0 if axis is None else axis, _promoted(None, arrays), dtype, casting
    )
    if out is None:
        return made
    return np.concatenate((made,), 0, out, casting=casting)


def _joined(arrays: Any, first: Any, axis: Any, common: Any, dtype: Any, casting: Any) -> Any:
    if common is None or not first.ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    at, total = axis_index(axis, first.ndim), np.int64(0)
    for part in arrays:
        total += for_each_type(_extent_along, part, first, at)
    if dtype is not None and not np.can_cast(common, dtype, casting):
        raise TypeError(f"Cannot cast array data according to the rule '{casting}'")
    made = np.empty_like(first, common if dtype is None else dtype, shape=replaced(first.shape, at, total))
    start = np.int64(0)
    for part in arrays:
        stop = start + for_each_type(_extent_along, part, first, at)
        made[along(at, slice(start, stop))] = part
        start = stop
    return made


def _extent_along(part: Any, first: Any, axis: int) -> Any:
    if part.ndim != first.ndim or replaced(part.shape, axis, 0) != replaced(first.shape, axis, 0):
        raise ValueError("the arrays must have the same shape, apart from the joined axis")
    return part.shape[axis]


@implements(MethodOf(np.ndarray, "tolist"))
def to_list(array: Any) -> Any:
    if array.ndim < 2:
        return [each.item() for each in array] if array.ndim else array.item()
    return [to_list(row) for row in array]
