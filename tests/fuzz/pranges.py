"""Random `prange` loops whose stores are under conditions, beside flags, counts and errors.

Iterations either touch items of their own, as the promise asks, or plainly write the same one, and so run in order.
"""

from fuzz.programs import Parameter, Program, Statement, Writer


def generate(seed):
    return _Prange(seed).program()


class _Prange(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dtype = self.pick(["f8", "f8", "f4", "i8", "i4"])
        self.work = {("", "nm"), ("n", "")}
        self.shares = self.pick([0, 0, 0.25])  # How often a statement is one that all iterations have in common.
        self.raises = self.chance(0.3)
        self.own = self.pick(["i", "i", "i", "n - 1 - i", "(i + k) % n"])  # The item of `b` that an iteration has.

    def program(self):
        dims = {"a": "n", "b": "n", "c": "nm", "q": "n3"}
        arrays = [Parameter(name, self.dtype, each, self.pick("CCCCFS")) for name, each in dims.items()]
        start = ["count, last, top = 0, -1, a[0]", "flag = np.zeros(2, int)", "u = np.zeros(2 * n, b.dtype)"]
        bounds = self.pick(["n"] * 4 + ["1, n", "k % 2, n, 2", "n - 1, -1, -1", "n // 2"])
        loop = Statement(f"for i in prange({bounds}):", (Statement("x = a[i]"), *self.block(["x"], False, 0)))
        parameters = (*arrays, Parameter("ix", "i8", "n", "C", "n"))
        results = ("count", "last", "top + 0", "flag", "u")  # Adding 0 hides which zero a maximum chose.
        return Program(self.seed, parameters, (*map(Statement, start), loop), results, frozenset(self.work))

    def test(self, names):
        name = self.pick(names)
        return self.pick([f"{name} > 1", f"{name} < 2", f"{name} > 3.5", f"b[{self.own}] < {name}", "i % 3", "i == k"])

    def block(self, names, in_row, depth):
        statements = []
        for _ in range(self.pick([1, 2, 2, 3])):
            if depth < 3 and self.chance(0.6 / (1 + depth)):
                arms = [self.block(names, in_row, depth + 1) for _ in range(self.pick([1, 1, 2]))]
                statements.append(Statement(f"if {self.test(names)}:", *arms))
            elif not in_row and self.chance(0.25):
                self.work.add(("nm", ""))
                body = (Statement("y = c[i, j]"), *self.block([*names, "y", "y"], True, depth + 1))
                statements.append(Statement(f"for j in {self.pick(['range', 'range', 'prange'])}(m):", body))
            elif self.chance(0.12):
                ways = ["continue"] + ["raise ValueError(i)", "x = a[ix[i]]"] * self.raises
                statements.append(Statement(f"if {self.test(names)}:", (Statement(self.pick(ways)),)))
            else:
                statements.append(Statement(self.effect(self.pick(names), in_row)))
        return tuple(statements)

    def effect(self, x, in_row):
        if self.chance(self.shares):
            return self.pick(["flag[0] = 1", "flag[1] = i", "flag[k % 2] += 1", "last = i", f"u[0] = {x}"])
        value, how = self.pick([x, f"{x} + 1", f"{x} * {x}", "2"]), self.pick(["=", "=", "+="])
        if in_row:
            return self.pick([f"c[i, j] {how} {value}"] * 4 + ["count += 1"])
        places = [f"b[{self.own}]"] * 3 + ["u[2 * i]", "u[2 * i + 1]", "q[i, 1]", "q[i, k % 3]", "q[i]", "c[i, 1:]"]
        return self.pick([f"{self.pick(places)} {how} {value}"] * 6 + ["count += 1", f"top = max(top, {x})"])
