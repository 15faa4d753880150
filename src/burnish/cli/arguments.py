"""Example arguments from the command line. Each is a type, such as `float64[:, :]`, or a Python expression."""

from __future__ import annotations

import ast
import inspect
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from burnish.cli.errors import CommandError, summary_of
from burnish.runtime.dispatcher import python_function

EXTENTS = {1: 100_000, 2: 500, 3: 64, 4: 20}  # For each `:`, by the highest rank among the arguments.
FEWEST = 6
MAX_BYTES = 2**32  # Of one array that is made from a type.
PYTHON_TYPES = {"int": 10, "float": 0.5, "complex": 0.5 + 0.5j, "bool": True}
HELP = "give a type such as `float64[:, :]`, `int32[1000]` or `float`, or a value such as `0.5` or `np.ones(100)`"

_DTYPE = re.compile(r"(?:np\.|numpy\.)?(u?int\d*|float\d*|complex\d*|bool_?|[iufc]\d+)")
_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    extents: list[int | None]
    is_fortran: bool


def example_arguments(
    function: Callable[..., Any], texts: Sequence[str], namespace: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """An expression sees the file's globals, and `np`, `math` and a seeded `rng`. `*expression` gives several."""
    rng = np.random.default_rng(0)
    namespace = {"np": np, "math": math, "rng": np.random.default_rng(1), **namespace}
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for text in texts:
        if text.startswith("--"):
            raise CommandError(f"there is no option {text}")
        if named := _KEYWORD.fullmatch(text):
            if named[1] in kwargs:
                raise CommandError(f"the argument `{named[1]}` is given twice")
            kwargs[named[1]] = _read(named[2], namespace)
        else:
            args += _read(f"[{text}]", namespace) if text.startswith("*") else [_read(text, namespace)]
    _check_binding(function, args, kwargs)

    types = [each for each in (*args, *kwargs.values()) if isinstance(each, ArrayType)]
    extent = EXTENTS.get(max((len(each.extents) for each in types), default=1), FEWEST)
    shortest = min((each or extent for array in types for each in array.extents), default=1)

    def made(value: Any) -> Any:
        return _random_array(value, extent, shortest, rng) if isinstance(value, ArrayType) else value

    return list(map(made, args)), {name: made(value) for name, value in kwargs.items()}


def split_at_commas(texts: Sequence[str] | None) -> list[str]:
    """The words of an option that may be repeated, and that takes several."""
    return [word.strip() for text in texts or () for word in text.split(",")]


def _read(text: str, namespace: dict[str, Any]) -> Any:
    try:
        tree = ast.parse(text.strip(), mode="eval")
        return _value(tree, namespace)
    except (Exception, SystemExit) as error:
        shown = text if len(text) < 60 else f"{text[:57]}..."
        reason = str(error) if isinstance(error, CommandError) else summary_of(error)
        raise CommandError(f"cannot read the argument `{shown}`: {reason}", HELP) from None


def _value(tree: ast.Expression, namespace: dict[str, Any]) -> Any:
    node = tree.body
    name = ast.unparse(node.value if isinstance(node, ast.Subscript) else node)
    if name in PYTHON_TYPES and not isinstance(node, ast.Subscript):
        return PYTHON_TYPES[name]
    is_type = _DTYPE.fullmatch(name)
    if not is_type or (name in namespace and not callable(namespace[name])):
        return eval(compile(tree, "<argument>", "eval"), namespace)
    dtype = np.dtype(is_type[1])
    if not isinstance(node, ast.Subscript):
        return dtype.type(PYTHON_TYPES[type(dtype.type().item()).__name__])
    axes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    is_fortran = len(axes) > 1 and ast.unparse(axes[0]) == "::1"  # As Numba writes it.
    return ArrayType(dtype, [_extent(axis, namespace) for axis in axes], is_fortran)


def _extent(axis: ast.expr, namespace: dict[str, Any]) -> int | None:
    if ast.unparse(axis) in (":", "::1"):
        return None
    extent = None if isinstance(axis, ast.Slice) else eval(ast.unparse(axis), namespace)
    if not isinstance(extent, int | np.integer) or extent < 0:
        raise CommandError(f"an extent is a whole number or `:`, not `{ast.unparse(axis)}`")
    return int(extent)


def _random_array(kind: ArrayType, extent: int, shortest: int, rng: np.random.Generator) -> Any:
    """Floats lie between 0.5 and 1.5, where most functions are defined. Integers can index any of the arguments."""
    dtype, shape = kind.dtype, [extent if each is None else each for each in kind.extents]
    name = f"{dtype}[{', '.join(map(str, shape))}]"
    if math.prod(max(each, 1) for each in shape) * dtype.itemsize > MAX_BYTES or len(shape) > 32:
        raise CommandError(f"{name} is too large for an example", f"keep to {MAX_BYTES >> 30} GiB and 32 axes")
    items: Any
    if dtype.kind in "iub":
        items = rng.integers(0, 2 if dtype.kind == "b" else min(shortest, 100), shape, dtype=np.int8)
    else:
        items = rng.random(shape, np.float32) + 0.5
        items = items + 1j * rng.random(shape, np.float32) if dtype.kind == "c" else items
    return items.astype(dtype, order="F" if kind.is_fortran else "C")


def _check_binding(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    try:
        signature = inspect.signature(python_function(function))
    except ValueError:  # A builtin, which the compiler refuses in its own words.
        return
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        name = getattr(function, "__name__", "the function")
        raise CommandError(f"{name}({', '.join(signature.parameters)}): {error}", f"for each, {HELP}") from None
