"""Looking for a call's code in the disk cache, and putting it there. `burnish.cache` has the design.

An entry's name is `key-plan-survey-slot`. The key covers what is known before any plan has been read: the function's
own code, the options and the types of the arguments. Entries that agree in all but the slot differ in the guards that
their code starts with, so the only test of one is to call it.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish import cache
from burnish.backends.native import machine
from burnish.backends.native.failures import Site
from burnish.backends.native.variant import Code, Linked
from burnish.boundary import Signature
from burnish.cache import environment, plans
from burnish.cache.recipes import Reader, Recipe, Writer
from burnish.cache.store import Store, digest_of
from burnish.cache.survey import Indescribable, Survey
from burnish.runtime.options import Options

if TYPE_CHECKING:
    from burnish.resuming.states import Resumption

MAX_SLOTS = 32

_NOT_STORED = ("inputs", "objects", "settled")  # The fields of a signature that its plan stands for.
_NO_BEARING = ("BURNISH_CACHE", "BURNISH_NUM_THREADS", "BURNISH_DISABLE")


class Search:
    """The cache, as one call sees it. Making one raises Indescribable if it can be of no use to that call."""

    def __init__(
        self, store: Store, function: Any, args: Sequence[Any], kwargs: dict[str, Any], options: Options
    ) -> None:
        self.store, self.options, self.arguments = store, options, (*args, *kwargs.values())
        if (stamp := environment.stamp()) is None:
            raise Indescribable("burnish's own files, which cannot be listed or have changed since it was imported")
        cache.searched = store
        self.survey = survey = Survey()
        survey.visit(function, function.__qualname__)
        registry = sys.modules.get("burnish.specialize.registry")
        for target, (implementation, *traits) in [*registry.EXTENSIONS.values()] if registry else ():
            survey.visit(target, None if traits[0] else implementation, *traits)
        variables = [each for each in os.environ if each.startswith("BURNISH_") and not each.startswith(_NO_BEARING)]
        settings = sorted((each, os.environ[each]) for each in variables)
        chosen = options._replace(disabled=()), sorted(options.disabled), settings, sys.getrecursionlimit()  # type: ignore[arg-type]
        self._key = digest_of((stamp, chosen, tuple(kwargs), [*map(_kind_of, self.arguments)], survey.facts))
        self._taken: set[str] = set()  # The entries that are sound, but not for this call.

    def _prefix(self, widened: bool) -> str:
        return f"{self._key}-{widened:d}"

    def _name(self, prefix: str, walk: plans.Walk) -> str:
        return f"{prefix}-{digest_of((walk.digest(), machine.identity()))}-"

    def found(self, widened: bool, in_use: Container[str]) -> Iterator[tuple[str, Entry]]:
        """The entries that were made for objects like this call's.

        One that is `in_use` has turned the call away. Some object may be new each time, as the compiler must see.
        """
        names = self.store.names(self._prefix(widened))
        by_plan = [(prefix, [*group]) for prefix, group in groupby(names, lambda name: name.rsplit("-", 2)[0])]
        for prefix, group in by_plan:
            contents = ((name, content) for name in group if (content := self.store.read(name)))
            first, content = next(contents, ("", b""))
            walk = plans.Walk(self.survey.copy(), self.arguments)
            if not (content and walk.follows(json.loads(content[: content.index(b"\n")]))):
                continue
            wanted = self._name(prefix, walk)
            for name in group:
                if name in in_use:
                    self._taken.add(name)
                elif name.startswith(wanted) and (own := content if name == first else self.store.read(name)):
                    yield name, Entry(own, walk, self.options)
                    self._taken.add(name)

    def save(self, variant: Linked, widened: bool) -> str:
        signature = variant.signature
        if not signature.is_portable:
            raise Indescribable("an implementation that builds its own IR")
        if signature.is_salted and os.environ.get("PYTHONHASHSEED", "random") == "random":
            raise Indescribable("the hashes of characters, which differ between processes")
        walk = plans.Walk(self.survey.copy(), self.arguments)
        plan = _text(plans.make(signature, walk))
        content = b"\n".join((plan, *_sections(variant, walk.survey, self.options), variant.image))
        name = self._name(self._prefix(widened or signature.is_widened) + digest_of(plan)[:12], walk)
        free = (slot for slot in range(MAX_SLOTS) if f"{name}{slot}" not in self._taken)
        if not environment.is_unedited():
            raise Indescribable("burnish's own files, which have changed since it was imported")
        self.store.write(name := f"{name}{next(free, os.urandom(1)[0] % MAX_SLOTS)}", content)
        return name


def _kind_of(value: Any) -> object:
    return (value.dtype.str, value.ndim) if isinstance(value, np.ndarray) else type(value).__qualname__


def _text(recipe: Recipe) -> bytes:
    return json.dumps(recipe, separators=(",", ":"), check_circular=False).encode()


def _sections(variant: Linked, survey: Survey, options: Options) -> tuple[bytes, bytes]:
    """What is needed to call the code, and what is needed only when it fails."""
    from burnish.resuming.states import Resumption

    signature, write = variant.signature, Writer(survey)
    fields = write({name: value for name, value in vars(signature).items() if name not in _NOT_STORED})
    code, sites = write(tuple(variant.code)), [write(tuple(site)) for site in variant.sites]
    write([getattr(each.expected, "form", ()) for each in signature.inputs])
    # The specializer has also named objects for code that was dropped afterwards.
    objects = {name: each for name, each in signature.objects.items() if name in write.strings}
    points = {name: objects.pop(name) for name in [*objects] if type(objects[name]) is Resumption}
    later = {"sites": sites}
    if points:
        from burnish.runtime.stored_points import write_points

        later["points"] = write_points(points, survey, options.disabled)
    return _text([fields, code, write(objects), [*points]]), _text(later)


class Entry:
    """One that has been read, for the objects that a walk has found."""

    def __init__(self, content: bytes, walk: plans.Walk, options: Options) -> None:
        _, head, self._tail, self.image = content.split(b"\n", 3)
        self._read, self._disabled = walk.read, options.disabled
        fields, code, objects, points = json.loads(head)
        self.code = Code(*walk.read(code))
        objects = walk.read(objects) | {name: _Point(self, name) for name in points}
        self.signature = Signature(inputs=walk.inputs, objects=objects, **walk.read(fields))
        self.sites: Any = _Sites(self._tail, self._read)

    @cached_property
    def points(self) -> dict[str, Resumption]:
        from burnish.runtime.stored_points import read_points

        return read_points(json.loads(self._tail)["points"], self._read.survey, self._disabled)


class _Sites:
    """The failure sites, each read when it is first reached."""

    def __init__(self, text: bytes, read: Reader) -> None:
        self._text, self._read = text, read
        self._known: dict[int, Site] = {}

    def __getitem__(self, number: int) -> Site:
        if number not in self._known:
            self._known[number] = Site(*self._read(json.loads(self._text)["sites"][number]))
        return self._known[number]


class _Point:
    """Stands for a `Resumption`, which takes the front end to make, until an int really overflows."""

    def __init__(self, entry: Entry, name: str) -> None:
        self._entry, self._name = entry, name

    def __call__(self, *objects: Any) -> None:
        from burnish.runtime.compiling import LOCK
        from burnish.runtime.stacks import with_room

        def find() -> Resumption:
            with LOCK:
                return self._entry.points[self._name]

        with_room(find)(*objects)
