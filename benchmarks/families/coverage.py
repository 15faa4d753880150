"""Which of the NumPy functions in docs/supported.md no kernel calls."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.families.family import Family
from burnish.bench.program import Kernel
from burnish.sources import nested_code

PAGE = Path(__file__).parents[2] / "docs" / "supported.md"

# For each section of the page, a name that a kernel must also mention.
SECTIONS = {
    "Ufuncs": None,
    "NumPy functions": None,
    "`numpy.linalg`": "linalg",
    "`numpy.fft`": "fft",
    "`numpy.emath`": "emath",
    "`numpy.random`": "random",
    "`numpy.random.Generator` methods": "rng",
    "Array methods and attributes": None,
    "Ufunc methods": None,
}

# These look at no item and make no array.
NO_WORK = """Generator MT19937 PCG64 PCG64DXSM Philox RandomState SFC64 broadcast broadcast_shapes can_cast
default_rng dtype errstate finfo flags iinfo index_exp iscomplexobj isdtype isfortran isrealobj isscalar issubdtype
itemsize iterable min_scalar_type nbytes ndarray ndim promote_types result_type s_ seed setflags shape size strides"""


def without_kernel(families: Iterable[Family]) -> list[str]:
    mentions = [_names_in(kernel) for family in families for kernel in family.kernels.values()]
    return [
        f"{part}.{name}" if part else name
        for part, name in _supported()
        if name not in NO_WORK.split() and not any(name in names and (part or name) in names for names in mentions)
    ]


def _supported() -> Iterator[tuple[str | None, str]]:
    for section in PAGE.read_text(encoding="utf-8").split("\n## ")[1:]:
        title, *_, names = section.strip().split("\n\n")
        if title in SECTIONS:
            yield from ((SECTIONS[title], name) for name in re.findall(r"`(\w+)`", names))


def _names_in(kernel: Kernel) -> set[str]:
    """Its parameters and attributes, and the names and modules of the functions in its closure."""
    found = {name for code in nested_code(kernel.__code__) for name in (*code.co_names, *code.co_varnames)}
    for cell in kernel.__closure__ or ():
        value = cell.cell_contents
        found.add(value if isinstance(value, str) else getattr(value, "__name__", ""))
        found.update(str(getattr(value, "__module__", "")).replace("scimath", "emath.").replace("_", "").split("."))
    return found
