"""What is known about a loop that is to run in vector lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from burnish.declaring import NamedTuple, dataclass, field
from burnish.dialects import flow
from burnish.dialects.buffers import Access
from burnish.ir import Block, Op, Value
from burnish.loops.reductions import Contest, Reduction
from burnish.passes.affine import Affine


class Weave(NamedTuple):
    """Lanes take every `stride`-th item along memory. With a `column`, they take that one from rows of that length."""

    stride: int
    column: int | None = None


@dataclass(eq=False, repr=False)
class Plan:
    loop: flow.For
    source: flow.For  # The same, unless `loop` is a sketch that leaves out what seldom happens.
    varying: set[Value] = field(default_factory=set)
    lanes: int = 1
    gain: float = 1
    order: list[Op | Value] = field(default_factory=list)  # The body's own ops, and when each `previous` is known.

    # Carried values.
    reductions: dict[Value, Reduction] = field(default_factory=dict)  # Each lane keeps a total of its own.
    contests: list[Contest] = field(default_factory=list)  # Each lane holds one of its own.
    ordered: dict[Value, Reduction] = field(default_factory=dict)  # These take in the lanes one by one.
    inductions: list[Value] = field(default_factory=list)  # Each grows by a constant.
    previous: list[Value] = field(default_factory=list)  # Each holds what the iteration before computed without it.

    # Integers that grow evenly from lane to lane.
    steps: dict[Value, int] = field(default_factory=dict)  # By how much, for the atoms of affine forms.
    inputs: dict[Value, list[Affine]] = field(default_factory=dict)  # What such an atom, or the like, is made from.
    stretches: set[Value] = field(default_factory=set)  # Broadcast factors, which must be 1 for vectors to be used.

    # Inner loops whose bounds differ between lanes.
    shifted: dict[Op, Affine] = field(default_factory=dict)  # With the count that all lanes share.
    uneven: set[Op] = field(default_factory=set)  # One counter covers them all, and lanes join and leave.

    # Memory.
    linear: dict[Access, list[Affine]] = field(default_factory=dict)  # Subscripts in terms of the `steps`.
    contiguous: dict[Access, tuple[int, int]] = field(default_factory=dict)  # The axis and the step.
    woven: dict[Access, Weave] = field(default_factory=dict)
    rows: dict[Access, list[Access]] = field(default_factory=dict)  # Woven stores that leave no gap between them.
    hopes: dict[Access, list[Affine]] = field(default_factory=dict)  # Linear only while these are not negative.
    unsafe: set[Access] = field(default_factory=set)  # Possibly out of range in a lane that is switched off.
    in_range: set[Access] = field(default_factory=set)  # Under a condition, but safe even if no lane meets it.
    conflicts: dict[Access, list[Access]] = field(default_factory=dict)  # With earlier ones, tested at run time.

    # When a lane fails a check or a test, the scalar loop takes over.
    may_fail: bool = False
    resumes: bool = False  # Whether that may happen with no error, so that vectors are tried again afterwards.
    skims: bool = False  # Whether lanes fail whenever they have something to do.
    visits: bool = False  # Whether only the lanes that fail need to be run at all.
    barriers: set[Op] = field(default_factory=set)  # After a failure in one of these, nothing more may run.
    held: list[Access] = field(default_factory=list)  # Stores that wait until every check has passed.
    last_check: Op | None = None  # The op of the body itself that holds it.

    # The iterations after the last whole vector.
    masks_tail: bool = False  # They run in a vector, with the other lanes switched off.
    may_repeat: bool = False  # An iteration can be done twice, so the last vector may overlap another.

    def step(self, form: Affine) -> int:
        return sum(scale * self.steps.get(atom, 0) for atom, scale in form.terms.items())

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
