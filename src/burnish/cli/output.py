"""Writing a command's files, so that a failure leaves what was there before."""

from __future__ import annotations

import os
from pathlib import Path

from burnish.cli.errors import CommandError
from burnish.export.files import write_together


def check_writable(path: Path) -> None:
    """Find the likely failures before a long script is run."""
    folder = Path(os.path.realpath(path)).parent
    if path.suffix == ".py":
        raise CommandError(f"cannot write {path}: that is the name of a Python file")
    if os.path.isdir(path):
        raise CommandError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder):
        raise CommandError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise CommandError(f"cannot write {path}: permission denied")


def write_text(path: Path, text: str) -> None:
    content = text.encode("utf-8", "backslashreplace")
    try:
        if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout.
            path.write_bytes(content)
        else:
            write_together({path: content})
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
