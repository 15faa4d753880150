"""Every op that only computes, on every type and on vectors of many lengths, against the tape."""

import math
import random
from itertools import product

import pytest
from wasm.running import Loaded

from burnish.backends import tape
from burnish.dialects import casts, checks, core, floats, ints, mem, vectors
from burnish.dialects.floats import rounded
from burnish.ir import (
    Builder,
    FloatType,
    FunctionDefinition,
    InvalidIR,
    Module,
    VectorType,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    i128,
)
from burnish.ir.evaluation import Raised
from burnish.ir.registry import OPS

INTS, FLOATS = [i1, i8, i16, i32, i64, i128], [f32, f64]
INT_OPS = [op for op in OPS.values() if issubclass(op, ints.IntBinary | ints.BitCount) and op.name.startswith("int.")]
FLOAT_OPS = [op for op in OPS.values() if issubclass(op, floats.FloatUnary | floats.FloatBinary)]
CASTS = [op for op in OPS.values() if issubclass(op, casts.Cast)]
REALS = [0.0, -0.0, 0.5, -1.5, 2.5, 1e30, -7.25, 3e9, math.inf, -math.inf, math.nan]


def sample(rng, kind):
    if isinstance(kind, FloatType):
        return rounded(rng.choice(REALS) if rng.random() < 0.5 else rng.uniform(-120, 120), kind)
    top = 2 ** (kind.bits - 1)
    edges = [0, 1, -1, 2, 3, -7, kind.bits - 1, kind.bits, 64, top, top - 1]
    return kind.wrap(rng.choice([rng.choice(edges), rng.choice([-1, 1]) * rng.getrandbits(rng.randint(1, kind.bits))]))


def outcome(run, *arguments):
    try:
        return repr(run(*arguments))
    except Raised as raised:
        return str(raised)


def agree(kinds, lanes, body, rounds=25, draw=sample):
    """`body` takes a builder and one value of each kind, which is a vector unless `lanes` is 0."""
    function = FunctionDefinition("f", [kind for kind in kinds for _ in range(lanes or 1)])
    build, given = Builder(function.entry), function.parameters
    if lanes:
        given = [build.value(vectors.Pack(given[at : at + lanes])) for at in range(0, len(given), lanes)]
    results = []
    for value in [build.value(op) for op in body(build, *given)]:
        count = value.type.lanes if isinstance(value.type, VectorType) else 0
        results += [build.value(vectors.Extract(value, lane)) for lane in range(count)] or [value]
    function.result_types = [value.type for value in results]
    build.insert(core.Return(results))
    module, rng = Module([function]), random.Random(0)
    loaded, machine = Loaded(module), tape.machine.Machine(module)
    for _ in range(rounds if not lanes else 5):
        arguments = [draw(rng, each.type) for each in function.parameters]
        assert outcome(loaded, *arguments) == outcome(machine.call, arguments, tape.Frame(None)), arguments


def shapes(kinds):
    return pytest.mark.parametrize(
        ("kind", "lanes"),
        [
            (kind, lanes)
            for kind in kinds
            for lanes in (0, 3, min(256 // kind.bits, 17))
            if lanes < 3 or kind is not i128
        ],
        ids=str,
    )


@shapes(INTS)
def test_integer_arithmetic(kind, lanes):
    def body(build, a, b):
        yield from (op(a, b) if issubclass(op, ints.IntBinary) else op(a) for op in INT_OPS)
        yield from (op(name, a, b) for op in (ints.Compare, ints.UnsignedCompare) for name in ints.PREDICATES)

    agree([kind, kind], lanes, body, rounds=300)


@shapes(INTS)
def test_shifts_and_divisions_by_what_all_lanes_share(kind, lanes):
    def body(build, a, b):
        shared = [
            build.constant(kind.wrap(number), a.type) for number in (0, 1, 4, 7, -3, 64, 100)[:: 2 if lanes else 1]
        ]
        if lanes:
            shared.append(build.value(vectors.Splat(build.value(vectors.Extract(b, 0)), type=a.type)))
        return [op(a, each) for op in INT_OPS if issubclass(op, ints.Shift | ints.Division) for each in shared]

    agree([kind, kind], min(lanes, 4), body)


@shapes(FLOATS)
def test_float_arithmetic(kind, lanes):
    def body(build, a, b):
        ops = [op for op in FLOAT_OPS if op is not floats.CopySign]
        yield from (op(a, b) if issubclass(op, floats.FloatBinary) else op(a) for op in ops)
        yield floats.CopySign(a, b)
        for name in ints.PREDICATES:
            yield from (core.Select(build.value(floats.Compare(name, a, b)), *arms) for arms in ((a, b), (b, a)))

    agree([kind, kind], lanes, body, rounds=100)


@shapes(INTS + FLOATS)
def test_casts(kind, lanes):
    def body(build, a):
        for cast, target in product(CASTS, INTS + FLOATS):
            if target is kind:
                continue
            op = cast(a, type=a.type.with_scalar(target))
            try:
                op.verify()
            except InvalidIR:
                op.erase()
                continue
            if isinstance(op, casts.FloatToInt):  # Only a number in range has a defined result.
                op.set_operand(0, build.value(floats.Abs(a)) if cast is casts.FloatToUnsigned else a)
            yield op

    def draw(rng, kind):
        number = rounded(rng.uniform(-127, 127), kind) if isinstance(kind, FloatType) else sample(rng, kind)
        return number & ~(1 << kind.bits - 3) if kind in (i32, i64) else number  # Its bits are then no NaN's.

    agree([kind], lanes, body, draw=draw)


@pytest.mark.parametrize("lanes", [2, 5, 16])
def test_masks_change_width_to_suit_their_users(lanes):
    def body(build, *values):
        masks = [build.value(ints.Compare("gt", each, build.constant(0, each.type))) for each in values]
        for mask, other, value in zip(masks, masks[1:] + masks, values[::-1]):
            both = build.value(ints.And(mask, other))
            yield core.Select(both, value, build.constant(1, value.type))
            yield vectors.AnyLane(both)
            yield vectors.Shuffle(mask, other, (lanes, 0, 1))
            yield casts.ZeroExtend(both, type=value.type)

    agree([i8, i64, i16, i32], lanes, body)


@shapes([i8, i16, f32, i64])
def test_shuffles_loads_and_stores(kind, lanes):
    rng = random.Random(lanes)

    def body(build, a, b):
        start = build.value(mem.Stack(256))
        before = build.value(mem.Offset(start, build.constant(-5000, i64), 1))
        for value, distance in ((a, 5000), (b, 5000 + kind.bits // 8)):
            build.insert(mem.Store(build.value(mem.Offset(before, build.constant(distance, i64), 1)), value, 0))
        yield mem.Load(start, 0, type=a.type)
        if lanes:
            yield vectors.Splat(build.value(mem.Load(start, 0, type=kind)), type=a.type)
            yield vectors.Pack([build.value(mem.Load(start, 0, type=kind)) for _ in range(lanes)])
        for count in (1, 2, 7, 20) if lanes else ():
            yield vectors.Shuffle(a, b, tuple(rng.randrange(2 * lanes) for _ in range(count)))

    agree([kind, kind], lanes, body)


@pytest.mark.parametrize("check", [checks.CheckedAdd, checks.CheckedSub, checks.CheckedMul, checks.WrapIndex])
@pytest.mark.parametrize("known", [None, 0, 1, -1, 3, -(2**63)])
def test_checks(check, known):
    def body(build, a, b):
        given = b if known is None else build.constant(known, i64)
        if check is checks.WrapIndex:
            return [check(given, build.value(ints.Max(a, build.constant(0, i64))), 0)]
        return [check(a, given)]

    agree([i64, i64], 0, body, rounds=600 if known is None else 60)


def test_wide_division():
    def draw(rng, kind):
        """Runs of ones and zeros, which make a guessed digit wrong."""
        digits = [
            rng.choice([0, 1, 2**31, 2**32 - 1, 2**32 - 2, rng.getrandbits(32)]) for _ in range(rng.choice([2, 4]))
        ]
        return kind.wrap(sum(digit << 32 * at for at, digit in enumerate(digits)))

    agree([i128, i128], 0, lambda build, a, b: [ints.UnsignedDiv(a, b)], rounds=3000, draw=draw)
