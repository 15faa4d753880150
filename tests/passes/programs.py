"""Random integer programs that always end, with branches, regions, locals, calls, checks and aliased buffers."""

import random

from burnish.dialects import buffers, casts, cf, checks, core, flow, ints
from burnish.ir import Block, Builder, FunctionDefinition, Module, Op, i1, i64, operands
from burnish.ir.evaluation import Evaluates
from burnish.ir.interfaces import MAY_RAISE, HasEffects

BUFFER = buffers.BufferType(i64, 1, (0,), buffers.DENSE)
EXTENT = 4  # That of every buffer.
PARAMETERS = [i64, i64, BUFFER, BUFFER]
NUMBERS = [0, 0, 1, 1, 2, 3, -1, 7, 255, 300, 2**60, 2**62, 2**63 - 1, -(2**63)]
BINARY = [
    ints.Add, ints.Add, ints.Sub, ints.Mul, ints.And, ints.Or, ints.Xor, ints.Min, ints.Max, ints.Mod, ints.FloorDiv,
    ints.Shr, ints.Shl, ints.UnsignedMod, ints.UnsignedMin, checks.CheckedAdd, checks.CheckedSub,
]  # fmt: skip


class Observe(HasEffects, Evaluates, Op, name="test.observe"):
    """Makes its operands part of the program's behaviour, and touches no memory."""

    values = operands()
    result_count = 0

    def effects(self):
        return (MAY_RAISE,)

    def evaluator(self):
        return lambda *values: None


def random_module(seed):
    rng = random.Random(seed)
    helper = _Writer(rng, "helper", None).function
    return Module([_Writer(rng, "main", helper).function, helper])


class _Writer:
    def __init__(self, rng, name, callee):
        self.rng, self.callee = rng, callee
        self.function = FunctionDefinition(name, PARAMETERS, [i64, i64])
        self.favourites = rng.choice([[self.arithmetic] * 6, [self.memory] * 12, [self.arithmetic, self.memory] * 3])
        self.budget = rng.choice([15, 40, 80] if callee else [8])
        build, scope = Builder(self.function.entry), list(self.function.parameters)
        for index in range(2):
            build.insert(core.LocalStore(self.function.allocate(f"v{index}", i64), self.pick(build, scope)))
        if rng.random() < 0.5:
            build, scope = self.graph(build, scope)
        self.statements(build, scope, 12)
        build.insert(core.Return([self.pick(build, scope), self.pick(build, scope)]))

    def pick(self, build, scope, kind=i64):
        values = [value for value in scope if value.type is kind]
        if kind is i1 and (not values or self.rng.random() < 0.6):
            compare = self.rng.choice([ints.Compare, ints.Compare, ints.UnsignedCompare])
            predicate = self.rng.choice(list(ints.PREDICATES))
            scope.append(build.value(compare(predicate, self.pick(build, scope), self.pick(build, scope))))
            return scope[-1]
        if kind is i64 and self.rng.random() < 0.3:
            return build.constant(self.rng.choice(NUMBERS), i64)
        return self.rng.choice(values[-4:] if self.rng.random() < 0.7 else values)

    def picks(self, build, scope, kinds):
        return [self.pick(build, scope, kind) for kind in kinds]

    def kinds(self):
        return self.rng.choices([i64, i64, i64, BUFFER, BUFFER, i1], k=self.rng.randrange(5))

    def small(self, build, scope):
        if self.rng.random() < 0.7:
            return build.constant(self.rng.choice([0, 1, 1, 1, 2]), i64)
        return build.value(ints.And(self.pick(build, scope), build.constant(3, i64)))

    def graph(self, build, scope):
        """Blocks that branch anywhere, even into the middle of a loop. Going back spends fuel, so that it ends."""
        rng, body = self.rng, self.function.body
        fuel = self.function.allocate("fuel", i64)
        build.insert(core.LocalStore(fuel, build.constant(6, i64)))
        blocks = [body.append(Block(self.kinds())) for _ in range(rng.randrange(2, 9))]
        build.insert(cf.BranchOp(*self.edge(build, scope, blocks[0])))
        scope += blocks[0].arguments
        for index, block in enumerate(blocks[:-1]):
            build, inner = Builder(block), scope + block.arguments if index else scope
            self.statements(build, inner, rng.choice([0, 2, 5]))
            ahead = [self.edge(build, inner, rng.choice(blocks[index + 1 : index + 4])) for _ in range(3)]
            kind = rng.randrange(5)
            if kind == 0:
                build.insert(cf.BranchOp(*ahead[0]))
            elif kind == 1:
                build.insert(cf.SwitchOp(self.small(build, inner), (0, 2), *ahead[0], ahead[1:]))
            elif kind == 2:
                build.insert(cf.CondBranchOp(self.pick(build, inner, i1), *ahead[0], *ahead[1]))
            else:
                left = build.value(ints.Sub(build.value(core.LocalLoad(fuel)), build.constant(1, i64)))
                build.insert(core.LocalStore(fuel, left))
                again = build.value(ints.Compare("gt", left, build.constant(0, i64)))
                back = self.edge(build, inner, rng.choice(blocks[: index + 1]))
                build.insert(cf.CondBranchOp(again, *back, *ahead[0]))
        body.blocks[1:] = rng.sample(blocks, len(blocks))
        return Builder(blocks[-1]), scope + blocks[-1].arguments

    def edge(self, build, scope, block):
        return block, self.picks(build, scope, [argument.type for argument in block.arguments])

    def statements(self, build, scope, count):
        makers = [*self.favourites, self.local, self.check, self.choice, self.loop, self.loop, self.call]
        for _ in range(count):
            self.budget -= 1
            if self.budget > 0:
                scope += build.insert(self.rng.choice(makers)(build, scope)).results
                if self.rng.random() < 0.5:
                    build.insert(Observe([value for value in scope[-3:] if value.type is not BUFFER]))

    def arithmetic(self, build, scope):
        roll = self.rng.random()
        if roll < 0.1:
            kind = self.rng.choice([i64, BUFFER])
            return core.Select(*self.picks(build, scope, [i1, kind, kind]))
        if roll < 0.15:
            return casts.ZeroExtend(self.pick(build, scope, i1), type=i64)
        if roll < 0.25:
            return self.rng.choice([ints.And, ints.Or, ints.Xor])(*self.picks(build, scope, [i1, i1]))
        if roll < 0.45:
            return checks.CheckedAdd(self.pick(build, scope), self.small(build, scope))
        return self.rng.choice(BINARY)(*self.picks(build, scope, [i64, i64]))

    def memory(self, build, scope):
        buffer, index, roll = self.pick(build, scope, BUFFER), self.small(build, scope), self.rng.random()
        if roll < 0.15:
            return buffers.Alloc([build.constant(EXTENT, i64)], True, type=BUFFER)
        if roll < 0.2:
            offset, *layout = (build.constant(number, i64) for number in (0, EXTENT, BUFFER.item_size))
            return buffers.View(buffer, offset, layout, type=BUFFER)
        if roll < 0.6:
            return buffers.Load(buffer, 0, 0, 1, [index], type=i64)
        return buffers.Store(buffer, 0, 0, 1, self.pick(build, scope), [index])

    def local(self, build, scope):
        allocation = self.rng.choice(self.function.allocations[:2])
        if self.rng.random() < 0.5:
            return core.LocalLoad(allocation)
        return core.LocalStore(allocation, self.pick(build, scope))

    def check(self, build, scope):
        if self.rng.random() < 0.6:
            return self.local(build, scope)
        if self.rng.random() < 0.5:
            return checks.WrapIndex(self.small(build, scope), self.pick(build, scope), 0)
        return checks.Check(self.pick(build, scope, i1), [], "ValueError", str(self.budget))

    def call(self, build, scope):
        if self.callee is None:
            return self.choice(build, scope)
        return core.Call("helper", self.picks(build, scope, PARAMETERS), types=[i64, i64])

    def choice(self, build, scope):
        kinds = self.kinds()
        op = flow.If(self.pick(build, scope, i1), types=kinds)
        for region in op.regions:
            inner, inside = Builder(region.append(Block())), list(scope)
            self.statements(inner, inside, self.rng.randrange(4))
            inner.insert(flow.Yield(self.picks(inner, inside, kinds)))
        return op

    def loop(self, build, scope):
        kinds = self.kinds()
        initial = self.picks(build, scope, kinds)
        counted = self.rng.random() < 0.7
        if counted:
            stop = build.value(ints.Add(self.small(build, scope), self.small(build, scope)))
            op = flow.For(build.constant(self.rng.randrange(-2, 2), i64), stop, initial, 1, False, types=kinds)
        else:
            op = flow.While([build.constant(0, i64), *initial], types=[i64, *kinds])
        body = op.regions[0].append(Block([i64, *kinds]))
        inner, inside = Builder(body), scope + body.arguments
        self.statements(inner, inside, self.rng.randrange(7))
        following = self.picks(inner, inside, kinds)
        if counted:
            go_on = self.pick(inner, inside, i1) if self.rng.random() < 0.2 else inner.constant(1, i1)
        else:
            following.insert(0, inner.value(checks.CheckedAdd(body.arguments[0], inner.constant(1, i64))))
            go_on = inner.value(ints.Compare("lt", following[0], inner.constant(self.rng.randrange(5), i64)))
        inner.insert(flow.Continue(go_on, following))
        return op
