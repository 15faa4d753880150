"""The rules that rearrange products and sums. All items are small whole numbers, so every order gives the same."""

import numpy as np
import pytest
from differential import check

import burnish


def numbers(*shape, dtype=float):
    return np.random.default_rng(shape).integers(1, 4, shape).astype(dtype)


def outcome(function, *cases):
    """How each optimization fired for the first case, and the code of each decline."""
    trace = burnish.explain(check(function, *cases), *cases[0]).trace
    return {(each.opt, each.how) for each in trace.fired} | {(each.opt, each.code) for each in trace.declines}


def upper_gram(a):
    out = np.zeros((a.shape[1], a.shape[1]), a.dtype)
    for i in range(a.shape[1]):
        out[i, i:] = a[:, i] @ a[:, i:]
    return out


def each_pair(a):
    out = np.zeros((len(a), len(a)), a.dtype)
    for i in range(len(a)):
        for j in range(i + 1, len(a)):
            out[i, j] = np.dot(a[i] + 1, a[j])
    return out


def best_matches(a):
    return [np.argmax(a[::-1] @ row) for row in a]


def from_the_rows_below(a):
    for i in range(len(a)):
        a[i] = (a[i + 1 :, 0] @ a[i + 1 :]) % 5 + 1


@pytest.mark.parametrize("function", [upper_gram, each_pair, best_matches, from_the_rows_below])
def test_a_loop_of_products_is_blocked(function):
    cases = [(numbers(*shape),) for shape in ((150, 140), (300, 290), (129, 129), (70, 70))]
    assert ("block-products", "loop-of-products") in outcome(function, *cases)


def forwards(m, x):
    for i in range(len(x)):
        x[i] = (x[i] + m[i, :i] @ x[:i]) % 7


def backwards(m, x):
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] + m[i + 1 :, i] @ x[i + 1 :]) % 7


@pytest.mark.parametrize("function", [forwards, backwards])
def test_a_recurrence_is_blocked(function):
    cases = [(numbers(n, n), numbers(n)) for n in (50, 16, 17, 2, 700)]
    assert ("block-products", "recurrence") in outcome(function, *cases)


def changes_its_matrix(m, x):
    for i in range(len(x)):
        m[-1 - i] = m @ m[i] % 7


def changes_its_terms(m, x):
    for i in range(len(x)):
        x[i // 2] = m[i, :i] @ x[:i] % 7


def runs_past_the_end(m, x):
    for i in range(len(x)):
        x[i] = (m @ m[i + 5])[0]


@pytest.mark.parametrize(
    ("function", "code"),
    [(changes_its_matrix, "operand-written"), (changes_its_terms, "operand-written"), (runs_past_the_end, None)],
)
def test_no_sum_is_taken_before_its_terms_are_ready(function, code):
    found = outcome(function, (numbers(40, 40), numbers(40)))
    assert {how for keyword, how in found if keyword == "block-products"} <= {code, "unproved-range"}
    assert code is None or ("block-products", code) in found


def chained(a, x, y):
    return (a @ x) @ a


def side_by_side(a, x, y):
    x += y @ a
    y += a @ a[0]


def updated_first(a, x, y):
    a += np.outer(y, x)
    rows = a.sum(1)
    return a.sum(0, keepdims=True), rows, a - 1


@pytest.mark.parametrize("function", [chained, side_by_side, updated_first])
def test_a_sum_across_rows_shares_their_pass(function):
    cases = [(numbers(n, m), numbers(m), numbers(n)) for n, m in ((70, 20), (1001, 301), (5000, 5))]
    assert ("tile", "across-rows") in outcome(function, *cases)


def needs_the_total(a, x, y):
    return a @ (y @ a)


def reads_another_row(a, x, y):
    a += 1
    return y @ a[::-1]


@pytest.mark.parametrize("function", [needs_the_total, reads_another_row])
def test_a_pass_is_not_shared_across_a_dependence(function):
    found = outcome(function, (numbers(100, 30), numbers(30), numbers(100)))
    assert ("tile", "across-rows") not in found
    assert (("tile", "needs-total") in found) == (function is needs_the_total)


def test_totals_are_taken_abreast():
    assert ("unroll", "rows-abreast") in outcome(lambda a: a @ a[0], *[(numbers(n, 40),) for n in range(5, 10)])
    assert ("unroll", "few-totals") in outcome(lambda a: (a.T @ a, a.min(0)), (numbers(30_001, 3),))


@pytest.mark.parametrize(("dtype", "item"), [(bool, True), (np.uint8, 255), (np.int16, -32768), (np.uint16, 65535)])
def test_a_count_outgrows_its_narrow_lanes(dtype, item):
    check(lambda a: a.sum(), (np.full(2_500_001, item, dtype),))


def test_any_and_all_find_an_item_at_each_edge_of_a_block():
    compiled = burnish.jit(lambda a: (a.any(), (~a).all(), a.reshape(2, -1).any(1).sum()), strict=True)
    for at in (0, 63, 64, 319, 320, 8191, 8192, 20_000, 39_999):
        assert compiled(np.arange(40_000) == at) == (True, False, 1)
    assert compiled(np.zeros(40_000, bool)) == (False, True, 0)
