"""Compiling a call without running it, and keeping all that the compiler made on the way."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import MethodType
from typing import TYPE_CHECKING, Any

from burnish.errors import UnsupportedError
from burnish.runtime import dispatcher
from burnish.runtime.compiling import compile_variant, fallback_for, internal_error
from burnish.runtime.dispatcher import Dispatcher, accepts, python_function
from burnish.runtime.options import Options, check_backend
from burnish.trace import BackendOptimizationTrace

if TYPE_CHECKING:
    from burnish.backends import Compiled
    from burnish.ir import Location, Module
    from burnish.pipeline import Program
    from burnish.report.memory import MemoryUse
    from burnish.trace.quotes import Quote

Function = Callable[..., Any]


class Report:
    """What became of one call. If it was refused there is only the trace, which says why.

    Print it, or end a notebook's cell with it, to see the source with what happened on each line.
    """

    def __init__(
        self,
        function: Function,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        options: Options,
        trace: BackendOptimizationTrace,
        compiled: tuple[Program, Compiled] | None,
    ) -> None:
        from burnish.report.calls import describe_call
        from burnish.report.findings import examine
        from burnish.trace.quotes import frames

        program = compiled[0] if compiled else None
        self._variant = compiled[1] if compiled else None
        self.call = describe_call(function, args, kwargs)
        self.options = options
        self.trace = trace
        self.lifetimes = list(program.lifetimes) if program else []
        self.seconds: dict[str, float] = dict(program.seconds) if program else {}  # Of compiling, by stage.
        self.findings = examine(program) if program else None
        self.modules: dict[str, Module] = dict(program.stages) if program else {}
        places = [each.location for records in (trace.fired, trace.declines, trace.fallbacks) for each in records]
        files = {self.call.file, *(frame.file for place in places for frame in frames(place))}
        self._sources = {file: linecache.getlines(file) for file in files}  # A file may be edited before this is read.

    @property
    def memory(self) -> MemoryUse | None:
        """The temporaries, slots and bytes for the example's sizes, with and without the plan."""
        return self.findings.memory if self.findings else None

    @property
    def stages(self) -> list[str]:
        """The names that `ir` takes, in the order of compilation."""
        return list(self.modules)

    def ir(self, stage: str) -> str:
        """The IR after a stage, as text."""
        from burnish.ir.text import print_module

        if stage not in self.modules:
            known = f"choose from {', '.join(self.modules)}" if self.modules else "the function was not compiled"
            raise ValueError(f"there is no stage {stage!r}; {known}")
        return print_module(self.modules[stage])

    @cached_property
    def assembly(self) -> str:
        """The machine code, as text."""
        return self._variant.assembly() if self._variant else ""

    def quote(self, location: Location) -> Quote:
        """The source at a place, as it was when it was compiled."""
        from burnish.trace.quotes import Quote

        return Quote(location, self._sources.get(location.file))

    def html(self) -> str:
        """One self-contained page."""
        from burnish.report.page import page

        return page([self])

    def _repr_html_(self) -> str:
        from burnish.report.page import fragment

        return fragment(self)

    def __str__(self) -> str:
        from burnish.report.terminal import plain_text

        return plain_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def __repr__(self) -> str:
        return f"<burnish.Report of {self.call}>"


def explain(function: Function, /, *args: Any, backend: str | None = None, **kwargs: Any) -> Report:
    """Compile a plain or decorated function for these arguments, and report on it. The function is not run.

    A decorated function brings its options, and the fallbacks that its calls have taken so far.
    """
    report, refusal = report_on(function, args, kwargs, backend=backend)
    if refusal and report.options.strict:
        raise refusal.with_traceback(None) from None
    return report


def report_on(
    function: Function, args: Sequence[Any], kwargs: dict[str, Any], **changes: Any
) -> tuple[Report, UnsupportedError | None]:
    """A report, and the refusal if there is one. Each of `changes` that is not None replaces an option."""
    if isinstance(function, MethodType):
        args, function = (function.__self__, *args), function.__func__
    options, taken = Options(), []
    if isinstance(function, Dispatcher):
        options, taken = function.options, function.fallbacks
    options = options._replace(**{name: value for name, value in changes.items() if value is not None})
    check_backend(options.backend)
    function, args = python_function(function), tuple(args)
    trace, compiled, refusal = BackendOptimizationTrace(options.backend), None, None
    try:
        compiled = compile_variant(function, args, kwargs, options, trace, keep_stages=True)
    except UnsupportedError as error:
        refusal = error
    except Exception as error:
        if options.strict or (isinstance(error, TypeError) and not accepts(function, args, kwargs)):
            raise
        refusal = internal_error(function, error)
    if refusal:  # What the passes did before it is in no code that runs.
        trace = BackendOptimizationTrace(options.backend, fallbacks=[fallback_for(refusal, options)])
    trace.fallbacks += [fallback for fallback in taken if fallback not in trace.fallbacks]
    return Report(function, args, kwargs, options, trace, compiled), refusal


@contextmanager
def collecting_reports(reports: list[Report]) -> Iterator[None]:
    """Add to a list a report for each call that is compiled or refused meanwhile, in any thread.

    A fallback that a call takes later, as it runs, goes into the trace of the code that it was running.
    """

    def watch(*compilation: Any) -> None:
        reports.append(Report(*compilation))

    dispatcher.watchers.append(watch)
    try:
        yield
    finally:
        dispatcher.watchers.remove(watch)
