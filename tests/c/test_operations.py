"""Each op that only computes must agree with its own folding in C too, with no undefined behaviour on the way."""

import pytest
from c import compilers
from native import building
from native import test_arithmetic as shared

from burnish.backends import c
from burnish.backends.c import emitter  # noqa: F401
from burnish.backends.c.writer import ROWS
from burnish.dialects import casts, floats
from burnish.ir import f32, f64, i1, i8, i16, i32, i64, i128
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
