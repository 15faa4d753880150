"""The control flow of IR as a Graphviz graph.

A node is a run of ops within one block. An op with regions ends its run, and each of its regions is a cluster.
"""

from __future__ import annotations

from itertools import count

from burnish.ir.core import Block, Region
from burnish.ir.function import FunctionDefinition, Module
from burnish.ir.interfaces import Carries, is_return
from burnish.ir.text.printer import FunctionPrinter

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def print_dot(subject: Module | FunctionDefinition) -> str:
    graph = _Graph()
    for function in subject if isinstance(subject, Module) else [subject]:
        graph.function(function)
    style = ['node [shape=box, fontname="monospace"]', 'graph [fontname="monospace", labeljust=l]']
    return "\n  ".join(["digraph {", *style, *graph.lines, *graph.edges]) + "\n}\n"


def _label(lines: list[str]) -> str:
    return 'label="' + "".join(f"{line.translate(_ESCAPES)}\\l" for line in lines if line) + '"'


class _Graph:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.edges: list[str] = []  # Kept for the end, since naming a node inside a cluster would put it there.
        self.numbers = count()
        self.printer = FunctionPrinter()

    def function(self, function: FunctionDefinition) -> None:
        self.printer = printer = FunctionPrinter()
        heading = [printer.heading(function), *(f"alloc {printer.declare([each])}" for each in function.allocations)]
        self.region(function.body, _label(heading))

    def region(self, region: Region, style: str) -> tuple[int, list[int]]:
        """Gives the node at which control enters, and those from which it goes back to the region's owner."""
        self.lines.append(f"subgraph cluster{next(self.numbers)} {{ graph [{style}]")
        starts = {block: next(self.numbers) for block in region.blocks}
        exits = []
        for block in region.blocks:
            end = self.block(block, self.printer.label(block, region), starts[block])
            for index, successor in enumerate(block.successors):
                self.edge(end, starts[successor], f"label={index}" if len(block.successors) > 1 else "")
            if is_return(block.terminator):
                exits.append(end)
        self.lines.append("}")
        return starts[region.entry], exits

    def block(self, block: Block, label: str, node: int) -> int:
        run = [label]
        for op in block:
            run.append(self.printer.op(op))
            if op.regions:
                self.lines.append(f"n{node} [{_label(run)}]")
                following, run = next(self.numbers), []
                for index, region in enumerate(op.regions):
                    entry, exits = self.region(region, 'label="", style=dashed')
                    self.edge(node, entry, f"label={index}" if len(op.regions) > 1 else "")
                    for end in exits:
                        self.edge(end, following)
                        if isinstance(op, Carries) and op.repeats:
                            self.edge(end, entry, "style=dashed, constraint=false")
                node = following
            self.printer.defined.update(op.results)
        self.lines.append(f"n{node} [{_label(run)}]")
        return node

    def edge(self, source: int, target: int, style: str = "") -> None:
        self.edges.append(f"n{source} -> n{target}" + (f" [{style}]" if style else ""))
