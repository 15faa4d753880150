"""The source of long functions, in the shapes that tempt a compiler to take quadratic time.

Each takes a number of lines, and gives a module with a function `f(a, b, x, n)` of about that length: two arrays of
floats, a float and an int.
"""


def _module(body, result="x", helpers=()):
    lines = ["import math", "import numpy as np", *helpers, "def f(a, b, x, n):"]
    return "\n".join([*lines, *(f"    {line}" for line in "\n".join(body).splitlines()), f"    return {result}\n"])


def scalars(lines):
    return _module([f"x = x * {1 + i / 1e4} + a[{i % 8}] - b[0]" for i in range(lines)])


def integers(lines):
    return _module([f"n = (n * {i + 3} + {i}) % 1009" if i % 2 else f"n += n // {i + 2}" for i in range(lines)], "n")


def elements(lines):
    return _module([f"a[{i}] = a[{i + 1}] * x + b[{i}]" for i in range(lines)])


def one_expression(lines):
    """The lines fuse into one loop."""
    return _module([f"a = a * {1 + i / 1e4} + b" for i in range(lines)], "a")


def array_statements(lines):
    forms = "a[1:] += b[:-1] * {}", "b[:] = np.minimum(a, b + {})", "t = a * b - {}", "x += t.sum() / {}"
    return _module([forms[i % 4].format(i + 1) for i in range(lines)])


def branches(lines):
    return _module([f"if x > {i}:\n    x -= a[{i % 8}]\nelse:\n    b[{i % 8}] += x" for i in range(lines // 4)])


def early_returns(lines):
    return _module([f"x += a[{i % 8}]\nif x < -{i}:\n    return x * {i}" for i in range(lines // 3)])


def elif_chain(lines):
    return _module([f"{'elif' if i else 'if'} n == {i}:\n    x += a[{i % 8}] * {i}" for i in range(lines // 2)])


def loops(lines):
    return _module([f"for i in range(n):\n    x += a[i] * {i}\n    b[i] = x" for i in range(lines // 3)])


def loop_body(lines):
    body = [f"    t = t * {1 + i / 1e4} + a[i + {i % 8}]" for i in range(lines)]
    return _module(["for i in range(n):", "    t = x", *body, "    b[i] = t"])


def loop_exits(lines):
    body = [f"    t += a[i + {i % 8}]\n    if t < -{i}:\n        x = t * {i}\n        break" for i in range(lines // 4)]
    return _module(["for i in range(n):", "    t = b[i]", *body])


def loop_stores(lines):
    return _module(["for i in range(n):", *(f"    a[i + {i}] += b[i + {i // 2}] * x" for i in range(lines))])


def inner_loops(lines):
    body = [f"    for i in range(n):\n        b[i] += a[i + t] * {i}\n        x += b[i]" for i in range(lines // 3)]
    return _module(["for t in range(n):", *body])


def columns(lines):
    """No iteration touches the row of another."""
    body = [f"    u[i, {i}] = u[i, {i + 1}] * a[i] + x" for i in range(lines)]
    return _module(["u = np.outer(a[:n], b)", "for i in range(n):", *body], "u")


def calls(lines):
    helpers = [f"def g{i}(a, x):\n    return x * {i} if x < a[0] else x - a[1]" for i in range(lines // 4)]
    return _module([f"x = g{i // 2}(a, x)" for i in range(2 * len(helpers))], helpers=helpers)


def variables(lines):
    """One loop carries them all, and each starts as an int."""
    names = [f"v{i}" for i in range(lines // 4)]
    body = [f"    if a[i] > {i}:\n        {name} += b[i]" for i, name in enumerate(names)]
    return _module([*(f"{name} = 0" for name in names), "for i in range(n):", *body, *(f"x += {v}" for v in names)])


def lists(lines):
    body = [f"items.append(x * {i})\nx += items[n % len(items)]" for i in range(lines // 2)]
    return _module(["items = [a[i] for i in range(n)]", *body])


def many_lists(lines):
    form = "items{0} = []\nfor i in range(n):\n    items{0}.append(a[i] * {0})\nx += items{0}[-1]"
    return _module([form.format(i) for i in range(lines // 4)])


def temporaries(lines):
    """Every array is alive until the end."""
    names = [f"t{i}" for i in range(lines // 2)]
    return _module([*(f"{t} = np.zeros(n + {i})" for i, t in enumerate(names)), *(f"x += {t}[n - 1]" for t in names)])


def attempts(lines):
    form = "try:\n    x += math.sqrt(x - {0}) + a[n + {0}]\nexcept ValueError:\n    x = 1.0"
    return _module([form.format(i) for i in range(lines // 4)])


SHAPES = [scalars, integers, elements, one_expression, array_statements, branches, early_returns, elif_chain]
SHAPES += [loops, loop_body, loop_stores, inner_loops, columns, calls, variables, lists, many_lists, temporaries]
SHAPES += [attempts, loop_exits]
