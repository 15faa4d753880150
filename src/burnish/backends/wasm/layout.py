"""What lies where in a module's memory: nothing, the allocator's state, the words, tables and frames, then the heap."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from burnish.dialects.storage import code_of
from burnish.errors import UnsupportedError
from burnish.ir import IntType, Type

PAGE = 2**16
MOST_PAGES = 2**16 - 1  # So that the end of a block is never 2**32.
# No object is below this. So a pointer that is at most this far before a valid one has not wrapped round, and the
# distance can be the offset of a load, which does not wrap.
LOWEST = 4096
STATE = LOWEST  # As in support.ir.
WORDS = STATE + 16  # Arguments, and then results or the details of an error.
WORD = 8
OK, MISSED = 0, -1  # Any other status is the number of a site.


class Layout:
    def __init__(self, word_count: int) -> None:
        self.end = WORDS + word_count * WORD
        self._tables: dict[bytes, int] = {}

    def reserve(self, size: int) -> int:
        start = self.end + -self.end % 16
        self.end = start + size
        if self.end >= (MOST_PAGES - 1) * PAGE:
            raise UnsupportedError("the tables and frames of this function need more memory than WebAssembly has")
        return start

    def table(self, element: Type, numbers: Sequence[Any]) -> int:
        content = packed(element, numbers)
        if content not in self._tables:
            self._tables[content] = self.reserve(len(content))
        return self._tables[content]

    def pages(self) -> int:
        return (self.end + 32) // PAGE + 1

    def data(self, with_heap: bool) -> dict[int, bytes]:
        """The heap starts as one free chunk and the last header."""
        first, last = self.end + (12 - self.end) % 16, self.pages() * PAGE - 4
        words = {STATE: (first, first), first: (last - first,), last: (1,)} if with_heap else {}
        heap = {address: struct.pack(f"<{len(values)}I", *values) for address, values in words.items()}
        return heap | {address: content for content, address in self._tables.items()}


def packed(element: Type, numbers: Sequence[Any]) -> bytes:
    held = [*map(element.wrap, numbers)] if isinstance(element, IntType) else numbers
    with np.errstate(over="ignore"):
        return np.array(held, f"<{code_of(element)}").tobytes()
