import math

import numpy as np
from cases import case


@case(lambda: (np.array([3, 5, 7]), 5), lambda: (np.array([3, 5, 7]), 4), lambda: (np.zeros(0, int), 1))
def for_else_search(a, target):
    for i in range(len(a)):
        if a[i] == target:
            break
    else:
        i = -1
    return i


@case(lambda: (np.array([[1, -1, 2], [3, 4, 5], [0, 9, 9], [7, 7, 7]]),), lambda: (np.zeros((2, 0), int),))
def nested_break_continue_else(m):
    total = 0
    for i in range(m.shape[0]):
        for j in range(m.shape[1]):
            if m[i, j] < 0:
                continue
            if m[i, j] == 0:
                break
            total += int(m[i, j])
        else:
            continue
        break
    return total, i


@case(lambda: (10, -1, -3), lambda: (0, 5, -1), lambda: (0, 5, 0), lambda: (2**63 - 6, 2**63 - 1, 4))
def range_with_runtime_step(start, stop, step):
    count = 0
    last = 0
    for i in range(start, stop, step):
        count += 1
        last = i
    return count, last, len(range(start, stop, step))


@case(
    lambda: (np.array([1.5, 2.5]),),
    lambda: (np.zeros(0),),
    lambda: (np.array([True, True]),),
    lambda: (np.array([1j]),),
)
def accumulator_changes_type(x):
    s = 0
    for i in range(len(x)):
        s += x[i]
    return s


@case(lambda: (np.array([1.0, 3.0]),), lambda: (np.array([-1.0]),), lambda: (np.array([-1.0, 0.0]),))
def mean_of_positives_divides_by_zero(x):
    s = 0.0
    n = 0
    for v in x:
        if v >= 0:
            s += v
        if v > 0:
            n += 1
    return s / n


@case(
    lambda: (np.array([2**53 + 1, 2**53 + 3]),),
    lambda: (np.zeros(0, int),),
    lambda: (np.array([np.nan, 2.0], np.float32),),
)
def running_minimum_from_infinity(x):
    best = math.inf
    for v in x:
        if v < best:
            best = v
    return best


@case(lambda: (2**53 + 1, False), lambda: (2**53 + 1, True), lambda: (3, True))
def branch_merges_int_and_float(n, halve):
    if halve:
        n = n / 2
    return n, n % 2


@case(lambda: (3,), lambda: (1,), lambda: (0,))
def loop_variable_after_loop(n):
    for i in range(n):  # noqa: B007
        pass
    return i


@case(lambda: (5,), lambda: (0,))
def rebinding_loop_variable_and_bound(n):
    visits = 0
    i = -1
    for i in range(n):
        i += 10
        n -= 1
        visits += 1
    return visits, i, n


@case(lambda: (np.array([3.0, 4.0]),), lambda: (np.zeros(2),))
def returns_scalar_or_array(v):
    norm = np.sqrt(v @ v)
    if norm == 0:
        return 0
    return v / norm


@case(lambda: (90,), lambda: (1,), lambda: (0,))
def tuple_swap_fibonacci(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


@case(lambda: (np.arange(4.0), np.arange(3)), lambda: (np.zeros(0), np.arange(3)))
def enumerate_zip_reversed_shortest(x, w):
    s = 0.0
    for k, (a, b) in enumerate(zip(reversed(x), w), start=1):
        s += k * a * b
    return s


@case(lambda: (np.ones(3), np.ones(3), np.zeros(3)), lambda: (np.ones(3), np.ones(2), np.zeros(3)))
def strict_zip_fails_late(x, y, out):
    for i, (a, b) in enumerate(zip(x, y, strict=True)):
        out[i] = a + b


@case(lambda: (np.zeros(40), 41), lambda: (np.zeros(3), 100), lambda: (np.zeros(0), 1))
def stores_before_index_error_raises(out, n):
    for i in range(n):
        out[i] = i + 1.0


@case(
    lambda: (np.array([4.0] * 19 + [-1.0] + [9.0] * 20), np.zeros(1, int)),
    lambda: (np.array([-1.0, 4.0]), np.zeros(1, int)),
)
def no_stores_after_domain_error_raises(x, calls):
    for i in range(x.size):
        calls[0] += 1
        x[i] = math.sqrt(x[i])


@case(lambda: (np.array([1.0, 0.0, -1.0, 4.0]),), lambda: (np.zeros(0),))
def try_except_finally_in_loop(x):
    s = 0.0
    seen = 0
    for v in x:
        try:
            s += 1.0 / math.sqrt(v)
        except ZeroDivisionError:
            continue
        except ValueError:
            break
        finally:
            seen += 1
    return s, seen


@case(lambda: (np.array([1.0]),), lambda: (np.array([1.0, 2.0]),), lambda: (np.zeros(0),), lambda: (np.array(-1.0),))
def array_truth_value(a):
    if a > 0:
        return 1
    return 0


@case(lambda: (np.ones(5),), lambda: (np.ones(1),))
def iteration_sees_later_writes(a):
    for i, v in enumerate(a):
        if i + 1 < len(a):
            a[i + 1] += v
    return a
