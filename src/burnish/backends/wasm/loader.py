"""The files of an export: the module, an ES module that loads it, and the TypeScript types of that."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from burnish.backends.standalone import Bundle, Entry, Item, Site, slots
from burnish.backends.wasm.binary import Image
from burnish.backends.wasm.emitter import emit
from burnish.backends.wasm.layout import WORD, WORDS
from burnish.backends.wasm.memory import ALLOCATE, FREE

DROP, ERRORS = "burnish.drop", "burnish.errors"
MAX_DEPTH = 2500  # Past CPython's usual limit, and within the stack that a browser gives.

# As names of exports these mean something else, to WebAssembly or to JavaScript.
_TAKEN = frozenset({"memory", "default", "then"})
_KEYWORDS = frozenset(
    """arguments await case catch const debugger default delete do enum eval export extends false function implements
    instanceof interface let new null package private protected public static super switch this throw true typeof var
    void""".split()  # noqa: SIM905
)
_CLASSES = {"b": "Uint", "i": "Int", "u": "Uint", "f": "Float", "c": "Float"}


def emit_bundle(bundle: Bundle, names: Sequence[str]) -> Image:
    """The module, which exports the entries under these names."""
    entries = {name: entry.function.name for name, entry in zip(names, bundle.entries, strict=True)}
    helpers = {ALLOCATE: ALLOCATE, FREE: FREE} | ({DROP: slots.drop.name} if bundle.gives_arrays else {})
    image, sites = emit(bundle.module, bundle.context, entries, helpers, MAX_DEPTH)
    errors = [_error(site, bundle) for site in sites]
    image.custom[ERRORS] = json.dumps(errors, separators=(",", ":")).encode()
    return image


def export_files(bundle: Bundle, name: str) -> dict[str, bytes]:
    import jinja2

    names = _unique([entry.name for entry in bundle.entries], _TAKEN)
    image = emit_bundle(bundle, names)
    items = [item for entry in bundle.entries for item in (*entry.parameters, *entry.results)]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    templates.filters["squeezed"] = _squeezed
    values = {
        "takes_numbers": any(item.rank is None for entry in bundle.entries for item in entry.parameters),
        "url": json.dumps(f"./{quote(name)}"),
        "words": WORDS,
        "word": WORD,
        "classes": {item.dtype.name: _array_class(item) for item in items},
        "gives_arrays": bundle.gives_arrays,
        "has_complex": any(item.dtype.kind == "c" for item in items),
        "functions": [_described(exported, entry) for exported, entry in zip(names, bundle.entries)],
    }
    texts = {suffix: templates.get_template(f"loader{suffix}.jinja").render(values) for suffix in (".mjs", ".d.mts")}
    return {name: image.binary()} | {PurePath(name).stem + suffix: text.encode() for suffix, text in texts.items()}


def _squeezed(script: str) -> str:
    """Without comments, spare spaces and most line ends. It is for the template's own text, which has no regex."""
    pieces = re.split(r'("[^"\n]*"|`[^`]*`)', re.sub(r"// .*", "", script))
    pieces[::2] = [re.sub(r"(?<![\w\s]) *\s|\s+(?![\w\s])", "", re.sub(r"\s+", " ", code)) for code in pieces[::2]]
    return re.sub(r"(?<=[;}])(?=function |export |const wrap)", "\n", "".join(pieces)) + "\n"


def _unique(names: Sequence[str], taken: frozenset[str]) -> list[str]:
    """Each name, with as many underscores after it as it needs."""
    found: list[str] = []
    for given in names:
        name = "".join(each if f"_{each}".isidentifier() else "_" for each in given)
        while name in taken or name in found or (name != given and name in names):
            name += "_"
        found.append(name)
    return found


def _error(site: Site, bundle: Bundle) -> list[Any]:
    """The name of the class, the place, and the message as texts and details. A detail is its word and its type."""
    pieces = [
        each if isinstance(each, str) else [each.detail, str(site.details[each.detail])] for each in site.pieces()
    ]
    return [site.exception_class(bundle.objects).__name__, site.place(), *pieces]


def _array_class(item: Item) -> str:
    kind, bits = item.dtype.kind, 8 * item.dtype.itemsize
    return f"{'Big' * (kind in 'iu' and bits == 64)}{_CLASSES[kind]}{bits // 2 if kind == 'c' else bits}Array"


def _type(item: Item, is_given: bool) -> str:
    if item.rank is not None:
        data = _array_class(item) + " | Uint8ClampedArray" * (is_given and item.dtype.name == "uint8")
        return f"NDArray<{data}>" if not is_given else f"Strided<{data}>" + f" | {data}" * (item.rank == 1)
    if _array_class(item).startswith("Big"):
        return "number | bigint" if is_given else "bigint"
    return {"b": "boolean", "c": "[number, number]"}.get(item.dtype.kind, "number")


def _result(structure: Any, leaves: Sequence[str], is_type: bool) -> str:
    """An expression, or a type, that nests the leaves."""
    match structure:
        case ("optional", flag, item):
            inner = _result(item, leaves, is_type)
            return f"{inner} | null" if is_type else f"{leaves[flag]} ? {inner} : null"
        case ("tuple", None, *items):
            return f"[{', '.join(_result(item, leaves, is_type) for item in items)}]"
        case ("tuple", names, *items):
            keys = [json.dumps(name) if is_type else f"[{json.dumps(name)}]" for name in names]  # Mind `__proto__`.
            return f"{{ {', '.join(f'{key}: {_result(item, leaves, is_type)}' for key, item in zip(keys, items))} }}"
    return "null" if structure is None else leaves[structure]


def _described(name: str, entry: Entry) -> dict[str, str]:
    names = _unique([item.name for item in entry.parameters], _KEYWORDS)
    parameters = [[each, item.dtype.name, item.rank, item.written] for each, item in zip(names, entry.parameters)]
    types = [_type(item, False) for item in entry.results]
    notes = [entry.doc, *(f"`{key}` is always {value}." for key, value in entry.fixed.items())]
    notes += [f"It writes to `{each}`." for each, item in zip(names, entry.parameters) if item.written]
    gives = entry.structure is not None
    return {
        "name": name,
        "doc": "\n * ".join("\n".join(filter(None, notes)).replace("*/", "*\\/").splitlines()),
        "table": json.dumps([name, parameters, [[item.dtype.name, item.rank] for item in entry.results]])[1:-1],
        "result": _result(entry.structure, [f"r[{at}]" for at in range(len(types))], False) if gives else "undefined",
        "parameters": ", ".join(f"{each}: {_type(item, True)}" for each, item in zip(names, entry.parameters)),
        "type": _result(entry.structure, types, True) if gives else "void",
    }
