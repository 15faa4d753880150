"""`burnish.testing`."""

import numpy as np
import pytest

import burnish
from burnish.testing import assert_fired, assert_no_fallbacks, assert_not_fired
from burnish.trace import BackendOptimizationTrace


def polynomial(x):
    return x * x + 1


def kernel(x):
    x[:] = polynomial(x)
    for i in range(1, len(x)):
        x[i] += x[i - 1]


def refused(x):
    return eval("x")


FIRST = kernel.__code__.co_firstlineno


@pytest.fixture(scope="module", params=["report", "stored trace"])
def subject(request):
    report = burnish.explain(kernel, np.ones(100))
    return report if request.param == "report" else BackendOptimizationTrace.from_json(report.trace.to_json())


@pytest.mark.parametrize(
    ("keyword", "where", "fired"),
    [
        ("vectorize", {}, True),
        ("vectorize", {"stage": "optimizer", "line": FIRST + 1}, True),
        ("vectorize", {"stage": "lowering"}, False),
        ("simd", {"stage": "lowering", "line": "x[:] ="}, True),
        ("simd", {"line": "for i in"}, False),
        ("fuse", {"line": "x * x + 1"}, True),
        ("fuse", {"line": FIRST + 2}, False),
        ("blas", {}, False),
    ],
)
def test_one_assertion_holds_and_the_other_fails(subject, keyword, where, fired):
    holds, fails = (assert_fired, assert_not_fired) if fired else (assert_not_fired, assert_fired)
    holds(subject, keyword, **where)
    with pytest.raises(AssertionError, match=f"^`{keyword}` "):
        fails(subject, keyword, **where)


def test_a_failure_says_why(subject):
    with pytest.raises(AssertionError) as caught:
        assert_fired(subject, "simd", line=FIRST + 2)
    assert f"it fired on line {FIRST + 1}\n" in str(caught.value)
    assert f"`x[i - 1]` reads what the previous iteration wrote, line {FIRST + 3}" in str(caught.value)


@pytest.mark.parametrize(
    ("keyword", "where", "message"),
    [
        ("vectorise", {}, "the nearest is 'vectorize'"),
        ("fuse", {"stage": "fused"}, "the stage is 'optimizer' or 'lowering'"),
        ("fuse", {"line": "for j in"}, "no line of `kernel`"),
    ],
)
def test_a_slip_in_the_assertion_is_not_a_pass(keyword, where, message):
    with pytest.raises(ValueError, match=message):
        assert_not_fired(burnish.explain(kernel, np.ones(9)), keyword, **where)


def test_fallbacks(subject):
    assert_no_fallbacks(subject)
    compiled = burnish.jit(refused)
    with pytest.raises(AssertionError, match="has not been compiled"):
        assert_no_fallbacks(compiled)
    with pytest.warns(burnish.FallbackWarning):
        compiled(1)
    for each in (compiled, burnish.explain(refused, 1)):
        with pytest.raises(AssertionError, match="falls back to cpython: a call to `eval`"):
            assert_no_fallbacks(each)
