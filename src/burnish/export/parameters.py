"""Sorting a case's inputs into the parameters of an export, and what is frozen into it."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from burnish import boundary
from burnish.backends.standalone import Item
from burnish.backends.standalone.code import Code
from burnish.dialects import buffers, ints, system
from burnish.dialects.mem import ptr
from burnish.export.cases import Case
from burnish.ir import Location, Type, Value, i64
from burnish.specialize.values import element_type, part_count

Path = tuple[str | int, ...]  # The position of an argument, and then the keys that lead into it.
_PARTS = (boundary.Item, boundary.Value, boundary.Field)


class Found(NamedTuple):
    """What one input finds in the example."""

    expected: boundary.Expectation
    value: Any
    name: str
    path: Path | None  # None for what does not come from an argument.
    store: Location | None


def survey(function: FunctionType, case: Case) -> list[Found]:
    names, found, arrays = _argument_names(function, case.signature), list[Found](), 0
    for source, expected in case.signature.inputs:
        path: Path | None = None
        if isinstance(source, boundary.Argument):
            value, name, path = case.arguments[source.position], names[source.position], (source.position,)
        elif isinstance(source, _PARTS):
            parent, key = found[source.input], source[1]
            value = getattr(parent.value, str(key), None) if isinstance(source, boundary.Field) else parent.value[key]
            label = parent.value._fields[key] if type(key) is int and hasattr(parent.value, "_fields") else key
            name, path = f"{parent.name}_{label}", parent.path and (*parent.path, key)
        elif isinstance(source, boundary.Entry):
            value, name = source.namespace.get(source.key), source.key
        elif isinstance(source, boundary.Cell):
            value = None if isinstance(expected, boundary.Missing) else source.cell.cell_contents
            cells = zip(function.__code__.co_freevars, function.__closure__ or ())
            name = next((name for name, cell in cells if cell is source.cell), "closure")
        else:
            value, name = getattr(source.owner, source.name, None), source.name
        is_array = isinstance(expected, boundary.ArrayOf)
        found.append(Found(expected, value, name, path, case.stores.get(arrays) if is_array else None))
        arrays += is_array
    return found


def _argument_names(function: FunctionType, signature: boundary.Signature) -> list[str]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL][: signature.positional]
    rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "")
    return [*names, *(f"{rest}_{at}" for at in range(signature.positional - len(names))), *signature.keywords]


def item_for(found: Found) -> Item | None:
    """None for an input that fills no parameter."""
    match found.expected:
        case boundary.Number(kind):
            return Item(found.name, np.dtype(kind))
        case boundary.ArrayOf(dtype, order, packing):
            return Item(found.name, dtype, len(order), found.store is not None, order, packing)
    return None


def types_of(item: Item) -> list[Type]:
    """Those of a parameter."""
    if item.rank is None:
        return [element_type(item.dtype)] * part_count(item.dtype)
    return [ptr, *[i64] * 2 * item.rank]


class Array(NamedTuple):
    """An array as the values of a lowered function."""

    data: Value
    owner: Value
    shape: Sequence[Value]
    strides: Sequence[Value]

    @staticmethod
    def take(values: Iterator[Value], rank: int) -> Array:
        return Array(next(values), next(values), *([next(values) for _ in range(rank)] for _ in range(2)))

    def values(self) -> list[Value]:
        return [self.data, self.owner, *self.shape, *self.strides]

    def is_empty(self, code: Code) -> Value:
        return code.either(*(code.compare(extent, "eq", 0) for extent in self.shape))


def check_layout(code: Code, item: Item, array: Array) -> None:
    """As in NumPy, the stride of an axis of one item says nothing, and an empty array has every layout."""
    if not array.shape:
        return
    possible = (code.compare(extent, "le", buffers.MAX_EXTENT, unsigned=True) for extent in array.shape)
    name = item.name.replace("{", "{{").replace("}", "}}")
    code.check(code.both(*possible), "TypeError", f"`{name}` has an impossible extent")
    if item.packing == buffers.STRIDED:
        return
    step, fits = code.of(item.dtype.itemsize), []
    for axis in item.order[::-1][: None if item.packing == buffers.DENSE else 1]:
        fits.append(
            code.either(code.compare(array.strides[axis], "eq", step), code.compare(array.shape[axis], "eq", 1))
        )
        step = code.mul(step, array.shape[axis])
    code.check(code.either(code.both(*fits), array.is_empty(code)), "TypeError", f"`{name}` must be {item.layout}")


def _magnitude(code: Code, number: Value) -> Value:
    return code.apply(ints.Max, number, code.sub(0, number))


def _span(code: Code, item: Item, array: Array) -> tuple[Value, Value]:
    low = code.apply(system.Address, array.data)
    if item.packing == buffers.DENSE:
        size = code.of(item.dtype.itemsize)
        for extent in array.shape:
            size = code.mul(size, extent)
        return low, code.add(low, size)
    high = code.add(low, item.dtype.itemsize)
    for extent, stride in zip(array.shape, array.strides):
        reach = code.mul(code.sub(extent, 1), stride)
        low, high = code.add(low, code.apply(ints.Min, reach, 0)), code.add(high, code.apply(ints.Max, reach, 0))
    return low, high


def are_apart(code: Code, first: tuple[Item, Array], second: tuple[Item, Array]) -> Value:
    """The test of `Signature.apart`. It may fail for an empty array, which the general case then takes."""
    if first is not second:
        (low, high), (other_low, other_high) = _span(code, *first), _span(code, *second)
        return code.either(code.compare(high, "le", other_low, True), code.compare(other_high, "le", low, True))
    item, array = first
    span, clear = code.of(item.dtype.itemsize), []
    for axis in reversed(item.order):
        stride, extent = _magnitude(code, array.strides[axis]), array.shape[axis]
        clear.append(code.either(code.compare(extent, "le", 1), code.compare(stride, "ge", span)))
        span = code.add(span, code.mul(stride, code.sub(extent, 1)))
    return code.both(*clear)
