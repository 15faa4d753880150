"""What the sources and expectations of `burnish.boundary` mean, in plain Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from itertools import pairwise
from types import CellType
from typing import Any, cast

import numpy as np

from burnish import boundary
from burnish.boundary import DENSE, ROWS, ArrayOf, Form, host_object, number_type

MISSING = object()


def meets(value: Any, expected: boundary.Expectation) -> bool:
    """Of a container on the heap, only the type is looked at."""
    match expected:
        case boundary.Missing():
            return value is MISSING
        case boundary.Same(wanted):
            return value is wanted
        case boundary.Equal(wanted):
            return type(value) is type(wanted) and bool(value == wanted)
        case boundary.Number(kind, _):
            return type(value) is kind and (kind is not int or -(2**63) <= cast(int, value) < 2**63)
        case boundary.TupleOf(kind, length):
            return type(value) is kind and len(cast(Sized, value)) == length
        case boundary.ListOf(length):
            return type(value) is list and len(value) == length
        case boundary.DictOf(keys):
            return type(value) is dict and [*map(type, value)] == [*map(type, keys)] and tuple(value) == keys
        case ArrayOf():
            return type(value) is expected.type and _is_array_of(cast(Any, value), expected)
    return type(value) is expected.type


def _is_array_of(array: np.ndarray[Any, Any], expected: ArrayOf) -> bool:
    if (array.dtype, array.ndim, array.flags.writeable) != (expected.dtype, len(expected.order), expected.writeable):
        return False
    found = ArrayOf.describe(array)
    if DENSE in (found.packing, expected.packing) or found.broadcast or expected.broadcast:
        return found == expected
    strides = [array.strides[axis] for axis in expected.order]
    in_order = all(abs(wider) >= abs(narrower) for wider, narrower in pairwise(strides))
    return in_order and (strides[-1] == array.itemsize) == (expected.packing == ROWS)


def find(source: boundary.Source, arguments: Sequence[Any], found: Sequence[Any]) -> Any:
    match source:
        case boundary.Argument(position):
            return arguments[position]
        case boundary.Item(parent, position):
            return found[parent][position]
        case boundary.Value(parent, key):
            return found[parent].get(key, MISSING)
        case boundary.Field(parent, name):
            if type(found[parent]) is CellType:
                return find(boundary.Cell(found[parent]), arguments, found)
            return getattr(found[parent], name, MISSING)
        case boundary.Entry(namespace, key):
            return namespace.get(key, MISSING)
        case boundary.Cell(cell):
            try:
                return cell.cell_contents
            except ValueError:
                return MISSING
    return getattr(source.owner, source.name, MISSING)


def fits(value: Any, form: Form, objects: Mapping[str, Any]) -> bool:
    """Whether it is what a "hoped" form hopes for."""
    match form:
        case ("tuple", name, *items):
            is_alike = meets(value, boundary.TupleOf(host_object(objects, name), len(items)))
            return is_alike and all(fits(each, item, objects) for each, item in zip(value, items))
    return form[0] != "choice" and meets(value, boundary.Number(number_type(form), form))


def conform(callee: str, form: Form, objects: Mapping[str, Any], result: Any) -> Any:
    """The same values as a host call gave, in objects of exactly the form's types. A list becomes a tuple."""
    match form:
        case ("python" | "numpy", _):
            kind = number_type(form)
            if type(result) is kind or (np.ndim(result) == 0 and np.asarray(result).dtype == np.dtype(kind)):
                return kind(result)
        case ("array", dtype, rank, writeable):
            array = result
            if type(array) is not np.ndarray or not array.flags.c_contiguous or array.flags.writeable != writeable:
                array = np.array(result, order="C")
                array.setflags(write=writeable)
            if array.dtype == dtype and array.ndim == rank:
                return array
        case ("tuple", name, *items):
            if isinstance(result, tuple | list) and len(result) == len(items):
                kind = host_object(objects, name)
                conformed = [conform(callee, item, objects, each) for item, each in zip(items, result)]
                return tuple.__new__(kind if issubclass(kind, tuple) else tuple, conformed)
        case _:
            return result
    raise RuntimeError(f"burnish expected {form} from `{callee}`, but it gave {result!r}")
