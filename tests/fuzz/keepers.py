"""Random programs that put arrays into the caller's list and dict, and go on changing those arrays.

An array that is kept must outlive its slot, stay the same object as its other names, and be there after an error.
"""

from fuzz.programs import Parameter, Program, Statement, Writer


def generate(seed):
    return _Keeper(seed).program()


class _Keeper(Writer):
    def program(self):
        dtype, self.dims = self.pick(["f8", "f8", "i8", "f4"]), self.pick(["n", "n", "nm"])
        arrays = [Parameter(name, dtype, self.dims, self.pick("CCCS")) for name in "ab"]
        holders = [Parameter(name, dtype, self.dims, "C", holder=name) for name in ("items", "table")]
        statements = (Statement("t, v = a + 1, b"), *self.block(["0", "k"], 0))
        results = tuple(self.random.sample(["t", "v", "items", "list(table.values())"], self.pick([0, 1, 2, 3])))
        return Program(self.seed, (*arrays, *holders), statements, results, frozenset({("333", self.dims)}))

    def block(self, counters, depth):
        statements = []
        for _ in range(self.random.randint(2, 5 - depth)):
            if depth < 2 and self.chance(0.25):
                counter = "ij"[depth]
                head = f"for {counter} in range({self.pick(['3', 'k % 4', 'min(m, 4)'])}):"
                statements.append(Statement(head, self.block([*counters, counter], depth + 1)))
            elif depth < 2 and self.chance(0.15):
                test = self.pick(["t.flat[0] > 2", f"{counters[-1]} % 2", "len(items) > 2"])
                statements.append(Statement(f"if {test}:", self.block(counters, depth + 1)))
            else:
                statements.append(Statement(self.pick([self.keep, self.change])(self.pick(counters))))
        return tuple(statements)

    def array(self, key):
        held = ["items[-1]", "items[0]", f"table.get({key}, t)"]
        return self.pick(["t", "t", "t", "v", "v", "a", "b", "t[::-1]", "t[:]", *held])

    def value(self, key):
        x, y = self.array(key), self.array(key)
        return self.pick(
            [x, x, x, f"{x} + {y}", f"{x} - 1", f"{x}.copy()", f"np.zeros_like({x})", f"np.roll({x}, 1, 0)"]
        )

    def keep(self, key):
        value = self.value(key)
        ways = [f"items.append({value})"] * 3 + [f"table[{key}] = {value}"] * 2 + [f"items[0] = {value}"]
        ways += [f"items.insert({key}, {value})", f"t = table.setdefault({key}, {value})", f"items += [t, {value}]"]
        return self.pick([*ways, f"items[{key}] = {value}"])  # The last may raise.

    def change(self, key):
        name, value = self.pick("ttv"), self.value(key)
        ways = [f"{name} = {value}", f"{name} = {name} + 1", f"{name} += {value}", f"{self.array(key)}[1:] -= 1"] * 2
        ways += ["t, v = v, t", f"{name}[...] = {value}", f"items[-1] += {value}", f"v = table.pop({key}, v)"]
        return self.pick([*ways, "v = items.pop() if len(items) > 1 else v"])
