"""One signature, run on the tape."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Finisher, Function, OnOverflow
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
        def compiled(*args: Any, **kwargs: Any) -> Any:
            if errstate_raises():
                return self._function(*args, **kwargs)
            host = Host(self.signature, self._lowered)
            values = host.crossing.enter(args, kwargs)
            successor, result = (previous, None) if values is None else self._run(host, values, previous)
            return successor(*args, **kwargs) if successor else result

        return compiled

    def _run(self, host: Host, values: list[Any], previous: Function) -> tuple[Function | None, Any]:
        """The function that has to take the call over, or else None and the result."""
        signature, crossing, frame = self.signature, host.crossing, Frame(host)
        saved = [crossing.found[number] for number in signature.written_before_overflow if self._finisher]
        copies, lasts = [(array, array.copy()) for array in saved], True
        try:
            return None, crossing.box(signature.result, self._machine.call(values, frame))
        except Missed:
            lasts = False
            return previous, None
        except Raised as raised:
            assert raised.op
            location = raised.op.location
            error = exception_for(raised.error, raised.message, raised.details, location, signature.objects)
            if not (self._finisher and raised.error == OVERFLOW and isinstance(error, UnsupportedError)):
                raise with_frames(error, location) from None
            suspended = None
            if lasts := signature.resumes and Point in frame.state:
                point, live = frame.state[Point]
                suspended = Suspended(signature.objects[point.callee], crossing.box(point.takes, live))
            return self._finisher.successor(error, suspended, copies), None
        finally:
            if lasts:
                crossing.containers.publish()

    def assembly(self) -> str:
        return "\n\n".join(str(self._machine.tape(function)) for function in self._machine.module) + "\n"
