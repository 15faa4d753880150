"""How far the effect of each statement in a time loop reaches along one axis, so that the loop can be cut there.

Every array that the loop writes has one axis of *rows*. A statement works on a range of rows, or on a single one, and
touches only those within a constant distance. If some reach round from one end to the other, the rows are a ring.
A statement's *lag* is how far it must keep inside a block of rows, to need nothing that another block has to do first.
"""

from __future__ import annotations

from collections.abc import Iterable

from burnish.arrays.building import slice_of
from burnish.dialects import arrays, buffers, flow, ints
from burnish.dialects.buffers import Access, BufferType
from burnish.dialects.core import Select
from burnish.ir import Block, Op, Value
from burnish.ir.interfaces import Pure
from burnish.passes.accesses import Accesses, unshaped
from burnish.passes.affine import ZERO, Affine
from burnish.trace import Obstacle, Reason

MAX_REACH = 16
MAX_STATEMENTS, MAX_TEMPORARIES, MAX_CASES = 48, 10, 81
SHORT_AXIS = 16


class Untileable(Exception):
    def __init__(self, code: str, reason: str, *details: object) -> None:
        self.obstacle = Obstacle(code, Reason(reason, *details))


class Statement:
    """A nest, or the store of one item."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.accesses: list[Access] = []  # Those to arrays that the loop writes.
        self.axis: int | None = None  # The one of its box that runs over rows, unless it keeps to a single row.
        self.row = ZERO  # The first that it writes.
        self.reads: dict[Value, tuple[int, int]] = {}  # By family: the least and greatest distance from its own row.
        self.writes: dict[Value, tuple[int, int]] = {}
        self.lag = 0

    def distance_to(self, other: Statement) -> int | None:
        """How many rows apart the two can be and still have to keep their order."""
        pairs = ((self.writes, other.reads), (self.reads, other.writes), (self.writes, other.writes))
        spans = [(ours[family], theirs[family]) for ours, theirs in pairs for family in ours if family in theirs]
        return max((max(a[1] - b[0], b[1] - a[0]) for a, b in spans), default=None)


class Skew:
    """Raises `Untileable` unless the loop can be cut. Nothing is changed."""

    def __init__(self, loop: flow.For, accesses: Accesses, repeats: bool = True) -> None:
        self.loop, self.accesses, self.prover = loop, accesses, accesses.prover
        self.statements: list[Statement] = []
        self.temporaries: dict[Op, int] = {}  # With how many later iterations each one lives through.
        self.is_nested = self.is_ring = False
        self.margin = 0  # The rows at an end that belong together, whatever the lags.
        self.slope = 0  # How much the lags grow with each iteration.
        self._families: dict[Value, Value] = {}  # Arrays that take each other's place are one family.
        self._axes: dict[Value, int] = {}
        self._survey(loop.body)
        self._find_families()
        self._find_accesses()
        self.rows = self._find_rows()
        for statement in self.statements:
            self._measure(statement)
        self.repeats = repeats
        self._find_lags()

    def _survey(self, block: Block) -> None:
        for op in block:
            if isinstance(op, arrays.Map | buffers.Alloc):
                if block is not self.loop.body or (isinstance(op, buffers.Alloc) and op.zeroed):
                    raise Untileable("new-array", "{0} on {0.line} makes a new array in every step", op)
                self.temporaries[op] = self._age(op.result, 0)
            if isinstance(op, arrays.Map | arrays.Each | buffers.Store):
                self.statements.append(Statement(op))
                if isinstance(op, arrays.Nest) and any(self.loop.defines(extent) for extent in op.box):
                    raise Untileable("uneven", "{0} on {0.line} has another size in each step", op)
            elif isinstance(op, flow.For) and not op.results and not op.may_leave_early:
                self.is_nested = True
                self._survey(op.body)
            elif not (op is block.last or isinstance(op, buffers.Alloc | buffers.Load | buffers.Shaped)) and (
                not isinstance(op, Pure) or isinstance(op.result.type, BufferType)
            ):
                raise Untileable("whole-step", "{0} on {0.line} needs all of the step before it to be done", op)
        if len(self.statements) > MAX_STATEMENTS or len(self.temporaries) > MAX_TEMPORARIES:
            raise Untileable("too-long", "it has too many statements for a block of each array to stay in cache")
        if any(self.loop.defines(extent) for op in self.temporaries for extent in op.operands):
            raise Untileable("uneven", "its arrays have another size in each step")

    def _age(self, buffer: Value, so_far: int) -> int:
        if so_far > len(self.loop.carried):
            raise Untileable("new-array", "an array that it makes is kept for any number of steps")
        holders = [own for own, then in zip(self.loop.carried, self.loop.following) if unshaped(then) is buffer]
        return max((self._age(holder, so_far + 1) for holder in holders), default=so_far)

    def family(self, buffer: Value) -> Value:
        buffer = unshaped(buffer)
        while buffer in self._families:
            buffer = self._families[buffer]
        return buffer

    def _find_families(self) -> None:
        loop = self.loop
        for own, *others in zip(loop.carried, loop.initial, loop.following):
            for other in others if isinstance(own.type, BufferType) else ():
                if self.family(own) is not self.family(other):
                    self._families[self.family(own)] = self.family(other)

    def _targets(self, statement: Statement) -> list[Value]:
        op = statement.op
        return op.results or [each.buffer for each in op.walk() if isinstance(each, buffers.Store)]

    def _find_accesses(self) -> None:
        loop, aliases = self.loop, self.accesses.aliases
        self.written = {self.family(buffer) for each in self.statements for buffer in self._targets(each)}
        touched = [op for op in loop.body.walk() if isinstance(op, Access)]
        given = [value for value in loop.initial if isinstance(value.type, BufferType)]
        used = dict.fromkeys(map(unshaped, (*given, *loop.following, *(op.buffer for op in touched))))
        outside = [each for each in used if isinstance(each.type, BufferType) and not loop.defines(each)]
        for a in (each for each in outside if self.family(each) in self.written):
            if self.accesses.is_tangled(a) or any(a is not b and aliases.may_alias(a, b) for b in outside):
                raise Untileable("may-overlap", "an array that it writes may share memory with another")
        changing = {op for op in touched if self.family(op.buffer) in self.written}
        for statement in self.statements:
            op = statement.op
            inputs = self.own_loads(op) if isinstance(op, buffers.Store) else ()
            statement.accesses = [each for each in (*inputs, *op.walk()) if each in changing]
        # What is read outside a nest must go only to the stores that follow it at once.
        pending = [op for op in changing if isinstance(op, buffers.Load) and not self._is_in_nest(op)]
        for load in pending:
            uses: list[Op] = [load]
            for op in uses:
                uses += (user for user in op.results[0].users if user not in uses) if op.results else ()
                if op.parent is not load.parent or not isinstance(op, Pure | Access) or self._is_stale(load, op):
                    raise Untileable("far-apart", "{0} on {0.line} reads an item that other rows depend on", load)

    def own_loads(self, store: Op) -> list[Op]:
        assert store.parent is not None
        return [op for op in slice_of(store.operands, store.parent) if isinstance(op, buffers.Load)]

    def _is_in_nest(self, op: Op) -> bool:
        return any(op.is_inside(each.op) for each in self.statements)

    def _is_stale(self, load: Op, user: Op) -> bool:
        """Whether a store would see something else, if it did the load again for itself."""
        op = load
        while isinstance(user, buffers.Store) and op is not user:
            stores = (each for each in op.walk() if isinstance(each, buffers.Store))
            if any(self.family(each.buffer) is self.family(load.operands[0]) for each in stores):
                return True
            assert op.next is not None
            op = op.next
        return False

    def _find_rows(self) -> Affine:
        """Settle which axis each family's rows lie along, and give the most rows that any has."""
        nests = [each.op for each in self.statements if isinstance(each.op, arrays.Nest)]
        for nest in sorted(nests, key=lambda nest: -len(self._long_axes(nest))):
            for store in (op for op in nest.body.walk() if isinstance(op, buffers.Store)):
                for axis in self._long_axes(nest)[:1]:
                    forms = map(self.prover.affine, store.subscripts)
                    along = [at for at, form in enumerate(forms) if form.coefficient(nest.body.arguments[axis])]
                    self._axes.setdefault(self.family(store.buffer), along[0]) if along else None
            for axis in self._long_axes(nest)[:1] if nest.results else ():
                self._axes.setdefault(self.family(nest.result), axis)
        for statement in filter(self._is_probe, self.statements):
            self.written.remove(self.family(statement.accesses.pop().buffer))
        if self.written - self._axes.keys() or not self.written:
            raise Untileable("far-apart", "it writes an array that has no rows in common with the others")
        counts = [
            self.prover.extent_form(buffer, self._axes[self.family(buffer)])
            for statement in self.statements
            for buffer in self._targets(statement)
            if self.family(buffer) in self.written
        ]
        in_scope = {atom for nest in nests for extent in nest.box for atom in self.prover.affine(extent).terms}
        if any(count.terms != counts[0].terms or count == ZERO or count.terms.keys() - in_scope for count in counts):
            raise Untileable("far-apart", "the arrays that it writes have unrelated sizes")
        return max(counts, key=lambda count: count.constant)

    def _is_probe(self, statement: Statement) -> bool:
        """Whether it records an item of each step, as `trace[step] = u[i, j]` does, where nothing else looks."""
        store = statement.op
        if not isinstance(store, buffers.Store) or (family := self.family(store.buffer)) in self._axes:
            return False
        touching = [op for each in self.statements for op in each.accesses if self.family(op.buffer) is family]
        follows = any(self.prover.affine(each).terms == {self.loop.index: 1} for each in store.subscripts)
        return touching == [store] and follows and not self.loop.defines(store.buffer)

    def _long_axes(self, nest: arrays.Nest) -> list[int]:
        return [axis for axis in nest.order if self.prover.interval(nest.box[axis])[1] > SHORT_AXIS]

    def _row_of(self, access: Access) -> Affine:
        return self.prover.affine(access.subscripts[self._axes[self.family(access.buffer)]])

    def _measure(self, statement: Statement) -> None:
        op, index = statement.op, None
        if isinstance(op, arrays.Map):
            family = self.family(op.result)
            statement.axis, statement.writes[family] = self._axes[family], (0, 0)
        elif statement.accesses:
            stores = [each for each in statement.accesses if isinstance(each, buffers.Store)]
            statement.row = self._row_of((stores or statement.accesses)[0])
            moving = [atom for atom in statement.row.terms if self.loop.defines(atom)]
            if isinstance(op, arrays.Nest) and len(moving) == 1 and moving[0].block is op.body:
                statement.axis = moving[0].index
                statement.row -= Affine({moving[0]: 1})
            if any(map(self.loop.defines, statement.row.terms)):
                raise Untileable("far-apart", "{0} on {0.line} does not write its rows one by one, in order", op)
        own = statement.row
        if statement.axis is not None:
            index = op.regions[0].entry.arguments[statement.axis]
            own += Affine({index: 1})
        for access in statement.accesses:
            table = statement.writes if isinstance(access, buffers.Store) else statement.reads
            distances = [self._distance(case - own, access) for case in self._cases(self._row_of(access), op, index)]
            distances += table.get(family := self.family(access.buffer), ())
            table[family] = min(distances), max(distances)

    def _distance(self, gap: Affine, access: Access) -> int:
        for atom, scale in self.rows.terms.items():
            if laps := gap.coefficient(atom) // scale:
                self.is_ring, gap = True, gap - self.rows * laps
        if gap.terms or abs(gap.constant) > MAX_REACH:
            raise Untileable("far-apart", "{0.line} uses rows of {0.array} that are far from those it writes", access)
        return gap.constant

    def _cases(self, form: Affine, nest: Op, index: Value | None) -> list[Affine]:
        """Forms without wrapping or clamping, between which a subscript lies."""
        atom = next((atom for atom in form.terms if atom.op and nest.defines(atom)), None)
        if atom is None or index is None:
            return [form]
        op, options = atom.op, list[Affine]()
        assert op is not None
        forms = [self.prover.affine(operand) for operand in op.operands[-2:]]
        if isinstance(op, Select):
            options = forms
        elif type(op) is ints.Mod and forms[1].terms == self.rows.terms and _follows(forms[0], index):
            options = [forms[0] - forms[1], forms[0], forms[0] + forms[1]]
        elif type(op) in (ints.Min, ints.Max):
            inner, edge = sorted(forms, key=lambda form: not any(map(nest.defines, form.terms)))
            last = self.prover.affine(nest.operands[index.index]) - 1
            options = [*self._cases(inner, nest, index), Affine({index: 1}) + edge - last * (type(op) is ints.Min)]
            options = options if all(_follows(option, index) for option in options) else []
        found = {case for option in options for case in self._cases(form.substitute(atom, option), nest, index)}
        return list(found) if 0 < len(found) <= MAX_CASES else [form]

    def _find_lags(self) -> None:
        spans = [span for each in self.statements for span in (*each.reads.values(), *each.writes.values())]
        self.margin = 2 * max(abs(distance) for span in spans for distance in span)
        # The first and last blocks do not draw back from the ends, so a statement there waits for nobody.
        depths = {each: self._depth_from_end(each) for each in self.statements}
        inner = [each for each, depth in depths.items() if depth is None]
        self.margin += max((depth + 1 for depth in depths.values() if depth is not None), default=0)
        for at, later in enumerate(inner):
            later.lag = max(_lags_after(inner[:at], later), default=0)
        if self.repeats:
            self.slope = max((lag - later.lag for later in inner for lag in _lags_after(inner, later)), default=0)
        if self.is_nested and (self.slope or any(each.lag for each in inner)):
            raise Untileable("inner-loop", "an inner loop takes its rows further apart in each of its own steps")

    def _depth_from_end(self, statement: Statement) -> int | None:
        if statement.axis is None and not self.is_ring:
            for gap in (statement.row, self.rows - statement.row - 1):
                if not gap.terms and 0 <= gap.constant <= MAX_REACH:
                    return gap.constant
        return None


def _follows(form: Affine, index: Value) -> bool:
    return form.terms == {index: 1}


def _lags_after(earlier: Iterable[Statement], later: Statement) -> Iterable[int]:
    return (each.lag + distance for each in earlier if (distance := each.distance_to(later)) is not None)
