"""The kernel behind `buf.product`, with its blocks scaled down so that small matrices have several of each."""

import itertools
import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from differential import check

import burnish
from burnish.backends import native, tape
from burnish.passes import PassContext
from burnish.pipeline import compile_call

SMALL_BLOCKS = {
    "DEPTH": 16, "FEW_ROWS": 4, "STREAMS": 3, "STREAM_BYTES": 128, "MIN_BAND": 8, "TASK_CYCLES": 20,
    "PART_TERMS_PER_ROW": 1,
}  # fmt: skip
SMALL_CACHES = {"first_cache": 512, "second_cache": 8192}
MACHINES = {
    "avx512": {"vector_bytes": 64, "vector_registers": 32, "masks": True},
    "avx2": {"vector_bytes": 32, "vector_registers": 16, "masks": False},
    "few registers": {"vector_bytes": 16, "vector_registers": 8, "masks": False, "fma": False},
    "scalar": {"vector_bytes": 0, "threads": False},
}
SIDES = [0, 1, 2, 7, 8, 9, 16, 17, 24, 31, 33, 40]


def views(a, b):
    return a @ b, a.T.copy().T @ b.T.copy().T, a[::-1, ::-1] @ b[::-1, ::-1], a @ a.T, b.T @ b


def numbers(*shape, dtype=float):
    """Whole and small, so that every order of the terms gives one answer."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def entries(function, example, machine):
    """As machine code, and on the tape, which checks each access."""
    target = replace(native.target(), **MACHINES[machine], **SMALL_CACHES)
    context = PassContext(target=target, disabled=frozenset({"blas", "guard-sizes"}))
    with patch.multiple("burnish.loops.products.kernel", **SMALL_BLOCKS):
        program = compile_call(function, example, (), context)
    assert "block-products" in context.trace.optimizer
    variants = (
        backend.Variant(program.module, program.signature, context, function, None) for backend in (native, tape)
    )
    return [variant.entry(None) for variant in variants]


@pytest.mark.parametrize(
    ("machine", "dtype"),
    [("avx512", "f8"), ("avx512", "i2"), ("avx2", "f4"), ("few registers", "i8"), ("scalar", "f8")],
)
def test_every_edge_and_layout(machine, dtype):
    compiled, checked = entries(views, (numbers(20, 21, dtype=dtype), numbers(21, 22, dtype=dtype)), machine)
    shapes = random.Random(0).sample(list(itertools.product(SIDES, repeat=3)), 300)
    runs = [(compiled, shape) for shape in [*shapes, (3, 200, 5), (70, 70, 150)]] + [(checked, (9, 11, 10))]
    for entry, (rows, terms, columns) in runs:
        a, b = numbers(rows, terms, dtype=dtype), numbers(terms, columns, dtype=dtype)
        for want, got in zip(views(a, b), entry(a, b)):
            np.testing.assert_array_equal(got, want, strict=True)


def test_a_narrow_result():
    check(lambda a, b: (a @ b, b.T @ b), *[(numbers(n, 900), numbers(900, m)) for n, m in ((5, 2), (70, 2), (9, 30))])


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_matrices(dtype):
    a, b = (numbers(*shape, 2, dtype=np.finfo(dtype).dtype).view(dtype)[..., 0] for shape in ((3, 11, 12), (12, 19)))
    check(lambda a, b: (a @ b + 0, a[0].T.conj() @ a + 0, b.real.T @ b + 0), (a, b))


def test_sizes_that_only_the_data_tells():
    def gram(a, limit):
        kept = a[a[:, 0] < limit]
        return kept[:, : len(kept)] @ kept[:, : len(kept)].T + 0.0

    check(gram, *[(numbers(60, 60), limit) for limit in (-9, -8, 0, 99)])


def test_blas_takes_over_for_large_matrices():
    report = burnish.explain(lambda a, b: a @ b, np.zeros((1100, 1100)), np.zeros((1100, 1100)))
    assert report.trace.all_fired() & {"blas", "block-products"} == {"blas"}


def test_operands_with_gaps():
    check(lambda a: (a[:, ::2] @ a[::2, ::2].T + 0.0, a[:9, ::2] @ a[:9, ::2].T + 0.0), (numbers(520, 24),))


def test_stacks_are_broadcast():
    shapes = ((3, 2), (2,)), ((2, 1, 2), (3, 1)), ((), (4,))
    check(lambda a, b: a @ b + 0.0, *[(numbers(*left, 9, 12), numbers(*right, 12, 19)) for left, right in shapes])


def test_what_is_not_finite_reaches_only_its_own_sums():
    a, b = numbers(19, 20), numbers(20, 21)
    a[18, 3], b[4, 20] = np.nan, np.inf
    check(lambda a, b: a @ b + 0.0, (a, b))


def test_a_gram_matrix_is_exactly_symmetric():
    found = burnish.jit(lambda a: a.T @ a, strict=True)(np.random.default_rng(0).normal(size=(3000, 70)))
    assert (found == found.T).all()


def test_a_program_holds_one_kernel():
    report = burnish.explain(lambda a: np.tanh(a @ a) @ a.T @ a, numbers(40, 40))
    assert report.ir("lowered").count("func @product") == 1
    assert report.ir("lowered").count('"product.f64') == 3


def steps(x, w):
    for i in range(1, len(x)):
        x[i] = x[i - 1] @ w % 5


def batches(x, w):
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = x[i] @ w
    return out


def test_a_loop_of_products_has_threads_only_if_they_are_independent():
    arguments = numbers(200, 20, 20, dtype=int), numbers(20, 20, dtype=int)
    for function, threaded in ((steps, False), (batches, True)):
        fired = burnish.explain(check(function, arguments), *arguments).trace.fired
        line = function.__code__.co_firstlineno + 1 + threaded
        assert any(each.opt == "parallelize" and each.location.line == line for each in fired) == threaded
