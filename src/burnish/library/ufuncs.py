"""Calling a ufunc: NumPy itself picks the loop, and then operands are broadcast, cast and mapped."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from burnish.declaring import NamedTuple
from burnish.dialects.checks import INT64
from burnish.ir import Value
from burnish.library import assignment, nests, powers
from burnish.library.coercion import (
    as_array,
    as_dtype,
    as_item,
    as_operand,
    is_big_int,
    refuse_to_drop_imaginary,
    supported,
)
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
    Scalar,
    is_none,
    is_tuple,
    tuple_of,
)

Operand = Array | Scalar

_TAKES_ELLIPSIS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"  # As `out`, to ask for an array even of no axes.


class Options(NamedTuple):
    """The keywords of a call. `outs` is empty, or has an array or None for each result."""

    outs: Sequence[Array | None] = ()
    dtype: DType | None = None
    where: Array | None = None
    casting: str = "same_kind"


@cache
def _loop(ufunc: np.ufunc, given: tuple[Any, ...], dtype: DType | None, casting: Any) -> tuple[DType, ...]:
    if dtype is None:
        return ufunc.resolve_dtypes(given, casting=casting)
    return ufunc.resolve_dtypes(given, signature=(None,) * ufunc.nin + (dtype,) * ufunc.nout, casting=casting)


def _kind_of(value: Abstract) -> Any:
    if isinstance(value, Array) or (isinstance(value, Scalar) and (not value.python or value.dtype == BOOL)):
        return value.dtype
    return value.python_type


def resolve(cx: Specializer, ufunc: np.ufunc, operands: Sequence[Abstract], options: Options) -> list[DType]:
    """The dtypes of the loop that NumPy would run."""
    kinds = [_kind_of(operand) for operand in operands]
    compares_int = ufunc.__name__ in COMPARISONS and any(kind is int for kind in kinds)
    if compares_int and all(np.dtype(kind).kind in "iu" for kind in kinds):  # That is exact, even out of range.
        kinds = [_comparable(cx, operand, kinds) for operand in operands]
    if options.casting in ("no", "equiv") and any(isinstance(kind, type) for kind in kinds):  # NumPy crashes if asked.
        cx.refuse(f"`casting={options.casting!r}` with a Python number cannot be compiled", "use a NumPy scalar")
    outs = [out and out.dtype for out in options.outs] or [None] * ufunc.nout
    try:
        loop = _loop(ufunc, (*kinds, *outs), options.dtype, options.casting)
    except (TypeError, ValueError) as error:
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
    scalar_math: bool = False,
) -> Any:
    """`ufunc(*arguments)`. NumPy's scalars have operators of their own, which `scalar_math` selects."""
    base, exponent = arguments[0], arguments[-1]
    if ufunc is np.power and isinstance(base, Array) and base.dtype == BOOL and exponent.python_type is int:
        is_two = cx.pinned(cx.truth(cx.operate("eq", exponent, cx.lift(2))))  # The operator then squares, in int8.
        if is_two is None:
            cx.refuse("the dtype of a boolean array's power depends on the exponent", "convert the array with `astype`")
        ufunc, arguments = (np.square, [base]) if is_two else (ufunc, arguments)
    return _run(cx, ufunc, arguments, Options([out] if out else ()), scalar_math)


def _run(
    cx: Specializer, ufunc: np.ufunc, arguments: Sequence[Abstract], options: Options, scalar_math: bool = False
) -> Any:
    name = ufunc.__name__
    if name in ("equal", "not_equal") and sum(map(is_none, arguments)) == 1 and not any(options.outs):
        other = as_array(cx, next(each for each in arguments if not is_none(each)))
        answer = number(cx, name == "not_equal", BOOL)
        return nests.elementwise(cx, [other], BOOL, lambda _: answer) if other.rank else answer
    given = [
        _big_int(cx, ufunc, value, arguments) if is_big_int(value) else as_operand(cx, value) for value in arguments
    ]
    for out in filter(None, options.outs):
        assignment.require_writeable(cx, out, "output array")
    if not (is_own(ufunc) or any(options.outs)):
        return _by_numpy(cx, ufunc, given, options)
    loop = resolve(cx, ufunc, given, options)
    if not (is_own(ufunc) and is_compiled(name, loop[0].kind)):
        return _by_numpy(cx, ufunc, given, options)
    operands = [_for_loop(cx, operand, wanted) for operand, wanted in zip(given, loop)]
    if name == "power" and loop[1].kind == "i":
        powers.require_no_negative_power(cx, operands, loop[1], options.where, *options.outs)
    shortcuts = name == "power" and not scalar_math and isinstance(operands[1], Scalar)

    def compute(*items: Scalar) -> Any:
        items = tuple(cast(cx, item, wanted) for item, wanted in zip(items, loop))
        if name == "power":
            return powers.power(cx, items[0], items[1], shortcuts)
        return element(cx, name, *items, scalar_math=scalar_math)

    scalars = [operand for operand in operands if isinstance(operand, Scalar)]
    if not any(options.outs) and len(scalars) == len(operands):
        return _exact_int64(cx, name, scalars) or compute(*scalars)
    results = _results(cx, operands, loop[ufunc.nin :], compute, options)
    if isinstance(results, Array) and loop[-1] == BOOL and not any(options.outs):
        # `a[a > 0] = f(a[a > 0])` selects twice by one mask.
        nests.note(cx, ("formula", results.buffer), (name, loop[0], *map(nests.identity_of, operands)))
    return results


def _big_int(cx: Specializer, ufunc: np.ufunc, value: Abstract, arguments: Sequence[Abstract]) -> Abstract:
    """A Python int past 64 bits is weak only beside another operand, and beats every integer in a comparison."""
    whole = cx.static(value, "an int")
    if ufunc.nin == 1 or ufunc.__name__.startswith("logical"):
        return as_array(cx, value)
    others = [as_operand(cx, each).dtype.kind for each in arguments if not is_big_int(each)]
    if ufunc.__name__ in COMPARISONS and others in (["i"], ["u"]) and not 0 <= whole < 2**64:
        return cx.lift(np.inf if whole > 0 else -np.inf)
    return value


def _for_loop(cx: Specializer, operand: Abstract, wanted: DType) -> Operand:
    if isinstance(operand, Array | Scalar):
        refuse_to_drop_imaginary(cx, operand.dtype, wanted)
    if isinstance(operand, Array):
        return operand if operand.rank else cast(cx, views.load(cx, operand, ()), wanted)
    if isinstance(operand, Scalar) and not (operand.python and wanted.kind in "iu" and operand.dtype.kind != "f"):
        return cast(cx, operand, wanted)
    return as_item(cx, operand, wanted)


def _results(
    cx: Specializer, operands: Sequence[Operand], dtypes: Sequence[DType], compute: Callable[..., Any], options: Options
) -> Abstract:
    """Map `compute`, which gives a tuple if there are several dtypes. All is read before any `out` is written."""
    outs, where = options.outs or [None] * len(dtypes), options.where
    shapes = [out.shape for out in outs if out]
    for shape in shapes[1:]:
        require_shape(cx, shape, shapes[0])

    def result(at: int, out: Array | None) -> Array:
        def item(*items: Scalar) -> Scalar:
            found: Scalar = compute(*items) if len(dtypes) == 1 else compute(*items).items[at]
            return found

        def masked(mask: Scalar, old: Scalar, *items: Scalar) -> Scalar:
            return choose(cx, mask.value, cast(cx, item(*items), old.dtype), old)

        if out:
            refuse_to_drop_imaginary(cx, dtypes[at], out.dtype)
        if out and where:
            return nests.elementwise(cx, [where, out, *operands], out.dtype, masked, out.shape)
        return nests.elementwise(cx, operands, out.dtype if out else dtypes[at], item, shapes[0] if shapes else None)

    news = [result(at, out) for at, out in enumerate(outs)]
    for out, new in zip(outs, news):
        if out:
            assignment.store_new(cx, out, new)
    found = [out or (new if new.rank else views.load(cx, new, ())) for out, new in zip(outs, news)]
    return found[0] if len(found) == 1 else tuple_of(found)


def require_shape(cx: Specializer, shape: Sequence[Value], wanted: Sequence[Value]) -> None:
    """Raise unless an `out` of this shape can take the result."""
    if len(shape) != len(wanted):
        cx.fail(ValueError, f"the output has {len(shape)} axes where the result has {len(wanted)}")
    for a, b in zip(shape, wanted):
        cx.expect("eq", a, b, ValueError, "the output has {} items on an axis where the result has {}", a, b)


def _by_numpy(cx: Specializer, ufunc: np.ufunc, operands: Sequence[Abstract], options: Options) -> Abstract:
    """A ufunc from another package, or one of the few loops that are not compiled."""
    from burnish.library.host_calls import delegate

    name = f"numpy.{ufunc.__name__}" if is_own(ufunc) else ufunc.__name__
    keywords = {} if options.dtype is None else {"dtype": Constant(options.dtype)}
    if options.casting != "same_kind":
        keywords["casting"] = Constant(options.casting)
    shape = nests.broadcast_shapes(cx, [operand.shape for operand in operands if isinstance(operand, Array)])
    found = delegate(cx, name, ufunc, operands, keywords, shape=shape)
    if not any(options.outs):
        return found
    made = [as_operand(cx, each) for each in (cx.items(found) if ufunc.nout > 1 else [found])]
    dtypes = [each.dtype for each in made]
    return _results(cx, made, dtypes, lambda *items: tuple_of(items) if items[1:] else items[0], options)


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


def is_own(ufunc: np.ufunc) -> bool:
    return vars(np).get(ufunc.__name__) is ufunc


def own_ufunc(cx: Specializer, ufunc: Abstract) -> np.ufunc:
    function: np.ufunc = cx.static(ufunc, "a ufunc")
    if not is_own(function):
        cx.refuse(f"the ufunc `{function.__name__}` is not NumPy's own, and its methods cannot be compiled")
    return function


def as_mask(cx: Specializer, where: Abstract | None) -> Array | None:
    """A `where` argument, or None if it selects everything."""
    if where is None or (isinstance(where, Scalar) and where.python and where.known):
        return None
    if isinstance(where, Array) and where.dtype != BOOL:
        cx.refuse(f"a `where` of {where.dtype} cannot be compiled", "compare it with 0")  # It may have been a list.
    return as_array(cx, where, BOOL)


def _as_outs(cx: Specializer, function: np.ufunc, given: Sequence[Abstract], out: Abstract) -> list[Array | None]:
    if given and not is_none(out):
        cx.fail(TypeError, "cannot specify 'out' as both a positional and keyword argument")
    if is_tuple(out):
        given = cx.items(out)
        if len(given) != function.nout:
            cx.fail(ValueError, "The 'out' tuple must have exactly one entry per ufunc output")
    elif not is_none(out):
        given = [out]
        if function.nout > 1:
            cx.fail(TypeError, "'out' must be a tuple of arrays")
    for each in given:
        if isinstance(each, Scalar):
            cx.fail(TypeError, "return arrays must be of ArrayType")
        if not (isinstance(each, Array) or is_none(each)):
            cx.refuse(f"{each.describe()} as the `out` of `{function.__name__}` cannot be compiled")
    return [*(each if isinstance(each, Array) else None for each in given), *[None] * function.nout][: function.nout]


def _in_order(cx: Specializer, result: Abstract, order: str) -> Abstract:
    if is_tuple(result):
        return tuple_of([_in_order(cx, each, order) for each in cx.items(result)])
    if not isinstance(result, Array):
        return result
    return nests.copy_of(cx, result, order=nests.c_order(result.rank)[:: 1 if order == "C" else -1])


@primitive(MethodOf(np.ufunc, "__call__"))
def call(cx: Specializer, ufunc: Constant, /, *arguments: Abstract, **keywords: Abstract) -> Any:
    function: np.ufunc = ufunc.value
    name = function.__name__
    if not function.nin <= len(arguments) <= function.nargs:
        cx.fail(TypeError, f"{name}() takes from {function.nin} to {function.nargs} positional arguments")
    out = keywords.pop("out", NONE)
    if isinstance(out, Constant) and out.value is ... and function.nout == 1 and _TAKES_ELLIPSIS:
        return as_array(cx, call(cx, ufunc, *arguments, **keywords))
    outs = _as_outs(cx, function, arguments[function.nin :], out)
    if function.signature:
        found = cx.find(function) or cx.refuse(f"the generalized ufunc `{name}` cannot be compiled")
        return cx.invoke(found, arguments[: function.nin], keywords | ({"out": outs[0]} if outs[0] else {}))
    dtype, where = keywords.pop("dtype", NONE), as_mask(cx, keywords.pop("where", None))
    settings = {key: cx.static(value, f"`{key}`") for key, value in keywords.items()}
    casting, order = settings.pop("casting", "same_kind"), settings.pop("order", "K")
    if type(settings.pop("subok", True)) is not bool or settings or order not in ("K", "C", "F"):
        cx.refuse(f"`{name}` with {' and '.join(f'`{key}`' for key in keywords)} cannot be compiled")
    if where and not all(outs):
        cx.refuse(f"`{name}` with `where` and no `out` leaves items unset, and cannot be compiled", "give it an `out`")
    options = Options(outs, None if is_none(dtype) else as_dtype(cx, dtype), where, casting)
    result = _run(cx, function, arguments[: function.nin], options)
    if order != "K" and any(outs) and not all(outs):
        cx.refuse(f"`{name}` with `order` and only one `out` cannot be compiled")
    return result if order == "K" or any(outs) else _in_order(cx, result, order)


@primitive(MethodOf(np.ufunc, "outer"))
def outer(cx: Specializer, ufunc: Constant, a: Abstract, b: Abstract, /, **keywords: Abstract) -> Any:
    if ufunc.value.signature:
        cx.fail(TypeError, "method outer is not allowed in ufunc with non-trivial signature")
    if ufunc.value.nin != 2:
        cx.fail(ValueError, "outer product only supported for binary functions")
    rows, columns = as_array(cx, a), as_array(cx, b)
    one = cx.constant(1)
    spread = views.view_of(cx, rows, rows.shape + (one,) * columns.rank, rows.moves + ((),) * columns.rank)
    return call(cx, ufunc, spread, columns, **keywords)
