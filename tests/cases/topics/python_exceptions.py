"""Exceptions that are caught, looked at and raised again."""

# ruff: noqa: B904, SIM105

import contextlib
import math

import numpy as np
from cases import case_of


def grid(*shape):
    return np.arange(1.0, np.prod(shape) + 1.0).reshape(shape)


@case_of((grid(2, 2) + np.eye(2),), (np.ones((2, 2)),))
def singular_fallback(m):
    try:
        x = np.linalg.solve(m, np.ones(2))
    except np.linalg.LinAlgError:
        x = np.zeros(2)
    return x


def lookup(k):
    if k > 2:
        raise KeyError(k)
    return k * 2


@case_of(np.array([1, 5, 2, 7]))
def catch_key_error(a):
    s = 0
    for k in a:
        try:
            s += lookup(k)
        except LookupError as e:
            s -= e.args[0]
    return s


class Diverged(ArithmeticError):
    def __init__(self, step):
        super().__init__(f"at {step}")
        self.step = step


@case_of(3, 100)
def custom_exception(n):
    try:
        for i in range(n):
            if i > 10:
                raise Diverged(i)
    except ArithmeticError as e:
        return str(e)
    return "ok"


@case_of(0, 2)
def message_of_caught(n):
    try:
        return 1.0 / n
    except ZeroDivisionError as e:
        return f"failed: {e}"


@case_of((grid(3), grid(2)), (grid(3), grid(3)))
def catch_broadcast(a, b):
    try:
        a += b
        return a[np.array([0, 5])]
    except (ValueError, IndexError) as e:
        return isinstance(e, ValueError)


@case_of(grid(3), grid(0))
def nonlocal_in_try(a):
    calls = 0

    def f(v):
        nonlocal calls
        calls += 1
        return math.log(v - 2)

    for v in a:
        try:
            f(v)
        except ValueError:
            pass
    return calls


@case_of(2.0, -2.0)
def suppress_manager(x):
    r = -1.0
    with contextlib.suppress(ValueError):
        r = math.sqrt(x)
    return r


@case_of(0, 1, 2, 3)
def nested_try(n):
    log = 0
    try:
        try:
            if n == 0:
                raise KeyError("k")
            if n == 1:
                raise ValueError("v", 2)
            if n == 2:
                return log
        except KeyError:
            log += 1
            raise TypeError
        else:
            log += 10
        finally:
            log += 100
    except (TypeError, ValueError) as e:
        return log, type(e).__name__, len(e.args)
    return -log


@case_of(0, 1)
def exception_saved(n):
    err = None
    for i in range(3):
        try:
            1 // (i - n)
        except ZeroDivisionError as e:
            err = e
    if err is not None:
        raise err


@case_of((np.eye(2),), (-np.eye(2),))
def cholesky_jitter(m):
    for k in range(5):
        try:
            return np.linalg.cholesky(m + k * np.eye(2)), k
        except np.linalg.LinAlgError:
            continue
    raise RuntimeError(f"failed for {m.shape}")


@case_of((np.ones((2, 2)),), (np.ones((2, 3)),))
def linalg_error_passes_through(m):
    try:
        return np.linalg.inv(m)
    except KeyError:
        return None
    finally:
        m[0, 0] = 9


@case_of(-1.0, 1.0)
def draw_error_caught(s):
    rng = np.random.default_rng(1)
    try:
        x = rng.normal(0, s)
    except ValueError as e:
        return str(e), rng.random()
    return x


@case_of({1: 2}, {})
def dict_eafp(d):
    t = 0
    for k in range(3):
        try:
            t += d[k]
        except KeyError:
            d[k] = k
    try:
        for k, v in d.items():
            t += v // k
    except ZeroDivisionError:
        pass
    return t, next(iter(d)), list(zip(d.keys(), d.values()))


def descend(a, n):
    if n == 0:
        return 1 // int(a[0])
    a[1] += 1
    inner = descend(a, n - 1)
    if n == 3:
        raise ValueError(f"at depth {n}")
    return inner + 1 / (int(a[0]) - 2)


@case_of((np.array([0, 0]), 4), (np.array([1, 0]), 2), (np.array([1, 0]), 5), (np.array([2, 0]), 2), (np.ones(1), 1))
def error_from_a_recursion(a, n):
    try:
        return descend(a, n)
    except (ZeroDivisionError, ValueError) as error:
        return str(error)
    finally:
        a[0] = 9


def retry(n):
    if n < 0:
        raise KeyError(n)
    try:
        return retry(n - 2) + 1
    except KeyError as error:
        if n < 3:
            raise
        return error.args[0] * 100


@case_of(7, 2, 4)
def try_around_a_recursive_call(n):
    return retry(n)
