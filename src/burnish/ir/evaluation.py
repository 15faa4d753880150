"""What an op does when it runs. The tape (`burnish.backends.tape`) asks these interfaces, and names no other op.

At run time an integer is an `int` (signed, but `i1` as 0 or 1), a float is a `float` and a vector is a tuple. A dialect
chooses the objects for its own types. An op that only `Folds`, or `FoldsBranch`, runs by folding.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from burnish.ir.core import Interface, Op

if TYPE_CHECKING:
    _Mixin = Op
else:
    _Mixin = Interface

Evaluator = Callable[..., Any]
Visits = Generator[tuple[int, Sequence[Any]], Sequence[Any], Sequence[Any]]


class Evaluates(_Mixin):
    """An op that can say what it computes."""

    takes_frame: ClassVar[bool] = False  # If so, the evaluator's first argument is the `Frame` that the op runs in.

    @property
    def lanewise(self) -> bool:
        """Whether the evaluator is for scalars, and so has to be applied to each lane of vector operands."""
        return False

    def evaluator(self) -> Evaluator:
        """A function of the operands. It is asked for once, and may be called many times.

        It gives the result, or a sequence of them unless `result_count` is 1. That of a branch gives the index of the
        successor, and that of a counted loop takes its bounds and gives an iterator.
        """
        raise NotImplementedError


class Lanewise(Evaluates):
    """An op on scalars that does the same to each lane of vectors."""

    @property
    def lanewise(self) -> bool:
        return True


class RunsRegions(_Mixin):
    """An op that decides for itself when its regions run."""

    own_frame: ClassVar[bool] = False  # Whether each run of a region has a new `Frame`.

    def run(self, *operands: Any) -> Visits:
        """A generator that returns the results.

        To run a region it yields the region's index and arguments. It gets back the operands of the terminator, or
        has the region's exception thrown into it.
        """
        raise NotImplementedError


class Frame:
    """One run of a function."""

    __slots__ = ("host", "state")

    def __init__(self, host: Any) -> None:
        self.host = host  # Whoever serves the ops that reach outside the module.
        self.state: dict[Any, Any] = {}  # For ops to keep things in, under keys of their own.


class Stop(Exception):
    """A run ends without results. `op` is where."""

    op: Op | None = None


class Raised(Stop):
    """The program raises an error of its own. `message` is a `str.format` template for the details."""

    def __init__(self, error: str, message: str = "", details: Sequence[Any] = ()) -> None:
        super().__init__(error, message, details)
        self.error, self.message, self.details = error, message, details

    def __str__(self) -> str:
        return f"{self.error}: {self.message.format(*self.details)}" if self.message else self.error


class Missed(Stop):
    """A guard has failed: the code is not for these arguments."""

    def __str__(self) -> str:
        return "the arguments fail a guard"


class Fault(Stop):
    """The IR has done what has no meaning, such as a load out of bounds. Machine code might crash here."""

    def __str__(self) -> str:
        return f"{self.op.name} {self.args[0]}" if self.op else str(self.args[0])


class _Undefined:
    """An undefined value. Pure ops pass it on, and nothing else may look at it."""

    def _refuse(self, *_: object) -> NoReturn:
        raise Fault("depends on an undefined value")

    __bool__ = __eq__ = __ne__ = __format__ = _refuse
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "undefined"


UNDEFINED: Any = _Undefined()
