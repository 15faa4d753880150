"""One signature, compiled to C and loaded."""

from __future__ import annotations

from typing import Any

from burnish.backends.c.compiler import CompilerError
from burnish.backends.c.loading import Library
from burnish.backends.c.store import Store
from burnish.backends.c.writer import MISSED
from burnish.backends.crossing import Crossing
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Finisher, Function, OnOverflow
from burnish.boundary import Signature
from burnish.dialects.checks import OVERFLOW
from burnish.errors import UnsupportedError, errstate_raises
from burnish.ir import Module
from burnish.passes import PassContext


class Variant:
    """The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: Signature,
        context: PassContext,
        function: Function,
        on_overflow: OnOverflow | None = None,
    ) -> None:
        self.signature, self._function = signature, function
        self._finisher = Finisher(function, on_overflow) if on_overflow else None
        try:
            self._library = Library(module, context)
        except CompilerError as error:
            advice = 'name a working GCC or Clang in CC, or use `backend="native"`, which needs neither'
            raise UnsupportedError(str(error), None, advice) from error

    def entry(self, previous: Function) -> Function:
        def compiled(*args: Any, **kwargs: Any) -> Any:
            if errstate_raises():
                return self._function(*args, **kwargs)
            store = Store(self._library)
            try:
                crossing = Crossing(self.signature, store)
                values = crossing.enter(args, kwargs)
                successor, result = (previous, None) if values is None else self._run(crossing, store, values, previous)
            finally:
                self._library.close(store.frame)
            return successor(*args, **kwargs) if successor else result

        return compiled

    def _run(
        self, crossing: Crossing, store: Store, values: list[Any], previous: Function
    ) -> tuple[Function | None, Any]:
        """The function that has to take the call over, or else None and the result."""
        signature = self.signature
        saved = [crossing.found[number] for number in signature.written_before_overflow if self._finisher]
        copies = [(array, array.copy()) for array in saved]
        store.hold_copies()
        status, given = self._library.run(store.frame, values)
        if status == MISSED:
            return previous, None
        if not status:
            result = crossing.box(signature.result, given)
            crossing.containers.publish()
            return None, result
        site = self._library.sites[status - 1]
        error = exception_for(site.error, site.message, given, site.location, signature.objects)
        if self._finisher and site.error == OVERFLOW and isinstance(error, UnsupportedError):
            return self._finisher.successor(error, None, copies), None
        crossing.containers.publish()
        raise with_frames(error, site.location)

    def assembly(self) -> str:
        return self._library.source
