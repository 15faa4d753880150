"""One signature, compiled to C and loaded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from burnish.backends.c.compiler import CompilerError
from burnish.backends.c.loading import Library
from burnish.backends.c.store import Store
from burnish.backends.c.writer import MISSED
from burnish.backends.crossing import Crossing, CrossingVariant, Outcome
from burnish.backends.failures import exception_for, with_frames
from burnish.backends.overflow import Function, OnOverflow
from burnish.boundary import Signature
from burnish.dialects.checks import OVERFLOW
from burnish.errors import UnsupportedError
from burnish.ir import Module
from burnish.passes import PassContext


class Variant(CrossingVariant):
    """The arguments are those of the native backend's `Variant`."""

    def __init__(
        self,
        module: Module,
        signature: Signature,
        context: PassContext,
        function: Function,
        on_overflow: OnOverflow | None = None,
    ) -> None:
        super().__init__(signature, function, on_overflow)
        try:
            self._library = Library(module, context)
        except CompilerError as error:
            advice = 'name a working GCC or Clang in CC, or use `backend="native"`, which needs neither'
            raise UnsupportedError(str(error), None, advice) from error

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any], previous: Function) -> Outcome:
        store = Store(self._library)
        try:
            crossing = Crossing(self.signature, store)
            values = crossing.enter(args, kwargs)
            return (previous, None) if values is None else self._run(crossing, store, values, previous)
        finally:
            self._library.close(store.frame)

    def _run(self, crossing: Crossing, store: Store, values: list[Any], previous: Function) -> Outcome:
        signature, copies = self.signature, self._copies(crossing)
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
