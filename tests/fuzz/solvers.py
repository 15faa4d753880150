"""Random solvers: array statements that shift, roll, pad, join, copy and swap, mostly inside a time loop."""

from fuzz.programs import Parameter, Program, Statement, Writer


def generate(seed):
    return _Solver(seed).program()


class _Solver(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dims = self.pick(["n", "n", "nm", "nm", "nm", "nn", "3n", "nm3"])
        self.dtype = self.pick(["i8", "i8", "i4", "u1", "f8"])
        self.arrays = list(self.pick(["ab", "ab", "abc"]))
        self.values = []  # Temporaries, of the arrays' shape.
        self.long = [axis for axis, dim in enumerate(self.dims) if dim != "3"]
        self.reach = self.pick([1, 1, 1, 2])
        self.is_timed = self.chance(0.75)
        plain = [self.stencil] * 4 + [self.edge] * 2 + [self.whole, self.temporary, self.copied]
        others = [self.swap, self.rebind, self.probe, self.patched, self.total, self.columns, self.rows, self.queries]
        others.append(self.checkered)
        self.kinds = plain * self.pick([0, 1, 1]) + self.random.sample(others + plain, 4)
        joins = [self.rolled] * 3 + [self.padded, self.joined, self.outer, self.mirrored, self.masked, self.flat]
        self.terms = [self.name] * 3 + self.random.sample(joins, self.pick([0, 1, 1, 2]))

    def program(self):
        layout = self.pick("CCCCCFP")
        parameters = tuple(Parameter(name, self.dtype, self.dims, layout) for name in self.arrays)
        start = [Statement("s = t = 1"), Statement("log = np.zeros(12, a.dtype)"), Statement("w = a.dtype.type(1)")]
        start += [Statement(f"{name} = {name} + 1") for name in self.arrays if self.chance(0.2)]
        body = [statement for _ in range(self.random.randint(1, 4)) for statement in self.pick(self.kinds)()]
        results = ["s", "log", *self.arrays]
        if self.is_timed:
            body += [Statement("w = w + w")] * self.chance(0.2)
            body += [Statement("if w > 3 and k > 2:", (Statement("break"),))] * self.chance(0.1)
            body += [Statement("s += 7 // (k - t)")] * self.chance(0.05)
            body = [Statement(f"for t in range({self.pick(['k % 4 + 2', 'k % 7', '1, k % 3 + 6'])}):", tuple(body))]
            if self.chance(0.15):
                body = [Statement("t = 0"), Statement("while t < k % 5:", (*body[0].body, Statement("t += 1")))]
            body = [Statement("for _ in range(k % 2 + 1):", tuple(body))] if self.chance(0.1) else body
        else:
            results += [name for name in self.values if self.chance(0.3)]
        work = frozenset({("3" * self.is_timed, self.dims[:2]), (self.dims[self.long[0]], "")})
        return Program(self.seed, parameters, (*start, *body), tuple(results), work)

    def name(self):
        return self.pick(self.arrays + self.values * 2)

    def key(self, parts):
        return f"[{', '.join(parts.get(axis, ':') for axis in range(len(self.dims)))}]"

    def window(self, moved):
        """The interior, moved by up to the reach along each axis."""
        shifts = {axis: self.random.randint(-self.reach, self.reach) * moved for axis in self.long}
        return self.key({axis: f"{self.reach + by}:{by - self.reach or ''}" for axis, by in shifts.items()})

    def sum_of(self, term):
        terms = [term() for _ in range(self.random.randint(1, 3))] + ["w"] * self.chance(0.2)
        return "".join(f"{each} {self.pick('++-')} " for each in terms[:-1]) + terms[-1] + " * 3" * self.chance(0.3)

    def value(self):
        return self.sum_of(lambda: self.pick(self.terms)())

    def rolled(self):
        inner = self.rolled() if self.chance(0.2) else f"({self.name()} * 3)" if self.chance(0.2) else self.name()
        return f"np.roll({inner}, {self.pick([1, 1, -1, -1, 2, -3, 0, 'k'])}, {self.pick(self.long)})"

    def padded(self):
        mode = self.pick(["'edge'", "'wrap'", "'reflect'", "'symmetric'", "constant_values=2", "'constant'"])
        by = self.pick([1, 1, 2])
        shifts = {axis: self.random.randint(0, 2 * by) for axis in range(len(self.dims))}
        key = self.key({axis: f"{at}:{at - 2 * by or ''}" for axis, at in shifts.items()})
        return f"np.pad({self.name()}, {by}, {mode}){key}"

    def joined(self):
        axis = self.random.randrange(len(self.dims))
        cuts = self.pick([["1:", ":1"], ["-1:", ":-1"], [":1", "2:", "-1:"], ["k:", ":k"], [":2", "2:"]])
        parts = (f"{self.name()}{self.key({axis: cut})}{self.pick(['', ' + 1'])}" for cut in cuts)
        return f"np.concatenate(({', '.join(parts)}), {axis})"

    def outer(self):
        axis = self.random.randrange(len(self.dims))
        return f"({self.name()} + {self.name()}{self.key({axis: self.pick([':1', '-1:', '1:2'])})})"

    def mirrored(self):
        if self.dims == "nn" and self.chance(0.5):
            return f"{self.name()}.T"
        return self.name() + self.key({self.pick(self.long): "::-1"})

    def flat(self):
        return f"(({self.name()} + {self.name()}).ravel(){self.pick(['', '[::-1]'])} * 3).reshape(a.shape)"

    def checkered(self):
        axis, target = self.pick(self.long), self.pick(self.arrays)
        first, second = self.random.sample(["1:-1:2", ":-2:2", "2::2"], 2)
        return [Statement(f"{target}{self.key({axis: first})} += {target}{self.key({axis: second})} * 3")]

    def masked(self):
        return f"np.where({self.name()} > 2, {self.name()}, {self.name()})"

    def stencil(self, target=None, source=None):
        value = self.sum_of(lambda: (source or self.name()) + self.window(self.chance(0.8)))
        place = self.window(self.chance(0.1))
        return [Statement(f"{target or self.pick(self.arrays)}{place} {self.pick(['=', '=', '+='])} {value}")]

    def edge(self, target=None):
        axis, target = self.pick(self.long), target or self.pick(self.arrays)
        here, there = self.pick(
            [("0", "1"), ("-1", "-2"), ("0", "-2"), ("-1", "1"), ("0", "0"), ("k", "k"), ("1", "2")]
        )
        value = self.pick(["w", *[f"{self.pick([target, self.name()])}{self.key({axis: there})} + w"] * 2])
        return [Statement(f"{target}{self.key({axis: here})} = {value}")]

    def whole(self):
        target = self.pick(self.arrays)
        if self.chance(0.2):
            return [Statement(f"{target}[{self.name()} > 3] {self.pick(['=', '-='])} 2")]
        return [Statement(f"{target}{self.pick(['[:] =', ' +='])} {self.pick([self.name, self.value])()}")]

    def temporary(self, value=None):
        statement = Statement(f"v{len(self.values)} = {value or self.value() + ' + 1'}")
        self.values.append(f"v{len(self.values)}")
        return [statement]

    def copied(self):
        target = self.pick(self.arrays)
        return [*self.temporary(f"{target}.copy()"), *self.stencil(target, self.values[-1])]

    def patched(self):
        """A temporary that is built a piece at a time."""
        first = self.temporary(self.pick(["np.zeros_like(a)", "np.zeros(a.shape, a.dtype)", f"{self.name()} + 1"]))
        pieces = [self.pick([self.stencil, self.edge])(self.values[-1])[0] for _ in range(self.random.randint(1, 3))]
        return [*first, *pieces, *self.pick([self.whole, self.stencil, self.rebind])()]

    def swap(self):
        names = self.random.sample(self.arrays, self.random.randint(2, len(self.arrays)))
        return [Statement(f"{', '.join(names)} = {', '.join(names[1:] + names[:1])}")]

    def rebind(self):
        first, second = self.random.sample(self.arrays, 2)
        keep = self.chance(0.3)
        return [Statement(f"{f'{second}, ' * keep}{first} = {f'{first}, ' * keep}{self.value()} + 1")]

    def probe(self):
        place = ", ".join(self.pick(["0", "1", "-1", "k % 3"]) for _ in self.dims)
        return [Statement(f"log[t] = {self.name()}[{place}]")]

    def reduced(self, value):
        kinds = ["max()", "min()"] + ["sum()", "sum()"] * (self.dtype != "f8")  # The order of a float sum is free.
        return f"({value}).{self.pick(kinds)}"

    def total(self):
        totals = [[Statement(f"s = s + {self.reduced(self.value())}")] for _ in range(self.random.randint(1, 3))]
        again = [*self.pick([list, self.whole, self.edge])(), *totals[0]] * self.chance(0.4)
        return [*(total[0] for total in totals), *again]

    def rows(self):
        """A reduction along each row, which goes back into the rows."""
        return self.temporary(f"{self.name()} - ({self.value()}).max(-1, keepdims=True)")

    def queries(self):
        """A loop that goes through the same arrays for each of its iterations."""
        value = self.pick([f"{self.name()} > q", f"{self.name()} * q", f"{self.name()} + log[q]", f"{self.name()} + s"])
        target = self.pick(["log[q] =", "log[q] =", "s +=", f"{self.pick(self.arrays)}[q % 2] ="])
        found = Statement(f"{target} {self.reduced(value)} % 100")
        return [Statement(f"for q in range({self.pick(['k % 6 + 5', '2, k % 3 + 9'])}):", (found,))]

    def columns(self):
        """A recurrence along one axis, forwards and then backwards, through a scratch array."""
        axis = self.pick(self.long)
        dim = self.dims[axis]

        def at(name, position):
            return name + self.key({axis: position})

        source, target = self.name(), self.pick(self.arrays)
        made = self.temporary(self.pick(["np.empty_like(a)", "np.zeros_like(a)"]))
        scratch = self.values[-1] if self.chance(0.3) else self.values.pop()
        forwards = Statement(f"{at(scratch, 'j')} = {at(scratch, 'j - 1')} + {at(source, 'j')} * 3")
        backwards = Statement(f"{at(target, 'j')} = {at(target, 'j + 1')} - {at(scratch, 'j')}")
        again = Statement(f"{at(scratch, self.pick(['0', '0', '1', '-1']))} = {at(target, '1')}")
        bounds = self.pick(["1", "1", "2"]), self.pick(["", "", " - 1"])
        second = [again, Statement(f"for j in range({bounds[0]}, a.shape[{axis}]{bounds[1]}):", (forwards,))]
        second.append(Statement(f"{target} += {scratch}"))
        return [
            *made,
            Statement(f"{at(scratch, '0')} = {at(source, '0')}"),
            Statement(f"for j in range(1, a.shape[{axis}]):", (forwards,)),
            Statement(f"for j in range({dim} - 2, -1, -1):", (backwards,)),
            *second * self.chance(0.5),
        ]
