"""Writing a command's files, so that a failure leaves what was there before."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from burnish.cli.errors import CommandError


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
    """The text goes to a new file beside the old one, which it replaces only when it is whole."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".burnish-{os.getpid()}.tmp")
    try:
        if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout.
            path.write_text(text, encoding="utf-8")
            return
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
