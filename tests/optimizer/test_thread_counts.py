"""No result depends on the number of threads."""

import os
import subprocess
import sys

SCRIPT = """
import hashlib
import numpy as np
import burnish

def reductions(a):
    return a.sum(), a.sum(axis=0), a.sum(axis=1), (a * a).mean(), a[:40] @ a[0], a.ravel()[::3].sum()

def rows(a):
    shifted = np.exp(a - a.max(axis=1, keepdims=True))
    return (shifted / shifted.sum(axis=1, keepdims=True),)

def products(a):
    return a @ a[:503], a[:, :5].T @ a[:, 5:12], (a @ a[0]) @ a

def reassociated(a):
    total = a[0, 0]
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            total += a[i, j] * 1.1
    return (total,)

data = np.random.default_rng(0).normal(size=(701, 503))
for function, a in ((reductions, data.astype("f4")), *((f, data) for f in (reductions, rows, products, reassociated))):
    compiled = burnish.jit(function, strict=True, fastmath=function is reassociated)
    assert "threads" in burnish.explain(compiled, a).trace.lowering
    digests = {hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in compiled(a))).hexdigest() for _ in "123"}
    print(*digests)
"""


def test_results_are_the_same_bits(tmp_path):
    script = tmp_path / "digests.py"
    script.write_text(SCRIPT)
    outputs = {
        subprocess.check_output([sys.executable, script], env={**os.environ, "BURNISH_NUM_THREADS": count}, text=True)
        for count in ("1", "2", "5")
    }
    assert len(outputs) == 1
    assert len(outputs.pop().split()) == 5
