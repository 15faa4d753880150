"""Messages for `logging`. CPython makes each record, with the place that compiled code gives it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from burnish.ir import Location
from burnish.specialize import Specializer, handles
from burnish.specialize.registry import primitive
from burnish.specialize.values import NONE, Abstract, Constant

LEVELS = ("debug", "info", "warning", "error", "critical")


def _log(place: Location, level: int, logger: logging.Logger | None, message: Any, *arguments: Any) -> None:
    if logger is None:  # As the module's own functions do.
        logger = logging.getLogger()
        if not logger.handlers:
            logging.basicConfig()
    if logger.isEnabledFor(level):
        logger.handle(
            logger.makeRecord(logger.name, level, place.file, place.line, message, arguments, None, place.function)
        )


def _register(name: str) -> None:
    level = getattr(logging, name.upper())

    def method(cx: Specializer, logger: Abstract, message: Abstract, /, *arguments: Abstract) -> Abstract:
        if not isinstance(logger, Constant):
            cx.refuse("a logger can be compiled only as a global")
        log: Callable[..., None] = partial(_log, cx.frame.place, level)
        return handles.ask(cx, f"logging.{name}", log, [logger, message, *arguments], None)

    def function(cx: Specializer, message: Abstract, /, *arguments: Abstract) -> Abstract:
        return method(cx, NONE, message, *arguments)

    primitive(getattr(logging.Logger, name), takes_unions=True)(method)
    primitive(getattr(logging, name), takes_unions=True)(function)


for _name in LEVELS:
    _register(_name)
