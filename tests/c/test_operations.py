"""Each op that only computes must agree with its own folding in C too, with no undefined behaviour on the way."""

from itertools import product

import numpy as np
import pytest
from c import compilers
from native import building
from native import test_arithmetic as shared

from burnish.backends import c
from burnish.backends.c import emitter  # noqa: F401
from burnish.backends.c.writer import ROWS
from burnish.dialects import casts, core, floats
from burnish.ir import VectorType, f32, f64, i1, i8, i16, i32, i64, i128
from burnish.ir.registry import OPS, load_standard_dialects

TRAPPING = "-O0 -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error"


@pytest.fixture(autouse=True)
def in_c(monkeypatch):
    compilers.use(monkeypatch, "gcc", TRAPPING)
    monkeypatch.setattr(building, "Variant", c.Variant)


@pytest.mark.parametrize(
    ("kind", "lanes"), [(i1, 1), (i1, 4), (i8, 1), (i8, 3), (i16, 1), (i32, 1), (i64, 1), (i64, 16), (i128, 1)], ids=str
)
def test_integers(kind, lanes):
    shared.test_integers(kind, lanes)
    shared.test_integers_by_constants(kind, lanes)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("kind", "lanes"), [(f32, 1), (f64, 2), (f32, 8), (f64, 16)], ids=str)
def test_floats(monkeypatch, compiler, kind, lanes):
    compilers.use(monkeypatch, compiler)
    shared.test_floats(kind, lanes)


@pytest.mark.parametrize(("kind", "lanes"), [(f32, 4), (f64, 8)], ids=str)
def test_choosing_the_lesser_keeps_nan_and_the_sign_of_zero(monkeypatch, kind, lanes):
    compilers.use(monkeypatch, "gcc", "-O1")
    a, b = (np.array(column, f"f{kind.bits // 8}") for column in zip(*product([0.0, -0.0, np.nan, 1.0], repeat=2)))
    outputs = [np.zeros_like(a) for _ in range(4)]
    build = building.Kernel(a, b, *outputs)

    def body(index):
        x, y = (build.load(data, index, VectorType(kind, lanes)) for data, *_ in build.inputs[:2])
        for (data, *_), (predicate, order) in zip(build.inputs[2:], product(("lt", "gt"), ((x, y), (y, x)))):
            build.store(data, index, build(core.Select, build(floats.Compare, predicate, x, y), *order))

    build.loop(build.int(0), build.int(len(a)), [], body, step=lanes)
    build.returns().compile()(a, b, *outputs)
    expected = [np.where(test, *order) for test, order in product((a < b, a > b), ((a, b), (b, a)))]
    assert np.array(outputs).tobytes() == np.array(expected).tobytes()


@pytest.mark.parametrize("lanes", [1, 16])
def test_casts(lanes):
    shared.test_casts_of_integers(lanes)
    to_floats = [shared.cast(op, to) for op in (casts.IntToFloat, casts.UnsignedToFloat) for to in (f32, f64)]
    shared.check(i8, 1, [*to_floats, shared.cast(casts.SignExtend, i64), shared.cast(casts.ZeroExtend, i64)], lanes)
    shared.check(i1, 1, [shared.cast(casts.UnsignedToFloat, f64), shared.cast(casts.ZeroExtend, i32)], lanes)


def test_lanes_tables_and_numbers_out_of_range():
    shared.test_lanes()
    shared.test_tables_and_stack()
    shared.test_a_cast_out_of_range_gives_one_integer()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_compiler_does_not_contract(monkeypatch, compiler):
    compilers.use(monkeypatch, compiler, "-std=gnu17 -O2")  # In that dialect GCC contracts unless it is told not to.
    shared.test_multiply_and_add_are_fused_only_on_request()


def test_every_legal_op_has_a_row():
    load_standard_dialects()
    dialects = ("int", "index", "float", "cast", "check", "guard", "mem", "thread", "vector", "cf", "call", "system")
    standard = {name: op for name, op in OPS.items() if op.__module__.startswith("burnish.dialects.")}
    without = {name for name, op in standard.items() if name.split(".")[0] in dialects and op not in ROWS}
    # Earlier steps replace these, and a target that does not resume gets no points.
    assert without == {floats.Elementary.name, "check.point", "mem.acquire", "mem.release", "mem.data"}
