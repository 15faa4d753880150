"""The two ways into specialization: a call from Python, and a library function of scalars."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from types import FunctionType
from typing import Any

from burnish.boundary import Attribute, Signature
from burnish.declaring import NamedTuple
from burnish.dialects.core import PureCall, Return
from burnish.errors import UnsupportedError
from burnish.ir import FunctionDefinition, Value
from burnish.passes.dce import dce
from burnish.passes.manager import PassContext
from burnish.specialize import joins, routines
from burnish.specialize.control import Diverges
from burnish.specialize.families import Findings, NeedsHeap, Restart
from burnish.specialize.interpreter import NO_FRAME, Interpreter
from burnish.specialize.limits import TooLarge
from burnish.specialize.registry import OUT_OF_LINE, Implementation, registered
from burnish.specialize.values import NONE, Abstract, Array, DType, Scalar, element_type

MAX_RESTARTS = 100

Finder = Callable[[Hashable], Implementation | None]


class ScalarFunction(NamedTuple):
    function: FunctionDefinition
    result: joins.Moulds
    callees: list[FunctionDefinition]


_scalar_functions: dict[tuple[Any, ...], ScalarFunction] = {}
_serial = count()


class Specializer(Interpreter):
    def __init__(self, name: str, context: PassContext, find: Finder, earlier: Sequence[Signature] = ()) -> None:
        super().__init__(FunctionDefinition(name), context, earlier)
        self.find = find
        self.routines = {}
        self.stack = []
        self.recursions = {}
        self.harmless_calls = set()
        self.shared_calls: dict[str, tuple[FunctionType, Sequence[Abstract]]] = {}
        self.list_loops = []
        self.resized_under = set()
        self.frame = NO_FRAME
        self.unchecked = False  # Inside a nest, where only library code runs, indices are known to be in range.

    def specialize_call(
        self,
        function: FunctionType,
        arguments: Sequence[Any],
        keywords: tuple[str, ...],
        observe: routines.Observer | None = None,
    ) -> FunctionDefinition:
        """The typed function for one call. `arguments` ends with the values of the `keywords`."""
        positional = len(arguments) - len(keywords)
        self.signature.positional, self.signature.keywords = positional, keywords
        routine = self.routines[function] = routines.prepare(function, self.context, observe)
        names = [*(routine.scope.parameters + [""] * positional)[:positional], *keywords]
        values = self.take_arguments(arguments, [routine.places.get(name, routine.location) for name in names])
        self.location = routine.location
        self.outside(Attribute(function, "__code__"), function.__code__)
        for name, value in zip(routine.scope.parameters, values[:positional]):
            if isinstance(value, Array | Scalar):
                leaf = value.buffer if isinstance(value, Array) else value.value
                leaf.name = name if leaf.block else None
        try:
            result = self.call_function(function, values[:positional], dict(zip(keywords, values[positional:])))
        except Diverges:
            result = NONE
        leaves: list[Value] = []
        self.signature.result = self.export(result, leaves, [], [])
        if self.findings.families:
            self._settle_containers()
        return self._finished(leaves)

    def _settle_containers(self) -> None:
        from burnish.specialize import outside

        outside.finish(self)
        for site, own, resized in self.resized_under:
            if resized.root is own.root if resized else own.root.changed:
                self.findings.resized_meanwhile.add(site)
                self.findings.stale = True
        if self.shared_calls and not self.findings.stale:
            from burnish.specialize import sharing

            sharing.define_all(self)

    def helper(self, name: str) -> Specializer:
        """One for another function of this program, which is library code and has no example."""
        made = Specializer(name, self.context, self.find)
        made.findings, made.signature, made.shared_calls = self.findings, self.signature, self.shared_calls
        made.speculate, made.is_helper = False, True
        return made

    def _finished(self, results: Sequence[Value]) -> FunctionDefinition:
        self.function.result_types = [value.type for value in results]
        return self.finish(Return(results))

    def call_out_of_line(self, function: FunctionType, arguments: Sequence[Abstract]) -> Abstract | None:
        if function not in OUT_OF_LINE:
            return None
        scalars = [argument for argument in arguments if isinstance(argument, Scalar)]
        callee = scalar_function(function, [scalar.dtype for scalar in scalars], self.context, self.find)
        for each in (callee.function, *callee.callees):
            if each.name not in self.context.module.functions:
                self.context.module.add(each.clone())
        call = PureCall(callee.function.name, [scalar.value for scalar in scalars], types=callee.function.result_types)
        return joins.rebuild(self, callee.result, iter(self.insert(call).results))


def specialize(
    function: FunctionType,
    arguments: Sequence[Any],
    keywords: tuple[str, ...],
    context: PassContext,
    find: Finder,
    earlier: Sequence[Signature] = (),
    observe: routines.Observer | None = None,
    kind: type[Specializer] = Specializer,
    findings: Findings | None = None,
    strict: bool = True,
) -> Specializer:
    """Add the typed function for one call to the context's module. `arguments` ends with the `keywords`' values.

    `findings` may be those of an earlier specialization of the same call.
    """
    findings, trace, place = findings or Findings(), context.trace, routines.place_of(function)
    findings.start_again()
    findings.steps = 0
    for restarts in range(MAX_RESTARTS):
        findings.restarts = restarts
        specializer = kind(function.__name__, context, find, earlier)
        specializer.findings, specializer.is_strict = findings, strict
        context.module.add(specializer.function)
        try:
            specializer.specialize_call(function, arguments, keywords, observe)
            if not findings.stale:
                return specializer
        except NeedsHeap as needed:
            if findings.on_heap.issuperset(needed.sites):
                if isinstance(needed, joins.NeedsAnotherWay):
                    raise needed.refusal from None
                raise UnsupportedError("a container here cannot be compiled", specializer.location) from None
            findings.on_heap.update(needed.sites)
        except Restart:
            pass
        except TooLarge as error:
            raise error.refusal() from None
        except UnsupportedError:
            if not (findings.stale or findings.has_guessed):
                raise
            findings = findings if findings.stale else Findings(steps=findings.steps, may_guess=False)
        findings.start_again()
        for record in (context.module.functions, trace.optimizer, trace.fired, trace.declines):
            record.clear()
    raise UnsupportedError("the types in this function's containers do not settle", place)


def scalar_function(
    function: FunctionType, dtypes: Sequence[DType], context: PassContext, find: Finder
) -> ScalarFunction:
    """A pure library function of real NumPy scalars, as IR. It is shared between compilations, so never change it."""
    key = (function, context.target.fma, context.target.numpy, *dtypes)
    if key not in _scalar_functions:
        own = PassContext(target=context.target)
        build = Specializer(f"{function.__name__.strip('_')}.{next(_serial)}", own, find)
        arguments = [Scalar(dtype, (build.function.entry.add_argument(element_type(dtype)),)) for dtype in dtypes]
        found = registered(function)
        result = build.invoke(found, arguments, {}) if found else build.call_function(function, arguments, {})
        moulds = joins.moulds_of(build, result)
        made = build._finished(joins.flatten(build, result, moulds))
        dce(made, own)
        _scalar_functions[key] = ScalarFunction(made, moulds, list(own.module))
    return _scalar_functions[key]
