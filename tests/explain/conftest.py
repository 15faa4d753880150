import linecache
import sys
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from burnish.cli import app


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder. `project(name, text)` writes a file in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "160")

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        linecache.clearcache()  # Each command is a process of its own to a user.
        return path

    yield write
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def run(project):
    """Run the command, require an exit status, and give all that it printed."""

    def invoke(*arguments, status=0):
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return invoke
