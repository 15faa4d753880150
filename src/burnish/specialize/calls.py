"""Calls: into the library, and into Python functions, which are inlined."""

from __future__ import annotations

import operator
import sys
from abc import ABCMeta
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from inspect import Signature, signature
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType, MethodType, MethodWrapperType
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import boundary
from burnish.errors import UnsupportedError
from burnish.frontend import Routine, is_library
from burnish.specialize import exceptions, handles, joins, limits, objects, routines
from burnish.specialize.families import Site
from burnish.specialize.inputs import is_compiled_function, is_plain_class, is_plain_namedtuple
from burnish.specialize.protocols import MAX_COLLECTED, Protocols, from_numba
from burnish.specialize.registry import EXTENSIONS, Implementation, MethodOf, registered
from burnish.specialize.values import (
    Abstract,
    Array,
    Cell,
    Closure,
    Constant,
    Consumer,
    Container,
    Dict,
    Keys,
    List,
    Method,
    Record,
    Scalar,
    Union,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.recursion import Recursion

_CALLED_BY_CLASS = ("functools", "operator", "enum")  # The library knows the classes of their callable objects.
_SPECIAL = {"__getitem__": operator.getitem, "__contains__": operator.contains, "__len__": len, "__next__": next}
FOREIGN_PACKAGES = ("numpy", "numba", "heapq", "copy", "functools", "dataclasses", "logging")


class Calls(Protocols):
    routines: dict[FunctionType, Routine]
    stack: list[Routine]
    recursions: dict[Routine, Recursion]  # Those that are being built, outermost first.
    inlined = 0  # Calls to the user's functions.

    def run(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        arguments: Sequence[Abstract],
        consumer: Consumer | None = None,
    ) -> Abstract:
        raise NotImplementedError

    def users_site(self, *tags: Hashable) -> Site:
        """The `site` of the innermost op that is not the library's."""
        raise NotImplementedError

    def call_out_of_line(self, function: FunctionType, arguments: Sequence[Abstract]) -> Abstract | None:
        return None

    def call(self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract] = {}) -> Abstract:
        if self.takes_mapped:
            from burnish.specialize import mapped

            if (name := mapped.name_of(callee)) is not None:
                return mapped.called(self, name, callee, arguments, keywords)
        return self.call_plainly(callee, arguments, keywords)

    def call_plainly(
        self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        if isinstance(callee, Constant):
            return self._call_object(callee.value, arguments, keywords)
        if isinstance(callee, Method):
            if isinstance(callee.receiver, Union):
                name = callee.name
                return self.cases(
                    callee.receiver, lambda each: self.call(self.attribute(each, name), arguments, keywords)
                )
            if callee.name in _SPECIAL and not callee.function:
                return self._call_object(_SPECIAL[callee.name], [callee.receiver, *arguments], keywords)
            if callee.function:
                return self._call_object(callee.function, [callee.receiver, *arguments], keywords)
            if isinstance(callee.receiver, Array | Constant) and (made := self._on_arrays(callee, arguments, keywords)):
                return made
            return self.invoke(self.method(callee), [callee.receiver, *arguments], keywords)
        if isinstance(callee, Closure):
            return self._enter(callee.routine, callee.home, callee.cells, arguments, keywords, callee.defaults.get)
        return self.cases(callee, lambda option: self._call_option(option, callee, arguments, keywords))

    def _call_option(
        self, option: Abstract, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        if option is callee:
            return self._call_instance(callee, arguments, keywords, callee.describe())
        return self.call(option, arguments, keywords)

    def _call_object(self, target: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Abstract:
        if extension := EXTENSIONS.get(id(target)):
            return self.invoke(extension[1], arguments, keywords, target)
        if type(target) is not FunctionType and is_compiled_function(target):
            target = target.py_func
        target = from_numba(target)
        if target is None:
            self.fail(TypeError, "'NoneType' object is not callable")
        if isinstance(target, FunctionType) and not _is_foreign(target):
            if is_library(target) and (found := registered(target)) and found.primitive:
                return self.invoke(found, arguments, keywords)
            return self.call_out_of_line(target, arguments) or self.call_function(target, arguments, keywords)
        if isinstance(target, type) and issubclass(target, BaseException):
            return exceptions.make(self, target, arguments, keywords)
        if isinstance(target, type) and issubclass(target, tuple) and is_plain_namedtuple(target):
            return self._make_namedtuple(target, arguments, keywords)
        owner = getattr(target, "__self__", None)
        if handles.is_generator(owner):
            return self.call(self.attribute(handles.fixed(self, owner), target.__name__), arguments, keywords)
        if isinstance(target, MethodType) and isinstance(target.__func__, FunctionType) and not _is_foreign(target):
            receiver = self.outside(boundary.Attribute(target, "__self__"), owner)
            return self._call_object(target.__func__, [receiver, *arguments], keywords)
        if isinstance(target, MethodDescriptorType) and target is not str.format and arguments:
            return self.cases(arguments[0], lambda own: self._call_on(own, target, arguments[1:], keywords))
        if type(target) in (type, ABCMeta) and is_plain_class(target) and _is_users(target):
            return objects.make(self, target, arguments, keywords)
        if _is_numpy(target) and (made := self._on_arrays(Constant(target), arguments, keywords)):
            return made
        if isinstance(target, BuiltinFunctionType | MethodWrapperType) and isinstance(owner, np.ufunc | str):
            found, arguments = self.find(MethodOf(type(owner), target.__name__)), [Constant(owner), *arguments]
        elif type(target) in (np.ufunc, np.vectorize):
            found, arguments = self.find(MethodOf(type(target), "__call__")), [Constant(target), *arguments]
        else:
            is_instance = _is_users(type(target)) or type(target).__module__ in _CALLED_BY_CLASS
            found = self.find(target) if isinstance(target, Hashable) and not is_instance else None
        if found is None:
            return self._call_instance(Constant(target), arguments, keywords, _name_of(target))
        return self.invoke(found, arguments, keywords, target)

    def _call_on(
        self, receiver: Abstract, method: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        """A method of a builtin class, called as a function."""
        if not issubclass(receiver.python_type, method.__objclass__):
            self.fail(TypeError, f"descriptor '{method.__name__}' doesn't apply to a '{receiver.describe()}' object")
        if getattr(receiver.python_type, method.__name__) is not method:
            self.refuse(f"`{method.__qualname__}` of {receiver.describe()} cannot be compiled")
        return self.call(self.attribute(receiver, method.__name__), arguments, keywords)

    def _call_instance(
        self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract], name: str
    ) -> Abstract:
        kind = callee.python_type
        method = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
        if method is None:
            self.fail(TypeError, f"'{kind.__name__}' object is not callable")
        if kind.__module__ in _CALLED_BY_CLASS and (found := self.find(MethodOf(kind, "__call__"))):
            return self.invoke(found, [callee, *arguments], keywords)
        if not isinstance(method, FunctionType) or _is_foreign(method) or issubclass(kind, type):
            self.refuse(f"a call to `{name}` cannot be compiled", "call it outside the compiled function")
        self.outside(boundary.Attribute(kind, "__call__"), method)
        return self._call_object(method, [callee, *arguments], keywords)

    def _on_arrays(
        self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract | None:
        """The result of a call into NumPy, if lists on the heap have first to be made into arrays for it."""
        if not (self.findings.families and any(map(self.holds_container, (*arguments, *keywords.values())))):
            return None
        convert = self.find(MethodOf(list, "__array_function__"))
        return convert and self.invoke(convert, [callee, *arguments], keywords)

    def invoke(
        self,
        target: Implementation,
        arguments: Sequence[Abstract],
        keywords: Mapping[str, Abstract],
        callee: Any = None,
    ) -> Abstract:
        """Call part of the library, once for each combination of the types in unions."""
        function, count = target.function, len(arguments)
        code = function.__code__
        if keywords or not _required(function) <= count + target.primitive <= _allowed(code):
            try:
                _signature(function).bind(*[self][: target.primitive], *arguments, **keywords)
            except TypeError as error:
                name = _name_of(callee) if callee else function.__name__.rstrip("_")
                self.refuse(f"this call to `{name}` cannot be compiled: {error}")

        def go(values: Sequence[Abstract]) -> Abstract:
            names = [*code.co_varnames[target.primitive : code.co_argcount][:count]]
            names += [*[""] * (count - len(names)), *keywords]
            if "axis" in names and isinstance(values[0], Array):
                axis = values[at := names.index("axis")]
                if isinstance(axis, Scalar) and axis.dtype.kind == "i" and self.pinned(axis.value) is None:
                    return self._for_each_axis(axis, values[0].rank, lambda k: go([*values[:at], k, *values[at + 1 :]]))
            named = dict(zip(keywords, values[count:]))
            if target.primitive:
                result: Abstract = function(self, *values[:count], **named)
                return result
            return self.call_function(function, values[:count], named)

        values: Sequence[Abstract] = [*arguments, *keywords.values()]
        if self.adapt_arguments:
            values = self.adapt_arguments(function, values)
        has_items = self.findings.on_heap and any(type(each) in (List, Record) for each in values)
        if has_items and self.users_site(joins.MIXED_ITEMS) in self.findings.on_heap:
            from burnish.specialize import mixtures

            return self.all_cases(values, lambda given: mixtures.by_dtype(self, given, partial(go, given)))
        return go(values) if target.takes_unions else self.all_cases(values, go)

    def _for_each_axis(self, axis: Abstract, rank: int, action: Callable[[Abstract], Abstract]) -> Abstract:
        """Handle an axis that is known only at run time by a branch for each that the array or its result has."""
        index = self.as_index(axis)

        def from_(first: int) -> Abstract:
            here = partial(action, self.lift(first))
            return (
                here()
                if first > rank
                else self.branch(self.compare("eq", index, first), here, partial(from_, first + 1))
            )

        return from_(-rank - 1)

    def routine_of(self, function: FunctionType) -> Routine:
        if function not in self.routines:
            if not is_library(function):
                self.outside(boundary.Attribute(function, "__code__"), function.__code__)
            try:
                self.routines[function] = routines.prepare(function, self.context)
            except UnsupportedError as error:
                error.location = error.location and error.location._replace(caller=self.location)
                raise
        return self.routines[function]

    def call_function(
        self, function: FunctionType, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        routine = self.routine_of(function)
        return self._enter(routine, function, {}, arguments, keywords, lambda name: self.default_of(function, name))

    def default_of(self, function: FunctionType, name: str) -> Abstract | None:
        code, defaults = function.__code__, function.__defaults__ or ()
        position = code.co_varnames.index(name) - code.co_argcount
        if position >= 0:
            by_name = function.__kwdefaults__ or {}
            if name not in by_name or is_library(function):
                return self.lift(by_name[name]) if name in by_name else None
            self.expect_same(boundary.Attribute(function, "__kwdefaults__"), by_name)
            return self.outside(boundary.Entry(by_name, name), by_name[name])
        if -position > len(defaults):
            return None
        if is_library(function):
            return self.lift(defaults[position])
        return self.items(self.outside(boundary.Attribute(function, "__defaults__"), defaults))[position]

    def _enter(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        arguments: Sequence[Abstract],
        keywords: Mapping[str, Abstract],
        default: Callable[[str], Abstract | None],
    ) -> Abstract:
        name = routine.function.name
        try:
            values = routines.bind(name, routine.arguments, arguments, keywords, default, tuple_of, self.new_dict)
        except TypeError as error:
            if not self.stack:
                raise
            self.fail_like(error)
        if len(self.stack) > limits.MAX_CALL_DEPTH:
            self.refuse(f"calls that nest more than {limits.MAX_CALL_DEPTH} deep cannot be compiled")
        recursive = not is_library(home) and (self._is_running(routine) or _calls_itself(routine, home))
        if recursive and not self._runs_out(routine, arguments):
            return self._recurse(routine, home, cells, values)
        if self.stack and not is_library(home) and not name.startswith("<"):
            self.context.fired("inline", self.location, "call")
            self.inlined += 1
            limits.check_inlining(self.inlined, next(iter(self.routines)), self.location)
        if routine.scope.is_generator:
            if not self.stack:
                self.refuse("a generator can be compiled only where compiled code consumes it")
            return self.generator(partial(self.run, routine, home, cells, values))
        return self.run(routine, home, cells, values)

    def _runs_out(self, routine: Routine, arguments: Sequence[Abstract]) -> bool:
        """Whether a recursion looks to be over `*args`, and so to end at compile time."""
        spare = len(arguments) - len(routine.arguments.posonlyargs) - len(routine.arguments.args)
        return (
            bool(routine.arguments.vararg) and routine not in self.recursions and self.stack.count(routine) < 8 - spare
        )

    def _is_running(self, routine: Routine) -> bool:
        start = max((recursion.depth for recursion in self.recursions.values()), default=0)
        return routine in self.recursions or routine in self.stack[start:]

    def _recurse(
        self, routine: Routine, home: FunctionType, cells: dict[str, Cell], values: list[Abstract]
    ) -> Abstract:
        from burnish.specialize import recursion, unwinding

        if routine.scope.is_generator:
            self.refuse("a recursive generator cannot be compiled")
        if unwinding.is_needed(self, routine):
            return unwinding.call(self, routine, cells, values, partial(self.run, routine, home, cells))
        if routine in self.recursions:
            return recursion.call_again(self, routine, cells, values)
        return recursion.define_and_call(self, routine, cells, values, partial(self.run, routine, home, cells))

    def _make_namedtuple(self, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Record:
        if kind.__new__.__globals__.get("_tuple_new") is None:
            self.refuse(f"`{kind.__name__}` has a `__new__` of its own, which cannot be compiled")
        try:
            made = kind(*arguments, **keywords)
        except TypeError as error:
            self.fail_like(error)
        return Record(kind, tuple(item if isinstance(item, Abstract) else self.lift(item) for item in made))


def keywords_in(cx: Protocols, value: Abstract) -> dict[str, Abstract]:
    if isinstance(value, Container):
        cx.track_instead(value)
    if not isinstance(value, Dict):
        cx.refuse("`**` can be compiled only for a dict whose keys are known at compile time")
    content = cx.content(value)
    assert issubclass(content.kind, Keys)
    if not all(type(key) is str for key in content.kind.keys):
        cx.fail(TypeError, "keywords must be strings")
    return dict(zip(content.kind.keys, content.items))


def _calls_itself(routine: Routine, home: FunctionType) -> bool:
    """Spares the common recursion from being inlined once before it is noticed."""
    name = routine.function.name
    if name not in home.__code__.co_names or name not in routine.scope.called:
        return False
    found = home.__globals__.get(name)
    return getattr(found, "py_func", found) is home and routine.location.function == home.__code__.co_name


def _is_numpy(target: Any) -> bool:
    is_ufunc = isinstance(getattr(target, "__self__", target), np.ufunc)
    return is_ufunc or str(getattr(target, "__module__", "")).partition(".")[0] == "numpy"


def _is_foreign(function: FunctionType | MethodType) -> bool:
    """Whether it belongs to a package whose functions are known by identity, and never compiled from source."""
    module = str(function.__module__)
    return module.partition(".")[0] in FOREIGN_PACKAGES or module in ("burnish.markers", "burnish.vectorizing")


def _is_users(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return not (package in sys.stdlib_module_names or package in FOREIGN_PACKAGES or package.startswith("_cython"))


def _name_of(target: Any) -> str:
    module, name = getattr(target, "__module__", None), getattr(target, "__name__", type(target).__name__)
    return f"{module}.{name}" if module and module not in ("builtins", "_operator") else name


def _required(function: FunctionType) -> int:
    return function.__code__.co_argcount - len(function.__defaults__ or ())


def _allowed(code: CodeType) -> int:
    return MAX_COLLECTED if code.co_flags & 0x04 else code.co_argcount  # CO_VARARGS.


@cache
def _signature(function: FunctionType) -> Signature:
    return signature(function)
