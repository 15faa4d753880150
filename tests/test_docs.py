"""Every example in the docs runs. A block that starts with a comment naming a file is saved as that file.

The other Python blocks of a page make one script. Each command of a `console` block must print what follows it, and
each `burnish` command of an `sh` block must succeed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import burnish

ROOT = Path(__file__).parents[1]
PROGRAMS = {"burnish": [sys.executable, "-m", "burnish"], "python": [sys.executable]}


def examples_of(page):
    """Its files, and its commands with what they print, if the page says."""
    files, script, commands = {}, [], []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            files[named[1]] = text
        elif language == "python":
            script.append(text)
        elif language == "console":
            commands += [each.split("\n", 1) for each in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
        elif language == "sh":
            commands += [(line, None) for line in text.splitlines() if line.startswith("burnish ")]
    if script:
        files["page.py"] = "\n".join(["import numpy as np", "import burnish", *script])
        commands.insert(0, ("python page.py", None))
    return files, commands


PAGES = [page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]) if examples_of(page)[1]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    files, commands = examples_of(page)
    if any(command.startswith("cc ") for command, _ in commands) and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    settings = {"PYTHONPATH": str(Path(burnish.__file__).parents[1]), "BURNISH_CACHE_DIR": str(tmp_path / "cache")}
    for command, printed in commands:
        program, *words = shlex.split(command, comments=True)
        done = subprocess.run(
            [*PROGRAMS.get(program, [program]), *words],
            cwd=tmp_path,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        assert printed is None or done.stdout == printed, command


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`(?!\]\()", "", page.read_text("utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                page.name,
                anchor,
            )
