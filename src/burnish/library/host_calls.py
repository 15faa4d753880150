"""Calling NumPy itself from compiled code, for what it already does best."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from burnish.dialects import buffers, host
from burnish.ir import Value
from burnish.specialize import Specializer, views
from burnish.specialize.values import Abstract, DType, Scalar, part_count, tuple_of

# The dtype of a result, and its extents: None for one that only the call can tell. A scalar has None for them all.
Expected = tuple[DType, Sequence[Value | None] | None]


def call_numpy(
    cx: Specializer, name: str, function: Callable[..., Any], arguments: Sequence[Abstract], results: Sequence[Expected]
) -> list[Abstract]:
    """`function` must write to no argument, and give new C-ordered arrays or NumPy scalars: a tuple if several."""
    if not cx.context.target.numpy:
        cx.refuse(f"`numpy.{name}` needs NumPy at run time")
    cx.context.declined("numpy-call", cx.location, name, f"`numpy.{name}` is run by NumPy")
    operands: list[Value] = []
    takes = cx.export(tuple_of(arguments), operands, [])
    forms, types = zip(*(cx.receive(dtype, None if shape is None else len(shape)) for dtype, shape in results))
    gives = forms[0] if len(forms) == 1 else ("tuple", cx.host(tuple, "tuple"), *forms)
    call = host.HostCompute(
        operands, cx.host(function, name), takes, gives, 0, 0, types=[t for own in types for t in own]
    )
    values = iter(cx.insert(call).results)
    found: list[Abstract] = []
    for dtype, shape in results:
        if shape is None:
            found.append(Scalar(dtype, tuple(next(values) for _ in range(part_count(dtype)))))
            continue
        buffer = next(values)
        extents = [extent or cx.extent(buffer, axis) for axis, extent in enumerate(shape)]
        found.append(views.array_over(cx, cx.make(buffers.Shaped(buffer, extents)), dtype, True))
    return found
