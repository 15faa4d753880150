"""Traces as values: equality, JSON, and the fallbacks that calls take as they run."""

import copy
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import burnish
from burnish.ir import Location
from burnish.trace import KEYWORDS, BackendOptimizationTrace, Decline, Fallback, Fired, quotes

GOLDEN = (Path(__file__).parent / "files" / "trace-1.json").read_text(encoding="utf-8")
STEP = Location("heat.py", 12, 9, 18, "step")
X = np.linspace(1, 2, 100)


def two_back(x):
    for i in range(2, len(x)):
        x[i] += x[i - 2] * np.sum(x[:2] * 2)


def square(n):
    return n * n


def test_version_1_still_opens():
    """The file is never regenerated. A new version of the format gets a file of its own beside it."""
    reason, advice = "`x[i + 1]` reads {a} later item", "read from a copy of `x`"
    assert BackendOptimizationTrace.from_json(GOLDEN) == BackendOptimizationTrace(
        "native",
        {"fuse", "vectorize"},
        {"simd"},
        [
            Fired("fuse", "into-map", Location("hélp.py", 3, 12, 17, "helper", STEP)),
            Fired("vectorize", "lanes", STEP),
            Fired("simd", "vector-loop", STEP),
        ],
        [Decline("native", "parallelize", reason, STEP, "dependence", advice)],
        [Fallback("native", "cpython", "a Python int needs more than 64 bits", None)],
    )


def test_what_is_written_is_the_documented_format():
    assert BackendOptimizationTrace.from_json(GOLDEN).to_json() == GOLDEN


def test_what_a_later_release_may_add_is_passed_over():
    later = GOLDEN.replace('"opt"', '"cost": 3, "opt"').replace('"fuse"', '"not-invented-yet"')
    assert BackendOptimizationTrace.from_json(later).optimizer == {"not-invented-yet", "vectorize"}


def test_a_newer_version_is_refused():
    with pytest.raises(ValueError, match="version 2 of the format, and this burnish reads up to 1"):
        BackendOptimizationTrace.from_json(GOLDEN.replace('"version": 1', '"version": 2'))


def fields(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from fields(value[key])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([None, True, -1, 1.5, "text", [], [[]], {}, [{}]]))
def test_any_damaged_field_is_read_or_refused_by_name(data, damage):
    document = json.loads(GOLDEN)
    owner, key = data.draw(st.sampled_from(list(fields(document))))
    owner[key] = damage
    try:
        trace = BackendOptimizationTrace.from_json(json.dumps(document))
    except ValueError as error:
        assert re.match("cannot read the trace: .*(`|version)", str(error))
    else:
        assert BackendOptimizationTrace.from_json(trace.to_json()) == trace


def test_traces_compare_by_value():
    trace = burnish.explain(two_back, X).trace
    assert trace.declines
    assert trace == burnish.explain(two_back, X + 1).trace
    assert trace == BackendOptimizationTrace.from_json(trace.to_json()) == pickle.loads(pickle.dumps(trace))
    assert trace != BackendOptimizationTrace.from_json(trace.to_json().replace("2 iterations", "3 iterations"))
    assert trace != burnish.explain(burnish.jit(two_back, disable=["fuse"]), X).trace
    assert set(trace.declines) == set(copy.deepcopy(trace.declines))


def test_a_reason_is_not_formatted_until_it_is_read(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(quotes, "parsed", None)
        burnish.jit(two_back, strict=True)(X.copy())
        trace = burnish.explain(two_back, X).trace
    assert any("`x[i - 2]` reads" in decline.reason for decline in trace.declines)


def test_a_report_outlives_an_edit_of_its_file(project):
    source, namespace = "def f(x):\n    for i in range(2, len(x)):\n        x[i] += x[i - 2]\n", {}
    exec(compile(source, project("user.py", source), "exec"), namespace)
    report = burnish.explain(namespace["f"], X)
    project("user.py", "# All of it\n# has\n# gone since it was compiled.\n")
    assert report.trace.declines[0].reason == "`x[i - 2]` reads what was written 2 iterations earlier, line 3"
    assert "for i in range(2, len(x)):" in str(report)


def test_an_overflow_at_run_time_is_recorded():
    compiled = burnish.jit(square)
    compiled(2**31 + 1)
    assert not burnish.explain(compiled, 1).trace.fallbacks
    with pytest.warns(burnish.FallbackWarning):
        assert compiled(2**40) == 2**80
    (fallback,) = burnish.explain(compiled, 1).trace.fallbacks
    assert (fallback.source, fallback.location.line) == ("native", square.__code__.co_firstlineno + 1)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_call_under_errstate_is_recorded(is_compiled):
    compiled = burnish.jit(square)
    for _ in range(is_compiled):
        compiled(X)
    with np.errstate(all="raise"):
        compiled(X)
        compiled(X)
    assert ["np.errstate" in each.reason for each in burnish.explain(compiled, X).trace.fallbacks] == [True]


def test_an_unknown_keyword_gets_the_nearest():
    with pytest.raises(ValueError, match="the nearest is 'parallelize'"):
        burnish.jit(disable=["Parallel"])
    with pytest.raises(ValueError, match="cannot be disabled"):
        burnish.jit(disable="mem2reg")


def test_the_manual_lists_every_keyword_as_the_registry_does():
    manual = (Path(__file__).parents[2] / "docs" / "explain.md").read_text(encoding="utf-8")
    for name, keyword in KEYWORDS.items():
        assert f"| `{name}` | {keyword.stage} | {keyword.description}{' Always on.' * keyword.required} |" in manual
