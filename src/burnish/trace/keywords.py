"""The registry of optimizations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

OPTIMIZER, LOWERING = "optimizer", "lowering"


class Keyword(NamedTuple):
    stage: str
    description: str
    required: bool = False  # Later steps depend on it, so it cannot be disabled.


KEYWORDS = {
    "mem2reg": Keyword(OPTIMIZER, "Turn local variables into SSA values.", required=True),
    "simplify-cfg-const-prop": Keyword(OPTIMIZER, "Replace a branch on a constant by a jump."),
    "simplify-cfg-empty": Keyword(OPTIMIZER, "Jump past a block that only jumps."),
    "simplify-cfg-merge": Keyword(OPTIMIZER, "Join a block to its only predecessor."),
    "simplify-cfg-reach": Keyword(OPTIMIZER, "Remove blocks that nothing reaches."),
    "inline": Keyword(OPTIMIZER, "Put a callee's body in place of the call.", required=True),
    "sccp": Keyword(OPTIMIZER, "Propagate constants through branches and loops."),
    "gvn": Keyword(OPTIMIZER, "Compute or load a value once."),
    "dce": Keyword(OPTIMIZER, "Remove what nothing uses."),
    "licm": Keyword(OPTIMIZER, "Move invariant code out of a loop."),
    "ranges": Keyword(OPTIMIZER, "Remove checks and comparisons that integer ranges settle."),
    "hoist-checks": Keyword(OPTIMIZER, "Test once, before the loop, what would be checked in every iteration."),
    "fuse": Keyword(OPTIMIZER, "Compute an array expression where it is used, with no temporary."),
    "tile": Keyword(OPTIMIZER, "Run several array statements a few rows at a time, so that those stay in cache."),
    "peel": Keyword(OPTIMIZER, "Split off the ends of a loop, so that the rest needs no boundary tests."),
    "promote": Keyword(OPTIMIZER, "Keep an item in a register while a loop updates it or hands it on."),
    "contract": Keyword(OPTIMIZER, "Under `fastmath`, make a product and a sum one fused multiply-add."),
    "collapse": Keyword(OPTIMIZER, "Run nested loops over contiguous data as one."),
    "unroll": Keyword(OPTIMIZER, "Write out a loop with a short, constant count."),
    "vectorize": Keyword(OPTIMIZER, "Run several iterations at once in vector lanes."),
    "parallelize": Keyword(OPTIMIZER, "Split independent iterations between threads."),
    "reuse-buffers": Keyword(OPTIMIZER, "Let temporaries whose lifetimes do not overlap share memory."),
    "simd": Keyword(LOWERING, "The code holds vector instructions."),
    "threads": Keyword(LOWERING, "The code hands work to the thread pool."),
    "blas": Keyword(LOWERING, "The code calls NumPy's BLAS for large matrix products."),
}


def check_keywords(disabled: Iterable[str]) -> frozenset[str]:
    """The keywords of a `disable=` option, or a ValueError that says which one is wrong."""
    keywords = frozenset([disabled] if isinstance(disabled, str) else disabled)
    for keyword in sorted(keywords):
        if keyword not in KEYWORDS:
            from difflib import get_close_matches

            nearest = get_close_matches(keyword, KEYWORDS, n=1, cutoff=0)[0]
            raise ValueError(f"there is no optimization {keyword!r}; the nearest is {nearest!r}")
        if KEYWORDS[keyword].required:
            raise ValueError(f"{keyword!r} cannot be disabled: later steps depend on it")
    return keywords
