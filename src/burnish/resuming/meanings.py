"""What the `py` ops do to real objects. Each evaluator takes first a frame, whose host is an `Environment`."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from types import CellType, FunctionType
from typing import Any

from burnish.declaring import NamedTuple
from burnish.dialects import py
from burnish.frontend import Routine
from burnish.ir import Op
from burnish.ir.evaluation import UNDEFINED, Evaluator, Frame, Visits
from burnish.specialize.values import UNBOUND

NOTHING = UNBOUND.value  # What a variable holds when it has no value.
_SEE_THE_FRAME = frozenset(("locals", "globals", "vars", "dir", "eval", "exec", "super"))


class Environment(NamedTuple):
    """What one run of a routine sees."""

    routine: Routine
    home: Any  # The real function whose globals and closure it sees.
    cells: Mapping[str, CellType]
    define: Callable[[Routine, FunctionType, Mapping[str, CellType], Mapping[str, Any]], Any]  # Makes a closure.

    def cell(self, name: str) -> CellType:
        return self.cells.get(name) or (self.home.__closure__ or ())[self.home.__code__.co_freevars.index(name)]


def can_run(routine: Routine) -> bool:
    """Whether its ops say all that Python would do, on every path. Wider ints may take one that was never compiled."""
    return all(map(_is_exact, routine.function.walk())) and all(map(can_run, routine.nested))


def _is_exact(op: Op) -> bool:
    if isinstance(op, py.Operator):
        return hasattr(operator, op.function)
    if isinstance(op, py.Construct):
        return op.step in ("raise kept", "hold signals", "test signals")
    if isinstance(op, py.Global):
        return op.variable not in _SEE_THE_FRAME
    if isinstance(op, py.Display):  # CPython may build a set of literals in another order.
        return op.kind in ("tuple", "list", "slice", "dict") or len(op.starred) == len(op.operands) == 1
    return type(op) in _MEANINGS or isinstance(op, py.Yield) or not op.name.startswith("py.")


def meaning_of(op: Op) -> Evaluator | None:
    meaning = _MEANINGS.get(type(op))
    return partial(meaning, op) if meaning else None


def _bound(op: py.Bound | py.LoadCell, frame: Frame, value: Any) -> Any:
    if value is NOTHING:
        raise UnboundLocalError(f"cannot access local variable '{op.variable}' where it is not associated with a value")
    return value


def _global(op: py.Global, frame: Frame) -> Any:
    for namespace in (frame.host.home.__globals__, frame.host.home.__builtins__):
        if op.variable in namespace:
            return namespace[op.variable]
    raise NameError(f"name '{op.variable}' is not defined")


def _load_cell(op: py.LoadCell, frame: Frame) -> Any:
    try:
        value = frame.host.cell(op.variable).cell_contents
    except ValueError:
        value = NOTHING
    if value is NOTHING and op.variable not in frame.host.routine.scope.own_cells:
        raise NameError(f"cannot access free variable '{op.variable}' before it has a value")
    return _bound(op, frame, value)


def _store_cell(op: py.StoreCell, frame: Frame, value: Any) -> None:
    cell = frame.host.cell(op.variable)
    cell.cell_contents = value
    if value is NOTHING:
        del cell.cell_contents


def _display(op: py.Display, frame: Frame, *values: Any) -> Any:
    if op.kind == "slice":
        return slice(*values)
    made: Any = {"dict": dict, "set": set}.get(op.kind, list)()
    take = made.extend if type(made) is list else made.update
    for position, value in enumerate(values):
        take(value if position in op.starred else [value])
    return tuple(made) if op.kind == "tuple" else made


def _unpack(op: py.Unpack, frame: Frame, value: Any) -> Sequence[Any]:
    count, starred = len(op.results), op.star >= 0
    items = list(value if starred else islice(value, count + 1))
    if len(items) < count - starred:
        expected = f"{'at least ' * starred}{count - starred}"
        raise ValueError(f"not enough values to unpack (expected {expected}, got {len(items)})")
    if starred:
        spare = slice(op.star, op.star + len(items) - count + 1)
        items[spare] = [items[spare]]
    elif len(items) > count:
        raise ValueError(f"too many values to unpack (expected {count})")
    return items


def _call(op: py.Call, frame: Frame, callee: Any, *values: Any) -> Any:
    arguments: list[Any] = []
    keywords: dict[str, Any] = {}
    for name, value in zip(op.names, values):
        if name in ("", "*"):
            arguments += [*value] if name else [value]
        else:
            keywords = dict(**keywords, **(value if name == "**" else {name: value}))
    return callee(*arguments, **keywords)


def _make_function(op: py.MakeFunction, frame: Frame, *defaults: Any) -> Any:
    here: Environment = frame.host
    routine = here.routine.nested[op.position]
    spec = routine.arguments
    positional = [*spec.posonlyargs, *spec.args]
    named = positional[len(positional) - len(spec.defaults) :]
    named += [argument for argument, default in zip(spec.kwonlyargs, spec.kw_defaults) if default]
    return here.define(routine, here.home, here.cells, {each.arg: value for each, value in zip(named, defaults)})


def _raise(op: py.Raise, frame: Frame, exception: Any) -> None:
    raise exception


def _attempt(op: py.Attempt, frame: Frame) -> Visits:
    try:
        return [0, UNDEFINED, *(yield 0, ())]
    except GeneratorExit:
        raise
    except BaseException as error:
        return [1, error, *[UNDEFINED] * (len(op.results) - 2)]


class _Guarded:
    """The items of a loop inside `try`. An exception ends them, and is kept for the step after the loop."""

    def __init__(self, iterable: Any) -> None:
        self._items = iter(iterable)
        self.kept: BaseException | None = None

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        try:
            return next(self._items)
        except BaseException as error:
            self.kept = None if isinstance(error, StopIteration) else error
            raise StopIteration from None


def _raise_kept(op: py.Construct, frame: Frame, items: Any = None) -> None:
    """The other steps do nothing here, where signal handlers run as in any Python."""
    if isinstance(items, _Guarded) and items.kept:
        raise items.kept


_MEANINGS: dict[type[Op], Evaluator] = {
    py.Literal: lambda op, _: op.value,
    py.Unbound: lambda op, _: NOTHING,
    py.Bound: _bound,
    py.Global: _global,
    py.LoadCell: _load_cell,
    py.StoreCell: _store_cell,
    py.Import: lambda op, _: importlib.import_module(op.module),
    py.Operator: lambda op, _, *operands: getattr(operator, op.function)(*operands),
    py.Truth: lambda op, _, value: 1 if value else 0,
    py.GetAttribute: lambda op, _, value: getattr(value, op.attribute_name),
    py.SetAttribute: lambda op, _, target, value: setattr(target, op.attribute_name, value),
    py.Display: _display,
    py.Format: lambda op, _, *values: op.template.format(*values),
    py.Unpack: _unpack,
    py.Call: _call,
    py.MakeFunction: _make_function,
    py.Raise: _raise,
    py.Attempt: _attempt,
    py.Catches: lambda op, _, exception, classes: int(isinstance(exception, classes)),
    py.Iterable: lambda op, _, iterable: _Guarded(iterable),
    py.Construct: _raise_kept,
    py.For: lambda op, _, iterable: iter(iterable),
}
