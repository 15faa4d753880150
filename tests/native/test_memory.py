"""Slots, the allocator and calls to the host, checked by counting blocks and references."""

import gc
import sys
import traceback
import weakref

import numpy as np
import pytest
from native.building import FLOAT, INT, NONE, VECTOR, Kernel

from burnish.backends.native import allocation_counts, layouts
from burnish.backends.native.support import core
from burnish.boundary import Entry
from burnish.dialects import checks, floats, mem
from burnish.dialects.host import HostCall
from burnish.ir import Location, f64, i64

ARRAY_TYPES = [mem.ptr, mem.ptr, i64, i64]


@pytest.fixture(autouse=True)
def nothing_leaks():
    gc.collect()
    before = allocation_counts().live
    yield
    gc.collect()
    assert allocation_counts().live == before


def allocations(function, *args):
    before = allocation_counts().allocations
    result = function(*args)
    return allocation_counts().allocations - before, result


def zeros():
    build = Kernel(0)
    return build.returns(VECTOR, [*build.new_vector(build.inputs[0]), build.truth(True)]).compile()


def test_time_steps_alternate_between_two_blocks():
    build = Kernel(0)
    zero, length = build.int(0), build.int(4)

    def step(_, data, owner):
        new = build.new_vector(length, keep=[owner])
        build.store(new[0], zero, build(floats.Add, build.load(data, zero), build.constant(1.0, f64)))
        return new[:2]

    last = build.loop(zero, build.inputs[0], build.new_vector(length)[:2], step)
    function = build.returns(VECTOR, [*last, length, build.int(8), build.truth(True)]).compile()
    count, result = allocations(function, 101)
    assert (count, result.tolist()) == (2, [101, 0, 0, 0])


@pytest.mark.parametrize(("second", "release", "expected"), [(5, False, 1), (20, False, 2), (5, True, 2)])
def test_a_slot_allocates_when_too_small_or_released(second, release, expected):
    build = Kernel()
    build.store(build.new_vector(build.int(10))[0], build.int(0), build.constant(1.0, f64))
    if release:
        build(mem.Release, 0)
    function = build.returns(FLOAT, [build.load(build.new_vector(build.int(second))[0], build.int(0))]).compile()
    assert allocations(function) == (expected, 0.0)


@pytest.mark.parametrize("size", [800, core.CACHED_FROM, core.HUGE_PAGE, core.LAZILY_ZEROED_FROM])
def test_zeroed_memory_is_zero_when_used_again(size):
    function = zeros()
    for _ in range(3):
        array = function(size // 8)
        assert not array.any()
        array[:] = 1
        del array


def test_the_cache_reuses_blocks_and_is_bounded():
    function = zeros()
    assert len({function(1 << 19).ctypes.data for _ in range(3)}) == 1
    arrays = [function(core.CACHE_BYTES // 8 // share) for share in (3, 3, 3, 3, 1, 5)]
    arrays += [function(core.CACHED_FROM // 8) for _ in range(2 * core.CACHE_BLOCKS)]
    while arrays:
        arrays.pop()
        sizes, address = [], core.shared.cache
        while address:
            block = layouts.Block.from_address(address)
            sizes, address = [*sizes, block.capacity], block.older
        assert sum(sizes) <= core.CACHE_BYTES
        assert len(sizes) <= core.CACHE_BLOCKS


@pytest.mark.parametrize("length", [2**59, -1])
def test_no_memory(length):
    with pytest.raises(MemoryError):
        zeros()(length)


def test_an_error_releases_the_frame():
    build = Kernel()
    build.new_vector(build.int(3))
    build(checks.Check, build.truth(False), [], "ValueError", "no")
    with pytest.raises(ValueError):
        build.returns().compile()()


def host_call(build, callee, takes, values, gives, types, keep=(), name="callee", **options):
    build.signature.objects[name] = callee
    op = HostCall([*values, *keep], name, ("tuple", "tuple", *takes), gives, 5, len(keep), types=types, **options)
    return build.insert(op).results


def test_host_results_live_in_a_slot():
    made = []

    def increment(array):
        assert sum(reference() is not None for reference in made) <= 2
        made.append(weakref.ref(result := array + 1))
        return result

    build = Kernel(np.zeros(2))

    def step(_, *array):
        new = host_call(
            build, increment, [VECTOR], [*array, build.truth(True)], VECTOR, ARRAY_TYPES, [array[1]], "matmul"
        )
        build.store(new[0], build.int(0), build.load(array[0], build.int(1)))
        return new

    last = build.loop(build.int(0), build.int(9), build.inputs[0], step)
    result = build.returns(VECTOR, [*last, build.truth(True)]).compile()(np.zeros(2))
    assert result.tolist() == [8, 9]
    assert [reference() is result for reference in made if reference() is not None] == [True]
    assert build.context.trace.lowering == {"blas"}


def test_a_block_that_the_host_holds_is_not_reused():
    held, build = [], Kernel()

    def step(index):
        vector = build.new_vector(build.int(1))
        build.store(vector[0], build.int(0), index)
        host_call(build, held.append, [("array", "int64", 1, True)], [*vector, build.truth(True)], NONE, [])

    build.loop(build.int(0), build.int(3), [], step)
    build.returns().compile()()
    assert [array[0] for array in held] == [0, 1, 2]


def test_host_results_are_made_to_fit_their_form():
    answers = [[np.arange(6.0)[::-2], np.int64(4)], (np.zeros(2, np.float32), 4)]
    build = Kernel(0)
    gives = ("tuple", "list", VECTOR, INT)
    *array, number = host_call(build, answers.__getitem__, [INT], build.inputs, gives, [*ARRAY_TYPES, i64])
    function = build.returns(("tuple", "tuple", VECTOR, INT), [*array, build.truth(True), number]).compile()
    array, number = function(0)
    assert (array.tolist(), array.flags.c_contiguous, number) == ([5, 3, 1], True, 4)
    with pytest.raises(RuntimeError):
        function(1)


def test_a_host_error_gains_the_callers_line():
    def fail(array):
        raise LookupError

    array = np.zeros(2)
    build = Kernel(array)
    place = Location("user.py", 3, 1, 2, "f")
    host_call(build, fail, [("input", 0)], [], NONE, [], location=place)
    function, before = build.returns().compile(), sys.getrefcount(array)
    with pytest.raises(LookupError) as caught:
        function(array)
    assert [frame.name for frame in traceback.extract_tb(caught.value.__traceback__)[1:]] == ["f", "fail"]
    del caught
    gc.collect()
    assert sys.getrefcount(array) == before


def test_a_global_outlives_its_rebinding():
    namespace = {"array": np.ones(3)}
    reference = weakref.ref(namespace["array"])

    def rebind():
        namespace.clear()
        return reference() is not None

    build = Kernel()
    build.take(Entry(namespace, "array"), np.ones(3))
    alive = host_call(build, rebind, [], [], ("python", "bool"), [build.truth(True).type])
    assert build.returns(("python", "bool"), alive).compile()() is True
    assert reference() is None


def test_small_blocks_are_shelved_by_size_up_to_a_bound():
    function = zeros()
    arrays = [function(length) for length in range(140) for _ in range(2)]
    for array in arrays:
        array[:] = 1
    del arrays, array
    for number, address in enumerate(core.shared.shelves):
        capacities = []
        while address:
            block = layouts.Block.from_address(address)
            capacities, address = [*capacities, block.capacity], block.older
        assert capacities == [(number + 1) * core.SHELF_STEP - 1] * core.SHELF_HEIGHT
    assert not any(function(length).any() for length in range(140))
