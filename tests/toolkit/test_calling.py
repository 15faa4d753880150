"""Calling IR from Python on both backends, and adding functions to the library."""

import numpy as np
import pytest

import burnish
from burnish import ir, toolkit
from burnish.dialects import floats
from burnish.toolkit import compile_module

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("backend", ["tape", "native"])

MATRIX = 'buffer<i32, 1, (1, 0), "dense">'
CORNER = f"""
func @corner(%a: {MATRIX}, %x: i32) -> {MATRIX}, i32 {{
  %zero = const 0 : i64
  %one = const 1 : i64
  %n = buf.extent %a, 0
  %i = check.index %one, %n, 0
  %old = buf.load %a, %i, %zero, 0, 0, 1 : i32
  buf.store %a, %x, %i, %zero, 0, 0, 1
  return %a, %old
}}"""


@both
def test_arrays_are_shared_and_checked(backend):
    module = ir.parse_module(CORNER)
    corner, a = compile_module(module, backend), np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
    assert module.main.is_identical(ir.parse_function(CORNER))
    same, old = corner(a, 2**32 - 1)
    assert old == 3 and a[1, 0] == -1 and np.shares_memory(same, a) and np.array_equal(same, a)
    assert corner([[1, 2], [3, 4]], 9)[0].tolist() == [[1, 2], [9, 4]]
    with pytest.raises(IndexError, match="index 1 is out of bounds for axis 0 with size 1"):
        corner([[1, 2]], 0)
    frozen = a.copy(order="F")
    frozen.flags.writeable = False
    for array, number, message in [
        (a.copy(order="C"), 0, "strides"),
        (a.astype(np.float32), 0, "must be 2-dimensional int32"),
        (a[0], 0, "must be 2-dimensional"),
        (frozen, 0, "read-only"),
        ([[0.5], [1]], 0, "must hold int32"),
        ([[2**40], [1]], 0, "does not fit"),
        (a, 2**32, "argument 2 of @corner: does not fit i32"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            corner(array, number)


@both
def test_blocks_switches_allocations_and_calls_around_a_buffer(backend):
    text = """
    func @pick(%a: buffer<f64, 1, (0,), "strided">, %k: i64) -> f64 {
      alloc %at: ref<i64>
      %zero = const 0 : i64
      local.store %at, %zero
      cf.switch %k, (7, -1, 2), ^out, ^set(%zero), ^set(%k), ^set(%k)
    ^set(%j: i64):
      %next = call "bump", %j : i64
      local.store %at, %next
      cf.br ^out
    ^out:
      %i = local.load %at
      %item = buf.load %a, %i, 0, 0, 1 : f64
      %r = float.elementary "exp", %item
      return %r
    }
    func @bump(%j: i64) -> i64 {
      %one = const 1 : i64
      %r = int.add %j, %one
      return %r
    }"""
    pick, a = compile_module(ir.parse_module(text), backend), np.arange(8.0)[::-2]
    assert [pick(a, k) for k in (7, -1, 2, 3)] == pytest.approx(np.exp(a[[1, 0, 3, 0]]), rel=1e-15)


@both
def test_an_allocation_that_a_region_uses(backend):
    text = """
    func @triangle(%n: i64) -> i64 {
      alloc %total: ref<i64>
      %zero = const 0 : i64
      %yes = const 1 : i1
      local.store %total, %zero
      flow.for %zero, %n, 1, False {
      ^(%i: i64):
        %old = local.load %total
        %new = int.add %old, %i
        local.store %total, %new
        flow.continue %yes
      }
      %r = local.load %total
      return %r
    }"""
    assert compile_module(ir.parse_function(text), backend)(100) == 4950


@both
def test_a_cycle_with_two_ways_in(backend):
    text = """
    func @f(%c: i1, %n: i64) -> i64 {
      %one = const 1 : i64
      cf.cond_br %c, ^a(%one), ^b(%one)
    ^a(%x: i64):
      %twice = int.add %x, %x
      cf.br ^b(%twice)
    ^b(%y: i64):
      %more = int.add %y, %one
      %go = int.cmp "lt", %more, %n
      cf.cond_br %go, ^a(%more), ^out
    ^out:
      return %more
    }"""
    f = compile_module(ir.parse_function(text), backend)
    assert (f(True, 10), f(False, 10)) == (15, 11)


@both
def test_a_failed_guard(backend):
    f = compile_module(ir.parse_function("func @f(%c: i1) {\nguard %c\nreturn\n}"), backend)
    assert f(True) is None
    with pytest.raises(ValueError, match="fail a `guard`"):
        f(False)


def relax(a, steps):
    for _ in range(steps):
        a = a + 0.25 * (a[::-1] - a)
    return a.sum()


@pytest.mark.parametrize("stage", ["specialized", "fused", "loops", "optimized"])
def test_the_compilers_own_ir_runs_natively(stage):
    a = np.arange(50.0) ** 2
    assert compile_module(ir.parse_module(burnish.explain(relax, a, 3).ir(stage)))(a, 3) == relax(a, 3)


def test_what_cannot_be_compiled():
    with pytest.raises(ir.InvalidIR, match=r"py\.unbound: the backend does not know this op"):
        compile_module(ir.parse_function("func @f() {\n%x = py.unbound\npy.raise %x\nreturn\n}"))
    with pytest.raises(TypeError, match="no Python object stands for i128"):
        compile_module(ir.parse_function("func @f(%x: i128) {\nreturn\n}"))
    with pytest.raises(ValueError, match="choose from native, tape"):
        compile_module(ir.parse_function("func @f() {\nreturn\n}"), "llvm")


opaque = np.frompyfunc(lambda x: 1 / (1 + x * x), 1, 1)


def bell(a):
    return opaque(a * 2.0) + 1.0


def test_an_implementation_takes_arrays_and_fuses():
    a = np.linspace(-1, 1, 64)
    with pytest.raises(burnish.UnsupportedError):
        burnish.jit(bell, strict=True)(a)

    @toolkit.implements(opaque)
    def _(x):
        return 1 / (1 + x * x)

    assert np.array_equal(burnish.jit(bell, strict=True)(a), bell(a).astype(float))
    assert burnish.explain(bell, a).ir("fused").count("array.map") == 1


def root(x):
    return eval("x") ** 0.5


def call_root(x):
    return root(x)


def test_built_ir_converts_safe_arguments_and_refuses_others():
    toolkit.builds(root, [float], np.float64)(lambda build, x: build.value(floats.Sqrt(x)))
    compiled = burnish.jit(call_root, strict=True)
    assert [(type(compiled(x)), compiled(x)) for x in (4.0, np.int32(9))] == [(np.float64, 2.0), (np.float64, 3.0)]
    for wrong in (1j, np.ones(2)):
        with pytest.raises(burnish.UnsupportedError, match=r"`root` is compiled only for \(float64\)"):
            compiled(wrong)
