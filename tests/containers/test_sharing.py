"""Random programs in which arrays and lists reach one another through containers.

`BURNISH_SHARING_PROGRAMS` sets how many are tried.
"""

import os
import random
import runpy

import numpy as np
import pytest
from differential import check

ARRAYS = ["a", "b", "s", "t", "pile[k % len(pile)]", "pile[-1]", "pile[0]", "table[k % 2]"]
LISTS = ["xs", "ys", "rows[k % len(rows)]", "rows[0]"]
STATEMENTS = [
    "s = {A} + {A}",
    "t = {A} * 0.5",
    "s = {A}",
    "t = {A}[::-1]",
    "t = np.zeros(6)",
    "s = {A}.copy()",
    "{A}[:] = {A} - {A}",
    "{A}[1:] += {A}[:-1]",
    "{A}[k % 6] = {A}[2] + 1",
    "total += {A}.max()",
    "for j in range(1, len(a)): {A}[j] = {A}[j - 1] * 0.5 + {A}[j]",
    "for j in range(len(a)): {A}[0] += {A}[j]",
    "pile.append({A})",
    "pile.append({A} - 1)",
    "pile[0] = {A}",
    "s = pile.pop() if len(pile) > 1 else s",
    "table[k % 2] = {A}",
    "{L}.append(k)",
    "{L}[0] = {L}[-1] + 1",
    "{L}[-1] += total",
    "xs = {L}",
    "ys = {L}[:2] + [k]",
    "ys = [k, 1]",
    "rows.append({L})",
    "rows[0] = {L}",
    "total += len({L}) + {L}[0]",
    "total += {L} is {L}",
    "for v in {L}[:3]: {L}.append(v)",
    "k += 1",
]


def block(rng, depth):
    for _ in range(rng.randint(2, 7 - 2 * depth)):
        if depth < 2 and rng.random() < 0.25:
            yield rng.choice(["for k in range(n):", "if k % 2:", "if total > 9:"])
            yield from ("    " + line for line in block(rng, depth + 1))
        else:
            line = rng.choice(STATEMENTS)
            while "{" in line:
                line = line.replace("{A}", rng.choice(ARRAYS), 1).replace("{L}", rng.choice(LISTS), 1)
            yield line


def arguments():
    a, b, xs = np.arange(6.0), np.arange(6.0) ** 2, [1, 2]
    return a, b, xs, [xs, [3]], 3


@pytest.mark.parametrize("seed", range(int(os.environ.get("BURNISH_SHARING_PROGRAMS", "20"))))
def test_program(seed, tmp_path):
    start = ["k, total, s, t, ys = n, 0.0, a * 2, b + 1, [n]", "pile, table = [s, a], {0: t, 1: b}"]
    lines = [*start, *block(random.Random(seed), 0), "return total, s, t, xs, ys, pile, table"]
    path = tmp_path / "program.py"
    path.write_text(
        "import numpy as np\ndef program(a, b, xs, rows, n):\n" + "".join(f"    {line}\n" for line in lines)
    )
    print(path.read_text())
    check(runpy.run_path(str(path))["program"], arguments)
