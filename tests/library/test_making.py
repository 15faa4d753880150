"""Creating arrays, and joining, splitting, repeating and padding them."""

import copy

import numpy as np
import pytest
from differential import check
from library.strategies import FLOATS, NUMBERS, properties

test_filled = properties(
    lambda k, x: (np.zeros(k), np.ones((2, k), int, "F"), np.full((k, 2), x), np.full(k, k, np.int8)),
    lambda a, k: (
        np.zeros_like(a),
        np.ones_like(a, float),
        np.full_like(a, k),
        np.zeros_like(a, None, "A", shape=(2, 3)),
    ),
    lambda a, n: (np.empty(n).shape, np.empty_like(a).shape, np.ndarray((n, 2), np.int8, order="F").flags.f_contiguous),
    lambda k, s, x: (np.array([k, x]), np.array([[s, 1], [2, k]]), np.array(s), np.array([]), np.array(range(k))),
    lambda a: (np.array(a, copy=None), np.asanyarray(a, None, "F"), np.array(a, order="A"), np.require(a, None, "F")),
    lambda a: (np.asarray_chkfinite(a), np.asarray(a, copy=True), np.array(a, copy=False, order="C")),
    lambda a, s: (copy.copy(a), copy.deepcopy(a), copy.copy([a, s]), copy.deepcopy(s)),
    lambda v: (np.fromiter((item for item in v), v.dtype), np.fromiter(v, complex, 2)),
)

test_grids = properties(
    lambda k1, k2: (np.arange(k1), np.arange(k1, 9, dtype=np.float32), np.arange(k1, 4.5, 0.3), np.arange(7, k1, k2)),
    lambda k, x: (np.linspace(x, 2, k), np.linspace(0, x, 9, False, True), np.linspace(0, 9, k, dtype=int)),
    lambda k1, k2: (np.eye(k1, 4, k2), np.identity(k1, int), np.tri(k1, k=k2), np.eye(k1, 3, k2, order="F")),
    lambda k: (np.mgrid[0:k, 1:4], np.mgrid[0:1:0.25, 0:k:3j], np.mgrid[:k], np.indices((k, 2))),
    lambda k: (np.ogrid[0:k, 1:2:4j], np.mgrid[0:1:5j], np.indices((2, 3), sparse=True)),
    lambda v, r, k: (np.meshgrid(v, r), np.meshgrid(v, r, v, indexing="ij", sparse=True), np.diag(v, k)),
    lambda a, k: (
        np.triu(a, k),
        np.tril(a),
        np.diagflat(a[:2, ...].ravel()[:9], k),
        np.fromfunction(np.subtract, (k, 3)),
    ),
    lambda n, k: (np.triu_indices(n, k), np.tril_indices(n, k, 3), np.diag_indices(n), np.mask_indices(n, np.triu, k)),
    lambda q, k: (np.triu_indices_from(q, k), np.tril_indices_from(q[1:]), np.diag_indices_from(q), np.diag(q, k)),
    special=False,
)

test_spacing_between_arrays = properties(
    lambda v, x, n: (np.linspace(v, x, n).copy(), np.linspace(0, v, n, False, axis=-1).copy()), dtypes="dflD"
)

test_joining = properties(
    lambda a, b: (np.concatenate((a, b)), np.concatenate([a, b, a], axis=-1), np.concatenate((a, b), None)),
    lambda a, b: (np.stack([a, b]), np.stack((a, b), -1), np.hstack((a, b)), np.vstack((a, b))),
    lambda a: (np.stack(a, -1).copy(), np.hstack(a).copy(), np.vstack(a).copy(), np.concatenate(a).copy()),
    lambda a, v: np.concatenate((a, v)),
    lambda a, b, k: (np.column_stack((a, b)), np.dstack((a, b)), np.append(a, k), np.append(a, b, 0)),
    lambda a, b, v: (np.block([[a, b], [b, a]]).copy(), np.block([v, 1])),
    lambda v, w: (np.block([[v, 1], [2.5, w]]), np.block([[[v], [w]], [[w], [v]]]), np.block([[v], [v, v]])),
    lambda v, s, n: (np.r_[v, s, 2], np.r_[0:n, 0.5, 0:1:3j], np.c_[v, v], np.c_[s, 1]),
    lambda a, k: (np.repeat(a, k), a.repeat(2, axis=0), np.repeat(a, np.arange(a.shape[-1]) % 3, -1)),
    lambda a, k: (np.tile(a, k), np.tile(a, (2, 1, 2)), np.resize(a, (k, 7))),
    lambda a, k: (np.roll(a, k), np.roll(a, k, -1), np.roll(a, (1, k), (0, -1)), np.roll(a, (k, 2), 0)),
    lambda a, k: (np.diff(a), np.diff(a, k, axis=0).copy(), np.diff(a, prepend=k).copy()),
    lambda a, v: (np.ediff1d(a), np.ediff1d(a, v, 1)),
    lambda a, k: (np.delete(a, k), np.delete(a, k, -1), np.delete(a, [0, k], 0), np.delete(a, np.s_[::2], 0)),
    lambda a, r, k: (np.insert(a, k, 1), np.insert(a, k, a[0], 0), np.insert(r, [0, k], r[:2])),
)

test_padding = properties(
    lambda a, k: (np.pad(a, k), np.pad(a, (1, 2), constant_values=(1, 0))),
    lambda a, k: (np.pad(a, k, "edge"), np.pad(a, np.array([k, 1]), mode="wrap")),
    lambda a, k: (np.pad(a, k, "reflect"), np.pad(a, ((1, k),) * a.ndim, "symmetric")),
    lambda a, n: (np.pad(a, n, "maximum"), np.pad(a, 1, "mean", stat_length=2)),
)

test_splitting = properties(
    lambda a: (np.split(a, [1, 3], axis=-1), np.array_split(a, 3), np.hsplit(a, 1), np.split(a, 2)),
    lambda a, k: (np.vsplit(a, [k]), np.dsplit(a, (1, k))),
    *([lambda a: np.unstack(a[:4])] if hasattr(np, "unstack") else []),
    lambda v: (np.trim_zeros(v), np.trim_zeros(v * (v.real > 0), "b")),
)

test_calculus = properties(
    lambda a, x: (np.gradient(a), np.gradient(a, x, axis=-1)),
    lambda r: (np.gradient(r, edge_order=2), np.gradient(r, np.arange(len(r)) ** 2)),
    lambda a, r, x: (np.trapezoid(a), np.trapezoid(a, r), np.trapezoid(a, dx=x, axis=0)),
    lambda v, r: (np.convolve(v, r), np.convolve(v, r, "same"), np.convolve(v, r, mode="valid")),
    lambda v, r: (np.correlate(v, r), np.correlate(v, r, "same"), np.correlate(v, r, "full")),
    lambda a, v: np.polyval(v[:4], a),
    dtypes="dflD",
    exact=False,
    special=False,
)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.complex128])
def test_a_long_kernel_is_added_up_in_blocks(dtype):
    signal = (np.arange(400) % 11 - 4).astype(dtype)
    cases = [(signal, signal[3 : 3 + count]) for count in (150, 65, 128, 390, 64)]
    check(lambda a, v: (np.convolve(a, v), np.correlate(v, a, "same")), *cases)


def test_runs_of_any_length_are_repeated():
    items = np.arange(6.0)
    repeated = check(lambda a, counts: np.repeat(a, counts), (items, np.array([0, 8, 9, 0, 25, 0])))
    with pytest.raises(ValueError, match="too big"):
        repeated(items[:4], np.full(4, 2**62))


def quiet_quotient(a, b):
    with np.errstate(all="ignore"):
        return a / (b > 0)


test_formulas = properties(
    lambda k, x: (np.logspace(0, x, k), np.hanning(k), np.hamming(k)),
    lambda a: (np.sinc(a), np.angle(a), np.select([a > 1, a < 0], [a, -a], 7)),
    lambda a: (
        np.piecewise(a, [a < 0, a > 1], [np.abs, 2, lambda rest: rest * 3]),
        np.apply_along_axis(np.cumsum, 0, a),
    ),
    lambda a, v: (np.vectorize(lambda x: x if x > 1 else 0)(a), np.apply_over_axes(np.sum, a, 0), np.emath.sqrt(v)),
    lambda v: (np.emath.log(v), np.emath.log2(abs(v)), np.emath.log10(v)),
    lambda v: (np.emath.arccos(v), np.emath.arcsin(v), np.emath.arctanh(v)),
    lambda v, w: (np.degrees(v), np.radians(v), np.cross(v[:3], w[:3]) if len(v) > 2 else 0),
    quiet_quotient,
    dtypes=FLOATS,
    exact=False,
    special=False,
)

test_rounding = properties(
    lambda a, k: (np.round(a, k), a.round(), np.around(a, -1), np.fix(a * 1.0).copy()), dtypes=NUMBERS, special=False
)

test_kinds_of_numbers = properties(
    lambda a: (np.isreal(a), np.iscomplex(a), np.isrealobj(a), np.iscomplexobj(a), np.real_if_close(a)),
    lambda a: (np.real(a), np.imag(a), a.real, a.imag, a.conj(), a.conjugate()),
    lambda a, s: (np.can_cast(a, s.dtype), np.result_type(a, s, 1), np.promote_types(a.dtype, np.int8), np.iterable(a)),
    lambda a, s: (np.issubdtype(a.dtype, np.integer), np.isdtype(a.dtype, "real floating"), np.isscalar(s)),
    lambda: (np.min_scalar_type(300), np.array([2**63, 1]), np.array([2**63, 2**64 - 1])),
    lambda a: (np.finfo(np.result_type(a, np.float32)).eps, np.iinfo(np.dtype("i4")).max),
)

test_bins = properties(
    lambda a, k: np.histogram(a, k + 3),
    lambda a, b: np.histogram(a, 7, (-2, 3), weights=b * 1.0),
    lambda a: (np.histogram(a, [-3, 0, 0, 1, 2.5]), np.histogram(a, 4, density=True)),
    lambda a: (np.histogram(a, "auto"), np.histogram(a, 3, weights=np.ones(a.shape, int))),
    lambda a, v: (np.searchsorted(np.sort(v), a), np.sort(v).searchsorted(1, side="right")),
    lambda a, v: np.searchsorted(v, a, sorter=np.argsort(v)),
    lambda a: (np.digitize(a, [0, 1, 1, 2.5]), np.digitize(a, np.array([3, 1, 0]), right=True)),
    lambda v, w, k: (np.bincount(np.arange(len(v)) % 5, w, k), np.bincount(v > 0)),
    lambda a, v: (np.interp(a, np.arange(len(v)) * 0.5 - 3, v), np.interp(a, np.arange(len(v)), v, period=90)),
    dtypes=NUMBERS,
    exact=False,
    special=False,
)
