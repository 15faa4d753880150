"""Each case agrees with CPython on all of its inputs. Only those in `known_refusals.txt` may be refused."""

import ast
import importlib
import inspect
import re
import textwrap
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from differential import check

import burnish

HERE = Path(__file__).parent
KNOWN_REFUSALS = set((HERE / "known_refusals.txt").read_text().split())
CASES = {
    f"{path.stem}.{name}": function
    for path in sorted(HERE.glob("topics/*.py"))
    for name, function in vars(importlib.import_module(f"cases.topics.{path.stem}")).items()
    if hasattr(function, "factories")
}

# The contract lets these round differently, or give the other zero of two.
REDUCTIONS = "sum|prod|mean|average|var|std|dot|inner|matmul|linalg|fft|trace|reduce|accumulate|min|max|clip|sort"
FUNCTIONS = "exp|log|pow|sin|cos|tan|hypot|cbrt|erf|gamma|angle|complex|cmath"
INEXACT = re.compile(f"{REDUCTIONS}|{FUNCTIONS}")


def may_round(function, seen=()):
    """Whether it, or a helper that it calls, uses anything that is not promised to the bit."""
    body = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].body
    for node in (node for statement in body for node in ast.walk(statement)):
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        helper = function.__globals__.get(name)
        if isinstance(node, ast.Pow | ast.MatMult) or isinstance(getattr(node, "value", None), complex):
            return True
        if inspect.isfunction(helper):
            if helper not in seen and may_round(helper, (*seen, helper)):
                return True
        elif INEXACT.search(name):
            return True
    return False


def brings_rounding(argument):
    return callable(argument) or (isinstance(argument, np.ndarray | np.generic | complex) and np.iscomplexobj(argument))


def is_exact(function):
    return not may_round(function) and not any(brings_rounding(each) for make in function.factories for each in make())


INDEXED_BY_THEMSELVES = (
    "aliasing.array_indexed_by_itself",
    "arranging.scatter_by_its_own_target",
    "arranging.scatter_of_its_own_target",
)


def numpy_overwrites_its_indices():
    order = np.array([2, 0, 1])
    order[order] = np.arange(3)
    return order.tolist() != [1, 2, 0]


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    function, factories = CASES[name], list(CASES[name].factories)
    if name in INDEXED_BY_THEMSELVES and numpy_overwrites_its_indices():
        pytest.skip("this NumPy does not read all of a statement's inputs before it writes")
    exact = is_exact(function)
    try:
        check(function, *factories, exact=exact)
    except burnish.UnsupportedError as refusal:
        if name not in KNOWN_REFUSALS:
            raise
        for make in factories:  # One refused input must not hide a wrong result for another.
            with suppress(burnish.UnsupportedError):
                check(function, make, exact=exact)
        pytest.xfail(refusal.reason)


@pytest.mark.parametrize("name", sorted(name for name in CASES.keys() - KNOWN_REFUSALS if "million" not in name)[::4])
def test_case_on_the_tape(name):
    """`BURNISH_TEST_BACKEND=tape` runs all of them."""
    function = CASES[name]
    check(function, *function.factories, exact=is_exact(function), backend="tape")


def test_known_refusals_are_cases():
    assert KNOWN_REFUSALS.issubset(CASES)
