"""What every backend does when an overflow check fails. `burnish.resuming` has the design."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from burnish.errors import UnsupportedError

if TYPE_CHECKING:
    from burnish.backends.tape.resuming import Resumer
    from burnish.resuming.states import Suspended

Function = Callable[..., Any]
OnOverflow = Callable[[UnsupportedError, str], None]  # It is also told where the call goes: "cpython" or "tape".


class Finisher:
    """`function` makes a call in CPython, from the start."""

    def __init__(self, function: Function, on_overflow: OnOverflow) -> None:
        self._function, self._on_overflow = function, on_overflow

    @cached_property
    def _resumer(self) -> Resumer:
        from burnish.backends.tape.resuming import Resumer

        return Resumer()

    def successor(
        self, error: UnsupportedError, suspended: Suspended | None, copies: Iterable[tuple[Any, Any]]
    ) -> Function:
        """What finishes the call, given its arguments. `copies` pairs inputs with what they held at the start."""
        for array, copy in copies:
            np.copyto(array, copy)
        self._on_overflow(error, "tape" if suspended else "cpython")
        if suspended is None:
            return self._function
        suspended.__traceback__ = None
        return lambda *_, **__: self._resumer.finish(suspended)
