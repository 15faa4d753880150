"""After an edit the answer is CPython's, and without one the code comes from the cache."""

import math
import traceback

import numpy as np
import pytest
from differential import compare_outcomes, observe

import burnish
from burnish.specialize.registry import EXTENSIONS
from burnish.toolkit import builds, implements

# Each defines `f`, and may define its arguments. `@@` stands for the first of the pair, and then for the second.
EDITS = {
    "literal": ("def f(x): return x + @@", "1", "2"),
    "sign of zero": ("K = @@\ndef f(x): return np.copysign(x, K)", "0.0", "-0.0"),
    "type of a constant": ("K = @@\ndef f(x): return K", "1", "True"),
    "NumPy constant": ("K = np.@@(3)\ndef f(x): return K * 2", "float32", "float64"),
    "huge constant": ("K = 10**5000 + @@\ndef f(x): return K % 7 + x", "1", "2"),
    "tuple": ("K = (1, (2, @@))\ndef f(x): return K[1][1] * x", "3", "4"),
    "string": ("K = '@@'\ndef f(x): return x if K == 'a' else -x", "a", "b"),
    "dtype": ("K = np.dtype('@@')\ndef f(x): return np.zeros(2, K)", "i4", "f4"),
    "limits": ("K = np.finfo('@@')\ndef f(x): return K.eps", "f4", "f8"),
    "callee": ("def g(x): return x * @@\ndef f(x): return g(x)", "2", "3"),
    "callee's constant": ("K = @@\n@burnish.jit\ndef g(x): return x * K\ndef f(x): return g(x)", "2", "3"),
    "which callee": ("def a(x): return x\ndef b(x): return -x\ng = @@\ndef f(x): return g(x)", "a", "b"),
    "which ufunc": ("g = np.@@\ndef f(x): return g(x)", "floor", "ceil"),
    "which function": ("g = np.@@\ndef f(x): return g(np.array([x, 1]))", "argmin", "argmax"),
    "which module": ("import @@ as m\ndef f(x): return m.floor(x)", "math", "numpy"),
    "default": ("K = @@\ndef f(x, k=K): return x * k", "2", "3"),
    "keyword default": ("K = @@\ndef g(x, *, k=K): return x * k\ndef f(x): return g(x)", "2", "3"),
    "cell": ("def make(k):\n def f(x): return x * k\n return f\nf = make(@@)", "2", "3"),
    "hidden builtin": ("@@\ndef f(x): return abs(-x)", "pass", "abs = float"),
    "identity": ("def m(): return lambda: 0\na = m()\nb = @@\ndef f(x): return a is b", "a", "m()"),
    "function argument": ("def f(g): return g(2)\nARGUMENTS = [lambda x: x * @@]", "2", "3"),
    "partial": ("import functools\ng = functools.partial(max, @@)\ndef f(x): return g(x)", "5", "6"),
    "getter": ("import operator\ng = operator.itemgetter(@@)\ndef f(x): return g((x, 7))", "0", "1"),
    "method": ("class A:\n def g(self): return @@\ndef f(a): return a.g()\nARGUMENTS = [A()]", "1", "2"),
    "property": ("class A:\n @property\n def g(s): return @@\na = A()\ndef f(x): return a.g", "1", "2"),
    "class attribute": ("class A: k = @@\ndef f(x): return A.k * x", "2", "3"),
    "class method": ("class A:\n @classmethod\n def g(c): return @@\ndef f(x): return A.g()", "1", "2"),
    "base": ("class B: pass\nclass A(@@): pass\ndef f(a): return isinstance(a, B)\nARGUMENTS = [A()]", "B", "object"),
    "abstract base": (
        "import abc\nclass B(abc.ABC): pass\nclass A: pass\n@@\ndef f(a): return isinstance(a, B)\nARGUMENTS = [A()]",
        "pass", "B.register(A)",
    ),
    "exception's base": (
        "class E(@@): pass\ndef f(x):\n try:\n  if x: raise E()\n except KeyError: return 1\n except E: return 2",
        "KeyError", "Exception",
    ),
    "namedtuple's order": (
        "import collections\nP = collections.namedtuple('P', '@@')\ndef f(x): return P(1, 2).a", "a b", "b a",
    ),
    "namedtuple's default": (
        "import typing\nclass P(typing.NamedTuple):\n a: int = @@\ndef f(x): return P().a", "1", "2",
    ),
    "items' class": (
        "import collections\ndef f(ps): return sum(p.a for p in ps)\nP = collections.namedtuple('P', '@@')\n"
        "ARGUMENTS = [[P(1, 2)] * 99]", "a b", "b a",
    ),
    "field's factory": (
        "import dataclasses as d\n@d.dataclass\nclass P:\n a: int = d.field(default_factory=lambda: @@)\n"
        "def f(x): return P().a", "1", "2",
    ),
    "enum": ("import enum\nclass C(enum.IntEnum):\n A = @@\ndef f(x): return [C.A + x, len(C)]", "1", "2"),
    "standard object": ("import sys\ndef f(x): return sys.@@", "float_info.max", "float_info.min"),
    "vectorized": ("@burnish.vectorize\ndef g(x): return x * @@\ndef f(x): return g(np.ones(2))", "2", "3"),
    "np.vectorize": ("g = np.vectorize(lambda x: x, otypes='@@')\ndef f(x): return g(np.ones(2))", "d", "f"),
}  # fmt: skip


def call(module, **options):
    """It has to agree with CPython. The compiled function is returned."""
    arguments, compiled = tuple(getattr(module, "ARGUMENTS", [2.5])), burnish.jit(module.f, strict=True, **options)
    compare_outcomes(observe(module.f, arguments), observe(compiled, arguments))
    return compiled


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_misses(name, load):
    source, before, after = EDITS[name]
    calls = [call(load(source.replace("@@", each))) for each in (before, after, before, after)]
    assert [(each.cache_hits, each.not_cached) for each in calls] == [(0, []), (0, []), (1, []), (1, [])]


@pytest.mark.parametrize("use", ["import helpers\ndef f(x):\n", "def f(x):\n import helpers\n"])
def test_a_callee_in_another_file(use, load):
    hits = []
    for inner, constant in [("+", 1), ("-", 1), ("-", 2), ("+", 1)]:
        load(f"K = {constant}\ndef inner(x): return x {inner} K\ndef outer(x): return inner(x)", "helpers")
        hits.append(call(load(f"{use} return helpers.outer(x)")).cache_hits)
    assert hits == [0, 0, 0, 1]


def test_an_error_names_this_file_and_line(load):
    for blank, hits in [(0, 0), (2, 0), (0, 1)]:
        module = load("\n" * blank + "def g(a): return a[5]\ndef f(a): return g(a)")
        compiled = burnish.jit(module.f, strict=True)
        with pytest.raises(IndexError, match="index 5 is out of bounds") as raised:
            compiled(np.zeros(3))
        places = [(each.filename, each.lineno) for each in traceback.extract_tb(raised.tb)[-2:]]
        assert places == [(module.f.__code__.co_filename, blank + line) for line in (3, 2)]
        assert compiled.cache_hits == hits


def test_what_came_from_the_cache_stays_live(load):
    source = "K, TABLE = 2, np.ones(3)\ndef g(x): return x\ndef f(x): return g(x) * K + TABLE[0]"
    call(load(source))
    compiled = call(module := load(source))
    assert compiled.cache_hits == 1
    module.TABLE[0] = 5
    assert compiled(1.0) == 7
    module.K, module.g = 3, abs
    assert compiled(-1.0) == 8


def test_each_option_has_its_own_entry(load):
    source = "def f(x): return x + 1"
    choices = [{}, {"fastmath": True}, {"disable": ["gvn", "dce"]}]
    assert [call(load(source), **each).cache_hits for each in choices * 2] == [0, 0, 0, 1, 1, 1]
    lenient = burnish.jit(load(source).f)
    assert (lenient(2.5), lenient.cache_hits) == (3.5, 0)


@pytest.mark.parametrize(("module", "name"), [(np, "pi"), (math, "pi")])
def test_a_replaced_attribute_of_a_standard_module(module, name, load, monkeypatch):
    source = f"import {module.__name__} as m\ndef f(x): return m.{name} * x"
    call(load(source))
    with monkeypatch.context() as patch:
        patch.setattr(module, name, 3.0)
        assert call(load(source)).cache_hits == 0
    assert call(load(source)).cache_hits == 1


def test_a_registered_implementation(load):
    source = "def g(x): return x\ndef f(x): return g(x)\ndef other(x): return x * @@"
    outcomes = []
    for factor in (None, 2, 3, 2, None):
        module = load(source.replace("@@", str(factor)))
        if factor:
            implements(module.g)(module.other)
        compiled = burnish.jit(module.f, strict=True)
        outcomes.append((compiled(1.0), compiled.cache_hits))
        EXTENSIONS.pop(id(module.g), None)
    assert outcomes == [(1, 0), (2, 0), (3, 0), (2, 1), (1, 1)]


def test_an_implementation_that_builds_ir_is_never_cached(load):
    for value in (1.0, 2.0):
        module = load("def g(x): return x\ndef f(x): return g(x)")
        builds(module.g, [float], float)(lambda build, x, value=value: build.constant(value, x.type))
        compiled = burnish.jit(module.f, strict=True)
        assert compiled(0.0) == value and "builds its own IR" in compiled.not_cached[0]
        del EXTENSIONS[id(module.g)]


def test_code_of_the_users_that_runs_at_compile_time_is_not_cached(load):
    source = "import enum\nK = @@\nclass C(enum.Enum):\n A = 1\n def __bool__(s): return K\ndef f(x): return not C.A"
    for value in ("True", "False"):
        assert "C.__bool__" in call(load(source.replace("@@", value))).not_cached[0]


def test_entries_whose_guards_fail_are_passed_over(load):
    source = "def f(a, axis): return a.sum(axis=axis).shape + tuple(range(axis))"
    a, hits = np.ones((2, 3, 5)), []
    for axis in (0, 1, 2, 2, 0, 1):
        module = load(f"{source}\nARGUMENTS = np.ones({a.shape}), {axis}")
        compiled = call(module)
        hits.append(compiled.cache_hits)
        assert len(compiled.signatures) == 1
    assert sum(hits[:3]) < 3 and hits[3:] == [1, 1, 1]


def test_code_for_overlapping_arguments_serves_only_those(load):
    source, a = "def f(a, b): a[:] = b + 1", np.zeros(9)
    hits = []
    for b in (a, np.zeros(9), a, np.zeros(9)):
        (compiled := burnish.jit(load(source).f, strict=True))(a, b)
        hits.append(compiled.cache_hits)
    assert hits == [0, 0, 1, 1]


def test_a_search_runs_none_of_the_users_code(load):
    source = "calls = []\nclass A:\n @@\ndef f(a): return a.k\nARGUMENTS = [A()]"
    call(load(source.replace("@@", "k = 1.0")))
    module = load(source.replace("@@", "k = property(lambda self: calls.append(1) or 1.0)"))
    assert burnish.njit(module.f)(module.A()) == 1 and module.calls == [1]


def test_strings_as_keys_in_a_recursion(load):
    source = """
        def count(n, seen):
            key = "odd" if n % 2 else "even"
            seen[key] = seen.get(key, 0) + 1
            return count(n - 1, seen) if n > 0 else seen["even"]
        def f(n): return count(n, {})
        ARGUMENTS = [9]
    """
    assert [call(load(source)).cache_hits for _ in range(2)] == [0, 1]
