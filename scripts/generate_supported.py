"""Write the library's index and docs/supported.md from what the library registers.

Usage: python scripts/generate_supported.py
"""

import pkgutil
import textwrap
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np

from burnish import library
from burnish.library.elements import is_compiled
from burnish.specialize.registry import IMPLEMENTATIONS, AttributeOf, MethodOf

ROOT = Path(__file__).parent.parent
INDEX, PAGE = ROOT / "src/burnish/library/index.py", ROOT / "docs/supported.md"

# The ufuncs of NumPy 2.0, so that the page is the same under every later version.
UFUNCS = """absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_count bitwise_or
bitwise_xor cbrt ceil conjugate copysign cos cosh deg2rad degrees divide divmod equal exp exp2 expm1 fabs float_power
floor floor_divide fmax fmin fmod frexp gcd greater greater_equal heaviside hypot invert isfinite isinf isnan lcm ldexp
left_shift less less_equal log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor
maximum minimum modf multiply negative nextafter not_equal positive power rad2deg radians reciprocal remainder
right_shift rint sign signbit sin sinh spacing sqrt square subtract tan tanh trunc"""

# What NumPy 2.0 lacks is left out of the index and the page, so that they too are the same under every version.
NEWER = [getattr(np, name) for name in ("unstack",) if hasattr(np, name)]

HEADER = """\
# What compiles

`python scripts/generate_supported.py` writes this page from the library's registry.

Arrays and NumPy scalars may be bool, any signed or unsigned integer, float32, float64, complex64 or complex128, and
an array may be [structured](containers.md#structured-arrays). A function that is not listed, or a keyword that its
implementation lacks, is refused: the call runs in CPython with a warning, or raises `UnsupportedError` under
`strict=True`. An option that decides the type of a result, such as `axis`, `keepdims` or `dtype`, must be a constant or
follow from the arguments.

A name marked † is run by NumPy, called from the compiled code. It gives NumPy's own bits and random stream, does not
fuse with its neighbours, and appears in the trace as a `numpy-call` decline. So do large matrix products, the matrix
norms, `einsum` with `optimize`, ufuncs from other packages, and the rare forms of some compiled functions: `pad` by a
statistic, `delete` and `insert` at several places, `histogram` with bins by name, `gradient` with coordinates.

Some † functions are compiled where that is much quicker, and give the same results:

| Functions | Compiled for |
| --- | --- |
| `sort`, `argsort`, `unique` | Up to 32, 24 and 96 real numbers, with no option; `sort` only inside a loop |
| `median`, `percentile`, `quantile` | Up to 192 or 256 real numbers in a line, with one `q` and no option but `axis` |
| `unique`, `isin`, `argsort(kind="stable")` | Integers whose range is at most four times their number, or 1,024 |
| `isin` | Up to 16 real numbers to look for |
| The common random distributions, `choice`, `shuffle`, `permutation` | Up to 256 numbers, with scalar parameters |
| `normal`, `lognormal`, `exponential` and their standard forms, from a `Generator` | Any size |

Where the values decide a type, as for `eig`, `roots` and `squeeze`, the code that follows is compiled for each.
A view whose items may overlap, from `as_strided` or `broadcast_arrays`, can be read but not stored through.

## Ufuncs

They take `out`, `dtype` and, with `out`, `where`. Those marked ‡ are run by NumPy for complex numbers, as `reciprocal`
is for integers.
"""

SECTIONS = {
    "numpy": "NumPy functions",
    "numpy.linalg": "`numpy.linalg`",
    "numpy.fft": "`numpy.fft`",
    "numpy.emath": "`numpy.emath`",
    "numpy.random": "`numpy.random`",
    "Generator": "`numpy.random.Generator` methods",
    "ndarray": "Array methods and attributes",
    "ufunc": "Ufunc methods",
    "math": "`math`",
    "cmath": "`cmath`",
    "builtins": "Builtins",
    "list": "List methods",
    "dict": "Dict methods",
    "set": "Set methods",
    "deque": "`collections.deque` methods",
    "heapq": "`heapq`",
    "bisect": "`bisect`",
    "str": "String methods",
    "random": "`random`",
    "itertools": "`itertools`",
    "functools": "`functools`",
    "time": "`time`",
    "copy": "`copy`",
}


def load():
    for module in pkgutil.walk_packages(library.__path__, f"{library.__name__}."):
        import_module(module.name)


def index_text():
    labels = defaultdict(set)
    for (_, key), implementation in IMPLEMENTATIONS.items():
        module = implementation.function.__module__.removeprefix(f"{library.__name__}.")
        if module == "delegated":  # It makes the callers for these two as well.
            module = {"linalg": "linear_algebra", "fft": "transforms"}.get(key_family(key), module)
        if module in library.OTHERS and not library.label(key).startswith("burnish.") and key not in NEWER:
            labels[module].add(library.label(key))
    lines = ['"""Which module implements what. Written by scripts/generate_supported.py."""', "", "INDEX = {"]
    for module in sorted(labels):
        names = textwrap.wrap(" ".join(sorted(labels[module])), 120, initial_indent=" " * 8, subsequent_indent=" " * 8)
        lines += [f'    "{module}": """', *names, '    """,']
    return "\n".join([*lines, "}", ""])


def key_family(key):
    return [*str(getattr(key, "__module__", "")).split("."), ""][1]


def public_names():
    """For each section, its names and whether NumPy runs them."""
    sections = defaultdict(dict)
    for (_, key), implementation in IMPLEMENTATIONS.items():
        delegated = implementation.function.__name__ == "by_numpy"
        if isinstance(key, MethodOf | AttributeOf):
            owner, name = getattr(key.owner, "__name__", ""), key.name
            delegated |= owner == "ndarray" and name in ("sort", "partition")
        else:
            owner, _, name = library.label(key).rpartition(".")
            owner = "numpy.random" if key_family(key) == "random" else owner
            delegated |= key in (np.histogramdd, np.linalg.solve, np.linalg.matrix_power, np.linalg.matrix_norm)
            name = {"MGridClass": "mgrid", "OGridClass": "ogrid"}.get(name, name)
        unlisted = hasattr(key, "__objclass__") or (isinstance(key, type) and issubclass(key, np.generic))
        unlisted |= key in NEWER
        if not (name.startswith("_") or unlisted):
            sections[owner.lstrip("_")][name] = delegated
    sections["numpy"] |= dict.fromkeys(("r_", "c_", "s_", "index_exp", "unstack"), False)
    return sections


def _paragraph(marked):
    return textwrap.fill(", ".join(f"`{name}`{mark}" for name, mark in sorted(marked)), 120) + "\n"


def page_text():
    def is_left_to_numpy(name):
        return any(loop.startswith("D") for loop in getattr(np, name).types) and not is_compiled(name, "c")

    parts = [HEADER, _paragraph((name, "‡" * is_left_to_numpy(name)) for name in UFUNCS.split())]
    sections = public_names()
    for owner, title in SECTIONS.items():
        if sections[owner]:
            parts += [f"## {title}\n", _paragraph((name, "†" * mark) for name, mark in sections[owner].items())]
    return "\n".join(parts)


if __name__ == "__main__":
    load()
    INDEX.write_text(index_text(), encoding="utf-8")
    PAGE.write_text(page_text(), encoding="utf-8")
