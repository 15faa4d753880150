"""Compiling a call without running it, and keeping all that the compiler made on the way."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from types import MethodType
from typing import TYPE_CHECKING, Any

from burnish.errors import UnsupportedError
from burnish.runtime.compiling import compile_variant, fallback_for
from burnish.runtime.dispatcher import Dispatcher, python_function
from burnish.runtime.options import Options, check_backend
from burnish.snapshots import freeze
from burnish.trace import BackendOptimizationTrace

if TYPE_CHECKING:
    from burnish.backends.native import Variant
    from burnish.pipeline import Program


class Report:
    """What became of one call. If it was refused there is only the trace, which says why."""

    def __init__(
        self, trace: BackendOptimizationTrace, program: Program | None = None, variant: Variant | None = None
    ) -> None:
        self.trace = trace
        self.lifetimes = list(program.lifetimes) if program else []
        self._modules = dict(program.stages) if program else {}
        self._variant = variant

    @property
    def stages(self) -> list[str]:
        """The names that `ir` takes, in the order of compilation."""
        return list(self._modules)

    def ir(self, stage: str) -> str:
        """The IR after a stage, as text."""
        from burnish.ir.text import print_module

        if stage not in self._modules:
            known = f"choose from {', '.join(self._modules)}" if self._modules else "the function was not compiled"
            raise ValueError(f"there is no stage {stage!r}; {known}")
        return print_module(self._modules[stage])

    @cached_property
    def assembly(self) -> str:
        """The machine code, as text."""
        return self._variant.assembly() if self._variant else ""


def explain(function: Callable[..., Any], /, *args: Any, backend: str | None = None, **kwargs: Any) -> Report:
    """Compile a plain or decorated function for these arguments, and report on it. The function is not run.

    A decorated function brings its options, and the fallbacks that its calls have taken so far.
    """
    if isinstance(function, MethodType):
        args, function = (function.__self__, *args), function.__func__
    options, taken = Options(), []
    if isinstance(function, Dispatcher):
        options, taken, function = function.options, function.fallbacks, function.py_func
    if backend is not None:
        options = options._replace(backend=check_backend(backend))
    function, args = python_function(function), tuple(map(freeze, args))
    kwargs = {name: freeze(value) for name, value in kwargs.items()}
    trace = BackendOptimizationTrace(options.backend)
    try:
        report = Report(trace, *compile_variant(function, args, kwargs, options, trace, keep_stages=True))
    except UnsupportedError as error:
        if options.strict:
            raise error.with_traceback(None) from None
        # What the passes did before the refusal is in no code that runs.
        report = Report(BackendOptimizationTrace(options.backend, fallbacks=[fallback_for(error, options)]))
    report.trace.fallbacks += [fallback for fallback in taken if fallback not in report.trace.fallbacks]
    return report
