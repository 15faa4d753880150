import itertools
import os
import subprocess
import sys
import textwrap
import types

import pytest

PRELUDE = "import numpy as np, burnish\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The cache is on, and empty."""
    monkeypatch.setenv("BURNISH_CACHE", "1")
    monkeypatch.setenv("BURNISH_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def load(folder, tmp_path, monkeypatch):
    """Runs source as a module whose objects are all new, as they would be in another process."""
    numbers = itertools.count()

    def load(source, name="program"):
        path = tmp_path / f"{name}{next(numbers)}.py"
        path.write_text(PRELUDE + textwrap.dedent(source))
        module = types.ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(path.read_text(), path, "exec", dont_inherit=True), vars(module))
        return module

    return load


@pytest.fixture
def run(folder, tmp_path):
    """Runs source as a script, and gives what it prints."""

    def run(source, *arguments, name="script", **variables):
        (script := tmp_path / f"{name}.py").write_text(PRELUDE + textwrap.dedent(source))
        command = [sys.executable, "-W", "error::UserWarning", script, *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
