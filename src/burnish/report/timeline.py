"""The lifetimes of a report's arrays, laid out as bars in one row for each slot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from burnish.report import notes

if TYPE_CHECKING:
    from burnish.report.explanation import Report


class Bar(NamedTuple):
    kind: Literal["argument", "temporary", "result"]
    name: str
    size: str
    shape: tuple[int, ...] | None
    start: int  # Steps, of which the bar covers `start` and not `stop`.
    stop: int


class Row(NamedTuple):
    label: str
    bars: list[Bar]


class Timeline(NamedTuple):
    """A step is a point in the program where some lifetime starts or ends, so a long loop does not crowd the rest."""

    rows: list[Row]
    lines: list[int]  # For each step.


def timeline(report: Report) -> Timeline | None:
    """None if the call makes no array."""
    memory = report.memory
    if memory is None or all(array.lifetime.is_external for array in memory.arrays):
        return None
    steps = {position: step for step, position in enumerate(sorted(memory.lines))}
    slots: dict[int, Row] = {}
    arguments, stack = [], []
    for array in memory.arrays:
        life = array.lifetime
        kind: Literal["argument", "temporary", "result"] = "result" if life.is_output else "temporary"
        span = steps[life.produced_at], steps[life.last_used_at] + 1
        bar = Bar(kind, notes.array_name(array, report), notes.array_size(array), array.shape, *span)
        if life.is_external:
            arguments.append(Row("argument", [bar._replace(kind="argument")]))
        elif life.slot is None:
            stack.append(Row("stack", [bar]))
        else:
            row = slots.setdefault(life.slot, Row(f"slot {life.slot}", []))
            if row.bars and row.bars[-1].stop > bar.start:  # Several results of one call to NumPy.
                stack.append(Row(row.label, [bar]))
            else:
                row.bars.append(bar)
    rows = [*arguments, *(slots[slot] for slot in sorted(slots)), *stack]
    return Timeline(rows, [max(memory.lines[position], report.call.line) for position in steps])
