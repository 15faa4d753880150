"""`print` for compiled code. When CPython has to run a call again, what the call has printed is not repeated."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class _Output(threading.local):
    """Standard output, with a count of the writes that this thread's current call has made."""

    writes = 0

    def write(self, text: str) -> None:
        self.writes += 1
        sys.stdout.write(text)

    def flush(self) -> None:
        sys.stdout.flush()


_output = _Output()
_swapping = threading.RLock()


def is_used_by(objects: Mapping[str, Any]) -> bool:
    return any(each is begin for each in objects.values())


def begin() -> None:
    _output.writes = 0


def show(sep: Any, end: Any, flush: Any, *values: Any) -> None:
    if sys.stdout is not None:
        print(*values, sep=sep, end=end, flush=flush, file=_output)


class _Resumed:
    """A stream that drops the first writes of some threads. All threads that need one share it."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.to_drop: dict[int, int] = {}

    def write(self, text: str) -> Any:
        thread = threading.get_ident()
        if self.to_drop.get(thread):
            self.to_drop[thread] -= 1
            return len(text)
        return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


_resumed = _Resumed(None)


@contextmanager
def resumed() -> Iterator[None]:
    """Leave out as much output as this thread's last compiled call gave."""
    global _resumed
    count, _output.writes, thread = _output.writes, 0, threading.get_ident()
    if not count:
        yield
        return
    with _swapping:
        if sys.stdout is not _resumed:
            # `print` borrows its stream, so one that other threads may be using is kept, and used again if it can be.
            sys.stdout = _resumed = _resumed if _resumed.stream is sys.stdout else _Resumed(sys.stdout)
        stream, is_outermost = _resumed, thread not in _resumed.to_drop
        stream.to_drop[thread] = count
    try:
        yield
    finally:
        with _swapping:
            if is_outermost:
                del stream.to_drop[thread]
            if not stream.to_drop and sys.stdout is stream:
                sys.stdout = stream.stream
