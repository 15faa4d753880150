"""Random programs of integer arithmetic, whose comparisons and subscripts are nearly, but not always, provable."""

from fuzz.programs import Parameter, Program, Statement, Writer

PARAMETERS = (Parameter("a", "i8", "n", "C"), Parameter("b", "i8", "p", "C"), Parameter("c", "i8", "nm", "C"))
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def generate(seed):
    puzzle = _Puzzle(seed)
    body = puzzle.block(["n", "m", "k", "len(a)"], 0)
    work = frozenset({("nm3", ""), ("nn3", "")})
    return Program(seed, PARAMETERS, (Statement("seen = 0"), *body), ("seen",), work)


class _Puzzle(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.count = 0
        self.earlier = []  # Expressions come back with small changes, so that what was learned of them is put to use.

    def name(self, names):
        return self.pick(names + names[-2:] * 2)

    def number(self, names, depth=2):
        known = [text for text, scope in self.earlier if scope <= set(names)]
        if known and self.chance(0.3):
            return self.pick(["{}", "{}", "({} + 1)", "({} - 1)"]).format(self.pick(known))
        if depth == 0:
            return self.name(names) if self.chance(0.8) else self.pick(["0", "1", "2", "-1", "5"])
        x, y = self.number(names, depth - 1), self.number(names, self.random.randrange(depth))
        small, size = self.pick([1, 2, 3, 4, 8, -2]), self.pick(["n", "m", "len(a)"])
        forms = [x, x, f"({x} + {y})", f"({x} - {y})", f"({x} + {small})", f"({x} - {small})", f"({x} * {small})"]
        forms += [f"({x} * {size} + {y})", f"({x} // {small})", f"({x} % {small})", f"({x} % {size})", f"(-{x})"]
        forms += [f"min({x}, {y})", f"max({x}, {y})", f"abs({x})", f"({x} >> 1)", f"({x} & {self.pick([y, 3, -4])})"]
        forms += [f"({x} // {size})", f"({x} if {x} < {y} else {small})", f"len(a[{x}:{y}:{self.pick([1, 1, small])}])"]
        self.earlier.append((text := self.pick(forms), set(names)))
        return text

    def condition(self, names):
        tests = [f"{self.number(names, 1)} {self.pick(COMPARISONS)} {self.number(names, 1)}" for _ in range(2)]
        return self.pick([tests[0]] * 4 + [" and ".join(tests), " or ".join(tests), f"not {tests[0]}"])

    def block(self, names, loops, depth=0):
        names, statements = names[:], []
        for _ in range(self.random.randint(1, 3) + (not depth)):
            statements.append(self.statement(names, loops, depth))
        return tuple(statements)

    def statement(self, names, loops, depth):
        self.count += 1
        roll, fresh = self.random.random(), f"v{self.count}"
        if roll < (0.7, 0.3, 0)[loops] and depth < 4:
            size, other = self.pick(["n", "m", "len(a)"]), self.name(names[:4] if not loops else [*names[:4], "i0"])
            bounds = self.pick([size, size, f"-2, {size} + 2", f"{other}, {size}", f"1, {other}", f"{size}, -2, -1"])
            step = self.pick(["", "", ", 2", ", 3"]) * (bounds.count(",") == 1)
            body = self.block([*names, f"i{loops}"], loops + 1, depth + 1)
            return Statement(f"for i{loops} in range({bounds}{step}):", body)
        roll = self.random.random()
        if roll < 0.25 and depth < 4:
            condition = self.condition(names)
            arms = [self.block(names, loops, depth + 2) for _ in range(self.pick([1, 1, 2]))]
            return Statement(f"if {condition}:", *arms)
        if roll < 0.4:
            statement = Statement(f"{fresh} = {self.number(names)}")
            names.append(fresh)
            return statement
        if roll < 0.6:
            return Statement(f"seen += {self.count * 7919} * ({self.condition(names)})")
        if roll < 0.68:
            return Statement(f"seen ^= {self.number(names)}")
        if roll < 0.72 and loops:
            return Statement(f"if {self.condition(names)}:", (Statement(self.pick(["break", "continue"])),))
        array, index = self.pick("aab"), self.number(names)
        item = self.pick([f"{array}[{index}]"] * 3 + [f"c[{self.name(names)} % n, {index} % m]"])
        use = Statement(self.pick([f"{item} += {self.name(names)}", f"seen += int({item})", f"a[{index}:] += 1"]))
        guards = [f"0 <= {index} < len({array})", f"-len({array}) <= {index} < len({array})"] * 3
        return Statement(f"if {self.pick([*guards, f'0 <= {index} <= len({array})', 'k < 4'])}:", (use,))
