"""The pages on exporting run. A block that starts with a comment naming a file is saved as that file."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from c import compilers
from typer.testing import CliRunner

from burnish.cli import app

DOCS = Path(__file__).parents[2] / "docs"


def output_of(command):
    program, *words = shlex.split(command)
    if program == "burnish":
        return CliRunner().invoke(app, words).output
    return subprocess.run([program, *words], stdout=subprocess.PIPE, text=True, check=True, timeout=300).stdout


@pytest.mark.parametrize("page", ["export.md", "c.md"])
def test_page(page, tmp_path, monkeypatch):
    if page == "c.md":
        compilers.use(monkeypatch, "cc")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    blocks, modules = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S), set(sys.modules)
    assert {"python", "console"} <= {language for language, _ in blocks}
    for number, (language, text) in enumerate(blocks):
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(compile(text, f"{page}, block {number}", "exec"), {})
        else:
            for command, printed in (each.split("\n", 1) for each in re.split(r"^\$ ", text, flags=re.M)[1:]):
                assert output_of(command) == printed
    for name in {path.stem for path in tmp_path.glob("*.py")} - modules:
        sys.modules.pop(name, None)
