"""Random programs whose Python ints outgrow 64 bits, before and after stores, and then reach all kinds of op."""

from fuzz.programs import Parameter, Program, Statement, Writer

PARAMETERS = (Parameter("a", "i8", "n", "C"), Parameter("b", "f8", "m", "S"), Parameter("c", "i8", "nm", "C"))
HELPER = Statement(
    "def step(row, value, by=3):",
    (Statement("row[:1] += 1"), Statement("return value * by + len(row)")),
)


def generate(seed):
    writer = _Overflows(seed)
    start = [f"x = {writer.large()} + k", f"y = {writer.large()} - n", "f = 0.5", "t = np.zeros(4)", "v = a[::2]"]
    start += [f"{name} = {text}" for name, text in writer.extras.items()]
    statements = (*map(Statement, start), *[HELPER] * writer.has_helper, *writer.block(["k", "n"], 0))
    results = ("x", "y", "f", *writer.random.sample(["t", "v"], writer.pick([0, 1, 2])), *writer.extras)
    return Program(seed, PARAMETERS, statements, results, frozenset({("n3", "3"), ("m3", "")}))


class _Overflows(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.has_helper = self.chance(0.3)
        self.extras = self.pick([{}, {}, {}, {"items": "[1]"}, {"seen": "{}"}, {"pair": "(n, a)"}])

    def large(self):
        return self.pick([1, 3, 2**31, 2**50, 2**58, 2**61, 2**62 + 5, -(2**61)])

    def small(self, names):
        return self.pick([*names, "1", "2", "int(a[0])", "(x & 7)", "(y % 5)"])

    def growth(self, names):
        own, other = self.random.sample("xy", 2)
        forms = [f"{own} * {self.pick([2, 3, 7, -5, 1000])} + {self.small(names)}"] * 4
        forms += [f"{own} + {other}", f"{other} - {own} * 3", f"{own} << {self.pick([1, 3, 9])}", f"-{own} * 2"]
        forms += [f"{own} * ({other} % 1000)", f"{own} // 3 + abs({other})", f"({own} * 33 + {other}) % {2**61 - 1}"]
        forms += [f"sum({own} * w for w in range(3))", f"max({own} * 5, {other})", f"({own} ^ {other}) * 4"]
        forms += [f"step({self.pick('atv')}, {own})", f"{other} + step(v, {own}, by=2) * 2"] * 4 * self.has_helper
        return f"{own} = {self.pick(forms)}"

    def effect(self, names):
        at, wide = self.pick(names), self.pick("xy")
        forms = [f"a[{at} % n] += {wide} % 7", f"b[{at} % m] = {wide} / 3", f"t[{at} % 4] += {wide} & 3", "v += 1"] * 2
        forms += [f"c[{at} % n, :2] = {wide} > 2**62", "t = t + 1", "t[1:] *= 2", "v = v[::-1]", f"f += {wide} * 1e-9"]
        forms += [f"b[0] += {wide} >> 60", f"f = f / 2 + ({wide} < 1e19)", f"a[{wide} & 0] -= 1"]
        forms += [self.pick([f"a[0] = {wide}", f"a[0] += {wide}", f"f += b[{wide} >> 62]"])]  # These may raise.
        forms += [f"items.append({wide} % 9)", f"items[-1] += {wide}"] * 3 * ("items" in self.extras)
        forms += [f"seen[{at}] = seen.get({at}, 0) + {wide} % 9"] * 5 * ("seen" in self.extras)
        forms += [f"pair = ({wide}, v)", "pair[1][:1] += 2"] * 2 * ("pair" in self.extras)
        return self.pick(forms)

    def loop(self, names, depth):
        i = f"i{depth}"
        heads = [f"for {i} in range({bounds}):" for bounds in ("3", "1, 7, 2", "2, -1, -1")]
        if not depth:
            heads += [f"for {i} in range({bounds}):" for bounds in ("n", "n", "m", "n - 1, 0, -2")]
            heads += [f"for {i}, e in enumerate(a):", f"for {i}, e in zip(range(9), reversed(b)):"]
        head, body = self.pick(heads), self.block([*names, i], depth + 1)
        if self.chance(0.15):
            return [Statement(f"{i} = 0"), Statement(f"while {i} < 4:", (Statement(f"{i} += 1"), *body))]
        if ", e in" in head:
            body += (Statement("f += float(e)"),)
        return [Statement(head, body, (Statement(self.growth(names)),) * (self.chance(0.1)))]

    def block(self, names, depth):
        statements = []
        for _ in range(self.random.randint(2, 4 - min(depth, 2))):
            roll, looping = self.random.random(), len(names) > 2
            if roll < (0.55, 0.15, 0)[min(depth, 2)]:
                statements += self.loop(names, depth)
            elif roll > 0.85 and depth < 3:
                test = self.pick([f"{self.small(names)} > 1", "x > y", "abs(x) > 2**66", f"y % 3 == {self.pick('01')}"])
                leave = self.pick(["break", "continue", "return x, t"] if looping else ["return y, v"])
                body = (Statement(leave),) if self.chance(0.3) else self.block(names, depth + 2)
                statements.append(Statement(f"if {test}:", body))
            else:
                statements.append(Statement(self.pick([self.growth, self.effect])(names)))
        return tuple(statements)
