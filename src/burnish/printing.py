"""`print` for compiled code. When CPython has to run a call again, what the call has printed is not repeated."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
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


def is_used_by(objects: Mapping[str, Any]) -> bool:
    return any(each is begin for each in objects.values())


def begin() -> None:
    _output.writes = 0


def show(sep: Any, end: Any, flush: Any, *values: Any) -> None:
    if sys.stdout is not None:
        print(*values, sep=sep, end=end, flush=flush, file=_output)


class _Resumed:
    """A stream that drops the first writes of the thread that made it."""

    def __init__(self, stream: Any, count: int) -> None:
        self._stream, self._count, self._thread = stream, count, threading.get_ident()

    def write(self, text: str) -> Any:
        if self._count and threading.get_ident() == self._thread:
            self._count -= 1
            return len(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def resumed() -> Iterator[None]:
    """Leave out as much output as this thread's last compiled call gave."""
    count, _output.writes = _output.writes, 0
    stream: Any = _Resumed(sys.stdout, count) if count else sys.stdout
    with redirect_stdout(stream):
        yield
