"""The steps of statements that no function of Python's takes, under the names that the front end gives them."""

from __future__ import annotations

import contextlib
from typing import Any

from burnish.frontend.stepping import DONE
from burnish.specialize import Specializer, catching, interrupts, resuming
from burnish.specialize.registry import primitive
from burnish.specialize.values import (
    NONE,
    POISON,
    Abstract,
    Closure,
    Iterator,
    Record,
    Tracked,
    Union,
    python_bool,
    python_int,
    tuple_of,
)

_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)

MATCHES_AS_SEQUENCE = 1 << 5  # Py_TPFLAGS_SEQUENCE, which arrays have in later versions of NumPy.


def _nothing(cx: Specializer) -> Abstract:
    return tuple_of([cx.lift(False), POISON])


@primitive("<match sequence>")
def match_sequence(cx: Specializer, subject: Abstract, count: Abstract, starred: Abstract) -> Abstract:
    kind = subject.python_type
    if not kind.__flags__ & MATCHES_AS_SEQUENCE:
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


@primitive("<raise kept>")
def raise_kept(cx: Specializer, iterable: Abstract) -> Abstract:
    return catching.raise_kept(cx, iterable)


@primitive("<hold signals>")
def hold_signals(cx: Specializer, change: Abstract) -> Abstract:
    interrupts.change_depth(cx, cx.static(change, "a count"))
    return NONE


@primitive("<test signals>")
def test_signals(cx: Specializer) -> Abstract:
    interrupts.test(cx)
    return NONE


@primitive("<suppressed>", takes_unions=True)
def suppressed(cx: Specializer, manager: Abstract, *classes: Abstract) -> Abstract:
    if getattr(manager, "value", None) is not contextlib.suppress:
        cx.refuse("`with` can be compiled only for `np.errstate` and `contextlib.suppress`")
    return tuple_of(classes)


# A generator that is taken one step at a time.


class _PutOff:
    """The kind of a record of a function that makes an iterator, and its arguments."""


def _made(cx: Specializer, value: Abstract) -> Abstract:
    if isinstance(value, Record) and value.kind is _PutOff:
        return cx.call(value.items[0], [_made(cx, item) for item in value.items[1:]])
    return value


@primitive("<put off>", takes_unions=True)
def put_off(cx: Specializer, function: Abstract, *arguments: Abstract) -> Abstract:
    call = Record(_PutOff, (function, *arguments))
    repeatable = getattr(function, "value", None) in (enumerate, zip, reversed)
    stays = not any(isinstance(each, Iterator) or each.python_type is list for a in arguments for each in cx.options(a))
    return call if repeatable and stays else _made(cx, call)


@primitive("<iterable>")
def iterable(cx: Specializer, source: Abstract, is_new: Abstract) -> Abstract:
    """What to keep of it between steps, and the first position."""
    if isinstance(source, Iterator) and cx.static(is_new, "a flag") and (parts := resuming.taken_apart(cx, source)):
        return tuple_of(parts)
    if not isinstance(source, Iterator) and source.python_type is not list:
        cx.use(iter, _made(cx, source))  # For its errors.
    return tuple_of([source, cx.lift(0)])


@primitive("<advance>")
def advance(cx: Specializer, source: Abstract, position: Abstract) -> Abstract:
    """Whether there is an item at this position, that item, and the next position."""
    if isinstance(source, Iterator):
        found, item = resuming.advance(cx, source)
        return tuple_of([python_bool(found), item, position])
    if isinstance(source, Record) and source.kind is resuming.Inner:
        return resuming.advance_inner(cx, source, position, cx.frame.cells)
    at = cx.as_index(position)
    cx.assume(cx.affine(at))
    if source.python_type is list:
        found = cx.compare("lt", at, cx.as_index(cx.use(len, source)))
        item = cx.branch(found, lambda: cx.operate("getitem", source, position), lambda: POISON)
    else:
        items: Any = cx.use(iter, _made(cx, source))
        if items.drive:
            cx.refuse(f"resuming a generator inside a loop over {source.describe()} cannot be compiled")
        index = cx.add(items.start, at)
        item = cx.branch(found := cx.compare("lt", index, items.stop), lambda: items.item(index), lambda: POISON)
    return tuple_of([python_bool(found), item, python_int(cx.add(at, 1))])


@primitive("<suspend>", takes_unions=True)
def suspend(cx: Specializer, place: Abstract, item: Abstract, *saved: Abstract) -> Abstract:
    frame, held = cx.frame, [item, *saved]
    given = [option for name in frame.routine.function.parameters for option in cx.options(frame.values[name])]
    for value in held if frame.routine.scope.own_cells else ():
        if isinstance(value, Closure | Iterator) and value not in given:  # It would keep this step's variables.
            cx.refuse("resuming a generator that keeps a function or a generator of its own cannot be compiled")
        content = cx.content(value) if isinstance(value, Tracked) else value
        held += content.items if isinstance(content, Record) else content.options if isinstance(content, Union) else ()
    return tuple_of([cx.lift(True), item, tuple_of([place, *saved])])


@primitive("<finish>")
def finish(cx: Specializer, count: Abstract) -> Abstract:
    return tuple_of([cx.lift(False), POISON, tuple_of([cx.lift(DONE), *[POISON] * cx.static(count, "a count")])])
