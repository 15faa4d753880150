"""Copying containers to the heap and back. A container's *twin* is the Python object that it is one with."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping, MutableSequence, Sequence
from functools import cache
from typing import Any

import numpy as np

from burnish import boundary
from burnish.backends.crossing import sets
from burnish.backends.crossing.values import Store, number_of, part_count, parts_of
from burnish.boundary import MARKS, PRESENT, ArrayOf, Form, Header, host_object, number_type
from burnish.dialects.buffers import DENSE, ROWS, STRIDED
from burnish.dialects.heap import from_word, to_word
from burnish.ir import FloatType, IntType, Type, i1
from burnish.matching import MISSING, meets

Words = MutableSequence[Any]


@cache
def _word_type(kind: type) -> Type:
    dtype = np.dtype(kind)
    bits = 8 * dtype.itemsize // part_count(kind)
    return i1 if dtype.kind == "b" else FloatType(bits) if dtype.kind in "fc" else IntType(bits)


class Containers:
    """Those of one call."""

    def __init__(self, objects: Mapping[str, Any], store: Store) -> None:
        self.objects, self.store = objects, store
        self.copies: dict[int, tuple[Any, int]] = {}  # The handle and the family, by the twin's `id`.
        self._twins: dict[Any, Any] = {}
        self._changing: list[tuple[Form, Any]] = []
        self._written: set[Any] = set()

    def take_in(self, value: Any, form: Form) -> Any:
        """The handle of the object's copy, or None if it does not fit the form."""
        _, what, (family, changes), stride, pointers, *parts = form
        if id(value) in self.copies:
            handle, known = self.copies[id(value)]
            return handle if known == family else None
        handle = self.store.new(1, len(Header) if type(value) in MARKS else Header.FILL, Header.LENGTH)
        self.copies[id(value)], self._twins[handle] = (handle, family), value
        header = self.store.words(handle)
        rows: Sequence[tuple[Sequence[int], Iterable[Any]]]  # The marks and the parts of each item.
        if isinstance(what, tuple):
            rows = [((), [getattr(value, name, MISSING) for name in what])]
        elif what == "dict":
            rows, header[Header.FILL] = [((~hash(item[0]),), item) for item in value.items()], len(value)
        elif what in ("set", "frozenset"):
            slots, header[Header.EXTRA] = sets.read(value)
            rows = [((slot.hash, slot.state), [slot.key] * (slot.state == PRESENT)) for slot in slots]
            header[Header.FILL] = sum(slot.state != boundary.EMPTY for slot in slots)
        else:
            rows = [((), (item,)) for item in value]
        header[Header.ITEMS] = self.store.new(len(rows), stride, pointers)
        header[Header.CAPACITY], header[Header.LENGTH] = len(rows), 1 if isinstance(what, tuple) else len(value)
        words = self.store.words(header[Header.ITEMS])
        for position, (marks, items) in enumerate(rows):
            start = position * stride
            words[start + pointers : start + pointers + len(marks)] = marks
            if not all(self._put(part, item, words, start, start) for part, item in zip(parts, items)):
                return None
        if changes and what not in ("tuple", "frozenset"):
            self._changing.append((form, handle))
        return handle

    def _put(self, form: Form, value: Any, words: Words, item: int, at: int) -> bool:
        """Spell a value within the item that starts at `item`, and say whether it fits the form."""
        match form:
            case ("at", word, inner):
                return self._put(inner, value, words, item, item + word)
            case ("choice", *options):
                fits = (tag for tag, option in enumerate(options) if self._put(option, value, words, item, at))
                words[at] = next(fits, -1)
                return bool(words[at] >= 0)
            case ("tuple", name, *parts):
                kind = host_object(self.objects, name)
                fitting = isinstance(kind, type) and meets(value, boundary.TupleOf(kind, len(parts)))
                return fitting and all(self._put(part, each, words, item, at) for part, each in zip(parts, value))
            case ("container", what, *_) if type(value) is getattr(builtins, what):
                words[at] = self.take_in(value, form) or 0
                return bool(words[at])
            case ("packed", (_, dtype, _, writeable), order, packing):
                packings = (DENSE,) if packing == DENSE else (DENSE, ROWS, STRIDED)
                if any(meets(value, ArrayOf(np.dtype(dtype), order, each, writeable)) for each in packings):
                    spelled = [*self.store.spell(value), 1]
                    words[at] = self.store.new(1, len(spelled), 0)
                    self.store.words(words[at])[:] = spelled
                    return True
            case ("object", name):
                wanted = host_object(self.objects, name)
                return meets(value, (boundary.Equal if type(wanted) in (str, bytes, int) else boundary.Same)(wanted))
            case ("python" | "numpy", _) if meets(value, boundary.Number(number_type(form), form)):
                kind = number_type(form)
                words[at : at + part_count(kind)] = map(to_word(_word_type(kind)), parts_of(value))
                return True
        return False

    def give(self, form: Form, handle: Any) -> Any:
        """The object for a container: its twin, brought up to date, unless the form asks for a copy."""
        _, what, sharing, stride, pointers, *parts = form
        twin = self._twins.get(handle) if sharing else None
        if twin is not None and (handle in self._written or not sharing[1] or what in ("tuple", "frozenset")):
            return twin
        header = self.store.words(handle)
        words = self.store.words(header[Header.ITEMS]) if header[Header.ITEMS] else []

        def item(position: int, part: int = 0) -> Any:
            return self._get(parts[part], words, position * stride, position * stride)

        made = twin
        if isinstance(what, tuple):
            for part, name in enumerate(what):
                setattr(twin, name, item(0, part))
        elif what in ("list", "tuple"):
            made = getattr(builtins, what)(map(item, range(header[Header.LENGTH])))
            if twin is not None:
                twin[:], made = made, twin
        else:
            made = getattr(builtins, what)() if twin is None else twin
            if twin is not None:
                twin.clear()
            if what == "dict":
                present = [at for at in range(header[Header.FILL]) if words[at * stride + pointers]]
                made.update((item(at), item(at, 1)) for at in present)
            else:
                marks = [
                    words[at * stride + pointers : at * stride + pointers + 2] for at in range(header[Header.CAPACITY])
                ]
                slots = [
                    sets.Slot(state, code, state == PRESENT and item(at)) for at, (code, state) in enumerate(marks)
                ]
                sets.fill(made, slots, header[Header.EXTRA])
        if sharing:
            self._twins[handle] = made
            self._written.add(handle)
        return made

    def _get(self, form: Form, words: Words, item: int, at: int) -> Any:
        match form:
            case ("at", word, inner):
                return self._get(inner, words, item, item + word)
            case ("choice", *options):
                return self._get(options[words[at]], words, item, at)
            case ("tuple", name, *parts):
                kind = host_object(self.objects, name)
                return getattr(kind, "_make", kind)(tuple([self._get(part, words, item, at) for part in parts]))
            case ("container", *_):
                return self.give(form, words[at])
            case ("packed", (_, dtype, rank, writeable), _, _):
                values = iter(self.store.words(words[at]))
                return self.store.make(self.store.take(values, rank), np.dtype(dtype), writeable, bool(next(values)))
            case ("object", name):
                return host_object(self.objects, name)
        kind = number_type(form)
        return number_of(kind, *map(from_word(_word_type(kind)), words[at : at + part_count(kind)]))

    def publish(self) -> None:
        """Bring up to date each container from outside that may have changed."""
        for form, handle in self._changing:
            self.give(form, handle)
