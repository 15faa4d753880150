"""`jit(backend="c")` behaves in Python as the native backend does."""

import os
import traceback
from functools import partial

import differential
import numpy as np
import pytest
from c import compilers

import burnish

check = partial(differential.check, backend="c")


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    compilers.use(monkeypatch)


def test_results_keep_their_identity_and_their_memory():
    def views(a):
        b = a.T * 2
        return b[1:], b, a, a[::-1, 0], b

    a = np.arange(12.0).reshape(3, 4)
    part, whole, same, column, again = check(views, (a,), (a[::-1, ::2],), (a[:0],))(a)
    assert (same is a, again is whole, part.base is whole, whole.flags.owndata) == (True,) * 4
    assert np.shares_memory(column, a)
    whole.resize(100, refcheck=False)
    assert whole[:2].tolist() == [0, 2]


def test_a_load_that_is_in_range_only_under_its_condition():
    def best_with(best, weight, value):
        out = np.empty_like(best)
        for room in range(len(best)):
            out[room] = max(best[room], best[room - weight] + value) if room >= weight else best[room]
        return out

    check(best_with, (np.arange(100) % 7, 30, 4))


def test_containers_cross_both_ways():
    def tally(items, counts):
        for item in items:
            counts[item] = counts.get(item, 0) + 1
        items.clear()
        return [np.full(2, n) for n in range(20_000)][-2:], sorted(counts)

    check(tally, ([3, 1, 3] * 30, {1: 5}))


def test_errors_and_overflow():
    def grow(a, n):
        for i in range(n):
            a[i] += 1
        return 3**n

    compiled = check(grow, (np.zeros(50), 30), (np.zeros(5), 30))
    with pytest.raises(IndexError, match="index 5 is out of bounds") as raised:
        compiled(np.zeros(5), 30)
    assert traceback.extract_tb(raised.tb)[-1].line == "a[i] += 1"
    assert [each.target for each in check(grow, (np.zeros(50), 50), strict=False).fallbacks] == ["cpython"]


def test_the_trace_is_its_own():
    def total(a):
        return np.sqrt(a).sum()

    a = np.ones(10**6)
    report = burnish.explain(total, a, backend="c")
    assert (report.trace.backend, report.trace.lowering) == ("c", {"simd", "threads"})
    assert not burnish.explain(burnish.jit(total, backend="c", disable=["simd", "threads"]), a).trace.lowering


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_threads_and_a_forked_child():
    a = np.arange(10**6)
    compiled = check(lambda a: (a * a).sum(), (a,))
    if not (child := os.fork()):
        os._exit(int(compiled(a) != (a * a).sum()))
    assert os.waitpid(child, 0)[1] == 0


def test_what_an_export_refuses_is_refused():
    with pytest.raises(burnish.UnsupportedError, match="needs NumPy at run time"):
        burnish.jit(lambda a: np.fft.fft(a), backend="c", strict=True)(np.ones(4))


def test_no_compiler(monkeypatch, tmp_path):
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.warns(burnish.FallbackWarning, match="needs a C compiler, but none of cc, gcc and clang is on PATH"):
        assert burnish.jit(lambda x: x + 1, backend="c")(1) == 2
    monkeypatch.setenv("CC", "zcc")
    with pytest.raises(burnish.UnsupportedError, match="`zcc`, which CC names, was not found"):
        burnish.jit(lambda x: x + 1, backend="c", strict=True)(1)
