"""Export a function to C, build it as a library, and call it from Python as a C program would."""

import ctypes
import itertools
import subprocess

import numpy as np
from c import compilers

import burnish
from burnish.backends import c
from burnish.backends.c.header import DTYPES, MAX_RANK

_serial = itertools.count()


class Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * MAX_RANK),
        ("strides", ctypes.c_int64 * MAX_RANK),
        ("owner", ctypes.c_void_p),
        ("release", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


class Error(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_char_p),
        ("file", ctypes.c_char_p),
        ("line", ctypes.c_int),
        ("text", ctypes.c_char * 256),
    )


class Failed(Exception):
    """Its text is `type: message`."""


class Exported:
    def __init__(self, folder, function, *examples, **options):
        real, path = c.export_files, folder / f"k{next(_serial)}.c"

        def noting(bundle, name):
            (self.entry,) = bundle.entries
            return real(bundle, name)

        c.export_files = noting
        try:
            burnish.export(function, *examples, to=path, **{"cpu": "baseline", **options})
        finally:
            c.export_files = real
        command = [*compilers.need("gcc"), *compilers.STRICT, "-shared", "-fPIC", path, "-lm", "-o", f"{path}.so"]
        subprocess.run(command, check=True)
        self.function = ctypes.CDLL(f"{path}.so")[f"{path.stem}_{self.entry.name}"]

    def __call__(self, *arguments):
        given = [_spelled(item, value) for item, value in zip(self.entry.parameters, arguments, strict=True)]
        results = [
            Array() if item.rank is not None else np.ctypeslib.as_ctypes_type(item.dtype)()
            for item in self.entry.results
        ]
        if self.function(*given, *map(ctypes.byref, results), ctypes.byref(error := Error())):
            raise Failed(f"{error.type.decode()}: {error.text.decode()}")
        return _nested(
            self.entry.structure, [_read(each) if isinstance(each, Array) else each.value for each in results]
        )


def _spelled(item, value):
    if item.rank is None:
        return np.ctypeslib.as_ctypes_type(item.dtype)(value)
    return ctypes.byref(
        Array(value.ctypes.data, DTYPES.index(value.dtype.name) + 1, value.ndim, value.shape, value.strides)
    )


def _read(array):
    layout = {name: tuple(getattr(array, name)[: array.rank]) for name in ("shape", "strides")}
    interface = {
        "data": (array.data or 1, False),
        "typestr": np.dtype(DTYPES[array.dtype - 1]).str,
        "version": 3,
        **layout,
    }
    copy = np.array(type("Memory", (), {"__array_interface__": interface})())
    if array.owner:
        array.release(array.owner)
    return copy


def _nested(structure, values):
    match structure:
        case ("optional", flag, item):
            return _nested(item, values) if values[flag] else None
        case ("tuple", _, *items):
            return tuple(_nested(item, values) for item in items)
    return None if structure is None else values[structure]
