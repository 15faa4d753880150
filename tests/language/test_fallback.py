"""What cannot be compiled runs in CPython, with one short warning that is also the strict error."""

import functools
import warnings

import numpy as np
import pytest

import burnish


class Tagged(np.ndarray):
    pass


def series():
    return pytest.importorskip("pandas").Series([1.0, 2.0])


def frame():
    return pytest.importorskip("pandas").DataFrame({"a": [1.0, 2.0]})


ODD = {
    "subclass": lambda: np.ones(2).view(Tagged),
    "masked": lambda: np.ma.array([1.0, 2.0], mask=[0, 1]),
    "series": series,
    "frame": frame,
    "float16": lambda: np.ones(2, np.float16),
    "float16 scalar": lambda: np.float16(1),
    "long double": lambda: np.ones(2, np.longdouble),
    "swapped": lambda: np.ones(2, ">f8"),
    "objects": lambda: np.array([1, 2.0], object),
    "durations": lambda: np.ones(2, "m8[s]"),
    "float subclass": lambda: type("Metres", (float,), {})(2),
}


def double(x):
    return x * 2


def fall_back(function, *arguments):
    """The result and the message, after checking what every fallback promises."""
    with pytest.raises(burnish.UnsupportedError) as caught:
        burnish.njit(function)(*arguments)
    compiled = burnish.jit(function)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        result = [compiled(*arguments) for _ in range(3)][-1]
    assert [(each.category, str(each.message)) for each in seen] == [(burnish.FallbackWarning, str(caught.value))]
    assert seen[0].filename == __file__ and len(compiled.fallbacks) == 1
    lines = str(caught.value).splitlines()
    assert len(lines) <= 10 and lines[-1].startswith("help: ") and max(map(len, lines[1:])) < 200
    return result, str(caught.value)


@pytest.mark.parametrize("kind", ODD)
def test_odd_argument(kind):
    value = ODD[kind]()
    result, message = fall_back(double, value)
    assert repr(result) == repr(double(value)) and "def double(x)" in message


@pytest.mark.parametrize("kind", ODD)
def test_odd_global(kind):
    value = ODD[kind]()
    result, message = fall_back(lambda: value * 2, *())
    assert repr(result) == repr(double(value)) and "value * 2" in message


def test_an_odd_argument_spoils_no_other_call():
    compiled = burnish.jit(double)
    with pytest.warns(burnish.FallbackWarning):
        assert type(compiled(ODD["subclass"]())) is Tagged
    assert type(compiled(np.ones(2))) is np.ndarray and len(compiled.signatures) == 1
    assert type(compiled(ODD["subclass"]())) is Tagged


@pytest.mark.parametrize("function", [eval("lambda x: x + 1"), functools.partial(max, 2), np.exp2])
def test_no_source(function):
    assert fall_back(function, 1)[0] == 2


def test_helper_with_no_source():
    helper = eval("lambda x: x + 1")
    result, message = fall_back(lambda x: helper(x) * 2, 1)
    assert result == 4 and "no source" in message and "test_fallback.py" in message


@pytest.mark.parametrize("depth", [1, 3, 30])
def test_call_chain(load, depth):
    callers = "".join(f"def f{at + 1}(x):\n    return f{at}(x)\n" for at in range(depth))
    module = load(f"import json\ndef f0(x):\n    return len(dir(x))\n{callers}")
    _, message = fall_back(getattr(module, f"f{depth}"), 1)
    assert (
        "written.py:3:16" in message and "`f0` is called from" in message and f"written.py:{3 + 2 * depth}:" in message
    )


def test_a_long_line_is_cut_around_the_cause(load):
    _, message = fall_back(load(f"def f(x): return ({'x, ' * 500}dir(x), {'x, ' * 500})[0]\n").f, 1)
    line, carets = message.splitlines()[1:3]
    assert line[carets.index("^") :].startswith("dir(x)") and carets.count("^") == 6


def test_nothing_runs_before_a_refusal():
    def f(a):
        a[0] += 1
        return len(dir(a))

    fall_back(f, a := np.zeros(1))
    assert a[0] == 3


def test_a_reason_stays_on_one_line():
    assert len(str(burnish.UnsupportedError("a\n" * 30, None, "b\nc")).splitlines()) == 2


def test_a_loop_over_new_strings_is_left_to_cpython():
    def counts(a):
        found = {}
        for v in a:
            found[f"{v:.0f}"] = v
        return found

    with pytest.warns(burnish.FallbackWarning, match="quicker in CPython"):
        assert burnish.jit(counts)(np.arange(40.0)) == counts(np.arange(40.0))
