"""Branches, loops, calls and checks."""

import traceback

import numpy as np
import pytest
from native.building import FLOAT, INT, MISS, Kernel

from burnish import UnsupportedError
from burnish.backends.native import machine
from burnish.dialects import cf, checks, core, floats, flow, ints
from burnish.ir import Block, Location, f64, i64

PLACE = Location("user.py", 7, 5, 9, "inner", Location("caller.py", 20, 1, 4, "outer"))


@pytest.mark.parametrize("step", [1, 3, 2**62])
def test_for_stops_at_its_bound_or_when_told(step):
    build = Kernel(0, 0, 0)
    start, stop, limit = build.inputs
    loop = build.insert(flow.For(start, stop, [build.int(0)], step, False, types=[i64]))
    with build.inside(loop, [i64, i64]) as (index, count):
        build(flow.Continue, build(ints.Compare, "ne", index, limit), [build(ints.Add, count, build.int(1))])
    function = build.returns(INT, loop.results).compile()
    for bounds in [(0, 0), (5, 2), (-4, 7), (0, 9), (2**63 - 5, 2**63 - 1), (-(2**63), 1 - 2**63)]:
        assert function(*bounds, 99) == len(range(*bounds, step))
    assert function(0, 2**63 - 1, step) == 2


def test_while_and_if():
    build = Kernel(0)
    loop = build.insert(flow.While([build.inputs[0], build.int(0)], types=[i64, i64]))
    with build.inside(loop, [i64, i64]) as (n, steps):
        odd = build(ints.Compare, "ne", build(ints.Mod, n, build.int(2)), build.int(0))
        choice = build.insert(flow.If(odd, types=[i64]))
        with build.inside(choice):
            build(flow.Yield, [build(ints.Add, build(ints.Mul, n, build.int(3)), build.int(1))])
        with build.inside(choice, region=1):
            build(flow.Yield, [build(ints.FloorDiv, n, build.int(2))])
        go_on = build(ints.Compare, "ne", choice.result, build.int(1))
        build(flow.Continue, go_on, [choice.result, build(ints.Add, steps, build.int(1))])
    assert build.returns(INT, loop.results[1:]).compile()(27) == 111


def test_blocks_in_any_order_with_two_edges_to_one():
    build = Kernel(0)
    end, head, unreachable = (build.function.body.append(Block([i64])) for _ in range(3))
    build(cf.BranchOp, head, build.inputs)
    build.block = head
    lower = build(ints.Sub, head.arguments[0], build.int(3))
    build(cf.SwitchOp, lower, (0, 1, 2), head, [lower], [(end, [build.int(10 * n)]) for n in range(3)])
    build.block = unreachable
    build(cf.CondBranchOp, build.truth(True), end, unreachable.arguments, head, unreachable.arguments)
    build.block = end
    function = build.returns(INT, [build(ints.Add, end.arguments[0], lower)]).compile()
    assert [function(n) for n in (9, 10, 11)] == [0, 11, 22]


def test_pure_call_with_several_results():
    callee = Kernel(0.0, 0, name="odd name")
    callee.returns(values=[callee.inputs[1], callee(floats.Neg, callee.inputs[0])])
    build = Kernel(0.0, 0)
    build.module.add(callee.function)
    results = build(core.PureCall, "odd name", build.inputs, types=[i64, f64])
    assert build.returns(("tuple", "tuple", INT, FLOAT), results).compile()(1.5, 4) == (4, -1.5)


def test_recursion_passes_errors_up_and_has_a_limit():
    build = Kernel(0)
    n = build.inputs[0]
    build(checks.Check, build(ints.Compare, "ne", n, build.int(-5)), [], "KeyError", "")
    choice = build.insert(flow.If(build(ints.Compare, "eq", n, build.int(0)), types=[i64]))
    with build.inside(choice):
        build(flow.Yield, [n])
    with build.inside(choice, region=1):
        below = build(core.Call, "main", [build(ints.Sub, n, build.int(1))], types=[i64])
        build(flow.Yield, [build(ints.Add, below, n)])
    function = build.returns(INT, choice.results).compile()
    assert function(100) == 5050
    with pytest.raises(KeyError):
        function(-1)
    with pytest.raises(RecursionError):
        function(-6)


def test_index_wraps_or_raises_at_its_place():
    build = Kernel(0, 0)
    function = build.returns(INT, [build(checks.WrapIndex, *build.inputs, 2, location=PLACE)]).compile()
    assert [function(index, 3) for index in range(-3, 3)] == [0, 1, 2, 0, 1, 2]
    for index in (3, -4, -(2**63)):
        with pytest.raises(IndexError, match=f"^index {index} is out of bounds for axis 2 with size 3$") as caught:
            function(index, 3)
    frames = traceback.extract_tb(caught.value.__traceback__)[1:]
    assert [(f.filename, f.lineno, f.name) for f in frames] == [("caller.py", 20, "outer"), ("user.py", 7, "inner")]


def test_check_raises_a_host_class_after_earlier_stores():
    class Custom(Exception):
        pass

    array = np.zeros(2)
    build = Kernel(array, 0.0)
    (data, _, length, _), x = build.inputs
    build.signature.objects["custom"] = Custom
    build.store(data, build.int(0), x)
    build(checks.Check, build(floats.Compare, "gt", x, build.constant(0.0, f64)), [length, x], "custom", "{} and {}")
    build.store(data, build.int(1), x)
    with pytest.raises(Custom, match=r"^2 and -1\.5$"):
        build.returns().compile()(array, -1.5)
    assert array.tolist() == [-1.5, 0.0]


def test_failed_guard_passes_the_call_on():
    build = Kernel(True)
    build(checks.Guard, build.inputs[0])
    function = build.returns().compile()
    assert (function(True), function(False)) == (None, MISS)


@pytest.mark.parametrize(
    ("kind", "fitting", "result", "overflowing"),
    [(checks.CheckedAdd, 2**62 - 1, 2**63 - 1, 2**62), (checks.CheckedSub, 1, 2**62 - 1, -(2**62)),
     (checks.CheckedMul, -2, -(2**63), 2)],
)  # fmt: skip
def test_strict_overflow(kind, fitting, result, overflowing):
    build = Kernel(0, 0)
    function = build.returns(INT, [build(kind, *build.inputs, location=PLACE)]).compile()
    assert function(2**62, fitting) == result
    with pytest.raises(UnsupportedError, match="64 bits") as caught:
        function(2**62, overflowing)
    assert caught.value.location == PLACE


def test_overflow_restores_inputs_and_runs_in_cpython():
    array, told = np.zeros(2), []
    build = Kernel(array, 0)
    (data, *_), n = build.inputs
    build.store(data, build.int(0), build.constant(1.0, f64))
    build.signature.written_before_overflow = [0]
    build.returns(INT, [build(checks.CheckedMul, n, n)])
    function = build.compile(
        function=lambda array, n: (array.tolist(), n * n), on_overflow=lambda *why: told.append(why)
    )
    assert function(array, 2**40) == ([0.0, 0.0], 2**80)
    assert len(told) == 1
    assert (function(array, 3), array[0]) == (9, 1.0)


def test_unresolved_symbols_are_an_error(capfd):
    code = machine.compile_quickly("declare void @nowhere()\ndefine void @f() {\ncall void @nowhere()\nret void\n}")
    with pytest.raises(RuntimeError):
        machine.load(code, {}, ["f"])
    assert "nowhere" in capfd.readouterr().err
