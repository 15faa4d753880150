"""Running passes. A pass changes a function in place and records where; whether it changed anything follows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from burnish.declaring import NamedTuple, dataclass, field
from burnish.ir import FunctionDefinition, InvalidIR, Location, Module, Op
from burnish.target import Target
from burnish.trace import BackendOptimizationTrace, Decline, Fired, Reason

Analysis = TypeVar("Analysis")

MAX_REPEATS = 10_000


@dataclass(eq=False, repr=False)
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
    # Tells, from the keyword, the op and `how`, a change that only tidies the compiler's own code: it is not traced.
    is_scaffolding: Callable[[str, Op, str], bool] | None = None
    # The user's functions as untyped IR, each with what reading it has fired. They outlast an attempt to specialize.
    prepared: dict[Any, tuple[Any, list[Fired]]] = field(default_factory=dict)
    changes: int = 0
    _analyses: dict[tuple[Any, Any], Any] = field(default_factory=dict)
    _declined: dict[Decline, int] = field(default_factory=dict)  # Where in the trace each was put.
    _is_sharing: bool = False

    def enabled(self, keyword: str) -> bool:
        return keyword not in self.disabled

    def fired(self, keyword: str, where: Op | Location, how: str) -> None:
        """Record that a shared pass changed the program."""
        self.changes += 1
        if isinstance(where, Op):
            if self.is_scaffolding and self.is_scaffolding(keyword, where, how):
                return
            where = where.location
        self.trace.optimizer.add(keyword)
        self.trace.fired.append(Fired(keyword, how, where))

    def emitted(self, keyword: str, where: Op | Location, how: str) -> None:
        """Record what a backend really produced. Only an emitter calls this."""
        self.trace.lowering.add(keyword)
        self.trace.fired.append(Fired(keyword, how, _location(where)))

    def declined(self, keyword: str, where: Op | Location, code: str, reason: str | Reason) -> None:
        decline = Decline(self.trace.backend, keyword, reason, _location(where), code)
        declines, at = self.trace.declines, self._declined.get(decline)
        # The trace can be cut back. A search is the last resort, as one for each loop would take quadratic time.
        if at is None or (decline not in declines[at : at + 1] and decline not in declines):
            self._declined[decline] = len(declines)
            declines.append(decline)

    def analysis(self, compute: Callable[[Any], Analysis], subject: Any) -> Analysis:
        """`compute(subject)`, remembered until a pass ends that changed something and does not preserve it."""
        key = (compute, subject)
        if key not in self._analyses:
            self._analyses[key] = compute(subject)
        return self._analyses[key]  # type: ignore[no-any-return]

    def forget_analyses(self, preserved: Collection[Any] = ()) -> None:
        self._analyses = {key: found for key, found in self._analyses.items() if key[0] in preserved}

    @contextmanager
    def sharing_analyses(self) -> Iterator[None]:
        """Keep analyses from one pass to the next. Outside of this they go, since anyone may then edit the IR."""
        was_sharing, self._is_sharing = self._is_sharing, True
        try:
            if not was_sharing:
                self._analyses.clear()
            yield
        finally:
            self._is_sharing = was_sharing


def _location(where: Op | Location) -> Location:
    return where.location if isinstance(where, Op) else where


PassBody = Callable[[FunctionDefinition, PassContext], object]
PASSES: dict[str, Pass] = {}


class Pass(NamedTuple):
    """Call it on a function to run it. It says whether it changed anything."""

    name: str
    body: PassBody
    description: str = ""
    preserves: Collection[Any] = ()  # The analyses that stay true whatever it changes.

    def __call__(self, function: FunctionDefinition, context: PassContext | None = None) -> bool:
        context = context or PassContext(module=Module([function]))
        if not context.enabled(self.name):
            return False
        before = context.changes
        with context.sharing_analyses():
            self.body(function, context)
        if context.changes == before:
            return False
        context.forget_analyses(self.preserves)
        return True


def function_pass(name: str, description: str = "", preserves: Collection[Any] = ()) -> Callable[[PassBody], Pass]:
    """Register a function as the pass with this keyword. It reports each change through `context.fired`."""

    def register(body: PassBody) -> Pass:
        PASSES[name] = Pass(name, body, description or (body.__doc__ or "").strip().partition("\n")[0], preserves)
        return PASSES[name]

    return register


def chain(*passes: Pass) -> Pass:
    """One pass that runs these in turn."""
    preserved = [kind for each in passes[:1] for kind in each.preserves if all(kind in p.preserves for p in passes)]
    name = ",".join(each.name for each in passes)
    return Pass(name, lambda *subject: [each(*subject) for each in passes], preserves=preserved)


def repeat(once: Pass) -> Pass:
    """One pass that runs another until it changes nothing."""

    def body(function: FunctionDefinition, context: PassContext) -> None:
        if all(once(function, context) for _ in range(MAX_REPEATS)):
            raise InvalidIR(f"`{once.name}` still changes @{function.name} after {MAX_REPEATS} rounds")

    return Pass(f"repeat({once.name})", body, preserves=once.preserves)
