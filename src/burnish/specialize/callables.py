"""Functions that are made anew for each call: lambdas, closures, bound methods and partials.

An argument that can be called is first guarded by identity. Once another of the same definition has come in its place,
it is taken apart instead: the guard is on its code, and what it holds is passed like any other input. It is then as if
compiled code had made it, so it cannot be returned or compared, and the caller compiles again if that is refused.
"""

from __future__ import annotations

import dis
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from burnish import boundary
from burnish.boundary import Field, Input
from burnish.declaring import dataclass
from burnish.matching import MISSING, find
from burnish.sources import nested_code
from burnish.specialize import routines
from burnish.specialize.calls import FOREIGN_PACKAGES
from burnish.specialize.inputs import is_compiled_function, is_plain_class
from burnish.specialize.registry import EXTENSIONS
from burnish.specialize.values import Abstract, Cell, Closure, Method

MAX_DEPTH = 6  # Of functions within functions. One that holds itself ends here.


@dataclass(slots=True, eq=False, repr=False)
class _Decorated(Closure):
    kind: type

    @property
    def python_type(self) -> type:
        return self.kind


class _Bound(Method):
    __slots__ = ()

    @property
    def python_type(self) -> type:
        return MethodType


def _definition(value: Any) -> object:
    """What stays the same from one to the next. None if it cannot be taken apart."""
    kind = type(value)
    if id(value) in EXTENSIONS:
        return None
    if kind is partial:
        return kind
    if kind is MethodType:
        owner, function = type(value.__self__), value.__func__
        return function if is_plain_class(owner) and getattr(owner, value.__name__, None) is function else None
    function = value.py_func if is_compiled_function(value) else value
    if type(function) is not FunctionType or function.__kwdefaults__ or id(function) in EXTENSIONS:
        return None
    code, package = function.__code__, str(function.__module__).partition(".")[0]
    if package in FOREIGN_PACKAGES or "__class__" in code.co_freevars or _assigned_cells(code) & {*code.co_freevars}:
        return None
    return code


def _assigned_cells(code: CodeType) -> set[str]:
    steps = (step for each in nested_code(code) for step in dis.get_instructions(each))
    return {step.argval for step in steps if step.opname in ("STORE_DEREF", "DELETE_DEREF")}


def observe(cx: Any, source: boundary.Source, value: Any) -> Abstract | None:
    """None if it is to be known by its identity."""
    before = [
        each.expected.value
        for signature in cx.earlier
        for each in signature.inputs
        if isinstance(each.expected, boundary.Same) and cx.is_same_source(each.source, source)
    ]
    if (own := _definition(value)) is None or not any(
        each is not value and _definition(each) == own for each in before
    ):
        return None
    if any(isinstance(place, boundary.Cell) for place in cx.findings.assigned_outside):  # It may share that cell.
        return None
    cx.signature.is_widened = True
    return _taken_apart(cx, source, value, 0)


def _expect(cx: Any, source: boundary.Source, expected: boundary.Expectation) -> int:
    cx.signature.inputs.append(Input(source, expected))
    return len(cx.signature.inputs) - 1


def _taken_apart(cx: Any, source: boundary.Source, value: Any, depth: int) -> Abstract:
    def part(source: boundary.Source, held: Any) -> Abstract:
        is_lasting = "<" not in getattr(held, "__qualname__", "<") and type(held) is not MethodType
        if callable(held) and not is_lasting and depth < MAX_DEPTH and _definition(held):
            return _taken_apart(cx, source, held, depth + 1)
        return cx.observe(source, held)  # type: ignore[no-any-return]

    def parts(source: boundary.Source, held: tuple[Any, ...]) -> list[Abstract]:
        index = _expect(cx, source, boundary.TupleOf(tuple, len(held)))
        return [part(boundary.Item(index, at), each) for at, each in enumerate(held)]

    kind, block = type(value), cx.scopes[-1].block
    index = _expect(cx, source, boundary.InstanceOf(kind))
    if kind is MethodType:
        cx.expect_same(Field(index, "__func__"), value.__func__)
        return _Bound(block, cx.observe(Field(index, "__self__"), value.__self__), value.__name__, value.__func__)
    if kind is partial:
        given = [part(Field(index, "func"), value.func), *parts(Field(index, "args"), value.args)]
        index = _expect(cx, Field(index, "keywords"), boundary.DictOf(tuple(value.keywords)))
        named = {name: part(boundary.Value(index, name), each) for name, each in value.keywords.items()}
        return cx.result_of(partial, *given, **named)  # type: ignore[no-any-return]
    if kind is not FunctionType:
        index, value = _expect(cx, Field(index, "py_func"), boundary.InstanceOf(FunctionType)), value.py_func
    code, closure = value.__code__, value.__closure__ or ()
    for name in ("__code__", "__globals__", "__kwdefaults__", *["__defaults__"] * (value.__defaults__ is None)):
        cx.expect_same(Field(index, name), getattr(value, name))
    given = parts(Field(index, "__defaults__"), value.__defaults__) if value.__defaults__ is not None else []
    defaults = dict(zip(code.co_varnames[: code.co_argcount][::-1], given[::-1]))
    cells = {name: Cell() for name in code.co_freevars}
    index = _expect(cx, Field(index, "__closure__"), boundary.TupleOf(tuple, len(closure))) if closure else index
    for at, (own, cell) in enumerate(zip(cells.values(), closure)):
        if (held := find(boundary.Cell(cell), (), ())) is MISSING:
            cx.refuse("a function with an empty cell cannot be compiled")
        holder = _expect(cx, boundary.Item(index, at), boundary.InstanceOf(CellType))
        cx.state[own] = part(Field(holder, "cell_contents"), held)
    home = FunctionType(code, value.__globals__, closure=tuple(CellType() for _ in closure))
    # Two of one definition share a routine, which is how `is` knows that they may be the same.
    if code not in cx.passed_routines:
        cx.passed_routines[code] = routines.prepare(home, cx.context)
    made = block, cx.passed_routines[code], home, cells, defaults
    return Closure(*made) if kind is FunctionType else _Decorated(*made, kind)
