"""Guess from the untyped IR what specialization would otherwise find out by trying, and pay for with a second try.

A guess never changes a result. A wrong one costs time, and if it leads to a refusal the function is tried with none.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from burnish.dialects import flow, py
from burnish.ir import Op, Value
from burnish.specialize.values import Abstract, Array, DType, Record, Scalar, Union

MAX_SOURCES = 96  # The values that one guess looks at.

_TESTS = ("eq", "ne", "lt", "le", "gt", "ge", "is_", "is_not", "not_", "contains")
# What gives a Python number whatever it is given: functions, modules of them, attributes and methods.
_PYTHON_OWN = ("bool", "float", "int", "len", "range", "prange", "round", "math", "item", "ndim", "shape", "size")
_GROWING = ("append", "extend", "insert", "setdefault", "update")


def accumulated_dtype(loop: flow.Loop, index: int, values: Mapping[Value, Abstract]) -> DType | None:
    """The NumPy type that a carried Python number looks set to take, as `s = 0.0` does under `s += x[i]`."""
    start = values[loop.initial[index]]
    if not (type(start) is Scalar and start.python and start.dtype.kind in "if"):
        return None
    found: set[DType] = set()
    sources = [loop.following[index]]
    for value in islice(sources, MAX_SOURCES):  # It grows on the way.
        if loop.defines(value):
            sources += [each for each in _merged(value) or _arithmetic_sources(value) if each not in sources]
        elif value in values:
            found.update(_numpy_dtypes(values[value]))
    return np.result_type(start.python_type(), *found) if found else None


def took_dtype(loop: flow.Loop, index: int, dtype: DType, values: Mapping[Value, Abstract]) -> bool:
    """Whether the body, specialized under that guess, would have given this type without it."""
    sources = [loop.following[index]]
    for value in islice(sources, MAX_SOURCES):
        if value in values and dtype in _numpy_dtypes(values[value]):
            if type(values[value]) is not Union or not loop.defines(value):
                return True
            sources += [each for each in _merged(value) or _arithmetic_sources(value) if each not in sources]
    return False


def _numpy_dtypes(value: Abstract) -> Iterator[DType]:
    if type(value) is Array or (type(value) is Scalar and not value.python):
        yield value.dtype
    elif isinstance(value, (Record, Union)):
        for part in (value.items if isinstance(value, Record) else value.options)[:MAX_SOURCES]:
            yield from _numpy_dtypes(part)


def _merged(value: Value) -> Sequence[Value]:
    """What a result of a branch or a loop, or a value that a loop carries, may be."""
    owner = value.op or (value.block.parent_op if value.block else None)
    if isinstance(owner, flow.If):
        return [region.entry.terminator.operands[value.index] for region in owner.regions]
    if isinstance(owner, flow.Loop) and (value.op or value in owner.carried):
        index = value.index if value.op else owner.carried.index(value)
        return owner.initial[index], owner.following[index]
    return ()


def _arithmetic_sources(value: Value) -> Sequence[Value]:
    """The values whose NumPy type this one is likely to take."""
    op = value.op
    if op is None:
        loop = value.block.parent_op if value.block else None
        return [loop.iterable] if isinstance(loop, py.For) else ()
    if isinstance(op, py.Operator):
        return () if op.function in _TESTS else op.operands[:1] if op.function == "getitem" else op.operands
    named = op.callee.op if isinstance(op, py.Call) else op
    module = named.value.op if isinstance(named, py.GetAttribute) else None
    return () if _name(named) in _PYTHON_OWN or _name(module) == "math" else op.operands


def _name(op: Op | None) -> str:
    return op.attrs[0] if isinstance(op, (py.Global, py.GetAttribute)) else ""


def grows_in_loop(display: py.Display) -> bool:
    """Whether a new list or dict is added to under a loop that was not yet running, and so will need the heap."""
    for user in display.result.users:
        is_stored_to = display.kind == "dict" and isinstance(user, py.Operator) and user.function == "setitem"
        owner = user.parent_op if is_stored_to or _name(user) in _GROWING else None
        while owner and not display.is_inside(owner):
            if isinstance(owner, flow.Loop):
                return True
            owner = owner.parent_op
    return False
