"""How large a program may be. Each limit is tested as early as it can be, so that a refusal is quick."""

from __future__ import annotations

from types import CodeType
from typing import NoReturn

from burnish.errors import UnsupportedError
from burnish.ir import Location

MAX_LINES = 20_000  # Of one function.
MAX_STEPS = 400_000  # Untyped ops that are specialized, the library's among them, counted each time that one is.
MAX_INLINED = 10_000  # Calls to the user's own functions.
MAX_CALL_DEPTH = 48
MAX_NESTING = 120  # Of branches and loops. Later steps add a few levels, and IR text holds 128.


def check_length(code: CodeType, place: Location) -> None:
    if len(code.co_code) > MAX_LINES and len({line for _, _, line in code.co_lines()}) > MAX_LINES:
        too_large(f"`{code.co_name}` has more than {MAX_LINES:,} lines", place)


def too_many_steps(place: Location) -> NoReturn:
    too_large(f"with its calls and short loops written out, the function has over {MAX_STEPS:,} operations", place)


def too_large(reason: str, place: Location) -> NoReturn:
    raise TooLarge(f"{reason}, which is too large to compile", place, "compile smaller parts of it on their own")


class TooLarge(BaseException):
    """Not an `UnsupportedError` until it has left the specializer, where one of those can mean to try another way."""

    def refusal(self) -> UnsupportedError:
        return UnsupportedError(*self.args)
