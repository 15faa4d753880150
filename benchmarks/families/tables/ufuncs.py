"""Elementwise functions, and the methods of ufuncs."""

import numpy as np

from benchmarks.families.family import Family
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
        _ufuncs("add multiply divide absolute sign maximum less floor_divide remainder"),
        "float64 float32 int64 uint8",
    ),
    Family(
        "floats",
        _ufuncs("sqrt reciprocal floor rint fmax fmod modf frexp nextafter spacing heaviside isfinite signbit")
        | {"ldexp": lambda v, k: np.ldexp(v, k), "arccosh": lambda v: np.arccosh(v + 1)},
    ),
    Family(
        "elementary",
        _ufuncs("exp exp2 expm1 log log2 log10 log1p cbrt hypot power logaddexp")
        | _ufuncs("sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arctanh"),
        "float64 float32",
    ),
    Family(
        "integers",
        _ufuncs("bitwise_and left_shift bitwise_count gcd")
        | {
            "// 7": lambda v: v // 7,
            "// k": lambda v, k: v // k,
            "% 7": lambda v: v % 7,
            "% k": lambda v, k: v % k,
            "** k": lambda v, k: v**k,
        },
        "int64 int32 uint8",
    ),
    Family("complex", _ufuncs("add multiply divide absolute conjugate sqrt exp log sin tanh power"), "complex128"),
    Family(
        "ufunc-options",
        {
            "out": lambda v, v2, v3: np.add(v, v2, out=v3),
            "where": lambda v, v2, mask: np.sqrt(v, out=v2, where=mask),
            "dtype": lambda v, v2: np.add(v, v2, dtype=np.float32),
            "broadcast row": lambda m, row: m + row,
            "broadcast column": lambda m, row: m + row[:, None],
            "broadcast point": lambda points: points - points[0],
            "transposed": lambda m, m2: m + m2.T,
            "add.outer": lambda row, row2: np.add.outer(row, row2),
            "add.at": lambda v, indices, v2: np.add.at(v, indices, v2),
            "add.reduceat": lambda v, starts: np.add.reduceat(v, starts),
            "isclose": lambda v, v2: np.isclose(v, v2),
            "nan_to_num": lambda gappy: np.nan_to_num(gappy),
        },
    ),
)
