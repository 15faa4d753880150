"""Where slow, repeatable work is kept between runs: Pythran's builds and the plain functions' answers."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def folder(kind: str, *inputs: str) -> Path:
    """A folder that belongs to these exact inputs, so a stale entry is never found."""
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:16]
    path = ROOT / "build" / "benchmarks" / kind / digest
    path.mkdir(parents=True, exist_ok=True)
    return path
