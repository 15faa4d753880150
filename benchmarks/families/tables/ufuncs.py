"""Elementwise functions, and the methods of ufuncs."""

import numpy as np

from benchmarks.families.family import EVERY, FLOATS, INTEGERS, NUMBERS, REALS, Family
from burnish.bench.program import Kernel


def _calling(ufunc: np.ufunc) -> Kernel:
    if ufunc.nin == 1:
        return lambda v: ufunc(v)
    return lambda v, v2: ufunc(v, v2)


def _ufuncs(names: str) -> dict[str, Kernel]:
    return {name: _calling(getattr(np, name)) for name in names.split()}


FAMILIES = (
    Family(
        "arithmetic",
        _ufuncs("add multiply divide absolute sign maximum less equal logical_and isnan")
        | _ufuncs("floor_divide remainder fmod divmod power reciprocal"),
        EVERY,
    ),
    Family(
        "more-arithmetic",
        _ufuncs("subtract negative positive square conjugate minimum fmax fmin isfinite isinf")
        | _ufuncs("less_equal greater greater_equal not_equal logical_or logical_xor logical_not"),
        "float64 uint8 complex128",
    ),
    Family(
        "floats",
        _ufuncs("floor ceil trunc rint fabs copysign modf frexp nextafter spacing heaviside signbit")
        | _ufuncs("deg2rad rad2deg degrees radians")
        | {
            "ldexp": lambda v, k: np.ldexp(v, k),
            "fix": lambda v: np.fix(v),
            "isposinf": lambda v: np.isposinf(v),
            "isneginf": lambda v: np.isneginf(v),
            "nan_to_num": lambda gappy: np.nan_to_num(gappy),
            "sinc": lambda v: np.sinc(v),
        },
        FLOATS,
    ),
    Family(
        "elementary",
        _ufuncs("sqrt exp exp2 expm1 log log2 log10 log1p cbrt hypot float_power logaddexp logaddexp2")
        | _ufuncs("sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arctanh")
        | {"arccosh": lambda v: np.arccosh(v + 1), "** x": lambda v, x: v**x, "x **": lambda v, x: x**v},
        f"{FLOATS} complex128",
    ),
    Family("elementary-of-integers", _ufuncs("sqrt exp log sin hypot"), "int64 int32"),
    Family(
        "integers",
        _ufuncs("bitwise_and bitwise_or bitwise_xor invert left_shift right_shift bitwise_count gcd lcm")
        | {
            "// 7": lambda v: v // 7,
            "// k": lambda v, k: v // k,
            "% 7": lambda v: v % 7,
            "% k": lambda v, k: v % k,
            "** k": lambda v, k: v**k,
        },
        INTEGERS,
    ),
    Family(
        "complex",
        {
            "angle": lambda v: np.angle(v),
            "conj": lambda v: v.conj(),
            "iscomplex": lambda v: np.iscomplex(v),
            "isreal": lambda v: np.isreal(v),
            "real_if_close": lambda v: np.real_if_close(v),
        },
        "float64 complex128",
    ),
    Family(
        "ufunc-options",
        {
            "out": lambda v, v2, v3: np.add(v, v2, out=v3),
            "where": lambda v, v2, mask: np.negative(v, out=v2, where=mask),
            "dtype": lambda v, v2: np.add(v, v2, dtype=np.float32),
            "matrices": lambda m, m2: m + m2,
            "broadcast row": lambda m, row: m + row,
            "broadcast column": lambda m, row: m + row[:, None],
            "broadcast point": lambda points: points - points[0],
            "transposed": lambda m, m2: m + m2.T,
            "add.outer": lambda row, row2: np.add.outer(row, row2),
            "add.at": lambda v, indices, v2: np.add.at(v, indices, v2),
            "add.reduceat": lambda v, starts: np.add.reduceat(v, starts),
            "isclose": lambda v, v2: np.isclose(v, v2),
        },
        "float64 float32 uint8 complex128",
    ),
    Family(
        "rounding",
        {
            "round": lambda v: v.round(2),
            "around": lambda v: np.around(v),
            "astype float32": lambda v: v.real.astype(np.float32),
            "astype int64": lambda v: v.real.astype(np.int64),
        },
        NUMBERS,
    ),
    Family("clipping", {"clip": lambda v, few: np.clip(v, few[0], few[1])}, REALS),
)
