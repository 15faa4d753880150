"""JAX on the CPU with 64-bit types: the program traced with `jax.numpy` for NumPy, or its adapted version.

Arguments are on the device before the clock starts, and integers are static.
"""

import inspect
from typing import Any
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.tools import Build, CannotRun
from benchmarks.tools.adapted_jax import ADAPTED, Updated
from burnish.bench.check import Answer
from burnish.bench.program import Arguments, Program, Size, Style

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_compilation_cache", False)


def build(program: Program) -> Build:
    if program.style is Style.LOOP:
        raise CannotRun("scalar loops that branch on data or store elements cannot be traced")
    kernel = ADAPTED.get(program.name, program.kernel)

    def traced(*arguments: Any) -> Any:
        with patch.dict(program.kernel.__globals__, np=jnp):
            return kernel(*arguments)

    static = [index for index, value in enumerate(program.arguments(Size.SMALL)) if isinstance(value, int)]
    compiled = jax.jit(traced, static_argnums=static)
    parameters = list(inspect.signature(program.kernel).parameters)

    def answer(raw: Answer) -> Answer:
        if not isinstance(raw.result, Updated):
            return raw
        arguments = dict(zip(parameters, raw.arguments)) | raw.result.arguments
        return Answer(raw.result.result, tuple(arguments.values()))

    return Build(
        lambda *arguments: jax.block_until_ready(compiled(*arguments)),
        adapted=program.name in ADAPTED,
        fresh=_on_device,
        answer=answer,
    )


def _on_device(arguments: Arguments) -> Arguments:
    return jax.block_until_ready(jax.tree.map(lambda a: jnp.array(a) if isinstance(a, np.ndarray) else a, arguments))
