"""One signature, run on the tape."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from burnish.backends import crossing
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.tape.host import Host, is_lowered
from burnish.backends.tape.machine import Machine
from burnish.boundary import Signature
from burnish.dialects.checks import OVERFLOW
from burnish.errors import UnsupportedError, errstate_raises
from burnish.ir import Module
from burnish.ir.evaluation import Frame, Missed, Raised
from burnish.passes.manager import PassContext


class Variant:
    """The module may be at any typed stage. The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: Signature,
        context: PassContext,
        function: Callable[..., Any],
        on_overflow: Callable[[UnsupportedError], None] | None = None,
    ) -> None:
        self.signature, self._function, self._on_overflow = signature, function, on_overflow
        self._machine, self._lowered = Machine(module), is_lowered(module)
        self._machine.tape(module.main)

    def entry(self, previous: Callable[..., Any]) -> Callable[..., Any]:
        def compiled(*args: Any, **kwargs: Any) -> Any:
            if errstate_raises():
                return self._function(*args, **kwargs)
            found = crossing.match(self.signature, args, kwargs)
            if found is None:
                return previous(*args, **kwargs)
            host = Host(self.signature.objects, found, self._lowered)
            saved = self.signature.written_before_overflow if self._on_overflow else ()
            copies = [(found[number], found[number].copy()) for number in saved]
            try:
                results = self._machine.call(crossing.parameters(self.signature, found, host), Frame(host))
            except Missed:
                error = None
            except Raised as raised:
                assert raised.op
                location, overflowed = raised.op.location, raised.error == OVERFLOW
                error = exception_for(raised.error, raised.message, raised.details, location, self.signature.objects)
            else:
                return host.box(self.signature.result, results)
            if error is None:
                return previous(*args, **kwargs)
            if not (overflowed and self._on_overflow):
                raise with_frames(error, location)
            for array, copy in copies:
                np.copyto(array, copy)
            self._on_overflow(error)
            return self._function(*args, **kwargs)

        return compiled

    def assembly(self) -> str:
        return "\n\n".join(str(self._machine.tape(function)) for function in self._machine.module) + "\n"
