"""The cache's files. Whatever goes wrong with one, the cost is a miss.

A file is written under another name and then renamed, so a reader sees all of it or none. It is not synced: after a
power cut its checksum fails. There are no locks. Entries are spread over sixteen folders by their first letter, and
each folder has an equal share of the limit, so that a writer looks at only a few files to keep to it.
"""

from __future__ import annotations

import os
import re
import stat
import time
from _blake2 import blake2b  # The one that `hashlib` gives, without the 3 ms that it takes to load OpenSSL.
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

DEFAULT_MEGABYTES = 256
LEAST_CHARGE = 4096  # What a file takes on disk, however short.
MAX_PER_KEY = 256  # Of the entries whose names start with one digest. A search may have to look at them all.
MAX_UNWRITTEN = 256
ABANDONED_AFTER = 600  # In seconds. A draft of this age was left by a writer that died.

_FOLDERS = "0123456789abcdef"
_ENTRY, _DRAFT = ".burnish", ".burnish-draft"
_OWN_FILE = r"[0-9a-f]{32}[-0-9a-f]*\.burnish(-draft)?"
_MAGIC = b"burnish cache 1\n"
_CHECKSUM_SIZE = 32
_BINARY = getattr(os, "O_BINARY", 0)
_READ = os.O_RDONLY | _BINARY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def digest_of(facts: object) -> str:
    """Of something whose `repr` says all about it."""
    return blake2b(repr(facts).encode(), digest_size=16).hexdigest()


def is_switched_on() -> bool:
    return os.environ.get("BURNISH_CACHE", "").strip().lower() not in ("0", "off", "no", "false")


def is_private(status: os.stat_result) -> bool:
    """Whether only this user can change the file. On Windows, the user's folders see to that."""
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return not hasattr(os, "geteuid") or (status.st_uid == os.geteuid() and not is_shared)


class Store:
    def __init__(self, folder: str, limit: int) -> None:
        self.folder, self.limit = folder, limit
        # What could not be written serves this process still, such as a worker that is sent one function many times.
        self._unwritten: dict[str, bytes] = {}

    @staticmethod
    def configured() -> Store:
        """The one that the environment names, whether or not it is switched on."""
        setting = os.environ.get("BURNISH_CACHE_MB", "").strip() or str(DEFAULT_MEGABYTES)
        if not setting.isdecimal():
            raise ValueError(f"BURNISH_CACHE_MB must be a whole number of megabytes, not {setting!r}")
        folder = os.environ.get("BURNISH_CACHE_DIR") or _users_folder()
        return _store_at(os.path.expanduser(folder), int(setting) << 20)

    @staticmethod
    def in_use() -> Store | None:
        return Store.configured() if is_switched_on() else None

    def names(self, prefix: str) -> list[str]:
        """Of the entries that start with it, in order."""
        found = {name for name in [*self._unwritten] if name.startswith(prefix)}
        with suppress(OSError):
            files = os.listdir(self._trusted(prefix[0]))
            found.update(file[: -len(_ENTRY)] for file in files if file.startswith(prefix) and file.endswith(_ENTRY))
        return sorted(found)

    def read(self, name: str) -> bytes | None:
        if (content := self._unwritten.get(name)) is not None:
            return content
        try:
            path = os.path.join(self._trusted(name[0]), name + _ENTRY)
            with open(path, "rb", opener=lambda path, _: os.open(path, _READ)) as file:
                status = os.fstat(file.fileno())
                if not (stat.S_ISREG(status.st_mode) and is_private(status)) or status.st_size > self.limit:
                    return None
                heading, content = file.read(len(_MAGIC) + _CHECKSUM_SIZE), file.read()
        except OSError:
            return None
        return content if heading == _heading(name, content) else None

    def touch(self, name: str) -> None:
        """Note that an entry has been of use, so that others go before it."""
        with suppress(OSError):
            os.utime(os.path.join(self.folder, name[0], name + _ENTRY))

    def write(self, name: str, content: bytes) -> None:
        self._unwritten.pop(name, None)
        try:
            self._write(name, _heading(name, content) + content)
        except OSError:
            self._unwritten[name] = content
            for oldest in [*self._unwritten][:-MAX_UNWRITTEN]:
                self._unwritten.pop(oldest, None)

    def _write(self, name: str, data: bytes) -> None:
        room = self.limit // len(_FOLDERS) - max(len(data), LEAST_CHARGE)
        if room < 0:
            raise OSError("the entry is too large")
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if not self.is_trusted():
            raise PermissionError("someone else can write to the folder")
        with suppress(FileExistsError):
            os.mkdir(os.path.join(self.folder, name[0]), 0o700)
        path = os.path.join(self._trusted(name[0]), name)
        self._trim(name.partition("-")[0], room)
        draft = f"{path}-{os.urandom(8).hex()}{_DRAFT}"
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
            os.replace(draft, path + _ENTRY)
        finally:
            _remove(draft)

    def is_trusted(self) -> bool:
        return is_private(os.stat(self.folder))

    def _trusted(self, part: str) -> str:
        """The path of one of the sixteen folders."""
        if not (self.is_trusted() and is_private(os.lstat(path := os.path.join(self.folder, part)))):
            raise PermissionError("someone else can write to the folder")
        return path

    def _trim(self, key: str, room: int) -> None:
        """Remove the entries that have gone unused for longest, until the rest leave room for one more of this key."""
        abandoned, siblings = time.time() - ABANDONED_AFTER, 0
        for path, status in sorted(self._files(key[0]), key=lambda file: -file[1].st_mtime):
            room -= max(status.st_size, LEAST_CHARGE)
            siblings += (is_sibling := key in path)
            is_spare = (is_sibling and siblings >= MAX_PER_KEY) or (
                path.endswith(_DRAFT) and status.st_mtime < abandoned
            )
            if room < 0 or is_spare:
                _remove(path)

    def _files(self, part: str) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(OSError):
            for entry in list(os.scandir(os.path.join(self.folder, part))):
                if re.fullmatch(_OWN_FILE, entry.name):
                    with suppress(OSError):
                        yield entry.path, entry.stat(follow_symlinks=False)

    def files(self) -> list[tuple[str, os.stat_result]]:
        """The path and status of each of burnish's own files. The folder may hold others."""
        parts = [part for part in _FOLDERS if not os.path.islink(os.path.join(self.folder, part))]
        return [file for part in parts for file in self._files(part)]

    def clear(self) -> None:
        """It raises OSError for a file that cannot be removed."""
        self._unwritten.clear()
        for path, _ in self.files():
            with suppress(FileNotFoundError):
                os.unlink(path)
            with suppress(OSError):  # Unless that was the last file in it.
                os.rmdir(os.path.dirname(path))


def _users_folder() -> str:
    """For a user with no home, it is one that cannot be made."""
    from platformdirs import user_cache_dir

    with suppress(RuntimeError):
        if os.path.isabs(folder := user_cache_dir("burnish", appauthor=False)):
            return folder
    return os.path.join(os.devnull, "burnish")


@lru_cache(maxsize=4)
def _store_at(folder: str, limit: int) -> Store:
    return Store(os.path.abspath(folder), limit)


def _heading(name: str, content: bytes) -> bytes:
    """The checksum covers the name, so an entry cannot pass for another."""
    return _MAGIC + blake2b(f"{name}\n".encode() + content, digest_size=_CHECKSUM_SIZE).digest()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
