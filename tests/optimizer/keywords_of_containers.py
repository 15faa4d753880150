"""Examples for the optimizations on containers."""

from optimizer.evidence import Example, ops

from burnish.dialects import heap

TABLE = [at / 2 for at in range(100)]


def looks_up(items, at):
    return items[at]


def adds_up(items):
    return sum(items)


EXAMPLES = {
    "borrow": Example((looks_up, TABLE, 7), (adds_up, TABLE), lambda report: -len(ops(report, "lowered", heap.Load)))
}
