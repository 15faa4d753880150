"""A small interpreter for integer programs, against which the passes are judged."""

from collections import defaultdict

from burnish.dialects import buffers, cf, checks, core, flow
from burnish.ir import Op, operands
from burnish.ir.interfaces import MAY_RAISE, Branches, HasEffects


class Observe(HasEffects, Op, name="test.observe"):
    """Makes its operands part of the program's behaviour, and touches no memory."""

    values = operands()
    result_count = 0

    def effects(self):
        return (MAY_RAISE,)


class Raised(Exception):
    pass


def run(module, arguments, watch=None):
    """The main function's results, or the kind of error it raises. A buffer is a mapping from subscripts to items."""
    try:
        return _Frame(module, module.main, watch).call(arguments)
    except Raised as error:
        return str(error)


def new_buffer():
    return defaultdict(int)


class _Frame:
    def __init__(self, module, function, watch):
        self.module, self.function, self.watch = module, function, watch
        self.values = {allocation: new_buffer() for allocation in function.allocations}

    def call(self, arguments):
        return self.region(self.function.entry, arguments)

    def region(self, block, arguments):
        while True:
            self.values.update(zip(block.arguments, arguments, strict=True))
            *ops, last = block
            for op in ops:
                self.values.update(zip(op.results, self.op(op, self.inputs(op.operands)), strict=True))
            inputs = self.inputs(last.operands)
            if not isinstance(last, Branches):
                return inputs
            assert isinstance(last, cf.FoldsBranch)
            (way,) = last.possible_successors(inputs)
            block, arguments = last.successors[way], self.inputs(last.successor_operands(way))

    def inputs(self, values):
        return [self.values[value] for value in values]

    def op(self, op, inputs):
        if self.watch:
            self.watch(op, inputs)
        match op:
            case Observe():
                return []
            case core.Const():
                return [op.value]
            case core.Undefined():
                return [0]
            case core.Select():
                return [inputs[1] if inputs[0] else inputs[2]]
            case core.Call():
                return _Frame(self.module, self.module.functions[op.callee], self.watch).call(inputs)
            case buffers.Alloc():
                return [new_buffer()]
            case buffers.View():
                return inputs[:1]
            case buffers.Load() | core.LocalLoad():
                return [inputs[0][tuple(inputs[1:])]]
            case buffers.Store() | core.LocalStore():
                inputs[0][tuple(inputs[2:])] = inputs[1]
                return []
            case checks.Check():
                if not inputs[0]:
                    raise Raised(op.message)
                return []
            case flow.If():
                return self.region(op.if_true if inputs[0] else op.if_false, [])
            case flow.Loop():
                return self.loop(op, inputs)
        result = op.fold(inputs)
        if result is None:
            raise Raised(op.name)
        return [result]

    def loop(self, op, inputs):
        go_on, carried = True, inputs[len(inputs) - len(op.results) :]
        if isinstance(op, flow.While):
            while go_on:
                go_on, *carried = self.region(op.body, carried)
            return carried
        for index in range(inputs[0], inputs[1], op.step):
            go_on, *carried = self.region(op.body, [index, *carried])
            if not go_on:
                break
        return carried
