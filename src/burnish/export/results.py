"""Giving an exported function one list of results, whichever way it ends.

In Python the type of a result may depend on the call. Numbers of different types become their common type, and a
result that may be None gets a flag. Between arrays of different types, the example decides.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from burnish.backends.standalone import Item
from burnish.backends.standalone.code import Code
from burnish.boundary import Form, host_object, number_type
from burnish.dialects import casts, mem, system
from burnish.dialects.checks import OVERFLOW
from burnish.export.parameters import Array, types_of
from burnish.ir import FloatType, Type, Value, i1, i8
from burnish.specialize.values import element_type, part_count

OTHER_TYPE = "the result is not of the type that it has for the examples"


class NoPlainType(Exception):
    """Its argument says what the result is."""


class Leaf(NamedTuple):
    dtype: np.dtype[Any]
    rank: int | None


class Group(NamedTuple):
    names: tuple[str, ...] | None
    items: tuple[Any, ...]


class Optional(NamedTuple):
    item: Any


class Choice(NamedTuple):
    tag: Value
    options: list[Any]


class Given(NamedTuple):
    leaf: Leaf
    values: list[Value]


class Foreign(NamedTuple):
    what: str


Shape = Leaf | Group | Optional | None
Outcome = Given | Group | Choice | Foreign | None


def read_outcome(form: Form, values: Sequence[Value], objects: Mapping[str, Any]) -> Outcome:
    """What a case returns, from its form and the operands of its `return`."""
    rest, arrays = iter(values), list[Given]()

    def read(form: Form) -> Outcome:
        match form:
            case ("python" | "numpy", _):
                dtype = np.dtype(number_type(form))
                return Given(Leaf(dtype, None), list(islice(rest, part_count(dtype))))
            case ("array", dtype, rank, _):
                spelled = list(islice(rest, 3 + 2 * rank))[:-1]
                arrays.append(Given(Leaf(np.dtype(dtype), rank), spelled))
                return arrays[-1]
            case ("again", index):
                return arrays[int(index)]
            case ("choice", *forms):
                return Choice(next(rest), [read(each) for each in forms])
            case ("tuple", name, *forms):
                kind, items = host_object(objects, name), tuple(map(read, forms))
                if isinstance(kind, type):
                    return Group(getattr(kind, "_fields", None), items)
                if getattr(getattr(kind, "func", None), "__name__", "") == "_dict_of":
                    return Group(tuple(map(str, kind.args[0])), items)
                return Foreign("an object that only Python has")
            case ("object", name):
                found = host_object(objects, name)
                return None if found is None else Foreign(f"a {type(found).__name__}")
            case ("container", what, *_):
                next(rest)
                return Foreign(f"a {what if isinstance(what, str) else 'Python object'} of any length")
        return Foreign("an object that it was given")

    return read(form)


def shape_of(outcome: Outcome) -> Shape:
    match outcome:
        case Foreign(what):
            raise NoPlainType(what)
        case Given(leaf):
            return leaf
        case Group(names, items):
            return Group(names, tuple(map(shape_of, items)))
        case Choice(_, options):
            return reduce(common, map(shape_of, options))
    return None


def shape_like(outcome: Outcome, example: Any) -> Shape:
    """Where an outcome has no one shape, that of what the function returns for its examples."""
    with suppress(NoPlainType):
        return shape_of(outcome)
    options = outcome.options if isinstance(outcome, Choice) else [outcome]
    items = list(example.values()) if isinstance(example, dict) else example
    groups = [each for each in options if isinstance(each, Group) and isinstance(items, tuple | list)]
    found: Shape
    if isinstance(example, np.ndarray | np.generic | int | float | complex):
        found = Leaf(np.asarray(example).dtype, example.ndim if isinstance(example, np.ndarray) else None)
    elif group := next((each for each in groups if len(each.items) == len(items)), None):
        found = Group(group.names, tuple(map(shape_like, group.items, items)))
    else:
        return shape_of(outcome)
    return common(found, None) if None in options else found


def common(a: Shape, b: Shape) -> Shape:
    match a, b:
        case None, None:
            return None
        case (None, other) | (other, None):
            return other if isinstance(other, Optional) else Optional(other)
        case (Optional(item), other) | (other, Optional(item)):
            return common(common(item, other.item if isinstance(other, Optional) else other), None)
        case Group(names, items), Group(other_names, others) if (names, len(items)) == (other_names, len(others)):
            return Group(names, tuple(map(common, items, others)))
        case Leaf(dtype, rank), Leaf(other_dtype, other_rank) if rank == other_rank:
            if rank is None or dtype == other_dtype:
                return Leaf(np.promote_types(dtype, other_dtype), rank)
    raise NoPlainType("values of different types")


def list_results(shape: Shape, name: str, items: list[Item]) -> Any:
    """Add the results for a shape, and give their `Entry.structure`."""
    match shape:
        case Leaf(dtype, rank):
            items.append(Item(name, dtype, rank))
            return len(items) - 1
        case Optional(item):
            flag = list_results(Leaf(np.dtype(bool), None), f"has_{name}", items)
            return ("optional", flag, list_results(item, name, items))
        case Group(names, parts):
            labels = names or range(len(parts))
            return ("tuple", names, *(list_results(part, f"{name}_{at}", items) for at, part in zip(labels, parts)))
    return None


def result_types(item: Item) -> list[Type]:
    return [*[mem.ptr] * (item.rank is not None), *types_of(item)]


class Filler:
    """Makes the values of a shape. `slots` are free for copies. `ownerless` says if an array may have no owner."""

    def __init__(self, code: Code, slots: Iterator[int], ownerless: bool) -> None:
        self.code, self.slots, self.ownerless = code, slots, ownerless

    def fill(self, shape: Shape, outcome: Outcome) -> list[Value]:
        code = self.code
        match shape, outcome:
            case _, Choice(tag, options):
                return self._choose(shape, tag, list(enumerate(options)))
            case None, None:
                return []
            case Optional(), None:
                return self._zeros(shape)
            case Optional(item), _:
                return [code.of(1, i1), *self.fill(item, outcome)]
            case Group(_, shapes), Group(_, items) if len(shapes) == len(items):
                return [value for pair in zip(shapes, items) for value in self.fill(*pair)]
            case Leaf(dtype, None), Given(Leaf(source, None), values) if np.promote_types(source, dtype) == dtype:
                return self._number(values, source, dtype)
            case Leaf(dtype, int(rank)), Given(Leaf(source, int(given_rank)), values):
                array = Array.take(iter(values), given_rank)
                if given_rank == rank and np.promote_types(source, dtype) == dtype:
                    return self._owned(array, source, dtype)
                # An empty array can stand for any, as `np.array` of an empty list has to.
                code.check(array.is_empty(code), "TypeError", OTHER_TYPE)
                empty = Array.take(iter(self._zeros(shape)), rank)
                return empty._replace(shape=array.shape if given_rank == rank else empty.shape).values()
        code.check(code.of(0, i1), "TypeError", OTHER_TYPE)
        return self._zeros(shape)

    def _choose(self, shape: Shape, tag: Value, options: list[tuple[int, Outcome]]) -> list[Value]:
        (number, option), *others = options
        if not others:
            return self.fill(shape, option)
        is_it = self.code.compare(tag, "eq", number)
        return self.code.choose(is_it, lambda: self.fill(shape, option), lambda: self._choose(shape, tag, others))

    def _zeros(self, shape: Shape) -> list[Value]:
        list_results(shape, "", items := list[Item]())
        types = [kind for item in items for kind in result_types(item)]
        return [self.code.constant(0.0 if isinstance(kind, FloatType) else 0, kind) for kind in types]

    def _number(self, parts: Sequence[Value], source: np.dtype[Any], dtype: np.dtype[Any]) -> list[Value]:
        converted = [self._converted(part, source, dtype) for part in parts]
        return [*converted, *self._zeros(Leaf(dtype, None))[len(parts) :]]

    def _converted(self, part: Value, source: np.dtype[Any], dtype: np.dtype[Any]) -> Value:
        code, to, is_signed = self.code, element_type(dtype), source.kind == "i"
        if part.type is to:
            return part
        if source.kind in "fc":
            return code.value(casts.FloatResize(part, type=to))
        if dtype.kind in "iu":
            return code.value((casts.SignExtend if is_signed else casts.ZeroExtend)(part, type=to))
        if source.itemsize == 8:
            is_exact = code.compare(code.add(part, 2**53 * is_signed), "le", 2**53 * (1 + is_signed), unsigned=True)
            code.check(is_exact, OVERFLOW, "the result is given as a float, and this integer is too large for one")
        return code.value((casts.IntToFloat if is_signed else casts.UnsignedToFloat)(part, type=to))

    def _owned(self, array: Array, source: np.dtype[Any], dtype: np.dtype[Any]) -> list[Value]:
        """A frozen array is read-only memory, so the caller gets a copy."""
        if source != dtype:
            return self._copy(array, source, dtype)
        if not self.ownerless or isinstance(array.owner.op, mem.Acquire):
            return array.values()
        return self.code.choose(self.code.exists(array.owner), array.values, lambda: self._copy(array, source, dtype))

    def _copy(self, array: Array, source: np.dtype[Any], dtype: np.dtype[Any]) -> list[Value]:
        code = self.code
        steps = [code.of(dtype.itemsize)]
        for extent in reversed(array.shape):
            steps.insert(0, code.mul(steps[0], extent))
        owner = code.value(mem.Acquire(steps[0], (), next(self.slots), False))
        copy = Array(code.value(mem.Data(owner)), owner, array.shape, steps[1:])

        def item(target: Value, given: Value) -> None:
            if source == dtype:
                code.insert(system.Move(target, given, steps[-1]))
                return
            kind, size = i8 if source.kind == "b" else element_type(source), source.itemsize // part_count(source)
            parts = [code.load(code.offset(given, at, size), 0, kind) for at in range(part_count(source))]
            for at, part in enumerate(self._number(parts, source, dtype)):
                code.store(code.offset(target, at, dtype.itemsize // part_count(dtype)), 0, part)

        def move(axis: int, *ends: Value) -> None:
            def each(index: Value) -> None:
                moved = (code.mul(index, side.strides[axis]) for side in (copy, array))
                move(axis + 1, *(code.offset(end, by, 1) for end, by in zip(ends, moved)))

            item(*ends) if axis == len(array.shape) else code.count(array.shape[axis], [], each)

        move(0, copy.data, array.data)
        return copy.values()
