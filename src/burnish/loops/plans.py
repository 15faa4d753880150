"""What is known about a loop that is to run in vector lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from burnish.declaring import NamedTuple
from burnish.dialects import flow
from burnish.dialects.buffers import Access
from burnish.ir import Block, IntType, Op, Value
from burnish.loops.reductions import Contest, Reduction
from burnish.passes.affine import Affine

if TYPE_CHECKING:
    from burnish.loops.packing import Packing
    from burnish.loops.recurrences import Recurrence
    from burnish.loops.scans import Scan


class Weave(NamedTuple):
    """Lanes take every `stride`-th item along memory. With a `column`, they take that one from rows of that length."""

    stride: int
    column: int | None = None


class Plan:
    def __init__(self, loop: flow.For, source: flow.For | None = None, skims: bool = False) -> None:
        self.loop = loop
        self.source = source or loop  # The same, unless `loop` is a sketch that leaves out what seldom happens.
        self.varying: set[Value] = set()
        self.lanes = 1
        self.gain = 1.0
        self.order: list[Op | Value] = []  # The body's own ops, and when each `previous` is known.

        # Carried values.
        self.reductions: dict[Value, Reduction] = {}  # Each lane keeps a total of its own.
        self.contests: list[Contest] = []  # Each lane holds one of its own.
        self.ordered: dict[Value, Reduction] = {}  # These take in the lanes one by one.
        self.inductions: list[Value] = []  # Each grows by a constant.
        self.scans: dict[Value, Scan] = {}  # Those of the next that do depend on themselves, in a way that composes.
        self.recurrence: Recurrence | None = None  # Those that do so in any other way, and go lane by lane.
        self.previous: list[Value] = []  # Each holds what the iteration before computed without it.

        # Integers that grow evenly from lane to lane.
        self.steps: dict[Value, int] = {}  # By how much, for the atoms of affine forms.
        self.inputs: dict[Value, list[Affine]] = {}  # What such an atom, or the like, is made from.
        self.stretches: set[Value] = set()  # Broadcast factors, which must be 1 for vectors to be used.

        self.narrow: dict[Op, IntType] = {}  # Ops on 64-bit ints whose numbers all fit a narrower type.

        # Inner loops whose bounds differ between lanes.
        self.shifted: dict[Op, Affine] = {}  # With the count that all lanes share.
        self.uneven: set[Op] = set()  # One counter covers them all, and lanes join and leave.

        # Memory.
        self.linear: dict[Access, list[Affine]] = {}  # Subscripts in terms of the `steps`.
        self.contiguous: dict[Access, tuple[int, int]] = {}  # The axis and the step.
        self.woven: dict[Access, Weave] = {}
        self.rows: dict[Access, list[Access]] = {}  # Woven stores that leave no gap between them.
        self.packed: dict[Access, Packing] = {}  # Contiguous in a copy.
        self.private: dict[Value, Op] = {}  # Arrays that an iteration makes. Each gets an axis for the lanes.
        self.hopes: dict[Access, list[Affine]] = {}  # Linear only while these are not negative.
        self.unsafe: set[Access] = set()  # Possibly out of range in a lane that is switched off.
        self.in_range: set[Access] = set()  # Under a condition, but safe even if no lane meets it.
        self.contested: set[Access] = set()  # Stores under a condition, whose items may be other iterations' otherwise.
        self.conflicts: dict[Access, list[Access]] = {}  # With earlier ones, tested at run time.

        # When a lane fails a check or a test, the scalar loop takes over.
        self.may_fail = False
        self.resumes = skims  # Whether that may happen with no error, so that vectors are tried again afterwards.
        self.skims = skims  # Whether lanes fail whenever they have something to do.
        self.visits = False  # Whether only the lanes that fail need to be run at all.
        self.barriers: set[Op] = set()  # After a failure in one of these, nothing more may run.
        self.limited: set[Op] = set()  # Inner loops that fail after very many steps, since an error may be waiting.
        self.clamped: dict[Op, None] = {}  # Checks that give an index in range even if they fail.
        self.held: list[Access] = []  # Stores that wait until every check has passed.
        self.last_check: Op | None = None  # The op of the body itself that holds it.

        # The iterations after the last whole vector.
        self.masks_tail = False  # They run in a vector, with the other lanes switched off.
        self.tail_apart = False  # That vector has code of its own, since the mask would slow down the others.
        self.may_repeat = False  # An iteration can be done twice, so the last vector may overlap another.

    @property
    def keeps_inner_plans(self) -> bool:
        """Whether the scalar loop may have so much of the work that it is scheduled in its own right."""
        return self.skims or bool(self.private)

    def step(self, form: Affine) -> int:
        return sum(scale * self.steps.get(atom, 0) for atom, scale in form.terms.items())

    def is_in_inner_loop(self, op: Op) -> bool:
        owner = op.parent_op
        while isinstance(owner, flow.If):
            owner = owner.parent_op
        return owner is not self.loop

    def moves(self, access: Access) -> bool:
        return not self.varying.isdisjoint(access.subscripts)

    def is_piecemeal(self, access: Access) -> bool:
        """Whether each lane takes an instruction of its own."""
        return access not in self.contiguous and access not in self.woven and self.moves(access)


def varying_values(
    block: Block,
    seeds: Iterable[Value],
    fixed: Iterable[Value] = (),
    is_shifted: Callable[[flow.For], bool] = lambda _: False,
) -> set[Value]:
    """The values that may differ between lanes, given that the seeds do and the `fixed` ones do not."""
    varying, stays = set(seeds), set(fixed)
    pending = list(varying)
    while pending:
        value = pending.pop()
        for user in value.users:
            owner = user.parent_op if isinstance(user, flow.Yield | flow.Continue) else user
            if user is block.last or owner is None:
                continue
            if isinstance(owner, flow.If | flow.Loop):
                steers = value is (owner.condition_value if isinstance(owner, flow.If) else owner.go_on)
                found = []
                if isinstance(user, flow.For) and value in user.operands[:2]:
                    found = [user.index] * is_shifted(user)
                    steers = steers or not found
                found += [
                    target
                    for channel in owner.channels()
                    if steers or any(op.operands[at] is value for op, at in channel.sources)
                    for target in channel.targets
                ]
            else:
                found = user.results
            fresh = [target for target in found if target not in varying and target not in stays]
            varying.update(fresh)
            pending += fresh
    return varying
