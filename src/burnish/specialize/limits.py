"""How large a program may be. Each limit is tested as early as it can be, so that a refusal is quick."""

from __future__ import annotations

import dis
from types import CodeType, FunctionType
from typing import NoReturn

from burnish.errors import UnsupportedError
from burnish.ir import Location
from burnish.specialize.values import Record

MAX_LINES = 20_000  # Of one function.
MAX_STEPS = 400_000  # Untyped ops that are specialized, the library's among them, counted each time that one is.
MAX_INLINED = 10_000  # Calls to the user's own functions.
MAX_ITEMS = 65_536  # Of a tuple, with those of the tuples in it.
MAX_CALL_DEPTH = 48
MAX_NESTING = 120  # Of branches and loops. Later steps add a few levels, and IR text holds 128.

_FORECAST_AT = 300  # Inlined calls. Few programs have so many, and the others need not pay for a forecast.
_FORECAST_MARGIN = 50  # For the calls that specialization finds to be dead.


def check_length(code: CodeType, place: Location) -> None:
    if len(code.co_code) > MAX_LINES and len({line for _, _, line in code.co_lines()}) > MAX_LINES:
        too_large(f"`{code.co_name}` has more than {MAX_LINES:,} lines", place)
    opcodes = code.co_code[::2]
    if len(opcodes) - opcodes.count(dis.opmap["CACHE"]) > MAX_STEPS:
        too_many_steps(place)


def check_inlining(count: int, function: FunctionType, place: Location) -> None:
    """`function` has had this many calls inlined so far. Helpers that call each other twice are found out early."""
    is_hopeless = count == _FORECAST_AT and _calls_in_source(function, {}) > _FORECAST_MARGIN * MAX_INLINED
    if is_hopeless or count > MAX_INLINED:
        too_large(f"the function would hold over {MAX_INLINED:,} inlined calls", place)


def _calls_in_source(function: FunctionType, counted: dict[FunctionType, int], depth: int = 0) -> int:
    """How many there would be if no branch were dead, and every mention of a global function were a call."""
    if function not in counted and depth < MAX_CALL_DEPTH:
        counted[function] = 0  # A recursive call is not inlined.
        names = (each.argval for each in dis.get_instructions(function) if each.opname == "LOAD_GLOBAL")
        found = map(function.__globals__.get, names)
        callees = [each for each in found if type(each) is FunctionType and each.__globals__ is function.__globals__]
        counted[function] = sum(1 + _calls_in_source(callee, counted, depth + 1) for callee in callees)
    return counted.get(function, 0)


def check_items(record: Record, place: Location) -> None:
    items = list(record.items)
    for item in items:  # It grows on the way.
        if len(items) > MAX_ITEMS:
            too_large(f"this tuple has over {MAX_ITEMS:,} items", place)
        if type(item) is Record:
            items += item.items


def too_many_steps(place: Location) -> NoReturn:
    too_large(f"with its calls and short loops written out, the function has over {MAX_STEPS:,} operations", place)


def too_large(reason: str, place: Location) -> NoReturn:
    raise TooLarge(f"{reason}, which is too large to compile", place, "compile smaller parts of it on their own")


class TooLarge(BaseException):
    """Not an `UnsupportedError` until it has left the specializer, where one of those can mean to try another way."""

    def refusal(self) -> UnsupportedError:
        return UnsupportedError(*self.args)
