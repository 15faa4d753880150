"""One signature, run on the tape."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from burnish.backends import crossing
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Finisher, OnOverflow
from burnish.backends.tape.host import Host, is_lowered
from burnish.backends.tape.machine import Machine
from burnish.boundary import Signature
from burnish.dialects.checks import OVERFLOW, Point
from burnish.errors import UnsupportedError, errstate_raises
from burnish.ir import Module
from burnish.ir.evaluation import Frame, Missed, Raised
from burnish.passes.manager import PassContext
from burnish.resuming.states import Suspended


class Variant:
    """The module may be at any typed stage. The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: Signature,
        context: PassContext,
        function: Callable[..., Any],
        on_overflow: OnOverflow | None = None,
    ) -> None:
        self.signature, self._function = signature, function
        self._finisher = Finisher(function, on_overflow) if on_overflow else None
        self._machine, self._lowered = Machine(module), is_lowered(module)
        self._machine.tape(module.main)

    def entry(self, previous: Callable[..., Any]) -> Callable[..., Any]:
        signature = self.signature

        def compiled(*args: Any, **kwargs: Any) -> Any:
            if errstate_raises():
                return self._function(*args, **kwargs)
            found = crossing.match(signature, args, kwargs)
            if found is None:
                return previous(*args, **kwargs)
            frame = Frame(host := Host(signature.objects, found, self._lowered))
            copies = [(found[at], found[at].copy()) for at in signature.written_before_overflow if self._finisher]
            try:
                return host.box(
                    signature.result, self._machine.call(crossing.parameters(signature, found, host), frame)
                )
            except Missed:
                successor = previous
            except Raised as raised:
                assert raised.op
                location = raised.op.location
                error = exception_for(raised.error, raised.message, raised.details, location, signature.objects)
                if not (self._finisher and raised.error == OVERFLOW and isinstance(error, UnsupportedError)):
                    raise with_frames(error, location) from None
                successor = self._finisher.successor(error, self._suspended(frame), copies)
            return successor(*args, **kwargs)

        return compiled

    def _suspended(self, frame: Frame) -> Suspended | None:
        if not (self.signature.resumes and Point in frame.state):
            return None
        point, values = frame.state[Point]
        return Suspended(self.signature.objects[point.callee], frame.host.box(point.takes, values))

    def assembly(self) -> str:
        return "\n\n".join(str(self._machine.tape(function)) for function in self._machine.module) + "\n"
