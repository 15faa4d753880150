"""The functions of a program as LLVM text, and how they are shared out among modules that compile side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from burnish.backends.native import machine
from burnish.backends.native.toolchain import Job
from burnish.declaring import NamedTuple

MOST_THREADS = 8
LEAST_COST = 80  # A module that costs less is not worth a thread.
MOST_COST = 3000  # Modules are no larger, so that memory is bounded and threads end together.


class Effort(NamedTuple):
    """How hard LLVM tries on a function."""

    level: int  # The code generator's.
    passes: tuple[tuple[str, ...] | int, ...]
    cost: float  # Of a line, against one of `PLAIN`.


HASTY = Effort(0, (), 0.2)  # For code that runs once in a call.
PLAIN = Effort(2, (machine.TIDYING,), 1)  # For code in which our own passes have left nothing to find.
THOROUGH = Effort(2, (machine.TIDYING, 1), 1.5)  # It adds LICM, load elimination, unrolling and instcombine.


class Piece(NamedTuple):
    symbol: str
    definition: str  # What follows `define`.
    uses: tuple[str, ...]  # The symbols that it mentions.
    effort: Effort
    size: int  # In lines, with an allowance for each loop.

    @property
    def cost(self) -> float:
        return self.size * self.effort.cost


class Source(NamedTuple):
    pieces: Sequence[Piece]
    declarations: Mapping[str, str]  # For each symbol, what a module that does not define it has to say.
    metadata: str
    entry: str

    def compile(self, threads: int) -> bytes:
        threads = min(threads, MOST_THREADS) if machine.toolchain().concurrent else 1
        return machine.compile_jobs(self.jobs(threads), threads)

    def assembly(self) -> str:
        return "\n".join(machine.toolchain().compile(job._replace(for_people=True)).decode() for job in self.jobs(1))

    def jobs(self, threads: int) -> list[Job]:
        groups = _grouped(self.pieces, threads)
        home = {piece.symbol: group for group in groups for piece in group}
        shared = {used for piece in self.pieces for used in piece.uses if home.get(used) is not home[piece.symbol]}
        shared.add(self.entry)
        jobs = []
        for group in groups:
            needed = dict.fromkeys(used for piece in group for used in piece.uses if home.get(used) is not group)
            lines = [self.declarations[symbol] for symbol in needed]
            lines += [f"define {'' if each.symbol in shared else 'internal '}{each.definition}" for each in group]
            passes = {piece.symbol: piece.effort.passes for piece in group}
            jobs.append(machine.job("\n".join([*lines, self.metadata]), group[0].effort.level, passes))
        return jobs


def _grouped(pieces: Sequence[Piece], threads: int) -> list[list[Piece]]:
    """Each piece, dearest first, joins the cheapest group (Graham, 1969). Hasty ones come last, to fill the gap."""
    hasty = [piece for piece in pieces if piece.effort is HASTY]
    rest = sorted((piece for piece in pieces if piece.effort is not HASTY), key=lambda piece: -piece.cost)
    total = sum(piece.cost for piece in rest)
    count = min(threads, int(total / LEAST_COST)) or 1
    count *= int(total / (count * MOST_COST)) + 1
    groups: list[list[Piece]] = [[] for _ in range(count)]
    costs = [0.0] * count
    costs[-1] = sum(piece.cost for piece in hasty)
    for piece in rest:
        cheapest = costs.index(min(costs))
        groups[cheapest].append(piece)
        costs[cheapest] += piece.cost
    return [group for group in (*groups, hasty) if group]
