"""Random loops for the vectorizer's harder cases: searches, records, uneven inner loops, edges and short rows."""

import numpy as np
from fuzz.programs import Parameter, Program, Statement, Writer

WHILE_LOOPS = [
    ("0", "i < n", 1),
    ("k", "n - 1 >= i", 1),
    ("1", "i < n", 2),
    ("n - 1", "i >= 0", -1),
    ("n - 1", "i > k", -3),
]


def generate(seed):
    return _Loop(seed).program()


class _Loop(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dtype = self.pick(["f8", "f8", "f8", "f4", "i8", "i8", "i4", "u1"])
        self.width = self.pick("234")
        self.work = {("", "nm"), ("n", "")}
        self.odd = self.pick([0.1, 0.3, 0.6])  # How often a subscript or a statement is of a harder kind.

    def program(self):
        dims = {"a": "n", "b": "n", "c": "nm", "p": "n" + self.width, "q": "n" + self.width}
        arrays = [Parameter(name, self.dtype, each, self.pick("CCCCCCCFS")) for name, each in dims.items()]
        one = f"np.{np.dtype(self.dtype).name}(1)"
        start = [f"s = t = {one}", f"at = {self.pick('001')}", "seen = []", "u = np.zeros_like(b)"]
        bounds = self.pick(["n"] * 4 + ["1, n", "1, n - 1", "k, n", "n - 1, -1, -1", "n // 2"])
        loop = Statement(f"for i in range({bounds}):", self.block(["a[i]"], 0))
        if self.chance(0.2) and "continue" not in "".join(loop.lines("")):
            first, test, step = self.pick(WHILE_LOOPS)
            start.append(f"i = {first}")
            loop = Statement(
                f"while {test}{self.pick(['', '', ' and a[i] < 3.9'])}:", (*loop.body, Statement(f"i += {step}"))
            )
            loop = Statement("if n >= 0:", (loop, Statement("at += i")))
        elif self.chance(0.3):
            loop = self.pick(
                [
                    self.sweep,
                    self.pairs,
                    self.scratch,
                    self.updates,
                    self.remembers,
                    self.light,
                    self.recurs,
                    self.picks,
                ]
            )()
        if self.chance(0.15):
            loop = Statement("for r in range(k + 1):", (loop,))
            self.work = {(loops + "3" * bool(loops), items) for loops, items in self.work}
        parameters = (*arrays, Parameter("ix", "i8", "n", "C", "n"))
        results = ("s", "t", "at", "u", "len(seen)")
        return Program(self.seed, parameters, (*map(Statement, start), loop), results, frozenset(self.work))

    def sweep(self):
        """Rows of a recurrence, which read near their own item."""
        self.work.add(("nm", "3"))

        def near():
            row, column = self.pick(["i - 1", "i", "i + 1"]), self.pick(["j - 1", "j", "j + 1"])
            return (
                self.pick(["c[j % n, j]", "c[i, m - 1 - j]", "c[i - 1, 0]", "c[0, j]", "b[i]"])
                if self.is_odd() and self.is_odd()
                else f"c[{row}, {column}]"
            )

        step = self.pick([f"x = ({near()} + {near()} + c[i, j - 1]) // 3", f"x = (x - {near()}) // 3 + {near()}"])
        step = step.replace("// 3", "* 0.25" if self.dtype[0] == "f" else "// 3")
        extra = self.pick(["pass"] * 4 + ["t = max(t, abs(x - c[i, j]))", "s += x", "at += 1", "c[i - 1, j + 1] = x"])
        body = tuple(map(Statement, (step, extra, self.pick(["c[i, j] = x"] * 4 + ["c[0, j] = x"]))))
        bounds = self.pick(["1, m - 1"] * 3 + ["max(1, i - 4), min(m - 1, i + 9)", "m - 2, 0, -1"])
        before = self.pick(
            ["pass"] * 3 + ["c[i, 0] = a[i]", "c[i - 1, 1] = a[i]", "c[i, 1:-1] += c[i, 2:] - c[i - 1, 2:]"]
        )
        row = Statement("x = a[i]"), Statement(before), Statement(f"for j in range({bounds}):", body)
        return Statement("for i in range(1, n - 1):", row)

    def scratch(self):
        """Each iteration makes an array of its own."""
        self.work.add(("nm", "3"))
        step = Statement(f"w[j] = w[j - 1] // 3 + {self.pick(['c[i, j]', 'a[i]', self.item()])}")
        step = Statement(f"if {self.test(['c[i, j]'])}:", (step,)) if self.is_odd() else step
        back = Statement(f"c[i, j] = w[{self.pick(['j', 'j', 'm - 1 - j', 'k', 'i % m'])}] - c[i, j - 1]")
        made = Statement(f"w = {self.pick(['np.zeros(m, c.dtype)', 'np.ones(m, c.dtype)', 'c[i].copy()'])}")
        return Statement(
            "for i in range(n):", (made, *(Statement("for j in range(1, m):", (each,)) for each in (step, back)))
        )

    def remembers(self):
        """A position is kept: that of the best item so far, or of the one before."""
        key = self.pick(["a[{}]", "a[{}]", "abs(b[{}] - t)", "p[{}, 1]", "a[{0}] * b[{0}]", "a[{} - 1]"]).format
        rival = self.pick(["i"] * 4 + ["ix[i]", "i - k", "at + 1"])
        test = f"if {key(rival)} {self.pick(['<', '>', '<=', '!='])} {key('at')}:"
        choice = Statement(test, (Statement(f"at = {rival}"),))
        follows = Statement(f"u[i] = {key('at')} - a[i]; at = {self.pick(['i', 'i', 'i - 1', 'i + 1'])}")
        body = [self.pick([choice, choice, follows]), *[self.effect("a[i]", 0)] * self.is_odd()]
        self.random.shuffle(body)
        return Statement(f"for i in range({self.pick(['n', '1, n', 'k, n'])}):", tuple(body))

    def recurs(self):
        """A short recurrence feeds costly work."""
        item, decay = self.item(), "* 0.5" if self.dtype[0] == "f" else self.pick(["// 2", "* 3"])
        steps = [f"s = s {decay} + {item}", f"s, t = t, s - {item}", f"s = s - t if s > {item} else s + t"]
        steps += [f"at = at * {self.pick([3, 2**9])} + 1{self.pick(['', ' & 1023'])}", f"t = s; s = t {decay} - a[i]"]
        work = f"x = np.sqrt(np.sqrt(abs(s + 1.0)) + np.sqrt(at % 8 + 1.0)) / (1.5 + np.sqrt(abs({self.item()} + 1.0)))"
        body = [
            Statement(self.pick(steps)),
            Statement(f"{work}; {self.pick(['u[i] = x > 1', 'z += x', 'b[i] = x > 1'])}"),
        ]
        body += [self.effect("a[i]", 0)] * self.is_odd()
        self.random.shuffle(body)
        return Statement("for i in range(n):", tuple(body))

    def picks(self):
        """An inner loop works on a row that the data pick."""
        self.work.add(("nm", ""))
        row = self.pick(["ix[i]", "ix[i]", "ix[i] + k", "ix[ix[i]]"])
        steps = [f"c[{row}, j] += a[i]", f"s += c[{row}, j] * b[ix[i]]", "u[i] = c[i, j]", "t += a[j]", "ix[i] = 0"]
        body = tuple(map(Statement, self.random.sample(steps, 2)))
        return Statement(
            "for i in range(n):", (Statement(f"for j in range({self.pick(['m', 'k, m', 'min(i, m)'])}):", body),)
        )

    def light(self):
        """Little work, with a check, a store that goes round the end, or a value that is wanted afterwards."""
        place = self.pick(["i", "i", "(i + k) % n", "(i - k) % n", "(i + ix[0]) % n", "(i + k) % (n - 1)"])
        item = self.pick(["a[i]", "a[ix[i]]", "a[ix[i] + k]", "b[ix[i]]", "1 / float(a[i])", self.item()])
        steps = f"{self.pick('bbu')}[{place}] {self.pick(['=', '=', '+='])} {item}", self.pick(["pass", "s = a[i]"])
        return Statement(f"for i in range({self.pick(['n', 'n', '1, n', 'k, n'])}):", tuple(map(Statement, steps)))

    def updates(self):
        """One row is updated again and again."""
        self.work.add(("nm", ""))
        target = self.pick(["u[i]", "u[i]", "b[i]", "q[i, 0]", "c[i, 0]", "u[i - k]"])
        weight = Statement(f"x = {self.pick(['c[0, j]', 'c[0, j]', 'u[0]', 'z'])}")
        step = (
            f"{target} {self.pick(['+=', '-=', '='])} x * {self.pick(['c[i, j]', 'c[i, j]', self.item(), 'u[i - 1]'])}"
        )
        inner = Statement(f"for i in range({self.pick(['n', 'n', '1, n', 'min(j, n)'])}):", (Statement(step),))
        return Statement("for j in range(m):", (weight, inner))

    def pairs(self):
        """Rows that are each read many times."""
        self.work.add(("nnm", ""))
        others, columns = self.pick(["n", "n", "i", "i + 1, n", "k, n"]), self.pick(["m", "m", "1, m", "min(m, k)"])
        total = Statement(
            f"for l in range({columns}):",
            (Statement(f"x += c[i, l] * {self.pick(['c[j, l]', 'c[j, m - 1 - l]', 'a[j]'])}"),),
        )
        effect = self.pick(["u[j] += x", "u[j] += x", "u[i] -= x", "b[i] = max(b[i], x)", "c[j, 0] = x"])
        inner = Statement(f"for j in range({others}):", (Statement("x = a[i]"), total, Statement(effect)))
        return Statement("for i in range(n):", (inner,))

    def is_odd(self):
        return self.chance(self.odd)

    def subscript(self, i="i"):
        edges = [f"min(max({i} + k, 0), n - 1)", f"max({i} - 2, 0)", f"({i} + k) % n", f"({i} - 1 if {i} else 1)"]
        edges += [f"(-({i} - k) if {i} - k < 0 else {i} - k)", f"n - 1 - {i}", f"2 * {i}", f"3 * {i} + 1"]
        checked = [f"{i} - 1", f"{i} + k", f"{i} - k", f"{i} + ix[0]", f"{i} - ix[1]", "k", "at", f"ix[{i}]"]
        return self.pick(edges + checked) if self.is_odd() else i

    def item(self, i="i"):
        column = self.random.randrange(int(self.width))
        at = self.subscript(i)
        return self.pick([f"a[{at}]", f"a[{at}]", f"b[{at}]", f"p[{at}, {column}]", f"q[{at}, {column}]"])

    def test(self, names):
        x = self.pick(names)
        choices = [f"{x} > 3.5", f"{x} > 7", f"{x} == 0", f"{x} > 1", f"{x} > {self.item()}", f"{x} > 2 and b[i] > 2"]
        return self.pick(
            choices + [f"{x} > s", f"{x} < t", f"{x} > u[0]", "i >= k", "i + k < n", "at > 20"] * self.is_odd()
        )

    def block(self, names, depth):
        names, statements = names.copy(), []
        for number in range(self.pick([1, 1, 2, 2, 3])):
            roll, name = self.random.random(), f"x{depth}{number}"
            if roll < 0.35 and depth < 2:
                arms = [self.block(names, depth + 1) for _ in range(self.pick([1, 1, 1, 2]))]
                statements.append(Statement(f"if {self.test(names)}:", *arms))
                continue
            if roll < 0.55:
                statements += Statement(f"{name} = {self.pick(names)}"), self.inner_loop(name)
            else:
                statements.append(Statement(f"{name} = {self.pick(names)} {self.pick('+-*')} {self.item()}"))
            names.append(name)
            statements.append(self.effect(name, depth))
        return tuple(statements)

    def inner_loop(self, name):
        self.work.add(("nn", ""))
        bounds = ["m", "i", "i + 1, n", "i - k, i + 1", "max(i - 2, 0), min(i + 3, n)", "i, i + 2", "min(i + 1, 5)"]
        bounds = self.pick(bounds)
        item = "c[i, j]" if bounds == "m" else self.pick([self.item("j"), self.item("j"), "a[i - j]"])
        body = [Statement(f"{name} = {self.pick([f'{name} + {item}', f'{item} - {name}', f'max({name}, {item})'])}")]
        if self.is_odd():
            exit = self.pick(["break", "continue", f"{name} = {name} + {self.item('j')}", "c[i, 0] = " + name])
            body.insert(self.pick([0, 1]), Statement(f"if {item} > 3:", (Statement(exit),)))
        return Statement(f"for j in range({bounds}):", tuple(body))

    def effect(self, x, depth):
        name, target = self.pick("st"), self.pick("bbuu")
        row = [f"q[i, {column}] {self.pick(['=', '+='])} {x} + {self.item()}" for column in range(int(self.width))]
        self.random.shuffle(row)
        choices = [f"{target}[{self.subscript()}] {self.pick(['=', '=', '+='])} {x}"] * 5
        choices += [f"{name} += {x}", f"{name} -= {x}", f"{name} = {x}", "; ".join(row), "; ".join(row[1:]), "at += 1"]
        choices += [f"u[i] = {name} - {x}; {name} = {x}", f"u[at] = {x}; at += 1", f"u[i] = t; t = s; s = {x}"]
        choices += [f"s = {self.pick(['max', 'min'])}({x}, s + {self.pick(['1', 'b[i]'])}); u[i] = s"]
        choices += [f"t = max(t, {x}); u[i] = t - {x}", f"s += {x}; b[i] = s"]
        if self.dtype in ("u1", "i4"):
            whole = f"(int({x}) * {self.pick([3, 128, 129, 2**23 + 1])} {self.pick('+-*&')} int({self.item()}))"
            small = self.pick([f"{whole} % 200", f"min(abs({whole}), 99)", f"{whole} >> 3 & 127", f"{whole} > 7"])
            choices += [f"u[i] = {small}"] * 6
        choices += [f"at = at * {self.pick([2, 10, 2**20])} + int({x} > 1) - 1", f"at += int({x} > 0) - k"]
        if depth:
            choices += ["break", "break", f"s = {x}; at = i; break", f"return ({x}, t, i, u, 0)", "continue"]
            choices += [f"{name} = {x}; at = i", "seen.append(i)", f"u[0] = {x}"]
        return Statement(self.pick(choices))
