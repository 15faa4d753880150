"""Thresholds and block sizes, scaled down so that a small program reaches what only large ones do."""

from contextlib import ExitStack
from unittest.mock import patch

SMALL = {
    "arrays.batching": {"SHORT": 2, "BLOCK_ITEMS": 64, "GOOD_ROWS": 5, "FEW_ROWS": 3},
    "arrays.batches": {"SHORT": 2},
    "arrays.rereading": {"SLAB_BYTES": 1024, "MOST_AHEAD": 3, "COST_PER_BYTE": 20},
    "arrays.slabs": {"SLAB_ITEMS": 16, "STRIDED_SLAB_ITEMS": 4, "BAND": 2, "FEW_SLABS": 3, "MOST_TOTALS": 3},
    "arrays.sweeps": {"BAND": 2, "SLAB_ITEMS": 64, "MIN_PART_ROWS": 2, "MIN_PART_ITEMS": 16},
    "library.reductions": {"MANY_ROWS": 4, "LONG_ROW": 16},
    "loops.products.kernel": {
        "DEPTH": 16,
        "FEW_ROWS": 4,
        "STREAMS": 3,
        "MIN_BAND": 8,
        "TASK_CYCLES": 20,
        "PART_TERMS_PER_ROW": 1,
    },
    "arrays.time_tiling": {"CACHE_SHARE": 0.0005, "LEAST_BLOCK": 8, "FEWEST_STEPS": 2, "LINE": 1},
    "backends.native.outlining": {
        "HASTY_FROM": 0,
        "LARGE": 30,
        "LONGEST": 20,
        "SHORTEST": 0,
        "WIDEST_GAP": 5,
        "HUGE": 40,
    },
    "specialize.inputs": {"LARGE_ARRAY": 8},
    "loops.distribution": {"STRIP_ITEMS": 12, "FEWEST_ROWS": 3, "FEWEST_TRIPS": 2, "ADVANTAGE": 0.01},
    "loops.lane_costs": {"MIN_GAIN": 0.3, "MIN_SKIMMED_GAIN": 0.3},
    "loops.skewing": {"ROWS": 3, "BLOCK": 2, "SHORT_ROW": 2},
    "loops.vector_loops": {"TRUSTED": 1, "MAX_PRIVATE_ITEMS": 20},
    "loops.jamming": {"UPDATES": 3},
    "loops.reducing": {
        "LONG_ROW": 16,
        "MIN_PART": 32,
        "MIN_PARTED_ROWS": 4,
        "PAIR_ROWS": 8,
        "TILE": 16,
        "SUM_BLOCK": 8,
    },
    "loops.summing": {"SUM_BLOCK": 8, "COUNT_BLOCK": 16, "FIRST_TRUTH_BLOCK": 2},
    "loops.splitting": {"MIN_THREADED_WORK": 20, "MAX_UNTHREADED": 2},
    "loops.threads": {"HEAVY_BODY": 4},
    "loops.undoing": {"WORK_PER_ITEM": 1, "STRIP_ITEMS": 12, "FEWEST_ROWS": 3},
}


def scaled_down(wanted):
    stack = ExitStack()
    for module, values in SMALL.items() if wanted else ():
        stack.enter_context(patch.multiple(f"burnish.{module}", **values))
    return stack
