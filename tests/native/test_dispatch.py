"""`jit` and `explain`, over a stand-in for the compiler that gives back the last argument."""

import functools
import inspect
import pickle
import subprocess
import sys
import threading
import types
import warnings
import weakref

import numpy as np
import pytest
from native.building import INT, Kernel

import burnish
from burnish.dialects import checks
from burnish.ir import Location
from burnish.runtime import dispatcher

PLACE = Location("user.py", 3, 1)


def original(x, y=0):
    """Says that it ran in CPython."""
    return "cpython"


@burnish.jit
def decorated(x): ...


@pytest.fixture
def compilations(monkeypatch):
    """The arguments of each compilation. It refuses a str, squares an int, and gets a bool wrong."""
    seen = []

    def compile_call(function, arguments, keywords, context, earlier, keep_stages=False, strict=False):
        seen.append(arguments)
        positional, last = len(arguments) - len(keywords), arguments[-1] if arguments else None
        inspect.signature(function).bind(*arguments[:positional], **dict(zip(keywords, arguments[positional:])))
        if isinstance(last, str):
            raise burnish.UnsupportedError("no strings", PLACE)
        if last is None:
            raise TypeError("a bug in the compiler")
        build = Kernel()
        build.signature.positional, build.signature.keywords = positional, keywords
        value = build.take(burnish.boundary.Argument(len(arguments) - 1), 0.0 if type(last) is bool else last)
        if type(last) is int:
            build.returns(INT, [build(checks.CheckedMul, value, value, location=PLACE)])
        else:
            build.returns(("input", 0))
        stages = {"lowered": build.module} if keep_stages else {}
        return types.SimpleNamespace(
            context=context, module=build.module, signature=build.signature, lifetimes=[], stages=stages, seconds={}
        )

    monkeypatch.setitem(sys.modules, "burnish.pipeline", types.SimpleNamespace(compile_call=compile_call))
    return seen


def test_each_kind_of_call_compiles_once(compilations):
    function = burnish.jit(original)
    for _ in range(2):
        assert (function(3), function(1.5), function(1, y=4)) == (9, 1.5, 16)
    assert len(compilations) == 3


def test_it_passes_for_the_function():
    function = burnish.jit(burnish.jit(original), strict=True)
    assert (function.py_func, function.__name__, function.__doc__) == (original, "original", original.__doc__)
    assert function.options.strict
    assert inspect.signature(function) == inspect.signature(original)
    assert pickle.loads(pickle.dumps(decorated)) is decorated


def test_methods(compilations):
    class Holder:
        method = burnish.jit(original)

    assert Holder().method(3) == Holder.method(None, 3) == 9
    assert burnish.explain(Holder().method, 3).stages == ["lowered"]


def test_a_refusal_warns_once_and_is_remembered(compilations):
    function = burnish.jit(original)
    with pytest.warns(burnish.FallbackWarning, match="user.py:3:1: error: no strings") as caught:
        assert [function("a"), function("b"), function(1, "c"), function(2)] == ["cpython"] * 3 + [4]
    assert [warning.filename for warning in caught] == [__file__]
    assert len(compilations) == 3
    (fallback,) = burnish.explain(original, "a").trace.fallbacks
    assert fallback[:4] == ("native", "cpython", "no strings", PLACE)


def test_overflow_falls_back_unless_strict(compilations):
    function, strict = burnish.jit(original), burnish.jit(strict=True)(original)
    with pytest.warns(burnish.FallbackWarning, match="64 bits") as caught:
        assert [function(2**40), function(2**41), function(2)] == ["cpython", "cpython", 4]
    assert len(caught) == 1
    assert [fallback.location for fallback in burnish.explain(function, 1).trace.fallbacks] == [PLACE]
    for argument in (2**40, "a"):
        with pytest.raises(burnish.UnsupportedError):
            strict(argument)
    with pytest.raises(burnish.UnsupportedError):
        burnish.explain(strict, "a")


def test_wrong_calls_and_compiler_bugs_differ(compilations):
    function = burnish.jit(original, strict=True)
    with pytest.raises(TypeError, match=r"original\(\) missing 1 required"):
        function()
    with pytest.raises(TypeError, match="a bug in the compiler"):
        function(None)
    with pytest.raises(RuntimeError, match="does not accept"):
        function(True)


def test_too_many_variants(compilations, monkeypatch):
    monkeypatch.setattr(dispatcher, "MAX_VARIANTS", 1)
    function = burnish.jit(original)
    with pytest.warns(burnish.FallbackWarning, match="kinds of call"):
        assert [function(2), function(1.5), function(3)] == [4, "cpython", 9]


def test_errstate_and_the_off_switch_compile_nothing(compilations, monkeypatch):
    with np.errstate(all="raise"), warnings.catch_warnings(action="error"):
        assert burnish.jit(original, strict=True)(2) == "cpython"
    monkeypatch.setenv("BURNISH_DISABLE", "1")
    assert burnish.jit(original)(2) == "cpython"
    assert not compilations


@pytest.mark.parametrize("options", [{"backend": "gpu"}, {"disable": ["fues"]}, {"disable": "mem2reg"}])
def test_bad_options(options):
    with pytest.raises(ValueError):
        burnish.jit(**options)


def test_report(compilations):
    report = burnish.explain(original, 1, y=2)
    assert "check.mul" in report.ir("lowered")
    assert "mul" in report.assembly
    assert (report.trace.backend, report.trace.fallbacks) == ("native", [])
    with pytest.raises(ValueError):
        report.ir("absent")


def test_prange_is_range_in_plain_python():
    assert burnish.prange is not range
    assert burnish.prange(1, 9, 2) == range(1, 9, 2)


def test_importing_loads_no_compiler():
    code = "import burnish, sys; assert not {'llvmlite', 'burnish.ir', 'burnish.pipeline'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_entry_outlives_its_replacement(compilations):
    function = burnish.jit(original)
    function(2)
    entry = weakref.ref(functools.partial.func.__get__(function))
    function(1.5)  # The old entry is on the stack while the new one takes its place.
    assert functools.partial.func.__get__(function) is not entry() is not None


def test_a_rejected_call_is_not_tried_for_ever_while_other_threads_run(compilations):
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        with pytest.raises(RuntimeError, match="does not accept"):
            burnish.jit(original, strict=True)(True)
    finally:
        done.set()
