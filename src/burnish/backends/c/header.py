"""The header of an export: the types that all exports share, and a documented prototype for each function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from burnish.backends.c import text
from burnish.backends.c.unit import heading
from burnish.backends.standalone import Entry, Item

MAX_RANK = 8
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128".split()  # noqa: SIM905
# An error has the status of the first of these that it is an instance of.
STATUSES: dict[type[BaseException], str] = {
    TypeError: "BURNISH_TYPE_ERROR",
    IndexError: "BURNISH_INDEX_ERROR",
    KeyError: "BURNISH_KEY_ERROR",
    ValueError: "BURNISH_VALUE_ERROR",
    ZeroDivisionError: "BURNISH_ZERO_DIVISION_ERROR",
    OverflowError: "BURNISH_OVERFLOW_ERROR",
    MemoryError: "BURNISH_MEMORY_ERROR",
    RecursionError: "BURNISH_RECURSION_ERROR",
    BaseException: "BURNISH_OTHER_ERROR",
}

_NUMBERED = "".join(f"    {name} = {number},\n" for number, name in enumerate(STATUSES.values(), 1))
_DTYPES = "".join(f"    BURNISH_{name.upper()} = {number},\n" for number, name in enumerate(DTYPES, 1))
TYPES = f"""\
#ifndef BURNISH_TYPES /* These are the same in every export, so several headers can be included together. */
#define BURNISH_TYPES
#define BURNISH_MAX_RANK {MAX_RANK}

/* What a function returns. All but BURNISH_OK stand for the Python exception of that name. An argument of the wrong
 * dtype, rank or layout is a type error, and a Python int that needs more than 64 bits is an overflow error. */
typedef enum burnish_status {{
    BURNISH_OK = 0,
{_NUMBERED}}} burnish_status;

/* More about a status. The strings are UTF-8, and none has to be freed. */
typedef struct burnish_error {{
    const char *type; /* The exception's class, such as "IndexError". */
    const char *file; /* The place in the Python source. */
    int line;
    char message[256];
}} burnish_error;

typedef enum burnish_dtype {{
{_DTYPES}}} burnish_dtype;

typedef struct burnish_complex64 {{ float real, imag; }} burnish_complex64;
typedef struct burnish_complex128 {{ double real, imag; }} burnish_complex128;

/* An array, as NumPy describes one: item [i, j] starts `i * strides[0] + j * strides[1]` bytes after `data`. */
typedef struct burnish_array {{
    void *data;
    burnish_dtype dtype;
    int rank;
    int64_t shape[BURNISH_MAX_RANK];
    int64_t strides[BURNISH_MAX_RANK];
    void *owner; /* With the next, for burnish_free. NULL if the memory is the caller's. */
    void (*release)(void *owner);
}} burnish_array;

/* Describe your own memory, which holds the items in C order. It stays yours. */
static inline burnish_array burnish_wrap(const void *data, burnish_dtype dtype, int rank, const int64_t *shape) {{
    static const int sizes[] = {{0, {", ".join(str(np.dtype(name).itemsize) for name in DTYPES)}}};
    burnish_array array = {{(void *)(uintptr_t)data, dtype, rank, {{0}}, {{0}}, NULL, NULL}};
    uint64_t step = dtype >= BURNISH_BOOL && dtype <= BURNISH_COMPLEX128 ? (uint64_t)sizes[dtype] : 0;
    for (int axis = rank <= BURNISH_MAX_RANK ? rank : 0; axis > 0; axis--) {{
        array.shape[axis - 1] = shape[axis - 1];
        array.strides[axis - 1] = (int64_t)step;
        step *= (uint64_t)shape[axis - 1];
    }}
    return array;
}}

/* Give back a result. It does nothing to a view of your own memory, or to an array that was freed already. Results of
 * one call may share memory, which lasts until the last is freed, so free those from one thread at a time. */
static inline void burnish_free(burnish_array *array) {{
    if (array && array->owner) {{
        array->release(array->owner);
        array->data = array->owner = NULL;
    }}
}}
#endif"""

CONVENTIONS = """\
 * A function takes its arguments, then a pointer for each result, and then one for the error. Those pointers may be
 * NULL. On BURNISH_OK it sets the results, and you give each array among them to burnish_free. On any other status it
 * fills in the error, leaves the results alone and keeps no memory; what it stored in arguments by then stays stored.
 *
 * Arrays may have any sizes, and may overlap. A result has the strides that it has in NumPy, and may be a view of an
 * argument. Any number of threads may call the functions at once."""


class Public(NamedTuple):
    """An exported function, with the names that it has in C."""

    entry: Entry
    symbol: str
    parameters: list[str]
    results: list[str]

    def prototype(self) -> str:
        given = [f"{_parameter_type(item)}{name}" for item, name in zip(self.entry.parameters, self.parameters)]
        results = [f"{type_of(item)} *{name}" for item, name in zip(self.entry.results, self.results)]
        return heading(f"burnish_status {self.symbol}", [*given, *results, "burnish_error *error"])


def unique(names: Iterable[str], taken: set[str]) -> list[str]:
    """Identifiers that are not `taken`, nor keywords, nor likely to be macros."""
    found = []
    for name in map(text.identifier, names):
        if name.isupper() or (name[0].isupper() and "_" in name) or name.startswith(("PRI", "SCN")):
            name = name.lower()
        while name in taken or name in text.RESERVED or name.endswith("_t"):
            name += "_"
        taken.add(name)
        found.append(name)
    return found


def dtype_constant(dtype: np.dtype[Any]) -> str:
    return f"BURNISH_{dtype.name.upper()}"


def type_of(item: Item) -> str:
    name = item.dtype.name
    if item.rank is not None or item.dtype.kind == "c":
        return f"burnish_{name if item.rank is None else 'array'}"
    return {"bool": "bool", "float32": "float", "float64": "double"}.get(name, f"{name}_t")


def _parameter_type(item: Item) -> str:
    return f"{type_of(item)} " if item.rank is None else "const burnish_array *"


def _described(item: Item) -> str:
    return item.dtype.name + ("" if item.rank is None else f"[{', '.join(':' * item.rank) or '()'}]")


def _documented(public: Public) -> str:
    entry, rows = public.entry, []
    for item, name in zip(entry.parameters, public.parameters):
        more = "" if item.rank is None else f", {item.layout}, {'written to' if item.written else 'only read'}"
        rows.append((name, _described(item) + more))
    flags = set(_flags(entry.structure))
    for at, (item, name) in enumerate(zip(entry.results, public.results)):
        rows.append((name, "out: false if the result is None" if at in flags else f"out: {_described(item)}"))
    width = max((len(name) for name, _ in rows), default=0)
    lines = [*(entry.doc.splitlines() or [f"The Python function `{entry.name}`."]), *[""] * bool(rows or entry.fixed)]
    lines += [f"{name:{width}}  {what}" for name, what in rows]
    lines += [f"Compiled in: {name} = {value}" for name, value in entry.fixed.items()]
    return "\n".join(["/*", *(f" * {text.remark(line)}".rstrip() for line in lines), " */", f"{public.prototype()};"])


def _flags(structure: Any) -> list[int]:
    if not isinstance(structure, tuple):
        return []
    return [*[structure[1]] * (structure[0] == "optional"), *(at for item in structure[2:] for at in _flags(item))]


def header(name: str, prefix: str, functions: Sequence[Public]) -> str:
    parts = [
        f"/* {text.remark(name)}: generated by burnish from Python. Do not edit.\n *\n{CONVENTIONS}\n */",
        f"#ifndef BURNISH_EXPORT_{prefix}\n#define BURNISH_EXPORT_{prefix}",
        "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        TYPES,
        *map(_documented, functions),
        "#ifdef __cplusplus\n}\n#endif\n#endif",
    ]
    return "\n\n".join(parts) + "\n"
