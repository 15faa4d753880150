"""The places where machine code can fail, each of which has a status."""

from __future__ import annotations

import ctypes
import struct
from typing import TYPE_CHECKING, Any

from burnish.declaring import NamedTuple

if TYPE_CHECKING:
    from burnish.ir import Location

# It is added to the status of an overflow check, so that a caller can tell. A longer constant would hold a register.
OVERFLOWED = 1 << 30


class Site(NamedTuple):
    location: Location
    error: str | None  # As for a `check` op. None means that the host has raised already.
    message: str
    details: str  # A `struct` format.

    def read_details(self, address: int) -> tuple[Any, ...]:
        if not self.details:
            return ()
        return struct.unpack(self.details, ctypes.string_at(address, struct.calcsize(self.details)))
