"""`burnish explain` and `burnish bench`, as a user runs them."""

import os
import re
import subprocess
import sys

import pytest
from explain.programs import HEAT, HOSTILE, MARKUP

import burnish


def under(text, source):
    """The notes that follow a line of source."""
    return " ".join(re.search(rf"│ +{re.escape(source)}\n((?:[^│\n]+\n)*)", text)[1].split())


def test_a_function_is_shown_line_by_line(project, run):
    project("heat.py", HEAT)
    text = run("explain", "heat.py:heat", "float64[50_000]", "-0.25", "steps=int")
    assert text.startswith("heat(u: float64[50000], rate: float = -0.25, steps: int = 10)\nheat.py:9\n")
    assert "time-tiled, threaded" in under(text, "for _ in range(steps):")
    assert re.search(r"inlined, .*vectorized by \d+", under(text, "u[1:-1] += rate * laplacian(u)"))
    assert "not fused: line 12 overwrites items of `u`" in under(text, "u[1:-1] += rate * laplacian(u)")
    assert re.search(r"before fusion +[45] +[45] +1.\d MiB", text)
    assert re.search(r"Compile time\n +read +[\d.]+ ms", text)


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ("f4[:, :]", "float32[500, 500]"),
        ("np.int32[3, N]", "int32[3, 7]"),
        ("complex[::1, :]", "complex128[500, 500] in Fortran order"),
        ("bool[0]", "bool[0]"),
        ("float32", "float32 = 0.5"),
        ("x = 1e3", "float = 1000.0"),
        ("rng.random(N)[::2]", "float64[4] strided"),
        ("*[(1, 2.0)]", "(int, float)"),
    ],
)
def test_an_argument_is_a_type_or_an_expression(project, run, argument, shown):
    project("one.py", "N = 7\ndef same(x):\n    return x\n")
    assert run("explain", "one.py:same", argument).startswith(f"same(x: {shown})")


def test_options_replace_the_decorators(project, run):
    project("heat.py", HEAT)
    text = run("explain", "heat.py:scale", "f8[:]", "f8[:]", "--disable", "vectorize,gvn", "--fastmath", "--all")
    assert "fastmath · disable=['gvn', 'vectorize']" in text
    assert "vectorized" not in text
    assert "mem2reg" in under(text, "def scale(x, y):") + under(text, "@burnish.jit")


def test_a_script_is_run_and_all_that_it_compiles_is_shown(project, run):
    project("helpers.py", "def twice(x):\n    return 2 * x\n")
    source = """
    import sys, numpy as np, burnish
    from helpers import twice

    @burnish.jit
    def factorial(n):
        total = 1
        for i in range(1, n + 1):
            total *= i
        return total

    @burnish.jit
    def odd(x):
        return eval("x")

    print(__name__, sys.argv[1:], factorial(30), odd(1), burnish.jit(twice)(np.ones(2)), burnish.jit(twice)(1.5))
    sys.exit(0)
    """
    project("job.py", source)
    with pytest.warns(UserWarning):
        text = run("explain", "job.py", "--size", "3", "--", "--html")
    assert "__main__ ['--size', '3', '--html'] 265252859812191058636308480000000 1 [2. 2.] 3.0" in text
    assert re.search("some calls fell back to .*64 bits", under(text, "total *= i"))
    assert "runs in CPython: a call to `eval`" in under(text, 'return eval("x")')
    assert "twice(x: float64[2])\nhelpers.py:1" in text
    assert "twice(x: float = 1.5)" in text


def test_a_failing_script_still_shows_what_it_compiled_and_saves_nothing(project, run):
    project("heat.py", HEAT + "    1 / 0\n")
    text = run("explain", "heat.py", status=2)
    assert "scale(x: float64[100]" in text
    assert text.endswith("error: heat.py:25: ZeroDivisionError: division by zero\n")
    run("explain", "heat.py", "--save", "fired.json", status=2)
    assert not os.path.exists("fired.json")


def test_a_file_in_a_package_can_import_its_neighbours(project, run):
    project("lab/__init__.py", "")
    project("lab/units.py", "G = 9.81\n")
    project(
        "lab/fall.py", "from .units import G\nclass Ball:\n    @staticmethod\n    def speed(t):\n        return G * t\n"
    )
    assert "Ball.speed(t: float = 0.5)" in run("explain", "lab/fall.py:Ball.speed", "float")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").replace("import burnish", "import burnish # \f é").encode(),
        lambda text: (
            text.replace("import numpy as np", "import numpy as np # é")
            .join(["# coding: latin-1", ""])
            .encode("latin-1")
        ),
    ],
    ids=["bom-crlf", "tabs", "latin-1"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(project, run, saved):
    project("clean.py", HEAT.encode())
    project("saved.py", saved(HEAT))
    clean, other = (run("explain", f"{name}.py:heat", "f8[:]", "0.5") for name in ("clean", "saved"))
    assert (
        other.split("Compile time")[0].split("\n")[3:]
        == clean.replace("clean.py", "saved.py").split("Compile time")[0].split("\n")[3:]
    )


def test_markup_in_the_source_is_shown_as_text(project, run, monkeypatch):
    project("hostile.py", HOSTILE)
    monkeypatch.setenv("COLUMNS", "300")
    text = run("explain", "hostile.py:hostile", "f8[:]", r"'[red]\x1b[1m'")
    assert MARKUP + r" \x1b[31m \x1b]0;title\x07 \u202e" in text
    assert r"label: '[red]\x1b[1m'" in text
    assert r'`x[i - len("<b>[/x]\x1b[2J{0}") // 12]` reads what' in text
    assert not set(text) & set("\x1b\x07\u202e")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.py:f", "there is no file absent.py"),
        ("absent.py", "there is no file absent.py"),
        (".", ". is not a file"),
        ("heat.py:", "names no function"),
        ("heat.py:haet", "has no function `haet`\nhelp: did you mean `heat`?"),
        ("heat.py:zzz", "it defines `laplacian`, `heat`, `scale`"),
        ("heat.py:np", "is of type `module`, not a function"),
        ("syntax.py:f", "syntax.py:2:12: SyntaxError: "),
        ("syntax.py", "syntax.py:2:12: SyntaxError: "),
        ("binary.py:f", "binary.py"),
        ("imports.py:f", "imports.py:2: ModuleNotFoundError: No module named 'not_installed'"),
        ("exits.py", "exits.py exited with 3"),
        ("plain.py", "plain.py compiled no function"),
        ("heat.py:heat f8[:]", "heat(u, rate, steps): missing a required argument: 'rate'"),
        ("heat.py:heat 1 2 3 4", "too many positional arguments"),
        ("heat.py:heat 1 2 stpes=3", "unexpected keyword argument 'stpes'"),
        ("heat.py:heat 1 rate=2 rate=3", "`rate` is given twice"),
        ("heat.py:heat flaot64[:] 1", "cannot read the argument `flaot64[:]`: NameError"),
        ("heat.py:heat float65[:] 1", "data type 'float65' not understood"),
        ("heat.py:heat f8[:, 1", "cannot read the argument `f8[:,`: SyntaxError"),
        ("heat.py:heat f8[-1] 1", "an extent is a whole number or `:`, not `-1`"),
        ("heat.py:heat f8[10**6,10**6] 1", "float64[1000000, 1000000] is too large"),
        ("heat.py:heat 1 2 --htlm", "there is no option --htlm"),
        ("heat.py:heat 1 2 --disable vectorise", "the nearest is 'vectorize'"),
        ("heat.py:heat 1 2 --backend gpu", "there is no backend 'gpu'"),
        ("heat.py --fastmath", "are for FILE:FUNCTION"),
        ("heat.py --html absent/page.html", "there is no folder absent"),
        ("heat.py --html .", "it is a folder"),
        ("heat.py --html plain.py", "the name of a Python file"),
        ("heat.py --html readings.csv", "cannot write the page over readings.csv"),
        ("heat.py --html out --save out", "that is the baseline"),
        ("heat.py --check absent.json", "there is no baseline absent.json"),
    ],
)
def test_bad_input_gets_one_short_error(project, run, arguments, message):
    project("heat.py", HEAT)
    project("syntax.py", "def f(x):\n    return (x\n")
    project("binary.py", b"\x89PNG\0\xff")
    project("imports.py", "\n#\nimport not_installed\n")
    project("exits.py", "raise SystemExit(3)\n")
    project("plain.py", "x = 1\n")
    project("readings.csv", "1,2\n")
    text = run("explain", *arguments.split(), status=2)
    assert text.startswith("error: ")
    assert message in text
    assert text.count("\n") <= 2


def test_a_failed_write_leaves_the_earlier_file(project, run, monkeypatch):
    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    project("heat.py", HEAT)
    page = project("page.html", "earlier")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    text = run("explain", "heat.py:laplacian", "f8[:]", "--html", "page.html", status=2)
    assert text == "error: cannot write page.html: No space left on device\n"
    assert page.read_text() == "earlier"
    assert sorted(os.listdir()) == ["heat.py", "page.html"]


def test_bench_times_a_function_on_fresh_arguments(project, run):
    source = """
    import numpy as np
    def jiggle(x, rng, *, by):
        print("noise")
        x += by * rng.random(len(x)) + np.random.random()
    """
    project("walk.py", source)
    text = run("bench", "walk.py:jiggle", "f8[100]", "rng", "by=-2")
    assert re.fullmatch(r"jiggle\(.*\)\n +plain .*\n +compiled .*x as \w+\n +compiling .*\nThe answers agree.\n", text)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("odd.py:refused 1", 1, "It cannot be compiled.\n"),
        ("odd.py:cancels f8[64]", 1, "The answers differ: compiled, the result has"),
        ("odd.py:cancels f8[3]", 2, "the plain function fails on these arguments: odd.py:7: IndexError"),
        ("odd.py:refused memoryview(bytes(1))", 2, "each call needs a copy of the arguments"),
        ("odd.py:quits", 2, "the plain function fails on these arguments: odd.py:13: SystemExit: 4"),
        ("odd.py", 2, "say which function to time"),
        ("odd.py:refused 1 --size small", 2, "--size is for the example programs"),
    ],
)
def test_bench_says_why_it_has_no_speedup_to_stand_by(project, run, arguments, status, message):
    source = """
    import burnish
    def refused(x):
        return eval("x")
    @burnish.jit(fastmath=True)
    def cancels(x):
        total = 0.0
        x[0], x[63] = 1e30, -1e30
        x[1], x[63] = -1e30, 1.0
        for item in x:
            total += item
        return total
    def quits():
        raise SystemExit(4)
    """
    project("odd.py", source)
    assert message in run("bench", *arguments.split(), status=status)


def test_the_package_runs_as_the_command_and_tells_its_version():
    shown = subprocess.check_output([sys.executable, "-m", "burnish", "--version"], text=True)
    assert shown == f"burnish {burnish.__version__}\n"


def test_importing_burnish_loads_nothing_that_reports_need():
    code = "import sys, burnish; burnish.testing.assert_fired; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "typer", "jinja2", "pygments", "llvmlite", "burnish.ir"} & set(loaded)
