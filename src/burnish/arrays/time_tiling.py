"""Run several steps of a time loop on one block of rows, while it is in cache, before going on to the next block.

Method: split tiling (Krishnamoorthy and others, 2007). In a first phase each block does all that needs no other block,
which is less with every step. In a second, the wedges that are left around the seams are filled in. The blocks of a
phase are independent, so threads meet twice for many steps, and not once for each statement. Both phases are the same
code, every item is computed once and in place, and results do not depend on the sizes that are chosen.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.arrays.building import Index, Tuner, shift_index
from burnish.arrays.overwrites import as_zeros
from burnish.arrays.siblings import as_each
from burnish.arrays.skewing import Skew, Statement, Untileable
from burnish.declaring import NamedTuple
from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import MAX_EXTENT, Access, buffer_type
from burnish.ir import Op, Rewriter, Value, clone_op
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.manager import PassContext

MOST_STEPS = 64  # At once. More would save next to nothing.
FEWEST_STEPS = 4  # With room for fewer, the next cache is used.
FEWEST_ROWS = 64
LEAST_BLOCK = 16384  # Bytes. A smaller block is not worth a thread.
CACHE_SHARE = 0.75  # What a block may fill.
LINE = 16  # Items. Where a row is one item, blocks start at multiples of this.


class _Cuts(NamedTuple):
    rows: Value
    blocks: Value
    height: Value  # Of each block but the last, which has what is left.
    tallest: Value
    steps: Value  # At once.


class _Range(NamedTuple):
    """The rows of a block or a wedge. Each end moves by its direction times a statement's lag."""

    low: Value
    high: Value
    low_direction: Value
    high_direction: Value


def tile_time(loop: flow.For, accesses: Accesses, context: PassContext) -> bool:
    if not _is_time_loop(loop, accesses):
        return False
    try:
        skew = Skew(loop, accesses)
    except Untileable as why:
        context.declined("tile-time", loop, *why.obstacle)
        return False
    tiler = _TimeTiler(skew, context)
    if tiler.has_wedges and tiler.moves_on:
        context.declined("tile-time", loop, "new-rows", "each step writes new memory, which tiling would only scatter")
        return False
    context.fired("tile-time", loop, "ring" if skew.is_ring else "skewed" if skew.slope else "independent-rows")
    tiler.rewrite()
    return True


def tile_sequence(nests: Sequence[Op], accesses: Accesses, context: PassContext) -> None:
    """Statements that follow each other are a time loop of one step. Those on a border then stay with its rows."""
    if not _are_large_and_fixed(nests[0], [op for nest in nests for op in nest.walk()], accesses):
        return
    statements = [as_each(nest if isinstance(nest, arrays.Nest) else as_zeros(nest)) for nest in nests]
    once, inside = Tuner.after_op(statements[-1], statements[0].location).loop(0, 1)
    for statement in statements:
        inside.take(statement)
    try:
        skew = Skew(once, accesses, repeats=False)
    except Untileable:
        pass  # They run one after the other.
    else:
        context.fired("tile", once, "block-by-block")
        _TimeTiler(skew, context).rewrite()
    Rewriter(once).splice(once.body, [once.start], once)
    once.erase()


def _are_large_and_fixed(place: Op, ops: Sequence[Op], accesses: Accesses) -> bool:
    """Whether some statements work on the same items, and perhaps many, whatever the loops around `place` are at."""
    prover, around = accesses.prover, list[flow.Loop]()
    owner = place.parent_op
    while owner is not None:
        around += [owner] if isinstance(owner, flow.Loop) else []
        owner = owner.parent_op
    extents = [extent for op in ops if isinstance(op, arrays.Nest) for extent in op.box]
    if all(prover.interval(extent)[1] < FEWEST_ROWS for extent in extents):
        return False
    subscripts = (each for op in ops if isinstance(op, buffers.Store) for each in op.subscripts)
    atoms = [atom for each in (*extents, *subscripts) for atom in prover.affine(each).terms]
    return not any(atom.defining_block is loop.body for loop in around for atom in atoms)


def _is_time_loop(loop: flow.For, accesses: Accesses) -> bool:
    """Whether it comes back to large arrays again and again."""
    prover = accesses.prover
    if not loop.takes_every_index or loop.independent or prover.proves(prover.difference(loop.start, loop.stop) + 1):
        return False
    if any(abs(bound) > MAX_EXTENT for each in (loop.start, loop.stop) for bound in prover.interval(each)):
        return False
    ops = loop.body.walk()
    if not _are_large_and_fixed(loop, ops, accesses):
        return False
    comes_back = any(isinstance(value.type, buffers.BufferType) for value in loop.carried)
    for store in (op for op in ops if isinstance(op, buffers.Store)):
        atoms = [atom for each in store.subscripts for atom in prover.affine(each).terms]
        comes_back |= loop.index not in atoms and not loop.defines(store.buffer)
        loads = (op for op in ops if isinstance(op, buffers.Load) and op.buffer is store.buffer)
        comes_back = comes_back or any(accesses.distance(store, load, loop, loop.index) for load in loads)
    return comes_back


class _TimeTiler:
    def __init__(self, skew: Skew, context: PassContext) -> None:
        self.skew, self.loop, self.target = skew, skew.loop, context.target
        self.greatest_lag = max(each.lag for each in skew.statements)
        self.has_wedges = bool(skew.slope or self.greatest_lag)
        stores = (op for each in skew.statements for op in each.accesses if isinstance(op, buffers.Store))
        self.moves_on = not skew.temporaries and all(
            any(skew.prover.affine(at).coefficient(self.loop.index) for at in op.subscripts) for op in stores
        )

    def rewrite(self) -> None:
        loop, build = self.loop, Tuner.before_op(self.loop)
        cuts = self._cut(build)
        ages = self._allocate_temporaries()
        private = self._private_temporaries(ages)
        self._hoist(build, {alloc: age for alloc, age in ages.items() if alloc not in private})
        start, stop, phases = loop.start, loop.stop, 1 + self.has_wedges
        chunks = build.ceildiv(build.maximum(build.sub(stop, start), 0), cuts.steps)
        rounds, build = build.loop(0, build.mul(chunks, phases), loop.initial)
        phase = build.value(ints.And(rounds.index, build.index(phases - 1)))
        is_second = build.compare("gt", phase, 0)
        first = build.add(start, build.mul(build.floordiv(rounds.index, phases), cuts.steps))
        last = build.add(first, build.least(build.sub(stop, first), cuts.steps))
        no_wedge = build.select(build.compare("gt", cuts.blocks, 1), 0, phase) if self.skew.is_ring else phase
        (task,), inside = build.nest(arrays.Each([build.sub(cuts.blocks, no_wedge)], (0,)))
        task = inside.add(task, no_wedge)

        if loop.results:  # Every block works them out for itself, and once more for the next round.
            ahead, stepper = build.loop(
                first, build.select(is_second, last, first) if phases > 1 else last, rounds.carried
            )
            mapping = dict(zip(loop.body.arguments, ahead.body.arguments))
            for own, following in zip(ahead.carried, stepper.copy_slice(loop.following, loop.body, mapping)):
                ahead.continue_with(own, following)
            for own, old, new, result in zip(rounds.carried, loop.results, ahead.results, rounds.results):
                rounds.continue_with(own, new)
                old.replace_uses(result)

        rows = self._range(inside, cuts, task, is_second)
        wraps = inside.both(is_second, inside.compare("eq", task, 0))
        pieces = inside.select(wraps, 2, 1) if self.skew.is_ring and self.has_wedges else None
        for alloc, (axis, _) in private.items():
            inside.take(alloc)
            alloc.set_operand(axis, cuts.tallest)
        inside.take(loop)
        for position, value in enumerate((first, last, *rounds.carried) if self.skew.repeats else ()):
            loop.set_operand(position, value)
        top = Tuner(loop.body, loop.body.first, loop.location)
        rows = _moved(top, rows, top.mul(top.sub(loop.index, first), self.skew.slope)) if self.skew.slope else rows
        by_lag = {lag: _moved(top, rows, lag) for lag in sorted({each.lag for each in self.skew.statements})}
        for statement in self.skew.statements:
            self._confine(statement, by_lag[statement.lag], cuts, pieces)
        for axis, touches in private.values():
            for access, index in touches:
                access.set_operand(len(access.operands) - len(access.subscripts) + axis, index)

    def _row_bytes(self, build: Tuner) -> Value:
        """How much one step touches for each row."""
        sizes: dict[Value, Value] = {}
        for statement in self.skew.statements:
            nest = statement.op
            if isinstance(nest, arrays.Nest) and statement.axis is not None:
                width = build.product(extent for axis, extent in enumerate(nest.box) if axis != statement.axis)
                index = nest.body.arguments[statement.axis]
                for access in (op for op in nest.body.walk() if isinstance(op, Access)):
                    forms = map(self.skew.prover.affine, access.subscripts)
                    if any(atom is index or (atom.op and nest.defines(atom)) for form in forms for atom in form.terms):
                        sizes.setdefault(unshaped(access.buffer), width)
                sizes.update(dict.fromkeys(nest.results, width))
        total = build.index(0)
        for buffer, width in sizes.items():
            total = build.add(total, build.mul(width, buffer_type(buffer).item_size))
        return build.greatest(total, 1)

    def _cut(self, build: Tuner) -> _Cuts:
        skew, cores = self.skew, self.target.cores if self.target.threads else 1
        rows, size = build.maximum(build.index(skew.rows), 0), self._row_bytes(build)
        spare = 2 * (self.greatest_lag + skew.margin) + 1  # A block of this height has room for one step.
        wanted = spare + 2 * skew.slope * (FEWEST_STEPS - 1)
        near, far = (int(cache * CACHE_SHARE) for cache in (self.target.first_cache, self.target.second_cache))
        room: Index = near if skew.repeats and not self.moves_on else far
        if self.has_wedges and skew.repeats:
            room = build.select(build.compare("le", size, near // (4 * wanted)), near, far)
        fitting = build.greatest(build.floordiv(room, size), wanted)
        shares = build.least(build.greatest(build.floordiv(build.mul(rows, size), LEAST_BLOCK), 1), cores)
        blocks = build.mul(build.ceildiv(rows, build.mul(fitting, shares)), shares)
        blocks = build.greatest(build.least(blocks, build.floordiv(rows, spare)), 1)
        height = build.floordiv(rows, blocks)
        if all(len(each.op.operands) == 1 for each in skew.statements if each.axis is not None):
            height = build.greatest(build.value(ints.And(height, build.index(-LINE))), spare)
        tallest = build.sub(rows, build.mul(height, build.sub(blocks, 1)))
        steps = build.index(MOST_STEPS if skew.repeats else 1)
        if skew.slope:
            # With few blocks the wedges do not share out evenly, so they are kept narrow.
            room = build.mul(build.sub(height, spare), build.least(blocks, 4 * cores))
            fits = build.least(build.add(build.floordiv(room, 8 * cores * skew.slope), 1), MOST_STEPS)
            steps = build.select(build.compare("gt", blocks, 1), fits, steps)
        return _Cuts(rows, blocks, height, tallest, steps)

    def _allocate_temporaries(self) -> dict[Op, int]:
        """Turn each map into stores. Gives the allocations, each with how many later steps it lives through."""
        ages = dict(self.skew.temporaries)
        for statement in self.skew.statements:
            if isinstance(made := statement.op, arrays.Map):
                statement.op = as_each(made)
                assert statement.op.prev is not None
                ages[statement.op.prev] = ages.pop(made)
        return ages

    def _private_temporaries(self, ages: dict[Op, int]) -> dict[Op, tuple[int, list[tuple[Access, Value]]]]:
        """Those that are written and read over the very same rows need only be as large as a block.

        Each comes with its axis of rows, and its accesses with the indices that are to pick their rows.
        """
        skew, affine = self.skew, self.skew.prover.affine
        allocs = [alloc for alloc, age in ages.items() if not age]
        if not skew.repeats:
            allocs = [op for op in self.loop.parent or () if isinstance(op, buffers.Alloc) and not op.zeroed]
        owners = {op: each for each in skew.statements if each.axis is not None for op in each.op.walk()}
        found = {}
        for alloc in () if skew.is_ring and self.has_wedges else allocs:
            users = [user for user in alloc.result.users if isinstance(user, Access) and user in owners]
            ranges = {
                (each.lag, each.row, affine(each.op.operands[each.axis or 0]))
                for each in map(owners.get, users)
                if each
            }
            if len(users) == len(alloc.result.users) and len(ranges) == 1:
                indices = [owners[user].op.regions[0].entry.arguments[owners[user].axis or 0] for user in users]
                for axis in range(len(alloc.operands)):
                    gaps = {affine(user.subscripts[axis]) - affine(index) for user, index in zip(users, indices)}
                    if len(gaps) == 1 and not gaps.pop().terms:
                        found[alloc] = axis, list(zip(users, indices))
        return found

    def _hoist(self, build: Tuner, ages: dict[Op, int]) -> None:
        """All blocks share these. One that later steps read takes turns among several buffers."""
        for alloc, age in ages.items():
            # If the loop does not run, an extent may be negative.
            shape = {extent: build.maximum(extent, 0) for extent in alloc.operands}
            ring = [build.value(clone_op(alloc, dict(shape))) for _ in range(age + 1)]
            ring = [self.loop.carry(each) for each in ring] if age else ring
            for own, following in zip(ring, [*ring[1:], ring[0]]) if age else ():
                self.loop.continue_with(own, following)
            alloc.replace_with([Tuner.before_op(alloc).value(buffers.Shaped(ring[0], alloc.operands))])

    def _range(self, build: Tuner, cuts: _Cuts, task: Value, is_second: Value) -> _Range:
        low = build.mul(task, cuts.height)
        is_last = build.compare("eq", build.add(task, 1), cuts.blocks)
        # A statement that touches no rows goes with the first, so some block has that even if the arrays are empty.
        high = build.select(is_last, build.greatest(cuts.rows, 1), build.add(low, cuts.height))
        if self.skew.is_ring:
            open_below = open_above = build.compare("eq", cuts.blocks, 1)
        else:
            open_below, open_above = build.compare("eq", task, 0), is_last
        return _Range(
            low,
            build.select(is_second, low, high),
            build.select(is_second, -1, build.select(open_below, 0, 1)),
            build.select(is_second, 1, build.select(open_above, 0, -1)),
        )

    def _confine(self, statement: Statement, rows: _Range, cuts: _Cuts, pieces: Value | None) -> None:
        """Have a statement do only those of its rows that are in the range."""
        op = statement.op
        build, low, high = Tuner.before_op(op), rows.low, rows.high
        block = build.block
        if pieces:  # The wedge at the start of a ring has its other half at the end.
            laps, build = build.loop(0, pieces)
            lap = build.mul(laps.index, cuts.rows)
            low, high = build.add(low, lap), build.add(high, lap)
        row = build.index(statement.row)
        if isinstance(op, arrays.Nest) and statement.axis is not None:
            count = op.box[statement.axis]
            start = build.clamp(build.sub(low, row), 0, count)
            stop = build.maximum(build.minimum(build.sub(high, row), count), start)
            op.set_operand(statement.axis, build.minimum(build.value(ints.ExactSub(stop, start)), cuts.tallest))
            shift_index(op, statement.axis, start)
        else:
            _, build, _ = build.branch(build.both(build.compare("le", low, row), build.compare("lt", row, high)))
            if isinstance(op, buffers.Store):  # Its loads, too, are for the block that has its row.
                for position, value in enumerate(build.copy_slice(op.operands, block, {})):
                    op.set_operand(position, value)
        build.take(op)


def _moved(build: Tuner, rows: _Range, lag: Index) -> _Range:
    if lag == 0:
        return rows
    low, high = build.mul(rows.low_direction, lag), build.mul(rows.high_direction, lag)
    return rows._replace(low=build.add(rows.low, low), high=build.add(rows.high, high))
