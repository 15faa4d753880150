"""Let `finally` and `except KeyboardInterrupt` see what a signal handler raises. `burnish.signals` is the other half.

Inside such a `try` a signal only sets a flag. The flag is tested at the head of a loop and at the end of the `try`,
where a host call runs the handler, and `catching` treats that like any other call. A loop with a test stays scalar, so
the innermost `for` of a nest has none, and neither has anything in a `prange`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from burnish import signals
from burnish.declaring import NamedTuple
from burnish.dialects import flow, host, py
from burnish.ir import Value, i64
from burnish.specialize import exceptions, handles
from burnish.specialize.values import python_int

if TYPE_CHECKING:
    from burnish.specialize.interpreter import Interpreter

_TESTS, _IN_LOOP, _IN_PRANGE = "tests for signals", "in loop", "in prange"  # Remembered in the body of a loop.


class _Gate(NamedTuple):
    depth: Value
    is_due: Value
    address: Value
    owner: Value


def _gate(cx: Interpreter) -> _Gate:
    if cx.recall(_Gate) is None:
        form, types = cx.receive(handles.BYTE, 1)
        gives = ("tuple", cx.host(tuple, "tuple"), *[("python", "int")] * 3, form)
        opening = cx.call_host_first(signals.open_gate, gives, [i64, i64, i64, *types])
        cx.remember(_Gate, _Gate(*opening.results), cx.scopes[0])
    gate: _Gate = cx.recall(_Gate)
    return gate


def change_depth(cx: Interpreter, change: int) -> None:
    """On entering the `try`, and on each way out."""
    if not cx.context.target.numpy:
        return
    cx.holds_signals, depth = True, _gate(cx).depth
    cx.insert(host.Poke(depth, cx.add(cx.insert(host.Peek(depth, type=i64)).result, change)))
    if change < 0:
        _run_handlers(cx)


def begin_iteration(cx: Interpreter, loop: flow.Loop, independent: bool) -> None:
    """A function with such a `try` of its own has the test as a statement, so that its own clauses are reached."""
    is_innermost = isinstance(loop, py.For) and not any(isinstance(op, flow.Loop) for op in loop.body.walk())
    cx.remember(_TESTS, not (independent or cx.recall(_IN_PRANGE) or (is_innermost and cx.recall(_IN_LOOP))))
    for key in (_IN_LOOP, _IN_PRANGE)[: 1 + independent]:
        if not cx.recall(key):  # It would be forgotten where this loop ends.
            cx.remember(key, True)
    if cx.recall(exceptions.IN_TRY) and not cx.frame.routine.holds_signals:
        test(cx)


def test(cx: Interpreter) -> None:
    if cx.recall(_TESTS):
        _run_handlers(cx)


def _run_handlers(cx: Interpreter) -> None:
    gate = _gate(cx)
    is_due = cx.compare("ne", cx.insert(host.Peek(gate.is_due, type=i64)).result, 0)
    cx.when(is_due, lambda: cx.call_host(signals.run_handlers, [python_int(gate.address)], pure=False))
    cx.insert(host.Keep([gate.owner]))
