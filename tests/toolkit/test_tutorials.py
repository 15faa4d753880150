"""The docs' code blocks run. One that starts with a comment naming a file is saved as that file.

The other Python blocks of a page make one script, and each command of a `console` block must print what follows it.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import burnish

DOCS = Path(__file__).parents[2] / "docs"
COMMAND = ["-c", "from burnish.cli import main; main()"]


def python(*arguments, folder):
    environment = {**os.environ, "PYTHONPATH": str(Path(burnish.__file__).parents[1])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, text=True, timeout=120, **pipes)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize("page", ["toolkit.md", "opt.md", "ir.md"])
def test_page(page, tmp_path):
    script, commands = [], []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL):
        if named := re.match(r"(?:#|//) (\w+\.(?:py|ir))\n", text):
            (tmp_path / named[1]).write_text(text)
        elif language == "python":
            script.append(text)
        elif language == "console":
            commands += [each.split("\n", 1) for each in re.split(r"^\$ burnish ", text, flags=re.MULTILINE)[1:]]
    assert script or commands
    if script:
        (tmp_path / "page.py").write_text("\n".join(script))
        python("page.py", folder=tmp_path)
    for command, output in commands:
        assert python(*COMMAND, *shlex.split(command), folder=tmp_path) == output
