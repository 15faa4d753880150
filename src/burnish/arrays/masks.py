"""Run a nest over a mask's whole box, in place of the list of its true items."""

from __future__ import annotations

from burnish.dialects import arrays, buffers, flow
from burnish.ir import Block, Builder, FloatType, clone_op, i64


def over_mask(nest: arrays.Nest, selected: arrays.Nonzero) -> None:
    """`nest` must use its index only to look up `selected`."""
    body, work = Block([i64] * len(selected.box)), nest.regions[0].blocks.pop()
    for load in list(work.arguments.pop().users):
        assert isinstance(load, buffers.Load)
        load.replace_with([body.arguments[load.subscripts[0].constant]])

    build = Builder(body, None, nest.location)
    mapping = dict(zip(selected.body.arguments, body.arguments))
    for op in selected.body:
        if op is not selected.body.last:
            build.insert(clone_op(op, mapping))
    types = [result.type for result in nest.results]
    test = build.insert(flow.If(mapping.get(selected.yielded[0], selected.yielded[0]), types=types))
    test.regions[0].append(work)
    otherwise = Builder(test.regions[1].append(Block()), None, nest.location)
    starts = [arrays.identity(nest.attrs[-1], type) for type in types]
    numbers = [
        float(start) if isinstance(type, FloatType) else type.scalar.wrap(start) for start, type in zip(starts, types)
    ]
    otherwise.insert(flow.Yield([otherwise.constant(number, type) for number, type in zip(numbers, types)]))
    build.insert(flow.Yield(test.results))

    whole = nest.create(selected.box, types, (selected.order, *nest.attrs[1:]), nest.location)
    whole.regions[0].append(body)
    assert nest.parent is not None
    nest.parent.insert(whole, nest)
    nest.replace_with(whole.results)
