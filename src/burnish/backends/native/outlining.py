"""Choosing the runs of ops that become LLVM functions of their own.

LLVM's time grows faster than a function's size, it has one effort for a whole function, and only different functions
compile side by side. So the loops of a large function leave it, and what stays of main is compiled hastily.
"""

from __future__ import annotations

from burnish.backends.native.efforts import is_unrolled
from burnish.backends.native.writer import LOOP_SIZE
from burnish.declaring import NamedTuple
from burnish.dialects import checks, core, flow, mem
from burnish.dialects.host import HostCall
from burnish.ir import Block, Op, Value

HASTY_FROM = 70  # The ops outside main's loops from which compiling them hastily repays another module.
LARGE = 400  # A function with more ops gives up loops even from inside others, although each visit then costs a call.
HUGE = 1500  # A function or a loop with more is cut up even where it has no loop.
LONGEST = 250  # The ops in a run, unless it is a single loop.
SHORTEST = 50  # The ops in a run inside a loop.
WIDEST_GAP = 25  # The ops between two loops of a run.
IN_REGISTERS = 256  # The bytes up to which LLVM may keep an array of the stack in registers.


class _Weight(NamedTuple):
    size: int  # In ops, without those that other threads run.
    looped: int  # How many of them are in loops.
    pinned: bool  # Whether it has to stay in its function.


_SIMPLE = _Weight(1, 0, False)


class Outline:
    """The runs of one function, each under its first op."""

    def __init__(self, body: Block, is_main: bool = False, in_loop: bool = False) -> None:
        self.runs: dict[Op, list[Op]] = {}
        self.hasty = False
        self._weights: dict[Op, _Weight] = {}
        self._splits = False
        self._in_registers: set[Value] = set()
        size, looped, _ = self._weigh(body)
        # Without a loop, a call is over so soon that hasty code would show.
        once = is_main and size - looped >= HASTY_FROM and (looped > 0 or self._splits)
        if once or size > LARGE:
            self.hasty = self._divide(body, in_loop, size > HUGE) and once
            if not self.hasty and size <= LARGE:
                self.runs.clear()

    def _weigh(self, block: Block) -> _Weight:
        size = looped = 0
        pinned = False
        for op in block:
            kind = type(op)
            if isinstance(op, mem.Split):
                self._splits = True
                weight = _Weight(4, 0, False)
            elif op.regions:
                inner = [self._weigh(region.entry) for region in op.regions]
                total = (LOOP_SIZE if isinstance(op, flow.Loop) else 4) + sum(each.size for each in inner)
                in_loops = total if isinstance(op, flow.Loop) else sum(each.looped for each in inner)
                weight = _Weight(total, in_loops, any(each.pinned for each in inner))
            elif kind is checks.Point or kind is checks.Guard or kind is mem.Stack:
                if kind is mem.Stack and op.attrs[0] <= IN_REGISTERS:
                    self._in_registers.update(_addresses_if_private(op.result))
                weight = _Weight(1, 0, kind is not mem.Stack)
            else:
                size += 1
                continue
            self._weights[op] = weight
            size, looped, pinned = size + weight.size, looped + weight.looped, pinned or weight.pinned
        return _Weight(size, looped, pinned)

    def _divide(self, block: Block, in_loop: bool, is_huge: bool) -> bool:
        """Find the runs of a block, and say whether they hold all of its loops."""
        complete = True
        run, gap = list[Op](), list[Op]()  # The gap joins the run if a loop follows soon.
        size = looped = between = 0

        def close() -> None:
            nonlocal complete, run, size, looped
            if run and size >= (SHORTEST if in_loop or not looped else 0) and self._can_leave(run):
                self.runs[run[0]] = run
            elif looped:
                complete = False
            run, size, looped = [], 0, 0

        for op in block:
            if op is block.last:
                break
            weight = self._weights.get(op, _SIMPLE)
            if not (weight.looped or weight.pinned or is_huge):
                gap.append(op)
                between += weight.size
                continue
            repeats = isinstance(op, flow.Loop)
            if weight.pinned or weight.size > (LARGE if repeats else LONGEST):
                close()
                if repeats and not in_loop and not weight.pinned and self._can_leave([op]):
                    self.runs[op] = [op]
                else:
                    cuts = weight.size > HUGE if repeats else is_huge
                    for region in op.regions:
                        complete &= self._divide(region.entry, in_loop or repeats, cuts) and not repeats
            else:
                if between > WIDEST_GAP or size + between + weight.size > LONGEST:
                    close()
                size, looped = size + weight.size + (between if run else 0), looped + weight.looped
                run += [*gap, op] if run else [op]
            gap, between = [], 0
        close()
        return complete

    def _can_leave(self, run: list[Op]) -> bool:
        """A small array that it updates must be able to stay in registers."""
        ops = [each for op in run for each in op.walk()]
        updated = {_start_of(op.address).op for op in ops if type(op) is mem.Store and op.address in self._in_registers}
        return not updated or (updated <= set(ops) and not gives_addresses(run))


def _addresses_if_private(start: Value) -> list[Value]:
    """The addresses into an array of the stack, or none if it has to stay in memory.

    It does if another function sees one, or if an index is still unknown after unrolling.
    """
    addresses = [start]
    for address in addresses:  # It grows on the way.
        for user in address.users:
            around = [user]
            while (outer := around[-1].parent_op) is not None and not outer.defines(start):
                around.append(outer)
            if any(isinstance(op, core.Call | HostCall | mem.Split) for op in around):
                return []
            if type(user) is mem.Offset:
                if user.index.constant is None and not any(map(is_unrolled, around)):
                    return []
                addresses.append(user.result)
    return addresses


def _start_of(address: Value) -> Value:
    while type(address.op) is mem.Offset:
        address = address.op.base
    return address


def gives_addresses(run: list[Op]) -> bool:
    """If so, its arrays on the stack may outlive it."""
    return any(value.type is mem.ptr for value in results_of(run))


def results_of(run: list[Op]) -> list[Value]:
    """What it defines for later ops."""
    inside = {each for op in run for each in op.walk()}
    return [value for op in run for value in op.results if not inside.issuperset(value.users)]


def inputs_of(run: list[Op]) -> list[Value]:
    ops = [each for op in run for each in op.walk()]
    inside = set(ops)
    used = dict.fromkeys(value for op in ops for value in op.operands)
    return [value for value in used if (value.op or (value.block and value.block.parent_op)) not in inside]
