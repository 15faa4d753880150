"""The object that `jit` returns.

A call goes straight to the native entry of the newest variant. Each variant passes what it does not match to the one
before, and the first passes it to `_miss`, so Python code runs only when no variant will do.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from types import MethodType
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from burnish.errors import FallbackWarning, UnsupportedError
from burnish.runtime.compiling import LOCK, compile_variant, fallback_for
from burnish.runtime.errstate import errstate_raises
from burnish.runtime.options import Options, check_backend
from burnish.trace import BackendOptimizationTrace, Fallback, check_keywords

if TYPE_CHECKING:
    from burnish.boundary import Signature

MAX_VARIANTS = 64

_TP_FLAGS_OFFSET, _TPFLAGS_HAVE_VECTORCALL = 168, 1 << 11

Function = Callable[..., Any]


class Dispatcher(functools.partial[Any]):
    """A compiled function. It is a `partial` because that is the one subclassable type whose call is written in C."""

    __name__: str
    __qualname__: str

    def __new__(cls, function: Function, options: Options) -> Self:
        return super().__new__(cls, function)

    def __init__(self, function: Function, options: Options) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.options = options
        self.signatures: list[Signature] = []  # One for each variant, oldest first.
        self.fallbacks: list[Fallback] = []  # Each cause that has sent a call to CPython.
        self._refused: set[object] = set()
        if os.environ.get("BURNISH_DISABLE") != "1":
            self._send_calls_to(self._miss)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__qualname__  # Pickled and copied by name, as a function is.

    def __repr__(self) -> str:
        return f"<burnish.jit of {self.py_func!r}>"

    def _send_calls_to(self, target: Function) -> None:
        self.__setstate__((target, (), {}, self.__dict__))  # type: ignore[attr-defined]

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._choose(args, kwargs)(*args, **kwargs)

    def _choose(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
        """The function that should run a call which no variant matched."""
        types = (tuple(kwargs), *map(_type_key, (*args, *kwargs.values())))
        if types in self._refused or errstate_raises():
            return self.py_func
        tried = self.func
        with LOCK:
            if self.func is not tried:  # Another thread has added a variant meanwhile.
                return self.func
            try:
                return self._add_variant(args, kwargs)
            except UnsupportedError as error:
                if self.options.strict:
                    raise error.with_traceback(None) from None
                refusal = error
            except TypeError:
                if _accepts(self.py_func, args, kwargs):
                    raise
                return self.py_func  # It raises CPython's own error.
        self._refused.add(types)
        self._fall_back(refusal)
        return self.py_func

    def _add_variant(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
        options = self.options
        if len(self.signatures) >= MAX_VARIANTS:
            raise UnsupportedError(f"{self.py_func!r} has been compiled for {MAX_VARIANTS} kinds of call already")
        trace, on_overflow = BackendOptimizationTrace(options.backend), None if options.strict else self._fall_back
        _, variant = compile_variant(self.py_func, args, kwargs, options, trace, tuple(self.signatures), on_overflow)
        self.signatures.append(variant.signature)
        self._send_calls_to(variant.entry(self.func))
        return variant.entry(self._rejected)

    def _rejected(self, /, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(f"burnish has a bug: the code compiled for this call of {self.py_func!r} does not accept it")

    def _fall_back(self, error: UnsupportedError) -> None:
        fallback = fallback_for(error, self.options)
        if fallback not in self.fallbacks:
            self.fallbacks.append(fallback)
            warnings.warn(str(error), FallbackWarning, stacklevel=_levels_to_user())


def _inherit_vectorcall(kind: type) -> None:
    """Let calls reach `partial`'s fast path with no tuple of arguments, as they do by themselves from CPython 3.12."""
    flags = ctypes.c_ulong.from_address(id(kind) + _TP_FLAGS_OFFSET)
    if flags.value == kind.__flags__:
        flags.value |= _TPFLAGS_HAVE_VECTORCALL


if sys.version_info < (3, 12):
    _inherit_vectorcall(Dispatcher)


def _levels_to_user() -> int:
    """The `stacklevel` that names the nearest frame outside burnish."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("burnish.runtime", "burnish.backends")):
        frame, level = frame.f_back, level + 1
    return level


def _type_key(value: Any) -> object:
    """What is remembered of an argument when a call is refused."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim, value.flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return type(value)


def _accepts(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    import inspect

    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


@overload
def jit(
    function: Function, /, *, strict: bool = ..., backend: str = ..., fastmath: bool = ..., disable: Iterable[str] = ...
) -> Dispatcher: ...


@overload
def jit(
    *, strict: bool = ..., backend: str = ..., fastmath: bool = ..., disable: Iterable[str] = ...
) -> Callable[[Function], Dispatcher]: ...


def jit(
    function: Function | None = None,
    /,
    *,
    strict: bool = False,
    backend: str = "native",
    fastmath: bool = False,
    disable: Iterable[str] = (),
) -> Any:
    """Compile a function when it is first called, and again for each new kind of arguments.

    What cannot be compiled exactly runs in CPython with a `FallbackWarning`, or raises `UnsupportedError` if `strict`.
    `fastmath` lets float arithmetic be reassociated and contracted. `disable` names optimizations to leave out.
    """
    options = Options(bool(strict), check_backend(backend), bool(fastmath), check_keywords(disable))

    def decorate(function: Function) -> Dispatcher:
        if not callable(function):
            raise TypeError(f"jit takes a function, not {function!r}")
        return Dispatcher(function.py_func if isinstance(function, Dispatcher) else function, options)

    return decorate if function is None else decorate(function)
