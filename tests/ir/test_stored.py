"""IR text is a stored format. `stored/N/` has files as version N wrote them, and they are never written again.

If one stops reading, an op or the syntax has changed in a way that breaks users' files. Undo that, or raise
`FORMAT_VERSION`, have the parser read the old form too, and add a folder for the new version.
"""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from burnish.cli import app
from burnish.ir import parse_module, print_module
from burnish.ir.text import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"


def test_every_version_has_files():
    assert {int(path.parent.name) for path in STORED.glob("*/*.ir")} == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.ir")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_file_opens(path):
    text = path.read_text("utf-8")
    printed = print_module(parse_module(text, str(path)), locations=True)
    if path.parent.name == str(FORMAT_VERSION):
        assert printed == text[text.index("burnish-ir") :]
    if text.startswith("// run:"):
        result = CliRunner().invoke(app, ["opt", str(path), "--run"])
        assert result.output == text.splitlines()[0].removeprefix("// run: ") + "\n"
