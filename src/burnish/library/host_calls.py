"""Calling NumPy itself from compiled code, for what it already does best.

The type of the result has to be known beforehand. For the functions that come here it follows from the types of the
arguments and the values of the options, so it is found by trying the call on tiny arrays.
"""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from burnish.boundary import Form
from burnish.dialects import buffers, host
from burnish.ir import Type, Value
from burnish.library.coercion import supported
from burnish.specialize import Specializer, views
from burnish.specialize.values import (
    PYTHON_DTYPES,
    Abstract,
    Array,
    Constant,
    DType,
    List,
    Record,
    Scalar,
    is_tuple,
    part_count,
    tuple_of,
)

Shape = Sequence[Value | None]  # None stands for an extent that only the call can tell.
OPTIONS = ("axis", "axes", "keepdims", "ord", "mode")  # With every flag, these can change the type of a result.


class Expected(NamedTuple):
    dtype: DType
    shape: Shape | None  # None for a number.
    python: bool = False


def call_numpy(
    cx: Specializer,
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Abstract],
    results: Sequence[Expected],
    pure: bool = True,
) -> list[Abstract]:
    """`function` must write to no argument, and give new arrays or numbers: a tuple unless there is just one."""
    if not cx.context.target.numpy:
        cx.refuse(f"`{name}` needs NumPy at run time")
    cx.context.declined("numpy-call", cx.location, name.removeprefix("numpy."), f"`{name}` is run by NumPy")
    operands: list[Value] = []
    takes = cx.export(tuple_of(arguments), operands, [])
    forms: list[Form] = []
    types: list[Type] = []
    for dtype, shape, python in results:
        form, own = cx.receive(dtype, None if shape is None else len(shape))
        forms.append(("python", type(dtype.type().item()).__name__) if python else form)
        types += own
    gives = forms[0] if len(forms) == 1 else ("tuple", cx.host(tuple, "tuple"), *forms)
    call = (host.HostCompute if pure else host.HostCall)(
        operands, cx.host(function, name), takes, gives, 0, 0, types=types
    )
    values = iter(cx.insert(call).results)
    found: list[Abstract] = []
    for dtype, shape, python in results:
        if shape is None:
            found.append(Scalar(dtype, tuple(next(values) for _ in range(part_count(dtype))), python))
            continue
        buffer = next(values)
        extents = [extent or cx.extent(buffer, axis) for axis, extent in enumerate(shape)]
        found.append(views.array_over(cx, cx.make(buffers.Shaped(buffer, extents)), dtype, True))
    return found


def delegate(
    cx: Specializer,
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Abstract],
    keywords: Mapping[str, Abstract],
    *,
    options: Collection[str] = (),
    shape: Sequence[Value] | None = None,
    rehearsal: Callable[..., Any] | None = None,
) -> Abstract:
    """`function(*arguments, **keywords)`, run by NumPy.

    `options` names more parameters whose values decide the result's type. A result of the rank of `shape` is known to
    have that shape. A function with effects comes with a `rehearsal` that acts alike and has none.
    """
    names = [*parameter_names(function, len(arguments)), *keywords]
    fixed = [each in OPTIONS or each in options or each in _flags(function) for each in names]
    values = [
        cx.lift(cx.static(value, f"`{each}`")) if is_fixed else value
        for each, value, is_fixed in zip(names, [*arguments, *keywords.values()], fixed)
    ]
    sample = _rehearsed(cx, name, _by_position(rehearsal or function, tuple(keywords)), values, fixed)
    samples = sample if isinstance(sample, tuple) else () if sample is None else (sample,)
    expected = [_expected(cx, name, each, shape) for each in samples]
    orders = [_order_of(each) for each in samples]
    function = _by_position(function, tuple(keywords))
    if any(order != sorted(order) for order in orders) or isinstance(sample, tuple) or sample is None:
        function = partial(_in_memory_order, function, orders)
    turned = [
        each._replace(shape=each.shape and [each.shape[axis] for axis in order])
        for each, order in zip(expected, orders)
    ]
    found = [
        views.transposed(cx, each, np.argsort(order).tolist())
        if isinstance(each, Array) and order != sorted(order)
        else each
        for each, order in zip(call_numpy(cx, name, function, values, turned, rehearsal is None), orders)
    ]
    return Record(type(sample), tuple(found)) if isinstance(sample, tuple) else found[0] if found else cx.lift(None)


@cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def parameter_names(function: Callable[..., Any], given: int) -> list[str]:
    """The names of the first parameters, or empty strings where there are none."""
    return [*_parameters(function), *[""] * given][:given]


def _flags(function: Callable[..., Any]) -> list[str]:
    return [name for name, parameter in _parameters(function).items() if isinstance(parameter.default, bool)]


def _by_position(function: Callable[..., Any], keywords: tuple[str, ...]) -> Callable[..., Any]:
    """The function, taking the values of its keywords as its last arguments."""
    split = -len(keywords)
    return (lambda *values: function(*values[:split], **dict(zip(keywords, values[split:])))) if keywords else function


def _in_memory_order(function: Callable[..., Any], orders: list[list[int]], *arguments: Any) -> Any:
    result = function(*arguments)
    items = result if isinstance(result, tuple) else (result,)
    turned = tuple(item.transpose(order) if len(order) > 1 else item for item, order in zip(items, orders))
    return turned[0] if len(turned) == 1 else turned


def _order_of(sample: Any) -> list[int]:
    axes = list(range(np.ndim(sample)))
    return axes if not axes or sample.flags.c_contiguous else sorted(axes, key=lambda axis: -abs(sample.strides[axis]))


def _expected(cx: Specializer, name: str, sample: Any, shape: Sequence[Value] | None) -> Expected:
    if type(sample) in PYTHON_DTYPES:
        return Expected(PYTHON_DTYPES[type(sample)], None, True)
    if isinstance(sample, np.generic):
        return Expected(supported(cx, sample.dtype), None)
    if type(sample) is not np.ndarray or not sample.flags.writeable:  # Only a view of an argument is read-only.
        cx.refuse(f"the result of this call to `{name}` cannot be compiled")
    return Expected(supported(cx, sample.dtype), shape if shape and len(shape) == sample.ndim else [None] * sample.ndim)


def _rehearsed(
    cx: Specializer, name: str, function: Callable[..., Any], values: Sequence[Abstract], fixed: Sequence[bool]
) -> Any:
    """What the function gives for stand-ins. Several are tried, since it may want them equal, or rising."""
    reason = ""
    for numbers, constants in ((repeat(2), True), (repeat(2), False), (repeat(1), False), (count(1), False)):
        given = [
            cx.static(value, "an option") if is_fixed else _stand_in(cx, value, numbers, constants)
            for value, is_fixed in zip(values, fixed)
        ]
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return function(*given)
        except np.exceptions.AxisError as error:
            cx.fail_like(error)
        except Exception as error:
            reason = reason or str(error).partition("\n")[0]
    cx.refuse(f"the type that this call to `{name}` gives cannot be told: on small arguments, {reason}")


def _stand_in(cx: Specializer, value: Abstract, numbers: Iterator[int], constants: bool) -> Any:
    if isinstance(value, List) or is_tuple(value):
        items = [_stand_in(cx, item, numbers, constants) for item in cx.items(value)]
        return items if isinstance(value, List) else tuple(items)
    if isinstance(value, Constant) and (isinstance(value.value, str | type | np.dtype | int) or value.value is None):
        return value.value
    if not isinstance(value, Array | Scalar):
        cx.refuse(f"passing {value.describe()} to NumPy cannot be compiled")
    size = next(numbers) / (4 if value.dtype.kind in "fc" else 1)
    if isinstance(value, Scalar):
        if constants and value.dtype.kind == "f" and value.known is not None:  # Probabilities must add up to one.
            return value.known
        return value.python_type(size)
    order = views.memory_order(cx, value)
    array = np.full((2,) * value.rank, size, value.dtype).transpose(np.argsort(order).tolist())
    if value.rank > 1:
        array[..., 0, 1] = array[..., 1, 0] = 0  # Positive definite, whatever the dtype.
    array.flags.writeable = False  # So a function that writes to it is found out.
    return array
