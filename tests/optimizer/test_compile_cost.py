"""What keeps a compile short and small, as far as it can be counted."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from differential import check

import burnish
from burnish.dialects import arrays
from burnish.passes.accesses import Accesses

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


def own_rows(a):
    for i in range(len(a)):
        a[i, 0] = a[i, 1] + 1
        a[i, 2] = a[i, 3] * a[i, 4]


def own_records(a):
    flat = a.ravel()
    for i in range(len(a)):
        flat[5 * i] = flat[5 * i + 4] + 1
        flat[5 * i + 2] = flat[5 * i + 3] * 2


def into_a_later_record(a):
    flat = a.ravel()
    for i in range(len(a) - 9):
        flat[5 * i + 45] = flat[5 * i] + 1


@pytest.mark.parametrize("function", [own_rows, own_records, into_a_later_record])
def test_accesses_to_one_strip_are_not_compared_in_pairs(function, monkeypatch):
    pairs, compare = [], Accesses.own_iterations
    monkeypatch.setattr(Accesses, "own_iterations", lambda *arguments: pairs.append(1) or compare(*arguments))
    burnish.explain(function, grid := np.arange(500.0).reshape(100, 5))
    assert bool(pairs) == (function is into_a_later_record)
    check(function, (grid,))
