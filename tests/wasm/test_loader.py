"""Exports, through their ES modules in Node."""

import subprocess
from collections import namedtuple

import numpy as np
import pytest
from wasm.running import tool

import burnish

GRID, ROW = np.ones((9, 9)), np.ones(9)
Ends = namedtuple("Ends", "low high")


def smooth(a):
    return 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])


def add(target, source):
    """In place. */ alert(1) /* stays text."""
    target += source


def scatter(a, picks):
    for i in picks:
        a[i] += 1
    return np.cumsum(a)


def delete(new, this, z, flag):
    return new + 1, this, z * 2, not flag, Ends(1.5, None if flag else new)


def turned(a):
    return a.T, (a * 2)[::-1, ::2], a > 2


def ramp(n):
    return np.arange(n)


def deep(n):
    return 0 if n == 0 else 1 + deep(n - 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    functions = {
        "smooth": (smooth, GRID),
        "add": (add, ROW, ROW.copy()),
        "memory": (add, np.ones(18, complex)[::2], 1j),
        "scatter": (scatter, ROW, np.zeros(3, np.int32)),
        "delete": (delete, 1, np.uint8(2), np.complex64(1), True),
        "then": (turned, GRID.astype("f4")),
        "größe": (ramp, 5),
        "deep": (deep, 5),
        "brighten": (add, np.ones(9, np.uint8), np.uint8(1)),
    }
    burnish.export(functions, to=folder / "a #b'.wasm")
    return folder


@pytest.fixture
def node(folder):
    def run(script):
        opening = """import assert from "node:assert/strict"; import array, * as m from "./a %23b'.mjs";
            const grid = (Type, ...shape) => ({ data: Type.from({ length: shape[0] * shape[1] }, (_, n) => n), shape });
            const f8 = (...numbers) => Float64Array.of(...numbers), same = assert.deepEqual;"""
        done = subprocess.run(
            [tool("node"), "--input-type=module"],
            input=opening + script,
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr

    return run


def test_arrays_and_numbers_go_in_and_out(node):
    node("""
        same(m.smooth(grid(Float64Array, 3, 4)), { data: f8(5, 6), shape: [1, 2] });
        same(m.smooth(grid(Float64Array, 1, 4)), { data: f8(), shape: [0, 2] });
        same(m.delete(2n ** 60n, 200, [1, -2], true), [2n ** 60n + 1n, 200, [2, -4], false, { low: 1.5, high: null }]);
        same(m.delete(-3, 0, [0, 0], false)[4], { low: 1.5, high: -3n });
        same(m.then_(grid(Float32Array, 2, 3)).map(({ data, shape }) => [[...data], shape]),
            [[[0, 3, 1, 4, 2, 5], [3, 2]], [[6, 10, 0, 4], [2, 2]], [[0, 0, 0, 1, 1, 1], [2, 3]]]);
        same(m.größe(3).data, BigInt64Array.of(0n, 1n, 2n));
        const data = f8(0, 0, 1, 1, 2, 2);
        same(m.memory_({ data, shape: [2], strides: [-2], offset: 2 }, [0, 5]), undefined);
        same(data, f8(0, 5, 1, 1, 2, 7));
        const pixels = Uint8ClampedArray.of(1, 255);
        m.brighten(pixels, 2);
        same([...pixels], [3, 1]);
    """)


def test_arguments_may_overlap(node):
    node("""
        const a = f8(1, 2, 4, 8), kept = array("float64", [4]);
        kept.data.set(a);
        for (const data of [a, kept.data]) {
            m.add(data.subarray(1), data.subarray(0, 3));
            m.add(data, data);
            same(data, f8(2, 6, 12, 24));
        }
    """)


def test_errors_are_real_and_earlier_stores_stay(node):
    node(r"""
        const a = f8(0, 0), throws = (call, name, message) => assert.throws(call, { name, message });
        throws(() => m.scatter(a, Int32Array.of(1, -3, 0)), "IndexError",
            /^index -3 is .* size 2 \(test_loader.py:\d+\)$/);
        same(a, f8(0, 1));
        throws(() => m.add(a, f8(1, 2, 3)), "ValueError", /broadcast/);
        throws(() => m.delete(2n ** 63n - 1n, 0, [0, 0], true), "OverflowError", /64 bits/);
        throws(() => m.größe(2 ** 40), "MemoryError", /Unable to allocate/);
        throws(() => array("float64", [2 ** 20, 2 ** 20]), "MemoryError", /Unable to allocate/);
        throws(() => m.deep(1e6), "RecursionError", /depth/);
        same(m.deep(2000), 2000n);
        for (const wrong of [1, null, a, grid(Float32Array, 3, 3), { data: a, shape: [3, 3] },
            { data: a, shape: [1, 1] }, { data: a, shape: [-1, -2] }, { data: a, shape: [1, 2], offset: 1 },
            { ...grid(Float64Array, 3, 3), strides: [1, 3] }])
            throws(() => m.smooth(wrong), "TypeError", /^`?a`? /);
        for (const wrong of [[1.5, 0, [0, 0], true], [1, 256, [0, 0], true], [1, 0, 1, true], [1, 0, [0, 0], 1], [1]])
            assert.throws(() => m.delete(...wrong), TypeError);
    """)


def test_kept_arrays_survive_growth_and_nothing_leaks(node):
    node("""
        const kept = array("float64", [3]), large = new Float64Array(3).fill(1), before = m.memory.buffer.byteLength;
        m.add(kept, large);
        m.größe(1e6);
        assert(m.memory.buffer.byteLength > before);
        m.add(kept, kept);
        same(kept.data, f8(2, 2, 2));
        const grown = m.memory.buffer.byteLength, row = new Float64Array(1e5);
        for (let n = 0; n < 100; n++) {
            m.scatter(row, Int32Array.of(n));
            assert.throws(() => m.scatter(row, Int32Array.of(1e6)));
            array("float64", [1e5]).free();
        }
        same(m.memory.buffer.byteLength, grown);
        kept.free();
        kept.free();
        assert.throws(() => m.add(kept, large), /freed/);
    """)


def test_the_types(folder):
    types = (folder / "a #b'.d.mts").read_text(encoding="utf-8")
    assert "$smooth(a: Strided<Float64Array>): NDArray<Float64Array>;" in types
    assert "(new_: number | bigint, this_: number, z: [number, number], flag: boolean): [bigint, number," in types
    assert "export { $delete as delete };" in types
    assert "*/ alert" not in types


def test_a_stencil_with_its_loader_is_small(tmp_path):
    burnish.export(smooth, GRID, to=tmp_path / "smooth.wasm")
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 10_000


def test_a_module_imports_nothing(folder):
    wasmtime = pytest.importorskip("wasmtime")
    assert not wasmtime.Module.from_file(wasmtime.Engine(), folder / "a #b'.wasm").imports
