"""Reductions, scans and products."""

import numpy as np

from benchmarks.families.family import EVERY, FLOATS, Family
from burnish.bench.program import Kernel


def _by_axis(function: Kernel) -> dict[str, Kernel]:
    name = function.__name__
    return {
        name: lambda m: function(m),
        f"{name} axis=0": lambda m: function(m, axis=0),
        f"{name} axis=1": lambda m: function(m, axis=1),
    }


def _over_points(function: Kernel) -> dict[str, Kernel]:
    name = function.__name__
    return {
        f"{name} points axis=0": lambda points: function(points, axis=0),
        f"{name} points axis=1": lambda points: function(points, axis=1),
    }


def _with_gaps(function: Kernel) -> dict[str, Kernel]:
    name = function.__name__
    return {
        name: lambda gappy: function(gappy),
        f"{name} axis=0": lambda gappy: function(gappy, axis=0),
        f"{name} axis=1": lambda gappy: function(gappy, axis=1),
    }


FAMILIES = (
    Family(
        "reductions",
        _by_axis(np.sum) | _by_axis(np.max) | _by_axis(np.argmax) | _by_axis(np.mean),
        EVERY,
    ),
    Family(
        "more-reductions",
        _by_axis(np.std)
        | _over_points(np.sum)
        | _over_points(np.min)
        | _over_points(np.argmin)
        | {
            "prod": lambda signs: signs.prod(),
            "ptp": lambda v: np.ptp(v),
            "sum middle axis": lambda cube: cube.sum(1),
            "sum outer axes": lambda cube: cube.sum((0, 2)),
            "sum where": lambda v, mask: v.sum(where=mask),
            "average": lambda v, v2: np.average(v, weights=v2),
            "logaddexp.reduce": lambda m: np.logaddexp.reduce(m),
            "amax": lambda v: np.amax(v),
            "amin": lambda v: np.amin(v),
            "var": lambda v: v.var(),
            "cov": lambda m: np.cov(m),
            "corrcoef": lambda points: np.corrcoef(points.T),
            "array_equiv": lambda v: np.array_equiv(v, v),
            "array_equal": lambda v: np.array_equal(v, v),
            "allclose": lambda v: np.allclose(v, v),
        },
        "float64 float32 int32",
    ),
    Family(
        "truth",
        _by_axis(np.any)
        | _by_axis(np.all)
        | _by_axis(np.count_nonzero)
        | {"any to the end": lambda v: (v != v).any(), "all to the end": lambda v: (v == v).all()},
        "float64 uint8 bool",
    ),
    Family(
        "nan-reductions",
        _with_gaps(np.nansum)
        | _with_gaps(np.nanmax)
        | _with_gaps(np.nanmean)
        | _with_gaps(np.nanstd)
        | _with_gaps(np.nanargmax)
        | {
            "nanmin": lambda gappy: np.nanmin(gappy),
            "nanargmin": lambda gappy: np.nanargmin(gappy),
            "nanvar": lambda gappy: np.nanvar(gappy),
            "nanprod": lambda signs: np.nanprod(signs),
            "nancumsum": lambda gappy: np.nancumsum(gappy),
            "nancumprod": lambda signs: np.nancumprod(signs),
        },
        FLOATS,
    ),
    Family(
        "scans",
        _by_axis(np.cumsum)
        | {
            "cumprod": lambda signs: signs.cumprod(),
            "maximum.accumulate": lambda v: np.maximum.accumulate(v),
        },
        EVERY,
    ),
    Family(
        "more-scans",
        {
            "cumulative_sum": lambda v: np.cumulative_sum(v, include_initial=True),
            "cumulative_prod": lambda signs: np.cumulative_prod(signs),
        }
        if hasattr(np, "cumulative_sum")
        else {},
    ),
    Family(
        "products",
        {
            "vector @ vector": lambda v, v2: v @ v2,
            "matrix @ vector": lambda m, row: m @ row,
            "vector @ matrix": lambda row, m: row @ m,
            "matrix @ matrix": lambda m, m2: m @ m2,
            "matrix @ matrix.T": lambda m, m2: m @ m2.T,
            "points @ 3x3": lambda points: points @ points[:3],
            "stacked 3x3": lambda stack, stack2: stack @ stack2,
            "stacked matrices": lambda cube, cube2: cube @ cube2,
            "outer": lambda row, row2: np.outer(row, row2),
            "vdot": lambda v, v2: np.vdot(v, v2),
        },
        f"{FLOATS} complex128",
    ),
    Family(
        "integer-products",
        {
            "dot": lambda v, v2: v.dot(v2),
            "inner": lambda m, row: np.inner(m, row),
            "matmul": lambda m, m2: np.matmul(m, m2),
        },
        "int64 int32 uint8 bool",
        largest=40_000,
    ),
    Family(
        "norms",
        _by_axis(np.linalg.norm) | {"vector_norm": lambda v: np.linalg.vector_norm(v, ord=1)},
        f"{FLOATS} complex128",
    ),
    Family(
        "contractions",
        {
            "einsum ij,ij->i": lambda m, m2: np.einsum("ij,ij->i", m, m2),
            "einsum ij,ji": lambda m, m2: np.einsum("ij,ji", m, m2),
            "einsum ijk,ijl->kl": lambda cube, cube2: np.einsum("ijk,ijl->kl", cube, cube2),
            "einsum bij,bjk->bik": lambda cube, cube2: np.einsum("bij,bjk->bik", cube, cube2),
            "einsum i,ij,j": lambda row, m: np.einsum("i,ij,j", row, m, row),
            "tensordot": lambda cube, cube2: np.tensordot(cube, cube2),
            "vecdot": lambda m, m2: np.vecdot(m, m2),
            "cross": lambda points, points2: np.cross(points, points2),
            "kron": lambda row, row2: np.kron(row, row2),
            "trace": lambda m: np.trace(m),
            "linalg.cross": lambda points, points2: np.linalg.cross(points, points2),
            "linalg.matmul": lambda m, row: np.linalg.matmul(m, row),
            "linalg.outer": lambda row, row2: np.linalg.outer(row, row2),
            "linalg.tensordot": lambda m, m2: np.linalg.tensordot(m, m2),
            "linalg.trace": lambda stack: np.linalg.trace(stack),
            "linalg.vecdot": lambda points, points2: np.linalg.vecdot(points, points2),
        }
        | (
            {"matvec": lambda m, row: np.matvec(m, row), "vecmat": lambda row, m: np.vecmat(row, m)}
            if hasattr(np, "matvec")
            else {}
        ),
    ),
)
