"""The benchmark programs compile and agree with NumPy, and the harness notices when an answer does not."""

import subprocess
import sys

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

import burnish
from benchmarks import report, results
from benchmarks.programs import EVERY_PROGRAM
from benchmarks.results import Result
from benchmarks.tools import source
from burnish.bench.check import Answer, difference
from burnish.bench.program import Size
from burnish.cli import app
from burnish.examples import EXAMPLES

each_program = pytest.mark.parametrize("program", EVERY_PROGRAM.values(), ids=list(EVERY_PROGRAM))


def answer(function, program):
    arguments = program.arguments(Size.SMALL)
    return Answer(function(*arguments), arguments)


@each_program
def test_compiled_program_agrees_with_the_plain_function(program):
    compiled = burnish.jit(program.kernel, strict=True)
    assert difference(answer(program.kernel, program), answer(compiled, program)) is None


@each_program
def test_peers_get_the_same_program_and_its_parallel_loops(program):
    module = source.standalone(program.kernel)
    extracted = source.execute(module)[program.name]
    assert difference(answer(program.kernel, program), answer(extracted, program)) is None
    assert len(list(source.parallel_loops(module, program))) == len(program.parallel)


@each_program
def test_check_catches_one_wrong_element(program):
    expected, actual = answer(program.kernel, program), answer(program.kernel, program)
    returned = actual.result if isinstance(actual.result, tuple) else (actual.result,)
    array = next(value for value in (*returned, *actual.arguments) if isinstance(value, np.ndarray))
    array.flat[-1] += 1
    assert "1 of" in difference(expected, actual)


@pytest.mark.parametrize(
    ("expected", "actual", "complaint"),
    [
        (np.ones(3), np.ones(3) + 1e-7, "3 of 3 differ"),
        (np.ones(2), np.array([1.0, np.nan]), "nan for 1.0"),
        (np.array([np.inf, 1.0]), np.array([np.inf, 2.0]), "2.0 for 1.0"),
        (np.array([10**15]), np.array([10**15 + 1]), "1 of 1 differ"),
        (np.ones(3), np.ones((1, 3)), "shape"),
        (np.ones(3), np.ones(3, dtype=np.float32), "dtype"),
        (np.float64(1), 1.0, "type float"),
        ((1, 2), (1, 2, 3), "tuple of 2"),
        ((1, 2), (1, 3), "result[1]"),
        (None, 0, "type int"),
    ],
)
def test_check_says_what_is_wrong(expected, actual, complaint):
    assert complaint in difference(Answer(expected, ()), Answer(actual, ()))


def test_check_forgives_rounding_and_the_scalar_types_of_peers():
    assert difference(Answer(np.ones(3), ()), Answer(np.ones(3) + 1e-15, ())) is None
    assert difference(Answer(np.float64(1), ()), Answer(1.0, ()), exact_types=False) is None


def test_report_of_a_saved_run_gives_ratios_means_and_reasons(tmp_path):
    run = [
        Result("collatz", "burnish", "large", seconds=1.0),
        Result("collatz", "numba", "large", seconds=2.0),
        Result("viterbi", "burnish", "large", seconds=0.5),
        Result("viterbi", "numba", "large", seconds=4.0),
        Result("viterbi", "jax", "large", problem="cannot be traced"),
    ]
    results.save(run, tmp_path / "run.json")
    console = Console(record=True, width=120)
    report.show(results.load(tmp_path / "run.json"), console)
    text = console.export_text()
    assert "8.00x" in text
    assert "4.00x (2)" in text
    assert "jax on viterbi: cannot be traced" in text


def test_bench_command_shows_every_example():
    outcome = CliRunner().invoke(app, ["bench", "--size", "small"])
    assert outcome.exit_code == 0, outcome.output
    assert all(program.name in outcome.output for program in EXAMPLES)


def test_bench_command_fails_on_a_wrong_answer(monkeypatch):
    monkeypatch.setattr(burnish, "jit", lambda function, **options: lambda *arguments: None, raising=False)
    outcome = CliRunner().invoke(app, ["bench", "--size", "small"])
    assert outcome.exit_code == 1
    assert outcome.output.count("wrong answer") == len(EXAMPLES)


def test_importing_burnish_leaves_out_the_command_line_and_the_examples():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, burnish; print(*sys.modules)"], text=True)
    assert not {"burnish.bench", "burnish.cli", "burnish.examples", "rich", "typer"} & set(loaded.split())
