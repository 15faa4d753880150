"""The calls that a program is tried on. Code is specialized on one, so they differ in sizes, values and overlap."""

import random
from math import prod
from typing import NamedTuple

import numpy as np

SMALL = [0, 1, 1, 2, 3, 4, 5]
MEDIUM = [6, 7, 8, 9, 12, 15, 16, 17, 19, 24, 33, 37]
LONG = MEDIUM[5:]  # Enough for a vector, even where a loop leaves a margin.
LARGE = [(40_000, 3), (3, 40_000), (9000, 5), (5, 9000), (700, 90), (90, 700), (260, 150), (130, 70), (70, 66)]
MAX_STATEMENTS, MAX_ITEMS = 10_000, 1_000_000  # What CPython gets through in about a hundredth of a second.
MAX_ON_TAPE = 700  # Statements, and items of arrays. The tape runs the first call after every pass.
MARGIN = 16  # Items on each side of an array, which show a store out of range.


class Call(NamedTuple):
    seed: int
    n: int
    m: int
    k: int
    overlap: bool  # Arrays of one dtype are cut from the same memory.
    misfit: bool  # Some extent or index is not what the program expects.


def calls_for(program):
    """The first is the example that the program is compiled for, and the later ones are often for the same code."""
    rng = random.Random(program.seed)
    wishes = [(rng.choice(LONG), rng.choice(others)) for others in (LONG, MEDIUM, [7, 8, 9], [7, 8], [2, 3])]
    wishes = [size[:: rng.choice([1, -1])] for size in wishes]
    wishes = [(rng.choice(SMALL), rng.choice(SMALL))] * (rng.random() < 0.07) + wishes + [(9, 8), (8, 3), (5, 4)]
    sizes = [next((size for size in wishes if sum(_work(program, *size)) <= MAX_ON_TAPE), (4, 3))]
    sizes += [(rng.choice(MEDIUM), rng.choice(MEDIUM)), (size := rng.choice(MEDIUM), size)]
    sizes += [(rng.choice(SMALL), rng.choice(SMALL + MEDIUM))[:: rng.choice([1, -1])]]
    sizes = [size if _affordable(program, *size) else (5, 4) for size in sizes]
    if rng.random() < 0.25:
        sizes += [size for size in rng.sample(LARGE, len(LARGE)) if _affordable(program, *size)][:1]
    overlap = rng.random() < 0.25
    return [
        Call(
            rng.getrandbits(32),
            n,
            m,
            rng.choice([0, 1, 1, 2, 2, 3, 5, -1, n]),
            overlap != (rng.random() < 0.1),
            misfit=rng.random() < 0.15,
        )
        for n, m in sizes
    ]


def _extents(dims, n, m):
    return [{"n": n, "m": m, "p": n * m}.get(dim) if dim.isalpha() else int(dim) for dim in dims]


def _count(dims, n, m):
    return prod(max(extent, 1) for extent in _extents(dims, n, m))


def _work(program, n, m):
    """Roughly how many statements run, and how many items of arrays they work on."""
    statements = sum(_count(loops, n, m) for loops, _ in program.work)
    return statements, sum(_count(loops + items, n, m) for loops, items in program.work if items)


def _affordable(program, n, m):
    statements, items = _work(program, n, m)
    given = sum(_count(each.dims, n, m) for each in program.parameters)
    return statements <= MAX_STATEMENTS and items + 8 * given <= MAX_ITEMS


def arguments(program, call):
    """Fresh arguments, and the blocks of memory that hold their arrays."""
    rng, numbers = random.Random(call.seed), np.random.default_rng(call.seed)
    shapes = [_extents(parameter.dims, call.n, call.m) for parameter in program.parameters]
    if call.misfit:
        shape = rng.choice(shapes)
        axis = rng.randrange(len(shape))
        shape[axis] = rng.choice([1, 1, 0, shape[axis] + 1, max(shape[axis] - 1, 0), shape[axis] // 2])
    room = 2 * max(prod(extent + 1 for extent in shape) for shape in shapes) + 2 * MARGIN
    blocks, arrays = {}, []
    for parameter, shape in zip(program.parameters, shapes):
        key = parameter.dtype if call.overlap and not parameter.indexes else parameter.name
        if key not in blocks:
            blocks[key] = _items(numbers, parameter, room, call)
        start = MARGIN + rng.choice([0, 0, 0, 1, -1, 3, 8])
        array = _laid_out(blocks[key][start:], shape, parameter.layout)
        arrays.append({"": array, "items": [array], "table": {1: array}}[parameter.holder])
    return (*arrays, call.n, call.m, call.k, rng.choice([0.0, 0.75, -1.3, 2.0])), list(blocks.values())


def _items(numbers, parameter, count, call):
    dtype = np.dtype(parameter.dtype)
    if parameter.indexes:
        extent = max(*_extents(parameter.indexes, call.n, call.m), 1)
        return numbers.integers(-extent, extent + call.misfit * 2, count).astype(dtype)
    if dtype.kind in "fc":
        parts = numbers.uniform(-1 if call.seed % 3 else 0.1, 4, count * (1 + (dtype.kind == "c")))
        if call.seed % 4 == 0:  # Ties, both zeros, and now and then what is not finite.
            parts = np.round(parts)
            parts[numbers.integers(len(parts), size=call.seed % 7)] = numbers.choice([np.nan, np.inf, -np.inf])
        return (parts.view(complex) if dtype.kind == "c" else parts).astype(dtype)
    return numbers.integers(-4 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 9, count).astype(dtype)


def _laid_out(memory, shape, layout):
    """In C or Fortran order, strided, reversed, or with padded rows."""
    if layout == "F":
        return _laid_out(memory, shape[::-1], "C").T
    if layout == "P":
        return _laid_out(memory, [*shape[:-1], shape[-1] + 1], "C")[..., :-1]
    dense = memory[:: 2 if layout == "S" else 1][: prod(shape)].reshape(shape)
    return dense[::-1] if layout == "R" else dense
