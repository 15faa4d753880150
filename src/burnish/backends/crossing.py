"""The boundary (`burnish.boundary`) in plain Python, for every backend that is entered from Python code.

A backend supplies only how it spells an array as values, as `Arrays`. Numbers are as in `burnish.ir.evaluation`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from burnish import boundary
from burnish.backends.failures import host_object
from burnish.boundary import ArrayOf, Form, Signature
from burnish.dialects.buffers import DENSE, ROWS
from burnish.dialects.checks import INT64

Array = np.ndarray[Any, Any]
PYTHON_NUMBERS = {"bool": bool, "int": int, "float": float, "complex": complex}
_MISSING = object()


class Arrays(Protocol):
    def spell(self, array: Array) -> Sequence[Any]:
        """The values that stand for an array in compiled code."""

    def take(self, values: Iterator[Any], rank: int) -> Any:
        """Take the values of one buffer, without looking at them."""

    def make(self, taken: Any, dtype: np.dtype[Any], writeable: bool, whole: bool) -> Array:
        """The array for what `take` gave."""


def match(signature: Signature, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any] | None:
    """The object that each input finds, or None if the call is not one for this signature."""
    if len(args) != signature.positional or tuple(kwargs) != signature.keywords:
        return None
    arguments, found = (*args, *kwargs.values()), list[Any]()
    for source, expected in signature.inputs:
        found.append(_find(source, arguments, found))
        if not _meets(found[-1], expected):
            return None
    for a, b in signature.apart:
        if boundary.may_meet_itself(found[a]) if a == b else boundary.spans_meet(found[a], found[b]):
            return None
    return found


def _find(source: boundary.Source, arguments: Sequence[Any], found: Sequence[Any]) -> Any:
    match source:
        case boundary.Argument(position):
            return arguments[position]
        case boundary.Item(parent, position):
            return tuple.__getitem__(found[parent], position)
        case boundary.Entry(namespace, key):
            return namespace.get(key, _MISSING)
        case boundary.Cell(cell):
            try:
                return cell.cell_contents
            except ValueError:
                return _MISSING
    return getattr(source.owner, source.name, _MISSING)


def _meets(value: Any, expected: boundary.Expectation) -> bool:
    match expected:
        case boundary.Missing():
            return value is _MISSING
        case boundary.Same(wanted):
            return value is wanted
        case boundary.Equal(wanted):
            return type(value) is type(wanted) and bool(value == wanted)
        case boundary.Number(kind, _):
            return type(value) is kind and (kind is not int or INT64[0] <= value <= INT64[1])
        case boundary.Address(kind):
            return type(value) is kind
        case boundary.TupleOf(kind, length):
            return type(value) is kind and tuple.__len__(value) == length
    return type(value) is np.ndarray and _is_array_of(value, expected)


def _is_array_of(array: Array, expected: ArrayOf) -> bool:
    if (array.dtype, array.ndim, array.flags.writeable) != (expected.dtype, len(expected.order), expected.writeable):
        return False
    found = ArrayOf.describe(array)
    if DENSE in (found.packing, expected.packing) or found.broadcast or expected.broadcast:
        return found == expected
    strides = [array.strides[axis] for axis in expected.order]
    in_order = all(abs(wider) >= abs(narrower) for wider, narrower in zip(strides, strides[1:]))  # noqa: RUF007
    return in_order and (strides[-1] == array.itemsize) == (expected.packing == ROWS)


def parameters(signature: Signature, found: Sequence[Any], arrays: Arrays) -> list[Any]:
    """The values of the main function's parameters."""
    values: list[Any] = []
    for (_, expected), value in zip(signature.inputs, found):
        if isinstance(expected, boundary.Number):
            values += _parts(value)
        elif isinstance(expected, boundary.Address):
            values.append(id(value))
        elif isinstance(expected, ArrayOf):
            values += arrays.spell(value)
    return values


def _parts(number: Any) -> list[Any]:
    if isinstance(number, complex | np.complexfloating):
        return [float(number.real), float(number.imag)]
    if isinstance(number, np.unsignedinteger):
        number = number.view(f"i{number.itemsize}")
    return [float(number) if isinstance(number, float | np.floating) else int(number)]


def number_type(form: Form) -> Any:
    return PYTHON_NUMBERS[form[1]] if form[0] == "python" else np.dtype(form[1]).type


def is_complex(form: Form) -> bool:
    return issubclass(number_type(form), complex | np.complexfloating)


def _number(kind: Any, *parts: Any) -> Any:
    if len(parts) == 2:
        return kind(complex(*parts))
    if issubclass(kind, np.unsignedinteger):
        return kind(parts[0] & np.iinfo(kind).max)
    return kind(parts[0])


def box(form: Form, values: Sequence[Any], objects: Mapping[str, Any], found: Sequence[Any], arrays: Arrays) -> Any:
    """The object that a form makes of these values. Those of a form that is not chosen are not looked at."""
    rest = iter(values)
    makers: list[Callable[[], Any]] = []  # One for each array form.
    wholes: list[Callable[[], Any]] = []

    def read(form: Form, certain: bool) -> Callable[[], Any]:
        match form:
            case ("object", name):
                return partial(host_object, objects, name)
            case ("input", index):
                return partial(found.__getitem__, index)
            case ("python" | "numpy", _):
                return partial(_number, number_type(form), *[next(rest) for _ in range(1 + is_complex(form))])
            case ("array", dtype, rank, writeable):
                taken, whole = arrays.take(rest, rank), next(rest)
                makers.append(cache(lambda: arrays.make(taken, np.dtype(dtype), writeable, bool(whole))))
                if certain and whole:
                    wholes.append(makers[-1])
                return makers[-1]
            case ("again", index):
                return makers[int(index)]
            case ("tuple", name, *forms):
                kind, items = host_object(objects, name), [read(item, certain) for item in forms]
                return lambda: getattr(kind, "_make", kind)(tuple([item() for item in items]))
            case ("choice", *forms):
                choice, options = next(rest), [read(option, False) for option in forms]
                return lambda: options[choice]()
        raise ValueError(f"{form!r} is not a form")

    root = read(form, True)
    for make in wholes:  # First, so that a view which comes before one can have it as its base.
        make()
    return root()


def unbox(form: Form, value: Any, arrays: Arrays) -> list[Any]:
    """The values for an object that `conform` gave."""
    match form:
        case ("python" | "numpy", _):
            return _parts(value)
        case ("array", *_):
            return list(arrays.spell(value))
        case ("tuple", _, *forms):
            return [leaf for item, each in zip(forms, value) for leaf in unbox(item, each, arrays)]
    return []


def tuple_type(objects: Mapping[str, Any], name: str) -> Any:
    """The class in which a host call's sequence is unpacked. A list becomes a tuple."""
    kind = host_object(objects, name)
    return kind if issubclass(kind, tuple) else tuple


def conform(callee: str, form: Form, objects: Mapping[str, Any], result: Any) -> Any:
    """The same values as a host call gave, in objects of exactly the form's types."""
    match form:
        case ("python" | "numpy", _):
            kind = number_type(form)
            if np.ndim(result) == 0 and np.asarray(result).dtype == np.dtype(kind):
                return kind(result)
        case ("array", dtype, rank, writeable):
            array = result
            if not _meets(result, ArrayOf(np.dtype(dtype), (*range(rank),), DENSE, writeable)):
                array = np.array(result, order="C")
                array.flags.writeable = writeable
            if array.dtype == np.dtype(dtype) and array.ndim == rank:
                return array
        case ("tuple", name, *items):
            if isinstance(result, tuple | list) and len(result) == len(items):
                conformed = [conform(callee, item, objects, each) for item, each in zip(items, result)]
                return tuple.__new__(tuple_type(objects, name), conformed)
        case _:
            return result
    raise RuntimeError(f"burnish expected {form} from `{callee}`, but it gave {result!r}")
