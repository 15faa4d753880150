"""The object that `jit` returns.

A call goes straight to the native entry of the oldest variant. Each variant passes what it does not match to the
next, and the last passes it to `_miss`, so Python code runs only when no variant will do.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Self, cast, overload

import numpy as np

from burnish.errors import FallbackWarning, UnsupportedError, errstate_raises
from burnish.runtime import factories
from burnish.runtime.compiling import LOCK, compile_variant, fallback_for, in_cpython, internal_error, place_of
from burnish.runtime.options import Options, check_backend
from burnish.runtime.stacks import with_room
from burnish.trace import BackendOptimizationTrace, Fallback, check_keywords

if TYPE_CHECKING:
    from burnish.backends import Variant
    from burnish.backends.native.variant import Linked
    from burnish.backends.overflow import OnOverflow
    from burnish.boundary import Signature
    from burnish.runtime.caching import Entry, Search
    from burnish.sources import Text

MAX_VARIANTS = 64
MAX_REFUSALS = 256  # After so many kinds of call have been refused, no new kind is tried.
MANY_VARIANTS = 8  # From here on, only what was compiled among as many comes from the cache.
MAX_RETRIES = 16  # Of a call that the code just compiled for it does not accept.

_TP_FLAGS_OFFSET, _TPFLAGS_HAVE_VECTORCALL = 168, 1 << 11

Function = Callable[..., Any]

_REJECTED = object()
_retrying = threading.local()

# Each is told of every call that is compiled or refused, in the arguments that make a `Report`.
watchers: list[Callable[..., None]] = []


class Dispatcher(functools.partial[Any]):
    """A compiled function. It is a `partial` because that is the one subclassable type whose call is written in C."""

    # They stay out of its dict, which `functools.wraps` would copy to a wrapper, and a pickler would then try to send.
    __slots__ = (
        "_entries", "_names", "_refused", "_variants", "cache_hits", "fallbacks", "not_cached", "options", "py_func",
        "signatures", "texts",
    )  # fmt: skip

    __name__: str
    __qualname__: str

    def __new__(cls, function: Function, options: Options) -> Self:
        return super().__new__(cls, function)

    def __init__(self, function: Function, options: Options) -> None:
        functools.update_wrapper(self, function)
        self.start(function, options)

    def start(self, function: Function, options: Options) -> None:
        self.py_func = function
        self.options = options
        self.signatures: list[Signature] = []  # One for each variant, oldest first.
        self.fallbacks: list[Fallback] = []  # Each cause that has sent a call to CPython.
        self.cache_hits = 0  # How many of the variants came from the disk cache.
        self.not_cached: list[str] = []  # What has kept others out of it.
        self.texts: list[Text] = []  # The source that came with it from another process.
        self._variants: list[Variant] = []
        self._entries: list[Function] = []  # A call may still be inside an old one, and `partial` holds no reference.
        self._names: set[str] = set()  # Of their entries in the cache.
        self._refused: set[object] = set()
        is_disabled = os.environ.get("BURNISH_DISABLE") == "1"
        self._send_calls_to(function if is_disabled else functools.partial(self._miss, 0))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        from burnish.runtime.pickling import reduce

        return reduce(self, sys._getframe(1))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<burnish.jit of {self.py_func!r}>"

    @property
    def func(self) -> Function:
        """For libraries that look inside a `partial`, as Dask does to name a task and to tell it from others."""
        return functools.wraps(self.py_func)(lambda *args, **kwargs: self(*args, **kwargs))

    def _send_calls_to(self, target: Function) -> None:
        self._entries.append(target)
        self.__setstate__((target, (), {}, self.__dict__))  # type: ignore[attr-defined]

    def _miss(self, tried: int, /, *args: Any, **kwargs: Any) -> Any:
        """A call that none of the first `tried` variants has matched."""
        key = (tuple(kwargs), *map(_type_key, (*args, *kwargs.values())))
        if errstate_raises():
            self._tell_of_refusal(self._under_errstate(), args, kwargs)
            self._on_errstate([])
        elif key not in self._refused and len(self._refused) <= MAX_REFUSALS:
            search = self._search(args, kwargs)
            for name, variant in self._stored(search) if search else ():
                result = None
                try:
                    if (result := variant.entry(_reject)(*args, **kwargs)) is not _REJECTED:
                        return result
                finally:
                    if search and result is not _REJECTED and self._install(variant, tried):
                        self.cache_hits += 1
                        self._names.add(name)
                        search.store.touch(name)
            if compiled := self._compile(args, kwargs, key, tried, search):
                return compiled(*args, **kwargs)
        return self.py_func(*args, **kwargs)

    def _search(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Search | None:
        options = self.options
        if type(self.py_func) is not FunctionType:
            return None
        if not options.cache or options.backend != "native" or watchers or len(self._variants) >= MAX_VARIANTS:
            return None
        from burnish.cache.store import Store

        if store := Store.in_use():
            from burnish.runtime.caching import Search

            with self._using_cache():
                return Search(store, self.py_func, args, kwargs, options)
        return None

    @contextmanager
    def _using_cache(self) -> Iterator[None]:
        """Nothing that goes wrong with the cache may cost more than a miss."""
        from burnish.cache.survey import Indescribable

        try:
            yield
        except Exception as error:
            reason = f"it depends on {error}" if isinstance(error, Indescribable) else repr(error)
            self.not_cached = [*dict.fromkeys([*self.not_cached, reason])][-MAX_VARIANTS:]

    def _stored(self, search: Search) -> Iterator[tuple[str, Variant]]:
        """The cache's variants that may be for this call. Code that assumes less is for a function that needs it."""
        from burnish.backends.native.variant import Linked

        def link(entry: Entry) -> Variant:
            on_overflow, on_errstate = self._listeners([])
            again = in_cpython(self.py_func, entry.signature, on_errstate)
            with LOCK:
                return Linked(entry.image, entry.code, entry.sites, entry.signature, again, on_overflow)

        count = len(self._variants)
        for widened in [True] * bool(count or factories.is_busy(self.py_func)) + [False] * (count < MANY_VARIANTS):
            with self._using_cache():
                for name, entry in search.found(widened, self._names):
                    yield name, with_room(functools.partial(link, entry))

    def _compile(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], key: object, tried: int, search: Search | None
    ) -> Function | None:
        """The code for a call which no variant matched, or None if CPython is to run it."""
        try:
            return with_room(lambda: self._add_variant(args, kwargs, tried, search))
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
        self._refused.add(key)
        self._tell_of_refusal(refusal, args, kwargs)
        self._fall_back([], refusal)
        return None

    def _add_variant(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], tried: int, search: Search | None
    ) -> Function:
        with LOCK:
            if len(self._variants) != tried:  # Another thread has added one meanwhile.
                return self._entries[-1]
            if tried >= MAX_VARIANTS:
                reason = f"this function has been compiled for {MAX_VARIANTS} kinds of call already"
                raise UnsupportedError(reason, place_of(self.py_func), "pass fewer distinct strings and functions")
            earlier = [*self.signatures, *(factories.earlier_closures(self.py_func) if search else ())]
            try:
                variant = self._new_variant(args, kwargs, earlier, self.options)
            except UnsupportedError:
                if not earlier:
                    raise
                # What has kept changing may be needed at compile time. But borrowing must not be tried in vain again.
                options = self.options._replace(disabled=self.options.disabled | {"borrow"})
                variant = self._new_variant(args, kwargs, [], options)
            self._install(variant, tried)
            if search:
                if not tried:
                    factories.count(self.py_func)
                with self._using_cache():
                    self._names.add(search.save(cast("Linked", variant), tried >= MANY_VARIANTS))
            is_sure = not variant.signature.borrows
            return variant.entry(self._rejected if is_sure else functools.partial(self._miss, tried + 1))

    def _new_variant(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], earlier: list[Signature], options: Options
    ) -> Variant:
        trace = BackendOptimizationTrace(self.options.backend)
        on_overflow, on_errstate = self._listeners(trace.fallbacks)
        program, variant = compile_variant(
            self.py_func, args, kwargs, options, trace, earlier, on_overflow, bool(watchers), on_errstate
        )
        for watch in watchers:
            watch(self.py_func, args, kwargs, self.options, trace, (program, variant))
        return variant

    def _listeners(self, taken: list[Fallback]) -> tuple[OnOverflow | None, Callable[[], None]]:
        """What a variant calls when an int overflows, and when it is called under `np.errstate`."""
        on_overflow = None if self.options.strict else functools.partial(self._fall_back, taken)
        return on_overflow, functools.partial(self._on_errstate, taken)

    def _install(self, variant: Variant, tried: int) -> bool:
        """It is left out if another thread has added a variant meanwhile, which may be the same."""
        with LOCK:
            if len(self._variants) != tried:
                return False
            variants = [*self._variants, variant]
            entry: Function = functools.partial(self._miss, tried + 1)
            # A later variant often assumes less, and is slower for it, so the earlier ones are asked first.
            self._send_calls_to(functools.reduce(lambda rest, each: each.entry(rest), variants[::-1], entry))
            self._variants, self.signatures = variants, [each.signature for each in variants]
            return True

    def _rejected(self, /, *args: Any, **kwargs: Any) -> Any:
        tries = getattr(_retrying, "count", 0)
        if threading.active_count() > 1 and tries < MAX_RETRIES:  # Another may have changed a global meanwhile.
            _retrying.count = tries + 1
            try:
                return self._entries[-1](*args, **kwargs)
            finally:
                _retrying.count = tries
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


def _reject(*args: Any, **kwargs: Any) -> object:
    return _REJECTED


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
    if type(value) in (np.ndarray, np.memmap):
        return type(value), value.dtype, value.ndim, value.flags.writeable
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
    function: Function,
    /,
    *,
    strict: bool = ...,
    backend: str = ...,
    fastmath: bool = ...,
    disable: Iterable[str] = ...,
    cache: bool = ...,
) -> Dispatcher: ...


@overload
def jit(
    *, strict: bool = ..., backend: str = ..., fastmath: bool = ..., disable: Iterable[str] = ..., cache: bool = ...
) -> Callable[[Function], Dispatcher]: ...


def jit(
    function: Function | None = None,
    /,
    *,
    strict: bool = False,
    backend: str = "native",
    fastmath: bool = False,
    disable: Iterable[str] = (),
    cache: bool = True,
) -> Any:
    """Compile a function when it is first called, and again for each new kind of arguments.

    What cannot be compiled exactly runs in CPython with a `FallbackWarning`, or raises `UnsupportedError` if `strict`.
    `fastmath` lets float arithmetic be reassociated and contracted. `disable` names optimizations to leave out.
    Compiled code is kept on disk for later processes, unless `cache` is false.
    """
    options = Options(bool(strict), check_backend(backend), bool(fastmath), check_keywords(disable), bool(cache))

    def decorate(function: Function) -> Dispatcher:
        return Dispatcher(python_function(function), options)

    return decorate if function is None else decorate(function)
