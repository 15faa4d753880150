"""Judge programs against CPython, shrink those that fail, and find the optimization to blame."""

import gc
import linecache
import math
import multiprocessing
import sys
import traceback
from contextlib import nullcontext, suppress
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np
from differential import assert_same, check
from fuzz import kernels, programs, puzzles
from fuzz.inputs import arguments, calls_for

import burnish
from burnish.backends import native
from burnish.ir import verify
from burnish.loops.schedule import Scheduler
from burnish.passes import PassContext
from burnish.pipeline import compile_call
from burnish.trace.keywords import KEYWORDS, OPTIMIZER

GENERATORS = (programs.generate, programs.generate, kernels.generate, puzzles.generate)
OPTIONAL = [name for name, keyword in KEYWORDS.items() if keyword.stage == OPTIMIZER and not keyword.required]
SECONDS_PER_PROGRAM = 120
BATCH = 100  # Compiled code is never freed, so a child does not live for ever.


class Trial(NamedTuple):
    program: object
    calls: list
    disable: tuple = ()
    backwards: bool = False  # Run the work for threads in the worst order, and not in whichever they happen to take.


class Verdict(NamedTuple):
    kind: str  # "match", "refused", "invalid" (shrinking broke the program), "wrong", "error", "leak" or "crash".
    detail: str = ""
    fired: frozenset = frozenset()

    @property
    def failed(self):
        return self.kind not in ("match", "refused", "invalid")


def trial_for(seed):
    """One program in five runs with an optimization off."""
    generate = GENERATORS[seed % len(GENERATORS)]
    program = generate(seed)
    disable = (OPTIONAL[seed // 5 % len(OPTIONAL)],) * (seed % 5 == 4)
    # A stencil has one kind of error, so it does not matter which iteration raises first.
    return Trial(program, calls_for(program), disable, backwards=generate is kernels.generate and seed % 3 > 0)


def load(source):
    name = f"<fuzz {hash(source):x}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    space = {"np": np, "math": math, "__name__": "fuzzed"}
    exec(compile(source, name, "exec"), space)
    return space["f"]


def judge(trial):
    function = load(trial.program.source)
    try:
        fired = _verify_stages(function, trial)
        live = _live_blocks()
        with mock.patch.object(Scheduler, "_split", _split_backwards) if trial.backwards else nullcontext():
            _compare(function, trial)
        leaked = native.allocation_counts().live > live and _live_blocks() > live
    except burnish.UnsupportedError as error:
        return Verdict("refused", error.reason)
    except Exception as error:
        if "expected NameError" in str(error) or "expected UnboundLocalError" in str(error):
            return Verdict("invalid")
        cause = error.__cause__ or error
        frame = traceback.extract_tb(cause.__traceback__)[-1]
        if "burnish" in frame.filename:
            return Verdict("error", f"{cause!r} at {frame.filename}:{frame.lineno}")
        return Verdict("wrong", " ".join([str(error), *getattr(error, "__notes__", ())]))
    return Verdict("leak" if leaked else "match", fired=fired)


def _split_backwards(build, count, work, grain, body):
    """In place of the thread pool: the smallest chunks, last first."""
    chunks = build.ceildiv(count, grain)

    def run_chunk(number, _):
        begin = build.mul(build.sub(build.sub(chunks, 1), number), grain)
        body(begin, build.minimum(build.add(begin, grain), count))
        return ()

    build.in_thread = True
    build.repeat(0, chunks, (), run_chunk)
    build.in_thread = False


def _live_blocks():
    gc.collect(1)  # A traceback may hold arrays in a cycle.
    return native.allocation_counts().live


def _verify_stages(function, trial):
    context = PassContext(target=native.host_target(), disabled=frozenset(trial.disable))
    program = compile_call(function, arguments(trial.program, trial.calls[0])[0], (), context, keep_stages=True)
    for module in program.stages.values():
        verify(module)
    return frozenset(context.trace.optimizer)


def _compare(function, trial):
    memories = []  # For each call, CPython's and then ours.

    def make(call):
        values, blocks = arguments(trial.program, call)
        memories.append(blocks)
        return values

    check(function, *(partial(make, call) for call in trial.calls), disable=trial.disable)
    for number, (want, got) in enumerate(zip(memories[::2], memories[1::2])):
        assert_same(want, got, where=f"memory around the arguments of case {number}")
    references = [[sys.getrefcount(block) for block in blocks] for blocks in memories]
    if references[::2] != references[1::2]:
        gc.collect()
        references = [[sys.getrefcount(block) for block in blocks] for blocks in memories]
    assert references[::2] == references[1::2], "an argument's reference count has changed"


def verdicts(trials):
    """Judge in child processes, so that a crash or a hang costs one program."""
    context, done = multiprocessing.get_context("fork"), 0
    while batch := trials[done : done + BATCH]:
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(batch, writer))
        child.start()
        writer.close()
        try:
            for _ in batch:
                verdict = Verdict("crash", "no answer in time")
                with suppress(EOFError):
                    verdict = reader.recv() if reader.poll(SECONDS_PER_PROGRAM) else verdict
                if verdict.kind == "crash":
                    child.join(1)
                    verdict = Verdict("crash", f"exit code {child.exitcode}") if child.exitcode else verdict
                done += 1
                yield verdict
                if verdict.kind == "crash":
                    break
        finally:
            child.kill()
            child.join()
            reader.close()


def _serve(trials, pipe):
    for trial in trials:
        pipe.send(judge(trial))


def shrink(trial, verdict):
    """A trial that fails in the same way, and from which no call, statement or result can be left out."""
    position = 0
    while candidates := list(_smaller(trial))[position:]:
        for candidate, found in zip(candidates, verdicts(candidates)):
            if found.kind == verdict.kind:
                trial, verdict = candidate, found
                break
            position += 1
    return trial, verdict


def _smaller(trial):
    program, calls = trial.program, trial.calls
    if len(calls) > 1:
        yield from (trial._replace(calls=[call]) for call in calls)
        yield from (trial._replace(calls=rest) for rest in _without_one(calls))
    for results in _without_one(program.results):
        yield trial._replace(program=program._replace(results=results))
    for statements in _pruned(program.statements):
        yield trial._replace(program=program._replace(statements=statements))


def _without_one(items):
    return [items[:at] + items[at + 1 :] for at in reversed(range(len(items)))]


def _pruned(block):
    """Last statement first, so that a use goes before its definition."""
    for at, statement in reversed(list(enumerate(block))):
        options = [()]
        options += [(statement._replace(otherwise=rest),) for rest in _pruned(statement.otherwise)]
        options += [(statement._replace(body=rest),) for rest in _pruned(statement.body) if rest]
        options += [statement.body, statement.otherwise] * statement.text.startswith("if")
        yield from (block[:at] + option + block[at + 1 :] for option in dict.fromkeys(options))


def blame(trial):
    """The keywords that each hide the failure when they are disabled."""
    trials = [trial._replace(disable=(*trial.disable, keyword)) for keyword in OPTIONAL]
    return [keyword for keyword, verdict in zip(OPTIONAL, verdicts(trials)) if verdict.kind == "match"]


def describe(trial, verdict):
    """Shrink a failure, and say all that is needed to repeat it."""
    trial, verdict = shrink(trial, verdict)
    return "\n".join(
        [
            f"seed {trial.program.seed}, disable={trial.disable}: {verdict.kind}: {verdict.detail}",
            trial.program.source,
            ", ".join(f"{each.name}: {each.dtype}[{each.dims}] {each.layout}" for each in trial.program.parameters),
            *map(str, trial.calls),
            f"hidden by disabling: {', '.join(blame(trial)) or 'nothing'}\n",
        ]
    )
