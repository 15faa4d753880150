"""Going on from a point: the tape runs the untyped function on real objects, whose ints are unbounded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from types import CellType, FunctionType
from typing import Any

from burnish.backends.tape.instructions import Kind
from burnish.backends.tape.machine import Activation, Machine
from burnish.frontend import Routine
from burnish.ir import Module
from burnish.ir.evaluation import UNDEFINED, Frame
from burnish.resuming import states
from burnish.resuming.meanings import Environment, meaning_of
from burnish.resuming.states import FrameState, Recipe, Suspended
from burnish.specialize.routines import bind


class Resumer:
    """Finishes the calls of one variant. Their tapes are kept from one call to the next."""

    def __init__(self) -> None:
        self.machine = Machine(Module(), meanings=meaning_of)

    def finish(self, suspended: Suspended) -> Any:
        resumption = suspended.resumption
        scene = _Scene(self, suspended.objects, [CellType() for _ in resumption.cells])
        for cell, recipe in zip(scene.cells, resumption.cells):
            cell.cell_contents = scene.make(recipe)
        *callers, innermost = map(scene.activation, resumption.frames)
        return self.machine.proceed(innermost, callers)[0]

    def activate(self, routine: Routine, home: FunctionType, cells: Mapping[str, CellType]) -> Activation:
        return self.machine.activate(routine.function, Frame(Environment(routine, home, cells, self.define)))

    def define(
        self, routine: Routine, home: FunctionType, cells: Mapping[str, CellType], defaults: Mapping[str, Any]
    ) -> Any:
        """A function that runs on the tape."""

        def default(name: str) -> list[Any] | None:
            return [defaults[name]] if name in defaults else None

        def function(*args: Any, **kwargs: Any) -> Any:
            values = bind(  # Each is in a list, since None is a value like any other.
                routine.function.name,
                routine.arguments,
                [[value] for value in args],
                {name: [value] for name, value in kwargs.items()},
                default,
                lambda rest: [tuple(value for (value,) in rest)],
                lambda rest: [{name: value for name, (value,) in rest.items()}],
            )
            activation = self.activate(
                routine, home, {**cells, **{name: CellType() for name in routine.scope.own_cells}}
            )
            activation.take([value for (value,) in values])
            return self._items(activation) if routine.scope.is_generator else self.machine.proceed(activation)[0]

        function.__name__ = function.__qualname__ = routine.function.name
        return function

    def _items(self, activation: Activation) -> Iterator[Any]:
        while True:
            (value,) = self.machine.proceed(activation)
            if activation.instruction.kind is Kind.RETURN:
                return
            yield value
            activation.finish([1])


class _Scene:
    """The objects of one suspended call."""

    def __init__(self, resumer: Resumer, objects: Sequence[Any], cells: Sequence[CellType]) -> None:
        self.resumer, self.objects, self.cells = resumer, objects, cells

    def named(self, cells: Mapping[str, int]) -> dict[str, CellType]:
        return {name: self.cells[position] for name, position in cells.items()}

    def make(self, recipe: Recipe) -> Any:
        match recipe:
            case states.Given(position):
                return self.objects[position]
            case states.Label(text):
                label = self.make(text)
                return int(label) if isinstance(label, str) else UNDEFINED
            case states.Made(op, operands):
                meaning = meaning_of(op)
                assert meaning
                return meaning(None, *map(self.make, operands))
            case states.Attribute(receiver, name):
                return getattr(self.make(receiver), name)
        defaults = {name: self.make(default) for name, default in recipe.defaults.items()}
        return self.resumer.define(recipe.routine, recipe.home, self.named(recipe.cells), defaults)

    def activation(self, state: FrameState) -> Activation:
        activation = self.resumer.activate(state.routine, state.home, self.named(state.cells))
        tape, slots = activation.tape, activation.slots
        for value, recipe in state.values.items():
            slots[tape.slots[value]] = self.make(recipe)
        for loop, recipes in state.loops.items():
            iterable, first, current = map(self.make, recipes)
            slots[tape.iterators[loop]] = _after(iterable, current - first + 1)
        activation.position = tape.positions[state.op]
        return activation


def _after(iterable: Iterable[Any], count: int) -> Iterator[Any]:
    if type(iterable) is range:
        return iter(iterable[count:])
    items = iter(iterable)
    next(islice(items, count, count), None)
    return items
