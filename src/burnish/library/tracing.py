"""Build the IR of a `straight` library function by running it on stand-ins for its numbers.

That takes a tenth of the time that reading and specializing its source would. Any test of a stand-in is an error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NoReturn

import numpy as np

from burnish.library import intrinsics
from burnish.library.elements import element, part_of
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import registered
from burnish.specialize.values import Abstract, Constant, DType, Scalar, is_tuple, real_dtype, tuple_of

MOST_RESULTS = 8


def trace(cx: Specializer, function: Callable[..., Any], arguments: Sequence[Abstract]) -> Abstract:
    """A constant Python number is passed as itself."""

    def call_intrinsic(intrinsic: Callable[..., Any], *values: Any) -> Any:
        found = registered(intrinsic)
        assert found
        return _stand_in(cx, found.function(cx, *[_abstract(cx, value) for value in values]))

    token = intrinsics.TRACER.set(call_intrinsic)
    try:
        result: Abstract = _abstract(cx, function(*[_stand_in(cx, argument) for argument in arguments]))
        return result
    finally:
        intrinsics.TRACER.reset(token)


def _stand_in(cx: Specializer, value: Abstract) -> Any:
    if isinstance(value, Scalar):
        return value.known if value.python and value.known is not None else Traced(cx, value)
    return tuple([_stand_in(cx, item) for item in cx.items(value)]) if is_tuple(value) else cx.static(value, "this")


def _abstract(cx: Specializer, value: Any) -> Any:
    if type(value) is Traced:
        return value.scalar
    if type(value) is tuple and len(value) > MOST_RESULTS:  # A table.
        return Constant(value)
    if type(value) is tuple:
        return tuple_of([_abstract(cx, item) for item in value])
    if isinstance(value, intrinsics.Arm):
        return lambda: _abstract(cx, value.compute())
    return cx.lift(value)


@cache
def _loop(ufunc: np.ufunc, *kinds: Any) -> tuple[DType, ...]:
    return ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))


def _kind(operand: Any) -> Any:
    return np.dtype(bool) if type(operand) is bool else getattr(operand, "dtype", None) or type(operand)


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Traced, *other: Any) -> Any:
        return self.__array_ufunc__(ufunc, "__call__", *((*other, self) if reflected else (self, *other)))

    return operate


class Traced:
    """Acts as a NumPy scalar does."""

    __slots__ = ("cx", "scalar")

    def __init__(self, cx: Specializer, scalar: Scalar) -> None:
        self.cx, self.scalar = cx, scalar

    def __bool__(self) -> NoReturn:
        raise TypeError("a straight function cannot branch on a number")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        cx = self.cx
        loop = _loop(ufunc, *[_kind(operand) for operand in operands])
        items = [
            cast(cx, operand.scalar, dtype)
            if type(operand) is Traced
            else number(cx, dtype.type(operand).item(), dtype)
            for operand, dtype in zip(operands, loop)
        ]
        return _stand_in(cx, element(cx, ufunc.__name__, *items))

    @property
    def dtype(self) -> DType:
        return self.scalar.dtype

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def real(self) -> Traced:
        return Traced(self.cx, part_of(self.scalar, 0)) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Any:
        return Traced(self.cx, part_of(self.scalar, 1)) if self.dtype.kind == "c" else real_dtype(self.dtype).type(0)

    def astype(self, dtype: Any) -> Traced:
        return Traced(self.cx, cast(self.cx, self.scalar, np.dtype(dtype)))


for _name, _ufunc in {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "lshift": np.left_shift,
    "rshift": np.right_shift, "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater,
    "ge": np.greater_equal, "neg": np.negative, "abs": np.absolute, "invert": np.invert,
}.items():  # fmt: skip
    setattr(Traced, f"__{_name}__", _operator(_ufunc))
    setattr(Traced, f"__r{_name}__", _operator(_ufunc, reflected=True))
