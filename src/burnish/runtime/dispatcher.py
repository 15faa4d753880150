"""The object that `jit` returns.

A call goes straight to the native entry of the oldest variant. Each variant passes what it does not match to the
next, and the last passes it to `_miss`, so Python code runs only when no variant will do.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from burnish.errors import FallbackWarning, UnsupportedError, errstate_raises
from burnish.runtime.compiling import LOCK, compile_variant, fallback_for, internal_error, place_of
from burnish.runtime.options import Options, check_backend
from burnish.trace import BackendOptimizationTrace, Fallback, check_keywords

if TYPE_CHECKING:
    from burnish.backends import Variant
    from burnish.boundary import Signature

MAX_VARIANTS = 64
MAX_REFUSALS = 1024  # That are remembered.

_TP_FLAGS_OFFSET, _TPFLAGS_HAVE_VECTORCALL = 168, 1 << 11

Function = Callable[..., Any]

# Each is told of every call that is compiled or refused, in the arguments that make a `Report`.
watchers: list[Callable[..., None]] = []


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
        self._variants: list[Variant] = []
        self._retired: list[Function] = []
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
        self._retired.append(self.func)  # A call may still be inside it, and `partial` holds no reference for that.
        self.__setstate__((target, (), {}, self.__dict__))  # type: ignore[attr-defined]

    def _miss(self, /, *args: Any, **kwargs: Any) -> Any:
        key = (tuple(kwargs), *map(_type_key, (*args, *kwargs.values())))
        if errstate_raises():
            self._tell_of_refusal(self._under_errstate(), args, kwargs)
            self._on_errstate([])
        elif key not in self._refused and (compiled := self._compile(args, kwargs, key)):
            return compiled(*args, **kwargs)
        return self.py_func(*args, **kwargs)

    def _compile(self, args: tuple[Any, ...], kwargs: dict[str, Any], key: object) -> Function | None:
        """The code for a call which no variant matched, or None if CPython is to run it."""
        tried = self.func
        with LOCK:
            if self.func is not tried:  # Another thread has added a variant meanwhile.
                return self.func
            try:
                return self._add_variant(args, kwargs)
            except UnsupportedError as error:
                if self.options.strict:
                    self._tell_of_refusal(error, args, kwargs)
                    raise error.with_traceback(None) from None
                refusal = error
            except Exception as error:
                if isinstance(error, TypeError) and not accepts(self.py_func, args, kwargs):
                    return None  # CPython raises its own error.
                if self.options.strict:
                    raise
                refusal = internal_error(self.py_func, error)
        if len(self._refused) >= MAX_REFUSALS:
            self._refused.clear()
        self._refused.add(key)
        self._tell_of_refusal(refusal, args, kwargs)
        self._fall_back([], refusal)
        return None

    def _add_variant(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Function:
        options = self.options
        if len(self.signatures) >= MAX_VARIANTS:
            reason = f"this function has been compiled for {MAX_VARIANTS} kinds of call already"
            raise UnsupportedError(reason, place_of(self.py_func), "pass fewer distinct strings and functions")
        trace = BackendOptimizationTrace(options.backend)
        on_overflow = None if options.strict else functools.partial(self._fall_back, trace.fallbacks)
        on_errstate = functools.partial(self._on_errstate, trace.fallbacks)
        program, variant = compile_variant(
            self.py_func, args, kwargs, options, trace, tuple(self.signatures), on_overflow, bool(watchers), on_errstate
        )
        for watch in watchers:
            watch(self.py_func, args, kwargs, options, trace, (program, variant))
        self.signatures.append(variant.signature)
        self._variants.append(variant)
        # A later variant often assumes less, and is slower for it, so the earlier ones are asked first.
        self._send_calls_to(functools.reduce(lambda rest, each: each.entry(rest), self._variants[::-1], self._miss))
        return variant.entry(self._rejected)

    def _rejected(self, /, *args: Any, **kwargs: Any) -> Any:
        """Reached by a bug, or if another thread has changed a global since it was compiled."""
        error = RuntimeError("the code compiled for this call does not accept it")
        if self.options.strict:
            raise error
        self._fall_back([], internal_error(self.py_func, error))
        return self.py_func(*args, **kwargs)

    def _under_errstate(self) -> UnsupportedError:
        return UnsupportedError('a call was made under `np.errstate(...="raise")`', place_of(self.py_func))

    def _on_errstate(self, taken: list[Fallback]) -> None:
        self._fall_back(taken, self._under_errstate(), warn=False)

    def _tell_of_refusal(self, error: UnsupportedError, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        fallback = fallback_for(error, self.options)
        for watch in watchers if fallback not in self.fallbacks else ():
            trace = BackendOptimizationTrace(self.options.backend, fallbacks=[fallback])
            watch(self.py_func, args, kwargs, self.options, trace, None)

    def _fall_back(
        self, taken: list[Fallback], error: UnsupportedError, target: str = "cpython", warn: bool = True
    ) -> None:
        """`taken` has the fallbacks in the trace of the variant that was running."""
        fallback = fallback_for(error, self.options, target)
        if fallback not in taken:
            taken.append(fallback)
        if fallback not in self.fallbacks:
            self.fallbacks.append(fallback)
            if warn:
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
    if type(value) is FunctionType:
        return value.__code__
    return value if type(value) is bool else type(value)


def python_function(function: Function) -> Function:
    """The function itself, under any decorator of burnish or of Numba."""
    if not callable(function):
        raise TypeError(f"expected a function, not {function!r}")
    decorated = type(function).__module__.startswith(("burnish.", "numba."))
    return getattr(function, "py_func", function) if decorated else function


def accepts(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    import inspect

    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    except (TypeError, ValueError):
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
        return Dispatcher(python_function(function), options)

    return decorate if function is None else decorate(function)
