"""Set up a virtual environment and run a task in it. Needs only Python 3.11 or later.

    python scripts/run.py bench [OPTIONS]   compile the example programs and show the speedups
    python scripts/run.py test [OPTIONS]    run the tests
    python scripts/run.py lint              check style, types and the direction of imports
    python scripts/run.py ratchet           check that the benchmark programs have lost no optimization
    python scripts/run.py baseline          accept what fires in them now

Options go to the command that the task runs.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MINIMUM_PYTHON = (3, 11)


class Task(NamedTuple):
    environment: str
    requirement: str
    commands: tuple[str, ...]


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
    wanted = "\n".join([str(ROOT), sys.version, (ROOT / "pyproject.toml").read_text(encoding="utf-8")])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        print(f"Installing burnish into {task.environment}", flush=True)
        venv.create(home, clear=True, symlinks=os.name != "nt", with_pip=True)
        run(programs / "python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", task.requirement)
        stamp.write_text(wanted, encoding="utf-8")
    return programs


def run(program: Path, *arguments: str) -> None:
    """Run a program at the root of the checkout, and exit with its status if it fails."""
    if status := subprocess.call([str(program), *arguments], cwd=ROOT):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if sys.version_info < MINIMUM_PYTHON:
        sys.exit("burnish needs Python {}.{} or later".format(*MINIMUM_PYTHON))
    if not arguments or arguments[0] not in TASKS:
        sys.exit(__doc__)
    task = TASKS[arguments[0]]
    programs = prepare(task)
    for command in task.commands:
        program, *options = command.split()
        run(programs / program, *options, *arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
