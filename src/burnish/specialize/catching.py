"""`try`: the checks of one Python operation become branches that hand an exception on, instead of ending the call.

A caught exception is a record, so it goes through joins like any other value. For a failed check it holds the number
of that check and its details, and can be raised again with its first message and place. For a host call that has
raised it is a handle.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np

from burnish import signals
from burnish.boundary import Form
from burnish.declaring import NamedTuple
from burnish.dialects import checks, flow, host, ints
from burnish.dialects.core import Call, PureCall, Select
from burnish.ir import Block, Builder, Location, Op, Type, Value, f64, i1, i64
from burnish.passes.simplifier import Kind
from burnish.specialize import exceptions, handles, joins, resuming, texts
from burnish.specialize.control import Diverges, new_lists, put_on_heap
from burnish.specialize.diversion import Failure, divert
from burnish.specialize.exceptions import Made, Unknown
from burnish.specialize.values import (
    FINISHED,
    FLOAT,
    INT,
    NONE,
    POISON,
    SPENT,
    Abstract,
    Cell,
    Consumer,
    Record,
    Scalar,
    StandIn,
    Union,
    python_bool,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols

NEVER_CAUGHT = (MemoryError, RecursionError, Warning)  # Compiled code has no check for these.

# The starts of the library's messages that are CPython's or NumPy's to the letter.
_EXACT: tuple[str, ...] = (
    "index {} is out of bounds for axis",
    "list index",
    "tuple index",
    "math range error",
    "negative shift count",
)
_EXACT += ("cannot convert float",)
_EXACT += ("math domain error",) if sys.version_info < (3, 14) else ()

Rebuild = Callable[[Sequence[Value]], Abstract]


class Site(NamedTuple):
    """A check whose failure may be caught."""

    kind: type[BaseException]
    message: str
    details: tuple[Type, ...]
    location: Location


class Failed(StandIn):
    """The kind of the record of a failed check. `sites` has those that are alike enough to share it."""

    sites: ClassVar[list[Site]]

    @classmethod
    def raise_again(cls, cx: Protocols, caught: Record) -> NoReturn:
        number, *details = (item.value for item in caught.items if isinstance(item, Scalar))
        location = cx.location
        try:
            for position, site in enumerate(cls.sites):
                cx.location = site.location
                other = cx.constant(0, i1) if site is cls.sites[-1] else cx.compare("ne", number, position)
                cx.require(other, site.kind, site.message, *details)
        finally:
            cx.location = location
        raise AssertionError


class FailedExactly(Failed):
    """For checks whose messages are those of uncompiled code, and so may be looked at."""

    @classmethod
    def message(cls, number: int, *details: float) -> str:
        return cls.sites[number].message.format(*details)

    @classmethod
    def restore(cls, items: Sequence[Any]) -> Any:
        return cls.stands_for(cls.message(*items)) if cls.sites[0].message else cls.stands_for()


class Interruption(handles.Handle):
    """What a signal handler has raised. Only the clauses that would take a `KeyboardInterrupt` are asked about it."""

    stands_for = Unknown

    @staticmethod
    def raise_again(cx: Protocols, caught: Record) -> NoReturn:
        cx.call_host(signals.raise_again, [caught])
        raise Diverges


def attempt(cx: Protocols, action: Callable[[], Abstract]) -> tuple[Value, Abstract, Abstract]:
    """Whether the action raised, the exception if it did, and the result if it did not."""
    outer = cx.recall(exceptions.IN_TRY)
    cx.remember(exceptions.IN_TRY, True, cx.scopes[0])
    try:
        return _attempt(cx, action)
    finally:
        cx.remember(exceptions.IN_TRY, outer, cx.scopes[0])


def _attempt(cx: Protocols, action: Callable[[], Abstract]) -> tuple[Value, Abstract, Abstract]:
    before, undo = cx.state, cx.checkpoint()
    with cx.inside(Block(), Kind.BRANCH) as block:
        try:
            result = action()
        except Diverges:
            result, cx.state = POISON, dict(before)
        raising = [op for op in block.walk() if _can_be_caught(cx, op)]
        if raising:
            moved = _moved_iterators(cx, result, before)
            handed_on = tuple_of([result, *(cx.state[cell] for cell in moved)])
            moulds = joins.moulds_of(cx, handed_on)
            block.insert(flow.Yield(joins.flatten(cx, handed_on, moulds), location=cx.location))
    if not raising:  # Built again in the open, where its objects and facts can stay.
        undo()
        return cx.constant(0, i1), POISON, action()

    cx.state = {cell: cx.state[cell] for cell in before}
    families: dict[Hashable, Rebuild] = {}
    failures = dict(_failure(cx, op, families) for op in raising)
    results, passed, tag, details = divert(block, failures)
    for op in block:
        op.detach()
        cx.scopes[-1].block.insert(op)
    options = tuple(rebuild(details[position]) for position, rebuild in enumerate(families.values()))
    failed = cx.constant(1, i1) if result is POISON else cx.negate(passed)
    result, *states = cx.items(joins.rebuild(cx, moulds, iter(results)))
    for cell, state in zip(moved, states):  # How far it had got is not known if the action raised.
        cx.state[cell] = cx.branch(failed, lambda: SPENT, partial(_given, state))
    return failed, Union(tag, options) if options[1:] else options[0], result


def _given(value: Abstract) -> Abstract:
    return value


def catches(cx: Protocols, exception: Abstract, classes: Abstract) -> Abstract:
    kinds = cx.static(classes, "the class of an `except` clause")
    unseen = NEVER_CAUGHT if cx.holds_signals else (KeyboardInterrupt, *NEVER_CAUGHT)
    for kind in kinds if isinstance(kinds, tuple) else (kinds,):
        if not (isinstance(kind, type) and issubclass(kind, BaseException)) or issubclass(kind, unseen):
            cx.refuse(f"catching {getattr(kind, '__name__', kind)} cannot be compiled")

    def is_caught(option: Abstract) -> Abstract:
        passes = isinstance(option, Record) and option.kind is Interruption and not issubclass(KeyboardInterrupt, kinds)
        return cx.lift(False) if passes else cx.result_of(isinstance, option, classes)

    if not isinstance(exception, Union):
        return cx.cases(exception, is_caught)
    tests = []  # One term for each type, from which `narrowing` can tell those that reach the clause.
    for position, option in enumerate(exception.options):
        is_this = cx.compare("eq", exception.tag, position)
        tests.append(cx.both(is_this, cx.truth(cx.branch(is_this, partial(is_caught, option), lambda: POISON))))
    return python_bool(cx.either(*tests))


def harmless_iterable(cx: Protocols, iterable: Abstract) -> Abstract:
    """The same items, from something that does not raise while they are taken."""
    iterator = cx.use(iter, iterable)
    if not iterator.drive:
        if iterator is not iterable:
            cx.state[iterator.fresh] = FINISHED
        return iterable
    kept = cx.new_cell(NONE)

    def advance() -> Abstract:
        found, item = resuming.advance(cx, iterator)
        return tuple_of([python_bool(found), item])

    def step(consume: Consumer, _: object) -> Value:
        failed, exception, result = attempt(cx, advance)

        def keep() -> Abstract:
            cx.state[kept] = exception
            return cx.lift(False)

        def hand_on() -> Abstract:
            found, item = cx.items(result)
            return cx.branch(cx.truth(found), lambda: python_bool(consume(item)), partial(cx.lift, False))

        return cx.truth(cx.branch(failed, keep, hand_on))

    made = cx.generator(lambda consume: cx.loop(None, partial(step, consume)))
    cx.remember((raise_kept, made), kept, cx.scopes[0])
    return made


def raise_kept(cx: Protocols, iterable: Abstract) -> Abstract:
    kept = cx.recall((raise_kept, iterable))
    return cx.cases(cx.state[kept], lambda each: each if each is NONE else cx.throw(each)) if kept else NONE


def arguments_of(cx: Protocols, exception: Abstract) -> Abstract:
    if isinstance(exception, Record) and issubclass(exception.kind, Made):
        return tuple_of(exception.items)
    if isinstance(exception, Record) and issubclass(kind := exception.kind, FailedExactly):
        return tuple_of([texts.spelled(cx, kind.message, exception.items)] if kind.sites[0].message else [])
    cx.refuse("the arguments of this exception cannot be compiled", "use `str` of it")


def _can_be_caught(cx: Protocols, op: Op) -> bool:
    if isinstance(op, Call) and not isinstance(op, PureCall) and op.callee not in cx.harmless_calls:
        cx.refuse("this recursive call cannot be compiled inside `try`", "move it out of the `try`")
    if isinstance(op, host.HostCall):
        return op.callee not in cx.harmless_calls
    return isinstance(op, checks.Check | checks.WrapIndex) and op.error != checks.OVERFLOW


def _moved_iterators(cx: Protocols, result: Abstract, before: dict[Cell, Abstract]) -> list[Cell]:
    """How far any other change had got would depend on which check failed, so those have to be made in memory."""
    changed = [cell for cell, old in before.items() if cx.state[cell] is not old]
    moved = [cell for cell in changed if resuming.is_progress(cx, cx.state[cell])]
    others = [cell for cell in changed if cell not in moved] + new_lists([result], cx.state, before)
    put_on_heap(others)
    if others:
        cx.refuse("changing a shared variable here cannot be compiled inside `try`")
    return [cell for cell in moved if cx.state[cell] is not FINISHED and cx.state[cell] is not SPENT]


def _failure(cx: Protocols, op: Op, families: dict[Hashable, Rebuild]) -> tuple[Op, Failure]:
    """Put a check in place of an op that may raise, and say what its failure hands on."""
    assert op.parent is not None
    build = Builder(op.parent, op, op.location)
    family: Any
    rebuild: Rebuild
    if not isinstance(op, host.HostCall):
        check = op if isinstance(op, checks.Check) else _index_check(build, op)
        family, number = _kind_of(cx, check)
        details = [Builder(build.block, check, check.location).constant(number, i64), *check.details]
        rebuild = partial(_failed, family)
    elif moulds := cx.recall((Made, op)):
        arguments = op.prev
        assert isinstance(arguments, host.Keep)
        check = family = build.insert(checks.Check(build.constant(0, i1), (), "", ""))
        details, rebuild = list(arguments.operands), lambda found: joins.rebuild(cx, moulds, iter(found))
        arguments.erase()
        op.erase()
    else:
        address, owner, *results = _watched_call(cx, build, op).results
        check = build.insert(checks.Check(build.value(ints.Compare("eq", address, build.constant(0, i64))), (), "", ""))
        op.replace_with(results)
        is_signal = cx.signature.objects[op.callee] in (signals.run_handlers, signals.raise_again)
        family, details = Interruption if is_signal else handles.handle_kind(Unknown), [address, owner]
        rebuild = lambda found: handles.received(cx, family, *found)  # noqa: E731
    families.setdefault(family, rebuild)
    return check, Failure(list(families).index(family), details)


def _index_check(build: Builder, op: Any) -> Any:
    negative = build.value(ints.Compare("lt", op.index, build.constant(0, i64)))
    wrapped = build.value(Select(negative, build.value(ints.Add(op.index, op.extent)), op.index))
    inside = build.value(ints.UnsignedCompare("lt", wrapped, op.extent))
    check = build.insert(checks.Check(inside, op.operands, op.error, op.message))
    op.replace_with([wrapped])
    return check


def _kind_of(cx: Protocols, check: checks.Check) -> tuple[type[Failed], int]:
    """The kind of the record for a check, and its number among those of that kind."""
    error = cx.signature.objects.get(check.error) or getattr(builtins, check.error)
    site = Site(error, check.message, tuple(detail.type for detail in check.details), check.location)
    exact = error is ZeroDivisionError or site.message.startswith(_EXACT)
    base = FailedExactly if exact or exceptions.is_users_message(cx, error, site.message) else Failed
    key = base, error, site.details, bool(site.message)
    if cx.recall(key) is None:
        cx.remember(key, type(error.__name__, (base,), {"stands_for": error, "sites": []}), cx.scopes[0])
    kind = cx.recall(key)
    if site not in kind.sites:
        kind.sites.append(site)
        cx.remember(Site, site_count(cx) + 1, cx.scopes[0])
    return kind, kind.sites.index(site)


def site_count(cx: Protocols) -> int:
    return int(cx.recall(Site) or 0)


def _failed(kind: type[Failed], details: Sequence[Value]) -> Abstract:
    return Record(kind, tuple(Scalar(FLOAT if each.type is f64 else INT, (each,), True) for each in details))


def _watched_call(cx: Protocols, build: Builder, op: host.HostCall) -> Op:
    """Add a call that does the same, and first gives a handle for what it has raised, or a null one."""
    forms, types = handles.handle_form(cx)
    watched = cx.host(partial(_watch, cx.signature.objects[op.callee], _blank(op.gives)), f"try {op.callee}")
    gives = ("tuple", cx.host(tuple, "tuple"), *forms, op.gives)
    types += [result.type for result in op.results]
    return build.insert(type(op)(op.operands, watched, op.takes, gives, 0, 0, types=types))


_NO_OWNER = np.zeros(1, handles.BYTE)


def _watch(function: Callable[..., Any], blank: Any, *arguments: Any) -> Any:
    try:
        return 0, _NO_OWNER, function(*arguments)
    except BaseException as error:
        return *handles.hold(error), blank


def _blank(form: Form) -> Any:
    """Some object of this form."""
    match form:
        case ("python", kind):
            return getattr(builtins, kind)()
        case ("numpy", dtype):
            return np.dtype(dtype).type()
        case ("array", dtype, rank, _):
            return np.zeros((1,) * rank, dtype)
        case ("tuple", _, *items):
            return tuple(map(_blank, items))
    return None
