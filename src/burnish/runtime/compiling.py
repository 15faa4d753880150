"""Compiling one call. The compiler and LLVM are imported here, when first needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from burnish.errors import UnsupportedError
from burnish.runtime.options import Options
from burnish.trace import BackendOptimizationTrace, Fallback

if TYPE_CHECKING:
    from burnish.backends.native import Variant
    from burnish.boundary import Signature
    from burnish.pipeline import Program

LOCK = threading.RLock()  # One compilation at a time.
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


def compile_variant(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    options: Options,
    trace: BackendOptimizationTrace,
    earlier: Sequence[Signature] = (),
    on_overflow: Callable[[UnsupportedError], None] | None = None,
    keep_stages: bool = False,
) -> tuple[Program, Variant]:
    """It raises UnsupportedError for a refusal, and TypeError if the function does not take these arguments."""
    with LOCK:
        from burnish.backends import native
        from burnish.passes.manager import PassContext
        from burnish.pipeline import compile_call

        context = PassContext(trace, native.host_target(), options.disabled, options.fastmath)
        program = compile_call(function, (*args, *kwargs.values()), tuple(kwargs), context, earlier, keep_stages)
        return program, native.Variant(program.module, program.signature, context, function, on_overflow)


def fallback_for(error: UnsupportedError, options: Options) -> Fallback:
    return Fallback(options.backend, "cpython", error.reason, error.location)
