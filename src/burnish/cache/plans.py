"""The steps by which a compilation came to the live objects that it depends on.

The writer of an entry and each reader take the same steps in the same code, so their surveys can be compared.

    ["name", module, path]          look at what a module has under a name
    ["input", source, expected]     find one of the signature's inputs. With no `expected`, it is that very object
    ["own"]                         an input that only guards burnish's own code, which the key covers already
    ["salt"]                        look at how this process hashes strings
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from inspect import getattr_static
from itertools import combinations
from types import FunctionType
from typing import Any

import numpy as np

from burnish import boundary
from burnish.boundary import LARGE_ARRAY, SHORT_AXIS, Input, Signature
from burnish.cache.recipes import Reader, Recipe, Writer
from burnish.cache.survey import Indescribable, Survey, is_standard, module_name, named
from burnish.matching import MISSING, find, meets

MAX_COMPARED = 32  # The most arrays of which the overlap is noted.

Step = list[Recipe]


class Mismatch(Exception):
    """The plan was made for other objects than these."""


class Walk:
    """One way through a plan. It ends with a survey, and with a signature's inputs for this process."""

    def __init__(self, survey: Survey, arguments: Sequence[Any]) -> None:
        self.survey, self.arguments = survey, arguments
        self.read = Reader(survey)
        self.inputs: list[Input] = []
        self.found: list[Any] = []

    def follows(self, plan: list[Step]) -> bool:
        """Take every step, unless the plan turns out to be for other objects."""
        try:
            for step in plan:
                self.take(step)
        except Exception:  # After a difference, an object's number may lead anywhere.
            return False
        return True

    def take(self, step: Step) -> Any:
        """It gives the object that the step has found."""
        match step:
            case ["name", module, path]:
                if module not in sys.modules and is_standard(module):
                    import_module(module)
                self.survey.visit(value := named(module, path))
            case ["input", source, expected]:
                value = self._find(self.read(source), expected)
            case ["own"]:
                value = self._find(boundary.Entry({}, "nothing"), None)
            case ["salt"]:
                self.survey.visit(value := hash("salt"))
        return value

    def _find(self, source: boundary.Source, recipe: Recipe) -> Any:
        if isinstance(source, boundary.Field | boundary.Attribute):
            owner = self.found[source.input] if isinstance(source, boundary.Field) else source.owner
            if not isinstance(owner, type | FunctionType) and _is_computed(getattr_static(owner, source.name, None)):
                raise Mismatch  # The class has been edited, and its code is not to be run from here.
        value = find(source, self.arguments, self.found)
        expected: boundary.Expectation
        if recipe is None:
            self.survey.visit(value)
            expected = boundary.Missing() if value is MISSING else boundary.Same(value)
        else:
            self.survey.visit(type(value), None if type(source[0]) is boundary.Supplied else _outline(value))
            if not meets(value, expected := self.read(recipe)):
                raise Mismatch
        self.found.append(value)
        self.inputs.append(Input(source, expected))
        return value

    def digest(self) -> str:
        arrays = [each for each in self.found if isinstance(each, np.ndarray)][:MAX_COMPARED]
        self.survey.facts.append([boundary.spans_meet(a, b) for a, b in combinations(arrays, 2)])
        return self.survey.digest()


def _is_computed(member: Any) -> bool:
    is_descriptor = isinstance(member, property) or type(getattr(type(member), "__get__", None)) is FunctionType
    return is_descriptor and not callable(member)


def _outline(value: Any, depth: int = 0) -> Any:
    """What an example may make the code slower for. Guards keep it right, but it should not serve plainer calls."""
    if isinstance(value, np.ndarray):
        shortest = SHORT_AXIS if value.ndim > 1 and value.size >= LARGE_ARRAY else 1
        return tuple(extent if extent <= shortest else None for extent in value.shape)
    if type(value) is int or isinstance(value, np.signedinteger):
        return bool(value < 0), bool(value >= 2**31)
    if type(value) in (list, dict) and value and depth < 3:  # This spares trying the code for other items.
        first = next(iter(value.values() if type(value) is dict else value))
        return type(first).__name__, _outline(first, depth + 1) if type(first) is type(value) else None
    return None


def make(signature: Signature, walk: Walk) -> list[Step]:
    """The plan for a signature, which the walk takes meanwhile."""
    steps: list[Step] = []
    write = Writer(walk.survey)

    def take(step: Step, wanted: Any = MISSING) -> None:
        steps.append(step)
        if walk.take(step) is not wanted and wanted is not MISSING:
            raise Mismatch  # It has been rebound since the compiler looked.

    for (module, name), value in signature.settled.items():
        take(["name", module, name], value)
    for source, expected in signature.inputs:
        is_identity = isinstance(expected, boundary.Same | boundary.Missing)
        if isinstance(source, boundary.Entry | boundary.Cell | boundary.Attribute):
            holder = source[0]
            if walk.survey.number_of(holder) is None and type(holder) is not boundary.Supplied:
                if is_identity and _is_own(holder):
                    take(["own"])
                    continue
                take(["name", _imported_as(holder), ""])
        for each in _items_named(expected, signature):
            if walk.survey.number_of(each) is None and (place := _place_of(each)):
                take(["name", *place])
        if is_identity:
            take(["input", write(source), None])
            if not meets(walk.found[-1], expected):
                raise Mismatch
        else:
            ahead = walk.survey.copy()  # The expectation names the object's class, which the step itself will visit.
            ahead.visit(type(find(source, walk.arguments, walk.found)))
            take(["input", write(source), Writer(ahead)(expected)])
    if signature.is_salted:
        take(["salt"])
    return steps


def _is_own(holder: Any) -> bool:
    namespace = holder.__globals__ if type(holder) is FunctionType else holder
    return type(namespace) is dict and str(namespace.get("__name__")).startswith("burnish.")


def _imported_as(holder: Any) -> str:
    """The one way to a namespace that leaves no guard is an `import` statement within a function."""
    name = holder.get("__name__") if type(holder) is dict else None
    if getattr(sys.modules.get(str(name)), "__dict__", None) is not holder:
        raise Indescribable(f"an unguarded {type(holder).__name__}")
    return module_name(name)


def _items_named(expected: boundary.Expectation, signature: Signature) -> Iterator[Any]:
    """The objects that a container's items are compared with. The comparison makes it safe to find them by name."""
    forms = [expected.form] if isinstance(expected, boundary.ContainerOf | boundary.BorrowedOf) else []
    for form in forms:
        forms += [part for part in form if type(part) is tuple]
        if len(form) > 1 and form[0] in ("object", "tuple") and form[1] in signature.objects:
            yield signature.objects[form[1]]


def _place_of(value: Any) -> tuple[str, str] | None:
    for each in (value, type(value)):  # An enum's member comes with its class.
        module, path = getattr(each, "__module__", None), getattr(each, "__qualname__", None)
        if isinstance(path, str) and not is_standard(module) and named(str(module), path) is each:
            return module_name(module), path
    return None
