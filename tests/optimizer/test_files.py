"""IR in, IR out, for the steps from structuring to addresses. `passes/test_files.py` describes the format."""

from pathlib import Path

import pytest
from passes.test_files import check

from burnish import arrays, memory
from burnish.loops.nests import lower_nests
from burnish.loops.schedule import schedule
from burnish.passes import PASSES, dce
from burnish.passes.structure import structured
from burnish.target import Target

FILES = Path(__file__).parent / "files"


def structure(function, _):
    function.body = structured(function).body


def schedule_for(target):
    def run(function, context):
        context.target = target
        schedule(function, context, None)

    return run


def lower_buffers(function, context):
    memory.lower_buffers(function, context, memory.plan_memory(function, context))


def as_pass(step):
    """A step that leaves no dead code, and says whether it changed anything."""

    def run(function, context):
        before = function.clone()
        step(function, context)
        dce(function)
        if function.is_equiv(before):
            function.body = before.body  # Rebuilding forgets the names of values.
        return function.body is not before.body

    return run


STEPS = {
    "structure": as_pass(structure),
    "fuse": arrays.fuse,
    "lower-nests": as_pass(lower_nests),
    "vectorize": as_pass(schedule_for(Target(vector_bytes=16, threads=False))),
    "lower-buffers": as_pass(lower_buffers),
}


@pytest.mark.parametrize("path", sorted(FILES.glob("*.ir")), ids=lambda path: path.name)
def test_file(path, monkeypatch):
    for name, step in STEPS.items():
        monkeypatch.setitem(PASSES, name, step)
    check(path.read_text(), str(path))
