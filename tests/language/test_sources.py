"""Source as people write it and save it."""

import importlib.util
import subprocess
import sys
import textwrap
import zipfile

import numpy as np
import pytest
from differential import check, refused

import burnish

FORMS = {
    "indented": "if True:\n  try:\n      def f(x):\n         return x + 1\n  finally:\n    pass\n",
    "nested": "def make(k):\n    class Box:\n        @staticmethod\n        def g(x): return x + k\n"
    "    return Box.g\nf = make(1)\n",
    "decorators": "def same(g): return g\n@same\n# why\n@(lambda g:\n  g)\n\ndef f(x):\n    return x + 1\n",
    "lambda in a decorator": "def take(g): return lambda _: g\n@take(lambda x: x + 1)\ndef f(): pass\n",
    "lambdas on a line": "g, f, h = (lambda x: x), (lambda x: x + 1), (lambda x: x + 1 + 1)\n",
    "lambda in a lambda": "f = (lambda k: lambda x: x + k)(1)\n",
    "lambda as a default": "f = (lambda g=lambda x: x + 1: g)()\n",
    "lambda over lines": "table = {\n  'a': lambda x: (x\n + 1), 'b': lambda x: x,\n}\nf = table['a']\n",
    "lambda in an f-string": "found = []\nf'{found.append(lambda x: x + 1)}'\nf = found[0]\n",
    "lambda in a comprehension": "f = [lambda x, k=k: x + k for k in range(3)][1]\n",
    "constant lambdas": "g, h = (lambda: 2), (lambda: 1)\ndef f(x): return x + h() * (g() - 1)\n",
    "folded lambdas": "k = (lambda: 1), (lambda: -1.0), (lambda a: 1), (lambda: 2 - 3), (lambda: f)\n"
    "def f(x): return x + k[0]() * k[3]() * -k[2](0)\n",
    "defined twice": "def f(x): return x + 1\ng = f\ndef f(x): return x\nf = g\n",
    "semicolons": "import math; f = lambda x: x + math.floor(1.5); g = lambda x: x\n",
    "numpy renamed": "import numpy as xp\nfrom numpy import add as p\ndef f(x): return int(p(x, xp.ones(1)[0]))\n",
    "star import": "from numpy import *\ndef f(x): return int(x + sum(ones((1, 1)), axis=0)[0] * all(pi > e))\n",
    "imports inside": "def f(x):\n    import numpy.linalg as la, math\n    from numpy import ones\n"
    "    return x + math.ceil(la.norm(ones(1)))\n",
    "continued lines": 'def f(x):\n    """Doc\nat the margin."""\n    return x \\\n+ 1',
    "form feed": "\f\ndef f(x):\n    # \u2028 \x85\n\f    return x + 1\n",
    "old Mac line ends": "k = 1\rdef f(x):\r    return x + k\r",
    "Latin-1": "# coding: latin-1\ndef f(\xe9):\n    return \xe9 + 1\n".encode("latin-1"),
    "normalized names": "\u00b5 = 1\ndef f(\ufb01):\n    return fi + \u03bc\n",
    "annotations": "from __future__ import annotations\ndef f(x: Nope, *a: 1 / 0) -> Nope:\n"
    "    y: Nope = 1\n    z: int\n    return x + y\n",
    "private names": "__k = 5\n_Box__k = 1\nclass Box:\n    __one = 1\n    def g(__x, __y=0):\n"
    "        __z = __x + __k\n        return (lambda: __z * Box.__one)() + __y\nf = Box.g\n",
    "invalid escape": "pattern = '\\d'\ndef f(x): return x + 1\nk = pattern is 5\n",
}  # fmt: skip


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("form", FORMS)
def test_form(load, form, recwarn):
    f = load(FORMS[form]).f
    recwarn.clear()
    assert burnish.njit(f)(2) == 3 and not recwarn


@pytest.mark.parametrize("name", ["é", "変数", "x\u0301", "\U0001d6fc"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_caret_under_the_cause(load, name, ending):
    f = load(f"\ufeffdef f({name}):\n\treturn {name} +\topen({name})\n".replace("\n", ending)).f
    with pytest.raises(burnish.UnsupportedError) as caught:
        burnish.njit(f)(1)
    line, carets = str(caught.value).splitlines()[1:3]
    width = {"変数": 4}.get(name, 1)
    assert carets.count("^") == 6 + width and line.endswith(f"open({name})")
    assert carets.index("^") == len("    2 | ") + len(f"\treturn {'x' * width} +\t".expandtabs(4))


@pytest.mark.parametrize(
    "edit", ["def f(x): return x + 2\n", "def f(x): return x + 1.0\n", "def f(x: return\n", "", "def f(x): \0\n"]
)
def test_edit_after_import(load, edit):
    f = load("def f(x): return x + 1\n").f
    load("")
    with open(f.__code__.co_filename, "w") as file:
        file.write(edit)
    with pytest.warns(burnish.FallbackWarning, match="source"):
        assert repr(burnish.jit(f)(2)) == "3"


def test_edit_elsewhere_in_the_file(load):
    f = load("def f(x): return x + 1\n").f
    load("def f(x): return x + 1\ndef g(): pass\n")
    check(f, (2,))


def test_file_that_is_not_text_any_more(load):
    f = load("def f(x): return x + 1\n").f
    with open(f.__code__.co_filename, "wb") as file:
        file.write(b"\xff\xfe\x00")
    refused(f, 1, match="source")


def test_module_in_a_zip_file(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("zipped.py", "def f(x):\r\n    return x + 1\r\n")
    monkeypatch.syspath_prepend(tmp_path / "all.zip")
    spec = importlib.util.find_spec("zipped")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    check(module.f, (np.ones(2),))


@pytest.mark.parametrize("flag", ["-OO", "-Xno_debug_ranges"])
def test_interpreter_option(tmp_path, flag):
    script = """
        import burnish, math, numpy as np
        g, h = (lambda x: x + 1), (lambda x: x + 2)
        @burnish.njit
        def f(a):
            "Doc."
            assert len(a) == 3 - (not __debug__)
            return h(math.floor(np.cumsum(a)[-1]))
        print(f(np.ones(3)))
    """
    (tmp_path / "run.py").write_text(textwrap.dedent(script))
    result = subprocess.run([sys.executable, flag, tmp_path / "run.py"], capture_output=True, text=True, check=False)
    assert result.stdout == "5\n", result.stderr


def test_a_program_on_the_command_line_has_the_lines_that_python_counts():
    script = "import burnish # \f \u2028\né = 1\ntry: burnish.njit(lambda é: open(é))(1)\n"
    script += "except burnish.UnsupportedError as error: print(error.location)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "<string>:3:29\n"


CELLS = [
    "import numpy as np, burnish, math\nfrom math import sqrt",
    "%precision 3\n@burnish.njit\ndef f(a):\n    return helper(a.sum())\nprint('magic')",
    "    def helper(x):\n        return sqrt(x)\n",
    "assert f(np.ones(4)) == 2",
    ">>> def helper(x):\n...     return math.floor(x)\n",
    "assert f(np.ones(4)) == 4",
    "%%time\ndef timed(x):\n    return math.ceil(x)\nassert burnish.jit(timed)(1.5) == 2",
    "%%capture\n@burnish.njit\ndef g(x): return x + 1\nassert g(1) == 2",
    "(lambda x: x * 2)",
    "assert burnish.njit(_)(4) == 8",
    "if True:\n    h = burnish.njit(lambda x: math.fabs(x))\n    h(-1)",
    "import asyncio\nawait asyncio.sleep(0)\n@burnish.njit\ndef k(x): return -x\nassert k(1) == -1",
    "from __future__ import annotations",
    "@burnish.njit\ndef m(x: Nope): return -x\nassert m(1) == -1",
    "try:\n    burnish.njit(lambda x: open(x))(1)\n"
    "except burnish.UnsupportedError as e:\n    assert '^^^^^^^' in str(e)",
]


def test_ipython(tmp_path):
    pytest.importorskip("IPython")
    script = f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})
        for cell in {CELLS!r}:
            shell.run_cell(cell, store_history=True).raise_error()
    """
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stdout[-1500:] + result.stderr[-500:]
