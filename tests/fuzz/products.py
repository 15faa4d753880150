"""Random products and sums: of matrices, in loops that may or may not change an operand, and beside other statements.

Every item is a small whole number, so each order of the terms gives the same answer.
"""

from fuzz.programs import Parameter, Program, Statement, Writer

SHAPES = {"a": "nm", "b": "nm", "c": "mn", "x": "m", "y": "n"}


def generate(seed):
    return _Products(seed).program()


class _Products(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dtype = self.pick(["f8", "f8", "f8", "f4", "i8", "i4", "c16"])
        self.values = {}  # The dims of each.
        self.work = {("", "nm")}

    def program(self):
        layouts = self.pick(["C", "C", "CCCF", "CFSRP"])
        parameters = tuple(Parameter(name, self.dtype, dims, self.pick(layouts)) for name, dims in SHAPES.items())
        body = self.pick([self.matrices, self.pairs, *[self.loop, self.triangle, self.sweep] * 2])()
        written = [name for name in SHAPES if any(name in line for each in body for line in each.lines(""))]
        whole = [f"{name}[...] = np.where({name}.real > 1, 2, ({name}.real > 0) * 1)" for name in written]
        # Adding 0 settles the sign of a zero, which the order of the terms may change.
        ends = [f"{name} += 0" for name in SHAPES if any(each.text.startswith(name) for each in _all(body))]
        results = tuple(f"{name} + 0" for name in self.values if self.chance(0.8))
        statements = (*map(Statement, whole), *body, *map(Statement, ends))
        return Program(self.seed, parameters, statements, results, frozenset(self.work))

    def array(self, dims):
        """One with these dims, which may have been made here."""
        known = SHAPES | self.values
        found = [name for name in known if known[name] == dims] * 2
        found += [f"{name}.T" for name in known if known[name] == dims[::-1] and len(dims) == 2]
        return self.pick(["{}"] * 8 + ["{}[::-1]", "({} + 1)"]).format(self.pick(found))

    def made(self, dims, text):
        name = f"v{len(self.values)}"
        self.values[name] = dims
        return Statement(f"{name} = {text}")

    def matrices(self):
        self.work.add(("", "nmn"))
        left, right, cut = self.array("nm"), self.array("mn"), self.pick(["k", "2", "n // 2"])
        forms = [
            f"{left} @ {right}", f"{left} @ {left}.T", f"{left}.T @ {left}", f"{left}[{cut}:] @ {right}[:, :{cut}]",
            f"np.stack(({left}, b)) @ {right}", f"{left}[:, {cut}:] @ {right}[{cut}:]",
        ]  # fmt: skip
        return [self.made("", self.pick(forms))]

    def loop(self):
        self.work |= {("n", "nm")}
        span = self.pick([":", ":", "i:", "i + 1:", ":i", ":i + 1", "k:", ":n - i"])
        row = self.pick(["i"] * 5 + ["n - 1 - i", "i - 1", "i + k", "i // 2"])
        vector = self.pick([f"a[{row}]", f"c[:, {row}]", f"(a[{row}] + x)", f"(y[i] * b[{row}])"])
        if self.chance(0.3):
            self.work.add(("nn", "m"))
            item = f"out[i, j] += {vector} @ {self.pick(['b[j]', 'c[:, j]', 'a[j]', 'b[n - 1 - j]'])}"
            body = [Statement(f"for j in range({self.pick(['n', 'i', 'i + 1, n', 'k, n'])}):", (Statement(item),))]
        else:
            product = self.pick([f"{vector} @ c[:, {span}]", f"b[{span}] @ {vector}", f"a[{span}] @ {vector}"])
            uses = [f"out[i, {span}] = t", f"out[{span}, i] += t", "out[i, i] = t.sum()", "out[i, 0] = t[k]"]
            body = [Statement(f"t = {product}"), *map(Statement, self.random.sample(uses, self.pick([1, 2])))]
        others = ["a[i] = 1", "c[0, n - 1 - i] = 2", "b[i, 0] = 0", "y[i] = 1", "s += out[i, k]"]
        if self.chance(0.4):
            body.insert(self.pick([0, len(body)]), Statement(self.pick(others)))
        start = self.made("nn", "np.zeros((n, n), a.dtype)"), self.made("", "a.dtype.type(0)")
        loop = Statement(f"for i in range({self.pick(['n', 'n', 'n - 1', '1, n', 'k, n', 'n + 1'])}):", tuple(body))
        return [*start, Statement("out, s = v0, v1"), loop, Statement("v1 = s")]

    def triangle(self):
        """A sum over some of the items that the loop makes, or nearly so."""
        self.work |= {("nn", "n")}
        span, row = (
            self.pick([":i", ":i", "i + 1:", "i + 1:", "i:", ":i + 1", "1:i"]),
            self.pick(["i"] * 6 + ["i - 1", "k"]),
        )
        weights = self.pick([f"w[i, {span}]", f"w[{span}, i]", f"(w[i, {span}] + 1)"])
        small = "np.minimum({}, 2)" if self.dtype[0] != "c" else "np.minimum(({}).real, 2)"
        inner, target, product = self.pick([
            ("", f"{row}, 0", f"{weights} @ u[{span}, 0]"),
            ("", f"0, {row}", f"u[0, {span}] @ {weights} + u[0, i]"),
            ("", row, f"{weights} @ u[{span}]"),
            ("", f":, {row}", f"u[:, {span}] @ {weights}"),
            (self.pick(["n", "n", "i", "i, n"]), f"{row}, j", f"{weights} @ u[{span}, j]"),
            ("i", "i, j", f"u[i, :j] @ {self.pick(['u[j, :j]', 'u[:j, j]'])} + 1"),
        ])  # fmt: skip
        body = Statement(f"u[{target}] = {small.format(product)}")
        body = Statement(f"for j in range({inner}):", (body,)) if inner else body
        start = (
            self.made("nn", "(y[:, None] * (y[::-1] - 1) == 2).astype(a.dtype)"),
            Statement("u, w = v0, v0.T[::-1].copy()"),
        )
        return [
            *start,
            Statement(f"for i in range({self.pick(['n', 'n', '1, n', 'n - 1, -1, -1', 'n - 1'])}):", (body,)),
        ]

    def pairs(self):
        self.work.add(("", "nnm"))
        left, right = self.array("nm"), self.array("nm")
        terms = self.pick(
            [
                f"({left}[:, None] - {right}) * x",
                f"{left}[:, None, :3] * {right}[k:, :3]",
                f"{left}[:, None] + {right}[None] * b",
            ]
        )
        ways = "sum(2)", "real.max(-1, initial=0)", "sum(2, keepdims=True)"
        return [self.made("", f"({terms}).{self.pick(ways)}.copy()")]

    def sweep(self):
        return [self.sweeping() for _ in range(self.random.randint(2, 4))]

    def sweeping(self):
        matrix, across, down, roll = self.array("nm"), self.array("m"), self.array("n"), self.random.random()
        if roll < 0.4:
            return self.made(
                "m",
                self.pick([f"{down} % 3 @ {matrix}" if self.dtype[0] != "c" else f"y @ {matrix}", f"{matrix}.sum(0)"]),
            )
        if roll < 0.7:
            return self.made("n", self.pick([f"{matrix} @ x", f"{matrix}.sum(1)", f"{down} - y", "y[::-1].copy()"]))
        if roll < 0.8:
            return self.made("nm", f"{matrix} - {self.pick(['y[:, None]', 'x', 'b'])}")
        stores = [
            f"a += np.outer(y, {across} > 3)" if self.dtype[0] != "c" else "a += b",
            "a[1:] = b[:-1]",
            "y[:] = b[:, 0] + 0",
            "x[:] = 1",
            "b[:] = a[::-1]",
        ]
        return Statement(self.pick(stores))


def _all(statements):
    return [inner for each in statements for inner in (each, *_all(each.body))]
