"""The registry of optimizations."""

from __future__ import annotations

from collections.abc import Iterable

from burnish.declaring import NamedTuple

OPTIMIZER, LOWERING = "optimizer", "lowering"


class Keyword(NamedTuple):
    stage: str
    description: str
    required: bool = False  # Later steps depend on it, so it cannot be disabled.
    done: str = ""  # How a report says that it happened. Empty for routine tidying, which gets no note of its own.
    follows: str = ""  # For a lowering, the optimization that decides on it.


KEYWORDS = {
    "mem2reg": Keyword(OPTIMIZER, "Turn local variables into SSA values.", required=True),
    "simplify-cfg-const-prop": Keyword(OPTIMIZER, "Replace a branch on a constant by a jump."),
    "simplify-cfg-empty": Keyword(OPTIMIZER, "Jump past a block that only jumps."),
    "simplify-cfg-merge": Keyword(OPTIMIZER, "Join a block to its only predecessor."),
    "simplify-cfg-reach": Keyword(OPTIMIZER, "Remove blocks that nothing reaches."),
    "inline": Keyword(OPTIMIZER, "Put a callee's body in place of the call.", required=True, done="inlined"),
    "fold": Keyword(OPTIMIZER, "Work out constants, and branches on them, while types are inferred.", required=True),
    "guard-sizes": Keyword(OPTIMIZER, "Assume what is true of the example's sizes, and test that once on entry."),
    "borrow": Keyword(OPTIMIZER, "Use a list, a dict or a set from outside in place, with no copy.", done="not copied"),
    "sccp": Keyword(OPTIMIZER, "Propagate constants through branches and loops."),
    "gvn": Keyword(OPTIMIZER, "Compute or load a value once."),
    "dce": Keyword(OPTIMIZER, "Remove what nothing uses."),
    "licm": Keyword(OPTIMIZER, "Move invariant code out of a loop."),
    "ranges": Keyword(OPTIMIZER, "Remove checks and comparisons that integer ranges settle."),
    "hoist-checks": Keyword(
        OPTIMIZER,
        "Prove an index in range, or test once before the loop, in place of a check in every iteration.",
        done="checks hoisted",
    ),
    "fuse": Keyword(OPTIMIZER, "Compute an array expression where it is used, with no temporary.", done="fused"),
    "tile": Keyword(
        OPTIMIZER, "Run several array statements a few rows at a time, so that those stay in cache.", done="tiled"
    ),
    "count": Keyword(OPTIMIZER, "Make a counted loop of a `while` that steps a counter to a bound.", done="counted"),
    "peel": Keyword(
        OPTIMIZER,
        "Split off the ends of a loop, or cut it where an index comes round, so that the rest needs no boundary tests.",
        done="peeled",
    ),
    "promote": Keyword(
        OPTIMIZER,
        "Keep an item in a register while a loop updates it, hands it on or remembers its position.",
        done="in a register",
    ),
    "contract": Keyword(
        OPTIMIZER, "Under `fastmath`, make a product and a sum one fused multiply-add.", done="contracted"
    ),
    "privatize": Keyword(
        OPTIMIZER,
        "Give each iteration its own copy of a scratch array, so that threads can share the loop.",
        done="scratch made private",
    ),
    "distribute": Keyword(
        OPTIMIZER,
        "Give the part of a loop that must run in order, such as a float sum, a loop of its own.",
        done="distributed",
    ),
    "block-products": Keyword(
        OPTIMIZER,
        "Multiply matrices in tiles that stay in registers, and do a loop's products with one matrix together.",
        done="blocked",
    ),
    "skim": Keyword(
        OPTIMIZER, "Test a vector of iterations at once, and run only those that have something to do.", done="skimmed"
    ),
    "pack": Keyword(
        OPTIMIZER, "Copy an array that is read many times into the order in which vectors read it.", done="packed"
    ),
    "skew": Keyword(
        OPTIMIZER, "Run several rows of a recurrence at once, each a little behind the one before.", done="skewed"
    ),
    "tile-time": Keyword(
        OPTIMIZER, "Run several steps of a time loop on one block of rows before the next block.", done="time-tiled"
    ),
    "swap-buffers": Keyword(
        OPTIMIZER,
        "Write each step of a loop into a second array and swap the two, in place of a copy.",
        done="buffers swapped",
    ),
    "collapse": Keyword(OPTIMIZER, "Run nested loops over contiguous data as one.", done="collapsed"),
    "unroll": Keyword(OPTIMIZER, "Write out a loop with a short, constant count.", done="unrolled"),
    "vectorize": Keyword(OPTIMIZER, "Run several iterations at once in vector lanes.", done="vectorized"),
    "parallelize": Keyword(OPTIMIZER, "Split independent iterations between threads.", done="threaded"),
    "reuse-buffers": Keyword(
        OPTIMIZER, "Let temporaries whose lifetimes do not overlap share memory.", done="memory reused"
    ),
    "simd": Keyword(LOWERING, "The code holds vector instructions.", done="SIMD", follows="vectorize"),
    "threads": Keyword(LOWERING, "The code hands work to the thread pool.", done="thread pool", follows="parallelize"),
    "blas": Keyword(LOWERING, "The code calls NumPy's BLAS for large matrix products.", done="BLAS"),
    "treeify": Keyword(LOWERING, "In WebAssembly, values with one use go straight onto the operand stack."),
    "remat": Keyword(LOWERING, "In WebAssembly, constants are made again at each use, and take no local."),
    "localify": Keyword(LOWERING, "In WebAssembly, values whose live ranges do not meet share a local."),
}


def check_keyword(keyword: str) -> None:
    if keyword not in KEYWORDS:
        from difflib import get_close_matches

        nearest = get_close_matches(str(keyword).lower(), KEYWORDS, n=1, cutoff=0)[0]
        raise ValueError(f"there is no optimization {keyword!r}; the nearest is {nearest!r}")


def check_keywords(disabled: Iterable[str]) -> frozenset[str]:
    """The keywords of a `disable=` option, or a ValueError that says which one is wrong."""
    keywords = frozenset([disabled] if isinstance(disabled, str) else disabled)
    for keyword in sorted(keywords, key=str):
        check_keyword(keyword)
        if KEYWORDS[keyword].required:
            raise ValueError(f"{keyword!r} cannot be disabled: later steps depend on it")
    return keywords
