"""What a vectorized function means, as plain Python. The compiler knows `map_elements` and does not read it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

Loop = tuple[np.dtype[Any], ...]  # The result's dtype, and then those of the arguments.

_ALIASES = {"boolean": "bool", "double": "float64"}


def parse_loop(signature: object) -> Loop:
    """From text such as "float64(int32, f4)", or from an object that prints as "(int32, float32) -> float64"."""
    arguments, arrow, result = str(signature).partition("->")
    names = re.findall(r"\w+", f"{result} {arguments}")
    try:
        if len(names) > 1 and "[" not in arguments and (arrow or not arguments.lstrip().startswith("(")):
            return tuple(np.dtype(_ALIASES.get(name, name)) for name in names)
    except TypeError:
        pass
    raise TypeError(f"{signature!r} is not a signature of numbers, such as 'float64(float64, int32)'")


def choose_loop(loops: Sequence[Loop], operands: Sequence[Any]) -> tuple[Any, ...]:
    """The first loop that takes these dtypes and Python numbers safely. With no loops, the result's dtype is None."""
    if not loops:
        return None, *map(np.result_type, operands)
    for loop in loops:
        if len(loop) == 1 + len(operands) and all(np.result_type(a, b) == b for a, b in zip(operands, loop[1:])):
            return loop
    raise TypeError("no signature of the vectorized function takes these types safely")


def broadcasting(scalar: Callable[..., Any], loops: Sequence[Loop]) -> Callable[..., Any]:
    """A function of arrays. As for a ufunc, the array for its result may follow them, or be given as `out`."""
    count = scalar.__code__.co_argcount if isinstance(scalar, FunctionType) else -1

    def vectorized(*arguments: Any, out: Any = None) -> Any:
        if len(arguments) == count + 1 and out is None and len(arguments) > 1:
            arguments, out = arguments[:-1], arguments[-1]
        result = map_elements(scalar, loops, *arguments)
        if out is None:
            return result
        np.copyto(out, result)
        return out

    return functools.update_wrapper(vectorized, scalar)


def map_elements(function: Callable[..., Any], loops: Sequence[Loop], *arguments: Any) -> Any:
    weak = (bool, int, float, complex)
    operands = [type(each)() if type(each) in weak else np.asarray(each).dtype for each in arguments]
    dtype, *inputs = choose_loop(loops, operands)
    spread = np.broadcast_arrays(*map(np.asarray, arguments, inputs))
    results = [function(*items) for items in zip(*(array.flat for array in spread))]
    if dtype is None:
        kinds = {type(result) for result in results}
        dtype = np.result_type(*([kind() if kind in weak else kind for kind in kinds] or inputs))
    return np.array(results).astype(dtype).reshape(spread[0].shape)[()]
