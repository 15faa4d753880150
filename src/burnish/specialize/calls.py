"""Calls: into the library, and into Python functions, which are inlined."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from inspect import Signature, signature
from types import BuiltinFunctionType, CodeType, FunctionType, MethodWrapperType
from typing import Any

import numpy as np

from burnish import boundary
from burnish.frontend import Routine, is_library
from burnish.specialize import routines
from burnish.specialize.protocols import MAX_COLLECTED, Protocols
from burnish.specialize.registry import Implementation, MethodOf, registered
from burnish.specialize.values import (
    Abstract,
    Cell,
    Closure,
    Constant,
    Consumer,
    Error,
    Method,
    Record,
    Text,
    tuple_of,
)

MAX_CALL_DEPTH = 48


class Calls(Protocols):
    routines: dict[FunctionType, Routine]
    stack: list[Routine]

    def run(
        self,
        routine: Routine,
        home: FunctionType,
        cells: dict[str, Cell],
        arguments: Sequence[Abstract],
        consumer: Consumer | None = None,
    ) -> Abstract:
        raise NotImplementedError

    def call_out_of_line(self, function: FunctionType, arguments: Sequence[Abstract]) -> Abstract | None:
        return None

    def call(self, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract] = {}) -> Abstract:
        if isinstance(callee, Constant):
            return self._call_object(callee.value, arguments, keywords)
        if isinstance(callee, Method):
            return self.invoke(self.method(callee), [callee.receiver, *arguments], keywords)
        if isinstance(callee, Closure):
            return self._enter(callee.routine, callee.home, callee.cells, arguments, keywords, callee.defaults.get)
        return self.cases(callee, lambda option: self._call_option(option, callee, arguments, keywords))

    def _call_option(
        self, option: Abstract, callee: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Abstract:
        if option is callee:
            self.fail(TypeError, f"'{callee.python_type.__name__}' object is not callable")
        return self.call(option, arguments, keywords)

    def _call_object(self, target: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Abstract:
        if type(target).__module__.partition(".")[0] in ("burnish", "numba"):
            target = getattr(target, "py_func", target)
        if isinstance(target, FunctionType) and not _is_foreign(target):
            if is_library(target) and (found := registered(target)) and found.primitive:
                return self.invoke(found, arguments, keywords)
            return self.call_out_of_line(target, arguments) or self.call_function(target, arguments, keywords)
        if isinstance(target, type) and issubclass(target, BaseException):
            return self._make_error(target, arguments, keywords)
        if isinstance(target, type) and issubclass(target, tuple) and hasattr(target, "_fields"):
            return self._make_namedtuple(target, arguments, keywords)
        owner = getattr(target, "__self__", None)
        if isinstance(target, BuiltinFunctionType | MethodWrapperType) and isinstance(owner, np.ufunc | str):
            found, arguments = self.find(MethodOf(type(owner), target.__name__)), [Constant(owner), *arguments]
        elif isinstance(target, np.ufunc):
            found, arguments = self.find(MethodOf(np.ufunc, "__call__")), [Constant(target), *arguments]
        else:
            found = self.find(target) if type(target).__hash__ else None
        if found is None:
            self.refuse(f"a call to `{_name_of(target)}` cannot be compiled", "call it outside the compiled function")
        return self.invoke(found, arguments, keywords, _name_of(target))

    def invoke(
        self, target: Implementation, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract], name: str = ""
    ) -> Abstract:
        """Call part of the library, once for each combination of the types in unions."""
        function, count = target.function, len(arguments)
        code = function.__code__
        if keywords or not _required(function) <= count + target.primitive <= _allowed(code):
            try:
                _signature(function).bind(*[self][: target.primitive], *arguments, **keywords)
            except TypeError as error:
                self.refuse(f"this call to `{name or function.__name__.rstrip('_')}` cannot be compiled: {error}")

        def go(values: Sequence[Abstract]) -> Abstract:
            named = dict(zip(keywords, values[count:]))
            if target.primitive:
                return function(self, *values[:count], **named)  # type: ignore[no-any-return]
            return self.call_function(function, values[:count], named)

        values = [*arguments, *keywords.values()]
        return go(values) if target.takes_unions else self.all_cases(values, go)

    def routine_of(self, function: FunctionType, observe: routines.Observer | None = None) -> Routine:
        if function not in self.routines:
            if not is_library(function):
                self.outside(boundary.Attribute(function, "__code__"), function.__code__)
            self.routines[function] = routines.prepare(function, self.context, observe)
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
            self.outside(boundary.Attribute(function, "__kwdefaults__"), by_name)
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
        default: Any,
    ) -> Abstract:
        name = routine.function.name
        if routine.arguments.kwarg:
            self.refuse(f"`{name}` takes `**{routine.arguments.kwarg.arg}`, which cannot be compiled")
        try:
            values = routines.bind(name, routine.arguments, arguments, keywords, default, tuple_of)
        except TypeError as error:
            if not self.stack:
                raise
            self.fail_like(error)
        if len(self.stack) > MAX_CALL_DEPTH or (routine in self.stack and not is_library(home)):
            self.refuse(f"the recursion through `{name}` cannot be compiled", "write it as a loop")
        if self.stack and not is_library(home) and not name.startswith("<"):
            self.context.fired("inline", self.location, "call")
        if routine.scope.is_generator:
            if not self.stack:
                self.refuse("a generator can be compiled only where compiled code consumes it")
            return self.generator(lambda consume: (self.run(routine, home, cells, values, consume), None)[1])
        return self.run(routine, home, cells, values)

    def _make_error(
        self, kind: type[BaseException], arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> Error:
        block = self.scopes[-1].block
        text = arguments[0] if arguments else Constant("")
        if isinstance(text, Constant) and isinstance(text.value, str):
            text = Text(block, text.value.replace("{", "{{").replace("}", "}}"), ())
        if keywords or len(arguments) > 1 or not isinstance(text, Text) or isinstance(kind.__init__, FunctionType):
            self.refuse("an exception can be compiled only if it is made from one string")
        return Error(block, kind, text)

    def _make_namedtuple(self, kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Record:
        if kind.__new__.__globals__.get("_tuple_new") is None:
            self.refuse(f"`{kind.__name__}` has a `__new__` of its own, which cannot be compiled")
        try:
            made = kind(*arguments, **keywords)
        except TypeError as error:
            self.fail_like(error)
        return Record(kind, tuple(item if isinstance(item, Abstract) else self.lift(item) for item in made))


def _is_foreign(function: FunctionType) -> bool:
    """Whether it belongs to a package whose functions are known by identity, and never compiled from source."""
    module = str(function.__module__)
    return module.partition(".")[0] in ("numpy", "numba") or module == "burnish.markers"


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
