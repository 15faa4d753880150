"""The emitter's stages, one at a time."""

import random
import subprocess

import pytest
from wasm.running import Loaded, tool

from burnish.backends import tape
from burnish.backends.wasm import Trees
from burnish.backends.wasm.localify import Locals
from burnish.backends.wasm.memory import ALLOCATE, FREE
from burnish.dialects import core, ints
from burnish.ir import Builder, FunctionDefinition, Module, i64, parse_module


def parsed(text):
    return parse_module(f"burnish-ir 1\n{text}")


def names(values):
    return {value.name for value in values}


LOOP = """
func @f(%a: i64, %n: i64) -> i64 {
  %one = const 1 : i64
  %outside = int.mul %a, %a
  %later = int.sub %a, %n
  cf.br ^head(%a, %a)
^head(%i: i64, %total: i64):
  %term = int.add %outside, %i
  %sum = int.add %total, %term
  %next = int.add %i, %one
  %more = int.cmp "lt", %next, %n
  cf.cond_br %more, ^head(%next, %sum), ^done
^done:
  %answer = int.add %sum, %later
  return %answer
}"""


def test_a_value_with_one_use_goes_under_it_but_never_into_a_loop():
    trees = Trees.compute(parsed(LOOP).main)
    assert names(trees.owner) == {"term", "more", "later", "answer"}
    assert names(trees.remat) == {"one"}
    assert {slot: value for value, slot in trees.owner.items()} == trees.owned
    assert all(user.operands[index] is value for (user, index), value in trees.owned.items())


def test_nothing_sinks_into_a_region():
    function = parsed("""
        func @f(%a: i64) -> i64 {
          %square = int.mul %a, %a
          %total = flow.for %a, %a, %a, step=1, independent=False : i64 {
          ^(%i: i64, %carried: i64):
            %yes = const 1 : i1
            %sum = int.add %carried, %square
            flow.continue %yes, %sum
          }
          return %total
        }""").main
    assert names(Trees.compute(function).owner) == {"sum"}


@pytest.mark.parametrize(
    ("between", "moves"),
    [
        ("%other = mem.load %q, 0 : i64", True),
        ("mem.store %q, %a, 0", False),
        ('%other = call "f", %p, %q, %a : i64', False),
    ],
)
def test_a_load_passes_only_what_cannot_change_it(between, moves):
    function = parsed(f"""
        func @f(%p: ptr, %q: ptr, %a: i64) -> i64 {{
          %loaded = mem.load %p, 0 : i64
          {between}
          %sum = int.add %a, %loaded
          return %sum
        }}""").main
    assert ("loaded" in names(Trees.compute(function).owner)) == moves


@pytest.mark.parametrize(
    ("order", "nested"), [("%first, %second", {"first", "second"}), ("%second, %first", {"second"})]
)
def test_errors_keep_their_order(order, nested):
    function = parsed(f"""
        func @f(%a: i64) -> i64, i64 {{
          %first = check.add %a, %a
          %second = check.mul %a, %a
          return {order}
        }}""").main
    assert names(Trees.compute(function).owner) == nested


def test_a_loop_keeps_each_of_its_values_in_one_local():
    function = parsed(LOOP).main
    trees = Trees.compute(function)
    index = {value.name: number for value, number in Locals.compute(function, trees).index.items()}
    assert (index["i"], index["total"]) == (index["next"], index["sum"])
    assert len({index[name] for name in ("a", "n", "outside", "i", "total")}) == 5
    assert len(Locals.compute(function, trees, share=False).types) == 7


def test_a_deep_tree_needs_no_local_and_none_of_pythons_stack():
    function = FunctionDefinition("f", [i64], [i64])
    build, value = Builder(function.entry), function.parameters[0]
    for number in range(1, 2001):
        value = build.value(ints.Add(value, build.constant(number, i64)))
    build.insert(core.Return([value]))
    loaded = Loaded(Module([function]))
    assert loaded(1) == [1 + 2000 * 2001 // 2]
    assert not loaded.image.bodies[0].locals


def test_deeply_nested_blocks_need_none_of_pythons_stack():
    rungs = "".join(
        f'^b{n}:\n%k{n} = const {n} : i64\n%c{n} = int.cmp "eq", %a, %k{n}\ncf.cond_br %c{n}, ^out(%k{n}), ^b{n + 1}\n'
        for n in range(1200)
    )
    loaded = Loaded(
        parsed(f"func @f(%a: i64) -> i64 {{\ncf.br ^b0\n{rungs}^b1200:\nreturn %a\n^out(%r: i64):\nreturn %r\n}}")
    )
    assert [loaded(each) for each in (0, 1199, -4)] == [[0], [1199], [-4]]


IRREDUCIBLE = """
func @f(%n: i64, %start: i1) -> i64, i64 {
  %0 = const 0 : i64
  %1 = const 1 : i64
  %3 = const 3 : i64
  cf.cond_br %start, ^left(%n, %1, %3), ^right(%n, %0)
^left(%i: i64, %a: i64, %b: i64):
  %fewer = int.sub %i, %1
  %kind = int.and %i, %3
  %mixed = int.mul %a, %3
  cf.switch %kind, (0, 1, 3), ^right(%fewer, %mixed), ^left(%fewer, %b, %a), ^middle, ^right(%fewer, %b)
^middle:
  %sum = int.add %a, %b
  cf.br ^left(%fewer, %sum, %a)
^right(%j: i64, %c: i64):
  %more = int.cmp "gt", %j, %0
  %d = int.add %c, %j
  cf.cond_br %more, ^left(%j, %d, %c), ^done
^done:
  return %c, %j
}"""


@pytest.mark.parametrize("disabled", [(), ("treeify",), ("remat",), ("localify",)])
def test_a_loop_with_two_ways_in(disabled):
    module = parsed(IRREDUCIBLE)
    loaded = Loaded(module, disabled=disabled)
    for arguments in ((n, start) for n in range(12) for start in (0, 1)):
        assert loaded(*arguments) == tape.run(module, arguments)


@pytest.mark.parametrize("step", [1, 2, 3, 2**62])
def test_a_counter_may_end_near_the_largest_integer(step):
    module = parsed(f"""
        func @f(%start: i64, %stop: i64) -> i64 {{
          %0 = const 0 : i64
          %1 = const 1 : i64
          %yes = const 1 : i1
          %trips = flow.for %start, %stop, %0, step={step}, independent=False : i64 {{
          ^(%i: i64, %count: i64):
            %more = int.add %count, %1
            flow.continue %yes, %more
          }}
          return %trips
        }}""")
    loaded, top = Loaded(module), 2**63 - 1
    for bounds in [(top - 7, top), (5, 5), (5, -5), (-3, 4), *[(-top - 1, top)] * (step > 3)]:
        assert loaded(*bounds) == [len(range(*bounds, step))]


def test_the_allocator_keeps_blocks_apart_and_reuses_them():
    instance, rng, blocks = Loaded(parsed(LOOP), [ALLOCATE, FREE]).instance, random.Random(0), {}
    for turn in range(3000):
        if len(blocks) > 40:
            address, (size, mark) = rng.choice(list(blocks.items()))
            assert (instance.bytes[address : address + size] == mark).all()
            instance.call(FREE, address)
            del blocks[address]
        address = instance.call(ALLOCATE, size := rng.getrandbits(rng.randint(1, 17)))
        assert address and address % 16 == 0 and address not in blocks
        instance.bytes[address : address + size] = turn % 256
        blocks[address] = size, turn % 256
    assert instance.bytes.size < 2**21
    assert [instance.call(ALLOCATE, size) for size in (-1, 2**32, 2**32 - 2**17)] == [0, 0, 0]


def test_the_text_and_the_binary_are_one_module(tmp_path):
    image = Loaded(parsed(IRREDUCIBLE), [ALLOCATE, "burnish.divide"]).image
    assert image.code_section() in bytes(pytest.importorskip("wasmtime").wat2wasm(image.text()))
    (tmp_path / "f.wasm").write_bytes(image.binary())
    script = """const module = new WebAssembly.Module(fs.readFileSync("f.wasm"));
        process.stdout.write(String(WebAssembly.Module.customSections(module, "name").length))"""
    assert subprocess.check_output([tool("node"), "-e", script], cwd=tmp_path).strip() == b"1"
