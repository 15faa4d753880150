"""A program past a limit is refused quickly, and one under the limits compiles."""

import importlib.util
import sys
import threading

import numpy as np
import pytest
from differential import check

import burnish
from burnish.runtime.stacks import with_room
from burnish.specialize import limits


@pytest.fixture
def defined(tmp_path):
    def define(lines):
        (path := tmp_path / "generated.py").write_text("\n".join(lines) + "\n")
        spec = importlib.util.spec_from_file_location("generated", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.f

    return define


def refusal(function, *arguments):
    with pytest.raises(burnish.UnsupportedError) as caught:
        burnish.jit(function, strict=True)(*arguments)
    assert len(str(caught.value).splitlines()) <= 10
    return caught.value.reason


def agrees(function, *arguments):
    return burnish.jit(function, strict=True)(*arguments) == function(*arguments)


def nested(depth, functions):
    """Each function calls the next from inside this many branches."""
    lines = [f"def g{functions}(a): return a[0]"]
    for number in range(functions):
        lines.append(f"def {f'g{number}' if number else 'f'}(a):")
        lines += [f"{' ' * level} if a[{level % 3}] > {number * depth + level}:" for level in range(depth)]
        lines += [f"{' ' * depth} a[0] += g{number + 1}(a)", " return a[1]"]
    return lines


def test_too_many_lines(defined):
    function = defined(["def f(x):", *["    x += 1"] * (limits.MAX_LINES + 1), "    return x"])
    assert "more than 20,000 lines" in refusal(function, 1.0)


def test_helpers_that_call_each_other_twice(defined):
    helpers = [f"def g{level + 1}(x): return g{level}(g{level}(x))" for level in range(40)]
    function = defined(["def g0(x): return x", *helpers, "def f(x): return g40(x)"])
    assert "over 10,000 inlined calls" in refusal(function, 1.0)


def test_loops_that_are_written_out(defined):
    loops = [f"{' ' * level} for item{level} in MIXED:" for level in range(8)]
    function = defined(["MIXED = (1, 2.0) * 8", "def f(x):", *loops, f"{' ' * 8} x += item0 * item7", " return x"])
    assert "over 400,000 operations" in refusal(function, 1.0)


def test_one_line_of_too_many_operations(defined, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 1000)
    assert "over 1,000 operations" in refusal(defined(["def f(x):", f"    return [{'x,' * 2002}]"]), 1.0)


@pytest.mark.parametrize("doubled", ["(t, t)", "t + t"])
def test_tuples_that_double(defined, doubled):
    function = defined(["def f(x):", "    t = (x, x)", *[f"    t = {doubled}"] * 40, "    return t"])
    assert "over 65,536 items" in refusal(function, 1.0)


def test_nesting_up_to_the_limit(defined):
    before, function = sys.getrecursionlimit(), defined(nested(19, 6))
    assert burnish.jit(function, strict=True)(np.full(3, 1e3)) == function(np.full(3, 1e3))
    assert sys.getrecursionlimit() == before


def test_nesting_past_the_limit(defined):
    assert "nest more than 120 deep" in refusal(defined(nested(50, 3)), np.zeros(3))


def test_many_loops_in_a_row_do_not_nest(defined):
    assert agrees(defined(["def f(x, n):", *["    while x < n: x += 1"] * 300, "    return x"]), 0.5, 3.0)


@pytest.mark.parametrize("header", ["for x in items:", "while (x := items[passes]) >= 0:"])
def test_many_ways_out_of_a_loop_are_not_types(defined, header):
    leaving = ("return total + {}", "total -= {}; break", "return {} / 2", "total += {}; continue")
    exits = [f"        if x == {n}: {leaving[n % 4].format(n)}" for n in range(48)]
    start = ["def f(items):", "    total = passes = 0", f"    {header}", "        passes += 1"]
    function = defined([*start, *exits, "        total += 100", "    return -total"])
    compiled = burnish.jit(function, strict=True)
    for taken in range(50):
        items = np.array([70, 3, taken, 80, -1])
        assert repr(compiled(items)) == repr(function(items))


def test_a_call_resumes_among_many_ways_out(defined):
    exits = [f"        if x == {n}: out[1] = {n}; n = n * n + {n}; break" for n in range(20)]
    start = ["def f(out, n):", "    for x in range(out[0], 30):", "        out[2] += 1"]
    function = defined([*start, *exits, "    return n % 1009"])
    cases = [(np.array([first, 0, 0]), 2**40) for first in (0, 13, 19, 25)]
    assert {fallback.target for fallback in check(function, *cases, strict=False).fallbacks} == {"tape"}


def table(size):
    functions = [f"def g{n}(x): return x * {n} + 1" for n in range(size)]
    return [
        *functions,
        f"NAMES = {tuple(f'n{n}' for n in range(size))}",
        f"STEPS = [{', '.join(f'g{n}' for n in range(size))}]",
    ]


@pytest.mark.parametrize(
    "body",
    [
        ["return [NAMES[x] for x in codes]"],
        ["return sum(STEPS[x](x) for x in codes)"],
        ["return sorted(NAMES[x] for x in codes)"],
        ["text = ''", "for x in codes: text += NAMES[x]", "return text"],
        ["seen = {}", "for x in codes: seen[NAMES[x]] = seen.get(NAMES[x], 0) + 1", "return seen"],
        ["made = {}", "made[NAMES[codes[3]]] = 1", "return made"],
        [
            "made = []",
            *(f"{'elif' if n else 'if'} codes[3] == {n}: made += [1] * {n}" for n in range(20)),
            "return made",
        ],
        ["for x in codes:", *(f"    if x == {n + 5}: return 'k{n}', x" for n in range(15)), "return 'none', 0"],
    ],
)
def test_a_table_may_have_more_entries_than_a_value_has_types(defined, body):
    function = defined([*table(20), "def f(codes):", *(f"    {line}" for line in body)])
    check(function, (np.arange(50) * 7 % 20,), (np.array([1, 0, 4, 19, 19]),), (np.array([0, 1, 2, 3]),))


def test_too_many_known_objects(defined):
    function = defined([*table(65), "def f(x): return STEPS[x](x)"])
    assert "more than 64 known objects" in refusal(function, 1)


def test_room_is_found_from_a_small_or_a_deep_stack():
    def dive(depth, action):
        return dive(depth - 1, action) if depth else action()

    def needs_room():
        return with_room(lambda: dive(600, lambda: 7))

    found = [dive(600, needs_room)]
    usual = threading.stack_size(64 << 10)
    try:
        (thread := threading.Thread(target=lambda: found.append(needs_room()))).start()
        thread.join()
        assert threading.stack_size() == 64 << 10
    finally:
        threading.stack_size(usual)
    assert found == [7, 7]
    with pytest.raises(ZeroDivisionError):
        dive(600, lambda: with_room(lambda: 1 / 0))


def test_catching_an_interrupt_under_another_name_is_refused():
    stop = KeyboardInterrupt

    def function(x):
        try:
            return 1 / x
        except (ValueError, stop):
            return 0

    assert "KeyboardInterrupt" in refusal(function, 0)
