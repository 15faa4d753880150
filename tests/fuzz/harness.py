"""Judge one program: CPython against the tape after each pass, and against machine code."""

import gc
import linecache
import math
import random
import sys
import traceback
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from differential import assert_same, compare_outcomes, observe
from fuzz import keepers, kernels, lanes, ordered, overflows, pranges, products, programs, puzzles, solvers
from fuzz.inputs import arguments, calls_for
from fuzz.scales import scaled_down

import burnish
from burnish import backends
from burnish.backends import native, tape
from burnish.backends.native import machine
from burnish.ir import InvalidIR, Module, verify
from burnish.passes import PassContext
from burnish.pipeline import compile_call
from burnish.trace.keywords import KEYWORDS, OPTIMIZER

GENERATORS = (
    programs.generate,
    programs.generate,
    kernels.generate,
    puzzles.generate,
    overflows.generate,
    ordered.generate,
    products.generate,
    lanes.generate,
    solvers.generate,
    pranges.generate,
    keepers.generate,
)
OPTIONAL = [name for name, keyword in KEYWORDS.items() if keyword.stage == OPTIMIZER and not keyword.required]

machine.verifying = True


class Trial(NamedTuple):
    program: object
    calls: list
    disable: tuple = ()
    vector_bytes: int = 32
    variants: int = 1  # How often it may be compiled. After that, a call that fails the guards is passed over.
    backend: str = "native"  # The one that is compared, beside the tape.
    masks: bool = False
    small: bool = False  # Whether thresholds and blocks are scaled down.


class Verdict(NamedTuple):
    kind: str  # "match", "refused", "invalid" (shrinking broke the program), "wrong", "error", "leak" or "crash".
    detail: str = ""
    culprit: str = ""  # The first pass after which it is wrong, or the backend if only its code is.
    fired: frozenset = frozenset()
    runs: tuple = (0, 0)  # How many were compared: on the tape, and of machine code.

    @property
    def failed(self):
        return self.kind not in ("match", "refused", "invalid")

    def __str__(self):
        return f"{self.kind}{f' after {self.culprit}' * bool(self.culprit)}: {self.detail}"


def trial_for(seed, backend="native"):
    """One program in three runs with some optimizations off."""
    rng, program = random.Random(-seed), GENERATORS[seed % len(GENERATORS)](seed)
    disable = tuple(rng.sample(OPTIONAL, rng.choice([0] * 8 + [1, 1, 2, 5])))
    vector_bytes, variants, masks, small = (
        rng.choice([16, 32, 32, 64]),
        *(rng.random() < odds for odds in (0.15, 0.5, 0.35)),
    )
    return Trial(program, calls_for(program), disable, vector_bytes, 1 + variants, backend, masks, small)


def load(source):
    name = f"<fuzz {hash(source):x}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    space = {"np": np, "math": math, "prange": burnish.prange, "__name__": "fuzzed"}
    exec(compile(source, name, "exec"), space)
    return space["f"]


def judge(trial):
    live, hearing = native.allocation_counts().live, _Hearing(trial)
    try:
        with scaled_down(trial.small):
            hearing.hold()
    except burnish.UnsupportedError as error:
        return Verdict("refused", error.reason)
    except Exception as error:
        if "expected NameError" in str(error) or "expected UnboundLocalError" in str(error):
            return Verdict("invalid")
        cause = error.__cause__ or error
        frame = traceback.extract_tb(cause.__traceback__)[-1]
        if "burnish" in frame.filename and not isinstance(cause, tape.Fault | InvalidIR):
            return Verdict("error", f"{cause!r} at {frame.filename}:{frame.lineno}", hearing.suspect)
        return Verdict("wrong", f"{error} ({cause})" if error.__cause__ else str(error), hearing.suspect)
    verdict = Verdict("match", fired=frozenset(hearing.fired), runs=tuple(hearing.runs))
    given = hearing.given
    del hearing
    gc.collect()  # A traceback may hold arrays in a cycle.
    if given and max(map(sys.getrefcount, given)) > max(map(sys.getrefcount, [object()])):
        return Verdict("leak", "an argument is never released", trial.backend)
    return Verdict("leak", "a block is never freed", "native") if native.allocation_counts().live > live else verdict


class _Missed(BaseException):
    """The call is not one for this code."""


def _miss(*_):
    raise _Missed


class _Hearing:
    def __init__(self, trial):
        self.trial, self.function = trial, load(trial.program.source)
        self.signatures, self.fired, self.runs = [], set(), [0, 0]
        self.suspect, self.seen = "", None
        self.given = []  # The memory of all the arguments, which nothing may hold on to.
        self.expected = cache(lambda call: self.run(self.function, call))

    def hold(self):
        waiting = self.trial.calls
        while waiting and len(self.signatures) < self.trial.variants:
            entry, tapes = self.compile(waiting[0])
            if len(self.signatures) == 1:
                self.compare_tapes(tapes, waiting[0])
            missed = []
            for call in waiting:
                self.suspect = self.trial.backend
                try:
                    self.compare(entry, call)
                    self.runs[1] += 1
                except _Missed:
                    assert call is not waiting[0], "the code does not accept the call that it was compiled for"
                    missed.append(call)
                except AssertionError:
                    self.compare_tapes(tapes, call)
                    self.suspect = self.trial.backend
                    raise
            waiting = missed

    def compile(self, call):
        """The entry of the machine code, and a function that gives one for the tape after each pass."""
        backend = backends.load(self.trial.backend)
        target = (
            replace(backend.target(), vector_bytes=self.trial.vector_bytes, masks=self.trial.masks)
            if backend is native
            else backend.target()
        )
        context, steps = PassContext(target=target, disabled=frozenset(self.trial.disable)), []

        def keep(stage, name, module):
            self.suspect = name
            if name == "specialize":  # It may happen twice.
                steps.clear()
            before, self.seen = self.seen, _fingerprint(module)
            if self.seen != before:
                if self.trial.program.seed % 3 == 0:  # In the others, invalid IR is left to show on the tape.
                    verify(module)
                steps.append((name, module.clone()))
            self.suspect = f"the pass that follows {name}"

        self.suspect, values = "specialize", arguments(self.trial.program, call)[0]
        program = compile_call(self.function, values, (), context, self.signatures, observe=keep, strict=False)
        self.signatures.append(program.signature)
        self.fired |= context.trace.optimizer | {"rewound" for _ in program.signature.written_before_overflow}
        self.suspect = self.trial.backend

        def enter(backend, module: Module):
            return backend.Variant(module, program.signature, context, self.function, self.note).entry(_miss)

        return enter(backend, program.module), lambda: ((name, enter(tape, module)) for name, module in steps)

    def note(self, error, target):
        self.fired.add(f"finished by {target}")

    def compare_tapes(self, tapes, call):
        for self.suspect, entry in tapes():
            try:
                self.compare(entry, call)
            except _Missed:
                raise AssertionError("it fails a guard that the machine code passes, or that of its own call") from None
            self.runs[0] += 1

    def run(self, function, call):
        values, blocks = arguments(self.trial.program, call)
        return observe(function, values), blocks

    def compare(self, entry, call):
        got, blocks = self.run(entry, call)
        want, wanted_blocks = self.expected(call)
        compare_outcomes(want, got)
        if any(a.tobytes() != b.tobytes() for a, b in zip(wanted_blocks, blocks)):
            assert_same(wanted_blocks, blocks, where="memory around the arguments")
        self.given += blocks


def _fingerprint(module):
    """It changes whenever a pass changes anything."""
    return [(op, op.parent, op.attrs, *op.operands, *op.results) for function in module for op in function.walk()]
