"""Run a function in CPython and compiled, and require the same outcome.

The outcome is the value, type, dtype, shape, memory order, writeability and sharing of the result, or the class of the
exception, together with the state of the arguments afterwards.
"""

import copy
import itertools
import os
import warnings
from dataclasses import dataclass

import numpy as np
import pytest

import burnish

BACKEND = os.environ.get("BURNISH_TEST_BACKEND", "native")  # For the tests that name none.
ROUNDING = 64  # The error that an inexact comparison allows, in units of the dtype's epsilon.
NUMBERS = (bool, int, float, complex, np.generic)


@dataclass
class Outcome:
    arguments: tuple
    result: object = None
    error: Exception | None = None


def check(function, *cases, exact=True, **options):
    """Each case is a tuple of arguments, or a function that makes one. Use the latter for arguments that overlap.

    With `exact`, real floats match bit for bit, except for which NaN they are. `options` go to `burnish.jit`.
    """
    compiled = burnish.jit(function, **{"strict": True, "backend": BACKEND, **options})
    for number, case in enumerate(cases or [()]):
        want, got = (observe(each, case() if callable(case) else _clone(case)) for each in (function, compiled))
        try:
            compare_outcomes(want, got, exact)
        except AssertionError as error:
            error.add_note(f"in case {number} of {function.__name__}: {', '.join(map(_describe, want.arguments))}")
            raise
    return compiled


def refused(function, *arguments, match=None):
    with pytest.raises(burnish.UnsupportedError, match=match):
        burnish.jit(function, strict=True)(*arguments)


def _clone(value):
    """A deep copy in which each array keeps its strides and flags."""
    if type(value) in (tuple, list):
        return type(value)(map(_clone, value))
    if type(value) is not np.ndarray or value.dtype.hasobject:
        return copy.deepcopy(value)
    reaches = [stride * (extent - 1) for stride, extent in zip(value.strides, value.shape) if value.size]
    memory = np.zeros(sum(map(abs, reaches)) + value.itemsize, np.uint8)
    twin = np.ndarray(value.shape, value.dtype, memory, -sum(min(reach, 0) for reach in reaches), value.strides)
    twin[...] = value
    twin.flags.writeable = value.flags.writeable
    return twin


def _describe(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)} with strides {value.strides}"
    return repr(value)


def observe(function, arguments):
    assert isinstance(arguments, tuple | list), "a case is a tuple of arguments"  # Or both sides would fail alike.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return Outcome(arguments, result=function(*arguments))
        except burnish.UnsupportedError:
            raise
        except Exception as error:
            return Outcome(arguments, error=error)


def compare_outcomes(want, got, exact=True):
    if want.error:
        public = next(kind for kind in type(want.error).__mro__ if "._" not in kind.__module__)
        if not isinstance(got.error, public):
            raise AssertionError(f"raised {got.error!r}, expected {want.error!r}") from got.error
    elif got.error:
        raise AssertionError(f"raised {got.error!r}") from got.error
    else:
        broadcast = any(0 in array.strides for array in _arrays_in(want.arguments))  # Then no order is documented.
        assert_same(want.result, got.result, exact, order=not broadcast)
        differences = _sharing(want) ^ _sharing(got)
        assert not differences, f"these pairs of arrays share memory differently: {sorted(differences)}"
    assert_same(want.arguments, got.arguments, exact, "arguments")


def _arrays_in(value):
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, np.ndarray) else []


def _sharing(outcome):
    pairs = itertools.combinations(enumerate(_arrays_in((outcome.result, outcome.arguments))), 2)
    return {(i, j) for (i, a), (j, b) in pairs if np.shares_memory(a, b)}


def assert_same(want, got, exact=True, where="result", order=True):
    both_numpy = isinstance(want, np.generic) and isinstance(got, np.generic)  # Their dtypes are compared below.
    assert both_numpy or type(got) is type(want), f"{where}: {type(got).__name__}, expected {type(want).__name__}"
    if isinstance(want, (np.ndarray, *NUMBERS)):
        _assert_same_numbers(np.asarray(want), np.asarray(got), exact, where)
    if isinstance(want, np.ndarray):
        assert got.flags.writeable == want.flags.writeable, f"{where}: writeable is {got.flags.writeable}"
        for flag in ("c_contiguous", "f_contiguous") if order else ():
            assert getattr(got.flags, flag) >= getattr(want.flags, flag), f"{where}: not {flag}"
    elif isinstance(want, dict):
        assert_same(list(want.items()), list(got.items()), exact, where)
    elif isinstance(want, tuple | list):
        assert len(got) == len(want), f"{where}: {len(got)} items, expected {len(want)}"
        for position, pair in enumerate(zip(want, got)):
            assert_same(*pair, exact, f"{where}[{position}]", order)
    elif isinstance(want, np.random.Generator):
        assert got.bit_generator.state == want.bit_generator.state, f"{where}: the generator is in another state"
    elif not (isinstance(want, NUMBERS) or callable(want)):
        assert got == want, f"{where}: {got!r}, expected {want!r}"


def _assert_same_numbers(want, got, exact, where):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{where}: {_describe(got)}, expected {_describe(want)}"
    same = want == got
    if want.dtype.kind == "f" and exact:
        same = (same & (np.signbit(want) == np.signbit(got))) | (np.isnan(want) & np.isnan(got))
    elif want.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            size = np.abs(want)
            floor = 0 if exact else min(1.0, float(size.max(initial=0, where=np.isfinite(size))))  # For cancellation.
            close = np.abs(want - got) <= (4 if exact else ROUNDING) * np.finfo(want.dtype).eps * (size + floor)
        same = same | (close & np.isfinite(size)) | (np.isnan(want) & np.isnan(got))
    if not np.all(same):
        at = np.argmin(same)
        raise AssertionError(f"{where}: {got.flat[at]!r}, expected {want.flat[at]!r} at flat index {at}")
