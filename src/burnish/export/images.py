"""Frozen lists, dicts and sets: tables of their heap objects, from which each call builds its own copy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any, NoReturn

from burnish import boundary
from burnish.backends.crossing import Array
from burnish.backends.crossing.containers import Containers
from burnish.backends.standalone.code import Code
from burnish.dialects import heap, mem
from burnish.errors import UnsupportedError
from burnish.export.cases import HIDDEN, Case
from burnish.export.frozen import MAX_ITEMS, Freezer
from burnish.export.parameters import Found
from burnish.ir import Value, i64

ADVICE = "make it inside the function, or pass its numbers as an array"


class _Object:
    def __init__(self, count: int, stride: int, pointers: int) -> None:
        self.count, self.layout, self.words = count, (stride, pointers), list[Any]([0] * (count * stride))


def _changes(form: Any) -> bool:
    if not isinstance(form, tuple):
        return False
    return (form[:1] == ("container",) and form[2][1] and form[1] not in ("tuple", "frozenset")) or any(
        map(_changes, form)
    )


class Image:
    """The containers of one case. It is the `Store` to which `Containers` copies them."""

    def __init__(self, freezer: Freezer, case: Case, inputs: Sequence[Found]) -> None:
        self._freezer, self._case = freezer, case
        self._objects: list[_Object] = []
        self._roots: dict[int, _Object] = {}
        self._size = 0
        containers = Containers(case.signature.objects, self)
        for number, found in enumerate(inputs):
            if isinstance(found.expected, boundary.ContainerOf):
                self._name = found.name
                if _changes(found.expected.form):
                    self._refuse(f"the function may change `{found.name}`, but an export freezes its globals")
                self._roots[number] = containers.take_in(found.value, found.expected.form)
                if self._roots[number] is None:
                    self._refuse(f"`{found.name}` cannot be frozen")

    def _refuse(self, reason: str) -> NoReturn:
        raise UnsupportedError(reason, self._freezer.code.location, ADVICE)

    def new(self, count: int, stride: int, pointers: int) -> _Object:
        self._size += count * stride
        if self._size > MAX_ITEMS:
            self._refuse(f"`{self._name}` takes more than the {MAX_ITEMS:,} words that an export freezes")
        self._objects.append(_Object(count, stride, pointers))
        return self._objects[-1]

    def words(self, handle: _Object) -> list[Any]:
        return handle.words

    def spell(self, array: Array) -> Sequence[Any]:
        if HIDDEN in self._case.stores:
            reason = f"this may write to an array in `{self._name}`, but an export freezes its globals"
            raise UnsupportedError(reason, self._case.stores[HIDDEN], "pass the array as an argument")
        return self._freezer.array(array, self._name)

    def take(self, values: Iterator[Any], rank: int) -> NoReturn:
        raise AssertionError("nothing is read back")

    def make(self, taken: Any, dtype: Any, writeable: bool, whole: bool) -> NoReturn:
        raise AssertionError("nothing is read back")

    def thaw(self) -> dict[int, Value]:
        """Build the objects, and give the handle for each input that is a container."""
        if not self._objects:
            return {}
        code, objects = self._freezer.code, sorted(self._objects, key=lambda each: each.layout)
        numbers = {each: number for number, each in enumerate(objects)}
        zone = code.constant(0, heap.zone)
        directory = code.value(heap.New(code.of(len(objects)), (), 1, 1))

        def handle(number: Value | int) -> Value:
            return code.value(heap.Load(zone, directory, code.of(number), type=heap.handle))

        words = _table(code, [word if isinstance(word, int) else 0 for each in objects for word in each.words])
        starts = _table(code, [0, *accumulate(len(each.words) for each in objects)])
        counts = _table(code, [each.count for each in objects])
        for layout, group in groupby(objects, lambda each: each.layout):
            alike = list(group)

            def build(index: Value, first: int = numbers[alike[0]], layout: tuple[int, int] = layout) -> None:
                number = code.add(index, first)
                made, start = (
                    code.value(heap.New(code.load(counts, number), [directory], *layout)),
                    code.load(starts, number),
                )
                code.insert(heap.Store(zone, directory, number, made))

                def copy(word: Value) -> None:
                    code.insert(heap.Store(zone, made, word, code.load(words, code.add(start, word))))

                code.count(code.sub(code.load(starts, code.add(number, 1)), start), [], copy)

            code.count(len(alike), [], build)
        places = [(numbers[each], at, word) for each in objects for at, word in enumerate(each.words)]
        links = [(number, at, numbers[word]) for number, at, word in places if isinstance(word, _Object)]
        columns = [_table(code, column) for column in zip(*links)]

        def link(index: Value) -> None:
            holder, at, held = (code.load(column, index) for column in columns)
            code.insert(heap.Store(zone, handle(holder), at, handle(held)))

        code.count(len(links), [], link)
        for number, at, word in places:
            if isinstance(word, Value):
                code.insert(heap.Store(zone, handle(number), code.of(at), word))
        return {input: handle(numbers[root]) for input, root in self._roots.items()}


def _table(code: Code, numbers: Sequence[int]) -> Value:
    return code.value(mem.Table(i64, tuple(numbers)))
