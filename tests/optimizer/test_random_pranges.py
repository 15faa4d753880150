"""Random `prange` loops whose arithmetic is exact in any order, some reductions and some only nearly so."""

import importlib.util
import random

import numpy as np
import pytest
from differential import check
from library.strategies import ROUNDS

# `r` and `q` are running values, `k` a position, and `x` an item.
STEPS = """
{r} += x | {r} -= x | {r} = x + {r} | {r} += 1 | {r} += int(x) | {r} *= 1 - 2 * (i % 7 == 0)
{r} = max({r}, x) | {r} = min({r}, x) | {r} = max(x, {r}) | {r} = min(x, {r}) | {r} = np.maximum({r}, x)
if x > {r}: {r} = x | if {r} >= x: {r} = x | {r} = {r} if {r} > x else x
if x > {r}: {r} = x; k = i | if x <= {r}: {r} = x; k = i | if {r} > x: k = i; {r} = x | if x >= {r}: {r} = x; k = 1
if x > {r}: {r} = x - 1 | if x > {r}: k = i | if x > {r}: {r} = x; k += 1 | if x < {r}: {q} = x
if x > {r}: {r} = x; {q} += x
{r} = x | {r} = x - {r} | {r} = max({r}, {q}) | {r} = 5 | out[i] = {r} | out[i] += x | out[i] = a[picks[i]]
"""
STEP_LIST = [step.strip() for line in STEPS.split("\n") for step in line.split("|") if step]
AROUND = ("", "", "if i % 3:", "if x < 40:", "for x in a[i : i + 3]:")
STARTS = ("0", "0.0", "a[0]", "a[0] * 0", "-np.inf", "50")


def source(rng):
    lines = ["import numpy as np", "from burnish import prange", "def kernel(a, picks, out):"]
    lines += [
        f"  r, q, k = {rng.choice(STARTS)}, {rng.choice(STARTS)}, -1",
        "  for i in prange(len(a)):",
        "    x = a[i]",
    ]
    for names in rng.sample(["rq", "qr", "rq"], rng.choice((1, 2, 2, 3))):
        step, around = rng.choice(STEP_LIST).format(r=names[0], q=names[1]), rng.choice(AROUND)
        lines += [f"    {around}", f"      {step}"] if around else [f"    {step}"]
    return "\n".join([*lines, "  return r + 0, q + 0, k", ""])  # Adding 0 hides which zero a maximum chose.


@pytest.mark.parametrize("seed", range(15 * ROUNDS))
def test_it_gives_what_python_does(seed, tmp_path):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    (tmp_path / "kernel.py").write_text(text := source(rng))
    spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    dtype = rng.choice((float, float, np.int64, np.float32, np.int32))
    print(text, dtype)
    cases = [
        (numbers.integers(-99, 99, size).astype(dtype), numbers.permutation(size), np.zeros(size))
        for size in (9000, 37)
    ]
    check(module.kernel, *cases, exact=False)
