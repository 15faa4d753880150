"""`jit(backend="wasm")` against CPython."""

import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from differential import check

import burnish
from benchmarks.programs import PROGRAMS
from burnish.bench.check import Answer, difference
from burnish.bench.program import Size

pytest.importorskip("wasmtime")

X = np.linspace(1, 2, 37)
WEIGHTS = np.ones(3)


def jit(function, strict=True):
    return burnish.jit(function, backend="wasm", strict=strict)


@pytest.mark.parametrize("name", PROGRAMS)
def test_benchmark_programs(name):
    program = PROGRAMS[name]
    expected, given = program.arguments(Size.SMALL), program.arguments(Size.SMALL)
    try:
        result = jit(program.kernel)(*given)
    except burnish.UnsupportedError as error:
        assert "at run time" in error.reason
        pytest.skip("it calls NumPy")
    assert not difference(Answer(program.kernel(*expected), expected), Answer(result, given))


def shifts(a, b):
    for i in range(len(a)):
        a[i] = b[i] + 1
    a += b
    return a, b[::-2], a[1:], a is b


def overlapping(first, second):
    return lambda: (lambda base: (base[first], base[second]))(X.copy())


def test_arguments_may_overlap_and_results_may_be_their_views():
    pairs = [(np.s_[1:], np.s_[:-1]), (np.s_[:36:2], np.s_[1::2]), (np.s_[::-1], np.s_[:]), (np.s_[:0], np.s_[5:5])]
    check(shifts, *(overlapping(*pair) for pair in pairs), lambda: (X.copy(),) * 2, backend="wasm")


def test_results_share_as_in_numpy():
    def views(a):
        new = np.outer(a, a).T * 2
        return new[1:, ::-1], new, new, (a * 3)[2:], np.zeros((0, 3)), np.array([1, 2]) + len(a)

    result = check(views, (X,), backend="wasm")(X)
    assert result[1] is result[2] and result[1].flags.owndata


def test_an_array_that_is_only_read_is_never_written_back():
    def add(target, source):
        target += source

    compiled, source = jit(add), X.copy()
    compiled(X.copy(), source)
    assert compiled._variants[0]._written == [0]


def test_an_error_names_the_line_and_earlier_stores_stay():
    def fill(a, picks):
        for i in picks:
            a[i] = 1

    with pytest.raises(IndexError, match="index -9 is out of bounds for axis 0 with size 4") as raised:
        jit(fill)(a := np.zeros(4), np.array([0, -1, -9, 2]))
    assert traceback.extract_tb(raised.tb)[-1].line == "a[i] = 1"
    assert a.tolist() == [1, 0, 0, 1]


def test_globals_are_live(monkeypatch):
    compiled = jit(lambda: WEIGHTS.sum())
    assert compiled() == 3
    monkeypatch.setitem(globals(), "WEIGHTS", np.ones(5))
    WEIGHTS[0] = 7
    assert compiled() == 11


def test_an_overflow_finishes_in_cpython_with_nothing_stored_twice():
    def grow(a, n):
        a += 1
        for _ in range(70):
            n *= 3
        return n

    with pytest.warns(Warning, match="64 bits"):
        assert jit(grow, strict=False)(a := np.zeros(3), 2) == 2 * 3**70
    assert a.tolist() == [1, 1, 1]


@pytest.mark.parametrize("count", [2**29, 2**32 + 1, 2**40])
def test_more_than_the_memory_holds_is_an_error(count):
    compiled = jit(lambda n: np.zeros(n)[::2])
    with pytest.raises(MemoryError, match=f"Unable to allocate {8 * count} bytes"):
        compiled(count)
    assert compiled(4).tolist() == [0, 0]


def test_addresses_past_two_gibibytes():
    def ends(n, items):
        a, b = np.empty(n), np.empty(n)
        b[-1], a[-1] = 2, 3
        return b[n - 1 :].copy(), a[len(items) - 2], [b[-1]] * n.bit_length()

    check(ends, (2**27 + 2**26, [0]), backend="wasm")


def test_containers_come_in_change_and_outlive_collections():
    def churn(rows, counts, seen):
        for i in range(30_000):
            scratch = [float(i)] * 20
            rows[i % len(rows)].append(scratch[3]) if i % 1000 == 0 else None
            counts[i % 7] = counts.get(i % 7, 0) + 1
            seen.add(i % 5)
        return rows[0], [np.full(2, len(row)) for row in rows]

    compiled = check(churn, ([[0.5] for _ in range(30)], {9: 1}, {70}), backend="wasm")
    assert compiled._variants[0]._idle[0].bytes.size < 2**22


def test_calls_leak_nothing_even_when_they_fail():
    def running(a, at):
        return np.cumsum(np.cumsum(a))[at]

    compiled, a = jit(running), np.ones(10_000)
    for _ in range(50):
        assert compiled(a, 1) == 3
        with pytest.raises(IndexError):
            compiled(a, 10_000)
    assert all(each.bytes.size < 2**20 for variant in compiled._variants for each in variant._idle)


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def test_recursion_has_a_limit():
    compiled = jit(depth)
    with pytest.raises(RecursionError):
        compiled(10**6)
    assert compiled(5000) == 5000


def test_threads_may_call_at_once():
    compiled = jit(lambda a, k: np.cumsum(a) * k)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: compiled(np.ones(20_000), k)[-1], range(40)))
    assert results == [20_000 * k for k in range(40)]


def test_a_call_into_numpy_is_refused():
    with pytest.raises(burnish.UnsupportedError, match=r"test_calls.py:\d+.*needs NumPy at run time"):
        jit(lambda a: np.linalg.eigvalsh(a))(np.eye(3))


def test_a_parallel_loop_is_a_decline():
    def fill(a):
        for i in burnish.prange(len(a)):
            a[i] = i

    trace = burnish.explain(fill, X, backend="wasm").trace
    assert [(each.backend, each.code) for each in trace.declines if each.opt == "parallelize"] == [
        ("wasm", "no-threads")
    ]
    assert "threads" not in trace.lowering and not trace.fallbacks


@pytest.mark.parametrize(("function", "is_simd"), [(lambda a: a * 2, True), (np.cumsum, False)])
def test_simd_is_reported_only_when_it_is_there(function, is_simd):
    report = burnish.explain(lambda a: function(a), X, backend="wasm")
    assert ("simd" in report.trace.lowering) == ("v128" in report.assembly) == is_simd
    assert not {"treeify", "remat", "localify"} & burnish.explain(lambda a: function(a), X).trace.lowering


def test_only_long_chains_are_interleaved():
    def stores(function):
        return burnish.explain(function, X, backend="wasm").assembly.count("v128.store")

    assert stores(lambda a: np.exp(a)) > 2 * stores(lambda a: a * 2 + 1) == 4


def test_without_wasmtime_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "wasmtime", None)
    with pytest.raises(burnish.UnsupportedError, match="pip install wasmtime"):
        jit(lambda a: a + 1)(X)
