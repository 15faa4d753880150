"""Do a nest once where it stands twice: the sum in `x.mean(0)` and `x.std(0)`, or the positions of one mask.

Two nests of a block are the same if their bodies are, apart from axes of length 1. The second can go if neither
result is ever written, and nothing that they read is written between them.
"""

from __future__ import annotations

from burnish.arrays.building import Indexer
from burnish.dialects import arrays, buffers
from burnish.dialects.buffers import BufferType
from burnish.ir import Block, Op, Value
from burnish.passes.accesses import Accesses
from burnish.passes.manager import PassContext


def drop_repeats(block: Block, accesses: Accesses, context: PassContext) -> None:
    seen: dict[object, arrays.Nest] = {}
    for op in block:
        if isinstance(op, arrays.Map | arrays.Reduce | arrays.Nonzero) and _is_only_read(op):
            first = seen.setdefault(key := _key(op), op)
            if first is not op and _reads_the_same(first, op, accesses):
                context.fired("fuse", op, "computed-before")
                _replace(op, first)
            else:
                seen[key] = op


def _is_only_read(nest: Op) -> bool:
    made = [result for result in nest.results if isinstance(result.type, BufferType)]
    return all(isinstance(user, buffers.Load) for result in made for user in result.users)


def _long_axes(nest: arrays.Nest) -> list[int]:
    is_plain = isinstance(nest, arrays.Nonzero)
    return [at for at, index in enumerate(nest.body.arguments) if is_plain or index.users or nest.box[at].constant != 1]


def _key(nest: arrays.Nest) -> object:
    axes = _long_axes(nest)
    numbers: dict[Value, object] = {nest.body.arguments[axis]: at for at, axis in enumerate(axes)}
    kept = sum(axis < nest.kept for axis in axes) if isinstance(nest, arrays.Reduce) else 0
    key: list[object] = [type(nest), nest.attrs[2:], kept, type(nest.results[0].type), len(nest.results)]
    key += [nest.box[axis] for axis in axes]
    for op in nest.body.walk():
        key += type(op), repr(op.attrs) if op.is_constant else op.attrs, *(numbers.get(v, v) for v in op.operands)
        for value in (*op.results, *(each for region in op.regions for each in region.entry.arguments)):
            numbers[value] = len(numbers)
            key.append(value.type)
    return (*key, *nest.operands[len(nest.box) :])


def _reads_the_same(first: Op, second: Op, accesses: Accesses) -> bool:
    inputs, op = {each.buffer for each in first.walk() if isinstance(each, buffers.Load)}, first.next
    while op is not None and op is not second:
        if accesses.may_overwrite(op, inputs):
            return False
        op = op.next
    return True


def _replace(second: arrays.Nest, first: arrays.Nest) -> None:
    layout = first.results[0].type
    if not isinstance(layout, BufferType) or isinstance(first, arrays.Nonzero):
        return second.replace_with(first.results)
    sources = dict(zip(_long_axes(first), _long_axes(second)))
    for load in list(second.result.users):
        assert isinstance(load, buffers.Load)
        build = Indexer.before_op(load)
        place = [load.subscripts[sources[axis]] if axis in sources else build.index(0) for axis in range(layout.rank)]
        load.replace_with([build.load(first.result, place, load.part)])
    second.erase()
