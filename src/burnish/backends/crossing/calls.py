"""One call: matching it against a signature, and making objects from values and values from objects."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from burnish import boundary
from burnish.addresses import object_at
from burnish.backends.crossing.containers import Containers
from burnish.backends.crossing.values import Store, number_of, part_count, parts_of
from burnish.boundary import ArrayOf, Form, Signature, host_object, number_type
from burnish.ir.evaluation import Missed
from burnish.matching import conform, find, fits, meets


class Crossing:
    def __init__(self, signature: Signature, store: Store) -> None:
        self.signature, self.store = signature, store
        self.found: list[Any] = []  # The object that each input has found.
        self.containers = Containers(signature.objects, store)

    def enter(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any] | None:
        """The values of the main function's parameters, or None if the call is not one for this signature."""
        signature, found = self.signature, self.found
        if len(args) != signature.positional or tuple(kwargs) != signature.keywords:
            return None
        arguments, values, tracked = (*args, *kwargs.values()), list[Any](), set[int]()
        for source, expected in signature.inputs:
            found.append(value := find(source, arguments, found))
            if not meets(value, expected):
                return None
            match expected:
                case boundary.Number():
                    values += parts_of(value)
                case ArrayOf():
                    values += self.store.spell(value)
                case boundary.Address():
                    values.append(id(value))
                case boundary.ListOf() | boundary.DictOf():
                    tracked.add(id(value))
                case boundary.ContainerOf(_, form):
                    values.append(self.containers.take_in(value, form))
                    if values[-1] is None:
                        return None
        for a, b in signature.apart:
            if boundary.may_meet_itself(found[a]) if a == b else boundary.spans_meet(found[a], found[b]):
                return None
        return values if tracked.isdisjoint(self.containers.copies) else None

    def box(self, form: Form, values: Sequence[Any]) -> Any:
        """The object that a form makes of these values. Those of a form that is not chosen are not looked at."""
        rest, objects, store = iter(values), self.signature.objects, self.store
        makers: list[Callable[[], Any]] = []  # One for each array form.
        wholes: list[Callable[[], Any]] = []

        def read(form: Form, certain: bool) -> Callable[[], Any]:
            match form:
                case ("object", name):
                    return partial(host_object, objects, name)
                case ("input", index):
                    return partial(self.found.__getitem__, index)
                case ("address",):
                    return partial(object_at, next(rest))
                case ("python" | "numpy", _):
                    kind = number_type(form)
                    return partial(number_of, kind, *[next(rest) for _ in range(part_count(kind))])
                case ("array", dtype, rank, writeable):
                    taken, whole = store.take(rest, rank), next(rest)
                    makers.append(cache(lambda: store.make(taken, np.dtype(dtype), writeable, bool(whole))))
                    wholes.extend(makers[-1:] if certain and whole else ())
                    return makers[-1]
                case ("again", index):
                    return makers[int(index)]
                case ("tuple", name, *forms):
                    kind, items = host_object(objects, name), [read(item, certain) for item in forms]
                    return lambda: getattr(kind, "_make", kind)(tuple([item() for item in items]))
                case ("choice", *forms):
                    choice, options = next(rest), [read(option, False) for option in forms]
                    return lambda: options[choice]()
                case ("container", *_):
                    return partial(self.containers.give, form, next(rest))
            raise ValueError(f"{form!r} is not a form")

        root = read(form, True)
        for make in wholes:  # First, so that a view which comes before one can have it as its base.
            make()
        return root()

    def call(self, callee: str, takes: Form, gives: Form, operands: Sequence[Any]) -> list[Any]:
        """Make a `host.call`, and give its results."""
        objects = self.signature.objects
        result = host_object(objects, callee)(*self.box(takes, operands))
        if gives[0] == "hoped":
            if not fits(result, gives[1], objects):
                raise Missed
            gives = gives[1]
        return self._unbox(gives, conform(callee, gives, objects, result))

    def _unbox(self, form: Form, value: Any) -> list[Any]:
        match form:
            case ("python" | "numpy", _):
                return parts_of(value)
            case ("array", *_):
                return list(self.store.spell(value))
            case ("tuple", _, *forms):
                return [leaf for item, each in zip(forms, value) for leaf in self._unbox(item, each)]
        return []
