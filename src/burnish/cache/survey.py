"""Describing live objects so that another process can tell whether its own are alike.

A survey numbers each object as it first meets it, and notes all that the compiler may read of it with no guard. What
may change while a process runs, such as the content of a namespace or a cell, is left out: the compiler guards what it
reads there, and a plan has a step for each guard. If two surveys have the same facts, then their objects pair off by
number, and are alike down to which of them are one and the same.
"""

from __future__ import annotations

import gc
import operator
import os
import sys
from enum import Enum, FlagBoundary
from types import (
    BuiltinFunctionType,
    CellType,
    ClassMethodDescriptorType,
    CodeType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from burnish.boundary import HEAP_TYPE
from burnish.cache.store import digest_of
from burnish.matching import MISSING

_VALID_VERSION_TAG = 1 << 19  # A flag that comes and goes with CPython's own cache of attributes.
_LIBRARY = os.path.dirname(os.__file__)
_ATOMS = frozenset((type(None), bool, str, bytes, range, type(...), type(NotImplemented)))
_DESCRIPTORS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_NUMBERS = (float, complex, np.number, np.bool_)

_VALUES = (str, bytes, int, float, complex, frozenset)
# The special methods that the compiler never runs. It may run any other on an enum's member or a callable object.
_NEVER_RUN = frozenset((
    "__new__", "__init__", "__post_init__", "__call__", "__repr__", "__str__", "__format__", "__setattr__",
    "__delattr__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__replace__", "__init_subclass__",
    "__new_member__", "__annotate_func__",
))  # fmt: skip
# Made when something first asks for them, or of no meaning to compiled code.
_INCIDENTAL = frozenset(("__module__", "__doc__", "__slotnames__", "__annotations__", "__firstlineno__"))


class Indescribable(Exception):
    """What was compiled depends on something that another process could not check, or could not make again."""


def module_name(name: object) -> str:
    """A spawned worker has the script under another name."""
    return "__main__" if name == "__mp_main__" else str(name)


def is_standard(module: object) -> bool:
    """Whether a module of this name comes with Python, NumPy or burnish, whose versions are part of every key."""
    package = str(module).partition(".")[0]
    if package in sys.stdlib_module_names:  # Unless a file of the user's has taken its place.
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(_LIBRARY)
    return package in ("numpy", "burnish")


def named(module: str, path: str) -> Any:
    """What a loaded module has under a dotted name, or the module itself for ""."""
    found = sys.modules.get(module, MISSING)
    for name in path.split(".") if path else ():
        found = getattr(found, name, MISSING)
    return found


def _is_standard_class(kind: type) -> bool:
    is_fixed = not kind.__flags__ & HEAP_TYPE
    return is_standard(kind.__module__) and (is_fixed or named(kind.__module__, kind.__qualname__) is kind)


def _name(kind: type) -> str:
    return f"{module_name(kind.__module__)}.{kind.__qualname__}"


class Survey:
    def __init__(self) -> None:
        self.facts: list[object] = []
        self.objects: list[Any] = []
        self.files: dict[str, int] = {}  # They are numbered too, since a notebook names a cell anew in each session.
        self._numbers: dict[int, int] = {}

    def copy(self) -> Survey:
        twin = Survey()
        vars(twin).update({name: each.copy() for name, each in vars(self).items()})
        return twin

    def number_of(self, value: Any) -> int | None:
        return self._numbers.get(id(value))

    def digest(self) -> str:
        classes = [each for each in self.objects if isinstance(each, type)]
        # Which classes an abstract one takes for its own is written in neither of them.
        judges = [each for each in classes if type(each).__subclasscheck__ is not type.__subclasscheck__]
        classes += (int, float, complex, bool, str, tuple, list, dict, set, np.ndarray)
        return digest_of((self.facts, [_is_subclass(kind, judge) for judge in judges for kind in classes]))

    def visit(self, *values: Any) -> None:
        for value in values:
            kind = type(value)
            if kind in _ATOMS:
                self.facts.append(value)
            elif kind is int:
                self.facts.append((hex(value),))
            elif kind is tuple:
                self.facts.append(len(value))
                self.visit(*value)
            elif (number := self._numbers.get(id(value))) is not None:
                self.facts.append([number])
            elif value is MISSING:
                self.facts.append(())
            elif isinstance(value, _NUMBERS) and kind.__module__ in ("builtins", "numpy"):
                self.facts.append((kind.__name__, np.asarray(value).tobytes()))
            else:
                self._numbers[id(value)] = len(self.objects)
                self.objects.append(value)
                facts, parts = self._describe(value)
                self.facts.append((kind.__name__, facts, len(parts)))
                self.visit(*parts)

    def _describe(self, value: Any) -> tuple[object, list[Any]]:
        """Facts about an object, and the objects that can be reached from it with no guard."""
        kind = type(value)
        if kind is dict or kind is CellType:
            return (), []
        if kind is FunctionType:
            code, cells = value.__code__, value.__closure__ or ()
            parts = [code, value.__globals__, *cells]
            if "__class__" in code.co_freevars:  # `super()` reads it.
                parts.append(cells[code.co_freevars.index("__class__")].cell_contents)
            return (
                module_name(value.__module__),
                value.__name__,
                module_name(value.__globals__.get("__name__")),
            ), parts
        if kind is CodeType:
            return self._of_code(value), [*value.co_consts]
        if isinstance(value, type):
            return (_name(value), []) if _is_standard_class(value) else self._of_class(value)
        if isinstance(value, ModuleType):
            return module_name(value.__name__), [kind, vars(value)]
        if kind is BuiltinFunctionType or kind is MethodWrapperType:
            owner = value.__self__
            return value.__qualname__, [owner.__name__ if isinstance(owner, ModuleType) else owner]
        if kind is MethodType:
            return (), [value.__func__, value.__self__]
        if kind is frozenset:
            return sorted(map(_alone, value)), []
        if kind in _DESCRIPTORS:
            return value.__name__, [value.__objclass__]
        if kind is property:
            return (), [value.fget, value.fset]
        if kind is classmethod or kind is staticmethod:
            return (), [value.__func__]
        if kind is slice:
            return (), [value.start, value.stop, value.step]
        if kind is UnionType:
            return (), [*value.__args__]
        if kind is operator.itemgetter or kind is operator.attrgetter:
            return (), [value.__reduce__()[1]]
        if kind.__module__.startswith(("burnish.", "numba.")):
            return _of_decorated(value)
        return _of_numpy_object(value) or _of_instance(value)

    def _of_code(self, code: CodeType) -> object:
        """With its line table, since errors name lines and columns."""
        file = self.files.setdefault(code.co_filename, len(self.files))
        names = code.co_qualname, code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags, code.co_firstlineno
        return file, names, counts, code.co_code.hex(), code.co_exceptiontable.hex(), code.co_linetable.hex()

    def _of_class(self, kind: type) -> tuple[object, list[Any]]:
        members = {name: each for name, each in sorted(vars(kind).items()) if name not in _INCIDENTAL}
        parts = [type(kind), *kind.__mro__[1:], gc.get_referents(vars(kind))[0]]
        parts += [each if _is_data(each) else _traits(each) for each in members.values()]
        # The constructors of a namedtuple and of a dataclass are not compiled, but read.
        if issubclass(kind, tuple) and type(new := kind.__new__) is FunctionType:
            parts += new, new.__defaults__, "_tuple_new" in new.__globals__
        if "__dataclass_fields__" in members:
            parts += repr(members["__dataclass_params__"]), *members["__dataclass_fields__"].values()
            if type(initialize := members.get("__init__")) is FunctionType:
                parts += len(initialize.__defaults__ or ()), tuple(initialize.__kwdefaults__ or ())
        if issubclass(kind, Enum):
            parts += kind.__members__.items()
        if type(kind).__module__ != "enum" and not _is_standard_class(type(kind)):
            _require_no_methods(type(kind))
        return (_name(kind), kind.__name__, kind.__flags__ & ~_VALID_VERSION_TAG, [*members]), parts


def _alone(value: Any) -> str:
    (survey := Survey()).visit(value)
    return survey.digest()


def _is_subclass(kind: type, judge: type) -> bool | None:
    try:
        return issubclass(kind, judge)
    except TypeError:
        return None


def _is_data(value: Any) -> bool:
    kind = type(value)
    return all(map(_is_data, value)) if kind is tuple else kind in _ATOMS or kind in (int, float, FlagBoundary)


def _traits(member: Any) -> tuple[Any, ...]:
    """What the compiler asks of a class's member before it adds a guard for it."""
    kind = type(member)
    has_setter = kind is property and member.fset is not None
    return _name(kind), callable(member), hasattr(kind, "__get__"), hasattr(kind, "__set__"), has_setter


def _of_decorated(value: Any) -> tuple[object, list[Any]]:
    from burnish.numba_objects import equivalent

    if hasattr(value, "py_func"):
        return (), [value.py_func, vars(value)]
    if (meant := equivalent(value)) is value:
        raise Indescribable(_name(type(value)))
    return _name(type(value)), [meant]


def _of_numpy_object(value: Any) -> tuple[object, list[Any]] | None:
    kind = type(value)
    if isinstance(value, np.dtype) and value.kind in "biufc" and value.metadata is None:
        return (value.str, value.char), []
    if kind is np.finfo or kind is np.iinfo:
        return (), [value.dtype]
    if kind is np.ufunc:
        is_own = getattr(np, value.__name__, None) is value
        return (value.__name__, is_own or (value.types, value.signature, repr(value.identity))), []
    if kind is np.vectorize:
        return (bool(value.excluded), value.signature, value.cache, repr(value.otypes)), []
    if kind.__name__ == "_ArrayFunctionDispatcher" or kind.__name__ == "cython_function_or_method":
        module, name = value.__module__, value.__qualname__
        return ((module, name), []) if is_standard(module) and named(module, name) is value else None
    if kind.__module__.startswith("numpy.") and (name := next((k for k, v in vars(np).items() if v is value), None)):
        return name, []  # Such as `np.mgrid`.
    return None


def _of_instance(value: Any) -> tuple[object, list[Any]]:
    kind = type(value)
    if kind.__module__ == "dataclasses" and kind.__name__ == "Field":
        factory = value.default_factory
        return (value.name, repr(value._field_type)), [factory if callable(factory) else None]
    parts = [kind, *([vars(value)] if hasattr(value, "__dict__") else ())]
    if isinstance(value, Enum):
        parts += value._name_, value._value_, getattr(value, "__getnewargs__", tuple)()
    elif any(_may_be_read(base, value) for base in kind.__mro__ if not _is_written_in_python(base)):
        raise Indescribable(_name(kind))
    elif isinstance(value, tuple):
        parts += value
    if callable(value) or isinstance(value, Enum):
        _require_no_methods(kind)
    return (), parts


def _may_be_read(base: type, value: Any) -> bool:
    """Whether the compiler may take an instance of this standard class never to change, and look inside it."""
    if base.__module__.startswith("numpy"):
        return not base.__module__.startswith("numpy.random")
    if callable(value):
        return _name(base) not in (
            "builtins.object",
            "abc.ABC",
            "typing.Generic",
            "typing.Protocol",
            "functools.partial",
        )
    return base in _VALUES


def _is_written_in_python(kind: type) -> bool:
    """Whether it is a class of the user's, whose instances hide nothing."""
    return bool(kind.__flags__ & HEAP_TYPE) and not _is_standard_class(kind)


def _require_no_methods(kind: type) -> None:
    """A method that runs at compile time may read anything."""
    for base in filter(_is_written_in_python, kind.__mro__):
        for name, member in vars(base).items():
            is_special = name.startswith("__") and name not in _NEVER_RUN
            if is_special and type(member) is FunctionType and member.__module__ != "enum":
                raise Indescribable(f"{_name(base)}.{name}")
