"""Add a user's own functions to the library, so that compiled code can call them.

It holds for what is compiled afterwards. Where the caller runs in CPython, the function itself is called as ever.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from burnish.ir import Builder, Op, Type, Value
from burnish.ir.builder import SomeOp
from burnish.ir.interfaces import Checks, Pure
from burnish.passes.simplifier import Simplifier
from burnish.specialize.numbers import cast
from burnish.specialize.registry import EXTENSIONS, Implementation
from burnish.specialize.values import PYTHON_DTYPES, Abstract, Scalar, element_type, is_supported

Function = TypeVar("Function", bound=Callable[..., Any])


def implements(target: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile the decorated function in place of each call to `target`. That the two agree is up to the user."""
    return _extension(target, lambda function: Implementation(function, False, False))


def builds(target: Callable[..., Any], takes: Sequence[type], gives: type) -> Callable[[Function], Function]:
    """Have the decorated function build the IR for each call to `target`, a function of real numbers.

    It is given a `Builder` and one value for each argument, and returns the result. `takes` and `gives` are Python's or
    NumPy's scalar types. An argument of another type is converted if NumPy calls that safe, and else refused.
    """
    dtypes, result = [_dtype(kind) for kind in takes], _dtype(gives)
    name = getattr(target, "__name__", "the function")

    def implementation(body: Callable[..., Value]) -> Implementation:
        def primitive(cx: Any, *arguments: Abstract) -> Scalar:
            cx.signature.is_portable = False
            scalars = [each for each in arguments if isinstance(each, Scalar)]
            fits = [np.can_cast(each.dtype, dtype) for each, dtype in zip(scalars, dtypes)]
            if not len(arguments) == sum(fits) == len(dtypes):
                given = ", ".join(each.describe() for each in arguments)
                cx.refuse(f"`{name}` is compiled only for ({', '.join(map(str, dtypes))}), and not for ({given})")
            value = body(_Inserter(cx), *(cast(cx, each, dtype).value for each, dtype in zip(scalars, dtypes)))
            if not isinstance(value, Value) or value.type is not element_type(result):
                raise TypeError(f"the IR for `{name}` must give a value of {element_type(result)}, but gives {value}")
            return Scalar(result, (value,), gives in PYTHON_DTYPES)

        return Implementation(primitive, True, False)

    return _extension(target, implementation)


def _extension(target: Callable[..., Any], make: Callable[[Any], Implementation]) -> Callable[[Function], Function]:
    if not callable(target):
        raise TypeError(f"only a function can be added to the library, and this is a {type(target).__name__}")

    def register(function: Function) -> Function:
        plain = getattr(function, "py_func", function)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"an implementation is a Python function, and this is a {type(plain).__name__}")
        EXTENSIONS[id(target)] = target, make(plain)
        return function

    return register


def _dtype(kind: type) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(kind)
    if not is_supported(dtype) or dtype.kind == "c":
        raise TypeError(f"{kind!r} is not a type of real numbers that compiled code has")
    return dtype


class _Inserter(Builder):
    """Builds where the specializer is, which folds and shares what it can."""

    def __init__(self, simplifier: Simplifier) -> None:
        super().__init__(simplifier.scopes[-1].block, None, simplifier.location)
        self._simplifier = simplifier

    def insert(self, op: SomeOp) -> SomeOp:
        if op.regions or op.successors:
            raise TypeError(f"`builds` takes straight code, and {op.name} is not; use `select`, or `implements`")
        self._simplifier.insert(op)
        return op

    def value(self, op: Op) -> Value:
        if isinstance(op, Pure | Checks) and not op.regions:
            return self._simplifier.make(op)
        return super().value(op)

    def constant(self, value: Any, type: Type) -> Value:
        return self._simplifier.constant(value, type)
