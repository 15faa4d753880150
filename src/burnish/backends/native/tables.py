"""Spelling a signature's inputs and forms as the tables that the support code follows."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from types import FunctionType
from typing import Any

import numpy as np

from burnish import boundary
from burnish.backends.native import layouts
from burnish.backends.native.support import core
from burnish.boundary import DENSE, ROWS, Form, host_object
from burnish.matching import conform


def _is_complex(form: Form) -> bool:
    return bool(form[1] == "complex" if form[0] == "python" else np.dtype(form[1]).kind == "c")


class Tables:
    """Makes tables, and keeps alive both them and the objects whose addresses they hold."""

    def __init__(self, objects: Mapping[str, Any]) -> None:
        self.objects = objects
        self.function = core.address_of
        self._alive: list[Any] = []

    def object(self, thing: Any) -> int:
        self._alive.append(thing)
        return id(thing)

    def table(self, table: Any) -> int:
        self._alive.append(table)
        return ctypes.addressof(table)

    def array(self, kind: Any, items: Sequence[Any]) -> int:
        return self.table((kind * len(items))(*items))

    def inputs(self, inputs: Sequence[boundary.Input], distinct: Iterable[int] = ()) -> int:
        """`distinct` numbers the arrays in which no two items may meet."""
        rows, word = [], 0
        has_heap = any(isinstance(each.expected, boundary.ContainerOf) for each in inputs)
        for source, expected in inputs:
            row = layouts.Input(word=word, flags=has_heap)
            finder = self._describe_source(row, source)
            if finder == "item" and isinstance(inputs[row.parent].expected, boundary.ListOf):
                finder = "list_item"
            matcher, words = self._describe_expectation(row, expected)
            row.find, row.match = finder and self.function(f"find_{finder}"), self.function(f"match_{matcher}")
            rows.append(row)
            word += words
        for number in distinct:
            rows[number].distinct = 1
        return self.array(layouts.Input, rows)

    def expecting(self, expected: boundary.Expectation, word: int = 0) -> Any:
        """An input with no source."""
        row = layouts.Input(word=word)
        row.match = self.function(f"match_{self._describe_expectation(row, expected)[0]}")
        return row

    def _describe_source(self, row: Any, source: boundary.Source) -> str | None:
        match source:
            case boundary.Argument(position):
                row.position = position
                return None
            case boundary.Item(parent, position):
                row.parent, row.position = parent, position
                return "item"
            case boundary.Value(parent, key) | boundary.Field(parent, key):
                row.parent, row.key = parent, self.object(sys.intern(key) if isinstance(key, str) else key)
                return "value" if isinstance(source, boundary.Value) else "own_attribute"
            case boundary.Entry(namespace, key):
                row.holder, row.key = self.object(namespace), self.object(sys.intern(key))
                return "entry"
            case boundary.Cell(cell):
                row.holder = self.object(cell) + layouts.Object.content.offset
                return "field"
            case boundary.Attribute(owner, name) if type(owner) is FunctionType and name in layouts.FUNCTION_FIELDS:
                row.holder, row.key = self.object(owner) + layouts.FUNCTION_FIELDS[name], id(None)
                return "field"
        row.holder, row.key = self.object(source.owner), self.object(sys.intern(source.name))
        return "attribute"

    def _describe_expectation(self, row: Any, expected: boundary.Expectation) -> tuple[str, int]:
        """Fill in the row, and give the name of its matcher and how many words that fills."""
        match expected:
            case boundary.Missing():
                return "same", 0
            case boundary.Same(value):
                row.expected = self.object(value)
                return "same", 0
            case boundary.Equal(value):
                row.type, row.expected = self.object(type(value)), self.object(value)
                return "equal", 0
            case boundary.Address(kind):
                row.type = self.object(kind)
                return "address", 1
            case boundary.TupleOf(kind, length):
                row.type, row.count = self.object(kind), length
                return "tuple", 0
            case boundary.ListOf(length):
                row.type, row.count = id(list), length
                return "list", 0
            case boundary.DictOf(keys):
                row.type, row.expected = id(dict), self.object(keys)
                return "dict", 0
            case boundary.InstanceOf(kind):
                row.type = self.object(kind)
                return "any", 0
            case boundary.BorrowedOf(kind, _):
                row.type, row.count, row.size = id(kind), boundary.FREE_READS, boundary.ITEMS_PER_READ[kind]
                return "borrowed", 0
            case boundary.ContainerOf(kind, form):
                from burnish.backends.native.container_tables import describe_container

                describe_container(self, row, kind, form)
                return "container", 1
            case boundary.Number(kind, form):
                row.type, row.size = self.object(kind), np.dtype(kind).itemsize
                return ("complex", 2) if _is_complex(form) else (kind.__name__ if kind in (bool, int) else "real", 1)
        rank = len(expected.order)
        row.type, row.expected = id(expected.type), self.object(expected.dtype)
        row.count, row.size = rank, expected.dtype.itemsize
        row.flags_mask = layouts.WRITEABLE | layouts.C_CONTIGUOUS | layouts.F_CONTIGUOUS
        row.flags = layouts.WRITEABLE * expected.writeable
        if expected.packing != DENSE:
            row.order = self.array(ctypes.c_int64, expected.order[::-1])
            row.rows, row.broadcast = expected.packing == ROWS, expected.broadcast
        elif expected.order == tuple(range(rank)):
            row.flags_mask &= ~layouts.F_CONTIGUOUS
            row.flags |= layouts.C_CONTIGUOUS
        else:
            row.flags |= layouts.F_CONTIGUOUS
        is_plain_vector = rank == 1 and expected.packing != ROWS and not expected.broadcast
        return "vector" if is_plain_vector else "array", 2 + 2 * rank

    def node(self, boxer: str, children: Sequence[int] = (), **fields: int | None) -> int:
        """One `layouts.Form`."""
        if children:
            fields.update(count=len(children), children=self.array(ctypes.c_void_p, children))
        return self.table(layouts.Form(box=self.function(f"box_{boxer}"), **fields))

    def tuple_node(self, children: Sequence[int], convert: Callable[[Any], Any] | None = None) -> int:
        return self.node("tuple", children, object=self.object(convert) if convert else None)

    def form(self, form: Form) -> int:
        reader = _FormReader(self)
        root = reader.read(form, certain=True)
        early = reader.early_nodes()
        return self.tuple_node([*early, root], itemgetter(-1)) if early else root

    def host_call(self, callee: str, takes: Form, gives: Form) -> Any:
        results: list[boundary.Input] = []
        _expect(gives, boundary.Argument(0), self.objects, results)
        named = host_object(self.objects, callee)
        named = named if isinstance(named, boundary.HostFunction) else boundary.HostFunction(named)
        keywords = tuple(map(sys.intern, named.names))
        reader = _FormReader(self)
        arguments = [reader.read(form, certain=True) for form in takes[2:]]
        forms = [*reader.early_nodes(), *arguments]
        return layouts.HostCall(
            callee=self.object(named.function),
            takes=self.array(ctypes.c_void_p, forms),
            takes_count=len(forms),
            first=len(forms) - len(arguments),
            positional=len(arguments) - len(keywords),
            keywords=self.object(keywords) if keywords else None,
            then=self.object(named.then) if named.then else None,
            gives=self.inputs(results),
            gives_count=len(results),
            conform=None if gives[0] == "hoped" else self.object(partial(conform, callee, gives, self.objects)),
        )


class _FormReader:
    """Reads one form, and hands out its words in order."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.used = 0
        self.arrays: list[int] = []
        self.later_arrays: list[dict[str, Any]] = []  # Those after the first that no choice can pass over.

    def take(self, count: int) -> int:
        self.used += count
        return self.used - count

    def early_nodes(self) -> list[int]:
        """Whole arrays are boxed first, so that a view which comes before one can have it as its base."""
        return [self.tables.node("array_if_whole", **fields) for fields in self.later_arrays]

    def read(self, form: Form, certain: bool) -> int:
        tables = self.tables
        match form:
            case ("object", name):
                return tables.node("object", object=tables.object(host_object(tables.objects, name)))
            case ("input", index):
                return tables.node("input", count=index)
            case ("address",):
                return tables.node("address", word=self.take(1))
            case ("python", kind):
                return tables.node(kind, word=self.take(1 + _is_complex(form)))
            case ("numpy", dtype):
                boxer = "complex64" if np.dtype(dtype) == np.complex64 else "numpy"
                return tables.node(boxer, word=self.take(1 + _is_complex(form)), object=tables.object(np.dtype(dtype)))
            case ("array", dtype, rank, writeable):
                fields: dict[str, Any] = {
                    "word": self.take(3 + 2 * rank),
                    "object": tables.object(np.dtype(dtype)),
                    "size": np.dtype(dtype).itemsize,
                    "count": rank,
                    "flags": layouts.WRITEABLE * writeable,
                }
                if certain and self.arrays:
                    self.later_arrays.append(fields)
                self.arrays.append(tables.node("array", **fields))
                return self.arrays[-1]
            case ("at", word, inner):
                self.used = int(word)
                return self.read(inner, certain)
            case ("container" | "packed", *_):
                from burnish.backends.native.container_tables import container_node

                return container_node(tables, form, self.take(1), tables.form)
            case ("again", index):
                return self.arrays[int(index)]
            case ("tuple", name, *items):
                kind = host_object(tables.objects, name)
                convert = None if kind is tuple else getattr(kind, "_make", kind)
                return tables.tuple_node([self.read(item, certain) for item in items], convert)
            case ("choice", *options):
                word = self.take(1)
                return tables.node("choice", [self.read(option, certain=False) for option in options], word=word)
        raise ValueError(f"{form!r} is not a form")


def _tuple_type(objects: Mapping[str, Any], name: str) -> Any:
    """The class in which a host call's sequence is unpacked. A list becomes a tuple."""
    kind = host_object(objects, name)
    return kind if issubclass(kind, tuple) else tuple


def _expect(form: Form, source: boundary.Source, objects: Mapping[str, Any], inputs: list[boundary.Input]) -> None:
    """Add the inputs that check and unpack an object of this form."""
    match form:
        case ("hoped", inner):
            _expect(inner, source, objects, inputs)
        case ("choice",):
            inputs.append(boundary.Input(source, boundary.Missing()))
        case ("python" | "numpy", _):
            inputs.append(boundary.Input(source, boundary.Number(boundary.number_type(form), form)))
        case ("array", dtype, rank, writeable):
            inputs.append(boundary.Input(source, boundary.ArrayOf(np.dtype(dtype), (*range(rank),), DENSE, writeable)))
        case ("tuple", name, *items):
            inputs.append(boundary.Input(source, boundary.TupleOf(_tuple_type(objects, name), len(items))))
            parent = len(inputs) - 1
            for position, item in enumerate(items):
                _expect(item, boundary.Item(parent, position), objects, inputs)
