"""Using a list, a dict or a set from outside in place, where a copy would cost more than the few uses that it gets.

Each use is a call into CPython. A read hopes for the type that the example's items have. If it finds another, or if a
loop reads more often than a copy would have cost, the call turns out to be one for another variant. So nothing that
the caller can see may come before a read. Any other use asks for its handle or family, and starts again with a copy.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from burnish import boundary
from burnish.boundary import Form, Input, Source
from burnish.dialects import checks, flow, host, ints
from burnish.dialects.buffers import BufferType
from burnish.dialects.core import Call
from burnish.dialects.heap import Manages
from burnish.ir import Op, Value
from burnish.ir.interfaces import EffectKind, own_effects
from burnish.passes.aliases import Aliases
from burnish.passes.simplifier import Kind
from burnish.specialize import joins, storage
from burnish.specialize.control import Diverges
from burnish.specialize.exceptions import IN_TRY
from burnish.specialize.families import MAX_TRACKED, Family, Restart, Site
from burnish.specialize.inputs import expected_types, is_immutable
from burnish.specialize.joins import Moulds, RecordMould, ScalarMould
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import (
    BOOL,
    INT,
    NONE,
    Abstract,
    Constant,
    Container,
    Record,
    Scalar,
    is_tuple,
    python_int,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.inputs import Inputs
    from burnish.specialize.specializer import Specializer

SEARCH_STEPS = 20  # What is expected of a `while` loop, as of a bisection.

_TOO_OFTEN = "it is used so often that a copy costs less"


class Borrowed(Container):
    """It has nothing on the heap. Its items have not been checked either, so nothing else may rely on their family."""

    __slots__ = ("allowed", "input", "location", "site", "surveyed")

    def __init__(self, cx: Inputs, example: Any, family: Family, site: Site) -> None:
        self.kind, self.surveyed, self.site, self.location = type(example), family, site, cx.location
        self.input = len(cx.signature.inputs)
        self.allowed = boundary.FREE_READS + len(example) // boundary.ITEMS_PER_READ[self.kind]

    def __getattr__(self, name: str) -> NoReturn:
        if name in Container.__slots__:
            self.copy_instead("it is used other than by its length or by single items")
        raise AttributeError(name)

    @property
    def items(self) -> Moulds:
        """What a subscript gives for the example."""
        return () if self.kind in (set, frozenset) else self.surveyed.root.parts[-1]

    def copy_instead(self, reason: str) -> NoReturn:
        self.surveyed.findings.copied[self.site] = reason
        raise Restart


def attempt(cx: Inputs, source: Source, site: Site, example: Any, family: Family) -> Borrowed | None:
    """Unless an earlier attempt has found that this one has to be copied."""
    if not (cx.context.target.numpy and cx.context.enabled("borrow")):
        return None
    made, findings = Borrowed(cx, example, family, site), cx.findings
    reason = findings.copied.get(site)
    if not _are_numbers(made.items):
        reason = "its items are not numbers of one type"
    elif len(example) <= MAX_TRACKED and (findings.copied or site in findings.on_heap):
        reason = reason or "it is small"  # Each that is tried in vain costs another attempt.
    if reason:
        cx.context.declined("borrow", cx.location, "copied", f"a {type(example).__name__} is copied, since {reason}")
        return None
    cx.signature.inputs.append(Input(source, boundary.BorrowedOf(made.kind, ())))  # `finish` gives the form.
    return made


def _are_numbers(moulds: Moulds) -> bool:
    """Tuples of numbers count, and so does nothing at all."""
    return len(moulds) <= 1 and all(
        isinstance(each, ScalarMould)
        or (isinstance(each, RecordMould) and issubclass(each.kind, tuple) and all(map(_are_numbers, each.items)))
        for each in moulds
    )


def _form_of(cx: Inputs, moulds: Moulds) -> Form:
    if not moulds:
        return ("choice",)
    if isinstance(mould := moulds[0], RecordMould):
        return ("tuple", cx.maker_of(mould.kind), *(_form_of(cx, item) for item in mould.items))
    assert isinstance(mould, ScalarMould)
    return cx.export(Scalar(mould.dtype, (), mould.python), [], [])


# Uses.


def _is_plain(value: Abstract) -> bool:
    """Whether an object made of it is as good as the original."""
    if isinstance(value, Record):
        return is_tuple(value) and all(map(_is_plain, value.items))
    return isinstance(value, Scalar) or (isinstance(value, Constant) and is_immutable(value.value))


def _key(cx: Specializer, container: Borrowed, key: Abstract) -> Abstract:
    if not _is_plain(key):
        container.copy_instead("its key here is not a number, a known string or a tuple of those")
    if container.kind in (list, tuple):
        return python_int(cx.as_index(key, TypeError, f"{container.kind.__name__} indices must be integers or slices"))
    parts = joins.within(joins.moulds_of(cx, key))
    if any(isinstance(each, ScalarMould) and each.dtype.kind in "fc" for each in parts):
        cx.use(hash, key)  # For its check that there is no NaN, whose identity would matter.
    return key


def _is_in_loop(cx: Specializer) -> bool:
    return any(scope.kind is Kind.LOOP for scope in cx.scopes)


def _call(
    cx: Specializer,
    kind: type[host.HostCall],
    function: Callable[..., Any],
    arguments: Sequence[Any],
    gives: Form,
    moulds: Moulds = (),
) -> Op:
    container, *others = arguments
    if cx.recall(IN_TRY) or cx.recursions:
        container.copy_instead("it is used inside `try` or a recursive function")
    if _is_in_loop(cx) and container.allowed < SEARCH_STEPS:
        container.copy_instead(_TOO_OFTEN)
    operands: list[Value] = []
    form = cx.export(tuple_of(others), operands, [])
    takes, types = (*form[:2], ("input", container.input), *form[2:]), joins.carried_types(moulds)
    return cx.insert(kind(operands, cx.host(function, function.__name__), takes, gives, 0, 0, types=types))


def _read(cx: Specializer, function: Any, arguments: Sequence[Any], moulds: Moulds, is_sure: bool = True) -> Abstract:
    """A result of a sure type is hoped for only so that a loop's reads are counted."""
    gives = _form_of(cx, moulds)
    gives = gives if is_sure and not _is_in_loop(cx) else ("hoped", gives)
    results = _call(cx, host.HostCompute, function, arguments, gives, moulds).results
    if not moulds:
        raise Diverges
    return joins.rebuild(cx, moulds, iter(results))


def _change(cx: Specializer, function: Any, container: Borrowed, *arguments: Abstract) -> Abstract:
    if _is_in_loop(cx) or not all(map(_is_plain, arguments)):
        container.copy_instead("it is changed in a loop, or is given what may change")
    _call(cx, host.HostCall, function, [container, *arguments], cx.export(NONE, [], []))
    cx.epoch += 1
    return NONE


@primitive(MethodOf(Borrowed, "__len__"))
def length(cx: Specializer, container: Borrowed) -> Abstract:
    return python_int(storage.bounded(cx, cx.as_index(_read(cx, len, [container], (ScalarMould(INT, True),)))))


@primitive(MethodOf(Borrowed, "__contains__"))
def contains(cx: Specializer, container: Borrowed, key: Abstract) -> Abstract:
    if container.kind in (list, tuple):
        container.copy_instead("it is searched")
    return _read(cx, operator.contains, [container, _key(cx, container, key)], (ScalarMould(BOOL, True),))


@primitive(MethodOf(Borrowed, "__getitem__"))
def get_item(cx: Specializer, container: Borrowed, key: Abstract) -> Abstract:
    if not _are_numbers(container.items):  # It has met another family since.
        container.copy_instead("its items are not numbers of one type")
    return _read(cx, operator.getitem, [container, _key(cx, container, key)], container.items, is_sure=False)


@primitive(MethodOf(Borrowed, "get"))
def get(cx: Specializer, container: Borrowed, key: Abstract, default: Abstract = NONE, /) -> Abstract:
    return cx.branch(cx.truth(contains(cx, container, key)), partial(get_item, cx, container, key), lambda: default)


@primitive(MethodOf(Borrowed, "__setitem__"))
def set_item(cx: Specializer, container: Borrowed, key: Abstract, value: Abstract) -> Abstract:
    return _change(cx, operator.setitem, container, _key(cx, container, key), value)


@primitive(MethodOf(Borrowed, "__delitem__"))
def delete_item(cx: Specializer, container: Borrowed, key: Abstract) -> Abstract:
    return _change(cx, operator.delitem, container, _key(cx, container, key))


@primitive(MethodOf(Borrowed, "append"))
def append(cx: Specializer, container: Borrowed, value: Abstract, /) -> Abstract:
    return _change(cx, list.append, container, value)


@primitive(MethodOf(Borrowed, "add"))
def add(cx: Specializer, container: Borrowed, key: Abstract, /) -> Abstract:
    return _change(cx, set.add, container, _key(cx, container, key))


@primitive(MethodOf(Borrowed, "discard"))
def discard(cx: Specializer, container: Borrowed, key: Abstract, /) -> Abstract:
    return _change(cx, set.discard, container, _key(cx, container, key))


# Legality and cost, which only the whole function can tell.


def finish(cx: Inputs, borrowed: Sequence[Borrowed]) -> None:
    """The other inputs are complete."""
    inputs, ops = cx.signature.inputs, [op for scope in cx.scopes for op in scope.block.walk()]
    for each in borrowed:
        form = _form_of(cx, each.items if _are_numbers(each.items) else ())
        inputs[each.input] = inputs[each.input]._replace(expected=boundary.BorrowedOf(each.kind, form))
    # Then that variant has given a call like this one up.
    has_failed = any(expected_types(other.inputs) == expected_types(inputs) for other in cx.earlier)
    aliases = Aliases(cx.function)
    first_seen = next((at for at, op in enumerate(ops) if _is_visible(cx, aliases, op)), len(ops))
    for each in borrowed:
        uses = [op for op in ops if isinstance(op, host.HostCall) and op.takes[2:3] == (("input", each.input),)]
        hopes = [op for op in uses if op.gives[0] == "hoped"]
        changes = [op for op in uses if type(op) is host.HostCall]
        if has_failed and hopes:
            cx.findings.copied |= dict.fromkeys((other.site for other in borrowed), _TOO_OFTEN)
            raise Restart
        if sum(_times_run(cx, op) for op in uses) > each.allowed:
            each.copy_instead(_TOO_OFTEN)
        if any(ops.index(_last_that_may_precede(op)) >= first_seen for op in hopes):
            each.copy_instead("it is read after a change that the caller can see")
        if changes and any(checks.may_overflow(op) or type(op) is Call for op in ops[ops.index(changes[0]) :]):
            each.copy_instead("a change to it could not be undone if an int overflowed afterwards")
        if any(kind is each.kind and (changes or is_changed) for kind, is_changed in _others(cx)):
            each.copy_instead("it may be the same object as another, which is not used in place")
    for each in borrowed:
        cx.context.fired("borrow", each.location, each.kind.__name__)


def _is_visible(cx: Any, aliases: Aliases, op: Op) -> bool:
    """What is on the heap is not written back by a call that is given up."""
    if op.regions or isinstance(op, Manages) or (type(op) is Call and op.callee in cx.shared_calls):
        return False
    written = [effect.target for effect in own_effects(op) if effect.kind is EffectKind.WRITE]
    return not all(
        target and isinstance(target.type, BufferType) and all(map(aliases.is_new, aliases.roots(target)))
        for target in written
    )


def _repeaters(op: Op) -> Iterator[Op]:
    """From the innermost."""
    owner = op.parent_op
    while isinstance(owner, Op):
        if not isinstance(owner, flow.If):
            yield owner
        owner = owner.parent_op


def _last_that_may_precede(op: Op) -> Op:
    return [op, *_repeaters(op)][-1].walk()[-1]


def _times_run(cx: Inputs, op: Op) -> float:
    """For the example, roughly. Nested searches are taken to be real work."""
    times, searches = 1.0, 0
    for loop in _repeaters(op):
        trips = cx.example(cx.difference(loop.stop, loop.start)) if isinstance(loop, flow.For) else None
        if isinstance(loop, flow.While) and not (searches or _takes_steps(loop)):
            trips, searches = SEARCH_STEPS, 1
        times *= float("inf") if trips is None else max(trips, 1)
    return times


def _takes_steps(loop: flow.While) -> bool:
    """Whether it has a counter, and so is more likely a scan than a search."""
    sums = (op for op in loop.walk() if isinstance(op, checks.CheckedAdd | checks.CheckedSub | ints.Add | ints.Sub))
    return any(op.operands[0] in loop.body.arguments and op.operands[1].constant is not None for op in sums)


def _others(cx: Inputs) -> Iterator[tuple[type, bool]]:
    """The kind of each container from outside that is tracked or copied, and whether it may change."""
    yield from ((type(example), False) for _, example in cx.tracked_inputs)
    waiting = [(each.kind, each.family.root) for each in cx.imports.values() if type(each) is Container]
    for kind, family in waiting:
        yield kind, family.changed
        inner = (each for part in family.parts for each in joins.within(part))
        waiting += {(each.kind, each.family.root) for each in inner if isinstance(each, joins.ContainerMould)}
