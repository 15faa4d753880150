"""The places from which a call can go on after an overflow, as recipes for the disk cache.

A `Resumption` refers to the ops and values of untyped functions. Those are stored by position, and the functions are
read again from their source when an int first overflows. The source is stored too, since by then the file may differ.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import FunctionType
from typing import Any

from burnish import sources
from burnish.cache.recipes import Reader, Recipe, Writer, by_name
from burnish.cache.store import digest_of
from burnish.cache.survey import Indescribable, Survey
from burnish.frontend import Routine, is_library
from burnish.ir import Op, Value
from burnish.passes.manager import PassContext
from burnish.resuming.states import FrameState, Nested, Resumption
from burnish.specialize import routines


def _routines(home: FunctionType, disabled: frozenset[str]) -> list[Routine]:
    """Its own, and those of the functions that it defines."""
    found = [routines.prepare(home, PassContext(disabled=disabled))]
    for routine in found:
        found += routine.nested
    return found


def _parts(routine: Routine) -> list[Routine | Op | Value]:
    found: list[Routine | Op | Value] = [routine, *routine.function.parameters]
    for op in routine.function.walk():
        found += op, *op.results, *(value for region in op.regions for value in region.entry.arguments)
    return found


def _shape(routine: Routine) -> str:
    """Two with the same shape have their parts in the same order."""
    numbers: dict[object, int] = {part: number for number, part in enumerate(_parts(routine))}
    ops = [(op.name, op.attrs, op.location[1:3], [*map(numbers.get, op.operands)]) for op in routine.function.walk()]
    return digest_of((ops, len(numbers)))


class _PointWriter(Writer):
    def __init__(self, survey: Survey, disabled: frozenset[str]) -> None:
        super().__init__(survey)
        self.disabled = disabled
        self.routines: list[Recipe] = []
        self.texts: dict[tuple[str, ...], int] = {}
        self.parts: dict[object, Recipe] = {}

    def __call__(self, value: Any) -> Recipe:
        if isinstance(value, FrameState | Nested) and value.routine not in self.parts:
            self.add(value.routine, value.home)
        if isinstance(value, Routine | Op | Value):
            return self.parts[value]
        if type(value) is FunctionType and self.survey.number_of(value) is None:
            return by_name(value) or super().__call__(value)  # The tape needs the real one, with its globals.
        return super().__call__(value)

    def add(self, routine: Routine, home: FunctionType) -> None:
        shape, shapes = _shape(routine), [*map(_shape, _routines(home, self.disabled))]
        if shape not in shapes:
            raise Indescribable(f"the state of `{routine.function.name}` after an overflow")
        text = None if is_library(home) else self.texts.setdefault(tuple(routine.source.lines), len(self.texts))
        self.parts |= {part: ["part", len(self.routines), at] for at, part in enumerate(_parts(routine))}
        self.routines.append([self(home), text, shapes.index(shape), shape])


def write_points(points: Mapping[str, Resumption], survey: Survey, disabled: frozenset[str]) -> Recipe:
    write = _PointWriter(survey, disabled)
    states = write({name: (point.frames, point.cells) for name, point in points.items()})
    return [states, write.routines, [*write.texts]]


class _PointReader(Reader):
    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.parts: list[list[Routine | Op | Value]] = []

    def __call__(self, recipe: Recipe) -> Any:
        if type(recipe) is list and recipe[0] == "part":
            return self.parts[recipe[1]][recipe[2]]
        return super().__call__(recipe)


def read_points(recipe: Recipe, survey: Survey, disabled: frozenset[str]) -> dict[str, Resumption]:
    states, wanted, texts = recipe
    read, prepared, carried = _PointReader(survey), dict[FunctionType, list[Routine]](), []
    for home, text, position, shape in wanted:
        if (home := read(home)) not in prepared:
            carried.append(text is not None and sources.carry(home.__code__.co_filename, texts[text]))
            prepared[home] = _routines(home, disabled)
        if _shape(routine := prepared[home][position]) != shape:
            raise RuntimeError(f"`{home.__qualname__}` does not read as it did when it was cached")
        read.parts.append(_parts(routine))
    return {name: Resumption(*state) for name, state in read(states).items()}
