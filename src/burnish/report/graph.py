"""Draw a function's control-flow graph: its blocks in one column, in the order of the source.

An edge to the next block goes straight down. Any other takes a lane beside the column: on the right if it goes forward,
and on the left if it goes back. Shorter edges get the inner lanes, so those of nested loops never cross.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from burnish.dialects import cf, py
from burnish.ir import Block, Location
from burnish.ir.interfaces import is_jump, is_return
from burnish.passes.cfg import reverse_postorder

if TYPE_CHECKING:
    from burnish.report.explanation import Report

MAX_ROWS, MAX_LETTERS = 6, 52  # Of one block.
LETTER, ROW, PADDING, GAP, LANE, MARGIN = 7.3, 17, 7, 28, 14, 40  # Pixels.


class Box(NamedTuple):
    top: float
    height: float
    rows: list[tuple[int, str]]  # A line's number, or 0, and its text.
    kind: str  # "test", "exit" or "plain".


class Edge(NamedTuple):
    path: str
    head: str
    is_back: bool
    label: str
    x: float
    y: float


class Graph(NamedTuple):
    width: float
    height: float
    left: float
    box_width: float
    boxes: list[Box]
    edges: list[Edge]


def control_flow(report: Report) -> Graph:
    reached = reverse_postorder(report.modules["ssa"].main.body)
    rows = {block: _rows(block, report) for block in reached}
    blocks = [reached[0], *sorted(reached[1:], key=lambda block: rows[block][0][0] or inf)]
    boxes, top = [], 2.0
    for block in blocks:
        kind = "test" if len(block.successors) > 1 else "plain" if block.successors else "exit"
        boxes.append(Box(top, len(rows[block]) * ROW + 2 * PADDING, rows[block], kind))
        top += boxes[-1].height + GAP

    at = {block: number for number, block in enumerate(blocks)}
    links = [
        (at[block], at[target], label) for block in blocks for target, label in zip(block.successors, _labels(block))
    ]
    back = _lanes([link for link in links if link[1] <= link[0]])
    forward = _lanes([link for link in links if link[1] > link[0] + 1])
    left = MARGIN + LANE * max(back.values(), default=-2)
    width = 44 + LETTER * max(len(text) for box in boxes for _, text in box.rows) + PADDING
    edges = []
    for link in links:
        source, target, label = boxes[link[0]], boxes[link[1]], link[2]
        start, end = source.top + source.height, target.top
        if link in back or link in forward:
            side, edge = (-1, left) if link in back else (1, left + width)
            lane = edge + side * (MARGIN - 4 + LANE * (back | forward)[link])
            path = f"M{edge},{start - 8} H{lane} V{end + 9} H{edge + side * 2}"
            head = f"M{edge + side * 2},{end + 9} l{side * 6},-3 v6 z"
            edges.append(Edge(path, head, side < 0, label, edge + (5 if side > 0 else -30), start - 12))
        else:
            path, head = f"M{left + 56},{start} V{end - 2}", f"M{left + 56},{end - 2} l-3,-6 h6 z"
            edges.append(Edge(path, head, False, label, left + 63, start + 17))
    return Graph(
        left + width + MARGIN + LANE * max(forward.values(), default=-2), top - GAP + 2, left, width, boxes, edges
    )


def _labels(block: Block) -> list[str]:
    if isinstance(block.terminator, py.Next):
        return ["next", "done"]
    return ["yes", "no"] if isinstance(block.terminator, cf.CondBranchOp) else [""] * len(block.successors)


def _lanes(links: list[tuple[int, int, str]]) -> dict[tuple[int, int, str], int]:
    """Edges into one block share a lane where they can."""
    lanes: dict[tuple[int, int, str], int] = {}
    for link in sorted(links, key=lambda link: (abs(link[0] - link[1]), link)):
        low, high = sorted(link[:2])
        taken = {
            lane
            for other, lane in lanes.items()
            if other[1] != link[1] and min(other[:2]) < high and low < max(other[:2])
        }
        lanes[link] = next(lane for lane in range(len(lanes) + 1) if lane not in taken)
    return lanes


def _rows(block: Block, report: Report) -> list[tuple[int, str]]:
    """The lines that a block runs. A test shows just its condition, since one line may hold several."""
    end = block.terminator
    places: dict[int, Location] = {}
    for op in block:
        if op.location.line and not (is_jump(op) or isinstance(op, py.Unbound)):
            places.setdefault(op.location.line, op.location)
    texts = {line: report.quote(place).whole_line.strip() for line, place in sorted(places.items())}
    if isinstance(end, cf.CondBranchOp):
        condition = report.quote((end.condition.op or end).location)
        texts[condition.location.line] = f"{condition.text} ?"
    elif not isinstance(end, py.Next):  # What a loop runs over is worked out before it.
        texts = {line: text for line, text in texts.items() if not text.startswith("for ")}
    last = list(texts.values())[-1] if texts else ""
    rows = [(line, text if len(text) <= MAX_LETTERS else f"{text[: MAX_LETTERS - 1]}…") for line, text in texts.items()]
    if (
        is_return(end)
        and not report.quote(end.location).whole_line.strip().startswith("return")
        and "lambda" not in last
    ):
        falls_off = block.first is not None and block.first.next is end
        rows = [*([] if falls_off else rows), (0, "return")]
    if len(rows) > MAX_ROWS:
        rows[MAX_ROWS - 2 : -1] = [(0, f"… {len(rows) - MAX_ROWS + 1} more lines")]
    return rows or [(end.location.line, "…")]
