"""What a `check.point` stands for: the Python frames at that place, and how to rebuild them from its values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from burnish.declaring import NamedTuple, dataclass

if TYPE_CHECKING:
    from burnish.frontend import Routine
    from burnish.ir import Op, Value


class Given(NamedTuple):
    """One of the objects that the point hands over."""

    position: int


class Label(NamedTuple):
    """A selector of the structured function, which the specializer knows by its label."""

    text: Recipe


class Made(NamedTuple):
    """What an op without effects gives when it is run again, such as a call of `enumerate`."""

    op: Op
    operands: Sequence[Recipe]


class Attribute(NamedTuple):
    """A bound method."""

    receiver: Recipe
    name: str


class Nested(NamedTuple):
    """A function that compiled code has defined."""

    routine: Routine
    home: Any  # The real function whose globals it sees.
    cells: Mapping[str, int]  # Positions among the resumption's cells.
    defaults: Mapping[str, Recipe]


Recipe = Given | Label | Made | Attribute | Nested


class FrameState(NamedTuple):
    routine: Routine
    home: Any
    cells: Mapping[str, int]
    op: Op  # The one that runs next, or in an outer frame the call that is under way.
    values: Mapping[Value, Recipe]
    loops: Mapping[Op, tuple[Recipe, ...]]  # For each `for` around it: the iterable, its first index and the current.


@dataclass(eq=False)
class Resumption:
    """The host object of a point. Compiled code calls it with the point's objects when a check has failed."""

    frames: Sequence[FrameState]  # The outermost first.
    cells: Sequence[Recipe]

    def __call__(self, *objects: Any) -> NoReturn:
        raise Suspended(self, objects)


class Suspended(Exception):
    """Carries the objects out of compiled code, which then frees what it holds."""

    def __init__(self, resumption: Resumption, objects: Sequence[Any]) -> None:
        self.resumption, self.objects = resumption, objects
