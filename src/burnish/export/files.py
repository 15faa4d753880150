"""Writing files so that a failure leaves what was there before."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path


def write_together(contents: Mapping[Path, bytes]) -> list[Path]:
    """Write all of the files or none. Each is first made whole beside its place, and then takes that place."""
    targets = {Path(os.path.realpath(path)): content for path, content in contents.items()}
    for path in contents:
        if path.exists() and not path.is_file():
            raise OSError(errno.EISDIR if path.is_dir() else errno.EEXIST, "this is not a plain file", str(path))
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    drafts = {target: target.with_name(f".burnish-{secrets.token_hex(8)}.new") for target in targets}
    earlier = {target: draft.with_suffix(".old") for target, draft in drafts.items() if target.exists()}
    replaced: list[Path] = []
    try:
        for target, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(targets[target])
                file.flush()
                os.fsync(file.fileno())
            if target in earlier:
                shutil.copymode(target, draft)
                shutil.copy2(target, earlier[target])
        for target, draft in drafts.items():
            draft.replace(target)
            replaced.append(target)
    except BaseException as error:
        if isinstance(error, OSError):
            error.filename, error.filename2 = str(target), None
        for done in replaced:
            earlier[done].replace(done) if done in earlier else done.unlink()
        raise
    finally:
        for spare in (*drafts.values(), *earlier.values()):
            spare.unlink(missing_ok=True)
    return list(contents)
