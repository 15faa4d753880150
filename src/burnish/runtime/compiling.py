"""Compiling one call. The compiler and LLVM are imported here, when first needed."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from types import FunctionType
from typing import TYPE_CHECKING, Any

from burnish import backends, printing
from burnish.errors import UnsupportedError, errstate_raises
from burnish.runtime.options import Options
from burnish.trace import BackendOptimizationTrace, Fallback

if TYPE_CHECKING:
    from burnish.boundary import Signature
    from burnish.ir import Location
    from burnish.pipeline import Program

LOCK = threading.RLock()  # One compilation at a time.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


def compile_variant(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    options: Options,
    trace: BackendOptimizationTrace,
    earlier: Sequence[Signature] = (),
    on_overflow: Callable[[UnsupportedError, str], None] | None = None,
    keep_stages: bool = False,
    on_errstate: Callable[[], None] | None = None,
) -> tuple[Program, backends.Compiled]:
    """It raises UnsupportedError for a refusal, and TypeError if the function does not take these arguments."""
    if not isinstance(function, FunctionType):
        reason = f"only a Python function can be compiled, and this is a {type(function).__name__}"
        raise UnsupportedError(reason, help="put `jit` directly on a `def`, under any other decorator")
    with LOCK, _without_collection():
        backend = backends.load(options.backend)
        with backend.warming_up():
            from burnish.passes.manager import PassContext
            from burnish.pipeline import compile_call

            context = PassContext(trace, backend.target(), options.disabled, options.fastmath)
            values, names = (*args, *kwargs.values()), tuple(kwargs)
            program = compile_call(function, values, names, context, earlier, keep_stages, strict=options.strict)
        if program.signature.unrepeatable:
            reason = "this cannot be undone, and a Python int may overflow after it where the call could not be resumed"
            advice = "use NumPy integers, or `strict=True` to have an overflow raise"
            raise UnsupportedError(reason, program.signature.unrepeatable, advice)
        again = in_cpython(function, program.signature, on_errstate)
        started = perf_counter()
        variant = backend.Variant(program.module, program.signature, context, again, on_overflow)
        program.seconds["emit"] = perf_counter() - started
        return program, variant


@contextmanager
def _without_collection() -> Iterator[None]:
    """The IR is many small objects that refer to each other, which the collector would visit over and over."""
    enabled, is_first = gc.isenabled(), "burnish.pipeline" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if is_first and not gc.get_freeze_count():
            gc.freeze()  # Most of what is new is the compiler's own modules. This makes it old without a visit,
            gc.unfreeze()  # where the collector would otherwise walk it all twice.
        if enabled:
            gc.enable()


def in_cpython(
    function: Callable[..., Any], signature: Signature, on_errstate: Callable[[], None] | None
) -> Callable[..., Any]:
    """What a variant calls when it has to leave a call to CPython."""
    return partial(_run_again, function, printing.is_used_by(signature.objects), on_errstate)


def _run_again(
    function: Callable[..., Any], prints: bool, on_errstate: Callable[[], None] | None, /, *args: Any, **kwargs: Any
) -> Any:
    if errstate_raises():  # Compiled code has not run at all.
        if on_errstate:
            on_errstate()
    elif prints:
        with printing.resumed():
            return function(*args, **kwargs)
    return function(*args, **kwargs)


def fallback_for(error: UnsupportedError, options: Options, target: str = "cpython") -> Fallback:
    return Fallback(options.backend, target, error.reason, error.location, error.help)


def place_of(function: Callable[..., Any]) -> Location | None:
    from burnish.specialize import routines

    return routines.place_of(function) if isinstance(function, FunctionType) else None


def internal_error(function: Callable[..., Any], error: Exception) -> UnsupportedError:
    summary = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
    advice = "please report it; `strict=True` shows the traceback"
    return UnsupportedError(f"internal error in burnish ({summary})", place_of(function), advice)
