"""`burnish opt`, as a user meets it."""

import os
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import burnish
from benchmarks.programs import PROGRAMS
from burnish.bench.program import Size
from burnish.cli import app, opt_session
from burnish.passes import PASSES
from burnish.toolkit import all_passes

VECTOR = 'buffer<f64, 1, (0,), "dense">'
BRANCHES = """\
burnish-ir 1

func @f(%x: i64) -> i64 {
  %zero = const 0 : i64
  %negative = int.cmp "lt", %x, %zero at ("é.py", 3, 5, 9, "f")
  cf.cond_br %negative, ^flip, ^out(%x)
^flip:
  %y = int.sub %zero, %x
  %z = int.add %y, %zero
  cf.br ^out(%z)
^out(%r: i64):
  return %r
}
"""
SCALE = f"""\
func @scale(%a: {VECTOR}, %i: i64, %by: f64) -> f64 {{
  %old = buf.load %a, %i, 0, 0, 1 : f64
  %new = float.mul %old, %by
  buf.store %a, %new, %i, 0, 0, 1
  return %old
}}
"""


def opt(*arguments, text=BRANCHES, status=0):
    result = CliRunner().invoke(app, ["opt", *map(str, arguments)], input=text, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert status == 0 or not result.stdout
    return result


def error(*arguments, text=BRANCHES):
    return opt(*arguments, text=text, status=1).stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_stage_of_every_benchmark_reads_back(name):
    program = PROGRAMS[name]
    report = burnish.explain(burnish.jit(program.kernel, strict=True), *program.arguments(Size.SMALL))
    assert len(report.stages) >= 7
    for stage in report.stages:
        assert opt(text=report.ir(stage)).stdout == report.ir(stage), stage


@pytest.mark.parametrize(
    "saved",
    [
        BRANCHES,
        "\ufeff" + BRANCHES.replace("\n", "\r\n"),
        BRANCHES.replace("\n", "\r"),
        BRANCHES.replace("  ", "\t").replace(" = ", "\u00a0=\u00a0").rstrip(),
        "\n// Déjà vu.\n" + BRANCHES.replace("\n", " \n\n"),
    ],
)
def test_it_prints_what_it_read(saved, tmp_path):
    (tmp_path / "in.ir").write_bytes(saved.encode())
    assert opt(tmp_path / "in.ir").stdout == opt("-", text=saved.encode()).stdout == BRANCHES


def test_a_file_is_written_only_on_success(tmp_path):
    path = tmp_path / "f.ir"
    path.write_text(BRANCHES, "utf-8")
    error(path, "-p", "fuse", "-o", path)
    assert path.read_text("utf-8") == BRANCHES
    assert not opt(path, "-p", "gvn", "-o", path).stdout
    assert path.read_text("utf-8") == opt("-p", "gvn").stdout != BRANCHES


def test_reports_go_to_standard_error():
    result = opt("--passes", "gvn,dce", "--print-after-each", "--verify-each", "--time", "--remarks")
    assert result.stdout == opt("-p", "gvn", "-p", "dce").stdout
    assert f"// ---- after gvn\n{result.stdout}\n// ---- dce changed nothing\n" in result.stderr
    assert "<stdin>:9:8: fired gvn: folded" in result.stderr
    assert re.findall(r"\d ms  (.*)", result.stderr) == ["parse and verify", "gvn", "dce", "print", "total"]


def test_every_pass_is_listed_with_a_description():
    listed = dict(line.split(None, 1) for line in opt("--list-passes").stdout.splitlines())
    wanted = {"gvn", "simplify-cfg-merge", "structure", "fuse", "peel", "schedule", "lower-buffers", "to-lowered"}
    assert wanted <= listed.keys() == all_passes().keys()


@pytest.mark.parametrize(
    "arguments, text, message",
    [
        (["-p", "gnv"], BRANCHES, "there is no pass `gnv`; the nearest is `gvn`"),
        (["-p", "repeat(gvn"], BRANCHES, "not closed"),
        (["-p", "gvn)"], BRANCHES, "no `repeat(` before it"),
        (["-p", "repeat(" * 5000], BRANCHES, "at most 16 deep"),
        (["no-such-file.ir"], "", "cannot read no-such-file.ir"),
        (["."], "", "cannot read ."),
        (["-o", "script.py"], BRANCHES, "that is the name of a Python file"),
        (["-o", "no/such/folder"], BRANCHES, "cannot write no/such/folder"),
        ([], BRANCHES.encode("utf-16"), "is not UTF-8"),
        ([], "", "<stdin>:1:1: error: expected `func`"),
        ([], BRANCHES.replace("ir 1", "ir 2"), "format version 2 needs a newer burnish"),
        ([], BRANCHES.replace("^out(%z)", "^out"), "<stdin>:10:3: error: cf.br: successor 0 takes [i64]"),
        (["--load", "no_such_module"], BRANCHES, "cannot load no_such_module: ModuleNotFoundError"),
        (["--load", "missing.py"], BRANCHES, "cannot load missing.py: FileNotFoundError"),
        (["-p", "fuse"], BRANCHES, "6:3: error: cf.cond_br: `fuse` takes only the ops of the stage `specialized`"),
        (["-p", "schedule"], BRANCHES, "run `structure` first"),
        (["--run"], BRANCHES, "@f takes arguments"),
        (["--run"], "func @f() {\n%x = py.unbound\nreturn\n}", "this IR has no types yet"),
        (
            ["--run"],
            'func @f() {\n%c = const 0 : i1\ncheck %c, "Mine", ""\nreturn\n}',
            "needs the host's object `Mine`",
        ),
        (["--call", "@g(1)"], BRANCHES, "there is no function @g"),
        (["--call", "@f(__import__('os'))"], BRANCHES, "a call is written"),
        (["--call", "@f(1, 2)"], BRANCHES, "@f takes 1 argument, but got 2"),
        (["--call", "@f(1.5)"], BRANCHES, "argument 1 of @f: must be a number of type i64"),
        (["--run"], "// run: @f(-3) == 4\n" + BRANCHES, "<stdin>:1:9: error: @f(-3) gives 3, not 4"),
        (["--call", "@scale([1.0], 1, 2.0)"], SCALE, "<stdin>:2:10: error: buf.load"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors(arguments, text, message):
    assert message in error(*arguments, text=text)


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "in.ir").write_text(BRANCHES, "utf-8")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert "No space left on device" in error(path, "-p", "gvn", "-o", path)
    assert path.read_text("utf-8") == BRANCHES


def test_input_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(opt_session, "MAX_CHARACTERS", 100)
    assert "more than 100 characters" in error()


def test_an_error_shows_only_a_stretch_of_a_long_line_and_no_terminal_codes():
    lines = error(text="func @f() {\n%x = const (" + "1, " * 5000 + "\x1b[2J)\n}").splitlines()
    assert all(len(line) < 200 and line.isprintable() for line in lines)
    assert lines[1][lines[2].index("^") + 1 :].startswith("[2J")


@pytest.mark.parametrize("backend", ["tape", "native"])
def test_run(backend):
    text = f"// run: @scale([1, 2.5], 1, inf) == 2.5\n// run: @f(-3)\n{SCALE}{BRANCHES[13:]}"
    assert opt("--run", "--backend", backend, text=text).stdout.splitlines() == [
        "@scale([1, 2.5], 1, inf) == 2.5",
        "  argument 1 is now [1.0, inf]",
        "@f(-3) == 3",
    ]
    constant = "func @main() -> i1, f32 {\n%a = const 1 : i1\n%b = const 0.5 : f32\nreturn %a, %b\n}"
    assert opt("--run", "--backend", backend, text=constant).stdout == "@main() == (True, 0.5)\n"


def test_vectors_on_the_tape():
    text = "func @f(%v: vector<i8, 2>) -> vector<i8, 2> {\n%r = int.add %v, %v\nreturn %r\n}"
    assert opt("--call", "f((3, 64))", text=text).stdout == "@f((3, 64)) == (6, -128)\n"


def test_the_pipeline_runs_one_pass_at_a_time():
    def norm(a):
        return np.sum(np.exp(a * 2.0 + 1.0))

    text, data = burnish.explain(norm, np.ones(100)).ir("specialized"), np.linspace(0, 1, 21)
    steps = {"fuse": "array.reduce", "lower-nests": "flow.for", "schedule": "vector<f64,", "lower-buffers": "mem."}
    for name, sign in steps.items():
        before, text = text, opt("--passes", f"{name},dce", "--verify-each", text=text).stdout
        assert sign in text and text != before
        answer = opt("--call", f"@norm({data.tolist()})", text=text).stdout
        assert float(answer.partition("==")[2]) == pytest.approx(norm(data), rel=1e-14)


def test_dot():
    text = BRANCHES.replace(
        "%z = int.add %y, %zero", 'flow.while {\n%"a\\\\\\"&" = const 0 : i1\nflow.continue %"a\\\\\\"&"\n}'
    )
    graph = opt("--dot", text=text.replace("%z)", "%y)")).stdout
    nodes = dict(re.findall(r'(n\d+) \[label="((?:[^"\\]|\\.)*)"\]\n', graph))
    edges = {(nodes[a].split()[0], nodes[b].split()[0]) for a, b in re.findall(r"(n\d+) -> (n\d+)", graph)}
    body = r"%\"a\\\\\\\"&amp;\""
    flip, out = r"^flip:\l%y", "^out(%r:"
    assert edges == {("%zero", flip), ("%zero", out), (flip, body), (body, body), (body, "cf.br"), ("cf.br", out)}


@pytest.mark.parametrize(
    "body, options, message",
    [
        ("1 / 0", [], "cannot handle this IR: ZeroDivisionError: division by zero\nnote: in the pass `broken`"),
        ("function.entry.first.erase()", ["--verify-each"], "dominates this use\nnote: in the pass `broken`"),
        ("function.entry.first.erase()", [], "`--verify-each` finds the one at fault"),
    ],
)
def test_a_users_pass_that_fails(body, options, message, tmp_path, monkeypatch):
    monkeypatch.setitem(PASSES, "broken", None)
    path = tmp_path / "broken.py"
    path.write_text(f"import burnish.passes\n@burnish.passes.function_pass('broken')\ndef f(function, _):\n {body}")
    assert message in error("--load", path, "-p", "broken", *options)


def test_a_traceback_on_request(tmp_path):
    (tmp_path / "bad.py").write_text("\nraise KeyError(1)")
    assert "bad.py:2: error: cannot load" in error("--load", tmp_path / "bad.py")
    with pytest.raises(ModuleNotFoundError):
        opt("--load", "no_such_module", "--traceback")
