"""What each ufunc does to one item. The operands have already been cast to the dtypes of NumPy's own loop.

Whatever is one machine op, or nearly, is built here. The rest is Python, in `element_formulas`.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from burnish.dialects import buffers, casts, floats, ints
from burnish.ir import Op, Value, i1, i64
from burnish.library import intrinsics
from burnish.specialize import Specializer
from burnish.specialize.numbers import cast, is_nonzero, number
from burnish.specialize.registry import primitive
from burnish.specialize.values import (
    BOOL,
    FLOAT,
    INT,
    Abstract,
    Constant,
    DType,
    Scalar,
    element_type,
    real_dtype,
    typed_buffer,
)

# For each ufunc, the op for each kind of dtype: bool, signed, unsigned, float. None leaves the item as it is.
_OPS: dict[str, dict[str, type[Op] | None]] = {
    "add": {"b": ints.Or, "iu": ints.Add, "fc": floats.Add},
    "subtract": {"iu": ints.Sub, "fc": floats.Sub},
    "multiply": {"b": ints.And, "iu": ints.Mul, "f": floats.Mul},
    "divide": {"f": floats.Div},
    "floor_divide": {"i": ints.FloorDiv, "u": ints.UnsignedDiv},
    "remainder": {"i": ints.Mod, "u": ints.UnsignedMod},
    "fmod": {"u": ints.UnsignedMod},
    "bitwise_and": {"biu": ints.And},
    "bitwise_or": {"biu": ints.Or},
    "bitwise_xor": {"biu": ints.Xor},
    "left_shift": {"iu": ints.Shl},
    "right_shift": {"i": ints.Shr, "u": ints.UnsignedShr},
    "minimum": {"b": ints.And, "i": ints.Min, "u": ints.UnsignedMin},
    "maximum": {"b": ints.Or, "i": ints.Max, "u": ints.UnsignedMax},
    "negative": {"fc": floats.Neg},
    "positive": {"iufc": None},
    "conjugate": {"biuf": None},
    "absolute": {"bu": None, "f": floats.Abs},
    "fabs": {"f": floats.Abs},
    "sqrt": {"f": floats.Sqrt},
    "floor": {"biu": None, "f": floats.Floor},
    "ceil": {"biu": None, "f": floats.Ceil},
    "trunc": {"biu": None, "f": floats.Trunc},
    "rint": {"fc": floats.Rint},
    "copysign": {"f": floats.CopySign},
}
_OPS |= {"fmin": _OPS["minimum"], "fmax": _OPS["maximum"]}

COMPARISONS = {
    "equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
}  # fmt: skip
_LOGICAL: dict[str, type[Op]] = {"logical_and": ints.And, "logical_or": ints.Or, "logical_xor": ints.Xor}
_ELEMENTARY = {
    **{name: name for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "hypot", "fmod")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "power": "pow",
    "float_power": "pow",
}


def element(cx: Specializer, name: str, *items: Scalar, scalar_math: bool = False) -> Any:
    """The result of the ufunc `name` on these items, or with `scalar_math` of its operator: a scalar, or a tuple."""
    first = items[0]
    kind = first.dtype.kind
    for kinds, op in _OPS.get(name, {}).items():
        if kind in kinds:
            groups = zip(*(item.parts for item in items))
            return Scalar(first.dtype, tuple(cx.apply(op, *group) if op else group[0] for group in groups))
    if name in COMPARISONS and (kind != "c" or name in ("equal", "not_equal")):
        return Scalar(BOOL, (compare(cx, COMPARISONS[name], *items),))
    if name in _LOGICAL:
        return Scalar(BOOL, (cx.apply(_LOGICAL[name], *(is_nonzero(cx, item) for item in items)),))
    if name == "logical_not" or (name == "invert" and kind == "b"):
        return Scalar(BOOL, (cx.negate(is_nonzero(cx, first)),))
    if name == "square":
        return element(cx, "multiply", first, first)
    if name == "multiply":
        return _complex_product(cx, *items, fused=cx.context.target.fma and not scalar_math)
    if kind == "f" and name in _ELEMENTARY:
        return elementary(cx, _ELEMENTARY[name], *items)
    if name == "bitwise_count":
        size = element(cx, "absolute", first)
        return cast(cx, Scalar(first.dtype, (cx.apply(ints.Popcount, size.value),)), np.dtype(np.uint8))
    formula = _formula(name, kind) or cx.refuse(f"`numpy.{name}` of {first.dtype} cannot be compiled")
    return cx.call(Constant(formula), items)


def _formula(name: str, kind: str) -> Any:
    from burnish.library.element_formulas import FORMULAS

    if kind == "c":
        import_module("burnish.library.complex_formulas")
    return next((formula for kinds, formula in FORMULAS.get(name, {}).items() if kind in kinds), None)


def is_compiled(name: str, kind: str) -> bool:
    """Whether `element` has this ufunc for dtypes of this kind."""
    return bool(
        any(kind in kinds for kinds in _OPS.get(name, ()))
        or name in (*COMPARISONS, *_LOGICAL, "logical_not", "invert", "square", "multiply", "bitwise_count")
        or (kind == "f" and name in _ELEMENTARY)
        or _formula(name, kind)
    )


def elementary(cx: Specializer, function: str, *items: Scalar) -> Scalar:
    return Scalar(items[0].dtype, (cx.make(floats.Elementary(function, [item.value for item in items])),))


def compare(cx: Specializer, predicate: str, a: Scalar, b: Scalar) -> Value:
    """Two items of one dtype, or an int64 and a uint64, which NumPy compares exactly."""
    if a.dtype.kind in "fc":
        parts = [cx.make(floats.Compare(predicate, x, y)) for x, y in zip(a.parts, b.parts)]
        return cx.either(*parts) if predicate == "ne" else cx.both(*parts)
    if a.dtype.kind == b.dtype.kind == "i":
        return cx.compare(predicate, a.value, b.value)
    unsigned = cx.make(ints.UnsignedCompare(predicate, a.value, b.value))
    if a.dtype.kind == b.dtype.kind:
        return unsigned
    signed, if_negative = (a, (-1, 0)) if a.dtype.kind == "i" else (b, (0, -1))
    settled = cx.constant(ints.PREDICATES[predicate](*if_negative), i1)
    return cx.select(cx.compare("lt", signed.value, 0), settled, unsigned)


def _complex_product(cx: Specializer, a: Scalar, b: Scalar, *, fused: bool) -> Scalar:
    """NumPy's loop fuses the products of `a.real` where the machine can, and scalars never do. This has their bits."""
    (x, y), (u, v) = a.parts, b.parts
    yv, yu = cx.apply(floats.Mul, y, v), cx.apply(floats.Mul, y, u)
    if fused:
        real = cx.apply(floats.FusedMulAdd, x, u, cx.apply(floats.Neg, yv))
        return Scalar(a.dtype, (real, cx.apply(floats.FusedMulAdd, x, v, yu)))
    xu, xv = cx.apply(floats.Mul, x, u), cx.apply(floats.Mul, x, v)
    return Scalar(a.dtype, (cx.apply(floats.Sub, xu, yv), cx.apply(floats.Add, xv, yu)))


def choose(cx: Specializer, condition: Value, a: Scalar, b: Scalar) -> Scalar:
    return Scalar(a.dtype, tuple(cx.select(condition, x, y) for x, y in zip(a.parts, b.parts)), a.python)


def _promoted(cx: Specializer, *items: Scalar) -> list[Scalar]:
    dtype = np.result_type(*(item.python_type() if item.python else item.dtype for item in items))
    return [cast(cx, item, dtype) for item in items]


# The primitives of `intrinsics`.


@primitive(intrinsics.has_fma)
def has_fma(cx: Specializer) -> Abstract:
    return cx.lift(cx.context.target.fma)


@primitive(intrinsics.mul_add)
def mul_add(cx: Specializer, *items: Scalar) -> Scalar:
    a, b, c = _promoted(cx, *items)
    if cx.context.target.fma:
        return Scalar(a.dtype, (cx.apply(floats.FusedMulAdd, a.value, b.value, c.value),))
    return Scalar(a.dtype, (cx.apply(floats.Add, cx.apply(floats.Mul, a.value, b.value), c.value),))


@primitive(intrinsics.select)
def select(cx: Specializer, condition: Scalar, if_true: Abstract, if_false: Abstract) -> Scalar:
    items = [
        item if isinstance(item, Scalar) else number(cx, np.uint64(cx.static(item, "an int")))
        for item in (if_true, if_false)
    ]
    return choose(cx, cx.truth(condition), *_promoted(cx, *items))


@primitive(intrinsics.when)
def when(cx: Specializer, condition: Scalar, rare: Callable[[], Abstract], usual: Scalar) -> Abstract:
    return cx.branch(cx.truth(condition), rare, lambda: usual)


@primitive(intrinsics.patched)
def patched(
    cx: Specializer, unusual: Scalar, usual: Scalar, name: Constant, slow: Constant, *items: Scalar
) -> Abstract:
    if cx.context.target.numpy and name.value:
        from burnish.dialects.host_math import Patched

        arguments = [cast(cx, item, usual.dtype).value for item in items]
        return Scalar(usual.dtype, (cx.make(Patched(name.value, unusual.value, usual.value, arguments)),))

    def slowly() -> Abstract:
        return cast(cx, cx.use(slow.value, *[cast(cx, item, FLOAT) for item in items]), usual.dtype)

    return cx.branch(unusual.value, slowly, lambda: usual)


def reinterpreted(cx: Specializer, item: Scalar, dtype: DType) -> Scalar:
    """The same bits, as an integer or a float of the same size."""
    target = element_type(dtype)
    return Scalar(dtype, (item.value if item.value.type is target else cx.cast(casts.Bitcast, item.value, target),))


@primitive(intrinsics.to_bits)
def to_bits(cx: Specializer, item: Scalar) -> Scalar:
    return reinterpreted(cx, item, np.dtype(f"u{item.dtype.itemsize}"))


@primitive(intrinsics.from_bits)
def from_bits(cx: Specializer, item: Scalar) -> Scalar:
    return reinterpreted(cx, item, np.dtype(f"f{item.dtype.itemsize}"))


@primitive(intrinsics.lookup)
def lookup(cx: Specializer, table: Abstract, index: Scalar) -> Scalar:
    entries = table.value if isinstance(table, Constant) else cx.static(table, "a table")
    dtype = np.dtype(float if isinstance(entries[0], float) else np.uint64)
    values = tuple(entries if dtype.kind == "f" else map(i64.wrap, entries))
    buffer = cx.make(buffers.Constant(values, type=typed_buffer(dtype, (0,), buffers.DENSE)))
    return Scalar(dtype, (cx.load(buffer, [cast(cx, index, INT).value]),))


@primitive(intrinsics.make_complex)
def make_complex(cx: Specializer, real: Scalar, imaginary: Scalar) -> Scalar:
    real, imaginary = _promoted(cx, real, imaginary)
    return Scalar(np.result_type(real.dtype, np.complex64), (real.value, imaginary.value))


def part_of(item: Scalar, part: int) -> Scalar:
    return Scalar(real_dtype(item.dtype), (item.parts[part],), item.python)
