"""The tape runs IR of any shape, and catches what would crash machine code."""

import math
import subprocess
import sys
import weakref
from fractions import Fraction

import numpy as np
import pytest

import burnish
from burnish.backends import tape
from burnish.dialects import arrays, buffers, casts, checks, floats, flow, ints, mem, vectors  # noqa: F401
from burnish.ir import FloatType, InvalidIR, Op, Value, f32, f64, i64, operand, parse_module, region
from burnish.ir.evaluation import Evaluates, RunsRegions
from burnish.ir.interfaces import Folds, Pure
from burnish.passes import PassContext
from burnish.pipeline import compile_call
from burnish.target import Target

VECTOR = 'buffer<i64, 1, (0,), "dense">'


def run(text, *arguments, **options):
    return tape.run(parse_module(text), arguments, **options)


def evaluate(kind, *numbers, type=f64, result=None):
    return kind.create([Value(type) for _ in numbers], [result or type]).evaluator()(*numbers)


GCD = """
func @gcd(%a: i64, %b: i64) -> i64 {
  %zero = const 0 : i64
  cf.br ^test(%a, %b)
^step:
  %rest = int.mod %x, %y : i64
  cf.br ^test(%y, %rest)
^test(%x: i64, %y: i64):
  %done = int.cmp %y, %zero, "eq"
  cf.cond_br %done, ^end, ^step
^end:
  return %x
}
"""


def test_blocks_may_be_listed_in_any_order():
    assert run(GCD, 1071, 462) == [21]


@pytest.mark.parametrize("arguments", [(1,), (1, 2, 3), (1.5, 2), ("one", 2)])
def test_arguments_that_do_not_fit(arguments):
    with pytest.raises(TypeError):
        run(GCD, *arguments)


LOAD = f"""
func @item(%a: {VECTOR}, %i: i64) -> i64 {{
  %x = buf.load %a, %i, 0, 0, 1 : i64
  return %x
}}
"""


@pytest.mark.parametrize("index", [-1, 3])
def test_a_subscript_out_of_range_is_a_fault(index):
    assert run(LOAD, [4, 5, 6], 2) == [6]
    with pytest.raises(tape.Fault, match="load has the subscripts"):
        run(LOAD, np.arange(9)[3:6], index)


ADDRESS = """
func @word(%at: i64, %again: i1) -> i64 {
  %size = const 16 : i64
  %owner = mem.acquire %size, 0, True
  %data = mem.data %owner
  flow.if %again {
    %other = mem.acquire %size, 0, True
    flow.yield
  } {
    flow.yield
  }
  %address = mem.offset %data, %at, 1
  %x = mem.load %address, 0 : i64
  return %x
}
"""


@pytest.mark.parametrize(
    ("at", "again", "why"), [(9, 0, "bytes 9 to 17"), (-8, 0, "bytes -8 to 0"), (0, 1, "released")]
)
def test_a_wild_address_is_a_fault(at, again, why):
    assert run(ADDRESS, 8, 0) == [0]
    with pytest.raises(tape.Fault, match=why):
        run(ADDRESS, at, again)


UNDEFINED = """
func @masked(%mask: i1) -> i64 {
  %unknown = undefined : i64
  %zero = const 0 : i64
  %sum = int.add %unknown, %unknown
  %big = int.cmp %sum, %zero, "gt"
  %both = int.and %mask, %big
  check %both, "ValueError", "no"
  return %zero
}
"""


def test_an_undefined_value_may_be_computed_with_but_not_acted_on():
    with pytest.raises(tape.Raised, match="ValueError: no"):
        run(UNDEFINED, 0)
    with pytest.raises(tape.Fault, match="check depends on an undefined value"):
        run(UNDEFINED, 1)


def sine_of_either(singles, doubles, flags):
    result = np.zeros(len(flags))
    for i in range(len(flags)):
        result[i] = np.sin(singles[i] if flags[i] else doubles[i])
    return result


@pytest.mark.parametrize("vector_bytes", [0, 32])
def test_a_math_function_may_be_given_the_side_of_a_union_that_is_not_there(vector_bytes):
    arguments = np.ones(9, "f4"), np.ones(9), np.arange(9) > 4
    context = PassContext(target=Target(vector_bytes))
    program = compile_call(sine_of_either, arguments, (), context)
    entry = tape.Variant(program.module, program.signature, context, sine_of_either).entry(None)
    np.testing.assert_allclose(entry(*arguments), sine_of_either(*arguments), rtol=1e-6)


def fills_rows(a, first, k):
    item = first[0]
    for i in range(len(a)):
        for j in range(a.shape[1]):
            a[max(i - k, 0), j] = item
        if i >= k:
            item = 0


def test_threads_do_not_depend_on_the_side_of_a_union_that_is_not_there():
    got, want, first = np.ones((4, 3), "i4"), np.ones((4, 3), "i4"), np.full(1, 7, "i4")
    context = PassContext(target=Target(threads=True))
    program = compile_call(fills_rows, (got, first, 1), (), context)
    tape.Variant(program.module, program.signature, context, fills_rows).entry(None)(got, first, 1)
    fills_rows(want, first, 1)
    np.testing.assert_array_equal(got, want)


class Twice(Pure, Folds, Op, name="tape_test.twice"):
    value = operand(i64)

    def fold(self, constants):
        return None if constants[0] is None else 2 * constants[0]


class Thrice(RunsRegions, Op, name="tape_test.thrice"):
    value = operand(i64)
    body = region()

    def run(self, value):
        for _ in range(3):
            (value,) = yield 0, (value,)
        return (value,)


class Opaque(Op, name="tape_test.opaque"):
    result_count = 0


def test_a_dialect_from_outside_runs_through_interfaces():
    text = """
    func @eightfold(%x: i64) -> i64 {
      %y = tape_test.thrice %x : i64 {
      ^body(%each: i64):
        %double = tape_test.twice %each : i64
        flow.yield %double
      }
      return %y
    }
    """
    assert run(text, 5) == [40]
    with pytest.raises(InvalidIR, match="opaque: cannot run on the tape"):
        run("func @f() {\ntape_test.opaque\nreturn\n}")


class Tracked:
    pass


class Make(Evaluates, Op, name="tape_test.make"):
    def evaluator(self):
        return Tracked


def test_a_value_is_freed_after_its_last_use_on_every_path():
    text = """
    func @f(%use: i1) {
      %thing = tape_test.make : ptr
      %same = mem.same %thing, %thing
      flow.if %use {
        %again = mem.same %thing, %thing
        flow.yield
      } {
        flow.yield
      }
      return
    }
    """
    for use, expected in ((1, [True, True, True, False]), (0, [True, True, False])):
        things, alive = [], []

        def watch(op, values, things=things, alive=alive):
            things += [weakref.ref(value) for value in values if isinstance(value, Tracked)]
            alive += [things[0]() is not None for _ in things[:1]]

        run(text, use, watch=watch)
        assert alive == [*expected, False]


SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 3.0, 1e-45, 3e38, -1e300, 1e-310, math.inf, -math.inf, math.nan]
UFUNCS = {
    floats.Add: np.add, floats.Sub: np.subtract, floats.Mul: np.multiply, floats.Div: np.divide, floats.Abs: np.abs,
    floats.CopySign: np.copysign, floats.Neg: np.negative, floats.Sqrt: np.sqrt, floats.Floor: np.floor,
    floats.Ceil: np.ceil, floats.Trunc: np.trunc, floats.Rint: np.rint,
}  # fmt: skip


@pytest.mark.parametrize("bits", [32, 64])
def test_float_evaluators_agree_with_numpy(bits):
    with np.errstate(all="ignore"):
        numbers = np.array(SPECIAL).astype(f"f{bits // 8}")
        for kind, ufunc in UFUNCS.items():
            for pair in ((a, b)[: ufunc.nin] for a in numbers for b in numbers):
                got = evaluate(kind, *map(float, pair), type=FloatType(bits))
                assert repr(got) == repr(float(ufunc(*pair))), (kind, pair)


def test_nothing_is_rounded_twice():
    a = 1 + 2.0**-30
    assert evaluate(floats.FusedMulAdd, a, a, -1.0) == float(Fraction(a) ** 2 - 1) != a * a - 1
    half = 1 + 2.0**-12  # Its square lies midway between two float32s.
    assert evaluate(floats.FusedMulAdd, half, half, 2.0**-100, type=f32) == half * half + 2.0**-24
    for number in (2**60 + 2**36 + 1, -(2**60) - 2**36 - 1, 2**60 + 2**36):
        assert evaluate(casts.IntToFloat, number, type=i64, result=f32) == float(np.int64(number).astype("f4"))


def shifted(a, i):
    return a[i] + a


def test_an_error_names_the_line_and_a_result_owns_its_data():
    compiled = burnish.jit(shifted, strict=True, backend="tape")
    assert compiled(np.ones(3), 0).flags.owndata
    with pytest.raises(IndexError, match="index 3 is out of bounds") as caught:
        compiled(np.ones(3), 3)
    assert (caught.traceback[-1].name, caught.traceback[-1].lineno) == ("shifted", shifted.__code__.co_firstlineno)
    assert "float.add" in burnish.explain(compiled, np.ones(3), 0).assembly


def test_it_needs_no_llvm():
    code = "import burnish, sys, colorsys as c; burnish.jit(c.rgb_to_yiq, strict=True, backend='tape')(1.0, 0.5, 0.2);"
    subprocess.run([sys.executable, "-c", f"{code} assert 'llvmlite' not in sys.modules"], check=True)
