"""Random loops with costly free work and a little that must run in order: sums, recurrences, scatters, compaction."""

from fuzz.programs import Parameter, Program, Statement, Writer


def generate(seed):
    return _Loop(seed).program()


class _Loop(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dtype = self.pick(["f8", "f8", "f8", "f4"])
        self.work = {("", "n"), ("n", "")}
        self.raises = self.random.random() < 0.4  # Whether it has checks that cannot be hoisted.
        self.count = 0

    def program(self):
        arrays = [Parameter(name, self.dtype, "n", self.pick("CCCS")) for name in "ab"]
        others = Parameter("c", self.dtype, "nm", self.pick("CCF")), Parameter("ix", "i8", "n", "C", "n")
        start = [f"s = t = {self.pick(['0.0', '-0.0', 'a[0]', '0'])}", "at = 0", "u = np.zeros(n)", "v = np.zeros(n)"]
        start += ["w = np.ones(m + 1)", "d = np.zeros((n, n))"]
        bounds = self.pick(["n", "n", "n", "1, n", "k, n", "n - 1, -1, -1"])
        loop = Statement(f"for i in range({bounds}):", self.block(["a[i]", "z"], "i", 0))
        statements = (*map(Statement, start), loop)
        return Program(
            self.seed,
            (*arrays, *others),
            statements,
            ("s", "t", "at", "u", "v", "d", *["w"] * (self.chance(0.1))),
            frozenset(self.work),
        )

    def block(self, names, counters, depth):
        names = names.copy()
        statements = [*self.free(names, counters)]
        for _ in range(self.pick([1, 1, 2, 3])):
            roll = self.random.random()
            if roll < 0.3 and depth < 2:
                test = self.pick(
                    [f"{self.pick(names)} > 1", f"{self.pick(names)} < 2", f"{counters[-1]} != k"] * 3 + ["s > 9"]
                )
                arms = [self.block(names, counters, depth + 1) for _ in range(self.pick([1, 1, 2]))]
                statements.append(Statement(f"if {test}:", *arms))
            elif roll < 0.55 and counters == "i" and depth < 2:
                bounds, item = self.pick(
                    [("m", "c[i, j]"), ("n", "a[j]"), ("i + 1, n", "a[j]"), ("i, n", "a[j]"), ("i", "b[j]")]
                )
                self.work.add(("nm" if bounds == "m" else "nn", ""))
                statements.append(Statement(f"for j in range({bounds}):", self.block([*names, item], "ij", depth + 1)))
            else:
                statements.append(self.effect(self.pick(names[-2:]), counters))
        return tuple(statements)

    def free(self, names, counters):
        self.count += 1
        name, (x, y) = f"x{self.count}", (names[-1], self.pick(names))
        if counters == "i" and self.chance(0.25):
            yield from self.with_scratch(name, x)
        elif counters == "i" and self.chance(0.5):
            self.work.add(("nm", ""))
            yield Statement(f"{name} = a[i] + {x}")
            yield Statement("for l in range(m):", (Statement(f"{name} = {name} / (2 + c[i, l] * c[i, l]) + {y}"),))
        else:
            term = self.pick([f"math.sqrt({x} + 0.9)", "a[ix[i]]"]) if self.raises else f"np.sqrt(abs({x}))"
            parts = " + ".join(
                f"np.sqrt({number} + a[i] * {x} * {x} * a[i]) / (a[i] + {number})" for number in range(3, 7)
            )
            yield Statement(f"{name} = {term} - {y} + ({parts}) * 0.25")
        names.append(name)

    def with_scratch(self, name, x):
        """Which is nearly always written before it is read."""
        self.work.add(("nm", ""))
        first = self.pick([f"w[0] = {x}"] * 4 + [f"w[:] = {x}", f"w[1] = {x}", "pass", f"w[0] += {x}"])
        bounds = self.pick(["m"] * 4 + ["m - 1", "1, m", "m - 1, -1, -1", "0, m, 2"])
        store = Statement(f"w[l + 1] = c[i, l] - {self.pick(['w[l]', 'w[l]', 'w[0]', x, x, 'w[l + 1]'])} / 3")
        arms = [(store,), (Statement(f"w[l + {self.pick('1110')}] = z"),)][: self.pick([1, 2, 2])]
        yield from map(Statement, (first, f"{name} = a[i]"))
        yield Statement(f"for l in range({bounds}):", (self.pick([store, store, Statement("if c[i, l] > 1:", *arms)]),))
        read = self.pick(["w[l]", "w[l + 1]", "w[m - l]", "w[m]", "w[l // 2]"])
        yield Statement("for l in range(m):", (Statement(f"{name} = {name} / 2 + {read}"),))

    def effect(self, x, counters):
        name, index = self.pick("sst"), counters[-1]
        choices = [f"{name} += {x}"] * 6 + [f"{name} -= {x}", f"{name} = {x} - {name}", f"{name} = {name} * 0.5 + {x}"]
        choices += [
            f"{name} = {x}",
            f"{name} = max({name}, {x})",
            f"u[i] += {x}",
            f"u[i] = {x}",
            f"b[i] = {x}",
            "at += 1",
        ]
        choices += [f"v[({index} * 7 + k) % n] += {x}", f"v[i // 2] -= {x}", f"u[i] = {name}", f"b[i // 2] += {x}"]
        choices += [f"d[i, j % n] = {x}", f"d[i, j] = d[j, i] = {x}", "d[j, i] += d[i, j]"] * 2 * (index == "j")
        choices += [
            f"{name} = {x} if {x} > {name} else {name}",
            f"at, {name} = (i, {x}) if {x} < {name} else (at, {name})",
        ]
        choices += [f"v[ix[i]] += {x}", f"v[at] = {x}; at += 1", "at += ix[i].item() * 2**59"] * self.raises
        return Statement(self.pick(choices))
