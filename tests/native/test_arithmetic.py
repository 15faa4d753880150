"""Each op that only computes must agree with its own folding, on scalars and on vectors."""

import itertools
import math
import random

import numpy as np
import pytest
from native.building import FLOAT, INT, Kernel

from burnish.backends.native import host_target
from burnish.backends.native.writer import find_row
from burnish.dialects import casts, core, floats, ints, mem, vectors
from burnish.ir import FloatType, VectorType, f32, f64, i1, i8, i32, i64, i128
from burnish.ir.core import OPS

INT_BINARY = [kind for kind in OPS.values() if issubclass(kind, ints.IntBinary) and kind.name.startswith("int.")]
BY_CONSTANT = [kind for kind in INT_BINARY if issubclass(kind, ints.Shift | ints.FloorDiv | ints.Mod)]
FLOATS = [0.0, -0.0, 0.5, -1.5, 2.5, 3.0, -7.25, 1e30, 2.0**-130, math.inf, -math.inf, math.nan]


def edge_cases(kind):
    if isinstance(kind, FloatType):
        return [floats.rounded(number, kind) for number in FLOATS]
    top, generator = 1 << (kind.bits - 1), random.Random(0)
    numbers = [0, 1, -1, 2, 3, -3, 7, -8, kind.bits - 1, kind.bits, top, top - 1, top + 1, 2**64 - 59, 2**64]
    return sorted({kind.wrap(number) for number in [*numbers, *(generator.getrandbits(kind.bits) for _ in range(3))]})


def encode(numbers, kind):
    if isinstance(kind, FloatType):
        return np.array(numbers, f"f{kind.bits // 8}").view(np.uint8)
    return np.array([*b"".join(n.to_bytes(max(kind.bits // 8, 1), "little", signed=True) for n in numbers)], np.uint8)


def check(kind, arity, makers, lanes=1):
    """Run the op that each of `makers` builds on every combination of edge cases, and compare it with `fold`."""
    cases = list(itertools.product(edge_cases(kind), repeat=arity))
    cases += cases[:1] * (-len(cases) % lanes)
    columns = [encode(column, kind) for column in zip(*cases)]
    outputs = [np.zeros(16 * len(cases), np.uint8) for _ in makers]
    build, ops = Kernel(*columns, *outputs), []
    shape = VectorType(kind, lanes) if lanes > 1 else kind

    def body(index):
        values = [
            build.load(data, index, shape.with_scalar(i8) if kind is i1 else shape) for data, *_ in build.inputs[:arity]
        ]
        values = [build(casts.Truncate, value, type=shape) if kind is i1 else value for value in values]
        for make, (data, *_) in zip(makers, build.inputs[arity:]):
            result = make(build, *values)
            ops.append(result.op)
            if result.type.scalar is i1:
                result = build(casts.ZeroExtend, result, type=shape.with_scalar(i8))
            build.store(data, index, result)

    build.loop(build.int(0), build.int(len(cases)), [], body, step=lanes)
    build.returns().compile()(*columns, *outputs)
    for op, output in zip(ops, outputs):
        constants = [value.constant for value in op.operands[arity:]]
        result = op.result.type.scalar
        expected = encode([op.fold([*case, *constants]) for case in cases], result)
        actual = output[: len(expected)]
        if isinstance(result, FloatType):
            expected, actual = (list(map(repr, each.view(f"f{result.bits // 8}"))) for each in (expected, actual))
        assert list(actual) == list(expected), (op.name, op.attrs, constants)


def plain(kind, *attributes):
    return lambda build, *values: build(kind, *attributes, *values)


def by_constant(kind, number):
    return lambda build, value: build(kind, value, build.constant(number, value.type))


def cast(kind, target):
    return lambda build, value: build(kind, value, type=value.type.with_scalar(target))


SHAPES = [(i1, 1), (i1, 4), (i8, 1), (i8, 3), (i32, 1), (i64, 1), (i64, 4), (i128, 1)]


@pytest.mark.parametrize(("kind", "lanes"), SHAPES, ids=str)
def test_integers(kind, lanes):
    compares = [plain(op, name) for op in (ints.Compare, ints.UnsignedCompare) for name in ints.PREDICATES]
    check(kind, 2, [*map(plain, INT_BINARY), *compares], lanes)
    check(kind, 1, [plain(ints.Popcount), plain(ints.BitLength)], lanes)


@pytest.mark.parametrize(("kind", "lanes"), SHAPES, ids=str)
def test_integers_by_constants(kind, lanes):
    numbers = {kind.wrap(number) for number in (0, 1, 4, 7, -1, -5, kind.bits, 1 << (kind.bits - 1))}
    check(kind, 1, [by_constant(op, number) for op in BY_CONSTANT for number in numbers], lanes)


@pytest.mark.parametrize(("kind", "lanes"), [(f32, 1), (f64, 1), (f32, 8), (f64, 16)], ids=str)
def test_floats(kind, lanes):
    unary, binary = (
        [plain(op) for op in OPS.values() if issubclass(op, family)]
        for family in (floats.FloatUnary, floats.FloatBinary)
    )
    check(kind, 1, [*unary, cast(casts.FloatResize, f32 if kind is f64 else f64)], lanes)
    check(kind, 2, [*binary, *(plain(floats.Compare, name) for name in ints.PREDICATES)], lanes)


@pytest.mark.parametrize("lanes", [1, 4])
def test_casts_of_integers(lanes):
    widening = [cast(op, i64) for op in (casts.SignExtend, casts.ZeroExtend)]
    floating = [cast(op, target) for op in (casts.IntToFloat, casts.UnsignedToFloat) for target in (f32, f64)]
    check(i32, 1, [*widening, *floating, cast(casts.Truncate, i8)], lanes)
    check(i64, 1, floating, lanes)


def test_a_cast_out_of_range_gives_one_integer():
    build = Kernel(0.0)
    number = build(casts.FloatToInt, build.constant(math.nan, f64), type=i64)
    usual = build(casts.FloatToInt, build.inputs[0], type=i64)
    function = build.returns(INT, [build(ints.Add, build(ints.Xor, number, number), usual)]).compile()
    assert function(-2.75) == -2


def test_multiply_and_add_are_fused_only_on_request():
    build = Kernel(0.0, 0.0)
    a, c = build.inputs
    results = [build(floats.Add, build(floats.Mul, a, a), c), build(floats.FusedMulAdd, a, a, c)]
    function = build.returns(("tuple", "tuple", FLOAT, FLOAT), results).compile()
    assert function(1 + 2**-30, -1 - 2**-29) == (0.0, 2**-60)


def test_lanes():
    source, target = np.arange(8.0), np.zeros(3)
    build = Kernel(source, target, 0.0)
    (data, *_), (out, *_), x = build.inputs
    wide = VectorType(f64, 8)
    loaded, splat = build.load(data, build.int(0), wide), build(vectors.Splat, x, type=wide)
    build.store(out, build.int(0), build(vectors.Shuffle, loaded, splat, (7, 8, 2)))
    packed = build(vectors.Pack, [x, build(vectors.Extract, loaded, 5)])
    chosen = build(core.Select, build(floats.Compare, "gt", packed, build.constant(6, packed.type)), packed, packed)
    above = build(vectors.AnyLane, build(floats.Compare, "gt", loaded, splat))
    results = [above, build(vectors.Extract, chosen, 1)]
    function = build.returns(("tuple", "tuple", ("python", "bool"), FLOAT), results).compile()
    assert function(source, target, 6.5) == (True, 5.0)
    assert function(source, target, 7.0) == (False, 5.0)
    assert target.tolist() == [7.0, 7.0, 2.0]


def test_tables_and_stack():
    build = Kernel(0)
    index, first, second = build.inputs[0], build(mem.Stack, 16), build(mem.Stack, 16)
    build.store(first, index, build.load(build(mem.Table, f64, (1.5, -2)), index))
    build.store(second, index, build.constant(9.0, f64))
    function = build.returns(FLOAT, [build.load(first, index)]).compile()
    assert (function(0), function(1)) == (1.5, -2.0)


@pytest.mark.parametrize("vector", [False, True])
def test_simd_is_recorded_when_the_machine_code_has_it(vector):
    build = Kernel(np.zeros(8))
    data, _, length, _ = build.inputs[0]
    kind = VectorType(f64, host_target().vector_bytes // 8) if vector else f64
    build.loop(
        build.int(0), length, [], lambda i: build.store(data, i, build(floats.Sqrt, build.load(data, i, kind))), 8
    )
    assembly = build.returns().variant().assembly()
    assert ("sqrtpd" in assembly or ".2d" in assembly) == vector
    assert build.context.trace.lowering == ({"simd"} if vector else set())


def test_every_legal_op_has_a_row():
    dialects = ("int", "index", "float", "cast", "check", "guard", "mem", "thread", "vector", "host", "cf", "call")
    without = [name for name, op in OPS.items() if name.split(".")[0] in dialects and not find_row(op)]
    assert without == ["float.elementary", "host.compute", "host.update"]  # Earlier steps replace these.
