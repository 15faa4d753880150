"""The check of CPython's and NumPy's layouts at start-up."""

import ctypes
import os
import subprocess
import sys

import pytest

from burnish.backends.native import layouts
from burnish.backends.native.support import checking

USED = {
    "Object": "type content",
    "Tuple": "length items",
    "List": "length",
    "Set": "fill used mask table finger",
    "SetSlot": "hash",
    "Array": "data rank base dtype flags mem_handler",
    "DType": "scalar_type kind",
    "MemoryHandler": "name version",
}


def test_this_process_passes():
    assert checking.mismatch() is None


@pytest.mark.parametrize(("name", "field"), [(name, field) for name in USED for field in USED[name].split()])
def test_a_field_that_has_moved_is_noticed(monkeypatch, name, field):
    fields = list(layouts.STRUCTURES[name]._fields_)
    fields.insert([each for each, _ in fields].index(field), ("new", ctypes.c_int64))
    monkeypatch.setattr(layouts, name, type(name, (ctypes.Structure,), {"_fields_": fields}))
    assert "is not one that compiled code knows" in checking.mismatch.__wrapped__()


def test_another_numpy_and_a_free_threaded_build_are_noticed(monkeypatch):
    monkeypatch.setattr(checking, "NUMPY_ABI", 3 << 24)
    assert "NumPy's C interface" in checking.mismatch.__wrapped__()
    monkeypatch.setattr(ctypes.pythonapi, "_Py_DecRefShared", None, raising=False)
    assert "free-threaded" in checking.mismatch.__wrapped__()


def test_a_mismatch_runs_in_cpython_and_says_why(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import burnish, sys\n"
        "from burnish.backends.native import layouts\n"
        "layouts.FUNCTION_FIELDS['__code__'] += 8 * int(sys.argv[1])\n"
        "print(burnish.jit(lambda x: x + 1)(2))\n"
    )
    environment = {**os.environ, "BURNISH_CACHE": "1", "BURNISH_CACHE_DIR": str(tmp_path / "cache")}
    for moved in (0, 1):  # The second run finds code in the cache.
        done = subprocess.run([sys.executable, script, str(moved)], env=environment, capture_output=True, text=True)
        assert done.stdout == "3\n"
        assert ("error: the layout of functions in CPython" in done.stderr) == bool(moved)
