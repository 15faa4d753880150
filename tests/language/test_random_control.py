"""Random control flow over variables that change type, against CPython."""

import random

import numpy as np
import pytest
from differential import check

NAMES = "xyz"
VALUES = ("None", "0", "1.5", "n", "a[0]", "a[1:]", "a * 2", "(n, 2.5)", "x", "y", "z", "(a, t)", "t", "True")
CONDITIONS = (
    "t % 2",
    "t % 3 == 0",
    "n > 1",
    "t > 40",
    "a[0] > 2",
    "x is None",
    "t % 5 < 2 or n == 1",
    "n and t % 7 > 2",
)


def block(rng, depth, in_loop):
    return ["    " + line for _ in range(rng.randint(1, 3)) for line in statement(rng, depth, in_loop)]


def statement(rng, depth, in_loop):
    kinds = ["assign", "assign", "count", "store", "leave", *["if", "for", "while", "try"] * (depth > 0)]
    kind, test = rng.choice(kinds), rng.choice(CONDITIONS)
    if kind == "assign":
        return [f"{rng.choice(NAMES)} = {rng.choice(VALUES)}"]
    if kind == "count":
        return [f"t = (t * 3 + {rng.randint(1, 9)}) % 101"]
    if kind == "store":
        return [f"a[t % {rng.choice((3, 3, 4))}] += 1"]
    if kind == "leave":
        ways = ["return t, x", "raise ValueError(f'{t}')", "del z", *["break", "continue"] * 2 * in_loop]
        return [f"if {test}:", f"    {rng.choice(ways)}"]
    counter = f"i{depth}"
    heading = {
        "if": [f"if {test}:"],
        "for": [f"for {counter} in range(n):"],
        "while": [f"{counter} = 0", f"while {counter} < n:", f"    {counter} += 1"],
        "try": ["try:"],
    }[kind]
    lines = heading + block(rng, depth - 1, in_loop or kind in ("for", "while"))
    if kind == "try":
        clause = rng.choice(("except IndexError:", "except (ValueError, NameError):", "finally:"))
        return [*lines, clause, *block(rng, 0, in_loop)]
    return [*lines, "else:", *block(rng, depth - 1, in_loop)] if rng.random() < 0.4 else lines


def program(seed):
    rng = random.Random(seed)
    body = [*block(rng, 3, False), *block(rng, 2, False)]
    return "\n".join(["def f(a, n, t):", "    x = y = 0", "    if n: z = None", *body, "    return t, x, y\n"])


@pytest.mark.parametrize("seed", range(24))
def test_random_program(seed, load):
    print(source := program(seed))
    check(load(source).f, *[(np.arange(3.0), n, t) for n in (3, 0, 1, 2) for t in (0, 7, 44)])
