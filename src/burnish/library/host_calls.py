"""Calling NumPy itself from compiled code, for what it already does best.

The type of the result has to be known beforehand. For the functions that come here it follows from the types of the
arguments and the values of the options, so it is found by a rehearsal on tiny arrays.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from burnish.boundary import Form, HostFunction
from burnish.declaring import NamedTuple
from burnish.dialects import buffers, host
from burnish.ir import Type, Value, i1
from burnish.library.coercion import supported
from burnish.library.rehearsals import AlwaysRaises, rehearse
from burnish.specialize import Specializer, handles, views
from burnish.specialize.registry import intrinsic
from burnish.specialize.values import (
    NONE,
    PYTHON_DTYPES,
    Abstract,
    Array,
    Constant,
    DType,
    Record,
    Scalar,
    is_none,
    part_count,
    tuple_of,
)

Shape = Sequence[Value | None]  # None stands for an extent that only the call can tell.
# With every flag, these can change the type of a result.
OPTIONS = ("axis", "axes", "keepdims", "ord", "mode", "density")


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
    kind: type = tuple,
) -> list[Abstract]:
    """`function` must write to no argument, and give new arrays or numbers: in a `kind` unless there is just one."""
    if not cx.context.target.numpy:
        cx.refuse(f"`{name}` needs NumPy at run time")
    cx.context.declined("numpy-call", cx.location, name.removeprefix("numpy."), f"`{name}` is run by NumPy")
    operands: list[Value] = []
    takes = cx.export(tuple_of(arguments), operands, []) if pure else _form_of_draw(cx, arguments, operands)
    forms: list[Form] = []
    types: list[Type] = []
    for dtype, shape, python in results:
        form, own = cx.receive(dtype, None if shape is None else len(shape))
        forms.append(("python", type(dtype.type().item()).__name__) if python else form)
        types += own
    gives = forms[0] if len(forms) == 1 else ("tuple", cx.host(kind, kind.__name__), *forms)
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


def _form_of_draw(cx: Specializer, arguments: Sequence[Abstract], operands: list[Value]) -> Form:
    """A generator comes first, and goes as its bare address. The caller keeps it alive."""
    if not (arguments and handles.is_handle(arguments[0])):
        return cx.export(tuple_of(arguments), operands, [])
    operands.append(handles.address_of(arguments[0]))
    form = cx.export(tuple_of(arguments[1:]), operands, [])
    return (*form[:2], ("address",), *form[2:])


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
    have that shape. A function with effects comes with a `rehearsal` that acts alike and has none, and
    whose signature names the parameters.
    """
    if not cx.context.target.numpy:
        from burnish.library.standalone import in_place_of

        return in_place_of(cx, name, arguments, keywords)
    model = rehearsal or function
    given = by_name(model, arguments, keywords)
    if "out" in given and not is_none(given["out"]):
        cx.refuse(f"`{name}` with `out` cannot be compiled", "assign its result instead")

    def settled(parameter: str, value: Abstract) -> Abstract:
        if parameter in OPTIONS or parameter in options or parameter in _flags(model):
            return Constant(cx.static(value, f"`{parameter}`"))
        return value

    def by_position(callee: Callable[..., Any], then: Callable[[Any], Any] | None = None) -> Callable[..., Any]:
        return HostFunction(callee, tuple(keywords), then) if keywords or then else callee

    names = [*parameter_names(model, len(arguments)), *keywords]
    values = list(map(settled, names, [*arguments, *keywords.values()]))
    function = direct(function)
    try:
        sample = rehearse(cx, name, by_position(rehearsal or function), values)
    except AlwaysRaises:
        call_numpy(cx, name, partial(_for_its_error, by_position(function)), values, (), rehearsal is None)
        cx.only_if(cx.constant(0, i1), f"the type that this call to `{name}` gives could not be told")
        raise AssertionError from None
    samples = sample if isinstance(sample, tuple) else () if sample is None else (sample,)
    orders = {at: _order_of(each) for at, each in enumerate(samples) if not isinstance(each, Array)}
    kind, then = type(sample) if isinstance(sample, tuple) else tuple, None
    turned = any(order != sorted(order) for order in orders.values())
    if not isinstance(sample, tuple | None):
        then = _transposer(orders[0]) if turned else None
    elif turned or len(orders) < max(len(samples), 2):
        kind, then = tuple, partial(_in_memory_order, orders)
    expected = [_expected(cx, name, samples[at], shape, order) for at, order in orders.items()]
    found = list(samples)
    results = call_numpy(cx, name, by_position(function, then), values, expected, not rehearsal, kind)
    for (at, order), each in zip(orders.items(), results):
        found[at] = each
        if isinstance(each, Array) and order != sorted(order):
            found[at] = views.transposed(cx, each, np.argsort(order).tolist())
    return Record(type(sample), tuple(found)) if isinstance(sample, tuple) else found[0] if found else cx.lift(None)


@intrinsic
def can_update(cx: Specializer, array: Array) -> Abstract:
    return cx.lift(cx.context.target.numpy and array.writeable is True)


@intrinsic
def update_by_numpy(cx: Specializer, method: Constant, array: Array, *arguments: Abstract) -> Abstract:
    """Have NumPy run a method, given by name, that changes an array in place. `can_update` has to allow it."""
    name = f"numpy.{method.value}"
    cx.context.declined("numpy-call", cx.location, method.value, f"`{name}` is run by NumPy")
    operands: list[Value] = []
    takes = cx.export(tuple_of([array, *arguments]), operands, [])
    callee = cx.host(getattr(np.ndarray, method.value), name)
    cx.insert(host.HostUpdate(operands, callee, takes, cx.export(NONE, [], []), 0, 0, types=[]))
    return NONE


@cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def parameter_names(function: Callable[..., Any], given: int) -> list[str]:
    """The names of the first parameters, or empty strings where there are none."""
    named = [name for name, each in _parameters(function).items() if each.kind < each.VAR_POSITIONAL]
    return [*named, *[""] * given][:given]


def _flags(function: Callable[..., Any]) -> list[str]:
    return [name for name, parameter in _parameters(function).items() if isinstance(parameter.default, bool)]


def by_name(
    function: Callable[..., Any], arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> dict[str, Abstract]:
    return dict(zip(parameter_names(function, len(arguments)), arguments)) | dict(keywords)


def direct(function: Callable[..., Any]) -> Callable[..., Any]:
    """Without NumPy's search for an argument that overrides it, since none from compiled code does."""
    return getattr(function, "_implementation", function)


def _for_its_error(function: Callable[..., Any], *arguments: Any) -> tuple[()]:
    function(*arguments)
    return ()


def _transposer(order: list[int]) -> Callable[[Any], Any]:
    return attrgetter("T") if order == sorted(order, reverse=True) else lambda result: result.transpose(order)


def _in_memory_order(orders: dict[int, list[int]], result: Any) -> Any:
    turned = [result[at].transpose(order) if len(order) > 1 else result[at] for at, order in orders.items()]
    return turned[0] if len(turned) == 1 else tuple(turned)


def _order_of(sample: Any) -> list[int]:
    axes = list(range(sample.ndim if isinstance(sample, np.ndarray) else 0))
    return axes if not axes or sample.flags.c_contiguous else sorted(axes, key=lambda axis: -abs(sample.strides[axis]))


def _expected(cx: Specializer, name: str, sample: Any, shape: Sequence[Value] | None, order: list[int]) -> Expected:
    """What comes back in place of the sample, once its axes have been put in the `order` of their strides."""
    if type(sample) in PYTHON_DTYPES:
        return Expected(PYTHON_DTYPES[type(sample)], None, True)
    if isinstance(sample, np.generic):
        return Expected(supported(cx, sample.dtype), None)
    if type(sample) is not np.ndarray or not sample.flags.writeable:  # Only a view of an argument is read-only.
        cx.refuse(f"the result of this call to `{name}` cannot be compiled")
    known = shape if shape and len(shape) == sample.ndim else None
    return Expected(supported(cx, sample.dtype), [known and known[axis] for axis in order])  # type: ignore[misc]
