"""Iterators that are used more than once, or one item at a time.

A loop usually runs an iterator from start to end, and leaves nothing to resume. For one that is named and used again,
the cell that says whether it is fresh holds how far it has got: a position, or the variables of a generator.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from burnish.dialects import flow, py
from burnish.frontend import Routine
from burnish.ir import Op, Value, i1
from burnish.passes.manager import PassContext
from burnish.specialize import routines
from burnish.specialize.values import (
    FINISHED,
    NONE,
    POISON,
    SPENT,
    UNBOUND,
    Abstract,
    Cell,
    Constant,
    Consumer,
    Iterator,
    Local,
    Record,
    python_bool,
    python_int,
    tuple_of,
)

if TYPE_CHECKING:
    from burnish.specialize.protocols import Protocols

WHOLE = Constant("whole")  # Fresh, and sure to be run to its end by whatever uses it.
EXHAUSTED = Constant("exhausted")

MAX_WRITTEN_OUT = 32

_USED = "this iterator can be compiled only if it is used once"
_EXHAUSTING = ("sum", "min", "max", "list", "tuple", "sorted", "set")


class Progress:
    """The kind of the record that says how far an iterator has got."""


def is_progress(cx: Protocols, state: Abstract) -> bool:
    marks = (NONE, SPENT, FINISHED, WHOLE, EXHAUSTED)
    options = cx.options(state)
    return any(each is not NONE for each in options) and all(
        each in marks or (isinstance(each, Record) and each.kind is Progress) for each in options
    )


def _generator_of(iterator: Iterator) -> tuple[Any, ...] | None:
    """The routine, home, cells and arguments of a call to a generator function."""
    drive = iterator.drive
    return drive.args if isinstance(drive, partial) and drive.args and isinstance(drive.args[0], Routine) else None


def is_easily_resumed(iterator: Iterator) -> bool:
    """Whether it is a generator that loops over no other which it has made itself."""
    call = _generator_of(iterator)
    loops = [op for op in call[0].function.walk() if isinstance(op, py.For)] if call else []
    return call is not None and len(loops) < 2


def _uses(value: Value) -> Iterable[Op]:
    for user, count in value.users.items():
        attempt = user.parent_op if isinstance(user, flow.Yield) else None
        if isinstance(attempt, py.Attempt):
            yield from _uses(attempt.results[2 + user.operands.index(value)])
        elif isinstance(user, py.Iterable):
            yield from (use for use in _uses(user.result) if isinstance(use, py.For))
        else:
            yield from [user] * count


def _loop_around(op: Op | None) -> Op | None:
    while op is not None and not isinstance(op := op.parent_op, flow.Loop):
        pass
    return op


def _exhausts(use: Op, uses: Sequence[Op]) -> bool:
    if isinstance(use, py.For):
        return use.go_on.constant == 1 and set(use.body.walk()).isdisjoint(uses)
    return isinstance(use, py.Call) and getattr(use.callee.op, "variable", None) in _EXHAUSTING


def note_uses(cx: Protocols, name: Value, iterator: Iterator) -> None:
    """Have a fresh iterator keep its place, if the untyped code may use it more than once."""
    uses = list(_uses(name))
    if len(uses) == 1 and _loop_around(use := uses[0]) is _loop_around(name.op):
        holds = isinstance(use, py.Display) and not use.starred
        if not (holds or isinstance(use, py.StoreCell | py.Bound)):
            return
    if cx.state.get(iterator.fresh) in (NONE, WHOLE):
        whole = all(_exhausts(use, uses) for use in uses) and cx.state[iterator.fresh] is NONE
        if whole or (iterator.drive and not _generator_of(iterator)):
            cx.state[iterator.fresh] = WHOLE
        else:
            cx.state[iterator.fresh] = _start(cx, iterator)


@lru_cache(maxsize=64)
def _stepper(generator: Routine) -> tuple[Routine, list[str]]:
    from burnish.frontend.stepping import stepper

    step, saved = stepper(generator)
    return routines.prepared(step, PassContext(), None), saved


def _start(cx: Protocols, iterator: Iterator) -> Record:
    if iterator.start is not None and not iterator.drive:
        return Record(Progress, (python_int(iterator.start),))
    if (call := _generator_of(iterator)) is None:
        cx.refuse(f"taking one item at a time from this {iterator.describe()} cannot be compiled", "loop over it")
    given = dict(zip(call[0].scope.parameters, call[3]))
    saved = (given.get(name, POISON if name.startswith(".") else UNBOUND) for name in _stepper(call[0])[1])
    return Record(Progress, (cx.lift(0), *saved))


def _require_resumable(cx: Protocols, iterator: Iterator) -> None:
    if all(option is SPENT or option is FINISHED for option in cx.options(cx.state.get(iterator.fresh, SPENT))):
        cx.refuse(_USED, "name it in the function that makes it")


def _resume(cx: Protocols, iterator: Iterator, go_on: Callable[[Abstract], Abstract]) -> Abstract:
    """Hand `go_on` the state of an iterator that can be resumed."""
    _require_resumable(cx, iterator)

    def handle(option: Abstract) -> Abstract:
        if option is SPENT or option is FINISHED:
            cx.only_if(cx.constant(0, i1), _USED)
        cx.state[iterator.fresh] = SPENT  # While it runs.
        return go_on(option)

    return cx.cases(cx.state[iterator.fresh], handle)


def advance(cx: Protocols, iterator: Iterator) -> tuple[Value, Abstract]:
    """Whether there is another item, and that item if so."""

    def step(state: Abstract) -> Abstract:
        if state is EXHAUSTED:
            cx.state[iterator.fresh] = state
            return tuple_of([cx.lift(False), POISON])
        progress = state if isinstance(state, Record) else _start(cx, iterator)
        call = _generator_of(iterator)
        found, item, after = cx.items(_run_step(cx, progress, *call) if call else _index_step(cx, progress, iterator))
        cx.state[iterator.fresh] = Record(Progress, tuple(cx.items(after)))
        return tuple_of([found, item])

    found, item = cx.items(_resume(cx, iterator, step))
    return cx.truth(found), item


def unpack(cx: Protocols, iterator: Iterator, count: int) -> list[Abstract]:
    """Just so many items. As in Python, one more is asked for, and no others."""
    items = []
    for taken in range(count):
        found, item = advance(cx, iterator)
        cx.require(found, ValueError, f"not enough values to unpack (expected {count}, got {taken})")
        items.append(item)
    cx.require(cx.negate(advance(cx, iterator)[0]), ValueError, f"too many values to unpack (expected {count})")
    return items


def _index_step(cx: Protocols, progress: Record, iterator: Iterator) -> Abstract:
    position, stop, item = cx.as_index(progress.items[0]), iterator.stop, iterator.item
    assert stop is not None and item is not None
    return cx.branch(
        cx.compare("lt", position, stop),
        lambda: tuple_of([cx.lift(True), item(position), tuple_of([python_int(cx.add(position, 1))])]),
        lambda: tuple_of([cx.lift(False), POISON, tuple_of(progress.items)]),
    )


def _run_step(cx: Any, progress: Record, generator: Routine, home: Any, cells: Any, given: Sequence[Abstract]) -> Any:
    step, saved = _stepper(generator)
    fixed = [value for name, value in zip(generator.scope.parameters, given) if name not in saved]
    cx.stack.append(generator)
    try:
        return cx.run(step, home, cells, [*fixed, *progress.items])
    finally:
        cx.stack.pop()


class Inner:
    """The kind of the record of a generator that another has made: what it runs, and then its arguments."""


def taken_apart(cx: Any, iterator: Iterator) -> tuple[Abstract, Abstract] | None:
    """A new generator as values that the step of another can hand on: itself, and how far it has got."""
    call = _generator_of(iterator)
    if call is None or cx.state.get(iterator.fresh) is not NONE or any(isinstance(each, Local) for each in call[3]):
        return None
    routine, home, cells, arguments = call
    # Each step makes its own variables anew, so those are looked up by name.
    fixed = tuple((name, None if cx.frame.cells.get(name) is cell else cell) for name, cell in cells.items())
    if cx.recall(key := (Inner, routine, home, fixed)) is None:
        cx.remember(key, Constant(key[1:]), cx.scopes[0])
    cx.state[iterator.fresh] = SPENT
    return Record(Inner, (cx.recall(key), *arguments)), _start(cx, iterator)


def advance_inner(cx: Protocols, inner: Record, progress: Abstract, own: dict[str, Cell]) -> Abstract:
    code, *arguments = inner.items
    if not (isinstance(code, Constant) and isinstance(progress, Record)):
        cx.refuse("resuming a generator that loops over one of several others cannot be compiled")
    routine, home, fixed = code.value
    cells = {name: cell or own[name] for name, cell in fixed}
    if not all(cell in cx.state for cell in cells.values()):
        cx.refuse("resuming a generator that loops over a closure cannot be compiled")
    found, item, after = cx.items(_run_step(cx, progress, routine, home, cells, arguments))
    return tuple_of([found, item, Record(Progress, tuple(cx.items(after)))])


def rest_of(cx: Protocols, iterator: Iterator) -> Iterator:
    """What a loop over an iterator that is not simply fresh runs in its place."""

    def drive(consume: Consumer) -> None:
        def run(state: Abstract) -> Abstract:
            cx.state[iterator.fresh] = SPENT if state is NONE or state is WHOLE else state
            if state is NONE or state is WHOLE:
                _run_whole(cx, iterator, consume)
            elif state is not EXHAUSTED:
                _run_in_steps(cx, iterator, consume)
            return NONE

        _resume(cx, iterator, run)

    _require_resumable(cx, iterator)
    made = cx.generator(drive)
    cx.state[made.fresh] = SPENT
    return made


def _run_whole(cx: Protocols, iterator: Iterator, consume: Consumer) -> None:
    answers = []

    def watched(item: Abstract) -> Value:
        answers.append(consume(item))
        return answers[-1]

    cx.drive(iterator, watched)
    cx.state[iterator.fresh] = EXHAUSTED if all(answer.constant == 1 for answer in answers) else FINISHED


def _run_in_steps(cx: Protocols, iterator: Iterator, consume: Consumer) -> None:
    def step(_: object = None) -> Value:
        found, item = advance(cx, iterator)
        return cx.truth(cx.branch(found, lambda: python_bool(consume(item)), partial(cx.lift, False)))

    # While it is known that there is another item, there is no need of a loop. A tuple of the items needs that.
    for _ in range(MAX_WRITTEN_OUT if cx.collecting or iterator.fixed else 0):
        go_on = step()
        if go_on.constant != 1:
            return cx.when(go_on, lambda: cx.loop(None, step))
    cx.loop(None, step)
