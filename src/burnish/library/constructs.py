"""The steps of statements that no function of Python's takes, under the names that the front end gives them."""

from __future__ import annotations

from collections.abc import Sequence

from burnish.specialize import Specializer
from burnish.specialize.registry import primitive
from burnish.specialize.values import (
    POISON,
    Abstract,
    tuple_of,
)

_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)


def _nothing(cx: Specializer) -> Abstract:
    return tuple_of([cx.lift(False), POISON])


@primitive("<match sequence>")
def match_sequence(cx: Specializer, subject: Abstract, count: Abstract, starred: Abstract) -> Abstract:
    kind = subject.python_type
    if not issubclass(kind, Sequence) or issubclass(kind, str | bytes | bytearray):
        return _nothing(cx)
    fits = cx.truth(cx.operate("ge" if cx.static(starred, "a pattern") else "eq", cx.use(len, subject), count))
    return cx.branch(fits, lambda: tuple_of([cx.lift(True), subject]), lambda: _nothing(cx))


@primitive("<match class>")
def match_class(cx: Specializer, subject: Abstract, pattern: Abstract, keys: Abstract) -> Abstract:
    kind = cx.static(pattern, "the class of a pattern")
    if not isinstance(kind, type):
        cx.fail(TypeError, "called match pattern must be a type")

    def part(key: int | str) -> Abstract:
        names = getattr(kind, "__match_args__", None)
        if key == 0 and names is None and issubclass(kind, _MATCH_THEMSELVES):
            return subject
        if isinstance(key, int) and key >= len(names or ()):
            cx.refuse(f"`{kind.__name__}` does not take this many positional patterns")
        name = key if isinstance(key, str) else (names or ())[key]
        if not (hasattr(kind, name) or name in getattr(getattr(subject, "kind", None), "names", ())):
            cx.refuse(f"a pattern for `{name}`, which a `{kind.__name__}` may lack, cannot be compiled")
        return cx.attribute(subject, name)

    def parts() -> Abstract:
        return tuple_of([cx.lift(True), tuple_of(map(part, cx.static(keys, "a pattern")))])

    return cx.branch(cx.truth(cx.use(isinstance, subject, pattern)), parts, lambda: _nothing(cx))
