"""Dominators, loops and frontiers, against their definitions, on random graphs."""

import random

from burnish.dialects import cf, core
from burnish.ir import Block, FunctionDefinition, i1
from burnish.ir.dominance import depth_first_order
from burnish.passes import Dominators, natural_loops
from burnish.passes.cfg import frontier_links, reachable_predecessors


def random_graphs():
    rng = random.Random(1)
    for _ in range(400):
        function = FunctionDefinition("f", [i1])
        blocks = [function.body.append(Block()) for _ in range(rng.randrange(2, 14))]
        for block, following in zip(function.blocks, blocks):
            other = rng.choice([following, rng.choice(blocks)])
            block.insert(cf.CondBranchOp(function.parameters[0], following, (), other, ()))
        blocks[-1].insert(core.Return([]))
        dominators = Dominators(function.body)
        yield function, dominators, reachable_predecessors(dominators.order)


def closure(start, edges):
    return set(depth_first_order(None, lambda node: list(start) if node is None else edges[node])) - {None}


def test_a_block_dominates_those_that_cannot_be_reached_without_it():
    for function, dominators, sources in random_graphs():
        for block in dominators.order[1:]:
            reached = closure(
                [function.entry], {each: each.successors if each is not block else () for each in sources}
            )
            assert all(dominators.dominates(block, each) == (each is block or each not in reached) for each in sources)


def test_links_lead_to_the_iterated_frontier():
    for _, dominators, sources in random_graphs():
        links, dominates = frontier_links(dominators), dominators.dominates
        frontiers = {
            block: [
                join
                for join in sources
                if any(dominates(block, each) for each in sources[join])
                and (join is block or not dominates(block, join))
            ]
            for block in sources
        }
        assert all(closure(links[block], links) == closure(frontiers[block], frontiers) for block in sources)


def test_a_loop_is_what_reaches_its_latches():
    for function, dominators, sources in random_graphs():
        latches = {
            header: [each for each in sources[header] if dominators.dominates(header, each)] for header in sources
        }
        assert natural_loops(function.body) == {
            header: closure([header, *blocks], {**sources, header: []}) for header, blocks in latches.items() if blocks
        }
