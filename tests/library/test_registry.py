"""Every function has a property test, the generated files are current, and a program loads only what it uses."""

import dis
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest
from library.strategies import PROPERTIES

from burnish import library
from burnish.sources import nested_code
from burnish.specialize.registry import IMPLEMENTATIONS, AttributeOf, MethodOf
from scripts import generate_supported


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="the index has functions that this NumPy lacks")
def test_generated_files_are_current():
    generate_supported.load()
    advice = "run `python scripts/generate_supported.py`"
    assert generate_supported.INDEX.read_text(encoding="utf-8") == generate_supported.index_text(), advice
    assert generate_supported.PAGE.read_text(encoding="utf-8") == generate_supported.page_text(), advice


def test_a_function_loads_only_its_own_module():
    code = "import sys, numpy, burnish.library; burnish.library.find(numpy.nansum); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "burnish.library.missing" in loaded
    assert not {"burnish.library.products", "burnish.library.maths", "numpy.random"} & set(loaded)


def mentioned(function, found):
    """Add the objects that a function names, as in `np.fft.fft`, and the names of its other attributes."""
    held = dict(zip(function.__code__.co_freevars, (cell.cell_contents for cell in function.__closure__ or ())))
    scope = function.__globals__ | held
    for code in nested_code(function.__code__):
        value = None
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                value = scope.get(instruction.argval)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                if not isinstance(value, ModuleType):
                    found[instruction.argval] = None
                value = getattr(value, instruction.argval, None)
            elif instruction.opname != "EXTENDED_ARG":
                value = None
            if id(value) not in found:
                found[id(value)] = value
                found[id(type(value))] = None  # `np.mgrid` is registered by its class.
                if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
                    mentioned(value, found)


def test_every_numpy_function_has_a_property_test():
    generate_supported.load()
    for path in Path(__file__).parent.glob("test_*.py"):
        import_module(f"library.{path.stem}")
    found = {}
    for function in PROPERTIES:
        mentioned(function, found)

    def is_tested(key):
        if isinstance(key, MethodOf | AttributeOf):
            return key.owner not in (np.ndarray, np.ufunc) or key.name.startswith("_") or key.name in found
        own = library.label(key).startswith("numpy.") and generate_supported.key_family(key) != "random"
        own &= not hasattr(key, "__objclass__")
        return not own or id(key) in found or (isinstance(key, type) and issubclass(key, np.generic))

    keys = [key for _, key in IMPLEMENTATIONS] + [getattr(np, name) for name in generate_supported.UFUNCS.split()]
    assert not " ".join(sorted(library.label(key) for key in keys if not is_tested(key)))
