"""Making a block of compiled code the data of an ordinary array, through a NumPy memory handler (NEP 49)."""

from __future__ import annotations

import ctypes

from burnish.backends.c.unit import Unit
from burnish.backends.crossing import Array
from burnish.backends.native import layouts
from burnish.backends.native.support.loader import c_function, immortal
from burnish.backends.standalone import slots
from burnish.backends.standalone.code import WORD

ROUTINES = (slots.new_block, slots.drop)
_HANDLER = """
static void *data_of(uintptr_t block) {{ return block ? (void *)(block + {header}) : NULL; }}
void *burnish_malloc(void *context, size_t size) {{ (void)context; return data_of({new}(size, false)); }}
void *burnish_calloc(void *context, size_t n, size_t size) {{ (void)context; return data_of({new}(n * size, true)); }}
void burnish_free(void *context, void *data, size_t size) {{
    (void)context, (void)size;
    if (data) {drop}((uintptr_t)data - {header});
}}
void *burnish_realloc(void *context, void *old, size_t size) {{
    void *const data = burnish_malloc(context, size);
    uint64_t held = 0;
    if (data && old) {{
        memcpy(&held, (char *)old - {header} + {capacity}, sizeof held);
        memcpy(data, old, held < size ? held : size);
        burnish_free(context, old, 0);
    }}
    return data;
}}"""


def handler_source(unit: Unit) -> str:
    new, drop = (unit.symbol(each.name) for each in ROUTINES)
    return _HANDLER.format(new=new, drop=drop, header=slots.Block.DATA * WORD, capacity=slots.Block.CAPACITY * WORD)


class Handler:
    def __init__(self, library: ctypes.CDLL) -> None:
        names = ("malloc", "calloc", "realloc", "free")
        functions = {name: ctypes.cast(library[f"burnish_{name}"], ctypes.c_void_p) for name in names}
        handler = immortal(layouts.MemoryHandler(name=b"burnish", version=1, **functions))
        new_capsule = c_function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        self._capsule = new_capsule(ctypes.addressof(handler), immortal(b"mem_handler"), None)

    def adopt(self, array: Array, block: int) -> None:
        """Turn a new view of the start of a block's data into one of the block's holders."""
        ctypes.c_int64.from_address(block + slots.Block.HOLDERS * WORD).value += 1
        fields, base = layouts.Array.from_address(id(array)), array.base
        fields.base, fields.flags, fields.mem_handler = None, fields.flags | layouts.OWNDATA, id(self._capsule)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._capsule))
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(base))
