"""What keeps a compile short and small, as far as it can be counted."""

import gc
import os
import subprocess
import sys

import numpy as np

import burnish
from burnish.dialects import arrays

FIRST_COMPILE = """
import sys
import numpy as np
import burnish

def centered(a):
    return np.where(a > 0, a - a.mean(), 0.0)

assert burnish.jit(centered, strict=True)(np.arange(5.0)).tolist() == [0, -1, 0, 1, 2]
print(*sys.modules)
"""


def test_a_first_compile_loads_only_the_library_that_it_uses(tmp_path):
    (script := tmp_path / "script.py").write_text(FIRST_COMPILE)
    loaded = subprocess.check_output([sys.executable, script], text=True, env=os.environ | {"BURNISH_CACHE": "0"})
    unused = ("advanced_indexing", "conversions", "messages", "powers", "strings")
    assert not {f"burnish.library.{name}" for name in unused} & set(loaded.split())


def smoothed(a):
    return np.sqrt(a[1:] * a[:-1]).sum()


def test_a_stage_breaks_up_the_last_one_without_the_collector():
    def whole():
        return sum(type(each) is arrays.Reduce and hasattr(each, "regions") for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = whole()
        assert burnish.jit(smoothed, strict=True, cache=False)(np.ones(9)) == 8
        assert whole() == before
    finally:
        gc.enable()
