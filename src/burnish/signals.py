"""Python's signal handlers, held back while compiled code is inside a `try` that has to see what they raise.

A handler runs wherever machine code polls, and from there an exception can only end the call. So a program with such a
`try` puts a gate before the handlers for the length of a call, and runs them itself where it can catch.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` makes an enum of each answer, which is most of the cost.
import ctypes
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from burnish.addresses import hold, object_at

_NUMBERS = sorted(_signal.valid_signals())


class _Gate:
    def __init__(self) -> None:
        self.depth = ctypes.c_int64()  # How many such `try` statements compiled code is in.
        self.is_due = ctypes.c_int64()
        self.waiting: dict[int, FrameType | None] = {}
        self.handlers: dict[int, Callable[..., Any]] = {}

    def __call__(self, number: int, frame: FrameType | None) -> None:
        """A signal that comes again while it waits goes through, so that no loop can shut Ctrl-C out."""
        if self.depth.value and number not in self.waiting:
            self.waiting[number], self.is_due.value = frame, 1
        else:
            self.handlers[number](number, frame)


class _Lease:
    """Only the call's frame holds it, so the handlers are put back however the call ends."""

    def __init__(self, gate: _Gate) -> None:
        self.gate = gate
        for number in _NUMBERS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := _signal.getsignal(number)):
                gate.handlers[number] = handler
                _signal.signal(number, gate)

    def __del__(self) -> None:
        self.gate.depth.value = 0
        for number, handler in self.gate.handlers.items():
            if _signal.getsignal(number) is self.gate:
                _signal.signal(number, handler)


def open_gate() -> tuple[Any, ...]:
    """The addresses of its two words and of itself, and an array that keeps it in place."""
    gate = _Gate()
    return ctypes.addressof(gate.depth), ctypes.addressof(gate.is_due), id(gate), hold(_Lease(gate))[1]


def run_handlers(address: int) -> None:
    gate = object_at(address)
    while gate.waiting:
        number = next(iter(gate.waiting))
        gate.handlers[number](number, gate.waiting.pop(number))
    gate.is_due.value = bool(gate.waiting)


def raise_again(error: BaseException) -> None:
    raise error
