"""Judge trials in child processes, so that a crash or a hang costs one program."""

import gc
import multiprocessing
import time
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from pkgutil import walk_packages

from fuzz import harness
from fuzz.harness import Verdict

from burnish import library

SECONDS_PER_PROGRAM = 120
LIFETIME = 500  # In programs. Machine code is never freed, so a child does not live for ever.


class _Worker:
    def __init__(self):
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.child = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.child.start()
        theirs.close()
        self.served = 0

    def give(self, trial):
        self.trial, self.deadline = trial, time.monotonic() + SECONDS_PER_PROGRAM
        self.served += 1
        self.pipe.send(trial)

    def answer(self):
        if not self.pipe.poll():
            return Verdict("crash", "no answer in time")
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.child.join()
            return Verdict("crash", f"exit code {self.child.exitcode}")

    def stop(self):
        self.child.kill()
        self.child.join()
        self.pipe.close()


def verdicts(trials, jobs=1):
    """Each trial with its verdict. With one job, they come in order."""
    _warm_up()
    trials, busy, idle = iter(trials), [], []
    try:
        while True:
            while len(busy) < jobs and (trial := next(trials, None)):
                busy.append(idle.pop() if idle else _Worker())
                busy[-1].give(trial)
            if not busy:
                return
            first = min(busy, key=lambda worker: worker.deadline)
            ready = wait([worker.pipe for worker in busy], first.deadline - time.monotonic())
            worker = (
                first if not ready or first.deadline < time.monotonic() else next(w for w in busy if w.pipe in ready)
            )
            verdict = worker.answer()
            busy.remove(worker)
            if verdict.kind == "crash" or worker.served >= LIFETIME:
                worker.stop()
            else:
                idle.append(worker)
            yield worker.trial, verdict
    finally:
        for worker in busy + idle:
            worker.stop()


@cache
def _warm_up():
    """So that the children inherit a loaded compiler. Nothing runs here that could crash."""
    first = harness.trial_for(0)
    harness.judge(first._replace(program=first.program._replace(statements=(), results=())))
    for module in walk_packages(library.__path__, f"{library.__name__}."):
        import_module(module.name)


def _serve(pipe):
    gc.disable()  # The IR is many small objects, so they are collected once for each program and no more.
    while True:
        gc.freeze()
        pipe.send(harness.judge(pipe.recv()))
