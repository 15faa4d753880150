"""Calling a ufunc: NumPy itself picks the loop, and then operands are broadcast, cast and mapped."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from burnish.dialects.checks import INT64
from burnish.library import assignment, nests
from burnish.library.coercion import as_array, as_dtype, as_item, as_operand, is_big_int, supported
from burnish.library.elements import COMPARISONS, choose, element, is_compiled
from burnish.specialize import Specializer, views
from burnish.specialize.numbers import cast, number
from burnish.specialize.registry import MethodOf, primitive
from burnish.specialize.values import (
    BOOL,
    INT,
    NONE,
    Abstract,
    Array,
    Constant,
    DType,
    Record,
    Scalar,
    is_none,
    is_tuple,
    tuple_of,
)

Operand = Array | Scalar


@cache
def _loop(ufunc: np.ufunc, given: tuple[Any, ...], dtype: DType | None) -> tuple[DType, ...]:
    if dtype is None:
        return ufunc.resolve_dtypes(given)
    return ufunc.resolve_dtypes(given, signature=(None,) * ufunc.nin + (dtype,) * ufunc.nout)


def _kind_of(value: Abstract) -> Any:
    if isinstance(value, Array) or (isinstance(value, Scalar) and (not value.python or value.dtype == BOOL)):
        return value.dtype
    return value.python_type


def resolve(
    cx: Specializer, ufunc: np.ufunc, operands: Sequence[Abstract], out: DType | None, dtype: DType | None
) -> list[DType]:
    """The dtypes of the loop that NumPy would run."""
    kinds = [_kind_of(operand) for operand in operands]
    compares_int = ufunc.__name__ in COMPARISONS and any(kind is int for kind in kinds)
    if compares_int and all(np.dtype(kind).kind in "iu" for kind in kinds):  # That is exact, even out of range.
        kinds = [_comparable(cx, operand, kinds) for operand in operands]
    try:
        loop = _loop(ufunc, (*kinds, *(out,) * ufunc.nout), dtype)
    except TypeError as error:
        cx.fail_like(error)
    return [supported(cx, each) for each in loop]


def _comparable(cx: Specializer, operand: Abstract, kinds: Sequence[Any]) -> DType:
    if isinstance(operand, Constant):
        return supported(cx, np.asarray(operand.value).dtype)
    assert isinstance(operand, Array | Scalar)
    other: Any = next((kind for kind in kinds if kind is not int), INT)
    if isinstance(operand, Scalar) and operand.python:
        limits = np.iinfo(other)
        return other if cx.within(cx.affine(operand.value), limits.min, min(limits.max, INT64[1])) else INT
    return operand.dtype


def apply(
    cx: Specializer,
    ufunc: np.ufunc,
    arguments: Sequence[Abstract],
    out: Array | None = None,
    dtype: DType | None = None,
    scalar_math: bool = False,
    where: Array | None = None,
) -> Any:
    """`ufunc(*arguments)`. NumPy's scalars have operators of their own, which `scalar_math` selects."""
    name = ufunc.__name__
    given = [value if is_big_int(value) else as_operand(cx, value) for value in arguments]
    if out is not None:
        assignment.require_writeable(cx, out, "output array")
    loop = resolve(cx, ufunc, given, out.dtype if out else None, dtype)
    if not is_compiled(name, loop[0].kind) or (where and name == "power" and loop[1].kind == "i"):
        return _by_numpy(cx, ufunc, given, out, dtype, where)
    operands: list[Operand] = []
    for operand, wanted in zip(given, loop):
        if isinstance(operand, Array):
            operands.append(operand if operand.rank else cast(cx, views.load(cx, operand, ()), wanted))
        elif isinstance(operand, Scalar) and not (operand.python and wanted.kind in "iu"):
            operands.append(cast(cx, operand, wanted))
        else:
            operands.append(as_item(cx, operand, wanted))
    if name == "power" and loop[1].kind == "i":
        _require_no_negative_power(cx, operands)
    shortcuts = name == "power" and not scalar_math and isinstance(operands[1], Scalar)

    def compute(*items: Scalar) -> Any:
        items = tuple(cast(cx, item, wanted) for item, wanted in zip(items, loop))
        return _power(cx, items[0], items[1], shortcuts) if name == "power" else element(cx, name, *items)

    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    if out is None and len(scalars) == len(operands):
        return _exact_int64(cx, name, scalars) or compute(*scalars)
    if ufunc.nout > 1:
        if out is not None:
            cx.refuse(f"`numpy.{name}` with `out` cannot be compiled")
        return tuple_of(
            nests.elementwise(cx, operands, result, lambda *items, at=at: compute(*items).items[at])
            for at, result in enumerate(loop[ufunc.nin :])
        )
    if out is not None and where is not None:

        def masked(mask: Scalar, old: Scalar, *items: Scalar) -> Scalar:
            return choose(cx, mask.value, cast(cx, compute(*items), old.dtype), old)

        assignment.store_new(cx, out, nests.elementwise(cx, [where, out, *operands], out.dtype, masked, out.shape))
        return out
    if out is not None:
        assignment.store_new(cx, out, nests.elementwise(cx, operands, out.dtype, compute, out.shape))
        return out
    result = nests.elementwise(cx, operands, loop[-1], compute)
    if loop[-1] == BOOL:  # `a[a > 0] = f(a[a > 0])` selects twice by one mask.
        nests.note(cx, ("formula", result.buffer), (name, *map(nests.identity_of, operands)))
    return result


def _by_numpy(
    cx: Specializer,
    ufunc: np.ufunc,
    operands: Sequence[Abstract],
    out: Array | None,
    dtype: DType | None,
    where: Array | None,
) -> Abstract:
    """A ufunc from another package, or one of the few loops that are not compiled."""
    from burnish.library.host_calls import delegate

    name = f"numpy.{ufunc.__name__}" if is_own(ufunc) else ufunc.__name__
    if out or where or ufunc.signature:
        cx.refuse(f"this call to `{name}` cannot be compiled", "assign its result instead" if out else None)
    shape = nests.broadcast_shapes(cx, [operand.shape for operand in operands if isinstance(operand, Array)])
    return delegate(cx, name, ufunc, operands, {} if dtype is None else {"dtype": Constant(dtype)}, shape=shape)


def _exact_int64(cx: Specializer, name: str, operands: Sequence[Any]) -> Scalar | None:
    """A sum or product of int64s that provably does not wrap, as an op that the analyses can see through."""
    if name not in ("add", "subtract", "multiply") or operands[0].dtype != INT or cx.unchecked:
        return None
    a, b = (operand.value for operand in operands)
    if INT64 in (cx.interval(a), cx.interval(b)):
        return None
    if name == "multiply":
        exact = cx.exact_product(a, b)
    else:
        form = cx.affine(a).plus(cx.affine(b), 1 if name == "add" else -1)
        exact = cx.index(form) if cx.within(form, *INT64) else None
    return Scalar(INT, (exact,)) if exact else None


def _require_no_negative_power(cx: Specializer, operands: Sequence[Operand]) -> None:
    exponent = operands[1]
    if isinstance(exponent, Scalar) and cx.ensures(cx.affine(cast(cx, exponent, INT).value)):
        return
    negative = nests.elementwise(
        cx, operands, BOOL, lambda _, power: element(cx, "less", power, number(cx, 0, power.dtype))
    )
    cx.require(
        cx.negate(cx.truth(cx.use(np.any, negative))),
        ValueError,
        "Integers to negative integer powers are not allowed.",
    )


def _power(cx: Specializer, base: Scalar, exponent: Scalar, shortcuts: bool) -> Any:
    """With `shortcuts`, a power of 2, 0.5 or -1 is a square, a square root or a reciprocal, as for NumPy's arrays."""
    known = exponent.known
    if known == 2:
        return element(cx, "multiply", base, base)
    if known == 1:
        return base
    if known == 3 and base.dtype.kind != "c":  # Two roundings are within the 2 ULP that a power may be off by.
        return element(cx, "multiply", element(cx, "multiply", base, base), base)
    special = {2: "square", 0.5: "sqrt", -1: "reciprocal"} if shortcuts and base.dtype.kind in "fc" else {}
    if known is not None or not special:
        if known in special:
            return element(cx, special[known], base)
        return element(cx, "power", base, exponent)

    def by_value(cases: list[tuple[float, str]]) -> Any:
        if not cases:
            return element(cx, "power", base, exponent)
        matches = element(cx, "equal", exponent, number(cx, cases[0][0], exponent.dtype)).value
        return cx.branch(matches, lambda: element(cx, cases[0][1], base), lambda: by_value(cases[1:]))

    return by_value(list(special.items()))


def is_own(ufunc: np.ufunc) -> bool:
    return vars(np).get(ufunc.__name__) is ufunc


def own_ufunc(cx: Specializer, ufunc: Abstract) -> np.ufunc:
    function: np.ufunc = cx.static(ufunc, "a ufunc")
    if not is_own(function):
        cx.refuse(f"the ufunc `{function.__name__}` is not NumPy's own, and its methods cannot be compiled")
    return function


@primitive(MethodOf(np.ufunc, "__call__"))
def call(
    cx: Specializer,
    ufunc: Constant,
    *arguments: Abstract,
    out: Abstract = NONE,
    dtype: Abstract = NONE,
    where: Abstract | None = None,
) -> Any:
    function: np.ufunc = ufunc.value
    if not function.nin <= len(arguments) <= function.nin + is_none(out):
        cx.refuse(f"`{function.__name__}` with {len(arguments)} positional arguments cannot be compiled")
    out, arguments = arguments[-1] if len(arguments) > function.nin else out, arguments[: function.nin]
    if isinstance(out, Record) and is_tuple(out) and len(out.items) == 1:
        out = out.items[0]
    if function.signature and is_none(dtype) and not where and (found := cx.find(function)):
        return cx.invoke(found, arguments, {} if is_none(out) else {"out": out})
    target, mask = out if isinstance(out, Array) else None, as_array(cx, where) if where else None
    if function.signature or not (target or is_none(out)) or (mask and not (target and mask.dtype == BOOL)):
        cx.refuse(f"this call to `{function.__name__}` cannot be compiled")
    wanted = None if is_none(dtype) else as_dtype(cx, dtype)
    if not is_own(function):
        return _by_numpy(cx, function, [as_operand(cx, each) for each in arguments], target, wanted, mask)
    return apply(cx, function, arguments, target, wanted, where=mask)


@primitive(MethodOf(np.ufunc, "outer"))
def outer(cx: Specializer, ufunc: Constant, a: Abstract, b: Abstract) -> Any:
    if ufunc.value.nin != 2 or ufunc.value.signature:
        cx.refuse("`outer` is compiled only for elementwise ufuncs of two arguments")
    rows, columns = as_array(cx, a), as_array(cx, b)
    one = cx.constant(1)
    spread = views.view_of(cx, rows, rows.shape + (one,) * columns.rank, rows.moves + ((),) * columns.rank)
    return call(cx, ufunc, spread, columns)
