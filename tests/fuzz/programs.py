"""Random typed programs, as source.

Every program is bit-exact under the contract. What may round differently is kept out of reach: a float reduction takes
small whole numbers, a math function is only compared with a threshold, and complex numbers are only added.
"""

from __future__ import annotations

import random
import re
from dataclasses import dataclass, field
from typing import NamedTuple

KINDS = "bifc"  # A value can be stored in an array of its own kind or a later one.
ZEROS = {"i": "0", "f": "0.0", "c": "0j"}
PALETTES = [
    ["f8"], ["f8"], ["i8"], ["i8"], ["f4"], ["i4"], ["f8", "i8"], ["f8", "f4", "i4"], ["f8", "f8", "b1", "i8"],
    ["c16", "c16", "f8"], ["c8", "f4", "i2"], ["u1", "i2", "i8", "b1"], ["u1"],
]  # fmt: skip
SHAPES = ["n", "n", "n", "m", "nm", "nm", "nm", "mn", "nn", "n3", "nm3", "32", "p"]  # The extent `p` is `n * m`.

# For each way to cut an axis of extent `d`, the slices that do it. `v` is a variable.
CUTS = {
    "all": [":", ":", ":", ":", "::-1", ":{d}", "0:{d} + 5"],
    "-1": ["1:", ":-1", "1:", ":-1", ":0:-1", "-2::-1"],
    "-2": ["1:-1", "2:", ":-2", "-2:0:-1"],
    "half": ["::2", "::-2", "{d} // 2:", ":({d} + 1) // 2"],
    "two": [":2", "-2:", "1:3"],
    "before": [":{v}", ":{v}", "1:{v} + 1", "{d} - {v}:"],
    "after": ["{v}:", "{v}:{d}", ":{d} - {v}"],
}


class Extent(NamedTuple):
    dim: str
    cut: str = "all"
    variable: str = ""


class Array(NamedTuple):
    name: str
    kind: str
    shape: tuple[Extent, ...]


class Parameter(NamedTuple):
    name: str
    dtype: str
    dims: str
    layout: str
    indexes: str = ""  # The dim that its items are indices into.
    holder: str = ""  # "items" if it is passed in a list, and "table" if in a dict.


class Statement(NamedTuple):
    text: str
    body: tuple[Statement, ...] = ()
    otherwise: tuple[Statement, ...] = ()

    def lines(self, indent):
        yield indent + self.text
        for statement in self.body:
            yield from statement.lines(indent + "    ")
        if self.otherwise:
            yield from Statement("else:", self.otherwise).lines(indent)


class Program(NamedTuple):
    seed: int
    parameters: tuple[Parameter, ...]
    statements: tuple[Statement, ...]
    results: tuple[str, ...]
    work: frozenset[tuple[str, str]]  # For each statement, the dims of the loops around it and those of its arrays.

    @property
    def source(self):
        names = ", ".join(parameter.name for parameter in self.parameters)
        body = (*self.statements, Statement(f"return ({''.join(f'{result}, ' for result in self.results)})"))
        return "\n".join(Statement(f"def f({names}, n, m, k, z):", body).lines("")) + "\n"


class Writer:
    """What every generator starts from: choices that follow from the seed."""

    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.pick = self.random.choice

    def chance(self, odds):
        return self.random.random() < odds


@dataclass
class Scope:
    arrays: list[Array]
    scalars: list[tuple[str, str]] = field(default_factory=list)  # Names and kinds.
    counters: list[tuple[str, str]] = field(default_factory=list)  # Names, and the dims that they stay under.
    guarded: list[tuple[str, str]] = field(default_factory=list)  # Subscripts that a test keeps in range, and dims.

    def copy(self):
        return Scope(self.arrays[:], self.scalars[:], self.counters[:], self.guarded[:])


def generate(seed):
    return _Generator(seed).program()


def _size(dim):
    return "(n * m)" if dim == "p" else dim


def _whole(dims):
    return tuple(map(Extent, dims))


def _kind(dtype):
    return dtype[0].replace("u", "i")


class _Generator(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.names, self.work = 0, set()
        self.array_style = self.pick([0.05, 0.05, 0.5, 0.95, 0.95])
        self.wildness = self.pick([0, 0, 0.1, 0.3])  # How often a subscript may be out of range.
        self.regularity = self.pick([0, 0.6, 0.9])  # How often it takes the plain choice, which lets more passes act.
        palette, layouts = self.pick(PALETTES), self.pick(["C", "C", "C", "F", "CF", "CFSRP"])
        shapes = self.random.choices(SHAPES, k=1 if self.chance(self.regularity) else 3)
        self.parameters = [
            Parameter(name, self.pick(palette), self.pick(shapes), self.pick(layouts))
            for name in "abcd"[: self.random.randint(2, 4)]
        ]
        self.dims = [dim for parameter in self.parameters for dim in parameter.dims]
        self.dims += "nm" * ("p" in self.dims)
        self.scope = Scope([Array(each.name, _kind(each.dtype), _whole(each.dims)) for each in self.parameters])
        self.table = Parameter("ix", self.pick(["i8", "i4"]), self.pick(self.dims), "C", self.pick(self.dims))

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def program(self):
        statements = []
        if self.chance(0.4):
            for dim in "nm":
                if owner := next((each for each in self.parameters if dim in each.dims), None):
                    statements.append(Statement(f"{dim} = {owner.name}.shape[{owner.dims.index(dim)}]"))
        for _ in range(self.random.randint(0, 2)):
            kind = self.pick(self.scope.arrays).kind.replace("b", "i")
            self.scope.scalars.append((name := self.fresh("s"), kind))
            start = ZEROS[kind] if self.chance(0.7) else self.scalar(kind, 0)
            statements.append(Statement(f"{name} = {start}"))
        statements += self.block(self.random.randint(1, 3 + round(3 * self.array_style)), 0, scoped=False)
        results = [name for name, _ in self.scope.scalars]
        results += [array.name for array in self.scope.arrays[len(self.parameters) :] if self.chance(0.6)]
        if self.chance(0.4):
            results.append(self.array_value(self.shape(), self.pick(self.scope.arrays).kind, self.pick([0, 2])))
        parameters = (*self.parameters, self.table)
        return Program(self.seed, parameters, tuple(statements), tuple(results), frozenset(self.work))

    def note_work(self, shape=()):
        self.work.add(("".join(dim for _, dim in self.scope.counters), "".join(extent.dim for extent in shape)))

    # Subscripts and views.

    def subscript(self, dim):
        size, counters = _size(dim), self.scope.counters
        own = [name for name, bound in counters if bound == dim]
        any_counter = self.pick([name for name, _ in counters] or ["k"])
        by_dim = {bound: name for name, bound in counters}
        if (guarded := [text for text, bound in self.scope.guarded if bound == dim]) and self.chance(0.5):
            return self.pick(guarded)
        if self.chance(self.wildness):
            i = self.pick(own or [any_counter])
            return self.pick([f"{i} + 1", f"{i} + k", f"2 * {i}", f"2 * {i} + 1", f"{i} + {any_counter}", "k", "2"])
        if dim == "p" and {"n", "m"} <= by_dim.keys() and self.chance(0.8):
            i, j = by_dim["n"], by_dim["m"]
            return self.pick([f"{i} * m + {j}"] * 3 + [f"{j} * n + {i}", f"({i} - 1) * m + {j}", f"{i} * m + {j} - 1"])
        if dim == self.table.indexes and self.table.dims in by_dim and self.chance(0.2):
            return f"ix[{by_dim[self.table.dims]}]"
        if own and self.chance(self.regularity):
            return own[-1]
        if own and self.chance(0.93):
            i = self.pick(own + own[-1:])
            others = [f"{i} - 1", f"{i} - 1", f"{i} - 2", f"{size} - 1 - {i}", f"({i} + 1) % {size}", f"{i} // 2"]
            return i if self.chance(0.65) else self.pick([*others, f"min({i} + 1, {size} - 1)", f"max({i} - k, 0)"])
        return self.pick(["0", "0", "1", "-1", f"{size} // 2", f"{size} - 1", f"{any_counter} % {size}"])

    def extent(self, base):
        if base.cut != "all" or self.chance(0.55) or self.chance(self.regularity):
            return base
        own = [name for name, bound in self.scope.counters if bound == base.dim]
        cut = self.pick(["-1", "-1", "-2", "-2", "half", "two", *["before", "after"] * (4 if own else 1)])
        return Extent(base.dim, cut, self.pick(own or ["k"]) if cut in ("before", "after") else "")

    def shape(self, array=None):
        """That of some view of an array."""
        axes = list((array or self.pick(self.scope.arrays)).shape)
        while len(axes) > 1 and self.chance(0.6 if self.scope.counters else 0.2):
            axes.pop(self.random.randrange(len(axes)))
        return tuple(map(self.extent, axes[:: self.pick([1, 1, 1, 1, -1])]))

    def view(self, array, shape, broadcast=False):
        """A view of this shape, or of one that broadcasts to it. None if the array has none."""
        free, places = list(range(len(array.shape))), []
        for wanted in shape:
            fits = [axis for axis in free if array.shape[axis] in (wanted, Extent(wanted.dim))]
            place = self.pick(fits) if fits and not (broadcast and self.chance(0.15)) else None
            places.append(place)
            free = [axis for axis in free if axis != place]
        used = [place for place in places if place is not None]
        if not used or (None in places and not broadcast):
            return None
        keys = []
        for axis, base in enumerate(array.shape):
            if axis in free:
                keys.append(self.subscript(base.dim) if base.cut == "all" else "0")
            elif base.cut != "all":
                keys.append(self.pick([":", ":", "::-1"]))
            else:
                wanted = shape[places.index(axis)]
                cut = CUTS[wanted.cut][0] if self.chance(self.regularity) else self.pick(CUTS[wanted.cut])
                keys.append(cut.format(d=_size(base.dim), v=wanted.variable))
        text = array.name if set(keys) == {":"} else f"{array.name}[{', '.join(keys)}]"
        if used != sorted(used):
            text += ".T" if used[::-1] == sorted(used) else f".transpose{tuple(map(sorted(used).index, used))}"
        if None in places[places.index(used[0]) :]:
            text += f"[{', '.join('None' if place is None else ':' for place in places)}]"
        return text

    def arrays_up_to(self, kind):
        found = [array for array in self.scope.arrays if KINDS.index(array.kind) <= KINDS.index(kind)]
        return self.random.sample(found, len(found))

    # Array expressions. Each has the given shape, and a kind that is no later than the given one.

    def array_leaf(self, shape, kind, broadcast):
        if len(shape) == 1 and shape[0].dim == self.table.dims and self.chance(0.15):
            index = self.view(Array("ix", "i", _whole(self.table.dims)), shape)
            for array in self.arrays_up_to(kind):
                if array.kind != "b" and (source := self.view(array, _whole(self.table.indexes))):
                    return f"{source}[{index}]"
        for array in self.arrays_up_to(kind):
            if text := self.view(array, shape, broadcast):
                return f"({text} * 1)" if array.kind == "b" and kind != "b" else text
        for array in self.arrays_up_to("c"):
            if text := self.view(array, shape):
                return f"({text}.real > 0)" if kind == "b" else f"np.where({text}.real > 0, 2, 1)"
        dims = [_size(extent.dim) for extent in shape]
        counted = f"np.arange({' * '.join(dims)}).reshape({', '.join(dims)})"
        text = self.view(Array(counted, "i", _whole(extent.dim for extent in shape)), shape)
        return f"({text} % 3 > 0)" if kind == "b" else text

    def array_value(self, shape, kind, depth, broadcast=False):
        self.note_work(shape)

        def full(kind=kind):
            return self.array_value(shape, kind, depth - 1, broadcast)

        def other(kind=kind):
            return self.scalar(kind, 0) if self.chance(0.3) else self.array_value(shape, kind, depth - 1, True)

        if depth <= 0 or self.chance(0.15):
            return self.array_leaf(shape, kind, broadcast)
        if kind == "b":
            if self.chance(0.25):
                return self.pick([f"({full()} & {full()})", f"({full()} | {full()})", f"(~{full()})"])
            if self.chance(0.1):
                return f"(np.{self.pick(['sin', 'exp', 'tanh'])}({full('f')} * np.float64(1)) > 0.3)"
            return f"({full('f')} {self.pick(['<', '>', '>=', '!='])} {other('f')})"
        if kind != "c" and len(shape) > 1 and self.chance(0.15):
            axis = self.pick([-1, -1, 0])
            return f"({full()} - ({self.array_value(shape, kind, depth - 1)}.max(axis={axis}, keepdims=True) + 0))"
        if kind != "c" and len(shape) < 3 and self.chance(0.18):
            return self.reduction(shape, kind, depth - 1)
        forms = [lambda: f"({full()} + {other()})", lambda: f"({other()} - {full()})"] * 2
        forms += [lambda: f"np.where({full('b')}, {full()}, {other()})", lambda: f"{full()}.copy()"]
        forms += [lambda: f"np.roll({full()}, k, axis=-1)"] * self.chance(0.3)
        forms += [lambda: f"np.sort({full()} + 0)"] * (kind != "c" and self.chance(0.5))  # A call into NumPy.
        if kind == "c":
            forms += [lambda: f"np.conj({full()})", lambda: f"(-{full()})"]
        else:
            forms += [lambda: f"({full()} * {other()})"] * 2
            forms += [lambda: f"np.abs({full()})", lambda: f"(np.maximum({full()}, {other()}) + 0)"]
        if kind == "i":
            forms += [
                lambda: f"({full()} {self.pick(['// 3', '% 5', '>> 1', '& 7'])})",
                lambda: f"({full()} ^ {other()})",
            ]
            forms += [lambda: f"np.cumsum({full()}, axis={self.random.randrange(len(shape)) - len(shape)})"] * (
                not broadcast
            )
        if kind == "f":
            forms += [lambda: f"({full()} / {other()})", lambda: f"np.sqrt(np.abs({full()} * 1.0))"]
            forms += [lambda: f"{full('c')}.{self.pick(['real', 'imag'])}.copy()"] * any(
                array.kind == "c" for array in self.scope.arrays
            )
        return self.pick(forms)()

    def summable(self, shape, kind, depth):
        """An array whose sums and dot products are exact in any order."""
        text = self.array_value(shape, kind, depth)
        return text if kind == "i" else f"np.floor(np.minimum(np.abs({text} * 1.0), 5.0))"

    def reduction(self, shape, kind, depth):
        """With no shape, it gives a scalar."""
        gone = self.shape()[: 1 if shape else 3]
        if shape and self.chance(0.15) and len(shape) == 1:
            gone += self.shape()[:1]
        if len(gone) == 1 and len(shape) < 2 and self.chance(0.35):
            vector = self.summable(gone, kind, depth)
            if self.chance(0.5):
                return f"({self.summable(shape + gone, kind, depth)} @ {vector} + 0)"
            return f"({vector} @ {self.summable(gone + shape, kind, depth)} + 0)"
        if len(shape) == 2 and self.chance(0.3):
            self.note_work(shape + gone)
            left, right = (self.summable(each, kind, depth) for each in (shape[:1] + gone, gone + shape[1:]))
            return f"({left} @ {right} + 0)"
        at = self.random.randint(0, len(shape))
        whole, axes = shape[:at] + gone + shape[at:], tuple(range(at, at + len(gone)))
        axis = f"axis={axes if len(axes) > 1 else at}" if shape else ""
        if self.chance(0.3):
            return f"({self.array_value(whole, kind, depth)}.{self.pick(['min', 'max'])}({axis}) + 0)"
        if self.chance(0.15):
            return f"({self.array_value(whole, 'b', max(depth, 1))}.{self.pick(['sum', 'any', 'all'])}({axis}) * 1)"
        mask = f"[{self.array_value(whole, 'b', 1)}]" if not shape and self.chance(0.2) else ""
        return f"({self.summable(whole, kind, depth)}{mask}.sum({axis}) + 0)"

    # Scalar expressions.

    def item(self, array):
        keys = [self.subscript(extent.dim) if extent.cut == "all" else self.pick(["0", "-1"]) for extent in array.shape]
        return f"{array.name}[{', '.join(keys)}]"

    def scalar_leaf(self, kind):
        names = [name for name, own in self.scope.scalars if KINDS.index(own) <= KINDS.index(kind)]
        arrays = self.arrays_up_to(kind)
        if arrays and self.chance(0.65):
            return f"({self.item(arrays[0])} * 1)" if arrays[0].kind == "b" else self.item(arrays[0])
        if names and self.chance(0.3):
            return self.pick(names)
        return self.pick(
            ["1", "2", "3", "k", *(name for name, _ in self.scope.counters), *["z", "0.5"] * (kind in "fc")]
        )

    def condition(self, depth=1):
        if depth and self.chance(0.2):
            return f"({self.condition(0)} {self.pick(['and', 'or'])} {self.condition(0)})"
        if self.scope.counters and self.chance(0.35):
            i, dim = self.pick(self.scope.counters)
            return self.pick([f"{i} > 0", f"{i} < {_size(dim)} - 1", f"{i} % 2 == 0", f"{i} != k", f"{i} >= k"])
        if self.chance(0.1):
            return self.pick(["k > 1", "n > m", "z > 0", "n > 4", "k == n"])
        if self.chance(0.1):
            return f"math.{self.pick(['sin', 'exp', 'log', 'tanh'])}({self.scalar('f', depth)}) > 0.3"
        return f"{self.scalar('f', depth)} {self.pick(['<', '>', '<=', '!='])} {self.scalar('f', 0)}"

    def scalar(self, kind, depth):
        def inner():
            return self.scalar(kind, depth - 1)

        if kind == "b":
            return f"bool({self.condition(0)})"
        if depth <= 0 or self.chance(0.2):
            return self.scalar_leaf(kind)
        if kind != "c" and self.chance(0.03 + 0.3 * self.array_style):
            return self.reduction((), kind, depth - 1)
        forms = [lambda: f"({inner()} {self.pick('+-' if kind == 'c' else '++-*')} {inner()})"] * 7
        if kind != "c":
            forms += [lambda: f"abs({inner()})", lambda: f"({inner()} if {self.condition(0)} else {inner()})"]
            forms += [lambda: f"{self.pick(['min', 'max'])}({inner()}, {inner()})"]
        if kind == "i":
            forms += [lambda: f"({inner()} {self.pick(['// 3', '% 5', '>> 1', '& 7', '% k'])})"]
        if kind == "f":
            forms += [
                lambda: f"({inner()} / {inner()})",
                lambda: f"math.sqrt({self.pick(['abs'] * 3 + [''])}({inner()}))",
            ]
        return self.pick(forms)()

    # Statements.

    def block(self, count, depth, scoped=True):
        outer = self.scope
        self.scope = outer.copy() if scoped else outer
        statements = tuple(each for _ in range(count) for each in self.statements(depth))
        self.scope = outer
        return statements

    def statements(self, depth):
        self.note_work()
        loops = len(self.scope.counters)
        if depth < 3 and self.chance([0.85, 0.45, 0.1, 0][loops] * (1 - 0.7 * self.array_style)):
            return [self.loop(depth)]
        if loops and depth < 4 and self.chance(0.12):
            return [self.guarded_block(depth)]
        if loops and len(self.scope.scalars) > 1 and self.chance(0.12):
            return [self.contest()]
        if loops and self.chance(0.08):
            return [Statement(f"if {self.condition(0)}:", (Statement(self.rare_statement()),))]
        if depth < 4 and self.chance(0.15):
            condition, body = self.condition(), self.block(self.pick([1, 1, 2]), depth + 1)
            if loops and self.chance(0.15):
                return [Statement(f"if {condition}:", (Statement(self.pick(["break", "continue"])),))]
            return [Statement(f"if {condition}:", body, self.block(self.pick([0, 0, 1]), depth + 1))]
        if self.chance(self.array_style):
            return [Statement(self.array_statement())]
        if loops and depth < 3 and self.chance(0.1):
            return self.while_loop(depth)
        return [Statement(self.scalar_statement())]

    def guarded_block(self, depth):
        i, dim = self.pick(self.scope.counters)
        size = _size(dim)
        subscript = self.pick([f"{i} + 1", f"{i} + 9", f"{i} - 1", f"{i} + k", f"2 * {i}", f"{i} * {i}", f"{i} - 3"])
        tests = [f"0 <= {subscript} < {size}", *[self.condition(0)] * self.chance(0.3)]
        self.scope.guarded.append((subscript, dim))
        body = self.block(self.pick([1, 1, 2]), depth + 1)
        self.scope.guarded.pop()
        return Statement(f"if {' and '.join(self.random.sample(tests, len(tests)))}:", body)

    def contest(self):
        """A running extreme, and where it was."""
        (best, kind), (place, _) = self.random.sample(self.scope.scalars, 2)
        item = self.scalar(kind.replace("c", "f"), self.pick([0, 1]))
        body = Statement(f"{best} = {item}"), Statement(f"{place} = {self.scope.counters[-1][0]}")
        return Statement(f"if {item} {self.pick(['<', '>', '<=', '>='])} {best}{'.real' * (kind == 'c')}:", body)

    def rare_statement(self):
        """One that sets a flag, counts or raises."""
        forms = [f"{name} {self.pick(['= 1', '= 0', '+= 1'])}" for name, kind in self.scope.scalars if kind == "i"]
        return self.pick([*forms * 2, "raise ArithmeticError", self.scalar_statement()])

    def loop(self, depth):
        i, outer = self.fresh("i"), self.scope.counters
        unused = [dim for dim in self.dims if dim not in (bound for _, bound in outer)]
        dim = self.pick(unused * 3 + self.dims + ["3"] * round(8 * self.array_style))
        size = _size(dim)
        ranges = [size] * 6 + [f"1, {size}", f"1, {size} - 1", f"2, {size}", f"{size} - 1, -1, -1", f"0, {size}, 2"]
        ranges += [f"k, {size}", f"{size} // 2"]
        ranges += [form for j, bound in outer if bound == dim for form in (j, f"{j} + 1, {size}") * 3]
        outer.append((i, dim))
        body = self.block(self.pick([1, 1, 2, 2, 3]), depth + 1)
        outer.pop()
        return Statement(f"for {i} in range({self.pick(ranges)}):", body)

    def while_loop(self, depth):
        count, value = self.fresh("w"), self.fresh("v")
        first = [Statement(f"{count} = 0"), Statement(f"{value} = {self.scalar('f', 1)} * 1.0")]
        self.scope.scalars.append((value, "f"))
        step = Statement(f"{value} = {value} * 1.5 + {self.scalar('f', 0)}")
        self.scope.counters.append((count, "3"))
        body = (step, *self.block(self.pick([0, 0, 1]), depth + 2))
        self.scope.counters.pop()
        self.scope.scalars.append((count, "i"))
        return [*first, Statement(f"while ({count} := {count} + 1) < 3 and abs({value}) < 6:", body)]

    def operator(self, kind):
        return self.pick(["=", "=", *{"b": ["|="], "i": ["+=", "-=", "^="], "f": ["+=", "*="], "c": ["+="]}[kind]])

    def scalar_statement(self):
        if self.scope.scalars and self.chance(0.3):
            name, kind = self.pick(self.scope.scalars)
            if kind != "c" and self.chance(0.2):
                return f"{name} = {self.pick(['min', 'max'])}({name}, {self.scalar(kind, 1)})"
            return f"{name} {self.pick(['+=', '+=', self.operator(kind)])} {self.scalar(kind, 2)}"
        array = self.pick(self.scope.arrays)
        if self.chance(0.15):
            kind = array.kind.replace("b", "i")
            text = f"{(name := self.fresh('s'))} = {self.scalar(kind, 2)}"
            self.scope.scalars.append((name, kind))
            return text
        return f"{self.item(array)} {self.operator(array.kind)} {self.scalar(array.kind, 2)}"

    def array_statement(self):
        array, roll = self.pick(self.scope.arrays), self.random.random()
        kind, shape, depth = array.kind, self.shape(array), self.pick([0, 1, 1, 2, 2, 3])
        if roll < 0.3:
            shape = array.shape if self.chance(0.6) else shape
            value = self.pick(
                [self.array_value(shape, kind, 2)] * 4
                + [self.view(array, shape), f"np.zeros_like({self.view(array, shape)})"]
            )
            self.scope.arrays.append(Array(name := self.fresh("t"), kind, shape))
            return f"{name} = {value}"
        if roll < 0.42:
            value = self.array_value(array.shape, kind, depth)
            return f"{array.name} = {array.name} {'^' if kind == 'b' else '+'} {value}"
        twins = [other.name for other in self.scope.arrays if other[1:] == array[1:] and other is not array]
        if roll < 0.52 and twins:
            twin = self.pick(twins)
            return self.pick([f"{array.name}, {twin} = {twin}, {array.name}"] * 2 + [f"{array.name} = {twin}"])
        if roll < 0.55 and array.shape in (_whole("p"), _whole("nm")):  # A view or a copy, as the strides allow.
            flat = len(array.shape) == 2
            self.scope.arrays.append(Array(name := self.fresh("t"), kind, _whole("p" if flat else "nm")))
            return f"{name} = {array.name}.reshape({'-1' if flat else 'n, m'})"
        target, operator = self.view(array, shape), self.operator(kind)
        if target is None:
            return self.scalar_statement()
        if roll < 0.62:
            # NumPy reads a mask as it stores, so one that may be the target is copied first.
            mask = self.array_value(shape, "b", 1) + ".copy()" * (kind == "b")
            chosen = f"{self.array_value(shape, kind, min(depth, 1))}[{mask}]"
            return f"{target}[{mask}] {operator} {self.pick([self.scalar(kind, 0), chosen])}"
        if roll < 0.68 and (indexed := self.view(array, _whole(self.table.indexes))):
            return f"{indexed}[ix] {operator} {self.array_value(_whole(self.table.dims), kind, depth)}"
        if roll < 0.73:
            return self.scalar_statement()
        value = self.scalar(kind, 1) if self.chance(0.1) else self.array_value(shape, kind, depth, self.chance(0.2))
        if len(shape) == 1 and operator == "=" and re.fullmatch(r"[a-dt]\d*(\[.*\])?", value):
            value = f"{value}.copy()"  # Between vectors with other strides, NumPy misses an overlap.
        return f"{target}{'' if target.endswith(']') else '[...]'} {operator} {value}"
