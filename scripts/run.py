"""Set up a virtual environment and run a task in it. Needs only Python 3.11 or later.

    python scripts/run.py bench [OPTIONS]   compile the example programs and show the speedups
    python scripts/run.py test [OPTIONS]    run the tests
    python scripts/run.py matrix [OPTIONS]  run them on each Python on the path, with its oldest and newest NumPy
    python scripts/run.py lint              check style, types and the direction of imports
    python scripts/run.py ratchet           check that the benchmark programs have lost no optimization
    python scripts/run.py baseline          accept what fires in them now

Options go to the command that the task runs.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MINIMUM_PYTHON = (3, 11)
OLDEST_NUMPY = {"3.11": "2.0.0", "3.12": "2.0.0", "3.13": "2.1.0", "3.14": "2.3.2"}  # That has wheels for each Python.


class Task(NamedTuple):
    environment: str
    requirement: str
    commands: tuple[str, ...]
    python: str = sys.executable
    numpy: str = ""  # A requirement, which is met even if Numba, a peer in some tests, does not accept that version.


EXPLAIN = "burnish explain benchmarks/optimizations.py"
TASKS = {
    "bench": Task(".venv-bench", ".", ("burnish bench",)),
    "test": Task(".venv-test", ".[dev]", ("pytest -n auto",)),
    "lint": Task(".venv-test", ".[dev]", ("ruff check", "ruff format --check", "mypy", "lint-imports")),
    "ratchet": Task(".venv-test", ".[dev]", (f"{EXPLAIN} --check benchmarks/optimizations.json",)),
    "baseline": Task(".venv-test", ".[dev]", (f"{EXPLAIN} --save benchmarks/optimizations.json",)),
}


def prepare(task: Task) -> Path:
    """Make the task's environment unless it is up to date, and return the folder that holds its programs."""
    home = ROOT / task.environment
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    stamp = home / "installed.txt"
    # An editable install goes stale only when the checkout moves, or Python or the dependencies change.
    wanted = "\n".join([str(ROOT), sys.version, task.python, (ROOT / "pyproject.toml").read_text(encoding="utf-8")])
    install = (programs / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check")
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        print(f"Installing burnish into {task.environment}", flush=True)
        run(task.python, "-m", "venv", "--clear", home)
        run(*install, "-e", task.requirement, *task.numpy.split())
        stamp.write_text(wanted, encoding="utf-8")
    if task.numpy:
        run(*install, "--upgrade", "--no-warn-conflicts", task.numpy)
    return programs


def run(*command: "str | Path") -> None:
    """Run a program at the root of the checkout."""
    subprocess.run(command, cwd=ROOT, check=True)


def perform(task: Task, options: list[str]) -> int:
    """The status of the first command that fails, or 0."""
    try:
        programs = prepare(task)
        for program, *own in map(str.split, task.commands):
            run(programs / program, *own, *options)
    except subprocess.CalledProcessError as error:
        return error.returncode
    return 0


def matrix(options: list[str]) -> int:
    outcomes = {}
    for version, oldest in OLDEST_NUMPY.items():
        python = shutil.which(f"python{version}")
        for age, numpy in {"oldest": f"numpy=={oldest}", "newest": "numpy<3"}.items():
            task = TASKS["test"]._replace(environment=f".venv-{version}-{age}", python=python or "", numpy=numpy)
            outcome = "not on the path" if not python else "failed" if perform(task, options) else "passed"
            outcomes[f"Python {version}, {age} NumPy"] = outcome
    print(*(f"{name}: {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int("failed" in outcomes.values() or "passed" not in outcomes.values())


def main(arguments: list[str]) -> None:
    if sys.version_info < MINIMUM_PYTHON:
        sys.exit("burnish needs Python {}.{} or later".format(*MINIMUM_PYTHON))
    if not arguments or arguments[0] not in (*TASKS, "matrix"):
        sys.exit(__doc__)
    name, *options = arguments
    sys.exit(matrix(options) if name == "matrix" else perform(TASKS[name], options))


if __name__ == "__main__":
    main(sys.argv[1:])
