"""A stack with room to compile on. The passes and LLVM both recurse on the nesting of a program."""

from __future__ import annotations

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

STACK_BYTES = 16 << 20
_NAME = "burnish compiler"
_starting = threading.Lock()  # The size of new threads' stacks is one setting for the whole process.


def with_room(action: Callable[[], T]) -> T:
    """`action()`, on a thread of its own unless the caller's stack is known to be large and mostly free."""
    current = threading.current_thread()
    if current.name == _NAME or (current is threading.main_thread() and not _is_deep()):
        return action()
    outcome: list[Any] = []

    def run() -> None:
        try:
            outcome.extend((action(), None))
        except BaseException as error:
            outcome.extend((None, error))

    worker = threading.Thread(target=contextvars.copy_context().run, args=(run,), name=_NAME)
    if not _start(worker):
        return action()
    worker.join()
    if outcome[1] is not None:
        raise outcome.pop()
    return outcome[0]  # type: ignore[no-any-return]


def _start(worker: threading.Thread) -> bool:
    """It fails while the interpreter exits, and under a cap on threads or on memory."""
    if sys.is_finalizing() or not _starting.acquire(timeout=1):  # A fork may have left it held.
        return False
    usual = threading.stack_size(STACK_BYTES)
    try:
        worker.start()
    except RuntimeError:
        return False
    finally:
        threading.stack_size(usual)
        _starting.release()
    return True


def _is_deep() -> bool:
    try:
        sys._getframe(sys.getrecursionlimit() // 4)
    except ValueError:
        return False
    return True
