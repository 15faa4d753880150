"""Random control-flow graphs, irreducible ones included, as lowered IR that any backend can emit.

They are the programs on which the passes are tested, with each buffer turned into words of the stack. The main
function takes two integers. It gives its results, the buffers' items, and a hash of the values that it met on the way.
"""

import itertools
import random

from passes.programs import BUFFER, EXTENT, NUMBERS, Observe, random_module

from burnish import passes
from burnish.dialects import buffers, casts, checks, core, ints, mem
from burnish.ir import Builder, i1, i64, verify
from burnish.ir.evaluation import Raised


def random_cfg(seed):
    """Every third is irreducible."""
    modules = map(random_module, itertools.count(seed * 1000))
    module = next(each for each in modules if (len(each.main.blocks) > 1 if seed % 3 else is_irreducible(each.main)))
    for function in module:
        passes.mem2reg(function)
        _lower(function, function is module.main)
    verify(module)
    return module


def is_irreducible(function):
    """Whether some edge goes back to a block that does not dominate its source."""
    order = {block: at for at, block in enumerate(passes.reverse_postorder(function.body))}

    def reaches(goal, avoided):
        seen = [function.entry]
        for block in seen:
            seen += [each for each in dict.fromkeys(block.successors) if each is not avoided and each not in seen]
        return goal in seen

    return any(order[to] < order[block] and reaches(block, to) for block in order for to in block.successors)


def outcomes(run, seed):
    """What `run(a, b)` gives or raises for a few pairs of integers."""
    rng, found = random.Random(seed), []
    for _ in range(6):
        arguments = [rng.choice(NUMBERS) if rng.random() < 0.3 else rng.randrange(-2, 9) for _ in range(2)]
        try:
            found.append(list(run(*arguments)))
        except Raised as raised:
            found.append((raised.error, list(raised.details)))
    return found


def _lower(function, is_main):
    ops, build = function.walk(), Builder(function.entry, function.entry.first)

    def word(address, index):
        return build.value(mem.Offset(address, build.constant(index, i64) if type(index) is int else index, 8))

    def zeroed():
        address = build.value(mem.Stack(8 * (EXTENT + 1)))
        for index in range(EXTENT + 1):
            build.insert(mem.Store(word(address, index), build.constant(0, i64), 0))
        return address

    blocks = [*function.blocks, *(block for op in ops for region in op.regions for block in region.blocks)]
    for value in [*(each for block in blocks for each in block.arguments), *(r for op in ops for r in op.results)]:
        value.type = mem.ptr if value.type is BUFFER else value.type
    arrays = function.parameters[2:]
    if is_main:
        del function.parameters[2:]
        for at, parameter in enumerate(arrays):
            arrays[at] = zeroed()
            parameter.replace_uses(arrays[at])
    while function.allocations:
        function.allocations.pop().replace_uses(zeroed())
    for op in ops:
        build = Builder(op.parent, op)
        match op:
            case buffers.Alloc():
                op.replace_with([zeroed()])
            case buffers.View():
                op.replace_with([op.base])
            case buffers.Load():
                op.replace_with([build.value(mem.Load(word(op.operands[0], op.operands[-1]), 0, type=i64))])
            case buffers.Store():
                build.insert(mem.Store(word(op.operands[0], op.operands[-1]), op.operands[1], 0))
                op.erase()
            case core.LocalLoad():
                op.replace_with([build.value(mem.Load(op.operands[0], 0, type=i64))])
            case core.LocalStore():
                build.insert(mem.Store(*op.operands, 0))
                op.erase()
            case checks.WrapIndex():  # No array has a negative extent.
                op.set_operand(1, build.value(ints.Max(op.extent, build.constant(0, i64))))
            case Observe():
                place = word(arrays[0], EXTENT)
                total = build.value(mem.Load(place, 0, type=i64))
                for value in op.operands:
                    value = build.value(casts.ZeroExtend(value, type=i64)) if value.type is i1 else value
                    total = build.value(ints.Add(build.value(ints.Mul(total, build.constant(1000003, i64))), value))
                build.insert(mem.Store(place, total, 0))
                op.erase()
            case core.Return() if is_main:
                for place in [word(array, index) for array in arrays for index in range(EXTENT + 1)]:
                    op.insert_operand(len(op.operands), build.value(mem.Load(place, 0, type=i64)))
                function.result_types = [i64] * len(op.operands)
