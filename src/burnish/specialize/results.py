"""Values that leave compiled code, as its result or for a host call, and the forms that make objects of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from burnish.boundary import Form
from burnish.ir import FunctionDefinition, Value
from burnish.passes.manager import PassContext
from burnish.specialize import views
from burnish.specialize.control import Control
from burnish.specialize.families import Family, NeedsHeap
from burnish.specialize.values import (
    NONE,
    Abstract,
    Array,
    Constant,
    Container,
    Deferred,
    Instance,
    Record,
    Scalar,
    Tracked,
    Union,
    element_type,
    is_tuple,
    part_count,
    typed_buffer,
)


class Results(Control):
    # Set by a part of the library that has made values which the rest does not know, to convert them for each call.
    adapt_arguments: Callable[[Callable[..., Any], Sequence[Abstract]], Sequence[Abstract]] | None = None

    def __init__(self, function: FunctionDefinition, context: PassContext) -> None:
        super().__init__(function, context, speculate=True)
        self.takes_mapped = False  # Whether some input is a `np.memmap`.
        self._family_numbers: dict[Family, int] = {}

    def sharing(self, family: Family) -> tuple[int, bool]:
        """For the form of a container that is one with a Python object: its family's number, and whether it changes."""
        return self._family_numbers.setdefault(family, len(self._family_numbers) + 1), family.changed

    def export(
        self,
        value: Abstract,
        leaves: list[Value],
        arrays: list[Array],
        results: list[Tracked] | None = None,
    ) -> Form:
        """The form of an object. Its IR values and its arrays are added to those given.

        A result keeps the identity of its containers, and the tracked ones are added to `results`. Others are copies.
        """
        if self.adapt_arguments and not leaves:
            self._prepare(value)
        if isinstance(value, Scalar):
            leaves += value.parts
            return ("python", value.python_type.__name__) if value.python else ("numpy", value.dtype.str)
        if isinstance(value, Array):
            if value in arrays:
                return ("again", arrays.index(value))
            arrays.append(value)
            leaves += views.as_buffer(self, value), value.whole
            form = "array", value.dtype.str, value.rank, bool(value.writeable)
            if value.mapped and results is not None:
                from burnish.specialize import mapped

                return mapped.form_with_class(self, form, value.mapped)
            return form
        if isinstance(value, Union):
            leaves.append(value.tag)
            return ("choice", *(self.export(option, leaves, arrays, results) for option in value.options))
        if isinstance(value, Constant):
            return ("object", self.host(value.value, type(value.value).__name__))
        if isinstance(value, Instance):
            return ("input", value.input)
        if isinstance(value, Container):
            from burnish.specialize import storage

            leaves.append(value.handle)
            sharing = (lambda _: None) if results is None else self.sharing
            return storage.form_of(self, value.kind, value.family, sharing)  # type: ignore[arg-type]
        if isinstance(value, Tracked) and results is not None:
            if value.cell.original:
                return ("input", value.cell.input)
            if value in results:
                raise NeedsHeap([value.cell.site])
            results.append(value)
        name, parts = self._taken_apart(value)
        return ("tuple", name, *(self.export(part, leaves, arrays, results) for part in parts))

    def _prepare(self, value: Abstract) -> Abstract:
        """Make the checks that some kinds of record need before they can become objects."""
        if isinstance(value, Union):
            self.cases(value, self._prepare)
        elif isinstance(value, Record) and (prepare := getattr(value.kind, "prepare", None)):
            prepare(self, value)
        elif isinstance(value, Deferred):
            self._prepare(Record(tuple, value.arguments))
        elif isinstance(value, Record | Tracked):
            for item in (value if isinstance(value, Record) else self.content(value)).items:
                self._prepare(item)
        return NONE

    def maker_of(self, kind: Any, prepared: bool = False) -> str:
        """The name of a function that makes the object of a record from the tuple of its items."""
        if issubclass(kind, tuple):
            return self.host(kind, kind.__name__)
        if hasattr(kind, "keys"):
            return self.host(partial(_dict_of, kind.keys), "make")
        if (restore := getattr(kind, "restore", None)) and (prepared or not hasattr(kind, "prepare")):
            return self.host(restore, "restore")
        if kind in (range, slice):
            return self.host(partial(_spread, kind), "make")
        if (stands_for := getattr(kind, "stands_for", kind)) is int:
            self.refuse("an int here needs more than 64 bits")
        self.refuse(f"this {stands_for.__name__} cannot leave compiled code")

    def _taken_apart(self, value: Abstract) -> tuple[str, Sequence[Abstract]]:
        """The name of a function that makes the object from a tuple, and the items of that tuple."""
        if isinstance(value, Tracked):
            content = self.content(value)
            return self.host(list, "list") if is_tuple(content) else self.maker_of(content.kind), content.items
        if isinstance(value, Record):
            return self.maker_of(value.kind, prepared=True), value.items
        if isinstance(value, Deferred):
            if value.epoch is not None and (value.epoch != self.epoch or value.born is not self.scopes[-1].block):
                self.refuse("a message that shows an array or a container can be compiled only if it is used at once")
            return self.host(partial(_spread, value.function), "make"), value.arguments
        self.refuse(f"this {value.describe()} cannot leave compiled code")

    def receive(self, dtype: np.dtype[Any], rank: int | None) -> tuple[Form, list[Any]]:
        """The form and IR types of a NumPy scalar, or of a new array with this rank, that a host call gives."""
        if rank is None:
            return ("numpy", dtype.str), [element_type(dtype)] * part_count(dtype)
        return ("array", dtype.str, rank, True), [typed_buffer(dtype, tuple(range(rank)), "dense")]


def _dict_of(keys: Sequence[Any], values: Sequence[Any]) -> dict[Any, Any]:
    return dict(zip(keys, values))


def _spread(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    return function(*arguments)
