"""Run lowered IR under wasmtime, and find the other tools that the tests need."""

import shutil
import struct

import pytest

from burnish.backends.standalone import expand
from burnish.backends.wasm import engine, target
from burnish.backends.wasm.emitter import emit
from burnish.backends.wasm.layout import MISSED, WORDS
from burnish.ir import i128
from burnish.ir.evaluation import Missed, Raised
from burnish.passes import PassContext


def tool(*names):
    """The path of the first of these programs that is installed. The test is skipped if there is none."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


class Loaded:
    """A module whose main function takes and gives scalars. It raises what the tape would."""

    def __init__(self, module, helpers=(), disabled=()):
        pytest.importorskip("wasmtime")
        module, self.context = module.clone(), PassContext(target=target(), disabled=frozenset(disabled))
        self.parameters, self.results = [each.type for each in module.main.parameters], module.main.result_types
        expand(module, self.context)
        self.image, self.sites = emit(
            module, self.context, {"main": module.main.name}, {name: name for name in helpers}
        )
        self.instance = engine.Instance(engine.compile_binary(self.image.binary()))

    def __call__(self, *arguments):
        content = b"".join(
            value.to_bytes(16, "little", signed=True) if kind is i128 else engine.words_of([kind]).pack(value)
            for kind, value in zip(self.parameters, arguments, strict=True)
        )
        self.instance.bytes.data[WORDS : WORDS + len(content)] = content
        status = self.instance.call("main")
        if status == MISSED:
            raise Missed
        if status:
            site = self.sites[status - 1]
            raise Raised(site.error, site.message, self.instance.read(engine.words_of(site.details)))
        results, at = [], WORDS
        for kind in self.results:
            layout = struct.Struct("<Qq") if kind is i128 else engine.words_of([kind])
            low, *high = layout.unpack_from(self.instance.bytes.data, at)
            results.append(low + (high[0] << 64) if high else low)
            at += layout.size
        return results
