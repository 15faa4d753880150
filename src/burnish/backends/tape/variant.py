"""One signature, run on the tape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from burnish.backends.crossing import CrossingVariant, Outcome
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Function, OnOverflow
from burnish.backends.tape.host import Host, is_lowered
from burnish.backends.tape.machine import Machine
from burnish.boundary import Signature
from burnish.dialects.checks import OVERFLOW, Point
from burnish.errors import UnsupportedError
from burnish.ir import Module
from burnish.ir.evaluation import Frame, Missed, Raised
from burnish.passes.manager import PassContext
from burnish.resuming.states import Suspended


class Variant(CrossingVariant):
    """The module may be at any typed stage. The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: Signature,
        context: PassContext,
        function: Function,
        on_overflow: OnOverflow | None = None,
    ) -> None:
        super().__init__(signature, function, on_overflow)
        self._machine, self._lowered = Machine(module), is_lowered(module)
        self._machine.tape(module.main)

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any], previous: Function) -> Outcome:
        host = Host(self.signature, self._lowered)
        values = host.crossing.enter(args, kwargs)
        return (previous, None) if values is None else self._run(host, values, previous)

    def _run(self, host: Host, values: list[Any], previous: Function) -> Outcome:
        signature, crossing, frame = self.signature, host.crossing, Frame(host)
        copies, lasts = self._copies(crossing), True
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
