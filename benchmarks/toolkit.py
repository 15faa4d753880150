"""The speed of the IR toolkit: beside xDSL on one function, and as functions grow.

    python -m benchmarks.toolkit [--only xdsl|scaling] [--shape NAME ...]

A figure is CPU time, the least of up to three runs taken in turn with those that it is compared with. The garbage
collector is on, but does not see what existed before a run. It exits with 1 if a target is missed.
"""

import argparse
import gc
import io
import sys
from time import process_time

from benchmarks import ir_shapes
from burnish import ir, passes
from burnish.dialects import core, ints

OPS, LEAD = 5_000, 5.0
GROWTH = 2.0
SIZES = [(ir_shapes.STRAIGHT, 5_000, 50_000, "ops"), (ir_shapes.BRANCHING, 500, 5_000, "blocks")]
PASSES = ["inline", "mem2reg", "sccp", "cse", "gvn", "dce", "simplify-cfg", "licm", "ranges", "simplify"]


def timed(action, *subjects):
    """The seconds that it takes to act on each subject, and the last result. The collector runs only on the clock."""
    gc.freeze()
    gc.enable()
    start = process_time()
    results = [action(subject) for subject in subjects]
    seconds = process_time() - start
    gc.disable()
    return seconds, results[-1]


def free_garbage():
    gc.unfreeze()
    gc.collect()


def recipe():
    """Ops as a name and two earlier values, or a constant. A fifth of them repeat another, and a fifth fold."""
    steps, total, known = [("const", 1, None)], 0, 2  # Values 0 and 1 are the parameters.
    while len(steps) < OPS - 5:
        new = len(steps) + 2
        steps += [("const", new, None), ("add", known, new), ("mul", total, new + 1), ("mul", total, new + 1)]
        steps.append(("add", new + 2, new + 3))
        total, known = new + 4, new + 1
    while len(steps) < OPS - 1:
        steps.append(("mul", len(steps) + 1, 1))
    return steps


class Burnish:
    def __init__(self):
        self.print, self.parse = ir.print_module, lambda text: ir.parse_module(text, verified=False)
        self.verify = ir.verify
        self.cse = [passes.PassManager("cse").run]
        self.fold = [passes.PassManager("sccp,dce").run, passes.PassManager("simplify,dce").run]

    def build(self, steps):
        function = ir.FunctionDefinition("f", [ir.i64, ir.i64], [ir.i64])
        build, values, kinds = ir.Builder(function.entry), list(function.parameters), {"add": ints.Add, "mul": ints.Mul}
        for name, a, b in steps:
            op = core.Const(a, type=ir.i64) if name == "const" else kinds[name](values[a], values[b])
            values.append(build.insert(op).result)
        build.insert(core.Return(values[-1:]))
        return ir.Module([function])

    def names(self, module):
        return [op.name for op in module.main.walk()]


class Xdsl:
    """Where it has two ways to do a job, the faster counts."""

    def __init__(self):
        from xdsl.context import Context
        from xdsl.dialects import arith, builtin, func
        from xdsl.parser import Parser
        from xdsl.transforms.canonicalize import CanonicalizePass
        from xdsl.transforms.common_subexpression_elimination import cse
        from xdsl.transforms.constant_fold_interp import ConstantFoldInterpPass
        from xdsl.transforms.dead_code_elimination import dce

        context = Context()
        for dialect in (builtin.Builtin, arith.Arith, func.Func):
            context.load_dialect(dialect)
        self.parse = lambda text: Parser(context, text).parse_module()
        self.verify = lambda module: module.verify()
        self.cse = [cse]
        self.fold = [
            lambda module: CanonicalizePass().apply(context, module),
            lambda module: (ConstantFoldInterpPass().apply(context, module), dce(module)),
        ]

    def build(self, steps):
        from xdsl.dialects import arith, builtin, func
        from xdsl.ir import Block, Region

        i64 = builtin.i64
        block = Block(arg_types=[i64, i64])
        values, kinds = list(block.args), {"add": arith.AddiOp, "mul": arith.MuliOp}
        for name, a, b in steps:
            op = arith.ConstantOp(builtin.IntegerAttr(a, i64)) if name == "const" else kinds[name](values[a], values[b])
            block.add_op(op)
            values.append(op.result)
        block.add_op(func.ReturnOp(values[-1]))
        return builtin.ModuleOp([func.FuncOp("f", ([i64, i64], [i64]), Region(block))])

    def print(self, module):
        from xdsl.printer import Printer

        stream = io.StringIO()
        Printer(stream).print_op(module)
        return stream.getvalue()

    def names(self, module):
        return [op.name for op in module.walk()][2:]


def one_round(tool, steps):
    """Seconds by job. It also checks that each job was done."""

    def count(module, word):
        return sum(word in name for name in tool.names(module))

    free_garbage()
    seconds = {}
    seconds["build"], module = timed(tool.build, steps)
    seconds["print"], text = timed(tool.print, module)
    seconds["parse"], parsed = timed(tool.parse, text)
    seconds["verify"], _ = timed(tool.verify, module)
    assert len(tool.names(parsed)) == OPS
    for job, ways, word in (("cse", tool.cse, "mul"), ("fold", tool.fold, "add")):
        for way in ways:
            subject = tool.build(steps)
            seconds[job] = min(timed(way, subject)[0], seconds.get(job, float("inf")))
            assert count(subject, word) == count(module, word) - (OPS // 5 - 1), job
    return seconds


def beside_xdsl(rounds=3):
    tools, steps = [Burnish(), Xdsl()], recipe()
    ours, theirs = zip(*[[one_round(tool, steps) for tool in tools] for _ in range(rounds)])
    print(f"Microseconds per op on one function of {OPS} ops\n\n{'':8}{'burnish':>9}{'xDSL':>9}{'ratio':>9}")
    ratios = []
    for job in ours[0]:
        mine, other = (min(each[job] for each in runs) / OPS * 1e6 for runs in (ours, theirs))
        ratios.append(other / mine)
        print(f"{job:8}{mine:9.2f}{other:9.2f}{ratios[-1]:9.1f}")
    print(f"\nThe least ratio is {min(ratios):.1f}; the target is at least {LEAD:g}.\n")
    return min(ratios) >= LEAD


class Subject:
    """Copies of one function. They are made again only after a pass has changed them."""

    def __init__(self, text, copies):
        self.text, self.module = text, ir.parse_module(text, verified=False)
        self.ops = len(self.module.main.walk()) * copies
        self.count, self.copies = copies, []

    def seconds_per_op(self, job):
        if job in ("print", "parse", "verify"):
            return (
                timed(getattr(Burnish(), job), *[self.text if job == "parse" else self.module] * self.count)[0]
                / self.ops
            )
        self.copies = self.copies or [self.module.clone() for _ in range(self.count)]
        seconds, changed = timed(passes.PassManager(job).run, *self.copies)
        if changed:
            self.copies = []
        return seconds / self.ops


def growth(job, small, large):
    """The cost per op on the large function over that on the small one. Only a close call is measured again."""
    less, more = [], []
    while len(more) < 3 and (not more or min(more) > 0.85 * GROWTH * min(less)):
        less.append(small.seconds_per_op(job))
        more.append(large.seconds_per_op(job))
    return min(more) / min(less)


def scaling(chosen):
    jobs, worst = ["print", "parse", "verify", *PASSES], 0.0
    for shapes, few, many, unit in SIZES:
        print(f"Cost per op at {many} {unit}, over that at {few}\n\n{'':17}", *(f"{job:>6}" for job in jobs))
        for shape in shapes:
            if not chosen or shape.__name__ in chosen:
                small, large = Subject(shape(few), 2), Subject(shape(many), 1)
                ratios = [growth(job, small, large) for job in jobs]
                worst = max(worst, *ratios)
                cells = (f"{ratio:{max(len(job), 6)}.2f}" for job, ratio in zip(jobs, ratios))
                print(f"{shape.__name__:17}", *cells, flush=True)
                free_garbage()
        print()
    print(f"The greatest ratio is {worst:.2f}; the target is at most {GROWTH:g}.")
    return worst <= GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=["xdsl", "scaling"])
    parser.add_argument("--shape", nargs="+", choices=[shape.__name__ for shape in ir_shapes.SHAPES])
    options = parser.parse_args()
    gc.disable()
    met = options.only == "scaling" or beside_xdsl()
    met &= options.only == "xdsl" or scaling(options.shape)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
