"""Time a user's function against its plain self, with every call starting from the same state."""

from __future__ import annotations

import copy
import os
import random
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from types import MethodType
from typing import Any

import numpy as np

from burnish.bench.check import difference
from burnish.bench.program import Arguments, Kernel
from burnish.bench.timing import Measurement, measure
from burnish.errors import UnsupportedError
from burnish.runtime.dispatcher import Dispatcher, python_function
from burnish.runtime.options import Options
from burnish.trace import Fallback


class Trial:
    """Making one times the plain function, and raises what that raises."""

    def __init__(self, function: Kernel, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        if isinstance(function, MethodType):
            args, function = (function.__self__, *args), function.__func__
        self._options = function.options if isinstance(function, Dispatcher) else Options()
        self._function, self._keywords = python_function(function), tuple(kwargs)
        self._arguments = (*args, *kwargs.values())
        self.fallbacks: list[Fallback] = []  # That the compiled calls took as they ran.
        self.plain = self._measure(self._function, compiles=False)

    def compiled(self) -> Measurement:
        """It raises UnsupportedError if the function is refused, since there is then nothing to time."""
        compiled = Dispatcher(self._function, self._options._replace(cache=False))
        measured = self._measure(compiled, compiles=True)
        self.fallbacks = compiled.fallbacks
        if not compiled.signatures:
            for _, _, reason, location, advice in compiled.fallbacks:
                raise UnsupportedError(reason, location, advice)
            raise UnsupportedError("BURNISH_DISABLE is set", help="unset it")
        return measured

    def difference(self, compiled: Measurement) -> str | None:
        if (problem := difference(self.plain.answer, compiled.answer)) is None:
            return None
        if difference(self.plain.answer, self._measure(self._function, compiles=False).answer):
            return "The answer cannot be checked: the plain function gives another one each time."
        return f"The answers differ: compiled, the {problem}."

    def _measure(self, function: Kernel, compiles: bool) -> Measurement:
        split = len(self._arguments) - len(self._keywords)

        def with_keywords(*values: Any) -> Any:
            return function(*values[:split], **dict(zip(self._keywords, values[split:])))

        with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), warnings.catch_warnings(action="ignore"):
            return measure(
                with_keywords if self._keywords else function, self._arguments, compiles=compiles, fresh=_fresh
            )


def _fresh(arguments: Arguments) -> Arguments:
    random.seed(0)
    np.random.seed(0)
    return copy.deepcopy(arguments)
