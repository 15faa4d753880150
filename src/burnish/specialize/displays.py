"""Displays and comprehensions whose number of items may not be known until run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from burnish import boundary
from burnish.dialects import py
from burnish.errors import UnsupportedError
from burnish.ir import Block
from burnish.passes.simplifier import Kind
from burnish.sources import nested_code
from burnish.specialize import storage
from burnish.specialize.control import Diverges
from burnish.specialize.families import NeedsHeap
from burnish.specialize.protocols import MAX_COLLECTED, UnknownLength
from burnish.specialize.values import NONE, Abstract, Container, Iterator, List, is_tuple, tuple_of

if TYPE_CHECKING:
    from burnish.specialize.interpreter import Interpreter

MAX_WRITTEN_OUT = 16  # A longer comprehension is a loop, unless something needs its items at compile time.


def make(cx: Interpreter, op: py.Display, items: Sequence[Abstract]) -> Abstract:
    if op.kind in ("list", "tuple"):
        return sequence(cx, list if op.kind == "list" else tuple, items, op.starred)
    if op.kind == "set" and (frozen := _folded(cx, op, items)):
        return frozen if _is_only_iterated(op) else cx.result_of(set, frozen)
    made = cx.new_dict() if op.kind == "dict" else storage.new_at(cx, set, cx.site(set))
    for index, item in enumerate(items):
        if index in op.starred:
            cx.call(cx.attribute(made, "update"), [item])
        elif op.kind == "dict":
            cx.operate("setitem", made, *cx.items(item))
        else:
            cx.call(cx.attribute(made, "add"), [item])
    return made


def sequence(cx: Interpreter, kind: type, items: Sequence[Abstract], starred: Sequence[int]) -> Abstract:
    """A list or a tuple of these items, with the `starred` ones spread out."""
    site, findings = cx.site(kind), cx.findings
    on_heap = site in findings.on_heap
    if not on_heap and (cx.frame.in_library or site in findings.tracked or are_few(cx, [items[at] for at in starred])):
        try:
            known = [each for at, item in enumerate(items) for each in (_items(cx, item) if at in starred else [item])]
        except UnknownLength:
            raise NeedsHeap([site]) from None
        return cx.new_list(known) if kind is list else tuple_of(known)
    made = storage.new_at(cx, kind, site)
    made.family.root.by_choice.update(() if on_heap else [site])
    growing = Container(list, made.handle, made.family)
    for index, item in enumerate(items):
        cx.call(cx.attribute(growing, "extend" if index in starred else "append"), [item])
    return made


def _items(cx: Interpreter, iterable: Abstract) -> Sequence[Abstract]:
    return cx.items(cx.cases(iterable, lambda option: tuple_of(cx.items(option))))


def are_few(cx: Interpreter, iterables: Sequence[Abstract]) -> bool:
    """Whether their items are known, and few. That is tried in a block which is then thrown away."""

    def count(iterable: Abstract) -> Abstract:
        if isinstance(iterable, Container):
            raise UnknownLength("")
        fixed = isinstance(iterable, Iterator) and iterable.fixed
        cx.items(cx.use(iter, iterable), MAX_COLLECTED if fixed else MAX_WRITTEN_OUT)
        return NONE

    unknown = [each for each in iterables if not (is_tuple(each) or isinstance(each, List))]
    if not unknown:
        return True
    undo = cx.checkpoint()
    try:
        with cx.inside(Block(), Kind.BRANCH):
            for iterable in unknown:
                cx.cases(iterable, count)
    except UnknownLength:
        return False
    except Diverges:
        pass
    finally:
        undo()
    return True


def _folded(cx: Interpreter, op: py.Display, items: Sequence[Abstract]) -> Abstract | None:
    """The frozenset that CPython has made of a display of literals, whose order decides that of the set."""
    if op.starred or not all(map(_is_literal, op.operands)) or (len(items) < 3 and not _is_only_iterated(op)):
        return None
    try:
        wanted = sorted(map(repr, {cx.static(item, "an item") for item in items}))
    except (UnsupportedError, TypeError):
        return None
    for constant in (each for code in nested_code(cx.frame.home.__code__) for each in code.co_consts):
        if type(constant) is frozenset and sorted(map(repr, constant)) == wanted:
            holder = cx.findings.literals.setdefault(id(constant), boundary.Supplied(constant))
            return cx.outside(boundary.Entry(holder, "value"), constant)
    return None


def _is_literal(value: Any) -> bool:
    op = value.op
    return isinstance(op, py.Literal) or (
        isinstance(op, py.Operator | py.Display) and all(map(_is_literal, op.operands))
    )


def _is_only_iterated(op: py.Display) -> bool:
    """Whether it stands after the `in` of a loop or of a comprehension."""
    users = list(op.result.users)
    is_clause = all(isinstance(user, py.Call) and isinstance(user.callee.op, py.MakeFunction) for user in users)
    is_loop = all(isinstance(user, py.For | py.Iterable) and user.location.line == op.location.line for user in users)
    return bool(users) and (is_loop or (is_clause and users[0].location.line <= op.location.line))
