"""Objects as JSON, from which another process makes its own.

A recipe is a string, a small int, a bool or None, which stands for itself, or a list whose first item says what to make
of the rest. A user's object has a recipe only if a survey has met it, and that is its number. So nothing of the user's
is ever copied, and reading a recipe runs none of the user's code.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from enum import Enum
from functools import partial
from importlib import import_module
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from burnish import boundary
from burnish.cache import detaching
from burnish.cache.survey import Indescribable, Survey, is_standard, named

Recipe = Any

_SEQUENCES: dict[type, str] = {tuple: "tuple", list: "list"}


class Writer:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.strings: set[str] = set()  # All that have been written.
        self._begun: set[Any] = set()  # The functions whose recipes are being written.

    def __call__(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is str:
            self.strings.add(value)
            return value
        if kind is bool or value is None:
            return value
        if kind is int:
            return value if value.bit_length() <= 64 else ["int", hex(value)]
        if (number := self.survey.number_of(value)) is not None:
            return ["met", number]
        if kind in _SEQUENCES:
            return [_SEQUENCES[kind], *map(self, value)]
        if kind.__module__.startswith("burnish.") and (record := self._of_record(value)):
            return record
        return self._of_data(value) or self._of_callable(value)

    def _call(self, function: Any, *arguments: Any) -> Recipe:
        return ["call", *map(self, (function, *arguments))]

    def _of_record(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is boundary.Supplied:
            if value.make is None and type(value["value"]) is int:
                raise Indescribable("an address")
            return ["call", self(kind), self._call(value.make) if value.make else self(value["value"])]
        if kind.__module__ == "burnish.ir.types" and named(kind.__module__, str(value)) is value:
            return ["name", kind.__module__, str(value)]
        if kind.__name__ == "Location":
            file = self.survey.files.get(value.file, value.file)
            return ["place", file, *value[1:-1], self(value.caller)]
        if isinstance(value, tuple) or (kind.__module__ == boundary.__name__ and hasattr(kind, "__match_args__")):
            fields = [getattr(value, name) for name in kind.__match_args__]
            if detaching.is_in_compiler(kind.__module__):
                return ["namespace", self(dict(zip(kind.__match_args__, fields)))]
            return self._call(kind, *fields)
        return None

    def _of_data(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is dict and "__name__" not in value:
            return ["dict", *(self(each) for pair in value.items() for each in pair)]
        if kind is bytes:
            return ["bytes", value.hex()]
        if kind in (float, complex) or (isinstance(value, np.number | np.bool_) and kind is value.dtype.type):
            bits = np.asarray(value)
            return ["number", bits.dtype.char, bits.tobytes().hex(), kind in (float, complex)]
        if kind is np.ndarray and value.dtype.kind in "biufc" and value.flags.c_contiguous:  # Never the user's.
            return ["array", self(value.dtype), self(value.shape), value.tobytes().hex()]
        if isinstance(value, np.dtype) and value.kind in "biufc" and value.isnative and value.metadata is None:
            return ["dtype", value.char]
        if kind is slice or kind is range:
            return self._call(kind, value.start, value.stop, value.step)
        if isinstance(value, Enum):
            return self._call(kind, value.value)
        if value is Ellipsis or value is NotImplemented:
            return ["name", "builtins", str(value)]
        if kind is ModuleType:
            return ["name", value.__name__, ""] if is_standard(value.__name__) else None
        return None

    def _of_callable(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is partial:
            return ["partial", self(value.func), self(value.args), self(value.keywords)]
        if kind in (operator.itemgetter, operator.attrgetter):
            return self._call(kind, *value.__reduce__()[1])
        if kind is FunctionType and value.__globals__.get("__name__", "").startswith("burnish."):
            return self._of_own_function(value)
        if (
            kind is MethodType
            and isinstance(owner := value.__self__, type)
            and detaching.is_in_compiler(value.__module__)
        ):
            return ["method", self(value.__func__), self._part_of(owner, value.__func__)]
        if found := by_name(value):
            return found
        owner = getattr(value, "__self__" if kind in _BOUND else "__objclass__", None)
        if owner is not None and getattr(owner, value.__name__, None) == value:
            return self._call(getattr, owner, value.__name__)
        raise Indescribable(f"{kind.__qualname__} {getattr(value, '__qualname__', '')}")

    def _part_of(self, owner: Any, reader: FunctionType) -> Recipe:
        """Stands for a class or a module of the compiler, to a function that only reads its attributes."""
        names = [name for name in reader.__code__.co_names if not name.startswith("__") and name != reader.__name__]
        return ["namespace", self({name: getattr(owner, name) for name in names if hasattr(owner, name)})]

    def _of_own_function(self, function: FunctionType) -> Recipe:
        module = function.__globals__["__name__"]
        if not detaching.is_in_compiler(module) and (found := by_name(function)):
            return found
        if function in self._begun:
            raise Indescribable(function.__qualname__)
        self._begun.add(function)
        try:
            cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
            parts = [self(each) for each in (function.__defaults__, function.__kwdefaults__, cells)]
            try:
                namespace = ["dict"]
                for name, used in detaching.globals_used(function).items():
                    is_module = isinstance(used, ModuleType) or type(used).__module__ == "burnish.deferring"
                    is_heavy = is_module and detaching.is_in_compiler(used.__name__)
                    namespace += name, self._part_of(used, function) if is_heavy else self(used)
            except Indescribable:
                namespace = self._call(vars, import_module(module))
            return [
                "function",
                module,
                function.__code__.co_filename,
                detaching.mark(function.__code__),
                namespace,
                *parts,
            ]
        finally:
            self._begun.remove(function)


_BOUND = (BuiltinFunctionType, MethodType, MethodWrapperType)


def by_name(value: Any) -> Recipe:
    """For something that comes with Python, NumPy or burnish."""
    if value is type(None):
        return ["call", ["name", "builtins", "type"], None]
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    owner = getattr(value, "__objclass__", value)  # A method of a builtin class has no module of its own.
    places = [(getattr(owner, "__module__", None) or "numpy", name), *_NAMELESS]
    for module, path in places:
        if isinstance(path, str) and is_standard(module):
            found = named(module, path)
            if found is value:
                return ["name", module, path]
            if getattr(found, "_implementation", None) is value:
                return ["name", module, f"{path}._implementation"]
    return None


_NAMELESS = [
    ("numpy.random.mtrand", "_rand"),
    ("random", "_inst"),
    ("burnish.boundary", "NO_VALUE"),
    ("burnish.boundary", "UNREACHED"),
]


class Reader:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey

    def __call__(self, recipe: Recipe) -> Any:
        if type(recipe) is not list:
            return recipe
        tag, *parts = recipe
        if tag == "met":
            return self.survey.objects[parts[0]]
        parts = [self(part) if type(part) is list else part for part in parts]
        if tag == "place":
            from burnish.ir.location import Location

            return Location([*self.survey.files][parts[0]] if type(parts[0]) is int else parts[0], *parts[1:])
        return _MAKERS[tag](*parts)


def _imported(module: str, path: str) -> Any:
    found = import_module(module)
    return operator.attrgetter(path)(found) if path else found


def _number(code: str, bits: str, is_python: bool) -> Any:
    number = np.frombuffer(bytes.fromhex(bits), code)[0]
    return number.item() if is_python else number


def _function(
    module: str,
    file: str,
    mark: str,
    namespace: dict[str, Any],
    defaults: Any,
    named_defaults: Any,
    cells: tuple[Any, ...],
) -> FunctionType:
    namespace.setdefault("__name__", module)
    made = FunctionType(detaching.code_of(module, file, mark), namespace, None, defaults, tuple(map(CellType, cells)))
    made.__kwdefaults__ = named_defaults
    return made


_MAKERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: [*items],
    "dict": lambda *items: dict(zip(items[::2], items[1::2])),
    "int": partial(int, base=16),
    "bytes": bytes.fromhex,
    "number": _number,
    "dtype": np.dtype,
    "array": lambda dtype, shape, bits: np.frombuffer(bytearray.fromhex(bits), dtype).reshape(shape).copy(),
    "name": _imported,
    "call": operator.call,
    "partial": lambda function, arguments, keywords: partial(function, *arguments, **keywords),
    "method": MethodType,
    "namespace": lambda fields: SimpleNamespace(**fields),
    "function": _function,
}
