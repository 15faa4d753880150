"""Calls to what `burnish.vectorize` has made."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from burnish.ir import Block, Value
from burnish.library import nests
from burnish.library.coercion import as_array, as_item
from burnish.passes.simplifier import Kind
from burnish.specialize import Specializer, views
from burnish.specialize.control import Diverges
from burnish.specialize.numbers import cast
from burnish.specialize.registry import primitive
from burnish.specialize.values import Abstract, Array, DType, Scalar, element_type, part_count
from burnish.vectorizing import choose_loop, map_elements


@primitive(map_elements)
def map_elements_(cx: Specializer, function: Abstract, loops: Abstract, *arguments: Abstract) -> Abstract:
    operands = [each if isinstance(each, Scalar) else as_array(cx, each) for each in arguments]
    examples = [each.python_type() if isinstance(each, Scalar) and each.python else each.dtype for each in operands]
    try:
        dtype, *inputs = choose_loop(cx.static(loops, "the signatures"), examples)
    except TypeError as error:
        cx.fail_like(error)
    dtype = dtype or _result_dtype(cx, function, inputs)
    shape = nests.broadcast_shapes(cx, [each.shape for each in operands if isinstance(each, Array)])
    spread = [
        nests.broadcast_to(cx, each, shape) if isinstance(each, Array) else as_item(cx, each, own)
        for each, own in zip(operands, inputs)
    ]

    def compute(indices: Sequence[Value]) -> Scalar:
        items = [views.load(cx, each, indices) if isinstance(each, Array) else each for each in spread]
        result = cx.call(function, [cast(cx, item, own) for item, own in zip(items, inputs)])
        converted = cx.cases(result, lambda option: cast(cx, _number(cx, option), dtype))
        assert isinstance(converted, Scalar)
        return converted

    if not shape:
        return compute(())
    nests.check_size(cx, shape, dtype)
    result = nests.allocate(cx, shape, nests.c_order(len(shape)), dtype)

    def fill(*indices: Value) -> None:
        """Plain loops, since the function may raise."""
        if len(indices) < len(shape):
            cx.loop((0, shape[len(indices)]), lambda index: fill(*indices, index))
        else:
            views.store(cx, result, indices, compute(indices))

    cx.epoch += 1
    fill()
    return result


def _number(cx: Specializer, value: Abstract) -> Scalar:
    return value if isinstance(value, Scalar) else cx.refuse(f"a vectorized function gives {value.describe()}")


def _result_dtype(cx: Specializer, function: Abstract, inputs: Sequence[DType]) -> DType:
    """One that holds whatever the function may give."""
    undo = cx.checkpoint()
    with cx.inside(Block(), Kind.BRANCH) as block:
        items = [
            Scalar(dtype, tuple(block.add_argument(element_type(dtype)) for _ in range(part_count(dtype))))
            for dtype in inputs
        ]
        try:
            options = [_number(cx, option) for option in cx.options(cx.call(function, items))]
        except Diverges:
            options = items
    undo()
    return np.result_type(*(option.python_type() if option.python else option.dtype for option in options))
