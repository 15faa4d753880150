"""Sharing a program out among functions and modules, and the two ways into LLVM."""

import ctypes
import threading
from functools import cache

import numpy as np
import pytest
from differential import check
from native.building import source_of

import burnish
from burnish.backends.native import machine, outlining, pieces
from burnish.backends.native.emitter import MAIN
from burnish.backends.native.wrapped import Wrapped


@pytest.fixture(params=["chosen", "wrapped"])
def toolchain(request, monkeypatch):
    if request.param == "wrapped":
        monkeypatch.setattr(machine, "toolchain", cache(Wrapped))
    return machine.toolchain()


@pytest.fixture
def small_pieces(monkeypatch):
    for name, value in {"HASTY_FROM": 0, "LARGE": 30, "LONGEST": 20, "SHORTEST": 0, "WIDEST_GAP": 5}.items():
        monkeypatch.setattr(outlining, name, value)
    monkeypatch.setattr(pieces, "MOST_COST", 100)


def test_modules_call_each_other(toolchain):
    texts = [
        "declare i64 @g(i64)\ndefine i64 @f(i64 %x) {\n%y = call i64 @g(i64 %x)\nret i64 %y\n}",
        "define i64 @g(i64 %x) {\n%y = mul i64 %x, 3\nret i64 %y\n}",
    ]
    jobs = [machine.job(texts[0], 0, {}), machine.job(texts[1], 2, {"g": pieces.THOROUGH.passes})]
    library = machine.load(machine.compile_jobs(jobs, 2), {}, ["f"])
    assert ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(library["f"])(14) == 42


def test_both_ways_see_one_processor():
    direct, wrapped = machine.toolchain().host, Wrapped().host
    assert direct[:2] == wrapped[:2]
    assert sorted(direct.features.split(",")) == sorted(wrapped.features.split(","))


@pytest.mark.parametrize(
    ("text", "message"),
    [("define", "expected"), ("define i64 @f() {\n%x = add i64 %y, 1\n%y = add i64 1, 1\nret i64 %x\n}", "dominate")],
)
def test_bad_text_raises_from_any_thread(toolchain, text, message):
    good, before = machine.job("", 0, {}), threading.active_count()
    with pytest.raises(RuntimeError, match=message):
        machine.compile_jobs([good, good._replace(text=text, verify=True), good], 2)
    assert threading.active_count() == before


def test_the_caller_compiles_alone_if_there_can_be_no_thread(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert all(machine.object_files(machine.compile_jobs([machine.job("", 0, {})] * 3, 3)))


def relax(a, order, steps):
    total, point = 0.0, np.array([1.0, 2.0, 3.0])
    for step in range(steps):
        b = a * 0.5 + total
        for i in order:
            b[i] += a[i - 1]
            total += b[i]
        if step % 2:
            for i in range(1, len(a)):
                a[i] = a[i - 1] * 0.25 + b[i]
        a = a - b[::-1]
    for i in order:
        point = point * 0.5 + a[i]
    return a, total, point


def test_runs_that_leave_their_function(small_pieces):
    a = np.linspace(0, 1, 50)
    assert len(source_of(relax, a, np.arange(50), 3).jobs(1)) > 2
    check(relax, (a, np.arange(50), 3), (a, np.arange(50), 0), (a, np.array([3, -7, 50, 1]), 3))


def test_a_huge_function_is_cut_up_where_it_has_no_loop(small_pieces, monkeypatch):
    def mix(a, x, n):
        for k in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
            x = x * a[k] + 1.5 if x < k else x / 3
            a[(k * n) % 10] += x
        return x

    monkeypatch.setattr(outlining, "HUGE", 30)
    assert len(source_of(mix, np.ones(10), 0.5, 3).pieces) > 3
    check(mix, (np.arange(10.0), 0.5, 3), (np.arange(7.0), 0.5, 3))


def test_an_overflow_in_a_run_resumes_from_a_point_outside(small_pieces):
    def grow(a, n):
        a[0] += 1
        product = 1
        for i in range(n):
            product = product * 1000 + i
        return product

    check(grow, (np.zeros(3), 4), (np.zeros(3), 40), strict=False)


def test_each_function_gets_the_effort_that_it_needs():
    def mixed(a, b, c):
        d = a[1:-1, 2:] * b[:-2, 1:-1] + c[2:, :-2]
        e = (d - d.mean()).ravel()
        for i in range(1, len(e)):
            if e[i] > e[i - 1]:
                e[i] = e[int(e[i - 1] * 3) % 7] * 0.5 + e[i // 2]
        return e

    efforts = {piece.symbol: piece.effort for piece in source_of(mixed, *np.ones((3, 40, 40))).pieces}
    assert efforts[MAIN] is pieces.HASTY
    assert {pieces.PLAIN, pieces.THOROUGH} <= set(efforts.values())
    assert [piece.effort for piece in source_of(lambda x: x * 2 + 1, 1.5).pieces] == [pieces.PLAIN]


def test_the_assembly_has_every_function(small_pieces):
    arguments = np.ones(50), np.arange(50), 3
    assembly = burnish.explain(relax, *arguments).assembly
    assert assembly.count(f"{MAIN}:") == 1
    assert f"{MAIN}.loops" in assembly


def steps_by_parity(x, rounds):
    value = 7
    for i in range(rounds):
        for j in range(len(x)):
            x[j] += 1
        value = value // 2 if value % 2 == 0 else 3 * value + 1
        for j in range(len(x)):
            x[j] *= i
    return value


@pytest.mark.parametrize("longest", [1, 2, 3, 5, 11])
def test_a_function_may_be_cut_between_any_two_ops(monkeypatch, longest):
    for name, value in {"LARGE": 0, "HUGE": 0, "LONGEST": longest, "SHORTEST": 0}.items():
        monkeypatch.setattr(outlining, name, value)
    check(steps_by_parity, (np.ones(3), 20))
