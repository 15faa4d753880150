"""What one tool did with one program at one size, and the JSON form of a run."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Result:
    """Either figures, or the `problem` that explains why there are none."""

    program: str
    tool: str
    size: str
    seconds: float | None = None
    compile_seconds: float | None = None
    peak_bytes: int | None = None
    adapted: bool = False
    problem: str | None = None


def save(results: Iterable[Result], path: Path) -> None:
    path.write_text(json.dumps([asdict(result) for result in results], indent=1) + "\n")


def load(path: Path) -> list[Result]:
    return [Result(**fields) for fields in json.loads(path.read_text())]
