"""What comes from outside a function: arguments, globals, source text and decorators."""

import ast
import enum
import functools
import linecache
import warnings
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from differential import check, refused

import burnish
from burnish.runtime import dispatcher


@dataclass
class Body:
    position: np.ndarray
    speed: float
    notes: object = None

    @property
    def double(self):
        return 2 * self.speed

    @burnish.njit
    def move(self, dt):
        self.position += self.double * dt


class Mode(enum.Enum):
    FAST = 1
    SLOW = 2


def test_method_of_a_dataclass():
    body = Body(np.zeros(2), 1.0, {})
    body.move(0.5)
    body.speed = 3.0
    body.move(0.5)
    assert body.position.tolist() == [4.0, 4.0]
    assert burnish.njit(lambda body: (body, body.notes))(body) == (body, {})


def test_objects_from_outside_are_live():
    settings = SimpleNamespace(scale=2.0)
    step = 0

    @burnish.njit
    def f(mode):
        return settings.scale * step if mode is Mode.FAST else mode.value

    for step in range(5):
        settings.scale += 1
        assert f(Mode.FAST) == settings.scale * step
    assert len(f.signatures) == 2
    assert f(Mode.SLOW) == 2


@pytest.mark.parametrize("odd", [np.ma.array([1.0]), np.ones(1, np.float16), np.float16(1), [1, 2.0], {1}, object()])
def test_odd_argument_falls_back_with_one_warning(odd):
    f = burnish.jit(lambda x: (x, x.__class__)[1])
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assert f(odd) is f(odd) is type(odd)
    assert len(seen) == 1 and len(str(seen[0].message).splitlines()) <= 10


@pytest.mark.parametrize("function", [eval("lambda x: x + 1"), functools.partial(max, 2), np.exp2])
def test_no_source(function):
    with pytest.warns(burnish.FallbackWarning):
        assert burnish.jit(function)(1) == 2


def test_bug_in_the_compiler(monkeypatch):
    monkeypatch.setattr(dispatcher, "compile_variant", lambda *_: {}["bug"])
    with pytest.warns(burnish.FallbackWarning, match="internal error"):
        assert burnish.jit(lambda: 1)() == 1
    with pytest.raises(KeyError):
        burnish.njit(lambda: 1)()


def test_source_with_a_bom_crlf_tabs_and_accents(load):
    module = load("\ufeffdef f(é):\r\n\treturn é + vars(é)\r\ng, h = lambda x: x + 1, lambda x: x + 2\r\n")
    check(module.g, (1,))
    check(module.h, (1,))
    with pytest.raises(burnish.UnsupportedError) as caught:
        burnish.njit(module.f)(1)
    line, carets = str(caught.value).splitlines()[1:3]
    assert line[carets.index("^") :] == "vars(é)"


def test_edited_file(load):
    old = load("def f(): return 1\n").f
    load("def f(): return 200\n")
    refused(old, match="no longer matches")


def test_function_that_pytest_has_rewritten():
    def f(n):
        assert n > 0, "not positive"
        return n

    check(f, (1,), (0,))


def test_many_early_returns(load):
    f = load("def f(n):\n" + "".join(f"    if n == {i}: return {i * i}\n" for i in range(300))).f
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert burnish.jit(f)(250) == 62500


def test_njit_options_and_prange():
    @burnish.njit("f8(f8[:])", cache=True, parallel=True, nogil=True, fastmath={"nnan"})
    def f(a):
        total = 0.0
        for i in burnish.prange(len(a)):
            a[i] *= 2
        for i in burnish.prange(len(a)):
            total += a[i]
        return total

    assert f(np.arange(5.0)) == 20 and not f.options.fastmath
    with pytest.raises(TypeError, match="error_model"):
        burnish.njit(error_model="numpy")


def test_vectorize():
    @burnish.vectorize
    def ramp(x, low):
        return 0 if x < low else x - low

    @burnish.vectorize(["float32(float32)", "float64(float64)"], target="parallel")
    def square(x):
        return x * x

    check(ramp.py_func, (np.arange(3.0), np.arange(2.0)[:, None]), (3.0, 1))
    check(square.py_func, (np.arange(3, dtype=np.int8),), (np.arange(3),), (np.ones(1, complex),))
    check(lambda a: square(a) + 1, (np.arange(3.0),))


def test_numba_callee_and_prange():
    numba = pytest.importorskip("numba", exc_type=ImportError)
    helper = numba.njit(lambda x: x + 1)

    def f(a):
        for i in numba.prange(len(a)):
            a[i] = helper(a[i])

    compiled = burnish.njit(numba.njit(f))
    compiled(a := np.zeros(3))
    assert a.tolist() == [1, 1, 1]


def test_wrapper_of_another_decorator():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return 2 * function(*args, **kwargs)

        return wrapper

    assert burnish.njit(doubled(lambda x, y=1: x + y))(1, y=4) == 10


def test_notebook_cell(monkeypatch):
    text, name, namespace = "import math\ndef f(x):\n    return math.sqrt(x)\n", "<cell 1>", {}
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    check(namespace["f"], (4.0,))


def test_globals_callees_and_defaults_are_live(load):
    module = load("import numpy as np\nW, S = np.ones(2), [2]\ndef g(k=1): return k\ndef f(): return W.sum() * g()\n")
    f = burnish.njit(module.f)
    for change in ("W[0] = 5", "W = np.ones(3, int)", "g.__defaults__ = (4,)"):
        exec(change, vars(module))
        assert f() == module.f()
    module.g = lambda: 7
    assert f() == 21
    check(lambda: np.zeros(module.S))


def test_overflow_after_visible_stores():
    def f(a, x):
        for i in range(len(a)):
            a[i] += 1
            x *= x
        return x

    compiled, a = burnish.jit(f), np.zeros(4)
    with pytest.warns(burnish.FallbackWarning):
        assert compiled(a, 2**20) == 2**320
    assert a.tolist() == [1] * 4 and burnish.explain(compiled, a, 2).trace.fallbacks


def test_trace_shows_what_specialization_settled():
    report = burnish.explain(lambda x, flag: x * (2 * 3) if flag else x, 1.0, True)
    assert "fold" in report.trace.optimizer


def weigh(values, weights):
    return values * weights


def test_a_refused_argument_is_pointed_at():
    with pytest.raises(burnish.UnsupportedError, match=r"weights\):\n.*\| {19}\^{7}\n"):
        burnish.jit(weigh, strict=True)(np.ones(1), weights=np.ones(1, np.float16))


def test_assignment_to_a_global(load):
    source = """
count, last = 0, None
def bump(x):
    global count, last
    count += 1
    last = x, count
def f(a):
    for x in a:
        try:
            bump(1 / int(x))
        except ZeroDivisionError:
            bump(None)
    return count, a[count]
"""
    theirs, ours = load(source), load(source)
    compiled, a = burnish.njit(ours.f), np.array([2, 0, 4])
    for _ in range(3):
        for f in (theirs.f, compiled):
            with pytest.raises(IndexError):
                f(a)
        assert (ours.count, ours.last) == (theirs.count, theirs.last)
    theirs.count = ours.count = -3
    assert compiled(a) == theirs.f(a) == (0, 2)


def test_assignment_to_a_cell_that_outlives_the_call():
    total = 0

    @burnish.njit
    def add(x):
        nonlocal total
        total += x
        return total

    assert [add(1), add(2), add(0.5), total] == [1, 3, 3.5, 3.5]


def test_warn_names_the_line():
    def f(n):
        warnings.warn(f"{n} is odd", RuntimeWarning)  # noqa: B028

    with pytest.warns(RuntimeWarning, match="3 is odd") as seen:
        burnish.njit(f)(3)
    assert (seen[0].filename, seen[0].lineno) == (__file__, f.__code__.co_firstlineno + 1)


def test_an_object_that_is_returned_twice_is_one():
    def f(x):
        body = Body(np.zeros(2), x)
        return body, [body]

    body, (again,) = burnish.njit(f)(2.0)
    assert body is again and body.double == 4.0
