"""`burnish explain --save` and `--check`."""

import json
import shutil
from pathlib import Path
from unicodedata import normalize

import pytest
from explain.programs import HEAT

from burnish.report.baseline import Machine, Place, read_baseline, write_baseline

GOLDEN = Path(__file__).parent / "files" / "baseline-1.json"
SCALE = ("heat.py:scale", "f8[:]", "f8[:]")


@pytest.fixture
def check_after(project, run):
    """Save a baseline of `scale`, make some replacements in its file, and check."""
    project("heat.py", HEAT)
    assert run("explain", *SCALE, "--save", "fired.json") == "Saved 1 call in fired.json\n"

    def check(*replacements, status):
        text = HEAT
        for old, new in zip(replacements[::2], replacements[1::2]):
            assert old in text
            text = text.replace(old, new)
        project("heat.py", text)
        return run("explain", *SCALE, "--check", "fired.json", status=status)

    return check


def edit_baseline(change):
    document = json.loads(Path("fired.json").read_text())
    change(document)
    Path("fired.json").write_text(json.dumps(document))


def test_a_baseline_survives_a_move_and_shifted_lines(project, run, monkeypatch, tmp_path):
    project("old/heat.py", HEAT)
    run("explain", "old/heat.py", "--save", "old/fired.json")
    assert str(tmp_path) not in Path("old/fired.json").read_text()
    shutil.move("old", "new")
    shifted = HEAT.replace("def scale(x, y):\n", 'def scale(x, y):\n    """Doubles."""\n\n').replace(
        "x)):", "x)):  # all"
    )
    project("new/heat.py", "# A heading.\n\n" + shifted)
    monkeypatch.chdir("new")
    assert run("explain", "heat.py", "--check", "fired.json") == "Nothing is lost since fired.json, in 2 calls.\n"


def test_a_lost_optimization_fails_with_its_line_and_reason(check_after):
    text = check_after("2 * y[i]", "x[i - 1] * y[i]", status=1)
    assert text.startswith(
        "changed: heat.py:18: heat.py:scale(float64[:], float64[:]) "
        "lost `parallelize`, `simd`, `threads`, `vectorize`\n"
        "    for i in range(1, len(x)):\n"
        "    `x[i - 1]` reads what the previous iteration wrote, line 19\n"
    )
    assert "gained `promote`" in text
    assert text.endswith("1 change for the worse since fired.json. If that is meant, run with --save.\n")


def test_an_edited_line_that_keeps_its_optimizations_passes(check_after):
    check_after("for i in range(1,", "for k in range(2,", "x[i] = 2 * y[i]", "x[k] = 3 * y[k]", status=0)


def test_a_twin_of_a_line_may_be_put_before_it(check_after):
    loop = "    for i in range(1, len(x)):\n"
    check_after(loop, f"{loop}        y[i] += y[i - 1]\n{loop}", status=0)


def test_a_gain_on_another_line_does_not_hide_a_loss(check_after):
    text = check_after("2 * y[i]", "x[i - 1] * y[i]\n    y *= 2", status=1)
    assert "heat.py:18: " in text


def test_a_disabled_optimization_is_a_loss(check_after):
    text = check_after("@burnish.jit\ndef scale", "@burnish.jit(disable=['parallelize'])\ndef scale", status=1)
    assert "`parallelize` is disabled" in text


def test_a_new_fallback_fails_and_a_saved_one_does_not(check_after, run):
    refused = "2 * y[i]", "eval('2')"
    text = check_after(*refused, status=1)
    assert "heat.py:19: heat.py:scale(float64[:], float64[:]) falls back to cpython\n" in text
    assert "lost" not in text
    run("explain", *SCALE, "--save", "fired.json")
    check_after(*refused, "import burnish", "\n\nimport burnish", status=0)


def test_a_fallback_taken_at_run_time_fails(project, run):
    source = "import burnish\n@burnish.jit\ndef square(n):\n    return n * n\nsquare(2**31 + 1)\n"
    project("job.py", source)
    run("explain", "job.py", "--save", "fired.json")
    project("job.py", source + "square(2**40)\n")
    with pytest.warns(UserWarning):
        assert "job.py:4: job.py:square(int) falls back" in run("explain", "job.py", "--check", "fired.json", status=1)


def test_a_call_that_is_no_longer_compiled_fails(project, run):
    project("heat.py", HEAT)
    run("explain", "heat.py", "--save", "fired.json")
    project("heat.py", HEAT.replace("@burnish.jit\n", ""))
    assert run("explain", "heat.py", "--check", "fired.json", status=1).count("no such call was compiled") == 2


def test_one_baseline_serves_several_commands(check_after, run):
    laplacian = "explain", "heat.py:laplacian", "f8[:]"
    assert "it has heat.py:scale(float64[:], float64[:]); add" in run(*laplacian, "--check", "fired.json", status=2)
    run(*laplacian, "--save", "fired.json")
    saved = Path("fired.json").read_text()
    run("explain", *SCALE, "--save", "fired.json")
    assert Path("fired.json").read_text() == saved
    run(*laplacian, "--check", "fired.json")
    check_after(status=0)


def test_another_cpu_excuses_only_what_it_explains(check_after, run):
    check_after("len(x)):", "len(x) // 2):", status=0)
    run("explain", *SCALE, "--save", "fired.json")
    scattered = "len(x)):", "len(x) // 2):", "x[i] = 2 * y[i]", "x[2 * i] = y[2 * i]"
    assert "steps across memory" in check_after(*scattered, status=1)
    edit_baseline(lambda document: document["calls"][0]["machine"].update(vector_bytes=256))
    text = check_after(*scattered, status=0)
    assert "lost `simd`, `vectorize`, which this CPU explains" in text
    assert "with 256-byte vectors, and this is " in text
    assert "256-byte" in check_after(*scattered[:3], "x[i] = x[i - 1] * y[i]", status=1)


@pytest.mark.parametrize(("keyword", "status"), [("pack", 0), ("promote", 0), ("fuse", 1)])
def test_another_cpu_excuses_what_only_served_its_vectors(check_after, keyword, status):
    edit_baseline(lambda document: document["calls"][0]["lines"][0]["fired"].append(keyword))
    assert f"lost `{keyword}`" in check_after(status=1)
    edit_baseline(lambda document: document["calls"][0]["machine"].update(vector_bytes=256))
    assert f"lost `{keyword}`" in check_after(status=status)


def test_what_a_later_release_may_add_is_passed_over(check_after):
    def add(document):
        document["note"] = document["calls"][0]["note"] = "new"
        document["calls"][0]["fired"].append("not-invented-yet")
        document["calls"][0]["lines"][0]["fired"].append("not-invented-yet")

    edit_baseline(add)
    check_after(status=0)


def test_a_baseline_as_windows_saves_it_is_read(check_after):
    Path("fired.json").write_bytes(b"\xef\xbb\xbf" + Path("fired.json").read_bytes().replace(b"\n", b"\r\n"))
    check_after(status=0)


def test_accents_match_however_they_are_spelled(project, run):
    for form, option in (("NFC", "--save"), ("NFD", "--check")):
        file, name = normalize(form, "côté.py"), normalize(form, "élever")
        project(file, f"def {name}(x):\n    return x * 2\n")
        run("explain", f"{file}:{name}", "f8[:]", option, "fired.json")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "it is not JSON ("),
        (lambda text: "<<<<<<< HEAD\n" + text, "line 1, column 1"),
        (lambda text: "[" * 100_000, "it is not JSON"),
        (lambda text: '{"name": "package"}', 'it lacks `"format": "burnish-baseline"`'),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2 of the format, and this burnish reads"),
        (lambda text: text.replace('"fma"', '"fmb"'), "`calls[0].machine.fma` is missing"),
        (lambda text: text.replace('"fired": ["', '"fired": [1, "'), "`calls[0].fired[0]` must be a string"),
    ],
)
@pytest.mark.parametrize("option", ["--check", "--save"])
def test_a_damaged_or_newer_baseline_is_refused_and_left_alone(project, run, damage, message, option):
    project("heat.py", HEAT)
    path = project("fired.json", damaged := damage(GOLDEN.read_text()))
    text = run("explain", "heat.py", option, "fired.json", status=2)
    assert text.startswith("error: cannot read fired.json as a baseline: ")
    assert message in text
    assert path.read_text() == damaged


def test_version_1_still_opens():
    """The file is never regenerated. A new version of the format gets a file of its own beside it."""
    scale, odd = entries = read_baseline(GOLDEN.read_bytes())
    assert (scale.script, scale.name, scale.machine) == (
        "lab/job.py",
        "lab/é.py:scale(int)",
        Machine("x86_64", 32, True),
    )
    assert scale.lines == {Place("scale", "for i in range(n):", 1): ["simd", "vectorize"]}
    assert odd.fallbacks == [(Place("odd", 'return eval("x")', 0), "a call to `eval` cannot be compiled")]
    assert read_baseline(write_baseline(entries)) == entries
