"""The steps from a Python function and one call to it, to IR that a backend can emit."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from time import perf_counter
from types import FunctionType
from typing import Any

import numpy as np

from burnish import library
from burnish.boundary import Signature
from burnish.declaring import NamedTuple, dataclass, field, replace
from burnish.dialects import arrays, checks, flow
from burnish.dialects.core import PureCall
from burnish.errors import UnsupportedError
from burnish.frontend import Routine
from burnish.ir import FunctionDefinition, Module, Op
from burnish.ir.interfaces import Checks
from burnish.memory import ValueLifetime, lower_buffers, name_nodes, plan_memory
from burnish.overlap import separate_arguments
from burnish.passes import Pass, PassContext, dce, gvn
from burnish.passes.manager import PassBody
from burnish.passes.scaffolding import is_scaffolding
from burnish.resuming.placement import Placement
from burnish.specialize import Specializer, specialize
from burnish.specialize.families import Findings
from burnish.specialize.routines import place_of
from burnish.specialize.specializer import scalar_function
from burnish.target import Target

SPARE_FRAMES = 4000  # Enough for the deepest nesting that the specializer allows.

_SCALAR = (
    "const",
    "undefined",
    "select",
    "return",
    "call",
    "flow",
    "int",
    "index",
    "float",
    "cast",
    "check",
    "guard",
    "host",
    "heap",
)
_ARRAYS = (*_SCALAR, "buf", "array")
_UNTYPED = ("const", "undefined", "return", "cf", "py", "flow.yield")

# Each stage, with the dialects and ops that it may hold.
STAGES = {
    "read": (*_UNTYPED, "local"),
    "ssa": _UNTYPED,
    "specialized": _ARRAYS,
    "fused": _ARRAYS,
    "loops": (*_SCALAR, "buf", "loop"),
    "optimized": (*_SCALAR, "buf", "masked", "vector", "thread"),
    "lowered": (*_SCALAR, "mem", "masked", "vector", "thread"),
}
_FOR_HELPERS = ("optimized", "lowered")  # The stages whose passes also run on the library's scalar functions.

Observer = Callable[[str, str, Module], None]  # It takes the stage being made, the pass that has run, and the module.


@dataclass(eq=False, repr=False)
class Program:
    module: Module
    signature: Signature
    lifetimes: list[ValueLifetime] = field(default_factory=list)
    stages: dict[str, Module] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # Compile time by stage, in order. The last is "emit".
    context: PassContext | None = None  # Kept with the stages, as is the next.
    examples: list[Any] = field(default_factory=list)  # For each parameter of the main function, its value or None.


class Step(NamedTuple):
    """One pass at its place in the pipeline. `run` says whether it changed the function."""

    name: str
    run: Pass | PassBody
    after: tuple[str, ...] = ()  # If given, it runs only where one of these has changed the function in this stage.
    when: Callable[[FunctionDefinition], bool] | None = None


class Pipeline:
    """The passes that take the typed module of a context from one stage to the next."""

    def __init__(self, context: PassContext, observe: Observer | None = None) -> None:
        self.context, self.observe = context, observe
        self.lifetimes: list[ValueLifetime] = []  # Those of the main function, once it is lowered.
        # The library's scalar functions stay scalar, and out of the user's trace.
        self._quiet = PassContext(
            target=context.target, module=context.module, disabled=frozenset(("vectorize", "parallelize"))
        )
        helpers = {op.callee for each in context.module for op in each.walk() if isinstance(op, PureCall)}
        self._own = {each.name for each in context.module} - helpers
        tidy = Step("dce", lambda function, own: own.enabled("dce") and dce(function, self._quiet))
        self.passes: dict[str, tuple[Step, ...]] = {
            "specialized": (
                Step("sccp", _pass("passes.sccp"), when=_has_control),
                Step("ranges", _pass("passes.ranges"), when=_has_control_and_checks),
                Step("sccp", _pass("passes.sccp"), after=("ranges",)),
                Step("gvn", gvn, when=_has_control),
                Step("dce", dce, after=("sccp", "gvn")),
                Step("licm", _pass("passes.licm"), after=("dce",)),
                Step("name-nodes", lambda function, _: name_nodes(function)),
            ),
            "fused": (
                Step("fuse", _pass("arrays.fuse"), when=_has_nests),
                Step("gvn", gvn, after=("fuse",)),
                Step("dce", dce, after=("fuse",)),
                Step("tile", _pass("arrays.tile"), when=_has_nests),
            ),
            "loops": (
                Step("count", _pass("loops.counting.count"), when=_has_uncounted_loops),
                Step("dce", dce, after=("count",)),
                Step("use-promises", _pass("loops.promises.use_promises"), when=_has_promises),
                Step("lower-nests", _pass("loops.nests.lower_nests"), when=_has_nests),
                Step("peel", _pass("loops.peeling.peel"), when=_has_counted_loops),
                Step("gvn", gvn),
                Step("promote", _pass("loops.promotion.promote"), when=_has_counted_loops),
                Step("contract", _pass("loops.contraction.contract"), when=lambda _: context.fastmath),
                Step("dce", dce),
                Step("privatize", _pass("loops.threads.privatize"), when=_has_counted_loops),
                Step("distribute", _pass("loops.threads.distribute"), when=_has_counted_loops),
                Step("dce", dce, after=("distribute",)),
            ),
            "optimized": (Step("schedule", _pass("loops.schedule.schedule", library=self._math_function)), tidy),
            "lowered": (Step("lower-buffers", self._lower), tidy),
        }

    def make(self, stage: str) -> None:
        """Run the passes of one stage. Each goes over every function, those that it adds included."""
        module = self.context.module
        changed: set[tuple[str, str]] = set()  # Passes, each with a function.
        for step in self.passes[stage]:
            done: set[str] = set()
            ran = False
            while waiting := [each for each in module if each.name not in done]:
                for function in waiting:
                    done.add(function.name)
                    own = function.name in self._own
                    due = not step.after or any((name, function.name) in changed for name in step.after)
                    if due and (own or stage in _FOR_HELPERS) and (not step.when or step.when(function)):
                        ran = True
                        if step.run(function, self.context if own else self._quiet):
                            changed.add((step.name, function.name))
            if ran and self.observe:
                self.observe(stage, step.name, module)

    def _lower(self, function: FunctionDefinition, context: PassContext) -> None:
        if any(kind.name == "buf.product" for kind in _kinds(function)):
            from burnish.loops.products import call_kernels

            call_kernels(function, self.context)
        plan = plan_memory(function, context)
        self.lifetimes += plan.lifetimes.values() if function is context.module.main else ()
        lower_buffers(function, self.context, plan)

    def _math_function(self, name: str, bits: int) -> tuple[FunctionDefinition, list[FunctionDefinition]]:
        from burnish.library import elementary

        dtypes = [np.dtype(f"f{bits // 8}")] * (2 if name in elementary.BINARY else 1)
        made = scalar_function(elementary.implementation(name, bits), dtypes, self.context, library.find)  # type: ignore[arg-type]
        return made.function, made.callees


def compile_call(
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: tuple[str, ...],
    context: PassContext,
    earlier: Sequence[Signature] = (),
    keep_stages: bool = False,
    observe: Observer | None = None,
    strict: bool = True,
) -> Program:
    """`arguments` ends with the values of the `keywords`. `earlier` has the function's variants so far.

    `observe` sees the typed module after each pass. Later passes change that module in place. Unless `strict`, the
    program is made ready to finish a call in which a Python int overflows.
    """
    attempt = partial(_compile, function, arguments, keywords, context, earlier, keep_stages, observe, strict)
    with suppress(RecursionError):
        return attempt()
    # The passes recurse on nesting. The limit is one for all threads, so it is raised only for a program that needs it.
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + SPARE_FRAMES)
    try:
        _forget(context)
        return attempt()
    except RecursionError:
        raise UnsupportedError("the function is nested too deeply to compile", place_of(function)) from None
    finally:
        sys.setrecursionlimit(usual)


def _compile(
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: tuple[str, ...],
    context: PassContext,
    earlier: Sequence[Signature],
    keep_stages: bool,
    observe: Observer | None,
    strict: bool,
) -> Program:
    context.target, context.is_scaffolding = _restricted(context), is_scaffolding
    stages: dict[str, Module] = {}
    seconds: dict[str, float] = {}
    started = perf_counter()

    def record(stage: str, routine: Routine | None = None) -> None:
        nonlocal started
        seconds[stage] = seconds.get(stage, 0.0) + perf_counter() - started
        if keep_stages:
            from burnish.ir import verify

            stages[stage] = Module([routine.function.clone()]) if routine else context.module.clone()
            verify(stages[stage], STAGES[stage])
        started = perf_counter()

    def specialized(kind: type[Specializer], findings: Findings | None = None) -> tuple[Specializer, Pipeline]:
        specializer = specialize(
            function, arguments, keywords, context, library.find, earlier, record, kind, findings, strict
        )
        if observe:
            observe("specialized", "specialize", context.module)
        if dce(specializer.function, context) and observe:
            observe("specialized", "dce", context.module)
        separate_arguments(specializer.function, specializer, context)
        (pipeline := Pipeline(context, observe)).make("specialized")
        return specializer, pipeline

    specializer, pipeline = specialized(Specializer)
    # Points cost compile time, so only a program that turns out to need them is specialized again to have them.
    if not strict and context.target.resumes and Placement(specializer, context).anchors() is None:
        from burnish.resuming.points import Resumable

        _forget(context)
        specializer, pipeline = specialized(Resumable, specializer.findings)
        if (placement := Placement(specializer, context)).keep_points(placement.anchors()):
            dce(specializer.function, context)
    main, signature = specializer.function, specializer.signature
    examples = [specializer.examples.get(each) for each in main.parameters] if keep_stages else []
    record("specialized")
    for stage in list(pipeline.passes)[1:]:
        pipeline.make(stage)
        if stage == "optimized" and not strict:
            Placement(specializer, context).settle()
        record(stage)
    return Program(
        context.module, signature, pipeline.lifetimes, stages, seconds, context if keep_stages else None, examples
    )


def _forget(context: PassContext) -> None:
    """Make a context ready for the function to be specialized again."""
    context.forget_analyses()
    context.overlapping = None
    for record in (context.module.functions, context.trace.optimizer, context.trace.fired, context.trace.declines):
        record.clear()


def _restricted(context: PassContext) -> Target:
    """The target, without what the options say not to emit."""
    target = context.target
    vector_bytes = target.vector_bytes if context.enabled("simd") else 0
    return replace(target, vector_bytes=vector_bytes, threads=target.threads and context.enabled("threads"))


def _pass(path: str, **options: Any) -> PassBody:
    """The pass of this name within burnish. Its module is imported only if it runs."""
    module, _, name = f"burnish.{path}".rpartition(".")
    return lambda function, context: getattr(import_module(module), name)(function, context, **options)


def _kinds(function: FunctionDefinition) -> set[type[Op]]:
    return set(map(type, function.walk()))


def _has(function: FunctionDefinition, *wanted: type[Op]) -> bool:
    return any(issubclass(kind, wanted) for kind in _kinds(function))


def _has_control(function: FunctionDefinition) -> bool:
    return _has(function, flow.Loop, flow.If)


def _has_control_and_checks(function: FunctionDefinition) -> bool:
    return any(issubclass(kind, Checks) for kind in _kinds(function) - {checks.Guard}) and _has_control(function)


def _has_nests(function: FunctionDefinition) -> bool:
    return _has(function, arrays.Nest)


def _has_uncounted_loops(function: FunctionDefinition) -> bool:
    return _has(function, flow.While)


def _has_counted_loops(function: FunctionDefinition) -> bool:
    return _has(function, flow.For)


def _has_promises(function: FunctionDefinition) -> bool:
    return any(type(op) is flow.For and op.independent for op in function.walk())
