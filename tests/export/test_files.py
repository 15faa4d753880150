"""What an export refuses, what it leaves on the disk, and the command."""

import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import burnish
from burnish.cli import app

A = np.ones(8)
COUNTS = np.zeros(3)
LOG = [0.0]


def double(a):
    return 2 * a


def spectrum(a):
    b = a + 1
    return np.fft.fft(b)


def count(a):
    COUNTS[0] += 1


def log(a):
    LOG.append(a[0])


def shout(a):
    print(a[0])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("function", "example", "message"),
    [
        (spectrum, A, rf"test_files.py:{spectrum.__code__.co_firstlineno + 2}:12: error: `numpy.fft.fft` needs NumPy"),
        (count, A, rf"test_files.py:{count.__code__.co_firstlineno + 1}:5: error: this writes to `COUNTS`"),
        (log, A, "may change `LOG`"),
        (shout, A, "needs Python at run time"),
        (lambda a: [x for x in a if x], A, "may return a list"),
        (lambda a: sum(a), [1.0] * 99, "`a` is a list"),
        (double, np.ones((1,) * 9), "at most 8"),
        (np.sum, A, "only a Python function"),
    ],
)
def test_a_refusal_leaves_the_earlier_export(tmp_path, function, example, message):
    assert burnish.export(double, A, to=tmp_path / "k.c") == [tmp_path / "k.c", tmp_path / "k.h"]
    before = contents(tmp_path)
    with pytest.raises(burnish.UnsupportedError, match=message):
        burnish.export(function, example, to=tmp_path / "k.c")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_between_two_files_is_undone(tmp_path, monkeypatch, earlier):
    if earlier:
        burnish.export(double, A.astype(int), to=tmp_path / "k.c")
    before, replace = contents(tmp_path), Path.replace

    def failing(source, target):
        if target.suffix == ".h":
            raise OSError(28, os.strerror(28))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match=r"k\.h"):
        burnish.export(double, A, to=tmp_path / "k.c")
    assert contents(tmp_path) == before


def test_bad_requests(tmp_path):
    (tmp_path / "taken.h").mkdir()
    for error, message, arguments, options in [
        (ValueError, "must end with .c or .wasm", (double, A), {"to": "k.js"}),
        (ValueError, "cannot include a header", (double, A), {"to": 'k".c'}),
        (ValueError, "there is no cpu 'z80'", (double, A), {"to": "k.c", "cpu": "z80"}),
        (ValueError, "two functions are called `double`", ([(double, A), (double, 1.0)],), {"to": "k.c"}),
        (ValueError, "no function to export", ([],), {"to": "k.c"}),
        (TypeError, "the examples do not fit double", (double,), {"to": "k.c"}),
        (TypeError, r"given as \(function, \*examples\)", ([double],), {"to": "k.c"}),
        (OSError, "no such folder", (double, A), {"to": "missing/k.c"}),
        (OSError, "not a plain file", (double, A), {"to": "taken.c"}),
    ]:
        with pytest.raises(error, match=message):
            burnish.export(*arguments, **{**options, "to": tmp_path / options["to"]})
    assert contents(tmp_path) == {}


def test_an_export_is_the_same_every_time(tmp_path):
    def soft(a):
        return np.sin(a) / np.exp(a).sum()

    burnish.export(soft, A, to=tmp_path / "k.c")
    first = contents(tmp_path)
    burnish.export(soft, A, to=tmp_path / "k.c")
    assert contents(tmp_path) == first


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (
        "import numpy as np\r\ndef scale(a, by):\r\n\treturn a * by\r\ndef draw(n):\r\n\treturn np.random.rand(n)\r\n"
    )
    Path("kérnels.py").write_bytes(source.encode("utf-8-sig"))

    def run(*words):
        result = CliRunner().invoke(app, ["export", *words])
        return result.exit_code, result.output

    both = "kérnels.py:scale", "float64[:, :]", "-0.5", "kérnels.py:scale=scale32", "float32[:]", "by=float32"
    assert run(*both, "--to", "k.c") == (0, "Wrote k.c, k.h\n")
    header = Path("k.h").read_text()
    assert "k_scale(const burnish_array *a, double by," in header
    assert "k_scale32(const burnish_array *a, float by," in header
    for words, status, message in [
        (["kérnels.py:draw", "3", "--to", "k.c"], 1, "kérnels.py:5:9: error:"),
        (["kérnels.py", "--to", "k.c"], 2, "names no function"),
        (["kérnels.py:scale", "1", "--to", "k.c"], 2, "missing a required argument"),
        (["kérnels.py:scale", "1", "2", "--to", "k.txt"], 2, "must end with .c or .wasm"),
        (["kérnels.py:scale", "1", "2", "--to", "no/k.c"], 2, "there is no such folder"),
    ]:
        code, output = run(*words)
        assert code == status
        assert message in output
    assert Path("k.h").read_text() == header
