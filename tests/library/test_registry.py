"""The generated index and page are current, and the library loads only what a program uses."""

import subprocess
import sys

from scripts import generate_supported


def test_generated_files_are_current():
    generate_supported.load()
    advice = "run `python scripts/generate_supported.py`"
    assert generate_supported.INDEX.read_text(encoding="utf-8") == generate_supported.index_text(), advice
    assert generate_supported.PAGE.read_text(encoding="utf-8") == generate_supported.page_text(), advice


def test_a_function_loads_only_its_own_module():
    code = "import sys, numpy, burnish.library; burnish.library.find(numpy.nansum); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "burnish.library.missing" in loaded
    assert not {"burnish.library.products", "burnish.library.maths", "numpy.random"} & set(loaded)
