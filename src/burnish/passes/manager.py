"""Running passes. A pass changes a function in place and records where; whether it changed anything follows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from burnish.ir import FunctionDefinition, Location, Module, Op
from burnish.target import Target
from burnish.trace import BackendOptimizationTrace, Decline, Fired

Analysis = TypeVar("Analysis")


@dataclass
class PassContext:
    """What the passes of one compilation share."""

    trace: BackendOptimizationTrace = field(default_factory=lambda: BackendOptimizationTrace("none"))
    target: Target = field(default_factory=Target)
    disabled: frozenset[str] = frozenset()
    fastmath: bool = False
    module: Module = field(default_factory=Module)
    # Pairs of the main function's parameters, by position, whose memory may overlap. None stands for every pair.
    # A parameter paired with itself may hold one item under two subscripts.
    overlapping: set[tuple[int, int]] | None = None
    changes: int = 0
    _analyses: dict[tuple[Any, Any], Any] = field(default_factory=dict)

    def enabled(self, keyword: str) -> bool:
        return keyword not in self.disabled

    def fired(self, keyword: str, where: Op | Location, how: str) -> None:
        """Record that a shared pass changed the program."""
        self.changes += 1
        self.trace.optimizer.add(keyword)
        self.trace.fired.append(Fired(keyword, how, _location(where)))

    def emitted(self, keyword: str, where: Op | Location, how: str) -> None:
        """Record what a backend really produced. Only an emitter calls this."""
        self.trace.lowering.add(keyword)
        self.trace.fired.append(Fired(keyword, how, _location(where)))

    def declined(self, keyword: str, where: Op | Location, code: str, reason: str) -> None:
        decline = Decline(self.trace.backend, keyword, reason, _location(where), code)
        if decline not in self.trace.declines:
            self.trace.declines.append(decline)

    def analysis(self, compute: Callable[[Any], Analysis], subject: Any) -> Analysis:
        """`compute(subject)`, remembered until a pass ends that changed something."""
        key = (compute, subject)
        if key not in self._analyses:
            self._analyses[key] = compute(subject)
        return self._analyses[key]  # type: ignore[no-any-return]

    def forget_analyses(self) -> None:
        self._analyses.clear()


def _location(where: Op | Location) -> Location:
    return where.location if isinstance(where, Op) else where


PassBody = Callable[[FunctionDefinition, PassContext], object]
PASSES: dict[str, Pass] = {}


@dataclass(frozen=True)
class Pass:
    """Call it on a function to run it. It says whether it changed anything."""

    name: str
    body: PassBody

    def __call__(self, function: FunctionDefinition, context: PassContext | None = None) -> bool:
        context = context or PassContext(module=Module([function]))
        if not context.enabled(self.name):
            return False
        before = context.changes
        self.body(function, context)
        if context.changes == before:
            return False
        context.forget_analyses()
        return True


def function_pass(name: str) -> Callable[[PassBody], Pass]:
    """Register a function as the pass with this keyword."""

    def register(body: PassBody) -> Pass:
        PASSES[name] = Pass(name, body)
        return PASSES[name]

    return register


def chain(*passes: Pass) -> Pass:
    """One pass that runs these in turn."""
    return Pass(",".join(each.name for each in passes), lambda *subject: [each(*subject) for each in passes])


def repeat(once: Pass) -> Pass:
    """One pass that runs another until it changes nothing."""

    def body(function: FunctionDefinition, context: PassContext) -> None:
        while once(function, context):
            pass

    return Pass(f"repeat({once.name})", body)
