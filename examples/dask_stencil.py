"""Diffuse heat over a chunked grid on a local Dask cluster, and check the answer against NumPy's.

Run it as `python examples/dask_stencil.py`, with `dask[array]` and `distributed` installed. The compiled function
travels to the workers like any other. Each of them compiles it, or finds it in the disk cache.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import burnish

STEPS = 4  # A chunk needs this many cells of each neighbour.
RATE = 0.2


@burnish.jit(strict=True)
def diffuse(grid):
    grid = grid.copy()
    for _ in range(STEPS):
        inner = grid[1:-1, 1:-1]
        inner += RATE * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:] - 4 * inner)
    return grid


if __name__ == "__main__":
    heat = np.random.default_rng(0).random((1000, 1000))
    chunked = da.from_array(heat, chunks=250)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        result = chunked.map_overlap(diffuse, depth=STEPS, boundary="none", meta=heat[:0, :0]).compute()
    print(f"{chunked.npartitions} chunks, equal to NumPy's answer: {np.array_equal(result, diffuse.py_func(heat))}")
