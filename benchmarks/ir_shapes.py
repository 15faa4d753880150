"""Text of large functions, in the shapes that tempt a pass to recurse or to take quadratic time."""

BUFFER = 'buffer<i64, 1, (0,), "dense">'
ACCESS = "part=0, along=0, step=1"


def _function(lines, result):
    head = f"func @f(%x0: i64, %c: i1, %a: {BUFFER}) -> i64 {{\nalloc %v: ref<i64>\n%one = const 1 : i64"
    return "\n".join([head, *lines, f"return {result}", "}"])


def _allocating(text, names):
    return text.replace("alloc %v: ref<i64>", "\n".join(f"alloc %v{i}: ref<i64>" for i in names))


def arithmetic(count):
    lines = [f"%x{i + 1} = {('int.add', 'int.xor', 'check.add')[i % 3]} %x{i}, %x{i // 2}" for i in range(count)]
    return _function(lines, f"%x{count}")


def constants(count):
    lines = ["%k0 = const 0 : i64", *(f"%k{i + 1} = int.add %k{i}, %one" for i in range(count))]
    return _function(lines, f"%k{count}")


def many_buffers(count):
    lines = [
        f"%b{i} = buf.alloc %one, True : {BUFFER}\nbuf.store %b{i}, %x{i}, %one, {ACCESS}\n"
        f"%x{i + 1} = buf.load %b{i}, %one, {ACCESS} : i64"
        for i in range(count // 3)
    ]
    return _function(lines, f"%x{count // 3}")


def views(count):
    lines = [f"%b0 = buf.alloc %one, True : {BUFFER}"]
    lines += [
        f"%b{i + 1} = buf.view %b{i}, %one, %one, %one : {BUFFER}\nbuf.store %b{i + 1}, %x0, %one, {ACCESS}"
        for i in range(count // 2)
    ]
    return _function(lines, "%x0")


def counted_loops(count):
    lines = ["%yes = const 1 : i1"]
    lines += [
        f"%x{i + 1} = flow.for %one, %x0, %x{i}, step=1, independent=False : i64 {{\n^(%i{i}: i64, %s{i}: i64):\n"
        f"%m{i} = int.mul %x{i}, %x0\n%t{i} = int.add %s{i}, %m{i}\nflow.continue %yes, %t{i}\n}}"
        for i in range(count // 4)
    ]
    return _function(lines, f"%x{count // 4}")


def jumps(count):
    return _function([f"cf.br ^b{i}(%x{i})\n^b{i}(%x{i + 1}: i64):" for i in range(count)], f"%x{count}")


def diamonds(count):
    lines = [
        f"cf.cond_br %c, ^a{i}, ^b{i}\n^a{i}:\n%l{i} = local.load %v\n%m{i} = int.add %l{i}, %one\n"
        f"local.store %v, %m{i}\ncf.br ^b{i}\n^b{i}:"
        for i in range(count // 2)
    ]
    return _function(["local.store %v, %x0", *lines, "%r = local.load %v"], "%r")


def natural_loops(count):
    lines = [
        f"cf.cond_br %c, ^h{i}(%x{i}), ^e{i}(%x{i})\n^h{i}(%s{i}: i64):\n%m{i} = int.mul %x{i}, %x0\n"
        f"%t{i} = int.add %s{i}, %m{i}\ncf.cond_br %c, ^h{i}(%t{i}), ^e{i}(%t{i})\n^e{i}(%x{i + 1}: i64):"
        for i in range(count // 2)
    ]
    return _function(lines, f"%x{count // 2}")


def early_exits(count):
    """Each branch is settled only once the one before it is."""
    lines = [f"cf.cond_br %k{i}, ^b{i}(%k{i}), ^out(%x0)\n^b{i}(%k{i + 1}: i1):" for i in range(count)]
    return _function(["%k0 = const 1 : i1", *lines, "cf.br ^out(%one)\n^out(%r: i64):"], "%r")


def switch(count):
    cases = ", ".join(map(str, range(count)))
    lines = [f"cf.switch %x0, ({cases}), ^out, {', '.join(f'^b{i}' for i in range(count))}"]
    lines += [f"^b{i}:\n{'local.store %v, %one' * (i % 2)}\ncf.br ^out" for i in range(count)]
    return _function(["local.store %v, %x0", *lines, "^out:\n%r = local.load %v"], "%r")


def calls(count):
    lines = [f'%x{i + 1} = call "g", %x{i}, %c : i64' for i in range(count // 4)]
    callee = "func @g(%x: i64, %c: i1) -> i64 {\ncf.cond_br %c, ^a, ^b\n^a:\nreturn %x\n^b:\nreturn %x\n}"
    return _function(lines, f"%x{count // 4}") + "\n" + callee


def _nest(name, depth, start):
    """Loops of blocks, each inside the one before. Each counts in `%v`, and holds an op that no loop changes."""
    lines = []
    for level in range(depth):
        here = f"{name}_{level}"
        lines.append(
            f"cf.br ^h{here}\n^h{here}:\n%m{here} = int.mul {start}, %x0\n%l{here} = local.load %v\n"
            f"%t{here} = int.add %l{here}, %m{here}\nlocal.store %v, %t{here}"
        )
    lines += [f"cf.cond_br %c, ^h{name}_{level}, ^e{name}_{level}\n^e{name}_{level}:" for level in range(depth)[::-1]]
    return [*lines, f"{name.replace('n', '%r')} = local.load %v"]


def nested_loops(count):
    lines = [line for i in range(count // 16) for line in _nest(f"n{i + 1}", 8, f"%r{i}" if i else "%x0")]
    return _function(["local.store %v, %x0", *lines], f"%r{count // 16}")


def one_deep_nest(count):
    return _function(["local.store %v, %x0", *_nest("n1", count // 2, "%x0")], "%r1")


def nested_regions(count):
    lines = ["%yes = const 1 : i1"]
    for i in range(count // 32):
        for level in range(8):
            here, start = f"{i}_{level}", f"%t{i}_{level - 1}" if level else f"%x{i}"
            lines.append(
                f"%r{here} = flow.for %one, %x0, {start}, step=1, independent=False : i64 {{\n"
                f"^(%i{here}: i64, %s{here}: i64):\n%m{here} = int.mul %x{i}, %x0\n"
                f"%t{here} = int.add %s{here}, %m{here}"
            )
        lines += [
            f"flow.continue %yes, {f'%r{i}_{level}' if level < 8 else f'%t{i}_7'}\n}}" for level in range(8, 0, -1)
        ]
        lines.append(f"%x{i + 1} = int.xor %r{i}_0, %one")
    return _function(lines, f"%x{count // 32}")


def many_allocations(count):
    """Each diamond sets a variable of its own, inside one loop."""
    names = range(count // 2)
    lines = [
        f"local.store %v{i}, %x{i}\ncf.cond_br %c, ^a{i}, ^b{i}\n^a{i}:\nlocal.store %v{i}, %one\ncf.br ^b{i}\n"
        f"^b{i}:\n%x{i + 1} = local.load %v{i}"
        for i in names
    ]
    text = _function(["cf.br ^head\n^head:", *lines, "cf.cond_br %c, ^head, ^out\n^out:"], f"%x{count // 2}")
    return _allocating(text, names)


def _one_wide_loop(count, before, after, final):
    """It updates many values. A third start at zero and stay so, and a third are never read afterwards."""
    body = [f"%m{i} = int.mul %l{i}, %x0" for i in range(count)]
    total = [f"%x{i + 1} = int.add %x{i}, {'%one' if i % 3 == 1 else f'%{final}{i}'}" for i in range(count)]
    return _function(["%zero = const 0 : i64", *before, *body, *after, *total], f"%x{count}")


def _listed(form, count):
    return ", ".join(form.format(i=i, start="%x0" if i % 3 else "%zero") for i in range(count))


def many_variables(count):
    names = range(count // 5)
    before = [f"local.store %v{i}, {'%x0' if i % 3 else '%zero'}" for i in names]
    before += ["cf.br ^head\n^head:", *(f"%l{i} = local.load %v{i}" for i in names)]
    after = [*(f"local.store %v{i}, %m{i}" for i in names), "cf.cond_br %c, ^head, ^out\n^out:"]
    return _allocating(_one_wide_loop(len(names), before, after, "m"), names)


def many_arguments(count):
    starts, arguments, ends = (_listed(form, count // 2) for form in ("{start}", "%l{i}: i64", "%m{i}"))
    before, after = f"cf.br ^head({starts})\n^head({arguments}):", f"cf.cond_br %c, ^head({ends}), ^out\n^out:"
    return _one_wide_loop(count // 2, [before], [after], "m")


def many_channels(count):
    forms = "%r{i}", "{start}", "i64", "%l{i}: i64", "%m{i}"
    results, starts, types, arguments, ends = (_listed(form, count // 2) for form in forms)
    before = f"{results} = flow.while {starts} : {types} {{\n^({arguments}):"
    return _one_wide_loop(count // 2, [before], [f"flow.continue %c, {ends}\n}}"], "r")


# The count is roughly that of the ops for these, and that of the blocks for the others.
STRAIGHT = [arithmetic, constants, many_buffers, views, counted_loops, nested_regions]
STRAIGHT += [many_variables, many_arguments, many_channels]
BRANCHING = [jumps, diamonds, natural_loops, nested_loops, one_deep_nest, many_allocations, early_exits, switch, calls]
SHAPES = STRAIGHT + BRANCHING
