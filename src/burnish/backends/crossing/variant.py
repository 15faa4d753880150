"""What the variants of every backend that is entered from Python have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from burnish.backends.crossing.calls import Crossing
from burnish.backends.overflow import Finisher, Function, OnOverflow
from burnish.boundary import Signature
from burnish.errors import errstate_raises

Outcome = tuple[Function | None, Any]  # The function that has to take the call over, or else None and the result.


class CrossingVariant(ABC):
    """`function` makes a call in CPython. With no `on_overflow`, an overflow raises."""

    def __init__(self, signature: Signature, function: Function, on_overflow: OnOverflow | None) -> None:
        self.signature, self._function = signature, function
        self._finisher = Finisher(function, on_overflow) if on_overflow else None

    def entry(self, previous: Function) -> Function:
        def compiled(*args: Any, **kwargs: Any) -> Any:
            successor, result = (self._function, None) if errstate_raises() else self._call(args, kwargs, previous)
            return successor(*args, **kwargs) if successor else result

        return compiled

    @abstractmethod
    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any], previous: Function) -> Outcome:
        """A call that does not match goes to `previous`."""

    def _copies(self, crossing: Crossing) -> list[tuple[Any, Any]]:
        """Each input that an overflow would have to put back, with what it holds now."""
        saved = [crossing.found[number] for number in self.signature.written_before_overflow if self._finisher]
        return [(array, array.copy()) for array in saved]
