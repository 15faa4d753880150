"""Giving an exported function one list of results, whichever way it ends.

In Python the type of a result may depend on the call. Numbers of different types become their common type, and a
result that may be None gets a flag.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from burnish.backends.failures import host_object
from burnish.backends.standalone import Item
from burnish.backends.standalone.code import Code
from burnish.boundary import Form, number_type
from burnish.dialects import casts, mem, system
from burnish.dialects.checks import OVERFLOW
from burnish.export.parameters import Array, types_of
from burnish.ir import FloatType, Type, Value, i1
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
                arrays.append(Given(Leaf(np.dtype(dtype), rank), list(islice(rest, 3 + 2 * rank))[:-1]))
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
    """Makes the values of a shape. `slots` numbers those for copies of arrays that have no owner, if there are any."""

    def __init__(self, code: Code, slots: Iterator[int] | None) -> None:
        self.code, self.slots = code, slots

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
                parts = [self._converted(part, source, dtype) for part in values]
                return [*parts, *self._zeros(shape)[len(parts) :]]
            case Leaf(dtype, int(rank)), Given(leaf, values) if leaf == shape:
                return self._owned(Array.take(iter(values), rank), dtype.itemsize)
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

    def _owned(self, array: Array, item_size: int) -> list[Value]:
        """A frozen array is read-only memory, so the caller gets a copy."""
        code, slots = self.code, self.slots
        if slots is None or isinstance(array.owner.op, mem.Acquire):
            return array.values()

        def copied() -> list[Value]:
            steps = [code.of(item_size)]
            for extent in reversed(array.shape):
                steps.insert(0, code.mul(steps[0], extent))
            owner = code.value(mem.Acquire(steps[0], (), next(slots), False))
            copy = Array(code.value(mem.Data(owner)), owner, array.shape, steps[1:])

            def move(axis: int, *ends: Value) -> None:
                def each(index: Value) -> None:
                    moved = (code.mul(index, side.strides[axis]) for side in (copy, array))
                    move(axis + 1, *(code.offset(end, by, 1) for end, by in zip(ends, moved)))

                if axis == len(array.shape):
                    code.insert(system.Move(*ends, steps[-1]))
                else:
                    code.count(array.shape[axis], [], each)

            move(0, copy.data, array.data)
            return copy.values()

        return code.choose(code.exists(array.owner), array.values, copied)
