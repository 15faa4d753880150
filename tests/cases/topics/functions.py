import numpy as np
from cases import case

NAN = np.nan
INF = np.inf


def grid(*shape):
    return np.arange(float(np.prod(shape))).reshape(shape)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def special(dtype=np.float64):
    info = np.finfo(dtype)
    tiny = info.smallest_subnormal
    return np.array([0.0, -0.0, 1.0, -1.0, INF, -INF, NAN, tiny, -tiny, info.max, info.min], dtype)


@case(
    lambda: (special(),),
    lambda: (special(np.float32),),
    lambda: (np.array([709.7, 709.8, -708.5, -740.0, -746.0, 1e-17]),),
)
def exp_log_special_values(x):
    return np.exp(x), np.log(x), np.expm1(x), np.log1p(x), np.tanh(x), np.sqrt(x)


@case(lambda: (special()[:, None], special()), lambda: (np.array([3e200, 3e-200]), np.array([4e200, 4e-200])))
def binary_ufuncs_special_values(y, x):
    return np.arctan2(y, x), np.hypot(y, x), np.logaddexp(y, x), y / x


@case(lambda: (special(),), lambda: (special(np.float32),), lambda: (np.array([-8.0, 4.0]),))
def power_shortcuts(x):
    return x**0.5, x**2, x**-1, x**0, 1.0**x, x ** (1 / 3), np.cbrt(x)


@case(lambda: (np.array([NAN, 1.0, NAN, -INF]), np.array([2.0, NAN, NAN, 3.0])), lambda: (NAN, 1.0))
def maximum_versus_fmax(a, b):
    return np.maximum(a, b), np.minimum(a, b), np.fmax(a, b), np.fmin(a, b)


@case(lambda: (np.array([0.0, 2.0, NAN]),), lambda: (np.array([0, 2]),), lambda: (0.0,))
def where_evaluates_both_branches(x):
    return np.where(x != 0, 1 / x, 0.0)


@case(lambda: (special(),), lambda: (np.array([-3, 0, 4], np.int8),), lambda: (np.array([3 + 4j, 0j]),))
def sign_abs_and_classification(x):
    return np.sign(x), np.abs(x), -x, np.isfinite(x), np.nan_to_num(x)


@case(lambda: (np.array([0.5, 1.5, 2.5, -0.5, -0.2, 2.675, 2.0**52 + 1, NAN]),), lambda: (np.array([15, 25, -35]),))
def rounding_family(x):
    return np.round(x), np.round(x, 2), np.round(x, -1), np.rint(x), np.ceil(x), np.trunc(x)


@case(
    lambda: (np.array([3.0, NAN, -INF, INF, -1.0, NAN]),),
    lambda: (noise(3, 4).T,),
    lambda: (grid(0),),
    lambda: (np.array([1 + 2j, 1 - 1j, 5j]),),
)
def sort_copy_and_in_place(a):
    s = np.sort(a, axis=0)
    a[::-1].sort()
    return s


@case(
    lambda: (np.arange(60) % 3,),
    lambda: (np.array([0.0, NAN, -0.0, NAN, -1.0, 0.0]),),
    lambda: (np.array([0, 2, 1], np.uint8),),
)
def stable_argsort_with_ties(a):
    return np.argsort(a, kind="stable"), np.argsort(-a, kind="stable")


@case(lambda: (np.array([[3, 1], [3, 2]]),), lambda: (np.array([NAN, 1.0, NAN, 1.0]),), lambda: (grid(0),))
def unique_with_inverse_and_counts(a):
    return np.unique(a, return_index=True, return_inverse=True, return_counts=True)


@case(
    lambda: (np.arange(2, dtype=np.int32), np.ones(2, np.float32)),
    lambda: (grid(2, 3), grid(3, 2).T),
    lambda: (grid(0), np.zeros(0, int)),
    lambda: (grid(2, 3), grid(2, 1)),
)
def concatenate_and_stack(a, b):
    return np.concatenate((a, b)), np.stack((a, b), axis=-1), np.hstack([a, b]), np.vstack((a, b))


@case(
    lambda: (np.array([5, 3, 9], np.uint8), 2),
    lambda: (np.array([True, False, False]), 1),
    lambda: (grid(2), 0),
    lambda: (grid(2), -1),
)
def diff_repeat_tile_pad(a, n):
    return np.diff(a, n), np.repeat(a, n), np.tile(a, n), np.pad(a, n)


@case(lambda: (0.1, 0.7, 7), lambda: (2, 5, 1), lambda: (np.float32(0), np.float32(1), 0), lambda: (0.0, 1.0, -1))
def linspace_endpoints(lo, hi, n):
    x = np.linspace(lo, hi, n)
    return x, x[-1:] == hi, np.linspace(lo, hi, n, endpoint=False)


@case(
    lambda: (grid(6, 8)[::2, ::-2], grid(5, 4).T),
    lambda: (np.array([[2**31 + 1, 3]]), np.array([2**31 + 1, 1])),
    lambda: (np.full(3, 100, np.int8), np.full(3, 2, np.int8)),
    lambda: (grid(2, 3), grid(1, 3)),
)
def matmul_integer_and_strided(a, b):
    return a @ b


@case(
    lambda: (grid(2, 2, 3), grid(2, 3, 2)),
    lambda: (np.array([1j, 2]), np.array([1j, 3])),
    lambda: (np.array([0.0, 1.0]), np.array([INF, 1.0])),
    lambda: (np.ones(2, np.float32), np.arange(2)),
)
def dot_matmul_vdot_outer_differ(a, b):
    return np.dot(a, b), a @ b, np.vdot(a, b), np.outer(a, b)


@case(
    lambda: (noise(4, 4) + 4 * np.eye(4), noise(4)),
    lambda: (np.array([[0, 2], [1, 1]]), np.array([[1], [2]])),
    lambda: (np.array([[1.0, 2.0], [2.0, 4.0]]), grid(2)),
    lambda: (grid(2, 3), grid(2)),
)
def solve_inverse_determinant(a, b):
    return np.linalg.solve(a, b), np.linalg.inv(a), np.linalg.det(a)


@case(
    lambda: (np.array([[4.0, 99.0], [1.0, 3.0]]),),
    lambda: (np.array([[2, 1], [1, 2]], np.float32),),
    lambda: (np.array([[1.0, 2.0], [2.0, 1.0]]),),
)
def cholesky_reads_lower_triangle(a):
    return np.linalg.cholesky(a), np.linalg.eigvalsh(a)


@case(
    lambda: (np.array([[3, 4], [0, -5]]),),
    lambda: (np.array([3e200, 4e200]),),
    lambda: (np.array([3j, 4], np.complex64),),
)
def vector_and_matrix_norms(a):
    return np.linalg.norm(a), np.linalg.norm(a, 1), np.linalg.norm(a, np.inf), np.linalg.norm(a, axis=-1)


@case(lambda: (np.array([-1.0, 0.0, 0.5, 2.0, 3.0]),), lambda: (np.array([1, 2]),), lambda: (grid(0),))
def interp_and_histogram_edges(x):
    return np.interp(x, [0.0, 1.0, 2.0], [0.0, 10.0, 5.0]), np.histogram(x, bins=4, range=(0.0, 2.0))
