"""Passes and analyses that know ops only through their interfaces, and the means to run them."""

from typing import TYPE_CHECKING

from burnish.deferring import defer_names

if TYPE_CHECKING:
    from burnish.passes.algebra import simplify
    from burnish.passes.aliases import Aliases
    from burnish.passes.cfg import Dominators, LoopForest, natural_loops, reverse_postorder
    from burnish.passes.dce import dce
    from burnish.passes.gvn import cse, gvn
    from burnish.passes.inline import inline
    from burnish.passes.licm import licm
    from burnish.passes.liveness import Liveness, free_values
    from burnish.passes.manager import Pass, PassContext, chain, function_pass, repeat
    from burnish.passes.mem2reg import mem2reg
    from burnish.passes.ranges import ranges
    from burnish.passes.rules import Rule, apply_rules, rule, rule_pass
    from burnish.passes.running import PASSES, PassManager, PassRun, find_pass
    from burnish.passes.sccp import sccp
    from burnish.passes.simplify_cfg import (
        fold_branches,
        merge_blocks,
        remove_unreachable,
        simplify_cfg,
        skip_empty_blocks,
    )

_HOMES = {
    "algebra": "simplify",
    "aliases": "Aliases",
    "cfg": "Dominators LoopForest natural_loops reverse_postorder",
    "dce": "dce",
    "gvn": "cse gvn",
    "inline": "inline",
    "licm": "licm",
    "liveness": "Liveness free_values",
    "manager": "Pass PassContext chain function_pass repeat",
    "mem2reg": "mem2reg",
    "ranges": "ranges",
    "rules": "Rule apply_rules rule rule_pass",
    "running": "PASSES PassManager PassRun find_pass",
    "sccp": "sccp",
    "simplify_cfg": "fold_branches merge_blocks remove_unreachable simplify_cfg skip_empty_blocks",
}
defer_names(__name__, _HOMES)

__all__ = [
    "PASSES", "Aliases", "Dominators", "Liveness", "LoopForest", "Pass", "PassContext", "PassManager", "PassRun",
    "Rule", "apply_rules", "chain", "cse", "dce", "find_pass", "fold_branches", "free_values", "function_pass",
    "gvn", "inline", "licm", "mem2reg", "merge_blocks", "natural_loops", "ranges", "remove_unreachable",
    "repeat", "reverse_postorder", "rule", "rule_pass", "sccp", "simplify", "simplify_cfg", "skip_empty_blocks",
]  # fmt: skip
